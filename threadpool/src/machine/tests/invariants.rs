//! Random operations with everything switched on: a moving limit, priorities, tenants, batches,
//! resumed tasks and shedding. No simple model says what must happen then, so this checks the
//! numbered invariants after each step.

use std::{any::TypeId, collections::BTreeMap, time::Duration};

use fastrand::Rng;

use crate::{
    class::Class,
    clock::{MILLISECOND, NEVER, Time},
    machine::{Batch, Cpu, Dropped, Key, Machine, Step, Task, Wake, WorkerId},
    spec::{Model, Priority, Shed, Spec},
    stats::Stats,
};

/// The size of a batch, by its key.
const SIZES: [usize; 2] = [2, 5];

#[derive(Clone, Debug, PartialEq)]
enum Thread {
    Starting,
    /// Will poll by itself.
    Awake,
    /// Parked or gathering: polls only when woken or alerted, or at this time.
    Asleep(Time),
    Running(usize),
    Leaving,
}

struct Waiting {
    key: Key,
    deadline: Time,
    batch: Option<u64>,
    resumed: bool,
}

struct World {
    rng: Rng,
    machine: Machine<u64, ()>,
    threads: BTreeMap<WorkerId, Thread>,
    /// The accepted tasks that are still in the machine.
    waiting: BTreeMap<u64, Waiting>,
    is_tick_owed: bool,
    /// A submitter has handed its processor over, and is not back yet.
    is_wake_owed: bool,
    before: Stats,
    now: Time,
    /// How often the limit moved by itself, and how many tasks rode in another's batch.
    coverage: [usize; 2],
}

fn random_spec(rng: &mut Rng) -> Spec {
    let model = [Model::Auto, Model::Auto, Model::Cached, Model::Fixed][rng.usize(..4)];
    let threads = rng.usize(1..=8);
    let spec = Spec::builder(model).threads(threads);
    spec.core_threads(rng.usize(..=threads.min(2)))
        .queues(rng.i64(-1..=8))
        .shed(*rng.choice(Shed::ALL).unwrap())
        .keep_alive(Duration::from_millis(rng.u64(..200)))
        .build()
        .unwrap()
}

impl World {
    fn new(seed: u64) -> Self {
        let mut rng = Rng::with_seed(seed);
        let mut machine = Machine::new(random_spec(&mut rng), u64::MAX - 20);
        machine.scheduler.discard_oldest = rng.u8(..4) == 0;
        Self {
            before: machine.scheduler.stats(),
            rng,
            machine,
            threads: BTreeMap::new(),
            waiting: BTreeMap::new(),
            is_tick_owed: false,
            is_wake_owed: false,
            now: 0,
            coverage: [0; 2],
        }
    }

    fn random_step(&mut self) {
        let thread = self
            .rng
            .choice(Vec::from_iter(self.threads.keys().copied()));
        match (self.rng.u16(..1000), thread) {
            (..340, _) => self.submit(),
            (340..400, _) => self.submit_and_hand_over(),
            (400..440, _) => self.cancel(),
            (440..540, _) => self.now += self.rng.u64(..40) * MILLISECOND,
            (540..590, _) => self.tick(),
            (590..594, _) => {
                let spec = random_spec(&mut self.rng);
                self.machine.scheduler.reconfigure(spec, self.now);
                self.wake_all();
                self.before = self.machine.scheduler.stats();
            }
            (594..630, _) => self.come_to_rest(),
            (630..660, Some(id)) if self.threads[&id] == Thread::Starting => {
                self.threads.remove(&id);
                self.machine.start_failed(id);
            }
            (_, Some(id)) => self.advance(id),
            (_, None) => {}
        }
        self.settle();
    }

    fn submit(&mut self) {
        let (rng, id) = (&mut self.rng, self.before.submitted);
        let deadline = [NEVER, self.now + rng.u64(..300) * MILLISECOND][rng.usize(..2)];
        let mut task = Task::new(id, self.now, deadline);
        let class = Class::new().priority(*rng.choice(Priority::ALL).unwrap());
        task.class = class.tenant(rng.u64(..4)).kind(rng.u64(..2));
        task.resumed = rng.u8(..8) == 0;
        let batch = Some(rng.u64(..4)).filter(|&key| key < 2);
        task.set_batch(batch.map(|key| Batch {
            key: (TypeId::of::<()>(), key),
            size: SIZES[key as usize],
            wait: rng.u64(..3) * 30 * MILLISECOND,
        }));
        let resumed = task.resumed;
        match self.machine.admit(task) {
            Ok(placed) => {
                let waiting = Waiting {
                    key: placed.key,
                    deadline,
                    batch,
                    resumed,
                };
                self.waiting.insert(id, waiting);
            }
            Err(_) => assert!(!resumed, "invariant 8"),
        }
    }

