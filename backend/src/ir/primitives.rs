//! The table of primitives: every SPIR-V instruction that the IR may hold, with its types and its
//! effect, and the functions of `compiler/builtins/primitives.h`.
//!
//! The importer, the verifier, the text form, the SPIR-V writer and the front end all read it.

use clast_binary::shader::Input;
use rspirv::spirv::BuiltIn;

use super::{Glsl, Op, Scalar, Space, Spv, Type};

/// What a primitive does besides giving its result.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Effect {
    Pure,
    /// Gives another result each time.
    Clock,
    /// Orders the work-item's own accesses.
    Fence,
    /// Waits for other work-items, and orders accesses.
    Barrier,
    /// Exchanges values with the work-items of the sub-group that get to it together.
    SubGroup,
    /// Accesses memory through its first operand, and may order other accesses.
    Atomic,
    ReadsImage,
    WritesImage,
}

impl Effect {
    /// Whether it matters which work-items get there together.
    pub fn is_collective(self) -> bool {
        matches!(self, Self::Barrier | Self::SubGroup)
    }

    /// Whether other work-items' writes may become visible there.
    pub fn synchronizes(self) -> bool {
        matches!(self, Self::Fence | Self::Barrier | Self::Atomic)
    }
}

/// A set of types. All are scalars unless said otherwise.
#[derive(Clone, Copy, Debug)]
pub enum Class {
    Bool,
    Integer,
    Float,
    /// `i32`.
    Word,
    /// `i32` or `i64`.
    WideInteger,
    /// `i64` or [`Type::WORD_PAIR`].
    Wide,
    IntegerOrPointer,
    /// An integer or a float, or a vector of them.
    Numbers,
    /// `i32x4`.
    Ballot,
    /// Vectors too.
    Any,
}

impl Class {
    pub fn contains(self, ty: Type) -> bool {
        let (scalar, is_scalar) = (ty.scalar, ty.lanes == 1);
        match self {
            Self::Bool => is_scalar && scalar == Scalar::Bool,
            Self::Integer => is_scalar && scalar.is_integer(),
            Self::Float => is_scalar && scalar.is_float(),
            Self::Word => is_scalar && scalar == Scalar::I32,
            Self::WideInteger => is_scalar && matches!(scalar, Scalar::I32 | Scalar::I64),
            Self::Wide => ty == Scalar::I64.into() || ty == Type::WORD_PAIR,
            Self::IntegerOrPointer => {
                is_scalar && (scalar.is_integer() || scalar == Scalar::Pointer)
            }
            Self::Numbers => scalar.is_integer() || scalar.is_float(),
            Self::Ballot => ty == Scalar::I32.vector(4),
            Self::Any => true,
        }
    }
}

/// What an operand or a result must be.
#[derive(Clone, Copy, Debug)]
pub enum Slot {
    /// The instruction's own type, which is the same in each such slot.
    T,
    Of(Class),
    /// A constant `i32`.
    Literal,
    /// The same, but it may be left out.
    OptionalLiteral,
}

/// One row of the table.
#[derive(Clone, Copy, Debug)]
pub struct Signature {
    pub effect: Effect,
    /// What [`Slot::T`] may be.
    pub class: Class,
    /// Those of an atomic follow its pointer.
    pub operands: &'static [Slot],
    pub results: &'static [Slot],
}

macro_rules! instructions {
    ($set:ident, $signature:ident, $named:ident: $(
        $($op:ident)|+ => $effect:ident <$class:ident> ($($operand:expr),*) $(-> $result:expr)?;
    )*) => {
        impl Signature {
            pub fn $signature(op: $set) -> Option<Self> {
                Some(match op {
                    $($($set::$op)|+ => Self {
                        effect: Effect::$effect,
                        class: Class::$class,
                        operands: &[$($operand),*],
                        results: &[$($result)?],
                    },)*
                    _ => return None,
                })
            }
        }

        pub(super) fn $named(name: &str) -> Option<$set> {
            match name {
                $($(stringify!($op) => Some($set::$op),)+)*
                _ => None,
            }
        }
    };
}

