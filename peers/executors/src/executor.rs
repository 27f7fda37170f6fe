//! The executors under test, and how a measurement reaches each.

use std::{
    collections::HashMap,
    io::{BufRead, BufReader, Write},
    process::{Child, ChildStdout, Command, Stdio},
    time::Duration,
};

use penstock_threadpool::{Model, Pool, Spec};

use crate::scenario::Scenario;

#[derive(Clone, Copy)]
pub enum Kind {
    Penstock(Model),
    SpawnBlocking,
    Rayon,
    Threadpool,
    /// By the name that `Main.java` takes.
    Java(&'static str),
}

/// An executor and its sizes. Core threads are started before measuring. The other Rust executors
/// take only `threads`: their queues are unbounded.
#[derive(Clone, Copy)]
pub struct Contender {
    pub name: &'static str,
    pub kind: Kind,
    pub core: usize,
    pub threads: usize,
    pub queue: i64,
}

/// A Rust executor.
pub enum Executor {
    Penstock(Pool),
    SpawnBlocking(tokio::runtime::Runtime),
    Rayon(rayon::ThreadPool),
    Threadpool(threadpool::ThreadPool),
}

impl Executor {
    /// Returns whether the task was accepted.
    pub fn offer(&self, task: impl FnOnce() + Send + 'static) -> bool {
        match self {
            Self::Penstock(pool) => return pool.execute(task).is_ok(),
            Self::SpawnBlocking(runtime) => drop(runtime.spawn_blocking(task)),
            Self::Rayon(pool) => pool.spawn(task),
            Self::Threadpool(pool) => pool.execute(task),
        }
        true
    }
}

/// Takes measurements, each on a new executor. Each kind of Java executor has one JVM throughout,
/// so that its code is compiled, and for it alone.
#[derive(Default)]
pub struct Runner {
    jvms: HashMap<&'static str, Jvm>,
}

impl Runner {
    pub fn measure(&mut self, contender: Contender, scenario: Scenario) -> f64 {
        let Contender {
            kind,
            core,
            threads,
            queue,
            ..
        } = contender;
        let executor = match kind {
            Kind::Java(name) => {
                let jvm = self.jvms.entry(name).or_insert_with(|| Jvm::start(name));
                return jvm.ask(&format!("{core} {threads} {queue} {scenario}"));
            }
            Kind::Penstock(model) => {
                let spec = Spec::builder(model)
                    .core_threads(core)
                    .threads(threads)
                    .queues(queue);
                let pool = Pool::builder(spec.build().unwrap()).build().unwrap();
                pool.prestart().unwrap();
                Executor::Penstock(pool)
            }
            Kind::SpawnBlocking => {
                let mut builder = tokio::runtime::Builder::new_current_thread();
                Executor::SpawnBlocking(builder.max_blocking_threads(threads).build().unwrap())
            }
            Kind::Rayon => Executor::Rayon(
                rayon::ThreadPoolBuilder::new()
                    .num_threads(threads)
                    .build()
                    .unwrap(),
            ),
            Kind::Threadpool => Executor::Threadpool(threadpool::ThreadPool::new(threads)),
        };
        let result = scenario.run(&executor);
        drop(executor);
        await_thread_exits();
        result
    }
}

/// Most executors let their threads go in the background, which would disturb the next measurement.
fn await_thread_exits() {
    while std::fs::read_dir("/proc/self/task").map_or(0, Iterator::count) > 1 {
        std::thread::sleep(Duration::from_millis(1));
    }
}

struct Jvm {
    process: Child,
    output: BufReader<ChildStdout>,
}

impl Jvm {
    fn start(executor: &str) -> Self {
        let target = concat!(env!("CARGO_MANIFEST_DIR"), "/java/target");
        let mut process = Command::new("java")
            .args([
                "-cp",
                &format!("{target}/classes:{target}/dependency/*"),
                "penstock.bench.Main",
                executor,
            ])
            .stdin(Stdio::piped())
            .stdout(Stdio::piped())
            .spawn()
            .expect("cannot start `java`; install a JDK, or pass --rust-only");
        Self {
            output: BufReader::new(process.stdout.take().unwrap()),
            process,
        }
    }

    fn ask(&mut self, request: &str) -> f64 {
        writeln!(self.process.stdin.as_ref().unwrap(), "{request}").unwrap();
        let mut answer = String::new();
        self.output.read_line(&mut answer).unwrap();
        answer
            .trim()
            .parse()
            .unwrap_or_else(|_| panic!("the JVM answered {answer:?} to {request:?}"))
    }
}

impl Drop for Jvm {
    fn drop(&mut self) {
        // Waiting closes its input, at which it ends.
        self.process.wait().unwrap();
    }
}
