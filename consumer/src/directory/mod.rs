//! Which providers a method can go to, and what is known about each.
//!
//! A [`Listing`] follows discovery. A [`Service`] is one export, and has a [`Route`] for each
//! method. A route's [`View`] holds its ready providers by tag, and is rebuilt after any change.

mod breaker;
mod listing;
mod record;
mod route;
mod view;

pub(crate) use listing::Listing;
pub(crate) use record::{Outcome, Record, Sample, Ticket};
pub(crate) use route::{Route, Service};
pub(crate) use view::{Group, View};
