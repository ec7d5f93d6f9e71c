//! LLVM's values: functions, variables, instructions, constants and metadata.

use std::ffi::c_char;
use std::ptr;

use llvm_sys::core::*;
use llvm_sys::prelude::*;
use llvm_sys::{LLVMAttributeFunctionIndex, LLVMCallConv, LLVMValueKind};
pub use llvm_sys::{LLVMLinkage as Linkage, LLVMOpcode as Opcode};

use super::{Context, Type, borrow, chain};
use crate::frontend::Location;

unsafe extern "C" {
    // llvm-sys declares the length as a value, where LLVM takes its address.
    fn LLVMGetRawDataValues(constant: LLVMValueRef, length: &mut usize) -> *const c_char;
}

pub(super) const SPIR_FUNCTION: u32 = LLVMCallConv::LLVMSPIRFUNCCallConv as u32;
const SPIR_KERNEL: u32 = LLVMCallConv::LLVMSPIRKERNELCallConv as u32;

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Value(pub(super) LLVMValueRef);

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Block(pub(super) LLVMBasicBlockRef);

/// What an attribute is attached to.
#[derive(Clone, Copy)]
pub enum Place {
    Function,
    Parameter(usize),
}

/// Any value.
impl Value {
    pub(super) fn new(raw: LLVMValueRef) -> Option<Self> {
        (!raw.is_null()).then_some(Self(raw))
    }

    pub fn raw(self) -> LLVMValueRef {
        self.0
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

    pub fn users(self) -> Vec<Self> {
        let uses = chain(ffi!(LLVMGetFirstUse(self.0)), LLVMGetNextUse);
        uses.map(|each| Self(ffi!(LLVMGetUser(each)))).collect()
    }

    pub fn replace_uses(self, with: Self) {
        ffi!(LLVMReplaceAllUsesWith(self.0, with.0));
    }

    fn kind(self) -> LLVMValueKind {
        ffi!(LLVMGetValueKind(self.0))
    }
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
        ffi!(LLVMInstructionEraseFromParent(self.0));
    }

    pub fn parent_function(self) -> Self {
        Self(ffi!(LLVMGetBasicBlockParent(LLVMGetInstructionParent(
            self.0
        ))))
    }

    /// What a call calls; `None` for any other value.
    pub fn callee(self) -> Option<Self> {
        (self.opcode() == Some(Opcode::LLVMCall)).then(|| Self(ffi!(LLVMGetCalledValue(self.0))))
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
        let flags = llvm_sys::LLVMFastMathAllowReciprocal | llvm_sys::LLVMFastMathApproxFunc;
        ffi!(LLVMGetFastMathFlags(self.0)) & flags != 0
    }

