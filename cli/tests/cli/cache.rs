use std::fs;
use std::process::Command;

use crate::{CLAST, assert_contains, expect, scratch};

#[test]
fn a_setting_that_names_no_directory_is_reported() {
    let base = scratch();
    for (value, remark) in [("of", "ignoring CLAST_CACHE=\"of\""), ("OFF", "cache off")] {
        let mut command = Command::new(CLAST);
        command.arg("cache").env("XDG_CACHE_HOME", base.path());
        assert_contains(&expect(0, command.env("CLAST_CACHE", value)), remark);
    }
}

#[test]
fn a_tilde_is_the_home_directory_to_the_driver_and_the_command() {
    let home = scratch();
    let clast = |arguments: &[&str]| {
        let mut command = Command::new(CLAST);
        command
            .env("HOME", home.path())
            .env("CLAST_CACHE", "~/kept");
        expect(0, command.current_dir(&home).args(arguments))
    };
    clast(&["run", CLAST, "probe", "0"]);
    let kept = home.path().join("kept");
    assert!(kept.is_dir());
    assert_contains(&clast(&["cache"]), kept.to_str().unwrap());
}

#[test]
fn clearing_removes_what_the_driver_stored_and_nothing_else() {
    let base = scratch();
    let clast = |arguments: &[&str]| {
        let mut command = Command::new(CLAST);
        command
            .env("XDG_CACHE_HOME", base.path())
            .env_remove("CLAST_CACHE");
        expect(0, command.args(arguments))
    };
    assert_contains(&clast(&["cache"]), "holds 0 entries");
    clast(&["run", CLAST, "probe", "0"]);
    assert!(!clast(&["cache"]).contains("holds 0 entries"));

    let notes = base.path().join("clast/a/notes.txt");
    fs::create_dir_all(notes.parent().unwrap()).unwrap();
    fs::write(&notes, "mine").unwrap();
    clast(&["cache", "clear"]);
    let cache = base.path().join("clast");
    let left = expect(0, Command::new("find").arg(cache).args(["-type", "f"]));
    assert_eq!(left.trim_end(), notes.to_str().unwrap());
}
