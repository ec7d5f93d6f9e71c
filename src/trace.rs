//! The timeline that `CLAST_TRACE` asks for, in the JSON array form of Chrome's trace events.
//!
//! That form needs no closing bracket, and each event is one appending write, so the file is whole
//! however the process ends, and several processes can share it.

use std::fs::{File, OpenOptions};
use std::io::Write;
use std::sync::LazyLock;

use parking_lot::Mutex;
use serde_json::{Value, json};

use crate::settings;

/// Above every thread ID that Linux gives out.
const FIRST_TRACK_ID: usize = 1 << 23;

static FILE: LazyLock<Option<File>> = LazyLock::new(|| {
    let path = settings::get().trace.as_ref()?;
    let open = || {
        let _streams = crate::process::occupy_closed_streams();
        let mut file = OpenOptions::new().create(true).append(true).open(path)?;
        file.lock()?;
        if file.metadata()?.len() == 0 {
            file.write_all(b"[\n")?;
        }
        file.unlock().map(|()| file)
    };
    open()
        .inspect_err(|error| log::error!("cannot write the trace to {path:?}: {error}"))
        .ok()
});

#[inline]
pub fn enabled() -> bool {
    settings::get().trace.is_some()
}

/// Nanoseconds of `CLOCK_MONOTONIC`.
pub fn now() -> u64 {
    let mut time = libc::timespec::default();
    // SAFETY: `time` is valid for writing.
    unsafe { libc::clock_gettime(libc::CLOCK_MONOTONIC, &mut time) };
    time.tv_sec as u64 * 1_000_000_000 + time.tv_nsec as u64
}

/// Runs `work`, and records it on the calling thread's track.
#[inline]
pub fn timed<T>(category: &str, name: &str, work: impl FnOnce() -> T) -> T {
    let start = enabled().then(now);
    let value = work();
    if let Some(start) = start {
        // SAFETY: `gettid` has no precondition.
        let thread = unsafe { libc::gettid() };
        write_span(thread as usize, category, name, start, now());
    }
    value
}

/// Records a device's work. `category` is `kernel` or `transfer`, and the times are on the clock of
/// [`now`].
pub fn span(device: &str, category: &str, name: &str, start: u64, end: u64) {
    static TRACKS: Mutex<Tracks> = Mutex::new(Tracks(Vec::new()));
    let mut tracks = TRACKS.lock();
    let known = tracks.0.len();
    let index = tracks.occupy(device, start, end);
    let id = FIRST_TRACK_ID + index;
    if index == known {
        let arguments = json!({ "name": device });
        write(
            id,
            json!({ "ph": "M", "name": "thread_name", "args": arguments }),
        );
    }
    write_span(id, category, name, start, end);
}

/// Each track's device, and the end of its last span. Spans on one track must not cross, so a device
/// gets as many tracks as it has had commands running at once.
struct Tracks(Vec<(String, u64)>);

impl Tracks {
    fn occupy(&mut self, device: &str, start: u64, end: u64) -> usize {
        let is_free = |(owner, until): &(String, u64)| *until <= start && owner == device;
        let index = self.0.iter().position(is_free).unwrap_or(self.0.len());
        match self.0.get_mut(index) {
            Some((_, until)) => *until = end,
            None => self.0.push((device.to_owned(), end)),
        }
        index
    }
}

#[cold]
fn write_span(track: usize, category: &str, name: &str, start: u64, end: u64) {
    let [start, length] = [start, end.saturating_sub(start)].map(|time| time as f64 / 1e3);
    let event = json!({ "ph": "X", "cat": category, "name": name, "ts": start, "dur": length });
    write(track, event);
}

fn write(track: usize, mut event: Value) {
    event["pid"] = std::process::id().into();
    event["tid"] = track.into();
    if let Some(mut file) = FILE.as_ref()
        && let Err(error) = file.write_all(format!("{event},\n").as_bytes())
    {
        log::warn!("cannot write the trace: {error}");
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn commands_that_overlap_lie_on_different_tracks() {
        let mut tracks = Tracks(Vec::new());
        let spans = [
            ("a", 0, 10),
            ("a", 10, 30),
            ("a", 20, 40),
            ("b", 50, 60),
            ("a", 5, 25),
            ("a", 40, 50),
        ];
        let chosen = spans.map(|(device, start, end)| tracks.occupy(device, start, end));
        assert_eq!(chosen, [0, 0, 1, 2, 3, 0]);
    }
}
