//! Checks the links of the chain that need no driver to be started. Each check returns whether its
//! link holds.

use std::ffi::{CStr, c_void};
use std::mem::MaybeUninit;
use std::path::Path;
use std::process::Command;

use anyhow::{Context, Result, ensure};
use libloading::Library;

use super::report::Report;
use crate::files::{self, COMPILER, FROM_SOURCE};

pub fn reinstall() -> String {
    format!("install clast again: from its package, or with\n{FROM_SOURCE}")
}

/// What mends a compiler that is missing, fails, or comes from another build.
pub fn replace_compiler() -> String {
    match files::variable("CLAST_COMPILER") {
        Some(_) => "unset CLAST_COMPILER".into(),
        None => reinstall(),
    }
}

pub fn check_opencl_loader(report: &mut Report) -> bool {
    let result = open("libOpenCL.so.1".as_ref(), c"clGetPlatformIDs");
    let fix = "sudo apt install ocl-icd-libopencl1";
    report.link("OpenCL loader", result, fix)
}

pub fn check_vulkan_loader(report: &mut Report) -> bool {
    let result = open("libvulkan.so.1".as_ref(), c"vkGetInstanceProcAddr");
    report.link("Vulkan loader", result, "sudo apt install libvulkan1")
}

pub fn check_library(report: &mut Report, library: &Path) -> bool {
    let result = open(library, c"clIcdGetPlatformIDsKHR");
    report.link("library", result, reinstall())
}

pub fn check_compiler(report: &mut Report, library: &Path) -> bool {
    let compiler = files::setting("CLAST_COMPILER").unwrap_or_else(|| {
        let library = library.canonicalize().unwrap_or(library.into());
        library.with_file_name(COMPILER)
    });
    let result = describe_compiler(&mut Command::new(&compiler));
    let runs_without =
        |variable| describe_compiler(Command::new(&compiler).env_remove(variable)).is_ok();
    let fix = match &result {
        Err(_) if runs_without("LD_LIBRARY_PATH") => {
            "unset LD_LIBRARY_PATH, or take out of it the directory that hides the compiler's libraries".into()
        }
        Err(error) if error.to_string().contains("shared libraries") => {
            "sudo apt install libclang-cpp22, or use clast's tarball, which carries LLVM".into()
        }
        _ => replace_compiler(),
    };
    report.link("compiler", result, fix)
}

fn describe_compiler(compiler: &mut Command) -> Result<String> {
    let path = compiler.get_program().display().to_string();
    let output = compiler.arg("--version").output();
    let output = output.with_context(|| format!("cannot run {path}"))?;
    let complaint = String::from_utf8_lossy(&output.stderr);
    ensure!(
        output.status.success(),
        "{path} failed ({})\n{complaint}",
        output.status
    );
    let version = String::from_utf8_lossy(&output.stdout);
    Ok(format!("{path} ({})", version.trim()))
}

/// Opens a library and looks for a symbol in it, but calls nothing. Returns the file that has it.
fn open(library: &Path, symbol: &CStr) -> Result<String> {
    // SAFETY: these libraries start no driver until they are called.
    let library = unsafe { Library::new(library) }?;
    let mut info = MaybeUninit::<libc::Dl_info>::uninit();
    // SAFETY: the symbol is only an address here. `dladdr` fills `info` when it succeeds, with a name
    // that lasts while the library is open.
    let file = unsafe {
        let address = *library.get::<*const c_void>(symbol.to_bytes_with_nul())?;
        let is_found = libc::dladdr(address, info.as_mut_ptr()) != 0;
        ensure!(is_found, "{symbol:?} lies in no library");
        CStr::from_ptr(info.assume_init().dli_fname)
    };
    Ok(file.to_string_lossy().into_owned())
}
