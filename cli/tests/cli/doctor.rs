use std::fs;
use std::os::unix::fs::symlink;
use std::path::{Path, PathBuf};
use std::process::Command;

use serde_json::{Value, json};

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

/// Compiles the C file of that name beside this one.
fn build_library(name: &str, directory: &Path) -> PathBuf {
    let source = format!("{}/tests/cli/{name}.c", env!("CARGO_MANIFEST_DIR"));
    let library = directory.join(format!("{name}.so"));
    let mut cc = Command::new("cc");
    cc.args(["-shared", "-fPIC", "-Wall", "-Werror", &source, "-o"]);
    expect(0, cc.arg(&library));
    library
}

/// The doctor, under the Vulkan layer in the C file of that name.
fn doctor_under(layer: &str, directory: &Path) -> Command {
    let manifest = json!({ "file_format_version": "1.1.0", "layer": {
        "name": "VK_LAYER_CLAST_test", "description": "", "type": "GLOBAL",
        "library_path": build_library(layer, directory),
        "api_version": "1.3.0", "implementation_version": "1",
        "functions": {
            "vkGetInstanceProcAddr": "instance_address", "vkGetDeviceProcAddr": "device_address",
        },
    }});
    fs::write(directory.join("layer.json"), manifest.to_string()).unwrap();
    let mut command = doctor(CLAST, directory);
    command.env("VK_LAYER_PATH", directory);
    command.env("VK_INSTANCE_LAYERS", "VK_LAYER_CLAST_test");
    command
}

/// Makes an executable shell script. A process of its own writes it, since a file that this one held
/// open for writing would be busy in another test's child.
fn program(directory: &Path, script: &str) -> PathBuf {
    let path = directory.join("program");
    let write = r#"printf '#!/bin/sh\n%s\n' "$1" >"$0" && chmod +x "$0""#;
    expect(
        0,
        Command::new("sh")
            .args(["-c", write])
            .arg(&path)
            .arg(script),
    );
    path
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
    assert_contains(&text, "right: narrow stores, 64-bit integers, fma");
    assert_contains(&text, " GFLOPS");
}

#[test]
fn the_self_check_goes_on_after_a_wrong_result_and_a_crash() {
    let directory = scratch();
    let mut command = doctor_under("faulty_gpu", directory.path());
    command.env("HAS_CRASHED", directory.path().join("crashed"));
    let said = broken("self-check", &mut command);
    assert_contains(&said, "WRONG 64-bit integers: word 0 is");
    assert_contains(&said, "WRONG fma: crashed");
    assert_eq!(said.matches("WRONG").count(), 2, "{said}");
    assert_contains(&said, " GFLOPS");
}

