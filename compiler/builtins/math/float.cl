// The scalar math functions of floats.

#define REAL_BITS 32

#include "arithmetic.h"
#include "exact.h"
#include "exponential.h"
#include "inverse_trigonometric.h"
#include "logarithm.h"
#include "power.h"
#include "special.h"
#include "trigonometric.h"
