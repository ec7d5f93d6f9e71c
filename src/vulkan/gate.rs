//! The gate that every thread passes to use Vulkan, and that the exit guard closes.
//!
//! Once the process is exiting, the Vulkan driver's exit handlers may run at any moment on the
//! exiting thread, so the other threads are held here. Normally the process ends around them. If it
//! is still alive after [`GRACE`], the exiting thread is waiting for one of them, and they go on.

use std::cell::Cell;
use std::marker::PhantomData;
use std::sync::atomic::Ordering::SeqCst;
use std::sync::atomic::{AtomicU64, AtomicUsize};
use std::time::{Duration, Instant};

use super::milestone::Milestone;
use super::{Error, Result};
use crate::process::is_forked_child;
use crate::trace::now;

const GRACE: Duration = Duration::from_millis(500);
const POLL: Duration = Duration::from_millis(1);

/// The threads that hold a [`Pass`].
static INSIDE: AtomicUsize = AtomicUsize::new(0);
/// When threads other than the exiting one may enter, by [`now`].
static OPENS_AT: AtomicU64 = AtomicU64::new(0);

// None has a destructor, so they work in a thread that is being torn down.
thread_local! {
    static PASSES: Cell<usize> = const { Cell::new(0) };
    static HAS_ENTERED: Cell<bool> = const { Cell::new(false) };
    static EXITING: Cell<bool> = const { Cell::new(false) };
}

/// While a thread holds one, the exit guard destroys nothing.
pub struct Pass(PhantomData<*const ()>);

impl Drop for Pass {
    fn drop(&mut self) {
        if PASSES.replace(PASSES.get() - 1) == 1 {
            Milestone::Progress.reached();
            INSIDE.fetch_sub(1, SeqCst);
        }
    }
}

/// A pass, unless getting one would block or fail.
pub fn try_enter() -> Option<Pass> {
    if is_forked_child() {
        return None;
    }
    let outermost = PASSES.replace(PASSES.get() + 1) == 0;
    let pass = Pass(PhantomData);
    if outermost {
        if !HAS_ENTERED.replace(true) {
            Milestone::Thread.reached();
        }
        INSIDE.fetch_add(1, SeqCst);
        if closed() {
            return None;
        }
    }
    Some(pass)
}

pub fn enter() -> Result<Pass> {
    loop {
        if let Some(pass) = try_enter() {
            return Ok(pass);
        }
        if is_forked_child() {
            return Err(Error::Unavailable("the process was forked after first use"));
        }
        linger();
    }
}

/// Holds this thread while another is ending the process. A wait that the exit guard has ended
/// calls this, lest its caller run on into a second `exit`.
pub fn linger() {
    while PASSES.get() == 0 && closed() {
        std::thread::sleep(POLL);
    }
}

pub fn is_exiting_thread() -> bool {
    EXITING.get()
}

fn closed() -> bool {
    let opens_at = OPENS_AT.load(SeqCst);
    opens_at != 0 && !EXITING.get() && now() < opens_at
}

/// Proof that no other thread can newly enter.
pub struct Closed(());

impl Closed {
    pub fn close() -> Self {
        EXITING.set(true);
        OPENS_AT.store(u64::MAX, SeqCst);
        Self(())
    }

    /// Waits until `deadline` for every pass to be given back, and says whether they were. This
    /// thread has one only if it called `exit` from inside Vulkan.
    pub fn wait_until_empty(&self, deadline: Instant) -> bool {
        while INSIDE.load(SeqCst) != 0 {
            if PASSES.get() != 0 || Instant::now() >= deadline {
                return false;
            }
            std::thread::sleep(POLL);
        }
        true
    }
}

impl Drop for Closed {
    fn drop(&mut self) {
        OPENS_AT.store(now() + GRACE.as_nanos() as u64, SeqCst);
    }
}
