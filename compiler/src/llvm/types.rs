//! LLVM's types.

use std::ffi::CStr;

use llvm_sys::LLVMTypeKind as Kind;
use llvm_sys::core::*;
use llvm_sys::prelude::*;

use super::{Context, Space, Value};

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Type(pub(super) LLVMTypeRef);

#[derive(Clone, Debug, PartialEq, Eq)]
pub enum TypeKind {
    Void,
    Integer {
        bits: u32,
    },
    Float {
        bits: u32,
    },
    /// `None` for a space that OpenCL C lacks.
    Pointer(Option<Space>),
    Vector {
        element: Type,
        lanes: u32,
    },
    Array {
        element: Type,
        length: u64,
    },
    Struct {
        fields: u32,
    },
    /// An image, a sampler, an event or the like.
    Opaque {
        name: String,
        parameters: Vec<u32>,
    },
    Other,
}

impl Context {
    pub fn integer(&self, bits: u32) -> Type {
        Type(ffi!(LLVMIntTypeInContext(self.raw, bits)))
    }

    pub fn pointer(&self, space: Space) -> Type {
        Type(ffi!(LLVMPointerTypeInContext(self.raw, space as u32)))
    }

    pub(super) fn number_node(&self, number: u64) -> LLVMMetadataRef {
        let mut item = ffi!(LLVMValueAsMetadata(self.integer(64).constant(number).0));
        ffi!(LLVMMDNodeInContext2(self.raw, &mut item, 1))
    }
}

impl Type {
    pub fn function(result: Self, parameters: &[Self]) -> Self {
        let mut raw: Vec<_> = parameters.iter().map(|parameter| parameter.0).collect();
        Self(ffi!(LLVMFunctionType(
            result.0,
            raw.as_mut_ptr(),
            raw.len() as u32,
            0
        )))
    }

    pub fn kind(self) -> TypeKind {
        let element = || Self(ffi!(LLVMGetElementType(self.0)));
        match ffi!(LLVMGetTypeKind(self.0)) {
            Kind::LLVMVoidTypeKind => TypeKind::Void,
            Kind::LLVMIntegerTypeKind => TypeKind::Integer {
                bits: ffi!(LLVMGetIntTypeWidth(self.0)),
            },
            Kind::LLVMHalfTypeKind => TypeKind::Float { bits: 16 },
            Kind::LLVMFloatTypeKind => TypeKind::Float { bits: 32 },
            Kind::LLVMDoubleTypeKind => TypeKind::Float { bits: 64 },
            Kind::LLVMPointerTypeKind => TypeKind::Pointer(self.space()),
            Kind::LLVMVectorTypeKind => TypeKind::Vector {
                element: element(),
                lanes: ffi!(LLVMGetVectorSize(self.0)),
            },
            Kind::LLVMArrayTypeKind => TypeKind::Array {
                element: element(),
                length: ffi!(LLVMGetArrayLength2(self.0)),
            },
            Kind::LLVMStructTypeKind => TypeKind::Struct {
                fields: ffi!(LLVMCountStructElementTypes(self.0)),
            },
            Kind::LLVMTargetExtTypeKind => TypeKind::Opaque {
                name: ffi!(CStr::from_ptr(LLVMGetTargetExtTypeName(self.0)))
                    .to_string_lossy()
                    .into_owned(),
                parameters: (0..ffi!(LLVMGetTargetExtTypeNumIntParams(self.0)))
                    .map(|index| ffi!(LLVMGetTargetExtTypeIntParam(self.0, index)))
                    .collect(),
            },
            _ => TypeKind::Other,
        }
    }

    /// A pointer's address space; `None` for any other type.
    pub fn space(self) -> Option<Space> {
        use Space::*;
        if ffi!(LLVMGetTypeKind(self.0)) != Kind::LLVMPointerTypeKind {
            return None;
        }
        let number = ffi!(LLVMGetPointerAddressSpace(self.0));
        // The last two are SYCL's parts of global memory, on the device and on the host.
        [Private, Global, Constant, Local, Generic, Global, Global]
            .get(number as usize)
            .copied()
    }

    /// A vector's element and length, or any other type and 1.
    pub fn lanes(self) -> (Self, u32) {
        match self.kind() {
            TypeKind::Vector { element, lanes } => (element, lanes),
            _ => (self, 1),
        }
    }

    pub fn lane(self) -> Self {
        self.lanes().0
    }

    /// Of a number, or of each lane of a vector of numbers; 0 for any other type.
    pub fn bits(self) -> u32 {
        match self.lane().kind() {
            TypeKind::Integer { bits } | TypeKind::Float { bits } => bits,
            _ => 0,
        }
    }

    /// How many members a vector, an array or a struct has; 1 for any other type.
    pub fn count(self) -> u32 {
        match self.kind() {
            TypeKind::Vector { lanes: count, .. } | TypeKind::Struct { fields: count } => count,
            TypeKind::Array { length, .. } => length as u32,
            _ => 1,
        }
    }

    /// Of a vector, an array or a struct.
    pub fn member(self, index: u32) -> Self {
        Self(match self.kind() {
            TypeKind::Struct { .. } => ffi!(LLVMStructGetTypeAtIndex(self.0, index)),
            _ => ffi!(LLVMGetElementType(self.0)),
        })
    }

    /// Of a function type.
    pub fn result(self) -> Self {
        Self(ffi!(LLVMGetReturnType(self.0)))
    }

    /// Of an integer type.
    pub fn constant(self, number: u64) -> Value {
        Value(ffi!(LLVMConstInt(self.0, number, 0)))
    }

    pub fn zero(self) -> Value {
        Value(ffi!(LLVMConstNull(self.0)))
    }

    pub fn poison(self) -> Value {
        Value(ffi!(LLVMGetPoison(self.0)))
    }

    pub(super) fn context(self) -> LLVMContextRef {
        ffi!(LLVMGetTypeContext(self.0))
    }
}

impl std::fmt::Display for Type {
    fn fmt(&self, formatter: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        formatter.write_str(&super::take_message(ffi!(LLVMPrintTypeToString(self.0))))
    }
}
