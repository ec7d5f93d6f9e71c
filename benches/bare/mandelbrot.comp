#version 460
#extension GL_EXT_buffer_reference : require

// The benchmark's `mandelbrot`, in 256 by 256 groups.
layout(local_size_x = 16, local_size_y = 16) in;
layout(buffer_reference) buffer Floats { float at[]; };
layout(push_constant) uniform Arguments { Floats floats; };

void main() {
    uvec2 id = gl_GlobalInvocationID.xy;
    vec2 c = 3 * vec2(id) / 4096 - vec2(2, 1.5), z = vec2(0);
    int steps = 0;
    for (; steps < 256 && z.x * z.x + z.y * z.y < 4; steps++)
        z = vec2(z.x * z.x - z.y * z.y, 2 * z.x * z.y) + c;
    floats.at[id.y * 4096 + id.x] = steps;
}
