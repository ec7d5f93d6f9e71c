//! The runtime's part in the process's exit.

use std::time::Instant;

use super::{Engine, epilogue};
use crate::runtime::{memory, program};
use crate::{process, registry};

/// How many bytes of memory objects and program variables outlive the Vulkan devices.
const SAVED_BYTES: u64 = 64 << 20;

/// Finishes the commands that can be finished and saves what they leave behind, for the exit guard.
pub(super) fn suspend(deadline: Instant) {
    epilogue::complete_early();
    let engines = Engine::all();
    // Finishing one device's commands can release another's.
    while engines
        .iter()
        .filter(|engine| engine.scheduler.step(deadline))
        .count()
        > 0
    {
        if Instant::now() >= deadline {
            return;
        }
    }
    let mut budget = SAVED_BYTES;
    for engine in &engines {
        if let Ok(Some(live)) = engine.scheduler.enter()
            && !live.device().is_lost()
        {
            memory::save_all(&live, &mut budget);
            program::save_variables(&live, &mut budget);
        }
    }
}

/// A destructor function runs after the application's exit handlers and its own destructors, which
/// may still release objects.
#[used]
#[unsafe(link_section = ".fini_array")]
static REPORT_LEAKS: extern "C" fn() = report_leaks;

extern "C" fn report_leaks() {
    if process::is_forked_child() || !log::log_enabled!(log::Level::Warn) {
        return;
    }
    let leaks: Vec<String> = registry::unreleased()
        .chain([(memory::svm::count(), "clSVMAlloc")])
        .filter(|&(count, _)| count > 0)
        .map(|(count, kind)| format!("{count} {kind}"))
        .collect();
    if !leaks.is_empty() {
        log::warn!("not released at exit: {}", leaks.join(", "));
    }
}
