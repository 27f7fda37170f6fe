"""The servers under test, and how each is started."""

from abc import ABC, abstractmethod
from dataclasses import dataclass, field
from pathlib import Path

from . import build
from .build import Program
from .workloads import WORKLOADS

THREADS = 200


@dataclass(frozen=True)
class Site:
    """What a server is given to run in."""

    directory: Path
    port: int
    admin_port: int

    @property
    def address(self) -> str:
        return f"127.0.0.1:{self.port}"


@dataclass(frozen=True)
class Server(ABC):
    name: str
    title: str
    program: Program
    protocol: str = field(default="grpc", kw_only=True)
    """As in rust/load/src/plan.rs."""
    workloads: tuple[str, ...] = field(default=tuple(WORKLOADS), kw_only=True)
    """Those that it can run."""

    @abstractmethod
    def command(self, site: Site) -> list[str]:
        """The command line, with any file that it names written to the site."""


@dataclass(frozen=True)
class Native(Server):
    arguments: tuple[str, ...] = ()

    def command(self, site: Site) -> list[str]:
        return [str(self.program.path), site.address, *self.arguments]


@dataclass(frozen=True)
class Sleepers(Native):
    """It runs the plan itself, with no calls."""

    arguments: tuple[str, ...] = ("sleepers",)


@dataclass(frozen=True)
class Jvm(Server):
    main_class: str
    arguments: tuple[str, ...]

    def command(self, site: Site) -> list[str]:
        listing = self.program.path
        classes = f"{listing.parent / 'classes'}:{listing.read_text()}"
        # Dubbo keeps caches in the user's home.
        options = [f"-Duser.home={site.directory}", "-cp", classes]
        main = f"org.penstock.bench.{self.main_class}"
        return ["java", *options, main, str(site.port), *self.arguments]


@dataclass(frozen=True)
class Penstock(Server):
    pool: str = ""
    """TOML for the Workload service. Empty: the default pool."""
    is_scraped: bool = False
    arguments: tuple[str, ...] = ()
    groups: tuple[str, ...] = ()
    """Of further copies of the Workload service, over which the calls are spread."""

    def command(self, site: Site) -> list[str]:
        lines = [f'listen = "{site.address}"']
        if self.protocol != "grpc":
            lines += ['protocols = ["grpc", "dubbo"]']
        if self.is_scraped:
            lines += ['max_connection_age = "30m"']
            lines += ["[admin]", f'listen = "127.0.0.1:{site.admin_port}"']
        if self.pool:
            lines += ['[services."lab.v1.Workload"]', self.pool]
        config = site.directory / "provider.toml"
        config.write_text("\n".join(lines) + "\n")
        return [str(self.program.path), "--config", str(config), *self.arguments]


def _all_but(*names: str) -> tuple[str, ...]:
    return tuple(name for name in WORKLOADS if name not in names)


def tonic_blocking(threads: int) -> Server:
    arguments = (str(threads), "spawn_blocking")
    return Native("tonic-blocking", "tonic + spawn_blocking", build.TONIC, arguments)


def catalogue(provider: Program) -> dict[str, Server]:
    """Every server of the table by name, in the table's order."""
    threads = (str(THREADS),)
    in_hessian = _all_but("spin", "large", "stream")

    def model(name: str) -> Server:
        pool = f'threadpool = "{name}"\nthreads = {THREADS}'
        return Penstock(f"penstock-{name}", f"Penstock, {name}", provider, pool)

    def sleeping(group: str, title: str) -> Server:
        return Penstock(
            f"penstock-{group}",
            f"Penstock, {title}",
            provider,
            arguments=("--async-work",),
            groups=(group,),
            workloads=("sleep",),
        )

    def dubbo(pool: str) -> Server:
        title = "Java Dubbo, Triple" + ("" if pool == "fixed" else f", {pool}")
        # With its default of no queue, Dubbo refuses calls while threads are free, and on Triple
        # then closes the connection because of its own resets.
        return Jvm(f"dubbo-{pool}", title, build.DUBBO, "DubboServer", (*threads, pool, "1000"))

    def hessian(name: str, title: str, queues: int) -> Server:
        arguments = (*threads, "fixed", str(queues))
        return Jvm(
            name,
            title,
            build.DUBBO,
            "HessianServer",
            arguments,
            protocol="hessian",
            workloads=in_hessian,
        )

    servers = [
        Penstock("penstock", "Penstock", provider),
        *map(model, ("fixed", "cached", "eager")),
        Penstock("penstock-auto", "Penstock, auto", provider, 'threadpool = "auto"'),
        Penstock("penstock-scraped", "Penstock, metrics scraped", provider, is_scraped=True),
        Penstock(
            "penstock-services",
            "Penstock, 10 services",
            provider,
            arguments=("--groups", "10"),
            groups=tuple(f"g{number}" for number in range(10)),
        ),
        sleeping("async", "async handler"),
        sleeping("async-tokio", "async handler, tokio's timer"),
        # With no pool, 200 calls that each block for 100 ms would run one after another.
        Native("tonic", "tonic, no pool", build.TONIC, threads, workloads=_all_but("busy")),
        tonic_blocking(THREADS),
        Native("volo", "volo-grpc", build.VOLO, threads),
        Native("connectrpc", "connectrpc", build.CONNECT, threads),
        Native("pajamax", "pajamax", build.PAJAMAX, workloads=("echo", "single")),
        Native("grpc-go", "grpc-go", build.GRPC_GO),
        Native(
            "grpc-go-blocking",
            "grpc-go, thread blocked",
            build.GRPC_GO,
            ("blocking",),
            workloads=("sleep",),
        ),
        Jvm("grpc-java", "grpc-java", build.GRPC_JAVA, "GrpcServer", threads),
        *map(dubbo, ("fixed", "eager")),
        Sleepers("sleepers", "Bare threads, no server", build.GENERATOR, workloads=("sleep",)),
        Penstock(
            "penstock-protobuf",
            "Penstock, dubbo://, protobuf",
            provider,
            protocol="protobuf",
            workloads=_all_but("stream"),
        ),
        Penstock(
            "penstock-hessian",
            "Penstock, dubbo://, Hessian2",
            provider,
            arguments=("--java",),
            protocol="hessian",
            workloads=in_hessian,
        ),
        hessian("dubbo-hessian", "Java Dubbo, dubbo://", 0),
        hessian("dubbo-hessian-queued", "Java Dubbo, dubbo://, with a queue", 1000),
    ]
    return {server.name: server for server in servers}
