//! Starts the compiler so that the application never notices: it is not the application's child,
//! and no `SIGCHLD` is raised.
//!
//! A short-lived clone of the calling thread spawns it and ends, which leaves the compiler to
//! `init`. The clone has no exit signal, so an ordinary `wait` does not see it either.

use std::ffi::{c_int, c_void};
use std::fs::OpenOptions;
use std::io::{self, PipeReader};
use std::mem::MaybeUninit;
use std::os::fd::OwnedFd;
use std::os::unix::net::UnixStream;
use std::path::Path;
use std::process::Command;

use clast_binary::protocol::SERVE_ARGUMENT;

const STACK_BYTES: usize = 256 << 10;

/// Starts the compiler at `path`, and returns the connection to it and its standard error.
pub fn start(path: &Path) -> io::Result<(UnixStream, PipeReader)> {
    let (ours, theirs) = UnixStream::pair()?;
    let (ours, theirs) = (above_stdio(ours)?, above_stdio(theirs)?);
    let (reader, writer) = io::pipe()?;
    let (reader, writer) = (above_stdio(reader)?, above_stdio(writer)?);
    let null = above_stdio(OpenOptions::new().write(true).open("/dev/null")?)?;
    let mut command = Command::new(path);
    command
        .arg(SERVE_ARGUMENT)
        .env_remove("LD_PRELOAD")
        .stdin(theirs)
        .stdout(null)
        .stderr(writer);
    spawn_orphan(command)?;
    Ok((ours.into(), reader.into()))
}

/// Where the application has closed its standard streams, a new descriptor takes the place of one,
/// and would receive what the application prints.
fn above_stdio(descriptor: impl Into<OwnedFd>) -> io::Result<OwnedFd> {
    descriptor.into().try_clone()
}

struct Spawn {
    command: Command,
    result: io::Result<()>,
}

fn spawn_orphan(command: Command) -> io::Result<()> {
    extern "C" fn in_clone(spawn: *mut c_void) -> c_int {
        // SAFETY: this is the `Spawn` below, whose thread sleeps until the clone has ended.
        let spawn = unsafe { &mut *spawn.cast::<Spawn>() };
        spawn.result = spawn.command.spawn().map(drop);
        0
    }

    let mut stack: Vec<u128> = Vec::new();
    stack.try_reserve_exact(STACK_BYTES / size_of::<u128>())?;
    let top = stack.spare_capacity_mut().as_mut_ptr_range().end;
    let result = Err(io::ErrorKind::Interrupted.into());
    let mut spawn = Spawn { command, result };
    let (mut all, mut before) = (MaybeUninit::uninit(), MaybeUninit::uninit());

    // SAFETY: the clone borrows this thread's memory and thread-local storage while `CLONE_VFORK`
    // keeps the thread asleep, and no signal handler of the application can run in it.
    unsafe {
        libc::sigfillset(all.as_mut_ptr());
        libc::pthread_sigmask(libc::SIG_SETMASK, all.as_ptr(), before.as_mut_ptr());
        let flags = libc::CLONE_VM | libc::CLONE_VFORK;
        match libc::clone(in_clone, top.cast(), flags, (&raw mut spawn).cast()) {
            -1 => spawn.result = Err(io::Error::last_os_error()),
            clone => _ = libc::waitpid(clone, std::ptr::null_mut(), libc::__WCLONE),
        }
        libc::pthread_sigmask(libc::SIG_SETMASK, before.as_ptr(), std::ptr::null_mut());
    }
    spawn.result
}
