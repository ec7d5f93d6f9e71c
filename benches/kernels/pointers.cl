// Three arrays, as buffers or as pointers in a struct.
#ifdef POINTERS
typedef struct {
    global uint *a, *b, *c;
} arrays;
#define ARRAYS arrays all
#define AT(name) all.name[get_global_id(0)]
#else
#define ARRAYS global uint *a, global uint *b, global uint *c
#define AT(name) name[get_global_id(0)]
#endif

kernel void start(ARRAYS) { AT(a) = AT(b) = AT(c) = 1; }
kernel void triad(ARRAYS) { AT(a) = AT(b) + 3 * AT(c); }
kernel void peek(ARRAYS, global uint *out) { *out = AT(a); }
