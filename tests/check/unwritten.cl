kernel void half_filled(global int *a, global int *b, int n, local int *scratch) {
    int i = get_local_id(0);
    scratch[i] = i;
    barrier(CLK_LOCAL_MEM_FENCE);
    a[i] = scratch[31 - i];
    a[i] = scratch[i + 1]; // unwritten
}

kernel void never_cleared(global int *a) {
    local int bins[32], count;
    bins[get_local_id(0)] += 1; // unwritten
    atomic_inc(&count); // unwritten
}

kernel void only_the_first_group_writes(global int *a) {
    local int value;
    if (get_global_id(0) == 0) {
        value = 1;
    }
    barrier(CLK_LOCAL_MEM_FENCE);
    a[0] = value; // unwritten
}

typedef struct {
    char tag;
    int value, spare;
} padded;

kernel void written_in_parts(global int *a) {
    local int4 vectors[32];
    local padded structs[32];
    int i = get_local_id(0);
    vectors[i].x = i;
    vectors[i].yz = i;
    structs[i].tag = structs[i].value = i;
    padded copy = structs[i];
    a[i] = vectors[i].y + copy.value;
    a[i] = vectors[i].w; // unwritten
    a[i] = vectors[i][i % 3];
    a[i] = vectors[i][i | 3]; // unwritten
    int2 ends = vectors[i].xw;
    a[i] = ends.x + ends.y;
}
