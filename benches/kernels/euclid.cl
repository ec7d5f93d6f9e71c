// Greatest common divisors by subtraction and shifts, so that neighbours branch differently.
kernel void euclid(global uint *out, global const uint *first, global const uint *second) {
    size_t i = get_global_id(0);
    uint a = first[i] | 1, b = second[i] | 1, steps = 0;
    while (a != b) {
        if (a > b) {
            a -= b;
            do a >>= 1, steps++; while (!(a & 1));
        } else {
            b -= a;
            do b >>= 1, steps += 2; while (!(b & 1));
        }
    }
    out[i] = a + (steps << 16);
}
