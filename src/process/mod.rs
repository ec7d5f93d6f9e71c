//! The state of the application's process that the driver must respect.

pub mod descriptor;
pub mod reserve;
pub mod thread;

use std::fs::File;
use std::mem::MaybeUninit;
use std::os::fd::AsRawFd;
use std::os::unix::fs::OpenOptionsExt;
use std::sync::Once;
use std::sync::atomic::{AtomicBool, Ordering};

static FORKED: AtomicBool = AtomicBool::new(false);
/// Held during a fork, and during work that a fork must not cut short. It is a bare flag, which a
/// child can release, unlike a mutex.
static FORK_LOCK: AtomicBool = AtomicBool::new(false);

extern "C" fn lock_forks() {
    while FORK_LOCK.swap(true, Ordering::Acquire) {
        std::thread::yield_now();
    }
}

extern "C" fn unlock_forks() {
    FORK_LOCK.store(false, Ordering::Release);
}

/// Does brief work that a fork must not cut short, on one thread at a time. It must not allocate.
pub fn without_forks<T>(work: impl FnOnce() -> T) -> T {
    struct Unlock;
    impl Drop for Unlock {
        fn drop(&mut self) {
            unlock_forks();
        }
    }
    lock_forks();
    let _unlock = Unlock;
    work()
}

/// Registers an exit handler. A child that was forked meanwhile would inherit the C library's lock
/// on the handlers, and never get out of `exit`.
pub fn at_exit(handler: extern "C" fn()) {
    // SAFETY: the library is never unloaded, so the handler stays callable.
    without_forks(|| unsafe { libc::atexit(handler) });
}

/// From now on, a child that the process forks knows that it is one. Such a child has the driver's
/// locks and Vulkan objects but none of their threads, so it must leave them alone.
pub fn watch_forks() {
    extern "C" fn in_child() {
        FORKED.store(true, Ordering::Relaxed);
        unlock_forks();
    }
    static WATCH: Once = Once::new();
    WATCH.call_once(|| {
        // SAFETY: the handlers are async-signal-safe, and the library is never unloaded.
        unsafe { libc::pthread_atfork(Some(lock_forks), Some(unlock_forks), Some(in_child)) };
    });
}

#[inline]
pub fn is_forked_child() -> bool {
    FORKED.load(Ordering::Relaxed)
}

/// Occupies the standard streams that the application has closed, until the result is dropped. A
/// file opened in one's place would receive what is printed, and lavapipe keeps device memory in a
/// file. Reading or writing a placeholder fails as on a closed stream.
#[must_use]
pub fn occupy_closed_streams() -> Vec<File> {
    let mut options = File::options();
    options.read(true).custom_flags(libc::O_PATH);
    std::iter::from_fn(|| options.open("/").ok())
        .take_while(|file| file.as_raw_fd() <= libc::STDERR_FILENO)
        .collect()
}

/// Blocks the signals that are sent to the process until it is dropped. Threads started meanwhile
/// inherit that, and so never take a signal that is meant for the application.
pub struct BlockedSignals {
    before: libc::sigset_t,
}

impl BlockedSignals {
    /// The signals that a thread's own faults raise, which the application's handlers expect to see.
    const FAULTS: [libc::c_int; 5] = [
        libc::SIGSEGV,
        libc::SIGBUS,
        libc::SIGFPE,
        libc::SIGILL,
        libc::SIGSYS,
    ];

    pub fn enter() -> Self {
        let (mut blocked, mut before) = (MaybeUninit::zeroed(), MaybeUninit::zeroed());
        // SAFETY: both sets start as zeros, which is a valid set.
        let before = unsafe {
            libc::sigfillset(blocked.as_mut_ptr());
            for signal in Self::FAULTS {
                libc::sigdelset(blocked.as_mut_ptr(), signal);
            }
            libc::pthread_sigmask(libc::SIG_BLOCK, blocked.as_ptr(), before.as_mut_ptr());
            before.assume_init()
        };
        Self { before }
    }
}

impl Drop for BlockedSignals {
    fn drop(&mut self) {
        // SAFETY: the set is the one that this thread had.
        unsafe { libc::pthread_sigmask(libc::SIG_SETMASK, &self.before, std::ptr::null_mut()) };
    }
}

/// Holds off `pthread_cancel` until it is dropped. Cancellation unwinds the stack from inside a
/// system call, which neither the Vulkan driver nor `catch_unwind` survives.
pub struct Uncancellable {
    before: libc::c_int,
}

unsafe extern "C" {
    fn pthread_setcancelstate(state: libc::c_int, before: &mut libc::c_int) -> libc::c_int;
}

impl Uncancellable {
    const PTHREAD_CANCEL_DISABLE: libc::c_int = 1;

    #[inline]
    pub fn enter() -> Self {
        let mut before = 0;
        // SAFETY: the call changes only this thread's state.
        unsafe { pthread_setcancelstate(Self::PTHREAD_CANCEL_DISABLE, &mut before) };
        Self { before }
    }
}

impl Drop for Uncancellable {
    #[inline]
    fn drop(&mut self) {
        // SAFETY: the state is the one that this thread had, and the call is no cancellation point.
        unsafe { pthread_setcancelstate(self.before, &mut 0) };
    }
}

/// Gives the thread the default floating-point mode until it is dropped, and then the
/// application's again. Vulkan drivers assume that exceptions are masked, and loading one that was
/// built with fast math turns on flush-to-zero.
pub struct DefaultFloatMode {
    saved: float_control::Word,
}

impl DefaultFloatMode {
    #[inline]
    pub fn enter() -> Self {
        let saved = float_control::get();
        if (saved ^ float_control::DEFAULT) & float_control::MODE != 0 {
            float_control::set(float_control::DEFAULT);
        }
        Self { saved }
    }
}

impl Drop for DefaultFloatMode {
    #[inline]
    fn drop(&mut self) {
        if float_control::get() != self.saved {
            float_control::set(self.saved);
        }
    }
}

#[cfg(target_arch = "x86_64")]
mod float_control {
    use std::arch::asm;

    pub type Word = u32;
    pub const DEFAULT: Word = 0x1f80;
    /// The other bits are exception flags.
    pub const MODE: Word = !0x3f;

    #[inline]
    pub fn get() -> Word {
        let mut word = 0;
        // SAFETY: stores MXCSR in a local variable.
        unsafe { asm!("stmxcsr [{}]", in(reg) &raw mut word, options(nostack, preserves_flags)) };
        word
    }

    #[inline]
    pub fn set(word: Word) {
        // SAFETY: the value is the default, or the one that the thread came with.
        unsafe { asm!("ldmxcsr [{}]", in(reg) &raw const word, options(nostack, readonly)) };
    }
}

#[cfg(target_arch = "aarch64")]
mod float_control {
    use std::arch::asm;

    pub type Word = u64;
    pub const DEFAULT: Word = 0;
    pub const MODE: Word = !0;

    #[inline]
    pub fn get() -> Word {
        let word;
        // SAFETY: reads FPCR.
        unsafe { asm!("mrs {}, fpcr", out(reg) word, options(nomem, nostack, preserves_flags)) };
        word
    }

    #[inline]
    pub fn set(word: Word) {
        // SAFETY: the value is the default, or the one that the thread came with.
        unsafe { asm!("msr fpcr, {}", in(reg) word, options(nomem, nostack)) };
    }
}
