//! Contexts. A context keeps its devices running.

use std::sync::Arc;

use super::ahead::Ahead;
use super::device::Device;
use super::engine::{Engine, Listener};
use super::gl::Links;
use super::leases::Leases;
use super::pool::Pool;
use crate::callback::{Destructors, Notifier};
use crate::cl::*;
use crate::error::{Error, Result};
use crate::registry::{Handle, Object, object};

pub struct Context {
    handle: Handle,
    devices: Vec<Arc<Device>>,
    /// Dropped before the engines, since a device leaves behind the pages that are still in use.
    pool: Arc<Pool>,
    /// One for each device.
    engines: Vec<Arc<Engine>>,
    /// One for each device too.
    ahead: Vec<Arc<Ahead>>,
    leases: Arc<Leases>,
    properties: Vec<cl_context_properties>,
    gl: Links,
    on_error: Option<Notifier>,
    destructors: Destructors,
}

object!(Context, Context);

impl Context {
    pub fn new(
        devices: Vec<Arc<Device>>,
        properties: Vec<cl_context_properties>,
        gl: Links,
        on_error: Option<Notifier>,
    ) -> Arc<Self> {
        let engines: Vec<_> = devices
            .iter()
            .map(|device| Engine::acquire(device.adapter()))
            .collect();
        let context = Arc::new(Self {
            handle: Handle::default(),
            devices,
            ahead: engines.iter().map(Ahead::new).collect(),
            engines,
            pool: Pool::new(),
            leases: Arc::default(),
            properties,
            gl,
            on_error,
            destructors: Destructors::default(),
        });
        for engine in &context.engines {
            engine.listen(&(context.clone() as _));
        }
        context
    }

    pub fn devices(&self) -> &[Arc<Device>] {
        &self.devices
    }

    pub fn position(&self, device: &Device) -> Result<usize> {
        let position = device.position_in(&self.devices);
        position.ok_or_else(|| Error::new(CL_INVALID_DEVICE, "the device is not in the context"))
    }

    /// In the order of the devices.
    pub fn engines(&self) -> &[Arc<Engine>] {
        &self.engines
    }

    /// The background compiler for one of the context's devices.
    pub fn ahead(&self, device: &Device) -> &Arc<Ahead> {
        &self.ahead[self.position(device).expect("callers check the device")]
    }

    /// The engine of one of the context's devices.
    pub fn engine(&self, device: &Device) -> &Arc<Engine> {
        &self.engines[self.position(device).expect("callers check the device")]
    }

    pub fn pool(&self) -> &Arc<Pool> {
        &self.pool
    }

    pub fn leases(&self) -> &Arc<Leases> {
        &self.leases
    }

    pub fn properties(&self) -> &[cl_context_properties] {
        &self.properties
    }

    pub fn gl(&self) -> &Links {
        &self.gl
    }

    pub fn destructors(&self) -> &Destructors {
        &self.destructors
    }

    /// Tells the application of an error that no call can return. Hold no lock.
    pub fn notify(&self, message: &str) {
        if let Some(notifier) = &self.on_error {
            notifier.notify(message);
        }
    }
}

impl Listener for Context {
    fn device_is_lost(&self, name: &str) {
        self.notify(&format!("the device {name} is lost"));
    }
}

impl Drop for Context {
    fn drop(&mut self) {
        let handle = self.handle();
        // A callback may destroy the GL context's display.
        self.gl = Links::default();
        self.ahead.iter().for_each(|ahead| ahead.close());
        self.engines.clear();
        self.destructors.run(handle);
    }
}
