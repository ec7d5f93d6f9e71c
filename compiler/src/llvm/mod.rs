//! The part of LLVM that the front end and the importer use.
//!
//! A [`Value`], [`Type`] or [`Block`] is a handle. It dies with its context or module, or when it is
//! erased or a pass deletes it. Lists are snapshots, so code may change what it walks over.
//!
//! Misuse is a panic: a dead handle, a value of another kind than a method names, an index out of
//! range, or an edit that breaks a function. `handle.rs` and `edits.rs` tell how that is found.
//! LLVM itself is trusted, with its reader of bitcode.

/// Calls into LLVM.
macro_rules! ffi {
    ($call:expr) => {
        // SAFETY: each pointer comes from LLVM just before, or from a handle's `raw` methods, which
        // check that it is live and of the kind that the function takes. The lines before the call
        // check the function's other demands. A pointer and a length describe a live slice.
        unsafe { $call }
    };
}

mod builder;
mod edits;
mod flow;
mod handle;
mod instruction;
mod surgery;
mod symbol;
#[cfg(test)]
mod tests;
mod types;
mod value;

use std::cell::RefCell;
use std::ffi::{CStr, c_char, c_void};
use std::marker::PhantomData;
use std::sync::Once;
use std::{iter, mem, ptr, slice};

use llvm_sys::analysis::{LLVMVerifierFailureAction, LLVMVerifyModule};
use llvm_sys::core::*;
use llvm_sys::error::{LLVMDisposeErrorMessage, LLVMErrorRef, LLVMGetErrorMessage};
use llvm_sys::prelude::*;
use llvm_sys::target::*;
use llvm_sys::target_machine::*;
use llvm_sys::{LLVMDiagnosticSeverity, bit_reader, bit_writer, ir_reader, linker, support};

pub use builder::Builder;
pub use flow::Observed;
pub use handle::{Type, Value};
pub use symbol::{Linkage, Place};
pub use types::TypeKind;
pub use value::{Block, Opcode};

pub use clast_backend::Location;
pub use clast_backend::ir::Space;

/// What LLVM said.
#[derive(Debug, thiserror::Error)]
#[error("{}", .0.trim_end())]
pub struct Error(pub String);

pub type Result<T> = std::result::Result<T, Error>;

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum SignedOverflow {
    /// As in C.
    Undefined,
    Wraps,
}

unsafe extern "C" {
    fn clast_run_passes(
        module: LLVMModuleRef,
        function: LLVMValueRef,
        pipeline: *const u8,
        length: usize,
        machine: LLVMTargetMachineRef,
    ) -> LLVMErrorRef;
    fn clast_define_behaviour(module: LLVMModuleRef, wraps: bool);
    fn clast_load_body(function: LLVMValueRef) -> bool;
    fn clast_link_needed(destination: LLVMModuleRef, source: LLVMModuleRef) -> bool;
    fn clast_expand_constant_users(variable: LLVMValueRef);
    fn clast_strip_offsets(
        module: LLVMModuleRef,
        pointer: LLVMValueRef,
        offset: &mut i64,
    ) -> LLVMValueRef;
    fn clast_sprawls(function: LLVMValueRef) -> bool;
    fn clast_has_side_entry(function: LLVMValueRef) -> bool;
    fn clast_count_back_edges(function: LLVMValueRef) -> usize;
}

/// LLVM's process-wide settings.
const SETTINGS: &[&CStr] = &[
    c"clast-cc",
    // The upgrade runs the verifier on every module that is read.
    c"-disable-auto-upgrade-debug-info",
    // A private array stays out of registers unless the loops over it are unrolled.
    c"-unroll-threshold=600",
    c"-pragma-unroll-threshold=65536",
    // On a GPU a branch costs as much as several instructions, and NVIDIA's driver keeps each one.
    c"-bonus-inst-threshold=6",
    c"-phi-node-folding-threshold=6",
    c"-two-entry-phi-node-folding-threshold=12",
];

