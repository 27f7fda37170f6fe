//! Random operations, in every order in which a driver might do them, against a simple model
//! that says exactly what becomes of each task. It covers priorities and resumed tasks.

use std::{collections::BTreeMap, time::Duration};

use fastrand::Rng;

use super::model::{SimplePool, Submitted, Verdict};
use crate::{
    clock::{NEVER, Time},
    machine::{Dropped, Machine, Step, Task, Wake, WorkerId},
    spec::{Model, Priority, Spec},
};

#[derive(Clone, Copy, Debug, PartialEq)]
enum Thread {
    /// The system has been asked for it.
    Starting,
    /// Will poll by itself.
    Awake,
    /// Polls only when woken, or at this time.
    Asleep(Time),
    Running(usize),
    Leaving,
}

struct World {
    rng: Rng,
    machine: Machine<usize, ()>,
    model: SimplePool,
    threads: BTreeMap<WorkerId, Thread>,
    has_classes: bool,
    owed_wakes: usize,
    now: Time,
}

fn random_spec(rng: &mut Rng) -> Spec {
    let with_fixed_limit = Model::ALL.iter().filter(|&&model| model != Model::Auto);
    let model = *rng.choice(Vec::from_iter(with_fixed_limit)).unwrap();
    let threads = if model == Model::Single {
        1
    } else {
        rng.usize(1..=6)
    };
    let builder = Spec::builder(model)
        .threads(threads)
        .core_threads(rng.usize(..=threads));
    let builder = builder
        .queues(rng.i64(-1..=3))
        .core_timeout(rng.u8(..5) == 0);
    builder
        .keep_alive(Duration::from_nanos(rng.u64(..40)))
        .build()
        .unwrap()
}

impl World {
    fn new(seed: u64) -> Self {
        let mut rng = Rng::with_seed(seed);
        let spec = random_spec(&mut rng);
        let mut machine = Machine::new(spec.clone(), u64::MAX - 20);
        machine.workers.renewal_delay = rng.u64(..20);
        machine.spin.limit = rng.u64(..2) * 10;
        let model = SimplePool::new(spec);
        Self {
            rng,
            machine,
            model,
            threads: BTreeMap::new(),
            has_classes: seed % 2 == 1,
            owed_wakes: 0,
            now: 0,
        }
    }

    fn random_step(&mut self) {
        let thread = self.rng.choice(self.threads.clone());
        match (self.rng.u16(..1000), thread) {
            (..330, _) => self.submit(),
            (330..380, _) => self.release_wake(),
            (380..440, _) => self.cancel(),
            (440..480, _) => self.now += self.rng.u64(..15),
            (480..500, _) => self.reconfigure(),
            (500..505, _) => self.change_rules(|machine| machine.workers.renew_all()),
            (505, _) => self.close(),
            (506..550, _) => self.come_to_rest(),
            (550..620, Some((id, Thread::Starting))) => self.fail_start(id),
            (_, Some((id, _))) => self.advance(id),
            (_, None) => {}
        }
    }

    fn submit(&mut self) {
        let id = self.model.tasks.len();
        let deadline = if self.rng.u8(..4) == 0 {
            self.now + self.rng.u64(..20)
        } else {
            NEVER
        };
        let mut task = Task::new(id, self.now, deadline);
        if self.has_classes {
            task.class.priority = *self.rng.choice(Priority::ALL).unwrap();
            task.resumed = self.rng.u8(..6) == 0;
        }
        let (class, resumed) = (task.class, task.resumed);
        let placed = self.machine.admit(task).ok();
        self.model.tasks.push(Submitted {
            key: placed.as_ref().map(|placed| placed.key),
            deadline,
            class,
            resumed,
        });
        let has_evicted = self.collect_dropped();
        let verdict = match placed {
            Some(placed) if placed.queued => Verdict::Queued,
            Some(_) => Verdict::Active,
            None => Verdict::Refused,
        };
        assert_eq!(verdict, self.model.submit(id, has_evicted));
        if verdict != Verdict::Refused && self.machine.owe_wake() {
            assert_eq!(self.owed_wakes, 0, "one owed wake-up serves a whole batch");
            self.owed_wakes += 1;
        }
        self.settle();
        if self.rng.bool() {
            self.release_wake();
        }
    }

