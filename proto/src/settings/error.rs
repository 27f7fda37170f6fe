use std::fmt;
use std::path::{Path, PathBuf};

/// What is wrong with a configuration, and where.
///
/// `Debug` prints the same single line as `Display`, so the error reads well when `main` returns it.
#[derive(Clone, PartialEq, Eq)]
pub struct ConfigError {
    file: Option<PathBuf>,
    line: Option<usize>,
    place: Option<String>,
    cause: String,
}

impl ConfigError {
    /// An error with this cause and no location yet.
    pub fn new(cause: impl fmt::Display) -> Self {
        Self {
            file: None,
            line: None,
            place: None,
            cause: cause.to_string(),
        }
    }

    /// Names the key, table or environment variable at fault, unless one is named already.
    #[must_use]
    pub fn at(mut self, place: impl fmt::Display) -> Self {
        self.place.get_or_insert_with(|| place.to_string());
        self
    }

    /// Names the file at fault.
    #[must_use]
    pub fn in_file(mut self, file: impl Into<PathBuf>) -> Self {
        self.file = Some(file.into());
        self
    }

    pub(super) fn on_line(mut self, line: usize) -> Self {
        self.line = Some(line);
        self
    }

    /// The file at fault, if the setting came from one.
    pub fn file(&self) -> Option<&Path> {
        self.file.as_deref()
    }

    /// The line at fault, counted from 1, if one line is to blame.
    pub fn line(&self) -> Option<usize> {
        self.line
    }

    /// The key, table or environment variable at fault.
    pub fn place(&self) -> Option<&str> {
        self.place.as_deref()
    }

    /// What is wrong, with a suggestion where there is one.
    pub fn cause(&self) -> &str {
        &self.cause
    }
}

impl fmt::Display for ConfigError {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match (&self.file, self.line) {
            (Some(file), Some(line)) => write!(f, "{}:{line}: ", file.display())?,
            (Some(file), None) => write!(f, "{}: ", file.display())?,
            (None, Some(line)) => write!(f, "line {line}: ")?,
            (None, None) => {}
        }
        if let Some(place) = &self.place {
            write!(f, "{place}: ")?;
        }
        f.write_str(&self.cause)
    }
}

impl fmt::Debug for ConfigError {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        fmt::Display::fmt(self, f)
    }
}

impl std::error::Error for ConfigError {}
