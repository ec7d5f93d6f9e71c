//! The back end's SSA form.
//!
//! Invariants, which [`verify`] checks:
//!
//! - Every temporary is defined once, by an instruction or as a block's parameter, and its
//!   definition dominates its uses.
//! - A jump's arguments have the types of its target's parameters, and a terminator names a block
//!   at most once. Nothing jumps to the entry block, whose parameters are the function's.
//! - An instruction's operands and results have the types that its operation wants. For a SPIR-V
//!   instruction, the table in `primitives.rs` gives them. All that an operation names exists.
//! - Arithmetic is scalar and of a width that Vulkan has. Vectors are only put together, taken
//!   apart, reinterpreted, chosen, passed on, and moved to and from memory, images or a sub-group.
//! - The kernel has no parameters or results, and no function is recursive.
//! - Until memory is lowered, every access is through [`Place::Pointer`]. After that none is, and no
//!   value is a pointer.
//!
//! Nothing is promised of the instructions in a block that cannot be reached.

mod bits;
mod builder;
mod cfg;
mod fold;
mod loops;
mod primitives;
mod text;
mod value;
mod verify;

use clast_binary::shader::{Input, SamplerSource, Specialization};
use clast_binary::signature::{Argument, ArgumentKind};
use rspirv::spirv::BuiltIn;
pub use rspirv::spirv::{GlslStd450Op as Glsl, Op as Spv};
use serde::Deserialize;
use smallvec::SmallVec;

use crate::error::Location;
use crate::id::{Id, Table, ids};
pub use bits::Field;
pub use builder::Builder;
pub use cfg::Cfg;
pub use loops::Loops;
pub use primitives::{Effect, Primitive};
pub use value::{Scalar, Temp, Type, Value, Values, mask};
pub use verify::verify;

ids! {
    ArrayId,
    /// Within one function.
    BlockId,
    FileId,
    FunctionId,
    LayoutId,
    /// Within one function.
    TempId,
    VariableId,
}

impl BlockId {
    pub const ENTRY: Self = Self(0);
}

impl FunctionId {
    pub const KERNEL: Self = Self(0);
}

/// A place in the source. It has no bearing on the code that is generated.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Position {
    pub file: FileId,
    pub line: u32,
    /// 0 if it is not known.
    pub column: u32,
}

/// The signed or the unsigned form of an integer comparison.
pub fn comparison_with_sign(op: Spv, signed: bool) -> Spv {
    const FORMS: [[Spv; 2]; 4] = [
        [Spv::UGreaterThan, Spv::SGreaterThan],
        [Spv::UGreaterThanEqual, Spv::SGreaterThanEqual],
        [Spv::ULessThan, Spv::SLessThan],
        [Spv::ULessThanEqual, Spv::SLessThanEqual],
    ];
    let forms = FORMS.iter().find(|forms| forms.contains(&op));
    forms.map_or(op, |forms| forms[usize::from(signed)])
}

/// An address space, with SPIR's number.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Deserialize)]
pub enum Space {
    Private = 0,
    Global = 1,
    Constant = 2,
    Local = 3,
    Generic = 4,
}