pub struct Context {
    raw: LLVMContextRef,
    /// What LLVM has reported since the last failure. Boxed, as LLVM holds its address.
    errors: Box<RefCell<Vec<String>>>,
}

pub struct Module<'a> {
    raw: LLVMModuleRef,
    context: &'a Context,
    /// A lazily loaded module goes on reading its bitcode.
    bitcode: PhantomData<&'a [u8]>,
}

impl Context {
    /// A thread has one at a time.
    pub fn new() -> Self {
        extern "C" fn keep_error(diagnostic: LLVMDiagnosticInfoRef, errors: *mut c_void) {
            if ffi!(LLVMGetDiagInfoSeverity(diagnostic)) == LLVMDiagnosticSeverity::LLVMDSError {
                // SAFETY: only LLVM can call this, with the box below, which outlives its context.
                let errors = unsafe { &*errors.cast::<RefCell<Vec<String>>>() };
                let message = ffi!(take_message(LLVMGetDiagInfoDescription(diagnostic)));
                errors.borrow_mut().push(message);
            }
        }

        static CONFIGURE: Once = Once::new();
        CONFIGURE.call_once(|| {
            let words: Vec<_> = SETTINGS.iter().map(|word| word.as_ptr()).collect();
            let count = words.len() as i32;
            ffi!(support::LLVMParseCommandLineOptions(
                count,
                words.as_ptr(),
                c"".as_ptr()
            ));
        });
        handle::begin_context();
        let context = Self {
            raw: ffi!(LLVMContextCreate()),
            errors: Box::default(),
        };
        let errors = ptr::from_ref(&*context.errors).cast_mut().cast();
        ffi!(LLVMContextSetDiagnosticHandler(
            context.raw,
            Some(keep_error),
            errors
        ));
        context
    }

    pub fn raw(&self) -> LLVMContextRef {
        self.raw
    }

    pub fn empty_module(&self) -> Module<'_> {
        ffi!(self.adopt(LLVMModuleCreateWithNameInContext(
            c"program".as_ptr(),
            self.raw
        )))
    }

    /// # Safety
    /// `raw` is a module of this context that nothing else owns.
    pub unsafe fn adopt(&self, raw: LLVMModuleRef) -> Module<'_> {
        Module {
            raw,
            context: self,
            bitcode: PhantomData,
        }
    }

    /// Reads a module but for its functions' bodies, which linking or [`Module::load_body`] reads.
    pub fn load_lazily<'a>(&'a self, bitcode: &'a [u8]) -> Result<Module<'a>> {
        let (start, length) = (bitcode.as_ptr().cast(), bitcode.len());
        let buffer = ffi!(LLVMCreateMemoryBufferWithMemoryRange(
            start,
            length,
            c"".as_ptr(),
            0
        ));
        let mut raw = ptr::null_mut();
        match ffi!(bit_reader::LLVMGetBitcodeModuleInContext2(
            self.raw, buffer, &mut raw
        )) {
            0 => Ok(ffi!(self.adopt(raw))),
            _ => Err(self.failure()),
        }
    }

    /// Parses and verifies LLVM's text form.
    pub fn parse(&self, text: &str) -> Result<Module<'_>> {
        let (start, length) = (text.as_ptr().cast(), text.len());
        let buffer = ffi!(LLVMCreateMemoryBufferWithMemoryRangeCopy(
            start,
            length,
            c"".as_ptr()
        ));
        let (mut raw, mut message) = (ptr::null_mut(), ptr::null_mut());
        let failed = ffi!(ir_reader::LLVMParseIRInContext2(
            self.raw,
            buffer,
            &mut raw,
            &mut message
        ));
        ffi!(LLVMDisposeMemoryBuffer(buffer));
        if failed != 0 {
            return Err(Error(ffi!(take_message(message))));
        }
        let module = ffi!(self.adopt(raw));
        module.verify()?;
        Ok(module)
    }

    fn failure(&self) -> Error {
        Error(self.errors.take().join("\n"))
    }
}

