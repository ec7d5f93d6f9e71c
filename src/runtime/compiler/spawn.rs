//! Starts the compiler so that the application never notices: it is not the application's child,
//! and no `SIGCHLD` is raised.
//!
//! A short-lived clone of the calling thread spawns it and ends, which leaves the compiler to
//! `init`. The clone has no exit signal, so an ordinary `wait` does not see it either.

use std::ffi::{CString, c_char, c_int, c_void};
use std::fs::OpenOptions;
use std::io::{self, PipeReader};
use std::mem::MaybeUninit;
use std::os::fd::{AsRawFd, OwnedFd};
use std::os::unix::ffi::OsStrExt;
use std::os::unix::net::UnixStream;
use std::path::Path;
use std::ptr::{null, null_mut};

use clast_binary::protocol::SERVE_ARGUMENT;

const STACK_BYTES: usize = 64 << 10;

/// Starts the compiler at `path`, and returns the connection to it and its standard error.
pub fn start(path: &Path) -> io::Result<(UnixStream, PipeReader)> {
    let (ours, theirs) = UnixStream::pair()?;
    let (ours, theirs) = (above_stdio(ours)?, above_stdio(theirs)?);
    let (reader, writer) = io::pipe()?;
    let (reader, writer) = (above_stdio(reader)?, above_stdio(writer)?);
    let null = above_stdio(OpenOptions::new().write(true).open("/dev/null")?)?;
    spawn_orphan(path, [&theirs, &null, &writer])?;
    Ok((ours.into(), reader.into()))
}

/// Where the application has closed its standard streams, a new descriptor takes the place of one,
/// and would receive what the application prints.
fn above_stdio(descriptor: impl Into<OwnedFd>) -> io::Result<OwnedFd> {
    descriptor.into().try_clone()
}

/// C strings, and the array of them that ends with a null pointer.
struct Strings {
    pointers: Vec<*mut c_char>,
    _owned: Vec<CString>,
}

impl Strings {
    fn new(strings: impl IntoIterator<Item = Vec<u8>>) -> io::Result<Self> {
        let owned: Vec<_> = strings
            .into_iter()
            .map(CString::new)
            .collect::<Result<_, _>>()?;
        let pointers = owned.iter().map(|string| string.as_ptr().cast_mut());
        Ok(Self {
            pointers: pointers.chain([null_mut()]).collect(),
            _owned: owned,
        })
    }
}

/// What makes three descriptors a new program's standard streams.
struct Redirections(Box<libc::posix_spawn_file_actions_t>);

impl Redirections {
    fn new(streams: [&OwnedFd; 3]) -> io::Result<Self> {
        let mut actions = Box::new_uninit();
        // SAFETY: the first call initializes the list, which never moves, and the others add to it.
        unsafe {
            outcome(libc::posix_spawn_file_actions_init(actions.as_mut_ptr()))?;
            let mut this = Self(actions.assume_init());
            for (to, from) in (0..).zip(streams.map(AsRawFd::as_raw_fd)) {
                outcome(libc::posix_spawn_file_actions_adddup2(
                    &mut *this.0,
                    from,
                    to,
                ))?;
            }
            Ok(this)
        }
    }
}

impl Drop for Redirections {
    fn drop(&mut self) {
        // SAFETY: the list is initialized, and not used again.
        unsafe { libc::posix_spawn_file_actions_destroy(&mut *self.0) };
    }
}

fn outcome(code: c_int) -> io::Result<()> {
    match code {
        0 => Ok(()),
        _ => Err(io::Error::from_raw_os_error(code)),
    }
}

/// All that the clone needs, made beforehand.
struct Spawn {
    arguments: Strings,
    environment: Strings,
    redirections: Redirections,
}

/// The clone shares the process's memory, but the C library does not know it as a thread. So it
/// allocates nothing, takes no lock and cannot panic. Its status is the error number, since an
/// emulator gives it only a copy of the memory.
extern "C" fn in_clone(spawn: *mut c_void) -> c_int {
    // SAFETY: this is the `Spawn` of `spawn_orphan`, whose thread sleeps until the clone has ended.
    // Its arrays end with null, and `posix_spawnp` only makes system calls.
    unsafe {
        let spawn = &*spawn.cast::<Spawn>();
        let arguments = spawn.arguments.pointers.as_ptr();
        let environment = spawn.environment.pointers.as_ptr();
        let actions = &*spawn.redirections.0;
        libc::posix_spawnp(&mut 0, *arguments, actions, null(), arguments, environment)
    }
}

fn spawn_orphan(path: &Path, streams: [&OwnedFd; 3]) -> io::Result<()> {
    let variables = std::env::vars_os().filter(|(name, _)| name != "LD_PRELOAD");
    let variables = variables.map(|(name, value)| [name.as_bytes(), value.as_bytes()].join(&b'='));
    let mut spawn = Spawn {
        arguments: Strings::new([path.as_os_str().as_bytes().into(), SERVE_ARGUMENT.into()])?,
        environment: Strings::new(variables)?,
        redirections: Redirections::new(streams)?,
    };
    let mut stack: Vec<u128> = Vec::with_capacity(STACK_BYTES / size_of::<u128>());
    let top = stack.spare_capacity_mut().as_mut_ptr_range().end;
    let (mut all, mut before) = (MaybeUninit::uninit(), MaybeUninit::uninit());

    // SAFETY: the clone borrows this thread's memory and thread-local storage while `CLONE_VFORK`
    // keeps the thread asleep, and no signal handler of the application can run in it.
    unsafe {
        libc::sigfillset(all.as_mut_ptr());
        libc::pthread_sigmask(libc::SIG_SETMASK, all.as_ptr(), before.as_mut_ptr());
        let flags = libc::CLONE_VM | libc::CLONE_VFORK;
        // qemu refuses a clone that has no exit signal.
        let clone = [0, libc::SIGCHLD].into_iter().find_map(|signal| {
            let clone = libc::clone(
                in_clone,
                top.cast(),
                flags | signal,
                (&raw mut spawn).cast(),
            );
            (clone != -1).then_some(clone)
        });
        let (mut code, mut status) = (*libc::__errno_location(), 0);
        if let Some(clone) = clone {
            libc::waitpid(clone, &mut status, libc::__WALL);
            code = libc::WEXITSTATUS(status);
        }
        libc::pthread_sigmask(libc::SIG_SETMASK, before.as_ptr(), null_mut());
        outcome(code)
    }
}
