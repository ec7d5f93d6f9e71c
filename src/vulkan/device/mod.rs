//! A `VkDevice`, and [`Live`], a thread's permission to use it. The modules below hold what it
//! runs: its streams, their batches, and pipelines.

mod batch;
mod commands;
mod copier;
mod descriptor;
mod dispatch;
mod owned;
mod pipeline;
mod sequence;
mod stream;

use std::cell::{Cell, RefCell};
use std::ffi::c_char;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, AtomicU8, Ordering::SeqCst};
use std::time::Instant;

use ash::prelude::VkResult;
use ash::{khr, vk};

pub use self::batch::Recorder;
pub use self::copier::Copier;
pub use self::descriptor::Descriptor;
pub use self::dispatch::Dispatch;
use self::owned::Objects;
pub use self::owned::PerDevice;
pub use self::pipeline::{Pipeline, Pipelines};
pub use self::sequence::Sequence;
use self::stream::Streams;
pub use self::stream::{Semaphore, Stream, WAIT_SLICE};
use super::clock::DeviceClock;
use super::gate::{self, Pass};
use super::milestone::Milestone;
use super::{Adapter, Error, Heap, Result, check, instance};
use crate::lock::{Mutex, Ranked, rank};
use crate::once::Once;
use crate::ticket::{Ticket, Tickets};

/// The devices that have been neither destroyed nor abandoned.
static DEVICES: Mutex<Vec<Arc<Device>>, rank::Devices> = Mutex::new(Vec::new());

/// Set before any device is lost or abandoned.
static ANY_LOST: AtomicBool = AtomicBool::new(false);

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
    has_made_pipeline: AtomicBool,
    heap: Heap,
    streams: Streams,
    /// The streams share it, so that their times can be compared.
    clock: Mutex<DeviceClock, rank::Clock>,
    objects: Mutex<Objects, rank::Objects>,
    copier: Once<Copier, Ranked<rank::Copier>>,
    push_descriptors: Option<khr::push_descriptor::Device>,
    /// To be called only if the adapter has such handles.
    semaphore_descriptors: khr::external_semaphore_fd::Device,
}

/// A device that this thread may use: the exit guard destroys nothing while it exists. Enter before
/// taking any lock, and never call the application while holding one.
///
/// It is also what a command is handed to record into: see [`Live::stream`].
pub struct Live {
    device: Arc<Device>,
    stream: usize,
    /// The first and last of that stream's batches that were recorded into through this.
    recorded: Cell<Option<(Ticket, Ticket)>>,
    /// What was forecast for all that.
    forecast: Cell<u64>,
    /// What must be over before anything that is recorded through this runs.
    followed: RefCell<Tickets>,
    /// The next copy or dispatch is a command's first, and depends on no unfinished one.
    is_free: Cell<bool>,
    _pass: Pass,
}

impl Device {
    /// The device lasts until [`Device::destroy`]. `queues` is how many of the application's queues
    /// are known to use it.
    pub fn new(adapter: &'static Adapter, queues: usize) -> Result<Arc<Self>> {
        Self::create(adapter, queues, false)
    }

    /// A device to take the place of this one, which the exit guard has destroyed.
    pub fn successor(&self) -> Result<Arc<Self>> {
        Self::create(self.adapter, self.stream_count(), true)
    }

