//! Threads' names, hooks, priority, retirement and renewal.

use std::time::Instant;

use penstock_threadpool::{Model, Outcome, Pool, TaskError};

use crate::support::*;

#[test]
fn any_text_makes_a_thread_name() {
    let pool = Pool::builder(Model::Single)
        .thread_name("a\0b\né")
        .build()
        .unwrap();
    assert_eq!(
        result(pool.submit(thread_name).unwrap()).unwrap(),
        "a_b_é-1"
    );
}

#[test]
fn the_stack_size_applies() {
    let pool = Pool::builder(Model::Single)
        .stack_size(64 << 20)
        .build()
        .unwrap();
    let deep = pool.submit(|| std::hint::black_box(&[std::hint::black_box(1u8); 8 << 20]).len());
    assert_eq!(result(deep.unwrap()).unwrap(), 8 << 20);
}

#[test]
#[cfg(target_os = "linux")]
fn the_priority_applies_to_the_pools_threads_alone() {
    let nice = || rustix::process::getpriority_process(Some(rustix::thread::gettid())).unwrap();
    let before = nice();
    let pool = Pool::builder(Model::Single).nice(19).build().unwrap();
    assert_eq!(
        (result(pool.submit(nice).unwrap()).unwrap(), nice()),
        (19, before)
    );
    assert!(
        Pool::builder(Model::Single)
            .nice(20)
            .build()
            .unwrap_err()
            .to_string()
            .contains("`nice`")
    );
}

#[test]
fn hooks_run_in_order_on_the_worker() {
    let log = Log::new();
    let note = |what: &'static str| {
        let log = log.clone();
        move || log.push(format!("{what} {}", thread_name()))
    };
    let before = note("before");
    let (fine, failed) = (note("after"), note("after a panic"));
    let pool = Pool::builder(Model::Single)
        .name("p")
        .on_thread_start(note("start"))
        .on_thread_stop(note("stop"))
        .before_task(move |_| before())
        .after_task(move |_, outcome| {
            if let Outcome::Panicked(_) = outcome {
                failed()
            } else {
                fine()
            }
        })
        .build()
        .unwrap();
    pool.execute(note("task")).unwrap();
    pool.execute(|| panic!("seen by the hook")).unwrap();
    drain(&pool);
    let expected = [
        "start",
        "before",
        "task",
        "after",
        "before",
        "after a panic",
        "stop",
    ];
    assert_eq!(log.entries(), expected.map(|what| format!("{what} p-1")));
}

#[test]
fn panicking_hooks_cost_no_thread() {
    let builder = || {
        Pool::builder(Model::Single)
            .on_thread_start(|| panic!())
            .on_thread_stop(|| panic!())
    };
    let pool = builder().after_task(|_, _| panic!()).build().unwrap();
    result(pool.submit(|| ()).unwrap()).unwrap();
    drain(&pool);
    let pool = builder().before_task(|_| panic!()).build().unwrap();
    assert!(matches!(
        result(pool.submit(|| ()).unwrap()),
        Err(TaskError::Panicked(_))
    ));
    drain(&pool);
}

#[test]
fn slow_start_hooks_run_side_by_side() {
    let gate = Gate::default();
    let hook = gate.clone();
    let pool = Pool::builder(Model::Cached)
        .on_thread_start(move || hook.pass())
        .build()
        .unwrap();
    (0..8).for_each(|_| pool.execute(|| ()).unwrap());
    gate.await_arrivals(8);
    gate.open();
    assert_eq!(drain(&pool).completed, 8);
}

#[test]
fn tomcat_starts_its_spare_threads_and_others_do_when_asked() {
    let tomcat = Pool::builder(Model::Tomcat).build().unwrap();
    assert_eq!(
        (tomcat.stats().threads, tomcat.prestart().unwrap()),
        (25, 0)
    );
    assert_eq!(drain(&tomcat).threads_started, 25);
    let pool = fixed_pool(3, 0);
    pool.execute(|| ()).unwrap();
    assert_eq!((pool.prestart().unwrap(), pool.stats().threads), (2, 3));
}

#[test]
fn a_pool_shrinks_after_a_burst_while_light_traffic_goes_on() {
    for model in [Model::Cached, Model::Eager, Model::Tomcat] {
        let (pool, gate) = (
            pool(sizes(model, 3, 17, 0).keep_alive(ms(50))),
            Gate::default(),
        );
        gate.fill(&pool, 16);
        gate.await_arrivals(16);
        gate.open();
        eventually(|| {
            result(pool.submit(|| ()).unwrap()).unwrap();
            pool.stats().threads == 3
        });
    }
}

#[test]
fn core_threads_retire_if_they_may() {
    let pool = pool(
        fixed(2, 0)
            .to_builder()
            .core_timeout(true)
            .keep_alive(ms(1)),
    );
    pool.prestart().unwrap();
    eventually(|| pool.stats().threads == 0);
    result(pool.submit(|| ()).unwrap()).unwrap();
}

#[test]
fn a_thread_that_is_slow_to_leave_neither_blocks_its_successor_nor_adds_capacity() {
    let leaving = Gate::default();
    let hook = leaving.clone();
    let spec = sizes(Model::Cached, 0, 1, 0)
        .keep_alive(ms(0))
        .build()
        .unwrap();
    let pool = Pool::builder(spec)
        .on_thread_stop(move || hook.pass())
        .build()
        .unwrap();
    pool.execute(|| ()).unwrap();
    leaving.await_arrivals(1);
    let (pool, gate) = held(pool);
    assert!(pool.execute(|| ()).is_err());
    gate.open();
    leaving.open();
    drain(&pool);
}

#[test]
fn renewal_replaces_each_thread_once_and_one_at_a_time() {
    let stopped = Log::new();
    let log = stopped.clone();
    let pool = Pool::builder(sizes(Model::Tomcat, 3, 3, -1).build().unwrap())
        .renewal_delay(ms(20))
        .on_thread_stop(move || log.push(thread_name()))
        .build()
        .unwrap();
    let start = Instant::now();
    pool.renew_threads();
    eventually(|| stopped.entries().len() == 3 && pool.stats().threads_started == 6);
    assert!(start.elapsed() >= ms(40));
    let mut names = stopped.entries();
    names.sort();
    assert_eq!(names, ["pool-1", "pool-2", "pool-3"]);
    assert_eq!(pool.stats().threads, 3);
    assert_eq!(drain(&pool).threads_started, 6);
}

#[test]
fn a_hook_learns_which_task_it_is_for() {
    let (seen, labels) = std::sync::mpsc::channel();
    let pool = Pool::builder(Model::Single)
        .before_task(move |task| seen.send(task.label().unwrap().task()).unwrap())
        .build()
        .unwrap();
    let options = penstock_threadpool::TaskOptions::new().label("export");
    pool.submit_with(options, || ()).unwrap().wait().unwrap();
    assert_eq!(labels.recv().unwrap(), "export");
}
