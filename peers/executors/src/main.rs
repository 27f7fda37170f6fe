//! Runs Penstock's pool beside other executors, in alternating rounds, and prints Markdown tables.
//! See docs/executors.md.

mod executor;
mod scenario;

use std::{env, process::ExitCode, thread};

use executor::{Contender, Kind, Runner};
use penstock_threadpool::Model;
use scenario::Scenario;

const USAGE: &str = "usage: run.sh [--rounds N] [--millis N] [--rust-only] [throughput] [submission] [burst] [exactness]";

const fn contender(name: &'static str, kind: Kind, core: usize, queue: i64) -> Contender {
    Contender {
        name,
        kind,
        core,
        threads: 200,
        queue,
    }
}

const LIMITED: Contender = contender(
    "Penstock limited, queue 0",
    Kind::Penstock(Model::Limited),
    0,
    0,
);
const FIXED: Contender = contender(
    "Penstock fixed, queue 1024",
    Kind::Penstock(Model::Fixed),
    200,
    1024,
);
const EAGER: Contender = contender(
    "Penstock eager, queue 1024",
    Kind::Penstock(Model::Eager),
    0,
    1024,
);
const SPAWN_BLOCKING: Contender = contender("tokio `spawn_blocking`", Kind::SpawnBlocking, 0, -1);
const RAYON: Contender = contender("rayon", Kind::Rayon, 200, -1);
const THREADPOOL: Contender = contender("`threadpool` crate", Kind::Threadpool, 200, -1);
const JDK_DIRECT: Contender = contender("JDK, queue 0", Kind::Java("jdk"), 0, 0);
const JDK_QUEUED: Contender = contender("JDK fixed, queue 1024", Kind::Java("jdk"), 200, 1024);
const DUBBO: Contender = contender("Dubbo eager, queue 1024", Kind::Java("dubbo"), 0, 1024);
const TOMCAT: Contender = contender("Tomcat, queue 1024", Kind::Java("tomcat"), 25, 1024);

/// One kind of measurement, which may resize the contenders or leave some out.
struct Column {
    title: &'static str,
    scenario: Scenario,
    adapt: fn(Contender) -> Option<Contender>,
    /// A rare event is sampled this many times in a round.
    samples: u32,
}

fn column(
    title: &'static str,
    scenario: Scenario,
    adapt: fn(Contender) -> Option<Contender>,
) -> Column {
    Column {
        title,
        scenario,
        adapt,
        samples: 1,
    }
}

fn sized(contender: Contender, core: usize, threads: usize, queue: i64) -> Option<Contender> {
    Some(Contender {
        core,
        threads,
        queue,
        ..contender
    })
}

struct Bench {
    runner: Runner,
    rounds: usize,
    millis: u64,
    rust_only: bool,
}

impl Bench {
    fn throughput(&mut self) {
        let flow = |in_flight, refill_at| Scenario::Throughput {
            in_flight,
            refill_at,
            millis: self.millis,
        };
        let cores = thread::available_parallelism().map_or(1, usize::from);
        let small_rayon = Contender {
            name: "rayon, a thread a core",
            threads: cores,
            ..RAYON
        };
        self.table(
            "Empty tasks on 200 threads: microseconds a task",
            &[
                LIMITED,
                FIXED,
                EAGER,
                Contender {
                    name: "Penstock eager, queue 1024, 200 started",
                    core: 200,
                    ..EAGER
                },
                SPAWN_BLOCKING,
                RAYON,
                small_rayon,
                THREADPOOL,
                JDK_DIRECT,
                JDK_QUEUED,
                Contender {
                    name: "Dubbo eager, queue 1024, 200 started",
                    core: 200,
                    ..DUBBO
                },
                DUBBO,
                TOMCAT,
            ],
            &[
                column("128 in flight, in batches", flow(128, 0), Some),
                column("128 in flight, topped up", flow(128, 127), Some),
                column("one at a time", flow(1, 0), Some),
            ],
            median,
        );
    }

    fn submission(&mut self) {
        let batches = Scenario::Submission {
            batch: 16,
            millis: self.millis,
        };
        self.table(
            "Batches of 16 empty tasks, all threads started: microseconds in a submission",
            &[EAGER, THREADPOOL, JDK_QUEUED, DUBBO, TOMCAT],
            &[
                column("20 threads", batches, |it| sized(it, 20, 20, it.queue)),
                column("200 threads", batches, |it| sized(it, 200, 200, it.queue)),
                column("2,000 threads", batches, |it| {
                    sized(it, 2000, 2000, it.queue)
                }),
            ],
            median,
        );
    }

