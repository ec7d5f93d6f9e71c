//! Brings every engine to rest.

use std::time::Instant;

use super::{Engine, epilogue};

/// Finishes the commands that can be finished, while every other thread is kept out of Vulkan.
/// Says whether that was done by `deadline`.
pub fn finish_all(deadline: Instant) -> bool {
    epilogue::complete_early();
    let engines = Engine::all();
    let moves = |engine: &&std::sync::Arc<Engine>| engine.scheduler.step(deadline);
    // Finishing one device's commands can release another's.
    while engines.iter().filter(moves).count() > 0 {
        if Instant::now() >= deadline {
            return false;
        }
    }
    true
}
