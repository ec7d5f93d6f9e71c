//! The generated programs' types, which have one layout on the host and on the device.

use std::fmt;
use std::rc::Rc;

#[derive(Clone, Copy, PartialEq)]
pub enum Space {
    Private,
    Local,
    Global,
    Constant,
    Generic,
}

#[derive(Clone, Copy, PartialEq)]
pub struct Int {
    pub bytes: usize,
    pub signed: bool,
}

#[derive(Clone, PartialEq)]
pub enum Type {
    Int(Int),
    Vector(Int, usize),
    Array(Rc<Type>, usize),
    Record(Rc<Record>),
    Pointer(Space, Rc<Type>),
}

#[derive(PartialEq)]
pub struct Record {
    pub number: usize,
    pub kind: Kind,
    pub fields: Vec<Type>,
}

#[derive(Clone, Copy, PartialEq)]
pub enum Kind {
    Struct,
    Packed,
    /// Its members are dense and of one size.
    Union,
}

impl Space {
    /// Whether a pointer to this space can point to `other`.
    pub fn holds(self, other: Self) -> bool {
        self == other || self == Self::Generic && other != Self::Constant
    }
}

impl Int {
    pub const UINT: Self = Self {
        bytes: 4,
        signed: false,
    };

    pub const SHORT: Self = Self {
        bytes: 2,
        signed: true,
    };

    pub fn with_sign(self, signed: bool) -> Self {
        Self { signed, ..self }
    }

    /// The type in which arithmetic on this one cannot overflow.
    pub fn wrapping(self) -> Self {
        Self {
            bytes: self.bytes.max(4),
            signed: false,
        }
    }
}

impl Type {
    pub fn array(self, length: usize) -> Self {
        Self::Array(self.into(), length)
    }

    pub fn size(&self) -> usize {
        match self {
            Self::Int(int) => int.bytes,
            Self::Vector(int, lanes) => int.bytes * lanes.next_power_of_two(),
            Self::Array(element, length) => element.size() * length,
            Self::Pointer(..) => 8,
            Self::Record(record) => {
                let place = |end: usize, field: &Self| match record.kind {
                    Kind::Struct => end.next_multiple_of(field.align()) + field.size(),
                    Kind::Packed => end + field.size(),
                    Kind::Union => field.size(),
                };
                record
                    .fields
                    .iter()
                    .fold(0, place)
                    .next_multiple_of(self.align())
            }
        }
    }

    pub fn align(&self) -> usize {
        match self {
            Self::Record(record) if record.kind == Kind::Packed => 1,
            Self::Record(_) | Self::Array(..) => {
                self.parts().iter().map(Self::align).max().unwrap_or(1)
            }
            _ => self.size(),
        }
    }

    /// The types of the fields, or of the elements.
    pub fn parts(&self) -> &[Self] {
        match self {
            Self::Array(element, _) => std::slice::from_ref(element),
            Self::Record(record) => &record.fields,
            _ => &[],
        }
    }

    /// Whether every byte has a value that is the same on the host and on the device.
    pub fn is_dense(&self) -> bool {
        match self {
            Self::Pointer(..) | Self::Vector(_, 3) => false,
            Self::Record(record) if record.kind == Kind::Struct => {
                let used: usize = record.fields.iter().map(Self::size).sum();
                used == self.size() && record.fields.iter().all(Self::is_dense)
            }
            _ => self.parts().iter().all(Self::is_dense),
        }
    }

    pub fn is_number(&self) -> bool {
        matches!(self, Self::Int(_) | Self::Vector(..))
    }

    pub fn has_pointers(&self) -> bool {
        matches!(self, Self::Pointer(..)) || self.parts().iter().any(Self::has_pointers)
    }

    /// Whether a value may hold the address of a function's variable.
    pub fn has_private_pointers(&self) -> bool {
        matches!(self, Self::Pointer(Space::Private | Space::Generic, _))
            || self.parts().iter().any(Self::has_private_pointers)
    }

    /// The type's name where a pointer points to it.
    pub fn pointee(&self) -> String {
        format!("{self}{}", if self.is_number() { "_a" } else { "" })
    }

    /// A declaration; `qualifier` applies to the object itself.
    pub fn declare(&self, qualifier: &str, name: &str) -> String {
        match self {
            Self::Array(element, length) => {
                element.declare(qualifier, &format!("{name}[{length}]"))
            }
            _ => format!("{self} {qualifier}{name}"),
        }
    }
}

impl Record {
    pub fn definition(&self) -> String {
        let keyword = match self.kind {
            Kind::Struct => "struct",
            Kind::Packed => "struct __attribute__((packed))",
            Kind::Union => "union",
        };
        let field = |(i, field): (usize, &Type)| field.declare("", &format!("f{i}")) + "; ";
        let fields: String = self.fields.iter().enumerate().map(field).collect();
        format!("typedef {keyword} {{ {fields}}} R{};\n", self.number)
    }
}

impl fmt::Display for Space {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(["private", "local", "global", "constant", "generic"][*self as usize])
    }
}

impl fmt::Display for Int {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let name = ["char", "short", "int", "long"][self.bytes.ilog2() as usize];
        write!(f, "{}{name}", if self.signed { "" } else { "u" })
    }
}

impl fmt::Display for Type {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Int(int) => write!(f, "{int}"),
            Self::Vector(int, lanes) => write!(f, "{int}{lanes}"),
            Self::Array(element, length) => write!(f, "{element}[{length}]"),
            Self::Record(record) => write!(f, "R{}", record.number),
            Self::Pointer(space, target) => write!(f, "{} {space} *", target.pointee()),
        }
    }
}
