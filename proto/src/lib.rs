//! Wire conventions and code generation for Penstock.

pub mod settings;
