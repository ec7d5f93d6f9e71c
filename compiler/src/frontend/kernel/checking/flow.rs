//! How pointers are derived from each other, within functions and across calls.

use rustc_hash::{FxHashMap, FxHashSet};

use crate::llvm::{Opcode, Space, Value};

/// Where a pointer comes from.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Source {
    Null,
    /// It is the start of a variable, or an argument of the kernel.
    Object,
    /// The first operand, at the same address.
    Cast,
    /// The first operand, and some bytes further on.
    Step,
    Select,
    Phi,
    /// The calls' argument at this index.
    Parameter(usize),
    /// What a function of the program returns.
    Result,
    /// It was read from memory, or made from an integer.
    Unknown,
}

pub struct Flow {
    /// The functions that get checks.
    functions: FxHashSet<Value>,
    parameters: FxHashMap<Value, Source>,
    /// The pointers that each is derived from, and those that are derived from it.
    backward: FxHashMap<Value, Vec<Value>>,
    forward: FxHashMap<Value, Vec<Value>>,
    /// In the order of the code.
    pointers: Vec<Value>,
}

pub fn is_pointer(value: Value) -> bool {
    value.ty().space().is_some()
}

/// The indices of a function's parameters that point to its caller's objects.
pub fn pointer_parameters(function: Value) -> Vec<usize> {
    let parameters = function.parameters().into_iter().enumerate();
    parameters
        .filter(|&(index, each)| is_pointer(each) && function.copied_type(index).is_none())
        .map(|(index, _)| index)
        .collect()
}

/// The pointers that lose their origin in this instruction.
pub fn stored_pointers(instruction: Value) -> Vec<Value> {
    use Opcode::*;
    let mut operands = match instruction.opcode() {
        Some(LLVMStore | LLVMPtrToInt) => vec![instruction.operand(0)],
        Some(LLVMInsertValue | LLVMInsertElement | LLVMAtomicRMW) => vec![instruction.operand(1)],
        Some(LLVMAtomicCmpXchg) => vec![instruction.operand(2)],
        Some(LLVMCall) if is_pointer(instruction) && !is_funnel(instruction) => {
            let is_intrinsic = instruction.callee().is_some_and(Value::is_intrinsic);
            (instruction.arguments().into_iter().filter(|_| is_intrinsic)).collect()
        }
        _ => Vec::new(),
    };
    operands.retain(|&operand| is_pointer(operand));
    operands
}

fn is_funnel(call: Value) -> bool {
    (call.callee()).is_some_and(|callee| callee.name().starts_with("llvm.launder."))
}

impl Flow {
    /// The first function is the kernel.
    pub fn new(functions: &[Value]) -> Self {
        let mut flow = Self {
            functions: functions.iter().copied().collect(),
            parameters: FxHashMap::default(),
            backward: FxHashMap::default(),
            forward: FxHashMap::default(),
            pointers: Vec::new(),
        };
        for &function in functions {
            let parameters = function.parameters();
            flow.parameters
                .extend(parameters.iter().map(|&each| (each, Source::Object)));
            if function != functions[0] {
                for index in pointer_parameters(function) {
                    (flow.parameters).insert(parameters[index], Source::Parameter(index));
                    for call in function.calls() {
                        flow.derive(parameters[index], call.operand(index));
                    }
                }
            }
            flow.pointers.extend(parameters);
        }
        for &function in functions {
            for instruction in function.instructions() {
                flow.add(function, instruction);
            }
        }
        let mut seen = FxHashSet::default();
        (flow.pointers).retain(|&each| is_pointer(each) && seen.insert(each));
        flow
    }

    /// Notes what an instruction derives its pointer from. In the graph, a function stands for the
    /// pointers that it returns.
    fn add(&mut self, function: Value, instruction: Value) {
        let mut operands = instruction.operands();
        let callee = instruction.callee();
        operands.retain(|&each| is_pointer(each) && Some(each) != callee);
        let constants = operands.iter().filter(|each| each.is_constant());
        self.pointers.extend(constants);
        if instruction.is(Opcode::LLVMRet) {
            operands
                .iter()
                .for_each(|&each| self.derive(function, each));
        }
        if !is_pointer(instruction) {
            return;
        }
        self.pointers.push(instruction);
        let from = match self.source(instruction) {
            Source::Cast | Source::Step | Source::Select | Source::Phi => operands,
            Source::Result => callee.into_iter().collect(),
            _ => Vec::new(),
        };
        from.into_iter()
            .for_each(|each| self.derive(instruction, each));
    }

    fn derive(&mut self, pointer: Value, from: Value) {
        self.backward.entry(pointer).or_default().push(from);
        self.forward.entry(from).or_default().push(pointer);
    }

    pub fn has_checks(&self, function: Value) -> bool {
        self.functions.contains(&function)
    }

    pub fn source(&self, pointer: Value) -> Source {
        use Opcode::*;
        if let Some(&source) = self.parameters.get(&pointer) {
            return source;
        }
        match pointer.opcode() {
            _ if pointer.is_variable() => Source::Object,
            None => Source::Null,
            Some(LLVMAddrSpaceCast) if pointer.is_constant() => self.source(pointer.operand(0)),
            _ if pointer.is_constant() => Source::Unknown,
            Some(LLVMAlloca) => Source::Object,
            Some(LLVMAddrSpaceCast | LLVMBitCast | LLVMFreeze) => Source::Cast,
            Some(LLVMGetElementPtr) => Source::Step,
            Some(LLVMSelect) => Source::Select,
            Some(LLVMPHI) => Source::Phi,
            Some(LLVMCall) if is_funnel(pointer) => Source::Cast,
            _ if pointer.callee().is_some_and(|to| self.has_checks(to)) => Source::Result,
            _ => Source::Unknown,
        }
    }

    /// Those that may have an unknown origin.
    pub fn maybe_unknown(&self) -> FxHashSet<Value> {
        self.derived_from(|each| self.source(each) == Source::Unknown)
    }

    /// Those that may point to local memory, if these objects' addresses are stored.
    pub fn maybe_local(&self, escaped: &[Value]) -> FxHashSet<Value> {
        let is_local = |pointer: Value| pointer.ty().space() == Some(Space::Local);
        let has_escaped = escaped.iter().copied().any(is_local);
        self.derived_from(|each| match each.ty().space() {
            Some(Space::Generic) => has_escaped && self.source(each) == Source::Unknown,
            _ => is_local(each),
        })
    }

    fn derived_from(&self, is_start: impl Fn(Value) -> bool) -> FxHashSet<Value> {
        let starts = self.pointers.iter().copied().filter(|&each| is_start(each));
        reach(starts.collect(), &self.forward)
    }

    /// The objects that these pointers may be derived from, in the order of the code.
    pub fn objects_behind(&self, pointers: Vec<Value>) -> Vec<Value> {
        let reached = reach(pointers, &self.backward);
        let mut objects = self.pointers.clone();
        objects.retain(|each| reached.contains(each) && self.source(*each) == Source::Object);
        objects
    }
}

fn reach(mut pending: Vec<Value>, edges: &FxHashMap<Value, Vec<Value>>) -> FxHashSet<Value> {
    let mut reached = FxHashSet::default();
    while let Some(value) = pending.pop() {
        if reached.insert(value) {
            pending.extend(edges.get(&value).into_iter().flatten());
        }
    }
    reached
}