use Slot::{Literal, Of, OptionalLiteral, T};

const BOOL: Slot = Of(Class::Bool);
const WORD: Slot = Of(Class::Word);
const INTEGER: Slot = Of(Class::Integer);
const FLOAT: Slot = Of(Class::Float);

// A row is `INSTRUCTIONS => EFFECT <CLASS OF T> (OPERANDS) -> RESULT`.
instructions! { Spv, of_spirv, spirv_named:
    IAdd | ISub | IMul | UDiv | SDiv | UMod | BitwiseAnd | BitwiseOr | BitwiseXor
        => Pure <Integer> (T, T) -> T;
    ShiftLeftLogical | ShiftRightLogical | ShiftRightArithmetic => Pure <Integer> (T, WORD) -> T;
    Not | SNegate => Pure <Integer> (T) -> T;
    BitCount | BitReverse => Pure <Word> (T) -> T;
    UDot | SDot | SUDot => Pure <Word> (T, T, Literal) -> T;
    IEqual | INotEqual | UGreaterThan | UGreaterThanEqual | ULessThan | ULessThanEqual
        | SGreaterThan | SGreaterThanEqual | SLessThan | SLessThanEqual
        => Pure <IntegerOrPointer> (T, T) -> BOOL;

    FAdd | FSub | FMul | FDiv => Pure <Float> (T, T) -> T;
    FNegate => Pure <Float> (T) -> T;
    IsNan | IsInf => Pure <Float> (T) -> BOOL;
    FOrdEqual | FOrdNotEqual | FOrdGreaterThan | FOrdGreaterThanEqual | FOrdLessThan
        | FOrdLessThanEqual | FUnordEqual | FUnordNotEqual | FUnordGreaterThan
        | FUnordGreaterThanEqual | FUnordLessThan | FUnordLessThanEqual
        => Pure <Float> (T, T) -> BOOL;

    LogicalAnd | LogicalOr | LogicalEqual | LogicalNotEqual => Pure <Bool> (T, T) -> T;
    LogicalNot => Pure <Bool> (T) -> T;
    Select => Pure <Any> (BOOL, T, T) -> T;

    UConvert | SConvert => Pure <Integer> (T) -> INTEGER;
    FConvert => Pure <Float> (T) -> FLOAT;
    ConvertFToU | ConvertFToS => Pure <Float> (T) -> INTEGER;
    ConvertUToF | ConvertSToF => Pure <Integer> (T) -> FLOAT;
    Bitcast => Pure <Numbers> (T) -> Of(Class::Numbers);

    // Scopes, then memory semantics.
    ControlBarrier => Barrier <Word> (T, T, T);
    MemoryBarrier => Fence <Word> (T, T);
    AtomicLoad => Atomic <WideInteger> (WORD, WORD) -> T;
    AtomicStore => Atomic <WideInteger> (WORD, WORD, T);
    AtomicExchange | AtomicIAdd | AtomicISub | AtomicSMin | AtomicUMin | AtomicSMax | AtomicUMax
        | AtomicAnd | AtomicOr | AtomicXor => Atomic <WideInteger> (WORD, WORD, T) -> T;
    AtomicCompareExchange => Atomic <WideInteger> (WORD, WORD, WORD, T, T) -> T;
    AtomicFAddEXT => Atomic <Float> (WORD, WORD, T) -> T;

    // The first operand is the scope.
    ReadClockKHR => Clock <Wide> (Literal) -> T;
    GroupNonUniformElect => SubGroup <Bool> (Literal) -> T;
    GroupNonUniformAll | GroupNonUniformAny => SubGroup <Bool> (Literal, T) -> T;
    GroupNonUniformBallot => SubGroup <Bool> (Literal, T) -> Of(Class::Ballot);
    GroupNonUniformBroadcastFirst => SubGroup <Numbers> (Literal, T) -> T;
    GroupNonUniformBroadcast | GroupNonUniformShuffle | GroupNonUniformShuffleXor
        | GroupNonUniformShuffleUp | GroupNonUniformShuffleDown
        => SubGroup <Numbers> (Literal, T, WORD) -> T;
    // Then come the group operation, the value, and perhaps the size of a cluster.
    GroupNonUniformIAdd | GroupNonUniformIMul | GroupNonUniformSMin | GroupNonUniformUMin
        | GroupNonUniformSMax | GroupNonUniformUMax | GroupNonUniformBitwiseAnd
        | GroupNonUniformBitwiseOr | GroupNonUniformBitwiseXor
        => SubGroup <Integer> (Literal, Literal, T, OptionalLiteral) -> T;
    GroupNonUniformFAdd | GroupNonUniformFMul | GroupNonUniformFMin | GroupNonUniformFMax
        => SubGroup <Float> (Literal, Literal, T, OptionalLiteral) -> T;
    GroupNonUniformLogicalAnd | GroupNonUniformLogicalOr | GroupNonUniformLogicalXor
        => SubGroup <Bool> (Literal, Literal, T, OptionalLiteral) -> T;
}

