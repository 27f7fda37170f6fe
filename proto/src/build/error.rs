//! The one error of code generation.

use std::fmt;

/// Why code could not be generated. It starts with `file:line:column` when a `.proto` is at fault.
///
/// `Debug` prints the same text as `Display`, since that is what `main` shows for a returned error.
pub struct Error {
    message: String,
}

impl Error {
    pub(super) fn new(message: impl Into<String>) -> Self {
        Self {
            message: message.into(),
        }
    }

    pub(super) fn at(place: impl fmt::Display, cause: impl fmt::Display) -> Self {
        Self::new(format!("{place}: {cause}"))
    }
}

impl fmt::Display for Error {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.message)
    }
}

impl fmt::Debug for Error {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        fmt::Display::fmt(self, f)
    }
}

impl std::error::Error for Error {}

/// Lets a build script that returns `io::Result` use `?`.
impl From<Error> for std::io::Error {
    fn from(error: Error) -> Self {
        Self::other(error)
    }
}
