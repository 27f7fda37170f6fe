//! Exact thread pools with the models of Dubbo, Tomcat and the JDK.
//!
//! One [`Pool`] type serves every [`Model`]; a [`Spec`] holds its sizes, and can change while it
//! runs. A task counts as active from the instant that it is accepted, and its place is free before
//! its result is visible. The crate needs no async runtime, and its handles can be awaited on any.
//!
//! ```
//! use penstock_threadpool::{Model, Pool, Spec};
//!
//! let spec = Spec::builder(Model::Eager).threads(64).queues(16).build()?;
//! let pool = Pool::builder(spec).name("reports").build()?;
//! let answer = pool.submit(|| 6 * 7)?;
//! assert_eq!(answer.wait()?, 42);
//! # Ok::<(), Box<dyn std::error::Error>>(())
//! ```

mod error;
mod histogram;
mod job;
mod machine;
mod model;
mod os;
mod pool;
mod profile;
mod promise;
mod scheduled;
pub mod simulation;
mod spec;
mod stats;
mod sync;
mod task;
mod timer;

pub use error::{Panic, RejectReason, Rejected, TaskError};
pub use histogram::{Bucket, Histogram};
pub use job::{Job, JobLabel, Label, Outcome, PendingTask, TaskInfo};
pub use model::{Model, ParseNameError, Rejection, Shed};
pub use pool::{Admission, ExhaustionReport, Pool, PoolBuilder, Ticket};
pub use profile::{CpuUsage, Profile};
pub use scheduled::{ScheduledHandle, ScheduledPool};
pub use spec::{Spec, SpecBuilder, SpecError};
pub use stats::{BusyThread, Stats};
pub use task::{TaskHandle, TaskOptions};