instructions! { Glsl, of_glsl, glsl_named:
    SAbs => Pure <Integer> (T) -> T;
    SMin | SMax | UMin | UMax => Pure <Integer> (T, T) -> T;
    FindUMsb | FindILsb => Pure <Word> (T) -> T;
    FAbs | Floor | Ceil | Trunc | RoundEven | Sqrt | InverseSqrt | Exp | Exp2 | Log | Log2 | Sin
        | Cos => Pure <Float> (T) -> T;
    NMin | NMax => Pure <Float> (T, T) -> T;
    Fma => Pure <Float> (T, T, T) -> T;
}

/// A function that the built-ins may call without defining it.
#[derive(Clone, Copy, Debug)]
pub enum Primitive {
    /// An operation on the call's arguments as they are.
    Plain(Op),
    Atomic(Spv),
    /// An `i32` for the dimension that is the argument.
    InDimension(fn(u8) -> Op),
    /// A hidden `i64` argument for the dimension that is the argument.
    RangeInput(fn(u8) -> Input),
    /// A pointer to a hidden buffer.
    Buffer(Input),
    WorkGroupScratch,
    SamplerBits,
    /// Which of the kernel's arguments an image is.
    ImageArgument,
    ImageProperty,
    ImageTexels,
    ImageRead {
        signed: bool,
    },
    ImageWrite {
        signed: bool,
    },
    ImageSample {
        signed: bool,
    },
}

