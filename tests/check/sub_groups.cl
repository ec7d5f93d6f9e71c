// options: -cl-std=CL3.0
// needs: __opencl_c_subgroups

kernel void within_a_sub_group(global int *a) {
    local int tile[32];
    int first = get_sub_group_id() * get_max_sub_group_size();
    tile[first + get_sub_group_local_id()] = 1;
    sub_group_barrier(CLK_LOCAL_MEM_FENCE);
    a[0] = tile[first];
}

kernel void beside_collectives(global int *a) {
    local int tile[32];
    int i = get_local_id(0);
    tile[i] = work_group_reduce_add(i); // race
    a[0] = tile[i ^ 1]; // race
}
