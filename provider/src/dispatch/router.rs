//! Which route a name leads to.
//!
//! A service answers to its proto name and to its Java name. [`Router::proto_path`] is the only
//! place that knows the second, and a protocol asks it before any hook runs.

use std::sync::Arc;

use foldhash::{HashMap, HashSet};
use http::HeaderMap;
use penstock_proto::wire::header;
use penstock_registry::Selector;
use tonic::Status;

use super::route::{Export, Route};

#[derive(Debug)]
pub(crate) struct Router {
    pub(super) exports: Vec<Export>,
    /// Positions in `exports`.
    by_name: HashMap<String, Vec<usize>>,
    /// For each Java name that differs from its proto name: every export that answers to it.
    by_java_name: HashMap<String, Vec<usize>>,
    paths: HashSet<Arc<str>>,
}

impl Router {
    pub(crate) fn new(exports: Vec<Export>) -> Self {
        let mut by_name = HashMap::<_, Vec<_>>::default();
        let mut by_java_name = by_name.clone();
        for (position, Export { key, .. }) in exports.iter().enumerate() {
            by_name
                .entry(key.name().to_owned())
                .or_default()
                .push(position);
            if key.interface() != key.name() {
                by_java_name
                    .entry(key.interface().to_owned())
                    .or_default()
                    .push(position);
            }
        }
        for (name, positions) in &mut by_java_name {
            positions.splice(..0, by_name.get(name).into_iter().flatten().copied());
        }
        let routes = exports.iter().flat_map(Export::routes);
        Self {
            paths: routes.map(|route| format!("/{route}").into()).collect(),
            exports,
            by_name,
            by_java_name,
        }
    }

    /// The path by proto name, if this one has a Java name.
    pub(crate) fn proto_path(&self, path: &str, metadata: &HeaderMap) -> Option<String> {
        if self.by_java_name.is_empty() {
            return None;
        }
        let (service, method) = split(path);
        let positions = self.by_java_name.get(service)?;
        let export = self.select(positions, metadata);
        let export = export.unwrap_or(&self.exports[positions[0]]);
        Some(format!("/{}/{method}", export.key.name()))
    }

    /// A copy of a path, which for a known method allocates nothing.
    pub(crate) fn intern(&self, path: &str) -> Arc<str> {
        self.paths.get(path).cloned().unwrap_or_else(|| path.into())
    }

    /// Whether the path is that of a method that is known by name.
    #[cfg(feature = "dubbo")]
    pub(crate) fn has_method(&self, path: &str) -> bool {
        self.paths.contains(path)
    }

    /// Whether the path's service is exported with the group and version in the metadata.
    #[cfg(feature = "dubbo")]
    pub(crate) fn is_exported(&self, path: &str, metadata: &HeaderMap) -> bool {
        let positions = self.by_name.get(split(path).0);
        positions.is_some_and(|positions| self.select(positions, metadata).is_some())
    }

    /// Whether the path has the proto name of one of these services.
    pub(crate) fn owns(&self, path: &str) -> bool {
        self.by_name.contains_key(split(path).0)
    }

    /// The route for a path by proto name, and for the group and version in the metadata.
    pub(crate) fn find(&self, path: &str, metadata: &HeaderMap) -> Result<&Arc<Route>, Status> {
        let (service, method) = split(path);
        let positions = self.by_name.get(service);
        let positions = positions
            .ok_or_else(|| Status::unimplemented(format!("there is no service {service:?}")))?;
        let export = self.select(positions, metadata).ok_or_else(|| {
            let wanted = wanted(metadata);
            Status::unimplemented(format!("{service} is not exported with {wanted}"))
        })?;
        let route = export.route(method);
        route.ok_or_else(|| Status::unimplemented(format!("{service} has no method {method:?}")))
    }

    /// Every route, in no particular order.
    #[cfg(feature = "admin")]
    pub(crate) fn routes(&self) -> impl Iterator<Item = &Arc<Route>> {
        self.exports.iter().flat_map(Export::routes)
    }

    /// The export with the caller's group and version. Failing that, one that has neither serves
    /// every caller, and a caller that names neither gets the first.
    fn select(&self, positions: &[usize], metadata: &HeaderMap) -> Option<&Export> {
        let candidates = || positions.iter().map(|&position| &self.exports[position]);
        let with = |wanted| candidates().find(|export| export.key.selector() == wanted);
        let wanted = wanted(metadata);
        with(wanted)
            .or_else(|| with(Selector::DEFAULT))
            .or_else(|| candidates().next().filter(|_| wanted == Selector::DEFAULT))
    }
}

/// The group and the version that a caller names.
fn wanted(metadata: &HeaderMap) -> Selector<'_> {
    let sent = |key| header::find(metadata, &key).map(|value| value.as_bytes());
    Selector::new(sent(header::GROUP), sent(header::VERSION))
}

/// The service and the method of `/service/method`.
fn split(path: &str) -> (&str, &str) {
    let path = path.strip_prefix('/').unwrap_or_default();
    path.split_once('/').unwrap_or((path, ""))
}
