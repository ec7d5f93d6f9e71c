// Bad source, bad binaries, bad options, and a compiler that dies.

#include <signal.h>
#include <sys/stat.h>
#include <sys/wait.h>

#include "support/app.h"

static struct app app;
static char build_log[1 << 16];

// Builds a program of its own, and keeps the start of the log.
static cl_int try_build(const char *source, size_t length, const char *options)
{
    cl_program program = CREATE(clCreateProgramWithSource, app.context, 1, &source, &length);
    cl_int code = clBuildProgram(program, 0, NULL, options, NULL, NULL);
    size_t size;
    OK(clGetProgramBuildInfo(program, app.device, CL_PROGRAM_BUILD_LOG, 0, NULL, &size));
    char *log = malloc(size);
    OK(clGetProgramBuildInfo(program, app.device, CL_PROGRAM_BUILD_LOG, size, log, NULL));
    snprintf(build_log, sizeof build_log, "%s", log);
    free(log);
    if (code == CL_BUILD_PROGRAM_FAILURE) {
        EXPECT(INFO(cl_build_status, clGetProgramBuildInfo, program, app.device, CL_PROGRAM_BUILD_STATUS), CL_BUILD_ERROR);
        REQUIRE(strlen(build_log) > 10);
    }
    OK(clReleaseProgram(program));
    return code;
}

// Each call's source is new, so no cache has it.
static void require_next_build_works(void)
{
    static int number;
    char source[128];
    snprintf(source, sizeof source, "kernel void f(global uint *p, uint n) { p[get_global_id(0)] += %d; }", ++number);
    cl_kernel kernel = new_kernel(&app, source);
    OK(enqueue_add(app.queue, kernel, app.buffer, 0, NO_EVENTS));
    OK(clReleaseKernel(kernel));
    app.added += number;
    check(&app);
}

static void fill_randomly(char *bytes, size_t size)
{
    for (size_t i = 0; i < size; i++)
        bytes[i] = rand();
}

SCENARIO(garbage_source)
{
    static char bytes[1 << 16];
    open_context(&app);
    srand(1);
    for (size_t size = 16; size <= sizeof bytes; size *= 4) {
        fill_randomly(bytes, size);
        EXPECT(try_build(bytes, size, ""), CL_BUILD_PROGRAM_FAILURE);
    }
    const char *sources[] = {
        "\xff\xfek\x01",
        "BC\xc0\xde\x35\x14",
        "\x03\x02\x23\x07\x01",
        "/* never closed",
        "#include __FILE__\n",
        "#include \"/dev/zero\"\n",
        "#include \"/\"\n",
        "kernel void f(global int *p) { *p = %s%n; }",
        "int g(int); kernel void f(global int *p) { *p = g(1); }",
    };
    for (size_t i = 0; i < COUNT(sources); i++)
        if (try_build(sources[i], 0, "") != CL_BUILD_PROGRAM_FAILURE)
            fail(__FILE__, __LINE__, "this did not fail the build: %s", sources[i]);
    require_next_build_works();
}

SCENARIO(source_that_crashes_a_compiler)
{
    static char deep[1 << 21] = "kernel void f(global int *p) { *p = ";
    size_t start = strlen(deep);
    memset(deep + start, '~', sizeof deep - start - 8);
    strcat(deep, "1; }");
    open_context(&app);
    const char *sources[] = {deep, "#pragma clang __debug crash\n", "#pragma clang __debug llvm_fatal_error\n"};
    for (size_t i = 0; i < COUNT(sources); i++) {
        cl_int code = try_build(sources[i], 0, "");
        REQUIRE(code == CL_BUILD_PROGRAM_FAILURE || code == CL_SUCCESS);
        require_next_build_works();
    }
}

// Puts a script in the compiler's place.
static void replace_compiler(const char *commands)
{
    char *path = scratch_path("compiler");
    FILE *script = fopen(path, "we");
    REQUIRE(script);
    fprintf(script, "#!/bin/sh\n%s\n", commands);
    OK(fclose(script));
    OK(chmod(path, 0700));
    OK(setenv("CLAST_COMPILER", path, 1));
}

// Has each compiler that this process starts note its process ID.
static FILE *watch_compilers(void)
{
    char *commands, *list = scratch_path("compilers");
    REQUIRE(asprintf(&commands, "echo $$ >>'%s'; exec '%s' \"$@\"", list, getenv("CLTEST_COMPILER")) > 0);
    replace_compiler(commands);
    return fopen(list, "a+e");
}

// The next compiler that has been started, or 0.
static pid_t next_compiler(FILE *list)
{
    char line[32];
    clearerr(list);
    return fgets(line, sizeof line, list) ? atoi(line) : 0;
}

static bool is_running(pid_t process)
{
    char path[64], state = 'Z';
    snprintf(path, sizeof path, "/proc/%d/stat", process);
    FILE *file = fopen(path, "re");
    if (file) {
        if (fscanf(file, "%*d (%*[^)]) %c", &state)) {}
        fclose(file);
    }
    return state != 'Z';
}

