//! An existing tonic service, moved onto a pool. Only `main` has changed.
//!
//! It listens on 127.0.0.1:50051, or where `PENSTOCK_LISTEN` says. Try:
//!
//! ```sh
//! curl --json '{"content": "one\ntwo"}' http://127.0.0.1:50051/counter.v1.Counter/CountLines
//! ```

use std::thread;
use std::time::Duration;

use penstock_provider::{Model, PoolSettings, Provider, Service, StartError};
use tonic::{Request, Response, Status};

#[allow(unreachable_pub)]
mod proto {
    tonic::include_proto!("counter.v1");

    pub const DESCRIPTOR_SET: &[u8] = tonic::include_file_descriptor_set!("counter.v1");
}
use proto::counter_server::{Counter, CounterServer};
use proto::{Count, Text};

struct SlowCounter;

#[tonic::async_trait]
impl Counter for SlowCounter {
    async fn count_lines(&self, request: Request<Text>) -> Result<Response<Count>, Status> {
        // Stands for a blocking library. Under tonic's server, this would stall an I/O thread.
        thread::sleep(Duration::from_millis(20));
        Ok(Response::new(Count {
            lines: request.get_ref().content.lines().count() as u64,
            thread: thread::current().name().unwrap_or_default().to_owned(),
        }))
    }
}

#[tokio::main]
async fn main() -> Result<(), StartError> {
    tracing_subscriber::fmt().init();
    // In place of `Server::builder().add_service(CounterServer::new(SlowCounter)).serve(address)`.
    let counter = Service::tonic(CounterServer::new(SlowCounter))
        // Optional: it adds reflection, JSON calls and the check of method names.
        .descriptor_set(proto::DESCRIPTOR_SET)
        .pool(PoolSettings::from(Model::Fixed).threads(8).queues(32));
    Provider::new().service(counter).serve().await
}
