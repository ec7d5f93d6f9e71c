//! From OpenCL C to an LLVM module, through Clang.

mod arguments;
mod files;

use std::collections::BTreeSet;
use std::ffi::{CString, c_char, c_int};
use std::{ptr, slice};

use clast_binary::limits::MAX_SOURCE_BYTES;
use clast_binary::options::{Macro, Options, Standard};
use clast_binary::protocol::Header;
use llvm_sys::prelude::{LLVMContextRef, LLVMModuleRef};

use super::{Error, Result, Session, convergence, library};
use crate::llvm::{Context, Linkage, Module, Place};
use files::Files;

/// Added to a built-in's name where the program means something else by it.
pub const SHADOWING_SUFFIX: &str = "$own";

pub struct Source<'a> {
    pub name: &'a str,
    pub text: &'a [u8],
    pub headers: &'a [Header],
    pub working_directory: &'a [u8],
}

#[repr(C)]
struct FileContents {
    bytes: *const u8,
    length: usize,
    identity: u64,
}

#[repr(C)]
struct Host<'a, 'b> {
    state: *mut State<'a, 'b>,
    read: extern "C" fn(&mut State<'a, 'b>, *const u8, usize, &mut FileContents) -> c_int,
    log: extern "C" fn(&mut State<'a, 'b>, *const u8, usize),
    conflict: extern "C" fn(&mut State<'a, 'b>, *const u8, usize),
    cut_short: extern "C" fn(&mut State<'a, 'b>),
}

struct State<'a, 'b> {
    session: &'a mut Session<'b>,
    files: Files,
    findings: &'a mut Findings,
}

/// What failed runs of Clang have shown.
#[derive(Default)]
struct Findings {
    /// The built-ins that stand in the program's way.
    hidden: BTreeSet<String>,
    /// Whether a run gave up for too many errors.
    cut_short: bool,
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
    let Some(module) = run_leniently(session, context, source, options) else {
        // Some drivers stop there, which hides a length that is too long.
        if let Some(offset) = source.text.iter().position(|byte| *byte == 0) {
            let note = format!("note: byte {offset} is a NUL; the text after it is compiled too\n");
            session.write_log(note.as_bytes());
        }
        return Err(Error::Reported);
    };
    restore_names(&module);
    share_inline_functions(&module);
    convergence::note_source_order(&module);
    Ok(module)
}

/// Other vendors let a program declare a built-in's name as something else. Where Clang objects,
/// this hides those built-ins and starts again. That can repeat, as Clang stops after some errors.
fn run_leniently<'c>(
    session: &mut Session<'_>,
    context: &'c Context,
    source: &Source<'_>,
    options: &Options,
) -> Option<Module<'c>> {
    let start = session.log.len();
    let mut findings = Findings::default();
    if let Some(module) = run(session, context, source, options, &mut findings) {
        return Some(module);
    }
    // Only these are about the program as it is written.
    let mut messages = session.log.split_off(start);
    let are_complete = !findings.cut_short;
    let mut known = 0;
    while findings.hidden.len() > known {
        known = findings.hidden.len();
        session.log.truncate(start);
        let mut options = options.clone();
        for name in &findings.hidden {
            let rename = format!("{name}={name}{SHADOWING_SUFFIX}");
            options.macros.push(Macro::Define(rename.into()));
            let note = format!("note: the program's '{name}' hides every built-in of that name\n");
            session.write_log(note.as_bytes());
        }
        if let Some(module) = run(session, context, source, &options, &mut findings) {
            return Some(module);
        }
    }
    let last = session.log.split_off(start);
    session.log.append(&mut messages);
    // The errors that hiding mends may have crowded out the one that it does not.
    if !are_complete {
        let last = String::from_utf8_lossy(&last).replace(SHADOWING_SUFFIX, "");
        session.write_log(last.as_bytes());
    }
    None
}

fn run<'c>(
    session: &mut Session<'_>,
    context: &'c Context,
    source: &Source<'_>,
    options: &Options,
    findings: &mut Findings,
) -> Option<Module<'c>> {
    let arguments: Vec<CString> = arguments::for_source(source, options, session.target);
    let pointers: Vec<_> = arguments.iter().map(|word| word.as_ptr()).collect();
    let files = Files::new(source, options);
    let mut state = State {
        session,
        files,
        findings,
    };
    let host = Host {
        state: ptr::from_mut(&mut state),
        read: read_file,
        log: write_log,
        conflict: note_conflict,
        cut_short: note_cut_short,
    };
    // SAFETY: the arguments and the state outlive the call, and only the callbacks touch the state.
    let raw = unsafe { clast_run_clang(context.raw(), pointers.as_ptr(), pointers.len(), &host) };
    state.session.dependencies = state.files.into_dependencies();
    // SAFETY: Clang made the module in this context and gave it up.
    (!raw.is_null()).then(|| unsafe { context.adopt(raw) })
}

extern "C" fn read_file(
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

extern "C" fn write_log(state: &mut State<'_, '_>, text: *const u8, length: usize) {
    if length != 0 {
        // SAFETY: the shim passes what its stream was given to write.
        let text = unsafe { slice::from_raw_parts(text, length) };
        state.session.write_log(text);
    }
}

extern "C" fn note_conflict(state: &mut State<'_, '_>, name: *const u8, length: usize) {
    // SAFETY: the shim passes a string's data and size.
    let name = String::from_utf8_lossy(unsafe { slice::from_raw_parts(name, length) });
    if library::overloads(&name) {
        state.findings.hidden.insert(name.into_owned());
    }
}

extern "C" fn note_cut_short(state: &mut State<'_, '_>) {
    state.findings.cut_short = true;
}

/// Gives symbols the names by which other objects and the host know them. Mangled ones keep the
/// suffix, without which they could be a built-in's.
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
