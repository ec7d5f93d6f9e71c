//! Reads the words, numbers and data of one line.

use serde::de::DeserializeOwned;
use serde_json::{Map, Value as Tree, json};

pub type Result<T> = std::result::Result<T, String>;

/// What is left of a line.
#[derive(Clone, Copy)]
pub struct Scanner<'a>(pub &'a str);

impl<'a> Scanner<'a> {
    pub fn peek(&mut self, start: &str) -> bool {
        self.0 = self.0.trim_start();
        self.0.starts_with(start)
    }

    pub fn is_at_end(&mut self) -> bool {
        self.peek("//") || self.0.is_empty()
    }

    /// Takes this punctuation, if it comes next.
    pub fn eat(&mut self, mark: &str) -> bool {
        let found = self.peek(mark);
        if found {
            self.0 = &self.0[mark.len()..];
        }
        found
    }

    pub fn expect(&mut self, mark: &str) -> Result<()> {
        match self.eat(mark) {
            true => Ok(()),
            false => Err(self.unexpected(&format!("`{mark}`"))),
        }
    }

    pub fn unexpected(&self, wanted: &str) -> String {
        format!("expected {wanted} at `{}`", self.0.trim())
    }

    /// Takes letters and digits; there may be none.
    pub fn word(&mut self) -> &'a str {
        let text = self.0.trim_start();
        let end = text.find(|c: char| !c.is_ascii_alphanumeric() && c != '_');
        let word;
        (word, self.0) = text.split_at(end.unwrap_or(text.len()));
        word
    }

    pub fn peek_word(mut self) -> &'a str {
        self.word()
    }

    /// Takes this word, if it comes next.
    pub fn keyword(&mut self, word: &str) -> bool {
        self.peek_word() == word && self.eat(word)
    }

    pub fn number<T: TryFrom<u64>>(&mut self) -> Result<T> {
        let before = *self;
        let word = self.word();
        let number = match word.strip_prefix("0x") {
            Some(digits) => u64::from_str_radix(digits, 16),
            None => word.parse(),
        };
        (number.ok().and_then(|number| number.try_into().ok()))
            .ok_or_else(|| before.unexpected("a number"))
    }

    /// A quoted text, with JSON's escapes.
    pub fn text(&mut self) -> Result<String> {
        let mut stream = serde_json::Deserializer::from_str(self.0).into_iter();
        let text = stream.next().and_then(|text| text.ok());
        let text = text.ok_or_else(|| self.unexpected("a quoted text"))?;
        self.0 = &self.0[stream.byte_offset()..];
        Ok(text)
    }

    /// Items with commas between them, up to and including `close`.
    pub fn list<T>(
        &mut self,
        close: &str,
        mut item: impl FnMut(&mut Self) -> Result<T>,
    ) -> Result<Vec<T>> {
        let mut items = Vec::new();
        while !self.eat(close) {
            if !items.is_empty() {
                self.expect(",")?;
            }
            items.push(item(self)?);
        }
        Ok(items)
    }

    /// An enum, a list or a number, as `Debug` writes it.
    pub fn data<T: DeserializeOwned>(&mut self) -> Result<T> {
        serde_json::from_value(self.tree()?).map_err(|error| error.to_string())
    }

    /// Gives the shape that serde has for the same value.
    fn tree(&mut self) -> Result<Tree> {
        for (open, close) in [("[", "]"), ("(", ")")] {
            if self.eat(open) {
                return Ok(self.list(close, Self::tree)?.into());
            }
        }
        if self.0.starts_with(|c: char| c.is_ascii_digit()) {
            return Ok(self.number::<u64>()?.into());
        }
        let name = self.word();
        let content = if self.0.starts_with('(') && self.eat("(") {
            let mut fields = self.list(")", Self::tree)?;
            match fields.len() {
                1 => Some(fields.remove(0)),
                _ => Some(fields.into()),
            }
        } else if self.eat("{") {
            let fields = self.list("}", |line| {
                let field = line.word().to_owned();
                line.expect(":")?;
                Ok((field, line.tree()?))
            })?;
            Some(Map::from_iter(fields).into())
        } else {
            None
        };
        Ok(match (name, content) {
            ("", _) => return Err(self.unexpected("a name")),
            ("true" | "false", None) => (name == "true").into(),
            ("None", None) => Tree::Null,
            ("Some", Some(content)) => content,
            (_, Some(content)) => json!({ name: content }),
            (_, None) => name.into(),
        })
    }
}
