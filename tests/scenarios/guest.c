// Leaving the process as it was found, and putting up with what the application does to it.

#include <errno.h>
#include <fenv.h>
#include <signal.h>
#include <sys/resource.h>
#include <sys/time.h>
#include <sys/wait.h>

#include "support/app.h"

static struct app app;

SCENARIO(context_cycles)
{
    for (int round = 0; round < 3; round++)
        whole_app();
    struct usage before = usage();
    for (int round = 0; round < 200; round++) {
        whole_app();
        AWAIT(probe()->devices == 0);
    }
    require_no_leak(before);
}

SCENARIO(object_cycles)
{
    start_app(&app);
    struct usage before;
    for (int round = 0; round < 1500; round++) {
        cl_command_queue queue = new_queue(&app);
        cl_kernel kernel = CREATE(clCreateKernel, app.program, "add");
        cl_mem buffer = CREATE(clCreateBuffer, app.context, 0, 64 * BYTES, NULL);
        cl_event event;
        OK(clEnqueueFillBuffer(queue, buffer, &round, sizeof round, 0, 64 * BYTES, NO_EVENTS));
        OK(enqueue_add(queue, kernel, buffer, 1, 0, NULL, &event));
        OK(clReleaseMemObject(buffer));
        OK(clReleaseKernel(kernel));
        OK(clReleaseCommandQueue(queue));
        OK(clWaitForEvents(1, &event));
        OK(clReleaseEvent(event));
        if (round == 100)
            before = usage();
    }
    require_no_leak(before);
}

SCENARIO(no_device_without_a_context)
{
    struct app second;
    find_device(&app);
    REQUIRE(INFO(cl_ulong, clGetDeviceInfo, app.device, CL_DEVICE_GLOBAL_MEM_SIZE) > 0);
    EXPECT(probe()->devices, 0);
    start_app(&app);
    start_app(&second);
    close_app(&app);
    EXPECT(probe()->devices, 1);
    check(&second);
    close_app(&second);
    AWAIT(probe()->devices == 0);
}

SCENARIO(fork_before_first_use, "no_call platform_listed")
{
    if (variant("platform_listed"))
        OK(clGetPlatformIDs(1, &app.platform, NULL));
    pid_t child = fork();
    if (child == 0) {
        start_app(&app);
        exit(OWN_STATUS);
    }
    whole_app();
    require_own_status(child);
}

static void call_in_child(void)
{
    cl_int code;
    cl_uint value;
    const char *source = ADD_SOURCE;
    REQUIRE(clEnqueueReadBuffer(app.queue, app.buffer, CL_TRUE, 0, 4, &value, NO_EVENTS) < 0);
    REQUIRE(clEnqueueTask(app.queue, app.add, NO_EVENTS) < 0);
    REQUIRE(clFinish(app.queue) < 0);
    REQUIRE(!clCreateContext(NULL, 1, &app.device, NULL, NULL, &code) && code < 0);
    REQUIRE(clBuildProgram(clCreateProgramWithSource(app.context, 1, &source, NULL, &code), 0, NULL, "", NULL, NULL) < 0);
    // As a destructor would.
    clReleaseMemObject(app.buffer);
    clReleaseCommandQueue(app.queue);
    clReleaseContext(app.context);
}

static void build_another(int number)
{
    char source[128];
    snprintf(source, sizeof source, "kernel void f(global uint *p, uint n) { p[get_global_id(0)] += n + %d; }", number);
    cl_kernel kernel = new_kernel(&app, source);
    OK(enqueue_add(app.queue, kernel, app.buffer, 0, NO_EVENTS));
    OK(clReleaseKernel(kernel));
    app.added += number;
    check(&app);
}

static volatile bool stop;

static void *keep_adding(void *unused)
{
    while (!stop) {
        add(&app, 1, NO_EVENTS);
        check(&app);
    }
    return NULL;
}

SCENARIO(fork_later, "child_exits child_calls", "idle work_in_flight thread_in_calls")
{
    start_app(&app);
    if (variant("work_in_flight")) {
        add_slowly(&app, 5 * A_WHILE, NULL);
        OK(clFlush(app.queue));
    }
    stop = !variant("thread_in_calls");
    pthread_t thread = start_thread(keep_adding, NULL);
    for (int round = 0; round < 4; round++) {
        pid_t child = fork();
        if (child == 0) {
            if (variant("child_calls"))
                call_in_child();
            exit(OWN_STATUS);
        }
        require_own_status(child);
    }
    stop = true;
    OK(pthread_join(thread, NULL));
    build_another(1);
    close_app(&app);
}

SCENARIO(started_program_inherits_nothing)
{
    const char *count_sockets = "exit $(ls -l /proc/self/fd | grep -c socket:)";
    int before = system(count_sockets);
    start_app(&app);
    EXPECT(system(count_sockets), before);
    build_another(1);
}

static volatile sig_atomic_t signals;

static void count_signal(int number) { signals++; }

static void require_no_child(void)
{
    EXPECT(waitpid(-1, NULL, WNOHANG | __WALL), -1);
    EXPECT(errno, ECHILD);
}

SCENARIO(children, "default ignored handled no_zombies")
{
    struct sigaction action = {.sa_flags = variant("no_zombies") ? SA_NOCLDWAIT : 0};
    action.sa_handler = variant("ignored") ? SIG_IGN : variant("handled") ? count_signal : SIG_DFL;
    OK(sigaction(SIGCHLD, &action, NULL));
    start_app(&app);
    build_another(1);
    require_no_child();
    close_app(&app);
    require_no_child();
    EXPECT(signals, 0);
}

static void *wait_for_any(void *reaped)
{
    *(pid_t *)reaped = wait(NULL);
    return NULL;
}

