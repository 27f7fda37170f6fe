//! Latency when one provider of three is slow.

use std::time::{Duration, Instant};

use penstock_consumer::{CallSettings, Config, Consumer};
use penstock_examples::lab::v1::{Payload, WorkloadStub};
use penstock_proto::Status;
use tokio::task::JoinSet;

use crate::{Bench, Fallible, median, provider, quantile};

const HANDLER_MILLIS: [u64; 3] = [2, 2, 20];
const BALANCERS: [&str; 5] = [
    "random",
    "roundrobin",
    "leastactive",
    "shortestresponse",
    "adaptive",
];
const CALLERS: usize = 16;
const CALLS_EACH: usize = 250;

pub(crate) async fn run(bench: &Bench) -> Fallible<()> {
    let (mut config, mut providers) = (Config::new(), Vec::new());
    for millis in HANDLER_MILLIS {
        let paced = provider("127.0.0.1:0").filter(move |call| {
            std::thread::sleep(Duration::from_millis(millis));
            call.proceed()
        });
        let handle = bench.serve(paced).await?;
        config = config.address(handle.address());
        providers.push(handle);
    }
    let mut results = BALANCERS.map(|_| Vec::new());
    for _ in 0..bench.rounds {
        for (balancer, rounds) in BALANCERS.iter().zip(&mut results) {
            let config = config
                .clone()
                .defaults(CallSettings::new().loadbalance(*balancer));
            rounds.push(latencies(Consumer::from_config(config).connect().await?).await?);
        }
    }

    println!("Handlers of {HANDLER_MILLIS:?} ms; {CALLERS} callers, {CALLS_EACH} calls each");
    println!(
        "{:<18}{:>9}{:>9}{:>18}",
        "balancer", "p50 ms", "p99 ms", "p99 / random's"
    );
    let at = |round: &Vec<f64>, fraction| quantile(round.iter().copied(), fraction);
    for (balancer, rounds) in BALANCERS.iter().zip(&results) {
        let [p50, p99] = [0.5, 0.99].map(|q| median(rounds.iter().map(|round| at(round, q))));
        let pairs = rounds.iter().zip(&results[0]);
        let ratio = median(pairs.map(|(round, random)| at(round, 0.99) / at(random, 0.99)));
        println!("{balancer:<18}{p50:>9.1}{p99:>9.1}{ratio:>18.2}");
    }
    Ok(())
}

/// In milliseconds. The consumer is new, so the calls that it learns from are among them.
async fn latencies(consumer: Consumer) -> Result<Vec<f64>, Status> {
    let mut callers = JoinSet::new();
    for _ in 0..CALLERS {
        let stub = WorkloadStub::new(&consumer);
        callers.spawn(async move {
            let mut latencies = Vec::new();
            for _ in 0..CALLS_EACH {
                let started = Instant::now();
                stub.echo(Payload::default()).await?;
                latencies.push(started.elapsed().as_secs_f64() * 1e3);
            }
            Ok(latencies)
        });
    }
    let all: Result<Vec<_>, Status> = callers.join_all().await.into_iter().collect();
    Ok(all?.concat())
}
