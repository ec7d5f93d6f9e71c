//! Calls of the built-ins: `OpenCL.std`, and the core instructions that have a function's name in C.

use rspirv::grammar::OPENCL_STD_100_INSTRUCTION_TABLE;
use rspirv::spirv::{Op, Scope};

use super::types::{INT, LONG, Type, Value};
use super::words::Instruction;
use super::{Problem, Reader, Result, list, quoted};
use crate::frontend::library;
use crate::frontend::mangle::{Parameter, Qualifier, mangle};
use crate::symbols::PRINTF;

/// A value, and the type that the built-in's overload gives it.
#[derive(Clone)]
pub struct Argument(pub Value, pub Parameter);

impl Argument {
    pub fn of(value: &Value, signed: bool) -> Result<Self> {
        Ok(Self(value.clone(), value.ty.parameter(signed)?))
    }
}

/// By SPIR-V's `FPRoundingMode`.
const ROUNDING_SUFFIXES: [&str; 4] = ["_rte", "_rtz", "_rtp", "_rtn"];

pub fn rounding_suffix(mode: u32) -> Result<&'static str> {
    let suffix = ROUNDING_SUFFIXES.get(mode as usize).copied();
    suffix.ok_or_else(|| Problem::invalid(format!("{mode} is not a rounding mode")))
}

