//! The compiler as the driver uses it.

use std::fs;
use std::io::Write;
use std::os::fd::OwnedFd;
use std::os::unix::ffi::OsStrExt;
use std::os::unix::net::UnixStream;
use std::path::Path;
use std::process::{Child, Command};
use std::sync::Arc;

use clast_binary::limits::MAX_SOURCE_BYTES;
use clast_binary::options::{Options, Stage};
use clast_binary::program::{Program, ProgramKind};
use clast_binary::protocol::{self, Header, Input, Job, Outcome, Request, Response};
use clast_binary::signature::ArgumentKind;
use clast_binary::target::Target;

use crate::{COMPILER, assemble, in_tests};

const KERNEL: &str = "kernel void k(global int *p) { *p = 1; }";

struct Server {
    process: Child,
    socket: UnixStream,
}

impl Server {
    fn start(arguments: &[&str]) -> Self {
        let (socket, theirs) = UnixStream::pair().unwrap();
        let mut command = Command::new(COMPILER);
        command
            .arg(protocol::SERVE_ARGUMENT)
            .args(arguments)
            .stdin(OwnedFd::from(theirs));
        let process = command.spawn().unwrap();
        Self { process, socket }
    }

    fn send(&self, job: Job) {
        let target = Target::full();
        protocol::send(&self.socket, &Request { target, job }).unwrap();
    }

    fn ask(&self, job: Job) -> Response {
        self.send(job);
        protocol::receive(&self.socket).unwrap()
    }

    fn object(&self, text: &str) -> Arc<Program> {
        let (input, options) = (source(text, "/".as_ref(), &[]), Options::default());
        program(self.ask(Job::Compile { input, options }))
    }

    fn link(&self, inputs: &[&Arc<Program>], options: &str) -> Response {
        self.ask(Job::Link {
            inputs: inputs.iter().copied().cloned().collect(),
            options: Options::parse(options.as_bytes(), Stage::Link).unwrap(),
        })
    }

    fn lower(&self, program: &Arc<Program>, kernel: &str) -> Response {
        let (program, kernel) = (program.clone(), kernel.into());
        self.ask(Job::Lower { program, kernel })
    }
}

impl Drop for Server {
    fn drop(&mut self) {
        // Whatever it is doing, the compiler ends once nobody is listening.
        _ = self.socket.shutdown(std::net::Shutdown::Both);
        self.process.wait().unwrap();
    }
}

fn source(text: impl AsRef<[u8]>, directory: &Path, headers: &[(&str, &str)]) -> Input {
    let header = |&(name, text): &(&str, &str)| Header {
        name: name.into(),
        text: text.into(),
    };
    Input::Source {
        text: text.as_ref().into(),
        headers: headers.iter().map(header).collect(),
        working_directory: directory.as_os_str().as_bytes().into(),
    }
}

fn build_with(input: Input, options: &str) -> Job {
    let options = Options::parse(options.as_bytes(), Stage::Build).unwrap();
    Job::Build { input, options }
}

fn build(text: impl AsRef<[u8]>) -> Job {
    build_with(source(text, "/".as_ref(), &[]), "-Werror")
}

#[track_caller]
fn program(response: Response) -> Arc<Program> {
    match response.outcome {
        Outcome::Program(program) => Arc::new(program),
        _ => panic!("{}", response.log),
    }
}

#[track_caller]
fn assert_ends(response: Response, outcome: Outcome, reason: &str) {
    assert_eq!(response.outcome, outcome, "{}", response.log);
    assert!(response.log.contains(reason), "{}", response.log);
}

/// A source whose one initializer has 16 to the power `depth` terms.
fn explosive(depth: usize, term: &str) -> String {
    let level = |n: usize| format!("#define M{} {}\n", n + 1, format!("M{n} ").repeat(16));
    let macros: String = (0..depth).map(level).collect();
    format!("#define M0 {term}\n{macros}constant int all[] = {{ M{depth} }};")
}

#[test]
fn source_as_people_save_it_builds_like_clean_source() {
    let server = Server::start(&[]);
    let clean = program(server.ask(build(
        "#define A \\\n1\nkernel void k(global int *p) { *p = A; }",
    )));
    for text in [
        &b"#define A \\\r\n1\r\nkernel void k(global int *p) { *p = A; }\r\n"[..],
        b"\xef\xbb\xbf#define A \\\n1\n\xef\xbb\xbfkernel void k(global int *p) { *p = A; }",
        b"#define A \\\n1 // caf\xe9\nkernel void k(global int *p) { *p = A; } /* \xb5 */",
        b"#define A \\\n1\n\0kernel void k(global int *p) { *p = A; }\0",
    ] {
        assert_eq!(
            program(server.ask(build(text))),
            clean,
            "{}",
            text.escape_ascii()
        );
    }
    assert_ends(
        server.ask(build(b"\xff\xfek\0e\0")),
        Outcome::Failed,
        "UTF-16",
    );
}

