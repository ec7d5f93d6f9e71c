// Writing to an image on a device without storage images. There a kernel gets the texels as bytes in a
// buffer, with no gaps between rows, and encodes them itself.

#pragma once

#include "image.h"

// Each channel's bits. Integers are within their channel's range already.
HELPER uint4 encode(int4 texel, int type) { return as_uint4(texel); }
HELPER uint4 encode(uint4 texel, int type) { return texel; }

HELPER uint4 encode(float4 texel, int type) {
    if (type == CLK_FLOAT) {
        return as_uint4(texel);
    }
    if (type == CLK_HALF_FLOAT) {
        ushort4 bits;
        vstore_half4(texel, 0, (private half *)&bits);
        return CAST(uint, 4, bits);
    }
    float highest = type == CLK_UNORM_INT8    ? UCHAR_MAX
                    : type == CLK_UNORM_INT16 ? USHRT_MAX
                    : type == CLK_SNORM_INT8  ? CHAR_MAX
                                              : SHRT_MAX;
    float lowest = type == CLK_UNORM_INT8 || type == CLK_UNORM_INT16 ? 0 : -1;
    float4 scaled = rint(clamp(isnan(texel) ? 0 : texel, lowest, 1.0f) * highest);
    return as_uint4(CAST(int, 4, scaled));
}

HELPER uint channel_bytes(int type) {
    switch (type) {
    case CLK_SNORM_INT8:
    case CLK_UNORM_INT8:
    case CLK_SIGNED_INT8:
    case CLK_UNSIGNED_INT8:
        return 1;
    case CLK_SIGNED_INT32:
    case CLK_UNSIGNED_INT32:
    case CLK_FLOAT:
        return 4;
    default:
        return 2;
    }
}

// How many texels come before the one at a coordinate.
HELPER uint texel_index(int at, int size) { return at; }
HELPER uint texel_index(int2 at, int2 size) { return (uint)at.y * size.x + at.x; }
HELPER uint texel_index(int3 at, int3 size) { return texel_index(at.yz, size.yz) * size.x + at.x; }

HELPER void store_packed(global void *texels, uint index, uint4 bits, int order, int type) {
    uint channels = order == CLK_RGBA || order == CLK_BGRA ? 4 : order == CLK_RG ? 2 : 1;
    uint size = channel_bytes(type);
    if (size == 1) {
        uint4 bytes = bits & 0xff;
        bits.x = bytes.x | bytes.y << 8 | bytes.z << 16 | bytes.w << 24;
    } else if (size == 2) {
        bits.xy = bits.xz & 0xffff | bits.yw << 16;
    }
    switch (channels * size) {
    case 1:
        ((global uchar *)texels)[index] = bits.x;
        break;
    case 2:
        ((global ushort *)texels)[index] = bits.x;
        break;
    case 4:
        ((global uint *)texels)[index] = bits.x;
        break;
    case 8:
        ((global uint2 *)texels)[index] = bits.xy;
        break;
    default:
        ((global uint4 *)texels)[index] = bits;
    }
}