impl Drop for Context {
    fn drop(&mut self) {
        handle::end_context();
        ffi!(LLVMContextDispose(self.raw));
    }
}

impl<'a> Module<'a> {
    pub fn context(&self) -> &'a Context {
        self.context
    }

    pub fn functions(&self) -> Vec<Value> {
        ffi!(values(LLVMGetFirstFunction(self.raw), LLVMGetNextFunction))
    }

    pub fn definitions(&self) -> Vec<Value> {
        let mut functions = self.functions();
        functions.retain(|function| !function.is_declaration());
        functions
    }

    pub fn declarations(&self) -> Vec<Value> {
        let mut functions = self.functions();
        functions.retain(|function| function.is_declaration());
        functions
    }

    pub fn variables(&self) -> Vec<Value> {
        ffi!(values(LLVMGetFirstGlobal(self.raw), LLVMGetNextGlobal))
    }

    pub fn function(&self, name: &str) -> Option<Value> {
        let (start, length) = (name.as_ptr().cast(), name.len());
        ffi!(Value::new(LLVMGetNamedFunctionWithLength(
            self.raw, start, length
        )))
    }

    pub fn variable(&self, name: &str) -> Option<Value> {
        let (start, length) = (name.as_ptr().cast(), name.len());
        ffi!(Value::new(LLVMGetNamedGlobalWithLength(
            self.raw, start, length
        )))
    }

    /// Adds a function without a body. If the name is taken, LLVM varies it.
    pub fn add_function(&self, name: &str, signature: Type) -> Value {
        let function = ffi!(Value::of(LLVMAddFunction(
            self.raw,
            c"".as_ptr(),
            signature.raw_signature()
        )));
        function.rename(name);
        ffi!(LLVMSetFunctionCallConv(
            function.raw(),
            symbol::SPIR_FUNCTION
        ));
        function
    }

    /// The external function `name`. An internal one gives up the name.
    pub fn declare(&self, name: &str, signature: Type) -> Value {
        match self.function(name) {
            Some(function) if !function.is_internal() => return function,
            Some(function) => function.rename(&format!("{name}.own")),
            None => {}
        }
        self.add_function(name, signature)
    }

    /// A new variable in local memory.
    pub fn add_local_array(&self, element: Type, count: u64) -> Value {
        let (array, space) = (
            ffi!(LLVMArrayType2(element.raw_sized(), count)),
            Space::Local as u32,
        );
        let variable = ffi!(LLVMAddGlobalInAddressSpace(
            self.raw,
            array,
            c"".as_ptr(),
            space
        ));
        ffi!(LLVMSetInitializer(variable, LLVMGetUndef(array)));
        ffi!(LLVMSetAlignment(variable, 16));
        let variable = ffi!(Value::of(variable));
        variable.make_internal();
        variable
    }

    pub fn load_body(&self, function: Value) -> Result<()> {
        assert_eq!(function.module(), self.raw);
        self.succeeded(ffi!(clast_load_body(function.raw_as(&[LLVMIsAFunction]))))
    }

    pub fn link(&self, other: Module<'_>) -> Result<()> {
        self.succeeded(ffi!(linker::LLVMLinkModules2(self.verified(), other.into_raw())) == 0)
    }

    /// Takes from `other` only what this module declares, and what that reaches.
    pub fn link_needed(&self, other: Module<'_>) -> Result<()> {
        self.succeeded(ffi!(clast_link_needed(self.verified(), other.into_raw())))
    }

    /// Runs a pipeline, written as for `opt -passes`.
    pub fn run(&self, passes: &str) -> Result<()> {
        self.run_passes(None, passes, ptr::null_mut())
    }

    pub fn run_on(&self, function: Value, passes: &str) -> Result<()> {
        self.run_passes(Some(function), passes, ptr::null_mut())
    }

    /// Defines what OpenCL C leaves only as an unspecified value, in the functions that are new
    /// since the last call. `undefined.cpp` has the list. It must come before any pass that optimizes.
    pub fn define_behaviour(&self, overflow: SignedOverflow) {
        let wraps = overflow == SignedOverflow::Wraps;
        ffi!(clast_define_behaviour(self.verified(), wraps));
    }

    /// Gives generic pointers a named address space wherever it can be seen.
    pub fn infer_address_spaces(&self) -> Result<()> {
        thread_local! {
            // The pass asks a target which space is the generic one.
            static MACHINE: LLVMTargetMachineRef = spirv_machine();
        }
        let machine = MACHINE.with(|machine| *machine);
        self.run_passes(None, "function(infer-address-spaces)", machine)
    }

    fn run_passes(
        &self,
        function: Option<Value>,
        passes: &str,
        machine: LLVMTargetMachineRef,
    ) -> Result<()> {
        let (module, function) = match function {
            Some(function) => (function.module(), function.verified()),
            None => (self.verified(), ptr::null_mut()),
        };
        let (start, length) = (passes.as_ptr(), passes.len());
        let error = ffi!(clast_run_passes(module, function, start, length, machine));
        if error.is_null() {
            return Ok(());
        }
        let message = ffi!(LLVMGetErrorMessage(error));
        let text = ffi!(CStr::from_ptr(message)).to_string_lossy().into_owned();
        ffi!(LLVMDisposeErrorMessage(message));
        Err(Error(text))
    }

    pub fn verify(&self) -> Result<()> {
        let action = LLVMVerifierFailureAction::LLVMReturnStatusAction;
        let mut message = ptr::null_mut();
        let failed = ffi!(LLVMVerifyModule(self.raw, action, &mut message));
        let message = ffi!(take_message(message));
        if failed == 0 {
            Ok(())
        } else {
            Err(Error(message))
        }
    }

    pub fn to_bitcode(&self) -> Vec<u8> {
        let buffer = ffi!(bit_writer::LLVMWriteBitcodeToMemoryBuffer(self.verified()));
        let bytes = ffi!(borrow(
            LLVMGetBufferStart(buffer),
            LLVMGetBufferSize(buffer)
        ))
        .to_vec();
        ffi!(LLVMDisposeMemoryBuffer(buffer));
        bytes
    }

    /// Appends a number to a named list. Linking joins the lists.
    pub fn note(&self, list: &CStr, number: u64) {
        let node = self.context.number_node(number);
        let node = ffi!(LLVMMetadataAsValue(self.context.raw, node));
        ffi!(LLVMAddNamedMetadataOperand(self.raw, list.as_ptr(), node));
    }

    pub fn notes(&self, list: &CStr) -> Vec<u64> {
        let count = ffi!(LLVMGetNamedMetadataNumOperands(self.raw, list.as_ptr()));
        let mut nodes = vec![ptr::null_mut(); count as usize];
        ffi!(LLVMGetNamedMetadataOperands(
            self.raw,
            list.as_ptr(),
            nodes.as_mut_ptr()
        ));
        (nodes.into_iter())
            .filter_map(|node| ffi!(Value::of(node)).node_items().first()?.as_integer())
            .collect()
    }

    /// The bytes from one element to the next in an array of `of`.
    pub fn size_of(&self, of: Type) -> u64 {
        ffi!(LLVMABISizeOfType(self.layout(), of.raw_sized()))
    }

    /// Where a member of a struct, an array or a vector starts.
    pub fn member_offset(&self, of: Type, index: u32) -> u64 {
        match of.kind() {
            TypeKind::Struct { fields } if index < fields => {
                ffi!(LLVMOffsetOfElement(self.layout(), of.raw_sized(), index))
            }
            _ => self.size_of(of.member(index)) * u64::from(index),
        }
    }

    pub fn natural_alignment(&self, of: Type) -> u32 {
        ffi!(LLVMABIAlignmentOfType(self.layout(), of.raw_sized()))
    }

    pub fn alignment_of(&self, variable: Value) -> u32 {
        (self.natural_alignment(variable.content_type())).max(variable.alignment())
    }

    /// The pointer that `pointer` is a constant number of bytes from, and that number.
    pub fn strip_offsets(&self, pointer: Value) -> (Value, i64) {
        assert!(pointer.ty().is_pointer());
        let mut offset = 0;
        let base = ffi!(clast_strip_offsets(self.raw, pointer.raw(), &mut offset));
        (ffi!(Value::of(base)), offset)
    }

    fn layout(&self) -> LLVMTargetDataRef {
        ffi!(LLVMGetModuleDataLayout(self.raw))
    }

    fn succeeded(&self, success: bool) -> Result<()> {
        if success {
            Ok(())
        } else {
            Err(self.context.failure())
        }
    }

    fn into_raw(self) -> LLVMModuleRef {
        self.verified();
        mem::ManuallyDrop::new(self).raw
    }
}

