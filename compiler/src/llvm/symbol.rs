//! LLVM's functions and variables, with their attributes and metadata.

use std::ptr;

pub use llvm_sys::LLVMLinkage as Linkage;
use llvm_sys::core::*;
use llvm_sys::prelude::*;
use llvm_sys::{LLVMAttributeFunctionIndex, LLVMCallConv};

use super::handle::Kind;
use super::value::text;
use super::{Block, Context, Type, Value, chain, values};

pub(super) const SPIR_FUNCTION: u32 = LLVMCallConv::LLVMSPIRFUNCCallConv as u32;
const SPIR_KERNEL: u32 = LLVMCallConv::LLVMSPIRKERNELCallConv as u32;

const FUNCTION: &[Kind] = &[LLVMIsAFunction];
const SYMBOL: &[Kind] = &[LLVMIsAFunction, LLVMIsAGlobalVariable];

/// The attributes that may be added. Most others need a number or a type.
const PLAIN_ATTRIBUTES: [&str; 4] = ["alwaysinline", "noinline", "nounwind", "speculatable"];

/// What an attribute is attached to.
#[derive(Clone, Copy)]
pub enum Place {
    Function,
    Parameter(usize),
}

/// Functions and variables.
impl Value {
    pub fn is_declaration(self) -> bool {
        ffi!(LLVMIsDeclaration(self.raw_as(&[LLVMIsAGlobalValue]))) != 0
    }

    pub fn linkage(self) -> Linkage {
        ffi!(LLVMGetLinkage(self.raw_as(&[LLVMIsAGlobalValue])))
    }

    pub fn set_linkage(self, linkage: Linkage) {
        ffi!(LLVMSetLinkage(self.raw_as(SYMBOL), linkage));
    }

    pub fn is_internal(self) -> bool {
        matches!(
            self.linkage(),
            Linkage::LLVMInternalLinkage | Linkage::LLVMPrivateLinkage
        )
    }

    pub fn make_internal(self) {
        ffi!(llvm_sys::comdat::LLVMSetComdat(
            self.raw_as(SYMBOL),
            ptr::null_mut()
        ));
        self.set_linkage(Linkage::LLVMInternalLinkage);
    }

    /// A function's signature, or the type of what a variable holds.
    pub fn content_type(self) -> Type {
        ffi!(Type::of(LLVMGlobalGetValueType(
            self.raw_as(&[LLVMIsAGlobalValue])
        )))
    }

    /// The items of the metadata node attached as `name`.
    pub fn metadata(self, name: &str) -> Option<Vec<Self>> {
        let context = self.ty().context();
        let wanted = metadata_kind(self, name);
        let mut count = 0;
        let entries = ffi!(LLVMGlobalCopyAllMetadata(self.raw_as(SYMBOL), &mut count));
        let node = (0..count as u32)
            .find(|index| ffi!(LLVMValueMetadataEntriesGetKind(entries, *index)) == wanted)
            .map(|index| ffi!(LLVMValueMetadataEntriesGetMetadata(entries, index)));
        ffi!(LLVMDisposeValueMetadataEntries(entries));
        node.map(|node| ffi!(Self::of(LLVMMetadataAsValue(context, node))).node_items())
    }

    pub fn attach_number(self, context: &Context, name: &str, number: u64) {
        let kind = metadata_kind(self, name);
        ffi!(LLVMGlobalSetMetadata(
            self.raw_as(SYMBOL),
            kind,
            context.number_node(number)
        ));
    }

    /// None for what is not a node.
    pub(super) fn node_items(self) -> Vec<Self> {
        if !self.is_a(&[LLVMIsAMDNode]) {
            return Vec::new();
        }
        let mut items = vec![ptr::null_mut(); ffi!(LLVMGetMDNodeNumOperands(self.raw())) as usize];
        ffi!(LLVMGetMDNodeOperands(self.raw(), items.as_mut_ptr()));
        items
            .into_iter()
            .filter_map(|item| ffi!(Self::new(item)))
            .collect()
    }

    /// A metadata string's text; empty for any other item.
    pub fn metadata_text(self) -> String {
        let mut length = 0;
        let start = ffi!(LLVMGetMDString(self.raw(), &mut length));
        ffi!(text(start, length as usize))
    }
}

/// Variables.
impl Value {
    pub fn initializer(self) -> Option<Self> {
        ffi!(Self::new(LLVMGetInitializer(
            self.raw_as(&[LLVMIsAGlobalVariable])
        )))
    }

    pub fn is_read_only(self) -> bool {
        ffi!(LLVMIsGlobalConstant(self.raw_as(&[LLVMIsAGlobalVariable]))) != 0
    }

    /// Turns the constant expressions through which instructions use this into instructions.
    pub fn expand_constant_users(self) {
        ffi!(super::clast_expand_constant_users(self.raw_as(SYMBOL)));
    }

    pub fn delete_variable(self) {
        self.replace_uses(self.ty().poison());
        ffi!(LLVMDeleteGlobal(self.raw_as(&[LLVMIsAGlobalVariable])));
    }
}

/// Functions.
impl Value {
    pub fn is_kernel(self) -> bool {
        ffi!(LLVMGetFunctionCallConv(self.raw_as(FUNCTION))) == SPIR_KERNEL
    }

    pub fn is_intrinsic(self) -> bool {
        ffi!(LLVMGetIntrinsicID(self.raw_as(FUNCTION))) != 0
    }

