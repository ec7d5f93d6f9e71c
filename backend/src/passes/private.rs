//! Moves private arrays to a buffer where they would be too much for the Vulkan driver.
//!
//! A GPU's driver sets its private memory aside for every work-item that could run at once, and
//! fails past some size that it does not state. lavapipe's compile time grows faster than that size,
//! and so does NVIDIA's in a large dispatch loop.
//!
//! In the buffer, [`PRIVATE_BUFFER_LANES`] work-items share a stretch. It holds one array after the
//! other, and each element once for every work-item, so that neighbours access neighbouring bytes.

use clast_binary::shader::{Input, PRIVATE_BUFFER_LANES, Shader};
use clast_binary::target::Target;

use super::rebuild::{Rewriter, rebuild};
use crate::error::Error;
use crate::id::Table;
use crate::ir::{
    Access, ArrayId, Builder, FunctionId, Glsl, Home, Instruction, Module, Op, Place, Scalar, Size,
    Space, Spv, Value, Values, Variable,
};

/// An array of up to this many bytes may well end up in registers.
const SMALL_ARRAY: u64 = 256;

/// The registers that a work-item can have with `slow_on_crowded_loops`.
const REGISTERS: u64 = 255;
/// With `slow_on_crowded_loops`, the most that a dispatch loop's words of small arrays times its
/// blocks may come to. Smaller loops keep their registers, which are faster than the buffer. At
/// 5 million the driver needs over nine minutes.
const CROWDED: u64 = 2_000_000;

/// The bytes of small or of large arrays that the driver gets.
fn budget(target: &Target, is_small: bool) -> u64 {
    let large = match target.quirks.fails_on_much_private_memory {
        true => 4 << 10,
        false => 16 << 10,
    };
    if is_small { 4 * large } else { large }
}

/// Predicts from a kernel's variables which of them may move to the buffer. Accesses to those gain
/// nothing from constant indices and are costly to compile, so earlier steps keep them in loops.
/// It cannot foresee a [`crowd`], which costs only compile time.
pub struct Forecast {
    /// What is left of the budgets for large and for small arrays.
    room: [Option<u64>; 2],
}

impl Forecast {
    pub fn new(target: &Target) -> Self {
        let room = [false, true].map(|is_small| Some(budget(target, is_small)));
        Self { room }
    }

    pub fn add(&mut self, variable: Variable) {
        if let (Space::Private, Size::Fixed(bytes)) = (variable.space, variable.size) {
            let room = &mut self.room[usize::from(bytes <= SMALL_ARRAY)];
            *room = room.and_then(|room| room.checked_sub(bytes));
        }
    }

    /// Whether a private variable of this size may move.
    pub fn may_move(&self, bytes: u64) -> bool {
        self.room[usize::from(bytes <= SMALL_ARRAY)].is_none()
    }

    pub fn any_may_move(&self) -> bool {
        self.room.contains(&None)
    }
}

/// Where an array lies in the buffer.
#[derive(Clone, Copy)]
struct Slot {
    /// The bytes that come before it, for one work-item.
    start: u32,
    length: u32,
}

pub fn move_private_arrays(
    module: &mut Module,
    target: &Target,
    shader: &mut Shader,
) -> Result<(), Error> {
    let mut moved = crowd(module, target);
    let (small, large) = (in_private_memory(module).into_iter())
        .filter(|id| moved.binary_search(id).is_err())
        .partition(|&id| bytes(module, id) <= SMALL_ARRAY);
    moved.extend(excess(module, large, budget(target, false)));
    moved.extend(excess(module, small, budget(target, true)));

    let mut slots = Table::filled(None, module.arrays.len());
    for id in moved {
        let (start, element) = (shader.private_buffer_bytes, module.arrays[id].element);
        let length = (bytes(module, id) as u32).div_ceil(element.bytes()).max(1);
        slots[id] = Some(Slot { start, length });
        shader.private_buffer_bytes += length * element.bytes();
    }
    let is_moved = |instruction: &Instruction| slot_of(&slots, instruction).is_some();
    for function in &mut module.functions {
        if function.instructions().any(is_moved) {
            let mut mover = Mover {
                slots: &slots,
                bytes_per_work_item: shader.private_buffer_bytes,
                stretch: Value::u64(0),
                lane: Value::u32(0),
            };
            rebuild(function, &mut mover);
        }
    }
    Ok(())
}

/// For `slow_on_crowded_loops`: the small arrays of a large dispatch loop, its slots among them, if
/// they are too many for the registers. To a driver, each of them lives through all of that loop.
/// They are in the order of their IDs.
fn crowd(module: &Module, target: &Target) -> Vec<ArrayId> {
    if !(target.quirks.slow_on_crowded_loops && module.is_dispatched) {
        return Vec::new();
    }
    let lasts = |home| matches!(home, Home::Private | Home::Function(FunctionId::KERNEL));
    let arrays: Vec<ArrayId> = (module.arrays.ids())
        .filter(|&id| lasts(module.arrays[id].home) && bytes(module, id) <= SMALL_ARRAY)
        .collect();
    let words: u64 = arrays.iter().map(|&id| bytes(module, id).div_ceil(4)).sum();
    let blocks = module.functions[FunctionId::KERNEL].blocks.len() as u64;
    let is_crowded = words > REGISTERS && words * blocks > CROWDED;
    if is_crowded { arrays } else { Vec::new() }
}

