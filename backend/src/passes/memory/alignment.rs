//! Proves how well each pointer into a variable is aligned.
//!
//! An access declares the alignment of its type, but programs cast byte addresses to wider types,
//! so that cannot be trusted. Instead this finds, for every integer and pointer, the bits that are
//! the same in all runs. It follows them through the arithmetic, loops and calls of the whole
//! kernel. Nothing is known of a value that was loaded from memory.

use clast_binary::shader::Input;

use super::provenance::{ClassId, InstanceId, Provenance};
use crate::id::Table;
use crate::ir::{
    Access, Choice, Glsl, Instruction, Module, Op, Size, Spv, Temp, TempId, Value, Variable, mask,
};

/// No access to a variable is wider, so no better alignment matters.
pub const WIDEST: u32 = 16;

/// The most alignment that an access can use, which may be more than it declares. An access to a
/// packed struct declares none, but still moves whole words where it is proven to be aligned.
pub fn wanted(access: Access) -> u32 {
    access.align.max(4)
}

/// Whether clast lays the buffer out, and so knows how its contents are aligned.
pub fn holds_variables(buffer: &Input) -> bool {
    matches!(buffer, Input::Constants | Input::ProgramData)
}

/// The alignment that a variable gets if accesses of `widest` bytes may reach it. Programs cast
/// arrays of bytes to wider types, and count on finding them aligned.
pub fn of_variable(variable: Variable, widest: u32) -> u32 {
    match variable.size {
        Size::Fixed(bytes) => (variable.align).max(1 << bytes.clamp(1, widest.into()).ilog2()),
        Size::Flexible(_) => variable.align,
    }
}

/// The bits that are known to be 0, and those that are known to be 1.
#[derive(Clone, Copy, PartialEq, Eq)]
struct Bits {
    zeros: u64,
    ones: u64,
}

impl Bits {
    const UNKNOWN: Self = Self::ending_in(0, 0);

    /// Any number whose last `count` bits are those of `value`.
    const fn ending_in(value: u64, count: u32) -> Self {
        let known = !u64::MAX.unbounded_shl(count);
        Self {
            zeros: !value & known,
            ones: value & known,
        }
    }

    fn exactly(value: u64) -> Self {
        Self::ending_in(value, 64)
    }

    fn multiple_of(align: u32) -> Self {
        Self::ending_in(0, align.ilog2())
    }

    fn either(self, other: Self) -> Self {
        Self {
            zeros: self.zeros & other.zeros,
            ones: self.ones & other.ones,
        }
    }

    fn map(self, change: impl Fn(u64) -> u64) -> Self {
        Self {
            zeros: change(self.zeros),
            ones: change(self.ones),
        }
    }

    fn not(self) -> Self {
        Self {
            zeros: self.ones,
            ones: self.zeros,
        }
    }

    fn and(self, other: Self) -> Self {
        Self {
            zeros: self.zeros | other.zeros,
            ones: self.ones & other.ones,
        }
    }

    fn or(self, other: Self) -> Self {
        self.not().and(other.not()).not()
    }

    /// How many of the last bits are known.
    fn known(self) -> u32 {
        (self.zeros | self.ones).trailing_ones()
    }

    fn trailing_zeros(self) -> u32 {
        self.zeros.trailing_ones()
    }

    fn sum(self, other: Self, add: fn(u64, u64) -> u64) -> Self {
        Self::ending_in(add(self.ones, other.ones), self.known().min(other.known()))
    }

    fn product(self, other: Self) -> Self {
        let known =
            (self.known() + other.trailing_zeros()).min(other.known() + self.trailing_zeros());
        Self::ending_in(self.ones.wrapping_mul(other.ones), known)
    }
}

/// A temporary of an instance.
type Node = (InstanceId, TempId);

/// What depends on a temporary.
#[derive(Clone, Copy)]
enum User<'a> {
    /// A parameter or a call's result, which may get its value.
    Copy(Node),
    /// An instruction of the same instance.
    Instruction(&'a Instruction),
}

pub struct Alignments(Table<InstanceId, Table<TempId, Option<Bits>>>);

impl Alignments {
    /// Starts with no value for any temporary, and gives up bits as more values turn up.
    pub fn new(module: &Module, provenance: &Provenance) -> Self {
        let functions =
            || (provenance.instances.iter()).map(|each| &module.functions[each.function]);
        let mut solver = Solver {
            module,
            provenance,
            found: Self(functions().map(|each| each.temp_table(None)).collect()),
            users: functions()
                .map(|each| each.temp_table(Vec::new()))
                .collect(),
            changed: Vec::new(),
        };
        for instance in provenance.instances.ids() {
            solver.connect(instance);
        }
        while let Some((instance, temp)) = solver.changed.pop() {
            for index in 0..solver.users[instance][temp].len() {
                match solver.users[instance][temp][index] {
                    User::Copy(to) => solver.admit(to, solver.found.0[instance][temp]),
                    User::Instruction(instruction) => solver.evaluate(instance, instruction),
                }
            }
        }
        solver.found
    }

    /// The alignment that a pointer has whenever it points into a variable, in any address space,
    /// as far as `access` can use it.
    pub fn of(&self, instance: InstanceId, pointer: Value, access: Access) -> u32 {
        let zeros = self
            .bits(instance, pointer)
            .map_or(64, Bits::trailing_zeros);
        wanted(access).min(1 << zeros.min(WIDEST.ilog2()))
    }

    fn bits(&self, instance: InstanceId, value: Value) -> Option<Bits> {
        match value {
            Value::Const(_, bits) => Some(Bits::exactly(bits)),
            Value::Temp(temp) => self.0[instance][temp.id],
        }
    }
}

