//! The running side of an OpenCL device, which its contexts share.

use std::sync::{Arc, Weak};

use parking_lot::Mutex;

use crate::error::Result;
use crate::vulkan::{self, Adapter, Live, gate};

static ENGINES: Mutex<Vec<Weak<Engine>>> = Mutex::new(Vec::new());

pub struct Engine {
    adapter: &'static Adapter,
    device: Mutex<Arc<vulkan::Device>>,
}

impl Engine {
    pub fn acquire(adapter: &'static Adapter) -> Result<Arc<Self>> {
        let _pass = gate::enter()?;
        let mut engines = ENGINES.lock();
        engines.retain(|engine| engine.strong_count() > 0);
        let mut alive = engines.iter().filter_map(Weak::upgrade);
        if let Some(engine) = alive.find(|engine| std::ptr::eq(engine.adapter, adapter)) {
            return Ok(engine);
        }
        let device = Mutex::new(vulkan::Device::new(adapter)?);
        let engine = Arc::new(Self { adapter, device });
        engines.push(Arc::downgrade(&engine));
        Ok(engine)
    }

    pub fn adapter(&self) -> &'static Adapter {
        self.adapter
    }

    pub fn with<T>(&self, work: impl FnOnce(&Live) -> Result<T>) -> Result<T> {
        let _pass = gate::enter()?;
        let mut device = self.device.lock();
        if device.is_destroyed() {
            *device = vulkan::Device::new(self.adapter)?;
        }
        let live = device.enter()?;
        drop(device);
        work(&live)
    }
}

impl Drop for Engine {
    fn drop(&mut self) {
        self.device.get_mut().destroy();
    }
}
