// A row of tests of one value stays a row.
// RUN: --emit llvm --kernel row
// CHECK: icmp eq i32 ..., 4
// NOT: switch
// NOT: call void @llvm.sideeffect
// A chain of them becomes one switch.
// RUN: --emit llvm --kernel chain
// CHECK: switch
// A tree that wants to be inlined into 4^12 copies is not. The counter that it borrows goes by value.
// RUN: --emit llvm --kernel tree
// CHECK: define internal ... @level...([1 x i32]
// NOT: alloca

#define TEST(n) if (x == n) p[n] += x;
kernel void row(global int *p, int x) { TEST(1) TEST(2) TEST(3) TEST(4) }
kernel void chain(global int *p, int x) { TEST(1) else TEST(2) else TEST(3) else TEST(4) }

#define CALL(below, bit) if (*count & bit) below(count);
#define LEVEL(name, below) __attribute__((always_inline)) void name(int *count) \
    { CALL(below, 1) CALL(below, 2) CALL(below, 4) CALL(below, 8) }
void level0(int *count) { *count = *count * 3 + 1; }
LEVEL(level1, level0) LEVEL(level2, level1) LEVEL(level3, level2) LEVEL(level4, level3)
LEVEL(level5, level4) LEVEL(level6, level5) LEVEL(level7, level6) LEVEL(level8, level7)
LEVEL(level9, level8) LEVEL(level10, level9) LEVEL(level11, level10) LEVEL(level12, level11)

kernel void tree(global int *p)
{
    int first = p[0], second = p[1];
    level12(&first);
    level12(&second);
    p[0] = first ^ second;
}
