//! File descriptors that pass between the application, clast and the drivers.

use std::io;
use std::mem::MaybeUninit;
use std::os::fd::{AsRawFd, BorrowedFd, IntoRawFd, RawFd};

/// What the kernel knows of a descriptor's file, if the descriptor is open.
pub fn status(number: RawFd) -> Option<libc::stat> {
    let mut status = MaybeUninit::uninit();
    // SAFETY: the call takes any number, and fills the structure if it succeeds.
    unsafe { (libc::fstat(number, status.as_mut_ptr()) == 0).then(|| status.assume_init()) }
}

/// Gives a duplicate of `file` to a driver's `import`, which owns it if it succeeds. After a failure
/// it should still be the caller's, but some drivers have closed it, so that is looked up.
pub fn give<T, E>(
    file: BorrowedFd<'_>,
    import: impl FnOnce(RawFd) -> Result<T, E>,
) -> io::Result<Result<T, E>> {
    let duplicate = file.try_clone_to_owned()?.into_raw_fd();
    let outcome = import(duplicate);
    if outcome.is_err() && is_duplicate(duplicate, file) {
        // SAFETY: the driver has left it open, and has no claim to it.
        unsafe { libc::close(duplicate) };
    }
    Ok(outcome)
}

/// Whether `number` is a duplicate of `file`, and not just the same device opened anew, as a driver
/// does all the time. Only duplicates share their flags, so one flag is flipped for a moment.
fn is_duplicate(number: RawFd, file: BorrowedFd<'_>) -> bool {
    // SAFETY: these calls take any number, and no pointer.
    let get = |number| unsafe { libc::fcntl(number, libc::F_GETFL) };
    // SAFETY: the same.
    let set = |flags: i32| unsafe { libc::fcntl(file.as_raw_fd(), libc::F_SETFL, flags) };
    let (own, before) = (get(file.as_raw_fd()), get(number));
    set(own ^ libc::O_NONBLOCK);
    let after = get(number);
    set(own);
    (before, after) == (own, own ^ libc::O_NONBLOCK)
}

/// Whether `file` may have been exported by the same driver as `sample`. Only one case can be ruled
/// out: `sample` is a character device, and `file` is not one with the same major number.
pub fn may_be_like(file: BorrowedFd<'_>, sample: BorrowedFd<'_>) -> bool {
    let driver = |file: BorrowedFd<'_>| {
        let status = status(file.as_raw_fd())?;
        (status.st_mode & libc::S_IFMT == libc::S_IFCHR).then(|| libc::major(status.st_rdev))
    };
    driver(sample).is_none_or(|own| driver(file) == Some(own))
}

/// Whether the file becomes readable within this time, as a fence's does once it has signalled.
pub fn is_ready(file: BorrowedFd<'_>, milliseconds: i32) -> bool {
    let mut wanted = libc::pollfd {
        fd: file.as_raw_fd(),
        events: libc::POLLIN,
        revents: 0,
    };
    // SAFETY: there is one structure.
    unsafe { libc::poll(&mut wanted, 1, milliseconds) > 0 }
}

#[cfg(test)]
mod tests {
    use std::fs::File;
    use std::os::fd::AsFd;

    use super::*;

    #[test]
    fn a_failed_import_closes_its_duplicate_but_not_a_file_in_its_place() {
        let (reader, writer) = io::pipe().unwrap();
        give(writer.as_fd(), |_| Err::<(), ()>(()))
            .unwrap()
            .unwrap_err();
        drop(writer);
        assert!(is_ready(reader.as_fd(), 10_000), "a writer is left");

        let [given, other] = ["/dev/null"; 2].map(|path| File::open(path).unwrap());
        // SAFETY: the number is the import's to close.
        let reopen = |number| Err::<(), _>(unsafe { libc::dup2(other.as_raw_fd(), number) });
        let number = give(given.as_fd(), reopen).unwrap().unwrap_err();
        // SAFETY: the test opened it.
        assert_eq!(unsafe { libc::close(number) }, 0);
    }

    #[test]
    fn only_a_devices_file_rules_others_out() {
        let [null, zero, plain] =
            ["/dev/null", "/dev/zero", "/proc/self/exe"].map(|path| File::open(path).unwrap());
        assert!(may_be_like(zero.as_fd(), null.as_fd()));
        assert!(!may_be_like(plain.as_fd(), null.as_fd()));
        assert!(may_be_like(null.as_fd(), plain.as_fd()));
    }
}