// The preprocessor needs hours for this, and little memory.
static const char ENDLESS_SOURCE[] = "#if __INCLUDE_LEVEL__ < 40\n#include \"twice.h\"\n#include \"twice.h\"\n#endif\n";

// This expands to 2^32 numbers.
static const char GREEDY_SOURCE[] = "#define A(x) x x x x\n#define B(x) A(A(A(A(x))))\nconstant int a[] = {B(B(B(B(+1))))};\n";

static void *build_endlessly(void *result)
{
    char *options;
    FILE *header = fopen(scratch_path("twice.h"), "we");
    fputs(ENDLESS_SOURCE, header);
    OK(fclose(header));
    REQUIRE(asprintf(&options, "-I \"%s\"", scratch_path("")) > 0);
    *(volatile cl_int *)result = try_build(ENDLESS_SOURCE, 0, options);
    return NULL;
}

SCENARIO(compiler_killed_while_building, "kill segv")
{
    static cl_int code = 1;
    FILE *compilers = watch_compilers();
    open_context(&app);
    require_next_build_works();
    pthread_t builder = start_thread(build_endlessly, &code);
    // The driver may try again with a new compiler.
    for (sleep_ms(200); code == 1; sleep_ms(100)) {
        pid_t compiler = next_compiler(compilers);
        if (compiler)
            kill(compiler, variant("kill") ? SIGKILL : SIGSEGV);
    }
    OK(pthread_join(builder, NULL));
    EXPECT(code, CL_BUILD_PROGRAM_FAILURE);
    require_next_build_works();
}

// The script lowers the limit, so that the test is quick.
SCENARIO(compiler_passes_a_limit, "time memory")
{
    static cl_int code;
    char *commands;
    const char *limit = variant("time") ? "--time-limit 1" : "--memory-limit 150";
    REQUIRE(asprintf(&commands, "exec '%s' \"$@\" %s", getenv("CLTEST_COMPILER"), limit) > 0);
    replace_compiler(commands);
    open_context(&app);
    if (variant("time"))
        build_endlessly(&code);
    else
        code = try_build(GREEDY_SOURCE, 0, "");
    EXPECT(code, CL_BUILD_PROGRAM_FAILURE);
    REQUIRE(strstr(build_log, variant("time") ? "time limit of 1 seconds" : "memory limit of 150 MiB"));
    watch_compilers();
    require_next_build_works();
}

SCENARIO(compiler_killed_while_idle)
{
    FILE *compilers = watch_compilers();
    open_app(&app);
    // The kernel has yet to be compiled for the device.
    for (int round = 0; round < 2; round++) {
        pid_t compiler = next_compiler(compilers);
        REQUIRE(compiler);
        OK(kill(compiler, SIGKILL));
        AWAIT(!is_running(compiler));
        add(&app, 1, NO_EVENTS);
        require_next_build_works();
    }
}

SCENARIO(compiler_broken, "missing silent babbling")
{
    replace_compiler(variant("babbling") ? "head -c 4096 /dev/urandom >&0" : "exit 0");
    if (variant("missing"))
        OK(unlink(getenv("CLAST_COMPILER")));
    open_context(&app);
    cl_int code = try_build(ADD_SOURCE, 0, "");
    REQUIRE(code == CL_BUILD_PROGRAM_FAILURE || code == CL_COMPILER_NOT_AVAILABLE);
    REQUIRE(strstr(build_log, "compiler"));
    watch_compilers();
    require_next_build_works();
}

// It writes more than a pipe holds.
SCENARIO(compiler_says_why_it_ends)
{
    replace_compiler("seq 100000 >&2; echo 'libgone.so: cannot open shared object file' >&2; exit 127");
    open_context(&app);
    EXPECT(try_build(ADD_SOURCE, 0, ""), CL_BUILD_PROGRAM_FAILURE);
    REQUIRE(strstr(build_log, "100000\nlibgone.so: cannot open") && strlen(build_log) < 4096);
    expect_log("libgone.so: cannot open");
}

SCENARIO(compiler_ends_with_the_application, "exits exits_while_building killed_while_building")
{
    FILE *compilers = watch_compilers();
    probe()->may_remain = variant("killed_while_building");
    pid_t compiler, child = fork();
    if (child == 0) {
        static cl_int code;
        open_app(&app);
        if (!variant("exits")) {
            start_thread(build_endlessly, &code);
            sleep_ms(200);
        }
        if (variant("killed_while_building"))
            raise(SIGKILL);
        exit(OWN_STATUS);
    }
    int status;
    EXPECT(waitpid(child, &status, 0), child);
    EXPECT(status, variant("killed_while_building") ? SIGKILL : W_EXITCODE(OWN_STATUS, 0));
    REQUIRE((compiler = next_compiler(compilers)));
    do
        AWAIT(!is_running(compiler));
    while ((compiler = next_compiler(compilers)));
}

