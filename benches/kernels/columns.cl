// Each group of 128 turns over 4 columns of 256 rows, as one axis of a 3D FFT reads them.
kernel void columns(global float2 *out, global const float2 *in, uint width) {
    uint at = get_group_id(0) * 4 + get_local_id(0) % 4 + get_local_id(0) / 4 * width;
    float2 values[8];
    for (uint i = 0; i < 8; i++)
        values[i] = in[at + 32 * i * width];
    for (uint i = 0; i < 8; i++)
        out[at + 32 * i * width] = values[7 - i];
}
