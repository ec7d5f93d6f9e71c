//! An *adapter* is what clast knows of one of Vulkan's physical devices. It is plain data, which
//! stays valid when the instance is gone.

use std::ffi::{CStr, FromBytesUntilNulError};
use std::fmt;
use std::sync::OnceLock;
use std::time::Duration;

use ash::vk;
use clast_binary::quirks::{Kind, Quirks};
use clast_binary::signature::ImageShape;
use clast_binary::target::{Profile, Target};

use super::features::{Features, Offer};
use super::handles::Handles;
use super::memory_types::MemoryTypes;
use super::{Error, FormatTable, Limits, Result, check, gate, instance};
use crate::format::Format;
use crate::hardware::{Facts, Gpu};

/// The bias between a device's addresses and the application's, if Linux does not tell where the
/// device's start. Any bias gives right results.
const ARBITRARY_BIAS: u64 = 1 << 45;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum AdapterKind {
    DiscreteGpu,
    /// An integrated or virtual GPU.
    OtherGpu,
    Cpu,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct PciAddress {
    pub domain: u32,
    pub bus: u32,
    pub device: u32,
    pub function: u32,
}

/// As Linux writes it.
impl fmt::Display for PciAddress {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        let (domain, bus, device) = (self.domain, self.bus, self.device);
        write!(
            formatter,
            "{domain:04x}:{bus:02x}:{device:02x}.{:x}",
            self.function
        )
    }
}

pub struct Adapter {
    pub name: String,
    pub kind: AdapterKind,
    pub vendor_id: u32,
    pub driver_name: String,
    pub driver_info: String,
    pub uuid: [u8; 16],
    pub driver_uuid: [u8; 16],
    /// Changes when saved pipelines stop being of use.
    pub pipeline_cache_uuid: [u8; 16],
    /// The LUID and the node mask.
    pub luid: Option<([u8; 8], u32)>,
    pub pci: Option<PciAddress>,
    /// As the Vulkan driver tells.
    compute_units: Option<u32>,
    gpu: Gpu,
    facts: OnceLock<Facts>,
    /// The host reads and writes the device's buffers directly.
    pub unified_memory: bool,
    pub limits: Limits,
    pub formats: FormatTable,
    pub handles: Handles,
    pub target: Target,
    /// Why clast cannot run on it.
    pub unusable: Option<String>,
    /// Why it can give wrong results.
    pub unreliable: Option<String>,
    pub flushes_double_denormals: bool,
    pub(super) features: Features,
    pub(super) memory_types: MemoryTypes,
    /// Pipelines that use sub-groups must ask for their size.
    pub(super) requires_sub_group_size: bool,
    pub(super) compute_family: u32,
    /// How many queues that family has.
    pub(super) compute_queues: usize,
    pub(super) transfer_family: Option<u32>,
    /// 0 without timestamps.
    pub(super) timestamp_bits: u32,
    /// Its place among the physical devices that have the same identity.
    twin: usize,
}

/// Every physical device, usable or not. There is none where Vulkan is not installed.
pub fn adapters() -> Result<&'static [Adapter]> {
    static ADAPTERS: OnceLock<Vec<Adapter>> = OnceLock::new();
    if let Some(adapters) = ADAPTERS.get() {
        return Ok(adapters);
    }
    let found = match enumerate() {
        Err(error @ Error::Unavailable(_)) => {
            log::info!("{error}");
            // If that is because another thread is ending the process, the caller need not know.
            gate::linger();
            Vec::new()
        }
        found => found?,
    };
    Ok(ADAPTERS.get_or_init(|| found))
}

fn enumerate() -> Result<Vec<Adapter>> {
    let small = crate::settings::get().minimal;
    let pass = gate::enter()?;
    let _start = super::milestone::Start::begin();
    let _streams = crate::process::occupy_closed_streams();
    let instance = instance::get(&pass)?;
    let mut adapters: Vec<Adapter> = Vec::new();
    for physical in physical_devices(&instance.raw)? {
        let mut adapter = Adapter::describe(&instance.raw, physical, small)?;
        let twins = adapters
            .iter()
            .filter(|other| other.identity() == adapter.identity());
        adapter.twin = twins.count();
        log::debug!("quirks of {}: {}", adapter.name, adapter.target.quirks);
        adapters.push(adapter);
    }
    Ok(adapters)
}

fn physical_devices(instance: &ash::Instance) -> Result<Vec<vk::PhysicalDevice>> {
    // SAFETY: the caller holds a pass, so the instance is alive.
    match unsafe { instance.enumerate_physical_devices() } {
        // The loader's answer when drivers are installed but none finds its hardware.
        Err(vk::Result::ERROR_INITIALIZATION_FAILED) => Ok(Vec::new()),
        listed => check("vkEnumeratePhysicalDevices", listed),
    }
}

