/*!
[config]
name: unspecified_values
dimensions: 1
global_size: 1 0 0

[test]
name: conversions
kernel_name: conversions
arg_in: 0 buffer int[1] 5
arg_in: 1 buffer int[8] 0 0 0 0 0 0 0 0
arg_out: 1 buffer int[8] 5 6 7 2147483647 -2147483648 1 0 9

[test]
name: vector_indices
kernel_name: vector_indices
arg_in: 0 buffer int[2] 7 3
arg_in: 1 buffer int[7] 0 0 0 0 0 0 0
arg_out: 1 buffer int[7] 1 2 3 4 5 6 9

[test]
name: fourth_lane
kernel_name: fourth_lane
arg_in: 0 buffer int[3] 1 2 3
arg_in: 1 buffer int[3] 0 0 0
arg_out: 1 buffer int[3] 3 3 4

[test]
name: bit_counts
kernel_name: bit_counts
arg_in: 0 buffer int[2] 0 -2147483648
arg_in: 1 buffer int[3] 0 0 0
arg_out: 1 buffer int[3] 1 2 3

[test]
name: unset_variables
kernel_name: unset_variables
arg_in: 0 buffer int[2] 3 0
arg_in: 1 buffer int[5] 0 0 0 0 0
arg_out: 1 buffer int[5] 1 2 3 4 3

[test]
name: pointer_outside
kernel_name: pointer_outside
arg_in: 0 buffer int[3] 10 20 30
arg_in: 1 buffer int[4] 0 0 0 0
arg_out: 1 buffer int[4] 10 20 6 1
!*/

// A value that OpenCL C leaves unspecified spoils neither its neighbours nor the code around it.

int identity(int x) { return x; }
float huge(void) { return 1e20f; }

// Whichever way the branch goes, `*out` grows by `step`.
#define EITHER_WAY(condition, out, step) \
    if (condition)                       \
        atomic_add(out, step);           \
    else                                 \
        atomic_sub(out, -step)

kernel void conversions(global const int *in, global int *out)
{
    out[0] = *in + ((int)1e20f & 0);
    EITHER_WAY((uint)-huge() == 3, out + 1, 6);
    EITHER_WAY(convert_int(NAN) == 3, out + 2, 7);
    vstore4(convert_int4_sat((float4)(3e9f, -3e9f, 1.5f, NAN)), 0, out + 3);
    if (*in < convert_int2_sat((float2)FLT_MAX).y)
        out[7] = 9;
}

kernel void vector_indices(global const int *in, global int *out)
{
    int4 v = (int4)(1, 2, 3, 0);
    v[identity(9)] = 8;
    v[in[0]] = 8;
    v[in[1]] = 4;
    vstore4(v, 0, out);
    EITHER_WAY(v[identity(4)] == 3, out + 4, 5);
    int any = v[in[0]];
    out[5] = in[0] > 3 ? 6 : any;
    out[6] = v[in[1]] + 5;
}

kernel void fourth_lane(global const int *in, global int *out)
{
    union {
        int3 three;
        long2 halves;
    } both = {vload3(0, in)};
    out[0] = both.halves.y;
    out[1] = as_long2((int3)(1, 2, 3)).y;
    EITHER_WAY(as_int4(both.three).w == 3, out + 2, 4);
}

kernel void bit_counts(global const int *in, global int *out)
{
    EITHER_WAY(__builtin_clz(identity(0)) == 3, out, 1);
    EITHER_WAY(__builtin_ctz(identity(0)) == 3, out + 1, 2);
    EITHER_WAY(__builtin_abs(identity(INT_MIN)) == 3, out + 2, 3);
}

int no_result(int x)
{
    if (x > 100)
        return 1;
}

kernel void unset_variables(global const int *in, global int *out)
{
    int scalar, array[64];
    bool flag;
    EITHER_WAY(scalar == 3, out, 1);
    EITHER_WAY(array[in[0]] == 3, out + 1, 2);
    EITHER_WAY(no_result(1) == 3, out + 2, 3);
    EITHER_WAY(flag, out + 3, 4);
    int2 half_set;
    half_set.x = in[0];
    out[4] = as_long(half_set);
}

kernel void pointer_outside(global const int *in, global int *out)
{
    int own[3] = {1, 2, 3};
    int *from_one = own - 1;
    out[0] = (in + 1)[get_global_id(0) - 1];
    out[1] = (in - 1000)[1001];
    for (int i = 1; i <= in[0] - 7; i++)
        out[2] += from_one[i];
    out[3] = in + (size_t)(in[0] - 11) < in;
}
