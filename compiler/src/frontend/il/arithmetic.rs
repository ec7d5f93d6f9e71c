//! Arithmetic, logic, comparisons and conversions.

use clast_binary::options::Contraction;
use rspirv::spirv::{Decoration, FPFastMathMode, Op};

use super::builtin::{Argument, rounding_suffix};
use super::types::{LONG, Type, Value};
use super::words::Instruction;
use super::{Id, Reader, Result};

impl Reader<'_> {
    pub fn arithmetic(
        &mut self,
        instruction: &Instruction<'_>,
        ty: &Type,
    ) -> Result<Option<Value>> {
        let (op, id) = (instruction.op, instruction.id);
        if let Some(name) = binary_operator(op) {
            let [left, right] = self.operands(instruction, 0)?;

            // Only a shift's operands may differ in width.
            let is_shift = ["shl", "lshr", "ashr"].contains(&name);
            let right = if is_shift {
                self.resize(&right, &left.ty, false)
            } else {
                right
            };
            let operator = format!("{name}{}", self.flags(id, ty));
            return Ok(Some(self.apply(ty, &operator, &left, &right)));
        }
        if let Some((from_signed, to_signed)) = conversion_signs(op) {
            return self
                .convert(instruction, ty, from_signed, to_signed)
                .map(Some);
        }
        Ok(Some(match op {
            Op::SNegate => {
                let value = self.operand(instruction, 0)?;
                self.apply(ty, "sub", &ty.zero(), &value)
            }
            Op::FNegate => {
                let value = self.operand(instruction, 0)?;
                self.emit(ty, format!("fneg {value}"))
            }
            Op::Not | Op::LogicalNot => {
                let value = self.operand(instruction, 0)?;
                self.apply(ty, "xor", &value, &ty.splat(-1))
            }
            Op::SMod | Op::FMod => {
                let [left, right] = self.operands(instruction, 0)?;
                self.modulo(&left, &right)
            }
            Op::VectorTimesScalar => {
                let [vector, scalar] = self.operands(instruction, 0)?;
                let factors = self.gather(ty, &vec![scalar; ty.lanes() as usize]);
                self.apply(
                    ty,
                    &format!("fmul{}", self.flags(id, ty)),
                    &vector,
                    &factors,
                )
            }
            Op::Dot => {
                let [left, right] = self.operands(instruction, 0)?;
                let flags = self.flags(id, ty);
                let products = self.apply(&left.ty, &format!("fmul{flags}"), &left, &right);
                self.reduce(&format!("fadd{flags}"), &products)
            }
            Op::Any | Op::All => {
                let value = self.operand(instruction, 0)?;
                self.reduce(if op == Op::Any { "or" } else { "and" }, &value)
            }
            Op::IAddCarry | Op::ISubBorrow | Op::UMulExtended | Op::SMulExtended => {
                let [left, right] = self.operands(instruction, 0)?;
                let halves = self.extended(op, &left, &right)?;
                self.gather(ty, &halves)
            }
            Op::Select => {
                let [condition, then, otherwise] = self.operands(instruction, 0)?;
                self.emit(ty, format!("select {condition}, {then}, {otherwise}"))
            }
            Op::Bitcast => {
                let value = self.operand(instruction, 0)?;
                self.bit_cast(&value, ty)
            }
            Op::ExpectKHR => self.operand(instruction, 0)?,
            Op::AssumeTrueKHR => ty.value(""),
            _ => return Ok(None),
        }))
    }

    pub fn apply(&mut self, ty: &Type, operator: &str, left: &Value, right: &Value) -> Value {
        self.emit(ty, format!("{operator} {left}, {}", right.text))
    }

    pub fn cast(&mut self, operator: &str, value: &Value, to: &Type) -> Value {
        self.emit(to, format!("{operator} {value} to {to}"))
    }

    /// To an integer of any width.
    pub fn resize(&mut self, value: &Value, to: &Type, signed: bool) -> Value {
        match value.ty.bits().cmp(&to.bits()) {
            std::cmp::Ordering::Equal => value.clone(),
            std::cmp::Ordering::Greater => self.cast("trunc", value, to),
            std::cmp::Ordering::Less => self.cast(if signed { "sext" } else { "zext" }, value, to),
        }
    }

    pub fn is_nonzero(&mut self, value: &Value) -> Value {
        self.apply(
            &value.ty.with_scalar(Type::Bool),
            "icmp ne",
            value,
            &value.ty.zero(),
        )
    }

    /// What the instruction `id` may assume, as LLVM's flags.
    fn flags(&self, id: Id, ty: &Type) -> String {
        let math = &self.options.math;
        let mode = self.decoration(id, Decoration::FPFastMathMode).unwrap_or(0);
        let allows = |flag| FPFastMathMode::from_bits_truncate(mode).intersects(flag);
        let is_fast = math.fast_relaxed || allows(FPFastMathMode::FAST);
        // SPIR-V has no expressions, so any pair may fuse unless something forbids it.
        let contracts = math.asked_contraction != Some(Contraction::Off)
            && !self.has(id, Decoration::NoContraction)
            && (self.contracts || allows(FPFastMathMode::ALLOW_CONTRACT));
        // `NotNaN` and `NotInf` are left out, as `llvm/undefined.cpp` would drop them.
        let flags: &[(&str, bool)] = match ty.is_float() {
            true => &[
                (" contract", contracts),
                (" reassoc", is_fast || allows(FPFastMathMode::ALLOW_REASSOC)),
                (
                    " nsz",
                    is_fast || math.no_signed_zeros || allows(FPFastMathMode::NSZ),
                ),
                (
                    " arcp",
                    is_fast || math.unsafe_optimizations || allows(FPFastMathMode::ALLOW_RECIP),
                ),
                (" afn", is_fast),
            ],
            false => &[
                (" nsw", self.has(id, Decoration::NoSignedWrap)),
                (" nuw", self.has(id, Decoration::NoUnsignedWrap)),
            ],
        };
        flags
            .iter()
            .filter(|(_, set)| *set)
            .map(|(flag, _)| *flag)
            .collect()
    }

    fn reduce(&mut self, operator: &str, vector: &Value) -> Value {
        let lanes = self.scatter(vector);
        (lanes[1..].iter()).fold(lanes[0].clone(), |sum, lane| {
            self.apply(&lane.ty, operator, &sum, lane)
        })
    }

    /// The remainder that has the divisor's sign.
    fn modulo(&mut self, left: &Value, right: &Value) -> Value {
        let (ty, truth) = (&left.ty, &left.ty.with_scalar(Type::Bool));
        let [rem, add, differs, less] = match ty.is_float() {
            true => ["frem", "fadd", "fcmp one", "fcmp olt"],
            false => ["srem", "add", "icmp ne", "icmp slt"],
        };
        let remainder = self.apply(ty, rem, left, right);
        let is_left_over = self.apply(truth, differs, &remainder, &ty.zero());
        let signs = [&remainder, right].map(|value| self.apply(truth, less, value, &ty.zero()));
        let is_opposite = self.apply(truth, "xor", &signs[0], &signs[1]);
        let wraps = self.apply(truth, "and", &is_left_over, &is_opposite);
        let wrapped = self.apply(ty, add, &remainder, right);
        self.emit(ty, format!("select {wraps}, {wrapped}, {remainder}"))
    }

    /// The low and the high half of a sum, a difference or a product.
    fn extended(&mut self, op: Op, left: &Value, right: &Value) -> Result<[Value; 2]> {
        let (ty, truth) = (&left.ty, &left.ty.with_scalar(Type::Bool));
        if let Op::UMulExtended | Op::SMulExtended = op {
            let signed = op == Op::SMulExtended;
            let factors = [Argument::of(left, signed)?, Argument::of(right, signed)?];
            return Ok([
                self.apply(ty, "mul", left, right),
                self.call("mul_hi", ty, &factors)?,
            ]);
        }
        let low = self.apply(
            ty,
            if op == Op::IAddCarry { "add" } else { "sub" },
            left,
            right,
        );
        let carry = self.apply(
            truth,
            "icmp ult",
            if op == Op::IAddCarry { &low } else { left },
            right,
        );
        Ok([low, self.resize(&carry, ty, false)])
    }

    fn bit_cast(&mut self, value: &Value, to: &Type) -> Value {
        match (&value.ty, to) {
            (Type::Pointer(space, _), Type::Pointer(_, pointee)) => {
                Type::Pointer(*space, *pointee).value(&value.text)
            }
            (Type::Pointer(..), _) => {
                let address = self.cast("ptrtoint", value, &LONG);
                self.cast("bitcast", &address, to)
            }
            (_, Type::Pointer(..)) => {
                let address = self.cast("bitcast", value, &LONG);
                self.cast("inttoptr", &address, to)
            }
            _ => self.cast("bitcast", value, to),
        }
    }

    fn convert(
        &mut self,
        instruction: &Instruction<'_>,
        to: &Type,
        from_signed: bool,
        to_signed: bool,
    ) -> Result<Value> {
        let value = self.operand(instruction, 0)?;
        let saturates = matches!(instruction.op, Op::SatConvertSToU | Op::SatConvertUToS)
            || self.has(instruction.id, Decoration::SaturatedConversion);
        let rounding = self.decoration(instruction.id, Decoration::FPRoundingMode);
        if saturates || rounding.is_some() {
            let name = format!(
                "convert_{}{}{}",
                to.name(to_signed).unwrap_or_default(),
                if saturates { "_sat" } else { "" },
                rounding.map_or(Ok(""), rounding_suffix)?
            );
            return self.call(&name, to, &[Argument::of(&value, from_signed)?]);
        }
        let operator = match instruction.op {
            Op::ConvertFToU => "fptoui",
            Op::ConvertFToS => "fptosi",
            Op::ConvertUToF => "uitofp",
            Op::ConvertSToF => "sitofp",
            Op::FConvert if to.bits() < value.ty.bits() => "fptrunc",
            Op::FConvert => "fpext",
            _ => return Ok(self.resize(&value, to, from_signed)),
        };
        Ok(self.cast(operator, &value, to))
    }
}

