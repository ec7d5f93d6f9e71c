// Conversions to char and uchar.

#include "to_integer.h"

CONVERSIONS_TO(char, char)
CONVERSIONS_TO(uchar, char)
