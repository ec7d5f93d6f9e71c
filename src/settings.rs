//! The `CLAST_*` environment variables, read once. `docs/settings.md` describes them.

use std::env;
use std::ffi::{OsStr, OsString};
use std::path::{Path, PathBuf};
use std::sync::LazyLock;

use clast_binary::check::Level;
use clast_binary::quirks::Forced;
use log::LevelFilter;

use crate::hardware::Vendor;
use crate::ticket::MAX_STREAMS;

pub struct Settings {
    pub log: LevelFilter,
    pub devices: DeviceChoice,
    pub identity: Identity,
    /// The compiler, where it is not beside the library.
    pub compiler: Option<PathBuf>,
    /// The directory of the persistent cache, unless that is off.
    pub cache: Option<PathBuf>,
    /// The file that receives a timeline.
    pub trace: Option<PathBuf>,
    /// The checks that kernels get.
    pub check: Option<Level>,
    /// The file that receives their findings.
    pub check_log: Option<PathBuf>,
    /// Turn optional features off and clamp limits to Vulkan's minimums.
    pub minimal: bool,
    pub quirks: Forced,
    /// How many streams each device has for commands, where that is not left to clast.
    pub streams: Option<usize>,
}

#[derive(Debug, PartialEq, Eq)]
pub enum DeviceChoice {
    /// The GPUs, or the CPU devices where there is no GPU.
    Automatic,
    All,
    Cpu,
    Gpu,
    /// By position among Vulkan's devices.
    Index(usize),
    /// By a part of the name, in lower case.
    Name(String),
}

/// What applications are told that the devices are.
#[derive(Default)]
pub struct Identity {
    pub vendor: VendorChoice,
    /// CPU devices are presented as GPUs.
    pub is_gpu: bool,
}

#[derive(Clone, Copy, Default, PartialEq, Eq)]
pub enum VendorChoice {
    /// clast, but for the applications that are known to do better otherwise.
    #[default]
    Automatic,
    Clast,
    Named(Vendor),
}

/// Stores a variable's value, or says what was expected.
type Setter = fn(&mut Settings, &OsStr) -> Result<(), &'static str>;

const VARIABLES: [(&str, Setter); 11] = [
    ("CLAST_LOG", |settings, value| {
        let level = word(value).parse();
        settings.log = level.or(Err("off, error, warn, info or debug"))?;
        Ok(())
    }),
    ("CLAST_DEVICE", |settings, value| {
        settings.devices = match word(value).as_str() {
            "all" => DeviceChoice::All,
            "cpu" => DeviceChoice::Cpu,
            "gpu" => DeviceChoice::Gpu,
            // A longer number is a model's, as in "4090".
            word => match word.parse() {
                Ok(index @ ..100) => DeviceChoice::Index(index),
                _ => DeviceChoice::Name(word.to_owned()),
            },
        };
        Ok(())
    }),
    ("CLAST_IDENTITY", |settings, value| {
        let mut identity = Identity::default();
        for word in word(value).split([',', ' ']) {
            match word {
                "" => {}
                "gpu" => identity.is_gpu = true,
                "clast" => identity.vendor = VendorChoice::Clast,
                "amd" => identity.vendor = VendorChoice::Named(Vendor::AMD),
                "apple" => identity.vendor = VendorChoice::Named(Vendor::APPLE),
                "arm" => identity.vendor = VendorChoice::Named(Vendor::ARM),
                "intel" => identity.vendor = VendorChoice::Named(Vendor::INTEL),
                "nvidia" => identity.vendor = VendorChoice::Named(Vendor::NVIDIA),
                "qualcomm" => identity.vendor = VendorChoice::Named(Vendor::QUALCOMM),
                _ => {
                    return Err(
                        "gpu, or one of clast, amd, apple, arm, intel, nvidia and qualcomm, or both as in gpu,amd",
                    );
                }
            }
        }
        settings.identity = identity;
        Ok(())
    }),
    ("CLAST_COMPILER", |settings, value| {
        settings.compiler = Some(absolute(value)?);
        Ok(())
    }),
    ("CLAST_CACHE", |settings, value| {
        settings.cache = match word(value).as_str() {
            "off" | "0" => None,
            _ if value.as_encoded_bytes().contains(&b'/') => Some(absolute(value)?),
            _ => return Err("off, or a directory's path with a / in it"),
        };
        Ok(())
    }),
    ("CLAST_TRACE", |settings, value| {
        settings.trace = match word(value).as_str() {
            "off" | "0" | "no" | "false" => None,
            "on" | "1" | "yes" | "true" => return Err("off, or a file's path"),
            _ => Some(absolute(value)?),
        };
        Ok(())
    }),
    ("CLAST_CHECK", |settings, value| {
        settings.check = match word(value).as_str() {
            "off" | "0" | "no" | "false" => None,
            "on" | "1" | "yes" | "true" => Some(Level::All),
            level => Some(level.parse().or(Err("off, bounds or all"))?),
        };
        Ok(())
    }),
    ("CLAST_CHECK_LOG", |settings, value| {
        settings.check_log = Some(absolute(value)?);
        Ok(())
    }),
    ("CLAST_MINIMAL", |settings, value| {
        settings.minimal = match word(value).as_str() {
            "1" => true,
            "0" => false,
            _ => return Err("0 or 1"),
        };
        Ok(())
    }),
    ("CLAST_QUIRKS", |settings, value| {
        let forced = word(value).parse();
        settings.quirks = forced.or(Err("names of quirks, as in +faults,-fuses_fma"))?;
        Ok(())
    }),
    ("CLAST_STREAMS", |settings, value| {
        let count = word(value).parse().ok();
        let count = count.filter(|count| (1..=MAX_STREAMS).contains(count));
        settings.streams = Some(count.ok_or("a number from 1 to 8")?);
        Ok(())
    }),
];

