use std::fs;
use std::os::unix::fs::symlink;
use std::path::Path;
use std::process::Command;

use serde_json::Value;

use crate::{CLAST, assert_contains, built, clast_with, expect, scratch};

/// `clast doctor`, where the loader finds only the drivers registered in `vendors`.
fn doctor(clast: impl AsRef<Path>, vendors: &Path) -> Command {
    let mut command = Command::new(clast.as_ref());
    command.arg("doctor").env("OCL_ICD_VENDORS", vendors);
    command.env_remove("OCL_ICD_FILENAMES");
    command
}

/// Requires a break at this link, and returns what is said of it and its fix.
#[track_caller]
fn broken(link: &str, command: &mut Command) -> String {
    let report: Value = serde_json::from_str(&expect(1, command.arg("--json"))).unwrap();
    assert_eq!(report["ok"], false);
    let is_it = |check: &&Value| {
        check["status"] == "broken" && check["name"].as_str().unwrap().starts_with(link)
    };
    let check = report["checks"].as_array().unwrap().iter().find(is_it);
    let check = check.unwrap_or_else(|| panic!("{link} is not broken in {report:#}"));
    format!(
        "{} {}",
        check["detail"].as_str().unwrap(),
        check["fix"].as_str().unwrap()
    )
}

#[test]
fn a_kernel_runs_whether_or_not_clast_is_registered() {
    let vendors = scratch();
    let text = expect(0, &mut doctor(CLAST, vendors.path()));
    assert_contains(&text, "applications do not see it");
    assert_contains(&text, "ran a kernel right");

    let icd = vendors.path().join("clast.icd");
    fs::write(&icd, format!("{}\n", built("libclast.so").display())).unwrap();
    let text = expect(0, &mut doctor(CLAST, vendors.path()));
    assert_contains(&text, icd.to_str().unwrap());
    assert_contains(&text, "ran a kernel right");
}

#[test]
fn a_registration_that_leads_nowhere() {
    let vendors = scratch();
    let (icd, library) = (
        vendors.path().join("clast.icd"),
        vendors.path().join("libclast.so"),
    );
    fs::write(icd, library.to_str().unwrap()).unwrap();
    assert_contains(
        &broken("registration", &mut doctor(CLAST, vendors.path())),
        " install",
    );

    fs::write(library, "not a library").unwrap();
    assert_contains(
        &broken("library", &mut doctor(CLAST, vendors.path())),
        "libclast.so",
    );
}

#[test]
fn a_compiler_that_is_missing_or_is_another_program() {
    let (directory, clast) = clast_with(&["libclast.so"]);
    assert_contains(
        &broken("compiler", &mut doctor(&clast, directory.path())),
        "clast-cc",
    );

    symlink("/bin/true", directory.path().join("clast-cc")).unwrap();
    let said = broken("device", &mut doctor(&clast, directory.path()));
    assert_contains(&said, "clast-cc");
    assert_contains(&said, "install clast again");
}

#[test]
fn no_vulkan_driver() {
    let vendors = scratch();
    let mut command = doctor(CLAST, vendors.path());
    command.env("VK_DRIVER_FILES", vendors.path().join("absent.json"));
    assert_contains(
        &broken("Vulkan driver", &mut command),
        "unset VK_DRIVER_FILES",
    );
}

#[test]
fn a_choice_that_matches_no_device() {
    let vendors = scratch();
    let said = broken(
        "device",
        doctor(CLAST, vendors.path()).env("CLAST_DEVICE", "no such card"),
    );
    assert_contains(&said, "CLAST_DEVICE");
}
