//! Replaces C's pointers by what Vulkan has: device addresses and indices into arrays.
//!
//! `provenance` finds what each pointer may point into, and makes an *instance* of a function for
//! each set of variables that it is called with. `alignment` proves how well the pointers are
//! aligned. `storage` then makes the plan: which array each variable lies in, and whether a pointer
//! is an offset or an address. This module rewrites each instance by that plan, and leaves its
//! loads, stores and atomics to `access`.

mod access;
mod address;
mod alignment;
mod provenance;
mod storage;

use clast_binary::shader::Shader;
use clast_binary::target::Target;

use self::access::{Arrays, Memory, Request, add_lock, needs_lock};
use self::address::{is_in, tag};
use self::alignment::Alignments;
use self::provenance::{ClassId, InstanceId, Provenance};
use self::storage::{ClassPlan, Form, Plan, Start, StorageId};
use crate::error::Error;
use crate::id::{Id, Table};
use crate::ir::{
    Builder, Cfg, Function, Instruction, Jump, Module, Op, Scalar, Space, Spv, Temp, TempId, Type,
    Value, Values, VariableId, comparison_with_sign,
};

/// Null, for a pointer that is an offset.
const NULL_OFFSET: u32 = 1 << 31;

pub fn lower_memory(
    module: &mut Module,
    target: &Target,
    shader: &mut Shader,
) -> Result<(), Error> {
    let mut provenance = Provenance::new(module, target);
    let mut lock = None;
    if !target.local_int64_atomics && needs_lock(module, &provenance) {
        lock = Some(add_lock(module));
        provenance = Provenance::new(module, target);
    }
    let alignments = Alignments::new(module, &provenance);
    let mut plan = storage::plan(module, &provenance, &alignments, target, shader)?;
    if let Some(variable) = lock
        && let (storage, Start::Fixed(offset)) =
            plan.roots[provenance.root(module, InstanceId::new(0), variable)]
    {
        plan.lock = Some((storage, offset));
    }
    let mut arrays = Arrays::default();
    let mut functions = Table::default();
    for (instance, found) in provenance.instances.entries() {
        let function = &module.functions[found.function];
        let results = function.results.iter().zip(&found.results);
        let results = results.map(|(&ty, &class)| lowered_type(ty, plan.classes[class].form));
        let lowerer = Lowerer {
            module,
            provenance: &provenance,
            alignments: &alignments,
            plan: &plan,
            instance,
            b: Builder::new(function.name.clone(), results.collect()),
            values: function.temp_table(Value::u32(0)),
            arrays: &mut arrays,
        };
        functions.push(lowerer.function(function)?);
    }
    module.functions = functions;
    module.is_lowered = true;
    module.variables = Table::default();
    module.layouts = plan.layouts;
    module.arrays = arrays.all;
    Ok(())
}

fn lowered_type(ty: Type, form: Form) -> Type {
    match (ty.scalar, form) {
        (Scalar::Pointer, Form::Offset { .. }) => Scalar::I32.into(),
        (Scalar::Pointer, Form::Address) => Scalar::I64.into(),
        _ => ty,
    }
}

struct Lowerer<'a> {
    module: &'a Module,
    provenance: &'a Provenance,
    alignments: &'a Alignments,
    plan: &'a Plan,
    instance: InstanceId,
    b: Builder,
    /// What each of the old function's temporaries has become.
    values: Table<TempId, Value>,
    arrays: &'a mut Arrays,
}

