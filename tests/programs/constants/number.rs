//! OpenCL C's numbers, as types and as bits.

use std::fmt;

use half::f16;

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Class {
    Signed,
    Unsigned,
    Real,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct Element {
    pub class: Class,
    pub bytes: usize,
}

/// A scalar or a vector.
#[derive(Clone, Copy)]
pub struct Number {
    pub element: Element,
    pub lanes: usize,
}

pub const WIDTHS: [usize; 6] = [1, 2, 3, 4, 8, 16];

/// Each element's name, and its code in a mangled name.
pub const ELEMENTS: [(&str, &str, Element); 11] = {
    use Class::*;
    const fn of(class: Class, bytes: usize) -> Element {
        Element { class, bytes }
    }
    [
        ("char", "c", of(Signed, 1)),
        ("uchar", "h", of(Unsigned, 1)),
        ("short", "s", of(Signed, 2)),
        ("ushort", "t", of(Unsigned, 2)),
        ("int", "i", of(Signed, 4)),
        ("uint", "j", of(Unsigned, 4)),
        ("long", "l", of(Signed, 8)),
        ("ulong", "m", of(Unsigned, 8)),
        ("half", "Dh", of(Real, 2)),
        ("float", "f", of(Real, 4)),
        ("double", "d", of(Real, 8)),
    ]
};

impl Element {
    /// The extension without which a kernel has no values of this type.
    pub fn extension(self) -> Option<&'static str> {
        match (self.class, self.bytes) {
            (Class::Real, 2) => Some("cl_khr_fp16"),
            (Class::Real, 8) => Some("cl_khr_fp64"),
            _ => None,
        }
    }

    pub fn mask(self) -> u64 {
        u64::MAX >> (64 - 8 * self.bytes)
    }

    /// The nearest value of this type.
    pub fn bits_of(self, value: f64) -> u64 {
        match (self.class, self.bytes) {
            (Class::Real, 2) => f16::from_f64(value).to_bits().into(),
            (Class::Real, 4) => (value as f32).to_bits().into(),
            (Class::Real, _) => value.to_bits(),
            _ => value as i64 as u64 & self.mask(),
        }
    }

    pub fn real_of(self, bits: u64) -> f64 {
        match self.bytes {
            2 => f16::from_bits(bits as u16).into(),
            4 => f32::from_bits(bits as u32).into(),
            _ => f64::from_bits(bits),
        }
    }

    /// Of a real type, the smallest normal number and the largest.
    pub fn range(self) -> (f64, f64) {
        match self.bytes {
            2 => (f16::MIN_POSITIVE.into(), f16::MAX.into()),
            4 => (f32::MIN_POSITIVE.into(), f32::MAX.into()),
            _ => (f64::MIN_POSITIVE, f64::MAX),
        }
    }

    pub fn show(self, bits: u64) -> String {
        match self.class {
            Class::Real => format!("{:e}", self.real_of(bits)),
            _ => format!("{bits:#x}"),
        }
    }
}

impl Number {
    /// The unsigned type of the same shape.
    pub fn bits(mut self) -> Self {
        self.element.class = Class::Unsigned;
        self
    }

    pub fn all() -> impl Iterator<Item = Self> {
        let widths = |(_, _, element)| WIDTHS.map(|lanes| Self { element, lanes });
        ELEMENTS.into_iter().flat_map(widths)
    }
}

impl fmt::Display for Number {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let named = ELEMENTS.iter().find(|each| each.2 == self.element);
        f.write_str(named.ok_or(fmt::Error)?.0)?;
        match self.lanes {
            1 => Ok(()),
            lanes => write!(f, "{lanes}"),
        }
    }
}
