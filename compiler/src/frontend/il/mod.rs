//! Reads OpenCL's SPIR-V into the LLVM module that Clang would have made from source, with calls of
//! the same built-ins.
//!
//! The module is written as text. LLVM's parser and verifier then find what is ill-typed, so nothing
//! here needs to trust its input.

mod arithmetic;
mod atomic;
mod builtin;
mod composite;
mod constant;
mod debug;
mod entry;
mod function;
mod group;
mod image;
mod intel;
mod memory;
mod support;
mod types;
mod validate;
mod words;

use std::fmt::{Display, Write};

use clast_binary::limits::MAX_BINARY_BYTES;
use clast_binary::options::Options;
use clast_binary::target::Target;
use rspirv::spirv::{
    AddressingModel, Capability, Decoration, ExecutionMode, LinkageType, MemoryModel, Op,
};
use rustc_hash::{FxHashMap, FxHashSet};

use super::convergence;
use crate::llvm::{self, Context, Module};
use crate::symbols::BODY_PREFIX;
use debug::Debug;
use function::Body;
use support::Lacking;
use types::{Type, Value};
use words::Instruction;

const PREAMBLE: &str = r#"target triple = "spir64-unknown-unknown"
target datalayout = "e-i64:64-v16:16-v24:32-v32:32-v48:64-v96:128-v192:256-v256:256-v512:512-v1024:1024-G1"
"#;

type Id = u32;
type Result<T> = std::result::Result<T, Problem>;

#[derive(Clone, Debug, thiserror::Error)]
pub enum Problem {
    #[error("the SPIR-V module is invalid: {0}")]
    Invalid(String),
    #[error("{0} in SPIR-V is not supported")]
    Unsupported(String),
    #[error("the SPIR-V module needs {0:?}, which the device lacks")]
    Capability(Capability),
    #[error("the SPIR-V module needs the extension {0:?}, which is unknown")]
    UnknownExtension(String),
    #[error("{0}; it may belong to an extension that is not supported: {1}")]
    Extensions(Box<Problem>, String),
    #[error("the SPIR-V module is larger than the limit of {MAX_BINARY_BYTES} bytes")]
    TooLarge,
    #[error("{problem} (instruction {index}, Op{op:?})")]
    At {
        index: usize,
        op: Op,
        problem: Box<Problem>,
    },
}

struct Reader<'a> {
    options: &'a Options,
    lacking: &'a Lacking,
    /// The declarations that are not supported, and why.
    refused: FxHashMap<Id, Problem>,
    /// The bytes that the application gave to specialization constants, by their `SpecId`.
    specializations: &'a [(u32, Vec<u8>)],
    /// The LLVM module so far.
    text: String,
    /// The functions that `text` has, or will have.
    symbols: FxHashSet<String>,
    /// How many numbered metadata nodes `text` has.
    nodes: usize,
    names: FxHashMap<Id, String>,
    debug: Debug,
    /// Each decoration's number and operands.
    decorations: FxHashMap<Id, Vec<&'a [u32]>>,
    /// The kernels that start at each function.
    entry_points: FxHashMap<Id, Vec<String>>,
    kernel_names: FxHashSet<String>,
    modes: FxHashMap<Id, Vec<Instruction<'a>>>,
    contracts: bool,
    instruction_sets: FxHashMap<Id, String>,
    types: FxHashMap<Id, Type>,
    /// Constants, variables and functions.
    globals: FxHashMap<Id, Value>,
    /// The constants that are scalar integers or booleans.
    numbers: FxHashMap<Id, u64>,
    /// The constants and variables that LLVM cannot express at program scope. Each function that
    /// uses one computes it on entry.
    deferred: FxHashMap<Id, Instruction<'a>>,
    body: Body<'a>,
}

/// Validates the module, and gives the ID and size in bytes of each specialization constant.
pub fn specialization_constants(bytes: &[u8]) -> super::Result<Vec<(u32, u32)>> {
    let (words, bound) = body_words(bytes)?;
    let instructions = match words::instructions(&words) {
        // The build then fails, with a log that the application can read.
        Err(problem) if problem.is_a_lack() => return Ok(Vec::new()),
        instructions => instructions?,
    };
    validate::module(&instructions, bound)?;
    let (mut ids, mut sizes, mut found) = (FxHashMap::default(), FxHashMap::default(), Vec::new());
    for each in instructions {
        match (each.op, each.operands) {
            (Op::Decorate, &[target, kind, id]) if kind == Decoration::SpecId as u32 => {
                ids.insert(target, id);
            }
            (Op::TypeBool, _) => _ = sizes.insert(each.id, 1),
            (Op::TypeInt | Op::TypeFloat, [bits, ..]) => _ = sizes.insert(each.id, bits / 8),
            (Op::SpecConstant | Op::SpecConstantTrue | Op::SpecConstantFalse, _) => {
                found.extend(
                    ids.get(&each.id)
                        .copied()
                        .zip(sizes.get(&each.type_id).copied()),
                );
            }
            _ => {}
        }
    }
    Ok(found)
}

