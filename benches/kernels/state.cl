// Mixes 96 words of private state, as password hashes do.
kernel void state(global uint *out, int rounds) {
    uint words[96], sum = 0;
#pragma unroll
    for (int i = 0; i < 96; i++)
        words[i] = get_global_id(0) * (2 * i + 1);
    for (int round = 0; round < rounds; round++) {
#pragma unroll
        for (int i = 0; i < 96; i++)
            words[i] += rotate(words[(i + 95) % 96] ^ words[(i + 37) % 96], 7u);
    }
#pragma unroll
    for (int i = 0; i < 96; i++)
        sum ^= words[i];
    out[get_global_id(0)] = sum;
}
