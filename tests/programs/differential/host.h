// Makes a generated program C for the host. generate/device.h has the device's form of each macro.

#define HOST

typedef unsigned char uchar;
typedef unsigned short ushort;
typedef unsigned int uint;
typedef unsigned long ulong, size_t, uintptr_t;

// Pointers point to the `_a` types, which may lie at any address.
#define ALIAS(T) typedef T __attribute__((may_alias, aligned(1))) T##_a;
#define WIDTH(T, n, room) \
    typedef T T##n __attribute__((vector_size(room * sizeof(T)), aligned(room * sizeof(T)))); ALIAS(T##n)
#define TYPES(T) ALIAS(T) WIDTH(T, 2, 2) WIDTH(T, 3, 4) WIDTH(T, 4, 4) WIDTH(T, 8, 8) WIDTH(T, 16, 16)
TYPES(char) TYPES(uchar) TYPES(short) TYPES(ushort) TYPES(int) TYPES(uint) TYPES(long) TYPES(ulong)
TYPES(float) TYPES(double)

#define kernel
#define private
#define global
#define local
#define generic
#define constant const
#define STATIC_ON_HOST static
#define ROLLED
#define INFINITY __builtin_inff()
#define NAN __builtin_nanf("")

#define VECTOR(T, ...) ((T){__VA_ARGS__})
#define AS(T, x) ((T)(x))
#define PUN(T, x) ({ __auto_type x_ = (x); *(T##_a *)&x_; })
#define CONVERT(T, x) __builtin_convertvector(x, T)
#define SELECT(T, mask, a, b) ({ __auto_type m_ = (mask); (T)(m_ & (typeof(m_))(a) | ~m_ & (typeof(m_))(b)); })
#define SWIZZLE(x, lanes, ...) ({ __auto_type u = (x); __auto_type v = u; __VA_ARGS__; })
#define SHIFT(a, op, count, bits) ((a) op ((count) & (typeof(bits))(bits - 1)))

// These work lane by lane, on vectors of `n` lanes, or on scalars where `n` is empty.
#define LANE(T, x) ((T##_a *)&(x))[k_]
#define EACH(T, n, lane) T##n r_ = {0}; for (int k_ = 0; k_ < (n + 0 ?: 1); k_++) LANE(T, r_) = lane; r_;
#define LIBM_float(name) __builtin_##name##f
#define LIBM_double(name) __builtin_##name
#define MATH1(T, n, name, a) ({ EACH(T, n, LIBM_##T(name)(LANE(T, a))) })
#define MATH2(T, n, name, a, b) ({ EACH(T, n, LIBM_##T(name)(LANE(T, a), LANE(T, b))) })
#define MATH3(T, n, name, a, b, c) ({ EACH(T, n, LIBM_##T(name)(LANE(T, a), LANE(T, b), LANE(T, c))) })
#define DIVIDE(T, n, a, op, b) ({ EACH(T, n, LANE(T, b) ? (__int128)LANE(T, a) op LANE(T, b) : 85) })
#define CONVERTED(T, how, x) ((T)0.5 ? to_real(x, how, sizeof(T)) : to_integer(x, how, sizeof(T), (T)-1 < 0))
#define CAST(T, x) ((T)CONVERTED(T, "", x))
#define TO(T, n, S, how, x) ({ S##n x_ = (x); EACH(T, n, CONVERTED(T, #how, LANE(S, x_))) })

// `how` is the end of a conversion's name, such as "_sat_rte". Integers always saturate.
long double to_real(long double x, const char *how, int bytes);
long double to_integer(long double x, const char *how, int bytes, int is_signed);

// Only one work-item runs at a time.
#define atomic_add __sync_fetch_and_add
#define atomic_xor __sync_fetch_and_xor
#define atomic_or __sync_fetch_and_or
#define atomic_inc(p) atomic_add(p, 1)
#define atomic_xchg __sync_lock_test_and_set
#define atomic_cmpxchg __sync_val_compare_and_swap
#define vstore2(x, at, p) (((uint2_a *)(p))[at] = (x))
#define FENCE
#define BARRIER wait_for_work_group()

size_t get_global_id(uint), get_local_id(uint);
uint get_sub_group_id(void), get_sub_group_local_id(void), get_sub_group_size(void);
void wait_for_work_group(void);

// Where a work-item is: the calls and the rounds of loops that it is within. Sites are numbered in
// the order of the source, so each work-item passes its positions in ascending order.
struct position {
    const struct position *within;
    uint site, round;
};
extern const struct position *caller;

#define ROUND(counter) const struct position round_ = {within, __COUNTER__, counter}, *within = &round_;
#define CALLING ROUND(0) caller = within;
#define CALLED const struct position *within = caller;
#define HERE &(struct position){within, __COUNTER__}

// Each waits for the work-items of the sub-group that come to the same position.
ulong ballot(const struct position *, int predicate);
ulong value_of_lane(const struct position *, ulong x, int lane); // -1 is the first that is there.
ulong combine(const struct position *, const char *name, const char *op, ulong x, int bytes, int is_signed, uint cluster);

#define COMBINE(T, name, op, x) ((T)combine(HERE, #name, #op, (T)(x), sizeof(T), (T)-1 < 0, 64))
#define CLUSTER(T, op, x, size) ((T)combine(HERE, "reduce", #op, (T)(x), sizeof(T), (T)-1 < 0, size))
#define SUB_GROUP_BARRIER ballot(HERE, 0)
#define sub_group_ballot(p) ((uint4)(ulong2){ballot(HERE, p)})
#define sub_group_ballot_find_msb(bits) (63 - __builtin_clzl(((ulong2)(bits))[0]))
#define sub_group_elect() (__builtin_ctzl(ballot(HERE, 1)) == get_sub_group_local_id())
#define sub_group_any(p) (ballot(HERE, p) != 0)
#define sub_group_all(p) (ballot(HERE, !(p)) == 0)
#define sub_group_non_uniform_any sub_group_any
#define sub_group_non_uniform_all sub_group_all
#define sub_group_shuffle(x, lane) ((typeof(x))value_of_lane(HERE, x, lane))
#define sub_group_shuffle_xor(x, mask) sub_group_shuffle(x, get_sub_group_local_id() ^ (mask))
#define sub_group_broadcast sub_group_shuffle
#define sub_group_broadcast_first(x) sub_group_shuffle(x, -1)
