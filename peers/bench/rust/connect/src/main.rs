//! The lab on connectrpc: `bench-connect ADDRESS THREADS`. Only `Work` leaves the I/O threads.

use std::sync::Arc;

use bench_work::{address_and_runtime, work};
use connectrpc::{
    ConnectError, RequestContext, Response, Router, Server, ServiceRequest, ServiceResult,
    ServiceStream,
};
use generated::lab::v1::{Batch, Done, Job, Payload, Workload};
use tokio::task::spawn_blocking;

mod generated {
    connectrpc::include_generated!();
}

struct Lab;

#[expect(refining_impl_trait, reason = "as in connectrpc's guide")]
impl Workload for Lab {
    async fn echo(
        &self,
        _: RequestContext,
        request: ServiceRequest<'_, Payload>,
    ) -> ServiceResult<Payload> {
        Response::ok(request.to_owned_message())
    }

    async fn work(
        &self,
        _: RequestContext,
        request: ServiceRequest<'_, Job>,
    ) -> ServiceResult<Done> {
        let (sleep_us, spin_us) = (request.sleep_us, request.spin_us);
        let thread = spawn_blocking(move || work(sleep_us, spin_us))
            .await
            .map_err(|error| ConnectError::internal(error.to_string()))?;
        Response::ok(Done {
            thread,
            ..Done::default()
        })
    }

    async fn download(
        &self,
        _: RequestContext,
        request: ServiceRequest<'_, Batch>,
    ) -> ServiceResult<ServiceStream<Payload>> {
        let size = request.size as usize;
        let payloads = (1..=request.count).map(move |sequence| Payload {
            data: vec![0; size],
            sequence,
            ..Payload::default()
        });
        Response::stream_ok(tokio_stream::iter(payloads.map(Ok)))
    }
}

fn main() -> Result<(), Box<dyn std::error::Error + Send + Sync>> {
    let (address, runtime) = address_and_runtime()?;
    let router = Router::new().add_service(Arc::new(Lab));
    runtime.block_on(Server::new(router).serve(address))
}
