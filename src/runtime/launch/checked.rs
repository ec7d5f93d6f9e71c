//! What a launch adds for a kernel that has the checks of `clast check`.

use std::sync::Arc;

use clast_binary::shader::Input;
use clast_binary::signature::Access;

use super::range::Range;
use crate::error::Result;
use crate::runtime::check::{Grid, Run, Shadow, Subject};
use crate::runtime::device::Device;
use crate::runtime::kernel::{Code, Kernel, Value};
use crate::runtime::memory::Bound;
use crate::vulkan::{Buffer, Live, Recorder, Use};

/// `None` for a kernel without checks, or a launch without work-items.
pub fn subject(
    device: &Device,
    kernel: &Kernel,
    code: &Arc<Code>,
    arguments: &[Value],
    range: Option<&Range>,
) -> Result<Option<Box<Subject>>> {
    let Some(range) = range.filter(|_| code.shader().checks.is_some()) else {
        return Ok(None);
    };
    let grid = Grid {
        dimensions: range.dimensions as usize,
        offset: range.offset,
        global: range.global,
        local: range.local,
    };
    let subject = Subject::new(kernel.context(), device, code, arguments, grid)?;
    Ok(Some(Box::new(subject)))
}

/// The checks' memory in one slice of a launch.
pub struct Checked {
    records: Buffer,
    shadow: Option<Shadow>,
}

impl Checked {
    /// Begins the `run` with its first slice, and adds the slice's buffers to `uses`.
    pub fn new(
        subject: &Subject,
        live: &Live,
        bound: &[Option<Bound>],
        run: &mut Option<Box<Run>>,
        uses: &mut impl Extend<Use>,
    ) -> Result<Self> {
        let run = match run {
            Some(run) => run,
            none => none.insert(Box::new(subject.begin(live, bound)?)),
        };
        let (records, shadow) = (run.buffer.clone(), subject.shadow(live)?);
        let buffers = shadow.iter().map(|it| &*it.buffer).chain([&records]);
        uses.extend(buffers.map(|buffer| buffer.used(Access::ReadWrite)));
        Ok(Self { records, shadow })
    }

    pub fn buffer(&self, input: Input) -> Option<&Buffer> {
        match input {
            Input::Shadow => self.shadow.as_ref().map(|it| &*it.buffer),
            _ => Some(&self.records),
        }
    }

    /// Keeps the shadow for one dispatch, and gives the most groups that this may have.
    pub fn lend_shadow(&self, recorder: &mut Recorder<'_>) -> Option<u64> {
        let shadow = self.shadow.as_ref()?;
        recorder.keep(shadow.buffer.clone());
        Some(shadow.groups)
    }
}
