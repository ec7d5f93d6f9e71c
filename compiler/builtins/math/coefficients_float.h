// Written by scripts/coefficients. Change that script, not this file.

#pragma once

#define LN_2 (0x1.62e43p-1f)
#define LN_2_HI (0x1.62e4p-1f)
#define LN_2_LO (0x1.7f7d1cp-20f)
#define LOG2_10 (0x1.a934fp1f)
#define LOG10_2_HI (0x1.344p-2f)
#define LOG10_2_LO (0x1.3509f8p-18f)
#define LOG2_E_HI (0x1.715476p0f)
#define LOG2_E_LO (0x1.4ae0cp-26f)
#define LOG10_E_HI (0x1.bcb7b2p-2f)
#define LOG10_E_LO (-0x1.5b235ep-27f)
#define TWO_THIRDS_HI (0x1.555556p-1f)
#define TWO_THIRDS_LO (-0x1.555556p-26f)
#define PI_HI (0x1.921fb6p1f)
#define PI_LO (-0x1.777a5cp-24f)
#define PI_LOWEST (-0x1.ee59dap-49f)
#define INVERSE_PI (0x1.45f306p-2f)
#define SQRT_HALF (0x1.6a09e6p-1f)
#define STIRLING_CONSTANT_HI (0x1.acfe3ap-2f)
#define STIRLING_CONSTANT_LO (-0x1.e6d052p-27f)

// pi / 4 as a binary fraction.
#define QUARTER_PI_WORD 3373259426U

// 2 / pi as a binary fraction, after one word for the places before the point.
static constant word TWO_OVER_PI_WORDS[] = {
    0U,
    2734261102U,
    1313084713U,
    4230436817U,
    4113882560U,
    3680671129U,
    1011060801U,
    4266746795U,
};

// e^x = 1 + x + x^2 P(x) for |x| <= ln(2) / 2.
// The relative error is below 2^-26.
HELPER real exp_polynomial(real x) {
    real p = 0x1.6b7f3cp-10f;
    p = muladd(p, x, 0x1.122984p-7f);
    p = muladd(p, x, 0x1.55571p-5f);
    p = muladd(p, x, 0x1.5554aep-3f);
    p = muladd(p, x, 0x1.fffffep-2f);
    return p;
}

// 2^x = 1 + x P(x) for |x| <= 1/2.
// The relative error is below 2^-28.
HELPER real exp2_polynomial(real x) {
    real p = 0x1.3fb368p-13f;
    p = muladd(p, x, 0x1.5f0cbcp-10f);
    p = muladd(p, x, 0x1.3b3092p-7f);
    p = muladd(p, x, 0x1.c6af74p-5f);
    p = muladd(p, x, 0x1.ebfbd8p-3f);
    p = muladd(p, x, 0x1.62e43p-1f);
    return p;
}

// 10^x = 1 + x P(x) for |x| <= log10(2) / 2.
// The relative error is below 2^-28.
HELPER real exp10_polynomial(real x) {
    real p = 0x1.a4affp-3f;
    p = muladd(p, x, 0x1.156daap-1f);
    p = muladd(p, x, 0x1.2bdbcep0f);
    p = muladd(p, x, 0x1.046f98p1f);
    p = muladd(p, x, 0x1.535248p1f);
    p = muladd(p, x, 0x1.26bb1cp1f);
    return p;
}

// sinh x = x + x^3 P(x^2) for |x| <= ln(2) / 2.
// The relative error is below 2^-34.
HELPER real sinh_polynomial(real x) {
    real p = 0x1.a28eaep-13f;
    p = muladd(p, x, 0x1.110fe2p-7f);
    p = muladd(p, x, 0x1.555556p-3f);
    return p;
}

// cosh x = 1 + x^2 P(x^2) for |x| <= ln(2) / 2.
// The relative error is below 2^-33.
HELPER real cosh_polynomial(real x) {
    real p = 0x1.6d5402p-10f;
    p = muladd(p, x, 0x1.5554e2p-5f);
    p = muladd(p, x, 0x1p-1f);
    return p;
}

// ln(1 + x) = x + x^2 P(x) for 1 + x between sqrt(1/2) and sqrt(2).
// The relative error is below 2^-27.
HELPER real log_polynomial(real x) {
    real p = -0x1.384e4cp-4f;
    p = muladd(p, x, 0x1.086468p-3f);
    p = muladd(p, x, -0x1.0f400cp-3f);
    p = muladd(p, x, 0x1.226da2p-3f);
    p = muladd(p, x, -0x1.5425b8p-3f);
    p = muladd(p, x, 0x1.99a41cp-3f);
    p = muladd(p, x, -0x1.000432p-2f);
    p = muladd(p, x, 0x1.55555p-2f);
    p = muladd(p, x, -0x1.fffff8p-2f);
    return p;
}

// 2 atanh x = 2 x + 2/3 x^3 + x^5 P(x^2) for |x| <= 3 - sqrt(8).
// The relative error is below 2^-36.
HELPER real precise_log_polynomial(real x) {
    real p = 0x1.dfa11ep-3f;
    p = muladd(p, x, 0x1.24528p-2f);
    p = muladd(p, x, 0x1.999ap-2f);
    return p;
}

