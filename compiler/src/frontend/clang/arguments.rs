//! Clang's arguments for a source, its options and a device.

use std::ffi::{CString, OsStr};
use std::os::unix::ffi::OsStrExt;
use std::path::Path;

use clast_binary::language;
use clast_binary::options::{Contraction, Macro, Math, Options, Standard};
use clast_binary::target::{Profile, Target};

use super::Source;
use super::files::PRELUDE;
use super::leniency::{Dialect, Leniency, SHADOWING_SUFFIX};

const ALWAYS: &[&str] = &[
    "-triple=spir64-unknown-unknown",
    "-fdeclare-opencl-builtins",
    "-nostdsysteminc",
    "-nobuiltininc",
    "-cl-kernel-arg-info",
    "-debug-info-kind=line-tables-only",
    "-ferror-limit",
    "20",
    "-fbracket-depth",
    "4096",
    // Generate code that is fit to optimize, and leave that for later.
    "-O2",
    "-disable-llvm-passes",
    "-disable-llvm-verifier",
    "-clear-ast-before-backend",
    "-fno-builtin",
    // Real programs pun types, pass unset values and spin, and work with their vendor's compiler.
    "-relaxed-aliasing",
    "-no-enable-noundef-analysis",
    "-fno-finite-loops",
    "-fno-strict-return",
    "-Wno-null-character",
    "-Wno-nan-infinity-disabled",
    "-Wno-dollar-in-identifier-extension",
];

/// Old warnings that Clang has since made errors.
const LENIENCY: &[&str] = &[
    "-Wno-error=implicit-int",
    "-Wno-error=int-conversion",
    "-Wno-error=incompatible-pointer-types",
    "-Wno-error=return-mismatch",
];

/// The features that an extension's declarations depend on, in every version of the language.
const EXTENSION_FEATURES: [&str; 3] = [
    "__opencl_c_integer_dot_",
    "__opencl_c_kernel_clock_",
    "__opencl_c_subgroups",
];

#[derive(Default)]
struct Arguments(Vec<CString>);

pub fn for_source(
    source: &Source<'_>,
    options: &Options,
    leniency: &Leniency,
    target: &Target,
) -> Vec<CString> {
    let mut arguments = Arguments::default();
    arguments.add_all(ALWAYS);
    let standard = options.standard.unwrap_or(Standard::C12);
    let dialect = leniency.dialect;
    match dialect.later_builtins || dialect.global_variables {
        true => arguments.add_later_language(standard, dialect, target),
        false => arguments.add_language(standard, target),
    }
    arguments.add_math(&options.math);
    if options.uniform_work_groups {
        arguments.add("-cl-uniform-work-group-size");
    }

    let last =
        (options.warnings.iter()).rfind(|each| matches!(each.as_str(), "error" | "no-error"));
    if options.warnings_hidden || last.is_none_or(|each| each != "error") {
        arguments.add_all(LENIENCY);
    }
    for warning in &options.warnings {
        arguments.add(format!("-W{warning}"));
    }
    arguments.add("-Wno-unknown-warning-option");
    if options.warnings_hidden {
        arguments.add("-w");
    }

    for each in &options.macros {
        match each {
            Macro::Define(text) => arguments.add([b"-D", &text[..]].concat()),
            Macro::Undefine(name) => arguments.add([b"-U", &name[..]].concat()),
        }
    }
    for name in &leniency.hidden {
        arguments.add(format!("-D{name}={name}{SHADOWING_SUFFIX}"));
    }
    arguments.add_if(&[
        (dialect.asm_keyword, "-Dasm=__asm__"),
        (dialect.intel_sub_groups, "-D__CLAST_INTEL_SUB_GROUPS__"),
        (dialect.uniform_arithmetic, "-D__CLAST_UNIFORM_ARITHMETIC__"),
        (dialect.halves, "-D__CLAST_HALVES__"),
    ]);
    // The embedded headers come first, and the working directory last.
    arguments.add("-I.");
    let working_directory = Path::new(OsStr::from_bytes(source.working_directory));
    for directory in options.include_directories.iter().chain([&Vec::new()]) {
        let directory = working_directory.join(OsStr::from_bytes(directory));
        if directory.is_absolute() {
            arguments.add([b"-I", directory.as_os_str().as_bytes()].concat());
        }
    }
    arguments.add_all(&["-include", PRELUDE]);
    for prelude in &options.preludes {
        arguments.add("-include");
        arguments.add(&prelude[..]);
    }
    arguments.add(source.name);
    arguments.0
}

