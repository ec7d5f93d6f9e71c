// The Black-Scholes price of a call, summed over 16 terms to expiry.
kernel void options(global float *out, global const float *in) {
    size_t i = get_global_id(0);
    float spot = 50 + 100 * in[i], rate = 0.02f, volatility = 0.3f, sum = 0;
    for (int term = 1; term <= 16; term++) {
        float years = 0.25f * term + in[i], strike = 80 + 2 * term, spread = volatility * sqrt(years);
        float d = (log(spot / strike) + rate * years) / spread + 0.5f * spread;
        sum += 0.5f * spot * (1 + erf(d * M_SQRT1_2_F)) -
               0.5f * strike * exp(-rate * years) * (1 + erf((d - spread) * M_SQRT1_2_F));
    }
    out[i] = sum;
}
