//! The client of `clast-cc`, behind the persistent cache.

mod connection;
mod pool;
mod spawn;

use std::ffi::{CStr, OsStr};
use std::mem::MaybeUninit;
use std::os::unix::ffi::OsStrExt;
use std::os::unix::fs::MetadataExt;
use std::path::{Path, PathBuf};
use std::sync::LazyLock;

use clast_binary::protocol::{self, Dependency, Job, Outcome, Request, Response};
use clast_binary::target::Target;
pub use pool::dismiss_idle;

use super::cache::Entry;
use super::sources;
use crate::{settings, trace};

const PROGRAM_NAME: &str = "clast-cc";

/// Where the compiler should be. The first call takes the dynamic loader's lock, and resolves a
/// relative path.
pub fn path() -> &'static Path {
    static PATH: LazyLock<PathBuf> = LazyLock::new(|| {
        let chosen = settings::get().compiler.clone();
        chosen.unwrap_or_else(|| library_path().with_file_name(PROGRAM_NAME))
    });
    &PATH
}

fn library_path() -> PathBuf {
    let mut info = MaybeUninit::<libc::Dl_info>::uninit();
    // SAFETY: `dladdr` fills `info` when it succeeds, and the name lives as long as the library.
    let name = unsafe {
        let found = libc::dladdr(library_path as *const _, info.as_mut_ptr());
        assert_ne!(found, 0, "the driver's code lies in a loaded library");
        CStr::from_ptr(info.assume_init().dli_fname)
    };
    let path = Path::new(OsStr::from_bytes(name.to_bytes()));
    path.canonicalize().unwrap_or_else(|_| path.to_owned())
}

/// Runs a job. A compiler that is missing or crashes gives a failure whose log says so.
///
/// If the cache has no answer, this thread calls `meanwhile` while the compiler works.
pub fn run(target: &Target, job: Job, meanwhile: impl Fn()) -> Response {
    let name = match &job {
        Job::Lower { kernel, .. } => format!("compile kernel {kernel}"),
        Job::Extract { .. } => "divide program".to_owned(),
        Job::Variables { .. } => "list variables".to_owned(),
        Job::Link { .. } => "link program".to_owned(),
        _ => "compile program".to_owned(),
    };
    let target = target.clone();
    let (start, request) = (trace::now(), Request { target, job });
    let (mut response, origin) = trace::timed("build", &name, || answer(&request, &meanwhile));
    let milliseconds = (trace::now() - start) as f64 / 1e6;
    log::debug!("{name}: {milliseconds:.1} ms, from the {origin}");
    if let Some(listing) = response.listing.take() {
        sources::remember(listing);
    }
    response
}

fn answer(request: &Request, meanwhile: &dyn Fn()) -> (Response, &'static str) {
    let entry = cache_entry(request);
    if let Some(response) = entry.as_ref().and_then(load) {
        return (response, "cache");
    }
    let response = pool::ask(path(), request, meanwhile).unwrap_or_else(|fault| {
        let message = format!("the compiler, {}, {fault}", path().display());
        log::error!("{message}");
        Response {
            outcome: Outcome::Aborted,
            log: format!("error: {message}\n"),
            dependencies: None,
            listing: None,
        }
    });
    if let Some(entry) = entry
        && response.dependencies.is_some()
        && let Ok(bytes) = protocol::encode(&response)
    {
        entry.store(&bytes);
    }
    response.listing.iter().for_each(sources::store);
    (response, "compiler")
}

fn cache_entry(request: &Request) -> Option<Entry> {
    /// Read once: after an upgrade, the old compiler may still be the one that answers.
    static COMPILER: LazyLock<Option<String>> = LazyLock::new(|| {
        let file = path().metadata().ok()?;
        let (size, seconds, nanoseconds) = (file.size(), file.mtime(), file.mtime_nsec());
        let version = env!("CARGO_PKG_VERSION");
        Some(format!("{version} {size} {seconds}.{nanoseconds}"))
    });
    settings::get().cache.as_ref()?;
    let request = protocol::encode(request).ok()?;
    Entry::new(&[b"response", COMPILER.as_ref()?.as_bytes(), &request])
}

fn load(entry: &Entry) -> Option<Response> {
    let response: Response = protocol::decode(&entry.load()?).ok()?;
    let dependencies = response.dependencies.as_ref()?;
    (dependencies.iter().all(Dependency::is_current)).then_some(response)
}
