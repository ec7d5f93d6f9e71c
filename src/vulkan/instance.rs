//! The process's one `VkInstance`: made at first need, destroyed only by the exit guard, and made
//! again if OpenCL is used after that.

use std::mem::ManuallyDrop;
use std::sync::{Arc, OnceLock};

use ash::vk;
use parking_lot::Mutex;

use super::exit::{self, Milestone};
use super::gate::Pass;
use super::libraries::{self, Drivers, Library};
use super::{Error, Result};
use crate::process::BlockedSignals;

static CURRENT: Mutex<Option<Arc<Instance>>> = Mutex::new(None);
static FORBIDDEN: OnceLock<&'static str> = OnceLock::new();
/// What the process had loaded before the first instance.
static APPLICATION: OnceLock<Vec<Library>> = OnceLock::new();

pub(super) struct Instance {
    pub raw: ash::Instance,
    /// Dropping it unloads the Vulkan loader.
    loader: Mutex<Option<ash::Entry>>,
}

pub(super) fn get(_pass: &Pass) -> Result<Arc<Instance>> {
    if let Some(reason) = FORBIDDEN.get() {
        return Err(Error::Unavailable(reason));
    }
    crate::process::watch_forks();
    let mut current = CURRENT.lock();
    if let Some(instance) = &*current {
        return Ok(instance.clone());
    }
    let instance = Arc::new(libraries::tracking(create)?);
    exit::passed(Milestone::Instance);
    for compiler in &Drivers::find().compilers {
        if !is_applications(compiler) && libraries::avoid_loader_lock(compiler).is_none() {
            log::info!("{:?} needs the dynamic loader's lock", compiler.name);
        }
    }
    Ok(current.insert(instance).clone())
}

fn create() -> Result<Instance> {
    APPLICATION.get_or_init(libraries::loaded);
    let _signals = BlockedSignals::enter();
    // SAFETY: loading the system's Vulkan loader runs only its initializers.
    let entry = unsafe { ash::Entry::load() }.map_err(|error| {
        log::info!("cannot load the Vulkan loader: {error}");
        Error::Unavailable("its loader, libvulkan.so.1, cannot be loaded")
    })?;
    let application = vk::ApplicationInfo::default()
        .engine_name(c"clast")
        .api_version(vk::API_VERSION_1_3);
    let info = vk::InstanceCreateInfo::default().application_info(&application);
    // SAFETY: `info` is complete and outlives the call.
    match unsafe { entry.create_instance(&info, None) } {
        Ok(raw) => Ok(Instance {
            raw,
            loader: Mutex::new(Some(entry)),
        }),
        Err(result) => {
            // A failed creation can leave drivers loaded that call back into the loader.
            let _ = ManuallyDrop::new(entry);
            Err(match result {
                vk::Result::ERROR_INCOMPATIBLE_DRIVER => {
                    Error::Unavailable("no Vulkan driver is installed")
                }
                _ => Error::new("vkCreateInstance", result),
            })
        }
    }
}

/// Makes every later [`get`] fail for this reason.
pub(super) fn forbid(reason: &'static str) {
    FORBIDDEN.get_or_init(|| reason);
}

/// For the exit guard, which has destroyed every device and keeps other threads out.
pub(super) fn destroy() {
    let Some(instance) = CURRENT.lock().take() else {
        return;
    };
    let Drivers { compilers, .. } = Drivers::find();
    // SAFETY: no device is left, and no other thread holds a pass, without which none may use it.
    unsafe { instance.raw.destroy_instance(None) };
    drop(instance.loader.lock().take());

    // Unloading a driver runs its exit handlers, and loading it again starts it afresh. One that
    // stays loaded is torn down at some later point of the exit, which cannot be observed. LLVM
    // always stays, and may keep its driver with it; their teardown can be left out, as long as the
    // application has no use for either.
    let staying = Drivers::find();
    if !staying.drivers.is_empty() && (staying.compilers.is_empty() || libraries::loader_stays()) {
        forbid("the process is exiting, and something else in it holds the Vulkan driver");
    } else if compilers.iter().any(is_applications)
        || !libraries::cancel_exit_handlers(&[compilers, staying.drivers].concat())
    {
        forbid("the process is exiting, and takes down the LLVM that the Vulkan driver uses");
    }
}

fn is_applications(library: &Library) -> bool {
    let mut loaded = APPLICATION.get().into_iter().flatten();
    loaded.any(|other| other.name == library.name)
}