static cl_int try_binary(const unsigned char *binary, size_t size)
{
    cl_int code, status = 1;
    cl_program program = clCreateProgramWithBinary(app.context, 1, &app.device, &size, &binary, &status, &code);
    EXPECT(status, code);
    REQUIRE((program != NULL) == (code == CL_SUCCESS));
    if (program) {
        OK(clBuildProgram(program, 0, NULL, "", NULL, NULL));
        OK(clReleaseProgram(program));
    }
    return code;
}

SCENARIO(damaged_binary)
{
    OK(setenv("CLAST_LOG", "error", 1));
    open_app(&app);
    size_t size = INFO(size_t, clGetProgramInfo, app.program, CL_PROGRAM_BINARY_SIZES);
    unsigned char *binary = calloc(size + 1, 1);
    OK(clGetProgramInfo(app.program, CL_PROGRAM_BINARIES, sizeof binary, &binary, NULL));
    for (size_t length = 1; length < size; length++)
        EXPECT(try_binary(binary, length), CL_INVALID_BINARY);
    // Every bit of the header, and one in each later byte.
    for (size_t bit = 0; bit < 8 * size; bit += bit < 1024 ? 1 : 7) {
        binary[bit / 8] ^= 1 << bit % 8;
        EXPECT(try_binary(binary, size), CL_INVALID_BINARY);
        binary[bit / 8] ^= 1 << bit % 8;
    }
    OK(try_binary(binary, size));
    fill_randomly((char *)binary, size);
    EXPECT(try_binary(binary, size), CL_INVALID_BINARY);
}

SCENARIO(input_too_large)
{
    open_context(&app);
    // Only the first page can be read, so the refusal has to come from the size alone.
    size_t size = 1024 * MIB + 1;
    unsigned char *binary = mmap(NULL, size, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE, -1, 0);
    OK(mprotect(binary, 4096, PROT_READ));
    EXPECT(try_binary(binary, size), CL_INVALID_BINARY);
    expect_log("limit");

    size = 64 * MIB + 1;
    const char *source = memset(malloc(size), ' ', size);
    cl_int code;
    cl_program program = clCreateProgramWithSource(app.context, 1, &source, &size, &code);
    if (program) {
        EXPECT(try_build(source, size, ""), CL_BUILD_PROGRAM_FAILURE);
        REQUIRE(strstr(build_log, "limit"));
    } else {
        REQUIRE(code == CL_INVALID_VALUE || is_shortage(code));
    }
    require_next_build_works();
}

SCENARIO(options_stay_options)
{
    open_context(&app);
    OK(mkdir(scratch_path("empty"), 0700) || chdir(scratch_path("empty")));
    const char *options[] = {
        "; touch made", "$(touch made)", "`touch made`", "-DX=$(touch\\ made)", "-I \"`touch made`\"",
        "> made", "-o made", "-MD -MF made", "-Wp,-MD,made", "-Xclang -dependency-file -Xclang made",
        "-dependency-file made -MT x", "-save-temps", "-save-temps=made", "-ftime-trace=made",
        "--serialize-diagnostics made", "-mllvm -info-output-file=made -mllvm -stats", "-fmodules",
        "-D -o made", "-I -o made", "-cl-std=CL1.2\n-o made", "-Wall -Wno-error=x,-o,made",
    };
    for (size_t i = 0; i < COUNT(options); i++) {
        cl_int code = try_build(ADD_SOURCE, 0, options[i]);
        REQUIRE(code == CL_SUCCESS || code == CL_INVALID_BUILD_OPTIONS);
        if (access("made", F_OK) == 0)
            fail(__FILE__, __LINE__, "%s wrote a file", options[i]);
    }
    const char *loading[] = {"-fplugin=x.so", "-fpass-plugin=x.so", "-Xclang -load -Xclang x.so", "-load x.so", "@options"};
    for (size_t i = 0; i < COUNT(loading); i++)
        EXPECT(try_build(ADD_SOURCE, 0, loading[i]), CL_INVALID_BUILD_OPTIONS);
    OK(rmdir(scratch_path("empty")));
}

SCENARIO(random_options)
{
    const char *pieces[] = {"-D", "-I", "-U", "-W", "-w", " ", " ", "\"", "'", "\\", "=", "X", "(", ")", "\n",
                            "\xff", "#", "-cl-std=", "CL3.0", "-cl-mad-enable", "-", "/", ","};
    OK(setenv("CLAST_LOG", "error", 1));
    open_context(&app);
    srand(1);
    for (int round = 0; round < 200; round++) {
        char options[256] = "";
        strcat(options, pieces[rand() % 5]);
        for (int left = rand() % 8; left > 0; left--)
            strcat(options, pieces[rand() % COUNT(pieces)]);
        cl_int code = try_build(ADD_SOURCE, 0, options);
        if (code != CL_SUCCESS && code != CL_INVALID_BUILD_OPTIONS && code != CL_BUILD_PROGRAM_FAILURE)
            fail(__FILE__, __LINE__, "%d for %s", code, options);
        if (strstr(build_log, "crash"))
            fail(__FILE__, __LINE__, "%s for %s", build_log, options);
    }
    require_next_build_works();
}
