//! The built-in functions, compiled by the build script into one module for each source file.
//!
//! Only the modules that a kernel needs are opened, and only the bodies that it reaches are read.

use std::collections::BTreeMap;
use std::collections::btree_map::Entry;

use rustc_hash::FxHashSet;

use super::mangle::{Parameter, mangle};
use crate::llvm::{Module, Place, Result, TypeKind, Value};

static MODULES: &[&[u8]] = &include!(concat!(env!("OUT_DIR"), "/modules.rs"));

/// Sorted lines of a function's name, a space, and the index of its module.
static SYMBOLS: &str = include_str!(concat!(env!("OUT_DIR"), "/symbols.txt"));

pub fn defines(name: &str) -> bool {
    module_of(name).is_some()
}

/// Whether some built-in has this name in OpenCL C.
pub fn overloads(name: &str) -> bool {
    let prefix = format!("_Z{}{name}", name.len());
    lines_from(&prefix).starts_with(&prefix)
}

/// Defines the built-ins that `module` declares. Its own internal functions keep their meaning.
pub fn link(module: &Module<'_>) -> Result<()> {
    let mut opened = BTreeMap::new();
    let mut needed = FxHashSet::default();
    let mut waiting: Vec<String> = module.declarations().into_iter().map(Value::name).collect();
    while let Some(name) = waiting.pop() {
        let Some(index) = module_of(&name) else {
            continue;
        };
        let source = match opened.entry(index) {
            Entry::Occupied(entry) => entry.into_mut(),
            Entry::Vacant(entry) => entry.insert(module.context().load_lazily(MODULES[index])?),
        };
        let function = source
            .function(&name)
            .expect("the index is of these modules");
        module.declare(&name, function.content_type());
        let mut reached = vec![function];
        while let Some(function) = reached.pop() {
            if !needed.insert(function) {
                continue;
            }
            if function.is_declaration() {
                waiting.push(function.name());
                continue;
            }
            source.load_body(function)?;
            // A helper may hand a parameter to a primitive that takes only constants.
            if function.is_internal() && !function.has_attribute(Place::Function, "noinline") {
                function.add_attribute(Place::Function, "alwaysinline");
            }
            reached.extend(function.callees());
        }
    }
    opened
        .into_values()
        .try_for_each(|source| module.link_needed(source))
}

fn module_of(name: &str) -> Option<usize> {
    let rest = lines_from(name).strip_prefix(name)?.strip_prefix(' ')?;
    rest.lines().next()?.parse().ok()
}

/// The lines of [`SYMBOLS`] from the first that does not sort before `key`.
fn lines_from(key: &str) -> &'static str {
    let (mut low, mut high) = (0, SYMBOLS.len());
    while low < high {
        let start = SYMBOLS[..low.midpoint(high)]
            .rfind('\n')
            .map_or(0, |end| end + 1);
        let line = SYMBOLS[start..].lines().next().unwrap_or_default();
        if line < key {
            low = start + line.len() + 1;
        } else {
            high = start;
        }
    }
    &SYMBOLS[low..]
}

/// The scalar built-in for an intrinsic such as `llvm.sin.f32`, which `__builtin_sinf` gives.
pub fn builtin_for_intrinsic(function: Value) -> Option<String> {
    let result = function
        .is_function()
        .then(|| function.content_type().result())?;
    let (TypeKind::Float { bits }, true) = (result.lane().kind(), function.is_intrinsic()) else {
        return None;
    };
    let parameters = function.parameters().into_iter();
    let parameters =
        parameters.map(|each| (each.ty() == result).then_some(Parameter::Float { bits }));
    let name = mangle(
        function.name().split('.').nth(1)?,
        &parameters.collect::<Option<Vec<_>>>()?,
    );
    defines(&name).then_some(name)
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::llvm::Context;
    use crate::symbols::{SAMPLER_LITERAL, plain_name};

    #[test]
    fn the_index_finds_every_function_and_no_other() {
        for line in SYMBOLS.lines().step_by(7).chain(SYMBOLS.lines().last()) {
            let (name, index) = line.split_once(' ').unwrap();
            assert_eq!(module_of(name), index.parse().ok());
            assert_eq!(module_of(&format!("{name}$")), None);
        }
        assert!(overloads("sin") && !overloads("si") && !defines(""));
    }

    #[test]
    fn the_built_ins_need_only_each_other_and_primitives() {
        let context = Context::new();
        for bitcode in MODULES {
            let module = context.load_lazily(bitcode).unwrap();
            for function in module.declarations() {
                let name = function.name();
                let primitives = ["llvm.", "__clast_", "__spirv_", "__glsl_", SAMPLER_LITERAL];
                let is_primitive = primitives
                    .iter()
                    .any(|start| plain_name(&name).starts_with(start));
                assert!(is_primitive || defines(&name), "{name} is not defined");
            }
        }
    }
}
