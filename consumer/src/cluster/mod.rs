//! The strategies: which providers get a call, and what happens when an attempt fails.

mod absorbed;
mod budget;
mod failback;
mod failover;
mod fanout;
mod select;

use penstock_proto::Status;
use penstock_proto::descriptor::Shape;

pub use absorbed::{Absorbed, OptionalReply};
pub(crate) use budget::Budget;
pub(crate) use select::LONGEST_WAIT;

use crate::Cluster;
use crate::call::{Exchange, Failure, Outgoing};

/// A call on its way through its strategy.
#[derive(Clone, Copy)]
struct Dispatch<'a> {
    call: &'a Outgoing,
    cluster: Cluster,
    /// Whether an attempt includes reading its reply.
    is_unary: bool,
}

/// Makes a call's attempts, and returns the one that it ends or goes on with.
pub(crate) async fn invoke(call: &mut Outgoing) -> Result<Exchange, Status> {
    let streams = call.body.is_none() || call.shape.is_some_and(|shape| shape != Shape::Unary);
    let cluster = call.route.policy.cluster(streams, call.idempotent);
    let cluster = cluster
        .map_err(|error| Status::failed_precondition(format!("{}: {error}", call.route.path)))?;
    call.route.service.budget.deposit();
    match (run(call, cluster).await, cluster) {
        (Ok(exchange), _) => Ok(exchange),
        (Err(Failure { status, .. }), Cluster::Failsafe) => {
            tracing::warn!(method = %call.route.path, %status, "ignoring a failed call");
            Err(Absorbed::Ignored.mark(status))
        }
        (Err(failure), Cluster::Failback) => Err(failback::defer(call, failure)),
        (Err(failure), _) => Err(failure.status),
    }
}

/// Runs the strategy under the call's one deadline.
async fn run(call: &mut Outgoing, cluster: Cluster) -> Result<Exchange, Failure> {
    let listing = &call.route.service.listing;
    if !listing.current().answered {
        call.set_deadline(None);
        let answered = call
            .watchdog()
            .guard(Box::pin(select::until_listed(call)))
            .await;
        answered.map_err(|status| interrupted(call, status))??;
    }
    let published = call.route.service.listing.current().timeout;
    call.set_deadline(published);
    let dispatch = Dispatch {
        call,
        cluster,
        is_unary: call.shape == Some(Shape::Unary) || cluster.is_unary_only(),
    };
    let attempts = async {
        match cluster {
            Cluster::Forking => Box::pin(dispatch.fork()).await,
            Cluster::Broadcast => Box::pin(dispatch.broadcast()).await,
            Cluster::Failover => dispatch.failover(call.route.policy.retries).await,
            _ => dispatch.failover(0).await,
        }
    };
    let outcome = call.watchdog().guard(attempts).await;
    outcome.map_err(|status| interrupted(call, status))?
}

/// A call that its watchdog has ended.
fn interrupted(call: &Outgoing, status: Status) -> Failure {
    match call.waiting_for.lock().take() {
        None => status.into(),
        Some(obstacle) => {
            let message = format!("{}; it was waiting for {obstacle}", status.message());
            Failure::never_ran(Status::new(status.code(), message))
        }
    }
}