impl Primitive {
    /// By its name in `primitives.h`.
    pub fn named(name: &str) -> Option<Self> {
        use clast_binary::shader::Specialization::{HasNarrowChannels, HasRareFormats, LocalSize};
        if let Some(name) = name.strip_prefix("__glsl_") {
            return Some(Self::Plain(Op::Glsl(glsl_named(name)?)));
        }
        if let Some(name) = name.strip_prefix("__spirv_") {
            return Self::of_spirv(spirv_named(name)?);
        }
        let built_in = |built_in| Self::Plain(Op::BuiltIn(built_in, None));
        Some(match name.strip_prefix("__clast_")? {
            "invocation_id" => {
                Self::InDimension(|dim| Op::BuiltIn(BuiltIn::GlobalInvocationId, Some(dim)))
            }
            "local_id" => {
                Self::InDimension(|dim| Op::BuiltIn(BuiltIn::LocalInvocationId, Some(dim)))
            }
            "work_group_id" => {
                Self::InDimension(|dim| Op::BuiltIn(BuiltIn::WorkgroupId, Some(dim)))
            }
            "local_size" => Self::InDimension(|dim| Op::Specialization(LocalSize(dim))),
            "local_index" => built_in(BuiltIn::LocalInvocationIndex),
            "index_in_dispatch" => Self::Plain(Op::IndexInDispatch),
            "sub_group_id" => built_in(BuiltIn::SubgroupId),
            "sub_group_local_id" => built_in(BuiltIn::SubgroupLocalInvocationId),
            "sub_group_count" => built_in(BuiltIn::NumSubgroups),

            "work_dim" => Self::Plain(Op::Input(Input::WorkDim, 0)),
            "enqueued_local_size" => {
                Self::InDimension(|dim| Op::Input(Input::EnqueuedLocalSize(dim), 0))
            }
            "global_base" => Self::RangeInput(Input::GlobalBase),
            "group_base" => Self::RangeInput(Input::GroupBase),
            "global_offset" => Self::RangeInput(Input::GlobalOffset),
            "global_size" => Self::RangeInput(Input::GlobalSize),
            "group_count" => Self::RangeInput(Input::GroupCount),
            "printf_buffer" => Self::Buffer(Input::Printf),
            "program_data" => Self::Buffer(Input::ProgramData),
            "constants" => Self::Buffer(Input::Constants),
            "checks" => Self::Buffer(Input::Checks),
            "shadow" => Self::Buffer(Input::Shadow),

            "work_group_scratch" => Self::WorkGroupScratch,
            "smul_hi" => Self::Plain(Op::MulHigh { signed: true }),
            "umul_hi" => Self::Plain(Op::MulHigh { signed: false }),
            "is_local" => Self::Plain(Op::IsIn(Space::Local)),
            "is_private" => Self::Plain(Op::IsIn(Space::Private)),

            "sampler_bits" => Self::SamplerBits,
            "has_narrow_channels" => Self::Plain(Op::Specialization(HasNarrowChannels)),
            "has_rare_formats" => Self::Plain(Op::Specialization(HasRareFormats)),
            "image_argument" => Self::ImageArgument,
            "image_property" => Self::ImageProperty,
            "image_texels" => Self::ImageTexels,
            "image_read_f" | "image_read_u" => Self::ImageRead { signed: false },
            "image_read_i" => Self::ImageRead { signed: true },
            "image_write_f" | "image_write_u" => Self::ImageWrite { signed: false },
            "image_write_i" => Self::ImageWrite { signed: true },
            "image_sample_f" | "image_sample_u" => Self::ImageSample { signed: false },
            "image_sample_i" => Self::ImageSample { signed: true },
            _ => return None,
        })
    }

    pub fn of_spirv(op: Spv) -> Option<Self> {
        Some(match Signature::of_spirv(op)?.effect {
            Effect::Pure => Self::Plain(Op::Core(op)),
            Effect::Atomic => Self::Atomic(op),
            _ => Self::Plain(Op::Effect(op)),
        })
    }

    pub fn effect(self) -> Effect {
        match self {
            Self::Plain(op) => op.effect(),
            Self::Atomic(_) => Effect::Atomic,
            Self::ImageRead { .. } | Self::ImageSample { .. } => Effect::ReadsImage,
            Self::ImageWrite { .. } => Effect::WritesImage,
            _ => Effect::Pure,
        }
    }
}

impl Op {
    /// The row of a SPIR-V or GLSL instruction.
    pub fn signature(self) -> Option<Signature> {
        match self {
            Self::Core(op) | Self::Relaxed(op) | Self::Effect(op) | Self::Atomic(op, _) => {
                Signature::of_spirv(op)
            }
            Self::Glsl(op) => Signature::of_glsl(op),
            _ => None,
        }
    }

    pub fn involves_sub_group(self) -> bool {
        use BuiltIn::{NumSubgroups, SubgroupId, SubgroupLocalInvocationId};
        matches!(
            self,
            Self::BuiltIn(SubgroupId | SubgroupLocalInvocationId | NumSubgroups, _)
        ) || self.effect() == Effect::SubGroup
    }

    /// The effect of a SPIR-V instruction. Any other operation counts as pure here.
    pub fn effect(self) -> Effect {
        self.signature().map_or(Effect::Pure, |row| row.effect)
    }
}
