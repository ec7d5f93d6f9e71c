// Written by scripts/coefficients. Change that script, not this file.

#pragma once

#define LN_2 (0x1.62e42fefa39efp-1)
#define LN_2_HI (0x1.62e42fefa4p-1)
#define LN_2_LO (-0x1.8432a1b0e2634p-43)
#define LOG2_10 (0x1.a934f0979a371p1)
#define LOG10_2_HI (0x1.34413509f8p-2)
#define LOG10_2_LO (-0x1.80433b83b532ap-44)
#define LOG2_E_HI (0x1.71547652b82fep0)
#define LOG2_E_LO (0x1.777d0ffda0d24p-56)
#define LOG10_E_HI (0x1.bcb7b1526e50ep-2)
#define LOG10_E_LO (0x1.95355baaafad3p-57)
#define TWO_THIRDS_HI (0x1.5555555555555p-1)
#define TWO_THIRDS_LO (0x1.5555555555555p-55)
#define PI_HI (0x1.921fb54442d18p1)
#define PI_LO (0x1.1a62633145c07p-53)
#define PI_LOWEST (-0x1.f1976b7ed8fbcp-109)
#define INVERSE_PI (0x1.45f306dc9c883p-2)
#define SQRT_HALF (0x1.6a09e667f3bcdp-1)
#define STIRLING_CONSTANT_HI (0x1.acfe390c97d69p-2)
#define STIRLING_CONSTANT_LO (0x1.3494bc9001442p-56)

// pi / 4 as a binary fraction.
#define QUARTER_PI_WORD 14488038916154245685UL

// 2 / pi as a binary fraction, after one word for the places before the point.
static constant word TWO_OVER_PI_WORDS[] = {
    0UL,
    11743562013128004905UL,
    18169587780923219392UL,
    15808362127397457985UL,
    18325537948574664033UL,
    13196794004601950944UL,
    452944820249399836UL,
    18311050168422213438UL,
    16754012890938950788UL,
    16833452818741296705UL,
    4148332274289687028UL,
    11278244420634880059UL,
    2303758334597371919UL,
    17235013589178936607UL,
    7869616827067468215UL,
    5712322887342352941UL,
    8441921394348257659UL,
    4397547296490951402UL,
    7780917995555872008UL,
    6197850593633725355UL,
};

// e^x = 1 + x + x^2 P(x) for |x| <= ln(2) / 2.
// The relative error is below 2^-55.
HELPER real exp_polynomial(real x) {
    real p = 0x1.ae7ffb1dc91f1p-26;
    p = muladd(p, x, 0x1.28a3d6aff4e4p-22);
    p = muladd(p, x, 0x1.71de7e5730595p-19);
    p = muladd(p, x, 0x1.a019a57ff01d4p-16);
    p = muladd(p, x, 0x1.a01a017814665p-13);
    p = muladd(p, x, 0x1.6c16c17f7d9f5p-10);
    p = muladd(p, x, 0x1.1111111118a6ap-7);
    p = muladd(p, x, 0x1.5555555552042p-5);
    p = muladd(p, x, 0x1.555555555553ap-3);
    p = muladd(p, x, 0x1.0000000000005p-1);
    return p;
}

// 2^x = 1 + x P(x) for |x| <= 1/2.
// The relative error is below 2^-57.
HELPER real exp2_polynomial(real x) {
    real p = 0x1.e982cd7c9b363p-32;
    p = muladd(p, x, 0x1.e61d7e683877cp-28);
    p = muladd(p, x, 0x1.b52519b0cedb4p-24);
    p = muladd(p, x, 0x1.62bfc63cade25p-20);
    p = muladd(p, x, 0x1.ffcbfc6a25787p-17);
    p = muladd(p, x, 0x1.4309130f75795p-13);
    p = muladd(p, x, 0x1.5d87fe789e01p-10);
    p = muladd(p, x, 0x1.3b2ab6fb9fd8cp-7);
    p = muladd(p, x, 0x1.c6b08d704a12ep-5);
    p = muladd(p, x, 0x1.ebfbdff82c5a6p-3);
    p = muladd(p, x, 0x1.62e42fefa39efp-1);
    return p;
}

