//! Runs a kernel on each device that clast lists, and says why it does not list the others.

use anyhow::Result;

use super::links::{reinstall, replace_compiler};
use super::probe::{Prober, VulkanDevice};
use super::registration;
use super::report::{Report, Status};
use crate::files;

const GET_A_DRIVER: &str = "\
install your GPU's Vulkan driver. AMD, Intel: sudo apt install mesa-vulkan-drivers. NVIDIA: its own driver";
const GET_LAVAPIPE: &str = "\
install Mesa 25 or later. On Debian 12, add bookworm-backports to apt's sources, then:
sudo apt install -t bookworm-backports mesa-vulkan-drivers";

/// Returns whether a kernel ran right.
pub fn check(report: &mut Report, prober: &mut Prober, has_compiler: bool) -> bool {
    let devices = match prober.survey() {
        Ok(devices) => devices,
        Err(error) => {
            report.broken("platform", error, mend_platform(prober));
            return false;
        }
    };
    if devices.is_empty() {
        let mut variables = ["VK_DRIVER_FILES", "VK_ICD_FILENAMES"].into_iter();
        let fix = match variables.find(|name| files::variable(name).is_some()) {
            Some(name) => format!("check the path in {name}, or unset {name}"),
            None => format!("{GET_A_DRIVER}\nWithout a GPU, {GET_LAVAPIPE}"),
        };
        let detail = "no Vulkan driver with a device was found";
        report.broken("Vulkan driver", detail, fix);
        return false;
    }

    // Where some device is listed, the others' troubles keep nobody from working.
    let severity = match devices.iter().any(|device| device.listed.is_some()) {
        true => Status::Warning,
        false => Status::Broken,
    };
    let mut ran = false;
    for (number, device) in devices.iter().enumerate() {
        let name = format!("device {number}");
        match device.listed {
            None => {
                let (status, why, fix) = why_hidden(device, number, severity);
                report.add(status, &name, format!("{device}\nnot listed: {why}"), fix);
            }
            Some(_) if !has_compiler => {
                report.add(Status::Warning, &name, format!("{device}\nnot tried"), None)
            }
            Some(index) => ran |= report_run(report, &name, device, prober.run_kernel(index)),
        }
    }
    ran
}

fn mend_platform(prober: &Prober) -> String {
    if prober.is_isolated() {
        return reinstall();
    }
    let suspect = registration::suspect();
    format!(
        "if `clast run -- clast doctor` works, {suspect}.\nIf not, {}",
        reinstall()
    )
}

fn why_hidden(
    device: &VulkanDevice,
    number: usize,
    severity: Status,
) -> (Status, String, Option<String>) {
    let (why, fix) = match (&device.unusable, &device.unreliable) {
        (_, Some(fault)) => (fault.as_str(), GET_LAVAPIPE),
        (Some(lack), None) => (
            lack.as_str(),
            "update its Vulkan driver (AMD, Intel: sudo apt install mesa-vulkan-drivers).\n\
             If the newest lacks this too, clast cannot use the device",
        ),
        _ if severity == Status::Broken => {
            ("CLAST_DEVICE does not choose it", "unset CLAST_DEVICE")
        }
        _ => {
            let command = format!("clast run --device {number} -- PROGRAM");
            let why = format!("another is chosen; for this one, {command}");
            return (Status::Ok, why, None);
        }
    };
    (severity, why.into(), Some(fix.into()))
}

fn report_run(report: &mut Report, name: &str, device: &VulkanDevice, run: Result<u64>) -> bool {
    let fix = match &run {
        Err(error) if error.to_string().contains("error: the compiler, ") => replace_compiler(),
        _ => "update the Vulkan driver; if that does not help, report `CLAST_LOG=debug clast doctor --json`".into(),
    };
    let run = run
        .map(|milliseconds| format!("{device}\nbuilt and ran a kernel right in {milliseconds} ms"))
        .map_err(|error| anyhow::anyhow!("{device}\n{error:#}"));
    let ran = report.link(name, run, fix);
    if let Some(fault) = &device.unreliable {
        report.warn(name, fault, GET_LAVAPIPE);
    }
    if device.flushes_double_denormals {
        let detail = "flushes double-precision denormals to zero, though OpenCL obliges it to claim CL_FP_DENORM";
        report.add(Status::Warning, name, detail, None);
    }
    ran
}
