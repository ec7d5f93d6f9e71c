/*!
[config]
name: address_space
build_options: -I tests/kernels/builtins -cl-std=CL3.0
kernel_name: test

[test]
name: checks
global_size: 3 0 0
local_size: 3 0 0
arg_out: 0 buffer int[3] repeat 0
arg_in: 1 uint 0
!*/

#include "check.h"

kernel void test(global int *out, uint zero)
{
    int failed = 0, own = 0, id = get_global_id(0);
    local int shared;
    int *p = id == 0 ? (int *)out : id == 1 ? (int *)&shared : (int *)&own;
    CHECK(to_global(p) == (id == 0 ? out : 0));
    CHECK(to_local(p) == (id == 1 ? &shared : 0));
    CHECK(to_private(p) == (id == 2 ? &own : 0));
    CHECK(id == 2 || get_fence(p) == (id == 0 ? CLK_GLOBAL_MEM_FENCE : CLK_LOCAL_MEM_FENCE));
    out[id] = failed;
}