// sin x = x + x^3 P(x^2) for |x| <= 0.8.
// The relative error is below 2^-27.
HELPER real sin_polynomial(real x) {
    real p = -0x1.990f92p-13f;
    p = muladd(p, x, 0x1.1106aep-7f);
    p = muladd(p, x, -0x1.555544p-3f);
    return p;
}

// cos x = 1 + x^2 P(x^2) for |x| <= 0.8.
// The relative error is below 2^-32.
HELPER real cos_polynomial(real x) {
    real p = 0x1.999998p-16f;
    p = muladd(p, x, -0x1.6c0b06p-10f);
    p = muladd(p, x, 0x1.555548p-5f);
    p = muladd(p, x, -0x1p-1f);
    return p;
}

// asin x = x + x^3 P(x^2) for |x| <= 1/2.
// The relative error is below 2^-27.
HELPER real asin_polynomial(real x) {
    real p = 0x1.5959aap-5f;
    p = muladd(p, x, 0x1.8c415ap-6f);
    p = muladd(p, x, 0x1.747b72p-5f);
    p = muladd(p, x, 0x1.330206p-4f);
    p = muladd(p, x, 0x1.5555c8p-3f);
    return p;
}

// atan x = x + x^3 P(x^2) for |x| <= 1.
// The relative error is below 2^-25.
HELPER real atan_polynomial(real x) {
    real p = 0x1.7ec1c4p-9f;
    p = muladd(p, x, -0x1.0c23fep-6f);
    p = muladd(p, x, 0x1.61f756p-5f);
    p = muladd(p, x, -0x1.3553f4p-4f);
    p = muladd(p, x, 0x1.b4dfdcp-4f);
    p = muladd(p, x, -0x1.230abp-3f);
    p = muladd(p, x, 0x1.9978eep-3f);
    p = muladd(p, x, -0x1.5554dcp-2f);
    return p;
}

// erf x = x P(x^2) for |x| <= 1.
// The relative error is below 2^-24.
HELPER real erf_polynomial(real x) {
    real p = 0x1.03a052p-14f;
    p = muladd(p, x, -0x1.874dbp-11f);
    p = muladd(p, x, 0x1.4f7c3cp-8f);
    p = muladd(p, x, -0x1.b7480ep-6f);
    p = muladd(p, x, 0x1.ce1fcep-4f);
    p = muladd(p, x, -0x1.8126d2p-2f);
    p = muladd(p, x, 0x1.20dd74p0f);
    return p;
}

// erf x = 1 - 2^P(x) for x from 1 to 4.
// The relative error is below 2^-27.
HELPER real log2_erfc_polynomial(real x) {
    real p = 0x1.18bb54p-12f;
    p = muladd(p, x, -0x1.15ef72p-8f);
    p = muladd(p, x, 0x1.01b518p-5f);
    p = muladd(p, x, -0x1.307032p-3f);
    p = muladd(p, x, -0x1.d76e84p-1f);
    p = muladd(p, x, -0x1.a03fe6p0f);
    p = muladd(p, x, -0x1.0b8c9cp-11f);
    return p;
}

// erfc a = e^(-a^2) u P(u - 1/2) for u = 4 / (a + 4) and a >= 1/2.
// The relative error is below 2^-24.
HELPER real erfc_polynomial(real x) {
    real p = 0x1.568772p-2f;
    p = muladd(p, x, 0x1.b8546ap-1f);
    p = muladd(p, x, 0x1.3a06f2p0f);
    p = muladd(p, x, 0x1.640c24p0f);
    p = muladd(p, x, 0x1.52c23p0f);
    p = muladd(p, x, 0x1.14ecd2p0f);
    p = muladd(p, x, 0x1.8be22cp-1f);
    p = muladd(p, x, 0x1.f3fe26p-2f);
    p = muladd(p, x, 0x1.18932cp-2f);
    return p;
}

// 1 / Gamma(1 + x) = 1 + x P(x) for |x| <= 1/2.
// The relative error is below 2^-27.
HELPER real factorial_polynomial(real x) {
    real p = -0x1.120b8ap-10f;
    p = muladd(p, x, 0x1.d165aep-8f);
    p = muladd(p, x, -0x1.3c8244p-7f);
    p = muladd(p, x, -0x1.59853cp-5f);
    p = muladd(p, x, 0x1.55148ep-3f);
    p = muladd(p, x, -0x1.581832p-5f);
    p = muladd(p, x, -0x1.4fcf46p-1f);
    p = muladd(p, x, 0x1.2788dp-1f);
    return p;
}

// Stirling's series in x = 1 / a is x P(x^2) for a >= 12.
// The relative error is below 2^-24.
HELPER real stirling_polynomial(real x) {
    real p = -0x1.6b5d5cp-9f;
    p = muladd(p, x, 0x1.555554p-4f);
    return p;
}
