//! Finds out which libraries belong to the Vulkan driver alone. At exit clast may cancel their
//! teardown, which it must never do to a library that the application uses.
//!
//! A library counts as a driver if it has a Vulkan driver's interface, and was opened while clast
//! loaded Vulkan. The libraries that it needs, directly or not, count as its own. One is excepted
//! if anything else in the process uses it: by having loaded it before clast loaded Vulkan, by
//! opening it, or by needing it.
//!
//! A forked child lacks the threads of the layers above the driver too. There a layer counts as a
//! part of the driver, if it was loaded for clast's instance and the application has no instance.

use std::collections::BTreeMap;
use std::ffi::CString;
use std::sync::{Arc, OnceLock};

use parking_lot::Mutex;

use super::libraries::{self, Library};
use crate::process;

/// Libraries' paths, and how many handles each had.
type Handles = BTreeMap<CString, u32>;

/// What the process had loaded before clast first loaded Vulkan.
static EARLIER: OnceLock<Handles> = OnceLock::new();
/// What it had loaded before clast last loaded Vulkan.
static BEFORE: Mutex<Handles> = Mutex::new(Handles::new());
/// The drivers and layers that were opened when clast last loaded Vulkan. Only [`with_opened`]
/// locks it.
static OPENED: Mutex<Option<Arc<Handles>>> = Mutex::new(None);

/// Locks [`OPENED`] with forks held off, since a forked child needs it too.
fn with_opened<T>(work: impl FnOnce(&mut Option<Arc<Handles>>) -> T) -> T {
    process::without_forks(|| work(&mut OPENED.lock()))
}

fn handles(libraries: impl IntoIterator<Item = Library>) -> Handles {
    (libraries.into_iter().map(|one| (one.path, one.handles))).collect()
}

/// Vulkan is about to be loaded.
pub fn before_loading() {
    with_opened(Option::take);
    libraries::prepare();
    let before = handles(libraries::loaded());
    EARLIER.get_or_init(|| before.clone());
    *BEFORE.lock() = before;
}

/// The Vulkan loader has opened its drivers.
pub fn after_loading() {
    let before = BEFORE.lock();
    let is_new = |one: &Library| (before.get(&one.path)).is_none_or(|&count| count < one.handles);
    let is_vulkans = |one: &Library| (one.is_vulkan_driver || one.is_vulkan_layer) && is_new(one);
    let opened = Arc::new(handles(libraries::loaded().into_iter().filter(is_vulkans)));
    with_opened(|known| known.replace(opened));
}

fn is_earlier(library: &Library) -> bool {
    (EARLIER.get()).is_none_or(|earlier| earlier.contains_key(&library.path))
}

pub struct Survey {
    /// The drivers, and all that only they use. Each is fully loaded.
    pub own: Vec<Library>,
    /// Something else uses an LLVM that they use.
    pub shares_llvm: bool,
    /// The drivers that something else has opened too, before clast or since.
    pub held_elsewhere: Vec<CString>,
}

impl Survey {
    /// Judges by the process as it is now, without the dynamic loader's lock.
    pub fn take() -> Self {
        let opened = with_opened(|known| known.clone()).unwrap_or_default();
        let all = libraries::loaded();
        let is_driver = |one: &Library| one.is_vulkan_driver && opened.contains_key(&one.path);
        let held_elsewhere: Vec<_> = (all.iter())
            .filter(|one| is_driver(one) && (one.handles > opened[&one.path] || is_earlier(one)))
            .map(|one| one.path.clone())
            .collect();
        let with_layers = process::is_forked_child() && held_elsewhere.is_empty();
        let is_root = |one: &Library| {
            is_driver(one) || (with_layers && opened.contains_key(&one.path) && !is_earlier(one))
        };

        let (mut own, mut rest): (Vec<_>, _) = all.into_iter().partition(is_root);
        move_needed(&mut rest, &mut own, |_| true);
        let llvms = |libraries: &[Library]| libraries.iter().filter(|one| one.is_llvm).count();
        let needed_llvms = llvms(&own);

        let is_in_use = |one: &Library| !is_root(one) && (one.handles > 0 || is_earlier(one));
        rest.extend(own.extract_if(.., |one| is_in_use(one)));
        move_needed(&mut own, &mut rest, |one| !is_driver(one));
        Self {
            shares_llvm: llvms(&own) < needed_llvms,
            own,
            held_elsewhere,
        }
    }

    pub fn forget_unloaded(&mut self) {
        let all = libraries::loaded();
        let is_same = |one: &Library, other: &Library| {
            (&one.path, &one.extent) == (&other.path, &other.extent)
        };
        (self.own).retain(|one| all.iter().any(|other| is_same(one, other)));
    }
}

/// Moves from `from` to `to` each library that one in `to` needs, directly or through others, if
/// `admit` accepts it.
fn move_needed(from: &mut Vec<Library>, to: &mut Vec<Library>, admit: impl Fn(&Library) -> bool) {
    let mut next = 0;
    while let Some(library) = to.get(next) {
        let mut needed: Vec<_> =
            (from.extract_if(.., |other| admit(other) && library.needs(other))).collect();
        to.append(&mut needed);
        next += 1;
    }
}
