//! Adds instructions. Those whose operands are constants fold.

use std::ffi::c_char;

use llvm_sys::LLVMIntPredicate;
use llvm_sys::core::*;
use llvm_sys::prelude::*;

use super::symbol::SPIR_FUNCTION;
use super::{Block, Type, TypeKind, Value};

const UNNAMED: *const c_char = c"".as_ptr();

pub struct Builder {
    /// The instruction that it adds before, or the block that it adds to.
    place: Value,
}

impl Builder {
    /// What this adds has the source line of `instruction`.
    pub fn before(instruction: Value) -> Self {
        Self { place: instruction }
    }

    pub fn at_end(block: Block) -> Self {
        Self { place: block.0 }
    }

    /// LLVM's builder lives only for one instruction, as it would not notice its place being erased.
    #[track_caller]
    fn add(&self, operands: &[Value], build: impl FnOnce(LLVMBuilderRef) -> LLVMValueRef) -> Value {
        let is_before = self.place.is_instruction();
        let block = match is_before {
            true => Block::of(self.place),
            false => Block(self.place),
        };
        block.function().will_use(operands);
        let builder = ffi!(LLVMCreateBuilderInContext(self.place.ty().context()));
        match is_before {
            true => ffi!(LLVMPositionBuilderBefore(builder, self.place.raw())),
            false => ffi!(LLVMPositionBuilderAtEnd(builder, block.raw())),
        }
        let built = build(builder);
        ffi!(LLVMDisposeBuilder(builder));
        ffi!(Value::of(built))
    }

    pub fn call(&self, function: Value, arguments: &[Value]) -> Value {
        let wanted = function.parameters().into_iter().map(Value::ty);
        let given = arguments.iter().map(|argument| argument.ty());
        assert!(wanted.eq(given), "a call suits '{}'", function.name());
        let mut raw: Vec<_> = arguments.iter().map(|argument| argument.raw()).collect();
        let (signature, count) = (function.content_type().raw(), raw.len() as u32);
        let call = self.add(&[arguments, &[function]].concat(), |builder| {
            let (callee, start) = (function.raw(), raw.as_mut_ptr());
            ffi!(LLVMBuildCall2(
                builder, signature, callee, start, count, UNNAMED
            ))
        });
        ffi!(LLVMSetInstructionCallConv(call.raw(), SPIR_FUNCTION));
        call
    }

    /// Of two integers or two pointers.
    pub fn equal(&self, left: Value, right: Value) -> Value {
        self.compare(LLVMIntPredicate::LLVMIntEQ, left, right)
    }

    /// Of two unsigned integers.
    pub fn below(&self, left: Value, right: Value) -> Value {
        self.compare(LLVMIntPredicate::LLVMIntULT, left, right)
    }

    fn compare(&self, predicate: LLVMIntPredicate, left: Value, right: Value) -> Value {
        assert!(left.ty() == right.ty() && (left.ty().is_integer() || left.ty().is_pointer()));
        self.add(&[left, right], |builder| {
            ffi!(LLVMBuildICmp(
                builder,
                predicate,
                left.raw(),
                right.raw(),
                UNNAMED
            ))
        })
    }

    /// The result that is paired with a case equal to `key`, or else `default`.
    pub fn choose(
        &self,
        key: Value,
        cases: impl IntoIterator<Item = (Value, Value)>,
        default: Value,
    ) -> Value {
        (cases.into_iter()).fold(default, |otherwise, (case, result)| {
            self.select(self.equal(key, case), result, otherwise)
        })
    }

    pub fn select(&self, condition: Value, then: Value, otherwise: Value) -> Value {
        assert!(condition.ty() == self.integer(1) && then.ty() == otherwise.ty());
        let operands = [condition, then, otherwise];
        let [condition, then, otherwise] = operands.map(Value::raw);
        self.add(&operands, |builder| {
            ffi!(LLVMBuildSelect(
                builder, condition, then, otherwise, UNNAMED
            ))
        })
    }

    /// Of two integers. It wraps around.
    pub fn sum(&self, left: Value, right: Value) -> Value {
        assert!(left.ty() == right.ty() && left.ty().is_integer());
        self.add(&[left, right], |builder| {
            ffi!(LLVMBuildAdd(builder, left.raw(), right.raw(), UNNAMED))
        })
    }

    /// The bits of a number or a vector as another of the same size.
    pub fn reinterpret(&self, value: Value, to: Type) -> Value {
        let bits = |ty: Type| ty.bits() * ty.lanes().1;
        assert!(bits(to) != 0 && bits(to) == bits(value.ty()));
        self.add(&[value], |builder| {
            ffi!(LLVMBuildBitCast(builder, value.raw(), to.raw(), UNNAMED))
        })
    }

