// What the front end's lowering of `printf` calls. `PrintfCall` in the binary crate has the layout.

#include "synchronization.h"

enum { RESERVED, CAPACITY, RECORDS };

// The place for a record of `bytes` bytes, or null if the buffer is full.
global uint *__clast_printf_reserve(uint bytes) {
    global uint *buffer = __clast_printf_buffer();
    uint capacity = buffer[CAPACITY];
    // A full buffer stops counting, so that the count cannot wrap around.
    if (relaxed_Load(buffer + RESERVED) > capacity) {
        return 0;
    }
    uint start = relaxed_IAdd(buffer + RESERVED, bytes);
    return (ulong)start + bytes <= capacity ? buffer + RECORDS + start / 4 : 0;
}