#[test]
fn a_colon_in_the_librarys_path_separates_nothing() {
    let directory = scratch();
    let home = directory.path().join("a:b");
    fs::create_dir(&home).unwrap();
    for name in ["clast", "clast-cc", "libclast.so"] {
        fs::hard_link(built(name), home.join(name)).unwrap();
    }
    let clast = home.join("clast");
    expect(0, Command::new(&clast).arg("run").arg(&clast).arg("doctor"));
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
fn another_driver_that_crashes() {
    let vendors = scratch();
    let other = build_library("crashing_driver", vendors.path());
    for (icd, library) in [("clast.icd", built("libclast.so")), ("other.icd", other)] {
        fs::write(vendors.path().join(icd), format!("{}\n", library.display())).unwrap();
    }
    let said = broken("platform", &mut doctor(CLAST, vendors.path()));
    assert_contains(&said, "crashed");
    assert_contains(&said, "another driver in");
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
fn a_compiler_from_another_build() {
    let directory = scratch();
    let script = r#"[ "$1" = --version ] || { printf %016d 0 >&0; cat >/dev/null; }"#;
    let mut command = doctor(CLAST, directory.path());
    command.env("CLAST_COMPILER", program(directory.path(), script));
    let said = broken("device", &mut command);
    assert_contains(&said, "different builds");
    assert_contains(&said, "unset CLAST_COMPILER");
}

#[test]
fn a_compiler_without_its_llvm() {
    let directory = scratch();
    let script = "echo error while loading shared libraries: libclang-cpp.so.22.1 >&2; exit 127";
    let mut command = doctor(CLAST, directory.path());
    command.env("CLAST_COMPILER", program(directory.path(), script));
    assert_contains(&broken("compiler", &mut command), "install libclang-cpp22");
}

#[test]
fn a_compiler_whose_libraries_are_hidden_by_others() {
    let directory = scratch();
    fs::write(directory.path().join("libstdc++.so.6"), "not a library").unwrap();
    let mut command = doctor(CLAST, directory.path());
    command.env("LD_LIBRARY_PATH", directory.path());
    assert_contains(&broken("compiler", &mut command), "unset LD_LIBRARY_PATH");
}

#[test]
fn a_loader_that_cannot_be_loaded() {
    for (link, file, package) in [
        ("OpenCL loader", "libOpenCL.so.1", "ocl-icd-libopencl1"),
        ("Vulkan loader", "libvulkan.so.1", "libvulkan1"),
    ] {
        let directory = scratch();
        fs::write(directory.path().join(file), "not a library").unwrap();
        let mut command = doctor(CLAST, directory.path());
        let said = broken(link, command.env("LD_LIBRARY_PATH", directory.path()));
        assert_contains(&said, &format!("sudo apt install {package}"));
    }
}

#[test]
fn a_device_that_is_too_old_or_lacks_a_feature() {
    let directory = scratch();

    for (disguise, cause, fix) in [
        ("lavapipe 22", "65,535 rounds", "-t bookworm-backports"),
        (
            "no timelineSemaphore",
            "it lacks timelineSemaphore",
            "update its",
        ),
        ("Vulkan 1.1", "it has Vulkan 1.1", "update its"),
    ] {
        let mut command = doctor_under("disguise", directory.path());
        command.env("DISGUISE", disguise).env_remove("CLAST_DEVICE");
        let said = broken("device", &mut command);
        assert_contains(&said, cause);
        assert_contains(&said, fix);
    }
}

#[test]
fn mistyped_settings_and_the_log_reach_the_report() {
    let vendors = scratch();
    let mut command = doctor(CLAST, vendors.path());
    command.env("CLAST_CACHE", "of").env("CLAST_LOG", "debug");
    let report: Value = serde_json::from_str(&expect(0, command.arg("--json"))).unwrap();
    let settings = report["checks"].as_array().unwrap().last().unwrap();
    assert_eq!(settings["status"], "warning");
    assert_contains(settings["detail"].as_str().unwrap(), r#"CLAST_CACHE="of""#);
    assert_contains(&report["log"].to_string(), "debug: compile program");
}

#[test]
fn a_mistyped_name_is_reported_and_a_documented_one_is_not() {
    let vendors = scratch();
    let mut command = doctor(CLAST, vendors.path());
    let words = include_str!("../../../docs/settings.md").split(['`', '=', ' ']);
    for name in words.filter(|word| word.starts_with("CLAST_")) {
        command.env(name, "");
    }
    let text = expect(0, command.env("CLAST_DEVISE", "cpu"));
    assert_contains(&text, "CLAST_DEVISE is no setting");
    assert_eq!(text.matches("is no setting").count(), 1, "{text}");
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
fn a_vulkan_driver_that_fails_to_load() {
    let directory = scratch();
    let (manifest, library) = (
        directory.path().join("gpu.json"),
        directory.path().join("gpu.so"),
    );
    fs::write(&library, "not a library").unwrap();
    let driver = json!({ "api_version": "1.3.0", "library_path": library });
    let text = json!({ "file_format_version": "1.0.0", "ICD": driver });
    fs::write(&manifest, text.to_string()).unwrap();

    let mut command = doctor(CLAST, directory.path());
    command
        .env("VK_DRIVER_FILES", manifest)
        .env("CLAST_LOG", "info");
    let text = expect(1, &mut command);
    let reason = format!("{}: file too short", library.display());
    assert_contains(
        &text,
        &format!("clast: warn: a Vulkan driver or layer failed to load: {reason}"),
    );
    assert_contains(&text, "no Vulkan driver could be loaded");
    assert_contains(&broken("Vulkan driver", &mut command), &reason);
}

#[test]
fn a_platform_that_hides_beside_another_driver_is_examined() {
    let vendors = scratch();
    let library = built("libclast.so");
    fs::write(vendors.path().join("clast.icd"), library.to_str().unwrap()).unwrap();
    fs::write(vendors.path().join("other.icd"), "libother.so").unwrap();
    let mut command = doctor(CLAST, vendors.path());
    let said = broken("device", command.env("CLAST_DEVICE", "abacus"));
    assert_contains(&said, "CLAST_DEVICE");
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
