//! Records a program's timeline. The driver appends the events, one to a line; this closes the
//! list and sums it up.

use std::collections::HashMap;
use std::fs::File;
use std::io::{BufRead, BufReader};
use std::os::unix::fs::FileExt;
use std::path::{self, Path};
use std::process::ExitCode;

use anyhow::{Context, Result, ensure};
use serde::Deserialize;

use crate::run::Launch;

/// A table has rows for so many names, and sums up the rest in one more.
const MOST_ROWS: usize = 10;
/// A C++ kernel's name can fill a screen.
const LONGEST_NAME: usize = 60;

#[derive(Deserialize)]
struct Event {
    #[serde(default, rename = "cat")]
    category: String,
    name: String,
    #[serde(default, rename = "dur")]
    microseconds: f64,
}

#[derive(Clone, Copy, Default)]
struct Total {
    count: u64,
    microseconds: f64,
    longest: f64,
}

impl Total {
    fn add(&mut self, other: Self) {
        self.count += other.count;
        self.microseconds += other.microseconds;
        self.longest = self.longest.max(other.longest);
    }
}

/// Totals by category, then by name.
type Totals = HashMap<String, HashMap<String, Total>>;

pub fn record(output: &Path, launch: &Launch) -> Result<ExitCode> {
    let mut command = launch.command()?;
    let cannot_write = || format!("cannot write {}", output.display());
    let mut options = File::options();
    options.read(true).write(true).create(true).truncate(true);
    let file = options.open(output).with_context(cannot_write)?;
    ensure!(
        file.metadata()?.is_file(),
        "{} is not an ordinary file",
        output.display()
    );

    command.env("CLAST_TRACE", path::absolute(output)?);
    let status = launch.wait(&mut command)?;

    let totals = finish(&file).with_context(cannot_write)?;
    if totals.is_empty() {
        eprintln!("clast: the program made no OpenCL call");
    }
    for category in ["kernel", "transfer", "build"] {
        if let Some(totals) = totals.get(category) {
            eprint!("\n{}", table(category, totals));
        }
    }
    eprintln!(
        "\nThe timeline is in {}; Perfetto opens it.",
        output.display()
    );
    Ok(status)
}

/// Sums the events, and ends the list after the last whole one.
fn finish(file: &File) -> Result<Totals> {
    let mut totals = Totals::new();
    let (mut position, mut end_of_last) = (0, None);
    for line in BufReader::new(file).split(b'\n') {
        let line = line?;
        if let Some(text) = line.strip_suffix(b",")
            && let Ok(event) = serde_json::from_slice::<Event>(text)
        {
            end_of_last = Some(position + text.len() as u64);
            let total = totals
                .entry(event.category)
                .or_default()
                .entry(event.name)
                .or_default();
            total.add(Total {
                count: 1,
                microseconds: event.microseconds,
                longest: event.microseconds,
            });
        }
        position += line.len() as u64 + 1;
    }
    let (end, closing) = end_of_last.map_or((0, "[]\n"), |end| (end, "\n]\n"));
    file.set_len(end)?;
    file.write_all_at(closing.as_bytes(), end)?;
    Ok(totals)
}

fn table(category: &str, totals: &HashMap<String, Total>) -> String {
    let mut rows: Vec<_> = (totals.iter().map(|(name, total)| (short(name), *total))).collect();
    rows.sort_by(|a, b| b.1.microseconds.total_cmp(&a.1.microseconds));
    if rows.len() > MOST_ROWS + 1 {
        let (name, mut rest) = (
            format!("({} others)", rows.len() - MOST_ROWS),
            Total::default(),
        );
        rows.drain(MOST_ROWS..)
            .for_each(|(_, total)| rest.add(total));
        rows.push((name, rest));
    }
    let mut text = format!(
        "{:>8} {:>11} {:>11} {:>11}  {category}\n",
        "count", "total ms", "mean µs", "longest µs"
    );
    for (name, total) in rows {
        text += &format!(
            "{:>8} {:>11.3} {:>11.1} {:>11.1}  {}\n",
            total.count,
            total.microseconds / 1e3,
            total.microseconds / total.count as f64,
            total.longest,
            name
        );
    }
    text
}

/// SYCL names a kernel by a mangled C++ type. This gives the type, without its namespaces.
fn plain(name: &str) -> Option<String> {
    let symbol = cpp_demangle::Symbol::new(name)
        .ok()
        .filter(|_| name.starts_with("_Z"))?;
    let full = symbol.demangle().ok()?;
    let (scopes, last) = full.rsplit_once("::").unwrap_or(("", &full));
    let in_word = |letter: char| letter.is_alphanumeric() || letter == '_';
    let kept = scopes
        .split("::")
        .map(|scope| scope.trim_end_matches(in_word));
    let text = String::from_iter(kept.chain([last]));
    Some(text.trim_start_matches("typeinfo name for ").to_owned())
}

/// Keeps both ends of a long name, since instances of a template may differ at either.
fn short(name: &str) -> String {
    let mut letters: Vec<char> = plain(name)
        .as_deref()
        .unwrap_or(name)
        .escape_debug()
        .collect();
    if letters.len() > LONGEST_NAME {
        let kept = LONGEST_NAME / 2 - 2;
        letters.splice(kept..letters.len() - kept, "...".chars());
    }
    String::from_iter(letters)
}
