// Four blocks of SHA-256's message schedule and rounds, with the caller's round constants.
#define RIGHT(x, n) rotate(x, 32u - n)

kernel void hash32(global uint *out, constant uint *constants) {
    uint id = get_global_id(0), w[16];
    uint a = id, b = 1, c = 2, d = 3, e = 4, f = 5, g = 6, h = 7;
    for (int block = 0; block < 4; block++) {
#pragma unroll
        for (int i = 0; i < 16; i++) w[i] = a + id * i;
#pragma unroll
        for (int i = 0; i < 64; i++) {
            if (i >= 16) {
                uint p = w[(i + 1) & 15], q = w[(i + 14) & 15];
                w[i & 15] += (RIGHT(p, 7) ^ RIGHT(p, 18) ^ p >> 3) + w[(i + 9) & 15] +
                             (RIGHT(q, 17) ^ RIGHT(q, 19) ^ q >> 10);
            }
            uint s = h + (RIGHT(e, 6) ^ RIGHT(e, 11) ^ RIGHT(e, 25)) + bitselect(g, f, e) + constants[i] + w[i & 15];
            uint t = (RIGHT(a, 2) ^ RIGHT(a, 13) ^ RIGHT(a, 22)) + ((a & b) | (c & (a | b)));
            h = g, g = f, f = e, e = d + s, d = c, c = b, b = a, a = s + t;
        }
    }
    out[id] = a ^ b ^ c ^ d ^ e ^ f ^ g ^ h;
}