    fn release_wake(&mut self) {
        if self.owed_wakes > 0 {
            self.owed_wakes -= 1;
            self.machine.workers.release_wake();
            self.settle();
        }
    }

    fn cancel(&mut self) {
        let id = self.model.tasks.len().saturating_sub(self.rng.usize(1..8));
        let Some(key) = self.model.tasks.get(id).and_then(|task| task.key) else {
            return;
        };
        let accepted = self.model.active.contains(&id) || self.model.queue.contains(&id);
        let unstarted = accepted && !self.running().contains(&id);
        assert_eq!(
            self.machine.scheduler.cancel(key, self.now),
            unstarted.then_some(id)
        );
        if unstarted {
            self.model.forget(id);
        }
        self.settle();
    }

    fn reconfigure(&mut self) {
        let (spec, now) = (random_spec(&mut self.rng), self.now);
        let must_grow =
            spec.model().is_thread_first() || self.model.threads >= self.model.spec.threads();
        self.machine.scheduler.reconfigure(spec.clone(), now);
        self.model.spec = spec.clone();
        let stats = self.machine.scheduler.stats();
        assert!(stats.threads <= self.model.threads.max(spec.threads()));
        let usable = if must_grow {
            spec.threads()
        } else {
            spec.core_threads()
        };
        assert!(
            stats.queued == 0 || stats.active >= usable,
            "new capacity is used at once"
        );
        self.model.threads = self.model.threads.max(stats.threads);
        self.change_rules(|_| {});
    }

    fn close(&mut self) {
        self.model.closed = true;
        self.change_rules(|machine| machine.scheduler.close());
    }

    fn change_rules(&mut self, change: impl FnOnce(&mut Machine<usize, ()>)) {
        change(&mut self.machine);
        let asleep = self
            .threads
            .values_mut()
            .filter(|thread| matches!(thread, Thread::Asleep(_)));
        asleep.for_each(|thread| *thread = Thread::Awake);
        self.settle();
    }

    fn fail_start(&mut self, id: WorkerId) {
        self.threads.remove(&id);
        self.machine.start_failed(id);
        self.model.threads -= 1;
        if self.model.active.len() > self.model.threads {
            let running = self.running();
            let newest = self
                .model
                .active
                .iter()
                .rposition(|id| !running.contains(id))
                .unwrap();
            self.model
                .queue
                .push_front(self.model.active.remove(newest));
        }
        self.settle();
    }

    /// One step of one thread. For a sleeper that is a time-out, or a wake-up for no reason.
    fn advance(&mut self, id: WorkerId) {
        match self.threads[&id] {
            Thread::Starting => {
                self.machine.started(id);
                self.threads.insert(id, Thread::Awake);
            }
            Thread::Leaving => {
                self.machine.workers.remove(id);
                self.threads.remove(&id);
            }
            Thread::Running(task) => {
                self.machine.complete(id, false, self.now);
                self.model.forget(task);
                self.poll(id, false);
            }
            Thread::Awake | Thread::Asleep(_) => self.poll(id, true),
        }
        self.settle();
        let forked = self.machine.fork();
        self.deliver(forked);
    }

    fn poll(&mut self, id: WorkerId, may_rest: bool) {
        let thread = match self.machine.poll(id, self.now) {
            Step::Run(task) => {
                assert!(
                    self.now < self.model.tasks[task].deadline,
                    "an expired task ran"
                );
                Thread::Running(task)
            }
            Step::Idle(_) if !may_rest => Thread::Awake,
            Step::Idle(until) => match self.machine.rest(id, self.now) {
                Some(_spin) => {
                    self.now += 1;
                    Thread::Awake
                }
                None => Thread::Asleep(until),
            },
            Step::StandBy(until) => {
                self.now = until;
                Thread::Awake
            }
            Step::Leave => Thread::Leaving,
            Step::RunBatch(_) | Step::Gather(_) => unreachable!("no task may be batched"),
        };
        self.threads.insert(id, thread);
    }

