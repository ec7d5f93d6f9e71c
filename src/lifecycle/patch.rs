//! The only code that changes other libraries, or the C library's record of them. Its callers pass
//! only the Vulkan driver's own.
//!
//! No C library has calls for these changes. Each function first makes sure that glibc's structures
//! look as it expects, and otherwise changes nothing and gives `None`.

use std::collections::BTreeSet;
use std::ffi::{c_char, c_int, c_void};
use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};

use super::libraries::{self, CWord, Library, Memory, tag};
use crate::process;

const WORD: usize = size_of::<usize>();

/// Makes `exit` pass over the handlers and static destructors that these libraries have registered.
///
/// # Safety
///
/// The caller is an exit handler, so nothing frees the list of handlers meanwhile. The libraries are
/// not being unloaded, and do no harm by going on without their teardown.
pub unsafe fn cancel_exit_handlers(libraries: &[Library]) -> Option<()> {
    if libraries.is_empty() {
        return Some(());
    }
    let memory = Memory::open()?;
    let (mut next, mut count) = (marked_block(&memory)?, 0);
    while next != 0 {
        let block = Block::read(&memory, next)?;
        for (address, &[_, _, _, owner]) in block.handlers() {
            if libraries.iter().any(|one| one.extent.contains(&owner)) {
                // SAFETY: this is the entry's kind, in a block that stays. Another thread may add
                // entries, but only its library's unloading would reuse this one.
                unsafe { AtomicUsize::from_ptr(address as _) }.store(Block::UNUSED, Relaxed);
                count += 1;
            }
        }
        next = block.words[0];
    }
    log::debug!("cancelled {count} exit handlers of the Vulkan driver");
    Some(())
}

/// A copy of a `struct exit_function_list`: the next older block, a count, and 32 entries, each of
/// which is a kind, a function, its argument, and an address in the library that registered it.
struct Block {
    address: usize,
    words: [usize; Self::WORDS],
}

impl Block {
    const ENTRIES: usize = 32;
    const WORDS: usize = 2 + 4 * Self::ENTRIES;
    const UNUSED: usize = 0;
    /// The kind of entry that `__cxa_atexit`, and so `atexit`, makes.
    const CXA: usize = 4;

    fn read(memory: &Memory, address: usize) -> Option<Self> {
        let bytes = memory.read::<{ Self::WORDS * WORD }>(address)?;
        let words = std::array::from_fn(|index| usize::from_ne_bytes(bytes.as_chunks().0[index]));
        (words[1] <= Self::ENTRIES).then_some(Self { address, words })
    }

    /// The entries still to be run, with their addresses.
    fn handlers(&self) -> impl Iterator<Item = (usize, &[usize; 4])> {
        let addresses = (self.address + 2 * WORD..).step_by(4 * WORD);
        let entries = addresses.zip(self.words[2..].as_chunks().0);
        (entries.take(self.words[1])).filter(|(_, entry)| entry[0] == Self::CXA)
    }
}

/// Registers a marked handler, and finds its block by following each of the C library's variables
/// as if it were the list's start. All earlier handlers lie in that block or in older ones.
///
/// It need not be the first block. Those before it may be empty, if their libraries were unloaded,
/// or another thread may have begun one since.
fn marked_block(memory: &Memory) -> Option<usize> {
    unsafe extern "C" {
        fn __cxa_atexit(run: extern "C" fn(usize), argument: usize, owner: usize) -> c_int;
    }
    extern "C" fn nothing(_: usize) {}
    let words = libraries::c_library_words();
    let mark = crate::trace::now() as usize ^ 0x636c_6173_7400_0000;
    // SAFETY: this library is never unloaded, so the handler stays callable.
    unsafe { __cxa_atexit(nothing, mark, 0) };

    let mut seen = BTreeSet::from([0]);
    words.map(CWord::read).find_map(|mut address| {
        while address % WORD == 0 && seen.insert(address) {
            let block = Block::read(memory, address)?;
            if block.handlers().any(|(_, entry)| entry[2] == mark) {
                return Some(address);
            }
            address = block.words[0];
        }
        None
    })
}

