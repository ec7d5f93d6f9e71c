//! Ways to accept a program that Clang refuses and some vendor's compiler takes. Each is tried only
//! after an error that it may mend, so none changes a program that builds without it.

use std::collections::BTreeSet;

use clast_binary::options::Standard;

use crate::frontend::library;

/// Added to a built-in's name where the program means something else by it.
pub const SHADOWING_SUFFIX: &str = "$own";

/// Mirrors the enum of the same name in `findings.h`.
#[repr(C)]
#[derive(Clone, Copy, PartialEq, Eq)]
#[expect(dead_code, reason = "the shim makes these")]
pub enum Finding {
    Conflict,
    Undeclared,
    WrongSpace,
    LastingVariable,
    Half,
    Precision,
    CutShort,
}

#[derive(Clone, Default, PartialEq, Eq)]
pub struct Leniency {
    /// The built-ins whose names the program uses for something of its own.
    pub hidden: BTreeSet<String>,
    pub dialect: Dialect,
}

#[derive(Clone, Copy, Default, PartialEq, Eq)]
pub struct Dialect {
    /// `asm` is `__asm__`.
    pub asm_keyword: bool,
    /// `groups.h` declares Intel's sub-group functions.
    pub intel_sub_groups: bool,
    /// It declares those of `cl_khr_work_group_uniform_arithmetic`.
    pub uniform_arithmetic: bool,
    /// OpenCL C 1.x has the built-in functions and types of 3.0.
    pub later_builtins: bool,
    /// OpenCL C 1.x has variables in `global` memory too, as 3.0 may.
    pub global_variables: bool,
    /// `cl_khr_fp16` is enabled from the start.
    pub halves: bool,
    /// A parameter that is written as an array points to generic memory, where Clang says private.
    pub generic_arrays: bool,
}

impl Leniency {
    pub fn learn(&mut self, finding: Finding, name: &str, standard: Standard) {
        let is_first_version = matches!(standard, Standard::C10 | Standard::C11 | Standard::C12);
        let dialect = &mut self.dialect;
        match finding {
            Finding::Conflict if library::overloads(name) => _ = self.hidden.insert(name.into()),
            Finding::Undeclared if name == "asm" => dialect.asm_keyword = true,
            Finding::Undeclared if name.starts_with("intel_sub_group_") => {
                dialect.intel_sub_groups = true;
            }
            Finding::Undeclared if is_of_uniform_arithmetic(name) => {
                dialect.uniform_arithmetic = true;
            }
            Finding::Undeclared if is_first_version => {
                dialect.later_builtins |= library::overloads(name) || is_of_atomics(name);
            }
            Finding::LastingVariable => dialect.global_variables |= is_first_version,
            Finding::Half => dialect.halves = true,
            // Two declarations may differ only in how they write the parameter.
            Finding::WrongSpace | Finding::Conflict => {
                dialect.generic_arrays |=
                    matches!(standard, Standard::C20 | Standard::C30 | Standard::C31);
            }
            _ => {}
        }
    }

    /// For the build log.
    pub fn notes(&self) -> String {
        let hides =
            |name| format!("note: the program's '{name}' hides every built-in of that name\n");
        let mut notes: String = self.hidden.iter().map(hides).collect();
        if self.dialect.later_builtins {
            notes += "note: the program gets the built-ins of OpenCL C 3.0, as it names one; \
                other drivers may need -cl-std=CL3.0\n";
        }
        if self.dialect.global_variables {
            notes += "note: the program gets variables in global memory, as in OpenCL C 2.0\n";
        }
        if self.dialect.halves {
            notes +=
                "note: cl_khr_fp16 is enabled where the device has it, as the program uses half\n";
        }
        notes
    }
}

fn is_of_uniform_arithmetic(name: &str) -> bool {
    let operations = ["_mul", "_and", "_or", "_xor"];
    name.starts_with("work_group_") && operations.iter().any(|end| name.ends_with(end))
}

/// Whether `name` is one of the types or constants of C11's atomics.
fn is_of_atomics(name: &str) -> bool {
    let types = ["int", "uint", "long", "ulong", "float", "double", "flag"];
    name.starts_with("memory_order")
        || name.starts_with("memory_scope")
        || (name.strip_prefix("atomic_")).is_some_and(|rest| types.contains(&rest))
}
