//! What any of LLVM's values has, and constants.

use std::ffi::c_char;
use std::fmt;

pub use llvm_sys::LLVMOpcode as Opcode;
use llvm_sys::LLVMValueKind;
use llvm_sys::core::*;
use llvm_sys::prelude::*;
use rustc_hash::FxHashSet;

use super::{Type, Value, borrow, chain, take_message};

unsafe extern "C" {
    // llvm-sys declares the length as a value, where LLVM takes its address.
    fn LLVMGetRawDataValues(constant: LLVMValueRef, length: &mut usize) -> *const c_char;
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Block(pub(super) Value);

/// Any value.
impl Value {
    pub fn name(self) -> String {
        let mut length = 0;
        let start = ffi!(LLVMGetValueName2(self.raw(), &mut length));
        ffi!(text(start, length))
    }

    pub fn rename(self, name: &str) {
        ffi!(LLVMSetValueName2(
            self.raw(),
            name.as_ptr().cast(),
            name.len()
        ));
    }

    pub fn ty(self) -> Type {
        ffi!(Type::of(LLVMTypeOf(self.raw())))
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
        ffi!(LLVMIsConstant(self.raw())) != 0
    }

    /// An instruction's or a constant expression's.
    pub fn opcode(self) -> Option<Opcode> {
        match self.kind() {
            LLVMValueKind::LLVMInstructionValueKind => {
                Some(ffi!(LLVMGetInstructionOpcode(self.raw())))
            }
            LLVMValueKind::LLVMConstantExprValueKind => Some(ffi!(LLVMGetConstOpcode(self.raw()))),
            _ => None,
        }
    }

    pub fn is(self, opcode: Opcode) -> bool {
        self.opcode() == Some(opcode)
    }

    pub fn has_one_use(self) -> bool {
        let uses = ffi!(chain(LLVMGetFirstUse(self.raw()), LLVMGetNextUse));
        uses.take(2).count() == 1
    }

    pub fn users(self) -> Vec<Self> {
        let uses = ffi!(chain(LLVMGetFirstUse(self.raw()), LLVMGetNextUse));
        uses.map(|each| ffi!(Self::of(LLVMGetUser(each)))).collect()
    }

    pub fn replace_uses(self, with: Self) {
        assert!(
            self != with && self.ty() == with.ty(),
            "`{with}` cannot stand for `{self}`"
        );
        assert!(
            !self.is_constant() || with.is_constant(),
            "constants hold only constants"
        );
        let (mut waiting, mut seen) = (self.users(), FxHashSet::default());
        while let Some(user) = waiting.pop() {
            if user.is_instruction() {
                user.parent_function().will_use(&[with]);
            } else if user.is_a(&[LLVMIsAGlobalValue]) {
                assert!(with.is_in_reach_of(user), "`{with}` is out of reach");
            } else if seen.insert(user) {
                assert!(user != with, "`{with}` holds what it replaces");
                waiting.extend(user.users());
            }
        }
        ffi!(LLVMReplaceAllUsesWith(self.raw(), with.raw()));
    }

    pub fn kind(self) -> LLVMValueKind {
        ffi!(LLVMGetValueKind(self.raw()))
    }
}

/// Constants.
impl Value {
    /// A scalar integer constant of up to 64 bits, zero-extended; `None` for any other value.
    pub fn as_integer(self) -> Option<u64> {
        let is_integer = self.kind() == LLVMValueKind::LLVMConstantIntValueKind
            && matches!(self.ty().kind(), super::TypeKind::Integer { bits: ..=64 });
        is_integer.then(|| ffi!(LLVMConstIntGetZExtValue(self.raw())))
    }

    /// A scalar floating-point constant; `None` for any other value.
    pub fn as_float(self) -> Option<f64> {
        let is_float =
            self.kind() == LLVMValueKind::LLVMConstantFPValueKind && self.ty().lanes().1 == 1;
        is_float.then(|| ffi!(LLVMConstRealGetDouble(self.raw(), &mut 0)))
    }

    /// Of a scalar floating-point constant.
    pub fn float_bits(self) -> u64 {
        assert!(self.as_float().is_some() && self.ty().bits() != 0);
        let integer = ffi!(LLVMIntTypeInContext(self.ty().context(), self.ty().bits()));
        ffi!(LLVMConstIntGetZExtValue(LLVMConstBitCast(
            self.raw(),
            integer
        )))
    }

    pub fn space_cast(self, to: Type) -> Self {
        assert!(self.ty().is_pointer() && to.is_pointer() && self.ty() != to);
        ffi!(Self::of(LLVMConstAddrSpaceCast(
            self.raw_as(&[LLVMIsAConstant]),
            to.raw()
        )))
    }

    /// The address so many bytes past a constant one.
    pub fn constant_offset(self, bytes: u64) -> Self {
        assert!(self.ty().is_pointer());
        let context = self.ty().context();
        let mut index = ffi!(LLVMConstInt(LLVMInt64TypeInContext(context), bytes, 0));
        ffi!(Self::of(LLVMConstGEP2(
            LLVMInt8TypeInContext(context),
            self.raw_as(&[LLVMIsAConstant]),
            &mut index,
            1
        )))
    }

    /// Whether all of a constant is zero or undefined.
    pub fn is_blank(self) -> bool {
        ffi!(LLVMIsNull(self.raw())) != 0 || ffi!(LLVMIsUndef(self.raw())) != 0
    }

    /// A lane, element or field of a constant.
    pub fn element(self, index: u32) -> Option<Self> {
        assert!(self.ty().has_members());
        ffi!(Self::new(LLVMGetAggregateElement(
            self.raw_as(&[LLVMIsAConstant]),
            index
        )))
    }

    /// The bytes of a constant array of plain numbers; `None` for any other value.
    pub fn array_bytes(self) -> Option<Vec<u8>> {
        (self.kind() == LLVMValueKind::LLVMConstantDataArrayValueKind).then(|| {
            let mut length = 0;
            let start = ffi!(LLVMGetRawDataValues(self.raw(), &mut length));
            ffi!(borrow(start, length)).to_vec()
        })
    }
}

impl fmt::Display for Value {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        formatter.write_str(ffi!(take_message(LLVMPrintValueToString(self.raw()))).trim())
    }
}

/// # Safety
/// `start` is null, or points to `length` bytes.
pub(super) unsafe fn text(start: *const c_char, length: usize) -> String {
    String::from_utf8_lossy(ffi!(borrow(start, length))).into_owned()
}
