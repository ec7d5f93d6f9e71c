// Usage: accuracy SAMPLES [TYPE | FUNCTION]...
//
// Tries each function on every combination of special values and on SAMPLES seeded arguments, and
// prints its largest error for each type. The status is 1 if any is over its limit, and otherwise 77
// if the device lacks one of the types.

#define _GNU_SOURCE
#include <float.h>
#include <limits.h>
#include <math.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "accuracy.h"

#define LENGTH(array) (sizeof(array) / sizeof *(array))

_Static_assert(LDBL_MANT_DIG >= 64, "the reference must be more precise than a double");

static const struct type TYPES[] = {
    {"half", HALF, 2, 11, -14, 15},
    {"float", FLOAT, 4, 24, -126, 127},
    {"double", DOUBLE, 8, 53, -1022, 1023},
};

static long double load(const struct type *type, const void *array, size_t at) {
    switch (type->index) {
    case HALF: return ((const _Float16 *)array)[at];
    case FLOAT: return ((const float *)array)[at];
    default: return ((const double *)array)[at];
    }
}

static void store(const struct type *type, void *array, size_t at, long double value) {
    switch (type->index) {
    case HALF: ((_Float16 *)array)[at] = value; break;
    case FLOAT: ((float *)array)[at] = value; break;
    default: ((double *)array)[at] = value;
    }
}

static long double rounded(const struct type *type, long double value) {
    union { _Float16 h; float f; double d; } cell;
    store(type, &cell, 0, value);
    return load(type, &cell, 0);
}

static long double ulp(const struct type *type, long double value) {
    int exponent = isnormal(value) ? ilogbl(value) : type->min_exponent;
    exponent = exponent < type->min_exponent ? type->min_exponent : exponent;
    return ldexpl(2, exponent - type->digits);
}

static int between(int low, int high) { return low + lrand48() % (high - low + 1); }
static long double either_sign(long double value) { return between(0, 1) ? value : -value; }

static long double in_binade(int exponent) {
    return either_sign(ldexpl(1 + drand48() + ldexpl(drand48(), -48), exponent));
}

static long double near(const struct type *type, long double value) {
    return value + ulp(type, value) * in_binade(between(-3, between(0, type->digits - 3)));
}

// Covers every binade, and is dense where algorithms change branch or terms cancel.
static long double random_value(const struct type *type) {
    switch (between(0, 7)) {
    case 0: return in_binade(between(type->min_exponent - type->digits, type->max_exponent));
    case 1: return in_binade(between(-type->digits, type->digits));
    case 2: return near(type, either_sign(1));
    case 3: return near(type, between(-64, 64) / 4.0L);
    case 4: return near(type, M_PI_2l * between(1, 1 << between(1, 20)));
    case 5: return in_binade(between(2, 10));
    default: return in_binade(between(-3, 2));
    }
}

// x / y is within a few parts in 2^(2 digits) of a midpoint, so it is the hardest kind to round.
static struct arguments hard_quotient(const struct type *type) {
    uint64_t y = (uint64_t)fabsl(in_binade(type->digits - 1)) | 1, inverse = y;
    for (int step = 0; step < 5; step++)
        inverse *= 2 - y * inverse;
    int miss = 2 * between(-2, 1) + 1;
    uint64_t midpoint = inverse * miss & ((2ULL << type->digits) - 1);
    uint64_t x = ((__int128)midpoint * y - miss) >> (type->digits + 1);
    return (struct arguments){ldexpl(x, between(-8, 0)), y, 0, 0};
}

