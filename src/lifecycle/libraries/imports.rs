//! Keeps a driver's LLVM from needing the dynamic loader's lock.
//!
//! lavapipe compiles each shader on its queue's thread, and each time LLVM opens and closes the main
//! program's handle. Both calls take the lock that a plug-in's constructor or destructor holds, so
//! one that waited for a new kernel would wait for ever. That handle never changes, and closing it
//! does nothing; so LLVM's calls are led to functions here that answer for it without the lock.

use std::ffi::{CStr, c_char, c_int, c_void};
use std::os::unix::fs::FileExt;
use std::ptr::{null, null_mut};
use std::sync::atomic::{AtomicPtr, Ordering::Relaxed};

use super::{Library, own_memory};

// The tags of the dynamic section.
const PLT_RELOCATION_BYTES: usize = 2;
const STRINGS: usize = 5;
const SYMBOLS: usize = 6;
const RELOCATIONS: usize = 7;
const RELOCATION_BYTES: usize = 8;
const PLT_RELOCATIONS: usize = 23;
/// How many relocations at the table's start name no symbol.
const WITHOUT_SYMBOL: usize = 0x6fff_fff9;

static MAIN_PROGRAM: AtomicPtr<c_void> = AtomicPtr::new(null_mut());

unsafe extern "C" fn open(name: *const c_char, flags: c_int) -> *mut c_void {
    if name.is_null() {
        return MAIN_PROGRAM.load(Relaxed);
    }
    // SAFETY: the caller meant these arguments for `dlopen`.
    unsafe { libc::dlopen(name, flags) }
}

unsafe extern "C" fn close(handle: *mut c_void) -> c_int {
    if handle == MAIN_PROGRAM.load(Relaxed) {
        return 0;
    }
    // SAFETY: the caller meant this handle for `dlclose`.
    unsafe { libc::dlclose(handle) }
}

/// `None` if the library's imports could not be changed.
pub fn avoid_loader_lock(library: &Library) -> Option<()> {
    // SAFETY: opening the main program runs no code.
    MAIN_PROGRAM.store(unsafe { libc::dlopen(null(), libc::RTLD_LAZY) }, Relaxed);
    // The slots are read-only by now, but not to this file.
    let memory = own_memory()?;
    for (name, slot) in imports(library)? {
        let replacement = match name.to_bytes() {
            b"dlopen" => open as *const (),
            b"dlclose" => close as *const (),
            _ => continue,
        };
        memory
            .write_all_at(&replacement.addr().to_ne_bytes(), slot as u64)
            .ok()?;
    }
    Some(())
}

/// The symbols that the library takes from others, and where it keeps their addresses.
fn imports(library: &Library) -> Option<Vec<(&CStr, usize)>> {
    // SAFETY: the library is loaded, so the dynamic loader has read all these tables, and has added
    // the load address to the entries that point to them.
    unsafe {
        let dynamic = library.dynamic? as *const [usize; 2];
        let entries = (0..)
            .map(|i| *dynamic.add(i))
            .take_while(|&[tag, _]| tag != 0);
        let entry = |tag| {
            entries
                .clone()
                .find(|entry| entry[0] == tag)
                .map(|entry| entry[1])
        };
        let table = |start, bytes| {
            let count = entry(bytes)? / size_of::<libc::Elf64_Rela>();
            Some(std::slice::from_raw_parts(
                entry(start)? as *const libc::Elf64_Rela,
                count,
            ))
        };
        let (strings, symbols) = (entry(STRINGS)?, entry(SYMBOLS)? as *const libc::Elf64_Sym);
        let data =
            table(RELOCATIONS, RELOCATION_BYTES)?.get(entry(WITHOUT_SYMBOL).unwrap_or(0)..)?;
        let calls = table(PLT_RELOCATIONS, PLT_RELOCATION_BYTES).unwrap_or_default();
        let import = |relocation: &libc::Elf64_Rela| {
            let symbol = &*symbols.add((relocation.r_info >> 32) as usize);
            let name = (strings + symbol.st_name as usize) as *const c_char;
            let slot = library.extent.start + relocation.r_offset as usize;
            (symbol.st_shndx == 0).then(|| (CStr::from_ptr(name), slot))
        };
        Some(data.iter().chain(calls).filter_map(import).collect())
    }
}
