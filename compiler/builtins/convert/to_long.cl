// Conversions to long and ulong.

#include "to_integer.h"

CONVERSIONS_TO(long, long)
CONVERSIONS_TO(ulong, long)