impl std::fmt::Display for Module<'_> {
    fn fmt(&self, formatter: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        formatter.write_str(&ffi!(take_message(LLVMPrintModuleToString(self.raw))))
    }
}

impl Drop for Module<'_> {
    fn drop(&mut self) {
        ffi!(LLVMDisposeModule(self.raw));
    }
}

fn spirv_machine() -> LLVMTargetMachineRef {
    unsafe extern "C" {
        safe fn LLVMInitializeSPIRVTargetInfo();
        safe fn LLVMInitializeSPIRVTarget();
        safe fn LLVMInitializeSPIRVTargetMC();
    }
    LLVMInitializeSPIRVTargetInfo();
    LLVMInitializeSPIRVTarget();
    LLVMInitializeSPIRVTargetMC();
    let target = ffi!(LLVMGetTargetFromName(c"spirv64".as_ptr()));
    assert!(!target.is_null(), "LLVM has its SPIR-V target");
    ffi!(LLVMCreateTargetMachine(
        target,
        c"spirv64-unknown-unknown".as_ptr(),
        c"".as_ptr(),
        c"".as_ptr(),
        LLVMCodeGenOptLevel::LLVMCodeGenLevelNone,
        LLVMRelocMode::LLVMRelocDefault,
        LLVMCodeModel::LLVMCodeModelDefault,
    ))
}