impl Arguments {
    fn add(&mut self, word: impl Into<Vec<u8>>) {
        self.0
            .push(CString::new(word).expect("options and paths have no NUL"));
    }

    fn add_all(&mut self, words: &[&str]) {
        words.iter().for_each(|word| self.add(*word));
    }

    fn add_if(&mut self, table: &[(bool, &str)]) {
        for (_, word) in table.iter().filter(|(wanted, _)| *wanted) {
            self.add(*word);
        }
    }

    fn add_language(&mut self, standard: Standard, target: &Target) {
        if matches!(standard, Standard::Cpp10 | Standard::Cpp2021) {
            self.add_all(&["-xclcpp", "-fno-rtti", "-fno-threadsafe-statics"]);
            // A device program has no exit at which to run them.
            self.add("-fc++-static-destructors=none");
        } else {
            // With C99's rules, an `inline` function that is not inlined has no definition.
            self.add_all(&["-xcl", "-fgnu89-inline"]);
        }
        if standard == Standard::C31 {
            self.add("-cl-std=CL3.0");
            self.add_all(&["-U__OPENCL_C_VERSION__", "-D__OPENCL_C_VERSION__=310"]);
        } else {
            self.add(format!("-cl-std={standard}"));
        }
        // Programs compare their version with this, so it exists in all versions, like Clang's own.
        self.add("-DCL_VERSION_3_1=310");
        let (major, minor, _) = language::opencl_version(target);
        self.add(format!("-D__OPENCL_VERSION__={major}{minor}0"));

        let extensions = language::extensions(target);
        let features = language::features(target);
        let mut enabled = String::from("-cl-ext=-all");
        for named in extensions.iter().chain(&features) {
            enabled.extend([",+", named.name]);
        }
        if matches!(standard, Standard::C10 | Standard::C11) {
            enabled.push_str(",+cl_clang_storage_class_specifiers,+__cl_clang_variadic_functions");
        }
        self.add(enabled);
        // Clang defines an extension's macro only from some version on, and only if it knows it.
        let features = (features.iter()).filter(|named| {
            EXTENSION_FEATURES
                .iter()
                .any(|start| named.name.starts_with(start))
        });
        for named in extensions.iter().chain(features) {
            self.add(format!("-D{}=1", named.name));
        }
        self.add_if(&[
            (
                target.profile == Profile::Embedded,
                "-D__EMBEDDED_PROFILE__=1",
            ),
            (!target.images, "-U__IMAGE_SUPPORT__"),
            (target.fuses(16), "-DFP_FAST_FMA_HALF=1"),
            (target.fuses(32), "-DFP_FAST_FMAF=1"),
            (target.fuses(64), "-DFP_FAST_FMA=1"),
        ]);
    }

    /// OpenCL C 3.0 is 1.2 with more built-ins, once the features that change the language are off.
    fn add_later_language(&mut self, standard: Standard, dialect: Dialect, target: &Target) {
        self.add_language(Standard::C30, target);
        self.add_all(&[
            "-cl-ext=-__opencl_c_generic_address_space",
            "-cl-uniform-work-group-size",
        ]);
        if !dialect.global_variables {
            self.add("-cl-ext=-__opencl_c_program_scope_global_variables");
        }
        // The prelude makes this the version that the program sees.
        self.add(match standard {
            Standard::C10 => "-D__CLAST_C_VERSION__=100",
            Standard::C11 => "-D__CLAST_C_VERSION__=110",
            _ => "-D__CLAST_C_VERSION__=120",
        });
    }

    fn add_math(&mut self, math: &Math) {
        self.add_if(&[
            (
                math.single_precision_constants,
                "-cl-single-precision-constant",
            ),
            (math.no_signed_zeros, "-cl-no-signed-zeros"),
            (math.unsafe_optimizations, "-cl-unsafe-math-optimizations"),
            (math.finite_only, "-cl-finite-math-only"),
            (math.fast_relaxed, "-cl-fast-relaxed-math"),
        ]);
        self.add(match math.contraction() {
            Contraction::Off => "-ffp-contract=off",
            Contraction::WithinExpressions => "-ffp-contract=on",
            Contraction::AcrossStatements => "-ffp-contract=fast-honor-pragmas",
        });
    }
}
