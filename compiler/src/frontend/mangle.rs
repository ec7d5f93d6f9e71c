//! The names that Clang gives to overloaded functions.

use crate::llvm::Space;

/// A parameter's type in OpenCL C.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Parameter {
    Integer {
        bits: u32,
        signed: bool,
    },
    Float {
        bits: u32,
    },
    Vector(Box<Parameter>, u32),
    Atomic(Box<Parameter>),
    /// An enumeration, an image, a sampler or an event.
    Named(String),
    /// What a pointer points to.
    Qualified(Box<Parameter>, Space, Qualifier),
    Pointer(Box<Parameter>),
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Qualifier {
    None,
    Const,
    Volatile,
}

impl Parameter {
    pub fn pointer(self, space: Space, qualifier: Qualifier) -> Self {
        Self::Pointer(Box::new(Self::Qualified(Box::new(self), space, qualifier)))
    }
}

pub fn mangle(name: &str, parameters: &[Parameter]) -> String {
    let mut mangler = Mangler {
        text: format!("_Z{}{name}", name.len()),
        seen: Vec::new(),
    };
    if parameters.is_empty() {
        mangler.text.push('v');
    }
    parameters
        .iter()
        .for_each(|parameter| mangler.add(parameter));
    mangler.text
}

struct Mangler {
    text: String,
    /// The types that a later mention abbreviates to their index. No built-in has more than ten.
    seen: Vec<Parameter>,
}

impl Mangler {
    fn add(&mut self, parameter: &Parameter) {
        if let Some(index) = self.seen.iter().position(|seen| seen == parameter) {
            let number = index.checked_sub(1).map(|number| number.to_string());
            return self.text.extend(["S", &number.unwrap_or_default(), "_"]);
        }
        let (prefix, inner) = match parameter {
            Parameter::Integer { bits, signed } => {
                let letters = if *signed { b"csilx" } else { b"htjmy" };
                return self
                    .text
                    .push(letters[(bits / 8).clamp(1, 16).ilog2() as usize].into());
            }
            Parameter::Float { bits: 16 } => return self.text.push_str("Dh"),
            Parameter::Float { bits: 32 } => return self.text.push('f'),
            Parameter::Float { .. } => return self.text.push('d'),
            Parameter::Vector(element, lanes) => (format!("Dv{lanes}_"), Some(element)),
            Parameter::Atomic(value) => ("U7_Atomic".into(), Some(value)),
            Parameter::Named(name) => (format!("{}{name}", name.len()), None),
            Parameter::Pointer(pointee) => ("P".into(), Some(pointee)),
            Parameter::Qualified(value, space, qualifier) => {
                let space = match space {
                    Space::Private => String::new(),
                    _ => format!("U3AS{}", *space as u32),
                };
                let qualifier = match qualifier {
                    Qualifier::None => "",
                    Qualifier::Const => "K",
                    Qualifier::Volatile => "V",
                };
                (space + qualifier, Some(value))
            }
        };
        self.text.push_str(&prefix);
        if let Some(inner) = inner {
            self.add(inner);
        }
        self.seen.push(parameter.clone());
    }
}
