//! The lab: calls that block, spin, stream or fail on request, for trying thread models.

pub mod echo;
mod gates;
mod handlers;
mod resource;

use std::sync::Arc;
use std::time::{Duration, Instant};

use penstock_proto::{Request, Response, Status};
use penstock_provider::codegen::ServiceBuilder;
use penstock_provider::{
    Model, PoolSettings, Provider, ProviderHandle, Service, StartError, StreamHandler,
};
use penstock_threadpool::ScheduledPool;

mod generated {
    penstock_proto::include_protos!("lab");
}

pub use generated::lab::v1;
pub use handlers::Lab;

/// Plain tonic clients and servers for the same messages, to compare with and test against.
#[allow(missing_docs)]
pub mod plain {
    tonic::include_proto!("lab.v1");

    /// The encoded descriptors of `lab.proto`.
    pub const DESCRIPTOR_SET: &[u8] = tonic::include_file_descriptor_set!("lab.v1");
}

/// What an async handler sleeps on.
#[derive(Clone, Copy, Debug)]
pub enum Timer {
    /// A [`ScheduledPool`], which is as exact as the system's sleep.
    Exact,
    /// tokio's, which counts whole milliseconds, and makes about two of one.
    Tokio,
}

impl Lab {
    /// The `Workload` service, with no pool settings of its own.
    pub fn workload(self: &Arc<Self>) -> Service {
        v1::WorkloadService::from_arc(Arc::clone(self))
    }

    /// `Upload` and `Chat` alone, handled message by message.
    pub fn workload_by_message(self: &Arc<Self>) -> Service {
        ServiceBuilder::new(&v1::WORKLOAD_SERVICE, Arc::new(self.clone()))
            .client_streaming_per_message(index("Upload"), |lab, _| Ok(lab.upload_by_message()))
            .bidi_streaming_per_message::<v1::Payload, _>(index("Chat"), |_, _, replies| {
                Ok(StreamHandler::new(
                    replies,
                    |replies, payload| replies.send(payload),
                    |_| Ok(()),
                ))
            })
            .build()
    }

    /// `Work` alone, with an async handler that only sleeps, and holds no thread meanwhile.
    pub fn workload_async(timer: Timer) -> Service {
        let work = |timer: Arc<Option<ScheduledPool>>, job: Request<v1::Job>| async move {
            let began = Instant::now();
            let delay = Duration::from_micros(job.get_ref().sleep_us.into());
            match &*timer {
                Some(timer) => (timer.schedule(delay, || ()))
                    .map_err(|error| Status::unavailable(error.to_string()))?
                    .await
                    .map_err(|error| Status::internal(error.to_string()))?,
                None => tokio::time::sleep(delay).await,
            }
            let (thread, run_us) = ("task".to_owned(), began.elapsed().as_micros() as u64);
            Ok(Response::new(v1::Done { thread, run_us }))
        };
        let scheduler = || ScheduledPool::with_threads(1).expect("one thread is a valid size");
        let timer = matches!(timer, Timer::Exact).then(scheduler);
        ServiceBuilder::new(&v1::WORKLOAD_SERVICE, Arc::new(timer))
            .async_unary(index("Work"), work)
            .build()
    }

    /// The `Control` service, on a pool that `[defaults]` cannot starve or make it share.
    pub fn control(self: &Arc<Self>) -> Service {
        let pool = PoolSettings::from(Model::Eager).corethreads(0).threads(4);
        v1::ControlService::from_arc(Arc::clone(self)).pool(pool.queues(1024))
    }

    /// Adds both services to `provider`, and starts it.
    pub async fn serve(self: &Arc<Self>, provider: Provider) -> Result<ProviderHandle, StartError> {
        let provider = provider.service(self.workload()).service(self.control());
        let handle = provider.start().await?;
        if let Some(pool) = handle.pool_of(v1::WORKLOAD_SERVICE.name(), "Work") {
            self.pool.get_or_init(|| pool.clone());
        }
        Ok(handle)
    }
}

fn index(method: &str) -> usize {
    let mut methods = v1::WORKLOAD_SERVICE.methods().iter();
    methods
        .position(|it| it.name() == method)
        .expect("in lab.proto")
}
