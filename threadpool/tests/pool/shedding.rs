//! Adaptive shedding and the simulation, on a virtual clock.

use std::time::Duration;

use penstock_threadpool::{
    Model, RejectReason, Shed,
    simulation::{Arrival, Fate, Prediction, Simulation},
};

use crate::support::*;

const RUN: Duration = Duration::from_millis(20);
const DEADLINE: Duration = Duration::from_millis(200);
const SECONDS: f64 = 10.0;

fn exponential(rng: &mut fastrand::Rng, mean: Duration) -> Duration {
    mean.mul_f64(-(1.0 - rng.f64()).ln())
}

/// Poisson arrivals at `load` times what the threads can serve.
fn workload(threads: usize, load: f64, seconds: f64, varied: bool) -> Vec<Arrival> {
    let (mut rng, mut at) = (fastrand::Rng::with_seed(7), Duration::ZERO);
    let arrivals = std::iter::repeat_with(|| {
        at += exponential(&mut rng, RUN.div_f64(load * threads as f64));
        Arrival::new(
            at,
            if varied {
                exponential(&mut rng, RUN)
            } else {
                RUN
            },
        )
    });
    arrivals
        .take_while(|arrival| arrival.at.as_secs_f64() < seconds)
        .collect()
}

fn deep_queue(threads: usize, shed: Shed) -> Simulation {
    Simulation::new(
        fixed(threads, 100_000)
            .to_builder()
            .shed(shed)
            .build()
            .unwrap(),
    )
}

fn goodput(prediction: &Prediction, threads: usize) -> f64 {
    prediction.served() as f64 * RUN.as_secs_f64() / (SECONDS * threads as f64)
}

#[test]
fn under_overload_nine_tenths_of_capacity_is_answered_in_time() {
    for (threads, load, varied) in [
        (1, 3.0, false),
        (8, 1.0, false),
        (8, 3.0, false),
        (8, 10.0, false),
        (8, 10.0, true),
        (32, 3.0, true),
    ] {
        let arrivals = workload(threads, load, SECONDS, varied);
        let prediction = deep_queue(threads, Shed::Adaptive)
            .timeout(DEADLINE)
            .run(arrivals);
        let case = format!(
            "{threads} threads at {load}x: {}",
            goodput(&prediction, threads)
        );
        assert!(goodput(&prediction, threads) >= 0.9, "{case}");
        assert!(
            prediction.timeout_rate() < 0.02,
            "the rest is refused early; {case}"
        );
        if !varied {
            assert!(
                prediction.latency(0.9).unwrap() < ms(175),
                "time is left for the reply; {case}"
            );
        }
    }
}

#[test]
fn plain_fifo_collapses_under_the_same_overload() {
    let prediction = deep_queue(8, Shed::Off)
        .timeout(DEADLINE)
        .run(workload(8, 3.0, SECONDS, false));
    assert!(goodput(&prediction, 8) < 0.1);
    assert_eq!(prediction.refusal_rate(), 0.0);
}

#[test]
fn a_short_burst_is_absorbed() {
    let bursts = (0..5).flat_map(|second| [Arrival::new(ms(second * 1000), RUN); 64]);
    let simulation = deep_queue(8, Shed::Adaptive);
    assert_eq!(simulation.run(bursts.clone()).served(), 320);
    assert_eq!(simulation.timeout(DEADLINE).run(bursts).served(), 320);
}

#[test]
fn a_standing_queue_is_kept_if_its_tasks_have_the_time() {
    let prediction = deep_queue(8, Shed::Adaptive)
        .timeout(ms(60_000))
        .run(workload(8, 3.0, 2.0, false));
    assert_eq!(prediction.served(), prediction.fates().len());
}

#[test]
fn without_deadlines_a_standing_queue_is_kept_short() {
    let prediction = deep_queue(8, Shed::Adaptive).run(workload(8, 3.0, SECONDS, false));
    assert!(goodput(&prediction, 8) >= 0.99);
    assert!(
        prediction.latency(0.9).unwrap() <= ms(140) && prediction.latency(1.0).unwrap() <= ms(220)
    );
}

