//! Imports an instruction or a constant expression.

use clast_backend::Error;
use clast_backend::ir::{Builder, Field, Op, Scalar, Size, Space, Spv, Type, Value, Values};
use llvm_sys::LLVMOpcode::*;
use smallvec::smallvec;

use super::integer::{Int, comparison};
use super::{Importer, Node, Ty, types};
use crate::llvm::TypeKind;

impl Importer<'_, '_> {
    pub(super) fn instruction(&mut self, node: Node) -> Result<Values, Error> {
        let ty = node.ty();
        let opcode = node.opcode().expect("an instruction has an opcode");
        match opcode {
            LLVMAdd | LLVMSub | LLVMMul | LLVMUDiv | LLVMSDiv | LLVMURem | LLVMSRem | LLVMShl
            | LLVMLShr | LLVMAShr | LLVMAnd | LLVMOr | LLVMXor => {
                let (x, y) = (self.ints(node.operand(0))?, self.ints(node.operand(1))?);
                let mut values = Values::new();
                for (x, y) in x.iter().zip(&y) {
                    values.extend(x.binary(&mut self.b, opcode, y)?.limbs);
                }
                Ok(values)
            }
            LLVMFNeg | LLVMFAdd | LLVMFSub | LLVMFMul | LLVMFDiv => {
                self.float_arithmetic(node, opcode)
            }
            LLVMFCmp => self.float_comparison(node),
            LLVMFPToUI | LLVMFPToSI | LLVMUIToFP | LLVMSIToFP | LLVMFPTrunc | LLVMFPExt => {
                self.float_conversion(node, opcode)
            }
            LLVMICmp => self.integer_comparison(node),
            LLVMTrunc | LLVMZExt => {
                self.map_ints(node.operand(0), |b, x| x.resize(b, ty.bits()).limbs)
            }
            LLVMSExt => self.map_ints(node.operand(0), |b, x| x.resize_signed(b, ty.bits()).limbs),
            LLVMPtrToInt | LLVMPtrToAddr => {
                let mut values = Values::new();
                for pointer in self.value(node.operand(0))? {
                    let address = Int::of(self.b.op(Op::Expose, &[pointer], Scalar::I64));
                    values.extend(address.resize(&mut self.b, ty.bits()).limbs);
                }
                Ok(values)
            }
            LLVMIntToPtr if let Some(pointer) = self.member_pointer(node, node.operand(0)) => {
                Ok(smallvec::smallvec![pointer])
            }
            LLVMIntToPtr => {
                let op = Op::FromAddress(types::space(ty)?);
                self.map_ints(node.operand(0), |b, x| {
                    let address = x.resize(b, 64).limbs;
                    [b.op(op, &address, Scalar::Pointer)]
                })
            }
            // An address shows its own space, so a cast between spaces changes nothing.
            LLVMAddrSpaceCast | LLVMFreeze => self.value(node.operand(0)),
            LLVMBitCast => {
                let values = self.value(node.operand(0))?;
                let fields = self.pack(&values, node.operand(0).ty())?;
                self.unpack(&fields, ty)
            }
            LLVMSelect => {
                let conditions = self.value(node.operand(0))?;
                let (x, y) = (self.value(node.operand(1))?, self.value(node.operand(2))?);
                let per_lane = x.len() / conditions.len();
                let pick = |index: usize| {
                    self.b
                        .select(conditions[index / per_lane], x[index], y[index])
                };
                Ok((0..x.len()).map(pick).collect())
            }
            LLVMExtractElement | LLVMInsertElement => self.lane_access(node),
            LLVMShuffleVector => {
                let mut lanes = self.value(node.operand(0))?;
                lanes.extend(self.value(node.operand(1))?);
                let scalars = types::scalars(ty.lane())?;
                let mut values = Values::new();
                for lane in node.shuffle_mask() {
                    values.extend(scalars.iter().enumerate().map(|(limb, &scalar)| {
                        lane.map_or(Value::Const(scalar, 0), |lane| {
                            lanes[lane * scalars.len() + limb]
                        })
                    }));
                }
                Ok(values)
            }
            LLVMExtractValue | LLVMInsertValue => {
                let mut values = self.value(node.operand(0))?;
                let start = types::member_position(node.operand(0).ty(), &node.indices())?;
                if opcode == LLVMExtractValue {
                    return Ok(values[start..][..types::scalars(ty)?.len()].into());
                }
                let member = self.value(node.operand(1))?;
                values[start..][..member.len()].copy_from_slice(&member);
                Ok(values)
            }
            LLVMAlloca => Ok(smallvec![self.private_variable(node)?]),
            LLVMGetElementPtr => Ok(smallvec![self.element_pointer(node)?]),
            LLVMLoad | LLVMStore if !node.is_atomic() => self.plain_access(node),
            LLVMLoad | LLVMStore | LLVMFence | LLVMAtomicRMW | LLVMAtomicCmpXchg => {
                self.atomic_instruction(node, opcode)
            }
            LLVMCall => self.call(node),
            _ => Err(Error::unsupported(format!("the instruction `{node}`"))),
        }
    }

