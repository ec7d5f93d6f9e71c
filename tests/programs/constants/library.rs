//! The built-ins, as the compiler under test lists them.

use std::collections::BTreeMap;
use std::fs;

use regex_lite::Regex;

use super::number::{Class, ELEMENTS, Number};

#[derive(Clone, Copy)]
pub enum Parameter {
    Value(Number),
    /// A pointer to private memory.
    Private(Number),
    /// A pointer to global memory, for an atomic function. `true` is for an `atomic_` type.
    Global(Number, bool),
    /// An enumeration, with the value to pass.
    Named(&'static str),
}

impl Parameter {
    pub fn number(self) -> Option<Number> {
        match self {
            Self::Value(number) | Self::Private(number) | Self::Global(number, _) => Some(number),
            Self::Named(_) => None,
        }
    }
}

/// Each name, with the mangled parameters of its overloads. `clast-cc` embeds an index of its
/// library, in which a line has a mangled name and a number.
pub fn builtins() -> BTreeMap<String, Vec<String>> {
    let compiler = clast_harness::library().with_file_name("clast-cc");
    let bytes = fs::read(compiler).expect("clast-cc");
    let entry = |line: &[u8]| {
        let (symbol, module) = str::from_utf8(line.strip_prefix(b"_Z")?)
            .ok()?
            .split_once(' ')?;
        module.parse::<usize>().ok()?;
        let (length, rest) = symbol.split_at(symbol.find(|c: char| !c.is_ascii_digit())?);
        let (name, parameters) = rest.split_at_checked(length.parse().ok()?)?;
        Some((name.to_owned(), parameters.to_owned()))
    };
    let mut builtins = BTreeMap::<_, Vec<_>>::new();
    for (name, parameters) in bytes.split(|&byte| byte == b'\n').filter_map(entry) {
        builtins.entry(name).or_default().push(parameters);
    }
    assert!(builtins.contains_key("sin"), "found no index in clast-cc");
    builtins
}

/// Reads mangled parameters.
pub struct Demangler(Regex);

impl Default for Demangler {
    fn default() -> Self {
        let parameter = r"(?x) ^(?: 12memory_(?<named>order|scope)
            | (?<pointer>P (?<space>U3AS\d)? V? K? (?<atomic>U7_Atomic)?)?
              (?: S(?<earlier>\d?)_ | (?:Dv(?<lanes>\d+)_)? (?<element>Dh|[chstijlmfd]) ) )";
        Self(Regex::new(parameter).expect("a regular expression"))
    }
}

impl Demangler {
    /// `None` for an overload that the test leaves to its siblings. An atomic function takes 32 bits
    /// of global memory, and any other pointer is private.
    pub fn parameters(&self, is_atomic: bool, mut rest: &str) -> Option<Vec<Parameter>> {
        let (mut parameters, mut vectors) = (Vec::new(), Vec::new());
        while !matches!(rest, "" | "v") {
            let found = self.0.captures(rest)?;
            rest = &rest[found[0].len()..];
            let part = |name| found.name(name).map(|part| part.as_str());
            let number = match (part("element"), part("earlier")) {
                (Some(code), _) => Some(Number {
                    element: ELEMENTS.iter().find(|each| each.1 == code)?.2,
                    lanes: part("lanes").map_or(Ok(1), str::parse).ok()?,
                }),
                (_, Some(index)) => {
                    let index = index.parse().map_or(0, |index: usize| index + 1);
                    vectors.get(index).copied()
                }
                _ => None,
            };
            vectors.extend(number.filter(|_| part("lanes").is_some()));
            let wants_global = is_atomic && parameters.is_empty();
            parameters.push(match (number, part("pointer"), part("space")) {
                (None, None, _) if part("named") == Some("scope") => {
                    Parameter::Named("memory_scope_work_group")
                }
                (None, None, _) => Parameter::Named("memory_order_relaxed"),
                (Some(number), None, _) => Parameter::Value(number),
                (Some(number), _, None) if !wants_global => Parameter::Private(number),
                (Some(number), _, Some("U3AS1")) if wants_global && number.element.bytes == 4 => {
                    Parameter::Global(number, part("atomic").is_some())
                }
                _ => return None,
            });
        }
        Some(parameters)
    }
}

/// Whether it takes a value of a real type.
pub fn takes_reals(parameters: &[Parameter]) -> bool {
    let mut numbers = parameters.iter().filter_map(|each| each.number());
    numbers.any(|number| number.element.class == Class::Real)
}
