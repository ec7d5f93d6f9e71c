//! Build, compile and link options. The text is parsed here into typed values, and only those reach
//! the compiler, so no option can run a command, load a plug-in or write a file.

use std::fmt;

use serde::{Deserialize, Serialize};

use crate::limits::MAX_OPTIONS_BYTES;

/// The call that the options were given to.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Stage {
    Build,
    Compile,
    Link,
}

#[derive(Clone, Debug, Default, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub struct Options {
    /// As it was given.
    #[serde(with = "serde_bytes")]
    pub text: Vec<u8>,
    pub macros: Vec<Macro>,
    pub include_directories: Vec<Vec<u8>>,
    /// Files to read before the source, from `-include`.
    pub preludes: Vec<Vec<u8>>,
    /// `None` is OpenCL C 1.2.
    pub standard: Option<Standard>,
    pub math: Math,
    pub uniform_work_groups: bool,
    pub argument_info: bool,
    pub warnings_hidden: bool,
    /// What follows each `-W`, such as `error` or `no-unused-value`.
    pub warnings: Vec<String>,
    pub create_library: bool,
    /// Other compilers' options, which have no effect here. The build log lists them.
    pub ignored: Vec<String>,
}

#[derive(Clone, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub enum Macro {
    /// `NAME`, `NAME=VALUE` or `NAME(PARAMETERS)=VALUE`.
    Define(Vec<u8>),
    Undefine(Vec<u8>),
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub enum Standard {
    C10,
    C11,
    C12,
    C20,
    C30,
    C31,
    Cpp10,
    Cpp2021,
}

/// Each flag is also set by the options that imply it.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub struct Math {
    pub single_precision_constants: bool,
    pub denormals_are_zero: bool,
    pub correctly_rounded_divide_sqrt: bool,
    pub mad: bool,
    pub no_signed_zeros: bool,
    pub unsafe_optimizations: bool,
    pub finite_only: bool,
    pub fast_relaxed: bool,
    /// From `-ffp-contract=`, which overrides `mad`.
    pub asked_contraction: Option<Contraction>,
}

/// Which multiplications may fuse with an addition, where no pragma says otherwise.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub enum Contraction {
    Off,
    WithinExpressions,
    AcrossStatements,
}

