//! Checks each device that clast lists, and says why it does not list the others.

use anyhow::Result;

use super::checks::{CHECKS, Outcome};
use super::links::{reinstall, replace_compiler};
use super::probe::{Prober, Survey, VulkanDevice};
use super::registration;
use super::report::{Report, Status};
use crate::files;

const GET_A_DRIVER: &str = "\
install your GPU's Vulkan driver. AMD, Intel: sudo apt install mesa-vulkan-drivers. NVIDIA: its own driver";
const GET_LAVAPIPE: &str = r#"install Mesa 25 or later. Debian 12 has it in its backports:
echo "deb $(apt-get indextargets --format '$(REPO_URI)' 'Codename: bookworm' | head -n1) bookworm-backports main" |
    sudo tee /etc/apt/sources.list.d/backports.list
sudo apt update && sudo apt install -t bookworm-backports mesa-vulkan-drivers"#;
const UPDATE_OR_REPORT: &str =
    "update the Vulkan driver; if that does not help, report `CLAST_LOG=debug clast doctor --json`";

/// Returns whether a kernel ran right.
pub fn check(report: &mut Report, prober: &mut Prober, has_compiler: bool) -> bool {
    let Survey {
        devices,
        loader_errors,
    } = match prober.survey() {
        Ok(survey) => survey,
        Err(error) => {
            report.broken("platform", error, mend_platform(prober));
            return false;
        }
    };
    if devices.is_empty() || !loader_errors.is_empty() {
        report_drivers(report, !devices.is_empty(), &loader_errors);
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
            Some(index) => {
                if report_run(report, &name, device, prober.run_kernel(index)) {
                    report_self_check(report, number, &prober.self_check(index));
                    ran = true;
                }
            }
        }
    }
    ran
}

fn report_drivers(report: &mut Report, has_device: bool, loader_errors: &str) {
    let (detail, mend) = match loader_errors {
        "" => (
            "no Vulkan driver with a device was found".into(),
            format!("{GET_A_DRIVER}\nWithout a GPU, {GET_LAVAPIPE}"),
        ),
        errors => (
            format!("a Vulkan driver or layer failed to load. The loader says:\n{errors}"),
            "install that driver or layer again, with the libraries that it needs".into(),
        ),
    };
    let mut variables = ["VK_DRIVER_FILES", "VK_ICD_FILENAMES"].into_iter();
    let fix = match variables.find(|name| files::variable(name).is_some()) {
        Some(name) => format!("check the path in {name}, or unset {name}\nOtherwise, {mend}"),
        None => mend,
    };
    match has_device {
        true => report.warn("Vulkan driver", detail, fix),
        false => report.broken("Vulkan driver", detail, fix),
    }
}

fn report_self_check(report: &mut Report, number: usize, outcomes: &[Outcome]) {
    let (mut right, mut absent, mut lines) = (Vec::new(), Vec::new(), Vec::new());
    for (check, outcome) in CHECKS.iter().zip(outcomes) {
        match outcome {
            Outcome::Right => right.push(check.name),
            Outcome::NotOffered => absent.push(check.name),
            Outcome::Measured(text) => lines.push(format!("{}: {text}", check.name)),
            Outcome::Wrong(text) => lines.push(format!("WRONG {}: {}", check.name, text.trim())),
        }
    }
    for (title, names) in [("not offered", absent), ("right", right)] {
        if !names.is_empty() {
            lines.insert(0, format!("{title}: {}", names.join(", ")));
        }
    }
    let (name, detail) = (format!("self-check {number}"), lines.join("\n"));
    match outcomes.iter().any(|one| matches!(one, Outcome::Wrong(_))) {
        true => report.broken(&name, detail, UPDATE_OR_REPORT),
        false => report.fine(&name, detail),
    }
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
        _ => UPDATE_OR_REPORT.into(),
    };
    let run = run
        .map(|milliseconds| format!("{device}\nbuilt and ran a kernel right in {milliseconds} ms"))
        .map_err(|error| anyhow::anyhow!("{device}\n{error:#}"));
    let ran = report.link(name, run, fix);
    if let Some(fault) = &device.unreliable {
        report.warn(name, fault, GET_LAVAPIPE);
    }
    for identity in &device.identities {
        report.add(Status::Ok, name, identity, None);
    }
    if device.flushes_double_denormals {
        let detail = "flushes double-precision denormals to zero, though OpenCL obliges it to claim CL_FP_DENORM";
        report.add(Status::Warning, name, detail, None);
    }
    ran
}
