//! Kernel objects: a kernel of a program, and the arguments that are set on it.

use std::any::Any;
use std::iter::once;
use std::ops::Deref;
use std::sync::{Arc, Weak};

use clast_binary::shader::{Derived, LOCAL_ARGUMENT_GRANULE};
use clast_binary::signature::{Argument, KernelSignature};
use parking_lot::Mutex;
use smallvec::SmallVec;

use super::context::Context;
use super::device::Device;
use super::memory::svm::{self, Kind};
use super::memory::{Memory, at_device_address};
pub use super::program::Code;
use super::program::{Attachment, Executable, Program};
use crate::cl::*;
use crate::error::{Error, Result, bail, ensure};
use crate::registry::{Handle, object};

pub struct Kernel {
    handle: Handle,
    attachment: Attachment,
    /// The kernel's index in each of the attachment's executables.
    indices: SmallVec<[usize; 2]>,
    state: Mutex<State>,
}

#[derive(Clone)]
struct State {
    arguments: Vec<Option<Value<Weak<Memory>>>>,
    /// One list for each [`Reach`].
    indirect_memory: [Vec<Weak<Memory>>; 3],
    /// The kinds of shared virtual memory of which it may reach any allocation.
    indirect_kinds: SmallVec<[Kind; 3]>,
    /// Counts the changes of the arguments.
    edition: u64,
    /// What a launch has worked out from this edition, for later ones.
    memo: Option<Memo>,
    /// The launches of this edition for which no memo served.
    misses: u64,
}

/// Its type is the launches' own business. It holds no memory object.
type Memo = Arc<dyn Any + Send + Sync>;

/// How a kernel gets at memory that is not among its arguments.
#[derive(Clone, Copy)]
pub enum Reach {
    Svm,
    Usm,
    Addresses,
}

/// An argument's value. A kernel holds memory objects weakly, as OpenCL demands; a launch holds
/// them strongly.
#[derive(Clone)]
pub enum Value<M = Arc<Memory>> {
    Bytes(Bytes),
    Null,
    Memory(M),
    /// An offset into a memory object, which is what a launch makes of the next two.
    Pointer(M, u64),
    /// An address that must be in shared virtual memory at a launch.
    Shared(u64),
    /// An address, which need not be any allocation's or buffer's.
    Address(u64),
    /// An image as packed bytes, which only a launch makes.
    Texels(M),
    /// A size in bytes.
    Local(u64),
    /// OpenCL C's `CLK_*` bits.
    Sampler(u32),
}

/// The arguments of one launch.
pub type Values = SmallVec<[Value; 4]>;

/// An argument that is passed by value. Launches share a large one, such as the struct of a SYCL kernel.
#[derive(Clone)]
pub enum Bytes {
    Small([u8; 16], u8),
    Large(Arc<[u8]>),
}

impl From<&[u8]> for Bytes {
    fn from(bytes: &[u8]) -> Self {
        let mut small = [0; 16];
        let Some(start) = small.get_mut(..bytes.len()) else {
            return Self::Large(bytes.into());
        };
        start.copy_from_slice(bytes);
        Self::Small(small, bytes.len() as u8)
    }
}

impl Deref for Bytes {
    type Target = [u8];

    fn deref(&self) -> &[u8] {
        match self {
            Self::Small(bytes, size) => &bytes[..usize::from(*size)],
            Self::Large(bytes) => bytes,
        }
    }
}

impl<M> Value<M> {
    fn try_map<N>(&self, convert: impl FnOnce(&M) -> Option<N>) -> Option<Value<N>> {
        Some(match self {
            Self::Bytes(bytes) => Value::Bytes(bytes.clone()),
            Self::Null => Value::Null,
            Self::Memory(memory) => Value::Memory(convert(memory)?),
            Self::Pointer(memory, offset) => Value::Pointer(convert(memory)?, *offset),
            Self::Texels(image) => Value::Texels(convert(image)?),
            Self::Shared(address) => Value::Shared(*address),
            Self::Address(address) => Value::Address(*address),
            Self::Local(size) => Value::Local(*size),
            Self::Sampler(bits) => Value::Sampler(*bits),
        })
    }
}

