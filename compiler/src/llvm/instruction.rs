//! LLVM's instructions.

use std::slice;

use clast_backend::Location;
use llvm_sys::core::*;
use llvm_sys::{
    LLVMAtomicOrdering, LLVMAtomicRMWBinOp, LLVMFastMathFlags, LLVMIntPredicate, LLVMRealPredicate,
};

use super::handle::Kind;
use super::symbol::{attribute_kind, metadata_kind};
use super::value::text;
use super::{Block, Opcode, Place, Type, Value};

unsafe extern "C" {
    fn clast_forbid_contraction(instruction: llvm_sys::prelude::LLVMValueRef);
}

const ATOMIC_OR_NOT: &[Kind] = &[
    LLVMIsALoadInst,
    LLVMIsAStoreInst,
    LLVMIsAAtomicRMWInst,
    LLVMIsAAtomicCmpXchgInst,
];

/// Instructions, and constants made of others.
impl Value {
    pub fn operand(self, index: usize) -> Self {
        assert!(index < self.operand_count());
        ffi!(Self::of(LLVMGetOperand(self.raw(), index as u32)))
    }

    pub fn operands(self) -> Vec<Self> {
        (0..self.operand_count())
            .map(|index| self.operand(index))
            .collect()
    }

    fn operand_count(self) -> usize {
        ffi!(LLVMGetNumOperands(self.raw_as(&[LLVMIsAUser]))) as usize
    }

    /// Of an instruction.
    pub fn replace_operand(self, old: Self, new: Self) {
        assert_eq!(old.ty(), new.ty());
        self.parent_function().will_use(&[new]);
        for (index, operand) in self.operands().into_iter().enumerate() {
            if operand == old {
                ffi!(LLVMSetOperand(self.raw(), index as u32, new.raw()));
            }
        }
    }

    /// Puts `with` in the place of an instruction.
    pub fn replace(self, with: Self) {
        self.replace_uses(with);
        self.erase();
    }

    pub fn parent_function(self) -> Self {
        Block::of(self).function()
    }

    /// What a call calls; `None` for any other value.
    pub fn callee(self) -> Option<Self> {
        self.is(Opcode::LLVMCall)
            .then(|| ffi!(Self::of(LLVMGetCalledValue(self.raw()))))
    }

    /// Of a call.
    pub fn arguments(self) -> Vec<Self> {
        let count = ffi!(LLVMGetNumArgOperands(self.raw_as(&[LLVMIsACallInst]))) as usize;
        (0..count).map(|index| self.operand(index)).collect()
    }

    /// The type of what an `alloca` holds.
    pub fn allocated_type(self) -> Type {
        ffi!(Type::of(LLVMGetAllocatedType(
            self.raw_as(&[LLVMIsAAllocaInst])
        )))
    }

    /// The function type that a call expects.
    pub fn called_type(self) -> Type {
        ffi!(Type::of(LLVMGetCalledFunctionType(
            self.raw_as(&[LLVMIsACallInst])
        )))
    }

    pub fn remove_call_attribute(self, place: Place, name: &str) {
        ffi!(LLVMRemoveCallSiteEnumAttribute(
            self.raw_as(&[LLVMIsACallInst]),
            place.index(),
            attribute_kind(name)
        ));
    }

    /// Whether a division may be approximate.
    pub fn allows_approximation(self) -> bool {
        self.has_fast_math_flag(
            llvm_sys::LLVMFastMathAllowReciprocal | llvm_sys::LLVMFastMathApproxFunc,
        )
    }

    /// The source line of an instruction, a function or a variable.
    pub fn location(self) -> Option<Location> {
        if !self.is_a(&[LLVMIsAInstruction, LLVMIsAFunction, LLVMIsAGlobalVariable]) {
            return None;
        }
        let line = ffi!(LLVMGetDebugLocLine(self.raw()));
        let column = match self.is_instruction() {
            true => ffi!(LLVMGetDebugLocColumn(self.raw())),
            false => 0,
        };
        let mut length = 0;
        let start = ffi!(LLVMGetDebugLocFilename(self.raw(), &mut length));
        let file = ffi!(text(start, length as usize));
        (line != 0).then_some(Location { file, line, column })
    }

    /// Of a conversion of an unsigned integer to a float, or to a wider integer.
    pub fn has_non_negative_operand(self) -> bool {
        self.is_a(&[LLVMIsAUIToFPInst, LLVMIsAZExtInst]) && ffi!(LLVMGetNNeg(self.raw())) != 0
    }

    /// Whether it is a sum, a product or a left shift that is known to fit its type. An `or` of
    /// separate bits counts as such a sum.
    pub fn cannot_overflow(self, is_signed: bool) -> bool {
        use Opcode::{LLVMAdd, LLVMMul, LLVMOr, LLVMShl};
        0 != match self.opcode().filter(|_| self.is_instruction()) {
            Some(LLVMOr) => ffi!(LLVMGetIsDisjoint(self.raw())),
            Some(LLVMAdd | LLVMMul | LLVMShl) if is_signed => ffi!(LLVMGetNSW(self.raw())),
            Some(LLVMAdd | LLVMMul | LLVMShl) => ffi!(LLVMGetNUW(self.raw())),
            _ => 0,
        }
    }