/// What an access's first operand is.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Deserialize)]
pub enum Place {
    Pointer(Space),
    /// A 64-bit device address. Nothing writes `read_only` memory while the kernel runs.
    Physical {
        read_only: bool,
    },
    /// A 64-bit device address, of bytes that no other work-item uses.
    Own,
    /// A 32-bit index into one of [`Module::arrays`].
    Element(ArrayId),
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Access {
    pub place: Place,
    pub align: u32,
    pub volatile: bool,
    /// Part of a block copy or fill, whose type says nothing about the data.
    pub untyped: bool,
}

impl Access {
    /// The same access, `offset` bytes further on.
    pub fn at(self, offset: u64) -> Self {
        let align = 1 << (offset | u64::from(self.align)).trailing_zeros();
        Self { align, ..self }
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Deserialize)]
pub enum ImageOp {
    /// Takes the coordinates.
    Read,
    /// Takes the coordinates and the texel.
    Write,
    /// Takes the coordinates.
    Sample {
        source: SamplerSource,
        force_normalized: bool,
    },
}

/// The variants that serde skips have a syntax of their own in the text form.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Deserialize)]
pub enum Op {
    /// A pure SPIR-V instruction. Float arithmetic is done exactly as written. Integer comparisons
    /// and `Select` take pointers too.
    #[serde(skip)]
    Core(Spv),
    /// Float arithmetic that the driver may rearrange.
    #[serde(skip)]
    Relaxed(Spv),
    /// A SPIR-V instruction that has effects or depends on other work-items.
    #[serde(skip)]
    Effect(Spv),
    #[serde(skip)]
    Glsl(Glsl),
    /// `a * b + c`, fused if that is quick.
    MulAdd,
    MulHigh {
        signed: bool,
    },
    Construct,
    Extract(u8),
    /// A 32-bit word of a slot in the argument block.
    Input(Input, u32),
    /// A lane of a Vulkan built-in variable.
    #[serde(skip)]
    BuiltIn(BuiltIn, Option<u8>),
    Specialization(Specialization),
    /// The work-item's number among all those of its dispatch.
    IndexInDispatch,
    /// Where one of a layout's flexible parts starts, in bytes.
    FlexibleOffset {
        layout: LayoutId,
        part: usize,
    },
    /// A pointer to one of [`Module::variables`].
    Variable(VariableId),
    /// A pointer to the buffer whose address, the operand, is this input.
    Buffer(Input),
    /// A pointer plus a 64-bit index times this many bytes.
    Offset(u64),
    /// A pointer's 64-bit address, from which a pointer may be made again.
    Expose,
    FromAddress(Space),
    /// Whether a generic pointer is into this space.
    IsIn(Space),
    #[serde(skip)]
    Load(Access),
    #[serde(skip)]
    Store(Access),
    /// An atomic SPIR-V instruction, with its operands.
    #[serde(skip)]
    Atomic(Spv, Access),
    /// An operation on the image that is this argument of the kernel. `signed` tells the two kinds
    /// of integer texel apart.
    Image {
        argument: u32,
        signed: bool,
        op: ImageOp,
    },
    Call(FunctionId),
}

impl Op {
    pub fn has_effect(self) -> bool {
        match self {
            Self::Load(access) => access.volatile,
            Self::Effect(_)
            | Self::Store(_)
            | Self::Atomic(..)
            | Self::Image {
                op: ImageOp::Write, ..
            }
            | Self::Call(_) => true,
            _ => false,
        }
    }

    pub fn access(self) -> Option<Access> {
        match self {
            Self::Load(access) | Self::Store(access) | Self::Atomic(_, access) => Some(access),
            _ => None,
        }
    }

