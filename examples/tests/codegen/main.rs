//! Code generation: awkward files really compile and work, and bad ones get clear errors.

mod errors;