    /// It has no operands yet.
    pub fn phi(&self, ty: Type) -> Value {
        self.add(&[], |builder| {
            ffi!(LLVMBuildPhi(builder, ty.raw_sized(), UNNAMED))
        })
    }

    /// A private array.
    pub fn allocate(&self, element: Type, count: u64) -> Value {
        let array = ffi!(LLVMArrayType2(element.raw_sized(), count));
        self.add(&[], |builder| {
            ffi!(LLVMBuildAlloca(builder, array, UNNAMED))
        })
    }

    pub fn offset(&self, pointer: Value, bytes: u64) -> Value {
        self.element(pointer, self.integer(8), self.integer(64).constant(bytes))
    }

    /// The address of an element in an array of `ty` that starts at `pointer`.
    pub fn element(&self, pointer: Value, ty: Type, index: Value) -> Value {
        assert!(pointer.ty().is_pointer() && index.ty().is_integer());
        self.add(&[pointer, index], |builder| {
            ffi!(LLVMBuildInBoundsGEP2(
                builder,
                ty.raw_sized(),
                pointer.raw(),
                &mut index.raw(),
                1,
                UNNAMED
            ))
        })
    }

    /// To a pointer in another address space, or to an integer.
    pub fn cast_pointer(&self, pointer: Value, to: Type) -> Value {
        assert!(pointer.ty().is_pointer() && (to.is_pointer() || to.is_integer()));
        self.add(&[pointer], |builder| {
            ffi!(LLVMBuildPointerCast(
                builder,
                pointer.raw(),
                to.raw(),
                UNNAMED
            ))
        })
    }

    /// Extends or truncates an integer. A value that has the type already stays as it is.
    pub fn resize(&self, value: Value, to: Type, signed: bool) -> Value {
        if value.ty() == to {
            return value;
        }
        assert!(value.ty().is_integer() && to.is_integer());
        self.add(&[value], |builder| {
            ffi!(LLVMBuildIntCast2(
                builder,
                value.raw(),
                to.raw(),
                signed.into(),
                UNNAMED
            ))
        })
    }

    pub fn lane(&self, vector: Value, lane: u32) -> Value {
        let lane = self.lane_index(vector, lane);
        self.add(&[vector], |builder| {
            ffi!(LLVMBuildExtractElement(
                builder,
                vector.raw(),
                lane,
                UNNAMED
            ))
        })
    }

    pub fn with_lane(&self, vector: Value, lane: u32, value: Value) -> Value {
        assert_eq!(vector.ty().lane(), value.ty());
        let lane = self.lane_index(vector, lane);
        self.add(&[vector, value], |builder| {
            ffi!(LLVMBuildInsertElement(
                builder,
                vector.raw(),
                value.raw(),
                lane,
                UNNAMED
            ))
        })
    }

    pub fn load(&self, ty: Type, pointer: Value, alignment: u32) -> Value {
        assert!(pointer.ty().is_pointer() && alignment.is_power_of_two());
        let load = self.add(&[pointer], |builder| {
            ffi!(LLVMBuildLoad2(
                builder,
                ty.raw_sized(),
                pointer.raw(),
                UNNAMED
            ))
        });
        ffi!(LLVMSetAlignment(load.raw(), alignment));
        load
    }

    pub fn store(&self, value: Value, pointer: Value, alignment: u32) -> Value {
        assert!(value.ty().is_sized() && pointer.ty().is_pointer() && alignment.is_power_of_two());
        let store = self.add(&[value, pointer], |builder| {
            ffi!(LLVMBuildStore(builder, value.raw(), pointer.raw()))
        });
        ffi!(LLVMSetAlignment(store.raw(), alignment));
        store
    }

    pub fn branch(self, condition: Value, then: Block, otherwise: Block) {
        self.add(&[condition, then.0, otherwise.0], |builder| {
            ffi!(LLVMBuildCondBr(
                builder,
                condition.raw(),
                then.raw(),
                otherwise.raw()
            ))
        });
    }

    pub fn give(self, result: Value) {
        self.add(&[result], |builder| {
            ffi!(LLVMBuildRet(builder, result.raw()))
        });
    }

    fn lane_index(&self, vector: Value, lane: u32) -> LLVMValueRef {
        assert!(matches!(vector.ty().kind(), TypeKind::Vector { lanes, .. } if lane < lanes));
        self.integer(32).constant(lane.into()).raw()
    }

    fn integer(&self, bits: u32) -> Type {
        ffi!(Type::of(LLVMIntTypeInContext(
            self.place.ty().context(),
            bits
        )))
    }
}
