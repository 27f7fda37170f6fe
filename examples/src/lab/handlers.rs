//! The handlers of `lab.proto`.

use std::collections::{BTreeSet, HashSet};
use std::sync::OnceLock;
use std::sync::atomic::{AtomicU64, Ordering};
use std::time::{Duration, Instant};
use std::{hint, thread};

use parking_lot::{Condvar, Mutex};
use penstock_proto::bytes::Bytes;
use penstock_proto::{Request, Response, Status};
use penstock_provider::{CallContext, ReplySender, RequestStream};
use penstock_threadpool::Pool;

use super::v1::{
    Batch, Control, Done, Gate, InspectRequest, Inspection, Job, Opened, Payload, Received,
    Workload,
};

// What a request can make the lab allocate or keep.
const LARGEST_PAYLOAD: u32 = 16 << 20;
const LONGEST_GATE_NAME: usize = 256;
const MOST_OPEN_GATES: usize = 65_536;

/// Handles both `Workload` and `Control`.
#[derive(Debug, Default)]
pub struct Lab {
    open_gates: Mutex<HashSet<String>>,
    gate_opened: Condvar,
    /// Each job's id, and its number in the order of starting, since ids may repeat.
    running: Mutex<BTreeSet<(u64, u64)>>,
    jobs_started: AtomicU64,
    uploads_committed: AtomicU64,
    payloads_sent: AtomicU64,
    /// Workload's pool, once the provider has started. A `direct` service has none.
    pub(super) pool: OnceLock<Pool>,
}

impl Lab {
    /// Opens a gate, as `Control.Open` does.
    pub fn open_gate(&self, name: &str) -> Result<(), Status> {
        if name.len() > LONGEST_GATE_NAME {
            let cause = format!("a gate's name has at most {LONGEST_GATE_NAME} bytes");
            return Err(Status::invalid_argument(cause));
        }
        let mut gates = self.open_gates.lock();
        if gates.len() >= MOST_OPEN_GATES && !gates.contains(name) {
            let cause = format!("the lab keeps at most {MOST_OPEN_GATES} open gates");
            return Err(Status::resource_exhausted(cause));
        }
        gates.insert(name.to_owned());
        self.gate_opened.notify_all();
        Ok(())
    }

    /// What `Control.Inspect` returns.
    pub fn inspection(&self) -> Inspection {
        let running = self.running.lock();
        let mut inspection = Inspection {
            running: running.iter().map(|&(id, _)| id).collect(),
            jobs_started: self.jobs_started.load(Ordering::Relaxed),
            uploads_committed: self.uploads_committed.load(Ordering::Relaxed),
            payloads_sent: self.payloads_sent.load(Ordering::Relaxed),
            ..Inspection::default()
        };
        drop(running);
        if let Some(stats) = self.pool.get().map(Pool::stats) {
            let narrow = |count: usize| u32::try_from(count).unwrap_or(u32::MAX);
            inspection.threads = narrow(stats.threads);
            inspection.active = narrow(stats.active);
            inspection.queued = narrow(stats.queued);
            inspection.rejected = stats.rejected;
        }
        inspection
    }
}

impl Workload for Lab {
    fn echo(&self, request: Request<Payload>) -> Result<Response<Payload>, Status> {
        Ok(Response::new(request.into_inner()))
    }

    fn work(&self, request: Request<Job>) -> Result<Response<Done>, Status> {
        let job = request.get_ref();
        let _running = Running::enter(self, job.id);
        if !job.gate.is_empty() {
            let is_shut = |gates: &mut HashSet<String>| !gates.contains(&job.gate);
            self.gate_opened
                .wait_while(&mut self.open_gates.lock(), is_shut);
        }
        sleep(job.sleep_us);
        spin(job.spin_us);
        if job.until_cancelled {
            CallContext::of(&request).cancellation().wait();
        }
        assert!(!job.panic, "job {} asked for a panic", job.id);
        let thread = thread::current().name().unwrap_or_default().to_owned();
        Ok(Response::new(Done { thread }))
    }

    fn download(
        &self,
        request: Request<Batch>,
        replies: ReplySender<Payload>,
    ) -> Result<(), Status> {
        let batch = request.into_inner();
        if batch.size > LARGEST_PAYLOAD {
            let cause = format!(
                "`size` is {}, and the most is {LARGEST_PAYLOAD}",
                batch.size
            );
            return Err(Status::invalid_argument(cause));
        }
        let data = Bytes::from(vec![0; batch.size as usize]);
        for sequence in 1..=batch.count {
            let data = data.clone();
            replies.send(Payload { data, sequence })?;
            self.payloads_sent.fetch_add(1, Ordering::Relaxed);
            sleep(batch.pause_us);
        }
        assert!(!batch.panic, "the batch asked for a panic");
        Ok(())
    }

    fn upload(
        &self,
        request: Request<RequestStream<Payload>>,
    ) -> Result<Response<Received>, Status> {
        let mut received = Received::default();
        for payload in request.into_inner() {
            received.bytes += payload?.data.len() as u64;
            received.messages += 1;
        }
        self.uploads_committed.fetch_add(1, Ordering::Relaxed);
        Ok(Response::new(received))
    }

    fn chat(
        &self,
        request: Request<RequestStream<Payload>>,
        replies: ReplySender<Payload>,
    ) -> Result<(), Status> {
        request
            .into_inner()
            .try_for_each(|payload| replies.send(payload?))
    }
}

impl Control for Lab {
    fn open(&self, request: Request<Gate>) -> Result<Response<Opened>, Status> {
        self.open_gate(&request.get_ref().name)?;
        Ok(Response::new(Opened {}))
    }

    fn inspect(&self, _: Request<InspectRequest>) -> Result<Response<Inspection>, Status> {
        Ok(Response::new(self.inspection()))
    }
}

/// Lists a job as running until it returns or panics.
struct Running<'a> {
    lab: &'a Lab,
    entry: (u64, u64),
}

impl<'a> Running<'a> {
    fn enter(lab: &'a Lab, id: u64) -> Self {
        // Under the lock, so that a job never counts as started before it is listed.
        let mut running = lab.running.lock();
        let entry = (id, lab.jobs_started.fetch_add(1, Ordering::Relaxed));
        running.insert(entry);
        Self { lab, entry }
    }
}

impl Drop for Running<'_> {
    fn drop(&mut self) {
        self.lab.running.lock().remove(&self.entry);
    }
}

fn sleep(micros: u32) {
    if micros > 0 {
        thread::sleep(Duration::from_micros(micros.into()));
    }
}

fn spin(micros: u32) {
    let end = Instant::now() + Duration::from_micros(micros.into());
    while Instant::now() < end {
        hint::spin_loop();
    }
}
