//! Checks the rules of SPIR-V whose breach neither the reader nor LLVM's verifier would notice.
//!
//! Rules that producers break without harm are left out: the order of blocks, the place of
//! variables, and declaring each capability that is used.

use rspirv::grammar::{OperandKind, OperandQuantifier};
use rspirv::spirv::{Capability, ExecutionModel, Op};
use rustc_hash::{FxHashMap, FxHashSet};

use super::words::{self, Instruction};
use super::{Id, Problem, Result};

const FIRST_EXTENDED_OPCODE: u32 = 4096;

/// The instruction that defines each ID.
struct Definitions<'a>(FxHashMap<Id, &'a Instruction<'a>>);

/// Where an instruction stands.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
enum Place {
    Capabilities,
    Imports,
    MemoryModel,
    EntryPoints,
    Decorations,
    Declarations,
    BetweenFunctions,
    Parameters,
    BetweenBlocks,
    InBlock,
}

/// `bound` is from the header.
pub fn module(instructions: &[Instruction<'_>], bound: Id) -> Result<()> {
    let mut definitions = Definitions(FxHashMap::default());
    for each in instructions.iter().filter(|each| each.has_result()) {
        let id = each.id;
        if id == 0 || id >= bound {
            return Err(
                Problem::invalid(format!("%{id} is outside the bound of {bound}")).at(each),
            );
        }
        if definitions.0.insert(id, each).is_some() {
            return Err(Problem::invalid(format!("%{id} is defined twice")).at(each));
        }
    }
    let (mut place, mut function) = (Place::Capabilities, None);
    for (index, each) in instructions.iter().enumerate() {
        function = Some(each).filter(|_| each.op == Op::Function).or(function);
        place = (definitions.check_operands(each))
            .and_then(|()| definitions.check_types(each, &instructions[index + 1..], function))
            .and_then(|()| place.after(each.op))
            .map_err(|problem| problem.at(each))?;
    }
    require(
        place <= Place::BetweenFunctions,
        "its last function has no end",
    )?;
    check_declarations(instructions)
}

fn require(holds: bool, otherwise: &str) -> Result<()> {
    holds
        .then_some(())
        .ok_or_else(|| Problem::invalid(otherwise))
}

fn check_declarations(instructions: &[Instruction<'_>]) -> Result<()> {
    let all = |op| instructions.iter().filter(move |each| each.op == op);
    let declares = |wanted| all(Op::Capability).any(|each| each.operands == [wanted as u32]);
    require(
        all(Op::MemoryModel).count() == 1,
        "it must have one OpMemoryModel",
    )?;
    let mut names = FxHashSet::default();
    for each in all(Op::EntryPoint) {
        let (name, _) = words::string(each.from(2));
        let fault = match ExecutionModel::from_u32(each.word(0)?) {
            Some(ExecutionModel::Kernel) if names.insert(name.clone()) => continue,
            Some(ExecutionModel::Kernel) => "is declared twice",
            _ => "is a shader and not an OpenCL kernel",
        };
        return Err(Problem::invalid(format!(
            "the entry point '{name}' {fault}"
        )));
    }
    require(
        !names.is_empty() || declares(Capability::Linkage),
        "it has neither an entry point nor the Linkage capability",
    )?;
    // Capabilities such as Float16Buffer imply Kernel.
    let implies_kernel = |each: &Instruction<'_>| {
        let capability = each
            .operands
            .first()
            .copied()
            .and_then(Capability::from_u32);
        capability.is_some_and(|capability| implies(capability, Capability::Kernel))
    };
    require(
        all(Op::Capability).any(implies_kernel),
        "it lacks the Kernel capability",
    )
}

fn implies(capability: Capability, wanted: Capability) -> bool {
    let implied = rspirv::dr::Operand::Capability(capability).required_capabilities();
    capability == wanted || implied.into_iter().any(|each| implies(each, wanted))
}

impl Place {
    fn after(self, op: Op) -> Result<Self> {
        let section = match op {
            Op::Nop | Op::Line | Op::NoLine => return Ok(self),
            // Debug information may stand anywhere.
            Op::ExtInst if self != Self::InBlock && self >= Self::Declarations => return Ok(self),
            Op::Source | Op::SourceContinued | Op::SourceExtension | Op::String => self,
            Op::Name | Op::MemberName | Op::ModuleProcessed => self,
            Op::Capability => Self::Capabilities,
            Op::Extension | Op::ExtInstImport => Self::Imports,
            Op::MemoryModel => Self::MemoryModel,
            Op::EntryPoint | Op::ExecutionMode | Op::ExecutionModeId => Self::EntryPoints,
            _ if op.is_annotation() => Self::Decorations,
            _ if op.is_type() || op.is_constant() => Self::Declarations,
            _ => return self.after_code(op),
        };
        let is_in_order = self <= section && section <= Self::Declarations;
        require(is_in_order, "it is not in its section of the module").map(|()| section)
    }

    fn after_code(self, op: Op) -> Result<Self> {
        Ok(match (op, self) {
            (Op::Function, _) if self <= Self::BetweenFunctions => Self::Parameters,
            (Op::FunctionParameter, Self::Parameters) => self,
            (Op::Label, Self::Parameters | Self::BetweenBlocks) => Self::InBlock,
            (Op::FunctionEnd, Self::Parameters | Self::BetweenBlocks) => Self::BetweenFunctions,
            (Op::Label | Op::FunctionEnd, Self::InBlock) => {
                return Err(Problem::invalid("the block before it has no end"));
            }
            (Op::Function | Op::FunctionParameter | Op::Label | Op::FunctionEnd, _) => {
                return Err(Problem::invalid("it is out of place"));
            }
            (_, Self::InBlock) if ends_block(op) => Self::BetweenBlocks,
            (_, Self::InBlock) => self,
            (Op::Variable | Op::Undef, _) if self <= Self::Declarations => Self::Declarations,
            // Extensions add declarations of many kinds.
            _ if self <= Self::Declarations && op as u32 >= FIRST_EXTENDED_OPCODE => self,
            (Op::ExtInst, _) => self,
            _ => return Err(Problem::invalid("it is outside a block")),
        })
    }
}

fn ends_block(op: Op) -> bool {
    use Op::*;
    matches!(
        op,
        Branch | BranchConditional | Switch | Return | ReturnValue | Unreachable | Kill
    )
}

impl<'a> Definitions<'a> {
    fn get(&self, id: Id) -> Result<&'a Instruction<'a>> {
        let found = self.0.get(&id).copied();
        found.ok_or_else(|| Problem::invalid(format!("%{id} is never defined")))
    }

    fn get_a(&self, op: Op, id: Id) -> Result<&'a Instruction<'a>> {
        match self.get(id)? {
            found if found.op == op => Ok(found),
            _ => Err(Problem::invalid(format!("%{id} is not an Op{op:?}"))),
        }
    }

    /// Checks the number of an instruction's operands and that their IDs are defined. It stops at
    /// the first operand that brings further ones with it.
    fn check_operands(&self, instruction: &Instruction<'_>) -> Result<()> {
        use OperandKind::*;
        let mut rest = instruction.operands;
        for operand in instruction.grammar.operands {
            if operand.kind == IdResultType {
                let ty = self.get(instruction.type_id)?;
                require(ty.op.is_type(), "its result's type is not a type")?;
                continue;
            }
            let (least, most) = match operand.quantifier {
                _ if operand.kind == IdResult => continue,
                OperandQuantifier::One => (1, 1),
                OperandQuantifier::ZeroOrOne => (0, 1),
                OperandQuantifier::ZeroOrMore => (0, usize::MAX),
            };
            require(rest.len() >= least, "an operand is missing")?;
            for _ in 0..most.min(rest.len()) {
                rest = match operand.kind {
                    // Tools may strip a definition and leave the debug instruction that names it.
                    IdRef if instruction.op.is_debug() => &rest[1..],
                    IdRef | IdScope | IdMemorySemantics | PairIdRefIdRef => {
                        self.get(rest[0]).map(|_| &rest[1..])?
                    }
                    LiteralString => {
                        let has_end = |word: &u32| word.to_le_bytes().contains(&0);
                        require(rest.iter().any(has_end), "a string has no end")?;
                        words::string(rest).1
                    }
                    LiteralInteger | StorageClass | ExecutionModel | AddressingModel
                    | MemoryModel | Capability | FunctionControl => &rest[1..],
                    _ => return Ok(()),
                };
                if rest.is_empty() {
                    break;
                }
            }
        }
        require(rest.is_empty(), "it has too many operands")
    }

    /// Checks that types agree where LLVM's opaque pointers and calls would hide a mismatch.
    fn check_types(
        &self,
        instruction: &Instruction<'_>,
        following: &[Instruction<'_>],
        function: Option<&Instruction<'_>>,
    ) -> Result<()> {
        let type_of = |id| Ok::<_, Problem>(self.get(id)?.type_id);
        let pointee = |pointer| match self.get(type_of(pointer)?) {
            Ok(ty) if ty.op == Op::TypePointer => ty.word(1).map(Some),
            Ok(ty) if ty.op == Op::TypeUntypedPointerKHR => Ok(None),
            _ => Err(Problem::invalid(format!("%{pointer} is not a pointer"))),
        };
        let (result, what) = (instruction.type_id, "its types do not match");
        let agree = |left: Id, right: Id| require(self.are_alike(left, right), what);
        match (instruction.op, instruction.operands) {
            (Op::EntryPoint, &[_, function, ..]) => {
                let result = self.get_a(Op::Function, function)?.type_id;
                require(
                    self.get(result)?.op == Op::TypeVoid,
                    "a kernel has a result",
                )
            }
            (Op::Function, &[_, ty]) => {
                let ty = self.get_a(Op::TypeFunction, ty)?;
                let parameters = (following.iter())
                    .take_while(|each| !matches!(each.op, Op::Label | Op::FunctionEnd))
                    .filter(|each| each.op == Op::FunctionParameter);
                let given = [result]
                    .into_iter()
                    .chain(parameters.map(|each| each.type_id));
                require(given.clone().count() == ty.operands.len(), what)?;
                given.zip(ty.operands).try_for_each(|(a, b)| agree(a, *b))
            }
            (Op::FunctionCall, &[callee, ref arguments @ ..]) => {
                let ty = self.get_a(Op::Function, callee)?.word(1)?;
                let ty = self.get_a(Op::TypeFunction, ty)?;
                require(arguments.len() + 1 == ty.operands.len(), what)?;
                agree(result, ty.operands[0])?;
                (arguments.iter().zip(ty.from(1))).try_for_each(|(a, b)| agree(type_of(*a)?, *b))
            }
            (Op::ReturnValue, &[value]) => {
                agree(type_of(value)?, function.map_or(0, |each| each.type_id))
            }
            (Op::Load, &[pointer, ..]) => pointee(pointer)?.map_or(Ok(()), |ty| agree(ty, result)),
            (Op::Store, &[pointer, value, ..]) => {
                pointee(pointer)?.map_or(Ok(()), |ty| agree(ty, type_of(value)?))
            }
            (
                Op::IAdd
                | Op::ISub
                | Op::IMul
                | Op::UDiv
                | Op::SDiv
                | Op::UMod
                | Op::SRem
                | Op::SMod
                | Op::FAdd
                | Op::FSub
                | Op::FMul
                | Op::FDiv
                | Op::FRem
                | Op::FMod
                | Op::BitwiseAnd
                | Op::BitwiseOr
                | Op::BitwiseXor
                | Op::Not
                | Op::SNegate
                | Op::FNegate
                | Op::CopyObject,
                operands,
            ) => (operands.iter()).try_for_each(|each| agree(type_of(*each)?, result)),
            (Op::Variable, &[_, initializer]) => {
                pointee(instruction.id)?.map_or(Ok(()), |ty| agree(ty, type_of(initializer)?))
            }
            (Op::TypeArray, &[_, length]) => self.get_a(Op::TypeInt, type_of(length)?).map(drop),
            (Op::CompositeExtract, &[whole, index]) | (Op::CompositeInsert, &[_, whole, index]) => {
                let ty = self.get(type_of(whole)?)?;
                let is_inside = ty.op != Op::TypeVector || index < ty.word(1)?;
                require(is_inside, "the vector has no such lane")
            }
            (Op::LoopMerge, &[merge, repeat, ..]) => {
                self.get_a(Op::Label, merge)?;
                self.get_a(Op::Label, repeat).map(drop)
            }
            (Op::Branch, &[target]) | (Op::SelectionMerge, &[target, _]) => {
                self.get_a(Op::Label, target).map(drop)
            }
            _ => Ok(()),
        }
    }

    /// Producers repeat the declarations of structs and arrays, and lose track of what pointers point
    /// to. So only numbers and vectors are compared in full.
    fn are_alike(&self, left: Id, right: Id) -> bool {
        let (Ok(left), Ok(right)) = (self.get(left), self.get(right)) else {
            return false;
        };
        let is_scalar = |id| self.get(id).is_ok_and(|ty| ty.op != Op::TypeVector);
        match (left.op, left.operands, right.operands) {
            _ if left.id == right.id => true,
            (Op::TypePointer | Op::TypeUntypedPointerKHR, [class, ..], [other, ..]) => {
                matches!(right.op, Op::TypePointer | Op::TypeUntypedPointerKHR) && class == other
            }
            _ if left.op != right.op => false,
            (Op::TypeInt | Op::TypeFloat, [bits, ..], [other, ..]) => bits == other,
            (Op::TypeVector, &[element, lanes], &[other, other_lanes]) => {
                lanes == other_lanes && is_scalar(element) && self.are_alike(element, other)
            }
            _ => true,
        }
    }
}
