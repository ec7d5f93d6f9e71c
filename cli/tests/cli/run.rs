use std::path::Path;
use std::process::Command;

use crate::{CLAST, assert_contains, built, clast_with, expect, scratch};

#[test]
fn the_program_gets_its_arguments_and_gives_its_status() {
    let script = r#"printf '%s|' "$CLAST_DEVICE" "$@"; exit 7"#;
    let mut command = Command::new(CLAST);
    command.args([
        "run", "--device", "RTX 40", "--", "sh", "-c", script, "sh", "--device", "$(a b)",
    ]);
    assert_eq!(expect(7, &mut command), "RTX 40|--device|$(a b)|");
}

/// What a shell script prints under `clast run`, when another driver is on offer.
fn run_with_state(state: &Path, script: &str) -> String {
    let mut command = Command::new(CLAST);
    command.env("XDG_STATE_HOME", state);
    command.env("OCL_ICD_FILENAMES", "libother.so");
    expect(0, command.args(["run", "--", "sh", "-c", script]))
}

#[test]
fn loaders_are_given_the_library_once() {
    let (state, library) = (scratch(), built("libclast.so"));
    let print = r#"cat "$OCL_ICD_VENDORS"/*; printf %s "$OCL_ICD_FILENAMES""#;
    let damage = r#"echo libother.so > "$OCL_ICD_VENDORS/clast.icd""#;
    assert_eq!(
        Path::new(run_with_state(state.path(), print).trim_end()),
        library
    );
    run_with_state(state.path(), damage);
    assert_eq!(
        Path::new(run_with_state(state.path(), print).trim_end()),
        library
    );
}

#[test]
fn other_users_can_find_the_library() {
    let state = scratch();
    let script =
        r#"umask 077; "$0" run -- true; find "$XDG_STATE_HOME/clast" -printf '%y%m\n' | sort -u"#;
    let mut command = Command::new("sh");
    command.env("XDG_STATE_HOME", state.path());
    command.args(["-ec", script, CLAST]);
    assert_eq!(expect(0, &mut command), "d755\nf644\n");
}

#[test]
fn with_nowhere_to_write_the_variables_name_the_library() {
    let print = r#"printf '%s|' "$OCL_ICD_VENDORS" "$OCL_ICD_FILENAMES""#;
    let expected = format!("{}|", built("libclast.so").display()).repeat(2);
    assert_eq!(run_with_state(Path::new("/dev/null"), print), expected);
}

#[test]
fn a_program_that_cannot_start_gives_a_shells_status() {
    let text = expect(127, Command::new(CLAST).args(["run", "no-such-program"]));
    assert_contains(&text, "no-such-program");
    expect(126, Command::new(CLAST).args(["run", "/"]));
}

#[test]
fn without_the_library_nothing_runs_on_another_driver() {
    let (_directory, clast) = clast_with(&[]);
    let text = expect(1, Command::new(clast).args(["run", "true"]));
    assert_contains(&text, "libclast.so is missing");
}
