// Runs a generated kernel on the host, with a coroutine for each work-item of a group. The buffers
// come from standard input and go to standard output.

#include <stdio.h>
#include <ucontext.h>

static _Alignas(128) uchar buffers[BUFFERS][ITEMS * SLOT_BYTES], local_argument[GROUP * SLOT_BYTES];
static _Alignas(16) char stacks[GROUP][1 << 20];
static ucontext_t scheduler, items[GROUP];
static size_t group, item;
static int finished[GROUP];

size_t get_global_id(uint dimension) { return group * GROUP + item; }

size_t get_local_id(uint dimension) { return item; }

void next_work_item(void) { swapcontext(&items[item], &scheduler); }

static void work_item(void)
{
    test((void *)buffers[0], buffers[1], buffers[2], buffers[3], local_argument, ROUNDS);
    finished[item] = 1;
}

int main(void)
{
    if (fread(buffers, sizeof buffers, 1, stdin) != 1)
        return 1;
    for (group = 0; group < ITEMS / GROUP; group++) {
        for (item = 0; item < GROUP; item++) {
            getcontext(&items[item]);
            items[item].uc_stack = (stack_t){.ss_sp = stacks[item], .ss_size = sizeof stacks[item]};
            items[item].uc_link = &scheduler;
            makecontext(&items[item], work_item, 0);
            finished[item] = 0;
        }
        // All work-items pass the same barriers, so they finish in the same round.
        while (!finished[0])
            for (item = 0; item < GROUP; item++)
                swapcontext(&scheduler, &items[item]);
    }
    return fwrite(buffers, sizeof buffers, 1, stdout) != 1;
}
