// Runs a generated kernel on the host, with a coroutine for each work-item of a group. The arguments
// are the sub-group size and the kernel's shared library. The buffers come from standard input and go
// to standard output.

#include <dlfcn.h>
#include <math.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/time.h>
#include <ucontext.h>

#undef INFINITY
#undef NAN
#include "host.h"

static void (*test)(void *sums, void *data0, void *data1, void *scratch, void *passed, uint rounds);

enum state { READY, IN_SUB_GROUP_FUNCTION, AT_BARRIER, FINISHED };
enum { MOST_STEPS = 128, SECONDS = 10 };

static struct item {
    ucontext_t context;
    enum state state;
    // In a sub-group function: the sites and rounds of its position, outermost first, and its operand.
    uint steps[MOST_STEPS], step_count;
    ulong operand;
} items[GROUP];

static _Alignas(128) uchar buffers[BUFFERS][ITEMS * SLOT_BYTES], local_argument[GROUP * SLOT_BYTES];
static _Alignas(16) char stacks[GROUP][1 << 20];
static ucontext_t scheduler;
static size_t group, item, sub_group_size;

// The lanes that last met in a sub-group function, and their operands.
static ulong lanes_met, operands[64];

const struct position *caller;

size_t get_global_id(uint dimension) { return group * GROUP + item; }
size_t get_local_id(uint dimension) { return item; }
uint get_sub_group_id(void) { return item / sub_group_size; }
uint get_sub_group_local_id(void) { return item % sub_group_size; }
uint get_sub_group_size(void) { return sub_group_size; }

static void wait_in(enum state state)
{
    items[item].state = state;
    swapcontext(&items[item].context, &scheduler);
}

void wait_for_work_group(void) { wait_in(AT_BARRIER); }

static void add_steps(struct item *own, const struct position *at)
{
    if (!at)
        return;
    add_steps(own, at->within);
    if (own->step_count == MOST_STEPS)
        abort();
    own->steps[own->step_count++] = at->site;
    own->steps[own->step_count++] = at->round;
}

static void meet(const struct position *at, ulong operand)
{
    items[item].step_count = 0;
    items[item].operand = operand;
    add_steps(&items[item], at);
    wait_in(IN_SUB_GROUP_FUNCTION);
}

ulong ballot(const struct position *at, int predicate)
{
    meet(at, predicate != 0);
    ulong bits = 0;
    for (uint lane = 0; lane < sub_group_size; lane++)
        bits |= (operands[lane] & 1) << lane;
    return bits & lanes_met;
}

ulong value_of_lane(const struct position *at, ulong x, int lane)
{
    meet(at, x);
    if (lane >= 0 && !(lanes_met >> lane & 1))
        abort();
    return operands[lane < 0 ? __builtin_ctzl(lanes_met) : lane];
}

ulong combine(const struct position *at, const char *name, const char *op, ulong x, int bytes, int is_signed,
              uint cluster)
{
    meet(at, x);
#define IS(word) !strcmp(op, word)
    ulong largest = ~0UL >> (64 - 8 * bytes + is_signed), bias = (ulong)is_signed << 63;
    ulong total = IS("min") ? largest : IS("max") && is_signed ? ~largest : IS("and") ? ~0UL : IS("mul");
    uint own = get_sub_group_local_id();
    uint end = strstr(name, "exclusive") ? own : strstr(name, "inclusive") ? own + 1 : sub_group_size;
    for (uint lane = 0; lane < end; lane++) {
        if (!(lanes_met >> lane & 1) || lane / cluster != own / cluster)
            continue;
        ulong y = operands[lane];
        int is_less = (y ^ bias) < (total ^ bias);
        total = IS("add")   ? total + y
                : IS("mul") ? total * y
                : IS("and") ? total & y
                : IS("or")  ? total | y
                : IS("xor") ? total ^ y
                : is_less == IS("min") ? y : total;
    }
    return total;
}

long double to_real(long double x, const char *how, int bytes)
{
    long double nearest = bytes == 4 ? (long double)(float)x : (long double)(double)x;
    int goes_up = strstr(how, "rtp") || (strstr(how, "rtz") && x < 0);
    int goes_down = strstr(how, "rtn") || (strstr(how, "rtz") && x > 0);
    if ((goes_up && nearest < x) || (goes_down && nearest > x))
        return bytes == 4 ? nexttowardf(nearest, x) : nexttoward(nearest, x);
    return nearest;
}

long double to_integer(long double x, const char *how, int bytes, int is_signed)
{
    long double end = ldexpl(1, 8 * bytes - is_signed);
    x = strstr(how, "rte") ? rintl(x) : strstr(how, "rtp") ? ceill(x) : strstr(how, "rtn") ? floorl(x) : truncl(x);
    return x != x ? 0 : fminl(fmaxl(x, is_signed ? -end : 0), end - 1);
}

static int order(const struct item *a, const struct item *b)
{
    for (uint step = 0; step < a->step_count && step < b->step_count; step++)
        if (a->steps[step] != b->steps[step])
            return a->steps[step] < b->steps[step] ? -1 : 1;
    return 0;
}

// Runs a sub-group to the next barrier. Of the work-items that wait in sub-group functions, those
// that are furthest behind go on first, since no other can still come to their position.
static void run_sub_group(size_t first)
{
    struct item *lanes = items + first;
    for (;;) {
        const struct item *earliest = NULL;
        for (item = first; item < first + sub_group_size; item++) {
            if (items[item].state == READY)
                swapcontext(&scheduler, &items[item].context);
            if (items[item].state == IN_SUB_GROUP_FUNCTION && (!earliest || order(&items[item], earliest) < 0))
                earliest = &items[item];
        }
        if (!earliest)
            return;
        lanes_met = 0;
        for (uint lane = 0; lane < sub_group_size; lane++) {
            if (lanes[lane].state == IN_SUB_GROUP_FUNCTION && order(&lanes[lane], earliest) == 0) {
                lanes[lane].state = READY;
                lanes_met |= 1UL << lane;
                operands[lane] = lanes[lane].operand;
            }
        }
    }
}

static void work_item(void)
{
    caller = NULL;
    test(buffers[0], buffers[1], buffers[2], buffers[3], local_argument, ROUNDS);
    items[item].state = FINISHED;
}

int main(int count, char **arguments)
{
    // A program that the reducer has cut may never end.
    setitimer(ITIMER_PROF, &(struct itimerval){.it_value.tv_sec = SECONDS}, NULL);
    sub_group_size = atoi(arguments[1]) < GROUP ? atoi(arguments[1]) : GROUP;
    void *library = dlopen(arguments[2], RTLD_NOW);
    if (!library || !(test = dlsym(library, "test"))) {
        fprintf(stderr, "error: %s\n", dlerror());
        return 1;
    }
    if (fread(buffers, sizeof buffers, 1, stdin) != 1)
        return 1;
    for (group = 0; group < ITEMS / GROUP; group++) {
        for (item = 0; item < GROUP; item++) {
            ucontext_t *context = &items[item].context;
            getcontext(context);
            context->uc_stack = (stack_t){.ss_sp = stacks[item], .ss_size = sizeof stacks[item]};
            context->uc_link = &scheduler;
            makecontext(context, work_item, 0);
        }
        // All work-items pass the same barriers, so they finish in the same round.
        do {
            for (item = 0; item < GROUP; item++)
                items[item].state = READY;
            for (size_t first = 0; first < GROUP; first += sub_group_size)
                run_sub_group(first);
        } while (items[0].state != FINISHED);
    }
    return fwrite(buffers, sizeof buffers, 1, stdout) != 1;
}
