//! The data that the driver and a kernel share under `clast check`. `docs/checker.md` explains the
//! mechanism, and `compiler/builtins/check.cl` is the device's side of it.
//!
//! A launch has a buffer at [`Input::Checks`](crate::shader::Input::Checks), with four parts:
//!
//! 1. A header of [`HEADER_BYTES`], in `u32`s: a flag for the kernel's own use, at first 0; the
//!    words in one group's shadow; where the spans start; their number; where the records start.
//! 2. An *extent* for each [`Object`], of two `u64`s. The first is how far into its memory an
//!    argument points, or for local memory where it starts in the shadow. The second is its size.
//! 3. The *spans*, sorted by address: the memory that a stored pointer may reach. Each has three
//!    `u64`s: its address, its size and its number as an object.
//! 4. A [`Record`] for each [`Site`], at first all zeros.
//!
//! A size carries the [flags](size) in its top bits.

use serde::{Deserialize, Serialize};

pub const HEADER_BYTES: u64 = 32;
pub const RECORD_BYTES: usize = 32;
/// The words that come before the cells in a group's shadow.
const SHADOW_HEADER_WORDS: u64 = 4;
/// Where each local object starts in the shadow is a multiple of this.
const LOCAL_ALIGNMENT: u64 = 16;

/// Gives the local objects among these extents their places in the shadow, one after the other.
/// Returns the shadow's size in words.
pub fn lay_out_shadow(extents: &mut [[u64; 2]], cell_bytes: u32) -> u64 {
    let mut end = 0;
    for [start, flagged] in extents.iter_mut().filter(|it| it[1] & size::LOCAL != 0) {
        *start = end;
        end += (*flagged & size::BYTES).next_multiple_of(LOCAL_ALIGNMENT);
    }
    SHADOW_HEADER_WORDS + end / u64::from(cell_bytes)
}

/// The flags in a size.
pub mod size {
    pub const READ_ONLY: u64 = 1 << 63;
    pub const LOCAL: u64 = 1 << 62;
    pub const PRIVATE: u64 = 1 << 61;
    /// The rest.
    pub const BYTES: u64 = PRIVATE - 1;
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub enum Level {
    /// Only the tests that look at one access at a time, such as of its bounds.
    Bounds,
    /// Also those of barriers, of races, and of local memory that nothing wrote.
    All,
}

impl std::str::FromStr for Level {
    type Err = &'static str;

    fn from_str(text: &str) -> Result<Self, Self::Err> {
        match text {
            "bounds" => Ok(Self::Bounds),
            "all" => Ok(Self::All),
            _ => Err("bounds or all"),
        }
    }
}

/// The checks in one kernel.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Checks {
    /// They start with [`Object::Null`] and [`Object::Unknown`].
    pub objects: Vec<Object>,
    pub sites: Vec<Site>,
    /// The kernel looks pointers up by their address, so it needs the spans.
    pub looks_up: bool,
    /// The bytes of local memory that a word of the shadow stands for, if there is a shadow.
    pub cell_bytes: Option<u32>,
    /// The shadow is itself in local memory, and needs no buffer.
    pub is_shadow_local: bool,
}

/// What a pointer was derived from.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub enum Object {
    Null,
    /// It was read from memory or made from an integer.
    Unknown,
    /// A buffer or local memory.
    Argument(u32),
    Variable {
        name: Option<String>,
        /// Its address space's keyword.
        space: String,
        /// With its flags.
        size: u64,
    },
}

/// One test in the code.
#[derive(Clone, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub struct Site {
    pub place: Place,
    /// The number of the [`Listing`](crate::listing::Listing) that has its line.
    pub listing: Option<u64>,
    pub test: Test,
}

#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
pub struct Place {
    /// The function's name, if the line is not known.
    pub file: String,
    /// 0 if it is not known, and the column then only tells places apart.
    pub line: u32,
    pub column: u32,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Action {
    Read,
    Write,
    Atomic,
}

/// What a site tests. Each variant says what `offset` and `detail` hold in its [`Record`].
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub enum Test {
    /// The offset, or the address where the object is unknown; the access's size.
    Bounds { action: Action, align: u32 },
    /// The same.
    Unwritten(Action),
    /// The offset; the other access's [`Mark`].
    Race(Action),
    /// The first two coordinates; the third. The record's object is the argument's index.
    ImageWrite,
    /// How many work-items came to any barrier; the group's size.
    Barrier,
}

/// How often one site's test failed, and the details of the first failure.
#[derive(Clone, Copy)]
pub struct Record {
    pub count: u32,
    /// An index into [`Checks::objects`]. The numbers after those stand for the spans.
    pub object: u32,
    /// The global linear ID.
    pub item: u64,
    pub offset: u64,
    pub detail: u64,
}

impl Record {
    /// `None` if the test never failed.
    pub fn read(bytes: &[u8; RECORD_BYTES]) -> Option<Self> {
        let words = bytes.as_chunks().0;
        let [head, item, offset, detail] = [0, 1, 2, 3].map(|at| u64::from_le_bytes(words[at]));
        Some(Self {
            // A failure was recorded, so a count of 0 has wrapped around.
            count: (head as u32)
                .checked_sub(1)
                .map_or(u32::MAX, |less| less + 1),
            object: ((head >> 32) as u32).checked_sub(1)?,
            item,
            offset,
            detail,
        })
    }
}

/// A word of the shadow: who has used a cell of local memory since the last barrier.
#[derive(Clone, Copy)]
pub struct Mark(pub u32);

impl Mark {
    /// The highest number that fits. It stands for this site and all later ones.
    const LAST_SITE: u32 = 0x7ff;

    pub fn site(self) -> Option<usize> {
        Some(self.0 >> 14 & Self::LAST_SITE)
            .filter(|&site| site != Self::LAST_SITE)
            .map(|site| site as usize)
    }

    /// The local linear ID.
    pub fn item(self) -> u32 {
        self.0 >> 4 & 0x3ff
    }
}
