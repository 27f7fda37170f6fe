//! The lab on volo-grpc: `bench-volo ADDRESS THREADS`. Only `Work` leaves the I/O threads.

use bench_work::{address_and_runtime, work};
use generated::volo_gen::lab::v1::{Batch, Done, Job, Payload, Workload, WorkloadServer};
use pilota::Bytes;
use tokio::task::spawn_blocking;
use volo::net::Address;
use volo_grpc::server::layer::timeout::TimeoutLayer;
use volo_grpc::server::{Server, ServiceBuilder};
use volo_grpc::{BoxStream, Request, Response, Status};

mod generated {
    include!(concat!(env!("OUT_DIR"), "/volo_gen.rs"));
}

struct Lab;

impl Workload for Lab {
    async fn echo(&self, request: Request<Payload>) -> Result<Response<Payload>, Status> {
        Ok(Response::new(request.into_inner()))
    }

    async fn work(&self, request: Request<Job>) -> Result<Response<Done>, Status> {
        let job = request.into_inner();
        let thread = spawn_blocking(move || work(job.sleep_us, job.spin_us))
            .await
            .map_err(|error| Status::internal(error.to_string()))?
            .into();
        Ok(Response::new(Done { thread }))
    }

    async fn download(
        &self,
        request: Request<Batch>,
    ) -> Result<Response<BoxStream<'static, Result<Payload, Status>>>, Status> {
        let batch = request.into_inner();
        let data = Bytes::from(vec![0; batch.size as usize]);
        let payloads = (1..=batch.count).map(move |sequence| {
            let data = data.clone();
            Payload { data, sequence }
        });
        let replies = tokio_stream::iter(payloads.map(Ok));
        Ok(Response::new(Box::pin(replies)))
    }
}

fn main() -> Result<(), Box<dyn std::error::Error + Send + Sync>> {
    let (address, runtime) = address_and_runtime()?;
    let workload = ServiceBuilder::new(WorkloadServer::new(Lab)).build();
    // Without the layer, volo's server ignores `grpc-timeout`.
    let server = Server::new()
        .layer(TimeoutLayer::new())
        .add_service(workload);
    runtime.block_on(server.run(Address::from(address)))
}
