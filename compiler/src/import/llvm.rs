//! A read-only view of LLVM IR.
//!
//! The views borrow a module that nobody changes meanwhile. A getter that only one kind of value or
//! type has is called only after a match on that kind.

use std::ffi::{CStr, c_char};
use std::marker::PhantomData;

use llvm_sys::core::*;
use llvm_sys::prelude::{LLVMTypeRef, LLVMValueRef};
use llvm_sys::target::{
    LLVMABIAlignmentOfType, LLVMABISizeOfType, LLVMGetModuleDataLayout, LLVMOffsetOfElement,
    LLVMTargetDataRef,
};
use llvm_sys::{
    LLVMAtomicOrdering, LLVMAtomicRMWBinOp, LLVMIntPredicate, LLVMOpcode, LLVMRealPredicate,
    LLVMTypeKind, LLVMValueKind,
};

/// Any value: a function, a block, an instruction, a constant or metadata.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub struct Node<'m>(LLVMValueRef, PhantomData<&'m ()>);

#[derive(Clone, Copy, PartialEq, Eq)]
pub struct Ty<'m>(LLVMTypeRef, PhantomData<&'m ()>);

#[derive(Clone, Copy)]
pub struct DataLayout<'m>(LLVMTargetDataRef, PhantomData<&'m ()>);

