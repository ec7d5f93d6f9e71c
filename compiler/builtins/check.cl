// What the code calls that `frontend/kernel/checking/` adds to a kernel. `check.rs` in the binary
// crate has the layout of the launch's buffer, and docs/checker.md explains the mechanism.

#include "image.h"
#include "synchronization.h"

#define INLINE __attribute__((always_inline))
#define SHARED __attribute__((noinline))

// The launch's buffer, the shadows of a dispatch's groups, and the work-item's number in the dispatch.
// `__clast_image_argument` below gives an image's index among the kernel's arguments.
PURE global uchar *__clast_checks(void);
PURE global uint *__clast_shadow(void);
PURE uint __clast_index_in_dispatch(void);

// These are constants once the kernel has its checks.
uint __clast_check_cell_bytes(void);
uint __clast_check_escaped_count(void);
bool __clast_check_has_sub_group_barriers(void);
bool __clast_check_is_shadow_local(void);
local uint *__clast_check_local_shadow(void);

enum { NULL_OBJECT, UNKNOWN_OBJECT };

// The flags in a size.
#define READ_ONLY (1ul << 63)
#define LOCAL (1ul << 62)
#define PRIVATE (1ul << 61)
#define BYTES (PRIVATE - 1)

typedef struct {
    // A pointer was stored while it was outside its object, or was made into an integer.
    uint has_strays;
    uint shadow_words, spans_start, span_count, records_start, unused[3];
    ulong2 extents[];
} Header;

typedef struct {
    ulong address, size, object;
} Span;

// A work-item's own. `checking/mod.rs` knows its size.
typedef struct {
    // The origin of the pointer that a function has just returned.
    ulong object, offset, size;
    // Since the last barrier, an atomic may have ordered it after other work-items.
    uint has_acquired;
    // The group's count of arrivals at the last barrier.
    uint arrivals;
    // The sum of the tags of the calls that it is in, as far as they lead to a barrier.
    uint path;
    // Where its group's shadow starts, in words.
    uint shadow_start;
    // The objects whose addresses the kernel stores or makes into integers.
    Span escaped[];
} State;

HELPER global Header *header(void) { return (global Header *)__clast_checks(); }

// Counts a failure. The first one's details stay.
SHARED void __clast_check_report(uint site, uint object, ulong offset, ulong detail) {
    global uint *record = (global uint *)(__clast_checks() + header()->records_start) + site * 8;
    if (relaxed_IAdd(record, 1u) == 0) {
        record[1] = object + 1;
        ((global ulong *)record)[1] = get_global_linear_id();
        ((global ulong2 *)record)[1] = (ulong2)(offset, detail);
    }
}

// Bounds

INLINE ulong2 __clast_check_extent(uint object) { return header()->extents[object]; }

// All but one comparison is the same for every access to the object.
HELPER bool is_within(ulong offset, ulong size, ulong bytes, bool writes) {
    ulong room = writes && (size & READ_ONLY) ? 0 : size & BYTES;
    return offset < (room >= bytes ? room - bytes + 1 : 0);
}

INLINE bool __clast_check_fits(ulong offset, ulong size, ulong bytes, uint align, bool writes) {
    uint misfit = size & (LOCAL | PRIVATE) ? 0 : (uint)offset & (align - 1);
    return (is_within(offset, size, bytes, writes) & (misfit == 0)) | (bytes == 0);
}

INLINE void __clast_check_give(private State *state, uint object, ulong offset, ulong size) {
    state->object = object;
    state->offset = offset;
    state->size = size;
}

INLINE ulong3 __clast_check_take(private State *state) {
    return (ulong3)(state->object, state->offset, state->size);
}

#define AS_THREE_(at) (int3)(at, 0, 0)
#define AS_THREE_2(at) (int3)(at, 0)
#define AS_THREE_3(at) at.xyz
// Each has the parameters of a `write_image` function, and the site.
#define CHECK_WRITE(TEXEL, IMAGE, N, P, ACCESS)                                               \
    BUILTIN INLINE void __clast_check_write(ACCESS IMAGE image, int##N coord, TEXEL texel,    \
                                            uint site) {                                      \
        if (!is_inside(USED(P, coord), extent(image))) {                                      \
            int3 at = AS_THREE_##P(coord);                                                    \
            __clast_check_report(site, __clast_image_argument(image), as_ulong(at.xy), at.z); \
        }                                                                                     \
    }