#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
pub enum OptionError {
    #[error("the options have {0} bytes, and the limit is {MAX_OPTIONS_BYTES}")]
    TooLong(usize),
    #[error("the options have a {0} that is not closed")]
    OpenQuote(char),
    #[error("the options contain a NUL byte")]
    Nul,
    #[error("unknown option {0:?}")]
    Unknown(String),
    #[error("option {0} needs a value")]
    MissingValue(&'static str),
    #[error("{0:?} does not start with a macro's name")]
    MacroName(String),
    #[error("unknown language version {0:?}")]
    Standard(String),
    #[error("unknown language {0:?}")]
    Language(String),
    #[error("option {0:?} is not for {1}")]
    WrongStage(String, Stage),
    #[error("-enable-link-options needs -create-library")]
    LinkOptionsWithoutLibrary,
}

/// What takes effect only once all the options are read.
#[derive(Default)]
struct Deferred {
    /// From `-iquote`. They come first wherever they stand.
    quote_directories: Vec<Vec<u8>>,
    is_cpp: bool,
}

/// Options that were read from a file may start with one.
const BYTE_ORDER_MARK: &[u8] = "\u{feff}".as_bytes();

const STANDARDS: [(&str, Standard); 10] = [
    ("CL", Standard::C10),
    ("CL1.0", Standard::C10),
    ("CL1.1", Standard::C11),
    ("CL1.2", Standard::C12),
    ("CL2.0", Standard::C20),
    ("CL3.0", Standard::C30),
    ("CL3.1", Standard::C31),
    ("CLC++1.0", Standard::Cpp10),
    ("CLC++", Standard::Cpp10),
    ("CLC++2021", Standard::Cpp2021),
];

/// The options whose value is joined to them, or is the next word.
const VALUE_OPTIONS: [&str; 6] = ["-D", "-U", "-I", "-isystem", "-iquote", "-x"];

/// How other vendors' tuning and reporting options start. None of them changes a program's meaning.
#[rustfmt::skip]
const FOREIGN_PREFIXES: &[&str] = &[
    "-cl-nv-", "-nv-", "-cl-intel-", "-ze-", "-cl-amd-", "-cl-arm-", "-cl-mali-", "-qcom-",
    "-cl-auto-vectorize-", "-fbin-", "-fno-bin-", "-fkernel-", "-save-temps",
    "-gline-", "-funroll-", "-fno-unroll-", "-fdiagnostics-", "-ferror-limit=",
];

/// Such options in full.
#[rustfmt::skip]
const FOREIGN_OPTIONS: &[&str] = &[
    "-O", "-O0", "-O1", "-O2", "-O3", "-O4", "-O5", "-Os", "-Oz", "-Og", "-Ofast", "-ffast-math",
    "-g0", "-g1", "-g2", "-g3", "-ggdb", "-v", "-pedantic", "-fcolor-diagnostics",
    "-fno-alias", "-fstrict-aliasing", "-fno-strict-aliasing", "-finline-functions", "-fno-inline",
    "-fno-builtin", "-fvectorize", "-fno-vectorize", "-fslp-vectorize", "-fno-slp-vectorize",
    "-legacy", "-frontend=edg", "-fuse-native", "-m64", "-mcumode", "-mwavefrontsize64",
    "-mno-cumode", "-mno-wavefrontsize64", "-cl-take-global-address", "-cl-no-prera-scheduling",
    "-fno-fast-math", "-fno-math-errno", "-fno-inline-functions", "-finclude-default-header",
    "-fno-caret-diagnostics", "-fno-color-diagnostics", "-cl-no-stdinc",
];

/// Such options whose value is the next word.
#[rustfmt::skip]
const FOREIGN_WITH_VALUE: &[&str] = &[
    "-cl-nv-maxrregcount", "-cl-nv-opt-level", "-cl-nv-arch", "-mllvm", "-igc_opts", "-s",
];

impl Options {
    pub fn parse(text: &[u8], stage: Stage) -> Result<Self, OptionError> {
        if text.len() > MAX_OPTIONS_BYTES {
            return Err(OptionError::TooLong(text.len()));
        }
        if text.contains(&0) {
            return Err(OptionError::Nul);
        }
        let mut options = Self {
            text: text.to_vec(),
            ..Self::default()
        };
        let mut link_options_enabled = false;
        let mut deferred = Deferred::default();
        let mut words = split(text.strip_prefix(BYTE_ORDER_MARK).unwrap_or(text))?.into_iter();
        while let Some(word) = words.next() {
            let name = String::from_utf8_lossy(&word).into_owned();
            let for_linking = match name.as_str() {
                "-create-library" => {
                    options.create_library = true;
                    true
                }
                "-enable-link-options" => {
                    link_options_enabled = true;
                    true
                }
                _ if FOREIGN_WITH_VALUE.contains(&name.as_str()) => {
                    let value = words
                        .next()
                        .map(|value| format!(" {}", value.escape_ascii()));
                    options.ignored.push(name + &value.unwrap_or_default());
                    continue;
                }
                _ if options.take_flag(&name) => continue,
                _ => {
                    options.take_source_option(&word, &name, &mut words, &mut deferred)?;
                    false
                }
            };
            if for_linking != (stage == Stage::Link) {
                return Err(OptionError::WrongStage(name, stage));
            }
        }
        if link_options_enabled && !options.create_library {
            return Err(OptionError::LinkOptionsWithoutLibrary);
        }
        (options.include_directories).splice(..0, deferred.quote_directories);
        if deferred.is_cpp {
            options.standard = Some(match options.standard {
                Some(Standard::C30 | Standard::C31 | Standard::Cpp2021) => Standard::Cpp2021,
                _ => Standard::Cpp10,
            });
        }
        Ok(options)
    }

