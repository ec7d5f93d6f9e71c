// One sum for each work-group of 256.
kernel void reduce(global float *sums, global const float *in, uint n) {
    local float partial[256];
    uint id = get_local_id(0);
    float sum = 0;
    for (uint i = get_global_id(0); i < n; i += get_global_size(0)) sum += in[i];
    partial[id] = sum;
    for (uint stride = get_local_size(0) / 2; stride > 0; stride /= 2) {
        barrier(CLK_LOCAL_MEM_FENCE);
        if (id < stride) partial[id] += partial[id + stride];
    }
    if (id == 0) sums[get_group_id(0)] = partial[0];
}
