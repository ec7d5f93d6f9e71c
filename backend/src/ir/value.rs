//! Types and values.

use smallvec::SmallVec;

use super::TempId;

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Scalar {
    Bool,
    I8,
    I16,
    I32,
    I64,
    F16,
    F32,
    F64,
    Pointer,
}

impl Scalar {
    pub const ALL: [Self; 9] = {
        use Scalar::*;
        [Bool, I8, I16, I32, I64, F16, F32, F64, Pointer]
    };

    pub fn name(self) -> &'static str {
        [
            "bool", "i8", "i16", "i32", "i64", "f16", "f32", "f64", "pointer",
        ][self as usize]
    }

    pub fn bits(self) -> u32 {
        match self {
            Self::Bool => 1,
            Self::I8 => 8,
            Self::I16 | Self::F16 => 16,
            Self::I32 | Self::F32 => 32,
            Self::I64 | Self::F64 | Self::Pointer => 64,
        }
    }

    pub fn bytes(self) -> u32 {
        self.bits().div_ceil(8)
    }

    /// The type that holds an integer of up to 64 bits. Odd widths are zero-extended.
    pub fn integer(bits: u32) -> Self {
        match bits {
            1 => Self::Bool,
            8 => Self::I8,
            16 => Self::I16,
            ..=32 => Self::I32,
            _ => Self::I64,
        }
    }

    pub fn is_integer(self) -> bool {
        matches!(self, Self::I8 | Self::I16 | Self::I32 | Self::I64)
    }

    pub fn is_float(self) -> bool {
        matches!(self, Self::F16 | Self::F32 | Self::F64)
    }

    pub fn vector(self, lanes: usize) -> Type {
        Type {
            scalar: self,
            lanes: lanes as u8,
        }
    }
}

/// The low `bits` bits set.
pub fn mask(bits: u32) -> u64 {
    u64::MAX >> (64 - bits)
}

/// A scalar, or a vector of two to four lanes.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Type {
    pub scalar: Scalar,
    pub lanes: u8,
}

impl Type {
    /// The low and the high word of a 64-bit integer, on a device that has none.
    pub const WORD_PAIR: Self = Self {
        scalar: Scalar::I32,
        lanes: 2,
    };

    pub fn bytes(self) -> u32 {
        self.scalar.bytes() * u32::from(self.lanes)
    }
}

impl From<Scalar> for Type {
    fn from(scalar: Scalar) -> Self {
        scalar.vector(1)
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Temp {
    pub id: TempId,
    pub ty: Type,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Value {
    /// A scalar's bits, zero-extended. The only constant pointer is null.
    Const(Scalar, u64),
    Temp(Temp),
}

impl Value {
    pub fn int(scalar: Scalar, bits: u64) -> Self {
        Self::Const(scalar, bits & mask(scalar.bits()))
    }

    pub fn u32(value: u32) -> Self {
        Self::Const(Scalar::I32, value.into())
    }

    pub fn u64(value: u64) -> Self {
        Self::Const(Scalar::I64, value)
    }

    pub fn ty(self) -> Type {
        match self {
            Self::Const(scalar, _) => scalar.into(),
            Self::Temp(temp) => temp.ty,
        }
    }

    pub fn scalar(self) -> Scalar {
        self.ty().scalar
    }

    /// A constant of this value's type.
    pub fn like(self, bits: u64) -> Self {
        Self::int(self.scalar(), bits)
    }

    pub fn constant(self) -> Option<u64> {
        match self {
            Self::Const(_, bits) => Some(bits),
            Self::Temp(_) => None,
        }
    }

    pub fn signed_constant(self) -> Option<i64> {
        let unused = 64 - self.scalar().bits();
        self.constant()
            .map(|bits| (bits << unused) as i64 >> unused)
    }

    pub fn temp(self) -> Option<Temp> {
        match self {
            Self::Const(..) => None,
            Self::Temp(temp) => Some(temp),
        }
    }
}

impl From<Temp> for Value {
    fn from(temp: Temp) -> Self {
        Self::Temp(temp)
    }
}

pub type Values = SmallVec<[Value; 4]>;
