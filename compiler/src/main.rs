//! The compiler from OpenCL C to Vulkan SPIR-V.

mod command;
mod frontend;
mod import;
mod job;
mod llvm;
mod lower;
mod server;
mod symbols;

use std::process::ExitCode;
use std::thread;

use clap::Parser;

/// Clang and LLVM recurse as deeply as the source nests.
const STACK_BYTES: usize = 256 << 20;

/// Compiles OpenCL C to Vulkan SPIR-V, and shows the stages on the way.
#[derive(Parser)]
#[command(version, args_override_self = true)]
struct Arguments {
    #[command(flatten)]
    command: command::Command,
    #[command(flatten)]
    server: server::Settings,
}

fn main() -> ExitCode {
    let Arguments { command, server } = Arguments::parse();
    let worker = thread::Builder::new().stack_size(STACK_BYTES);
    if server.serve {
        // SAFETY: the process has only read its arguments so far.
        return unsafe { server::run(worker, &server) };
    }
    match worker
        .spawn(move || command.run())
        .map(thread::JoinHandle::join)
    {
        Ok(Ok(Ok(()))) => return ExitCode::SUCCESS,
        Ok(Ok(Err(error))) => eprint!("{}", job::as_lines(&error)),
        Ok(Err(_panic)) => {}
        Err(error) => eprintln!("error: cannot start a thread: {error}"),
    }
    ExitCode::FAILURE
}
