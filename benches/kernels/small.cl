kernel void increment(global uint *data) { data[get_global_id(0)] += STEP; }

// Keeps a few work-items busy for as long as the caller likes.
kernel void spin(global uint *data, uint rounds) {
    uint value = get_global_id(0);
    for (uint i = 0; i < rounds; i++) value = (value ^ value >> 7) * 1664525 + i;
    data[get_global_id(0)] = value;
}