impl Lowerer<'_> {
    fn class(&self, value: impl Into<Value>) -> Option<ClassId> {
        self.provenance.class(self.instance, value.into())
    }

    fn plan_of(&self, class: Option<ClassId>) -> ClassPlan {
        class.map_or(ClassPlan::NULL, |class| self.plan.classes[class])
    }

    fn form(&self, value: impl Into<Value>) -> Form {
        self.plan_of(self.class(value)).form
    }

    fn ty(&self, temp: Temp) -> Type {
        lowered_type(temp.ty, self.form(temp))
    }

    /// The new value; `form` is the form that null takes.
    fn value_as(&self, value: Value, form: Form) -> Value {
        match (value, form) {
            (Value::Temp(temp), _) => self.values[temp.id],
            (Value::Const(Scalar::Pointer, _), Form::Offset { .. }) => Value::u32(NULL_OFFSET),
            (Value::Const(Scalar::Pointer, _), Form::Address) => Value::u64(0),
            (constant, _) => constant,
        }
    }

    fn value(&self, value: Value) -> Value {
        self.value_as(value, Form::Address)
    }

    /// The values that go to `params` of `instance`.
    fn passed(&self, values: &[Value], instance: InstanceId, params: &[Temp]) -> Vec<Value> {
        let pass = |(&value, &param): (&Value, &Temp)| {
            self.value_as(
                value,
                self.plan_of(self.provenance.class(instance, param.into()))
                    .form,
            )
        };
        values.iter().zip(params).map(pass).collect()
    }

    fn define(&mut self, temps: &[Temp], values: &[Value]) {
        for (temp, &value) in temps.iter().zip(values) {
            self.values[temp.id] = value;
        }
    }

    fn function(mut self, function: &Function) -> Result<Function, Error> {
        let found = &self.provenance.instances[self.instance];
        for block in &function.blocks {
            let params: Vec<Type> = block.params.iter().map(|&param| self.ty(param)).collect();
            let id = self.b.block(params);
            self.b.set_unroll(id, block.unroll);
        }
        for id in Cfg::new(function).order {
            let block = &function.blocks[id];
            let params = self.b.enter(id);
            self.define(&block.params, &params);
            for (index, instruction) in block.instructions.iter().enumerate() {
                self.b.position = instruction.position;
                let results = match instruction.op {
                    Op::Call(_) => self.call(instruction, found.callees[&(id, index)]),
                    _ => self.instruction(instruction)?,
                };
                self.define(&instruction.results, &results);
            }
            let end = &block.terminator;
            let args = end.args.iter().enumerate().map(|(index, &arg)| {
                self.value_as(arg, self.plan_of(found.results.get(index).copied()).form)
            });
            let args: Values = args.collect();
            let jumps = end.jumps.iter().map(|jump| Jump {
                target: jump.target,
                args: self.passed(
                    &jump.args,
                    self.instance,
                    &function.blocks[jump.target].params,
                ),
            });
            let jumps = jumps.collect();
            self.b.terminate(end.choice.clone(), &args, jumps);
        }
        Ok(self.b.finish())
    }

    fn call(&mut self, call: &Instruction, callee: InstanceId) -> Values {
        let function = &self.module.functions[self.provenance.instances[callee].function];
        let args = self.passed(&call.args, callee, function.params());
        let results: Vec<Type> = call.results.iter().map(|&result| self.ty(result)).collect();
        self.b.push(Op::Call(callee.lowered()), &args, &results)
    }

    fn instruction(&mut self, instruction: &Instruction) -> Result<Values, Error> {
        let result = instruction.results.first().copied();
        let form = result.map_or(Form::Address, |result| self.form(result));
        let old = &instruction.args;
        let args: Values = old.iter().map(|&arg| self.value_as(arg, form)).collect();
        if let Some(access) = instruction.op.access() {
            let class = self.plan_of(self.class(old[0]));
            let pointer = self.with_constant_added_here(args[0]);
            let mut memory = Memory {
                b: &mut self.b,
                plan: self.plan,
                arrays: self.arrays,
            };
            let request = Request {
                op: instruction.op,
                access,
                proven: self.alignments.of(self.instance, old[0], access),
                operands: &args[1..],
                ty: instruction.accessed_type(),
                has_result: result.is_some(),
            };
            return memory.access(request, class, pointer);
        }
        let Some(result) = result else {
            return Ok(self.b.push(instruction.op, &args, &[]));
        };
        let value = match instruction.op {
            Op::Variable(variable) => self.variable(variable, form),
            Op::Buffer(_) | Op::FromAddress(_) => args[0],
            Op::Offset(bytes) => self.offset(args[0], args[1], bytes, form),
            Op::Expose => self.address(old[0]),
            Op::IsIn(space) => {
                let class = self.plan_of(self.class(old[0]));
                let possible = if space == Space::Local {
                    class.local
                } else {
                    class.private
                };
                match (possible, class.form) {
                    (Some(_), Form::Address) => is_in(&mut self.b, args[0], space),
                    _ => Value::int(Scalar::Bool, possible.is_some().into()),
                }
            }
            Op::Core(op) if op != Spv::Select && old[0].scalar() == Scalar::Pointer => {
                self.compare(op, old[0], old[1])
            }
            op => self.b.op(op, &args, self.ty(result)),
        };
        Ok(smallvec::smallvec![value])
    }

    /// LLVM hoists a pointer plus a constant out of a loop, where each such sum would hold a register.
    fn with_constant_added_here(&mut self, pointer: Value) -> Value {
        match self.b.definition(pointer) {
            Some((Op::Core(Spv::IAdd), &[base, Value::Const(_, constant)])) => {
                self.b.immediate(Spv::IAdd, base, constant)
            }
            _ => pointer,
        }
    }

    fn variable(&mut self, variable: VariableId, form: Form) -> Value {
        let (storage, start) =
            self.plan.roots[self.provenance.root(self.module, self.instance, variable)];
        let bytes = match start {
            Start::Fixed(start) => Value::u32(start),
            Start::Flexible(part) => self.b.op(
                Op::FlexibleOffset {
                    layout: storage,
                    part,
                },
                &[],
                Scalar::I32,
            ),
        };
        match form {
            Form::Offset { unit, .. } => {
                self.b.immediate(Spv::ShiftRightLogical, bytes, unit.into())
            }
            Form::Address => self.address_in(storage, bytes),
        }
    }

    fn offset(&mut self, pointer: Value, index: Value, bytes: u64, form: Form) -> Value {
        let step = match (form, index.constant()) {
            (Form::Address, _) => self.b.scale(index, bytes),
            (Form::Offset { unit, .. }, Some(index)) => {
                Value::int(Scalar::I32, index.wrapping_mul(bytes) >> unit)
            }
            (Form::Offset { unit, .. }, None) => {
                let index = self.b.narrow(index);
                self.b.scale(index, bytes >> unit)
            }
        };
        self.b.binary(Spv::IAdd, pointer, step)
    }

    fn address_in(&mut self, storage: StorageId, bytes: Value) -> Value {
        // Storages are numbered from 1, so that a pointer just before the first keeps its tag.
        let base =
            tag(self.plan.storages[storage].space) << 56 | (storage.index() as u64 + 1) << 32;
        let bytes = self.b.resize_signed(bytes, Scalar::I64);
        self.b.immediate(Spv::IAdd, bytes, base)
    }

    fn address(&mut self, pointer: Value) -> Value {
        let value = self.value(pointer);
        let (Some(class), Form::Offset { storage, unit }) =
            (self.class(pointer), self.form(pointer))
        else {
            return value;
        };
        let bytes = self.b.scale(value, 1 << unit);
        let address = self.address_in(storage, bytes);
        if !self.provenance.classes[class].nullable {
            return address;
        }
        let is_null = self.b.compare(Spv::IEqual, value, Value::u32(NULL_OFFSET));
        self.b.select(is_null, Value::u64(0), address)
    }

    fn compare(&mut self, op: Spv, x: Value, y: Value) -> Value {
        let mut forms = [x, y]
            .into_iter()
            .filter(|side| side.temp().is_some())
            .map(|side| self.form(side));
        if let Some(form @ Form::Offset { .. }) = forms.next()
            && forms.all(|other| other == form)
        {
            let (x, y) = (self.value_as(x, form), self.value_as(y, form));
            return self.b.compare(comparison_with_sign(op, true), x, y);
        }
        let (x, y) = (self.address(x), self.address(y));
        self.b.compare(op, x, y)
    }
}
