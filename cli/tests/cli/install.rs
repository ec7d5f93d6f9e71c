use std::fs;
use std::os::unix::fs::{PermissionsExt, symlink};
use std::path::{Path, PathBuf};
use std::process::Command;

use tempfile::TempDir;

use crate::{assert_contains, clast_with, expect, scratch};

/// An unpacked tarball whose driver is a few bytes long, and an empty root to install it in.
struct Machine {
    tarball: TempDir,
    root: TempDir,
}

impl Machine {
    fn new() -> Self {
        let (tarball, _) = clast_with(&[]);
        fs::create_dir(tarball.path().join("llvm")).unwrap();
        for name in ["libclast.so", "clast-cc", "llvm/libLLVM.so"] {
            fs::write(tarball.path().join(name), name).unwrap();
        }
        Self {
            tarball,
            root: scratch(),
        }
    }

    #[track_caller]
    fn clast(&self, code: i32, arguments: &[&str]) -> String {
        let mut command = Command::new("sh");
        command.args(["-c", r#"umask 077; exec "$@""#, "sh"]);
        command
            .arg(self.tarball.path().join("clast"))
            .args(arguments);
        expect(
            code,
            command
                .current_dir(&self.tarball)
                .env("DESTDIR", self.root.path())
                .env("HOME", "/home/a b"),
        )
    }

    fn path(&self, path: &str) -> PathBuf {
        self.root.path().join(path)
    }

    fn read(&self, path: &str) -> String {
        fs::read_to_string(self.path(path)).unwrap()
    }

    fn paths(&self) -> Vec<String> {
        let mut find = Command::new("find");
        find.arg(self.root.path())
            .args(["-mindepth", "1", "-printf", "%P\n"]);
        let mut paths: Vec<_> = expect(0, &mut find).lines().map(String::from).collect();
        paths.sort();
        paths
    }
}

fn mode(path: &Path) -> u32 {
    fs::metadata(path).unwrap().permissions().mode() & 0o777
}

const ICD: &str = "etc/OpenCL/vendors/clast.icd";

#[test]
fn installing_twice_then_uninstalling_leaves_only_what_was_there() {
    let machine = Machine::new();
    fs::create_dir_all(machine.path("usr/local/bin")).unwrap();
    let before = machine.paths();
    machine.clast(0, &["install"]);
    machine.clast(0, &["install"]);

    assert_eq!(machine.read(ICD), "/usr/local/lib/clast/libclast.so\n");
    assert_eq!(
        machine.read("usr/local/lib/clast/llvm/libLLVM.so"),
        "llvm/libLLVM.so"
    );
    assert_eq!(mode(&machine.path(ICD)), 0o644);
    assert_eq!(mode(&machine.path("usr/local/lib/clast")), 0o755);
    assert_contains(
        &expect(
            0,
            Command::new(machine.path("usr/local/bin/clast")).arg("-V"),
        ),
        "clast",
    );

    machine.clast(0, &["uninstall"]);
    assert_eq!(machine.paths(), before);
    assert_contains(&machine.clast(1, &["uninstall"]), "put nothing in");
}

#[test]
fn a_users_installation_stays_in_the_home_directory() {
    let machine = Machine::new();
    let text = machine.clast(0, &["install", "--user"]);
    assert_contains(
        &text,
        "export OCL_ICD_VENDORS='/home/a b/.local/etc/OpenCL/vendors'",
    );
    assert!(machine.paths().iter().all(|path| path.starts_with("home")));
    machine.clast(0, &["uninstall", "--user"]);
    assert_eq!(machine.paths(), [""; 0]);
}

#[test]
fn uninstalling_spares_other_drivers_and_a_later_installation() {
    let machine = Machine::new();
    machine.clast(0, &["install", "--prefix", "/opt/old"]);
    machine.clast(0, &["install", "--prefix", "/opt/new"]);
    fs::write(machine.path("etc/OpenCL/vendors/other.icd"), "other").unwrap();
    machine.clast(0, &["uninstall", "--prefix", "/opt/old"]);
    assert_eq!(machine.read(ICD), "/opt/new/lib/clast/libclast.so\n");

    // Without --prefix, the registration tells where clast is.
    machine.clast(0, &["uninstall"]);
    assert!(!machine.path("opt/new").exists() && !machine.path(ICD).exists());
    assert_eq!(machine.read("etc/OpenCL/vendors/other.icd"), "other");
}

#[test]
fn uninstalling_gives_the_registration_back_to_a_package() {
    let machine = Machine::new();
    machine.clast(0, &["install", "--prefix", "/usr"]);
    let packaged = machine.paths();
    machine.clast(0, &["install"]);
    machine.clast(0, &["install"]);
    assert_eq!(machine.read(ICD), "/usr/local/lib/clast/libclast.so\n");
    machine.clast(0, &["uninstall"]);
    assert_eq!(machine.read(ICD), "/usr/lib/clast/libclast.so\n");
    assert_eq!(machine.paths(), packaged);
}

#[test]
fn the_registration_goes_back_past_installations_that_are_gone() {
    for installed in ["abc", "abcb"] {
        for removed in ["bc", "cb"] {
            let machine = Machine::new();
            for (verb, names) in [("install", installed), ("uninstall", removed)] {
                for name in names.chars() {
                    machine.clast(0, &[verb, "--prefix", &format!("/{name}")]);
                }
            }
            assert_eq!(machine.read(ICD), "/a/lib/clast/libclast.so\n");
        }
    }
}

#[test]
fn a_prefix_is_the_same_through_a_link() {
    let machine = Machine::new();
    fs::create_dir(machine.path("real")).unwrap();
    symlink("real", machine.path("link")).unwrap();
    for prefixes in [&["/link"][..], &["/real", "/link"]] {
        for prefix in prefixes {
            machine.clast(0, &["install", "--prefix", prefix]);
        }
        machine.clast(0, &["uninstall", "--prefix", "/real"]);
        assert_eq!(machine.paths(), ["link", "real"]);
    }
}

#[test]
fn a_damaged_record_stops_neither_command() {
    let machine = Machine::new();
    for directory in ["etc/OpenCL/vendors", "usr/local/bin", "usr/local/lib"] {
        fs::create_dir_all(machine.path(directory)).unwrap();
    }
    let before = machine.paths();
    for (damage, verbs) in [
        ("", &["uninstall"][..]),
        ("{\"fi", &["install", "uninstall"]),
    ] {
        machine.clast(0, &["install"]);
        fs::write(machine.path("usr/local/lib/clast/installed.json"), damage).unwrap();
        for verb in verbs {
            machine.clast(0, &[verb]);
        }
        assert_eq!(machine.paths(), before);
    }
}

#[test]
fn an_upgrade_that_carries_no_llvm_removes_the_old_one() {
    let machine = Machine::new();
    machine.clast(0, &["install"]);
    fs::remove_dir_all(machine.tarball.path().join("llvm")).unwrap();
    machine.clast(0, &["install"]);
    assert!(!machine.path("usr/local/lib/clast/llvm").exists());
    machine.clast(0, &["uninstall"]);
    assert_eq!(machine.paths(), [""; 0]);
}

#[test]
fn a_relative_prefix_does_not_lead_through_the_checkout() {
    let machine = Machine::new();
    machine.clast(0, &["install", "--prefix", "../beside"]);
    let checkout = machine.tarball.path().canonicalize().unwrap();
    let library = checkout.with_file_name("beside/lib/clast/libclast.so");
    assert_eq!(machine.read(ICD), format!("{}\n", library.display()));
}

#[test]
fn a_tilde_that_the_shell_left_names_no_directory() {
    let machine = Machine::new();
    let text = machine.clast(1, &["install", "--prefix=~/p"]);
    assert_contains(&text, "--prefix ~/");
    assert_eq!(machine.paths(), [""; 0]);
}

#[test]
fn the_command_alone_as_cargo_installs_it_says_what_to_do() {
    let machine = Machine::new();
    fs::remove_file(machine.tarball.path().join("libclast.so")).unwrap();
    assert_contains(&machine.clast(1, &["install"]), "scripts/install");
    assert_eq!(machine.paths(), [""; 0]);
}

#[test]
fn a_failed_installation_is_undone() {
    let machine = Machine::new();
    fs::write(machine.path("etc"), "in the way").unwrap();
    assert_contains(&machine.clast(1, &["install"]), "cannot create");
    assert_eq!(machine.paths(), ["etc"]);
}

#[test]
fn a_packages_files_are_not_overwritten() {
    let machine = Machine::new();
    fs::create_dir_all(machine.path("usr/lib/clast")).unwrap();
    fs::write(machine.path("usr/lib/clast/libclast.so"), "packaged").unwrap();
    assert_contains(
        &machine.clast(1, &["install", "--prefix", "/usr"]),
        "remove its package",
    );
    assert_eq!(machine.read("usr/lib/clast/libclast.so"), "packaged");
}
