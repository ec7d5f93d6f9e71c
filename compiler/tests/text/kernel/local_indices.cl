// A local ID is small, so its signed division is a shift. A packed struct in local memory is copied
// in words where its place is seen to be aligned.
// RUN: --emit legal
// NOT: SDiv
// NOT: i8 = Load

struct pair { int a, b; };
struct __attribute__((packed)) padded { struct pair value; int pad; };

kernel void test(global struct pair *data)
{
    local struct padded tile[8][33];
    int id = get_local_id(0) + 32;
    tile[id % 8][id / 8].value = data[id];
    barrier(CLK_LOCAL_MEM_FENCE);
    data[id] = tile[id / 32][id % 32].value;
}
