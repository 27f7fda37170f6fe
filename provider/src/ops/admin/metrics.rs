//! What `/metrics` reports. Every label value comes from the program or its configuration.

use std::panic::{AssertUnwindSafe, catch_unwind};
use std::sync::atomic::Ordering;

use penstock_proto::metrics::Metrics;
use penstock_proto::wire::code_name;
use penstock_threadpool::{Pool, Profile};

use super::json;
use super::state::AdminState;

/// The service and method of calls to those that do not exist.
pub(super) const UNKNOWN: &str = "unknown";

pub(super) fn scrape(state: &AdminState) -> String {
    let mut metrics = Metrics::new();
    for (pool, plan) in state.tuner.pools.iter().zip(&state.tuner.plan.pools) {
        add_pool(&mut metrics, pool, plan.has_batches);
    }
    add_calls(&mut metrics, state);
    add_held(&mut metrics, state);
    let ready = state.is_ready();
    metrics.gauge(
        "penstock_provider_ready",
        "Whether the provider wants traffic.",
        &[],
        ready.into(),
    );
    if state.file.is_some() {
        let is_valid = state.tuner.file_status().error.is_none();
        metrics.gauge(
            "penstock_config_file_valid",
            "Whether the saved configuration file was accepted.",
            &[],
            is_valid.into(),
        );
    }
    for collector in &state.collectors {
        if catch_unwind(AssertUnwindSafe(|| collector.collect(&mut metrics))).is_err() {
            tracing::error!("a metrics collector panicked; this scrape may lack its values");
        }
    }
    metrics.to_string()
}

fn add_held(metrics: &mut Metrics, state: &AdminState) {
    metrics.gauge(
        "penstock_provider_unsent_bytes",
        "Bytes of replies that count against `max_unsent_bytes`.",
        &[],
        state.dispatcher.usage.unsent.used() as f64,
    );
    metrics.gauge(
        "penstock_provider_connections",
        "Open connections.",
        &[],
        state.dispatcher.usage.connections.load(Ordering::Relaxed) as f64,
    );
    for (route, calls) in state.dispatcher.in_flight() {
        metrics.gauge(
            "penstock_provider_calls_in_flight",
            "Calls that are waiting, running or being answered.",
            &[
                ("service", &route.service.to_string()),
                ("method", &route.name),
            ],
            calls as f64,
        );
    }
    let routes = state.dispatcher.router.routes();
    let open = routes.map(|it| {
        (
            it.service.to_string(),
            it.method.service.open_streams.taken(),
        )
    });
    for (service, streams) in open.collect::<std::collections::BTreeMap<_, _>>() {
        metrics.gauge(
            "penstock_provider_open_streams",
            "Streams that are open without a thread.",
            &[("service", &service)],
            streams as f64,
        );
    }
}

fn add_calls(metrics: &mut Metrics, state: &AdminState) {
    let routes = state.dispatcher.router.routes();
    let routed = routes.map(|route| {
        (
            route.service.to_string(),
            route.name.as_str(),
            &route.method,
        )
    });
    for (service, method, counted) in
        routed.chain([(UNKNOWN.to_owned(), UNKNOWN, &state.dispatcher.unrouted)])
    {
        metrics.timer(
            "penstock_provider_call_seconds",
            "From a call's arrival to its status.",
            &[("service", &service), ("method", method)],
            &counted.durations,
        );
        // A series that starts at 0 lets `rate` see the first calls too.
        let floor = (service != UNKNOWN).then_some((tonic::Code::Ok, 0));
        for (code, count) in counted.outcomes.counts().chain(floor) {
            let labels = [
                ("service", service.as_str()),
                ("method", method),
                ("status", code_name(code)),
            ];
            metrics.counter(
                "penstock_provider_calls_total",
                "Calls that have ended, by gRPC status.",
                &labels,
                count,
            );
        }
    }
}

fn add_pool(metrics: &mut Metrics, pool: &Pool, has_batches: bool) {
    let (
        Profile {
            stats,
            queue_wait,
            run_time,
            batch_sizes,
            ..
        },
        spec,
    ) = (pool.profile(), pool.spec());
    let name = ("pool", pool.name());
    for (metric, help, value) in [
        (
            "penstock_pool_core_threads",
            "The corethreads setting.",
            stats.core_threads,
        ),
        (
            "penstock_pool_max_threads",
            "The threads setting.",
            stats.max_threads,
        ),
        (
            "penstock_pool_largest_threads",
            "The most threads so far.",
            stats.largest,
        ),
        (
            "penstock_pool_threads",
            "Threads now, with any that have yet to start.",
            stats.threads,
        ),
        (
            "penstock_pool_limit",
            "The most tasks that may hold a thread now.",
            stats.limit,
        ),
        (
            "penstock_pool_active_tasks",
            "Tasks that hold a thread.",
            stats.active,
        ),
        (
            "penstock_pool_queued_tasks",
            "Tasks that wait for a thread.",
            stats.queued,
        ),
    ] {
        metrics.gauge(metric, help, &[name], value as f64);
    }
    if let Some(reason) = stats.limit_reason {
        let help = "Why the limit of an auto pool last moved.";
        let labels = [name, ("reason", reason.name())];
        metrics.gauge("penstock_pool_limit_reason", help, &labels, 1.0);
    }
    if has_batches {
        let help = "Tasks that share a thread with the first of their batch.";
        metrics.gauge(
            "penstock_pool_batched_tasks",
            help,
            &[name],
            stats.batched as f64,
        );
        let help = "How many tasks each batch held.";
        metrics.batch_sizes("penstock_pool_batch_size", help, &[name], &batch_sizes);
    }
    let capacity = stats
        .queue_capacity
        .map_or(f64::INFINITY, |capacity| capacity as f64);
    metrics.gauge(
        "penstock_pool_queue_capacity",
        "How many tasks may wait.",
        &[name],
        capacity,
    );
    let model = [
        name,
        ("threadpool", spec.model().name()),
        ("shed", spec.shed().name()),
    ];
    metrics.gauge(
        "penstock_pool_info",
        "The thread model in effect.",
        &model,
        1.0,
    );
    for (metric, help, value) in [
        (
            "penstock_pool_submitted_total",
            "Tasks offered to the pool.",
            stats.submitted,
        ),
        (
            "penstock_pool_threads_started_total",
            "Threads started.",
            stats.threads_started,
        ),
        (
            "penstock_pool_thread_start_failures_total",
            "Threads that the system refused.",
            stats.failed_starts,
        ),
    ] {
        metrics.counter(metric, help, &[name], value);
    }
    for (outcome, count) in json::outcomes(&stats) {
        metrics.counter(
            "penstock_pool_tasks_total",
            "Tasks that have left the pool, by how.",
            &[name, ("outcome", outcome)],
            count,
        );
    }
    metrics.histogram(
        "penstock_pool_queue_wait_seconds",
        "From a task's admission to its start.",
        &[name],
        &queue_wait,
    );
    metrics.histogram(
        "penstock_pool_run_time_seconds",
        "From a task's start to its end.",
        &[name],
        &run_time,
    );
}
