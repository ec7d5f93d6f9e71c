//! The runtime's part in the process's exit.

use std::time::Instant;

use super::Engine;
use crate::runtime::memory;
use crate::{process, registry};

/// How many bytes of memory objects outlive the Vulkan devices.
const SAVED_BYTES: u64 = 64 << 20;

/// Finishes the commands that can be finished and saves the memory objects, for the exit guard.
pub(super) fn suspend(deadline: Instant) {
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
        }
    }
}

/// A destructor function runs after the application's exit handlers and its own destructors, which
/// may still release objects.
#[used]
#[unsafe(link_section = ".fini_array")]
static REPORT_LEAKS: extern "C" fn() = {
    extern "C" fn report() {
        if !process::is_forked_child() {
            registry::report_leaks();
        }
    }
    report
};
