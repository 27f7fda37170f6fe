//! The lab on tonic: `bench-tonic ADDRESS THREADS [spawn_blocking]`.

use std::pin::Pin;

use bench_work::{address_and_runtime, work};
use lab::control_server::{Control, ControlServer};
use lab::workload_server::{Workload, WorkloadServer};
use lab::{Batch, Done, Gate, Job, Opened, Payload};
use prost::bytes::Bytes;
use tokio::sync::mpsc;
use tokio::task::spawn_blocking;
use tokio_stream::Stream;
use tokio_stream::wrappers::ReceiverStream;
use tonic::transport::Server;
use tonic::{Request, Response, Status};

mod lab {
    tonic::include_proto!("lab.v1");
}

/// Payloads that a blocking sender may be ahead of the connection.
const STREAM_BUFFER: usize = 128;

/// Where the handlers run.
#[derive(Clone, Copy)]
enum Lab {
    NoPool,
    SpawnBlocking,
}

impl Lab {
    async fn run<T: Send + 'static>(
        self,
        handler: impl FnOnce() -> T + Send + 'static,
    ) -> Result<Response<T>, Status> {
        match self {
            Self::NoPool => Ok(Response::new(handler())),
            Self::SpawnBlocking => spawn_blocking(handler)
                .await
                .map(Response::new)
                .map_err(|error| Status::internal(error.to_string())),
        }
    }
}

#[tonic::async_trait]
impl Workload for Lab {
    type DownloadStream = Pin<Box<dyn Stream<Item = Result<Payload, Status>> + Send>>;

    async fn echo(&self, request: Request<Payload>) -> Result<Response<Payload>, Status> {
        let payload = request.into_inner();
        self.run(move || payload).await
    }

    async fn work(&self, request: Request<Job>) -> Result<Response<Done>, Status> {
        let job = request.into_inner();
        self.run(move || Done {
            thread: work(job.sleep_us, job.spin_us),
        })
        .await
    }

    async fn download(
        &self,
        request: Request<Batch>,
    ) -> Result<Response<Self::DownloadStream>, Status> {
        let batch = request.into_inner();
        let data = Bytes::from(vec![0; batch.size as usize]);
        let mut payloads = (1..=batch.count).map(move |sequence| {
            let data = data.clone();
            Ok(Payload { data, sequence })
        });
        Ok(Response::new(match self {
            Self::NoPool => Box::pin(tokio_stream::iter(payloads)),
            Self::SpawnBlocking => {
                let (sender, receiver) = mpsc::channel(STREAM_BUFFER);
                spawn_blocking(move || payloads.all(|item| sender.blocking_send(item).is_ok()));
                Box::pin(ReceiverStream::new(receiver))
            }
        }))
    }
}

#[tonic::async_trait]
impl Control for Lab {
    async fn open(&self, _: Request<Gate>) -> Result<Response<Opened>, Status> {
        self.run(|| Opened {}).await
    }
}

fn main() -> Result<(), Box<dyn std::error::Error>> {
    let (address, runtime) = address_and_runtime()?;
    let lab = match std::env::args().nth(3).as_deref() {
        None => Lab::NoPool,
        Some("spawn_blocking") => Lab::SpawnBlocking,
        Some(other) => return Err(format!("expected `spawn_blocking`, not `{other}`").into()),
    };
    let server = Server::builder()
        .add_service(WorkloadServer::new(lab))
        .add_service(ControlServer::new(lab))
        .serve(address);
    Ok(runtime.block_on(server)?)
}
