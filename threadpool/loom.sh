#!/bin/sh
# Checks the pool's hand-off code under loom. Arguments go to the test binary.
set -eu
cd "$(dirname "$0")/.."

# The flag changes every build, so it gets a directory of its own.
export CARGO_TARGET_DIR="${CARGO_TARGET_DIR:-target}/loom"
export RUSTFLAGS="--cfg loom"
export LOOM_MAX_PREEMPTIONS="${LOOM_MAX_PREEMPTIONS:-2}"
# Optimised, since a debug build's frames overflow the small stack of loom's first thread.
exec cargo test --package penstock-threadpool --test loom \
    --config profile.dev.package.loom.opt-level=1 --config profile.dev.opt-level=1 -- "$@"
