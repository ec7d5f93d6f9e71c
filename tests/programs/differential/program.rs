//! A program's file, and what every program's kernel is launched with.
//!
//! The file is OpenCL C. It starts with comments that say how it is built, and with macros. An empty
//! line ends that head.

use std::fmt;
use std::sync::LazyLock;

pub const ITEMS: usize = 128;
pub const GROUP: usize = 64;
/// The most that one work-item owns in a buffer, and in a local array.
pub const SLOT_BYTES: usize = 256;
pub const LOCAL_BYTES: usize = 64;
/// How often the kernel's loops with barriers go round.
pub const ROUNDS: u32 = 2;

/// The kernel's checksums, two buffers of plain data, and one that may hold padding and pointers.
pub const BUFFERS: [&str; 4] = ["sums", "data0", "data1", "scratch"];
pub const BUFFER_BYTES: usize = ITEMS * SLOT_BYTES;

/// The 64-bit words that a work-item owns in `sums`. Its checksums come first.
pub const SUMS: usize = SLOT_BYTES / 8;
/// The word that takes unspecified values.
pub const JUNK_SUM: usize = SUMS - 5;
/// In a work-group's first work-item: two words for its locks, and two for the totals that they guard.
pub const LOCK_SUMS: usize = SUMS - 4;
pub const TOTAL_SUMS: usize = SUMS - 2;

/// The buffers' first contents, one after the other.
pub static INPUT: LazyLock<Vec<u8>> = LazyLock::new(|| {
    let mut bytes = vec![0; BUFFERS.len() * BUFFER_BYTES];
    fastrand::Rng::with_seed(0).fill(&mut bytes);
    bytes
});

/// Describes the first word of the results that differs and counts.
pub fn difference(got: &[u8], expected: &[u8]) -> Option<String> {
    let slots = got.chunks(SLOT_BYTES).zip(expected.chunks(SLOT_BYTES));
    let compared = slots.take(3 * ITEMS).enumerate();
    let mut differing = compared.filter(|(_, (got, expected))| got != expected);
    differing.find_map(|(slot, (got, expected))| {
        let word = |bytes: &[u8], at: usize| u64::from_le_bytes(bytes.as_chunks().0[at]);
        let counts = |at: &usize| slot >= ITEMS || *at != JUNK_SUM;
        let mut words = (0..SUMS).filter(counts);
        let at = words.find(|&at| word(got, at) != word(expected, at))?;
        let (name, index) = (BUFFERS[slot / ITEMS], slot % ITEMS * SUMS + at);
        let (got, expected) = (word(got, at), word(expected, at));
        Some(format!(
            "word {index} of {name} is {got:#x}, not {expected:#x}"
        ))
    })
}

/// How a program reaches clast.
#[derive(Clone, Copy, Default, PartialEq)]
pub struct Route {
    pub linked: bool,
    pub spirv: bool,
    /// Whether the SPIR-V has values and phis in place of variables.
    pub promoted: bool,
}

impl Route {
    /// The value of `PART` in each object.
    pub fn parts(self) -> &'static [u8] {
        if self.linked { &[1, 2] } else { &[0] }
    }
}

impl fmt::Display for Route {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(if self.linked { "linked " } else { "" })?;
        f.write_str(if self.promoted { "promoted " } else { "" })?;
        f.write_str(if self.spirv { "SPIR-V" } else { "source" })
    }
}

#[derive(Clone)]
pub struct Program {
    pub route: Route,
    pub options: String,
    pub macros: String,
    pub body: String,
}

impl Program {
    /// Keeps only the macros that are used.
    pub fn new(route: Route, options: &str, macros: &str, body: &str) -> Self {
        let mut lines: Vec<_> = macros.lines().collect();
        // A line uses only the macros before it.
        for at in (0..lines.len()).rev() {
            let definition = lines[at].strip_prefix("#define ");
            let name = definition.and_then(|rest| rest.split([' ', '(']).next());
            let is_used = |name| body.contains(name) || lines[at + 1..].join("\n").contains(name);
            if name.is_some_and(|name| !is_used(name)) {
                lines.remove(at);
            }
        }
        Self {
            route,
            options: options.to_owned(),
            macros: lines.join("\n"),
            body: body.to_owned(),
        }
    }

    pub fn parse(text: &str) -> Option<Self> {
        let (route, rest) = text.strip_prefix("// route: ")?.split_once('\n')?;
        let (options, rest) = rest.strip_prefix("// options: ")?.split_once('\n')?;
        let (macros, body) = rest.split_once("\n\n")?;
        let route = Route {
            linked: route.contains("linked"),
            spirv: route.contains("SPIR-V"),
            promoted: route.contains("promoted"),
        };
        Some(Self::new(route, options, macros, body))
    }

    /// The options for one of its objects.
    pub fn options_for(&self, part: u8) -> String {
        format!("-w {} -DPART={part}", self.options)
    }
}

impl fmt::Display for Program {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        writeln!(f, "// route: {}\n// options: {}", self.route, self.options)?;
        write!(f, "{}\n\n{}", self.macros, self.body)
    }
}
