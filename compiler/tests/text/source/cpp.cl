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

kernel void test(global int *out) {
    Counter<int> own(*out);
    *out = [&] { return counter.next() + own.next(); }();
}
