//! Asks the driver, through the system's OpenCL loader. This runs in a child process, since what
//! it loads may crash or hang.

use std::collections::BTreeSet;
use std::fmt;
use std::os::unix::process::ExitStatusExt;
use std::path::Path;
use std::process::Command;
use std::time::Instant;

use anyhow::{Context, Result, bail, ensure};
use clast_client::{Device, Platform, cl, offer_only};
use serde::Deserialize;
use serde::de::DeserializeOwned;
use serde_json::{Value, json};

use super::checks::{Bench, CHECKS, Outcome};

/// clast's private platform query, whose answer is a list of [`VulkanDevice`] in JSON.
const CL_PLATFORM_SURVEY_CLAST: cl::cl_platform_info = 0x7C1A_5700;
/// The one for the Vulkan loader's errors, a line each.
const CL_PLATFORM_LOADER_ERRORS_CLAST: cl::cl_platform_info = 0x7C1A_5701;

const TIME_LIMIT_SECONDS: u32 = 120;

/// Starts the line of an answer, since drivers may print too.
const MARK: &str = "answer: ";

const SOURCE: &str = "
kernel void reverse_squares(global uint *data) {
    local uint squares[64];
    uint i = get_local_id(0), value = data[get_global_id(0)];
    squares[i] = value * value;
    barrier(CLK_LOCAL_MEM_FENCE);
    data[get_global_id(0)] = squares[63 - i];
}";

#[derive(Deserialize)]
pub struct Survey {
    pub devices: Vec<VulkanDevice>,
    pub loader_errors: String,
}

#[derive(Deserialize)]
pub struct VulkanDevice {
    pub name: String,
    pub driver: String,
    /// Its position among the platform's devices, if it is one of them.
    pub listed: Option<usize>,
    /// What it lacks.
    pub unusable: Option<String>,
    /// What it is known to get wrong.
    pub unreliable: Option<String>,
    pub flushes_double_denormals: bool,
    /// A sentence for each application that is told another vendor than the rest.
    pub identities: Vec<String>,
}

impl fmt::Display for VulkanDevice {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        // Before Vulkan 1.2, a driver does not give its name.
        match self.driver.trim() {
            "" => f.write_str(&self.name),
            driver => write!(f, "{}, {driver}", self.name),
        }
    }
}

/// Runs probes, and gathers what they print.
pub struct Prober<'a> {
    library: &'a Path,
    /// The probes get this library as their only driver, rather than those that applications find.
    is_isolated: bool,
    /// The driver's complaints about its settings.
    pub mistyped: BTreeSet<String>,
    /// The other lines, from the probes that succeeded. A failure quotes its own.
    pub log: Vec<String>,
}

impl<'a> Prober<'a> {
    pub fn new(library: &'a Path, is_isolated: bool) -> Self {
        Self {
            library,
            is_isolated,
            mistyped: BTreeSet::new(),
            log: Vec::new(),
        }
    }

    pub fn is_isolated(&self) -> bool {
        self.is_isolated
    }

    pub fn survey(&mut self) -> Result<Survey> {
        self.ask(&[]).or_else(|error| {
            ensure!(!self.is_isolated, error);
            // Beside other drivers, a platform without a device hides itself.
            let alone = Self::new(self.library, true).ask::<Survey>(&[]).ok();
            let is_empty = |survey: &Survey| survey.devices.iter().all(|it| it.listed.is_none());
            alone.filter(is_empty).ok_or(error)
        })
    }

    /// Builds and runs a kernel, checks its result, and returns the milliseconds that took.
    pub fn run_kernel(&mut self, device: usize) -> Result<u64> {
        self.ask(&[device.to_string()])
    }

    /// The outcome of each of the [`CHECKS`]. If one ends its process, a new process runs the rest.
    pub fn self_check(&mut self, device: usize) -> Vec<Outcome> {
        let mut outcomes = Vec::new();
        while outcomes.len() < CHECKS.len() {
            let first = outcomes.len();
            let words = [device.to_string(), format!("--first-check={first}")];
            if let Err(error) = self.gather(&words, &mut outcomes) {
                outcomes.truncate(CHECKS.len() - 1);
                outcomes.push(Outcome::Wrong(format!("{error:#}")));
            }
        }
        outcomes
    }

