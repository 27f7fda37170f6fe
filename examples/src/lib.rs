//! Penstock programs to run and copy.
