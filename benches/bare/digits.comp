#version 460
#extension GL_EXT_buffer_reference : require

// The first kernel of a radix sort's pass: for each key, how many keys of its group so far have each of four digits.
// Its sizes are those that PyOpenCL chooses for 2^25 keys on an H100: 391 by 1 groups, each with 45 KiB of local memory.
layout(local_size_x = 256) in;
layout(buffer_reference) restrict buffer Words { uint at[]; };
layout(push_constant) uniform Arguments { Words words; };

const uint EACH = 8, TILE = 256 * EACH, TILES = 42, OUTPUT = 1 << 26;
// The fifth word and the 257th column keep neighbours in different banks.
shared uint counts[EACH + 1][257][5];

uvec4 get(uint row, uint column) {
    return uvec4(counts[row][column][0], counts[row][column][1], counts[row][column][2], counts[row][column][3]);
}

void put(uint row, uint column, uvec4 value) {
    for (uint digit = 0; digit < 4; digit++)
        counts[row][column][digit] = value[digit];
}

void main() {
    uint id = gl_LocalInvocationID.x;
    uvec4 before = uvec4(0);
    for (uint tile = 0; tile < TILES; tile++) {
        uint first = (gl_WorkGroupID.x * TILES + tile) * TILE;
        for (uint row = 0; row < EACH; row++) {
            uint key = 256 * row + id;
            put(key % EACH, key / EACH, uvec4(equal(uvec4(words.at[first + key] & 3), uvec4(0, 1, 2, 3))));
        }
        barrier();
        uvec4 sum = uvec4(0);
        for (uint row = 0; row < EACH; row++)
            put(row, id, sum += get(row, id));
        for (uint step = 1; step <= 256; step *= 2) {
            put(EACH, id, sum);
            barrier();
            if (id >= step)
                sum += get(EACH, id - step);
            barrier();
        }
        uvec4 left = id > 0 ? before + get(EACH, id - 1) : before;
        for (uint row = 0; row < EACH; row++)
            put(row, id, left + get(row, id));
        before += get(EACH, 255);
        barrier();
        for (uint part = 0; part < 4 * EACH; part++) {
            uint word = 256 * part + id, key = word / 4;
            words.at[OUTPUT + 4 * first + word] = counts[key % EACH][key / EACH][word % 4];
        }
        barrier();
    }
}