pub fn translate<'c>(
    context: &'c Context,
    bytes: &[u8],
    specializations: &[(u32, Vec<u8>)],
    options: &Options,
    target: &Target,
) -> super::Result<Module<'c>> {
    let (words, bound) = body_words(bytes)?;
    let instructions = words::instructions(&words)?;
    let lacking = Lacking::of(&instructions, target)?;
    validate::module(&instructions, bound)?;
    let debug = Debug::of(&instructions);
    let (unit, nodes) = debug.preamble();
    let reader = Reader {
        options,
        lacking: &lacking,
        refused: FxHashMap::default(),
        specializations,
        text: PREAMBLE.to_owned() + &unit,
        symbols: FxHashSet::default(),
        nodes,
        debug,
        names: FxHashMap::default(),
        decorations: FxHashMap::default(),
        entry_points: FxHashMap::default(),
        kernel_names: FxHashSet::default(),
        modes: FxHashMap::default(),
        contracts: true,
        instruction_sets: FxHashMap::default(),
        types: FxHashMap::default(),
        globals: FxHashMap::default(),
        numbers: FxHashMap::default(),
        deferred: FxHashMap::default(),
        body: Body::default(),
    };
    let text = (reader.read(&instructions)).map_err(|problem| lacking.explain(problem))?;
    let module = context.parse(&text).map_err(|llvm::Error(message)| {
        let cause = (message.split_once("error: ")).map_or(&*message, |(_, cause)| cause);
        Problem::invalid(cause.chars().take(1000).collect::<String>())
    })?;
    convergence::find_source_order(&module, !words::is_from_khronos_translator(bytes));
    Ok(module)
}

fn body_words(bytes: &[u8]) -> Result<(Vec<u32>, Id)> {
    if bytes.len() > MAX_BINARY_BYTES {
        return Err(Problem::TooLarge);
    }
    words::body(bytes)
}

impl<'a> Reader<'a> {
    fn read(mut self, instructions: &[Instruction<'a>]) -> Result<String> {
        let functions = instructions.iter().position(|each| each.op == Op::Function);
        let (globals, functions) = instructions.split_at(functions.unwrap_or(instructions.len()));
        for each in globals {
            let result = (self.check_capabilities(each)).and_then(|()| self.read_global(each));
            self.put_off(each.id, result.map_err(|problem| problem.at(each)))?;
        }
        for each in functions.iter().filter(|each| each.op == Op::Function) {
            self.name_function(each);
        }
        for function in functions.split_inclusive(|each| each.op == Op::FunctionEnd) {
            match self.read_function(function) {
                Err(problem) if problem.is_a_lack() => self.define_stub(function, problem)?,
                result => result?,
            }
        }
        Ok(self.text)
    }

    fn read_global(&mut self, instruction: &Instruction<'a>) -> Result<()> {
        match instruction.op {
            Op::MemoryModel => {
                let addressing = instruction.enumerant(0, AddressingModel::from_u32)?;
                let memory = instruction.enumerant(1, MemoryModel::from_u32)?;
                if (addressing, memory) != (AddressingModel::Physical64, MemoryModel::OpenCL) {
                    let models = format!("the {addressing:?} {memory:?} memory model");
                    return Err(Problem::Unsupported(models));
                }
            }
            Op::ExtInstImport => {
                let (name, _) = words::string(instruction.operands);
                self.instruction_sets.insert(instruction.id, name);
            }
            Op::EntryPoint => {
                let (name, _) = words::string(instruction.from(2));
                self.kernel_names.insert(name.clone());
                self.entry_points
                    .entry(instruction.word(1)?)
                    .or_default()
                    .push(name);
            }
            Op::ExecutionMode | Op::ExecutionModeId => {
                self.contracts &= instruction.word(1)? != ExecutionMode::ContractionOff as u32;
                self.modes
                    .entry(instruction.word(0)?)
                    .or_default()
                    .push(*instruction);
            }
            Op::Name => {
                let (name, _) = words::string(instruction.from(1));
                self.names.insert(instruction.word(0)?, name);
            }
            Op::Decorate => {
                let decorations = self.decorations.entry(instruction.word(0)?).or_default();
                decorations.push(instruction.from(1));
            }
            Op::GroupDecorate => {
                let group = self.decorations.get(&instruction.word(0)?).cloned();
                for target in instruction.from(1) {
                    self.decorations
                        .entry(*target)
                        .or_default()
                        .extend(group.iter().flatten());
                }
            }
            // `Lacking` has read the capabilities and extensions. The rest never change a result.
            Op::Capability
            | Op::Extension
            | Op::DecorateId
            | Op::DecorateString
            | Op::DecorationGroup
            | Op::MemberDecorate
            | Op::MemberDecorateString
            | Op::GroupMemberDecorate => {}
            _ if self.is_commentary(instruction) => {}
            _ if self.declare_type(instruction)? => {}
            _ => self.declare_value(instruction)?,
        }
        Ok(())
    }

    fn is_commentary(&self, instruction: &Instruction<'_>) -> bool {
        match (instruction.op, instruction.operands) {
            (Op::ExtInst, [set, ..]) => self.instruction_sets.get(set).is_some_and(|name| {
                [
                    "NonSemantic.",
                    "OpenCL.DebugInfo.",
                    "DebugInfo",
                    "SPIRV.debug",
                ]
                .iter()
                .any(|start| name.starts_with(start))
            }),
            (op, _) => matches!(
                op,
                Op::Nop
                    | Op::Source
                    | Op::SourceContinued
                    | Op::SourceExtension
                    | Op::MemberName
                    | Op::String
                    | Op::Line
                    | Op::NoLine
                    | Op::ModuleProcessed
                    | Op::AliasDomainDeclINTEL
                    | Op::AliasScopeDeclINTEL
                    | Op::AliasScopeListDeclINTEL
                    | Op::LoopControlINTEL
            ),
        }
    }

    fn define(&mut self, line: impl Display) {
        writeln!(self.text, "{line}").expect("a string takes any text");
    }

    /// The operands of each such decoration of `id`.
    fn all_decorations(&self, id: Id, kind: Decoration) -> impl Iterator<Item = &'a [u32]> {
        let all = self.decorations.get(&id).into_iter().flatten();
        all.filter_map(move |words| words.strip_prefix(&[kind as u32]))
    }

