//! Joins the services' handlers to the places that the plan gives them.

use std::sync::Arc;

use crate::Service;
use crate::config::{Placement, Plan, PoolPlan, ServicePlan};
use crate::dispatch::{Budget, Cap, Export, ExportRoutes, Route, Shared};
use crate::handler::{Handler, Prepare};

/// Each pool, with the per-thread state of the services that have a method on it.
pub(crate) fn states_by_pool<'a>(
    plan: &'a Plan,
    services: &[Service],
) -> Vec<(&'a PoolPlan, Vec<Prepare>)> {
    let states_on = |pool: Placement| {
        let users = services.iter().zip(&plan.services).filter(|(_, plan)| {
            plan.placement == pool || plan.methods.values().any(|it| it.placement == pool)
        });
        let states = users.flat_map(|(service, _)| &service.per_thread);
        states.cloned().collect()
    };
    let pools = plan.pools.iter().enumerate();
    (pools.map(|(index, pool)| (pool, states_on(Placement::Pool(index))))).collect()
}

/// The application's services as planned, and then the provider's own, which run `direct`.
pub(crate) fn exports(
    plan: &Plan,
    shared: &Arc<Shared>,
    services: Vec<Service>,
    built_in: Vec<Service>,
) -> Vec<ExportRoutes> {
    let budget = plan.server.max_waiting_bytes;
    (services.iter().chain(&built_in).enumerate())
        .map(|(index, service)| export(index, service, plan.services.get(index), shared, budget))
        .collect()
}

fn export(
    index: usize,
    service: &Service,
    plan: Option<&ServicePlan>,
    shared: &Arc<Shared>,
    budget: usize,
) -> ExportRoutes {
    let export = Arc::new(Export {
        index,
        name: service.name().to_owned(),
        java_name: service.java_name.clone(),
        group: plan.and_then(|plan| plan.group.clone()),
        version: plan.and_then(|plan| plan.version.clone()),
        built_in: plan.is_none(),
        executes: plan.and_then(|plan| Some(Cap::new(&plan.key(), plan.executes?))),
        budget: Budget::new(budget),
        in_flight: Default::default(),
    });
    let route = |method: &str, shape, handler: &Arc<Handler>| {
        let planned = plan.map(|plan| plan.method(method));
        let executes = planned.and_then(|planned| planned.executes);
        Arc::new(Route {
            shared: shared.clone(),
            export: export.clone(),
            method: method.to_owned(),
            shape,
            handler: handler.clone(),
            pool: match planned.map(|planned| planned.placement) {
                Some(Placement::Pool(pool)) => Some(shared.pools.as_slice()[pool].clone()),
                Some(Placement::Direct) | None => None,
            },
            executes: executes.map(|cap| Cap::new(&format!("{}/{method}", export.name), cap)),
            outcomes: Default::default(),
        })
    };

    let known = (service.methods.iter().flatten())
        .map(|method| route(&method.name, Some(method.shape), &method.handler));
    // Without descriptors, only the methods that the configuration names can be told apart.
    let undescribed = service
        .opaque
        .as_ref()
        .filter(|_| service.methods.is_none());
    let named = (plan.iter().flat_map(|plan| plan.methods.keys()))
        .filter_map(|name| Some(route(name, None, undescribed?)));
    ExportRoutes {
        methods: (known
            .chain(named)
            .map(|route| (route.method.clone(), route)))
        .collect(),
        others: undescribed.map(|handler| route("*", None, handler)),
        export: export.clone(),
    }
}
