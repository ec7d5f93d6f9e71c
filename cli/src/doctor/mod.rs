//! Checks the chain from the OpenCL loader to a kernel's result, link by link.

pub mod probe;
mod registration;
mod report;

use std::ffi::{CStr, CString};
use std::fs;
use std::os::unix::ffi::OsStrExt;
use std::os::unix::fs::MetadataExt;
use std::path::{Path, PathBuf};
use std::process::{Command, ExitCode};

use anyhow::{Context, Result, ensure};
use libloading::Library;

use self::probe::{Prober, VulkanDevice};
use self::report::{Report, Status};
use crate::files::{self, COMPILER, LIBRARY, quoted};

const REBUILD: &str = "install clast again, or build all of it: cargo build --release";
const GET_A_DRIVER: &str = "install your GPU's Vulkan driver (AMD, Intel: sudo apt install mesa-vulkan-drivers; \
    NVIDIA: its own driver). Without a GPU, scripts/demo fetches lavapipe and says how to use it";

pub fn examine(json: bool) -> Result<ExitCode> {
    let mut report = Report::new();
    let has_loader = check_opencl_loader(&mut report);
    let registered = check_registration(&mut report)?;
    let own = files::beside_us(LIBRARY)?;
    let library = registered.as_ref().unwrap_or(&own);
    let has_library = check_library(&mut report, library);
    let has_compiler = check_compiler(&mut report, library);
    let has_vulkan = check_vulkan_loader(&mut report);
    check_render_nodes(&mut report);
    if has_loader && has_library && has_vulkan {
        let prober = Prober(registered.is_none().then_some(&own));
        report.ok = check_devices(&mut report, &prober, has_compiler) && !report.is_broken();
    }

    match json {
        true => println!("{}", serde_json::to_string_pretty(&report)?),
        false => print!("{report}"),
    }
    Ok(if report.ok {
        ExitCode::SUCCESS
    } else {
        ExitCode::FAILURE
    })
}

/// Reports a link, and returns whether it holds.
fn check(report: &mut Report, name: &str, result: Result<String>, fix: &str) -> bool {
    match &result {
        Ok(detail) => report.fine(name, detail),
        Err(error) => report.broken(name, error, fix),
    }
    result.is_ok()
}

/// Opens a library and looks for a symbol in it, but calls nothing.
fn open(library: &Path, symbol: &CStr) -> Result<String> {
    // SAFETY: these libraries start no driver until they are called.
    unsafe {
        Library::new(library)?.get::<*const ()>(symbol.to_bytes_with_nul())?;
    }
    Ok(library.display().to_string())
}

fn check_opencl_loader(report: &mut Report) -> bool {
    let result = open("libOpenCL.so.1".as_ref(), c"clGetPlatformIDs");
    check(
        report,
        "OpenCL loader",
        result,
        "sudo apt install ocl-icd-libopencl1",
    )
}

fn check_vulkan_loader(report: &mut Report) -> bool {
    let result = open("libvulkan.so.1".as_ref(), c"vkGetInstanceProcAddr");
    check(
        report,
        "Vulkan loader",
        result,
        "sudo apt install libvulkan1",
    )
}

fn check_library(report: &mut Report, library: &Path) -> bool {
    check(
        report,
        "library",
        open(library, c"clIcdGetPlatformIDsKHR"),
        REBUILD,
    )
}

/// Returns the library that applications get, if there is one.
fn check_registration(report: &mut Report) -> Result<Option<PathBuf>> {
    const NAME: &str = "registration";
    let clast = quoted(&std::env::current_exe()?);
    let vendors = registration::vendors();
    let register = match vendors == Path::new(files::VENDORS) {
        true => format!("sudo {clast} install"),
        false => format!("unset OCL_ICD_VENDORS; sudo {clast} install"),
    };
    let Some(found) = registration::find() else {
        let detail = format!(
            "{} does not name clast, so applications do not see it",
            vendors.display()
        );
        report.warn(
            NAME,
            detail,
            format!("{register}, or start them with {clast} run -- PROGRAM"),
        );
        return Ok(None);
    };
    let source = found.source.display();
    if !found.library.is_file() {
        report.broken(
            NAME,
            format!("{source} names {:?}, which is not a file", found.library),
            register,
        );
        return Ok(None);
    }
    report.fine(NAME, source);
    Ok(Some(found.library))
}

fn check_compiler(report: &mut Report, library: &Path) -> bool {
    let beside = || {
        library
            .canonicalize()
            .unwrap_or(library.into())
            .with_file_name(COMPILER)
    };
    let chosen = files::variable("CLAST_COMPILER");
    let compiler = chosen.clone().unwrap_or_else(beside);
    let version = || {
        let output = Command::new(&compiler).arg("--version").output();
        let output = output.with_context(|| format!("cannot run {}", compiler.display()))?;
        let complaint = String::from_utf8_lossy(&output.stderr);
        ensure!(
            output.status.success(),
            "{} failed ({})\n{complaint}",
            compiler.display(),
            output.status
        );
        Ok(format!(
            "{} ({})",
            compiler.display(),
            String::from_utf8_lossy(&output.stdout).trim()
        ))
    };
    let result = version();
    let fix = match &result {
        Err(error) if error.to_string().contains("shared libraries") => {
            "sudo apt install libclang-cpp22, or use clast's tarball, which carries LLVM"
        }
        _ if chosen.is_some() => "unset CLAST_COMPILER",
        _ => REBUILD,
    };
    check(report, "compiler", result, fix)
}

