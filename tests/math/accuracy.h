// A check of the math built-ins against the C library's long double functions.

#pragma once

#include <stdbool.h>
#include <stddef.h>

enum { HALF, FLOAT, DOUBLE, TYPE_COUNT };

struct type {
    const char *name;
    int index, size, digits, min_exponent, max_exponent;
};

struct arguments {
    long double x, y, z;
    int n;
};

// What a function returns, and what it stores through a pointer.
struct results {
    long double r, s;
    int i;
};

enum {
    USES_Y = 1,
    USES_Z = 2,
    USES_N = 4,
    ANY_ZERO = 8,
    // The error counts in units of the last place of 1 while the result is smaller than that.
    ABSOLUTE_BELOW_1 = 16,
    ALWAYS_MAY_FLUSH = 32,
};

struct function {
    const char *name;
    // OpenCL C that sets `r`, `s` or `i` from `x`, `y`, `z` and `n`.
    const char *statement;
    struct results (*reference)(const struct type *, struct arguments);
    int flags;
    // In ULP for each type. 0 is correct rounding, and a negative limit leaves the type out.
    double limits[TYPE_COUNT];
    const char *options;
};

extern const struct function FUNCTIONS[];
extern const size_t FUNCTION_COUNT;

// One array for each variable of a statement.
struct columns {
    size_t count;
    void *x, *y, *z, *r, *s;
    int *n, *i;
};

void open_device(void);
bool device_has(const struct type *);
bool device_may_flush(const struct type *);
void evaluate(const struct type *, const struct function *, const struct columns *);