    pub(super) fn map_ints<R: IntoIterator<Item = Value>>(
        &mut self,
        node: Node,
        mut lane: impl FnMut(&mut Builder, &Int) -> R,
    ) -> Result<Values, Error> {
        let lanes = self.ints(node)?;
        Ok(lanes.iter().flat_map(|x| lane(&mut self.b, x)).collect())
    }

    /// The bits of a number, a pointer or a vector.
    pub(super) fn pack(&mut self, values: &[Value], ty: Ty) -> Result<Vec<Field>, Error> {
        let field = |(&value, bits): (&Value, u32)| {
            let value = match value.scalar() {
                Scalar::Pointer => self.b.op(Op::Expose, &[value], Scalar::I64),
                _ => self.b.bits_of(value),
            };
            Field { value, bits }
        };
        Ok(values.iter().zip(types::widths(ty)?).map(field).collect())
    }

    /// The number, pointer or vector that has these bits.
    pub(super) fn unpack(&mut self, fields: &[Field], ty: Ty) -> Result<Values, Error> {
        let pieces = self.b.repack(fields, types::widths(ty)?);
        let value = |(piece, scalar): (Value, Scalar)| match scalar {
            Scalar::Pointer => Ok(self
                .b
                .op(Op::FromAddress(types::space(ty)?), &[piece], scalar)),
            _ => Ok(self.b.bitcast(piece, scalar)),
        };
        pieces
            .into_iter()
            .zip(types::scalars(ty)?)
            .map(value)
            .collect()
    }

    fn integer_comparison(&mut self, node: Node) -> Result<Values, Error> {
        let op = comparison(node.int_predicate());
        let (x, y) = (node.operand(0), node.operand(1));
        if matches!(x.ty().lane().kind(), TypeKind::Pointer(_)) {
            let pairs = self.value(x)?.into_iter().zip(self.value(y)?);
            return Ok(pairs.map(|(x, y)| self.b.compare(op, x, y)).collect());
        }
        let pairs = self.ints(x)?.into_iter().zip(self.ints(y)?);
        Ok(pairs.map(|(x, y)| x.compare(&mut self.b, op, &y)).collect())
    }

    fn lane_access(&mut self, node: Node) -> Result<Values, Error> {
        let mut vector = self.value(node.operand(0))?;
        let limbs = vector.len() / node.operand(0).ty().count() as usize;
        let inserts = node.is(LLVMInsertElement);
        let index = self.ints(node.operand(if inserts { 2 } else { 1 }))?;
        let index = index[0].resize(&mut self.b, 32).limbs[0];
        let mut lane = match inserts {
            true => self.value(node.operand(1))?,
            false => vector[..limbs].into(),
        };
        for (number, held) in (0..).zip(vector.chunks_mut(limbs)) {
            let hit = self.b.compare(Spv::IEqual, index, Value::u32(number));
            for (held, lane) in held.iter_mut().zip(&mut lane) {
                let (to, from) = if inserts { (held, lane) } else { (lane, held) };
                *to = self.b.select(hit, *from, *to);
            }
        }
        Ok(if inserts { vector } else { lane })
    }

    fn call(&mut self, node: Node) -> Result<Values, Error> {
        let callee = node.callee().filter(|callee| callee.is_function());
        let callee = callee.ok_or_else(|| Error::unsupported("a call of what is no function"))?;
        if callee.is_declaration() {
            let name = callee.name();
            return match callee.is_intrinsic() {
                true => self.intrinsic(node, &name),
                false => self.primitive(node, &name),
            };
        }
        if callee.content_type() != node.called_type() {
            let name = callee.name();
            return Err(Error::unsupported(format!(
                "a call that does not match the definition of `{name}`"
            )));
        }
        let mut args = Values::new();
        for (index, arg) in node.arguments().into_iter().enumerate() {
            match callee.copied_type(index) {
                Some(ty) => {
                    let size = self.shared.source.size_of(ty);
                    let align = node.argument_alignment(index).unwrap_or(1);
                    let own_align = align.max(self.shared.source.natural_alignment(ty));
                    let copy = self.variable(Space::Private, Size::Fixed(size), own_align);
                    self.copy_argument(copy, arg, size, align)?;
                    args.push(copy);
                }
                None => args.extend(self.value(arg)?),
            }
        }
        let results: Vec<Type> = types::scalars(node.ty())?
            .into_iter()
            .map(Type::from)
            .collect();
        let callee = self.shared.function_id(callee);
        Ok(self.b.push(Op::Call(callee), &args, &results))
    }
}