    fn submit_and_hand_over(&mut self) {
        self.come_back();
        self.submit();
        self.is_wake_owed = self.machine.owe_wake();
        if self.is_wake_owed {
            let wake = self.machine.hand_over();
            self.deliver(wake);
        }
    }

    fn come_back(&mut self) {
        if std::mem::take(&mut self.is_wake_owed) {
            self.machine.workers.release_wake();
        }
    }

    fn deliver(&mut self, wake: Option<Wake>) {
        match wake {
            Some(Wake::Start(id)) => assert_eq!(self.threads.insert(id, Thread::Starting), None),
            Some(Wake::Unpark(id)) => _ = self.threads.insert(id, Thread::Awake),
            None => {}
        }
    }

    fn cancel(&mut self) {
        if let Some(id) = self
            .rng
            .choice(Vec::from_iter(self.waiting.keys().copied()))
        {
            let key = self.waiting.remove(&id).unwrap().key;
            assert_eq!(self.machine.scheduler.cancel(key, self.now), Some(id));
            assert_eq!(self.machine.scheduler.cancel(key, self.now), None);
        }
    }

    fn tick(&mut self) {
        if std::mem::take(&mut self.is_tick_owed) {
            let (used, processors) = (0, 2);
            self.machine.tick(Some(Cpu { used, processors }), self.now);
        }
    }

    fn wake_all(&mut self) {
        let is_asleep = |thread: &&mut Thread| matches!(thread, Thread::Asleep(_));
        (self.threads.values_mut().filter(is_asleep)).for_each(|thread| *thread = Thread::Awake);
    }

    /// One step of one thread. For a sleeper that is a time-out, or a wake-up for no reason.
    fn advance(&mut self, id: WorkerId) {
        let next = match self.threads.remove(&id).unwrap() {
            Thread::Starting => {
                self.machine.started(id);
                Thread::Awake
            }
            Thread::Leaving => return self.machine.workers.remove(id),
            Thread::Running(_) => {
                self.machine.complete(id, self.rng.u8(..9) == 0, self.now);
                self.poll(id)
            }
            Thread::Awake | Thread::Asleep(_) => self.poll(id),
        };
        self.threads.insert(id, next);
    }

    fn poll(&mut self, id: WorkerId) -> Thread {
        let (tasks, is_batch) = match self.machine.poll(id, self.now) {
            Step::Run(task) => (vec![task], false),
            Step::RunBatch(tasks) => (tasks, true),
            Step::Gather(until) => return Thread::Asleep(until),
            Step::Idle(until) => {
                self.machine.rest(id, self.now);
                return Thread::Asleep(until);
            }
            Step::StandBy(_) => unreachable!("spinning is off"),
            Step::Leave => return Thread::Leaving,
        };
        let batch = self.waiting[&tasks[0]].batch;
        assert_eq!(batch.is_some(), is_batch);
        assert!(
            tasks.len() <= batch.map_or(1, |key| SIZES[key as usize]),
            "invariant 9"
        );
        for task in &tasks {
            let task = self.waiting.remove(task).expect("invariant 6");
            assert!(self.now < task.deadline, "an expired task ran");
            assert_eq!(task.batch, batch, "invariant 9");
        }
        self.coverage[1] += tasks.len() - 1;
        Thread::Running(tasks.len())
    }

