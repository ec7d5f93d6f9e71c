#version 460
#extension GL_EXT_buffer_reference : require

// The benchmark's `sboxes`, in 4224 by 1 groups.
layout(local_size_x = 8) in;
layout(buffer_reference) buffer Words { uint at[]; };
layout(push_constant) uniform Arguments { Words words; };
shared uint boxes[8 * 1024];

void main() {
    uint own = 1024 * gl_LocalInvocationID.x, x = gl_GlobalInvocationID.x;
    for (uint i = 0; i < 1024; i++)
        boxes[own + i] = x = x * 1664525 + 1013904223;
    for (uint i = 0; i < 8192; i++)
        x ^= ((boxes[own + (x >> 24)] + boxes[own + 256 + (x >> 16 & 255)]) ^ boxes[own + 512 + (x >> 8 & 255)])
            + boxes[own + 768 + (x & 255)] + i;
    words.at[gl_GlobalInvocationID.x] = x;
}
