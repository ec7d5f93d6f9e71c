//! Which module depends on which, and the circles among them.

use std::collections::{BTreeMap, BTreeSet};

use crate::parse::{Crate, Path};

/// One module's use of another.
pub struct Edge {
    pub from: Path,
    pub to: Path,
    /// The file, the line and the path as it is written there.
    pub place: String,
}

/// A module, or an item in one.
#[derive(Clone, PartialEq, Eq, PartialOrd, Ord)]
struct Target {
    module: Path,
    is_item: bool,
}

/// Follows one path to where it is defined.
struct Resolver<'a> {
    of: &'a Crate<'a>,
    /// The look-ups under way, since globs can lead back to themselves.
    open: Vec<(Path, String)>,
}

impl Resolver<'_> {
    /// What the path names, and the modules that the path itself goes through.
    fn resolve(&mut self, from: &Path, path: &[String]) -> (BTreeSet<Target>, Vec<Path>) {
        let module = |module: &[String]| Target {
            module: module.to_vec(),
            is_item: false,
        };
        let (mut found, mut through) = (BTreeSet::from([module(from)]), Vec::new());
        for segment in path {
            // What follows an item is a member of it.
            let Some(Target { module: scope, .. }) = found.iter().find(|one| !one.is_item).cloned()
            else {
                break;
            };
            found = match &**segment {
                "crate" => [module(&[])].into(),
                "self" => [module(&scope)].into(),
                "super" => [module(&scope[..scope.len().saturating_sub(1)])].into(),
                name => self.look_up(&scope, name),
            };
            through.push(scope);
        }
        (found, through)
    }

    fn look_up(&mut self, scope: &Path, name: &str) -> BTreeSet<Target> {
        let (module, key) = (&self.of.modules[scope], (scope.clone(), name.to_owned()));
        let mut found = BTreeSet::new();
        let child = [scope.as_slice(), &[name.to_owned()]].concat();
        if self.of.modules.contains_key(&child) {
            let (module, is_item) = (child, false);
            found.insert(Target { module, is_item });
        }
        if module.items.contains(name) {
            let (module, is_item) = (scope.clone(), true);
            found.insert(Target { module, is_item });
        }
        if self.open.contains(&key) {
            return found;
        }
        self.open.push(key);
        let bound = |wanted| module.imports.iter().filter(move |one| one.0 == wanted);
        for (_, path) in bound(name) {
            found.extend(self.resolve(scope, path).0);
        }
        if found.is_empty() && bound(name).next().is_none() {
            let glob = (scope.clone(), "*".to_owned());
            if !self.open.contains(&glob) {
                self.open.push(glob);
                for (_, path) in bound("*") {
                    let path = [path.as_slice(), &[name.to_owned()]].concat();
                    found.extend(self.resolve(scope, &path).0);
                }
                self.open.pop();
            }
        }
        self.open.pop();
        found
    }
}

/// The uses between modules of which neither contains the other.
pub fn edges(of: &Crate<'_>) -> Vec<Edge> {
    let mut edges = Vec::new();
    for (from, module) in &of.modules {
        let (mut paths, mut known) = (BTreeSet::new(), BTreeSet::new());
        for (path, line) in module.mentions.iter().filter(|one| paths.insert(&one.0)) {
            let open = Vec::new();
            let (found, through) = Resolver { of, open }.resolve(from, path);
            for to in found.into_iter().map(|one| one.module).chain(through) {
                if !to.starts_with(from) && !from.starts_with(&to) && known.insert(to.clone()) {
                    let place = format!("{}:{line}: {}", module.file, path.join("::"));
                    let from = from.clone();
                    edges.push(Edge { from, to, place });
                }
            }
        }
    }
    edges
}

/// The edges of each circle of sibling modules. A module stands for all that it contains.
pub fn circles(edges: &[Edge]) -> Vec<Vec<Edge>> {
    let mut between: BTreeMap<(Path, Path), &str> = BTreeMap::new();
    for Edge { from, to, place } in edges {
        let depth = from.iter().zip(to).take_while(|(a, b)| a == b).count();
        let siblings = (from[..=depth].to_vec(), to[..=depth].to_vec());
        between.entry(siblings).or_insert(place);
    }
    let reachable = |start: &Path| {
        let (mut seen, mut next) = (BTreeSet::new(), vec![start.clone()]);
        while let Some(module) = next.pop() {
            let onward = between.keys().filter(|(from, _)| *from == module);
            next.extend(
                onward
                    .map(|(_, to)| to.clone())
                    .filter(|to| seen.insert(to.clone())),
            );
        }
        seen
    };
    // The members of one circle all reach the same modules.
    let mut circles: BTreeMap<_, Vec<Edge>> = BTreeMap::new();
    for ((from, to), place) in &between {
        let reached = reachable(to);
        if reached.contains(from) {
            let (from, to, place) = (from.clone(), to.clone(), (*place).to_owned());
            circles
                .entry(reached)
                .or_default()
                .push(Edge { from, to, place });
        }
    }
    circles.into_values().collect()
}
