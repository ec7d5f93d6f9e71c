//! Cancels libraries' exit handlers, which do harm in three cases.
//!
//! In a forked child they join threads that are not there. If Vulkan is still busy, they free what
//! its threads are using. And LLVM, which some drivers use, cannot be unloaded: a driver that is
//! loaded again later in the exit would find it torn down.

use std::ffi::c_int;
use std::fs::File;
use std::ops::Range;
use std::os::unix::fs::FileExt;

use super::{Library, containing, loaded, own_memory};

/// Makes `exit` pass over the handlers and static destructors that these libraries have registered,
/// and says whether it could.
///
/// No C library has a call for that, so this edits glibc's list of handlers. It first finds a
/// handler of its own there, so it touches nothing where the list looks different.
pub fn cancel_exit_handlers(libraries: &[Library]) -> bool {
    if libraries.is_empty() {
        return true;
    }
    let cancel = || {
        let memory = own_memory()?;
        let mut next = newest_block(&memory)?;
        while next != 0 {
            let block = Block::read(&memory, next)?;
            for (address, &[_, _, _, owner]) in block.handlers() {
                if containing(libraries, owner).is_some() {
                    memory
                        .write_all_at(&Block::UNUSED.to_ne_bytes(), address as u64)
                        .ok()?;
                }
            }
            next = block.older();
        }
        Some(())
    };
    cancel().is_some()
}

/// Makes the dynamic loader pass over the library's destructor functions, which it finds through
/// the library's dynamic section when their time comes.
pub fn cancel_destructors(library: &Library) -> Option<()> {
    const FINI: usize = 13;
    const FINI_ARRAY_BYTES: usize = 28;
    extern "C" fn nothing() {}
    let memory = own_memory()?;
    for entry in (library.dynamic?..).step_by(size_of::<[usize; 2]>()) {
        let value_at = entry + size_of::<usize>();
        let value = match read_words(&memory, entry..value_at)?[0] {
            0 => break,
            FINI => (nothing as *const ())
                .addr()
                .wrapping_sub(library.extent.start),
            FINI_ARRAY_BYTES => 0,
            _ => continue,
        };
        memory
            .write_all_at(&value.to_ne_bytes(), value_at as u64)
            .ok()?;
    }
    Some(())
}

/// A copy of a `struct exit_function_list`: the next block, a count, and 32 entries, each of which
/// is a kind, a function, its argument, and an address in the library that registered it.
struct Block {
    address: usize,
    words: Vec<usize>,
}

impl Block {
    const ENTRIES: usize = 32;
    const UNUSED: usize = 0;
    /// The kind of entry that `__cxa_atexit`, and so `atexit`, makes.
    const CXA: usize = 4;

    fn read(memory: &File, address: usize) -> Option<Self> {
        let size = (2 + 4 * Self::ENTRIES) * size_of::<usize>();
        let words = read_words(memory, address..address.checked_add(size)?)?;
        (words[1] <= Self::ENTRIES).then_some(Self { address, words })
    }

    fn older(&self) -> usize {
        self.words[0]
    }

    /// The entries still to be run, with their addresses.
    fn handlers(&self) -> impl Iterator<Item = (usize, &[usize; 4])> {
        let addresses = (self.address + size_of::<[usize; 2]>()..).step_by(size_of::<[usize; 4]>());
        let entries = addresses
            .zip(self.words[2..].as_chunks().0)
            .take(self.words[1]);
        entries.filter(|(_, entry)| entry[0] == Self::CXA)
    }
}

/// Registers a marked handler, and looks among the C library's variables for the one that points to
/// a block with that mark.
fn newest_block(memory: &File) -> Option<usize> {
    unsafe extern "C" {
        fn __cxa_atexit(run: extern "C" fn(usize), argument: usize, owner: usize) -> c_int;
    }
    extern "C" fn nothing(_: usize) {}
    let mark = crate::trace::now() as usize ^ 0x636c_6173_7400_0000;
    // SAFETY: this library is never unloaded, so the handler stays callable.
    unsafe { __cxa_atexit(nothing, mark, 0) };

    let all = loaded();
    let is_libc = |library: &&Library| library.name.to_bytes().ends_with(b"/libc.so.6");
    let segments = all.iter().find(is_libc)?.data.iter().cloned();
    let has_mark = |block: Block| block.handlers().any(|(_, entry)| entry[2] == mark);
    segments
        .filter_map(|segment| read_words(memory, segment))
        .flatten()
        .filter(|&word| word != 0 && word % align_of::<usize>() == 0)
        .find(|&word| Block::read(memory, word).is_some_and(has_mark))
}

fn read_words(memory: &File, range: Range<usize>) -> Option<Vec<usize>> {
    let mut bytes = vec![0; range.len()];
    memory.read_exact_at(&mut bytes, range.start as u64).ok()?;
    Some(
        bytes
            .as_chunks()
            .0
            .iter()
            .copied()
            .map(usize::from_ne_bytes)
            .collect(),
    )
}
