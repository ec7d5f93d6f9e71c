// Read before every program.

#pragma clang system_header

#include "opencl-c-base.h"

// Clang's own NAN cannot initialize a program-scope variable.
#undef NAN
#define NAN (__builtin_nanf("0x3fffff"))

// Vendors accept `static`, `extern` and printf in OpenCL C 1.1.
#if defined(__OPENCL_C_VERSION__) && __OPENCL_C_VERSION__ < 120
#pragma OPENCL EXTENSION cl_clang_storage_class_specifiers : enable
#pragma OPENCL EXTENSION __cl_clang_variadic_functions : enable
int printf(__constant const char *format, ...) __attribute__((format(printf, 1, 2)));
#pragma OPENCL EXTENSION __cl_clang_variadic_functions : disable
#endif

#if defined(__CLAST_UNIFORM_ARITHMETIC__) || defined(__CLAST_INTEL_SUB_GROUPS__)
#include "groups.h"
#endif

#if defined(__CLAST_HALVES__) && defined(cl_khr_fp16)
#pragma OPENCL EXTENSION cl_khr_fp16 : enable
#endif

// A program in OpenCL C 1.x that gets the built-ins of 3.0 still sees its own version.
#ifdef __CLAST_C_VERSION__
#undef __OPENCL_C_VERSION__
#define __OPENCL_C_VERSION__ __CLAST_C_VERSION__
#endif
