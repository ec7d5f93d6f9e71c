#version 460
#extension GL_EXT_buffer_reference : require

// The benchmark's `triad`, in 131072 by 1 groups.
layout(local_size_x = 256) in;
layout(buffer_reference) restrict buffer Floats { float at[]; };
layout(push_constant) uniform Arguments { Floats floats; };

const uint COUNT = 1 << 25;

void main() {
    uint i = gl_GlobalInvocationID.x;
    floats.at[i] = floats.at[COUNT + i] + 1.5 * floats.at[2 * COUNT + i];
}
