//! Vulkan objects that go when their owner drops them or when their device is destroyed, whichever
//! comes first, and state that is made again on each new device.

use std::collections::HashMap;
use std::sync::Arc;

use ash::prelude::VkResult;
use ash::vk::{self, Handle};
use smallvec::SmallVec;

use super::{Device, Live};
use crate::lock::{Mutex, rank};

/// A kind of handle that [`Owned`] can hold.
pub(super) trait Object: Handle + Copy {
    /// # Safety
    /// The object belongs to `device`, is not in use, and is not used again.
    unsafe fn destroy(device: &ash::Device, raw: u64);
}

macro_rules! objects {
    ($($kind:ident: $destroy:ident,)*) => {$(
        impl Object for vk::$kind {
            unsafe fn destroy(device: &ash::Device, raw: u64) {
                // SAFETY: the caller's promise is the call's requirement.
                unsafe { device.$destroy(Self::from_raw(raw), None) }
            }
        }
    )*};
}

objects! {
    CommandPool: destroy_command_pool,
    DescriptorPool: destroy_descriptor_pool,
    DescriptorSetLayout: destroy_descriptor_set_layout,
    Pipeline: destroy_pipeline,
    PipelineCache: destroy_pipeline_cache,
    PipelineLayout: destroy_pipeline_layout,
    QueryPool: destroy_query_pool,
    Semaphore: destroy_semaphore,
    ShaderModule: destroy_shader_module,
}

/// lavapipe cannot destroy a pipeline while any kernel runs, and would hold the caller up until
/// then. So this many can wait for the device to fall idle.
const MAX_POSTPONED: usize = 256;

type Destroy = unsafe fn(&ash::Device, u64);

/// A device's live [`Owned`] objects, by order of creation.
#[derive(Default)]
pub(super) struct Objects {
    live: HashMap<u64, (Destroy, u64)>,
    created: u64,
    /// The keys of pipelines that were dropped while the device was busy.
    postponed: Vec<u64>,
}

impl Objects {
    fn destroy(&mut self, live: &Live, key: u64) {
        if let Some((destroy, raw)) = self.live.remove(&key) {
            // SAFETY: it was still in its device's table, and its owner has let go of it, so no
            // unfinished batch holds it.
            unsafe { destroy(live.raw(), raw) };
        }
    }

    pub fn destroy_postponed(&mut self, live: &Live) {
        while let Some(key) = self.postponed.pop() {
            self.destroy(live, key);
        }
    }

    /// Destroys them all, the newest first.
    ///
    /// # Safety
    /// They belong to `device`, which is idle.
    pub unsafe fn destroy_all(&mut self, device: &ash::Device) {
        let mut objects: Vec<_> = self.live.drain().collect();
        objects.sort_unstable_by_key(|&(key, _)| std::cmp::Reverse(key));
        for (_, (destroy, raw)) in objects {
            // SAFETY: as promised; each has left the table, so its owner will not destroy it again.
            unsafe { destroy(device, raw) };
        }
    }
}

/// Whoever records the object into a batch must keep this until the batch has finished.
pub(super) struct Owned<H: Object> {
    raw: H,
    key: u64,
    /// `None` once the object is left to the device.
    device: Option<Arc<Device>>,
}

impl<H: Object> Owned<H> {
    pub fn raw(&self) -> H {
        self.raw
    }

    pub fn is_of(&self, live: &Live) -> bool {
        (self.device.as_ref()).is_some_and(|device| Arc::ptr_eq(device, live.device()))
    }

    /// A number that no other object of its device ever has.
    pub fn key(&self) -> u64 {
        self.key
    }

    /// Lets the object last until its device is destroyed.
    pub fn leave_to_device(mut self) {
        self.device = None;
    }
}

impl Live {
    /// Takes the outcome of the Vulkan function `call`, which makes an object.
    ///
    /// # Safety
    /// The object is new and of this device, and nothing else destroys it.
    pub(super) unsafe fn own<H: Object>(
        &self,
        call: &'static str,
        created: VkResult<H>,
    ) -> crate::vulkan::Result<Owned<H>> {
        let raw = self.check(call, created)?;
        let mut objects = self.device().objects.lock();
        objects.created += 1;
        let key = objects.created;
        objects.live.insert(key, (H::destroy, raw.as_raw()));
        Ok(Owned {
            raw,
            key,
            device: Some(self.device().clone()),
        })
    }
}

impl<H: Object> Drop for Owned<H> {
    fn drop(&mut self) {
        let Some(live) = self.device.as_ref().and_then(Device::try_enter) else {
            return;
        };
        // The lock is held throughout, so that the device cannot be destroyed in between.
        let mut objects = live.device().objects.lock();
        let may_block = H::TYPE == vk::ObjectType::PIPELINE && live.is_busy();
        if may_block && objects.postponed.len() < MAX_POSTPONED {
            objects.postponed.push(self.key);
        } else {
            objects.destroy(&live, self.key);
        }
    }
}

/// One `T` for each device, made at first use and forgotten once that device is gone.
pub struct PerDevice<T>(Mutex<Values<T>, rank::PerDevice>);

type Values<T> = SmallVec<[(Arc<Device>, T); 1]>;

impl<T> Default for PerDevice<T> {
    fn default() -> Self {
        Self(Mutex::default())
    }
}

impl<T: Clone> PerDevice<T> {
    pub fn get(&self, live: &Live) -> Option<T> {
        self.with(live, T::clone)
    }

    /// Shows `look` the device's value, under the lock.
    pub fn with<R>(&self, live: &Live, look: impl FnOnce(&T) -> R) -> Option<R> {
        Self::find(&self.0.lock(), live).map(look)
    }

    fn find<'a>(values: &'a Values<T>, live: &Live) -> Option<&'a T> {
        let found = values.iter().find(|one| Arc::ptr_eq(&one.0, live.device()));
        found.map(|(_, value)| value)
    }

    pub fn get_or_try_init<E>(
        &self,
        live: &Live,
        make: impl FnOnce() -> Result<T, E>,
    ) -> Result<T, E> {
        let mut values = self.0.lock();
        if let Some(value) = Self::find(&values, live) {
            return Ok(value.clone());
        }
        values.retain(|(device, _)| !device.is_destroyed());
        let value = make()?;
        values.push((live.device().clone(), value.clone()));
        Ok(value)
    }
}
