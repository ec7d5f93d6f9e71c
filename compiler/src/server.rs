//! Answers the driver's requests on standard input, which is a socket.
//!
//! A second thread does the work. The first watches it, and ends the process when the work passes a
//! limit or the driver goes away.

use std::ffi::{CStr, c_char};
use std::os::fd::{AsRawFd, FromRawFd};
use std::os::unix::net::UnixStream;
use std::process::ExitCode;
use std::sync::OnceLock;
use std::sync::mpsc::{self, Receiver, RecvTimeoutError, Sender};
use std::time::{Duration, Instant};
use std::{fs, mem, panic, ptr, thread};

use clast_binary::limits::{MAX_COMPILE_MEMORY_BYTES, MAX_COMPILE_TIME};
use clast_binary::protocol::{self, Outcome, Request, Response};

use crate::job;

const WATCH_INTERVAL: Duration = Duration::from_millis(20);

/// Where the working thread, or the handler of its last error, puts the response.
static RESPONSES: OnceLock<Sender<Response>> = OnceLock::new();

#[derive(clap::Args)]
#[command(next_help_heading = "Serving the driver")]
pub struct Settings {
    /// Answer requests on standard input
    #[arg(long)]
    pub serve: bool,
    /// The seconds that a request may take
    #[arg(long, value_name = "SECONDS", default_value_t = MAX_COMPILE_TIME.as_secs())]
    time_limit: u64,
    /// The memory that a request may take
    #[arg(long, value_name = "MIB", default_value_t = MAX_COMPILE_MEMORY_BYTES >> 20)]
    memory_limit: u64,
}

/// # Safety
/// No other thread runs, and nothing uses standard input or owns a descriptor.
pub unsafe fn run(worker: thread::Builder, settings: &Settings) -> ExitCode {
    extern "C" fn abort_for_llvm(message: *const c_char) {
        // SAFETY: only LLVM can call this, and it passes a C string.
        abort(&unsafe { CStr::from_ptr(message) }.to_string_lossy());
    }

    // SAFETY: the caller's promise.
    unsafe { leave_application() };
    // SAFETY: the caller's promise.
    let socket = unsafe { UnixStream::from_raw_fd(libc::STDIN_FILENO) };
    let (requests, work) = mpsc::channel::<Request>();
    let (sender, responses) = mpsc::channel();
    RESPONSES.get_or_init(|| sender);
    panic::set_hook(Box::new(|panic| abort(&panic.to_string())));
    // SAFETY: the handler is a function that never returns.
    unsafe { llvm_sys::error_handling::LLVMInstallFatalErrorHandler(Some(abort_for_llvm)) };
    let started = worker.spawn(move || {
        for request in work {
            let start = Instant::now();
            respond(job::run(&request));
            if start.elapsed() > 10 * WATCH_INTERVAL {
                drop(request);
                // SAFETY: this only gives free memory back to the system.
                unsafe { libc::malloc_trim(0) };
            }
        }
    });
    loop {
        let response = match (protocol::receive(&socket), &started) {
            (Err(protocol::Error::Connection(_)), _) => return ExitCode::SUCCESS,
            (Err(error), _) => aborted(format!("cannot read its request: {error}")),
            (_, Err(error)) => aborted(format!("cannot start a thread: {error}")),
            (Ok(request), Ok(_)) => {
                _ = requests.send(request);
                watch(&responses, &socket, settings)
            }
        };
        if protocol::send(&socket, &response).is_err() || response.outcome == Outcome::Aborted {
            // SAFETY: always allowed. Unlike `exit`, it destroys nothing that the worker still uses.
            unsafe { libc::_exit(1) };
        }
    }
}

/// Drops what was inherited from the application: its descriptors, signal settings, terminal and
/// directory.
///
/// # Safety
/// As for [`run`].
unsafe fn leave_application() {
    let no_core = libc::rlimit {
        rlim_cur: 0,
        rlim_max: 0,
    };
    let inherited: Vec<i32> = (fs::read_dir("/proc/self/fd").into_iter().flatten())
        .filter_map(|entry| entry.ok()?.file_name().to_str()?.parse().ok())
        .collect();
    // SAFETY: the caller's promise.
    unsafe {
        for descriptor in inherited
            .into_iter()
            .filter(|each| *each > libc::STDERR_FILENO)
        {
            libc::close(descriptor);
        }
        libc::setsid();
        libc::chdir(c"/".as_ptr());
        libc::setrlimit(libc::RLIMIT_CORE, &no_core);
        // Rust's own handler for SIGSEGV and SIGBUS would let the process go on if one is sent to
        // it.
        for signal in [
            libc::SIGHUP,
            libc::SIGINT,
            libc::SIGTERM,
            libc::SIGSEGV,
            libc::SIGBUS,
        ] {
            libc::signal(signal, libc::SIG_DFL);
        }
        let mut none = mem::zeroed();
        libc::sigemptyset(&mut none);
        libc::sigprocmask(libc::SIG_SETMASK, &none, ptr::null_mut());
    }
}

fn watch(responses: &Receiver<Response>, socket: &UnixStream, settings: &Settings) -> Response {
    let start = Instant::now();
    let (seconds, mebibytes) = (settings.time_limit, settings.memory_limit);
    loop {
        return match responses.recv_timeout(WATCH_INTERVAL) {
            Ok(response) => response,
            Err(RecvTimeoutError::Disconnected) => aborted("lost its thread".into()),
            _ if is_closed(socket) => aborted("is no longer needed".into()),
            _ if start.elapsed().as_secs() >= seconds => {
                aborted(format!("passed its time limit of {seconds} seconds"))
            }
            _ if resident_mebibytes().is_some_and(|resident| resident > mebibytes) => {
                aborted(format!("passed its memory limit of {mebibytes} MiB"))
            }
            _ => continue,
        };
    }
}

fn is_closed(socket: &UnixStream) -> bool {
    let mut question = libc::pollfd {
        fd: socket.as_raw_fd(),
        events: libc::POLLRDHUP,
        revents: 0,
    };
    // SAFETY: the pointer is to one `pollfd`.
    unsafe { libc::poll(&mut question, 1, 0) > 0 }
}

fn resident_mebibytes() -> Option<u64> {
    let status = fs::read_to_string("/proc/self/status").ok()?;
    let (_, rest) = status.split_once("VmRSS:")?;
    Some(rest.split_whitespace().next()?.parse::<u64>().ok()? >> 10)
}

fn aborted(reason: String) -> Response {
    Response {
        outcome: Outcome::Aborted,
        log: format!("error: the compiler {reason}\n"),
        dependencies: None,
        listing: None,
    }
}

fn respond(response: Response) {
    if let Some(responses) = RESPONSES.get() {
        _ = responses.send(response);
    }
}

/// Reports a fault of the compiler's own, and waits for the watching thread to end the process.
fn abort(message: &str) {
    if thread::current().name() == Some("main") {
        std::process::abort();
    }
    respond(aborted(format!("failed by a fault of its own: {message}")));
    loop {
        thread::park();
    }
}
