// The C++ destructors from which scenarios make late calls.

namespace {
struct Hook {
    void (*function)() = nullptr;
    ~Hook()
    {
        if (function)
            function();
    }
};

Hook before_main;
}

extern "C" void call_from_static(void (*function)()) { before_main.function = function; }

extern "C" void call_from_local_static(void (*function)())
{
    static Hook hook;
    hook.function = function;
}

extern "C" void call_from_thread_local(void (*function)())
{
    thread_local Hook hook;
    hook.function = function;
}