fn host_memory_bytes() -> u64 {
    // SAFETY: the call has no precondition.
    let [pages, size] =
        [libc::_SC_PHYS_PAGES, libc::_SC_PAGESIZE].map(|name| unsafe { libc::sysconf(name) });
    pages.max(0) as u64 * size as u64
}

fn text(string: std::result::Result<&CStr, FromBytesUntilNulError>) -> String {
    string.unwrap_or_default().to_string_lossy().into_owned()
}

impl AdapterKind {
    /// How long a wait for such a device polls before it sleeps, since waking up costs about 30 µs.
    /// A device that runs on the host's processors has better use for them.
    pub fn polling_time(self) -> Duration {
        match self {
            Self::DiscreteGpu | Self::OtherGpu => Duration::from_micros(600),
            Self::Cpu => Duration::ZERO,
        }
    }
}

impl Adapter {
    /// With `small` it poses as a GPU with nothing optional and Vulkan's minimum limits.
    fn describe(
        instance: &ash::Instance,
        physical: vk::PhysicalDevice,
        small: bool,
    ) -> Result<Self> {
        // SAFETY: `physical` belongs to `instance`.
        let (properties, memory, families) = unsafe {
            (
                instance.get_physical_device_properties(physical),
                instance.get_physical_device_memory_properties(physical),
                instance.get_physical_device_queue_family_properties(physical),
            )
        };
        let version = properties.api_version;
        let recent = version >= vk::API_VERSION_1_2;
        let offer = if recent {
            Offer::query(instance, physical, small)?
        } else {
            Offer::default()
        };

        let family = |wanted: vk::QueueFlags, unwanted: vk::QueueFlags| {
            let flags = families.iter().map(|family| family.queue_flags);
            (0..).zip(flags).find_map(|(index, flags)| {
                (flags.contains(wanted) && !flags.intersects(unwanted)).then_some(index)
            })
        };
        // A queue without graphics answers sooner, and does not hold up the desktop's drawing.
        let compute_family = family(vk::QueueFlags::COMPUTE, vk::QueueFlags::GRAPHICS)
            .filter(|&index: &u32| families[index as usize].timestamp_valid_bits > 0)
            .or(family(vk::QueueFlags::COMPUTE, vk::QueueFlags::empty()));
        let transfer_family = family(
            vk::QueueFlags::TRANSFER,
            !(vk::QueueFlags::TRANSFER
                | vk::QueueFlags::SPARSE_BINDING
                | vk::QueueFlags::PROTECTED),
        );
        let missing = offer.missing();
        let unusable = if !recent {
            let (major, minor) = (
                vk::api_version_major(version),
                vk::api_version_minor(version),
            );
            Some(format!(
                "it has Vulkan {major}.{minor}, and clast needs 1.2"
            ))
        } else if !missing.is_empty() {
            Some(format!("it lacks {}", missing.join(", ")))
        } else {
            compute_family
                .is_none()
                .then(|| "it has no compute queue".to_owned())
        };

        let kind = match properties.device_type {
            vk::PhysicalDeviceType::DISCRETE_GPU => AdapterKind::DiscreteGpu,
            vk::PhysicalDeviceType::CPU => AdapterKind::Cpu,
            _ => AdapterKind::OtherGpu,
        };
        let pci = offer.pci.map(|pci| PciAddress {
            domain: pci.pci_domain,
            bus: pci.pci_bus,
            device: pci.pci_device,
            function: pci.pci_function,
        });
        let gpu = Gpu {
            vendor_id: properties.vendor_id,
            device_id: properties.device_id,
            name: text(properties.device_name_as_c_str()),
            render_node: offer.render_node,
            pci_address: pci.map(|pci| pci.to_string()),
        };
        let mut memory_types = MemoryTypes::new(
            &memory,
            properties.device_type,
            properties.limits.non_coherent_atom_size,
            host_memory_bytes(),
        );
        memory_types.is_unified &= !small;
        let memory_bytes = memory_types.own_bytes;

        let mut formats = match recent {
            true => FormatTable::query(instance, physical, &offer),
            false => FormatTable::default(),
        };
        let driver = offer.driver();
        let mut quirks = Quirks::of(driver);
        if small {
            quirks = quirks.without(Kind::Virtue);
        }
        let quirks = quirks.with(&crate::settings::get().quirks);
        let mut limits = Limits::new(&properties.limits, &offer, quirks, memory_bytes);
        let target = if small || unusable.is_some() {
            limits.shrink();
            Target {
                quirks,
                ..Target::minimal()
            }
        } else {
            let storage_images = limits.image_profile().is_some() && formats.has_required_formats();
            if !storage_images {
                limits.write_images_by_copy();
                formats.write_by_copy();
            }
            // Images are worth more than the name of the full profile.
            let images = (limits.image_profile()).filter(|_| formats.has_required_formats());
            Target {
                profile: limits.profile().min(images.unwrap_or(Profile::Full)),
                images: images.is_some(),
                filtering: formats.filters_floats(),
                storage_images,
                read_write_images: storage_images && formats.has_read_write_formats(),
                address_bias: match quirks.has_unmappable_addresses {
                    true => gpu.upper_addresses().unwrap_or(ARBITRARY_BIAS),
                    false => 0,
                },
                local_memory_bytes: limits.local_memory_bytes,
                ..offer.target(&properties.limits, quirks)
            }
        };
        Ok(Self {
            name: text(properties.device_name_as_c_str()),
            kind,
            vendor_id: properties.vendor_id,
            driver_name: text(offer.v12.driver_name_as_c_str()),
            driver_info: text(offer.v12.driver_info_as_c_str()),
            uuid: offer.v11.device_uuid,
            driver_uuid: offer.v11.driver_uuid,
            pipeline_cache_uuid: properties.pipeline_cache_uuid,
            luid: (offer.v11.device_luid_valid == vk::TRUE)
                .then_some((offer.v11.device_luid, offer.v11.device_node_mask)),
            pci,
            compute_units: offer.compute_units,
            gpu,
            facts: OnceLock::new(),
            unified_memory: memory_types.is_unified,
            memory_types,
            limits,
            formats,
            handles: Handles::query(instance, physical, &offer),
            unusable,
            unreliable: quirks.ends_long_loops.then(|| {
                let major = driver.1;
                format!("lavapipe {major} silently ends loops after 65,535 rounds; use 25 or later")
            }),
            flushes_double_denormals: quirks.flushes_double_denormals
                && target.double.is_some_and(|double| !double.denorm_preserve),
            features: offer.enabled(&target),
            requires_sub_group_size: target.sub_group_size.is_some()
                && offer.sub_group_size_varies(),
            target,
            compute_family: compute_family.unwrap_or(0),
            compute_queues: compute_family
                .map_or(0, |index| families[index as usize].queue_count as usize),
            transfer_family: transfer_family.filter(|_| !small),
            timestamp_bits: compute_family
                .map_or(0, |index| families[index as usize].timestamp_valid_bits),
            twin: 0,
        })
    }