impl Reader<'_> {
    pub fn call(&mut self, name: &str, result: &Type, arguments: &[Argument]) -> Result<Value> {
        let (values, parameters): (Vec<_>, Vec<_>) = arguments
            .iter()
            .map(|each| (each.0.clone(), each.1.clone()))
            .unzip();
        let symbol = mangle(name, &parameters);
        if !library::defines(&symbol) {
            let types = list(values.iter().map(|value| &value.ty));
            return Err(Problem::unsupported(format!("{name}({types})")));
        }
        Ok(self.call_symbol(&symbol, result, &values))
    }

    /// Calls a built-in whose arguments have their own types, with integers all of one sign.
    pub fn call_plainly(
        &mut self,
        name: &str,
        result: &Type,
        values: &[Value],
        signed: bool,
    ) -> Result<Value> {
        let arguments = values.iter().map(|value| Argument::of(value, signed));
        self.call(name, result, &arguments.collect::<Result<Vec<_>>>()?)
    }

    pub fn call_symbol(&mut self, symbol: &str, result: &Type, values: &[Value]) -> Value {
        let name = self.declare(symbol, result, &list(values.iter().map(|value| &value.ty)));
        self.emit(
            result,
            format!("call spir_func {result} {name}({})", list(values)),
        )
    }

    fn declare(&mut self, symbol: &str, result: &Type, parameters: &str) -> String {
        let name = format!("@{}", quoted(symbol));
        if self.symbols.insert(name.clone()) {
            self.define(format!(
                "declare spir_func {result} {name}({parameters}) convergent nounwind"
            ));
        }
        name
    }

    pub fn builtin(&mut self, instruction: &Instruction<'_>, ty: &Type) -> Result<Option<Value>> {
        let op = instruction.op;
        Ok(Some(match op {
            Op::ExtInst => self.extended_instruction(instruction, ty)?,
            Op::IsNan | Op::IsInf | Op::IsFinite | Op::IsNormal | Op::SignBitSet => {
                let name = format!("{op:?}").to_lowercase();
                let value = self.operand(instruction, 0)?;
                let truth = match value.ty.lanes() {
                    1 => INT,
                    lanes => Type::Integer(value.ty.bits()).times(lanes),
                };
                let truth =
                    self.call_plainly(name.trim_end_matches("set"), &truth, &[value], true)?;
                self.is_nonzero(&truth)
            }
            Op::BitCount | Op::BitReverse => {
                let name = if op == Op::BitCount {
                    "popcount"
                } else {
                    "bit_reverse"
                };
                let value = self.operand(instruction, 0)?;
                let result = self.call_plainly(name, &value.ty.clone(), &[value], false)?;
                self.resize(&result, ty, false)
            }
            Op::BitFieldInsert | Op::BitFieldSExtract | Op::BitFieldUExtract => {
                let name = match op {
                    Op::BitFieldInsert => "bitfield_insert",
                    Op::BitFieldSExtract => "bitfield_extract_signed",
                    _ => "bitfield_extract_unsigned",
                };
                let mut values = self.values(instruction.operands)?;
                for position in values.iter_mut().rev().take(2) {
                    *position = self.resize(position, &INT, false);
                }
                self.call_plainly(name, ty, &values, false)?
            }
            Op::SDot | Op::UDot | Op::SUDot | Op::SDotAccSat | Op::UDotAccSat | Op::SUDotAccSat => {
                self.integer_dot(instruction, ty)?
            }
            Op::ReadClockKHR => {
                let scope = match self.scope(instruction.word(0)?) {
                    Some(Scope::Subgroup) => "sub_group",
                    Some(Scope::Workgroup) => "work_group",
                    _ => "device",
                };
                let ticks = self.call(&format!("clock_read_{scope}"), &LONG, &[])?;
                self.cast("bitcast", &ticks, ty)
            }
            _ => return Ok(None),
        }))
    }

    fn integer_dot(&mut self, instruction: &Instruction<'_>, ty: &Type) -> Result<Value> {
        let name = format!("{:?}", instruction.op);
        let signs = [name.starts_with('S'), name.starts_with("SD")];
        let mut factors = Vec::new();
        for (index, signed) in signs.into_iter().enumerate() {
            let mut factor = self.operand(instruction, index)?;
            if factor.ty.lanes() == 1 {
                factor = self.cast("bitcast", &factor, &Type::Integer(8).times(4));
            }
            factors.push(Argument::of(&factor, signed)?);
        }
        let product = self.call("dot", &INT, &factors)?;
        let product = self.resize(&product, ty, signs[0]);
        if !name.ends_with("AccSat") {
            return Ok(product);
        }
        let sum = self.operand(instruction, 2)?;
        self.call_plainly("add_sat", ty, &[product, sum], signs[0])
    }

    fn extended_instruction(&mut self, instruction: &Instruction<'_>, ty: &Type) -> Result<Value> {
        let (set, number) = (
            self.instruction_sets.get(&instruction.word(0)?),
            instruction.word(1)?,
        );
        let name = match (set, OPENCL_STD_100_INSTRUCTION_TABLE.lookup_opcode(number)) {
            (Some(set), Some(grammar)) if set == "OpenCL.std" => grammar.opname,
            _ => {
                return Err(Problem::unsupported(format!(
                    "instruction {number} of the set {set:?}"
                )));
            }
        };
        if name.starts_with("vload") || name.starts_with("vstore") {
            return self.vector_data(name, instruction, ty);
        }
        let values = self.values(instruction.from(2))?;
        let (name, signed) = match name {
            "prefetch" => return Ok(ty.value("")),
            "printf" => {
                let format = values.first().map(|format| &format.ty);
                let name = self.declare(PRINTF, &INT, "ptr addrspace(2), ...");
                let signature = format!("i32 ({}, ...)", list(format));
                return Ok(self.emit(
                    ty,
                    format!("call spir_func {signature} {name}({})", list(&values)),
                ));
            }
            "fclamp" => ("clamp", true),
            "fmax_common" => ("max", true),
            "fmin_common" => ("min", true),
            "nan" | "shuffle" | "shuffle2" => (name, false),
            _ => match name.strip_prefix("u_") {
                Some(name) => (name, false),
                None => (name.strip_prefix("s_").unwrap_or(name), true),
            },
        };
        let mut arguments = Vec::new();
        for (index, value) in values.iter().enumerate() {
            arguments.push(match value.ty {
                Type::Pointer(..) => self.pointer_argument(value, signed, Qualifier::None)?,
                _ => Argument::of(value, signed && (name, index) != ("upsample", 1))?,
            });
        }
        self.call(name, ty, &arguments)
    }

    /// `vloadn`, `vstorea_halfn_r` and their kin.
    fn vector_data(
        &mut self,
        name: &str,
        instruction: &Instruction<'_>,
        ty: &Type,
    ) -> Result<Value> {
        let is_store = name.starts_with("vstore");
        let mut arguments = Vec::new();
        if is_store {
            arguments.push(Argument::of(&self.operand(instruction, 2)?, false)?);
        }
        let lanes = arguments.first().map_or(ty, |data| &data.0.ty).lanes();
        let [offset, pointer] = self.operands(instruction, 2 + usize::from(is_store))?;
        arguments.push(Argument::of(&self.resize(&offset, &LONG, false), false)?);
        let qualifier = if is_store {
            Qualifier::None
        } else {
            Qualifier::Const
        };
        arguments.push(self.pointer_argument(&pointer, false, qualifier)?);
        let (stem, rounding) = match name.strip_suffix("_r") {
            Some(stem) => (stem, rounding_suffix(instruction.word(5)?)?),
            None => (name, ""),
        };
        let name = match (stem.trim_end_matches('n'), lanes) {
            (stem, 1) => format!("{}{rounding}", stem.replace("a_half", "_half")),
            (stem, _) => format!("{stem}{lanes}{rounding}"),
        };
        self.call(&name, ty, &arguments)
    }
}
