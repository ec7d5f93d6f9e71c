// RUN: --emit program
// CHECK: name: "all"..."p", type_name: "uint*", kind: Global, is_const: true, is_restrict: true, is_volatile: false
// CHECK: name: "hinted"...attributes: "reqd_work_group_size(1,2,3) vec_type_hint(uchar4)"...Some([1, 2, 3]), uniform_work_groups: true
// RUN: --emit program --options -cl-std=CL3.0
// CHECK: kind: Local..."pair", kind: Value { size: 32 }...Value { size: 16 }...D2Array, access: Write...Sampler
// CHECK: name: "hinted"...uniform_work_groups: false
// RUN: --emit program --options -cl-std=CL3.0 -cl-uniform-work-group-size
// NOT: uniform_work_groups: false

typedef struct {
    char tag;
    float4 value;
} pair;

kernel void all(const global unsigned int *restrict p, local float *l, pair s, int3 v,
                write_only image2d_array_t image, sampler_t sampler) {}

__attribute__((vec_type_hint(uchar4), reqd_work_group_size(1, 2, 3))) kernel void hinted() {}
