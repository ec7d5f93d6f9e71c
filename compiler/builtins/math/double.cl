// The scalar math functions of doubles.

#define REAL_BITS 64

#include "arithmetic.h"
#include "exact.h"
#include "exponential.h"
#include "inverse_trigonometric.h"
#include "logarithm.h"
#include "power.h"
#include "special.h"
#include "trigonometric.h"
