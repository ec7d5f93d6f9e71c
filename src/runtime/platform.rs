//! The one platform, and its choice of devices. Both live as long as the process.

use std::sync::Arc;

use super::device::Device;
use super::{compiler, neighbours};
use crate::cl::*;
use crate::error::Result;
use crate::once::Once;
use crate::registry::{Handle, Object, object};
use crate::settings::{self, DeviceChoice};
use crate::{process, vulkan};

pub const NAME: &str = "clast";
pub const PROFILE: &str = "FULL_PROFILE";
pub const RELEASE: &str = env!("CARGO_PKG_VERSION");

#[derive(Default)]
pub struct Platform {
    handle: Handle,
    devices: Once<Vec<Arc<Device>>>,
}

object!(Platform, Platform);

impl Platform {
    pub fn get() -> Result<&'static Arc<Self>> {
        static PLATFORM: Once<Arc<Platform>> = Once::new();
        PLATFORM.get_or_try_init(|| {
            // Find the compiler now. Later the application may have changed its directory, or be
            // inside `dlclose`, which holds the dynamic loader's lock.
            compiler::path();
            let platform = Arc::new(Self::default());
            platform.clone().publish()?;
            Ok(platform)
        })
    }

    /// Every Vulkan device, listed or not.
    pub fn adapters(&self) -> Result<&'static [vulkan::Adapter]> {
        Ok(vulkan::adapters()?)
    }

    /// Why the Vulkan loader left out a driver or a layer.
    pub fn loader_errors(&self) -> Result<Vec<String>> {
        self.adapters().map(|_| vulkan::instance::loader_errors())
    }

    /// Whether it has no device while another driver may. Applications that take the loader's first
    /// platform would then find none.
    pub fn is_in_the_way(&self) -> bool {
        neighbours::exist() && self.devices().is_ok_and(Vec::is_empty)
    }

    /// The devices. The first call starts Vulkan.
    pub fn devices(&self) -> Result<&Vec<Arc<Device>>> {
        self.devices.get_or_try_init(|| {
            process::watch_forks();
            choose(self.adapters()?, &settings::get().devices)
        })
    }
}

fn choose(adapters: &'static [vulkan::Adapter], choice: &DeviceChoice) -> Result<Vec<Arc<Device>>> {
    let is_sound =
        |adapter: &vulkan::Adapter| adapter.unusable.is_none() && adapter.unreliable.is_none();
    let has_gpu = (adapters.iter())
        .any(|adapter| is_sound(adapter) && Device::type_of(adapter) != CL_DEVICE_TYPE_CPU);
    let mut devices = Vec::new();
    for (index, adapter) in adapters.iter().enumerate() {
        let is_cpu = Device::type_of(adapter) == CL_DEVICE_TYPE_CPU;
        let unless = |chosen: bool| (!chosen).then_some("CLAST_DEVICE does not select it");
        let objection = adapter.unusable.as_deref().or(match choice {
            DeviceChoice::Automatic => (adapter.unreliable.as_deref())
                .or((is_cpu && has_gpu).then_some("it is a CPU device, and there is a GPU")),
            DeviceChoice::All => None,
            DeviceChoice::Cpu => unless(is_cpu).or(adapter.unreliable.as_deref()),
            DeviceChoice::Gpu => unless(!is_cpu).or(adapter.unreliable.as_deref()),
            DeviceChoice::Index(wanted) => unless(index == *wanted),
            DeviceChoice::Name(part) => unless(adapter.name.to_lowercase().contains(part)),
        });
        if let Some(objection) = objection {
            log::info!("not listing {}: {objection}", adapter.name);
        } else {
            // This is said beforehand, since clast installs no signal handler that could say it at
            // the crash.
            if is_cpu && settings::get().check.is_none() {
                log::info!(
                    "on {}, a kernel's bad access can crash the process; `clast check -- PROGRAM` names it",
                    adapter.name
                );
            }
            let device = Arc::new(Device::new(adapter, devices.len()));
            device.clone().publish()?;
            devices.push(device);
        }
    }
    if devices.is_empty() && *choice != DeviceChoice::Automatic {
        let names: Vec<&str> = adapters.iter().map(|adapter| &*adapter.name).collect();
        log::error!("CLAST_DEVICE selects no usable device among {names:?}");
    }
    Ok(devices)
}
