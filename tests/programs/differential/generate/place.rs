//! Lvalues: variables, and the paths from them through fields, elements, pointers and casts.

use super::types::{Int, Kind, Space, Type};
use super::{Feature, Generator};

#[derive(Clone)]
pub struct Place {
    pub text: String,
    pub ty: Type,
    pub space: Space,
    /// It is no vector's lane, and no field of a packed struct.
    pub addressable: bool,
    /// It lies in a variable of the current function.
    pub in_frame: bool,
}

/// What a place must be.
#[derive(Clone, Copy)]
pub struct Want<'a> {
    /// `None` is any type that can be assigned.
    pub ty: Option<&'a Type>,
    /// For a place whose address is taken, the pointer's space.
    pub pointer: Option<Space>,
    pub writable: bool,
}

#[derive(Clone, Copy)]
enum Casts {
    None,
    Aligned,
    Misaligned,
}

impl Place {
    pub fn root(text: &str, ty: Type, space: Space) -> Self {
        let in_frame = space == Space::Private;
        Self {
            text: text.to_owned(),
            ty,
            space,
            addressable: true,
            in_frame,
        }
    }

    /// The fields, or the element or lane at `index`.
    pub fn parts(&self, index: &str) -> Vec<Self> {
        let part = |text, ty: &Type, addressable| Self {
            text,
            ty: ty.clone(),
            addressable: self.addressable && addressable,
            ..*self
        };
        let indexed = format!("{}[{index}]", self.text);
        match &self.ty {
            Type::Array(element, _) => vec![part(indexed, element, true)],
            Type::Vector(int, _) => vec![part(indexed, &Type::Int(*int), false)],
            Type::Record(record) => {
                let aligned = record.kind != Kind::Packed;
                let field = |(i, ty)| part(format!("{}.f{i}", self.text), ty, aligned);
                record.fields.iter().enumerate().map(field).collect()
            }
            _ => Vec::new(),
        }
    }

    /// What a pointer points to.
    pub fn target(&self) -> Option<Self> {
        let Type::Pointer(space, ty) = &self.ty else {
            return None;
        };
        let place = Self::root(&format!("(*{})", self.text), Type::clone(ty), *space);
        Some(Self {
            in_frame: false,
            ..place
        })
    }

    fn steps(&self, index: &str) -> Vec<Self> {
        self.parts(index).into_iter().chain(self.target()).collect()
    }

    fn is_reachable(&self, want: Want<'_>) -> bool {
        let writable = !want.writable || self.space != Space::Constant;
        writable
            && want
                .pointer
                .is_none_or(|space| self.addressable && space.holds(self.space))
    }

    fn is(&self, want: Want<'_>) -> bool {
        let assignable = !matches!(self.ty, Type::Array(..));
        self.is_reachable(want) && want.ty.map_or(assignable, |ty| *ty == self.ty)
    }

    /// Whether it may be accessed at any byte, in a program that does so.
    pub fn takes_misaligned(&self) -> bool {
        matches!(self.space, Space::Private | Space::Local)
    }

    fn can_be_cast(&self, want: Want<'_>, casts: Casts) -> bool {
        let fits = |ty: &Type| match casts {
            Casts::None => false,
            _ if !ty.is_number() || !ty.is_dense() || *ty == self.ty => false,
            Casts::Misaligned if self.takes_misaligned() => ty.size() <= self.ty.size(),
            _ => ty.align() <= self.ty.align(),
        };
        self.addressable
            && self.is_reachable(want)
            && self.ty.is_dense()
            && want.ty.is_some_and(fits)
    }

    fn leads_to(&self, want: Want<'_>, casts: Casts) -> bool {
        self.is(want)
            || self.can_be_cast(want, casts)
            || self.steps("").iter().any(|step| step.leads_to(want, casts))
    }
}

impl Generator {
    pub fn place(&mut self, want: Want<'_>, depth: usize) -> Option<Place> {
        let casts = match self.rng.bool() {
            true if self.has(Feature::Misaligned) => Casts::Misaligned,
            true if self.has(Feature::Casts) => Casts::Aligned,
            _ => Casts::None,
        };
        let mut choices = self.frame.roots.clone();
        loop {
            choices.retain(|place| place.leads_to(want, casts));
            let place = self.rng.choice(choices)?;
            let index = match place.ty {
                Type::Array(_, length) | Type::Vector(_, length) => self.index(length, depth),
                _ => String::new(),
            };
            choices = place.steps(&index);
            let stop = self.rng.bool() || !choices.iter().any(|step| step.leads_to(want, casts));
            match want.ty {
                _ if stop && place.is(want) => return Some(place),
                Some(ty) if stop && place.can_be_cast(want, casts) => {
                    return Some(self.cast(place, ty, depth));
                }
                _ => {}
            }
        }
    }

    /// Some part of `place`, seen as a `ty`.
    fn cast(&mut self, place: Place, ty: &Type, depth: usize) -> Place {
        let (space, from) = (place.space, &place.text);
        let by_bytes = self.has(Feature::Misaligned) && place.takes_misaligned();
        let step = if by_bytes { 1 } else { ty.size() };
        let index = self.index((place.ty.size() - ty.size()) / step + 1, depth);
        let pointer = Type::Pointer(space, ty.clone().into());
        let text = match self.rng.u8(..6) {
            0 => format!("(*({pointer})((uintptr_t)&{from} + {step} * {index}))"),
            2.. if !by_bytes => format!("(({pointer})&{from})[{index}]"),
            _ => format!("(*({pointer})((char {space} *)&{from} + {step} * {index}))"),
        };
        Place {
            text,
            ty: ty.clone(),
            ..place
        }
    }

    pub fn index(&mut self, length: usize, depth: usize) -> String {
        match self.rng.choice(self.frame.counters.clone()) {
            Some(counter) if self.rng.bool() => format!("({counter} % {length})"),
            _ if depth > 0 && self.rng.bool() => {
                format!("({} % {length})", self.int(Int::UINT, depth - 1))
            }
            _ if self.one_in(4) => format!("(uint)(h % {length})"),
            _ => self.rng.usize(..length).to_string(),
        }
    }
}
