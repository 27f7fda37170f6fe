//! A ZooKeeper registry in Apache Dubbo's layout.
//!
//! Dubbo lists a provider twice. At *interface level* each export has a node whose name is its
//! URL. At *application level* the process has one node, a mapping leads from each interface to
//! the applications that export it, and the process itself tells its exports through a
//! [metadata service](Metadata).

mod announcer;
mod catalog;
mod follower;
mod format;
mod mirror;
mod pass;
mod session;
mod settings;

use std::fmt;
use std::str::FromStr;
use std::sync::Arc;

pub use format::metadata::{Metadata, MetadataRequest};
use penstock_proto::{Request, Status};
pub use settings::UrlError;

use self::settings::Settings;
use crate::{Address, AnnounceError, Announcement, Announcer, Discovery, Instance};

/// A ZooKeeper ensemble, and how to use it. It connects only when it is first needed.
///
/// Parsed from `zookeeper://[user:password@]host:port[,host:port][?key=value&...]`, where the keys
/// are Dubbo's:
///
/// | Key | Default | Meaning |
/// |---|---|---|
/// | `backup` | | more servers, separated by commas |
/// | `group` | | the root node, in place of `/dubbo` and `/services` |
/// | `session` | `60000` | the session time-out |
/// | `timeout` | `30000` | how long a provider's start waits to be listed |
/// | `check` | `true` | whether that start fails if it is not listed by then |
/// | `register-mode` | `all` | `interface` or `instance` lists a provider at one level only |
/// | `metadata-type` | `local` | `remote` puts a provider's metadata in ZooKeeper |
/// | `use-java-package-as-path` | `false` | whether consumers are told to call the Java name |
#[derive(Clone)]
pub struct ZooKeeper(Arc<Settings>);

impl ZooKeeper {
    /// What an instance that is announced here must answer at [`Metadata::PATH`].
    pub fn metadata(&self, instance: &Instance) -> Metadata {
        Metadata::of(instance, &self.0)
    }

    /// Finds providers at both levels, over one session.
    ///
    /// `fetch` makes a unary call to [`Metadata::PATH`] at an address. It is used once for each
    /// revision of an application, and need not retry or time out.
    pub fn discovery<F, Reply>(&self, fetch: F) -> impl Discovery + use<F, Reply>
    where
        F: Fn(Address, Request<MetadataRequest>) -> Reply + Send + Sync + 'static,
        Reply: Future<Output = Result<Metadata, Status>> + Send + 'static,
    {
        follower::Finder::new(
            Arc::clone(&self.0),
            Arc::new(move |address, request| Box::pin(fetch(address, request))),
        )
    }
}

impl Announcer for ZooKeeper {
    fn announce(&self, instance: &Instance) -> Result<Box<dyn Announcement>, AnnounceError> {
        let nodes = format::Nodes::of(instance, &self.0).map_err(AnnounceError::new)?;
        Ok(Box::new(announcer::start(Arc::clone(&self.0), nodes)))
    }
}

impl FromStr for ZooKeeper {
    type Err = UrlError;

    fn from_str(url: &str) -> Result<Self, UrlError> {
        url.parse().map(Arc::new).map(Self)
    }
}

/// Names the servers, and never the password.
impl fmt::Debug for ZooKeeper {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_tuple("ZooKeeper").field(&self.0.servers).finish()
    }
}