    /// Ends a step as the driver does, and checks the numbers.
    fn settle(&mut self) {
        let wake = self.machine.next_wake();
        self.deliver(wake);
        for id in self.machine.scheduler.take_alerts() {
            let thread = self.threads.insert(id, Thread::Awake);
            assert!(matches!(thread, Some(Thread::Asleep(_) | Thread::Awake)));
        }
        for (id, why) in self.machine.scheduler.take_dropped() {
            let task = self.waiting.remove(&id).expect("invariant 6");
            match why {
                Dropped::Expired => assert!(self.now >= task.deadline),
                Dropped::Shed | Dropped::Discarded => assert!(!task.resumed, "invariant 8"),
                Dropped::NoThread => {}
            }
        }
        self.is_tick_owed |= self.machine.scheduler.owe_tick().is_some();

        let it = self.machine.scheduler.stats();
        let before = std::mem::replace(&mut self.before, it);
        assert!(it.active <= it.threads, "invariant 1");
        assert!(
            it.active <= it.limit.max(before.limit).max(before.active),
            "invariant 2"
        );
        assert!(
            (it.core_threads.max(1)..=it.max_threads).contains(&it.limit),
            "invariant 2"
        );
        assert!(
            it.queued == 0 || it.active >= it.threads.min(it.limit).max(1),
            "invariant 3"
        );
        assert_eq!(
            it.active + it.batched + it.queued,
            self.waiting.len() + self.running().1
        );
        let dropped = it.cancelled + it.expired + it.shed + it.discarded + it.no_thread;
        assert_eq!(
            it.submitted,
            it.completed
                + it.panicked
                + it.rejected
                + dropped
                + (it.active + it.batched + it.queued) as u64,
            "invariant 6"
        );
        assert!(
            self.is_tick_owed || it.queued == 0 || it.limit == it.max_threads,
            "invariant 10"
        );
        self.coverage[0] += usize::from(it.limit != before.limit);
    }

    /// How many threads run, and how many tasks.
    fn running(&self) -> (usize, usize) {
        (self.threads.values()).fold((0, 0), |sum, thread| match thread {
            Thread::Running(tasks) => (sum.0 + 1, sum.1 + tasks),
            _ => sum,
        })
    }

    /// Lets every thread do what it would by itself, while no task ends.
    fn come_to_rest(&mut self) {
        let is_restless = |thread: &Thread, now| match *thread {
            Thread::Running(_) => false,
            Thread::Asleep(until) => until <= now,
            _ => true,
        };
        self.come_back();
        self.settle();
        while let Some((&id, _)) = self.threads.iter().find(|it| is_restless(it.1, self.now)) {
            self.advance(id);
            self.settle();
        }
        assert_eq!(self.machine.scheduler.reserved(), 0, "invariant 4");
    }

    /// No sleeper wakes by chance or by time here, so a lost alert leaves a task behind.
    fn shut_down(&mut self) {
        self.machine.scheduler.close();
        if self.rng.bool() {
            for id in self.machine.scheduler.drain() {
                self.waiting.remove(&id).expect("invariant 6");
            }
        }
        self.come_to_rest();
        while let Some((&id, _)) = self
            .threads
            .iter()
            .find(|it| matches!(it.1, Thread::Running(_)))
        {
            self.advance(id);
            self.come_to_rest();
        }
        assert!(self.waiting.is_empty(), "invariant 9");
        self.wake_all();
        self.come_to_rest();
        assert!(self.machine.is_terminated());
    }
}

#[test]
fn random_operations_keep_the_invariants() {
    let mut coverage = [0; 2];
    for seed in 0..600 {
        let run = std::panic::catch_unwind(|| {
            let mut world = World::new(seed);
            (0..600).for_each(|_| world.random_step());
            world.shut_down();
            world.coverage
        });
        let [moves, riders] = run.unwrap_or_else(|_| panic!("failed with seed {seed}"));
        coverage = [coverage[0] + moves, coverage[1] + riders];
    }
    assert!(coverage.iter().all(|&count| count > 1000), "{coverage:?}");
}

#[test]
fn a_thread_whose_task_has_gone_to_another_starts_when_it_is_next_needed() {
    let spec = Spec::builder(Model::Limited).threads(8).build().unwrap();
    let mut machine = Machine::<u64, ()>::new(spec, 0);
    let burst = |machine: &mut Machine<u64, ()>| {
        (0..8).for_each(|id| assert!(machine.admit(Task::new(id, 0, NEVER)).is_ok()));
    };
    burst(&mut machine);
    let Some(Wake::Start(first)) = machine.next_wake() else {
        panic!("the first thread is due");
    };
    machine.started(first);
    while let Step::Run(_) = machine.poll(first, 0) {
        machine.complete(first, false, 0);
    }
    machine.rest(first, 0);
    assert!(machine.next_wake().is_none());
    let stats = machine.scheduler.stats();
    assert_eq!((stats.threads, stats.threads_started), (8, 1));

    burst(&mut machine);
    while let Some(wake) = machine.next_wake() {
        let (Wake::Start(worker) | Wake::Unpark(worker)) = wake;
        if worker != first {
            machine.started(worker);
        }
        assert!(matches!(machine.poll(worker, 0), Step::Run(_)));
    }
    assert_eq!(machine.scheduler.running(), 8);
}
