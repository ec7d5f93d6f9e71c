//! A `VkDevice`, and the permission to use it.

use std::cell::Cell;
use std::ffi::c_char;
use std::sync::Arc;
use std::sync::atomic::{AtomicU8, Ordering::SeqCst};
use std::time::Instant;

use ash::prelude::VkResult;
use ash::{khr, vk};
use parking_lot::Mutex;

use super::gate::{self, Pass};
use super::milestone::Milestone;
use super::owned::Objects;
use super::stream::{Stream, Ticket, Timeline};
use super::{Adapter, Error, Heap, Result, check, instance};

/// The devices that have been neither destroyed nor abandoned.
static DEVICES: Mutex<Vec<Arc<Device>>> = Mutex::new(Vec::new());

/// A device only ever moves down this list.
#[derive(Clone, Copy)]
enum Health {
    Working,
    /// Nothing more runs on it, but its objects can and must be destroyed.
    Lost,
    Destroyed,
    /// It was busy at exit. Nothing of it may be touched or freed.
    Abandoned,
}

pub struct Device {
    adapter: &'static Adapter,
    raw: ash::Device,
    health: AtomicU8,
    resumed: bool,
    heap: Heap,
    pub(super) compute: Timeline,
    pub(super) transfer: Option<Timeline>,
    pub(super) objects: Mutex<Objects>,
    pub(super) push_descriptors: Option<khr::push_descriptor::Device>,
}

/// A device that this thread may use: the exit guard destroys nothing while it exists. Enter before
/// taking any lock, and never call the application while holding one.
pub struct Live {
    device: Arc<Device>,
    /// The first and last of the compute stream's batches that were recorded into through this.
    pub(super) recorded: Cell<Option<(Ticket, Ticket)>>,
    _pass: Pass,
}

impl Device {
    /// The device lasts until [`Device::destroy`].
    pub fn new(adapter: &'static Adapter) -> Result<Arc<Self>> {
        Self::create(adapter, false)
    }

    /// A device to take the place of this one, which the exit guard has destroyed.
    pub fn successor(&self) -> Result<Arc<Self>> {
        Self::create(self.adapter, true)
    }

    fn create(adapter: &'static Adapter, resumed: bool) -> Result<Arc<Self>> {
        let pass = gate::enter()?;
        let _streams = crate::process::occupy_closed_streams();
        let instance = instance::get(&pass)?;
        let instance = &instance.raw;
        let physical = adapter.locate(instance)?;

        let families: Vec<u32> = [Some(adapter.compute_family), adapter.transfer_family]
            .into_iter()
            .flatten()
            .collect();
        let queue = |&family: &u32| {
            vk::DeviceQueueCreateInfo::default()
                .queue_family_index(family)
                .queue_priorities(&[0.5])
        };
        let queues: Vec<_> = families.iter().map(queue).collect();
        let mut features = adapter.features.clone();
        let extensions: Vec<*const c_char> = features
            .extensions
            .iter()
            .map(|name| name.as_ptr())
            .collect();
        let created = features.chained(|features| {
            let _signals = crate::process::BlockedSignals::enter();
            let info = vk::DeviceCreateInfo::default()
                .queue_create_infos(&queues)
                .enabled_extension_names(&extensions)
                .push_next(features);
            // SAFETY: `info` names only what the physical device offered.
            unsafe { instance.create_device(physical, &info, None) }
        });
        Milestone::Device.reached();
        let raw = check("vkCreateDevice", created)?;

        let mut streams = Vec::new();
        let heap = families
            .iter()
            .try_for_each(|&family| {
                Timeline::new(&raw, adapter, family).map(|stream| streams.push(stream))
            })
            .and_then(|()| Heap::new(instance, &raw, physical, adapter, families.clone()));
        // SAFETY: on failure nothing else has seen the device or its streams.
        let heap = heap.inspect_err(|_| unsafe {
            streams.iter().for_each(|stream| stream.destroy(&raw));
            raw.destroy_device(None);
        })?;
        let device = Arc::new(Self {
            adapter,
            health: AtomicU8::new(Health::Working as u8),
            resumed,
            heap,
            compute: streams.remove(0),
            transfer: streams.pop(),
            objects: Mutex::default(),
            push_descriptors: (adapter.limits.max_push_descriptors > 0)
                .then(|| khr::push_descriptor::Device::new(instance, &raw)),
            raw,
        });
        DEVICES.lock().push(device.clone());
        Ok(device)
    }

    pub fn all() -> Vec<Arc<Self>> {
        DEVICES.lock().clone()
    }

    /// Whether it is a successor, on which memory has other addresses than before.
    pub fn is_resumed(&self) -> bool {
        self.resumed
    }

    /// Whether it was lost or abandoned.
    pub fn is_lost(&self) -> bool {
        self.is(Health::Lost) || self.is(Health::Abandoned)
    }

    pub fn is_destroyed(&self) -> bool {
        self.is(Health::Destroyed)
    }

    /// Whether work may still be running on it, with no way left to wait for that.
    pub fn is_abandoned(&self) -> bool {
        self.is(Health::Abandoned)
    }