    fn create(adapter: &'static Adapter, queues: usize, resumed: bool) -> Result<Arc<Self>> {
        let pass = gate::enter()?;
        let _start = super::milestone::Start::begin();
        let _streams = crate::process::occupy_closed_streams();
        let instance = instance::get(&pass)?;
        let instance = &instance.raw;
        let physical = adapter.locate(instance)?;

        let layout = Streams::lay_out(adapter, queues);
        let queues = layout.queue_infos();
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

        // SAFETY: on failure nothing else has seen the device.
        let destroy = || unsafe { raw.destroy_device(None) };
        let streams = Streams::new(&raw, &layout).inspect_err(|_| destroy())?;
        let heap = Heap::new(instance, &raw, physical, adapter, layout.families());
        let heap = heap.inspect_err(|_| {
            // SAFETY: nor its streams.
            unsafe { streams.destroy(&raw) };
            destroy();
        })?;
        let device = Arc::new(Self {
            adapter,
            health: AtomicU8::new(Health::Working as u8),
            resumed,
            has_made_pipeline: AtomicBool::new(false),
            heap,
            streams,
            clock: Mutex::new(DeviceClock::new(
                adapter.limits.nanoseconds_per_tick,
                adapter.timestamp_bits,
            )),
            objects: Mutex::default(),
            copier: Once::new(),
            push_descriptors: (adapter.limits.max_push_descriptors > 0)
                .then(|| khr::push_descriptor::Device::new(instance, &raw)),
            semaphore_descriptors: khr::external_semaphore_fd::Device::new(instance, &raw),
            raw,
        });
        DEVICES.lock().push(device.clone());
        Ok(device)
    }

    pub fn all() -> Vec<Arc<Self>> {
        DEVICES.lock().clone()
    }

    pub fn is_of(&self, adapter: &Adapter) -> bool {
        std::ptr::eq(self.adapter, adapter)
    }

    pub fn has_made_pipeline(&self) -> bool {
        self.has_made_pipeline.load(SeqCst)
    }

    /// Whether it replaces a device that was destroyed at exit. Memory then has other addresses
    /// than before.
    pub fn is_resumed(&self) -> bool {
        self.resumed
    }

    /// False as long as no device [is lost](Self::is_lost). Asking this needs no device at hand.
    pub fn any_was_lost() -> bool {
        ANY_LOST.load(SeqCst)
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

    fn lose(&self) {
        ANY_LOST.store(true, SeqCst);
        if self.health.fetch_max(Health::Lost as u8, SeqCst) == Health::Working as u8 {
            log::error!(
                "the Vulkan device {} is lost; if a kernel made a bad access, `clast check -- PROGRAM` names it",
                self.adapter.name
            );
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
    fn try_enter(self: &Arc<Self>) -> Option<Live> {
        self.admit(gate::try_enter()?)
    }

    fn admit(self: &Arc<Self>, pass: Pass) -> Option<Live> {
        (self.health.load(SeqCst) <= Health::Lost as u8).then(|| Live {
            device: self.clone(),
            stream: 0,
            recorded: Cell::new(None),
            forecast: Cell::new(0),
            followed: RefCell::default(),
            is_free: Cell::new(false),
            _pass: pass,
        })
    }

    /// How many streams there are for commands.
    pub fn stream_count(&self) -> usize {
        self.streams.for_commands()
    }

    /// Submits what is recorded, and says whether the device fell idle by `deadline`.
    pub fn drain(self: &Arc<Self>, deadline: Instant) -> bool {
        let Some(live) = self.try_enter() else {
            return self.is_destroyed();
        };
        (live.streams()).all(|stream| live.wait_until(stream.latest(), deadline) == Ok(true))
    }

    /// Destroys every object of the device and then the device. While the process exits, it may
    /// leave that to the exit guard.
    ///
    /// # Safety
    ///
    /// No thread holds a [`Live`] of it or makes one meanwhile, except to drop an object.
    pub unsafe fn destroy(self: &Arc<Self>) {
        let Some(live) = self.try_enter() else {
            return;
        };
        if let Err(error) = live.streams().try_for_each(Stream::settle) {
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
            self.streams.destroy(&self.raw);
            self.heap.destroy();
            self.raw.destroy_device(None);
        }
        DEVICES.lock().retain(|device| !Arc::ptr_eq(device, self));
    }

    pub fn abandon(self: &Arc<Self>) {
        ANY_LOST.store(true, SeqCst);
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

    pub(super) fn raw(&self) -> &ash::Device {
        &self.device.raw
    }

    /// The outcome of the Vulkan function `call`, with the device's loss noted.
    fn check<T>(&self, call: &'static str, result: VkResult<T>) -> Result<T> {
        result.map_err(|result| {
            if result == vk::Result::ERROR_DEVICE_LOST {
                self.device.lose();
            }
            Error::new(call, result)
        })
    }
}