    /// Takes an option that any stage accepts, as applications pass one string to all of them.
    fn take_flag(&mut self, name: &str) -> bool {
        let math = &mut self.math;
        match name {
            "-cl-single-precision-constant" => math.single_precision_constants = true,
            "-cl-denorms-are-zero" => math.denormals_are_zero = true,
            "-cl-fp32-correctly-rounded-divide-sqrt" => math.correctly_rounded_divide_sqrt = true,
            "-cl-mad-enable" => math.mad = true,
            "-ffp-contract=off" => math.asked_contraction = Some(Contraction::Off),
            "-ffp-contract=on" => math.asked_contraction = Some(Contraction::WithinExpressions),
            "-ffp-contract=fast" | "-ffp-contract=fast-honor-pragmas" => {
                math.asked_contraction = Some(Contraction::AcrossStatements);
            }
            "-cl-no-signed-zeros" | "-cl-no-signed-zeroes" | "-fno-signed-zeros" => {
                math.no_signed_zeros = true;
            }
            "-cl-finite-math-only" => math.finite_only = true,
            "-fno-finite-math-only" => (math.finite_only, math.fast_relaxed) = (false, false),
            "-cl-unsafe-math-optimizations" => math.allow_unsafe(),
            "-cl-fast-relaxed-math" => {
                math.allow_unsafe();
                math.finite_only = true;
                math.fast_relaxed = true;
            }
            "-cl-uniform-work-group-size" => self.uniform_work_groups = true,
            "-cl-kernel-arg-info" => self.argument_info = true,
            "-w" => self.warnings_hidden = true,
            "-W" => self.warnings.push("extra".to_owned()),
            // Standard options that permit something, and ask for nothing.
            "-g" | "-cl-opt-disable" | "-cl-strict-aliasing" | "-cl-no-subgroup-ifp" => {}
            _ if is_foreign(name) => self.ignored.push(name.to_owned()),
            _ => match name.strip_prefix("-W") {
                Some(warning) if is_warning_name(warning) => self.warnings.push(warning.to_owned()),
                _ => return false,
            },
        }
        true
    }

    /// Takes an option about reading the source. Its value is joined to it, or is the next word.
    fn take_source_option(
        &mut self,
        word: &[u8],
        name: &str,
        words: &mut impl Iterator<Item = Vec<u8>>,
        deferred: &mut Deferred,
    ) -> Result<(), OptionError> {
        if let Some(version) = (name.strip_prefix("-cl-std=")).or(name.strip_prefix("-std=")) {
            let (_, standard) = (STANDARDS.iter())
                .find(|(known, _)| known.eq_ignore_ascii_case(version))
                .ok_or_else(|| OptionError::Standard(version.to_owned()))?;
            self.standard = Some(*standard);
            return Ok(());
        }
        let option = VALUE_OPTIONS
            .into_iter()
            .find(|option| name.starts_with(option))
            .or((name == "-include").then_some("-include"))
            .ok_or_else(|| OptionError::Unknown(name.to_owned()))?;
        let value = match &word[option.len()..] {
            [] => words.next().ok_or(OptionError::MissingValue(option))?,
            joined => joined.to_vec(),
        };
        match option {
            "-D" => self.macros.push(Macro::Define(checked_macro(value)?)),
            "-U" => self.macros.push(Macro::Undefine(checked_macro(value)?)),
            "-I" | "-isystem" => self.include_directories.push(value),
            "-iquote" => deferred.quote_directories.push(value),
            "-x" => match String::from_utf8_lossy(&value).as_ref() {
                "cl" => deferred.is_cpp = false,
                "clc++" | "clcpp" => deferred.is_cpp = true,
                other => return Err(OptionError::Language(other.to_owned())),
            },
            _ => self.preludes.push(value),
        }
        Ok(())
    }
}

impl Math {
    pub fn contraction(&self) -> Contraction {
        self.asked_contraction.unwrap_or(match self.mad {
            true => Contraction::AcrossStatements,
            false => Contraction::WithinExpressions,
        })
    }

    fn allow_unsafe(&mut self) {
        self.unsafe_optimizations = true;
        self.no_signed_zeros = true;
        self.mad = true;
        self.denormals_are_zero = true;
    }
}

impl fmt::Display for Standard {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        let mut names = STANDARDS[1..].iter().filter(|(_, known)| known == self);
        formatter.write_str(names.next().ok_or(fmt::Error)?.0)
    }
}

