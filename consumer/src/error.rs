//! Why a consumer did not start.

use std::{fmt, io};

use penstock_proto::settings::ConfigError;

/// Why a consumer did not start.
///
/// `Debug` prints the same line as `Display`, so the error reads well when `main` returns it.
#[derive(thiserror::Error)]
#[non_exhaustive]
pub enum ConnectError {
    /// The configuration is wrong.
    #[error(transparent)]
    Config(#[from] ConfigError),
    /// `check` is on, and no provider is ready.
    #[error("no provider is ready: {cause}")]
    #[non_exhaustive]
    NoProvider {
        /// What became of discovery, or of each connection.
        cause: String,
    },
    /// Async code asked to block.
    #[error("`connect_blocking` would stall an I/O thread; use `connect().await` in async code")]
    OnIoThread,
    /// The system refused what the consumer's own runtime needs.
    #[error("cannot start the consumer's I/O thread: {0}")]
    Runtime(io::Error),
}

impl fmt::Debug for ConnectError {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        fmt::Display::fmt(self, f)
    }
}
