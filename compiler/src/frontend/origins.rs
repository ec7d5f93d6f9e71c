//! What a program keeps of its source for the reports of `clast check`. Program binaries store it,
//! though older ones lack it.
//!
//! A variable in memory is named by a number, a space and its name in the source. A function has the
//! text of its lines that touch memory, each as `FILE:LINE`, a carriage return, the text and a line feed.

use rustc_hash::FxHashMap;

use crate::llvm::{Location, Value};

const LINES: &str = "clast.lines";

pub struct Lines(FxHashMap<String, String>);

impl Lines {
    pub fn of(functions: &[Value]) -> Self {
        let mut lines = FxHashMap::default();
        for item in (functions.iter().filter_map(|each| each.metadata(LINES))).flatten() {
            let all = item.metadata_text();
            let pairs = all.split('\n').filter_map(|line| line.split_once('\r'));
            lines.extend(pairs.map(|(place, text)| (place.to_owned(), text.to_owned())));
        }
        Self(lines)
    }

    /// Empty if it is not known.
    pub fn text(&self, Location { file, line, .. }: &Location) -> String {
        let text = self.0.get(&format!("{file}:{line}"));
        text.cloned().unwrap_or_default()
    }
}

/// The name in the source of a variable that is called `symbol`.
pub fn name(symbol: &str) -> Option<&str> {
    let is_number = |text: &str| text.bytes().all(|byte| byte.is_ascii_digit());
    // Clang puts a function's name before that of a variable in it, and LLVM a number after one.
    let name = symbol.split_once(' ').map_or(symbol, |(_, name)| name);
    let name = name.rsplit('.').find(|part| !is_number(part))?;
    // A mangled one ends with the name's length and the name.
    let mut endings = name.char_indices().map(|(at, _)| name.split_at(at));
    match name {
        _ if symbol.starts_with(".str") => None,
        _ if name.starts_with("_Z") => endings
            .find(|(start, end)| start.ends_with(&end.len().to_string()))
            .map(|(_, end)| end),
        _ => Some(name),
    }
}

#[cfg(test)]
mod tests {
    #[test]
    fn a_variable_has_the_name_that_was_written() {
        let symbols = [
            "3 tile",
            "f.tile",
            "f.tile.2",
            "_ZZ1fPU3AS1iE4tile",
            "%7 f.tile",
        ];
        assert_eq!(symbols.map(super::name), [Some("tile"); 5]);
        assert_eq!(["", ".str.1", "%7 "].map(super::name), [None; 3]);
    }
}