#[test]
fn garbage_fails_with_a_log_and_harms_nothing() {
    let server = Server::start(&[]);
    let mut random = fastrand::Rng::with_seed(1);
    for _ in 0..20 {
        let text: Vec<u8> = (0..2000).map(|_| random.u8(..)).collect();
        let response = server.ask(build(text));
        assert!(!response.log.contains('\0'));
        assert_ends(response, Outcome::Failed, "error");
    }
    assert_ends(
        server.ask(build("#include \"/dev/zero\"")),
        Outcome::Failed,
        "/dev/zero",
    );
    assert_ends(
        server.ask(build(vec![b' '; MAX_SOURCE_BYTES + 1])),
        Outcome::Failed,
        "limit",
    );
    program(server.ask(build(KERNEL)));
}

#[test]
fn includes_are_searched_in_order_and_reported() {
    let scratch = tempfile::tempdir().unwrap();
    let write = |name: &str, text: &str| {
        let path = scratch.path().join(name);
        fs::create_dir_all(path.parent().unwrap()).unwrap();
        fs::write(path, text).unwrap();
    };
    let server = Server::start(&[]);
    let ask = |headers: &[(&str, &str)]| {
        let text = "#include \"sub/name.h\"\n#include <sub/../sub/name.h>\nkernel void NAME() {}";
        server.ask(build_with(
            source(text, scratch.path(), headers),
            "-I early -I \"la te\"",
        ))
    };
    let is_current = |response: &Response| {
        response
            .dependencies
            .as_ref()
            .unwrap()
            .iter()
            .all(|each| each.is_current())
    };
    let mut last: Option<Response> = None;
    for (directory, name) in [
        (".", "here"),
        ("la te", "late"),
        ("early", "a"),
        ("early", "b"),
    ] {
        let header = format!("#pragma once\nconstant int once = 1;\n#define NAME {name}");
        write(&format!("{directory}/sub/name.h"), &header);
        assert!(!last.as_ref().is_some_and(is_current));
        let response = last.insert(ask(&[]));
        assert!(is_current(response));
        assert_eq!(program(response.clone()).kernels[0].name, name);
    }
    let headers = [
        ("sub/name.h", "#include \"beside.h\""),
        ("sub/name.h", "#error"),
        ("./sub/beside.h", "#define NAME embedded"),
    ];
    assert_eq!(program(ask(&headers)).kernels[0].name, "embedded");
    assert_eq!(
        server
            .ask(build("constant char when[] = __TIME__;"))
            .dependencies,
        None
    );
}

#[test]
fn objects_and_libraries_link() {
    let server = Server::start(&[]);
    let shared = "inline int twice(int x) { return 2 * x; } static int own() { return 1; }";
    let caller = format!("{shared} int f(int); kernel void k(global int *p) {{\n*p = f(own()); }}");
    let caller = server.object(&caller);
    let callee = server.object(&format!(
        "{shared} int f(int x) {{ return twice(x) + own(); }}"
    ));
    let library = program(server.link(&[&callee], "-create-library"));
    assert_eq!(library.kind, ProgramKind::Library);
    let executable = program(server.link(&[&library, &caller], ""));
    assert!(matches!(
        server.lower(&executable, "k").outcome,
        Outcome::Shader(_)
    ));

    let other = server.object("float f(float x) { return x; }");
    for (inputs, reason) in [
        (
            &[&caller][..],
            "<source>:2: error: 'f' is used but never defined",
        ),
        (
            &[&caller, &callee, &library],
            "'f': symbol multiply defined",
        ),
        (&[&caller, &other], "does not match the definition of 'f'"),
        (&[&executable], "only objects and libraries"),
    ] {
        assert_ends(server.link(inputs, ""), Outcome::Failed, reason);
    }
    assert_ends(
        server.lower(&executable, "f"),
        Outcome::Failed,
        "no kernel called 'f'",
    );
}