/// Walks one of LLVM's linked lists.
///
/// # Safety
/// `first` is null or a live item that `next` takes, and the list stays as it is meanwhile.
unsafe fn chain<T>(
    first: *mut T,
    next: unsafe extern "C" fn(*mut T) -> *mut T,
) -> impl Iterator<Item = *mut T> {
    let present = |item: *mut T| (!item.is_null()).then_some(item);
    iter::successors(present(first), move |item| present(ffi!(next(*item))))
}

/// # Safety
/// As for [`chain`].
unsafe fn values(first: LLVMValueRef, next: handle::Kind) -> Vec<Value> {
    ffi!(chain(first, next).map(|raw| Value::of(raw))).collect()
}

/// # Safety
/// LLVM made the string for its caller to free.
unsafe fn take_message(message: *mut c_char) -> String {
    let text = ffi!(CStr::from_ptr(message)).to_string_lossy().into_owned();
    ffi!(LLVMDisposeMessage(message));
    text
}

/// # Safety
/// `start` is null, or points to `length` bytes that last for `'a`.
unsafe fn borrow<'a>(start: *const c_char, length: usize) -> &'a [u8] {
    if start.is_null() {
        return &[];
    }
    // SAFETY: the caller's promise.
    unsafe { slice::from_raw_parts(start.cast(), length) }
}
