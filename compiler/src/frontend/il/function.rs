//! Functions and their control flow. Each reachable SPIR-V block becomes exactly one LLVM block.

use std::fmt::Display;
use std::mem;

use rspirv::spirv::{Decoration, FunctionControl, FunctionParameterAttribute, LoopControl, Op};
use rustc_hash::{FxHashMap, FxHashSet};

use super::types::{LONG, Type, Value};
use super::words::{self, Instruction};
use super::{Id, Problem, Reader, Result, list, quoted};
use crate::frontend::contraction;

/// The function that is being read.
#[derive(Default)]
pub struct Body<'a> {
    header: Option<Instruction<'a>>,
    parameters: Vec<(Id, Value)>,
    values: FxHashMap<Id, Value>,
    /// The lines of a block that comes before the function's own.
    prologue: Vec<String>,
    lines: Vec<String>,
    temporaries: usize,
    first_block: Option<Id>,
    block: Id,
    /// What the block at hand branches to.
    targets: Vec<Id>,
    /// How many times each block branches to each other. LLVM's phis list every one.
    edges: FxHashMap<(Id, Id), usize>,
    /// Each phi, with its block and its place in `lines`. Its operands may come later.
    phis: Vec<(Instruction<'a>, Id, usize)>,
    /// The metadata for the branches back to each loop's header.
    loop_hints: FxHashMap<Id, usize>,
}

impl<'a> Reader<'a> {
    pub fn name_function(&mut self, instruction: &Instruction<'_>) {
        let (name, _) = self.symbol(instruction.id);
        self.globals
            .insert(instruction.id, Type::Function.value(&name));
        self.symbols.insert(name);
    }

    pub fn value(&mut self, id: Id) -> Result<Value> {
        if let Some(value) = self.body.values.get(&id).or(self.globals.get(&id)) {
            return Ok(value.clone());
        }
        // It stays out of the table while it is computed, so one that depends on itself is reported
        // as undefined.
        let instruction = (self.deferred.remove(&id))
            .ok_or_else(|| self.refusal_of(id, format!("%{id} is not defined before its use")))?;
        let lines = mem::take(&mut self.body.lines);
        let value = self.compute(&instruction);
        let computation = mem::replace(&mut self.body.lines, lines);
        self.body.prologue.extend(computation);
        self.deferred.insert(id, instruction);
        let value = value?;
        self.body.values.insert(id, value.clone());
        Ok(value)
    }

    pub fn operand(&mut self, instruction: &Instruction<'_>, index: usize) -> Result<Value> {
        self.value(instruction.word(index)?)
    }

    /// So many operands, from `first` on.
    pub fn operands<const COUNT: usize>(
        &mut self,
        instruction: &Instruction<'_>,
        first: usize,
    ) -> Result<[Value; COUNT]> {
        instruction.word(first + COUNT - 1)?;
        let values = self.values(&instruction.from(first)[..COUNT])?;
        Ok(std::array::from_fn(|index| values[index].clone()))
    }

    pub fn values(&mut self, ids: &[Id]) -> Result<Vec<Value>> {
        ids.iter().map(|id| self.value(*id)).collect()
    }

    /// Adds an instruction whose result has type `ty`.
    pub fn emit(&mut self, ty: &Type, instruction: impl Display) -> Value {
        let instruction = format!("{instruction}{}", self.debug.suffix());
        if matches!(ty, Type::Void) {
            self.body.lines.push(instruction);
            return ty.value("");
        }
        let result = self.temporary(ty);
        self.body
            .lines
            .push(format!("{} = {instruction}", result.text));
        result
    }

    /// A private variable. `alignment` is the suffix that gives it one.
    pub fn allocate(&mut self, pointer: &Type, content: &Type, alignment: &str) -> Value {
        let result = self.temporary(pointer);
        self.allocate_as(result, content, alignment)
    }

