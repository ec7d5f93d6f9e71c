/*!
[config]
name: division_by_zero
dimensions: 1
global_size: 1 0 0

[test]
name: tested_afterwards
kernel_name: tested_afterwards
arg_in: 0 buffer int[4] 9 0 -2147483648 -1
arg_in: 1 buffer int[6] 0 0 0 0 0 0
arg_out: 1 buffer int[6] -1 -2 -3 -4 -5 -6

[test]
name: unchosen_lanes
kernel_name: unchosen_lanes
arg_in: 0 buffer int[8] 8 8 8 8 2 0 -1 0
arg_in: 1 buffer int[8] 0 0 0 0 0 0 0 0
arg_out: 1 buffer int[8] 4 7 -8 7 0 7 0 7

[test]
name: zero_once_unrolled
kernel_name: zero_once_unrolled
arg_in: 0 buffer int[1] 12
arg_in: 1 buffer int[1] 0
arg_out: 1 buffer int[1] 27

[test]
name: constants
kernel_name: constants
arg_in: 0 buffer int[1] 5
arg_in: 1 buffer int[8] 0 0 0 0 0 0 0 0
arg_out: 1 buffer int[8] 5 6 7 8 3 7 7 4

[test]
name: defined_results
kernel_name: defined_results
arg_in: 0 buffer int[5] -7 -1 1 2 -2147483648
arg_in: 1 buffer int[9] 0 0 0 0 0 0 0 0 0
arg_out: 1 buffer int[9] 7 0 -7 0 -3 -1 0 7 -1073741824
!*/

// Division by zero, and of the minimum by -1, gives an unspecified value and changes nothing else.

kernel void tested_afterwards(global const int *in, global int *out)
{
    int a = in[0], zero = in[1];
    int results[6] = {a / zero, a % zero, (uint)a / zero, (ulong)a % zero, (long long)a / zero,
                      in[2] / in[3]};
    for (int i = 0; i < 5; i++)
        out[i] = zero == 0 ? -1 - i : results[i];
    out[5] = in[2] == INT_MIN && in[3] == -1 ? -6 : results[5];
}

kernel void unchosen_lanes(global const int *in, global int *out)
{
    int4 a = vload4(0, in), b = vload4(1, in);
    char4 small = convert_char4(b);
    vstore4(b != 0 ? a / b : 7, 0, out);
    vstore4(convert_int4(small != (char)0 ? convert_char4(a) % small : (char4)7), 1, out);
}

kernel void zero_once_unrolled(global const int *in, global int *out)
{
    for (int i = 0; i < 4; i++) {
        int quotient = *in / i;
        *out += i ? quotient : 5;
    }
}

// Clang itself would fold these.
kernel void constants(global const int *in, global int *out)
{
    const int none = 0;
    out[0] = *in + (1 / 0 & 0);
    out[1] = (7 % none | -1) + 7;
    if (INT_MIN / -1 == *in)
        out[2] = 6;
    out[2] |= 7;
    out[3] = *in / 0 * 0 + 8;
    const int4 divisors = (int4)(4, 0, 0, 3);
    vstore4(divisors != 0 ? 12 / divisors : 7, 1, out);
}

kernel void defined_results(global const int *in, global int *out)
{
    for (int i = 0; i < 3; i++) {
        out[2 * i] = in[0] / in[1 + i];
        out[2 * i + 1] = in[0] % in[1 + i];
    }
    out[6] = (uint)in[0] / (uint)in[1];
    out[7] = (long)in[0] / in[1];
    out[8] = in[4] / in[3];
}
