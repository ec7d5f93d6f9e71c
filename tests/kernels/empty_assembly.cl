/*!
[config]
kernel_name: test

[test]
arg_in: 0 int 5
arg_out: 1 buffer int[5] 5 6 7 5 7
!*/

// Statements without an instruction, which programs write to hold a compiler back.

kernel void test(int x, global int *out) {
    out[0] = x;
    __asm__ volatile("" ::: "memory");
    out[1] = out[0] + 1;
    int y = x + 2;
    asm volatile("" : "+r"(y));
    out[2] = y;
    int first, second;
    __asm("/* swapped */\n\t" : "=r"(first), "=r"(second) : "1"(y), "0"(x));
    asm("");
    out[3] = first;
    out[4] = second;
}
