//! The origins, sizes, pitches and patterns that commands are given.

use crate::api::prelude::*;
use crate::geometry::{Extent, Layout, Origin};
use crate::runtime::memory::HostPlace;

/// Three coordinates of a parameter called `name`.
///
/// # Safety
///
/// `start` is null or points to three values.
pub unsafe fn coordinates(name: &str, start: *const usize) -> Result<Origin> {
    // SAFETY: the caller's guarantee.
    match unsafe { array(start, 3) } {
        &[x, y, z] => Ok([x, y, z].map(|value| value as u64)),
        _ => bail!(CL_INVALID_VALUE, "{name} is null"),
    }
}

/// The same for a size.
///
/// # Safety
///
/// As for [`coordinates`].
pub unsafe fn region_size(start: *const usize) -> Result<[u64; 3]> {
    // SAFETY: the caller's guarantee.
    let size = unsafe { coordinates("region", start) }?;
    ensure!(!size.contains(&0), CL_INVALID_VALUE, "region is {size:?}");
    Ok(size)
}

/// The pitches for a box of `extent`, where 0 asks for the tightest. Bad ones give `code`.
pub fn pitches(row: usize, slice: usize, extent: Extent, code: cl_int) -> Result<Layout> {
    let or = |given: usize, least: u64| if given == 0 { least } else { given as u64 };
    let row_pitch = or(row, extent.width);
    let least = row_pitch.saturating_mul(extent.rows);
    let slice_pitch = or(slice, least);
    ensure!(
        row_pitch >= extent.width && slice_pitch >= least,
        code,
        "a row pitch of {row} and a slice pitch of {slice} are too small for {} rows of {} bytes",
        extent.rows,
        extent.width
    );
    ensure!(
        (slice_pitch.checked_mul(extent.slices)).is_some_and(|size| size <= i64::MAX as u64),
        code,
        "a row pitch of {row} and a slice pitch of {slice} are too large"
    );
    Ok(Layout {
        offset: 0,
        row_pitch,
        slice_pitch,
    })
}

/// A box of the application's memory.
pub fn host_place(
    start: *const c_void,
    pitches: Layout,
    origin: Origin,
    extent: Extent,
) -> Result<HostPlace> {
    ensure!(!start.is_null(), CL_INVALID_VALUE, "ptr is null");
    let place = HostPlace::new(start.cast(), pitches);
    ensure!(
        place.0.checked_end(origin, extent).is_some(),
        CL_INVALID_VALUE,
        "the host's region passes the end of the address space"
    );
    Ok(place.at(origin))
}

/// A fill's pattern, which must divide `offset` and `size`.
///
/// # Safety
///
/// `start` is null or points to `bytes` bytes.
pub unsafe fn pattern<'a>(
    start: *const c_void,
    bytes: usize,
    offset: usize,
    size: usize,
) -> Result<&'a [u8]> {
    ensure!(!start.is_null(), CL_INVALID_VALUE, "pattern is null");
    ensure!(
        bytes.is_power_of_two() && bytes <= 128,
        CL_INVALID_VALUE,
        "pattern_size {bytes} is not a power of two up to 128"
    );
    ensure!(
        offset.is_multiple_of(bytes) && size.is_multiple_of(bytes),
        CL_INVALID_VALUE,
        "{size} bytes at {offset:#x} are not whole patterns of {bytes}"
    );
    // SAFETY: the caller's guarantee.
    Ok(unsafe { array(start.cast(), bytes) })
}
