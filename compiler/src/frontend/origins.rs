//! What a program keeps of its source for the reports of `clast check`. Program binaries store it,
//! though older ones lack it.
//!
//! A variable in memory has an LLVM name such as `3 tile`: a number, a space and its name in the
//! source. A function has the number of the [`Listing`] that holds its lines, but none of their
//! text.

use clast_binary::listing::Listing;

use crate::llvm::{Module, Value};

const LISTING: &str = "clast.listing";

pub fn refer_to(listing: &Listing, module: &Module<'_>) {
    let number = listing.number();
    for function in module.definitions() {
        function.attach_number(module.context(), LISTING, number);
    }
}

/// The number of a function's listing.
pub fn listing(function: Value) -> Option<u64> {
    function.metadata(LISTING)?.first()?.as_integer()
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
