// The checks that scenarios share. A plug-in uses its host's copy.

#include "scenario.h"

#include <dirent.h>
#include <errno.h>
#include <limits.h>
#include <malloc.h>
#include <stdarg.h>
#include <sys/wait.h>
#include <time.h>

static struct {
    const char *file, *name;
    void (*run)(void);
} scenarios[256];
static size_t scenario_count;
static char **words;
static bool is_deferred;

void register_scenario(const char *file, const char *name, void (*run)(void))
{
    REQUIRE(scenario_count < COUNT(scenarios));
    scenarios[scenario_count].file = file;
    scenarios[scenario_count].name = name;
    scenarios[scenario_count++].run = run;
}

int main(int argc, char **argv)
{
    for (size_t i = 0; argc > 2 && i < scenario_count; i++) {
        if (strcmp(scenarios[i].file, argv[1]) || strcmp(scenarios[i].name, argv[2]))
            continue;
        words = argv + 3;
        scenarios[i].run();
        if (!is_deferred)
            pass();
        return OWN_STATUS;
    }
    fail(__FILE__, __LINE__, "usage: %s FILE SCENARIO [VARIANT...]", argv[0]);
}

bool variant(const char *word)
{
    for (char **given = words; given && *given; given++)
        if (!strcmp(*given, word))
            return true;
    return false;
}

// Appends a line to a file, which works with the standard streams closed too.
static void record(const char *name, const char *format, va_list arguments)
{
    FILE *file = fopen(scratch_path(name), "ae");
    if (!file)
        abort();
    vfprintf(file, format, arguments);
    fputc('\n', file);
    fclose(file);
}

static void note(const char *name, const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    record(name, format, arguments);
    va_end(arguments);
}

void fail(const char *file, int line, const char *format, ...)
{
    note("failure", "%s:%d:", file, line);
    va_list arguments;
    va_start(arguments, format);
    record("failure", format, arguments);
    _exit(1);
}

void expect_value(const char *file, int line, const char *call, long got, long expected)
{
    if (got != expected)
        fail(file, line, "%s is %ld, not %ld", call, got, expected);
}

void pass_later(void) { is_deferred = true; }

void pass(void) { note("passed", ""); }

void pass_and_exit(void)
{
    pass();
    exit(OWN_STATUS);
}

void skip(const char *reason)
{
    note("skipped", "%s", reason);
    _exit(1);
}

void expect_log(const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    record("expected-log", format, arguments);
    va_end(arguments);
}

void forbid_log(const char *text) { note("forbidden-log", "%s", text); }

void expect_complaint(const char *text) { note("expected-complaint", "%s", text); }

static char *path_in(const char *variable, const char *name)
{
    char *path;
    if (!getenv(variable) || asprintf(&path, "%s/%s", getenv(variable), name) < 0)
        abort();
    return path;
}

char *scratch_path(const char *name) { return path_in("CLTEST_SCRATCH", name); }

char *program_path(const char *name) { return path_in("CLTEST_PROGRAMS", name); }

void leave_out_validation(void) { OK(setenv("VK_INSTANCE_LAYERS", "VK_LAYER_CLAST_probe", 1)); }

void require_own_status(pid_t child)
{
    int status;
    EXPECT(waitpid(child, &status, 0), child);
    EXPECT(status, W_EXITCODE(OWN_STATUS, 0));
}

struct probe *probe(void)
{
    static struct probe *mapped;
    return mapped ? mapped : (mapped = map_probe());
}

void arm(enum fault fault, enum call call, int skip)
{
    probe()->fault = NO_FAULT;
    probe()->has_struck = 0;
    probe()->call = call;
    probe()->skip = skip;
    probe()->fault = fault;
}

static int entries(const char *path)
{
    DIR *dir = opendir(path);
    REQUIRE(dir);
    int count = 0;
    for (struct dirent *entry; (entry = readdir(dir));) {
        char target[PATH_MAX] = "";
        bool is_gone = readlinkat(dirfd(dir), entry->d_name, target, sizeof target - 1) < 0 && errno == ENOENT;
        // Mesa writes its own cache from a thread, so a file of that may be open at any moment.
        count += entry->d_name[0] != '.' && !is_gone && !strstr(target, "/mesa_shader_cache");
    }
    closedir(dir);
    return count;
}

struct usage usage(void)
{
    struct usage now = {.descriptors = entries("/proc/self/fd"), .threads = entries("/proc/self/task")};
    // What is free is no leak, though the C library keeps it in an arena for each thread.
    malloc_trim(0);
    FILE *status = fopen("/proc/self/status", "re");
    REQUIRE(status);
    char line[256];
    for (size_t kib; fgets(line, sizeof line, status);) {
        if (sscanf(line, "VmRSS: %zu", &kib) == 1)
            now.resident = kib << 10;
        if (sscanf(line, "VmHWM: %zu", &kib) == 1)
            now.peak_resident = kib << 10;
        if (sscanf(line, "VmSize: %zu", &kib) == 1)
            now.address_space = kib << 10;
    }
    fclose(status);
    REQUIRE(now.resident > 0);
    return now;
}

void require_no_leak(struct usage before)
{
    // A thread that has been told to end may take a moment.
    for (int round = 0; round < 200 && usage().threads > before.threads; round++)
        sleep_ms(10);
    struct usage after = usage();
    if (after.resident >= before.resident + 16 * MIB || after.descriptors > before.descriptors
        || after.threads > before.threads)
        fail(__FILE__, __LINE__, "%zu to %zu MiB, %d to %d descriptors, %d to %d threads",
             before.resident / MIB, after.resident / MIB, before.descriptors, after.descriptors,
             before.threads, after.threads);
}

void sleep_ms(int milliseconds)
{
    struct timespec left = {milliseconds / 1000, milliseconds % 1000 * 1000000L};
    while (nanosleep(&left, &left)) {}
}