#define CHECK_COLOUR(suffix, T, ...) CHECK_WRITE(T##4, __VA_ARGS__)
#define CHECK_WRITES(IMAGE, N, P, ACCESS)           \
    PURE uint __clast_image_argument(ACCESS IMAGE); \
    FOR_TEXELS(CHECK_COLOUR, IMAGE, N, P, ACCESS)   \
    CHECK_WRITE(half4, IMAGE, N, P, ACCESS)
#define CHECK_DEPTH_WRITES(IMAGE, N, P, ACCESS)     \
    PURE uint __clast_image_argument(ACCESS IMAGE); \
    CHECK_WRITE(float, IMAGE, N, P, ACCESS)
FOR_SHAPES(CHECK_WRITES, write_only)
FOR_SHAPES(CHECK_WRITES, read_write)
FOR_DEPTH_SHAPES(CHECK_DEPTH_WRITES, write_only)
FOR_DEPTH_SHAPES(CHECK_DEPTH_WRITES, read_write)

// Pointers of unknown origin

INLINE void __clast_check_start(private State *state) {
    state->has_acquired = 0;
    state->arrivals = 0;
    state->path = 0;
    for (uint slot = 0; slot < __clast_check_escaped_count(); slot++) {
        state->escaped[slot].address = 0;
        state->escaped[slot].size = 0;
    }
}

// `address` is `offset` bytes into the object.
INLINE void __clast_check_escapes(private State *state, uint slot, ulong address, uint object, ulong offset,
                                  ulong size) {
    state->escaped[slot].address = address - offset;
    state->escaped[slot].size = size;
    state->escaped[slot].object = object;
}

// A pointer is about to lose its origin.
INLINE void __clast_check_stores(ulong offset, ulong size) {
    if (offset != 0 && offset >= (size & BYTES) && !relaxed_Load(&header()->has_strays)) {
        relaxed_Store(&header()->has_strays, 1u);
    }
}

// The last span that starts at or before `address`. The first starts at 0.
HELPER global const Span *span_at(ulong address) {
    global const Span *span = (global const Span *)(__clast_checks() + header()->spans_start);
    for (uint count = header()->span_count; count > 1; count -= count / 2) {
        span += span[count / 2].address <= address ? count / 2 : 0;
    }
    return span;
}

// A pointer that is in no object is blamed on one within so many bytes.
enum { NEAR = 4096 };

#define HOLDS(span, at) ((at) - (span).address < ((span).size & BYTES))
#define PERMITS(span) is_within(address - (span).address, (span).size, bytes, writes)
#define DISTANCE(span, at) \
    ((at) < (span).address ? (span).address - (at) : (at) - (span).address - ((span).size & BYTES))
#define ORIGIN_IN(span) (ulong3)((span).object, address - (span).address, (span).size)

// The object, offset and size for an access at `address`, by a pointer that was `source` when it was
// read. That lies in the pointer's own object unless it has strayed, which cannot be ruled out for one
// that the kernel did not store itself. Then any object will do that holds the access.
SHARED ulong3 __clast_check_look_up(private State *state, ulong address, ulong source, ulong bytes,
                                    bool writes) {
    ulong3 own = (ulong3)(source == 0 ? NULL_OBJECT : UNKNOWN_OBJECT, address, 0), other = own;
    bool is_settled = false;
    for (uint slot = 0; slot < __clast_check_escaped_count() && !is_settled; slot++) {
        Span span = state->escaped[slot];
        own = HOLDS(span, source) ? ORIGIN_IN(span) : own;
        other = PERMITS(span) ? ORIGIN_IN(span) : other;
        is_settled = HOLDS(span, source) && PERMITS(span);
    }
    if (is_settled || own.x == NULL_OBJECT ||
        (own.x != UNKNOWN_OBJECT && !relaxed_Load(&header()->has_strays))) {
        return own;
    }
    if (other.x != UNKNOWN_OBJECT) {
        return other;
    }
    // The second round only finds whom to blame.
    for (uint round = 0; round < 2 && !is_settled; round++) {
        Span span = *span_at(round == 0 ? address : source);
        is_settled = round == 0 ? PERMITS(span) : own.x == UNKNOWN_OBJECT && HOLDS(span, source);
        own = is_settled ? ORIGIN_IN(span) : own;
    }
    // So does this, among the objects whose addresses the driver does not know.
    ulong nearest = own.x == UNKNOWN_OBJECT ? NEAR : 0;
    for (uint slot = 0; slot < __clast_check_escaped_count() && nearest != 0; slot++) {
        Span span = state->escaped[slot];
        if ((span.size & (LOCAL | PRIVATE)) && DISTANCE(span, source) < nearest) {
            nearest = DISTANCE(span, source);
            own = ORIGIN_IN(span);
        }
    }
    return own;
}