impl fmt::Display for Stage {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        formatter.write_str(match self {
            Self::Build => "building",
            Self::Compile => "compiling",
            Self::Link => "linking",
        })
    }
}

fn is_foreign(name: &str) -> bool {
    FOREIGN_OPTIONS.contains(&name) || FOREIGN_PREFIXES.iter().any(|start| name.starts_with(start))
}

/// Excludes `-Wl,`, `-Wp,` and their kin, which pass options on to other tools.
fn is_warning_name(name: &str) -> bool {
    let is_allowed = |byte: u8| byte.is_ascii_alphanumeric() || b"-=+#".contains(&byte);
    !name.is_empty() && name.bytes().all(is_allowed)
}

fn checked_macro(text: Vec<u8>) -> Result<Vec<u8>, OptionError> {
    match text.trim_ascii_start() {
        name @ [b'a'..=b'z' | b'A'..=b'Z' | b'_' | b'$' | 0x80.., ..] => Ok(name.to_vec()),
        _ => Err(OptionError::MacroName(
            String::from_utf8_lossy(&text).into_owned(),
        )),
    }
}

/// Splits at white space. Double quotes group anywhere and are removed. Single quotes do so where
/// they open a word, a value or a part of a path, unless they make a character constant in a macro's
/// value; elsewhere they are an apostrophe. A backslash protects a quote, a space or a backslash, and
/// at the end of a line it is white space.
fn split(text: &[u8]) -> Result<Vec<Vec<u8>>, OptionError> {
    let mut words = Vec::new();
    let mut word: Option<Vec<u8>> = None;
    let mut quote = None;
    let mut in_macro_value = false;
    let mut rest = text;
    while let [byte, after @ ..] = rest {
        rest = after;
        let continues_line = matches!((byte, rest), (b'\\', [b'\r' | b'\n', ..]));
        if quote.is_none() && (byte.is_ascii_whitespace() || continues_line) {
            words.extend(word.take());
            in_macro_value = false;
            continue;
        }
        let word = word.get_or_insert_default();
        in_macro_value |= *byte == b'=';
        match (*byte, quote, rest) {
            (byte, Some(open), _) if byte == open => quote = None,
            (b'\\', None, [next @ (b'"' | b'\'' | b' ' | b'\\'), after @ ..])
            | (b'\\', Some(b'"'), [next @ (b'"' | b'\\'), after @ ..]) => {
                word.push(*next);
                rest = after;
            }
            (b'"', None, _) => quote = Some(b'"'),
            (b'\'', None, _) => match character_constant(rest) {
                Some(length) if in_macro_value => {
                    word.push(b'\'');
                    word.extend(&rest[..length]);
                    rest = &rest[length..];
                }
                _ if opens_quote(word, rest) => quote = Some(b'\''),
                _ => word.push(b'\''),
            },
            (byte, ..) => word.push(byte),
        }
    }
    if let Some(open) = quote {
        return Err(OptionError::OpenQuote(open.into()));
    }
    words.extend(word);
    Ok(words)
}

/// Whether a single quote between `word` and `rest` groups.
fn opens_quote(word: &[u8], rest: &[u8]) -> bool {
    match word {
        [] | [b'-', _] | [.., b'='] => true,
        [.., b'/'] => rest.contains(&b'\''),
        _ => VALUE_OPTIONS.iter().any(|option| option.as_bytes() == word),
    }
}

/// The length of what is left of a C character constant after its opening quote.
fn character_constant(rest: &[u8]) -> Option<usize> {
    match rest {
        // An escape may go on with digits, as in `\x41` and `\101`.
        [b'\\', _, after @ ..] => {
            let digits = after.iter().take_while(|byte| byte.is_ascii_hexdigit());
            let length = 3 + digits.count();
            (rest.get(length - 1) == Some(&b'\'')).then_some(length)
        }
        [_, b'\'', ..] => Some(2),
        _ => None,
    }
}