/// `binaries/README.md` says how each was made.
#[test]
fn binaries_of_every_format_version_load() {
    let server = Server::start(&[]);
    let path = in_tests("binaries/version1.bin");
    let program = Arc::new(Program::from_bytes(&fs::read(&path).unwrap()).unwrap());
    let kinds: Vec<_> = program.kernels[0]
        .arguments
        .iter()
        .map(|each| each.kind)
        .collect();
    assert_eq!(
        kinds[..2],
        [ArgumentKind::Global, ArgumentKind::Value { size: 32 }]
    );
    assert_eq!(program.data.relocations.len(), 1);
    let Outcome::Shader(shader) = server.lower(&program, "stored").outcome else {
        panic!("the kernel is not lowered");
    };
    assert_eq!(shader.printf_calls[0].format, b"%d\n");
    crate::text::validate(&path, &[]).unwrap();
}

#[test]
fn a_binary_from_a_fuller_device_is_refused_where_it_needs_more() {
    let server = Server::start(&[]);
    let program = program(server.ask(build(
        "kernel void sum(global int *p) { *p = sub_group_reduce_add(*p); }
         kernel void time(global long *p) { *p = clock_read_device(); }
         kernel void read(global float4 *p, image1d_t image) { *p = read_imagef(image, 0); }",
    )));
    for (kernel, reason) in [
        ("sum", ":1: error: the device has no sub-groups"),
        ("time", ":2: error: the device has no clock"),
        ("read", ":3: error: the device has no images"),
    ] {
        let (program, kernel) = (program.clone(), kernel.into());
        let (target, job) = (Target::minimal(), Job::Lower { program, kernel });
        protocol::send(&server.socket, &Request { target, job }).unwrap();
        assert_ends(
            protocol::receive(&server.socket).unwrap(),
            Outcome::Failed,
            reason,
        );
    }
}

#[test]
fn limits_end_the_compiler_with_a_reason() {
    let slow = Server::start(&["--time-limit", "1"]);
    assert_ends(
        slow.ask(build(explosive(12, ""))),
        Outcome::Aborted,
        "time limit of 1 seconds",
    );
    let large = Server::start(&["--memory-limit", "150"]);
    assert_ends(
        large.ask(build(explosive(8, "1,"))),
        Outcome::Aborted,
        "memory limit of 150 MiB",
    );
}

#[test]
fn the_compiler_ends_with_its_connection_even_while_busy() {
    let mut server = Server::start(&[]);
    server.send(build(explosive(12, "")));
    server.socket.shutdown(std::net::Shutdown::Both).unwrap();
    assert_eq!(server.process.wait().unwrap().code(), Some(1));
}

#[test]
fn a_request_from_another_build_is_refused() {
    let mut server = Server::start(&[]);
    server.socket.write_all(&[0; 16]).unwrap();
    let response = protocol::receive(&server.socket).unwrap();
    assert_ends(response, Outcome::Aborted, "different builds");
}

#[test]
fn specialization_constants_are_listed_and_set() {
    let server = Server::start(&[]);
    let module = assemble(&in_tests("text/il/constants.spvasm"));
    let listed = server
        .ask(Job::Inspect {
            spirv: module.clone(),
        })
        .outcome;
    assert_eq!(listed, Outcome::Specializations(vec![(7, 4), (8, 1)]));
    let specializations = vec![(7, 5_u32.to_le_bytes().to_vec())];
    let input = Input::Spirv {
        module,
        specializations,
    };
    // An array of twice that many words, and a pointer.
    assert_eq!(
        program(server.ask(build_with(input, ""))).global_variable_bytes,
        48
    );
}

#[test]
fn damaged_spirv_builds_or_fails_with_a_reason() {
    let server = Server::start(&[]);
    let mut random = fastrand::Rng::with_seed(2);
    let rounds = std::env::var("CLTEST_ROUNDS").map_or(200, |rounds| rounds.parse().unwrap());
    for entry in fs::read_dir(in_tests("text/il")).unwrap() {
        let path = entry.unwrap().path();
        let original = assemble(&path);
        for round in 0..rounds {
            let mut module = original.clone();
            let words = module.as_chunks_mut::<4>().0;
            for _ in 0..random.usize(1..3) {
                let [to, from] = [(); 2].map(|()| random.usize(5..words.len()));
                words[to] = match random.u8(..8) {
                    0 => random.u32(..).to_le_bytes(),
                    1..4 => words[from],
                    _ => random.u32(..80).to_le_bytes(),
                };
            }
            let specializations = Vec::new();
            let response = server.ask(build_with(
                Input::Spirv {
                    module,
                    specializations,
                },
                "",
            ));
            let is_sound = match response.outcome {
                Outcome::Failed => response.log.contains("error: "),
                _ => matches!(response.outcome, Outcome::Program(_)),
            };
            assert!(
                is_sound,
                "{} in round {round}: {}",
                path.display(),
                response.log
            );
        }
    }
}
