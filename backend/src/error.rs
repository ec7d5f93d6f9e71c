//! Why a kernel cannot be translated, and where in its source.

use std::fmt;

#[derive(Debug, PartialEq, Eq)]
pub struct Location {
    pub file: String,
    pub line: u32,
}

impl fmt::Display for Location {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(formatter, "{}:{}", self.file, self.line)
    }
}

#[derive(Debug, thiserror::Error)]
pub enum Error {
    #[error("{}error: {construct} is not supported", .location.as_ref().map_or(String::new(), |at| format!("{at}: ")))]
    Unsupported {
        construct: String,
        location: Option<Location>,
    },
    #[error("internal compiler error: {0}")]
    Internal(String),
}

impl Error {
    pub fn unsupported(construct: impl Into<String>) -> Self {
        Self::Unsupported {
            construct: construct.into(),
            location: None,
        }
    }
}
