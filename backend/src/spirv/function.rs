//! Emits a function: its signature, its blocks and its values.
//!
//! Block parameters, and values that leave their construct, go through variables.

use std::collections::BTreeSet;

use rspirv::dr::{self, Operand};
use rspirv::spirv::{FunctionControl, StorageClass, Word};
use rustc_hash::FxHashMap;

use super::Emitter;
use super::writer::{Writer, ids, literal};
use crate::error::Error;
use crate::id::Table;
use crate::ir::{BlockId, Function, FunctionId, Instruction, Spv, Temp, TempId, Type, Value};
use crate::passes::structure::{ConstructId, structure};

/// SPIR-V's limit. A function with more takes them all in one struct.
const MAX_PARAMETERS: usize = 255;

/// A loop or switch that is being emitted.
pub struct Construct {
    pub id: ConstructId,
    pub merge: Word,
    /// A loop's continue target.
    pub repeat: Option<Word>,
    /// The block and position just before it.
    pub start: (usize, usize),
    /// The exit codes that pass through it.
    pub passing: BTreeSet<u32>,
    /// Some work-items may have broken out of it, or gone on to its next round.
    pub is_left: bool,
}

pub struct FunctionEmitter<'e, 'a> {
    pub e: &'e mut Emitter<'a>,
    pub function: &'a Function,
    pub blocks: Vec<dr::Block>,
    /// Whether the last block still lacks its terminator.
    pub is_open: bool,
    pub constructs: Vec<Construct>,
    /// The branches around the code at hand. Any function but the kernel may be called in one.
    pub branches: usize,
    pub may_have_returned: bool,
    /// What `is_reached` last computed, after the number of blocks at that time. It holds only
    /// within that block.
    pub reached: Option<(usize, Word)>,
    /// The variable that says where a break out of several constructs leads.
    pub exit: Option<Word>,
    /// The variable that says which guarded block runs next.
    pub chosen: Option<Word>,
    pub variables: Vec<dr::Instruction>,
    /// What runs first.
    pub prologue: dr::Block,
    /// Each temporary's ID, or its variable's if it escapes.
    values: Table<TempId, Word>,
    escapes: Table<TempId, bool>,
    param_variables: FxHashMap<TempId, Word>,
}

/// The one type that stands for several.
fn bundle_type(w: &mut Writer, types: &[Type]) -> Word {
    match types {
        [] => w.intern(Spv::TypeVoid, None, Vec::new()),
        &[ty] => w.ty(ty),
        _ => w.structure(types),
    }
}

impl<'e, 'a> FunctionEmitter<'e, 'a> {
    pub fn emit(e: &'e mut Emitter<'a>, id: FunctionId) -> Result<(), Error> {
        let function = &e.module.functions[id];
        let structured = structure(function);
        let params = function.params();
        let types: Vec<Type> = params.iter().map(|param| param.ty).collect();
        let w = &mut e.w;
        w.position = None;
        let param_types: Vec<Word> = match params.len() > MAX_PARAMETERS {
            true => vec![bundle_type(w, &types)],
            false => types.iter().map(|&ty| w.ty(ty)).collect(),
        };
        let result = bundle_type(w, &function.results);
        let signature = w.intern(
            Spv::TypeFunction,
            None,
            ids(&[&[result], &param_types[..]].concat()),
        );
        let param_ids: Vec<Word> = param_types.iter().map(|_| w.id()).collect();
        let parameters = (param_types.iter().zip(&param_ids))
            .map(|(&ty, &id)| w.instruction(Spv::FunctionParameter, Some(ty), Some(id), Vec::new()))
            .collect();
        let operands = vec![FunctionControl::NONE.into(), Operand::IdRef(signature)];
        let def = Some(w.instruction(Spv::Function, Some(result), Some(e.functions[id]), operands));
        let end = Some(w.statement(Spv::FunctionEnd, Vec::new()));

        let entry = w.id();
        let mut emitter = Self {
            e,
            function,
            blocks: Vec::new(),
            is_open: false,
            constructs: Vec::new(),
            branches: usize::from(id != FunctionId::KERNEL),
            may_have_returned: false,
            reached: None,
            exit: None,
            chosen: None,
            variables: Vec::new(),
            prologue: dr::Block::new(),
            values: function.temp_table(0),
            escapes: structured.escapes,
            param_variables: FxHashMap::default(),
        };
        emitter.begin(entry);
        match params.len() > MAX_PARAMETERS {
            true => emitter.define_bundle(params, param_ids[0]),
            false => params
                .iter()
                .zip(param_ids)
                .for_each(|(&param, id)| emitter.define(param, id)),
        }
        if id == FunctionId::KERNEL {
            emitter.guard_range();
        }
        emitter.sequence(&structured.body)?;
        emitter.end(Spv::Unreachable, Vec::new());
        if id == FunctionId::KERNEL {
            emitter.prepare_variables();
        }
        let mut blocks = emitter.blocks;
        emitter.variables.extend(emitter.prologue.instructions);
        blocks[0].instructions.splice(0..0, emitter.variables);
        emitter.e.w.module.functions.push(dr::Function {
            def,
            end,
            parameters,
            blocks,
        });
        Ok(())
    }

