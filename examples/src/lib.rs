//! Penstock programs to run and copy, and what their tests share.

pub mod lab;
pub mod support;