static SETTINGS: LazyLock<Settings> = LazyLock::new(|| {
    let mut settings = Settings {
        log: LevelFilter::Error,
        devices: DeviceChoice::Automatic,
        identity: Identity::default(),
        compiler: None,
        cache: default_cache(),
        trace: None,
        check: None,
        check_log: None,
        minimal: false,
        quirks: Forced::default(),
        streams: None,
    };
    let mut complaints = Vec::new();
    for (name, set) in VARIABLES {
        if let Some(value) = variable(name).map(with_home)
            && let Err(expected) = set(&mut settings, &value)
        {
            complaints.push(format!("ignoring {name}={value:?}: expected {expected}"));
        }
    }
    crate::logger::install(settings.log);
    for complaint in complaints {
        log::error!("{complaint}");
    }
    settings
});

/// The settings. The first call also starts the log.
#[inline]
pub fn get() -> &'static Settings {
    &SETTINGS
}

/// A variable that is set and not empty. A set-user-ID program has none: its caller could have it
/// run any compiler or overwrite any file.
fn variable(name: &str) -> Option<OsString> {
    // SAFETY: `getauxval` only reads the process's auxiliary vector.
    let is_privileged = unsafe { libc::getauxval(libc::AT_SECURE) } != 0;
    env::var_os(name).filter(|value| !value.is_empty() && !is_privileged)
}

fn word(value: &OsStr) -> String {
    value.to_string_lossy().trim().to_lowercase()
}

/// Expands a leading `~/`, which only a shell does, and only outside quotes.
fn with_home(value: OsString) -> OsString {
    match (Path::new(&value).strip_prefix("~"), variable("HOME")) {
        (Ok(rest), Some(home)) => Path::new(&home).join(rest).into(),
        _ => value,
    }
}

/// The application may change its directory later.
fn absolute(path: &OsStr) -> Result<PathBuf, &'static str> {
    if path.as_encoded_bytes().starts_with(b"~") {
        return Err("a path that does not start with ~");
    }
    std::path::absolute(path).or(Err("an absolute path"))
}

fn default_cache() -> Option<PathBuf> {
    let directory = |name| variable(name).map(PathBuf::from);
    let base = directory("XDG_CACHE_HOME")
        .filter(|path| path.is_absolute())
        .or_else(|| Some(directory("HOME")?.join(".cache")))?;
    Some(base.join("clast"))
}