impl Value<Weak<Memory>> {
    /// Kinds of value that no memo is made for always count as different.
    fn is_same_as(&self, other: &Self) -> bool {
        match (self, other) {
            (Self::Bytes(ours), Self::Bytes(theirs)) => ours[..] == theirs[..],
            (Self::Memory(ours), Self::Memory(theirs)) => ours.ptr_eq(theirs),
            (Self::Local(ours), Self::Local(theirs)) => ours == theirs,
            (Self::Null, Self::Null) => true,
            _ => false,
        }
    }
}

fn derive(arguments: &[Value], derived: Derived) -> Value {
    let (Derived::Pointer { argument, .. } | Derived::Texels { argument }) = derived;
    match (derived, &arguments[argument as usize]) {
        (Derived::Pointer { offset, .. }, Value::Bytes(bytes)) => {
            let pointer = bytes[offset as usize..].first_chunk();
            Value::Address(u64::from_ne_bytes(
                *pointer.expect("the compiler has checked"),
            ))
        }
        (Derived::Texels { .. }, Value::Memory(image)) => Value::Texels(image.clone()),
        _ => unreachable!("an argument's value suits its kind"),
    }
}

object!(Kernel, Kernel);

impl Kernel {
    pub fn new(program: &Arc<Program>, name: &str) -> Result<Arc<Self>> {
        let attachment = program.attach()?;
        let executables = attachment.executables();
        let indices: SmallVec<[usize; 2]> =
            executables.iter().flat_map(|one| one.find(name)).collect();
        ensure!(
            !indices.is_empty(),
            CL_INVALID_KERNEL_NAME,
            "the program has no kernel {name:?}"
        );
        let arguments = |at: usize| &executables[at].binary().kernels[indices[at]].arguments;
        let kinds = |at: usize| arguments(at).iter().map(|argument| argument.kind);
        ensure!(
            indices.len() == executables.len()
                && (1..indices.len()).all(|at| kinds(at).eq(kinds(0))),
            CL_INVALID_KERNEL_DEFINITION,
            "kernel {name} differs between the program's devices"
        );
        for (executable, &index) in executables.iter().zip(&indices) {
            executable.prepare(index, program.context().ahead(executable.device()));
        }
        let state = State {
            arguments: vec![None; arguments(0).len()],
            indirect_memory: Default::default(),
            indirect_kinds: SmallVec::new(),
            edition: 0,
            memo: None,
            misses: 0,
        };
        Ok(Arc::new(Self {
            handle: Handle::default(),
            attachment,
            indices,
            state: Mutex::new(state),
        }))
    }

    /// A new kernel object with the same arguments.
    pub fn duplicate(&self) -> Result<Arc<Self>> {
        let copy = Self::new(self.program(), &self.signature().name)?;
        *copy.state.lock() = self.state.lock().clone();
        Ok(copy)
    }

    pub fn program(&self) -> &Arc<Program> {
        self.attachment.program()
    }

    pub fn context(&self) -> &Arc<Context> {
        self.program().context()
    }

    pub fn signature(&self) -> &KernelSignature {
        &self.attachment.executables()[0].binary().kernels[self.indices[0]]
    }

    /// Whether the program was built with `-cl-kernel-arg-info`.
    pub fn has_argument_info(&self) -> bool {
        self.attachment.executables()[0].binary().argument_info
    }

    pub fn parameter(&self, index: cl_uint) -> Result<&Argument> {
        let KernelSignature {
            name, arguments, ..
        } = self.signature();
        match arguments.get(index as usize) {
            Some(argument) => Ok(argument),
            None => bail!(
                CL_INVALID_ARG_INDEX,
                "kernel {name} has {} arguments, so none has index {index}",
                arguments.len()
            ),
        }
    }

