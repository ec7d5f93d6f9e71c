//! What any of LLVM's values has, and constants.

use std::ffi::c_char;
use std::fmt;

pub use llvm_sys::LLVMOpcode as Opcode;
use llvm_sys::LLVMValueKind;
use llvm_sys::core::*;
use llvm_sys::prelude::*;

use super::{Type, borrow, chain, take_message};

unsafe extern "C" {
    // llvm-sys declares the length as a value, where LLVM takes its address.
    fn LLVMGetRawDataValues(constant: LLVMValueRef, length: &mut usize) -> *const c_char;
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[repr(transparent)]
pub struct Value(pub(super) LLVMValueRef);

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Block(pub(super) LLVMBasicBlockRef);

/// Any value.
impl Value {
    pub(super) fn new(raw: LLVMValueRef) -> Option<Self> {
        (!raw.is_null()).then_some(Self(raw))
    }

    pub fn name(self) -> String {
        let mut length = 0;
        let start = ffi!(LLVMGetValueName2(self.0, &mut length));
        text(start, length)
    }

    pub fn rename(self, name: &str) {
        ffi!(LLVMSetValueName2(self.0, name.as_ptr().cast(), name.len()));
    }

    pub fn ty(self) -> Type {
        Type(ffi!(LLVMTypeOf(self.0)))
    }

    pub fn is_function(self) -> bool {
        self.kind() == LLVMValueKind::LLVMFunctionValueKind
    }

    pub fn is_variable(self) -> bool {
        self.kind() == LLVMValueKind::LLVMGlobalVariableValueKind
    }

    pub fn is_instruction(self) -> bool {
        self.kind() == LLVMValueKind::LLVMInstructionValueKind
    }

    pub fn is_assembly(self) -> bool {
        self.kind() == LLVMValueKind::LLVMInlineAsmValueKind
    }

    pub fn is_constant(self) -> bool {
        ffi!(LLVMIsConstant(self.0)) != 0
    }

    /// An instruction's or a constant expression's.
    pub fn opcode(self) -> Option<Opcode> {
        match self.kind() {
            LLVMValueKind::LLVMInstructionValueKind => Some(ffi!(LLVMGetInstructionOpcode(self.0))),
            LLVMValueKind::LLVMConstantExprValueKind => Some(ffi!(LLVMGetConstOpcode(self.0))),
            _ => None,
        }
    }

    pub fn is(self, opcode: Opcode) -> bool {
        self.opcode() == Some(opcode)
    }

    pub fn has_one_use(self) -> bool {
        let uses = chain(ffi!(LLVMGetFirstUse(self.0)), LLVMGetNextUse);
        uses.take(2).count() == 1
    }

    pub fn users(self) -> Vec<Self> {
        let uses = chain(ffi!(LLVMGetFirstUse(self.0)), LLVMGetNextUse);
        uses.map(|each| Self(ffi!(LLVMGetUser(each)))).collect()
    }

    pub fn replace_uses(self, with: Self) {
        ffi!(LLVMReplaceAllUsesWith(self.0, with.0));
    }

    pub fn kind(self) -> LLVMValueKind {
        ffi!(LLVMGetValueKind(self.0))
    }
}

/// Constants.
impl Value {
    /// A scalar integer constant of up to 64 bits, zero-extended; `None` for any other value.
    pub fn as_integer(self) -> Option<u64> {
        let is_integer = self.kind() == LLVMValueKind::LLVMConstantIntValueKind
            && matches!(self.ty().kind(), super::TypeKind::Integer { bits: ..=64 });
        is_integer.then(|| ffi!(LLVMConstIntGetZExtValue(self.0)))
    }

    /// A scalar floating-point constant; `None` for any other value.
    pub fn as_float(self) -> Option<f64> {
        let is_float =
            self.kind() == LLVMValueKind::LLVMConstantFPValueKind && self.ty().lanes().1 == 1;
        is_float.then(|| ffi!(LLVMConstRealGetDouble(self.0, &mut 0)))
    }

    /// Of a scalar floating-point constant.
    pub fn float_bits(self) -> u64 {
        let integer = ffi!(LLVMIntTypeInContext(self.ty().context(), self.ty().bits()));
        ffi!(LLVMConstIntGetZExtValue(LLVMConstBitCast(self.0, integer)))
    }

    pub fn space_cast(self, to: Type) -> Self {
        Self(ffi!(LLVMConstAddrSpaceCast(self.0, to.0)))
    }

    /// The address so many bytes past a constant one.
    pub fn constant_offset(self, bytes: u64) -> Self {
        let context = self.ty().context();
        let mut index = ffi!(LLVMConstInt(LLVMInt64TypeInContext(context), bytes, 0));
        Self(ffi!(LLVMConstGEP2(
            LLVMInt8TypeInContext(context),
            self.0,
            &mut index,
            1
        )))
    }

    /// Whether all of a constant is zero or undefined.
    pub fn is_blank(self) -> bool {
        ffi!(LLVMIsNull(self.0)) != 0 || ffi!(LLVMIsUndef(self.0)) != 0
    }

    /// A lane, element or field of a constant.
    pub fn element(self, index: u32) -> Option<Self> {
        Self::new(ffi!(LLVMGetAggregateElement(self.0, index)))
    }

    /// The bytes of a constant array of plain numbers; `None` for any other value.
    pub fn array_bytes(self) -> Option<Vec<u8>> {
        (self.kind() == LLVMValueKind::LLVMConstantDataArrayValueKind).then(|| {
            let mut length = 0;
            let start = ffi!(LLVMGetRawDataValues(self.0, &mut length));
            ffi!(borrow(start, length)).to_vec()
        })
    }
}

impl fmt::Display for Value {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        formatter.write_str(take_message(ffi!(LLVMPrintValueToString(self.0))).trim())
    }
}

pub(super) fn text(start: *const c_char, length: usize) -> String {
    String::from_utf8_lossy(ffi!(borrow(start, length))).into_owned()
}
