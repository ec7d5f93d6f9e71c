// The functions that the back end implements. Every built-in is written on these and on C.
//
// Beyond what is declared here, a file may declare, with PURE or IMPURE, the instructions that the
// table in backend/src/ir/primitives.rs lists, at the types that it allows:
//
// - `__spirv_NAME`, the SPIR-V instruction `OpNAME`. The arguments are its operands in order; one
//   that SPIR-V wants as a literal, a scope or memory semantics must be a constant at the call.
//   The back end declares the capabilities. It adds the storage classes to memory semantics for
//   atomics, and the availability and visibility bits where the device has the memory model.
//   An atomic's pointer may be in any address space. SPIR-V's integers have no sign here.
// - `__glsl_NAME`, the GLSL.std.450 instruction `NAME`.
//
// Clang's `__builtin_*` functions that become these LLVM intrinsics work too, at every width:
// abs, smin, smax, umin, umax, ctpop, ctlz, cttz, bswap, bitreverse, fshl, fshr, the saturating
// and overflow-reporting arithmetic, fabs, copysign, floor, ceil, trunc, roundeven, minnum, maxnum,
// is.fpclass, fmuladd, and fma and sqrt, which are Vulkan's own `Fma` and `Sqrt`.

#pragma once

#define PURE __attribute__((overloadable, const))
#define IMPURE __attribute__((overloadable, convergent))

// What the device and the build options allow. These are constants by the time code is optimized.
PURE bool __clast_has_fused_fma(uint bits);
PURE bool __clast_has_exact_divide_sqrt(uint bits);
PURE bool __clast_has_fine_approximations(uint bits);
PURE bool __clast_has_denormals(uint bits);
PURE bool __clast_has_halves(void);
PURE bool __clast_has_float_atomic_add(void);
PURE bool __clast_has_integer_dot_product(void);
PURE bool __clast_has_storage_images(void);
PURE bool __clast_has_filtering(void);
PURE bool __clast_filters_bytes_coarsely(void);
PURE bool __clast_filters_rare_formats_coarsely(void);
PURE bool __clast_filters_with_unrounded_weights(void);
PURE bool __clast_widens_narrow_channels(void);
PURE bool __clast_relaxed_math(void);
PURE bool __clast_correctly_rounded_divide_sqrt(void);
// Vulkan's, or 0 on a device without sub-groups.
PURE uint __clast_sub_group_size(void);
// How many of OpenCL's sub-groups lie in each of those: more than one if the kernel requires a smaller size.
PURE uint __clast_sub_group_parts(void);

// Vulkan's view of the dispatch. `dim` is a constant below 3.
PURE uint __clast_invocation_id(uint dim);
PURE uint __clast_local_id(uint dim);
PURE uint __clast_work_group_id(uint dim);
PURE uint __clast_local_size(uint dim);
PURE uint __clast_local_index(void);
PURE uint __clast_sub_group_id(void);
PURE uint __clast_sub_group_local_id(void);
PURE uint __clast_sub_group_count(void);

// The hidden arguments; `Input` in the binary crate defines them. `dim` is a constant below 3.
PURE uint __clast_work_dim(void);
PURE ulong __clast_global_base(uint dim);
PURE ulong __clast_group_base(uint dim);
PURE ulong __clast_global_offset(uint dim);
PURE ulong __clast_global_size(uint dim);
PURE ulong __clast_group_count(uint dim);
PURE uint __clast_enqueued_local_size(uint dim);
PURE global uint *__clast_printf_buffer(void);
PURE global uchar *__clast_program_data(void);
PURE constant uchar *__clast_constants(void);

// 8 bytes of local memory for each work-item, for the work-group functions. Only kernels that use
// it pay for it.
PURE local ulong *__clast_work_group_scratch(void);

// The high half of a product, for uint, int, ulong and long, is
//     T __clast_umul_hi(T, T) and T __clast_smul_hi(T, T).

// The address space of a generic pointer is
//     bool __clast_is_local(const generic void *) and bool __clast_is_private(const generic void *).

// Images. IMAGE is any image type, and T4 is float4, int4 or uint4. COORD is a scalar or a vector
// with one lane for each dimension and one for the layer. Bounds are the caller's to check.
//     T4 __clast_image_read(IMAGE, int COORD)
//     void __clast_image_write(IMAGE, int COORD, T4)
//     T4 __clast_image_sample(IMAGE, sampler_t, float COORD, bool force_normalized)
//     uint __clast_image_property(IMAGE, uint property)
//     global void *__clast_image_texels(IMAGE), a copy of the image without gaps, which is copied back if written
// Overloads cannot differ in their result alone, so a name may end in `_f`, `_i` or `_u`, which for
// the first three gives the texel's type and is required. `force_normalized` is a constant, and must
// be true for 3D and array images. `property` is one of these constants.
enum {
    CLAST_IMAGE_WIDTH,
    CLAST_IMAGE_HEIGHT,
    CLAST_IMAGE_DEPTH,
    CLAST_IMAGE_ARRAY_SIZE,
    CLAST_IMAGE_CHANNEL_ORDER,
    CLAST_IMAGE_CHANNEL_TYPE,
};
// The sampler's `CLK_*` bits, which are a constant when the pipeline is made.
PURE uint __clast_sampler_bits(sampler_t);
// Whether any image argument has channels of fewer than 8 bits. The Vulkan driver sees a constant.
PURE uint __clast_has_narrow_channels(void);
// The same for whether any is sRGB, `CL_SNORM_INT8` or `CL_UNORM_INT_101010`.
PURE uint __clast_has_rare_formats(void);
