//! Finds which optional features a source needs and the device lacks, so that the build log can
//! name them. Clang's own message is only that a name is unknown, since it declares no built-in
//! that the device lacks.
//!
//! It builds the source again with all features on, and then turns them off one by one.

use clast_binary::language::offers;
use clast_binary::target::Target;

/// Copies one feature from the second target to the first.
type Take = fn(&mut Target, &Target);

/// Each comes before the features that it depends on.
const FEATURES: [(&str, Take); 8] = [
    ("__opencl_c_read_write_images", |to, from| {
        to.read_write_images = from.read_write_images;
    }),
    ("__opencl_c_images", |to, from| to.images = from.images),
    ("cl_khr_int64_base_atomics", |to, from| {
        to.int64_atomics = from.int64_atomics;
    }),
    ("cl_khr_fp16", |to, from| to.half = from.half),
    ("cl_khr_fp64", |to, from| to.double = from.double),
    ("__opencl_c_kernel_clock_scope_device", |to, from| {
        to.device_clock = from.device_clock;
    }),
    ("__opencl_c_kernel_clock_scope_sub_group", |to, from| {
        to.sub_group_clock = from.sub_group_clock;
    }),
    ("__opencl_c_subgroups", |to, from| {
        to.sub_group_size = from.sub_group_size;
    }),
];

/// The features that `target` must gain for `builds` to hold. Empty if no features would do.
pub fn needed(target: &Target, builds: impl Fn(&Target) -> bool) -> Vec<&'static str> {
    let mut lacking = FEATURES.to_vec();
    lacking.retain(|(name, _)| !offers(target, name));
    let mut enough = target.clone();
    (lacking.iter()).for_each(|(_, take)| take(&mut enough, &Target::full()));
    if lacking.is_empty() || !builds(&enough) {
        return Vec::new();
    }
    lacking.retain(|(_, take)| {
        let mut less = enough.clone();
        take(&mut less, target);
        let is_needed = less == *target || !builds(&less);
        if !is_needed {
            enough = less;
        }
        is_needed
    });
    lacking.into_iter().map(|(name, _)| name).collect()
}