    /// A loop counts once for each branch back to its start.
    pub fn loop_count(self) -> usize {
        ffi!(super::clast_count_back_edges(self.verified()))
    }

    /// Whether one of its loops can be entered at more than one block.
    pub fn has_side_entry(self) -> bool {
        ffi!(super::clast_has_side_entry(self.verified()))
    }

    /// Whether it has a chain of conditions, or a switch, that is too long for most of LLVM's passes.
    pub fn sprawls(self) -> bool {
        ffi!(super::clast_sprawls(self.verified()))
    }

    pub fn parameters(self) -> Vec<Self> {
        ffi!(values(
            LLVMGetFirstParam(self.raw_as(FUNCTION)),
            LLVMGetNextParam
        ))
    }

    /// The function that a parameter belongs to.
    pub fn parameter_of(self) -> Self {
        ffi!(Self::of(LLVMGetParamParent(
            self.raw_as(&[LLVMIsAArgument])
        )))
    }

    pub fn blocks(self) -> Vec<Block> {
        ffi!(chain(
            LLVMGetFirstBasicBlock(self.raw_as(FUNCTION)),
            LLVMGetNextBasicBlock
        ))
        .map(|block| ffi!(Block::new(block)))
        .collect()
    }

    pub fn instructions(self) -> Vec<Self> {
        self.blocks()
            .into_iter()
            .flat_map(Block::instructions)
            .collect()
    }

    pub fn first_instruction(self) -> Self {
        let entry = ffi!(LLVMGetFirstBasicBlock(self.raw_as(FUNCTION)));
        assert!(!entry.is_null(), "'{}' has no body", self.name());
        ffi!(Self::of(LLVMGetFirstInstruction(entry)))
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

    /// Removes a function that nothing uses.
    pub fn delete_function(self) {
        assert!(self.users().is_empty(), "'{}' is in use", self.name());
        ffi!(LLVMDeleteFunction(self.raw_as(FUNCTION)));
    }

    pub fn add_block(self) -> Block {
        self.will_use(&[]);
        ffi!(Block::new(LLVMAppendBasicBlockInContext(
            self.ty().context(),
            self.raw_as(FUNCTION),
            c"".as_ptr()
        )))
    }

    pub fn has_attribute(self, place: Place, name: &str) -> bool {
        !self.attribute(place, name).is_null()
    }

    pub fn add_attribute(self, place: Place, name: &str) {
        assert!(PLAIN_ATTRIBUTES.contains(&name));
        let attribute = ffi!(LLVMCreateEnumAttribute(
            self.ty().context(),
            attribute_kind(name),
            0
        ));
        ffi!(LLVMAddAttributeAtIndex(
            self.raw_as(FUNCTION),
            place.index(),
            attribute
        ));
    }

    /// Promises that this function's result, of 32 bits, is below `limit`.
    pub fn bound_word_result(self, limit: u64) {
        let (context, kind) = (self.ty().context(), attribute_kind("range"));
        let attribute = ffi!(LLVMCreateConstantRangeAttribute(
            context, kind, 32, &0, &limit
        ));
        ffi!(LLVMAddAttributeAtIndex(
            self.raw_as(FUNCTION),
            llvm_sys::LLVMAttributeReturnIndex,
            attribute
        ));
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
        ffi!(LLVMAddAttributeAtIndex(
            self.raw_as(FUNCTION),
            place,
            attribute
        ));
    }

    pub fn remove_attribute(self, place: Place, name: &str) {
        ffi!(LLVMRemoveEnumAttributeAtIndex(
            self.raw_as(FUNCTION),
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
        (!attribute.is_null()).then(|| ffi!(Type::of(LLVMGetTypeAttributeValue(attribute))))
    }

    pub fn parameter_alignment(self, parameter: usize) -> Option<u32> {
        let attribute = self.attribute(Place::Parameter(parameter), "align");
        (!attribute.is_null()).then(|| ffi!(LLVMGetEnumAttributeValue(attribute)) as u32)
    }

    pub fn text_attribute(self, name: &str) -> Option<String> {
        let (start, length) = (name.as_ptr().cast(), name.len() as u32);
        let index = Place::Function.index();
        let attribute = ffi!(LLVMGetStringAttributeAtIndex(
            self.raw_as(FUNCTION),
            index,
            start,
            length
        ));
        (!attribute.is_null()).then(|| {
            let mut length = 0;
            let start = ffi!(LLVMGetStringAttributeValue(attribute, &mut length));
            ffi!(text(start, length as usize))
        })
    }

    fn attribute(self, place: Place, name: &str) -> LLVMAttributeRef {
        ffi!(LLVMGetEnumAttributeAtIndex(
            self.raw_as(FUNCTION),
            place.index(),
            attribute_kind(name)
        ))
    }
}

impl Place {
    pub(super) fn index(self) -> u32 {
        match self {
            Self::Function => LLVMAttributeFunctionIndex,
            Self::Parameter(index) => index as u32 + 1,
        }
    }
}

pub(super) fn attribute_kind(name: &str) -> u32 {
    let (start, length) = (name.as_ptr().cast(), name.len());
    let kind = ffi!(LLVMGetEnumAttributeKindForName(start, length));
    assert!(kind != 0, "there is no attribute {name}");
    kind
}

pub(super) fn metadata_kind(near: Value, name: &str) -> u32 {
    ffi!(LLVMGetMDKindIDInContext(
        near.ty().context(),
        name.as_ptr().cast(),
        name.len() as u32
    ))
}
