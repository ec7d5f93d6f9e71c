//! Rust's own runner cannot skip a test that has started, and would count it as passed. A test
//! crate that says `#[macro_use] extern crate clast_test_attribute;` gets this `#[test]` instead.

use proc_macro::TokenStream;

/// Adds a function to `clast_harness::functions()`.
#[proc_macro_attribute]
pub fn test(_: TokenStream, mut function: TokenStream) -> TokenStream {
    let words = function.clone().into_iter().map(|word| word.to_string());
    let name = words.skip_while(|word| word != "fn").nth(1);
    let name = name.expect("a function");
    let entry = format!(
        "::clast_harness::submit! {{
            ::clast_harness::Function {{ path: concat!(module_path!(), \"::{name}\"), body: {name} }}
        }}"
    );
    function.extend(entry.parse::<TokenStream>().expect("valid Rust"));
    function
}