    pub fn with_access(self, access: Access) -> Self {
        match self {
            Self::Load(_) => Self::Load(access),
            Self::Store(_) => Self::Store(access),
            Self::Atomic(op, _) => Self::Atomic(op, access),
            other => other,
        }
    }
}

#[derive(Clone, Debug)]
pub struct Instruction {
    pub op: Op,
    pub args: Values,
    pub results: SmallVec<[Temp; 1]>,
    /// The place in the source that it was made from, if there is a single one.
    pub position: Option<Position>,
}

impl Instruction {
    /// The type that a memory access reads or writes.
    pub fn accessed_type(&self) -> Type {
        match (self.results.first(), self.args.last()) {
            (Some(result), _) => result.ty,
            (None, Some(stored)) => stored.ty(),
            (None, None) => unreachable!("an access has operands"),
        }
    }
}

#[derive(Clone, Debug)]
pub struct Jump {
    pub target: BlockId,
    pub args: Vec<Value>,
}

impl Jump {
    pub fn new(target: BlockId, args: &[Value]) -> Self {
        Self {
            target,
            args: args.to_vec(),
        }
    }
}

#[derive(Clone, Debug, Deserialize)]
pub enum Choice {
    /// No operands and one jump.
    Jump,
    /// The operand is a `Bool`; the jumps are for true and for false.
    Branch,
    /// The operand is an `I32`. These are the values for each jump but the last, the default.
    Switch(Vec<Vec<u32>>),
    /// The operands are the function's results.
    Return,
}

#[derive(Clone, Debug)]
pub struct Terminator {
    pub choice: Choice,
    pub args: Values,
    pub jumps: Vec<Jump>,
}

impl Terminator {
    pub fn new(choice: Choice, args: &[Value], jumps: Vec<Jump>) -> Self {
        Self {
            choice,
            args: args.into(),
            jumps,
        }
    }
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Deserialize)]
pub enum Unroll {
    #[default]
    Open,
    Always,
    Never,
}

#[derive(Clone, Debug)]
pub struct Block {
    pub params: Vec<Temp>,
    pub instructions: Vec<Instruction>,
    pub terminator: Terminator,
    /// For the header of a loop.
    pub unroll: Unroll,
}

impl Block {
    pub fn new(params: Vec<Temp>, terminator: Terminator) -> Self {
        Self {
            params,
            instructions: Vec::new(),
            terminator,
            unroll: Unroll::Open,
        }
    }

    /// Every temporary that the block defines.
    pub fn definitions(&self) -> impl Iterator<Item = Temp> {
        let results = self.instructions.iter().flat_map(|each| &each.results);
        self.params.iter().chain(results).copied()
    }

    /// Every value that the block uses.
    pub fn operands(&self) -> impl Iterator<Item = Value> {
        let Terminator { args, jumps, .. } = &self.terminator;
        (self.instructions.iter().flat_map(|each| &each.args))
            .chain(args)
            .chain(jumps.iter().flat_map(|jump| &jump.args))
            .copied()
    }

    pub fn operands_mut(&mut self) -> impl Iterator<Item = &mut Value> {
        let Terminator { args, jumps, .. } = &mut self.terminator;
        (self.instructions.iter_mut().flat_map(|each| &mut each.args))
            .chain(args)
            .chain(jumps.iter_mut().flat_map(|jump| &mut jump.args))
    }
}

#[derive(Clone, Debug)]
pub struct Function {
    pub name: String,
    pub results: Vec<Type>,
    /// The first is the entry.
    pub blocks: Table<BlockId, Block>,
    pub temp_count: usize,
}

impl Function {
    pub fn new(name: String, results: Vec<Type>) -> Self {
        Self {
            name,
            results,
            blocks: Table::default(),
            temp_count: 0,
        }
    }

    pub fn params(&self) -> &[Temp] {
        &self.blocks[BlockId::ENTRY].params
    }

    /// A new temporary, which is yet to be defined.
    pub fn temp(&mut self, ty: impl Into<Type>) -> Temp {
        let id = TempId::new(self.temp_count);
        self.temp_count += 1;
        Temp { id, ty: ty.into() }
    }

    pub fn temp_table<T: Clone>(&self, value: T) -> Table<TempId, T> {
        Table::filled(value, self.temp_count)
    }

    pub fn block_table<T: Clone>(&self, value: T) -> Table<BlockId, T> {
        Table::filled(value, self.blocks.len())
    }

    pub fn instructions(&self) -> impl Iterator<Item = &Instruction> {
        self.blocks.iter().flat_map(|block| &block.instructions)
    }

    /// Once for each call.
    pub fn callees(&self) -> impl Iterator<Item = FunctionId> {
        self.instructions().filter_map(|each| match each.op {
            Op::Call(callee) => Some(callee),
            _ => None,
        })
    }
}

