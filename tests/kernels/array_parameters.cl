/*!
[config]
kernel_name: test
build_options: -cl-std=CL3.0

[test]
arg_in: 0 buffer int[5] 10 20 30 40 0
arg_out: 0 buffer int[5] 3 20 8 2 6
!*/

// A parameter that is written as an array is a pointer, and so it is generic.

typedef struct { int words[4]; } State;
typedef int Block[4];

int third(const int *words);
int third(const int words[4]) { return words[2]; }
int second(Block words) { return words[1]; }
int corner(int rows[][2]) { return rows[1][1]; }
int own(private int words[]) { return words[1]; }
int through(State *state) { return third(state->words); }

kernel void test(global int *out) {
    State state = {{1, 2, 3, 4}};
    local int rows[2][2];
    rows[1][1] = 8;
    rows[0][1] = 6;
    out[0] = through(&state);
    out[1] = second(out);
    out[2] = corner(rows);
    out[3] = own(state.words);
    out[4] = second(rows[0]);
}
