// Blends 12 arrays by 12 weights.
#define EACH(DO) DO(a) DO(b) DO(c) DO(d) DO(e) DO(f) DO(g) DO(h) DO(i) DO(j) DO(k) DO(l)
#define DECLARE(name) , global const float *name, float name##_weight
#define ADD(name) sum += name[id] * name##_weight;

kernel void arguments(global float *out EACH(DECLARE)) {
    size_t id = get_global_id(0);
    float sum = 0;
    EACH(ADD)
    out[id] = sum;
}
