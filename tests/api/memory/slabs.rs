//! Buffers that are parts of one Vulkan buffer, as on NVIDIA's driver.

use super::*;

#[test]
fn buffers_in_slabs_keep_to_their_own_bytes() {
    Case::default()
        .quirks("+slow_without_dedicated_memory")
        .run(|cl| {
            let source =
                "kernel void mark(global uint *words, uint last) { words[last] = ~words[0]; }";
            let (mark, mut random) = (cl.kernel(source, "mark"), fastrand::Rng::with_seed(1));
            let mut live = Vec::new();
            for tag in 0..120u32 {
                // Most share a slab, and some need a new one or one of their own.
                let words = 2 + (random.usize(..12 << 20) >> random.u32(..20));
                let buffer = new_buffer(cl, 0, 4 * words, null_mut()).unwrap();
                let (queue, pattern, size) = (cl.queue, (&raw const tag).cast(), 4 * words);
                ok(enqueue!(clEnqueueFillBuffer(
                    queue, buffer, pattern, 4, 0, size
                )));
                cl.launch(mark, &[&buffer, &(words as u32 - 1)], &[1]);
                live.push((buffer, words, tag));
                while live.len() > random.usize(..40) {
                    let (buffer, words, tag) = live.swap_remove(random.usize(..live.len()));
                    for (index, expected) in [(0, tag), (words / 2 - 1, tag), (words - 1, !tag)] {
                        let mut word = 0u32;
                        let to = (&raw mut word).cast();
                        ok(enqueue!(clEnqueueReadBuffer(
                            queue,
                            buffer,
                            CL_TRUE,
                            4 * index,
                            4,
                            to
                        )));
                        assert_eq!(word, expected, "word {index} of {words}");
                    }
                    ok(unsafe { clReleaseMemObject(buffer) });
                }
            }
        });
}