struct Solver<'a> {
    module: &'a Module,
    provenance: &'a Provenance,
    found: Alignments,
    users: Table<InstanceId, Table<TempId, Vec<User<'a>>>>,
    changed: Vec<Node>,
}

impl<'a> Solver<'a> {
    /// Notes that a temporary may have such a value.
    fn admit(&mut self, node: Node, bits: Option<Bits>) {
        let held = &mut self.found.0[node.0][node.1];
        let both = bits.into_iter().chain(*held).reduce(Bits::either);
        if std::mem::replace(held, both) != both {
            self.changed.push(node);
        }
    }

    fn pass(&mut self, from: InstanceId, values: &[Value], to: InstanceId, params: &[Temp]) {
        for (&value, param) in values.iter().zip(params) {
            match value {
                Value::Const(_, bits) => self.admit((to, param.id), Some(Bits::exactly(bits))),
                Value::Temp(temp) => self.users[from][temp.id].push(User::Copy((to, param.id))),
            }
        }
    }

    fn connect(&mut self, instance: InstanceId) {
        let (module, found) = (self.module, &self.provenance.instances[instance]);
        let function = &module.functions[found.function];
        for (id, block) in function.blocks.entries() {
            for (index, instruction) in block.instructions.iter().enumerate() {
                if let Op::Call(_) = instruction.op {
                    self.connect_call(instance, instruction, found.callees[&(id, index)]);
                    continue;
                }
                for temp in instruction.args.iter().filter_map(|arg| arg.temp()) {
                    self.users[instance][temp.id].push(User::Instruction(instruction));
                }
                self.evaluate(instance, instruction);
            }
            for jump in &block.terminator.jumps {
                let params = &function.blocks[jump.target].params;
                self.pass(instance, &jump.args, instance, params);
            }
        }
    }

    fn connect_call(&mut self, caller: InstanceId, call: &Instruction, callee: InstanceId) {
        let function = &self.module.functions[self.provenance.instances[callee].function];
        self.pass(caller, &call.args, callee, function.params());
        for block in function.blocks.iter().filter(|_| !call.results.is_empty()) {
            if let Choice::Return = block.terminator.choice {
                self.pass(callee, &block.terminator.args, caller, &call.results);
            }
        }
    }

    fn evaluate(&mut self, instance: InstanceId, instruction: &Instruction) {
        if let [result] = instruction.results[..] {
            let used = mask(result.ty.scalar.bits());
            let bits = self.result(instance, instruction);
            let bits = bits.map(|bits| bits.and(Bits::exactly(used)));
            self.admit((instance, result.id), bits);
        }
    }

    /// `None` while an operand has no value yet.
    fn result(&self, instance: InstanceId, instruction: &Instruction) -> Option<Bits> {
        let args = &instruction.args;
        let arg = |index: usize| self.found.bits(instance, args[index]);
        Some(match instruction.op {
            Op::Variable(variable) => {
                Bits::multiple_of(of_variable(self.module.variables[variable], WIDEST))
            }
            // This is only true of clast's own buffers, but the result is not used for others.
            // Calling those unaligned would spoil the proof for a generic pointer that may point to
            // a variable too.
            Op::Buffer(_) => Bits::multiple_of(WIDEST),
            Op::Expose => match self.provenance.class(instance, args[0]) {
                Some(class) if self.has_foreign_buffers(class) => Bits::UNKNOWN,
                _ => arg(0)?,
            },
            Op::FromAddress(_) | Op::Core(Spv::UConvert) => arg(0)?,
            Op::Offset(scale) => {
                arg(0)?.sum(arg(1)?.product(Bits::exactly(scale)), u64::wrapping_add)
            }
            Op::Core(Spv::SConvert) => arg(0)?.map(|bits| bits & mask(args[0].scalar().bits())),
            Op::Core(Spv::IAdd) => arg(0)?.sum(arg(1)?, u64::wrapping_add),
            Op::Core(Spv::ISub) => arg(0)?.sum(arg(1)?, u64::wrapping_sub),
            Op::Core(Spv::IMul) => arg(0)?.product(arg(1)?),
            Op::Core(Spv::Not) => arg(0)?.not(),
            Op::Core(Spv::BitwiseAnd) => arg(0)?.and(arg(1)?),
            Op::Core(Spv::BitwiseOr) => arg(0)?.or(arg(1)?),
            Op::Core(Spv::BitwiseXor) => {
                let (x, y) = (arg(0)?, arg(1)?);
                x.or(y).and(x.and(y).not())
            }
            Op::Core(
                op @ (Spv::ShiftLeftLogical | Spv::ShiftRightLogical | Spv::ShiftRightArithmetic),
            ) => shift(op, arg(0)?, args[0].scalar().bits(), args[1].constant()),
            Op::Core(Spv::Select) => arg(1)?.either(arg(2)?),
            Op::Glsl(Glsl::SMin | Glsl::SMax | Glsl::UMin | Glsl::UMax) => arg(0)?.either(arg(1)?),
            _ => Bits::UNKNOWN,
        })
    }

    fn has_foreign_buffers(&self, class: ClassId) -> bool {
        let buffers = &self.provenance.classes[class].buffers;
        !buffers.iter().all(holds_variables)
    }
}

fn shift(op: Spv, value: Bits, width: u32, distance: Option<u64>) -> Bits {
    match (op, distance.filter(|&distance| distance < width.into())) {
        (Spv::ShiftLeftLogical, Some(distance)) => {
            (value.map(|bits| bits << distance)).and(Bits::exactly(u64::MAX << distance))
        }
        (Spv::ShiftLeftLogical, None) => Bits::ending_in(0, value.trailing_zeros()),
        (_, Some(distance)) => value.map(|bits| (bits & mask(width)) >> distance),
        (_, None) => Bits::UNKNOWN,
    }
}
