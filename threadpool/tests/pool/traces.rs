//! Sequences recorded from the JDK's, Dubbo's and Tomcat's executors.

use std::collections::BTreeMap;

use penstock_threadpool::Spec;
use serde_json::Value;

use crate::support::{Gate, drain, pool, result};

fn number(value: &Value) -> usize {
    value.as_u64().unwrap() as usize
}

fn replay(line: usize, trace: &Value) {
    let mut spec = Spec::builder(trace["threadpool"].as_str().unwrap().parse().unwrap())
        .threads(number(&trace["threads"]))
        .queues(trace["queues"].as_i64().unwrap());
    if let Some(core) = trace.get("corethreads") {
        spec = spec.core_threads(number(core));
    }
    let pool = pool(spec);
    let mut tasks = BTreeMap::new();
    for step in trace["steps"].as_array().unwrap() {
        let place = format!("line {line}: {step}");
        if let Some(id) = step.get("submit") {
            let gate = Gate::default();
            let handle = pool.submit(gate.task());
            assert_eq!(handle.is_ok(), step["accepted"], "{place}");
            tasks.extend(handle.map(|handle| (number(id), (gate, handle))));
        } else {
            let (gate, handle) = tasks.remove(&number(&step["finish"])).unwrap();
            gate.open();
            result(handle).unwrap();
        }
        // The numbers are exact at once; only the threads need time.
        let mut running: Vec<_> = step["running"]
            .as_array()
            .unwrap()
            .iter()
            .map(number)
            .collect();
        running.sort_unstable();
        let stats = pool.stats();
        let expected = (
            running.len(),
            number(&step["queued"]),
            number(&step["threads"]),
        );
        assert_eq!(
            (stats.active, stats.queued, stats.threads),
            expected,
            "{place}"
        );
        running.iter().for_each(|id| tasks[id].0.await_arrivals(1));
        let started = tasks
            .iter()
            .filter(|(_, (gate, _))| gate.arrivals() > 0)
            .map(|(id, _)| *id);
        assert_eq!(started.collect::<Vec<_>>(), running, "{place}");
    }
    tasks.values().for_each(|(gate, _)| gate.open());
    drain(&pool);
}

#[test]
fn every_recorded_sequence_replays() {
    let lines: Vec<_> = include_str!("../admission-traces.jsonl").lines().collect();
    assert_eq!(lines.len(), 30);
    for (index, line) in lines.iter().enumerate() {
        replay(index + 1, &serde_json::from_str(line).unwrap());
    }
}
