//! Why a kernel cannot be translated, and where in its source.

use std::fmt;

#[derive(Debug, PartialEq, Eq)]
pub struct Location {
    pub file: String,
    pub line: u32,
    /// 0 if it is not known.
    pub column: u32,
}

impl fmt::Display for Location {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(formatter, "{}:{}", self.file, self.line)?;
        match self.column {
            0 => Ok(()),
            column => write!(formatter, ":{column}"),
        }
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

    /// Says where in the source the error lies, unless it says so already.
    pub fn at(mut self, place: Option<Location>) -> Self {
        if let Self::Unsupported { location, .. } = &mut self {
            *location = location.take().or(place);
        }
        self
    }
}
