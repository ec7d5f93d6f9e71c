#version 460
#extension GL_EXT_buffer_reference : require
#extension GL_EXT_control_flow_attributes : require

// The memory-hard loops of scrypt with r = 8, in 132 by 1 groups: the 1,056 work-items that hashcat launches on an H100.
// hashcat's benchmark has a table of 16,384 blocks for each hash. A table of 512 fits in the buffer, and is a 32nd of the work.
layout(local_size_x = 8) in;
layout(buffer_reference, buffer_reference_align = 16) restrict buffer Quads { uvec4 at[]; };
layout(push_constant) uniform Arguments { Quads quads; };

const uint BLOCKS = 512, QUADS = 64;

uvec4 rotate(uvec4 x, uint by) { return x << by | x >> (32 - by); }

// Salsa20/8. Each vector holds a diagonal of the matrix, so that a round works on whole vectors.
void salsa(inout uvec4 state[4]) {
    uvec4 a = state[0], b = state[1], c = state[2], d = state[3];
    [[unroll]] for (int round = 0; round < 8; round++) {
        b ^= rotate(a + d, 7), c ^= rotate(b + a, 9), d ^= rotate(c + b, 13), a ^= rotate(d + c, 18);
        uvec4 turned = b.wxyz;
        b = d.yzwx, c = c.zwxy, d = turned;
    }
    state[0] += a, state[1] += b, state[2] += c, state[3] += d;
}

void mix_block(inout uvec4 block[QUADS]) {
    uvec4 state[4] = {block[60], block[61], block[62], block[63]}, mixed[QUADS];
    [[dont_unroll]] for (uint part = 0; part < 16; part++) {
        [[unroll]] for (uint i = 0; i < 4; i++)
            state[i] ^= block[4 * part + i];
        salsa(state);
        [[unroll]] for (uint i = 0; i < 4; i++)
            mixed[part % 2 * 32 + part / 2 * 4 + i] = state[i];
    }
    block = mixed;
}

void main() {
    uint table = gl_GlobalInvocationID.x * BLOCKS * QUADS;
    uvec4 block[QUADS];
    [[unroll]] for (uint i = 0; i < QUADS; i++)
        block[i] = uvec4(table, i, 1, 2);
    for (uint step = 0; step < 2 * BLOCKS; step++) {
        uint row = table + (step < BLOCKS ? step : block[60].x % BLOCKS) * QUADS;
        if (step < BLOCKS)
            [[unroll]] for (uint i = 0; i < QUADS; i++)
                quads.at[row + i] = block[i];
        else
            [[unroll]] for (uint i = 0; i < QUADS; i++)
                block[i] ^= quads.at[row + i];
        mix_block(block);
    }
    [[unroll]] for (uint i = 0; i < QUADS; i++)
        quads.at[table + i] = block[i];
}
