// A work-group of 32 x 8 moves one tile of 32 x 32.
kernel void transpose(global float *out, global const float *in, int n) {
    local float tile[32][33];
    int x = get_local_id(0), y = get_local_id(1);
    int left = get_group_id(0) * 32, top = get_group_id(1) * 32;
    for (int row = 0; row < 32; row += 8) tile[y + row][x] = in[(top + y + row) * n + left + x];
    barrier(CLK_LOCAL_MEM_FENCE);
    for (int row = 0; row < 32; row += 8) out[(left + y + row) * n + top + x] = tile[x][y + row];
}