// 10^x = 1 + x P(x) for |x| <= log10(2) / 2.
// The relative error is below 2^-57.
HELPER real exp10_polynomial(real x) {
    real p = 0x1.f776cc634edfbp-13;
    p = muladd(p, x, 0x1.2f75028c6ccdap-10);
    p = muladd(p, x, 0x1.4899dcf8f2f43p-8);
    p = muladd(p, x, 0x1.41165e0c27a06p-6);
    p = muladd(p, x, 0x1.16e4deebae62ep-4);
    p = muladd(p, x, 0x1.a7ed70a1f4ba5p-3);
    p = muladd(p, x, 0x1.1429ffd21fc27p-1);
    p = muladd(p, x, 0x1.2bd7609fd4fbp0);
    p = muladd(p, x, 0x1.0470591de2b47p1);
    p = muladd(p, x, 0x1.53524c73cea77p1);
    p = muladd(p, x, 0x1.26bb1bbb55516p1);
    return p;
}

// sinh x = x + x^3 P(x^2) for |x| <= ln(2) / 2.
// The relative error is below 2^-61.
HELPER real sinh_polynomial(real x) {
    real p = 0x1.af6065bd2534dp-26;
    p = muladd(p, x, 0x1.71ddf77b6f806p-19);
    p = muladd(p, x, 0x1.a01a01b02f545p-13);
    p = muladd(p, x, 0x1.111111110f615p-7);
    p = muladd(p, x, 0x1.5555555555559p-3);
    return p;
}

// cosh x = 1 + x^2 P(x^2) for |x| <= ln(2) / 2.
// The relative error is below 2^-57.
HELPER real cosh_polynomial(real x) {
    real p = 0x1.28b1c9a382ac5p-22;
    p = muladd(p, x, 0x1.a01994f98cd7ap-16);
    p = muladd(p, x, 0x1.6c16c1863e148p-10);
    p = muladd(p, x, 0x1.555555554fd6ep-5);
    p = muladd(p, x, 0x1.000000000000cp-1);
    return p;
}

// 2 atanh x = 2 x + x^3 P(x^2) for |x| <= 3 - sqrt(8).
// The relative error is below 2^-59.
HELPER real log_polynomial(real x) {
    real p = 0x1.2f041b9b27db2p-3;
    p = muladd(p, x, 0x1.39a1e2d9e1db5p-3);
    p = muladd(p, x, 0x1.74663d045f9e1p-3);
    p = muladd(p, x, 0x1.c71c521481016p-3);
    p = muladd(p, x, 0x1.24924941e082ap-2);
    p = muladd(p, x, 0x1.999999997ff2bp-2);
    p = muladd(p, x, 0x1.5555555555592p-1);
    return p;
}

// 2 atanh x = 2 x + 2/3 x^3 + x^5 P(x^2) for |x| <= 3 - sqrt(8).
// The relative error is below 2^-66.
HELPER real precise_log_polynomial(real x) {
    real p = 0x1.0e431a3cc5b25p-3;
    p = muladd(p, x, 0x1.0f7fe089129b4p-3);
    p = muladd(p, x, 0x1.3b1eec502348cp-3);
    p = muladd(p, x, 0x1.745ce9e27fce6p-3);
    p = muladd(p, x, 0x1.c71c722d673p-3);
    p = muladd(p, x, 0x1.2492492457d62p-2);
    p = muladd(p, x, 0x1.9999999999b3p-2);
    return p;
}

// sin x = x + x^3 P(x^2) for |x| <= 0.8.
// The relative error is below 2^-57.
HELPER real sin_polynomial(real x) {
    real p = 0x1.5d6cf65ff9cfdp-33;
    p = muladd(p, x, -0x1.ae5de34ff438bp-26);
    p = muladd(p, x, 0x1.71de34d0fd286p-19);
    p = muladd(p, x, -0x1.a01a019b51f18p-13);
    p = muladd(p, x, 0x1.111111110f281p-7);
    p = muladd(p, x, -0x1.5555555555545p-3);
    return p;
}