    /// Sets an argument to a value that suits its [`parameter`](Self::parameter).
    pub fn set_argument(&self, index: cl_uint, value: &Value) {
        let value = value.try_map(|memory| Some(Arc::downgrade(memory)));
        let mut state = self.state.lock();
        let place = &mut state.arguments[index as usize];
        if (place.as_ref().zip(value.as_ref())).is_some_and(|(old, new)| old.is_same_as(new)) {
            return;
        }
        *place = value;
        (state.edition, state.misses) = (state.edition + 1, 0);
        // It may hold the last reference to a pipeline, which is slow to destroy.
        let _stale = state.memo.take();
        drop(state);
    }

    /// The edition of the arguments, and what was [remembered](Self::remember) of it.
    pub fn recall(&self) -> (u64, Option<Memo>) {
        let state = self.state.lock();
        (state.edition, state.memo.clone())
    }

    /// Counts a launch for which no memo served, and says whether it should make one. The second
    /// such launch should, and then ever fewer, since their sizes may keep changing.
    pub fn is_worth_remembering(&self) -> bool {
        let misses = &mut self.state.lock().misses;
        *misses += 1;
        *misses > 1 && misses.is_power_of_two()
    }

    /// Keeps `memo` for as long as the arguments stay those of `edition`.
    pub fn remember(&self, edition: u64, memo: Memo) {
        let mut state = self.state.lock();
        let _earlier = (state.edition == edition).then(|| state.memo.replace(memo));
        drop(state);
    }

    /// The present value of every argument, and then of those that `code` derives from them. An
    /// address becomes a pointer into the memory that has it.
    pub fn arguments(&self, device: &Device, code: &Code) -> Result<Values> {
        let (state, derived) = (self.state.lock(), &code.shader().derived);
        let mut values = Values::with_capacity(state.arguments.len() + derived.len());
        for (index, value) in state.arguments.iter().enumerate() {
            let fault = match value.as_ref().map(|value| value.try_map(Weak::upgrade)) {
                Some(Some(value)) => {
                    values.push(value);
                    continue;
                }
                Some(None) => "is a memory object that was released",
                None => "is not set",
            };
            // Dropping `values` may run a memory object's destructor callbacks.
            drop(state);
            bail!(CL_INVALID_KERNEL_ARGS, "{} {fault}", self.describe(index));
        }
        // Looking an address up may drop a memory object too.
        drop(state);
        for &derived in derived {
            values.push(derive(&values, derived));
        }
        let is_address = |value: &Value| matches!(value, Value::Address(1..) | Value::Shared(_));
        if values.iter().any(is_address) {
            self.locate(device, &mut values)?;
        }
        Ok(values)
    }

    /// Finds the allocation that each address is in or just past, or else the buffer, on `device`
    /// before any other.
    fn locate(&self, device: &Device, values: &mut [Value]) -> Result<()> {
        let (context, allocations) = (self.context(), svm::Allocations::read());
        for value in values.iter_mut() {
            if let Value::Address(address) | Value::Shared(address) = *value
                && let Some((memory, offset)) = allocations.containing(context, address)
            {
                *value = Value::Pointer(memory, offset);
            }
        }
        drop(allocations);
        for (index, value) in values.iter_mut().enumerate() {
            ensure!(
                !matches!(value, Value::Shared(_)),
                CL_INVALID_KERNEL_ARGS,
                "{} is shared virtual memory that was freed",
                self.describe(index)
            );
            if let Value::Address(address @ 1..) = *value
                && let Some((memory, offset)) = (once(context.position(device)?))
                    .chain(0..context.devices().len())
                    .find_map(|position| at_device_address(context, position, address))
            {
                *value = Value::Pointer(memory, offset);
            }
        }
        Ok(())
    }

