kernel void in_a_branch(global int *a) {
    if (get_local_id(0) < 20) {
        barrier(CLK_LOCAL_MEM_FENCE); // barrier
    }
}

kernel void after_a_return(global int *a, global int *b, int n) {
    if (get_global_id(0) >= n - 3) {
        return;
    }
    barrier(CLK_GLOBAL_MEM_FENCE); // barrier
}

kernel void in_a_loop_of_uneven_length(global int *a, global int *b, int n) {
    for (int i = get_local_id(0); i < n + 16; i += 32) {
        barrier(CLK_LOCAL_MEM_FENCE); // barrier
    }
}

void wait(void) { barrier(CLK_LOCAL_MEM_FENCE); }

kernel void all_or_none(global int *a, global int *b, int n) {
    if (get_group_id(0) == 1) {
        for (int i = 0; i < n; i++) {
            wait();
        }
    }
    if (get_local_id(0) == 0) {
        a[0] = 1;
    }
    wait();
}

void meet(void) {
    barrier(CLK_LOCAL_MEM_FENCE); // barrier
}

kernel void in_two_calls(global int *a) {
    if (get_local_id(0) < 16) {
        a[0] = 1;
        meet();
    } else {
        meet();
        a[1] = 1;
    }
}
