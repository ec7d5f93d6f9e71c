//! Runs one program on clast and watches it.

use std::ffi::{CString, OsStr, OsString};
use std::fs::{self, File};
use std::io::Read;
use std::os::unix::ffi::OsStrExt;
use std::os::unix::fs::OpenOptionsExt;
use std::os::unix::process::CommandExt;
use std::path::{Path, PathBuf};
use std::process::{Child, Command, ExitStatus, Stdio};
use std::sync::{Once, mpsc};
use std::time::{Duration, Instant};
use std::{env, fmt, thread};

use tempfile::TempDir;

use crate::build::library;

const VALIDATION_LAYER: &str = "VK_LAYER_KHRONOS_validation";
/// `tests/fleet/pose` asks for it with `CLTEST_POSE`.
const POSE_LAYER: &str = "VK_LAYER_CLAST_pose";

/// What the layer prints on the program's own output for each instance.
const VALIDATION_BANNER: &str = "Validation Layer Info - Logging";

const VALIDATION_SETTINGS: &str = "\
khronos_validation.validate_sync = true
khronos_validation.syncval_shader_accesses_heuristic = true
khronos_validation.check_shaders_caching = false
khronos_validation.report_flags = error,warn,perf
khronos_validation.debug_action = VK_DBG_LAYER_ACTION_LOG_MSG
khronos_validation.log_filename = ";

/// Whether tests run under the validation layer. `CLTEST_VALIDATION=off` is for machines without.
pub fn validating() -> bool {
    let off = env::var_os("CLTEST_VALIDATION").is_some_and(|value| value == "off");
    !off && reference().is_none()
}

/// Whether kernels keep infinities, NaN and the signs of zeros. With `CLAST_MINIMAL=1` clast does not
/// ask the Vulkan driver for that, which then folds `x - x` and the like.
pub fn keeps_special_values() -> bool {
    env::var_os("CLAST_MINIMAL").is_none_or(|value| value != "1")
}

/// The `.icd` file of another driver, on which to check the tests themselves.
fn reference() -> Option<OsString> {
    env::var_os("CLTEST_REFERENCE")
}

/// What the name of the platform under test must contain.
pub fn platform_name() -> &'static str {
    if reference().is_some() { "" } else { "clast" }
}

/// A private directory, and the environment that confines a program's files to it.
pub struct Sandbox {
    dir: TempDir,
    env: Vec<(OsString, OsString)>,
    layers: Vec<&'static str>,
    limit: Duration,
}

/// How a program ended.
pub struct Output {
    /// `None` if it was killed at the time limit.
    pub status: Option<ExitStatus>,
    pub stdout: String,
    pub stderr: String,
    /// The validation layer's messages.
    pub validation: String,
}

impl Default for Sandbox {
    fn default() -> Self {
        static NOTICE: Once = Once::new();
        NOTICE.call_once(|| match reference() {
            Some(icd) => eprintln!("NOT TESTING CLAST, but {}", icd.display()),
            None if !validating() => eprintln!("NOT VALIDATING Vulkan or SPIR-V"),
            None => {}
        });

        let dir = TempDir::with_prefix("clast-test-").expect("a temporary directory");
        let path = |name: &str| dir.path().join(name);
        fs::create_dir(path("vendors")).expect("the vendors directory");
        let icd = path("vendors/test.icd");
        match reference() {
            Some(reference) => fs::copy(reference, icd).map(drop),
            None => fs::write(icd, library().as_os_str().as_bytes()),
        }
        .expect("the .icd file");

        // The layer reopens its log for each instance, which would empty an ordinary file.
        let log = path("validation");
        let log_name = CString::new(log.as_os_str().as_bytes()).expect("a path");
        // SAFETY: the name is a C string.
        assert_eq!(unsafe { libc::mkfifo(log_name.as_ptr(), 0o600) }, 0);
        let settings = path("vk_layer_settings.txt");
        let text = format!("{VALIDATION_SETTINGS}{}\n", log.display());
        fs::write(&settings, text).expect("the layer's settings");

        let log_level = env::var_os("CLAST_LOG").unwrap_or("warn".into());
        let env = vec![
            ("OCL_ICD_VENDORS".into(), path("vendors").into()),
            ("XDG_CACHE_HOME".into(), path("cache").into()),
            ("VK_LAYER_SETTINGS_PATH".into(), settings.into()),
            ("CLAST_LOG".into(), log_level),
            ("CLTEST_PLATFORM".into(), platform_name().into()),
            ("CLTEST_SCRATCH".into(), dir.path().into()),
        ];
        let seconds = env::var("CLTEST_LIMIT").map_or(Ok(90), |text| text.parse());
        let pose = env::var_os("CLTEST_POSE").map(|_| POSE_LAYER);
        let layers = [validating().then_some(VALIDATION_LAYER), pose];
        Self {
            dir,
            env,
            layers: layers.into_iter().flatten().collect(),
            limit: Duration::from_secs(seconds.expect("CLTEST_LIMIT=SECONDS")),
        }
    }
}

