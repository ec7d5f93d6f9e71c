/*!
[config]
name: spin_locks
dimensions: 1
global_size: 32 0 0
local_size: 32 0 0

[test]
name: a flag ends the loop
kernel_name: flag
arg_in: 0 buffer int[2] 0 0
arg_out: 0 buffer int[2] 0 32

[test]
name: a continue and a flag
kernel_name: continue_and_flag
arg_in: 0 buffer int[2] 0 0
arg_out: 0 buffer int[2] 0 32

[test]
name: a flag and a count
kernel_name: flag_and_count
arg_in: 0 buffer int[2] 0 0
arg_out: 0 buffer int[2] 0 32

[test]
name: a break ends the loop
kernel_name: with_break
arg_in: 0 buffer int[2] 0 0
arg_out: 0 buffer int[2] 0 32

[test]
name: a continue and a return
kernel_name: continue_and_return
arg_in: 0 buffer int[2] 0 0
arg_out: 0 buffer int[2] 0 32

[test]
name: a function's result ends the loop
kernel_name: result
arg_in: 0 buffer int[2] 0 0
arg_out: 0 buffer int[2] 0 32

[test]
name: a goto repeats the loop
kernel_name: with_goto
arg_in: 0 buffer int[2] 0 0
arg_out: 0 buffer int[2] 0 32

[test]
name: the loop has two entries
kernel_name: two_entries
arg_in: 0 buffer int[3] 0 0 0
arg_out: 0 buffer int[3] 0 32 0

[test]
name: a built-in passes the turn on
kernel_name: by_built_in
arg_in: 0 buffer int[2] 0 0
arg_out: 0 buffer int[2] 32 32

[test]
name: a struct's copy passes the turn on, and another waits for it
kernel_name: by_copy
arg_in: 0 buffer int[3] 0 0 0
arg_out: 0 buffer int[3] 32 32 0

[test]
name: each waits for the one before it, without atomics
kernel_name: chain
global_size: 8 0 0
local_size: 8 0 0
arg_in: 0 buffer int[9] 1 0 0 0 0 0 0 0 0
arg_out: 0 buffer int[9] 1 2 3 4 5 6 7 8 9
!*/

// Work-items of one sub-group wait for each other here, so each must unlock within the loop.

bool lock(global int *p) { return atomic_cmpxchg(p, 0, 1) == 0; }

void count_and_unlock(global int *p)
{
    atomic_xchg(p + 1, atomic_or(p + 1, 0) + 1);
    atomic_xchg(p, 0);
}

kernel void flag(global int *p)
{
    bool done = false;
    while (!done) {
        if (atomic_cmpxchg(p, 0, 1) == 0) {
            atomic_inc(p + 1);
            atomic_xchg(p, 0);
            done = true;
        }
    }
}

kernel void continue_and_flag(global int *p)
{
    int done = 0;
    while (!done) {
        if (!lock(p))
            continue;
        done = 1;
        count_and_unlock(p);
    }
}

kernel void flag_and_count(global int *p)
{
    int done = 0, tries = 0;
    do {
        if (lock(p)) {
            count_and_unlock(p);
            done = 1;
        }
    } while (!done && ++tries < 1000);
}

kernel void with_break(global int *p)
{
    for (;;) {
        if (lock(p)) {
            count_and_unlock(p);
            break;
        }
    }
}

kernel void continue_and_return(global int *p)
{
    while (true) { if (!lock(p)) continue; count_and_unlock(p); return; }
}

bool try_to_count(global int *p)
{
    if (!lock(p))
        return false;
    count_and_unlock(p);
    return true;
}

kernel void result(global int *p)
{
    while (!try_to_count(p)) {
    }
}

kernel void with_goto(global int *p)
{
again:
    if (lock(p)) {
        count_and_unlock(p);
        goto done;
    }
    goto again;
done:;
}

kernel void two_entries(volatile global int *p)
{
    int sum = 0;
    if (get_global_id(0) & 1)
        goto middle;
    while (true) {
        sum += p[2];
    middle:
        if (lock((global int *)p)) {
            p[2] = sum;
            count_and_unlock((global int *)p);
            break;
        }
    }
}

kernel void by_built_in(volatile global int *p)
{
    int id = get_global_id(0);
    for (;;) {
        if (*p == id) {
            vstore2((int2)(id + 1), 0, (global int *)p);
            break;
        }
    }
}

typedef struct {
    int turn, count, spare;
} Slot;

kernel void by_copy(volatile global Slot *p)
{
    int id = get_global_id(0);
    for (;;) {
        Slot slot = *p;
        if (slot.turn == id) {
            slot.turn++, slot.count++;
            *p = slot;
            break;
        }
    }
}

kernel void chain(volatile global int *p)
{
    int id = get_global_id(0), done = 0;
    while (!done) {
        int before = p[id];
        if (before) {
            p[id + 1] = before + 1;
            done = 1;
        }
    }
}
