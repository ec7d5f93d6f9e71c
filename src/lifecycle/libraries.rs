//! What the dynamic loader has loaded. Nothing here changes a library.

use std::ffi::{CStr, CString, c_char, c_int, c_void};
use std::io::{self, PipeReader, PipeWriter, Read};
use std::ops::Range;
use std::os::fd::AsRawFd;
use std::ptr::null;
use std::sync::OnceLock;

use crate::process;

const C_LIBRARY: &CStr = c"libc.so.6";

/// The tags of the dynamic section.
pub mod tag {
    pub const NEEDED: usize = 1;
    pub const PLT_RELOCATION_BYTES: usize = 2;
    pub const HASH: usize = 4;
    pub const STRINGS: usize = 5;
    pub const SYMBOLS: usize = 6;
    pub const RELOCATIONS: usize = 7;
    pub const RELOCATION_BYTES: usize = 8;
    pub const FINI: usize = 13;
    pub const SONAME: usize = 14;
    pub const PLT_RELOCATIONS: usize = 23;
    pub const FINI_ARRAY_BYTES: usize = 28;
    pub const GNU_HASH: usize = 0x6fff_fef5;
    /// How many relocations at the table's start name no symbol.
    pub const WITHOUT_SYMBOL: usize = 0x6fff_fff9;
}

/// The main program or a shared library, as it was when [`loaded`] listed it.
#[derive(Clone, Default)]
pub struct Library {
    /// Its path. The main program's is empty.
    pub path: CString,
    soname: Option<CString>,
    needed: Vec<CString>,
    /// It has the interface through which the Vulkan loader calls a driver.
    pub is_vulkan_driver: bool,
    pub is_vulkan_layer: bool,
    pub is_llvm: bool,
    /// How often it was opened with `dlopen` and not closed, or `u32::MAX` if that cannot be told.
    /// glibc does not count the closing of a library that it will never unload.
    pub handles: u32,
    /// From its load address to its end.
    pub extent: Range<usize>,
    /// Its writable segments, and the part of them that is read-only once it is relocated.
    pub data: Vec<Range<usize>>,
    pub sealed: Range<usize>,
    /// The address of its dynamic section, and a copy of the tags and values there.
    pub dynamic: (usize, Vec<[usize; 2]>),
}

/// The public start of glibc's record of a library, which is also its handle.
#[repr(C)]
struct LinkMap {
    base: usize,
    name: *const c_char,
    dynamic: usize,
    next: *const LinkMap,
}

struct Loader {
    main_program: usize,
    /// Where a [`LinkMap`] counts its handles.
    count_offset: Option<usize>,
}

static LOADER: OnceLock<Loader> = OnceLock::new();

/// Learns what [`loaded`] needs to know. Unlike that, it takes the dynamic loader's lock.
pub fn prepare() {
    LOADER.get_or_init(|| Loader {
        // SAFETY: opening the main program runs no code.
        main_program: unsafe { libc::dlopen(null(), libc::RTLD_LAZY) } as usize,
        count_offset: count_offset(),
    });
}

/// What `dlopen` gives for the main program, once [`prepare`] has run.
pub fn main_program() -> *mut c_void {
    LOADER.get().map_or(0, |loader| loader.main_program) as _
}

/// No call says whether the application has opened a library that another one needs too. So this
/// opens the C library twice, and sees which number in its record goes up.
fn count_offset() -> Option<usize> {
    const RECORD_BYTES: usize = 1024;
    let memory = Memory::open()?;
    let open_and_read = || {
        // SAFETY: `RTLD_NOLOAD` runs no code.
        let record =
            unsafe { libc::dlopen(C_LIBRARY.as_ptr(), libc::RTLD_LAZY | libc::RTLD_NOLOAD) };
        memory.read::<RECORD_BYTES>(record as usize)
    };
    let (before, after) = (open_and_read()?, open_and_read()?);
    let rose = |(&before, &after)| {
        u32::from_ne_bytes(before).checked_add(1) == Some(u32::from_ne_bytes(after))
    };
    let mut numbers = before.as_chunks().0.iter().zip(after.as_chunks().0);
    Some(numbers.position(rose)? * size_of::<u32>())
}

