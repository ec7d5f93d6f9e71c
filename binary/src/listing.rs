//! The text of a source's lines, for the reports of `clast check`. It is kept apart from the
//! program, so that a program binary gives away no source.

use serde::{Deserialize, Serialize};

use crate::check::Place;

/// Each line that has code, as `FILE:LINE`, a carriage return, the text and a line feed.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Listing(#[serde(with = "serde_bytes")] pub Vec<u8>);

impl Listing {
    /// The number by which the program's functions refer to it: the start of its hash.
    pub fn number(&self) -> u64 {
        let hash = blake3::hash(&self.0);
        u64::from_le_bytes(*hash.as_bytes().first_chunk().expect("it is longer"))
    }

    pub fn line(&self, Place { file, line, .. }: &Place) -> Option<&[u8]> {
        let start = format!("{file}:{line}\r");
        let mut lines = self.0.split(|&byte| byte == b'\n');
        lines.find_map(|each| each.strip_prefix(start.as_bytes()))
    }
}

/// The line at `place` in the `text` of a whole file.
pub fn line_of<'a>(text: &'a [u8], place: &Place) -> Option<&'a [u8]> {
    let mut lines = text.split(|&byte| byte == b'\n');
    Some(
        lines
            .nth(place.line.checked_sub(1)? as usize)?
            .trim_ascii_end(),
    )
}