    fn ask<T: DeserializeOwned>(&mut self, words: &[String]) -> Result<T> {
        let mut answers = Vec::new();
        self.gather(words, &mut answers)?;
        Ok(answers.remove(0))
    }

    /// Adds a probe's answers, of which there is at least one unless it fails.
    fn gather<T: DeserializeOwned>(
        &mut self,
        words: &[String],
        answers: &mut Vec<T>,
    ) -> Result<()> {
        let mut command = Command::new(std::env::current_exe()?);
        command.arg("probe").args(words);
        if !words.is_empty() {
            // A cached program would prove nothing about the compiler.
            command.env("CLAST_CACHE", "off");
        }
        if self.is_isolated {
            offer_only(self.library, &mut command);
        }
        let output = command.output()?;
        let (stdout, earlier) = (String::from_utf8_lossy(&output.stdout), answers.len());
        for answer in stdout.lines().filter_map(|line| line.strip_prefix(MARK)) {
            answers.push(serde_json::from_str(answer)?);
        }
        let mut lines = Vec::new();
        for line in String::from_utf8_lossy(&output.stderr).lines() {
            match line.strip_prefix("clast: error: ") {
                Some(text) if text.starts_with("ignoring CLAST_") => {
                    self.mistyped.insert(text.into());
                }
                _ => lines.push(line.to_owned()),
            }
        }
        let said = lines.join("\n");
        match output.status.signal() {
            Some(libc::SIGALRM) => bail!("no answer in {TIME_LIMIT_SECONDS} s\n{said}"),
            Some(_) => bail!("crashed ({})\n{said}", output.status),
            None => ensure!(output.status.success(), "{said}"),
        }
        self.log.extend(lines);
        ensure!(answers.len() > earlier, "no answer");
        Ok(())
    }
}

/// The child's side: the survey, or on one device the kernel's run or the self-check.
pub fn answer(device: Option<usize>, first_check: Option<usize>) -> Result<()> {
    // SAFETY: `alarm` has no precondition.
    unsafe { libc::alarm(TIME_LIMIT_SECONDS) };
    let is_ours = |platform: &Platform| {
        platform
            .text(cl::CL_PLATFORM_NAME)
            .is_ok_and(|name| name == "clast")
    };
    let platform = clast_client::platforms()?.into_iter().find(is_ours);
    let platform = platform.context("the OpenCL loader does not list the platform")?;
    let say = |answer: Value| println!("\n{MARK}{answer}");
    let start = Instant::now();
    let devices: Value = serde_json::from_str(&platform.text(CL_PLATFORM_SURVEY_CLAST)?)?;
    let Some(index) = device else {
        let errors = platform.text(CL_PLATFORM_LOADER_ERRORS_CLAST);
        say(json!({ "devices": devices, "loader_errors": errors.unwrap_or_default() }));
        return Ok(());
    };
    let device = *(platform.devices()?.get(index)).context("the device has gone")?;
    let Some(first) = first_check else {
        run_kernel(device)?;
        say(json!(start.elapsed().as_millis()));
        return Ok(());
    };
    let flushes = |one: &VulkanDevice| one.listed == Some(index) && one.flushes_double_denormals;
    let bench = Bench::new(device, Vec::deserialize(devices)?.iter().any(flushes))?;
    for check in CHECKS.iter().skip(first) {
        say(json!(bench.run(check)));
    }
    Ok(())
}

fn run_kernel(device: Device) -> Result<()> {
    let context = device.context()?;
    let queue = context.queue(0)?;
    let kernel = context.build(SOURCE)?.kernel("reverse_squares")?;
    let mut data: Vec<u32> = (0..4096).collect();
    let buffer = context.buffer(&data)?;
    kernel.set_memory(0, &buffer)?;
    queue.launch(&kernel, &[data.len()], &[64])?;
    queue.read(&buffer, 0, &mut data)?;
    for (i, got) in (0u32..).zip(data) {
        let expected = (i ^ 63).pow(2);
        ensure!(
            got == expected,
            "wrong result: element {i} is {got}, not {expected}"
        );
    }
    Ok(())
}
