// In a large dispatch loop with many small arrays, NVIDIA's driver gets none of them, nor any slot.
// RUN: --emit legal --kernel crowded --quirks +slow_on_crowded_loops
// CHECK: Input(PrivateBuffer, 0)
// CHECK: GroupNonUniformUMin
// NOT: Element
// Other drivers keep them.
// RUN: --emit legal --kernel crowded
// CHECK: GroupNonUniformUMin
// NOT: PrivateBuffer
// So does NVIDIA's if the loop is small, or if there is none.
// RUN: --emit legal --kernel small --quirks +slow_on_crowded_loops
// CHECK: GroupNonUniformUMin
// NOT: PrivateBuffer
// RUN: --emit legal --kernel plain --quirks +slow_on_crowded_loops
// CHECK: Element
// NOT: PrivateBuffer

#define TIMES4(code) code code code code
#define TIMES128(code) TIMES4(TIMES4(TIMES4(code code)))

#define STEP { uint a[64]; a[p[0]] = x; x += a[p[1]]; if (x & 1) p[x] = 1; }

// The goto gives the loop a second entry.
#define TANGLED(steps) uint x = p[2]; if (x & 2) goto middle; do { x *= 3; p[4] = x; middle: steps } while (p[3]);

kernel void crowded(global uint *p) { TANGLED(TIMES128(STEP)) }

kernel void small(global uint *p) { TANGLED(TIMES4(STEP STEP)) }

kernel void plain(global uint *p) { uint x = p[2]; TIMES128(STEP) }