    /// The source line of an instruction, a function or a variable.
    pub fn location(self) -> Option<Location> {
        let line = ffi!(LLVMGetDebugLocLine(self.0));
        let mut length = 0;
        let start = ffi!(LLVMGetDebugLocFilename(self.0, &mut length));
        let file = text(start, length as usize);
        (line != 0).then_some(Location { file, line })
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

    pub fn bit_cast(self, to: Type) -> Self {
        Self(ffi!(LLVMConstBitCast(self.0, to.0)))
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

/// Functions and variables.
impl Value {
    pub fn is_declaration(self) -> bool {
        ffi!(LLVMIsDeclaration(self.0)) != 0
    }

    pub fn linkage(self) -> Linkage {
        ffi!(LLVMGetLinkage(self.0))
    }

    pub fn set_linkage(self, linkage: Linkage) {
        ffi!(LLVMSetLinkage(self.0, linkage));
    }

    pub fn is_internal(self) -> bool {
        matches!(
            self.linkage(),
            Linkage::LLVMInternalLinkage | Linkage::LLVMPrivateLinkage
        )
    }

    pub fn make_internal(self) {
        ffi!(llvm_sys::comdat::LLVMSetComdat(self.0, ptr::null_mut()));
        self.set_linkage(Linkage::LLVMInternalLinkage);
    }

    /// A function's signature, or the type of what a variable holds.
    pub fn content_type(self) -> Type {
        Type(ffi!(LLVMGlobalGetValueType(self.0)))
    }

    /// The items of the metadata node attached as `name`.
    pub fn metadata(self, name: &str) -> Option<Vec<Self>> {
        let context = self.ty().context();
        let wanted = metadata_kind(context, name);
        let mut count = 0;
        let entries = ffi!(LLVMGlobalCopyAllMetadata(self.0, &mut count));
        let node = (0..count as u32)
            .find(|index| ffi!(LLVMValueMetadataEntriesGetKind(entries, *index)) == wanted)
            .map(|index| ffi!(LLVMValueMetadataEntriesGetMetadata(entries, index)));
        ffi!(LLVMDisposeValueMetadataEntries(entries));
        node.map(|node| Self(ffi!(LLVMMetadataAsValue(context, node))).node_items())
    }

    pub fn attach_number(self, context: &Context, name: &str, number: u64) {
        let kind = metadata_kind(context.raw, name);
        ffi!(LLVMGlobalSetMetadata(
            self.0,
            kind,
            context.number_node(number)
        ));
    }

    pub(super) fn node_items(self) -> Vec<Self> {
        let mut items = vec![ptr::null_mut(); ffi!(LLVMGetMDNodeNumOperands(self.0)) as usize];
        ffi!(LLVMGetMDNodeOperands(self.0, items.as_mut_ptr()));
        items.into_iter().filter_map(Self::new).collect()
    }

    /// A metadata string's text; empty for any other item.
    pub fn metadata_text(self) -> String {
        let mut length = 0;
        let start = ffi!(LLVMGetMDString(self.0, &mut length));
        text(start, length as usize)
    }
}

/// Variables.
impl Value {
    pub fn initializer(self) -> Option<Self> {
        Self::new(ffi!(LLVMGetInitializer(self.0)))
    }

    pub fn is_read_only(self) -> bool {
        ffi!(LLVMIsGlobalConstant(self.0)) != 0
    }

    /// Turns the constant expressions through which instructions use this into instructions.
    pub fn expand_constant_users(self) {
        ffi!(super::clast_expand_constant_users(self.0));
    }

    pub fn delete_variable(self) {
        self.replace_uses(self.ty().poison());
        ffi!(LLVMDeleteGlobal(self.0));
    }
}

/// Functions.
impl Value {
    pub fn is_kernel(self) -> bool {
        ffi!(LLVMGetFunctionCallConv(self.0)) == SPIR_KERNEL
    }

    pub fn is_intrinsic(self) -> bool {
        ffi!(LLVMGetIntrinsicID(self.0)) != 0
    }

    /// A loop counts once for each branch back to its start.
    pub fn loop_count(self) -> usize {
        ffi!(super::clast_count_back_edges(self.0))
    }

    pub fn is_irreducible(self) -> bool {
        ffi!(super::clast_is_irreducible(self.0))
    }

    pub fn parameters(self) -> Vec<Self> {
        chain(ffi!(LLVMGetFirstParam(self.0)), LLVMGetNextParam)
            .map(Self)
            .collect()
    }

    pub fn instructions(self) -> Vec<Self> {
        chain(ffi!(LLVMGetFirstBasicBlock(self.0)), LLVMGetNextBasicBlock)
            .flat_map(|block| chain(ffi!(LLVMGetFirstInstruction(block)), LLVMGetNextInstruction))
            .map(Self)
            .collect()
    }

    pub fn first_instruction(self) -> Self {
        Self(ffi!(LLVMGetFirstInstruction(LLVMGetEntryBasicBlock(
            self.0
        ))))
    }

    /// What each of the function's calls calls.
    pub fn callees(self) -> Vec<Self> {
        self.instructions()
            .into_iter()
            .filter_map(Self::callee)
            .collect()
    }

    /// The calls of this function.
    pub fn calls(self) -> Vec<Self> {
        let mut users = self.users();
        users.retain(|user| user.callee() == Some(self));
        users
    }

    pub fn add_block(self) -> Block {
        Block(ffi!(LLVMAppendBasicBlockInContext(
            self.ty().context(),
            self.0,
            c"".as_ptr()
        )))
    }

    pub fn has_attribute(self, place: Place, name: &str) -> bool {
        !self.attribute(place, name).is_null()
    }

    pub fn add_attribute(self, place: Place, name: &str) {
        let attribute = ffi!(LLVMCreateEnumAttribute(
            self.ty().context(),
            attribute_kind(name),
            0
        ));
        ffi!(LLVMAddAttributeAtIndex(self.0, place.index(), attribute));
    }

    /// Sets one of a function's `"key"="value"` attributes.
    pub fn set_text_attribute(self, key: &str, value: &str) {
        let attribute = ffi!(LLVMCreateStringAttribute(
            self.ty().context(),
            key.as_ptr().cast(),
            key.len() as u32,
            value.as_ptr().cast(),
            value.len() as u32
        ));
        let place = Place::Function.index();
        ffi!(LLVMAddAttributeAtIndex(self.0, place, attribute));
    }

    pub fn remove_attribute(self, place: Place, name: &str) {
        ffi!(LLVMRemoveEnumAttributeAtIndex(
            self.0,
            place.index(),
            attribute_kind(name)
        ));
    }

    /// Whether the function is marked as touching no memory.
    pub fn is_pure(self) -> bool {
        let memory = self.attribute(Place::Function, "memory");
        !memory.is_null() && ffi!(LLVMGetEnumAttributeValue(memory)) == 0
    }

    /// The type that a parameter points to, if the call copies it.
    pub fn copied_type(self, parameter: usize) -> Option<Type> {
        let attribute = self.attribute(Place::Parameter(parameter), "byval");
        (!attribute.is_null()).then(|| Type(ffi!(LLVMGetTypeAttributeValue(attribute))))
    }

    pub fn text_attribute(self, name: &str) -> Option<String> {
        let (start, length) = (name.as_ptr().cast(), name.len() as u32);
        let index = Place::Function.index();
        let attribute = ffi!(LLVMGetStringAttributeAtIndex(self.0, index, start, length));
        (!attribute.is_null()).then(|| {
            let mut length = 0;
            let start = ffi!(LLVMGetStringAttributeValue(attribute, &mut length));
            text(start, length as usize)
        })
    }

    fn attribute(self, place: Place, name: &str) -> LLVMAttributeRef {
        ffi!(LLVMGetEnumAttributeAtIndex(
            self.0,
            place.index(),
            attribute_kind(name)
        ))
    }
}

impl Place {
    fn index(self) -> u32 {
        match self {
            Self::Function => LLVMAttributeFunctionIndex,
            Self::Parameter(index) => index as u32 + 1,
        }
    }
}

fn attribute_kind(name: &str) -> u32 {
    ffi!(LLVMGetEnumAttributeKindForName(
        name.as_ptr().cast(),
        name.len()
    ))
}

fn metadata_kind(context: LLVMContextRef, name: &str) -> u32 {
    ffi!(LLVMGetMDKindIDInContext(
        context,
        name.as_ptr().cast(),
        name.len() as u32
    ))
}

fn text(start: *const c_char, length: usize) -> String {
    String::from_utf8_lossy(ffi!(borrow(start, length))).into_owned()
}