    fn has(&self, id: Id, kind: Decoration) -> bool {
        self.all_decorations(id, kind).next().is_some()
    }

    /// The first operand of such a decoration.
    fn decoration(&self, id: Id, kind: Decoration) -> Option<u32> {
        self.all_decorations(id, kind).next()?.first().copied()
    }

    /// LLVM's name and linkage for a function or a variable.
    fn symbol(&self, id: Id) -> (String, &'static str) {
        let linkage = self
            .all_decorations(id, Decoration::LinkageAttributes)
            .next();
        match linkage.map(words::string) {
            Some((mut name, [kind])) => {
                // A kernel's name belongs to the function that the driver launches.
                if self.kernel_names.contains(&name) {
                    name.insert_str(0, BODY_PREFIX);
                }
                let linkage = match LinkageType::from_u32(*kind) {
                    Some(LinkageType::Import) => "external",
                    Some(LinkageType::LinkOnceODR) => "weak_odr",
                    _ => "",
                };
                (format!("@{}", quoted(&name)), linkage)
            }
            _ => {
                let name = self.names.get(&id).map_or("", String::as_str);
                (format!("@{}", quoted(&format!("%{id} {name}"))), "internal")
            }
        }
    }
}

impl Problem {
    /// Whether the module may be valid, and only needs something that clast or the device lacks.
    fn is_a_lack(&self) -> bool {
        match self {
            Self::At { problem, .. } | Self::Extensions(problem, _) => problem.is_a_lack(),
            _ => matches!(self, Self::Unsupported(_) | Self::Capability(_)),
        }
    }

    fn of_extensions(self, names: &[String]) -> Self {
        match self.is_a_lack() && !names.is_empty() {
            true => Self::Extensions(Box::new(self), names.join(", ")),
            false => self,
        }
    }

    fn at(self, instruction: &Instruction<'_>) -> Self {
        if let Self::At { .. } = self {
            return self;
        }
        Self::At {
            index: instruction.index,
            op: instruction.op,
            problem: Box::new(self),
        }
    }

    fn invalid(cause: impl Into<String>) -> Self {
        Self::Invalid(cause.into())
    }

    fn unsupported(construct: impl Into<String>) -> Self {
        Self::Unsupported(construct.into())
    }
}

/// As a string or a name in LLVM's text.
fn quoted(text: &str) -> String {
    let escaped = text.bytes().map(|byte| match byte {
        b'_' | b'0'..=b'9' | b'a'..=b'z' | b'A'..=b'Z' => char::from(byte).to_string(),
        _ => format!("\\{byte:02X}"),
    });
    format!("\"{}\"", escaped.collect::<String>())
}

fn list(items: impl IntoIterator<Item = impl Display>) -> String {
    items
        .into_iter()
        .map(|item| item.to_string())
        .collect::<Vec<_>>()
        .join(", ")
}
