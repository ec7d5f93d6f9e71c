// Rounds of 64-bit additions, rotations and a multiplication.
kernel void hash64(global ulong *out) {
    ulong a = get_global_id(0), b = ~a, c = a << 20, d = 1;
    for (int round = 0; round < 128; round++) {
        a += b, b = rotate(b, 13ul) ^ a, a = rotate(a, 32ul);
        c += d, d = rotate(d, 16ul) ^ c;
        a += d, d = rotate(d, 21ul) ^ a;
        c = (c ^ c >> 29 ^ b) * 0x9E3779B97F4A7C15ul;
    }
    out[get_global_id(0)] = a ^ b ^ c ^ d;
}
