//! Private arrays up to the stated size, which lie in a buffer.

use clast_harness::*;

/// Each work-item marks places all over its array, waits for the others, and counts its own marks.
const MARKS: &str = "kernel void f(global uint *out, uint step) {
    uint id = (get_global_id(2) * get_global_size(1) + get_global_id(1)) * get_global_size(0)
        + get_global_id(0);
    TYPE marks[COUNT];
    for (uint i = 0; i < 8; i++)
        marks[COUNT - 1 - i * step] = (TYPE)(id % 100 + i);
    WAIT;
    for (uint i = 0; i < 8; i++)
        out[id] += marks[COUNT - 1 - (7 - i) * step] == (TYPE)(id % 100 + 7 - i);
}";

fn marks(cl: &Cl, ty: &str, count: usize, wait: &str) -> cl_kernel {
    let options = format!("-DTYPE={ty} -DCOUNT={count} -DWAIT={wait}");
    cl.kernel_of(cl.program(MARKS, &options), "f")
}

#[test]
fn each_work_item_has_the_largest_array_to_itself() {
    run(|cl| {
        // All but the first have more work-items than the buffer holds at once.
        let ranges: [[&[usize]; 2]; 4] = [
            [&[1], &[]],
            [&[1009], &[]],
            [&[640], &[128]],
            [&[15, 14, 6], &[5, 7, 3]],
        ];
        for wait in ["", "barrier(CLK_LOCAL_MEM_FENCE)"] {
            let kernel = marks(cl, "uint", 128 << 10, wait);
            for [global, local] in ranges {
                let count = global.iter().product();
                let out = cl.buffer(&vec![0u32; count]);
                cl.set_arguments(kernel, &[&out, &18_724u32]);
                ok(cl.enqueue(kernel, &[], global, local));
                assert_eq!(cl.read::<u32>(out), vec![8; count], "{global:?} {wait}");
            }
        }
    });
}

#[test]
fn launches_in_any_order_keep_their_arrays_apart() {
    run(|cl| {
        let queues = [0, 0, CL_QUEUE_OUT_OF_ORDER_EXEC_MODE_ENABLE].map(|kind| Cl {
            queue: cl.new_queue(kind),
            ..*cl
        });
        let kernels = [("uchar", 20_001), ("short", 30_000), ("ulong", 5_000)]
            .map(|(ty, count)| marks(cl, ty, count, ""));
        let outs: Vec<cl_mem> = (0..27).map(|_| cl.buffer(&[0u32; 300])).collect();
        for (index, out) in outs.iter().enumerate() {
            queues[index % 3].launch(kernels[index / 3 % 3], &[out, &700u32], &[300]);
        }
        queues.iter().for_each(Cl::finish);
        for out in outs {
            assert_eq!(cl.read::<u32>(out), [8; 300]);
        }
    });
}

#[test]
fn an_array_counts_once_however_often_its_function_is_called() {
    let source = "
        uint echo(private uint *from, uint at) {
            uint large[100000];
            large[at] = from[at & 1];
            large[at + 1] = 1;
            return large[at + (at >> 20)];
        }
        kernel void f(global uint *p) {
            uint a[2] = {p[0], 2}, b[2] = {p[1], 4}, c[2] = {p[2], 6};
            p[0] = echo(a, p[3]) + echo(b, p[3] + 1) + echo(c, p[3] + 2) + echo(a, p[3] + 3);
        }";
    run(|cl| {
        let buffer = cl.buffer(&[10u32, 300, 5000, 99_990]);
        cl.launch(cl.kernel(source, "f"), &[&buffer], &[1]);
        assert_eq!(cl.read::<u32>(buffer)[0], 10 + 4 + 5000 + 2);
    });
}

#[test]
fn more_than_the_stated_size_is_refused() {
    let source = "kernel void f(global uint *p) {
        uint a[65536], b[65537];
        a[p[0]] = 1, b[p[1]] = 2;
        p[0] = a[p[2]] + b[p[3]];
    }";
    run(|cl| {
        let kernel = cl.kernel(source, "f");
        cl.set_arguments(kernel, &[&cl.buffer(&[0u32; 4])]);
        assert_eq!(cl.enqueue(kernel, &[], &[1], &[]), CL_OUT_OF_RESOURCES);
    });
}

/// The `goto` makes a dispatch loop. It is large and has many small arrays, so that these and the
/// values that pass between its segments all move to the buffer.
#[test]
fn a_crowded_dispatch_loop_keeps_each_work_items_values() {
    let source = "
        #define TIMES4(code) code code code code
        #define STEP { uint a[64]; a[at] = x; x = a[again] * 3 + round; if (x % 5 == 0) p[id] ^= x; }
        kernel void f(global uint *p, uint at, uint again) {
            uint id = get_global_id(0), x = id, round = 0;
            ulong sum = 0;
            if (id & 1) goto middle;
            do {
                sum = sum * 0x100000001 + x + p[id];
            middle:
                TIMES4(TIMES4(TIMES4(STEP STEP)))
            } while (++round < id % 4);
            p[id] += sum >> 32;
        }";
    let expected = (0..100u32).map(|id| {
        let (mut x, mut sum, mut out) = (id, 0u64, 0u32);
        for round in 0..(id % 4).max(1) {
            if round > 0 || id % 2 == 0 {
                let added = u64::from(x) + u64::from(out);
                sum = sum.wrapping_mul(0x1_0000_0001).wrapping_add(added);
            }
            for _ in 0..128 {
                x = x.wrapping_mul(3).wrapping_add(round);
                out ^= if x % 5 == 0 { x } else { 0 };
            }
        }
        out.wrapping_add((sum >> 32) as u32)
    });
    Case::default().quirks("+slow_on_crowded_loops").run(|cl| {
        let out = cl.buffer(&[0u32; 100]);
        cl.launch(cl.kernel(source, "f"), &[&out, &41u32, &41u32], &[100]);
        assert_eq!(cl.read::<u32>(out), expected.collect::<Vec<_>>());
    });
}
