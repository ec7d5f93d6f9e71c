//! From OpenCL C to an LLVM module, through Clang.

mod arguments;
mod files;
mod lacking;
mod leniency;

use std::ffi::{CString, c_char, c_int};
use std::{mem, ptr, slice};

use clast_binary::limits::MAX_SOURCE_BYTES;
use clast_binary::listing::Listing;
use clast_binary::options::{Options, Standard};
use clast_binary::protocol::Header;
use llvm_sys::prelude::{LLVMContextRef, LLVMModuleRef};

use super::{Error, Result, Session, convergence};
use crate::llvm::{Context, Linkage, Module, Opcode, Place, TypeKind, Value};
use crate::symbols::PRINTF;
use files::Files;
use leniency::{Finding, Leniency};

pub use leniency::SHADOWING_SUFFIX;

pub struct Source<'a> {
    pub name: &'a str,
    pub text: &'a [u8],
    /// The end of each string that `text` was joined from and that holds a NUL.
    pub string_ends: &'a [usize],
    pub headers: &'a [Header],
    pub working_directory: &'a [u8],
}

#[derive(Clone, Copy)]
struct Compilation<'a, 'c> {
    context: &'c Context,
    source: &'a Source<'a>,
    options: &'a Options,
}

/// A module, or what Clang's errors say about why there is none.
type Attempt<'c> = std::result::Result<Module<'c>, Vec<(Finding, String)>>;

#[repr(C)]
struct FileContents {
    bytes: *const u8,
    length: usize,
    identity: u64,
}

#[repr(C)]
struct Host<'a, 'b> {
    state: *mut State<'a, 'b>,
    read: unsafe extern "C" fn(&mut State<'a, 'b>, *const u8, usize, &mut FileContents) -> c_int,
    log: unsafe extern "C" fn(&mut State<'a, 'b>, *const u8, usize),
    report: unsafe extern "C" fn(&mut State<'a, 'b>, Finding, *const u8, usize),
    list: unsafe extern "C" fn(&mut State<'a, 'b>, *const u8, usize),
    generic_arrays: bool,
}

struct State<'a, 'b> {
    session: &'a mut Session<'b>,
    files: Files,
    findings: Vec<(Finding, String)>,
}

unsafe extern "C" {
    #[expect(improper_ctypes, reason = "the shim only passes `State` back")]
    fn clast_run_clang(
        context: LLVMContextRef,
        arguments: *const *const c_char,
        count: usize,
        host: &Host<'_, '_>,
    ) -> LLVMModuleRef;
}

pub fn compile<'c>(
    session: &mut Session<'_>,
    context: &'c Context,
    source: &Source<'_>,
    options: &Options,
) -> Result<Module<'c>> {
    let headers: usize = source.headers.iter().map(|header| header.text.len()).sum();
    if source.text.len() + headers > MAX_SOURCE_BYTES {
        return Err(Error::SourceTooLarge(source.text.len() + headers));
    }
    if options.standard == Some(Standard::C31) && session.target.sub_group_size.is_none() {
        return Err(Error::fault(
            None,
            "OpenCL C 3.1 needs a device with sub-groups".into(),
        ));
    }
    let compilation = Compilation {
        context,
        source,
        options,
    };
    let module = (compilation.run_at_either_precision(session))
        .or_else(|| compilation.run_up_to_nuls(session));
    let Some(module) = module else {
        compilation.note_lacking_features(session);
        return Err(Error::Reported);
    };
    restore_names(&module);
    share_inline_functions(&module);
    convergence::note_source_order(&module);
    Ok(module)
}

