// Addresses that differ by a constant share one computation.
// RUN: --emit legal
// CHECK: kernel neighbours
// CHECK: i64 = SConvert
// CHECK: i64 = IAdd ..., i64 0x4
// CHECK: i64 = IAdd ..., i64 0xfffffffffffffff8
// CHECK: kernel tiles
// CHECK: i32 = ShiftRightLogical ..., i32 0x5
// CHECK: i32 = IAdd ..., i32 0x108
// CHECK: kernel wrapping
// CHECK: i32 = IAdd ..., i32 0x3
// CHECK: i64 = UConvert

kernel void neighbours(global int *a, int i) { a[i] = a[i + 1] + a[i - 2]; }

kernel void tiles(local int (*tile)[33])
{
    int id = get_local_id(0);
    tile[id / 32][id % 32] = tile[(id + 256) / 32][id % 32];
}

// An unsigned sum may wrap around.
kernel void wrapping(global int *a, uint i) { a[i + 3] = 0; }
