use std::process::Command;

use crate::{CLAST, assert_contains, built, clast_with, expect};

#[test]
fn the_program_gets_its_arguments_and_gives_its_status() {
    let script = r#"printf '%s|' "$OCL_ICD_VENDORS" "$CLAST_DEVICE" "$@"; exit 7"#;
    let mut command = Command::new(CLAST);
    command.args([
        "run", "--device", "RTX 40", "--", "sh", "-c", script, "sh", "--device", "$(a b)",
    ]);
    let library = built("libclast.so");
    assert_eq!(
        expect(7, &mut command),
        format!("{}|RTX 40|--device|$(a b)|", library.display())
    );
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