    /// The same for an `OpVariable`, which keeps its name.
    pub fn allocate_named(
        &mut self,
        id: Id,
        pointer: &Type,
        content: &Type,
        alignment: &str,
    ) -> Value {
        let name = self
            .debug
            .name(id)
            .or(self.names.get(&id).map(String::as_str));
        let name = format!("{id} {}", name.unwrap_or_default().replace('\0', ""));
        self.allocate_as(
            pointer.value(format_args!("%{}", quoted(&name))),
            content,
            alignment,
        )
    }

    fn allocate_as(&mut self, result: Value, content: &Type, alignment: &str) -> Value {
        self.body
            .prologue
            .push(format!("{} = alloca {content}{alignment}", result.text));
        result
    }

    fn temporary(&mut self, ty: &Type) -> Value {
        self.body.temporaries += 1;
        ty.value(format_args!("%t{}", self.body.temporaries))
    }

    /// Reads each block only after a branch to it, and so after the blocks that dominate it. SPIR-V
    /// demands that order, but the translator from LLVM does not keep to it.
    pub fn read_function(&mut self, instructions: &[Instruction<'a>]) -> Result<()> {
        let (mut reached, mut waiting) = (FxHashSet::default(), FxHashMap::default());
        for run in instructions.chunk_by(|_, next| !matches!(next.op, Op::Label | Op::FunctionEnd))
        {
            let is_later_block = run[0].op == Op::Label && self.body.first_block.is_some();
            if is_later_block && !reached.contains(&run[0].id) {
                waiting.insert(run[0].id, run);
                continue;
            }
            let mut ready = vec![run];
            while let Some(run) = ready.pop() {
                for each in run {
                    (self.read_in_function(each)).map_err(|problem| problem.at(each))?;
                }
                for target in self.body.targets.drain(..) {
                    reached.insert(target);
                    ready.extend(waiting.remove(&target));
                }
            }
        }
        Ok(())
    }

    /// Stands in for a function that cannot be read, so that only the kernels that reach it fail.
    pub fn define_stub(&mut self, function: &[Instruction<'a>], problem: Problem) -> Result<()> {
        let all = |op| function.iter().filter(move |each| each.op == op);
        let Some(header) = all(Op::Function).next() else {
            return Err(problem);
        };
        self.body = Body::default();
        // A type that was refused is replaced by any other, since no function that was read can
        // pass a value of it.
        let mut parameters = Vec::new();
        for each in all(Op::FunctionParameter) {
            self.decorations.remove(&each.id);
            let ty = self.ty(each.type_id).unwrap_or(LONG);
            parameters.push((each.id, self.temporary(&ty)));
        }
        let result = self.ty(header.type_id).unwrap_or(LONG);
        let (name, linkage) = self.symbol(header.id);
        // LLVM lets nothing define an intrinsic, which is what Intel's explicit SIMD imports.
        if name.starts_with(r#"@"llvm\2E"#) {
            self.refused.insert(header.id, problem);
            self.globals.remove(&header.id);
            return Ok(());
        }
        // An import's stub is internal, since another object may have the real definition.
        let linkage = if linkage == "external" {
            "internal"
        } else {
            linkage
        };
        self.define(format!(
            "define {linkage} spir_func {result} {name}({}) noinline {} {{ unreachable }}",
            self.parameter_list(&parameters)?,
            self.refusal(problem),
        ));
        self.body = Body::default();
        self.define_kernels(header.id, &name, &parameters)
    }

    fn read_in_function(&mut self, instruction: &Instruction<'a>) -> Result<()> {
        let id = instruction.id;
        self.debug.follow(instruction);
        let value = match instruction.op {
            _ if self.is_commentary(instruction) => return Ok(()),
            Op::Function => {
                self.body.header = Some(*instruction);
                if let Some(node) = self.debug.start_function(self.nodes) {
                    self.nodes += 1;
                    self.define(node);
                }
                return Ok(());
            }
            _ if self.body.header.is_none() => {
                return Err(Problem::unsupported("this instruction outside a function"));
            }
            Op::FunctionEnd => return self.end_function(),
            Op::FunctionParameter => {
                let parameter = self.temporary(&self.ty(instruction.type_id)?);
                self.body.parameters.push((id, parameter.clone()));
                parameter
            }
            Op::Label => {
                self.body.first_block.get_or_insert(id);
                self.body.block = id;
                self.body.lines.push(format!("b{id}:"));
                return Ok(());
            }
            Op::Phi => {
                let place = self.body.lines.len();
                self.body.phis.push((*instruction, self.body.block, place));
                let phi = self.temporary(&self.ty(instruction.type_id)?);
                self.body.lines.push(format!("{} = phi", phi.text));
                phi
            }
            _ if self.transfer_control(instruction)? => return Ok(()),
            _ => self.compute(instruction)?,
        };
        self.body.values.insert(id, value);
        Ok(())
    }

    fn compute(&mut self, instruction: &Instruction<'_>) -> Result<Value> {
        self.check_capabilities(instruction)?;
        let ty = match instruction.type_id {
            0 => Type::Void,
            id => self.ty(id)?,
        };
        let families = [
            Self::call_function,
            Self::arithmetic,
            Self::composite,
            Self::memory,
            Self::builtin,
            Self::atomic,
            Self::group,
            Self::image,
            Self::intel,
        ];
        for family in families {
            if let Some(value) = family(self, instruction, &ty)? {
                return Ok(value);
            }
        }
        Err(Problem::unsupported("this instruction"))
    }

    fn call_function(&mut self, instruction: &Instruction<'_>, ty: &Type) -> Result<Option<Value>> {
        if instruction.op != Op::FunctionCall {
            return Ok(None);
        }
        let function = self.operand(instruction, 0)?;
        if !matches!(function.ty, Type::Function) {
            return Err(Problem::invalid("what it calls is not a function"));
        }
        let arguments = list(self.values(instruction.from(1))?);
        let call = format!("call spir_func {ty} {}({arguments})", function.text);
        Ok(Some(self.emit(ty, call)))
    }

    /// Returns whether the instruction is about control flow.
    fn transfer_control(&mut self, instruction: &Instruction<'_>) -> Result<bool> {
        let (mut line, targets) = match (instruction.op, instruction.operands) {
            (Op::SelectionMerge, _) => return Ok(true),
            (Op::LoopMerge, [_, _, control, parameters @ ..]) => {
                self.note_loop(LoopControl::from_bits_truncate(*control), parameters);
                return Ok(true);
            }
            (Op::Return, _) => ("ret void".into(), Vec::new()),
            (Op::ReturnValue, [value]) => (format!("ret {}", self.value(*value)?), Vec::new()),
            (Op::Unreachable, _) => ("unreachable".into(), Vec::new()),
            (Op::Branch, &[target]) => (format!("br label %b{target}"), vec![target]),
            (Op::BranchConditional, &[condition, then, otherwise, ..]) => {
                let condition = self.value(condition)?;
                let line = format!("br {condition}, label %b{then}, label %b{otherwise}");
                (line, vec![then, otherwise])
            }
            (Op::Switch, [selector, default, cases @ ..]) => {
                let selector = self.value(*selector)?;
                let mut line = format!("switch {selector}, label %b{default} [");
                let mut targets = vec![*default];
                let bits = selector.ty.bits();
                for case in cases.chunks(bits.div_ceil(32) as usize + 1) {
                    let (literal, target) = (&case[..case.len() - 1], case[case.len() - 1]);
                    let literal = words::number(literal) & u64::MAX >> (64 - bits);
                    line += &format!(" {}, label %b{target}", selector.ty.value(literal));
                    targets.push(target);
                }
                (line + " ]", targets)
            }
            _ => return Ok(false),
        };
        for target in &targets {
            *self
                .body
                .edges
                .entry((self.body.block, *target))
                .or_default() += 1;
        }
        if let Some(node) = targets
            .iter()
            .find_map(|target| self.body.loop_hints.get(target))
        {
            line += &format!(", !llvm.loop !{node}");
        }
        self.body.lines.push(line);
        self.body.targets = targets;
        Ok(true)
    }

    fn note_loop(&mut self, control: LoopControl, parameters: &[u32]) {
        let hint = match parameters {
            _ if control.contains(LoopControl::DONT_UNROLL) => {
                r#"!"llvm.loop.unroll.disable""#.into()
            }
            [.., count] if control.contains(LoopControl::PARTIAL_COUNT) && *count > 1 => {
                format!(r#"!"llvm.loop.unroll.count", i32 {count}"#)
            }
            _ if control.contains(LoopControl::UNROLL) => r#"!"llvm.loop.unroll.enable""#.into(),
            _ => return,
        };
        let node = self.nodes;
        self.nodes += 1;
        self.define(format!("!{node} = distinct !{{!{node}, !{{{hint}}}}}"));
        self.body.loop_hints.insert(self.body.block, node);
    }

    fn complete_phis(&mut self) -> Result<()> {
        for (phi, block, place) in mem::take(&mut self.body.phis) {
            let (mut entries, mut seen) = (Vec::new(), FxHashSet::default());
            for &[value, from] in phi.operands.as_chunks().0 {
                let edges = self.body.edges.get(&(from, block)).copied().unwrap_or(0);
                if edges > 0 && seen.insert(from) {
                    entries.extend(vec![
                        format!("[{}, %b{from}]", self.value(value)?.text);
                        edges
                    ]);
                }
            }
            let operands = format!(" {} {}", self.ty(phi.type_id)?, list(entries));
            self.body.lines[place].push_str(&operands);
        }
        Ok(())
    }

    fn end_function(&mut self) -> Result<()> {
        self.complete_phis()?;
        let body = mem::take(&mut self.body);
        let header = body.header.expect("a function is open");
        let (name, linkage) = self.symbol(header.id);
        let result = self.ty(header.type_id)?;
        let parameters = self.parameter_list(&body.parameters)?;
        let control = FunctionControl::from_bits_truncate(header.word(0)?);
        let inlining = match control.contains(FunctionControl::INLINE) {
            true => "alwaysinline",
            false => "",
        };
        let signature = format!("spir_func {result} {name}({parameters}) convergent nounwind");
        match body.first_block {
            None => self.define(format!("declare {signature}")),
            Some(first) => {
                let mark = format!(
                    "{} {}",
                    self.contraction_mark(),
                    self.debug.function_suffix()
                );
                self.define(format!("define {linkage} {signature} {inlining} {mark} {{"));
                self.define(body.prologue.join("\n"));
                self.define(format!("br label %b{first}"));
                self.define(body.lines.join("\n"));
                self.define("}");
            }
        }
        self.define_kernels(header.id, &name, &body.parameters)
    }

    /// The attribute, if any, that says that the module has `ContractionOff`.
    pub fn contraction_mark(&self) -> String {
        match self.contracts {
            true => String::new(),
            false => format!("{:?}={:?}", contraction::KEY, contraction::OFF),
        }
    }

    pub fn parameter_list(&self, parameters: &[(Id, Value)]) -> Result<String> {
        let mut declared = Vec::new();
        for (id, parameter) in parameters {
            let mut attributes = String::new();
            if self.has_attribute(*id, FunctionParameterAttribute::ByVal) {
                attributes += &format!("byval({}) ", self.pointee(&parameter.ty)?);
            }
            if self.is_restrict(*id) {
                attributes += "noalias ";
            }
            declared.push(format!("{} {attributes}{}", parameter.ty, parameter.text));
        }
        Ok(list(declared))
    }

    pub fn has_attribute(&self, parameter: Id, attribute: FunctionParameterAttribute) -> bool {
        let mut all = self.all_decorations(parameter, Decoration::FuncParamAttr);
        all.any(|operands| operands == [attribute as u32])
    }

    pub fn is_restrict(&self, parameter: Id) -> bool {
        self.has_attribute(parameter, FunctionParameterAttribute::NoAlias)
            || self.has(parameter, Decoration::Restrict)
    }
}
