//! The process's one `VkInstance`: made at first need, destroyed only by the exit guard, and made
//! again if OpenCL is used after that.

use std::ffi::{CStr, CString, c_int, c_void};
use std::mem::ManuallyDrop;
use std::sync::{Arc, OnceLock};

use ash::vk;
use parking_lot::Mutex;

use super::exit::{self, Milestone};
use super::gate::Pass;
use super::{Error, Result};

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
    let instance = Arc::new(create()?);
    exit::passed(Milestone::Instance);
    Ok(current.insert(instance).clone())
}

fn create() -> Result<Instance> {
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
    // SAFETY: no device is left, and no other thread holds a pass, without which none may use it.
    unsafe { instance.raw.destroy_instance(None) };
    drop(instance.loader.lock().take());

    // Unloading a driver runs its exit handlers, and loading it again starts it afresh. One that
    // stays loaded is torn down at some later point of the exit, which cannot be observed.
    if let Some(driver) = loaded_objects().iter().find(|name| is_driver(name)) {
        log::info!("{driver:?} stays loaded, so kernels cannot run from here on");
        forbid("the process is exiting, and something else in it holds the Vulkan driver");
    }
}

fn loaded_objects() -> Vec<CString> {
    unsafe extern "C" fn visit(
        info: *mut libc::dl_phdr_info,
        _: usize,
        names: *mut c_void,
    ) -> c_int {
        // SAFETY: the dynamic loader passes a valid record, and `names` is the vector below.
        unsafe {
            let name = (*info).dlpi_name;
            if !name.is_null() && *name != 0 {
                (*names.cast::<Vec<CString>>()).push(CStr::from_ptr(name).to_owned());
            }
        }
        0
    }
    let mut names = Vec::new();
    // SAFETY: `visit` takes its last argument as this vector, which outlives the call.
    unsafe { libc::dl_iterate_phdr(Some(visit), (&raw mut names).cast()) };
    names
}

fn is_driver(name: &CStr) -> bool {
    // SAFETY: `RTLD_NOLOAD` runs no code, and the handle is closed once, after its last use.
    unsafe {
        let library = libc::dlopen(name.as_ptr(), libc::RTLD_LAZY | libc::RTLD_NOLOAD);
        if library.is_null() {
            return false;
        }
        let found = !libc::dlsym(library, c"vk_icdGetInstanceProcAddr".as_ptr()).is_null();
        libc::dlclose(library);
        found
    }
}
