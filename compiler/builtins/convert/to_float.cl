// Conversions to half, float and double.
//
// The device's own conversion is used where it is exact, and for the nearest float or double, which
// it rounds as it does arithmetic. Drivers differ in how they round to half.

#include "../rounding.h"

#define CONVERT(N, suffix, MODE, F, T, HOW) \
    BUILTIN F##N convert_##F##N##suffix(T##N x) { return HOW(N, F, T, MODE); }
#define CONVERT_IN_MODE(suffix, MODE, ...) FOR_WIDTHS(CONVERT, suffix, MODE, __VA_ARGS__)
#define CONVERSIONS(F, T, HOW) FOR_ROUNDINGS(CONVERT_IN_MODE, TO_EVEN, F, T, HOW)

#define EXACT(N, F, T, MODE) CAST(F, N, x)
#define ROUNDED(N, F, T, MODE) AS(F##N, __clast_##F##_bits(x, MODE))
#define NEAREST_OR_ROUNDED(N, F, T, MODE) MODE == TO_EVEN ? CAST(F, N, x) : ROUNDED(N, F, T, MODE)
// An integer that float has to round is far beyond half's range either way.
#define THROUGH_FLOAT(N, F, T, MODE) AS(F##N, __clast_half_bits(CAST(float, N, x), MODE))

CONVERSIONS(half, char, EXACT)
CONVERSIONS(half, uchar, EXACT)
CONVERSIONS(half, short, THROUGH_FLOAT)
CONVERSIONS(half, ushort, THROUGH_FLOAT)
CONVERSIONS(half, int, THROUGH_FLOAT)
CONVERSIONS(half, uint, THROUGH_FLOAT)
CONVERSIONS(half, long, THROUGH_FLOAT)
CONVERSIONS(half, ulong, THROUGH_FLOAT)
CONVERSIONS(half, half, EXACT)
CONVERSIONS(half, float, ROUNDED)
CONVERSIONS(half, double, ROUNDED)

CONVERSIONS(float, char, EXACT)
CONVERSIONS(float, uchar, EXACT)
CONVERSIONS(float, short, EXACT)
CONVERSIONS(float, ushort, EXACT)
CONVERSIONS(float, int, NEAREST_OR_ROUNDED)
CONVERSIONS(float, uint, NEAREST_OR_ROUNDED)
CONVERSIONS(float, long, NEAREST_OR_ROUNDED)
CONVERSIONS(float, ulong, NEAREST_OR_ROUNDED)
CONVERSIONS(float, half, EXACT)
CONVERSIONS(float, float, EXACT)
CONVERSIONS(float, double, NEAREST_OR_ROUNDED)

CONVERSIONS(double, char, EXACT)
CONVERSIONS(double, uchar, EXACT)
CONVERSIONS(double, short, EXACT)
CONVERSIONS(double, ushort, EXACT)
CONVERSIONS(double, int, EXACT)
CONVERSIONS(double, uint, EXACT)
CONVERSIONS(double, long, NEAREST_OR_ROUNDED)
CONVERSIONS(double, ulong, NEAREST_OR_ROUNDED)
CONVERSIONS(double, half, EXACT)
CONVERSIONS(double, float, EXACT)
CONVERSIONS(double, double, EXACT)

// What the front end calls in place of C's conversions to half.
#define HALF_CAST(T, ...) \
    BUILTIN half __clast_cast_half(T x) { return convert_half(x); }
FOR_TYPES(HALF_CAST)