fn check_render_nodes(report: &mut Report) {
    for node in fs::read_dir("/dev/dri").into_iter().flatten().flatten() {
        let path = node.path();
        let Ok(name) = CString::new(path.as_os_str().as_bytes()) else {
            continue;
        };
        if !node.file_name().as_bytes().starts_with(b"renderD") {
            continue;
        }
        // SAFETY: the name is a C string.
        if unsafe { libc::access(name.as_ptr(), libc::R_OK | libc::W_OK) } == 0 {
            report.fine("render node", path.display());
        } else {
            let group = node.metadata().ok().and_then(|node| group_name(node.gid()));
            let group = group.as_deref().unwrap_or("render");
            report.warn(
                "render node",
                format!(
                    "no permission to use {}, so its GPU is not found",
                    path.display()
                ),
                format!("sudo usermod -aG {group} \"$USER\", then log in again"),
            );
        }
    }
}

/// The name of a group that users may join.
fn group_name(id: u32) -> Option<String> {
    // SAFETY: the entry is copied before the next look-up, and this program has one thread.
    let name = unsafe { CStr::from_ptr(libc::getgrgid(id).as_ref()?.gr_name) };
    (id != 0).then(|| name.to_string_lossy().into_owned())
}

/// Returns whether a kernel ran right.
fn check_devices(report: &mut Report, prober: &Prober, has_compiler: bool) -> bool {
    let devices = match prober.survey() {
        Ok(devices) => devices,
        Err(error) => {
            let fix = "if `clast run -- clast doctor` works, another driver's .icd file is at fault; if not, ";
            report.broken("platform", error, format!("{fix}{REBUILD}"));
            return false;
        }
    };
    if devices.is_empty() {
        let chosen = ["VK_DRIVER_FILES", "VK_ICD_FILENAMES"]
            .into_iter()
            .find(|name| files::variable(name).is_some());
        let fix = chosen.map_or(GET_A_DRIVER.into(), |name| {
            format!("check the path in {name}, or unset {name}")
        });
        report.broken(
            "Vulkan driver",
            "no Vulkan driver with a device was found",
            fix,
        );
        return false;
    }

    // Where some device is listed, the others' troubles keep nobody from working.
    let any_listed = devices.iter().any(|device| device.listed.is_some());
    let severity = if any_listed {
        Status::Warning
    } else {
        Status::Broken
    };
    let mut ran = false;
    for (number, device) in devices.iter().enumerate() {
        let name = format!("device {number}");
        let title = format!("{}, {}", device.name, device.driver);
        match device.listed {
            None => {
                let (status, why, fix) = why_hidden(device, number, severity);
                report.add(status, &name, format!("{title}\nnot listed: {why}"), fix);
            }
            Some(_) if !has_compiler => {
                report.add(Status::Warning, &name, format!("{title}\nnot tried"), None)
            }
            Some(index) => {
                ran |= check_device(report, &name, &title, device, prober.run_kernel(index))
            }
        }
    }
    ran
}

fn why_hidden(
    device: &VulkanDevice,
    number: usize,
    severity: Status,
) -> (Status, String, Option<String>) {
    if let Some(lack) = &device.unusable {
        let fix =
            "update its Vulkan driver; if the newest lacks this too, clast cannot use the device";
        (severity, lack.clone(), Some(fix.into()))
    } else if let Some(fault) = &device.unreliable {
        (
            severity,
            fault.clone(),
            Some(format!("use lavapipe 25 or later, or {GET_A_DRIVER}")),
        )
    } else if severity == Status::Broken {
        (
            severity,
            "CLAST_DEVICE does not choose it".into(),
            Some("unset CLAST_DEVICE".into()),
        )
    } else {
        (
            Status::Ok,
            format!("another is chosen; for this one, clast run --device {number} -- PROGRAM"),
            None,
        )
    }
}

fn check_device(
    report: &mut Report,
    name: &str,
    title: &str,
    device: &VulkanDevice,
    run: Result<u64>,
) -> bool {
    match &run {
        Ok(milliseconds) => report.fine(
            name,
            format!("{title}\nbuilt and ran a kernel right in {milliseconds} ms"),
        ),
        Err(error) => {
            let fix = match error.to_string().contains(COMPILER) {
                true => REBUILD,
                false => {
                    "update the Vulkan driver; if that does not help, report `CLAST_LOG=debug clast doctor --json`"
                }
            };
            report.broken(name, format!("{title}\n{error:#}"), fix);
        }
    }
    if let Some(fault) = &device.unreliable {
        report.warn(name, fault, "use lavapipe 25 or later");
    }
    if device.flushes_double_denormals {
        let detail = "flushes double-precision denormals to zero, though OpenCL obliges it to claim CL_FP_DENORM";
        report.add(Status::Warning, name, detail, None);
    }
    run.is_ok()
}
