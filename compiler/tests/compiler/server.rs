//! The compiler as the driver uses it.

use std::fs;
use std::io::Write;
use std::sync::Arc;

use clast_binary::limits::MAX_SOURCE_BYTES;
use clast_binary::program::{Program, ProgramKind};
use clast_binary::protocol::{self, Job, Outcome, Request, Response};
use clast_binary::signature::ArgumentKind;
use clast_binary::target::Target;

use crate::connection::{Server, assert_ends, build, build_with, program, source};
use crate::in_tests;

const KERNEL: &str = "kernel void k(global int *p) { *p = 1; }";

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
        "#define A \\\n1\nkernel void k(global int *p)\n{ *p = A; }",
    )));
    for text in [
        &b"#define A \\\r\n1\r\nkernel void k(global int *p)\n{ *p = A; }\r\n"[..],
        b"\xef\xbb\xbf#define A \\\n1\n\xef\xbb\xbfkernel void k(global int *p)\n{ *p = A; }",
        b"#define A \\\n1 // caf\xe9\nkernel void k(global int *p)\n{ *p = A; }\n/* \xb5 */",
        b"#define A \\\n1\n\0kernel void k(global int *p)\n{ *p = A; }\0",
        b"#define A \\\r\n1\r\nkernel void k(global int *p)\r\n{ *p = A; }\r\n\x1a",
        b"#define A \\\r1\r/* a file */\xef\xbb\xbfkernel void k(global int *p)\n{ *p = A; }\xef\xbb\xbf",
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
    let stale = server.ask(build("kernel void k() {}\0 stale }"));
    assert!(stale.log.contains("byte 18 is a NUL"), "{}", stale.log);
    assert_eq!(program(stale).kernels[0].name, "k");
    assert_ends(
        server.ask(build("\0kernel void k() { mistake }")),
        Outcome::Failed,
        "'mistake'",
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
            "<source>:2:6: error: 'f' is used but never defined",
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

/// The binary holds what Clang made before clast took away its assumptions.
#[test]
fn a_stored_binary_gets_later_corrections() {
    let emit = |kernel| {
        let mut command = std::process::Command::new(crate::COMPILER);
        command.arg(in_tests("binaries/version1_assumptions.bin"));
        let output = command.args(["--kernel", kernel]).output().unwrap();
        assert!(output.status.success(), "{output:?}");
        String::from_utf8(output.stdout).unwrap()
    };
    assert_eq!(emit("folded").matches("OpStore").count(), 1);
    assert_eq!(emit("contracted").matches(" Fma ").count(), 1);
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
        ("sum", ":1:39: error: the device has no sub-groups"),
        ("time", ":2:50: error: the device has no clock"),
        ("read", ":3:69: error: the device has no images"),
    ] {
        let (program, kernel) = (program.clone(), kernel.into());
        let (target, job) = (
            Target::minimal(),
            Job::Lower {
                program,
                kernel,
                checks: None,
            },
        );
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