/// A size that is known only when the pipeline is made.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Deserialize)]
pub enum Flexible {
    /// That of a `local` argument.
    Argument(u32),
    /// So many bytes for each work-item of the group.
    PerWorkItem(u32),
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Deserialize)]
pub enum Size {
    Fixed(u64),
    Flexible(Flexible),
}

/// A private or local variable.
#[derive(Clone, Copy, Debug)]
pub struct Variable {
    pub space: Space,
    pub size: Size,
    pub align: u32,
}

/// A stretch of private or local memory: fixed-size variables, then flexible parts with their
/// alignments.
#[derive(Clone, Debug, Default)]
pub struct Layout {
    pub fixed_bytes: u32,
    pub flexible: Vec<(Flexible, u32)>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Deserialize)]
pub enum Home {
    /// Private memory that one function alone uses.
    Function(FunctionId),
    Private,
    Local,
    /// One of several views of all local memory.
    LocalView,
}

impl Home {
    /// Whether each work-item has its own. The other homes are local memory.
    pub fn is_private(self) -> bool {
        matches!(self, Self::Function(_) | Self::Private)
    }
}

/// A layout seen as an array.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Array {
    pub home: Home,
    pub layout: LayoutId,
    pub element: Type,
}

/// A kernel and the functions that it calls.
#[derive(Clone, Debug, Default)]
pub struct Module {
    pub arguments: Vec<Argument>,
    /// How a launch makes the last of `arguments`, which the kernel does not declare.
    pub derived: Vec<clast_binary::shader::Derived>,
    /// The first is the kernel.
    pub functions: Table<FunctionId, Function>,
    /// The names of the source files.
    pub files: Table<FileId, String>,
    /// Whether memory is lowered.
    pub is_lowered: bool,
    /// Whether the kernel has been put into a dispatch loop.
    pub is_dispatched: bool,
    /// Before memory is lowered.
    pub variables: Table<VariableId, Variable>,
    /// After memory is lowered.
    pub layouts: Table<LayoutId, Layout>,
    pub arrays: Table<ArrayId, Array>,
}

impl Module {
    /// Finds or adds a source file.
    pub fn file(&mut self, name: String) -> FileId {
        let known = self.files.ids().rfind(|&id| self.files[id] == name);
        known.unwrap_or_else(|| self.files.push(name))
    }

    pub fn locate(&self, position: Option<Position>) -> Option<Location> {
        position.map(|Position { file, line, column }| Location {
            file: self.files[file].clone(),
            line,
            column,
        })
    }

    /// The size of a slot in the argument block.
    pub fn input_bytes(&self, input: Input) -> u32 {
        match input {
            Input::Argument(index) => match self.arguments[index as usize].kind {
                ArgumentKind::Value { size } => size.next_multiple_of(4),
                _ => 8,
            },
            Input::Image(..) | Input::WorkDim | Input::EnqueuedLocalSize(_) | Input::Extent(_) => 4,
            _ => 8,
        }
    }

    pub fn instructions(&self) -> impl Iterator<Item = &Instruction> {
        self.functions.iter().flat_map(Function::instructions)
    }

    /// The functions, each before those that it calls. Any that recursion reaches are left out.
    pub fn callers_first(&self) -> Vec<FunctionId> {
        let exists = |callee: &FunctionId| self.functions.get(*callee).is_some();
        let callees = |id: FunctionId| self.functions[id].callees().filter(exists);
        let mut calls = Table::filled(0usize, self.functions.len());
        for callee in self.functions.ids().flat_map(callees) {
            calls[callee] += 1;
        }
        let mut free: Vec<FunctionId> = calls.ids().filter(|&id| calls[id] == 0).collect();
        let mut order = Vec::new();
        while let Some(caller) = free.pop() {
            order.push(caller);
            for callee in callees(caller) {
                calls[callee] -= 1;
                free.extend((calls[callee] == 0).then_some(callee));
            }
        }
        order
    }
}
