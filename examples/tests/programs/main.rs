//! The example programs, run as their users run them.

mod lab;
mod samples;
mod tour;
