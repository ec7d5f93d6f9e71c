//! Runs, installs and inspects clast.

fn main() {}
