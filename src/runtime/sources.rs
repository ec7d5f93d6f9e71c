//! Finds the lines of source that `clast check` quotes in its reports.
//!
//! They come from the program's [`Listing`], which is kept in memory and in the cache. A program
//! binary holds only the listing's number, so that it does not give its source away.

use std::collections::HashMap;
use std::sync::LazyLock;

use clast_binary::check::Place;
use clast_binary::finding::Quote;
use clast_binary::listing::{self, Listing};
use clast_binary::protocol::read_included_file;
use parking_lot::Mutex;

use super::cache::Entry;
use crate::settings;

#[derive(Default)]
struct Known {
    /// By their numbers. The cache may be off, or have dropped them.
    listings: HashMap<u64, Listing>,
    /// Many launches may fail at one place.
    quotes: HashMap<(Option<u64>, Place), Option<Quote>>,
}

static KNOWN: LazyLock<Mutex<Known>> = LazyLock::new(Mutex::default);

fn entry(number: u64) -> Option<Entry> {
    Entry::new(&[b"listing", &number.to_le_bytes()])
}

/// Keeps a listing for later processes, which may get only the program's binary.
pub fn store(listing: &Listing) {
    if let Some(entry) = entry(listing.number()) {
        entry.store(&listing.0);
    }
}

/// Keeps a listing for this process, if it checks kernels.
pub fn remember(listing: Listing) {
    if settings::get().check.is_some() {
        KNOWN.lock().listings.insert(listing.number(), listing);
    }
}

/// The line at `place`: from the listing with this number, or else from the file that it names.
pub fn quote(number: Option<u64>, place: &Place) -> Option<Quote> {
    let Known { listings, quotes } = &mut *KNOWN.lock();
    let listed = || {
        let number = number?;
        let quote = |listing: &Listing| Some(Quote::new(listing.line(place)?, place.column));
        match listings.get(&number) {
            Some(listing) => quote(listing),
            None => quote(&Listing(entry(number)?.load()?)),
        }
    };
    let key = (number, place.clone());
    let find = || listed().or_else(|| from_file(place));
    quotes.entry(key).or_insert_with(find).clone()
}

/// A relative name may mean another file here than where the program was compiled.
fn from_file(place: &Place) -> Option<Quote> {
    let path = Some(&place.file).filter(|path| path.starts_with('/'))?;
    let text = read_included_file(path.as_bytes()).ok()?;
    Some(Quote::new(listing::line_of(&text, place)?, place.column))
}
