// Instructions keep their place in the source. A built-in's code stands for its call.
// RUN: --emit legal
// CHECK: BuiltIn(GlobalInvocationId, Some(0)) at "source_lines.cl":14:14
// CHECK: Load[Physical...at "table.h":101:12
// CHECK: Store[Physical...at "source_lines.cl":15:12

#line 100 "table.h"
int look_up(global int *table, int index) {
    return table[index];
}
#line 12 "source_lines.cl"

kernel void lines(global int *out, global int *table) {
    int id = get_global_id(0);
    out[0] = look_up(table, id);
}
