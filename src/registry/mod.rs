//! Handles, and the application's reference counts.
//!
//! An object is an `Arc`. All of the application's references together hold one strong count, so a
//! release too many cannot take the reference of a child or of a running command. A handle stays
//! usable for as long as its object lives, which lets the application retain a parent that it
//! fetched from a child.

mod arena;
mod slot;

use std::ffi::c_void;
use std::sync::{Arc, OnceLock};

use crate::cl::{self, cl_int, cl_uint};
use crate::error::{Error, Result, bail};
use arena::Occupied;
pub use arena::{set_dispatch, set_dispatch_data};
use slot::Slot;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Kind {
    Platform,
    Device,
    Context,
    Queue,
    Event,
    Memory,
    Sampler,
    Program,
    Kernel,
    CommandBuffer,
    Semaphore,
    MutableCommand,
}

/// Each kind's name and the code for a bad handle, in the order of [`Kind`].
const KINDS: [(&str, cl_int); 12] = [
    ("cl_platform_id", cl::CL_INVALID_PLATFORM),
    ("cl_device_id", cl::CL_INVALID_DEVICE),
    ("cl_context", cl::CL_INVALID_CONTEXT),
    ("cl_command_queue", cl::CL_INVALID_COMMAND_QUEUE),
    ("cl_event", cl::CL_INVALID_EVENT),
    ("cl_mem", cl::CL_INVALID_MEM_OBJECT),
    ("cl_sampler", cl::CL_INVALID_SAMPLER),
    ("cl_program", cl::CL_INVALID_PROGRAM),
    ("cl_kernel", cl::CL_INVALID_KERNEL),
    ("cl_command_buffer_khr", cl::CL_INVALID_COMMAND_BUFFER_KHR),
    ("cl_semaphore_khr", cl::CL_INVALID_SEMAPHORE_KHR),
    ("cl_mutable_command_khr", cl::CL_INVALID_MUTABLE_COMMAND_KHR),
];

impl Kind {
    pub fn name(self) -> &'static str {
        KINDS[self as usize].0
    }
}

/// An object's tie to its handle, which it gets when it is first published.
#[derive(Default)]
pub struct Handle(OnceLock<Occupied>);

/// Makes a struct with a field `handle` the [`Object`] of a [`Kind`].
macro_rules! object {
    ($type:ty, $kind:ident) => {
        impl $crate::registry::Object for $type {
            const KIND: $crate::registry::Kind = $crate::registry::Kind::$kind;

            fn header(&self) -> &$crate::registry::Handle {
                &self.handle
            }
        }
    };
}
pub(crate) use object;

/// Something that the application holds by a handle. Each [`Kind`] has one implementation.
pub trait Object: Send + Sync + Sized + 'static {
    const KIND: Kind;

    fn header(&self) -> &Handle;

    /// Finds the object behind any pointer at all, without a lock.
    #[inline]
    fn from_handle(handle: *mut c_void) -> Result<Arc<Self>> {
        arena::find(handle)
            .and_then(Slot::object)
            .ok_or_else(|| bad_handle(Self::KIND, handle))
    }

    /// Gives the application a reference to a new object.
    fn publish(self: Arc<Self>) -> Result<*mut c_void> {
        let cell = &self.header().0;
        let slot = match cell.get() {
            Some(slot) => slot,
            None => {
                let slot = Occupied::new(&self)?;
                cell.get_or_init(|| slot)
            }
        };
        slot.retain(&self)?;
        Ok(slot.address())
    }

    /// The handle, with no reference added; null if the object was never published.
    fn handle(&self) -> *mut c_void {
        let slot = self.header().0.get();
        slot.map_or(std::ptr::null_mut(), |slot| slot.address())
    }

    fn reference_count(&self) -> cl_uint {
        self.header().0.get().map_or(0, |slot| slot.references())
    }

    fn retain(handle: *mut c_void) -> Result<()> {
        Self::from_handle(handle)?.publish().map(drop)
    }

    fn release(handle: *mut c_void) -> Result<()> {
        let object = Self::from_handle(handle)?;
        let slot = object.header().0.get();
        if !slot.is_some_and(|slot| slot.release(&object)) {
            let (name, code) = KINDS[Self::KIND as usize];
            bail!(code, "{name} {handle:p} was already released");
        }
        Ok(())
    }
}

#[cold]
fn bad_handle(wanted: Kind, handle: *mut c_void) -> Error {
    let (name, code) = KINDS[wanted as usize];
    let cause = match arena::find(handle).map(Slot::last_kind) {
        None if handle.is_null() => format!("the {name} is null"),
        None => format!("{handle:p} is not a {name} of this platform"),
        Some(kind) if kind == wanted as usize => format!("{name} {handle:p} was already released"),
        Some(kind) => format!("{handle:p} is a {}, not a {name}", KINDS[kind].0),
    };
    Error::new(code, cause)
}

/// The published objects of one kind that still exist.
pub fn live<T: Object>() -> Vec<Arc<T>> {
    arena::slots().filter_map(Slot::object).collect()
}

/// How many objects of each kind the application has not released, and the kind's name.
pub fn unreleased() -> impl Iterator<Item = (usize, &'static str)> {
    let mut counts = [0; KINDS.len()];
    for slot in arena::slots().filter(|slot| slot.references() > 0) {
        counts[slot.last_kind()] += 1;
    }
    (Kind::Context as usize..KINDS.len()).map(move |kind| (counts[kind], KINDS[kind].0))
}
