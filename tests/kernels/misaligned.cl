/*!
[config]
name: misaligned
dimensions: 1
global_size: 16 0 0
local_size: 16 0 0

[test]
name: in_private
kernel_name: in_private
arg_in: 0 int 0
arg_out: 1 buffer int[16] repeat 0

[test]
name: in_local
kernel_name: in_local
arg_in: 0 int 0
arg_out: 1 buffer int[16] repeat 0

[test]
name: beside_others
kernel_name: beside_others
arg_in: 0 int 0
arg_out: 1 buffer int[16] repeat 0

[test]
name: copied_over_itself
kernel_name: copied_over_itself
arg_in: 0 int 0
arg_out: 1 buffer int[16] repeat 0

[test]
name: through_integers_and_memory
kernel_name: through_integers_and_memory
arg_in: 0 int 0
arg_out: 1 buffer int[16] repeat 0

[test]
name: in_table
kernel_name: in_table
arg_in: 0 int 0
arg_out: 1 buffer int[16] repeat 0
!*/

// Work-item N accesses memory N bytes into an array, with types that want more alignment than that.
// Each result has a bit set for every check that failed.

typedef struct { uint words[5]; } five;
typedef struct { ulong words[300]; } large;

uchar before(int at) { return 3 * at + 1; }
uchar after(int at) { return 200 - at; }

// Loads the second T past `start`, stores another in its place, and checks both byte by byte.
#define CHECK(SPACE, T, bytes, size, start)                                             \
    {                                                                                   \
        union { T whole; uchar parts[sizeof(T)]; } old, new;                            \
        int first = start + sizeof(T), wrong = 0;                                       \
        for (int i = zero; i < size; i++) bytes[i] = before(i);                         \
        for (int i = zero; i < sizeof(T); i++) new.parts[i] = after(i);                 \
        SPACE T *typed = (SPACE T *)(bytes + start);                                    \
        old.whole = typed[1 + zero];                                                    \
        typed[1 + zero] = new.whole;                                                    \
        for (int i = zero; i < size; i++) {                                             \
            bool is_inside = i >= first && i < first + sizeof(T);                       \
            wrong |= bytes[i] != (is_inside ? after(i - first) : before(i));            \
            wrong |= is_inside && old.parts[i - first] != before(i);                    \
        }                                                                               \
        failed = 2 * failed + wrong;                                                    \
    }

#define CHECK_TYPES(SPACE, bytes)                                                       \
    CHECK(SPACE, ushort, bytes, 96, id) CHECK(SPACE, float, bytes, 96, id)              \
    CHECK(SPACE, ulong, bytes, 96, id) CHECK(SPACE, uchar4, bytes, 96, id)              \
    CHECK(SPACE, ushort2, bytes, 96, 2 * (id / 2)) CHECK(SPACE, uint4, bytes, 96, id)   \
    CHECK(SPACE, uint4, bytes, 96, 4 * (id / 4)) CHECK(SPACE, ulong2, bytes, 96, id)    \
    CHECK(SPACE, five, bytes, 96, id) CHECK(SPACE, uint, bytes, 96, 3)

kernel void in_private(int zero, global int *out) {
    int id = get_local_id(0), failed = 0;
    uint words[24];
    uchar *bytes = (uchar *)words, many[2 * sizeof(large) + 16];
    CHECK_TYPES(private, bytes)
    CHECK(private, large, many, sizeof(many), id)
    out[id] = failed;
}

kernel void in_local(int zero, global int *out) {
    int id = get_local_id(0), failed = 0;
    local uint words[16][24];
    local uchar *bytes = (local uchar *)words[id];
    CHECK_TYPES(local, bytes)
    out[id] = failed;
}

// Records of 7 bytes, so that work-items share words.
kernel void beside_others(int zero, global int *out) {
    local uchar bytes[16 * 7];
    int id = get_local_id(0), next = (id + 1) % 16;
    *(local uint *)(bytes + 7 * id) = 0x01020304 * id;
    *(local ushort *)(bytes + 7 * id + 4) = 0x0506 * id;
    bytes[7 * id + 6] = id;
    barrier(CLK_LOCAL_MEM_FENCE);
    out[id] = (*(local uint *)(bytes + 7 * next) != 0x01020304 * next)
        | (*(local ushort *)(bytes + 7 * next + 4) != 0x0506 * next) << 1
        | (bytes[7 * next + 6] != next) << 2;
}

uint word_at(int at) {
    return as_uint((uchar4)(before(at), before(at + 1), before(at + 2), before(at + 3)));
}

// Were both words aligned, the copy would either miss the first or leave it as it was.
kernel void copied_over_itself(int zero, global int *out) {
    int id = get_local_id(0), start = id % 4;
    local uint words[16][2];
    local uchar *bytes = (local uchar *)words[id];
    for (int i = zero; i < 8; i++) bytes[i] = before(i);
    local uint *word = (local uint *)(bytes + start);
    words[id][zero] = *word;
    uint again = *word;
    uchar4 expected = as_uchar4(word_at(start));
    for (int i = zero; i < 4 - start; i++) expected[i] = before(2 * start + i);
    out[id] = again != as_uint(expected);
}

kernel void through_integers_and_memory(int zero, global int *out) {
    int id = get_local_id(0);
    local uchar shared[32];
    uchar own[32];
    for (int i = zero; i < 32; i++) own[i] = before(i);
    for (int i = id; i < 32; i += 16) shared[i] = before(i);
    barrier(CLK_LOCAL_MEM_FENCE);
    uint *volatile kept_own = (uint *)(own + id);
    local uint *volatile kept_shared = (local uint *)(shared + id);
    size_t rounded = ((size_t)own + id + 3) & ~(size_t)3;
    out[id] = (kept_own[1] != word_at(id + 4))
        | (kept_shared[1] != word_at(id + 4)) << 1
        | (*(uint *)((size_t)own + id) != word_at(id)) << 2
        | (*(local uint *)((size_t)shared + id) != word_at(id)) << 3
        | (*(uint *)rounded != word_at(rounded - (size_t)own)) << 4;
}

// LLVM makes a constant of a private array that is never written.
kernel void in_table(int zero, global int *out) {
    int id = get_local_id(0);
    uchar table[] = { 1, 4, 7, 10, 13, 16, 19, 22, 25, 28, 31, 34, 37, 40, 43, 46, 49, 52, 55 };
    out[id] = *(uint *)(table + id) != word_at(id);
}