    fn burst(&mut self) {
        let burst = |earlier_bursts| Scenario::Burst {
            tasks: 200,
            earlier_bursts,
        };
        let rest = Scenario::Rest {
            tasks: 200,
            millis: self.millis,
        };
        self.table(
            "200 blocking tasks at once: milliseconds until all run, and processor time afterwards",
            &[LIMITED, SPAWN_BLOCKING, THREADPOOL, JDK_DIRECT],
            &[
                column("no threads yet", burst(0), |it| {
                    (it.core == 0).then_some(it)
                }),
                column("threads idle", burst(2), Some),
                // A JVM has threads of its own that are never at rest.
                column("at rest, microseconds", rest, |it| {
                    (!matches!(it.kind, Kind::Java(_))).then_some(it)
                }),
            ],
            median,
        );
    }

    fn exactness(&mut self) {
        let calls = self.millis as usize * 25;
        let sampled = |column| Column {
            samples: 20,
            ..column
        };
        self.table(
            "Exactness: percent that went wrong",
            &[
                Contender {
                    name: "Penstock eager",
                    ..EAGER
                },
                Contender {
                    name: "JDK",
                    ..JDK_DIRECT
                },
                Contender {
                    name: "Dubbo eager",
                    ..DUBBO
                },
                Contender {
                    name: "Tomcat",
                    ..TOMCAT
                },
            ],
            &[
                column(
                    "calls refused: 4 callers, 4 threads, smallest queue",
                    Scenario::ClosedLoop { callers: 4, calls },
                    |it| sized(it, 4, 4, 0),
                ),
                // The JDK's pool queues before it grows, by design.
                sampled(column(
                    "rounds stuck: 8 tasks that meet, 1 of 8 threads idle",
                    Scenario::Stranded { tasks: 8 },
                    |it| sized(it, 1, 8, 100).filter(|it| !matches!(it.kind, Kind::Java("jdk"))),
                )),
                sampled(column(
                    "rounds with a refusal: 10 tasks, 10 idle threads, queue 1",
                    Scenario::Refused { tasks: 10 },
                    |it| sized(it, 10, 10, 1),
                )),
            ],
            mean,
        );
    }

    fn table(
        &mut self,
        title: &str,
        contenders: &[Contender],
        columns: &[Column],
        summary: fn(&mut [f64]) -> f64,
    ) {
        let wanted = |it: &&Contender| !(self.rust_only && matches!(it.kind, Kind::Java(_)));
        let contenders: Vec<_> = contenders.iter().filter(wanted).collect();
        let mut cells = vec![vec![Vec::new(); columns.len()]; contenders.len()];
        // Round 0 warms up.
        for round in 0..=self.rounds {
            for (index, column) in columns.iter().enumerate() {
                for (contender, row) in contenders.iter().zip(&mut cells) {
                    let Some(contender) = (column.adapt)(**contender) else {
                        continue;
                    };
                    for _ in 0..column.samples {
                        let result = self.runner.measure(contender, column.scenario);
                        row[index].extend((round > 0).then_some(result));
                    }
                }
            }
        }
        let titles: Vec<_> = columns.iter().map(|column| column.title).collect();
        println!(
            "{title}\n\n| | {} |\n|---|{}",
            titles.join(" | "),
            "---:|".repeat(titles.len())
        );
        for (contender, row) in contenders.iter().zip(&mut cells) {
            let show = |cell: &mut Vec<f64>| {
                if cell.is_empty() {
                    String::new()
                } else {
                    format!("{:.2}", summary(cell))
                }
            };
            println!(
                "| {} | {} |",
                contender.name,
                row.iter_mut().map(show).collect::<Vec<_>>().join(" | ")
            );
        }
        println!();
    }
}

fn median(results: &mut [f64]) -> f64 {
    results.sort_by(f64::total_cmp);
    results[results.len() / 2]
}

fn mean(results: &mut [f64]) -> f64 {
    results.iter().sum::<f64>() / results.len() as f64
}

type Section = fn(&mut Bench);

const SECTIONS: [(&str, Section); 4] = [
    ("throughput", Bench::throughput),
    ("submission", Bench::submission),
    ("burst", Bench::burst),
    ("exactness", Bench::exactness),
];

fn parse(mut args: impl Iterator<Item = String>) -> Option<(Bench, Vec<Section>)> {
    let mut bench = Bench {
        runner: Runner::default(),
        rounds: 7,
        millis: 100,
        rust_only: false,
    };
    let mut sections = Vec::new();
    while let Some(arg) = args.next() {
        match arg.as_str() {
            "--rounds" => bench.rounds = args.next()?.parse().ok().filter(|&rounds| rounds > 0)?,
            "--millis" => bench.millis = args.next()?.parse().ok().filter(|&millis| millis > 0)?,
            "--rust-only" => bench.rust_only = true,
            _ => sections.push(SECTIONS.iter().find(|(name, _)| *name == arg)?.1),
        }
    }
    if sections.is_empty() {
        sections.extend(SECTIONS.map(|(_, section)| section));
    }
    Some((bench, sections))
}

fn main() -> ExitCode {
    let Some((mut bench, sections)) = parse(env::args().skip(1)) else {
        eprintln!("{USAGE}");
        return ExitCode::from(2);
    };
    sections.iter().for_each(|section| section(&mut bench));
    ExitCode::SUCCESS
}
