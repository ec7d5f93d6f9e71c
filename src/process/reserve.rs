//! The library's allocator: the C library's heap, and a reserve for when that is exhausted.
//!
//! Rust ends the process when an allocation fails. Here it is served from the reserve instead, so a
//! call that has begun can finish, as can clast's own threads. New work is then refused until the
//! heap has room again. The reserve takes address space, but no memory until it is used.

use std::alloc::{GlobalAlloc, Layout, System};
use std::mem::MaybeUninit;
use std::ptr::{NonNull, null_mut};
use std::sync::atomic::{AtomicBool, Ordering::Relaxed};
use std::sync::{Mutex, PoisonError};

use linked_list_allocator::Heap;

const RESERVE_BYTES: usize = 32 << 20;

/// What the heap must be able to give to count as having room.
const ROOM_BYTES: usize = 16 << 10;

static mut BYTES: MaybeUninit<[u8; RESERVE_BYTES]> = MaybeUninit::uninit();
static RESERVE: Mutex<Heap> = Mutex::new(Heap::empty());
/// An allocation has failed, and the heap has not been seen to have room since.
static HAS_FAILED: AtomicBool = AtomicBool::new(false);

#[global_allocator]
static ALLOCATOR: WithReserve<System> = WithReserve(System);

/// Whether new work should be refused: an allocation has failed, and the heap has not recovered. If
/// much of the reserve is in use, it has recovered only once it can give as much again.
#[inline]
pub fn is_short() -> bool {
    #[cold]
    fn is_still_short() -> bool {
        // A list that has grown into the reserve may stay there, and must be able to double.
        let lent = with_reserve(|reserve| reserve.used());
        let is_short = !heap_has_room() || (lent > RESERVE_BYTES / 8 && !heap_has(lent));
        HAS_FAILED.store(is_short, Relaxed);
        is_short
    }
    HAS_FAILED.load(Relaxed) && is_still_short()
}

/// Whether the C library can make a few small allocations of its own on this thread.
pub fn heap_has_room() -> bool {
    heap_has(ROOM_BYTES)
}

pub fn heap_has(bytes: usize) -> bool {
    // SAFETY: the block is freed once, and never used.
    unsafe {
        let block = std::hint::black_box(libc::malloc(bytes));
        libc::free(block);
        !block.is_null()
    }
}

fn with_reserve<T>(work: impl FnOnce(&mut Heap) -> T) -> T {
    super::without_forks(|| {
        let mut reserve = RESERVE.lock().unwrap_or_else(PoisonError::into_inner);
        if reserve.size() == 0 {
            // SAFETY: this happens once, and nothing else touches the bytes.
            unsafe { reserve.init((&raw mut BYTES).cast(), RESERVE_BYTES) };
        }
        work(&mut reserve)
    })
}

/// No request gets over half of what is left, so a large one cannot starve the small ones.
#[cold]
fn lend(layout: Layout) -> *mut u8 {
    HAS_FAILED.store(true, Relaxed);
    let lent = with_reserve(|reserve| {
        let may_have = layout.size() <= reserve.free() / 2;
        may_have.then(|| reserve.allocate_first_fit(layout).ok())?
    });
    lent.map_or(null_mut(), NonNull::as_ptr)
}

#[inline]
fn is_lent(block: *mut u8) -> bool {
    block.addr().wrapping_sub((&raw const BYTES).addr()) < RESERVE_BYTES
}

struct WithReserve<A>(A);

// SAFETY: each block goes back to where it came from, which its address tells.
unsafe impl<A: GlobalAlloc> GlobalAlloc for WithReserve<A> {
    #[inline]
    unsafe fn alloc(&self, layout: Layout) -> *mut u8 {
        // SAFETY: the caller's guarantee.
        let block = unsafe { self.0.alloc(layout) };
        if block.is_null() { lend(layout) } else { block }
    }

    #[inline]
    unsafe fn alloc_zeroed(&self, layout: Layout) -> *mut u8 {
        // SAFETY: the caller's guarantee, and a lent block has the layout's size.
        unsafe {
            let mut block = self.0.alloc_zeroed(layout);
            if block.is_null() {
                block = lend(layout);
                if !block.is_null() {
                    block.write_bytes(0, layout.size());
                }
            }
            block
        }
    }

    #[inline]
    unsafe fn dealloc(&self, block: *mut u8, layout: Layout) {
        // SAFETY: the caller's guarantee.
        unsafe {
            if is_lent(block) {
                with_reserve(|reserve| reserve.deallocate(NonNull::new_unchecked(block), layout));
            } else {
                self.0.dealloc(block, layout);
            }
        }
    }

    #[inline]
    unsafe fn realloc(&self, block: *mut u8, layout: Layout, size: usize) -> *mut u8 {
        // SAFETY: the caller's guarantee, and both blocks hold what is copied.
        unsafe {
            if !is_lent(block)
                && let Some(resized) = NonNull::new(self.0.realloc(block, layout, size))
            {
                return resized.as_ptr();
            }
            let moved = self.alloc(Layout::from_size_align_unchecked(size, layout.align()));
            if !moved.is_null() {
                moved.copy_from_nonoverlapping(block, size.min(layout.size()));
                self.dealloc(block, layout);
            }
            moved
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    /// A heap that has nothing larger than this.
    struct AtMost(usize);

    // SAFETY: it is the system's allocator, and may fail like that.
    unsafe impl GlobalAlloc for AtMost {
        unsafe fn alloc(&self, layout: Layout) -> *mut u8 {
            match layout.size() <= self.0 {
                // SAFETY: the caller's guarantee.
                true => unsafe { System.alloc(layout) },
                false => null_mut(),
            }
        }

        unsafe fn dealloc(&self, block: *mut u8, layout: Layout) {
            // SAFETY: the caller's guarantee.
            unsafe { System.dealloc(block, layout) }
        }
    }

    #[test]
    fn blocks_move_between_the_heap_and_the_reserve_with_their_contents() {
        let allocator = WithReserve(AtMost(100));
        let layout = |size| Layout::from_size_align(size, 64).unwrap();
        // SAFETY: each block is used within its size, and given back with its layout.
        unsafe {
            let (mut block, mut size) = (allocator.alloc(layout(50)), 50);
            block.write_bytes(7, size);
            for (next, lent) in [(90, false), (5000, true), (200, true), (60, false)] {
                (block, size) = (allocator.realloc(block, layout(size), next), next);
                assert_eq!((is_lent(block), block.addr() % 64), (lent, 0));
                assert_eq!(std::slice::from_raw_parts(block, 50), [7; 50]);
            }
            allocator.dealloc(block, layout(size));

            let zeros = allocator.alloc_zeroed(layout(200));
            assert_eq!(std::slice::from_raw_parts(zeros, 200), [0; 200]);
            allocator.dealloc(zeros, layout(200));
            assert!(allocator.alloc(layout(RESERVE_BYTES / 2 + 1)).is_null());
        }
        assert_eq!(with_reserve(|reserve| reserve.used()), 0);
        assert!(!is_short());
    }
}
