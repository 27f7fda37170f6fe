//! Why a provider did not start.

use std::{fmt, io};

use penstock_proto::settings::ConfigError;

/// Why a provider did not start. `Debug` prints the same one message, so `main` can return it.
#[derive(thiserror::Error)]
#[non_exhaustive]
pub enum StartError {
    /// A setting is wrong, in the file, the environment, code or a `.proto`.
    #[error(transparent)]
    Config(#[from] ConfigError),
    /// An address could not be bound.
    #[error("cannot listen on {address}: {cause}; change `{key}`")]
    #[non_exhaustive]
    Listen {
        /// The setting that gave the address.
        key: &'static str,
        /// The address.
        address: String,
        /// What the system said.
        cause: io::Error,
    },
    /// A pool could not start its threads, or one of them could not build its state.
    #[error("pool {pool:?} cannot start: {cause}")]
    #[non_exhaustive]
    Pool {
        /// The pool's name.
        pool: String,
        /// What the system, or the state's factory, said.
        cause: Box<dyn std::error::Error + Send + Sync>,
    },
    /// The registry did not list the provider.
    #[error("cannot announce this provider: {0}")]
    Announce(penstock_registry::AnnounceError),
    /// The process cannot listen for signals.
    #[error("cannot listen for signals: {0}")]
    Signals(io::Error),
}

impl fmt::Debug for StartError {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        fmt::Display::fmt(self, f)
    }
}
