"""The programs that the benchmark needs: where they are, and how to build them."""

import subprocess
from dataclasses import dataclass
from pathlib import Path

BENCH = Path(__file__).resolve().parent.parent
ROOT = BENCH.parent.parent
OUTPUT = BENCH / "target"


class BenchError(Exception):
    """A failure whose message is all that the user needs."""


@dataclass(frozen=True)
class Program:
    """A file, and the commands that make it when run in `directory`."""

    path: Path
    directory: Path = ROOT
    commands: tuple[str, ...] = ()

    def build(self) -> None:
        for command in self.commands:
            if subprocess.run(command.split(), cwd=self.directory, check=False).returncode != 0:
                raise BenchError(f"`{command}` failed in {self.directory}")

    def require(self) -> None:
        if not self.path.exists():
            advice = ": build it with --build-only" if self.commands else ""
            raise BenchError(f"{self.path} is missing{advice}")


def _rust(name: str) -> Program:
    # One package at a time, so that no peer switches on features in another's dependencies.
    command = f"cargo build --release --locked --target-dir target -p {name}"
    return Program(BENCH / "rust/target/release" / name, BENCH / "rust", (command,))


def _java(module: str) -> Program:
    command = f"mvn --batch-mode --quiet --projects {module} --also-make compile"
    return Program(BENCH / "java" / module / "target/classpath", BENCH / "java", (command,))


GENERATOR = _rust("bench-load")
TONIC = _rust("bench-tonic")
VOLO = _rust("bench-volo")
CONNECT = _rust("bench-connect")
PAJAMAX = _rust("bench-pajamax")
GRPC_JAVA = _java("grpc")
DUBBO = _java("dubbo")
GRPC_GO = Program(
    OUTPUT / "grpc-go",
    BENCH / "go",
    ("go run ./generate", "go build -o ../target/grpc-go ./server"),
)
LAB_PROVIDER = Program(
    ROOT / "target/release/lab-provider",
    ROOT,
    # Penstock's default features and `dubbo`, as each peer has its own defaults.
    (
        "cargo build --release --target-dir target -p penstock-examples --bin lab-provider "
        "--no-default-features",
    ),
)
