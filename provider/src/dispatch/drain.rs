//! The calls in flight, and the end of them at shutdown.

use std::collections::BTreeMap;
use std::sync::Arc;

use super::dispatcher::Dispatcher;
use super::route::{Export, Route};
use crate::call::Call;
use crate::executor::Failure;

impl Dispatcher {
    /// Every route, with how many of its calls are waiting, running or being answered.
    #[cfg(feature = "admin")]
    pub(crate) fn in_flight(&self) -> impl Iterator<Item = (&Arc<Route>, usize)> {
        self.router.exports.iter().flat_map(|export| {
            let mut counts = std::collections::HashMap::<_, usize>::new();
            for call in export.in_flight.calls() {
                *counts.entry(Arc::as_ptr(&call.method)).or_default() += 1;
            }
            let count = move |route: &Route| counts.get(&Arc::as_ptr(&route.method)).copied();
            export
                .routes()
                .map(move |route| (route, count(route).unwrap_or(0)))
        })
    }

    /// Refuses new calls from now on, but for those to the provider's own services, and closes
    /// the streams that are being kept open.
    pub(crate) fn begin_draining(&self) {
        let exports = &self.router.exports;
        for export in exports {
            export.in_flight.begin_draining(!export.is_built_in);
        }
        // Only now, since it tells handlers that no call is taken any more.
        self.server().shutdown.cancel();
        for call in exports.iter().flat_map(|export| export.in_flight.calls()) {
            call.close_for_shutdown();
        }
    }

    /// Resolves when every accepted call has finished, and its reply has gone.
    pub(crate) async fn drained(&self) {
        for export in &self.router.exports {
            export.in_flight.drained().await;
        }
    }

    /// Aborts the calls that are left, and gives their number for each method.
    pub(crate) fn cut_off(&self) -> BTreeMap<String, usize> {
        let exports = self.router.exports.iter();
        let calls: Vec<_> = exports.map(|it| (it, it.in_flight.calls())).collect();
        // Queued calls go first, so that none starts on a thread that a cut-off handler frees.
        for pool in self.pools.all() {
            pool.shutdown_now();
        }
        let mut counts = BTreeMap::new();
        for (export, calls) in calls {
            for call in calls {
                call.abort(Failure::draining());
                *counts
                    .entry(
                        route_of(export, &call)
                            .map(ToString::to_string)
                            .unwrap_or_default(),
                    )
                    .or_default() += 1;
            }
        }
        counts
    }
}

fn route_of<'a>(export: &'a Export, call: &Call) -> Option<&'a Arc<Route>> {
    export
        .routes()
        .find(|route| Arc::ptr_eq(&route.method, &call.method))
}
