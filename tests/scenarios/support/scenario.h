// A scenario is a function that runs alone in a process. It passes if the process gets past it and
// then ends with OWN_STATUS, in time, without a validation message, and with no Vulkan instance or
// device left.

#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "probe.h"

#ifdef __cplusplus
extern "C" {
#endif

enum { OWN_STATUS = 42 };

#define MIB ((size_t)1 << 20)
#define COUNT(array) (sizeof(array) / sizeof *(array))

// Defines a scenario. Each further argument is a string of alternative words, and the scenario runs
// once for each combination. The runner finds this macro at the start of a line.
#define SCENARIO(name, ...)                                            \
    static void scenario_##name(void);                                 \
    __attribute__((constructor)) static void register_##name(void)     \
    {                                                                  \
        register_scenario(__FILE_NAME__, #name, scenario_##name);      \
    }                                                                  \
    static void scenario_##name(void)

void register_scenario(const char *file, const char *name, void (*run)(void));

// Whether this run was given the word.
bool variant(const char *word);

#define REQUIRE(condition) ((condition) ? (void)0 : fail(__FILE__, __LINE__, "not so: %s", #condition))
#define EXPECT(call, expected) expect_value(__FILE__, __LINE__, #call, (long)(call), (long)(expected))
#define OK(call) EXPECT(call, 0)

__attribute__((noreturn, format(printf, 3, 4))) void fail(const char *file, int line, const char *format, ...);
void expect_value(const char *file, int line, const char *call, long got, long expected);

// For a scenario that goes on after its function: it fails unless `pass` is called later.
void pass_later(void);
void pass(void);
// Passes, and calls `exit`.
__attribute__((noreturn)) void pass_and_exit(void);

// Ends the run, which the runner reports as skipped.
__attribute__((noreturn)) void skip(const char *reason);

// Standard error must, or must not, contain this text once the process has ended.
__attribute__((format(printf, 1, 2))) void expect_log(const char *format, ...);
void forbid_log(const char *text);
// The runner must reject this run, with a message that contains the text.
void expect_complaint(const char *text);

// Paths in the private directory, and among the built programs. They are never freed.
char *scratch_path(const char *name);
char *program_path(const char *name);

// For what the validation layer itself does not survive. It must come before the first call.
void leave_out_validation(void);

// Waits for a forked child, and requires that it ends with OWN_STATUS.
void require_own_status(pid_t child);

struct probe *probe(void);
// Has the fault strike at this call, after letting `skip` of them through.
void arm(enum fault fault, enum call call, int skip);

// What the process holds.
struct usage {
    size_t resident, peak_resident, address_space;
    int descriptors, threads;
};
struct usage usage(void);
// Requires that no more is held than before, allowing 16 MiB of memory.
void require_no_leak(struct usage before);

void sleep_ms(int milliseconds);
// Waits for what another thread is about to bring about. The time limit ends a wait in vain.
#define AWAIT(condition) while (!(condition)) sleep_ms(2)

#ifdef __cplusplus
}
#endif
