//! The order of the locks. A thread takes them from the top of the table down, which debug builds
//! assert, and calls the application only when it holds none.
//!
//! The gate (`vulkan::gate`) comes before them all. So do the locks of an OpenCL object's own
//! fields, such as a kernel's arguments. Any other lock is held only to change a value, with no
//! other taken meanwhile.

use std::cell::Cell;
use std::marker::PhantomData;

use parking_lot::lock_api::{self, GuardNoSend, RawMutex, RawMutexTimed};

macro_rules! ranks {
    ($($(#[doc = $guards:literal])+ $name:ident,)*) => {
        enum Level {
            $($name,)*
        }

        const NAMES: &[&str] = &[$(stringify!($name)),*];

        pub mod rank {$(
            $(#[doc = $guards])+
            pub struct $name;

            impl super::Rank for $name {
                const LEVEL: u32 = super::Level::$name as u32;
            }
        )*}
    };
}

ranks! {
    /// The list of engines.
    Engines,
    /// A semaphore's signals and waits.
    Semaphore,
    /// A scheduler's streams, ready commands and workers.
    Scheduler,
    /// One command's stage, and who waits for it.
    Progress,
    /// A source's unreported failure.
    Failure,
    /// The callbacks that have yet to run.
    Callbacks,
    /// The threads that wait for a tally.
    Tally,
    /// Whether one sleeping thread has been woken.
    Signal,
    /// An engine's Vulkan device, while it is made or entered.
    Device,
    /// The list of Vulkan devices.
    Devices,
    /// The Vulkan command buffer of a run of recorded launches.
    Recording,
    /// Where a memory object's bytes are.
    Storage,
    /// The Vulkan image that stands for an image over a buffer.
    Mirror,
    /// One of a shader's pipelines, while it is made.
    Pipelines,
    /// Any `PerDevice`, while its value is found or made.
    PerDevice,
    /// Where the values of a program's variables are.
    Variables,
    /// The list of variables that kernels may have changed.
    ChangingVariables,
    /// A device's pipeline for copies, while it is made.
    Copier,
    /// A stream's batches.
    Stream,
    /// A Vulkan queue.
    VulkanQueue,
    /// A pipeline's times.
    Cost,
    /// A device's clock.
    Clock,
    /// A device's table of objects.
    Objects,
    /// The unused end of a block of staging memory.
    Scratch,
    /// A device's memory.
    Heap,
}

pub trait Rank: 'static {
    const LEVEL: u32;
}

/// `parking_lot`'s mutex, with a rank.
pub type Mutex<T, R> = lock_api::Mutex<Ranked<R>, T>;

thread_local! {
    /// One bit for each rank. It has no destructor, so it works in a thread that is being torn down.
    static HELD: Cell<u32> = const { Cell::new(0) };
}

/// Notes that this thread is about to wait for a lock of this rank.
pub fn take<R: Rank>() {
    if cfg!(debug_assertions) {
        let held = HELD.get();
        assert!(
            held >> R::LEVEL == 0,
            "the {} lock is taken under the {} lock",
            NAMES[R::LEVEL as usize],
            NAMES[held.ilog2() as usize]
        );
    }
    note::<R>();
}

fn note<R: Rank>() {
    if cfg!(debug_assertions) {
        HELD.set(HELD.get() | 1 << R::LEVEL);
    }
}

pub fn give_back<R: Rank>() {
    if cfg!(debug_assertions) {
        HELD.set(HELD.get() & !(1 << R::LEVEL));
    }
}

/// For a thread that is about to call the application.
pub fn assert_none_held() {
    debug_assert!(
        HELD.get() == 0,
        "the {} lock is held",
        NAMES[HELD.get().ilog2() as usize]
    );
}

pub struct Ranked<R>(parking_lot::RawMutex, PhantomData<fn() -> R>);

impl<R: Rank> Ranked<R> {
    /// An attempt cannot wait for ever, so it may come in any order.
    fn attempted(is_locked: bool) -> bool {
        if is_locked {
            note::<R>();
        }
        is_locked
    }
}

// SAFETY: every call is passed on to a mutex.
unsafe impl<R: Rank> RawMutex for Ranked<R> {
    const INIT: Self = Self(RawMutex::INIT, PhantomData);

    type GuardMarker = GuardNoSend;

    fn lock(&self) {
        take::<R>();
        self.0.lock();
    }

    fn try_lock(&self) -> bool {
        Self::attempted(self.0.try_lock())
    }

    unsafe fn unlock(&self) {
        give_back::<R>();
        // SAFETY: the caller holds the lock.
        unsafe { self.0.unlock() };
    }
}

// SAFETY: as for `RawMutex`.
unsafe impl<R: Rank> RawMutexTimed for Ranked<R> {
    type Duration = std::time::Duration;
    type Instant = std::time::Instant;

    fn try_lock_for(&self, timeout: Self::Duration) -> bool {
        Self::attempted(self.0.try_lock_for(timeout))
    }

    fn try_lock_until(&self, deadline: Self::Instant) -> bool {
        Self::attempted(self.0.try_lock_until(deadline))
    }
}

#[cfg(all(test, debug_assertions))]
mod tests {
    use super::*;

    #[test]
    #[should_panic(expected = "the Engines lock is taken under the Device lock")]
    fn only_the_declared_order_passes() {
        let first = Mutex::<(), rank::Engines>::default();
        let second = Mutex::<(), rank::Device>::default();
        drop((first.lock(), second.lock()));
        assert_none_held();
        drop((second.lock(), first.lock()));
    }
}
