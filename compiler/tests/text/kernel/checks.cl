// Only a kernel that asks for checks has any.
// RUN: --emit shader
// CHECK: checks: None
// NOT: Checks
// RUN: --emit legal
// NOT: Atomic
// NOT: Branch

// Tests that cannot fail are gone, so a small array still becomes registers.
// RUN: --check bounds --emit shader
// CHECK: cell_bytes: None...private_bytes: 0
// NOT: Shadow

// RUN: --check all --emit shader
// CHECK: cell_bytes: Some(4)...is_shadow_local: true...private_bytes: 0
// NOT: Shadow
// RUN: --check all --device minimal
// RUN: --check all --device older

kernel void reverse(global int *out, global int *in) {
    local int tile[64];
    int sums[4] = {0};
    for (int i = 0; i < 4; i++) {
        sums[i] += in[i];
    }
    tile[get_local_id(0)] = sums[0] + sums[3];
    barrier(CLK_LOCAL_MEM_FENCE);
    out[get_global_id(0)] = tile[63 - get_local_id(0)];
}
