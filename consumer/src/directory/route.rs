//! The state that all calls to one service, or to one method, share.

use std::sync::Arc;
use std::time::Instant;

use arc_swap::{ArcSwap, Guard};
use dashmap::DashMap;
use http::uri::PathAndQuery;
use http::{HeaderMap, HeaderValue};
use parking_lot::Mutex;
use penstock_proto::settings::ConfigError;
use penstock_proto::wire::header::{GROUP, VERSION};
use penstock_registry::ServiceKey;
use tokio::sync::Semaphore;

use super::{Listing, View};
use crate::LoadBalancer;
use crate::cluster::Budget;
use crate::config::{Policy, header_value};
use crate::consumer::Core;
use crate::stats::Counters;
use crate::transport::{Changes, Peer};

/// One export of a service.
pub(crate) struct Service {
    shared: Arc<Shared>,
    pub(crate) routes: DashMap<String, Arc<Route>>,
}

/// What the methods of a service have in common.
pub(crate) struct Shared {
    pub(crate) key: ServiceKey,
    pub(crate) listing: Arc<Listing>,
    /// The group and version.
    pub(crate) headers: HeaderMap<HeaderValue>,
    pub(crate) budget: Budget,
    /// The provider that `sticky` calls went to last.
    pub(crate) sticky: Mutex<Option<Arc<Peer>>>,
}

impl Service {
    pub(crate) fn new(core: &Core, key: ServiceKey) -> Result<Self, ConfigError> {
        let mut headers = HeaderMap::new();
        if let Some(group) = key.group() {
            headers.insert(GROUP, header_value("group", group)?);
        }
        if let Some(version) = key.version() {
            headers.insert(VERSION, header_value("version", version)?);
        }
        let listing = core.common_listing.get().cloned();
        Ok(Self {
            shared: Arc::new(Shared {
                listing: listing.unwrap_or_else(|| Listing::follow(core, key.clone())),
                key,
                headers,
                budget: Budget::new(core.config.retry_budget.unwrap_or(0.2)),
                sticky: Mutex::default(),
            }),
            routes: DashMap::new(),
        })
    }

    pub(crate) fn listing(&self) -> &Listing {
        &self.shared.listing
    }

    pub(crate) fn route(&self, core: &Core, method: &str) -> Result<Arc<Route>, ConfigError> {
        if let Some(route) = self.routes.get(method) {
            return Ok(route.clone());
        }
        let service = self.shared.key.name();
        let path = format!("/{service}/{method}");
        let policy = Policy::of(&core.config, service, method)?;
        let route = Route {
            service: self.shared.clone(),
            method: method.to_owned(),
            path: (path
                .parse()
                .ok()
                .filter(|parsed: &PathAndQuery| parsed.path() == path))
            .ok_or_else(|| ConfigError::new(format!("{path:?} is not a method's path")))?,
            balancer: core.balancers.make(&policy.loadbalance)?,
            deferred: Arc::new(Semaphore::new(
                policy.failbacktasks.min(Semaphore::MAX_PERMITS),
            )),
            policy,
            counters: Counters::default(),
            changes: core.changes.clone(),
            view: ArcSwap::default(),
            rebuilding: Mutex::new(()),
        };
        let entry = self.routes.entry(method.to_owned());
        Ok(entry.or_insert(Arc::new(route)).clone())
    }
}

/// One method of one export.
pub(crate) struct Route {
    pub(crate) service: Arc<Shared>,
    pub(crate) method: String,
    pub(crate) path: PathAndQuery,
    pub(crate) policy: Policy,
    pub(crate) balancer: Arc<dyn LoadBalancer>,
    /// The places for calls that `failback` holds.
    pub(crate) deferred: Arc<Semaphore>,
    pub(crate) counters: Counters,
    changes: Arc<Changes>,
    view: ArcSwap<View>,
    rebuilding: Mutex<()>,
}

impl Route {
    /// The providers as they are at `now`.
    pub(crate) fn view(&self, now: Instant) -> Guard<Arc<View>> {
        let view = self.view.load();
        if view.is_current(self.changes.count(), now) {
            return view;
        }
        let _alone = self.rebuilding.lock();
        let (view, changes) = (self.view.load(), self.changes.count());
        if !view.is_current(changes, now) {
            self.view.store(Arc::new(view.rebuild(self, changes, now)));
        }
        self.view.load()
    }
}
