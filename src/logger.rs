//! Writes log lines to standard error.
//!
//! The driver logs from exit handlers, thread destructors and forked children, so this takes no
//! lock and has no thread-local state: each line is one `write`.

use log::{LevelFilter, Log, Metadata, Record};

struct Logger;

pub fn install(level: LevelFilter) {
    if log::set_logger(&Logger).is_ok() {
        log::set_max_level(level);
    }
}

/// Writes to standard error, whatever the level.
pub fn write(text: &str) {
    // SAFETY: the pointer and length are those of `text`.
    unsafe { libc::write(libc::STDERR_FILENO, text.as_ptr().cast(), text.len()) };
}

impl Log for Logger {
    fn enabled(&self, metadata: &Metadata<'_>) -> bool {
        metadata.target().starts_with(env!("CARGO_CRATE_NAME"))
    }

    fn log(&self, record: &Record<'_>) {
        if !self.enabled(record.metadata()) {
            return;
        }
        let level = record.level().as_str().to_lowercase();
        let mut line = format!("clast: {level}: ");
        // Names and options come from the application; they must not drive the terminal.
        for character in record.args().to_string().trim_end().chars() {
            match character {
                '\n' => line.push_str("\n    "),
                _ if character.is_control() => line.extend(character.escape_default()),
                _ => line.push(character),
            }
        }
        line.push('\n');
        write(&line);
    }

    fn flush(&self) {}
}
