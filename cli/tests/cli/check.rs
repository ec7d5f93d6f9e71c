use std::fs;
use std::process::Command;

use serde_json::Value;
use tempfile::TempDir;

use crate::{CLAST, assert_contains, expect, scratch};

const ROOT: &str = concat!(env!("CARGO_MANIFEST_DIR"), "/..");

/// A directory with the program of `docs/check.md`.
fn with_example() -> TempDir {
    let (directory, source) = (scratch(), format!("{ROOT}/examples/smooth.c"));
    let mut cc = Command::new("cc");
    cc.args(["-Wall", "-Werror", &source, "-o", "smooth", "-lOpenCL"]);
    expect(0, cc.current_dir(&directory));
    directory
}

fn clast(directory: &TempDir, words: &[&str]) -> Command {
    let mut command = Command::new(CLAST);
    command.args(words).current_dir(directory);
    command.env("XDG_CACHE_HOME", directory.path());
    command
}

fn json(directory: &TempDir) -> Value {
    serde_json::from_slice(&fs::read(directory.path().join("found.json")).unwrap()).unwrap()
}

#[test]
fn the_manual_shows_what_the_example_prints() {
    let (directory, manual) = (
        with_example(),
        fs::read_to_string(format!("{ROOT}/docs/check.md")),
    );
    let manual = manual.unwrap();
    let after = |start: &str| {
        manual
            .split_once(start)
            .unwrap()
            .1
            .split_once("```")
            .unwrap()
            .0
    };
    for (code, program) in [(1, "./smooth"), (0, "./smooth mended")] {
        let mut command = clast(&directory, &["check", "--json", "found.json", "--"]);
        let printed = expect(code, command.args(program.split(' ')));
        let shown = after(&format!("$ clast check -- {program}\n"));
        let [mut printed, mut shown] = [&printed, shown].map(|text| Vec::from_iter(text.lines()));
        // The two streams are read apart.
        printed.sort();
        shown.sort();
        assert_eq!(printed, shown);
        if code == 1 {
            assert_eq!(json(&directory), after("```json").parse::<Value>().unwrap());
        }
    }
}

#[test]
fn processes_keep_their_status_and_are_summed_up() {
    let directory = with_example();
    let script = "./smooth && ./smooth && echo both; exit 5";
    let text = expect(
        1,
        &mut clast(&directory, &["check", "--bounds", "sh", "-c", script]),
    );
    assert_contains(&text, "both");
    assert_contains(&text, "1 error in 2 launches");
    assert_contains(&text, "(kernel smooth, 2 times)");
    let text = expect(5, &mut clast(&directory, &["check", "sh", "-c", "exit 5"]));
    assert_contains(&text, "no kernel was launched");
}

#[test]
fn a_request_to_end_reaches_the_program_and_the_findings_are_kept() {
    let directory = with_example();
    let script = "./smooth; kill $PPID; exec sleep 60";
    let words = ["check", "--json", "found.json", "sh", "-c", script];
    expect(1, &mut clast(&directory, &words));
    assert_eq!(json(&directory)["findings"][0]["line"], 5);
    let words = ["check", "sh", "-c", "kill $PPID; exec sleep 60"];
    expect(128 + 15, &mut clast(&directory, &words));
}

#[test]
fn the_variable_does_the_same_and_leaves_the_cache_as_it_was() {
    let directory = with_example();
    let run = |code, level, program: &[&str]| {
        expect(
            code,
            clast(&directory, &["run"])
                .args(program)
                .env("CLAST_CHECK", level),
        )
    };
    let text = run(1, "1", &["./smooth"]);
    assert_contains(&text, "first 3, last 2\n<source>:5:31: error");
    assert_contains(&text, "1 error in 1 launch");
    assert_contains(&run(0, "bounds", &["./smooth", "mended"]), "no errors");
    assert_eq!(run(0, "off", &["./smooth", "mended"]), "first 3, last 3\n");
}

#[test]
fn a_file_that_cannot_be_written_stops_it_before_the_program() {
    let words = ["check", "--json", "no/such", "echo", "started"];
    let directory = scratch();
    let text = expect(1, &mut clast(&directory, &words));
    assert!(text.starts_with("clast: cannot write no/such"), "{text}");
}
