// A generic pointer costs nothing where its space can be seen.
// RUN: --emit llvm --options -cl-std=CL3.0
// NOT: load...addrspace(4)
// NOT: store...addrspace(4)
// NOT: icmp...addrspace(4)

void add(int *to, const int *from) {
    if (from != NULL) {
        *to += *from;
    }
}

kernel void test(global int *out, local int *shared) {
    int own = 1;
    add(&own, shared);
    add(out, &own);
    add(shared, NULL);
    atomic_fetch_add((global atomic_int *)out, own);
    vstore2(vload2(0, shared), 1, out);
}