/// Makes the dynamic loader pass over the library's destructor functions, which it finds through
/// the dynamic section when their time comes.
///
/// # Safety
///
/// The library is still loaded and stays so, and does no harm by going on without its teardown.
pub unsafe fn cancel_destructors(library: &Library) -> Option<()> {
    extern "C" fn nothing() {}
    let (section, entries) = &library.dynamic;
    for (place, entry) in (section + WORD..).step_by(2 * WORD).zip(entries) {
        let value = match entry[0] {
            tag::FINI => (nothing as *const () as usize).wrapping_sub(library.extent.start),
            tag::FINI_ARRAY_BYTES => 0,
            _ => continue,
        };
        // SAFETY: the caller's guarantee. The loader calls a function that does nothing, or none.
        unsafe { write(library, place, value) }?;
    }
    Some(())
}

/// Keeps a driver's LLVM from needing the dynamic loader's lock.
///
/// lavapipe compiles each shader on its queue's thread, and each time LLVM opens and closes the main
/// program's handle. Both calls take the lock that a plug-in's constructor or destructor holds, so
/// one that waited for a new kernel would wait for ever. That handle never changes, and closing it
/// does nothing; so LLVM's calls are led to functions here that answer for it without the lock.
///
/// # Safety
///
/// The library is still loaded, and stays so during the call.
pub unsafe fn avoid_loader_lock(library: &Library) -> Option<()> {
    unsafe extern "C" fn open(name: *const c_char, flags: c_int) -> *mut c_void {
        if name.is_null() {
            return libraries::main_program();
        }
        // SAFETY: the caller meant these arguments for `dlopen`.
        unsafe { libc::dlopen(name, flags) }
    }
    unsafe extern "C" fn close(handle: *mut c_void) -> c_int {
        if handle == libraries::main_program() {
            return 0;
        }
        // SAFETY: the caller meant this handle for `dlclose`.
        unsafe { libc::dlclose(handle) }
    }

    let table = |start, bytes| {
        let count = library.value(bytes)? / size_of::<libc::Elf64_Rela>();
        let start = library.address(start)? as *const libc::Elf64_Rela;
        // SAFETY: the library is loaded, and the dynamic loader has read this table of it.
        Some(unsafe { std::slice::from_raw_parts(start, count) })
    };
    let data = table(tag::RELOCATIONS, tag::RELOCATION_BYTES)?;
    let data = data.get(library.value(tag::WITHOUT_SYMBOL).unwrap_or(0)..)?;
    let calls = table(tag::PLT_RELOCATIONS, tag::PLT_RELOCATION_BYTES).unwrap_or_default();
    for relocation in data.iter().chain(calls) {
        // SAFETY: the library is loaded, and the index is from its own table.
        let (name, is_defined) = unsafe { library.symbol((relocation.r_info >> 32) as usize) }?;
        let replacement = match (is_defined, name.to_bytes()) {
            (false, b"dlopen") => open as *const (),
            (false, b"dlclose") => close as *const (),
            _ => continue,
        };
        let place = library.extent.start + relocation.r_offset as usize;
        // SAFETY: the place holds a function's address, and gets that of one with the same type.
        unsafe { write(library, place, replacement as usize) }?;
    }
    Some(())
}

/// Changes a word of a library's data, even where the loader has made that read-only.
///
/// # Safety
///
/// The library is loaded and relocated, and works with the new value.
unsafe fn write(library: &Library, address: usize, value: usize) -> Option<()> {
    let is_data = library.data.iter().any(|data| data.contains(&address));
    if !is_data || !address.is_multiple_of(WORD) {
        return None;
    }
    // SAFETY: the word is aligned, and lies in a loaded library's data.
    let word = unsafe { AtomicUsize::from_ptr(address as _) };
    if word.load(Relaxed) == value {
        return Some(());
    }
    log::debug!("changing a word of {:?}", library.path);
    // SAFETY: the call has no precondition.
    let page_size = unsafe { libc::sysconf(libc::_SC_PAGESIZE) } as usize;
    let page = |address| address / page_size * page_size;
    let is_sealed = (page(library.sealed.start)..page(library.sealed.end)).contains(&address);
    // SAFETY: the page is the library's data, and ends with the protection that it had.
    let protect =
        |how| !is_sealed || unsafe { libc::mprotect(page(address) as _, page_size, how) } == 0;
    // That also keeps a second writer from sealing the page too early.
    process::without_forks(|| {
        protect(libc::PROT_READ | libc::PROT_WRITE).then(|| {
            word.store(value, Relaxed);
            protect(libc::PROT_READ);
        })
    })
}