impl<'c> Compilation<'_, 'c> {
    /// After a failed build, adds a note for each feature that the program needs and the device
    /// lacks.
    fn note_lacking_features(self, session: &mut Session<'_>) {
        let builds = |target: &_| {
            let session = &mut Session::new(target, self.source.name);
            self.run_leniently(session).is_ok()
        };
        for name in lacking::needed(session.target, builds) {
            let note = format!("note: the program needs {name}, which the device lacks\n");
            session.write_log(note.as_bytes());
        }
    }

    /// Tries a failed build again, with each string cut off at its first NUL. Normally a NUL counts
    /// as a space. But some drivers stop there, so applications get away with a length that takes
    /// in the rest of a buffer.
    fn run_up_to_nuls(self, session: &mut Session<'_>) -> Option<Module<'c>> {
        let source = self.source;
        let mut texts = (source.headers.iter()).map(|header| &header.text[..]);
        let nul = |text: &[u8]| memchr::memchr(0, text);
        let offset = nul(source.text).or_else(|| texts.find_map(nul))?;
        let up_to_nul = |text: &[u8]| text[..nul(text).unwrap_or(text.len())].to_vec();
        let (mut text, mut start) = (Vec::new(), 0);
        for &end in source.string_ends.iter().chain([&source.text.len()]) {
            text.extend(up_to_nul(source.text.get(start..end)?));
            start = end;
        }
        let headers: Vec<Header> = (source.headers.iter())
            .map(|header| Header {
                name: header.name.clone(),
                text: up_to_nul(&header.text),
            })
            .collect();
        let source = &Source {
            text: &text,
            headers: &headers,
            ..*source
        };
        let module = retry(session, |session| {
            let module = Compilation { source, ..self }.run_at_either_precision(session);
            module.filter(|module| !module.definitions().is_empty())
        });
        let outcome = match module {
            Some(_) => "does not compile, and is left out",
            None => "is compiled too",
        };
        let note = format!("note: byte {offset} is a NUL; the text after it {outcome}\n");
        session.write_log(note.as_bytes());
        module
    }

    /// On a device without doubles `0.5` is a `float`, so that `fmax(x, 0.5)` builds there. A program
    /// that fails for such a literal, and has no other use for doubles, is read as on that device.
    fn run_at_either_precision(self, session: &mut Session<'_>) -> Option<Module<'c>> {
        let findings = match self.run_leniently(session) {
            Ok(module) => return Some(module),
            Err(findings) => findings,
        };
        let mut options = self.options.clone();
        let is_new = !mem::replace(&mut options.math.single_precision_constants, true);
        if !is_new || !findings.iter().any(|each| each.0 == Finding::Precision) {
            return None;
        }
        retry(session, |session| {
            session
                .write_log(b"note: literals such as 0.5 are floats, as the program needs that\n");
            let options = &options;
            let module = Compilation { options, ..self }.run_leniently(session).ok();
            module.filter(|module| !uses_doubles(module))
        })
    }

    /// Runs Clang, and again with more leniency for as long as its errors suggest some.
    fn run_leniently(self, session: &mut Session<'_>) -> Attempt<'c> {
        let standard = self.options.standard.unwrap_or(Standard::C12);
        let start = session.log.len();
        let mut leniency = Leniency::default();
        // These are from the last run that hid no built-in, and so describe the program as written.
        let (mut messages, mut plain_findings) = (Vec::new(), Vec::new());
        loop {
            session.write_log(leniency.notes().as_bytes());
            let findings = match self.run(session, &leniency) {
                Ok(module) => return Ok(module),
                Err(findings) => findings,
            };
            let last = session.log.split_off(start);
            if leniency.hidden.is_empty() {
                messages.clone_from(&last);
                plain_findings.clone_from(&findings);
            }
            let before = leniency.clone();
            for (finding, name) in findings {
                leniency.learn(finding, &name, standard);
            }
            if leniency.dialect != before.dialect {
                // The conflicts with built-ins may not arise in the new dialect, so none is hidden
                // yet.
                leniency.hidden = before.hidden;
            } else if leniency == before {
                session.log.append(&mut messages);
                // Clang stops after so many errors. Conflicts with built-ins may have used those up
                // before the real one, so the last run's messages are added.
                let are_cut_short = (plain_findings.iter()).any(|each| each.0 == Finding::CutShort);
                if are_cut_short && !leniency.hidden.is_empty() {
                    let last = String::from_utf8_lossy(&last).replace(SHADOWING_SUFFIX, "");
                    session.write_log(last.as_bytes());
                }
                return Err(plain_findings);
            }
        }
    }

    fn run(self, session: &mut Session<'_>, leniency: &Leniency) -> Attempt<'c> {
        let Self {
            context,
            source,
            options,
        } = self;
        let arguments: Vec<CString> =
            arguments::for_source(source, options, leniency, session.target);
        let pointers: Vec<_> = arguments.iter().map(|word| word.as_ptr()).collect();
        let mut state = State {
            session,
            files: Files::new(source, options),
            findings: Vec::new(),
        };
        let host = Host {
            state: ptr::from_mut(&mut state),
            read: read_file,
            log: write_log,
            report: note_finding,
            list: keep_listing,
            generic_arrays: leniency.dialect.generic_arrays,
        };
        // SAFETY: the arguments and the state outlive the call, and only the callbacks touch the state.
        let raw =
            unsafe { clast_run_clang(context.raw(), pointers.as_ptr(), pointers.len(), &host) };
        state.session.depend_on(state.files.into_dependencies());
        if raw.is_null() {
            return Err(state.findings);
        }
        // SAFETY: Clang made the module in this context and gave it up.
        Ok(unsafe { context.adopt(raw) })
    }
}

/// Makes another attempt after a failure. The log keeps this attempt's messages if it succeeds, and
/// else the earlier ones.
fn retry<'c>(
    session: &mut Session<'_>,
    attempt: impl FnOnce(&mut Session<'_>) -> Option<Module<'c>>,
) -> Option<Module<'c>> {
    let messages = mem::take(&mut session.log);
    let module = attempt(session);
    if module.is_none() {
        session.log = messages;
    }
    module
}

/// Floats that only pass to `printf` as doubles do not count.
fn uses_doubles(module: &Module<'_>) -> bool {
    let is_double = |value: Value| value.ty().lane().kind() == TypeKind::Float { bits: 64 };
    let mut instructions = module
        .definitions()
        .into_iter()
        .flat_map(Value::instructions);
    instructions.any(|each| match each.callee() {
        Some(callee) if callee.name() == PRINTF => false,
        _ if each.is(Opcode::LLVMFPExt) => false,
        _ => is_double(each) || each.operands().into_iter().any(is_double),
    })
}

/// # Safety
/// `path` points to `length` bytes.
unsafe extern "C" fn read_file(
    state: &mut State<'_, '_>,
    path: *const u8,
    length: usize,
    contents: &mut FileContents,
) -> c_int {
    // SAFETY: the shim passes a string's data and size.
    let path = unsafe { slice::from_raw_parts(path, length) };
    match state.files.read(path) {
        Ok(file) => {
            *contents = FileContents {
                bytes: file.terminated.as_ptr(),
                length: file.terminated.len() - 1,
                identity: file.identity,
            };
            0
        }
        Err(number) => number,
    }
}

/// # Safety
/// `text` points to `length` bytes.
unsafe extern "C" fn write_log(state: &mut State<'_, '_>, text: *const u8, length: usize) {
    if length != 0 {
        // SAFETY: the shim passes what its stream was given to write.
        let text = unsafe { slice::from_raw_parts(text, length) };
        state.session.write_log(text);
    }
}

/// # Safety
/// `name` points to `length` bytes.
unsafe extern "C" fn note_finding(
    state: &mut State<'_, '_>,
    finding: Finding,
    name: *const u8,
    length: usize,
) {
    // SAFETY: the shim passes a string's data and size.
    let name = String::from_utf8_lossy(unsafe { slice::from_raw_parts(name, length) });
    state.findings.push((finding, name.into_owned()));
}

/// # Safety
/// `text` points to `length` bytes.
unsafe extern "C" fn keep_listing(state: &mut State<'_, '_>, text: *const u8, length: usize) {
    // SAFETY: the shim passes a string's data and size.
    let text = unsafe { slice::from_raw_parts(text, length) };
    state.session.listing = Some(Listing(text.to_vec()));
}

/// Takes [`SHADOWING_SUFFIX`] off symbols, so that other objects and the host find them by their
/// names. Mangled names keep it, since they could otherwise be a built-in's.
fn restore_names(module: &Module<'_>) {
    for symbol in module.functions().into_iter().chain(module.variables()) {
        let name = symbol.name();
        if name.contains(SHADOWING_SUFFIX) && !name.starts_with("_Z") {
            symbol.rename(&name.replace(SHADOWING_SUFFIX, ""));
        }
    }
}

/// In C, an `inline` function needs exactly one external definition, somewhere. Programs are written
/// for compilers that inline everything, so here any number of modules may define it.
fn share_inline_functions(module: &Module<'_>) {
    for function in module.definitions() {
        let is_inline = match function.linkage() {
            Linkage::LLVMAvailableExternallyLinkage => true,
            Linkage::LLVMExternalLinkage => {
                let has = |name| function.has_attribute(Place::Function, name);
                has("inlinehint") || has("alwaysinline")
            }
            _ => false,
        };
        if is_inline && !function.is_kernel() {
            function.set_linkage(Linkage::LLVMWeakAnyLinkage);
        }
    }
}
