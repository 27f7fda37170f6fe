//! CPU time for a call, on the thread that runs the callers and their connection.

use penstock_consumer::Consumer;
use penstock_examples::lab::plain::workload_client::WorkloadClient;
use penstock_examples::lab::v1::{Payload, WorkloadStub};
use penstock_proto::bytes::Bytes;
use penstock_proto::{Response, Status};
use tokio::task::JoinSet;
use tonic::transport::Endpoint;

use crate::{Bench, Fallible, median, provider};

/// Callers, and calls for each.
const LOADS: [(usize, usize); 2] = [(1, 5000), (64, 800)];

pub(crate) async fn run(bench: &Bench) -> Fallible<()> {
    let provider = bench.serve(provider("127.0.0.1:0")).await?;
    let stub = WorkloadStub::new(Consumer::connect(provider.address()).await?);
    let channel = Endpoint::from_shared(format!("http://{}", provider.address()))?;
    let client = WorkloadClient::new(channel.connect().await?);

    println!("64-byte echo on one connection; only the stub has a deadline, balancing and retries");
    println!(
        "{:<10}{:>10}{:>10}{:>16}",
        "callers", "stub µs", "tonic µs", "stub / tonic"
    );
    for load in LOADS {
        let mut rounds = Vec::new();
        for _ in 0..bench.rounds {
            let ours = measure(load, || {
                let stub = stub.clone();
                async move |message| stub.echo(message).await
            });
            let ours = ours.await?;
            let tonic = measure(load, || {
                let mut client = client.clone();
                async move |message| client.echo(message).await
            });
            rounds.push((ours, tonic.await?));
        }
        let column = |figure: fn(&(f64, f64)) -> f64| median(rounds.iter().map(figure));
        let (ours, tonic, ratio) = (column(|r| r.0), column(|r| r.1), column(|r| r.0 / r.1));
        println!("{:<10}{ours:>10.1}{tonic:>10.1}{ratio:>16.2}", load.0);
    }
    Ok(())
}

/// Microseconds for a call.
async fn measure<C>((callers, calls): (usize, usize), caller: impl Fn() -> C) -> Fallible<f64>
where
    C: AsyncFnMut(Payload) -> Result<Response<Payload>, Status> + 'static,
{
    let (started, mut tasks) = (thread_cpu_nanos()?, JoinSet::new());
    let local = tokio::task::LocalSet::new();
    for _ in 0..callers {
        let mut call = caller();
        let calling = async move {
            for sequence in 0..calls as u64 {
                let data = Bytes::from_static(&[7; 64]);
                assert_eq!(
                    call(Payload { data, sequence }).await?.get_ref().sequence,
                    sequence
                );
            }
            Ok::<_, Status>(())
        };
        tasks.spawn_local_on(calling, &local);
    }
    local
        .run_until(tasks.join_all())
        .await
        .into_iter()
        .collect::<Result<(), _>>()?;
    Ok((thread_cpu_nanos()? - started) / 1e3 / (callers * calls) as f64)
}

fn thread_cpu_nanos() -> Fallible<f64> {
    let path = "/proc/thread-self/schedstat";
    let text = std::fs::read_to_string(path).map_err(|e| format!("cannot read {path}: {e}"))?;
    Ok(text.split(' ').next().unwrap_or_default().parse()?)
}