static struct arguments random_arguments(const struct type *type) {
    if (between(0, 15) == 0)
        return hard_quotient(type);
    struct arguments a = {rounded(type, random_value(type)), random_value(type), 0, 0};
    long double largest_power = type->max_exponent / fabsl(log2l(fabsl(a.x)));
    switch (between(0, 5)) {
    case 0: a.y = near(type, a.x / between(1, 4)); break;
    case 1: a.y = either_sign(largest_power * 1.2L * drand48()); break;
    case 2: a.y = rintl(a.y); break;
    case 3: a.y = between(0, 1) ? a.y : ldexpl(1 - ulp(type, 0.5), between(-4, 4)); break;
    }
    a.y = rounded(type, a.y);
    switch (between(0, 2)) {
    case 0: a.z = near(type, -a.x * a.y); break;
    case 1: a.z = a.x * a.y * in_binade(between(-2 * type->digits, 2 * type->digits)); break;
    default: a.z = random_value(type);
    }
    a.n = fabsl(a.y) < INT_MAX ? a.y : between(-3 * type->max_exponent, 3 * type->max_exponent);
    return a;
}

enum { SPECIAL_COUNT = 32 };

static long double special_value(const struct type *type, size_t at) {
    long double least = ulp(type, 0), normal = ldexpl(1, type->min_exponent);
    long double top = ldexpl(1, type->max_exponent), last_odd = ldexpl(1, type->digits) - 1;
    // The numbers closest to a multiple of pi / 2.
    long double closest[] = {177.5, ldexpl(16367173, 72), ldexpl(6381956970095103, 797)};
    long double values[SPECIAL_COUNT / 2] = {
        0, least, normal - least, normal, 0.5, 1 - ulp(type, 0.5), 1, 1.5, 2, 3, last_odd,
        closest[type->index], top, 2 * top - ulp(type, top), INFINITY, NAN,
    };
    return at % 2 ? -values[at % SPECIAL_COUNT / 2] : values[at % SPECIAL_COUNT / 2];
}

static struct arguments special_arguments(const struct type *type, size_t at) {
    static const int INTEGERS[] = {0, 1, -1, 2, -2, 3, -3, INT_MAX, INT_MIN, (1 << 24) + 1};
    size_t second = at / SPECIAL_COUNT;
    return (struct arguments){special_value(type, at), special_value(type, second),
                              special_value(type, second / SPECIAL_COUNT),
                              INTEGERS[second % LENGTH(INTEGERS)]};
}

static size_t special_count(int flags) {
    return SPECIAL_COUNT * (flags & (USES_Y | USES_N) ? SPECIAL_COUNT : 1) *
           (flags & USES_Z ? SPECIAL_COUNT : 1);
}

static bool is_denormal(const struct type *type, long double value) {
    return value != 0 && fabsl(value) < ldexpl(1, type->min_exponent);
}

static bool may_flush(const struct type *type, const struct function *function) {
    return device_may_flush(type) || function->flags & ALWAYS_MAY_FLUSH;
}

// The error in ULP, which is infinite where a prescribed result is missed.
static double error_of(const struct type *type, const struct function *function, int flags,
                       long double actual, long double exact) {
    if (isnan(exact) || isnan(actual))
        return isnan(exact) && isnan(actual) ? 0 : INFINITY;
    double limit = function->limits[type->index];
    long double flushable = ldexpl(1, type->min_exponent) + limit * ulp(type, 0);
    if (actual == 0 && exact != 0 && fabsl(exact) <= flushable && may_flush(type, function))
        return 0;
    if (actual == 0 && !signbit(actual) != !signbit(exact) && !(flags & ANY_ZERO))
        return INFINITY;
    bool prescribed = limit == 0 || exact == 0 || isinf(exact);
    if (prescribed || (isinf(actual) && actual == rounded(type, exact)))
        return actual == rounded(type, exact) ? 0 : INFINITY;
    if (isinf(actual))
        actual = copysignl(ldexpl(2, type->max_exponent), actual);
    long double size = flags & ABSOLUTE_BELOW_1 ? fmaxl(fabsl(exact), 1) : exact;
    return fabsl(actual - exact) / ulp(type, size);
}