    /// Ends a step as the driver does, and compares the machine with the model.
    fn settle(&mut self) {
        let wake = self.machine.next_wake();
        self.deliver(wake);
        self.collect_dropped();
        let (stats, model) = (self.machine.scheduler.stats(), &mut self.model);
        if stats.threads < model.threads && !model.closed {
            assert!(
                stats.threads >= model.spec.floor(),
                "a thread that must stay has left"
            );
        }
        assert!(
            stats.threads <= model.threads,
            "a thread was added that no rule asked for"
        );
        model.threads = stats.threads;
        assert_eq!(
            (stats.active, stats.queued),
            (model.active.len(), model.queue.len())
        );
        assert!(stats.active <= stats.threads, "invariant 1");
        assert!(stats.queued == 0 || stats.active > 0, "invariant 3");
        let ended = stats.completed
            + stats.cancelled
            + stats.expired
            + stats.no_thread
            + stats.rejected
            + stats.shed;
        assert_eq!(
            stats.submitted,
            ended + (stats.active + stats.queued) as u64,
            "invariant 6"
        );
    }

    fn deliver(&mut self, wake: Option<Wake>) {
        match wake {
            Some(Wake::Start(id)) => assert_eq!(self.threads.insert(id, Thread::Starting), None),
            Some(Wake::Unpark(id)) => _ = self.threads.insert(id, Thread::Awake),
            None => {}
        }
    }

    /// Returns whether one was evicted for the newest task.
    fn collect_dropped(&mut self) -> bool {
        let mut has_evicted = false;
        for (id, why) in self.machine.scheduler.take_dropped() {
            let room = self.model.spec.queue_capacity().unwrap_or(usize::MAX);
            match why {
                Dropped::Expired => assert!(self.now >= self.model.tasks[id].deadline),
                Dropped::NoThread => {
                    assert!(self.model.threads == 0 || self.model.queued_calls() > room)
                }
                Dropped::Shed => {
                    assert!(self.model.queued_calls() >= room);
                    assert_eq!(self.model.victim(self.model.tasks.len() - 1), Some(id));
                    has_evicted = true;
                }
                Dropped::Discarded => unreachable!("it is not switched on"),
            }
            self.model.forget(id);
        }
        self.model.fill_free_threads();
        has_evicted
    }

    /// Lets every thread do what it would by itself, while no task ends.
    fn come_to_rest(&mut self) {
        self.release_wake();
        let is_restless = |thread: Thread, now| match thread {
            Thread::Running(_) => false,
            Thread::Asleep(until) => until <= now,
            _ => true,
        };
        while let Some((&id, _)) = self
            .threads
            .iter()
            .find(|(_, thread)| is_restless(**thread, self.now))
        {
            self.advance(id);
        }
        let mut active = self.model.active.clone();
        active.sort_unstable();
        assert_eq!(
            self.running(),
            active,
            "an accepted task waits though a thread is free"
        );
        // Only a pool that never retires a thread may count one that has yet to start.
        let (counted, spec) = (self.model.threads, &self.model.spec);
        let least = match counted <= spec.floor() {
            true => counted.min(spec.core_threads()),
            false => counted,
        };
        assert!(
            (least..=counted).contains(&self.threads.len()),
            "a counted thread does not exist"
        );
        assert!(self.threads.len() <= self.model.spec.threads().max(active.len()));
    }

    fn running(&self) -> Vec<usize> {
        let task = |thread: &Thread| {
            if let Thread::Running(task) = *thread {
                Some(task)
            } else {
                None
            }
        };
        let mut running: Vec<usize> = self.threads.values().filter_map(task).collect();
        running.sort_unstable();
        running
    }

    fn finish_everything(&mut self) {
        self.come_to_rest();
        while let Some((&id, _)) = self
            .threads
            .iter()
            .find(|(_, thread)| matches!(thread, Thread::Running(_)))
        {
            self.advance(id);
            self.come_to_rest();
        }
        assert!(self.model.queue.is_empty());
        for _ in 0..10 {
            self.now += 100;
            self.come_to_rest();
        }
        assert!(
            self.threads.len() <= self.model.spec.floor(),
            "an idle pool shrinks"
        );
        self.close();
        self.come_to_rest();
        assert!(self.machine.is_terminated());
    }
}

#[test]
fn random_operations_agree_with_a_simple_model() {
    for seed in 0..5000 {
        let run = std::panic::catch_unwind(|| {
            let mut world = World::new(seed);
            (0..200).for_each(|_| world.random_step());
            world.finish_everything();
        });
        assert!(run.is_ok(), "failed with seed {seed}");
    }
}
