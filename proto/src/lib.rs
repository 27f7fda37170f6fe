//! Wire conventions and code generation for Penstock.
