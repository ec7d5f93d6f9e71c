//! The command that runs a kernel.

mod addresses;
mod block;
mod checked;
mod plan;
mod private;
mod range;
mod routine;
mod slices;

use super::device::Device;
use super::engine::command::{Addresses, Command, Needs};
use super::kernel::Code;
use super::memory::Reservation;
use crate::cl::*;
use crate::error::{Result, ensure};
use crate::vulkan::Live;
pub use plan::{Plan, Resources};
use range::{Chooser, Range};
pub use routine::command;

/// A launch's sizes as the application gave them, padded to three dimensions.
#[derive(Clone, Copy, PartialEq, Eq)]
pub struct Sizes {
    pub dimensions: u32,
    pub offset: [u64; 3],
    pub global: [u64; 3],
    pub local: Option<[u64; 3]>,
}

impl Sizes {
    pub fn check_offset(&self) -> Result<()> {
        let Self { offset, global, .. } = self;
        ensure!(
            (0..3).all(|d| offset[d].checked_add(global[d]).is_some()),
            CL_INVALID_GLOBAL_OFFSET,
            "the offset {offset:?} plus the global size {global:?} does not fit in size_t"
        );
        Ok(())
    }
}

fn chooser(code: &Code, device: &Device) -> Chooser {
    Chooser {
        simd_width: device.limits().simd_width,
        max_sizes: device.limits().max_work_item_sizes,
        compute_units: device.adapter().compute_units(),
        max_group: code.groups().advised.into(),
        small_group: code.groups().small.into(),
    }
}

/// The work-group size of a launch that names none.
pub fn suggest_local_size(code: &Code, device: &Device, global: [u64; 3]) -> [u32; 3] {
    (code.signature().required_work_group_size)
        .unwrap_or_else(|| chooser(code, device).choose(global, 0))
}

/// Whether a one-dimensional launch may ignore the application's local size, if its kernel cannot
/// tell how the range is divided into groups. All local sizes then share the same few pipelines.
///
/// A kernel whose work-items may wait for each other keeps its groups.
fn may_regroup(code: &Code, items: u64, [given, ..]: [u64; 3]) -> bool {
    code.signature().required_work_group_size.is_none()
        && !code.shader().may_poll
        && code.groups().may_replace(given, items)
}

/// `None` if there are no work-items.
fn resolve(code: &Code, device: &Device, sizes: &Sizes) -> Result<Option<Range>> {
    let Sizes {
        dimensions,
        offset,
        global,
        local,
    } = *sizes;
    let signature = code.signature();
    let required = signature
        .required_work_group_size
        .map(|size| size.map(u64::from));
    let given = local.or(required);
    if let Some(local) = given {
        let limits = device.limits().max_work_item_sizes;
        let items = local
            .iter()
            .fold(1, |all: u64, &size| all.saturating_mul(size));
        ensure!(
            required.is_none_or(|required| required == local)
                && local[dimensions as usize..].iter().all(|&size| size == 1),
            CL_INVALID_WORK_GROUP_SIZE,
            "kernel {} requires a work-group size of {:?}",
            signature.name,
            required.unwrap_or_default()
        );
        ensure!(
            (0..3).all(|d| local[d] <= limits[d].into()),
            CL_INVALID_WORK_ITEM_SIZE,
            "the work-group size {local:?} passes the device's {limits:?}"
        );
        ensure!(
            (1..=code.groups().most.into()).contains(&items),
            CL_INVALID_WORK_GROUP_SIZE,
            "a work-group of {local:?} has {items} work-items, and kernel {} can have 1 to {}",
            signature.name,
            code.groups().most
        );
        ensure!(
            !signature.uniform_work_groups || (0..3).all(|d| global[d].is_multiple_of(local[d])),
            CL_INVALID_WORK_GROUP_SIZE,
            "the work-group size {local:?} does not divide the global size {global:?}"
        );
    }
    if global.contains(&0) {
        return Ok(None);
    }
    let guarded = code.shader().guarded_dimensions;
    let is_row = guarded > 0 && global[1..] == [1, 1];
    let local = match given {
        Some(given) if !(is_row && may_regroup(code, global[0], given)) => {
            given.map(|size| size as u32)
        }
        _ if is_row => [code.groups().for_row(global[0]), 1, 1],
        _ => chooser(code, device).choose(global, guarded),
    };
    Ok(Some(Range {
        dimensions,
        offset,
        global,
        local,
        guarded,
        max_items: private::max_items(code.shader(), device.adapter()),
    }))
}

/// One run of a plan, which it owns or shares.
pub struct Launch<P> {
    plan: P,
    held: Resources,
    reservation: Option<Reservation>,
}

impl<P: std::borrow::Borrow<Plan>> Launch<P> {
    pub fn new(plan: P) -> Self {
        Self {
            reservation: Reservation::new(plan.borrow().staging_bytes()),
            plan,
            held: Resources::default(),
        }
    }
}

impl<P: std::borrow::Borrow<Plan> + Send + 'static> Command for Launch<P> {
    fn needs(&self) -> Needs {
        match self.reservation {
            Some(_) => Needs::Order,
            None => Needs::Completion,
        }
    }

    fn prepare(&mut self, live: &Live) -> Result<()> {
        match live.adapter().target.quirks.compiles_at_dispatch {
            true => self.plan.borrow().rehearse(live, &mut self.held),
            false => self.plan.borrow().estimate(live).map(drop),
        }
    }

    fn run(&mut self, live: &Live) -> Result<()> {
        self.plan.borrow().record(live, None, &mut self.held)
    }

    fn has_more(&self) -> bool {
        self.plan.borrow().has_more(&self.held)
    }

    fn note_addresses(&self, addresses: &mut Addresses) {
        self.plan.borrow().note_addresses(addresses);
    }

    fn finish(&mut self, _live: &Live) -> Result<()> {
        self.plan.borrow().report(&self.held)?;
        self.plan.borrow().print(&self.held)
    }

    fn kernel_name(&self) -> Option<&str> {
        Some(self.plan.borrow().name())
    }
}