    /// The first call opens files, and may wake a GPU that sleeps.
    pub fn facts(&self) -> &Facts {
        self.facts.get_or_init(|| match self.kind {
            AdapterKind::Cpu => Facts::of_processor(),
            _ => self.gpu.facts(),
        })
    }

    /// 1 for a GPU whose count is unknown.
    pub fn compute_units(&self) -> u32 {
        let stated = self.compute_units.filter(|&count| count > 0);
        stated.or_else(|| self.facts().compute_units).unwrap_or(1)
    }

    /// Whether a `read_write` argument can be an image of this format and shape.
    pub fn reads_and_writes(&self, format: Format, shape: ImageShape) -> bool {
        self.target.read_write_images && self.formats.suits_read_write(format, shape)
    }

    pub(super) fn resets_queries_on_host(&self) -> bool {
        self.features.v12.host_query_reset == vk::TRUE
    }

    fn identity(&self) -> ([u8; 16], [u8; 16]) {
        (self.uuid, self.driver_uuid)
    }

    /// Finds the adapter in `instance`, which need not be the one that it was first seen in.
    pub(super) fn locate(&self, instance: &ash::Instance) -> Result<vk::PhysicalDevice> {
        let is_self = |&physical: &vk::PhysicalDevice| {
            let mut ids = vk::PhysicalDeviceIDProperties::default();
            // SAFETY: `physical` belongs to `instance`, and with Vulkan 1.2 it knows the structure.
            unsafe {
                if instance
                    .get_physical_device_properties(physical)
                    .api_version
                    >= vk::API_VERSION_1_2
                {
                    let mut chain = vk::PhysicalDeviceProperties2::default().push_next(&mut ids);
                    instance.get_physical_device_properties2(physical, &mut chain);
                }
            }
            (ids.device_uuid, ids.driver_uuid) == self.identity()
        };
        let mut candidates = physical_devices(instance)?.into_iter().filter(is_self);
        candidates
            .nth(self.twin)
            .ok_or(Error::Unavailable("the device is no longer listed"))
    }
}
