#version 460
#extension GL_EXT_buffer_reference : require

// The benchmark's `scan`, in 4096 by 1 groups.
layout(local_size_x = 256) in;
layout(buffer_reference) restrict buffer Words { uint at[]; };
layout(push_constant) uniform Arguments { Words words; };
shared uint tile[256 * 31], sums[256];

void main() {
    uint id = gl_LocalInvocationID.x, first = gl_WorkGroupID.x * 256 * 31, sum = 0;
    for (uint i = 0; i < 31; i++)
        tile[256 * i + id] = words.at[first + 256 * i + id];
    barrier();
    for (uint i = 0; i < 31; i++)
        tile[31 * id + i] = sum += tile[31 * id + i];
    for (uint step = 1; step <= 256; step *= 2) {
        sums[id] = sum;
        barrier();
        sum += id >= step ? sums[id - step] : 0;
        barrier();
    }
    for (uint i = 0; i < 31; i++) {
        uint at = 256 * i + id;
        words.at[(1 << 25) + first + at] = tile[at] + (at >= 31 ? sums[at / 31 - 1] : 0);
    }
}
