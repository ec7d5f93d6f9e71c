// A program's overload of a built-in stands beside the built-in's own.
// RUN: --emit source
// CHECK: call...@pow(
// CHECK: call...@_Z3powff(
// CHECK: call...@_Z4sqrtf(
// CHECK: call...@_Z4sqrt6Vector(
// CHECK: call...@_Z3minff(
// CHECK: call...@_Z3dotDv3_fS_(
// NOT: hides
// RUN: --emit source --options -cl-std=CLC++
// CHECK: call...@_Z3powii(
// CHECK: call...@_Z3powff(
// CHECK: call...@_Z4fabsf(
// RUN: --emit program --options -DAMBIGUOUS
// CHECK: note: the program's 'pow' hides every built-in of that name
// FAIL: --emit program --options -DAMBIGUOUS -DBOTH
// CHECK: call to 'pow' is ambiguous
// CHECK: also calls the built-in 'pow'

typedef struct { float3 v; } Vector;

__attribute__((noinline)) float early(float x) { return sqrt(x); }

float dot(Vector a, Vector b) { return dot(a.v, b.v); }

__attribute__((overloadable)) float sqrt(Vector a) { return a.v.x; }

__attribute__((overloadable)) int min(int a, int b) { return a; }

int pow(int base, int exponent) { return base + exponent; }

#ifdef __cplusplus
template <class T> T fabs(T *pointer) { return fabs(*pointer); }
#endif

kernel void test(global float *out, float x, Vector a) {
    out[0] = pow(2, 3);
#if !defined(AMBIGUOUS) || defined(BOTH)
    out[1] = pow(x, 0.5f);
#endif
    out[2] = sqrt(x);
    out[3] = sqrt(a);
    out[4] = min(x, 1.0f) + min(1, 2) + dot(a, a) + early(x);
#ifdef __cplusplus
    out[5] = fabs(&x);
#endif
#ifdef AMBIGUOUS
    out[6] = pow(2u, 3L);
#endif
}
