//! Emits float arithmetic so that the driver keeps to IEEE 754.
//!
//! The execution modes for special values and denormals cover the operators, but not every
//! function. Such a function gets an `FPFastMathMode` decoration where the device has those.
//! Elsewhere, further instructions correct its result.

use rspirv::spirv::{BuiltIn, Capability, Decoration, FPFastMathMode, Word};

use super::function::FunctionEmitter;
use crate::ir::{Glsl, Scalar, Spv, Type, Value};

impl FunctionEmitter<'_, '_> {
    /// An operator that the driver must neither fuse nor rearrange.
    pub fn exact(&mut self, op: Spv, ty: Type, operands: &[Word]) -> Word {
        let id = self.compute(op, ty, operands);
        self.e.w.decorate(id, Decoration::NoContraction, None);
        id
    }

    /// A division in which the driver cannot find either operand to be constant.
    pub fn divide_unknowns(&mut self, args: &[Value], ty: Type) -> Word {
        let groups = [
            self.built_in(BuiltIn::NumWorkgroups, Some(0)),
            self.e.w.u32(0),
        ];
        let never = self.compute(Spv::IEqual, Scalar::Bool, &groups);
        let other = self.e.w.constant(ty.scalar, 1 << (ty.scalar.bits() - 2));
        let known = self.values(args);
        let hide = |operand: Word| self.compute(Spv::Select, ty, &[never, other, operand]);
        let operands: Vec<Word> = known.into_iter().map(hide).collect();
        self.exact(Spv::FDiv, ty, &operands)
    }

    /// Whether an `FPFastMathMode` decoration can make a function keep to IEEE 754, where the
    /// execution modes do not. NVIDIA's driver must get none: it then ignores `NoContraction` in
    /// the whole shader.
    fn can_state_rules(&self) -> bool {
        let target = self.e.target;
        target.float_controls2 && !target.quirks.applies_float_modes_everywhere
    }

    /// Gives the instruction `id` that decoration, and tells whether it could.
    pub fn keep_special_values(&mut self, id: Word) -> bool {
        let can = self.can_state_rules();
        if can {
            self.e.w.require(Capability::FloatControls2);
            let none = FPFastMathMode::NONE.bits();
            (self.e.w).decorate(id, Decoration::FPFastMathMode, Some(none));
        }
        can
    }

    /// `a * b + c`, in the quickest way that rounds once or twice.
    pub fn multiply_add(&mut self, args: &[Value], ty: Type) -> Word {
        if self.e.target.quirks.fuses_fma || self.can_state_rules() {
            return self.strict(Glsl::Fma, args, ty);
        }
        let operands = self.values(args);
        let product = self.exact(Spv::FMul, ty, &operands[..2]);
        self.exact(Spv::FAdd, ty, &[product, operands[2]])
    }

    pub fn float_function(&mut self, op: Glsl, args: &[Value], ty: Type) -> Word {
        let target = self.e.target;
        let (bits, quirks) = (ty.scalar.bits(), target.quirks);
        let support = target.float(bits);
        let is_uncovered = !quirks.applies_float_modes_everywhere;
        let compares = is_uncovered
            && !target.float_controls2
            && support.is_some_and(|float| float.special_value_preserve);
        // A comparison may take a denormal for zero, and a selection then hands it on as it is.
        let leaks_denormals = (quirks.min_max_leak_denormals && bits >= 32)
            || (compares && !target.keeps_denormals(bits));
        let result = match op {
            Glsl::Fma if support.is_some_and(|float| float.fma) && !quirks.fuses_fma => {
                self.e.w.require(Capability::FMAKHR);
                let operands = self.values(args);
                let id = self.compute(Spv::FmaKHR, ty, &operands);
                self.forbid_contraction(id)
            }
            Glsl::NMin | Glsl::NMax if compares => self.extreme(op, args, ty),
            _ => self.strict(op, args, ty),
        };
        match op {
            Glsl::NMin | Glsl::NMax if leaks_denormals => self.flush(result, ty),
            Glsl::Floor | Glsl::Ceil
                if is_uncovered && support.is_some_and(|float| float.denorm_preserve) =>
            {
                self.round_denormal(op, args[0], result, ty)
            }
            _ => result,
        }
    }

    fn strict(&mut self, op: Glsl, args: &[Value], ty: Type) -> Word {
        let id = self.glsl(op, args, ty);
        if op == Glsl::Fma {
            return self.forbid_contraction(id);
        }
        self.keep_special_values(id);
        id
    }

    /// An instruction cannot have both `NoContraction` and `FPFastMathMode`. The latter forbids
    /// contraction too, so it is preferred.
    fn forbid_contraction(&mut self, id: Word) -> Word {
        if !self.keep_special_values(id) {
            self.e.w.decorate(id, Decoration::NoContraction, None);
        }
        id
    }

    /// `NMin` or `NMax`, of instructions that keep NaNs.
    fn extreme(&mut self, op: Glsl, args: &[Value], ty: Type) -> Word {
        let (x, y) = (self.value(args[0]), self.value(args[1]));
        let order = if op == Glsl::NMin { [y, x] } else { [x, y] };
        let is_beaten = self.compute(Spv::FOrdLessThan, Scalar::Bool, &order);
        let is_nan = self.compute(Spv::IsNan, Scalar::Bool, &[x]);
        let takes_y = self.compute(Spv::LogicalOr, Scalar::Bool, &[is_beaten, is_nan]);
        self.compute(Spv::Select, ty, &[takes_y, y, x])
    }

    /// Corrects a `Floor` or `Ceil` that took a denormal for zero, and so went the wrong way.
    fn round_denormal(&mut self, op: Glsl, x: Value, rounded: Word, ty: Type) -> Word {
        let x = self.value(x);
        let one: u64 = match ty.scalar {
            Scalar::F16 => 0x3c00,
            Scalar::F32 => 1f32.to_bits().into(),
            _ => 1f64.to_bits(),
        };
        let (order, bits) = match op {
            Glsl::Floor => ([x, rounded], one | 1 << (ty.scalar.bits() - 1)),
            _ => ([rounded, x], one),
        };
        let is_wrong = self.compute(Spv::FOrdLessThan, Scalar::Bool, &order);
        let right = self.value(Value::Const(ty.scalar, bits));
        self.compute(Spv::Select, ty, &[is_wrong, right, rounded])
    }

    /// Makes a zero of a scalar that the device compares equal to zero.
    fn flush(&mut self, value: Word, ty: Type) -> Word {
        let zero = self.value(Value::Const(ty.scalar, 0));
        let is_zero = self.compute(Spv::FOrdEqual, Scalar::Bool, &[value, zero]);
        let signed_zero = self.exact(Spv::FMul, ty, &[value, zero]);
        self.compute(Spv::Select, ty, &[is_zero, signed_zero, value])
    }
}
