//! What `libclast.so` exports and links.

use std::ffi::CString;
use std::process::Command;

use clast_harness::*;

fn output(program: &str, options: &[&str]) -> String {
    let output = Command::new(program).args(options).arg(library()).output();
    let output = output.expect("binutils");
    assert!(output.status.success());
    String::from_utf8(output.stdout).unwrap()
}

fn exports() -> Vec<String> {
    let list = output(
        "nm",
        &["--dynamic", "--defined-only", "--format=just-symbols"],
    );
    list.lines().map(str::to_owned).collect()
}

#[test]
fn exports_the_opencl_api_and_nothing_else() {
    let exports = exports();
    for name in &exports {
        let rest = name.strip_prefix("cl");
        assert!(
            rest.is_some_and(|rest| rest.starts_with(char::is_uppercase)),
            "{name}"
        );
    }
    let declared = include_str!("../harness/src/loader.rs").lines();
    let core = declared.filter_map(|line| Some(line.trim().split_once('(')?.0));
    let core: Vec<_> = core
        .filter(|name| name.starts_with("cl") && !name.contains('_'))
        .collect();
    assert!(core.len() > 100);
    for name in core.into_iter().chain(["clIcdGetPlatformIDsKHR"]) {
        assert!(exports.iter().any(|export| export == name), "{name}");
    }
}

#[test]
fn links_only_the_c_library_binds_to_itself_and_stays_loaded() {
    let dynamic = output("readelf", &["--dynamic"]);
    for line in dynamic.lines().filter(|line| line.contains("(NEEDED)")) {
        let allowed = [
            "[libc.",
            "[libm.",
            "[libgcc_s.",
            "[ld-linux",
            "[libdl.",
            "[libpthread.",
        ];
        assert!(allowed.iter().any(|name| line.contains(name)), "{line}");
    }
    assert!(dynamic.contains("SYMBOLIC"), "{dynamic}");
    assert!(dynamic.contains("NODELETE"), "{dynamic}");
}

#[test]
fn no_dispatch_slot_is_null() {
    // The table of OpenCL 3.0 ends with `clSetContextDestructorCallback`.
    const SLOTS: usize = 149;
    run(|cl| {
        for handle in [
            cl.platform,
            cl.device,
            cl.context,
            cl.queue,
            cl.buffer(&[0]),
        ] {
            let table = unsafe { *handle.cast::<&[usize; SLOTS]>() };
            assert_eq!(table.iter().position(|&slot| slot == 0), None);
        }
    });
}

#[test]
fn every_extension_function_can_be_looked_up() {
    run(|cl| {
        let find = |name: &str| {
            let name = CString::new(name).unwrap();
            unsafe { clGetExtensionFunctionAddressForPlatform(cl.platform, name.as_ptr()) }
        };
        let mut names = exports();
        names.retain(|name| name.ends_with("KHR") || name.ends_with("EXT"));
        assert!(names.len() > 2);
        // The loader answers for the functions that are in its dispatch table.
        for name in names {
            assert!(!find(&name).is_null(), "{name}");
        }
        assert!(find("clNoSuchFunctionKHR").is_null());
    });
}
