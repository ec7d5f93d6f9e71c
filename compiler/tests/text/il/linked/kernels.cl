// Linked with ../calls_across.spvasm.
kernel void from_spirv(global int *out);
kernel void from_source(global int *out) { out[1] = 7; }
kernel void test(global int *out) { from_spirv(out); }