/// Whether a conversion's operand and result are signed.
fn conversion_signs(op: Op) -> Option<(bool, bool)> {
    match op {
        Op::ConvertFToS | Op::ConvertSToF | Op::SConvert | Op::FConvert => Some((true, true)),
        Op::ConvertFToU | Op::ConvertUToF | Op::UConvert => Some((false, false)),
        Op::SatConvertSToU => Some((true, false)),
        Op::SatConvertUToS => Some((false, true)),
        _ => None,
    }
}

fn binary_operator(op: Op) -> Option<&'static str> {
    Some(match op {
        Op::IAdd => "add",
        Op::ISub => "sub",
        Op::IMul => "mul",
        Op::UDiv => "udiv",
        Op::SDiv => "sdiv",
        Op::UMod => "urem",
        Op::SRem => "srem",
        Op::FAdd => "fadd",
        Op::FSub => "fsub",
        Op::FMul => "fmul",
        Op::FDiv => "fdiv",
        Op::FRem => "frem",
        Op::ShiftLeftLogical => "shl",
        Op::ShiftRightLogical => "lshr",
        Op::ShiftRightArithmetic => "ashr",
        Op::BitwiseAnd | Op::LogicalAnd => "and",
        Op::BitwiseOr | Op::LogicalOr => "or",
        Op::BitwiseXor => "xor",
        Op::IEqual | Op::LogicalEqual | Op::PtrEqual => "icmp eq",
        Op::INotEqual | Op::LogicalNotEqual | Op::PtrNotEqual => "icmp ne",
        Op::UGreaterThan => "icmp ugt",
        Op::SGreaterThan => "icmp sgt",
        Op::UGreaterThanEqual => "icmp uge",
        Op::SGreaterThanEqual => "icmp sge",
        Op::ULessThan => "icmp ult",
        Op::SLessThan => "icmp slt",
        Op::ULessThanEqual => "icmp ule",
        Op::SLessThanEqual => "icmp sle",
        Op::FOrdEqual => "fcmp oeq",
        Op::FUnordEqual => "fcmp ueq",
        Op::FOrdNotEqual | Op::LessOrGreater => "fcmp one",
        Op::FUnordNotEqual => "fcmp une",
        Op::FOrdLessThan => "fcmp olt",
        Op::FUnordLessThan => "fcmp ult",
        Op::FOrdGreaterThan => "fcmp ogt",
        Op::FUnordGreaterThan => "fcmp ugt",
        Op::FOrdLessThanEqual => "fcmp ole",
        Op::FUnordLessThanEqual => "fcmp ule",
        Op::FOrdGreaterThanEqual => "fcmp oge",
        Op::FUnordGreaterThanEqual => "fcmp uge",
        Op::Ordered => "fcmp ord",
        Op::Unordered => "fcmp uno",
        _ => return None,
    })
}
