//! The process's one `VkInstance`: made at first need, destroyed only by the exit guard, and made
//! again if OpenCL is used after that.

use std::ffi::c_void;
use std::mem::ManuallyDrop;
use std::ptr::{null, null_mut};
use std::sync::{Arc, OnceLock};

use ash::vk;
use parking_lot::Mutex;

use super::gate::{Closed, Pass};
use super::milestone::Milestone;
use super::{Error, Result};
use crate::process::BlockedSignals;

static CURRENT: Mutex<Option<Arc<Instance>>> = Mutex::new(None);
static FORBIDDEN: OnceLock<&'static str> = OnceLock::new();
static LOADER_ERRORS: Mutex<Vec<String>> = Mutex::new(Vec::new());

pub(super) struct Instance {
    pub raw: ash::Instance,
    /// Dropping it unloads the Vulkan loader.
    loader: Mutex<Option<ash::Entry>>,
}

pub(super) fn get(_pass: &Pass) -> Result<Arc<Instance>> {
    allowed()?;
    crate::process::watch_forks();
    let mut current = CURRENT.lock();
    if let Some(instance) = &*current {
        return Ok(instance.clone());
    }
    Milestone::Loading.reached();
    let created = create();
    Milestone::Instance.reached();
    let instance = current.insert(Arc::new(created?)).clone();
    allowed().map(|()| instance)
}

fn allowed() -> Result<()> {
    (FORBIDDEN.get()).map_or(Ok(()), |reason| Err(Error::Unavailable(reason)))
}

fn create() -> Result<Instance> {
    let _signals = BlockedSignals::enter();
    // SAFETY: loading the system's Vulkan loader runs only its initializers.
    let entry = unsafe { ash::Entry::load() }.map_err(|error| {
        log::info!("cannot load the Vulkan loader: {error}");
        Error::Unavailable("its loader, libvulkan.so.1, cannot be loaded")
    })?;
    // A failure can leave drivers loaded that call back into the loader.
    let entry = ManuallyDrop::new(entry);

    // This makes the loader load the drivers and keep them. If another thread has begun to exit
    // meanwhile, it has run some of their destructors, and they must not be used.
    let mut count = 0;
    let list_extensions = entry.fp_v1_0().enumerate_instance_extension_properties;
    // SAFETY: without an array, the call writes only the count.
    let _ = unsafe { list_extensions(null(), &mut count, null_mut()) };
    Milestone::Loaded.reached();
    allowed()?;

    let application = vk::ApplicationInfo::default()
        .engine_name(c"clast")
        .api_version(vk::API_VERSION_1_3);
    // The loader itself has this extension. The messenger hears only of the making and destroying
    // of the instance.
    let extensions = [ash::ext::debug_utils::NAME.as_ptr()];
    let mut messenger = vk::DebugUtilsMessengerCreateInfoEXT::default()
        .message_severity(vk::DebugUtilsMessageSeverityFlagsEXT::ERROR)
        .message_type(vk::DebugUtilsMessageTypeFlagsEXT::GENERAL)
        .pfn_user_callback(Some(hear_error));
    let info = vk::InstanceCreateInfo::default()
        .application_info(&application)
        .enabled_extension_names(&extensions)
        .push_next(&mut messenger);
    // SAFETY: `info` is complete and outlives the call.
    match unsafe { entry.create_instance(&info, None) } {
        Ok(raw) => Ok(Instance {
            raw,
            loader: Mutex::new(Some(ManuallyDrop::into_inner(entry))),
        }),
        Err(vk::Result::ERROR_INCOMPATIBLE_DRIVER) => {
            Err(Error::Unavailable(match LOADER_ERRORS.lock().is_empty() {
                true => "no Vulkan driver is installed",
                false => "no Vulkan driver could be loaded",
            }))
        }
        Err(result) => Err(Error::new("vkCreateInstance", result)),
    }
}

unsafe extern "system" fn hear_error(
    _: vk::DebugUtilsMessageSeverityFlagsEXT,
    _: vk::DebugUtilsMessageTypeFlagsEXT,
    data: *const vk::DebugUtilsMessengerCallbackDataEXT<'_>,
    _: *mut c_void,
) -> vk::Bool32 {
    // SAFETY: the loader passes a record that lasts for the call.
    let message = unsafe { (*data).message_as_c_str() }.unwrap_or_default();
    let (message, mut errors) = (message.to_string_lossy().into_owned(), LOADER_ERRORS.lock());
    // The loader also calls it an error that it has no driver, whatever the reason.
    if !message.contains("Found no drivers") && !errors.contains(&message) {
        log::warn!("a Vulkan driver or layer failed to load: {message}");
        errors.push(message);
    }
    vk::FALSE
}

/// What the Vulkan loader said of the drivers and layers that it could not load.
pub fn loader_errors() -> Vec<String> {
    LOADER_ERRORS.lock().clone()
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