    /// Names an argument for a message.
    pub fn describe(&self, index: usize) -> String {
        let kernel = self.signature();
        let Argument {
            name, type_name, ..
        } = &kernel.arguments[index];
        format!(
            "argument {index} ({type_name} {name}) of kernel {}",
            kernel.name
        )
    }

    /// Declares the memory that the kernel reaches other than through its arguments.
    pub fn set_indirect_memory(&self, reach: Reach, memory: &[Arc<Memory>]) {
        self.state.lock().indirect_memory[reach as usize] =
            memory.iter().map(Arc::downgrade).collect();
    }

    /// Declares whether it may reach every allocation of a kind.
    pub fn set_indirect_kind(&self, kind: Kind, is_reached: bool) {
        let kinds = &mut self.state.lock().indirect_kinds;
        kinds.retain(|other| *other != kind);
        kinds.extend(is_reached.then_some(kind));
    }

    pub fn indirect_kinds(&self) -> SmallVec<[Kind; 3]> {
        self.state.lock().indirect_kinds.clone()
    }

    pub fn indirect_memory(&self) -> Vec<Arc<Memory>> {
        let state = self.state.lock();
        let memory = state.indirect_memory.iter().flatten();
        memory.filter_map(Weak::upgrade).collect()
    }

    /// The memory objects that are set on it, as arguments or otherwise.
    pub fn memory(&self) -> Vec<Arc<Memory>> {
        let mut memory = self.indirect_memory();
        for value in self.state.lock().arguments.iter().flatten() {
            if let Value::Memory(object) = value {
                memory.extend(object.upgrade());
            }
        }
        memory
    }

    /// The devices on which the kernel can run.
    pub fn devices(&self) -> impl Iterator<Item = &Arc<Device>> {
        self.attachment.executables().iter().map(|one| one.device())
    }

    fn executable(&self, device: &Device) -> Result<(&Arc<Executable>, usize)> {
        let position = device.position_in(self.devices()).ok_or_else(|| {
            let cause = format!("the program is not built for {}", device.adapter().name);
            Error::new(CL_INVALID_PROGRAM_EXECUTABLE, cause)
        })?;
        Ok((
            &self.attachment.executables()[position],
            self.indices[position],
        ))
    }

    /// The kernel's code for `device`. The first call compiles it.
    pub fn code(&self, device: &Device) -> Result<Arc<Code>> {
        let (executable, index) = self.executable(device)?;
        executable.code(index).inspect_err(|error| {
            log::error!("{}", error.cause());
            self.context().notify(error.cause());
        })
    }

    /// Tells its program of a launch in groups of this size.
    pub fn note_group(&self, device: &Device, size: [u32; 3]) -> Result<()> {
        let (executable, index) = self.executable(device)?;
        executable.note_group(index, size, self.context().ahead(device));
        Ok(())
    }

    /// The local memory that the largest work-group takes with the arguments that are set so far.
    pub fn local_memory_bytes(&self, device: &Device) -> Result<u64> {
        let code = self.code(device)?;
        let state = self.state.lock();
        let values = state.arguments.iter().flatten();
        let local = values.filter_map(|value| match value {
            Value::Local(size) => Some(Value::Local(*size)),
            _ => None,
        });
        let shared = code.local_memory_bytes(&local.collect::<SmallVec<[Value; 4]>>());
        let each = u64::from(code.shader().local_bytes_per_work_item);
        Ok(shared.saturating_add(each * u64::from(code.groups().advised)))
    }
}

impl Code {
    /// The local memory that a work-group takes with these arguments, beside what the shader needs
    /// for each work-item.
    pub fn local_memory_bytes(&self, arguments: &[Value]) -> u64 {
        let sizes = arguments.iter().map(|value| match value {
            Value::Local(size) => {
                (size.checked_next_multiple_of(LOCAL_ARGUMENT_GRANULE.into())).unwrap_or(u64::MAX)
            }
            _ => 0,
        });
        sizes.fold(self.shader().local_bytes, u64::saturating_add)
    }
}