/// Defines methods whose bodies call LLVM.
macro_rules! getters {
    ($($(#[$doc:meta])* $visibility:vis fn $name:ident($($parameters:tt)*) -> $result:ty $body:block)*) => {$(
        $(#[$doc])*
        $visibility fn $name($($parameters)*) -> $result {
            // SAFETY: the references are into a module that outlives `'m`, and the importer asks a
            // value or type only for what its kind has.
            unsafe { $body }
        }
    )*};
}

/// # Safety
/// `pointer` is null or points at `length` bytes.
unsafe fn text(pointer: *const c_char, length: usize) -> String {
    if pointer.is_null() {
        return String::new();
    }
    // SAFETY: the caller's promise.
    String::from_utf8_lossy(unsafe { std::slice::from_raw_parts(pointer.cast(), length) }).into()
}

/// # Safety
/// `message` is a string that LLVM allocated for the caller.
unsafe fn take_message(message: *mut c_char) -> String {
    // SAFETY: the caller's promise.
    unsafe {
        let text = CStr::from_ptr(message).to_string_lossy().trim().to_owned();
        LLVMDisposeMessage(message);
        text
    }
}

impl<'m> Node<'m> {
    /// # Safety
    /// The value's module lives, unchanged, for `'m`.
    pub unsafe fn new(value: LLVMValueRef) -> Self {
        Self(value, PhantomData)
    }

    fn some(value: LLVMValueRef) -> Option<Self> {
        (!value.is_null()).then_some(Self(value, PhantomData))
    }

    pub fn operands(self) -> impl Iterator<Item = Self> {
        (0..self.operand_count()).map(move |index| self.operand(index))
    }

    pub fn instructions(self) -> impl Iterator<Item = Self> {
        std::iter::successors(self.first_instruction(), |node| node.next_instruction())
    }

    pub fn is(self, opcode: LLVMOpcode) -> bool {
        self.kind() == LLVMValueKind::LLVMInstructionValueKind && self.opcode() == opcode
    }

    getters! {
        pub fn kind(self) -> LLVMValueKind { LLVMGetValueKind(self.0) }
        pub fn ty(self) -> Ty<'m> { Ty(LLVMTypeOf(self.0), PhantomData) }
        pub fn name(self) -> String {
            let mut length = 0;
            text(LLVMGetValueName2(self.0, &mut length), length)
        }
        pub fn print(self) -> String { take_message(LLVMPrintValueToString(self.0)) }
        pub fn operand_count(self) -> u32 { LLVMGetNumOperands(self.0) as u32 }
        pub fn operand(self, index: u32) -> Self { Self::new(LLVMGetOperand(self.0, index)) }
        pub fn has_one_use(self) -> bool {
            let first = LLVMGetFirstUse(self.0);
            !first.is_null() && LLVMGetNextUse(first).is_null()
        }

        // Functions and global variables.
        pub fn data_layout(self) -> DataLayout<'m> {
            DataLayout(LLVMGetModuleDataLayout(LLVMGetGlobalParent(self.0)), PhantomData)
        }
        pub fn value_type(self) -> Ty<'m> { Ty(LLVMGlobalGetValueType(self.0), PhantomData) }
        pub fn is_declaration(self) -> bool { LLVMIsDeclaration(self.0) != 0 }
        pub fn params(self) -> Vec<Self> {
            (0..LLVMCountParams(self.0)).map(|index| Self::new(LLVMGetParam(self.0, index))).collect()
        }
        /// The type that a function's parameter points to, if it is passed by value.
        pub fn byval_type(self, param: u32) -> Option<Ty<'m>> {
            let attribute = self.attribute(param, "byval")?;
            Some(Ty(LLVMGetTypeAttributeValue(attribute), PhantomData))
        }
        pub fn param_align(self, param: u32) -> Option<u32> {
            Some(LLVMGetEnumAttributeValue(self.attribute(param, "align")?) as u32)
        }
        fn attribute(self, param: u32, name: &str) -> Option<llvm_sys::prelude::LLVMAttributeRef> {
            let kind = LLVMGetEnumAttributeKindForName(name.as_ptr().cast(), name.len());
            let attribute = LLVMGetEnumAttributeAtIndex(self.0, param + 1, kind);
            (!attribute.is_null()).then_some(attribute)
        }
        pub fn blocks(self) -> Vec<Self> {
            let mut blocks = vec![std::ptr::null_mut(); LLVMCountBasicBlocks(self.0) as usize];
            LLVMGetBasicBlocks(self.0, blocks.as_mut_ptr());
            blocks.into_iter().map(|block| Self::new(LLVMBasicBlockAsValue(block))).collect()
        }

        // Blocks.
        fn first_instruction(self) -> Option<Self> {
            Self::some(LLVMGetFirstInstruction(LLVMValueAsBasicBlock(self.0)))
        }
        pub fn terminator(self) -> Self {
            Self::new(LLVMGetBasicBlockTerminator(LLVMValueAsBasicBlock(self.0)))
        }

        // Instructions; `opcode` and `source_type` serve constant expressions too.
        fn next_instruction(self) -> Option<Self> { Self::some(LLVMGetNextInstruction(self.0)) }
        pub fn block(self) -> Self { Self::new(LLVMBasicBlockAsValue(LLVMGetInstructionParent(self.0))) }
        pub fn opcode(self) -> LLVMOpcode {
            match self.kind() {
                LLVMValueKind::LLVMConstantExprValueKind => LLVMGetConstOpcode(self.0),
                _ => LLVMGetInstructionOpcode(self.0),
            }
        }
        /// The source position, as `file:line`.
        pub fn location(self) -> Option<String> {
            let line = LLVMGetDebugLocLine(self.0);
            let mut length = 0;
            let file = text(LLVMGetDebugLocFilename(self.0, &mut length), length as usize);
            (line != 0).then(|| format!("{file}:{line}"))
        }
        pub fn successors(self) -> Vec<Self> {
            (0..LLVMGetNumSuccessors(self.0))
                .map(|index| Self::new(LLVMBasicBlockAsValue(LLVMGetSuccessor(self.0, index))))
                .collect()
        }
        /// The value that leads a switch to its successor `index`, from 1.
        pub fn case_value(self, index: u32) -> Self { Self::new(LLVMGetSwitchCaseValue(self.0, index)) }
        /// A phi's blocks and their values.
        pub fn incoming(self) -> Vec<(Self, Self)> {
            (0..LLVMCountIncoming(self.0))
                .map(|index| {
                    let block = LLVMBasicBlockAsValue(LLVMGetIncomingBlock(self.0, index));
                    (Self::new(block), Self::new(LLVMGetIncomingValue(self.0, index)))
                })
                .collect()
        }
        pub fn alignment(self) -> u32 { LLVMGetAlignment(self.0) }
        pub fn is_volatile(self) -> bool { LLVMGetVolatile(self.0) != 0 }
        pub fn ordering(self) -> LLVMAtomicOrdering { LLVMGetOrdering(self.0) }
        pub fn exchange_ordering(self) -> LLVMAtomicOrdering { LLVMGetCmpXchgSuccessOrdering(self.0) }
        pub fn atomic_operation(self) -> LLVMAtomicRMWBinOp { LLVMGetAtomicRMWBinOp(self.0) }
        pub fn allocated_type(self) -> Ty<'m> { Ty(LLVMGetAllocatedType(self.0), PhantomData) }
        pub fn source_type(self) -> Ty<'m> { Ty(LLVMGetGEPSourceElementType(self.0), PhantomData) }
        pub fn int_predicate(self) -> LLVMIntPredicate { LLVMGetICmpPredicate(self.0) }
        pub fn real_predicate(self) -> LLVMRealPredicate { LLVMGetFCmpPredicate(self.0) }
        pub fn has_fast_math_flag(self, flag: u32) -> bool {
            LLVMCanValueUseFastMathFlags(self.0) != 0 && LLVMGetFastMathFlags(self.0) & flag != 0
        }
        pub fn indices(self) -> Vec<u32> {
            std::slice::from_raw_parts(LLVMGetIndices(self.0), LLVMGetNumIndices(self.0) as usize).to_vec()
        }
        /// A shuffle's lanes; `None` is poison.
        pub fn shuffle_mask(self) -> Vec<Option<usize>> {
            (0..LLVMGetNumMaskElements(self.0))
                .map(|lane| usize::try_from(LLVMGetMaskValue(self.0, lane)).ok())
                .collect()
        }
        pub fn callee(self) -> Self { Self::new(LLVMGetCalledValue(self.0)) }
        pub fn call_type(self) -> Ty<'m> { Ty(LLVMGetCalledFunctionType(self.0), PhantomData) }
        pub fn call_args(self) -> Vec<Self> {
            self.operands().take(LLVMGetNumArgOperands(self.0) as usize).collect()
        }
        pub fn call_param_align(self, param: u32) -> Option<u32> {
            let kind = LLVMGetEnumAttributeKindForName(c"align".as_ptr(), 5);
            let attribute = LLVMGetCallSiteEnumAttribute(self.0, param + 1, kind);
            (!attribute.is_null()).then(|| LLVMGetEnumAttributeValue(attribute) as u32)
        }
        /// The names of the properties in a back edge's `llvm.loop`.
        pub fn loop_properties(self) -> Vec<String> {
            let context = LLVMGetTypeContext(LLVMTypeOf(self.0));
            let kind = LLVMGetMDKindIDInContext(context, c"llvm.loop".as_ptr(), 9);
            let Some(node) = Self::some(LLVMGetMetadata(self.0, kind)) else {
                return Vec::new();
            };
            let name = |property: Self| {
                Self::some(LLVMIsAMDNode(property.0))?;
                let first = Self::some(property.operands().next()?.0)?;
                let mut length = 0;
                Some(text(LLVMGetMDString(first.0, &mut length), length as usize))
            };
            node.operands().skip(1).filter_map(name).collect()
        }

        // Constants.
        /// An integer of up to 64 bits.
        pub fn integer(self) -> Option<u64> {
            (self.kind() == LLVMValueKind::LLVMConstantIntValueKind && self.ty().bits() <= 64)
                .then(|| LLVMConstIntGetZExtValue(self.0))
        }
        /// A float's bits.
        pub fn float_bits(self, bits: u32) -> u64 {
            let integer = LLVMIntTypeInContext(LLVMGetTypeContext(LLVMTypeOf(self.0)), bits);
            LLVMConstIntGetZExtValue(LLVMConstBitCast(self.0, integer))
        }
        pub fn element(self, index: u32) -> Option<Self> { Self::some(LLVMGetAggregateElement(self.0, index)) }
    }
}