#[test]
fn shedding_stops_when_the_overload_does() {
    let flood = workload(8, 10.0, 1.0, false);
    let calm = workload(8, 0.6, 3.0, false)
        .into_iter()
        .map(|it| Arrival::new(it.at + ms(1300), RUN));
    let prediction = deep_queue(8, Shed::Adaptive)
        .timeout(DEADLINE)
        .run(flood.iter().copied().chain(calm));
    assert!(
        prediction.fates()[flood.len()..]
            .iter()
            .all(|fate| matches!(fate, Fate::Served { .. }))
    );
}

#[test]
fn a_real_pool_sheds_from_its_queue_and_on_arrival() {
    let pool = pool(fixed(1, -1).to_builder().shed(Shed::Adaptive));
    result(pool.submit(|| std::thread::sleep(ms(5))).unwrap()).unwrap();
    let (pool, gate) = held(pool);
    let first = pool.submit(|| ()).unwrap();
    let mut refusal = None;
    eventually(|| {
        refusal = pool
            .execute(|| ())
            .err()
            .map(|rejected| rejected.reason())
            .or(refusal);
        refusal.is_some() && first.is_finished()
    });
    assert_eq!(refusal, Some(RejectReason::Shed));
    assert!(matches!(
        first.wait(),
        Err(penstock_threadpool::TaskError::Shed)
    ));
    gate.open();
    assert_eq!(drain(&pool).rejected, 0);
}

#[test]
fn the_simulation_agrees_with_erlangs_loss_formula() {
    let (threads, offered) = (8, 6.0);
    let loss = (1..=threads).fold(1.0, |loss, n| offered * loss / (n as f64 + offered * loss));
    let arrivals = workload(threads, offered / threads as f64, 200.0, true);
    let prediction = Simulation::new(fixed(threads, 0)).run(arrivals);
    assert!(
        (prediction.refusal_rate() - loss).abs() < 0.005,
        "{} and {loss}",
        prediction.refusal_rate()
    );
}

#[test]
fn the_simulation_gives_each_tasks_fate_in_the_order_given() {
    let arrivals =
        [(3, 1), (0, 30), (1, 15), (2, 1), (4, 1)].map(|(at, run)| Arrival::new(ms(at), ms(run)));
    let simulation = Simulation::new(fixed(1, 3)).timeout(ms(40));
    let fates = |simulation: &Simulation| {
        let name = |fate: &Fate| match fate {
            Fate::Served { wait, latency, .. } => format!("{wait:?} to {latency:?}"),
            other => format!("{other:?}"),
        };
        Vec::from_iter(simulation.run(arrivals).fates().iter().map(name))
    };
    assert_eq!(
        fates(&simulation),
        ["Expired", "0ns to 30ms", "Late", "Expired", "Rejected"]
    );
    let queued = "28ms to 29ms";
    assert_eq!(
        fates(&simulation.discard_oldest()),
        [queued, "0ns to 30ms", "Discarded", queued, queued]
    );
    assert_eq!(Simulation::new(fixed(1, 0)).run([]).latency(0.5), None);
}

#[test]
fn only_models_that_shrink_retire_threads() {
    for (model, left) in [
        (Model::Cached, 2),
        (Model::Eager, 2),
        (Model::Tomcat, 2),
        (Model::Limited, 8),
    ] {
        let burst = [Arrival::new(ms(0), RUN); 8];
        let trickle = (1..700).map(|tick| Arrival::new(ms(tick * 100), RUN));
        let spec = sizes(model, 2, 8, 0).build().unwrap();
        let stats = *Simulation::new(spec)
            .run(burst.into_iter().chain(trickle))
            .stats();
        assert_eq!((stats.largest, stats.threads), (8, left), "{model}");
    }
}