// cos x = 1 + x^2 P(x^2) for |x| <= 0.8.
// The relative error is below 2^-63.
HELPER real cos_polynomial(real x) {
    real p = -0x1.8f782e92ca03bp-37;
    p = muladd(p, x, 0x1.1ee9809f81c76p-29);
    p = muladd(p, x, -0x1.27e4f7683f6c4p-22);
    p = muladd(p, x, 0x1.a01a019bcb396p-16);
    p = muladd(p, x, -0x1.6c16c16c147eap-10);
    p = muladd(p, x, 0x1.5555555555547p-5);
    p = muladd(p, x, -0x1p-1);
    return p;
}

// asin x = x + x^3 P(x^2) for |x| <= 1/2.
// The relative error is below 2^-55.
HELPER real asin_polynomial(real x) {
    real p = 0x1.056d6c813a1d3p-5;
    p = muladd(p, x, -0x1.09d32833a132cp-6);
    p = muladd(p, x, 0x1.3ff4a990b2acep-6);
    p = muladd(p, x, 0x1.abcf5cd7c4303p-8);
    p = muladd(p, x, 0x1.8ec2fca60444ep-7);
    p = muladd(p, x, 0x1.c6fdc1aaa5332p-7);
    p = muladd(p, x, 0x1.1c6be1a687738p-6);
    p = muladd(p, x, 0x1.6e89f440197a7p-6);
    p = muladd(p, x, 0x1.f1c72c38fb342p-6);
    p = muladd(p, x, 0x1.6db6db427a4f8p-5);
    p = muladd(p, x, 0x1.333333336e80fp-4);
    p = muladd(p, x, 0x1.555555555539p-3);
    return p;
}

// atan x = x + x^3 P(x^2) for |x| <= 1.
// The relative error is below 2^-57.
HELPER real atan_polynomial(real x) {
    real p = 0x1.bbed95992aba7p-17;
    p = muladd(p, x, -0x1.3f3647754a54bp-13);
    p = muladd(p, x, 0x1.b3fac5754959p-11);
    p = muladd(p, x, -0x1.7a39969fb0f82p-9);
    p = muladd(p, x, 0x1.d7b923ef719a1p-8);
    p = muladd(p, x, -0x1.c78fcadaa256fp-7);
    p = muladd(p, x, 0x1.683cc85121c0bp-6);
    p = muladd(p, x, -0x1.e9fa0cc47886fp-6);
    p = muladd(p, x, 0x1.2c2e5c90683cap-5);
    p = muladd(p, x, -0x1.59a3ff0f91a35p-5);
    p = muladd(p, x, 0x1.82dad7943c62ep-5);
    p = muladd(p, x, -0x1.ae5e72bebef5p-5);
    p = muladd(p, x, 0x1.e1bba66bb85f4p-5);
    p = muladd(p, x, -0x1.110e5126f6eadp-4);
    p = muladd(p, x, 0x1.3b13669a2984fp-4);
    p = muladd(p, x, -0x1.745d11ae74c19p-4);
    p = muladd(p, x, 0x1.c71c717fcf76bp-4);
    p = muladd(p, x, -0x1.249249237f57dp-3);
    p = muladd(p, x, 0x1.99999999955b4p-3);
    p = muladd(p, x, -0x1.5555555555526p-2);
    return p;
}

// erf x = x P(x^2) for |x| <= 1.
// The relative error is below 2^-56.
HELPER real erf_polynomial(real x) {
    real p = -0x1.ab15c51d2ebebp-31;
    p = muladd(p, x, 0x1.d6e3ddfeb1f49p-27);
    p = muladd(p, x, -0x1.5bfe76384472p-23);
    p = muladd(p, x, 0x1.b97e44280cfb9p-20);
    p = muladd(p, x, -0x1.f4ca204c771c5p-17);
    p = muladd(p, x, 0x1.f9a2b75531772p-14);
    p = muladd(p, x, -0x1.c02db0149d904p-11);
    p = muladd(p, x, 0x1.565bccf7e2856p-8);
    p = muladd(p, x, -0x1.b82ce311ee09bp-6);
    p = muladd(p, x, 0x1.ce2f21a0408d1p-4);
    p = muladd(p, x, -0x1.812746b0379b2p-2);
    p = muladd(p, x, 0x1.20dd750429b6dp0);
    return p;
}

