//! The default balancer's time for a pick, among providers that are connected and have had calls.

use std::hint::black_box;
use std::sync::Arc;
use std::time::{Duration, Instant};

use parking_lot::Mutex;
use penstock_consumer::registry::{Address, List};
use penstock_consumer::{
    Adaptive, CallOptions, CallSettings, Candidate, Candidates, Config, Consumer, LoadBalancer,
};
use penstock_examples::lab::v1::{Payload, WORKLOAD_SERVICE, WorkloadStub};

use crate::{Bench, Fallible, median, provider};

const SIZES: [usize; 3] = [10, 100, 1000];
const WARMING_CALLS: usize = 5000;
const PICKS: u32 = 1_000_000;

/// `adaptive`, which for a call with a hash key picks many times and notes the nanoseconds of one.
struct Timed(Adaptive, Arc<Mutex<f64>>);

impl LoadBalancer for Timed {
    fn pick<'a>(&self, candidates: &Candidates<'a>) -> &'a Candidate {
        if candidates.hash_key().is_some() {
            let started = Instant::now();
            for _ in 0..PICKS {
                black_box(self.0.pick(black_box(candidates)));
            }
            *self.1.lock() = started.elapsed().as_secs_f64() * 1e9 / f64::from(PICKS);
        }
        self.0.pick(candidates)
    }
}

pub(crate) async fn run(bench: &Bench) -> Fallible<()> {
    // To a consumer, each link to the one socket is another provider.
    let folder = tempfile::tempdir()?;
    let socket = folder.path().join("lab.sock");
    let _provider = bench
        .serve(provider(&format!("unix:{}", socket.display())))
        .await?;
    let mut addresses = Vec::new();
    for number in 0..SIZES[2] {
        let link = folder.path().join(number.to_string());
        std::fs::hard_link(&socket, &link)?;
        addresses.push(Address::Unix(link));
    }

    let (list, nanos) = (List::new(addresses[..1].to_vec()), Arc::default());
    let config = Config::new().defaults(CallSettings::new().loadbalance("timed"));
    let timed = Timed(Adaptive::default(), Arc::clone(&nanos));
    let builder = Consumer::from_config(config).discovery(list.clone());
    let consumer = builder.load_balancer("timed", timed).connect().await?;
    let stub = WorkloadStub::new(&consumer);
    let mut results = SIZES.map(|_| Vec::new());
    for _ in 0..bench.rounds {
        for (&size, rounds) in SIZES.iter().zip(&mut results) {
            list.set(addresses[..size].to_vec());
            until_ready(&consumer, size).await?;
            for _ in 0..WARMING_CALLS {
                stub.echo(Payload::default()).await?;
            }
            stub.echo(CallOptions::new().hash_key("").request(Payload::default()))
                .await?;
            rounds.push(*nanos.lock());
        }
    }

    println!("{:<10}{:>12}{:>14}", "providers", "ns a pick", "against 10");
    for (size, rounds) in SIZES.iter().zip(&results) {
        let ratio = median(rounds.iter().zip(&results[0]).map(|(ours, ten)| ours / ten));
        println!(
            "{size:<10}{:>12.0}{ratio:>14.2}",
            median(rounds.iter().copied())
        );
    }
    Ok(())
}

async fn until_ready(consumer: &Consumer, size: usize) -> Fallible<()> {
    let give_up = Instant::now() + Duration::from_secs(20);
    while consumer.providers(WORKLOAD_SERVICE.name()).await?.len() != size {
        if Instant::now() > give_up {
            return Err(format!("{size} providers did not connect; raise `ulimit -n`").into());
        }
        tokio::time::sleep(Duration::from_millis(10)).await;
    }
    Ok(())
}
