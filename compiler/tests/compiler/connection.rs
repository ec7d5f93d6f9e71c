//! Talks to the compiler as the driver does.

use std::os::fd::OwnedFd;
use std::os::unix::ffi::OsStrExt;
use std::os::unix::net::UnixStream;
use std::path::Path;
use std::process::{Child, Command};
use std::sync::Arc;

use clast_binary::options::{Options, Stage};
use clast_binary::program::Program;
use clast_binary::protocol::{self, Header, Input, Job, Outcome, Request, Response};
use clast_binary::target::Target;

use crate::COMPILER;

pub struct Server {
    pub process: Child,
    pub socket: UnixStream,
}

impl Server {
    pub fn start(arguments: &[&str]) -> Self {
        let (socket, theirs) = UnixStream::pair().unwrap();
        let mut command = Command::new(COMPILER);
        command
            .arg(protocol::SERVE_ARGUMENT)
            .args(arguments)
            .stdin(OwnedFd::from(theirs));
        let process = command.spawn().unwrap();
        Self { process, socket }
    }

    pub fn send(&self, job: Job) {
        let target = Target::full();
        protocol::send(&self.socket, &Request { target, job }).unwrap();
    }

    pub fn ask(&self, job: Job) -> Response {
        self.send(job);
        protocol::receive(&self.socket).unwrap()
    }

    pub fn object(&self, text: &str) -> Arc<Program> {
        let (input, options) = (source(text, "/".as_ref(), &[]), Options::default());
        program(self.ask(Job::Compile { input, options }))
    }

    pub fn link(&self, inputs: &[&Arc<Program>], options: &str) -> Response {
        self.ask(Job::Link {
            inputs: inputs.iter().copied().cloned().collect(),
            options: Options::parse(options.as_bytes(), Stage::Link).unwrap(),
        })
    }

    pub fn lower(&self, program: &Arc<Program>, kernel: &str) -> Response {
        let (program, kernel) = (program.clone(), kernel.into());
        self.ask(Job::Lower {
            program,
            kernel,
            checks: None,
        })
    }
}

impl Drop for Server {
    fn drop(&mut self) {
        // Whatever it is doing, the compiler ends once nobody is listening.
        _ = self.socket.shutdown(std::net::Shutdown::Both);
        self.process.wait().unwrap();
    }
}

pub fn source(text: impl AsRef<[u8]>, directory: &Path, headers: &[(&str, &str)]) -> Input {
    let header = |&(name, text): &(&str, &str)| Header {
        name: name.into(),
        text: text.into(),
    };
    Input::Source {
        string_ends: Vec::new(),
        text: text.as_ref().into(),
        headers: headers.iter().map(header).collect(),
        working_directory: directory.as_os_str().as_bytes().into(),
    }
}

pub fn build_with(input: Input, options: &str) -> Job {
    let options = Options::parse(options.as_bytes(), Stage::Build).unwrap();
    Job::Build { input, options }
}

pub fn build(text: impl AsRef<[u8]>) -> Job {
    build_with(source(text, "/".as_ref(), &[]), "-Werror")
}

#[track_caller]
pub fn program(response: Response) -> Arc<Program> {
    match response.outcome {
        Outcome::Program(program) => Arc::new(program),
        _ => panic!("{}", response.log),
    }
}

#[track_caller]
pub fn assert_ends(response: Response, outcome: Outcome, reason: &str) {
    assert_eq!(response.outcome, outcome, "{}", response.log);
    assert!(response.log.contains(reason), "{}", response.log);
}
