//! The stated limits. Input beyond one is refused with a message that names it.

use std::time::Duration;

/// A program's source, its embedded headers included, and any one included file.
pub const MAX_SOURCE_BYTES: usize = 64 << 20;

/// A program binary, or a SPIR-V module given as input.
pub const MAX_BINARY_BYTES: usize = 1 << 30;

/// The text of the build, compile or link options.
pub const MAX_OPTIONS_BYTES: usize = 4 << 20;

/// All of a program's `global` and `constant` variables together.
pub const MAX_PROGRAM_DATA_BYTES: u64 = 1 << 29;

/// A kernel's private variables together. GPUs give a work-item no more than this, and some drivers
/// crash when asked for more.
pub const MAX_PRIVATE_BYTES: u64 = 512 << 10;

/// One request or response between the driver and the compiler.
pub const MAX_MESSAGE_BYTES: usize = 2 * MAX_BINARY_BYTES;

/// The wall-clock time that the compiler may spend on one request.
pub const MAX_COMPILE_TIME: Duration = Duration::from_secs(600);

/// The compiler's resident memory.
pub const MAX_COMPILE_MEMORY_BYTES: u64 = 4 << 30;