impl<'m> Ty<'m> {
    /// The lanes' type of a vector, or this type.
    pub fn lane(self) -> Self {
        match self.kind() {
            LLVMTypeKind::LLVMVectorTypeKind => self.member(0),
            _ => self,
        }
    }

    getters! {
        pub fn kind(self) -> LLVMTypeKind { LLVMGetTypeKind(self.0) }
        pub fn print(self) -> String { take_message(LLVMPrintTypeToString(self.0)) }
        pub fn bits(self) -> u32 { LLVMGetIntTypeWidth(self.0) }
        pub fn address_space(self) -> u32 { LLVMGetPointerAddressSpace(self.0) }
        pub fn result(self) -> Self { Self(LLVMGetReturnType(self.0), PhantomData) }
        /// How many members a vector, array or struct has; 1 for other types.
        pub fn count(self) -> u32 {
            match self.kind() {
                LLVMTypeKind::LLVMVectorTypeKind => LLVMGetVectorSize(self.0),
                LLVMTypeKind::LLVMArrayTypeKind => LLVMGetArrayLength2(self.0) as u32,
                LLVMTypeKind::LLVMStructTypeKind => LLVMCountStructElementTypes(self.0),
                _ => 1,
            }
        }
        pub fn member(self, index: u32) -> Self {
            Self(match self.kind() {
                LLVMTypeKind::LLVMStructTypeKind => LLVMStructGetTypeAtIndex(self.0, index),
                _ => LLVMGetElementType(self.0),
            }, PhantomData)
        }
    }
}

impl<'m> DataLayout<'m> {
    getters! {
        pub fn size(self, ty: Ty<'m>) -> u64 { LLVMABISizeOfType(self.0, ty.0) }
        pub fn align(self, ty: Ty<'m>) -> u32 { LLVMABIAlignmentOfType(self.0, ty.0) }
        /// Where a member of a struct, array or vector starts.
        pub fn offset(self, ty: Ty<'m>, index: u32) -> u64 {
            match ty.kind() {
                LLVMTypeKind::LLVMStructTypeKind => LLVMOffsetOfElement(self.0, ty.0, index),
                _ => self.size(ty.member(0)) * u64::from(index),
            }
        }
    }
}
