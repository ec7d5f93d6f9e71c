// Where a driver reconverges lazily, a sub-group meets before it draws tickets and in each round.
// RUN: --emit legal --kernel lock --quirks +reconverges_lazily
// CHECK: ControlBarrier i32 0x3
// CHECK: AtomicIAdd
// CHECK: GroupNonUniformAny
// RUN: --emit legal --kernel lock --quirks +reconverges_lazily --options -DBUILTIN
// CHECK: ControlBarrier i32 0x3
// CHECK: AtomicIAdd
// RUN: --emit legal --kernel lock
// NOT: ControlBarrier
// NOT: GroupNonUniform
// RUN: --emit legal --kernel append --quirks +reconverges_lazily
// NOT: ControlBarrier

#ifdef BUILTIN
#define atomic_inc(word) __sync_fetch_and_add(word, 1)
#endif

kernel void lock(volatile global uint *words)
{
    for (uint ticket = atomic_inc(words);;) {
        if (words[1] == ticket) {
            words[1] = ticket + 1;
            break;
        }
    }
}

kernel void append(global uint *list) { list[1 + atomic_inc(list)] = 1; }