    pub fn begin(&mut self, label: Word) {
        let label = Some(
            self.e
                .w
                .instruction(Spv::Label, None, Some(label), Vec::new()),
        );
        self.blocks.push(dr::Block {
            label,
            instructions: Vec::new(),
        });
        self.is_open = true;
    }

    /// Ends the block, unless a break or return has.
    pub fn end(&mut self, op: Spv, operands: Vec<Operand>) {
        if self.is_open {
            self.statement(op, operands);
            self.is_open = false;
        }
    }

    fn append(&mut self, instruction: dr::Instruction) {
        let block = self
            .blocks
            .last_mut()
            .expect("the entry block is begun first");
        block.instructions.push(instruction);
    }

    pub fn statement(&mut self, op: Spv, operands: Vec<Operand>) {
        let instruction = self.e.w.statement(op, operands);
        self.append(instruction);
    }

    pub fn expression(&mut self, op: Spv, ty: Word, operands: Vec<Operand>) -> Word {
        let id = self.e.w.id();
        let instruction = self.e.w.instruction(op, Some(ty), Some(id), operands);
        self.append(instruction);
        id
    }

    pub fn compute(&mut self, op: Spv, ty: impl Into<Type>, operands: &[Word]) -> Word {
        let ty = self.e.w.ty(ty);
        self.expression(op, ty, ids(operands))
    }

    pub fn extract(&mut self, composite: Word, index: u32, ty: Type) -> Word {
        let ty = self.e.w.ty(ty);
        self.expression(
            Spv::CompositeExtract,
            ty,
            vec![Operand::IdRef(composite), literal(index)],
        )
    }

    pub fn access_chain(&mut self, class: StorageClass, element: Type, path: &[Word]) -> Word {
        let element = self.e.w.ty(element);
        let pointer = self.e.w.pointer(class, element);
        self.expression(Spv::AccessChain, pointer, ids(path))
    }

    pub fn value(&mut self, value: Value) -> Word {
        match value {
            Value::Const(scalar, bits) => self.e.w.constant(scalar, bits),
            Value::Temp(Temp { id, ty }) if self.escapes[id] => {
                self.compute(Spv::Load, ty, &[self.values[id]])
            }
            Value::Temp(temp) => self.values[temp.id],
        }
    }

    pub fn values(&mut self, values: &[Value]) -> Vec<Word> {
        values.iter().map(|&value| self.value(value)).collect()
    }

    pub fn define(&mut self, temp: Temp, mut id: Word) {
        if self.escapes[temp.id] {
            let variable = self.variable(temp.ty);
            self.statement(Spv::Store, ids(&[variable, id]));
            id = variable;
        }
        self.values[temp.id] = id;
    }

    fn bundle(&mut self, values: &[Value]) -> Word {
        let members = self.values(values);
        if let [only] = members[..] {
            return only;
        }
        let types: Vec<Type> = values.iter().map(|value| value.ty()).collect();
        let ty = bundle_type(&mut self.e.w, &types);
        self.expression(Spv::CompositeConstruct, ty, ids(&members))
    }

    fn define_bundle(&mut self, temps: &[Temp], bundle: Word) {
        for (index, &temp) in (0..).zip(temps) {
            let member = if temps.len() == 1 {
                bundle
            } else {
                self.extract(bundle, index, temp.ty)
            };
            self.define(temp, member);
        }
    }

    fn param_variable(&mut self, param: Temp) -> Word {
        if let Some(&variable) = self.param_variables.get(&param.id) {
            return variable;
        }
        let variable = self.variable(param.ty);
        self.param_variables.insert(param.id, variable);
        variable
    }

    pub fn code(&mut self, id: BlockId) -> Result<(), Error> {
        let block = &self.function.blocks[id];
        for &param in block.params.iter().filter(|_| id != BlockId::ENTRY) {
            let variable = self.param_variable(param);
            let value = self.compute(Spv::Load, param.ty, &[variable]);
            self.define(param, value);
        }
        block
            .instructions
            .iter()
            .try_for_each(|instruction| self.instruction(instruction))
    }

    pub fn pass(&mut self, block: BlockId, jump: usize) {
        let blocks = &self.function.blocks;
        let jump = &blocks[block].terminator.jumps[jump];
        for (&param, &arg) in blocks[jump.target].params.iter().zip(&jump.args) {
            let operands = ids(&[self.param_variable(param), self.value(arg)]);
            self.statement(Spv::Store, operands);
        }
    }

    pub fn return_from(&mut self, block: BlockId) {
        match &self.function.blocks[block].terminator.args[..] {
            [] => self.end(Spv::Return, Vec::new()),
            results => {
                let bundle = self.bundle(results);
                self.end(Spv::ReturnValue, ids(&[bundle]));
            }
        }
    }

    pub fn call(&mut self, callee: FunctionId, call: &Instruction) {
        let mut operands = vec![self.e.functions[callee]];
        match call.args.len() > MAX_PARAMETERS {
            true => operands.push(self.bundle(&call.args)),
            false => operands.extend(self.values(&call.args)),
        }
        let ty = bundle_type(&mut self.e.w, &self.e.module.functions[callee].results);
        let result = self.expression(Spv::FunctionCall, ty, ids(&operands));
        self.define_bundle(&call.results, result);
    }
}
