//! Stacks of threads that are really stuck.

use std::hint::black_box;
use std::io::{self, Read, Write};
use std::net::{TcpListener, TcpStream};
use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::{Arc, Barrier};
use std::time::{Duration, Instant};

use penstock_tests::LabProvider;
use serde_json::Value;

use crate::client::Admin;
use crate::{WORKLOAD, config, gated, pool};

/// The functions of the group that has this many threads, the innermost first.
fn functions(dump: &Value, threads: usize) -> Vec<&str> {
    let mut groups = dump["groups"].as_array().into_iter().flatten();
    let group = groups.find(|it| it["busy"].as_array().unwrap().len() == threads);
    let frames = group
        .into_iter()
        .flat_map(|it| it["frames"].as_array().unwrap());
    frames.map(|it| it["function"].as_str().unwrap()).collect()
}

fn shows(dump: &Value, threads: usize, function: &str) -> bool {
    functions(dump, threads)
        .iter()
        .any(|it| it.contains(function))
}

/// With a time-out, a read fails with `EINTR` after any signal handler, and after `ptrace`.
#[inline(never)]
fn wait_for_the_database(mut socket: TcpStream) -> io::Result<usize> {
    socket.set_read_timeout(Some(Duration::from_secs(600)))?;
    black_box(socket.read(&mut [0]))
}

/// Leaves return addresses on the stack, which the next call's locals then cover.
#[inline(never)]
fn has_returned(depth: usize) -> usize {
    black_box(if depth == 0 {
        0
    } else {
        has_returned(depth - 1) + 1
    })
}

#[inline(never)]
fn wait_for_the_others(barrier: &Barrier) {
    has_returned(100);
    black_box(barrier.wait());
}

#[tokio::test]
async fn stuck_threads_are_grouped_by_place_and_feel_nothing() {
    let provider = LabProvider::start(&config("")).await;
    let (admin, pool) = (Admin::of(&provider.handle), pool(&provider));
    let database = TcpListener::bind("127.0.0.1:0").unwrap();
    let reads = [(); 2].map(|()| {
        let socket = TcpStream::connect(database.local_addr().unwrap()).unwrap();
        pool.submit(move || wait_for_the_database(socket)).unwrap()
    });
    let barrier = Arc::new(Barrier::new(4));
    let _waits = [(); 3].map(|()| {
        let barrier = barrier.clone();
        pool.submit(move || wait_for_the_others(&barrier)).unwrap()
    });
    let is_over = Arc::new(AtomicBool::new(false));
    let flag = is_over.clone();
    let _spin = pool.submit(move || while !flag.load(Ordering::Relaxed) {});

    let has_settled = |it: &Value| {
        shows(it, 3, "wait_for_the_others")
            && shows(it, 2, "wait_for_the_database")
            && it["groups"].as_array().unwrap().len() >= 3
    };
    let dump = admin.until("/api/stacks", has_settled).await;
    is_over.store(true, Ordering::Relaxed);
    barrier.wait();
    let groups = dump["groups"].as_array().unwrap();
    assert_eq!((groups.len(), &groups[0]["pool"]), (3, &WORKLOAD.into()));
    assert!(
        groups[0]["note"].is_null() && groups[1]["note"].is_null(),
        "{dump:#}"
    );
    assert!(groups[2]["note"].as_str().unwrap().contains("not blocked"));
    assert!(!shows(&dump, 3, "has_returned"), "{dump:#}");
    let outermost = functions(&dump, 3).pop().unwrap();
    assert!(outermost.starts_with("penstock_threadpool::"), "{dump:#}");

    for _ in &reads {
        database.accept().unwrap().0.write_all(b"!").unwrap();
    }
    for read in reads {
        assert_eq!(read.await.unwrap().unwrap(), 1);
    }
}

#[tokio::test]
async fn requests_in_a_row_share_a_dump_and_follow_the_rules_of_access() {
    let provider = LabProvider::start(&config("")).await;
    let mut admin = Admin::of(&provider.handle);
    let (began, mut times) = (Instant::now(), Vec::new());
    for _ in 0..20 {
        times.push(admin.get("/api/stacks").await["unix_ms"].as_u64().unwrap());
    }
    times.dedup();
    assert!(
        times.len() as u64 <= began.elapsed().as_secs() + 1,
        "{times:?}"
    );

    assert_eq!(admin.status("GET", "/api/stacks/none", "").await, 404);
    admin.headers = "Host: elsewhere.example\r\n".to_owned();
    assert_eq!(admin.status("GET", "/api/stacks", "").await, 403);
}

#[tokio::test]
async fn an_exhaustion_report_has_stacks_if_they_are_asked_for() {
    let keys = config("threadpool = 'fixed'\nthreads = 2");
    let provider = LabProvider::start(&format!("admin.report_stacks = true\n{keys}")).await;
    let admin = Admin::of(&provider.handle);
    let stuck = gated(&provider, 2).await;
    let earlier = admin
        .until("/api/stacks", |it| shows(it, 2, "gates::Gates"))
        .await;
    assert_eq!(gated(&provider, 1).await.join_all().await, [false]);

    let has_stacks = |it: &Value| it["reports"][0]["has_stacks"] == true;
    let reports = admin.until("/api/reports?stacks", has_stacks).await;
    let dump = &reports["reports"][0]["stacks"];
    assert!(shows(dump, 2, "gates::Gates"), "{dump:#}");
    assert!(dump["unix_ms"].as_u64() > earlier["unix_ms"].as_u64());
    provider.open("gate");
    assert_eq!(stuck.join_all().await, [true; 2]);
}
