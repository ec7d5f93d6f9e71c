// The libraries beside clast: what it may change in the Vulkan driver's own, and not in any other.

#include <dlfcn.h>
#include <errno.h>
#include <linux/filter.h>
#include <linux/seccomp.h>
#include <sys/prctl.h>
#include <sys/syscall.h>

#include "support/app.h"

static struct app app;

// Installs `support/idle_driver.c` beside the real driver.
static void add_driver(void)
{
    char *manifest = scratch_path("idle.json"), *list;
    FILE *file = fopen(manifest, "we");
    fprintf(file, "{\"file_format_version\": \"1.0.0\", \"ICD\": {\"library_path\": \"%s\", \"api_version\": \"1.0.0\"}}",
            program_path("idle_driver.so"));
    OK(fclose(file));
    const char *name = getenv("VK_DRIVER_FILES") ? "VK_DRIVER_FILES"
                       : getenv("VK_ICD_FILENAMES") ? "VK_ICD_FILENAMES" : "VK_ADD_DRIVER_FILES";
    REQUIRE(asprintf(&list, "%s:%s", getenv(name) ?: manifest, manifest) > 0);
    OK(setenv(name, list, 1));
}

static void *load(void *name)
{
    REQUIRE(dlopen(program_path(name), RTLD_NOW));
    return NULL;
}

static volatile bool has_loaded, may_exit;

static int registrations;
static void *volatile newest_handler;

// Every library's `atexit` comes here.
int __cxa_atexit(void (*handler)(void *), void *argument, void *library)
{
    static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
    static __typeof__(__cxa_atexit) *next;
    next = next ?: dlsym(RTLD_NEXT, "__cxa_atexit");
    OK(pthread_mutex_lock(&lock));
    int result = next(handler, argument, library);
    registrations++;
    newest_handler = handler;
    OK(pthread_mutex_unlock(&lock));
    return result;
}

static volatile bool is_in_driver;

static void require_not_in_driver(void) { REQUIRE(!is_in_driver); }

void driver_has_reached(const char *step)
{
    has_loaded = true;
    if (variant("loaded_meanwhile") && !strcmp(step, "instance"))
        OK(pthread_join(start_thread(load, "neighbour.so"), NULL));
    if (variant(step) && !may_exit) {
        // NVIDIA's driver registers handlers that crash a call of it which is still running.
        is_in_driver = true;
        OK(atexit(require_not_in_driver));
        AWAIT(newest_handler != require_not_in_driver);
        may_exit = true;
        sleep_ms(200);
        is_in_driver = false;
    }
}

// Brings about one of the three ends at which clast leaves out some of the driver's teardown.
static void end(void)
{
    if (variant("busy")) {
        add_slowly(&app, (cl_ulong)1 << 60, NULL);
        OK(clFlush(app.queue));
        probe()->may_remain = 1;
    } else if (variant("forked")) {
        pid_t child = fork();
        if (child == 0)
            exit(OWN_STATUS);
        require_own_status(child);
    }
}

static void expect_teardown(const char *name)
{
    const char *process = variant("forked") ? "child" : "parent";
    expect_log("the %s's handler ran in the %s", name, process);
    expect_log("the %s's destructor ran in the %s", name, process);
}

SCENARIO(shared_library, "opened_before opened_later needed_by_plugin loaded_meanwhile", "idle busy forked")
{
    add_driver();
    if (variant("opened_before"))
        load("llvm.so");
    start_app(&app);
    if (variant("opened_later"))
        load("llvm.so");
    if (variant("needed_by_plugin"))
        load("neighbour.so");
    if (variant("needed_by_plugin") || variant("loaded_meanwhile"))
        expect_teardown("plug-in");
    expect_teardown("LLVM");
    end();
}

SCENARIO(drivers_own_library, "idle forked")
{
    add_driver();
    start_app(&app);
    REQUIRE(has_loaded);
    forbid_log("the LLVM's handler ran");
    forbid_log("ran in the child");
    expect_log("the LLVM's destructor ran in the parent");
    end();
}