impl Library {
    pub fn is_named(&self, name: &CStr) -> bool {
        let directory = self.path.to_bytes().strip_suffix(name.to_bytes());
        self.soname.as_deref() == Some(name) || matches!(directory, Some([] | [.., b'/']))
    }

    pub fn needs(&self, other: &Self) -> bool {
        self.needed.iter().any(|name| other.is_named(name))
    }

    pub fn value(&self, tag: usize) -> Option<usize> {
        Some(self.dynamic.1.iter().find(|entry| entry[0] == tag)?[1])
    }

    /// glibc adds the load address to the entries of a writable dynamic section, and to no others.
    pub fn address(&self, tag: usize) -> Option<usize> {
        let (value, base) = (self.value(tag)?, self.extent.start);
        Some(if value < base { base + value } else { value })
    }

    /// A symbol's name, and whether the library defines it rather than takes it from another.
    ///
    /// # Safety
    ///
    /// The library stays loaded while the name is used, and its own tables gave the index.
    pub unsafe fn symbol(&self, index: usize) -> Option<(&CStr, bool)> {
        let (symbols, strings) = (self.address(tag::SYMBOLS)?, self.address(tag::STRINGS)?);
        // SAFETY: the caller's guarantee. The dynamic loader reads a symbol in the same way.
        unsafe {
            let symbol = &*(symbols as *const libc::Elf64_Sym).add(index);
            let name = CStr::from_ptr((strings + symbol.st_name as usize) as _);
            Some((name, symbol.st_shndx != 0))
        }
    }

    /// Looks in the library's own table. `dlsym` would need a handle, and so change their count.
    ///
    /// # Safety
    ///
    /// The library stays loaded during the call.
    unsafe fn defines(&self, name: &CStr) -> bool {
        // SAFETY: the caller's guarantee, and the table's own numbers keep each read within it.
        let word = |table: usize, index| unsafe { *(table as *const u32).add(index) } as usize;
        // SAFETY: the caller's guarantee, and the indices come from the hash table.
        let is_it = |index| unsafe { self.symbol(index) } == Some((name, true));
        let Some(table) = self.address(tag::GNU_HASH) else {
            // The older kind of table has the number of symbols as its second word.
            return (self.address(tag::HASH)).is_some_and(|table| (0..word(table, 1)).any(is_it));
        };
        let [buckets, first_symbol, filters] = [0, 1, 2].map(|index| word(table, index));
        let step = |hash: u32, &byte| hash.wrapping_mul(33).wrapping_add(u32::from(byte));
        let hash = name.to_bytes().iter().fold(5381, step) as usize;
        let first_bucket = 4 + 2 * filters;
        let start = hash.checked_rem(buckets);
        let mut index = start.map_or(0, |bucket| word(table, first_bucket + bucket));
        while index >= first_symbol.max(1) {
            let is_last = word(table, first_bucket + buckets + index - first_symbol) & 1 == 1;
            if is_it(index) || is_last {
                return is_it(index);
            }
            index += 1;
        }
        false
    }

    /// # Safety
    ///
    /// The caller is the callback of `dl_iterate_phdr`, which has given it `info`. No library is
    /// added to the loader's list or unmapped meanwhile.
    unsafe fn describe(info: &libc::dl_phdr_info) -> Self {
        // SAFETY: the record's name and headers are the loader's, as is what the dynamic section
        // points to.
        unsafe {
            let base = info.dlpi_addr as usize;
            let mut this = Self {
                path: CStr::from_ptr(info.dlpi_name).into(),
                extent: base..base,
                ..Self::default()
            };
            for header in std::slice::from_raw_parts(info.dlpi_phdr, info.dlpi_phnum.into()) {
                let start = base + header.p_vaddr as usize;
                let range = start..start + header.p_memsz as usize;
                match header.p_type {
                    libc::PT_LOAD => {
                        this.extent.end = this.extent.end.max(range.end);
                        (this.data).extend((header.p_flags & libc::PF_W != 0).then_some(range));
                    }
                    libc::PT_GNU_RELRO => this.sealed = range,
                    libc::PT_DYNAMIC => {
                        let entries = (0..).map(|index| *(start as *const [usize; 2]).add(index));
                        this.dynamic = (start, entries.take_while(|entry| entry[0] != 0).collect());
                    }
                    _ => {}
                }
            }
            if let Some(strings) = this.address(tag::STRINGS) {
                let string = |offset: usize| CStr::from_ptr((strings + offset) as _).to_owned();
                let needed = this.dynamic.1.iter().filter(|one| one[0] == tag::NEEDED);
                this.needed = needed.map(|entry| string(entry[1])).collect();
                this.soname = this.value(tag::SONAME).map(string);
            }
            this.is_vulkan_driver = this.defines(c"vk_icdGetInstanceProcAddr");
            this.is_vulkan_layer = this.defines(c"vkNegotiateLoaderLayerInterfaceVersion");
            this.is_llvm = this.defines(c"LLVMContextCreate");
            this.handles = handle_count(this.dynamic.0).unwrap_or(u32::MAX);
            this
        }
    }
}

