//! Samplers. One is only its settings; a device's heap has the Vulkan objects.

use std::sync::Arc;

use crate::cl::*;
use crate::error::{Result, bail};
use crate::registry::{Handle, object};
use crate::runtime::context::Context;
use crate::vulkan::sampler_bits::*;

#[derive(Clone, Copy)]
pub struct Settings {
    pub normalized: bool,
    pub addressing: cl_addressing_mode,
    pub filter: cl_filter_mode,
}

pub struct Sampler {
    handle: Handle,
    context: Arc<Context>,
    settings: Settings,
    properties: Vec<cl_sampler_properties>,
    bits: u32,
}

object!(Sampler, Sampler);

impl Sampler {
    pub fn new(
        context: Arc<Context>,
        settings: Settings,
        properties: Vec<cl_sampler_properties>,
    ) -> Result<Arc<Self>> {
        let addressing = match settings.addressing {
            CL_ADDRESS_NONE => ADDRESS_NONE,
            CL_ADDRESS_CLAMP_TO_EDGE => ADDRESS_CLAMP_TO_EDGE,
            CL_ADDRESS_CLAMP => ADDRESS_CLAMP,
            CL_ADDRESS_REPEAT => ADDRESS_REPEAT,
            CL_ADDRESS_MIRRORED_REPEAT => ADDRESS_MIRRORED_REPEAT,
            other => bail!(CL_INVALID_VALUE, "unknown addressing mode {other:#x}"),
        };
        let filter = match settings.filter {
            CL_FILTER_NEAREST => FILTER_NEAREST,
            CL_FILTER_LINEAR => FILTER_LINEAR,
            other => bail!(CL_INVALID_VALUE, "unknown filter mode {other:#x}"),
        };
        let coordinates = if settings.normalized { NORMALIZED } else { 0 };
        Ok(Arc::new(Self {
            handle: Handle::default(),
            context,
            settings,
            properties,
            bits: coordinates | addressing | filter,
        }))
    }

    pub fn context(&self) -> &Arc<Context> {
        &self.context
    }

    pub fn settings(&self) -> Settings {
        self.settings
    }

    pub fn properties(&self) -> &[cl_sampler_properties] {
        &self.properties
    }

    /// The settings as OpenCL C's `CLK_*` bits.
    pub fn bits(&self) -> u32 {
        self.bits
    }
}
