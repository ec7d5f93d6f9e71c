// Adds to random cells of a grid with global atomics, as charges are spread in molecular dynamics.
kernel void scatter(global uint *grid, global const uint *places, uint mask) {
    uint place = places[get_global_id(0)];
    for (uint i = 0; i < 5; i++)
        atomic_add(&grid[(place + i) & mask], place >> 24);
}