impl Sandbox {
    /// A file in the private directory, which the program knows as `CLTEST_SCRATCH`.
    pub fn path(&self, name: &str) -> PathBuf {
        self.dir.path().join(name)
    }

    pub fn env(mut self, name: &str, value: impl AsRef<OsStr>) -> Self {
        self.env.push((name.into(), value.as_ref().into()));
        self
    }

    pub fn limit(mut self, seconds: u64) -> Self {
        self.limit = Duration::from_secs(seconds);
        self
    }

    /// Leaves out the validation layer, for runs in which speed counts for more.
    pub fn unvalidated(mut self) -> Self {
        self.layers.retain(|layer| *layer != VALIDATION_LAYER);
        self.env("CLTEST_VALIDATION", "off")
    }

    /// Adds a Vulkan layer between clast and the validation layer.
    pub fn layer(mut self, name: &'static str, manifest_dir: &Path) -> Self {
        self.layers.insert(0, name);
        // The loader orders these layers as it finds them, not as they are named.
        let others = env::var_os("VK_ADD_LAYER_PATH").unwrap_or_default();
        let dirs = std::iter::once(manifest_dir.to_owned()).chain(env::split_paths(&others));
        let dirs = dirs.filter(|dir| !dir.as_os_str().is_empty());
        self.env("VK_ADD_LAYER_PATH", env::join_paths(dirs).expect("a path"))
    }

    /// Runs the program to its end or to the time limit. Successive runs share the cache.
    pub fn run(&self, command: &mut Command) -> Output {
        let mut log = File::options()
            .read(true)
            .write(true)
            .custom_flags(libc::O_NONBLOCK)
            .open(self.path("validation"))
            .expect("the validation log");
        let stream = |name| File::create(self.path(name)).expect("a file for the output");
        let child = command
            .env_remove("CLAST_CACHE")
            .env_remove("OCL_ICD_FILENAMES")
            .env("VK_INSTANCE_LAYERS", self.layers.join(":"))
            .envs(env::var_os("CLTEST_PRELOAD").map(|library| ("LD_PRELOAD", library)))
            .envs(self.env.iter().cloned())
            .stdin(Stdio::null())
            .stdout(stream("stdout"))
            .stderr(stream("stderr"))
            .process_group(0)
            .spawn()
            .unwrap_or_else(|error| panic!("{}: {error}", command.get_program().display()));

        let mut validation = Vec::new();
        // The read ends in `WouldBlock`, and keeps what came before.
        let status = wait(child, self.limit, || drop(log.read_to_end(&mut validation)));
        let text = |bytes: &[u8]| String::from_utf8_lossy(bytes).into_owned();
        let captured = |name| text(&fs::read(self.path(name)).expect("the program's output"));
        Output {
            status,
            stdout: (captured("stdout").split_inclusive('\n'))
                .filter(|line| !line.starts_with(VALIDATION_BANNER))
                .collect(),
            stderr: captured("stderr"),
            validation: text(&validation),
        }
    }
}

/// Waits for the child, calling `drain` now and then and at the end.
fn wait(mut child: Child, limit: Duration, mut drain: impl FnMut()) -> Option<ExitStatus> {
    let group = child.id() as libc::pid_t;
    let deadline = Instant::now() + limit;
    let (sender, ended) = mpsc::channel();
    thread::spawn(move || sender.send(child.wait().expect("the program's status")));
    loop {
        let status = ended.recv_timeout(Duration::from_millis(200)).ok();
        drain();
        if status.is_some() {
            return status;
        }
        if Instant::now() > deadline {
            // SAFETY: this signals only the group that the child leads.
            unsafe { libc::kill(-group, libc::SIGKILL) };
            ended.recv().expect("the killed program's status");
            return None;
        }
    }
}

impl Output {
    /// Requires this exit status and silence from the validation layer.
    pub fn require_status(&self, code: i32) -> Result<(), String> {
        match self.status {
            None => Err(format!("killed at the time limit\n{self}")),
            Some(status) if status.code() != Some(code) => Err(format!("{status}\n{self}")),
            _ if !self.validation.is_empty() => Err(format!("Vulkan was misused\n{self}")),
            _ => Ok(()),
        }
    }
}

impl fmt::Display for Output {
    /// The end of each stream that is not empty.
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        const SHOWN_LINES: usize = 60;
        let streams = [
            ("stdout", &self.stdout),
            ("stderr", &self.stderr),
            ("validation layer", &self.validation),
        ];
        for (name, text) in streams.into_iter().filter(|(_, text)| !text.is_empty()) {
            writeln!(f, "--- {name}")?;
            let hidden = text.lines().count().saturating_sub(SHOWN_LINES);
            for line in text.lines().skip(hidden) {
                writeln!(f, "{line}")?;
            }
        }
        Ok(())
    }
}