SCENARIO(beside_a_thread_in_wait)
{
    int line[2];
    OK(pipe2(line, O_CLOEXEC));
    pid_t reaped, child = fork();
    if (child == 0) {
        close(line[1]);
        _exit(read(line[0], &reaped, 1));
    }
    pthread_t thread = start_thread(wait_for_any, &reaped);
    start_app(&app);
    build_another(1);
    // The child goes on only if the compiler has not inherited this end.
    close(line[1]);
    OK(pthread_join(thread, NULL));
    EXPECT(reaped, child);
}

SCENARIO(streams_closed, "in_and_out all reopened")
{
    // Mesa writes its own cache from a thread, so a file of that is open at any moment.
    OK(setenv("MESA_SHADER_CACHE_DISABLE", "true", 1));
    close(STDIN_FILENO);
    close(STDOUT_FILENO);
    if (!variant("in_and_out"))
        close(STDERR_FILENO);
    start_app(&app);
    // The driver has no file in their place, so the application may write to them or replace them.
    for (int stream = 0; stream <= STDERR_FILENO; stream++) {
        if (variant("reopened"))
            EXPECT(dup2(open("/dev/null", O_RDWR), stream), stream);
        else if (stream != STDERR_FILENO || variant("all"))
            EXPECT(fcntl(stream, F_GETFD), -1);
    }
    EXPECT(clReleaseEvent((cl_event)app.queue), CL_INVALID_EVENT);
    build_another(1);
    close_app(&app);
}

struct modes {
    struct sigaction actions[NSIG];
    sigset_t mask;
    stack_t stack;
    femode_t floating_point;
};

static void read_modes(struct modes *modes)
{
    memset(modes, 0, sizeof *modes);
    for (int number = 1; number < NSIG; number++)
        sigaction(number, NULL, &modes->actions[number]);
    OK(pthread_sigmask(SIG_BLOCK, NULL, &modes->mask));
    OK(sigaltstack(NULL, &modes->stack));
    OK(feclearexcept(FE_ALL_EXCEPT));
    OK(fegetmode(&modes->floating_point));
}

static void require_modes(const struct modes *before)
{
    struct modes now;
    read_modes(&now);
    for (int number = 1; number < NSIG; number++)
        if (now.actions[number].sa_handler != before->actions[number].sa_handler
            || now.actions[number].sa_flags != before->actions[number].sa_flags
            || sigismember(&now.mask, number) != sigismember(&before->mask, number))
            fail(__FILE__, __LINE__, "signal %d is handled differently", number);
    REQUIRE(now.stack.ss_sp == before->stack.ss_sp);
    OK(memcmp(&now.floating_point, &before->floating_point, sizeof(femode_t)));
}

SCENARIO(modes_unchanged, "defaults own")
{
    if (variant("own")) {
        signal(SIGSEGV, count_signal);
        signal(SIGINT, count_signal);
        signal(SIGPIPE, SIG_IGN);
        OK(fesetround(FE_UPWARD));
    }
    struct modes before;
    read_modes(&before);
    start_app(&app);
    require_modes(&before);
    close_app(&app);
    require_modes(&before);
}

// A signal that the application blocks, to collect it itself, must not go to a thread of the driver's.
SCENARIO(signal_stays_pending)
{
    sigset_t set;
    sigemptyset(&set);
    sigaddset(&set, SIGTERM);
    open_app(&app);
    // The validation layer starts a thread of its own at the first submission.
    OK(pthread_sigmask(SIG_BLOCK, &set, NULL));
    add(&app, 1, NO_EVENTS);
    check(&app);
    OK(pthread_sigmask(SIG_UNBLOCK, &set, NULL));

    add_slowly(&app, A_WHILE, NULL);
    OK(clFlush(app.queue));
    OK(pthread_sigmask(SIG_BLOCK, &set, NULL));
    OK(kill(getpid(), SIGTERM));
    check(&app);
    EXPECT(sigwaitinfo(&set, NULL), SIGTERM);
}

SCENARIO(interrupted_system_calls)
{
    OK(sigaction(SIGALRM, &(struct sigaction){.sa_handler = count_signal}, NULL));
    OK(setitimer(ITIMER_REAL, &(struct itimerval){{0, 500}, {0, 500}}, NULL));
    start_app(&app);
    add_slowly(&app, A_WHILE, NULL);
    build_another(1);
    close_app(&app);
    REQUIRE(signals > 0);
}

static void *build_though_cancelled(void *built)
{
    OK(pthread_cancel(pthread_self()));
    build_another(1);
    *(bool *)built = true;
    pthread_testcancel();
    return NULL;
}

SCENARIO(thread_cancelled)
{
    bool built = false;
    void *result;
    open_context(&app);
    OK(pthread_join(start_thread(build_though_cancelled, &built), &result));
    REQUIRE(built && result == PTHREAD_CANCELED);
    build_another(2);
}

SCENARIO(directory_changed)
{
    open_context(&app);
    OK(chdir("/"));
    build_another(1);
}

SCENARIO(no_descriptor_left)
{
    struct rlimit limit;
    open_context(&app);
    check(&app);
    const char *source = ADD_SOURCE;
    cl_program program = CREATE(clCreateProgramWithSource, app.context, 1, &source, NULL);
    OK(getrlimit(RLIMIT_NOFILE, &limit));
    OK(setrlimit(RLIMIT_NOFILE, &(struct rlimit){3, limit.rlim_max}));
    cl_int code = clBuildProgram(program, 0, NULL, "", NULL, NULL);
    OK(setrlimit(RLIMIT_NOFILE, &limit));
    REQUIRE(code == CL_SUCCESS || code == CL_BUILD_PROGRAM_FAILURE || is_shortage(code));
    build_another(1);
}
