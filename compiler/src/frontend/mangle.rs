//! The names that Clang gives to overloaded functions.

/// A parameter's type in OpenCL C.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Parameter {
    Bool,
    Integer { bits: u32, signed: bool },
    Float { bits: u32 },
    Vector(Box<Parameter>, u32),
}

impl Parameter {
    pub const UINT: Self = Self::Integer {
        bits: 32,
        signed: false,
    };

    /// A vector of this, or this itself for one lane.
    pub fn times(self, lanes: u32) -> Self {
        if lanes == 1 {
            self
        } else {
            Self::Vector(Box::new(self), lanes)
        }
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

/// The name in the source of a function that may be overloaded.
pub fn plain_name(symbol: &str) -> &str {
    let unmangled = symbol.strip_prefix("_Z").and_then(|rest| {
        let rest = rest.strip_prefix('L').unwrap_or(rest);
        let (length, rest) = rest.split_at(rest.find(|digit: char| !digit.is_ascii_digit())?);
        rest.get(..length.parse().ok()?)
    });
    unmangled.unwrap_or(symbol)
}

struct Mangler {
    text: String,
    /// The types that a later mention abbreviates to their index.
    seen: Vec<Parameter>,
}

impl Mangler {
    fn add(&mut self, parameter: &Parameter) {
        if let Some(index) = self.seen.iter().position(|seen| seen == parameter) {
            let number = index.checked_sub(1).map(|number| number.to_string());
            return self.text.extend(["S", &number.unwrap_or_default(), "_"]);
        }
        match parameter {
            Parameter::Bool => return self.text.push('b'),
            Parameter::Integer { bits, signed } => {
                let letters = if *signed { b"csil" } else { b"htjm" };
                return self
                    .text
                    .push(letters[(bits / 8).clamp(1, 8).ilog2() as usize].into());
            }
            Parameter::Float { bits: 16 } => return self.text.push_str("Dh"),
            Parameter::Float { bits: 32 } => return self.text.push('f'),
            Parameter::Float { .. } => return self.text.push('d'),
            Parameter::Vector(element, lanes) => {
                self.text.push_str(&format!("Dv{lanes}_"));
                self.add(element);
            }
        }
        self.seen.push(parameter.clone());
    }
}
