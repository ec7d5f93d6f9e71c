// Conversions to short and ushort.

#include "to_integer.h"

CONVERSIONS_TO(short, short)
CONVERSIONS_TO(ushort, short)
