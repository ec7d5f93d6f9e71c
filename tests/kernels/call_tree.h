// `CALL_TREE(name, leaf, T)` defines `uint name(uint way, T p)`, which calls `leaf(0, p)` once and
// adds `way` to its result. Each `way` below 4^9 gets there through calls of its own, so inlining
// them all is out of the question.

#define CALL_IF(digit, below) if ((way & 3) == digit) sum += below(way >> 2, p);
#define LEVEL(name, below, weight, T) __attribute__((noinline)) uint name(uint way, T p) { \
    uint sum = (way & 3) * weight; \
    CALL_IF(0, below) CALL_IF(1, below) CALL_IF(2, below) CALL_IF(3, below) \
    return sum; }
#define CALL_TREE(name, leaf, T) \
    LEVEL(name##8, leaf, 65536, T) LEVEL(name##7, name##8, 16384, T) LEVEL(name##6, name##7, 4096, T) \
    LEVEL(name##5, name##6, 1024, T) LEVEL(name##4, name##5, 256, T) LEVEL(name##3, name##4, 64, T) \
    LEVEL(name##2, name##3, 16, T) LEVEL(name##1, name##2, 4, T) LEVEL(name, name##1, 1, T)
