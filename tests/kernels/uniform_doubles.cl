/*!
[config]
name: uniform_doubles
build_options: -cl-std=CL3.0
require_device_extensions: cl_khr_fp64

[test]
name: a double's bits are shifted and added
kernel_name: shifted
dimensions: 1
global_size: 1 0 0
arg_in: 0 buffer ulong[4] 0 0 0 77
arg_out: 0 buffer ulong[4] 0x8044000000000005 77 0 77
arg_in: 1 double 3
arg_in: 2 ulong 5
!*/

// Drivers compute what all work-items share apart from the rest.

kernel void shifted(global ulong *out, double x, ulong y)
{
    out[0] = (as_ulong(x * x) << 1) + y;
    out[1] = out[(long)x];
}
