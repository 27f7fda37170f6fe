#!/usr/bin/env bash
# Checks that Python's grpcio can call every Workload method of lab-provider.
# Usage: run.sh [LAB_PROVIDER]. With no argument, it builds the workspace's own.
set -euo pipefail
program="${1:+$(realpath "$1")}"
cd "$(dirname "$0")"

target="${CARGO_TARGET_DIR:-$PWD/../../target}"
work="$target/peers/python"
if [ -z "$program" ]; then
    # The same selection as `cargo test --workspace`, so that its build is reused.
    (cd ../.. && cargo test --quiet --workspace --no-run)
    program="$target/debug/lab-provider"
fi

[ -x "$work/venv/bin/pip" ] || python3 -m venv "$work/venv"
PATH="$work/venv/bin:$PATH"
pip install --quiet --disable-pip-version-check --requirement requirements.txt

mkdir -p "$work/generated"
python -m grpc_tools.protoc --proto_path ../../examples/proto \
    --{python,grpc_python,mypy,mypy_grpc}_out="$work/generated" lab.proto

ruff check --no-cache .
ruff format --no-cache --check .
MYPYPATH="$work/generated" mypy --cache-dir "$work/mypy" call_workload.py
PYTHONPATH="$work/generated" python call_workload.py "$program"
