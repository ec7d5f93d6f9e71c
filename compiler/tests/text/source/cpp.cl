// C++ for OpenCL. Program-scope constructors run while building.
// RUN: --emit program --options -cl-std=CLC++
// CHECK: name: "test"
// CHECK: bytes: [42, 0, 0, 0
// RUN: --options -cl-std=CLC++2021

template <typename T> struct Counter {
    T count;
    Counter(T start) : count(2 * start) {}
    T next() { return count++; }
};

Counter<int> counter(21);

// RUN: --emit program --options -cl-std=CLC++2021 -DSQUARES
// CHECK: 0, 1, 4, 9, 16, 25, 36, 49
#ifdef SQUARES
struct Squares {
    char values[8];
    Squares() {
        for (int i = 0; i < 8; i++) {
            values[i] = i * i;
        }
    }
    ~Squares() { values[0] = 1; }
} squares;

kernel void square(global int *out) { *out = squares.values[*out]; }
#endif

kernel void test(global int *out) {
    Counter<int> own(*out);
    *out = [&] { return counter.next() + own.next(); }();
}
