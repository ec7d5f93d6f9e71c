//! What `clast check` finds, as the driver tells it to people and to the `clast` command.

use std::collections::HashMap;
use std::fmt;

use serde::{Deserialize, Serialize};

use crate::check::{Action, Place};

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum Kind {
    OutOfBounds,
    NullPointer,
    FreedMemory,
    WildPointer,
    ReadOnly,
    Misaligned,
    ImageWrite,
    Barrier,
    Race,
    Unwritten,
}

/// A line as it was written, or the part of a long one around a column.
#[derive(Clone, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
#[serde(transparent)]
pub struct Quote {
    pub text: String,
    /// How many of its characters come before the column. Only the driver prints that.
    #[serde(skip)]
    before: Option<usize>,
}

impl Quote {
    /// A generated source may be one line. So many characters are kept on each side of the column.
    const REACH: usize = 120;

    pub fn new(line: &[u8], column: u32) -> Self {
        let halves = (column.checked_sub(1)).and_then(|at| line.split_at_checked(at as usize));
        let (left, right) = halves.unwrap_or((b"", line));
        let [mut left, mut right] =
            [left, right].map(|it| String::from_utf8_lossy(it).into_owned());
        if let Some((start, _)) = left.char_indices().nth_back(Self::REACH) {
            left.replace_range(..left.ceil_char_boundary(start + 1), "...");
        }
        if let Some((end, _)) = right.char_indices().nth(Self::REACH) {
            right.replace_range(end.., "...");
        }
        Self {
            before: halves.map(|_| left.chars().count()),
            text: left + &right,
        }
    }
}

/// What one work-item did.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Deed {
    #[serde(flatten)]
    pub place: Place,
    /// `None` if the source is not at hand.
    #[serde(rename = "text")]
    pub quote: Option<Quote>,
    /// `None` for a barrier.
    pub access: Option<Action>,
    /// Its global ID; empty if it is not known.
    pub work_item: Vec<u64>,
}

/// The first fault at one place of one kernel. `docs/check.md` describes its JSON.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Finding {
    pub kind: Kind,
    pub message: String,
    pub kernel: String,
    #[serde(flatten)]
    pub deed: Deed,
    /// The argument or variable.
    pub object: Option<String>,
    pub size: Option<u64>,
    pub offset: Option<i64>,
    /// What else there is to say.
    pub note: Option<String>,
    /// The other side of a race.
    pub other: Option<Deed>,
    pub count: u64,
}

/// The findings of some launches, each place once.
#[derive(Default, Serialize, Deserialize)]
pub struct Tally {
    pub launches: u64,
    pub findings: Vec<Finding>,
    #[serde(skip)]
    indices: HashMap<Key, usize>,
}

/// What makes two findings the same. The quoted line is part of it, to tell apart two programs
/// whose kernels have one name.
type Key = (
    Kind,
    String,
    Place,
    Option<Quote>,
    Option<Action>,
    Option<Place>,
);

impl Tally {
    /// Says whether it is new.
    pub fn add(&mut self, finding: Finding) -> bool {
        let Deed {
            place,
            quote,
            access,
            ..
        } = finding.deed.clone();
        let other = finding.other.as_ref().map(|other| other.place.clone());
        // Either side of a race may come first.
        let access = access.filter(|_| finding.kind != Kind::Race);
        let key = (
            finding.kind,
            finding.kernel.clone(),
            place,
            quote,
            access,
            other,
        );
        let index = *self.indices.entry(key).or_insert(self.findings.len());
        match self.findings.get_mut(index) {
            Some(known) => known.count = known.count.saturating_add(finding.count),
            None => {
                self.findings.push(finding);
                return true;
            }
        }
        false
    }
}

/// The summary.
impl fmt::Display for Tally {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        let launches = counted(self.launches, "launch", "launches");
        match (self.findings.len() as u64, self.launches) {
            (0, 0) => writeln!(out, "clast check: no kernel was launched"),
            (0, _) => writeln!(out, "clast check: no errors in {launches}"),
            (count, _) => {
                let errors = counted(count, "error", "errors");
                writeln!(out, "clast check: {errors} in {launches}")
            }
        }?;
        for finding in &self.findings {
            let (place, kernel) = (&finding.deed.place, printable(&finding.kernel));
            let times = counted(finding.count, "time", "times");
            let message = printable(&finding.message);
            writeln!(out, "  {place}: {message} (kernel {kernel}, {times})")?;
        }
        Ok(())
    }
}

/// As a compiler would say it.
impl fmt::Display for Finding {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        quote(out, &self.deed, &format!("error: {}", self.message))?;
        let (kernel, times) = (
            printable(&self.kernel),
            counted(self.count, "time", "times"),
        );
        let item = item(&self.deed.work_item);
        writeln!(out, "  in kernel {kernel}, {item}; {times} in this launch")?;
        if let (Some(object), Some(size), Some(offset)) = (&self.object, self.size, self.offset) {
            let (object, size) = (printable(object), counted(size, "byte", "bytes"));
            writeln!(out, "  {object} has {size}, and the offset is {offset}")?;
        }
        if let Some(note) = &self.note {
            writeln!(out, "  {}", printable(note))?;
        }
        match &self.other {
            Some(
                other @ Deed {
                    access: Some(access),
                    ..
                },
            ) => {
                let item = self::item(&other.work_item);
                quote(
                    out,
                    other,
                    &format!("note: it races with this {access} by {item}"),
                )
            }
            _ => Ok(()),
        }
    }
}

impl fmt::Display for Place {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        let Self { line, column, .. } = self;
        let file = printable(&self.file);
        match (line, column) {
            (0, _) => write!(out, "<function {file}>"),
            (_, 0) => write!(out, "{file}:{line}"),
            _ => write!(out, "{file}:{line}:{column}"),
        }
    }
}

impl fmt::Display for Action {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        out.write_str(match self {
            Self::Read => "read",
            Self::Write => "write",
            Self::Atomic => "atomic operation",
        })
    }
}

fn quote(out: &mut fmt::Formatter<'_>, deed: &Deed, message: &str) -> fmt::Result {
    writeln!(out, "{}: {}", deed.place, printable(message))?;
    match (deed.place.line, &deed.quote) {
        (0, _) => Ok(()),
        (line, None) => writeln!(out, "{line:>5} | (the source is not at hand)"),
        (line, Some(Quote { text, before })) => {
            let number = format!("{line:>5}");
            writeln!(out, "{number} | {}", printable(text))?;
            before.map_or(Ok(()), |before| {
                writeln!(out, "{:1$} | {2:3$}^", "", number.len(), "", before)
            })
        }
    }
}

fn item(id: &[u64]) -> String {
    match id {
        [] => "another work-item".into(),
        _ => format!("work-item {}", tuple(id)),
    }
}

/// Several numbers in parentheses, or one by itself.
pub fn tuple(numbers: &[impl ToString]) -> String {
    let texts: Vec<String> = numbers.iter().map(ToString::to_string).collect();
    match &texts[..] {
        [one] => one.clone(),
        _ => format!("({})", texts.join(", ")),
    }
}

pub fn counted(count: u64, one: &str, several: &str) -> String {
    format!("{count} {}", if count == 1 { one } else { several })
}

/// Names and lines come from the application; they must not drive the terminal.
fn printable(text: &str) -> String {
    text.replace(char::is_control, " ")
}
