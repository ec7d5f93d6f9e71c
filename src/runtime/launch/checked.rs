//! What a launch adds for a kernel that has the checks of `clast check`.

use std::sync::Arc;

use super::range::Range;
use crate::error::Result;
use crate::runtime::check::Subject;
use crate::runtime::context::Context;
use crate::runtime::device::Device;
use crate::runtime::kernel::{Code, Kernel, Value};

pub struct Checked {
    context: Arc<Context>,
    device: usize,
}

impl Checked {
    /// `None` for a kernel without checks.
    pub fn new(device: &Device, kernel: &Kernel, code: &Code) -> Result<Option<Self>> {
        let context = kernel.context();
        let checked = |_| {
            Ok(Self {
                context: context.clone(),
                device: context.position(device)?,
            })
        };
        code.shader().checks.as_ref().map(checked).transpose()
    }

    pub fn subject<'a>(
        &'a self,
        code: &'a Code,
        arguments: &'a [Value],
        range: &Range,
    ) -> Option<Subject<'a>> {
        Some(Subject {
            context: &self.context,
            device: self.device,
            code,
            checks: code.shader().checks.as_ref()?,
            arguments,
            dimensions: range.dimensions as usize,
            offset: range.offset,
            global: range.global,
            local: range.local,
        })
    }
}
