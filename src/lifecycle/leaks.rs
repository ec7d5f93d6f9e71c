//! Lists what the application never released.

use crate::runtime::memory;
use crate::{process, registry};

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
        .chain(memory::svm::unfreed())
        .filter(|&(count, _)| count > 0)
        .map(|(count, kind)| format!("{count} {kind}"))
        .collect();
    if !leaks.is_empty() {
        log::warn!("not released at exit: {}", leaks.join(", "));
    }
}
