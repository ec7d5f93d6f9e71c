//! The process's one `VkInstance`: made at first need, destroyed only by the exit guard, and made
//! again if OpenCL is used after that.

use std::mem::ManuallyDrop;
use std::sync::{Arc, OnceLock};

use ash::vk;
use parking_lot::Mutex;

use super::gate::{Closed, Pass};
use super::milestone::Milestone;
use super::{Error, Result};
use crate::process::BlockedSignals;

static CURRENT: Mutex<Option<Arc<Instance>>> = Mutex::new(None);
static FORBIDDEN: OnceLock<&'static str> = OnceLock::new();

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
    Milestone::Loading.reached();
    let instance = Arc::new(create()?);
    Milestone::Instance.reached();
    Ok(current.insert(instance).clone())
}

fn create() -> Result<Instance> {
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
pub fn forbid(reason: &'static str) {
    FORBIDDEN.get_or_init(|| reason);
}

/// Destroys the instance and unloads Vulkan.
///
/// # Safety
///
/// No device is left, and no thread holds a pass.
pub unsafe fn destroy(_gate: &Closed) {
    let Some(instance) = CURRENT.lock().take() else {
        return;
    };
    // SAFETY: the caller's guarantee; without a pass no thread may use the instance.
    unsafe { instance.raw.destroy_instance(None) };
    drop(instance.loader.lock().take());
}
