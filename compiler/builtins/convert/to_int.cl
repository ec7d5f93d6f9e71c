// Conversions to int and uint.

#include "to_integer.h"

CONVERSIONS_TO(int, int)
CONVERSIONS_TO(uint, int)
