//! Reads a crate's modules: what each defines, imports and mentions.
//!
//! It works on tokens, so it also sees the paths in macros. Modules under `#[cfg(test)]` are no part
//! of the product, and are left out.

use std::collections::{BTreeMap, BTreeSet};

use proc_macro2::{Delimiter, Spacing, TokenStream, TokenTree};

/// The segments of a path. A module's own path starts at the crate's root, which has none.
pub type Path = Vec<String>;

#[derive(Default)]
pub struct Module {
    pub file: String,
    pub items: BTreeSet<String>,
    /// The name that each `use` binds, or `*`, and its path.
    pub imports: Vec<(String, Path)>,
    /// Every path in it, those of `use` too, and its line.
    pub mentions: Vec<(Path, usize)>,
}

pub struct Crate<'a> {
    pub modules: BTreeMap<Path, Module>,
    read: &'a dyn Fn(&str) -> Option<String>,
}

const ITEMS: [&str; 7] = ["const", "enum", "fn", "static", "struct", "trait", "type"];

impl<'a> Crate<'a> {
    /// `read` gives the text of a file in the crate's source directory.
    pub fn new(read: &'a dyn Fn(&str) -> Option<String>) -> Self {
        let modules = BTreeMap::new();
        let mut this = Self { modules, read };
        this.load(Vec::new(), ["lib.rs".into(), "main.rs".into()]);
        this
    }

    fn load(&mut self, path: Path, candidates: [String; 2]) {
        let found = (candidates.iter()).find_map(|file| Some((file, (self.read)(file)?)));
        let (file, text) = found.unwrap_or_else(|| panic!("none of {candidates:?} exists"));
        let tokens = (text.parse()).unwrap_or_else(|error| panic!("{file}: {error}"));
        self.add(path, file, tokens);
    }

    fn add(&mut self, path: Path, file: &str, tokens: TokenStream) {
        let mut module = Module {
            file: file.to_owned(),
            ..Module::default()
        };
        let tokens: Vec<_> = tokens.into_iter().collect();
        for pair in tokens.windows(2) {
            if ITEMS.contains(&&*word(&pair[0])) || is_punct(&pair[0], '!') {
                module.items.insert(word(&pair[1]));
            }
        }
        self.scan(&path, &mut module, &tokens);
        self.modules.insert(path, module);
    }

    fn scan(&mut self, here: &Path, module: &mut Module, tokens: &[TokenTree]) {
        let (mut at, mut is_test) = (0, false);
        while let Some(token) = tokens.get(at) {
            let rest = &tokens[at + 1..];
            at += 1;
            match (token, &*word(token), rest) {
                (TokenTree::Group(group), ..) if group.delimiter() == Delimiter::Bracket => {
                    is_test |= group.stream().to_string().replace(' ', "") == "cfg(test)";
                    self.scan(here, module, &children(token));
                }
                (TokenTree::Group(group), ..) => {
                    is_test &= group.delimiter() != Delimiter::Brace;
                    self.scan(here, module, &children(token));
                }
                (TokenTree::Punct(_), ..) => is_test &= !is_punct(token, ';'),
                // `pub(in path)` says who may see an item, and imports nothing.
                (_, "pub", [TokenTree::Group(_), ..]) => at += 1,
                (_, "mod", [name, body, ..]) => {
                    let path = [here.as_slice(), &[word(name)]].concat();
                    let stem = path.join("/");
                    match body {
                        _ if std::mem::take(&mut is_test) => {}
                        TokenTree::Group(body) => self.add(path, &module.file, body.stream()),
                        _ => self.load(path, [format!("{stem}.rs"), format!("{stem}/mod.rs")]),
                    }
                    at += 2;
                }
                (_, "use", [next, ..]) if !is_punct(next, '<') => {
                    let length = rest.iter().take_while(|one| !is_punct(one, ';')).count();
                    if !is_test {
                        module.import(Vec::new(), &rest[..length]);
                    }
                    at += length;
                }
                (TokenTree::Ident(_), ..) => at += module.mention(tokens, at - 1) - 1,
                _ => {}
            }
        }
    }
}

impl Module {
    /// Takes in one tree of a `use`.
    fn import(&mut self, mut path: Path, tree: &[TokenTree]) {
        let mut parts = tree.iter().filter(|token| !is_punct(token, ':'));
        let mut name = None;
        while let Some(token) = parts.next() {
            match (token, &*word(token)) {
                (TokenTree::Group(_), _) => {
                    let list = children(token);
                    let trees = list.split(|token| is_punct(token, ','));
                    return trees.for_each(|tree| self.import(path.clone(), tree));
                }
                _ if is_punct(token, '*') => name = Some("*".to_owned()),
                (_, "as") => name = parts.next().map(word),
                (_, "self") if !path.is_empty() => {}
                (TokenTree::Ident(_), segment) => path.push(segment.to_owned()),
                _ => {}
            }
        }
        if let (Some(last), Some(name)) = (tree.last(), name.or(path.last().cloned())) {
            self.mentions.push((path.clone(), last.span().start().line));
            self.imports.push((name, path));
        }
    }

    /// Takes in the path that starts at a token, and returns its length in tokens.
    fn mention(&mut self, tokens: &[TokenTree], start: usize) -> usize {
        let mut path = vec![word(&tokens[start])];
        let mut rest = &tokens[start + 1..];
        while let [
            TokenTree::Punct(colon),
            _,
            TokenTree::Ident(next),
            more @ ..,
        ] = rest
            && (colon.as_char(), colon.spacing()) == (':', Spacing::Joint)
        {
            path.push(next.to_string());
            rest = more;
        }
        // A lone name may come from a glob. Variables, fields and methods do not.
        let before = start.checked_sub(1).map(|before| &tokens[before]);
        let is_item = path[0].starts_with(char::is_uppercase)
            || (rest.first()).is_some_and(|next| is_punct(next, '!') || is_arguments(next));
        let is_member = before.is_some_and(|one| is_punct(one, '.') || word(one) == "fn");
        let length = 3 * path.len() - 2;
        if path.len() > 1 || (is_item && !is_member) {
            self.mentions
                .push((path, tokens[start].span().start().line));
        }
        length
    }
}

fn word(token: &TokenTree) -> String {
    match token {
        TokenTree::Ident(ident) => ident.to_string(),
        _ => String::new(),
    }
}

fn children(token: &TokenTree) -> Vec<TokenTree> {
    match token {
        TokenTree::Group(group) => group.stream().into_iter().collect(),
        _ => Vec::new(),
    }
}

fn is_punct(token: &TokenTree, wanted: char) -> bool {
    matches!(token, TokenTree::Punct(punct) if punct.as_char() == wanted)
}

fn is_arguments(token: &TokenTree) -> bool {
    matches!(token, TokenTree::Group(group) if group.delimiter() == Delimiter::Parenthesis)
}
