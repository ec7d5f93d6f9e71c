// The scalar `native_` and `half_` functions. The first are Vulkan's instructions. The second may
// be off by 8192 ULP but keep the special values, so they use an instruction only if it does too.

#define REAL_BITS 32

#include "real.h"

DECLARE(float, __clast_divide, float, float)

SMALL_BUILTIN float native_cos(float x) { return __glsl_Cos(x); }
SMALL_BUILTIN float native_divide(float x, float y) { return __spirv_FDiv(x, y); }
SMALL_BUILTIN float native_exp(float x) { return __glsl_Exp(x); }
SMALL_BUILTIN float native_exp2(float x) { return __glsl_Exp2(x); }
SMALL_BUILTIN float native_exp10(float x) { return __glsl_Exp2(x * LOG2_10); }
SMALL_BUILTIN float native_log(float x) { return __glsl_Log(x); }
SMALL_BUILTIN float native_log2(float x) { return __glsl_Log2(x); }
SMALL_BUILTIN float native_log10(float x) { return __glsl_Log2(x) * (LOG10_2_HI + LOG10_2_LO); }
SMALL_BUILTIN float native_powr(float x, float y) { return __glsl_Exp2(y * __glsl_Log2(x)); }
SMALL_BUILTIN float native_recip(float x) { return __spirv_FDiv(1.0f, x); }
SMALL_BUILTIN float native_rsqrt(float x) { return __glsl_InverseSqrt(x); }
SMALL_BUILTIN float native_sin(float x) { return __glsl_Sin(x); }
SMALL_BUILTIN float native_sqrt(float x) { return __glsl_Sqrt(x); }
SMALL_BUILTIN float native_tan(float x) { return __spirv_FDiv(__glsl_Sin(x), __glsl_Cos(x)); }

SMALL_BUILTIN float half_exp(float x) { return native_exp(x); }
SMALL_BUILTIN float half_exp2(float x) { return native_exp2(x); }
SMALL_BUILTIN float half_exp10(float x) { return native_exp10(x); }
SMALL_BUILTIN float half_rsqrt(float x) { return native_rsqrt(x); }
SMALL_BUILTIN float half_sqrt(float x) { return native_sqrt(x); }

// Vulkan bounds only the absolute error of logarithms near 1 and of sines near their zeros.
SMALL_BUILTIN float half_cos(float x) { return cos(x); }
SMALL_BUILTIN float half_divide(float x, float y) { return __clast_divide(x, y); }
SMALL_BUILTIN float half_log(float x) { return log(x); }
SMALL_BUILTIN float half_log2(float x) { return log2(x); }
SMALL_BUILTIN float half_log10(float x) { return log10(x); }
SMALL_BUILTIN float half_powr(float x, float y) { return powr(x, y); }
SMALL_BUILTIN float half_recip(float x) { return __clast_divide(1, x); }
SMALL_BUILTIN float half_sin(float x) { return sin(x); }
SMALL_BUILTIN float half_tan(float x) { return tan(x); }