// The origin as it is, if it is known.
INLINE ulong3 __clast_check_resolve(private State *state, uint object, ulong offset, ulong size,
                                    ulong address, ulong bytes, bool writes) {
    if (object != UNKNOWN_OBJECT) {
        return (ulong3)(object, offset, size);
    }
    return __clast_check_look_up(state, address, address - offset, bytes, writes);
}

// The shadow of local memory

// A mark's fields. Two uses conflict if their kinds together have both bits, so a plain write has
// both, and an atomic load neither. `checking/accesses.rs` gives the kinds.
enum {
    KIND = 3,
    READ = 1,
    ATOMIC = 2,
    // Several work-items have used the cell, or an asynchronous copy has.
    MANY = 4,
    // This alone outlasts a barrier.
    WRITTEN = 8,
    ITEM_SHIFT = 4,
    ITEM = 0x3ff << ITEM_SHIFT,
    SITE_SHIFT = 14,
    LAST_SITE = 0x7ff,
    // A hash of what was written.
    VALUE_SHIFT = 25,
    NO_VALUE = 127,
};

enum { SHADOW_HEADER_WORDS = 4 };

// An atomic on a word of the shadow. Only its own group uses that, and at that scope a GPU can read a
// buffer from its nearest cache.
#define ON_SHADOW(OP, word, ...)                                                                   \
    (__clast_check_is_shadow_local()                                                               \
         ? __spirv_Atomic##OP(__clast_check_local_shadow() + word, SCOPE_WORK_GROUP, __VA_ARGS__) \
         : __spirv_Atomic##OP(__clast_shadow() + word, SCOPE_WORK_GROUP, __VA_ARGS__))

HELPER uint read_shadow(uint word) { return ON_SHADOW(Load, word, RELAXED); }

HELPER void wait_for_shadow(void) {
    barrier(__clast_check_is_shadow_local() ? CLK_LOCAL_MEM_FENCE : CLK_GLOBAL_MEM_FENCE);
}

// Keeps only these bits of the words from `first` on. It stands between two barriers.
HELPER void clear_shadow(uint start, uint first, uint kept) {
    uint count = header()->shadow_words, step = work_group_items();
    if (__clast_check_is_shadow_local()) {
        local uint *words = __clast_check_local_shadow();
        for (uint at = first + __clast_local_index(); at < count; at += step) {
            words[at] = kept ? words[at] & kept : 0;
        }
    } else {
        global uint4 *words = (global uint4 *)(__clast_shadow() + start);
        for (uint at = first / 4 + __clast_local_index(); at < count / 4; at += step) {
            words[at] = kept ? words[at] & kept : 0;
        }
    }
}

INLINE void __clast_check_start_shadow(private State *state) {
    state->shadow_start = 0;
    if (!__clast_check_is_shadow_local()) {
        state->shadow_start = __clast_index_in_dispatch() / work_group_items() * header()->shadow_words;
    }
    clear_shadow(state->shadow_start, 0, 0);
    wait_for_shadow();
}

// Each work-item adds a token for the barrier to the group's count, which is returned.
SHARED uint __clast_check_meet(uint start, uint arrivals, uint site, uint path,
                               bool orders_local_memory) {
    uint token = (site + path) << 12 | 1;
    ON_SHADOW(IAdd, start, RELAXED, token);
    wait_for_shadow();
    uint now = read_shadow(start);
    if (now - arrivals != token * work_group_items()) {
        __clast_check_report(site, 0, (now - arrivals) & 0xfff, work_group_items());
    }
    if (orders_local_memory) {
        clear_shadow(start, SHADOW_HEADER_WORDS, WRITTEN);
    }
    wait_for_shadow();
    return now;
}

INLINE void __clast_check_barrier(private State *state, uint site, uint flags) {
    bool orders_local_memory = flags & CLK_LOCAL_MEM_FENCE;
    state->arrivals = __clast_check_meet(state->shadow_start, state->arrivals, site, state->path,
                                         orders_local_memory);
    state->has_acquired = orders_local_memory ? 0 : state->has_acquired;
}

INLINE void __clast_check_steps(private State *state, uint tag) { state->path += tag; }

INLINE void __clast_check_acquires(private State *state) { state->has_acquired = 1; }

// A sub-group's barrier leaves no trace in the shadow, so a kernel that has one is judged sub-group
// by sub-group.
HELPER bool is_by_another(uint old, uint mark) {
    uint lanes = __clast_check_has_sub_group_barriers() ? get_max_sub_group_size() : 1;
    return ((old | mark) & MANY) || ((old ^ mark) & ITEM) >= lanes << ITEM_SHIFT;
}

HELPER uint own_item(void) {
    if (__clast_check_has_sub_group_barriers()) {
        return __clast_sub_group_id() * __clast_sub_group_size() + __clast_sub_group_local_id();
    }
    return __clast_local_index();
}

// Work-items that all write one value do not race.
HELPER bool conflicts(uint old, uint mark) {
    bool is_same_write = (old & mark & KIND) == KIND && (old ^ mark) >> VALUE_SHIFT == 0 &&
                         mark >> VALUE_SHIFT != NO_VALUE;
    return (old & KIND) && is_by_another(old, mark) && ((old | mark) & KIND) == KIND && !is_same_write;
}

// What a cell's mark becomes. It names the use that gave the cell its kind.
HELPER uint joined(uint old, uint mark) {
    uint kind = mark & KIND, written = (old | mark) & WRITTEN;
    if (kind == 0 || (kind != KIND && conflicts(old, mark))) {
        return old | written;
    }
    if ((old & KIND) == 0 || conflicts(old, mark)) {
        return mark | written;
    }
    if (is_by_another(old, mark)) {
        return old | MANY;
    }
    // A later write of the same value is harmless only if this work-item did nothing else here.
    if ((old ^ mark) >> VALUE_SHIFT) {
        mark |= (uint)NO_VALUE << VALUE_SHIFT;
    }
    return (kind == KIND || (kind & ~old) ? mark | (old & KIND) : old) | written;
}

// The word of the first cell that starts at or after `offset` in a local object.
HELPER uint cell_from(uint start, uint object, uint offset) {
    uint cell_bytes = __clast_check_cell_bytes();
    uint first = (uint)header()->extents[object].x / cell_bytes;
    return start + SHADOW_HEADER_WORDS + first + (offset + cell_bytes - 1) / cell_bytes;
}

// Marks each cell whose first byte the access covers, and says whether any was written before.
SHARED bool __clast_check_mark(uint start, uint object, uint offset, uint bytes, uint mark, uint site,
                               uint unwritten_site, bool needs_written, bool has_acquired) {
    mark |= own_item() << ITEM_SHIFT & ITEM;
    uint seen = 0, rival = 0, end = cell_from(start, object, offset + bytes);
    for (uint cell = cell_from(start, object, offset); cell < end;) {
        uint old = read_shadow(cell);
        uint new = has_acquired ? old | (mark & WRITTEN) : joined(old, mark);
        if (new == old || ON_SHADOW(CompareExchange, cell, RELAXED, RELAXED, new, old) == old) {
            seen |= old;
            rival = !has_acquired && conflicts(old, mark) ? old : rival;
            cell++;
        }
    }
    bool is_unwritten = bytes != 0 && !(seen & WRITTEN);
    if (rival || (is_unwritten && needs_written)) {
        __clast_check_report(rival ? site : unwritten_site, object, offset, rival ? rival : bytes);
    }
    return !is_unwritten;
}

// For an access that fits its object. `value` is what a plain write stores, if `has_value`.
INLINE bool __clast_check_uses(private State *state, uint object, ulong offset, ulong size, ulong bytes,
                               uint kind, bool needs_written, uint value, bool has_value,
                               uint site, uint unwritten_site) {
    uint mark = kind | (kind & ATOMIC ? WRITTEN : 0) |
                (site < LAST_SITE ? site : LAST_SITE) << SITE_SHIFT |
                (has_value ? value % NO_VALUE : NO_VALUE) << VALUE_SHIFT;
    if (!(size & LOCAL)) {
        return true;
    }
    // Most reads are of a cell that several work-items have read before, and change nothing.
    if (kind == READ && bytes == __clast_check_cell_bytes()) {
        uint old = read_shadow(cell_from(state->shadow_start, object, offset));
        if ((old & (KIND | MANY | WRITTEN)) == (READ | MANY | WRITTEN)) {
            return true;
        }
    }
    return __clast_check_mark(state->shadow_start, object, offset, bytes, mark, site, unwritten_site,
                              needs_written, state->has_acquired);
}
