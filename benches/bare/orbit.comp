#version 460
#extension GL_EXT_buffer_reference : require

// The benchmark's `orbit`, in 16384 by 1 groups, with the driver's own division and square root.
layout(local_size_x = 256) in;
layout(buffer_reference) buffer Doubles { double at[]; };
layout(push_constant) uniform Arguments { Doubles doubles; };

void main() {
    uint i = gl_GlobalInvocationID.x;
    dvec2 place = dvec2(1.5 + doubles.at[(1 << 22) + i], 0), speed = dvec2(0, 0.8lf);
    for (int step = 0; step < 64; step++) {
        double squared = place.x * place.x + place.y * place.y;
        precise double pull = 0.01lf / (squared * sqrt(squared));
        speed -= place * pull;
        place += 0.01lf * speed;
    }
    doubles.at[i] = place.x + place.y;
}