    fn is(&self, health: Health) -> bool {
        self.health.load(SeqCst) == health as u8
    }

    pub fn working(&self) -> Result<()> {
        if self.is(Health::Working) {
            Ok(())
        } else {
            Err(Error::Lost)
        }
    }

    pub(super) fn lose(&self) {
        if self.health.fetch_max(Health::Lost as u8, SeqCst) == Health::Working as u8 {
            log::error!("the Vulkan device {} is lost", self.adapter.name);
        }
    }

    /// Succeeds on a lost device too, whose objects are still there.
    pub fn enter(self: &Arc<Self>) -> Result<Live> {
        self.enter_with(gate::enter()?)
    }

    pub fn enter_with(self: &Arc<Self>, pass: Pass) -> Result<Live> {
        self.admit(pass).ok_or(Error::Lost)
    }

    /// For destructors: never blocks. `None` means that the device is gone or about to go.
    pub(super) fn try_enter(self: &Arc<Self>) -> Option<Live> {
        self.admit(gate::try_enter()?)
    }

    fn admit(self: &Arc<Self>, pass: Pass) -> Option<Live> {
        (self.health.load(SeqCst) <= Health::Lost as u8).then(|| Live {
            device: self.clone(),
            recorded: Cell::new(None),
            _pass: pass,
        })
    }

    fn streams(&self) -> impl Iterator<Item = &Timeline> {
        std::iter::once(&self.compute).chain(&self.transfer)
    }

    /// Submits what is recorded, and says whether the device fell idle by `deadline`.
    pub fn drain(self: &Arc<Self>, deadline: Instant) -> bool {
        let Some(live) = self.try_enter() else {
            return self.is_destroyed();
        };
        self.streams().all(|stream| {
            let lane = Stream::new(&live, stream);
            lane.wait_until(lane.latest(), deadline) == Ok(true)
        })
    }

    /// Destroys every object of the device and then the device, which no other thread may be
    /// using. While the process exits, it may leave that to the exit guard.
    pub fn destroy(self: &Arc<Self>) {
        let Some(live) = self.try_enter() else {
            return;
        };
        let settle = |stream| Stream::new(&live, stream).settle();
        if let Err(error) = self.streams().try_for_each(settle) {
            // It stays in the list, for the exit guard to try again.
            return log::warn!("cannot wait for the device, so it is not destroyed: {error}");
        }
        if self.health.fetch_max(Health::Destroyed as u8, SeqCst) > Health::Lost as u8 {
            return;
        }
        // SAFETY: the device is idle, only this call got to change its health, and from here on
        // nobody can enter it.
        unsafe {
            self.objects.lock().destroy_all(&self.raw);
            self.streams().for_each(|stream| stream.destroy(&self.raw));
            self.heap.destroy();
            self.raw.destroy_device(None);
        }
        DEVICES.lock().retain(|device| !Arc::ptr_eq(device, self));
    }

    pub fn abandon(self: &Arc<Self>) {
        self.health.fetch_max(Health::Abandoned as u8, SeqCst);
        self.heap.abandon();
        DEVICES.lock().retain(|device| !Arc::ptr_eq(device, self));
    }
}

impl Live {
    pub fn device(&self) -> &Arc<Device> {
        &self.device
    }

    pub fn adapter(&self) -> &'static Adapter {
        self.device.adapter
    }

    pub fn heap(&self) -> &Heap {
        &self.device.heap
    }

    /// The stream that all of the device's OpenCL queues share.
    pub fn stream(&self) -> Stream<'_> {
        Stream::new(self, &self.device.compute)
    }

    /// The stream for buffer copies that run beside kernels. It sees what the host has seen the
    /// compute stream finish, and the reverse; nothing else orders the two.
    pub fn transfer(&self) -> Stream<'_> {
        Stream::new(
            self,
            self.device
                .transfer
                .as_ref()
                .unwrap_or(&self.device.compute),
        )
    }

    /// The first and last batch of the compute stream that this has recorded into, if any.
    pub fn take_recorded(&self) -> Option<(Ticket, Ticket)> {
        self.recorded.take()
    }

    /// Submits what this has recorded into the compute stream. A batch can only fail up to then, so
    /// this is for work that will not be recorded again.
    pub fn submit_recorded(&self) -> Result<()> {
        self.recorded.get().map_or(Ok(()), |(first, last)| {
            self.stream().flush_through(last);
            self.stream().outcome(first, last)
        })
    }

    /// Waits for what this has recorded into the compute stream.
    pub fn wait_for_recorded(&self) -> Result<()> {
        self.submit_recorded()?;
        self.recorded
            .get()
            .map_or(Ok(()), |(_, last)| self.stream().wait(last))
    }

    pub(super) fn raw(&self) -> &ash::Device {
        &self.device.raw
    }

    /// The outcome of the Vulkan function `call`, with the device's loss noted.
    pub(super) fn check<T>(&self, call: &'static str, result: VkResult<T>) -> Result<T> {
        result.map_err(|result| {
            if result == vk::Result::ERROR_DEVICE_LOST {
                self.device.lose();
            }
            Error::new(call, result)
        })
    }
}