static void add_late(void)
{
    add(&app, 1, NO_EVENTS);
    check(&app);
    pass();
}

// Linux can forbid writing through /proc/self/mem. Here every call that could do it fails.
SCENARIO(memory_file_unwritable, "late_kernel busy forked")
{
#define REFUSE(call) BPF_JUMP(BPF_JMP | BPF_JEQ, call, 0, 1), BPF_STMT(BPF_RET, SECCOMP_RET_ERRNO | EIO)
    struct sock_filter filter[] = {
        BPF_STMT(BPF_LD | BPF_W | BPF_ABS, offsetof(struct seccomp_data, nr)),
        REFUSE(SYS_pwrite64), REFUSE(SYS_pwritev), REFUSE(SYS_pwritev2), REFUSE(SYS_process_vm_writev),
        BPF_STMT(BPF_RET, SECCOMP_RET_ALLOW),
    };
    OK(prctl(PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0));
    if (prctl(PR_SET_SECCOMP, SECCOMP_MODE_FILTER, &(struct sock_fprog){COUNT(filter), filter}))
        skip("no seccomp");
    static char byte;
    EXPECT(pwrite(open("/proc/self/mem", O_RDWR | O_CLOEXEC), "x", 1, (off_t)&byte), -1);
    if (variant("late_kernel")) {
        pass_later();
        OK(atexit(add_late));
    }
    start_app(&app);
    end();
}

static volatile bool has_listed;

static void *list_devices(void *unused)
{
    cl_platform_id platform;
    cl_device_id device;
    clGetPlatformIDs(1, &platform, NULL);
    clGetDeviceIDs(platform, CL_DEVICE_TYPE_ALL, 1, &device, NULL);
    has_listed = true;
    return NULL;
}

SCENARIO(exit_while_the_driver_loads, "constructor extensions instance")
{
    // The layer's own teardown is not clast's to hold back.
    leave_out_validation();
    add_driver();
    probe()->may_remain = 1;
    start_thread(list_devices, NULL);
    AWAIT(may_exit);
}

// The first child shows how long the query takes, and the others exit at points spread over that.
SCENARIO(exit_during_the_first_query)
{
    enum { ROUNDS = 12 };
    leave_out_validation();
    probe()->may_remain = 1;
    int *duration = mmap(NULL, sizeof *duration, PROT_READ | PROT_WRITE, MAP_SHARED | MAP_ANONYMOUS, -1, 0);
    for (int round = 0; round <= ROUNDS; round++) {
        pid_t child = fork();
        if (child == 0) {
            start_thread(list_devices, NULL);
            for (; round == 0 && !has_listed; ++*duration)
                sleep_ms(1);
            sleep_ms(*duration * round / ROUNDS);
            exit(OWN_STATUS);
        }
        require_own_status(child);
    }
}

SCENARIO(launches_register_few_exit_handlers)
{
    // The layer registers handlers of its own, and clast follows each with one.
    leave_out_validation();
    start_app(&app);
    int before = registrations;
    REQUIRE(before > 0);
    for (int round = 0; round < 300; round++) {
        add(&app, 1, NO_EVENTS);
        OK(clFinish(app.queue));
    }
    REQUIRE(registrations - before <= 2);
}

static void require_no_device(void) { EXPECT(probe()->devices, 0); }

static void *exit_here(void *unused) { pass_and_exit(); }

// The main thread has a way of its own to put clast's handler first.
SCENARIO(handler_registered_long_after_the_start)
{
    start_app(&app);
    for (int round = 0; round < 300; round++) {
        if (round == 298)
            OK(atexit(require_no_device));
        add(&app, 1, NO_EVENTS);
        OK(clFinish(app.queue));
    }
    OK(pthread_join(start_thread(exit_here, NULL), NULL));
}
