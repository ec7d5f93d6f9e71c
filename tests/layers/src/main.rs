//! Prints each circle of modules that import each other, and each import against the direction of
//! the layers. Run it in the repository's root. Its tests make CI do the same.

mod graph;
mod parse;

use std::path::Path;
use std::process::ExitCode;

use graph::Edge;
use parse::Crate;

/// A crate's layers, from the top. A module may use those of its own layer and below. What no entry
/// covers lies below them all.
type Layers = &'static [&'static [&'static str]];

const LIBRARY: Layers = &[
    &["api"],
    &["lifecycle"],
    &["runtime"],
    &["runtime::engine", "runtime::thread"],
    &["vulkan"],
];
const COMPILER: Layers = &[
    &["command", "server"],
    &["job"],
    &["lower"],
    &["frontend"],
    &["import"],
];
const BACKEND: Layers = &[&["spirv"], &["passes"], &["ir"]];

const CRATES: [(&str, Layers); 4] = [
    ("src", LIBRARY),
    ("compiler/src", COMPILER),
    ("backend/src", BACKEND),
    ("binary/src", &[]),
];

/// The crates that only one of the library's modules may name.
const CONFINED: [(&str, &str); 2] = [("ash", "vulkan"), ("gpu_allocator", "vulkan")];

fn layer(layers: Layers, module: &[String]) -> usize {
    let name = module.join("::") + "::";
    let covers = |entry: &&str| name.starts_with(&format!("{entry}::"));
    let found = layers.iter().rposition(|layer| layer.iter().any(covers));
    found.unwrap_or(layers.len())
}

fn describe(Edge { from, to, place }: &Edge) -> String {
    format!("{} -> {} ({place})", from.join("::"), to.join("::"))
}

fn circles(of: &Crate<'_>) -> Vec<String> {
    let lines = |circle: &Vec<Edge>| circle.iter().map(describe).collect::<Vec<_>>();
    let text = |circle| format!("a circle:\n    {}", lines(circle).join("\n    "));
    graph::circles(&graph::edges(of)).iter().map(text).collect()
}

fn against_the_layers(of: &Crate<'_>, layers: Layers) -> Vec<String> {
    let mut complaints: Vec<String> = (graph::edges(of).iter())
        .filter(|edge| layer(layers, &edge.to) < layer(layers, &edge.from))
        .map(|edge| format!("an import from a higher layer: {}", describe(edge)))
        .collect();
    for (path, module) in &of.modules {
        for (name, home) in CONFINED {
            if path.first().is_none_or(|top| top != home)
                && let Some((_, line)) = module.mentions.iter().find(|one| one.0[0] == name)
            {
                complaints.push(format!("{}:{line} names {name}", module.file));
            }
        }
    }
    complaints
}

fn complaints(root: &Path) -> String {
    let mut text = String::new();
    for (dir, layers) in CRATES {
        let read = |file: &str| std::fs::read_to_string(root.join(dir).join(file)).ok();
        let of = Crate::new(&read);
        for complaint in [circles(&of), against_the_layers(&of, layers)].concat() {
            text += &format!("{dir}: {complaint}\n");
        }
    }
    text
}

fn main() -> ExitCode {
    let text = complaints(Path::new("."));
    print!("{text}");
    u8::from(!text.is_empty()).into()
}

#[cfg(test)]
mod tests {
    use super::*;

    fn check(source: &str, rule: fn(&Crate<'_>) -> Vec<String>) -> usize {
        rule(&Crate::new(&|file| {
            (file == "lib.rs").then(|| source.into())
        }))
        .len()
    }

    #[test]
    fn the_project_has_no_circle_and_keeps_its_layers() {
        let text = complaints(&Path::new(env!("CARGO_MANIFEST_DIR")).join("../.."));
        assert!(text.is_empty(), "\n{text}");
    }

    #[test]
    fn a_circle_is_found_however_it_is_written() {
        for a in [
            "use crate::b::B;",
            "use super::{c, b::{self as other}};",
            "use super::B;",
            "use super::Renamed;",
            "use super::*; fn f(_: B) {}",
            "use crate::c::*; fn f() { make() }",
            "fn f() { println!(\"{}\", crate::b::B::new()) }",
            "mod inner { use super::super::b::B; }",
            "#[cfg(test)] mod tests {} use crate::b::B;",
        ] {
            let source = format!(
                "use b::B; pub use b::B as Renamed;
                 mod a {{ pub struct A; {a} }}
                 mod b {{ pub struct B; pub fn make() {{}} mod inner {{ use crate::a::A; }} }}
                 mod c {{ pub use crate::b::*; }}"
            );
            assert_eq!(check(&source, circles), 1, "{a}");
        }
    }

    #[test]
    fn a_circle_is_found_at_any_depth_and_length() {
        let source =
            "mod top { mod a { use super::b; } mod b { use super::c; } mod c { use super::a; } }";
        assert_eq!(check(source, circles), 1);
    }

    #[test]
    fn parents_comments_and_tests_make_no_circle() {
        let source = "
            pub struct Root; use a::A;
            mod a { pub struct A; use super::Root; use crate::b::B; }
            mod b {
                // use crate::a::A;
                /// See [`crate::a::A`].
                pub(in crate::a) struct B;
                #[cfg(test)] mod tests { use crate::a::A; }
            }";
        assert_eq!(check(source, circles), 0);
    }

    #[test]
    fn layers_are_used_only_from_above() {
        let count = |engine: &str, vulkan: &str| {
            let source = format!(
                "mod lifecycle {{}} mod vulkan {{ {vulkan} }}
                 mod runtime {{ mod queue {{ use super::engine; }} mod engine {{ {engine} }} }}"
            );
            check(&source, |of| against_the_layers(of, LIBRARY))
        };
        assert_eq!(count("use crate::vulkan;", "use ash::vk;"), 0);
        assert_eq!(count("use super::queue;", ""), 1);
        assert_eq!(count("", "use crate::lifecycle;"), 1);
        assert_eq!(count("fn f(_: ash::vk::Queue) {}", ""), 1);
    }
}