// The least error over the ways in which the device may have flushed the arguments.
static double judge(const struct type *type, const struct function *function, struct arguments a,
                    struct results actual) {
    int denormal =
        is_denormal(type, a.x) | is_denormal(type, a.y) << 1 | is_denormal(type, a.z) << 2;
    double least = INFINITY;
    for (int flush = 0; flush <= (may_flush(type, function) ? denormal : 0); flush++) {
        if (flush & ~denormal)
            continue;
        struct arguments seen = {flush & 1 ? 0 * a.x : a.x, flush & 2 ? 0 * a.y : a.y,
                                 flush & 4 ? 0 * a.z : a.z, a.n};
        struct results exact = function->reference(type, seen);
        int flags = function->flags | (flush ? ANY_ZERO : 0);
        if (actual.i == exact.i)
            least = fmin(least, fmax(error_of(type, function, flags, actual.r, exact.r),
                                     error_of(type, function, flags, actual.s, exact.s)));
    }
    return least;
}

static bool check(const struct type *type, const struct function *function, size_t samples) {
    size_t specials = special_count(function->flags), count = specials + samples;
    struct columns c = {count};
    void **arrays[] = {&c.x, &c.y, &c.z, &c.r, &c.s, (void **)&c.n, (void **)&c.i};
    for (size_t at = 0; at < LENGTH(arrays); at++)
        *arrays[at] = calloc(count, sizeof(double));
    srand48(1);
    for (size_t at = 0; at < count; at++) {
        struct arguments a = at < specials ? special_arguments(type, at) : random_arguments(type);
        store(type, c.x, at, a.x);
        store(type, c.y, at, function->flags & USES_Y ? a.y : 0);
        store(type, c.z, at, function->flags & USES_Z ? a.z : 0);
        c.n[at] = function->flags & USES_N ? a.n : 0;
    }
    evaluate(type, function, &c);

    double worst = 0;
    int failures = 0;
    for (size_t at = 0; at < count; at++) {
        struct arguments a = {load(type, c.x, at), load(type, c.y, at), load(type, c.z, at),
                              c.n[at]};
        struct results actual = {load(type, c.r, at), load(type, c.s, at), c.i[at]};
        double error = judge(type, function, a, actual);
        worst = fmax(worst, error);
        if (error > function->limits[type->index] && failures++ < 3) {
            struct results exact = function->reference(type, a);
            printf("FAILED %s %s at x = %a, y = %a, z = %a, n = %d: %a, %a, %d for %a, %a, %d\n",
                   type->name, function->name, (double)a.x, (double)a.y, (double)a.z, a.n,
                   (double)actual.r, (double)actual.s, actual.i, (double)exact.r, (double)exact.s,
                   exact.i);
        }
    }
    printf("%-6s %-16s %7.2f ULP, limit %g\n", type->name, function->name, worst,
           function->limits[type->index]);
    fflush(stdout);
    for (size_t at = 0; at < LENGTH(arrays); at++)
        free(*arrays[at]);
    return failures == 0;
}

static bool named(char **names, const char *name) {
    for (; *names; names++)
        if (strcmp(*names, name) == 0)
            return true;
    return false;
}

int main(int argc, char **argv) {
    int types = 0, functions = 0;
    for (size_t t = 0; argc > 1 && t < TYPE_COUNT; t++)
        types += named(argv + 2, TYPES[t].name);
    for (size_t f = 0; argc > 1 && f < FUNCTION_COUNT; f++)
        functions += named(argv + 2, FUNCTIONS[f].name);
    if (types + functions != argc - 2) {
        fputs("usage: accuracy SAMPLES [TYPE | FUNCTION]...\n", stderr);
        return 2;
    }

    open_device();
    bool passed = true, skipped = false;
    for (const struct type *type = TYPES; type < TYPES + TYPE_COUNT; type++) {
        if (types && !named(argv + 2, type->name))
            continue;
        if (!device_has(type)) {
            printf("skipped: the device has no %s\n", type->name);
            skipped = true;
            continue;
        }
        for (const struct function *f = FUNCTIONS; f < FUNCTIONS + FUNCTION_COUNT; f++)
            if (f->limits[type->index] >= 0 && (!functions || named(argv + 2, f->name)))
                passed &= check(type, f, strtoul(argv[1], NULL, 10));
    }
    return !passed ? 1 : skipped ? 77 : 0;
}