// erfc a = e^(-a^2) u P(u - 1/2) for u = 4 / (a + 4) and a >= 1/2.
// The relative error is below 2^-54.
HELPER real erfc_polynomial(real x) {
    real p = -0x1.bb57e1c988997p-9;
    p = muladd(p, x, -0x1.6e0f1861fd5p-13);
    p = muladd(p, x, 0x1.0569161d6f63dp-7);
    p = muladd(p, x, 0x1.470eee3f1eb9ap-9);
    p = muladd(p, x, -0x1.c5e2b1c4e4122p-7);
    p = muladd(p, x, -0x1.7e6b81b16979ap-7);
    p = muladd(p, x, 0x1.3b0ef71840faap-6);
    p = muladd(p, x, 0x1.3c6fa299340ffp-5);
    p = muladd(p, x, -0x1.e7f49dba8bd9bp-9);
    p = muladd(p, x, -0x1.72cdae5afbf24p-4);
    p = muladd(p, x, -0x1.dd283bfbd5433p-4);
    p = muladd(p, x, 0x1.269b5297ff2eap-5);
    p = muladd(p, x, 0x1.908f47041118fp-2);
    p = muladd(p, x, 0x1.b00c052c19eefp-1);
    p = muladd(p, x, 0x1.38dbd2c9216d6p0);
    p = muladd(p, x, 0x1.645fd8a4bc0bp0);
    p = muladd(p, x, 0x1.52cac2370f0e3p0);
    p = muladd(p, x, 0x1.14eacb1ad0346p0);
    p = muladd(p, x, 0x1.8be202d26c743p-1);
    p = muladd(p, x, 0x1.f3fe31ecb49bfp-2);
    p = muladd(p, x, 0x1.18932bf08e154p-2);
    return p;
}

// 1 / Gamma(1 + x) = 1 + x P(x) for |x| <= 1/2.
// The relative error is below 2^-56.
HELPER real factorial_polynomial(real x) {
    real p = -0x1.aeda9a895487ap-23;
    p = muladd(p, x, 0x1.3183b334de6p-20);
    p = muladd(p, x, -0x1.503750bfe5b0dp-20);
    p = muladd(p, x, -0x1.51d6683c65a1ep-16);
    p = muladd(p, x, 0x1.0c8ab22c81127p-13);
    p = muladd(p, x, -0x1.c364cf9e825ap-13);
    p = muladd(p, x, -0x1.3171139fe942dp-10);
    p = muladd(p, x, 0x1.d919c5028030ap-8);
    p = muladd(p, x, -0x1.3b4af282e8e51p-7);
    p = muladd(p, x, -0x1.59af103bf6c77p-5);
    p = muladd(p, x, 0x1.5512320b433b6p-3);
    p = muladd(p, x, -0x1.5815e8fa285edp-5);
    p = muladd(p, x, -0x1.4fcf4026afa26p-1);
    p = muladd(p, x, 0x1.2788cfc6fb61bp-1);
    return p;
}

// Stirling's series in x = 1 / a is x P(x^2) for a >= 12.
// The relative error is below 2^-54.
HELPER real stirling_polynomial(real x) {
    real p = -0x1.cf27cb628dee3p-10;
    p = muladd(p, x, 0x1.b890d894197aap-11);
    p = muladd(p, x, -0x1.38129a00cf68dp-11);
    p = muladd(p, x, 0x1.a01a0117352a5p-11);
    p = muladd(p, x, -0x1.6c16c16c0dea8p-9);
    p = muladd(p, x, 0x1.5555555555555p-4);
    return p;
}
