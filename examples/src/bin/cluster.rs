//! One consumer, three providers, and four things that go wrong with them.

use std::error::Error;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};
use std::time::Duration;

use penstock_consumer::{CallOptions, Config, Consumer, ServedBy};
use penstock_examples::lab::Lab;
use penstock_examples::lab::v1::{Job, WorkloadStub};
use penstock_provider::{Invocation, Provider, ProviderHandle};
use tokio::task::JoinSet;

const CALLERS: usize = 4;
const CALLS_EACH: usize = 150;
const THREADS: usize = 8;

type Fallible<T> = Result<T, Box<dyn Error>>;

/// A provider whose calls take 2 ms, or 20 ms while it is `slow`.
struct Machine {
    handle: ProviderHandle,
    lab: Arc<Lab>,
    slow: Arc<AtomicBool>,
}

impl Machine {
    async fn start(listen: &str) -> Fallible<Self> {
        let (lab, slow) = (Arc::new(Lab::default()), Arc::new(AtomicBool::new(false)));
        let is_slow = slow.clone();
        let pace = move |call: Invocation<'_>| {
            let millis = if is_slow.load(Ordering::Relaxed) {
                20
            } else {
                2
            };
            std::thread::sleep(Duration::from_millis(millis));
            call.proceed()
        };
        let config = format!("listen = '{listen}'\ndefaults.threads = {THREADS}").parse()?;
        let handle = lab
            .serve(Provider::from_config(config).filter(pace))
            .await?;
        Ok(Self { handle, lab, slow })
    }

    /// Another consumer takes every thread, until the gate `busy` opens.
    async fn fill(&self) -> Fallible<()> {
        let stub = WorkloadStub::new(Consumer::connect(self.handle.address()).await?);
        for _ in 0..THREADS {
            let job = Job {
                gate: "busy".into(),
                ..Job::default()
            };
            stub.work(
                CallOptions::new()
                    .timeout(Duration::from_secs(60))
                    .request(job),
            )
            .on_complete(drop);
        }
        while self.lab.inspection().running.len() < THREADS {
            tokio::time::sleep(Duration::from_millis(5)).await;
        }
        Ok(())
    }
}

#[tokio::main]
async fn main() -> Fallible<()> {
    let a = Machine::start("127.0.0.1:0").await?;
    let b = Machine::start("127.0.0.1:0").await?;
    let c = Machine::start("127.0.0.1:0").await?;
    let addresses = [&a, &b, &c].map(|machine| machine.handle.address().to_owned());

    // Nothing is set but the addresses: `adaptive` balances, and `failover` retries.
    let config = Config::new().address(addresses.join(","));
    let consumer = Consumer::from_config(config).connect().await?;
    let scene = async |name| show(name, &consumer, &addresses).await;

    println!(
        "{:<24}{:>8}{:>8}{:>8}{:>9}{:>8}",
        "calls answered by", "A", "B", "C", "retries", "failed"
    );
    scene("all is well").await;

    a.slow.store(true, Ordering::Relaxed);
    scene("A is 10 times slower").await;
    a.slow.store(false, Ordering::Relaxed);

    b.fill().await?;
    scene("B's pool is full").await;
    b.lab.open_gate("busy")?;

    c.handle.shutdown().await;
    scene("C has shut down").await;

    let _c = Machine::start(&addresses[2]).await?;
    while consumer.providers("lab.v1.Workload").await?.len() < addresses.len() {
        tokio::time::sleep(Duration::from_millis(20)).await;
    }
    scene("C is back").await;
    Ok(())
}

/// Makes a burst of calls, and prints where they went.
async fn show(name: &str, consumer: &Consumer, addresses: &[String; 3]) {
    let retries = || {
        consumer
            .stats()
            .iter()
            .map(|method| method.retries)
            .sum::<u64>()
    };
    let (before, mut callers) = (retries(), JoinSet::new());
    for _ in 0..CALLERS {
        let stub = WorkloadStub::new(consumer);
        callers.spawn(async move {
            let mut answered_by = Vec::new();
            for _ in 0..CALLS_EACH {
                if let Ok(response) = stub.work(Job::default()).await {
                    answered_by.extend(ServedBy::of(&response).map(|by| by.address().to_string()));
                }
            }
            answered_by
        });
    }
    let answered_by = callers.join_all().await.concat();
    let [a, b, c] = addresses
        .each_ref()
        .map(|at| answered_by.iter().filter(|by| *by == at).count());
    let (retries, failed) = (retries() - before, CALLERS * CALLS_EACH - answered_by.len());
    println!("{name:<24}{a:>8}{b:>8}{c:>8}{retries:>9}{failed:>8}");
}
