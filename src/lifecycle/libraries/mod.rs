//! The libraries that Vulkan brings into the process, and the changes that make them safe to have
//! there while it exits, forks or unloads a plug-in.

mod handlers;
mod imports;

use std::ffi::{CStr, CString, c_int, c_void};
use std::fs::File;
use std::ops::Range;

pub(super) use handlers::cancel_exit_handlers;
pub(super) use imports::avoid_loader_lock;

// What each kind of library exports.
const LAYER: &CStr = c"vkNegotiateLoaderLayerInterfaceVersion";
const DRIVER: &CStr = c"vk_icdGetInstanceProcAddr";
const LLVM: &CStr = c"LLVMContextCreate";

#[derive(Clone)]
pub struct Library {
    pub name: CString,
    /// The addresses of its writable data.
    data: Vec<Range<usize>>,
    /// From its load address to its end.
    extent: Range<usize>,
    /// The address of its dynamic section.
    dynamic: Option<usize>,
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
        let libraries = [self.drivers, self.compilers, self.layers].concat();
        cancel_exit_handlers(&libraries);
        for library in &libraries {
            handlers::cancel_destructors(library);
        }
    }
}

/// Whether something holds the Vulkan loader, once the driver has let go of it.
pub(super) fn loader_stays() -> bool {
    let is_loader = |library: &Library| library.name.to_string_lossy().contains("/libvulkan.so");
    loaded().iter().any(is_loader)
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
        let dynamic = headers.iter().find(|h| h.p_type == libc::PT_DYNAMIC);
        let dynamic = dynamic.map(|section| base + section.p_vaddr as usize);
        list.push(Library {
            name,
            data,
            extent,
            dynamic,
        });
        0
    }
    let mut list = Vec::new();
    // SAFETY: `visit` takes its last argument as this vector, which outlives the call.
    unsafe { libc::dl_iterate_phdr(Some(visit), (&raw mut list).cast()) };
    list
}

/// The process's memory as a file, where a bad address gives an error and not a crash.
fn own_memory() -> Option<File> {
    File::options()
        .read(true)
        .write(true)
        .open("/proc/self/mem")
        .ok()
}