/// # Safety
///
/// As for [`Library::describe`].
unsafe fn handle_count(dynamic: usize) -> Option<u32> {
    let loader = LOADER.get()?;
    let offset = loader.count_offset?;
    let mut record = loader.main_program as *const LinkMap;
    // SAFETY: the list holds still, and every record has a count where the C library's has it.
    unsafe {
        while !record.is_null() && (*record).dynamic != dynamic {
            record = (*record).next;
        }
        (!record.is_null()).then(|| record.byte_add(offset).cast::<u32>().read_volatile())
    }
}

/// The main program and every shared library.
pub fn loaded() -> Vec<Library> {
    unsafe extern "C" fn visit(info: *mut libc::dl_phdr_info, _: usize, all: *mut c_void) -> c_int {
        // SAFETY: this is that callback, and `all` is the vector below.
        unsafe { (*all.cast::<Vec<Library>>()).push(Library::describe(&*info)) };
        0
    }
    let mut all = Vec::new();
    // SAFETY: `visit` takes its last argument as this vector, which outlives the call.
    unsafe { libc::dl_iterate_phdr(Some(visit), (&raw mut all).cast()) };
    all
}

/// A number that grows whenever a library is loaded, and is never 0.
pub fn count_of_loads() -> u64 {
    unsafe extern "C" fn visit(info: *mut libc::dl_phdr_info, _: usize, to: *mut c_void) -> c_int {
        // SAFETY: this is that callback, and `to` is the number below.
        unsafe { *to.cast::<u64>() = (*info).dlpi_adds };
        // Every library's record has the same count.
        1
    }
    let mut count = 0u64;
    // SAFETY: `visit` takes its last argument as this number, which outlives the call.
    unsafe { libc::dl_iterate_phdr(Some(visit), (&raw mut count).cast()) };
    count
}

/// A word among the C library's variables.
#[derive(Clone, Copy)]
pub struct CWord(usize);

impl CWord {
    pub fn read(self) -> usize {
        // SAFETY: the word is aligned, and the C library is never unloaded.
        unsafe { (self.0 as *const usize).read_volatile() }
    }
}

/// There are none unless the C library is glibc.
pub fn c_library_words() -> impl Iterator<Item = CWord> {
    const WORD: usize = size_of::<usize>();
    let glibc = loaded().into_iter().find(|one| one.is_named(C_LIBRARY));
    let Library { data, sealed, .. } = glibc.unwrap_or_default();
    let words = move |data: Range<usize>| {
        (data.start.max(sealed.end).next_multiple_of(WORD)..data.end).step_by(WORD)
    };
    data.into_iter().flat_map(words).map(CWord)
}

/// Reads the process's memory through a pipe, so that a bad address gives an error and no crash.
pub struct Memory(PipeReader, PipeWriter);

impl Memory {
    pub fn open() -> Option<Self> {
        let _streams = process::occupy_closed_streams();
        io::pipe().ok().map(|(reader, writer)| Self(reader, writer))
    }

    pub fn read<const BYTES: usize>(&self, address: usize) -> Option<[u8; BYTES]> {
        const { assert!(BYTES <= libc::PIPE_BUF) };
        // SAFETY: the kernel checks the address, and only reads there.
        let written = unsafe { libc::write(self.1.as_raw_fd(), address as _, BYTES) };
        let mut bytes = [0; BYTES];
        let part = &mut bytes[..usize::try_from(written).ok()?];
        (&self.0).read_exact(part).ok()?;
        (part.len() == BYTES).then_some(bytes)
    }
}
