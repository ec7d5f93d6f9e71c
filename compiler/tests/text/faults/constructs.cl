// FAIL: --emit program --options -DASSEMBLY
// CHECK: constructs.cl:16:...error: inline assembly is not supported
// FAIL: --options -DQUEUE -cl-std=CL2.0
// CHECK: error: ...queue_t
// FAIL: --emit program --options -DPRIMITIVE
// CHECK: constructs.cl:19:...error: '__spirv_Kill' is used but never defined
// FAIL: --emit program --device minimal --options -DDOUBLE
// CHECK: constructs.cl:21:...error: ...double
// FAIL: --emit program --options -DLARGE -cl-std=CL3.0
// CHECK: error: the program's variables take more than
// FAIL: --emit program --options -DINTRINSIC
// CHECK: constructs.cl:26:...error: ...llvm.readcyclecounter

kernel void test(global int *out) {
#if defined(ASSEMBLY)
    __asm__ volatile("nop");
#elif defined(PRIMITIVE)
    void __spirv_Kill(void);
    __spirv_Kill();
#elif defined(DOUBLE)
    double x = *out;
#elif defined(LARGE)
    static global int large[1 << 30];
    *out = large[*out];
#elif defined(INTRINSIC)
    *out = __builtin_readcyclecounter();
#endif
}

#ifdef QUEUE
kernel void parent(queue_t children) {}
#endif

// FAIL: --options -DEXOTIC
// CHECK: constructs.cl:40:...error: this atomic operation is not supported
// CHECK: constructs.cl:41:...error: this address space is not supported
// CHECK: constructs.cl:42:...error: an atomic operation on other than 32 or 64 bits
#ifdef EXOTIC
kernel void exotic(global int *word, long address, global char *byte) {
    __sync_fetch_and_nand(word, 1);
    *(__attribute__((address_space(9))) int *)address = 1;
    __sync_fetch_and_add(byte, 1);
}
#endif

// FAIL: --options -DPRIVATE
// CHECK: constructs.cl:50:...error: a private variable of more than 524288 bytes
#ifdef PRIVATE
kernel void large(global int *out) {
    int table[200000];
    table[out[0]] = 1;
    out[1] = table[out[2]];
}
#endif

// FAIL: --options -DREDUCTION
// CHECK: constructs.cl:59:...error: the intrinsic llvm.vector.reduce.fmax
#ifdef REDUCTION
kernel void reduction(global float4 *p) { p->x = __builtin_reduce_max(*p); }
#endif

// FAIL: --options -DSAMPLER
// CHECK: constructs.cl:67:...error: the program-scope sampler 'nearest' can only be passed to a function
#ifdef SAMPLER
constant sampler_t nearest = CLK_FILTER_NEAREST;
kernel void sample(global float4 *p, image1d_t image, sampler_t given, int which) {
    *p = read_imagef(image, which ? nearest : given, 0.5f);
}
#endif