/// The private arrays, less those that are sure to become registers.
fn in_private_memory(module: &Module) -> Vec<ArrayId> {
    // The number of accesses to each array, or `None` once one has an index that is not constant.
    let mut fixed = Table::filled(Some(0u64), module.arrays.len());
    for instruction in module.instructions() {
        if let Some(Place::Element(id)) = instruction.op.access().map(|access| access.place) {
            fixed[id] = (instruction.args[0].constant().and(fixed[id])).map(|count| count + 1);
        }
    }
    // A driver splits such an array into all its elements, however few are used. So one that is
    // mostly unused still counts as memory.
    let is_registers = |id: ArrayId| fixed[id].is_some_and(|count| bytes(module, id) <= 32 * count);
    (module
        .arrays
        .ids()
        .filter(|&id| module.arrays[id].home.is_private() && !is_registers(id)))
    .collect()
}

fn bytes(module: &Module, array: ArrayId) -> u64 {
    module.layouts[module.arrays[array].layout]
        .fixed_bytes
        .into()
}

/// Chooses the arrays to move: the largest, until the rest fit the budget.
fn excess(module: &mut Module, mut arrays: Vec<ArrayId>, budget: u64) -> Vec<ArrayId> {
    // A driver copies a function's arrays wherever it inlines the function, but not the module's.
    let copies = inlined_copies(module);
    let with_copies = arrays.iter().map(|&id| match module.arrays[id].home {
        Home::Function(owner) => bytes(module, id).saturating_mul(copies[owner]),
        _ => bytes(module, id),
    });
    if with_copies.fold(0, u64::saturating_add) <= budget {
        return Vec::new();
    }
    for &id in &arrays {
        if matches!(module.arrays[id].home, Home::Function(owner) if copies[owner] > 1) {
            module.arrays[id].home = Home::Private;
        }
    }
    arrays.sort_by_key(|&id| bytes(module, id));
    let mut total = 0;
    arrays.retain(|&id| {
        total += bytes(module, id);
        total > budget
    });
    arrays
}

/// How many copies of each function there are once all calls are inlined.
fn inlined_copies(module: &Module) -> Table<FunctionId, u64> {
    let mut copies = Table::filled(0u64, module.functions.len());
    copies[FunctionId::KERNEL] = 1;
    for caller in module.callers_first() {
        for callee in module.functions[caller].callees() {
            copies[callee] = copies[callee].saturating_add(copies[caller]);
        }
    }
    copies
}

fn slot_of(slots: &Table<ArrayId, Option<Slot>>, each: &Instruction) -> Option<(Access, Slot)> {
    let access = each.op.access()?;
    match access.place {
        Place::Element(array) => Some((access, slots[array]?)),
        _ => None,
    }
}

struct Mover<'a> {
    slots: &'a Table<ArrayId, Option<Slot>>,
    bytes_per_work_item: u32,
    /// The address of the work-item's stretch, and its number among those that share it.
    stretch: Value,
    lane: Value,
}

impl Rewriter for Mover<'_> {
    fn start(&mut self, b: &mut Builder) {
        let item = b.op(Op::IndexInDispatch, &[], Scalar::I32);
        self.lane = b.immediate(Spv::BitwiseAnd, item, (PRIVATE_BUFFER_LANES - 1).into());
        let first = b.binary(Spv::ISub, item, self.lane);
        let first = b.resize(first, Scalar::I64);
        let skipped = b.immediate(Spv::IMul, first, self.bytes_per_work_item.into());
        let buffer = b.input(Input::PrivateBuffer, Scalar::I64);
        self.stretch = b.binary(Spv::IAdd, buffer, skipped);
    }

    fn instruction(&mut self, b: &mut Builder, old: &Instruction, args: &[Value]) -> Values {
        let Some((access, slot)) = slot_of(self.slots, old) else {
            return self.copy(b, old, args);
        };
        // The index is clamped, since programs that read past an array's end survive that on other
        // drivers.
        let last = slot.length - 1;
        let index = match args[0].constant() {
            Some(index) => Value::u32(last.min(index as u32)),
            None => b.glsl(Glsl::UMin, &[args[0], Value::u32(last)]),
        };
        let ty = old.accessed_type();
        let row = b.scale(index, (PRIVATE_BUFFER_LANES * ty.bytes()).into());
        let row = b.immediate(Spv::IAdd, row, (PRIVATE_BUFFER_LANES * slot.start).into());
        let column = b.scale(self.lane, ty.bytes().into());
        let [row, column] = [row, column].map(|bytes| b.resize(bytes, Scalar::I64));
        let first = b.binary(Spv::IAdd, self.stretch, column);
        let address = b.binary(Spv::IAdd, first, row);
        let op = old.op.with_access(Access {
            place: Place::Own,
            ..access
        });
        let result = old.results.first().map(|_| ty);
        b.push(op, &[&[address], &args[1..]].concat(), result.as_slice())
    }
}
