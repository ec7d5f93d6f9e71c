//! LLVM's instructions.

use std::slice;

use clast_backend::Location;
use llvm_sys::core::*;
use llvm_sys::{
    LLVMAtomicOrdering, LLVMAtomicRMWBinOp, LLVMFastMathFlags, LLVMIntPredicate, LLVMRealPredicate,
};

use super::symbol::{attribute_kind, metadata_kind};
use super::value::text;
use super::{Block, Opcode, Place, Type, Value};

unsafe extern "C" {
    fn clast_forbid_contraction(instruction: llvm_sys::prelude::LLVMValueRef);
}

/// Instructions, and constants made of others.
impl Value {
    pub fn operand(self, index: usize) -> Self {
        Self(ffi!(LLVMGetOperand(self.0, index as u32)))
    }

    pub fn operands(self) -> Vec<Self> {
        let count = ffi!(LLVMGetNumOperands(self.0)) as usize;
        (0..count).map(|index| self.operand(index)).collect()
    }

    pub fn replace_operand(self, old: Self, new: Self) {
        for (index, operand) in self.operands().into_iter().enumerate() {
            if operand == old {
                ffi!(LLVMSetOperand(self.0, index as u32, new.0));
            }
        }
    }

    /// Puts `with` in the place of an instruction.
    pub fn replace(self, with: Self) {
        self.replace_uses(with);
        self.erase();
    }

    pub fn parent_function(self) -> Self {
        Self(ffi!(LLVMGetBasicBlockParent(LLVMGetInstructionParent(
            self.0
        ))))
    }

    /// What a call calls; `None` for any other value.
    pub fn callee(self) -> Option<Self> {
        self.is(Opcode::LLVMCall)
            .then(|| Self(ffi!(LLVMGetCalledValue(self.0))))
    }

    /// Of a call.
    pub fn arguments(self) -> Vec<Self> {
        let count = ffi!(LLVMGetNumArgOperands(self.0)) as usize;
        (0..count).map(|index| self.operand(index)).collect()
    }

    /// The type of what an `alloca` holds.
    pub fn allocated_type(self) -> Type {
        Type(ffi!(LLVMGetAllocatedType(self.0)))
    }

    /// The function type that a call expects.
    pub fn called_type(self) -> Type {
        Type(ffi!(LLVMGetCalledFunctionType(self.0)))
    }

    pub fn remove_call_attribute(self, place: Place, name: &str) {
        ffi!(LLVMRemoveCallSiteEnumAttribute(
            self.0,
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
        let line = ffi!(LLVMGetDebugLocLine(self.0));
        let column = ffi!(LLVMGetDebugLocColumn(self.0));
        let mut length = 0;
        let start = ffi!(LLVMGetDebugLocFilename(self.0, &mut length));
        let file = text(start, length as usize);
        (line != 0).then_some(Location { file, line, column })
    }

    pub fn has_fast_math_flag(self, flags: LLVMFastMathFlags) -> bool {
        ffi!(LLVMCanValueUseFastMathFlags(self.0)) != 0
            && ffi!(LLVMGetFastMathFlags(self.0)) & flags != 0
    }

    /// Keeps an operation on floats from fusing with another. Any other value stays as it is.
    pub fn forbid_contraction(self) {
        let flag = llvm_sys::LLVMFastMathAllowContract;
        if self.is_instruction() && self.has_fast_math_flag(flag) {
            ffi!(clast_forbid_contraction(self.0));
        }
    }

    /// Of one of a call's arguments.
    pub fn argument_alignment(self, index: usize) -> Option<u32> {
        let (place, kind) = (Place::Parameter(index).index(), attribute_kind("align"));
        let attribute = ffi!(LLVMGetCallSiteEnumAttribute(self.0, place, kind));
        (!attribute.is_null()).then(|| ffi!(LLVMGetEnumAttributeValue(attribute)) as u32)
    }

    pub fn int_predicate(self) -> LLVMIntPredicate {
        ffi!(LLVMGetICmpPredicate(self.0))
    }

    pub fn real_predicate(self) -> LLVMRealPredicate {
        ffi!(LLVMGetFCmpPredicate(self.0))
    }

    /// Of an `extractvalue` or an `insertvalue`.
    pub fn indices(self) -> Vec<u32> {
        let count = ffi!(LLVMGetNumIndices(self.0)) as usize;
        ffi!(slice::from_raw_parts(LLVMGetIndices(self.0), count)).to_vec()
    }

    /// A shuffle's lanes; `None` is poison.
    pub fn shuffle_mask(self) -> Vec<Option<usize>> {
        (0..ffi!(LLVMGetNumMaskElements(self.0)))
            .map(|lane| ffi!(LLVMGetMaskValue(self.0, lane)).try_into().ok())
            .collect()
    }
}

/// Instructions on memory.
impl Value {
    /// Of an access, an `alloca` or a variable.
    pub fn alignment(self) -> u32 {
        ffi!(LLVMGetAlignment(self.0))
    }

    /// The type that a `getelementptr` steps over.
    pub fn source_type(self) -> Type {
        Type(ffi!(LLVMGetGEPSourceElementType(self.0)))
    }

    pub fn is_volatile(self) -> bool {
        ffi!(LLVMGetVolatile(self.0)) != 0
    }

    pub fn is_atomic(self) -> bool {
        self.ordering() != LLVMAtomicOrdering::LLVMAtomicOrderingNotAtomic
    }

    /// For a `cmpxchg`, that of its success.
    pub fn ordering(self) -> LLVMAtomicOrdering {
        match self.is(Opcode::LLVMAtomicCmpXchg) {
            true => ffi!(LLVMGetCmpXchgSuccessOrdering(self.0)),
            false => ffi!(LLVMGetOrdering(self.0)),
        }
    }

    pub fn atomic_operation(self) -> LLVMAtomicRMWBinOp {
        ffi!(LLVMGetAtomicRMWBinOp(self.0))
    }
}

/// Phis and terminators.
impl Value {
    /// A phi's blocks and their values.
    pub fn incoming(self) -> Vec<(Block, Self)> {
        let blocks = (0..).map(|index| Block(ffi!(LLVMGetIncomingBlock(self.0, index))));
        let count = ffi!(LLVMCountIncoming(self.0)) as usize;
        blocks.take(count).zip(self.operands()).collect()
    }

    /// The value that leads a switch to its successor `index`, from 1.
    pub fn case_value(self, index: u32) -> Self {
        Self(ffi!(LLVMGetSwitchCaseValue(self.0, index)))
    }

    /// The names of the properties in a back edge's `llvm.loop`.
    pub fn loop_properties(self) -> Vec<String> {
        let kind = metadata_kind(self.ty().context(), "llvm.loop");
        let node = Self::new(ffi!(LLVMGetMetadata(self.0, kind)));
        let name = |property: Self| {
            let items = Self::new(ffi!(LLVMIsAMDNode(property.0)))?.node_items();
            Some(items.first()?.metadata_text())
        };
        let items = node.map(Self::node_items).unwrap_or_default();
        items.into_iter().skip(1).filter_map(name).collect()
    }
}
