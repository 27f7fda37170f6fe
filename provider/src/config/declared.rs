//! What code and `.proto` files say about the services that a provider has.

use penstock_proto::settings::PoolSettings;

/// One export of a service.
#[derive(Clone, Debug, Default)]
pub(crate) struct Declared {
    /// The full proto name.
    pub(crate) name: String,
    pub(crate) group: Option<String>,
    pub(crate) version: Option<String>,
    /// `None` for a tonic service without descriptors, whose method names cannot be checked.
    pub(crate) methods: Option<Vec<DeclaredMethod>>,
    /// What code sets on methods by name; read only when `methods` is `None`.
    pub(crate) unchecked_methods: Vec<DeclaredMethod>,
    pub(crate) proto: PoolSettings,
    pub(crate) code: PoolSettings,
    /// The most threads, over all pools, that may run the service's handlers.
    pub(crate) max_threads: Option<usize>,
    /// Whether blocking methods must stay off the I/O threads. `max_threads` implies it.
    pub(crate) never_direct: bool,
}

#[derive(Clone, Debug, Default)]
pub(crate) struct DeclaredMethod {
    pub(crate) name: String,
    pub(crate) is_async: bool,
    pub(crate) proto: PoolSettings,
    pub(crate) code: PoolSettings,
}

impl Declared {
    pub(super) fn key(&self) -> String {
        export_key(&self.name, self.group.as_deref(), self.version.as_deref())
    }

    pub(super) fn forbids_direct(&self) -> bool {
        self.never_direct || self.max_threads.is_some()
    }
}

/// Dubbo's `group/name:version`, with empty parts left out.
pub(super) fn export_key(name: &str, group: Option<&str>, version: Option<&str>) -> String {
    let group = group
        .filter(|group| !group.is_empty())
        .map(|group| format!("{group}/"));
    let version = version
        .filter(|version| !version.is_empty())
        .map(|version| format!(":{version}"));
    format!(
        "{}{name}{}",
        group.unwrap_or_default(),
        version.unwrap_or_default()
    )
}