    pub fn has_fast_math_flag(self, flags: LLVMFastMathFlags) -> bool {
        self.is_instruction()
            && ffi!(LLVMCanValueUseFastMathFlags(self.raw())) != 0
            && ffi!(LLVMGetFastMathFlags(self.raw())) & flags != 0
    }

    /// Keeps an operation on floats from fusing with another. Any other value stays as it is.
    pub fn forbid_contraction(self) {
        let flag = llvm_sys::LLVMFastMathAllowContract;
        if self.has_fast_math_flag(flag) {
            ffi!(clast_forbid_contraction(self.raw()));
        }
    }

    /// Of one of a call's arguments.
    pub fn argument_alignment(self, index: usize) -> Option<u32> {
        let (place, kind) = (Place::Parameter(index).index(), attribute_kind("align"));
        let attribute = ffi!(LLVMGetCallSiteEnumAttribute(
            self.raw_as(&[LLVMIsACallInst]),
            place,
            kind
        ));
        (!attribute.is_null()).then(|| ffi!(LLVMGetEnumAttributeValue(attribute)) as u32)
    }

    pub fn int_predicate(self) -> LLVMIntPredicate {
        ffi!(LLVMGetICmpPredicate(self.raw_as(&[LLVMIsAICmpInst])))
    }

    pub fn real_predicate(self) -> LLVMRealPredicate {
        ffi!(LLVMGetFCmpPredicate(self.raw_as(&[LLVMIsAFCmpInst])))
    }

    /// Of an `extractvalue` or an `insertvalue`.
    pub fn indices(self) -> Vec<u32> {
        let count = ffi!(LLVMGetNumIndices(
            self.raw_as(&[LLVMIsAExtractValueInst, LLVMIsAInsertValueInst])
        )) as usize;
        ffi!(slice::from_raw_parts(LLVMGetIndices(self.raw()), count)).to_vec()
    }

    /// A shuffle's lanes; `None` is poison.
    pub fn shuffle_mask(self) -> Vec<Option<usize>> {
        (0..ffi!(LLVMGetNumMaskElements(
            self.raw_as(&[LLVMIsAShuffleVectorInst])
        )))
            .map(|lane| ffi!(LLVMGetMaskValue(self.raw(), lane)).try_into().ok())
            .collect()
    }
}

/// Instructions on memory.
impl Value {
    /// Of an access, an `alloca` or a variable.
    pub fn alignment(self) -> u32 {
        assert!(self.is_a(ATOMIC_OR_NOT) || self.is_a(&[LLVMIsAAllocaInst, LLVMIsAGlobalVariable]));
        ffi!(LLVMGetAlignment(self.raw()))
    }

    /// The type that a `getelementptr` steps over.
    pub fn source_type(self) -> Type {
        assert!(self.is(Opcode::LLVMGetElementPtr));
        ffi!(Type::of(LLVMGetGEPSourceElementType(self.raw())))
    }

    pub fn is_volatile(self) -> bool {
        ffi!(LLVMGetVolatile(self.raw_as(ATOMIC_OR_NOT))) != 0
    }

    pub fn set_volatile(self, is_volatile: bool) {
        ffi!(LLVMSetVolatile(
            self.raw_as(ATOMIC_OR_NOT),
            is_volatile.into()
        ));
    }

    pub fn is_atomic(self) -> bool {
        self.ordering() != LLVMAtomicOrdering::LLVMAtomicOrderingNotAtomic
    }

    /// For a `cmpxchg`, that of its success.
    pub fn ordering(self) -> LLVMAtomicOrdering {
        match self.is(Opcode::LLVMAtomicCmpXchg) {
            true => ffi!(LLVMGetCmpXchgSuccessOrdering(self.raw())),
            false if self.is(Opcode::LLVMFence) => ffi!(LLVMGetOrdering(self.raw())),
            false => ffi!(LLVMGetOrdering(self.raw_as(ATOMIC_OR_NOT))),
        }
    }

    pub fn atomic_operation(self) -> LLVMAtomicRMWBinOp {
        ffi!(LLVMGetAtomicRMWBinOp(self.raw_as(&[LLVMIsAAtomicRMWInst])))
    }
}

/// Phis and terminators.
impl Value {
    /// A phi's blocks and their values.
    pub fn incoming(self) -> Vec<(Block, Self)> {
        let count = ffi!(LLVMCountIncoming(self.raw_as(&[LLVMIsAPHINode]))) as usize;
        let block = |index| ffi!(Block::new(LLVMGetIncomingBlock(self.raw(), index as u32)));
        (0..count).map(block).zip(self.operands()).collect()
    }

    /// The value that leads a switch to its successor `index`, from 1.
    pub fn case_value(self, index: u32) -> Self {
        assert!(
            (1..ffi!(LLVMGetNumSuccessors(self.raw_as(&[LLVMIsASwitchInst])))).contains(&index)
        );
        ffi!(Self::of(LLVMGetSwitchCaseValue(self.raw(), index)))
    }

    /// The names of the properties in a back edge's `llvm.loop`.
    pub fn loop_properties(self) -> Vec<String> {
        let kind = metadata_kind(self, "llvm.loop");
        let node = ffi!(Self::new(LLVMGetMetadata(
            self.raw_as(&[LLVMIsAInstruction]),
            kind
        )));
        let name = |property: Self| Some(property.node_items().first()?.metadata_text());
        let items = node.map(Self::node_items).unwrap_or_default();
        items.into_iter().skip(1).filter_map(name).collect()
    }
}
