//! The libraries that Vulkan brings into the process, and their exit handlers.
//!
//! Those handlers do harm in three cases. In a forked child they join threads that are not there.
//! If Vulkan is still busy, they free what its threads are using. And LLVM, which some drivers use,
//! cannot be unloaded: a driver that is loaded again later in the exit would find it torn down.

use std::ffi::{CStr, CString, c_int, c_void};
use std::fs::File;
use std::ops::Range;
use std::os::unix::fs::FileExt;

// What each kind of library exports.
const LAYER: &CStr = c"vkNegotiateLoaderLayerInterfaceVersion";
const DRIVER: &CStr = c"vk_icdGetInstanceProcAddr";
const LLVM: &CStr = c"LLVMContextCreate";

#[derive(Clone)]
pub(super) struct Library {
    pub name: CString,
    /// The addresses of its writable data.
    data: Vec<Range<usize>>,
    extent: Range<usize>,
}

/// The loaded Vulkan drivers, the shared LLVM libraries that they use, and the layers above them.
#[derive(Default)]
pub(super) struct Drivers {
    pub drivers: Vec<Library>,
    pub compilers: Vec<Library>,
    layers: Vec<Library>,
}

impl Drivers {
    pub fn find() -> Self {
        let all = loaded();
        let mut found = Self::default();
        for library in &all {
            let definer = |symbol| containing(&all, library.look_up(symbol)?).cloned();
            found.layers.extend(definer(LAYER));
            if let Some(driver) = definer(DRIVER) {
                found.drivers.push(driver);
                found.compilers.extend(definer(LLVM));
            }
        }
        found
    }

    /// For when the drivers are left as they are.
    pub fn skip_teardown(self) {
        cancel_exit_handlers(&[self.drivers, self.compilers, self.layers].concat());
    }
}

impl Library {
    /// The address of a symbol in this library or in one that it needs.
    fn look_up(&self, symbol: &CStr) -> Option<usize> {
        // SAFETY: `RTLD_NOLOAD` runs no code, and the handle is closed once, after its last use.
        unsafe {
            let handle = libc::dlopen(self.name.as_ptr(), libc::RTLD_LAZY | libc::RTLD_NOLOAD);
            if handle.is_null() {
                return None;
            }
            let address = libc::dlsym(handle, symbol.as_ptr()).addr();
            libc::dlclose(handle);
            // The application is not to find our failed look-up in its own `dlerror`.
            libc::dlerror();
            (address != 0).then_some(address)
        }
    }
}

fn containing(libraries: &[Library], address: usize) -> Option<&Library> {
    let contains = |library: &&Library| library.extent.contains(&address);
    libraries.iter().find(contains)
}

/// Every shared library in the process.
pub(super) fn loaded() -> Vec<Library> {
    unsafe extern "C" fn visit(
        info: *mut libc::dl_phdr_info,
        _: usize,
        list: *mut c_void,
    ) -> c_int {
        // SAFETY: the dynamic loader passes a valid record, and `list` is the vector below.
        let (base, name, headers, list) = unsafe {
            let info = &*info;
            if info.dlpi_name.is_null() || *info.dlpi_name == 0 {
                return 0;
            }
            (
                info.dlpi_addr as usize,
                CStr::from_ptr(info.dlpi_name).to_owned(),
                std::slice::from_raw_parts(info.dlpi_phdr, info.dlpi_phnum.into()),
                &mut *list.cast::<Vec<Library>>(),
            )
        };
        let (mut extent, mut data) = (base..base, Vec::new());
        for segment in headers.iter().filter(|h| h.p_type == libc::PT_LOAD) {
            let start = base + segment.p_vaddr as usize;
            extent.end = start + segment.p_memsz as usize;
            if segment.p_flags & libc::PF_W != 0 {
                data.push(start..extent.end);
            }
        }
        list.push(Library { name, data, extent });
        0
    }
    let mut list = Vec::new();
    // SAFETY: `visit` takes its last argument as this vector, which outlives the call.
    unsafe { libc::dl_iterate_phdr(Some(visit), (&raw mut list).cast()) };
    list
}

/// Makes `exit` pass over the handlers and static destructors that these libraries have registered,
/// and says whether it could.
///
/// No C library has a call for that, so this edits glibc's list of handlers. It first finds a
/// handler of its own there, so it touches nothing where the list looks different.
pub(super) fn cancel_exit_handlers(libraries: &[Library]) -> bool {
    if libraries.is_empty() {
        return true;
    }
    let cancel = || {
        let memory = File::options()
            .read(true)
            .write(true)
            .open("/proc/self/mem")
            .ok()?;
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

/// Reading through the file fails, and does not crash, at an address that is not mapped.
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
