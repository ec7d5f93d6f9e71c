//! LLVM's types.

use std::ffi::CStr;

use llvm_sys::LLVMTypeKind as Kind;
use llvm_sys::core::*;
use llvm_sys::prelude::*;

use super::{Context, Space, Type, Value};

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
        assert!((1..=128).contains(&bits));
        ffi!(Type::of(LLVMIntTypeInContext(self.raw, bits)))
    }

    pub fn void(&self) -> Type {
        ffi!(Type::of(LLVMVoidTypeInContext(self.raw)))
    }

    pub fn pointer(&self, space: Space) -> Type {
        ffi!(Type::of(LLVMPointerTypeInContext(self.raw, space as u32)))
    }

    pub(super) fn number_node(&self, number: u64) -> LLVMMetadataRef {
        let mut item = ffi!(LLVMValueAsMetadata(self.integer(64).constant(number).raw()));
        ffi!(LLVMMDNodeInContext2(self.raw, &mut item, 1))
    }
}

impl Type {
    pub fn function(result: Self, parameters: &[Self]) -> Self {
        assert!(result.is_sized() || result.kind() == TypeKind::Void);
        assert!(parameters.iter().all(|parameter| parameter.is_sized()));
        let mut raw: Vec<_> = parameters.iter().map(|parameter| parameter.raw()).collect();
        ffi!(Self::of(LLVMFunctionType(
            result.raw(),
            raw.as_mut_ptr(),
            raw.len() as u32,
            0
        )))
    }

    /// A vector of this type of number.
    pub fn vector(self, lanes: u32) -> Self {
        assert!(self.lane() == self && self.bits() != 0 && lanes > 0);
        ffi!(Self::of(LLVMVectorType(self.raw(), lanes)))
    }

    pub fn kind(self) -> TypeKind {
        let element = || ffi!(Self::of(LLVMGetElementType(self.raw())));
        match ffi!(LLVMGetTypeKind(self.raw())) {
            Kind::LLVMVoidTypeKind => TypeKind::Void,
            Kind::LLVMIntegerTypeKind => TypeKind::Integer {
                bits: ffi!(LLVMGetIntTypeWidth(self.raw())),
            },
            Kind::LLVMHalfTypeKind => TypeKind::Float { bits: 16 },
            Kind::LLVMFloatTypeKind => TypeKind::Float { bits: 32 },
            Kind::LLVMDoubleTypeKind => TypeKind::Float { bits: 64 },
            Kind::LLVMPointerTypeKind => TypeKind::Pointer(self.space()),
            Kind::LLVMVectorTypeKind => TypeKind::Vector {
                element: element(),
                lanes: ffi!(LLVMGetVectorSize(self.raw())),
            },
            Kind::LLVMArrayTypeKind => TypeKind::Array {
                element: element(),
                length: ffi!(LLVMGetArrayLength2(self.raw())),
            },
            Kind::LLVMStructTypeKind => TypeKind::Struct {
                fields: ffi!(LLVMCountStructElementTypes(self.raw())),
            },
            Kind::LLVMTargetExtTypeKind => TypeKind::Opaque {
                name: ffi!(CStr::from_ptr(LLVMGetTargetExtTypeName(self.raw())))
                    .to_string_lossy()
                    .into_owned(),
                parameters: (0..ffi!(LLVMGetTargetExtTypeNumIntParams(self.raw())))
                    .map(|index| ffi!(LLVMGetTargetExtTypeIntParam(self.raw(), index)))
                    .collect(),
            },
            _ => TypeKind::Other,
        }
    }

    /// A pointer's address space; `None` for any other type.
    pub fn space(self) -> Option<Space> {
        use Space::*;
        if ffi!(LLVMGetTypeKind(self.raw())) != Kind::LLVMPointerTypeKind {
            return None;
        }
        let number = ffi!(LLVMGetPointerAddressSpace(self.raw()));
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
        match self.kind() {
            TypeKind::Struct { fields } if index < fields => {
                ffi!(Self::of(LLVMStructGetTypeAtIndex(self.raw(), index)))
            }
            TypeKind::Vector { element, .. } | TypeKind::Array { element, .. } => element,
            _ => panic!("`{self}` has no member {index}"),
        }
    }

    pub(super) fn has_members(self) -> bool {
        use TypeKind::*;
        matches!(self.kind(), Vector { .. } | Array { .. } | Struct { .. })
    }

    pub(super) fn is_integer(self) -> bool {
        matches!(self.kind(), TypeKind::Integer { .. })
    }

    pub(super) fn is_pointer(self) -> bool {
        matches!(self.kind(), TypeKind::Pointer(_))
    }

    pub(super) fn is_sized(self) -> bool {
        ffi!(LLVMTypeIsSized(self.raw())) != 0
    }

    /// For a function that takes only the type of something in memory.
    #[track_caller]
    pub(super) fn raw_sized(self) -> LLVMTypeRef {
        assert!(self.is_sized(), "`{self}` has no size");
        self.raw()
    }

    #[track_caller]
    pub(super) fn raw_signature(self) -> LLVMTypeRef {
        assert_eq!(
            ffi!(LLVMGetTypeKind(self.raw())),
            Kind::LLVMFunctionTypeKind
        );
        self.raw()
    }

    /// Of a function type.
    pub fn result(self) -> Self {
        ffi!(Self::of(LLVMGetReturnType(self.raw_signature())))
    }

    /// Of an integer type.
    pub fn constant(self, number: u64) -> Value {
        assert!(self.is_integer());
        ffi!(Value::of(LLVMConstInt(self.raw(), number, 0)))
    }

    pub fn zero(self) -> Value {
        ffi!(Value::of(LLVMConstNull(self.raw_sized())))
    }

    pub fn poison(self) -> Value {
        ffi!(Value::of(LLVMGetPoison(self.raw_sized())))
    }

    pub(super) fn context(self) -> LLVMContextRef {
        ffi!(LLVMGetTypeContext(self.raw()))
    }
}

impl std::fmt::Display for Type {
    fn fmt(&self, formatter: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        formatter.write_str(&ffi!(super::take_message(LLVMPrintTypeToString(
            self.raw()
        ))))
    }
}
