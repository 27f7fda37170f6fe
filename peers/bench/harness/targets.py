"""The main table: what Penstock aims for, pinned, with both figures and their ratio."""

from dataclasses import dataclass
from statistics import median

from . import markdown
from .markdown import figure
from .results import Cell, Metric, Results, cpu_us, p99_us, peak_mib, throughput
from .servers import Server
from .workloads import WORKLOADS

_UNITS: dict[Metric, str] = {
    throughput: "{}s/s",
    cpu_us: "CPU µs a {}",
    p99_us: "p99 µs",
    peak_mib: "peak MiB",
}
# What a row adds to its workload's title, where our server is not the default one.
_VARIANTS = {
    "penstock-async": "made async",
    "penstock-async-tokio": "made async, on tokio's timer",
    "penstock-auto": "on `auto`",
    "penstock-hessian": "`dubbo://`, Hessian2",
    "penstock-protobuf": "`dubbo://`, protobuf",
    "penstock-scraped": "metrics scraped",
    "penstock-services": "10 services",
}


@dataclass(frozen=True)
class Target:
    """A bound on `ours / theirs`: a floor for throughput, and a ceiling for a cost."""

    workload: str
    peer: str
    bound: float | None
    """None for a row that only gives the scale."""
    metric: Metric = throughput
    server: str = "penstock"

    @property
    def cells(self) -> tuple[Cell, Cell]:
        return Cell(self.server, self.workload), Cell(self.peer, self.workload)

    @property
    def title(self) -> str:
        title = WORKLOADS[self.workload].title
        return f"{title}, {_VARIANTS[self.server]}" if self.server in _VARIANTS else title

    def judge(self, paired: Results) -> list[str]:
        """The bound in words, and whether it is met."""
        if self.bound is None:
            return ["", ""]
        ratio = median(paired.ratios(*self.cells, self.metric))
        is_floor = self.metric is throughput
        limit = f"{'≥' if is_floor else '≤'} {self.bound:g}"
        if paired.failures(self.cells[0]):
            return [limit, "**no: calls failed**"]
        is_met = ratio >= self.bound if is_floor else ratio <= self.bound
        return [limit, "yes" if is_met else "**no**"]


TARGETS = [
    Target("echo", "tonic", 1.8),
    Target("echo", "tonic-blocking", 2.2),
    Target("echo", "dubbo-fixed", 2),
    Target("echo", "tonic", 1.5, peak_mib),
    Target("echo", "tonic", 0.25, cpu_us, "penstock-protobuf"),
    Target("echo", "pajamax", 2.5, cpu_us, "penstock-protobuf"),
    Target("echo", "dubbo-hessian", 4, server="penstock-hessian"),
    Target("echo", "dubbo-hessian", 0.1, peak_mib, "penstock-hessian"),
    Target("echo", "penstock", 0.95, server="penstock-auto"),
    Target("echo", "penstock", 0.95, server="penstock-scraped"),
    Target("echo", "penstock", 1.1, cpu_us, "penstock-services"),
    Target("single", "tonic", 0.95),
    Target("single", "tonic-blocking", 1.15),
    Target("connections", "tonic", 1.15),
    Target("sleep", "grpc-go-blocking", 1),
    Target("sleep", "sleepers", None),
    Target("sleep", "grpc-go", 1, server="penstock-async"),
    Target("sleep", "grpc-go", None, server="penstock-async-tokio"),
    Target("spin", "tonic", 1, p99_us, "penstock-auto"),
    Target("large", "tonic", 0.9),
    Target("stream", "tonic", 0.9),
    Target("busy", "dubbo-fixed", 0.2, peak_mib),
]


def render(results: Results, servers: dict[str, Server]) -> str:
    """A row for each target that the results can judge."""
    rows, above = [], ""
    for target in TARGETS:
        paired = results.paired(*target.cells)
        if not (ratios := paired.ratios(*target.cells, target.metric)):
            continue
        rows.append(
            [
                "" if target.title == above else target.title,
                servers[target.peer].title,
                _UNITS[target.metric].format(WORKLOADS[target.workload].unit),
                *(figure(paired.median(cell, target.metric)) for cell in target.cells),
                markdown.spread(ratios),
                *target.judge(paired),
            ]
        )
        above = target.title
    header = ["Workload", "Against", "Measure", "Ours", "Theirs", "Ratio", "Target", "Met"]
    return markdown.table(header, rows, text_columns=3) if rows else ""
