//! Thread-local storage that neither ends the process nor waits for the dynamic loader.
//!
//! glibc allocates a library's thread-local variables at each thread's first use of them, and a
//! record for each of their destructors. It ends the process if it cannot. It also takes the dynamic
//! loader's lock for each destructor, and a plug-in that holds that lock may be waiting for the
//! thread. So a thread is [`prepare`]d first, and clast keeps its destructors itself.

use std::cell::RefCell;
use std::ffi::{c_int, c_void};
use std::mem::ManuallyDrop;
use std::sync::LazyLock;

use super::reserve;

type Destructor = unsafe extern "C" fn(*mut c_void);

thread_local! {
    static DESTRUCTORS: RefCell<ManuallyDrop<Vec<(Destructor, *mut c_void)>>> =
        const { RefCell::new(ManuallyDrop::new(Vec::new())) };
}

/// It has a value in each prepared thread. There is none if the process has used up its keys.
static KEY: LazyLock<Option<libc::pthread_key_t>> = LazyLock::new(|| {
    extern "C" fn thread_ends(_: *mut c_void) {
        while let Some((destructor, object)) = DESTRUCTORS.with_borrow_mut(|all| all.pop()) {
            // SAFETY: it was registered to be called like this when the thread ends.
            unsafe { destructor(object) };
        }
        DESTRUCTORS.with_borrow_mut(|all| all.shrink_to_fit());
    }
    let mut key = 0;
    // SAFETY: the library is never unloaded, so the destructor stays callable.
    (unsafe { libc::pthread_key_create(&mut key, Some(thread_ends)) } == 0).then_some(key)
});

/// Gives this thread its variables, and says whether there was memory for them. No thread-local
/// variable may be used until it has succeeded.
#[inline]
#[must_use]
pub fn prepare() -> bool {
    // SAFETY: the key is never deleted.
    let is_marked = |key| !unsafe { libc::pthread_getspecific(key) }.is_null();
    KEY.is_some_and(is_marked) || {
        let has_room = reserve::heap_has_room();
        if has_room {
            mark();
        }
        has_room
    }
}

#[cold]
#[inline(never)]
fn mark() {
    let variables = DESTRUCTORS.with(std::ptr::from_ref);
    // SAFETY: the key is never deleted, and its value is never followed.
    KEY.map(|key| unsafe { libc::pthread_setspecific(key, variables.cast()) });
}

/// `build.rs` leads the standard library's calls of `__cxa_thread_atexit_impl` here.
#[unsafe(no_mangle)]
unsafe extern "C" fn __wrap___cxa_thread_atexit_impl(
    destructor: Destructor,
    object: *mut c_void,
    _library: *mut c_void,
) -> c_int {
    DESTRUCTORS.with_borrow_mut(|all| all.push((destructor, object)));
    mark();
    0
}

std::arch::global_asm!(".hidden __wrap___cxa_thread_atexit_impl");

/// Has `exit` call the function before any exit handler, if this is the thread that calls it. This
/// takes the dynamic loader's lock, and does nothing where the heap is exhausted.
pub fn before_exit_handlers(function: extern "C" fn(*mut c_void)) {
    type Register = unsafe extern "C" fn(Destructor, *mut c_void, *mut c_void) -> c_int;
    if !reserve::heap_has_room() {
        return;
    }
    // SAFETY: the C library's function has this type. This library is never unloaded.
    unsafe {
        let found = libc::dlsym(libc::RTLD_DEFAULT, c"__cxa_thread_atexit_impl".as_ptr());
        if let Some(register) = std::mem::transmute::<*mut c_void, Option<Register>>(found) {
            register(function, std::ptr::null_mut(), function as _);
        }
    }
}

/// Whether the process has never had another thread.
pub fn is_the_only_one() -> bool {
    unsafe extern "C" {
        static mut __libc_single_threaded: u8;
    }
    // SAFETY: the C library changes it only while the process has one thread.
    unsafe { __libc_single_threaded != 0 }
}
