"""The table of every workload, and the faults that make a run unfit to quote."""

from . import markdown
from .markdown import figure
from .process import PLACEMENTS
from .results import Cell, Results, cpu_us, generator_share, p50_us, p99_us, peak_mib, throughput
from .servers import Penstock, Server
from .workloads import WORKLOADS

SATURATED_SHARE = 0.9


def render(results: Results, servers: dict[str, Server]) -> str:
    sections = []
    for workload in WORKLOADS.values():
        cells = [Cell(name, workload.name, place) for place in PLACEMENTS for name in servers]
        rows = [_row(results, cell, servers[cell.server]) for cell in cells if results.runs(cell)]
        header = [
            "Server",
            "Cores",
            f"{workload.unit.capitalize()}s/s",
            "Penstock's ratio",
            "p50 µs",
            "p99 µs",
            f"CPU µs a {workload.unit}",
            "Peak MiB",
            "Failed",
            "Generator CPU",
        ]
        if rows:
            sections.append(f"### {workload.title}\n\n{markdown.table(header, rows, 2)}")
    return "\n\n".join(sections)


def faults(results: Results, servers: dict[str, Server]) -> list[str]:
    """A peer may refuse some calls. None may answer wrongly, and Penstock must answer all."""
    found = []
    for cell in dict.fromkeys(sample.cell for sample in results.samples):
        outcomes, failures = results.outcomes(cell), results.failures(cell)
        is_ours = isinstance(servers.get(cell.server), Penstock)
        must_answer_all = is_ours and cell.workload in WORKLOADS
        if outcomes["wrong reply"] or not outcomes["OK"] or (failures and must_answer_all):
            found.append(f"{cell.server} on {cell.workload}, {cell.placement}: {dict(outcomes)}")
    return found


def _row(results: Results, cell: Cell, server: Server) -> list[str]:
    ours = Cell("penstock", cell.workload, cell.placement)
    calls = results.outcomes(cell).total()
    failures = results.failures(cell).items()
    is_cold = cell.workload == "busy"  # It is there for memory, and runs before a JVM is warm.
    share = results.median(cell, generator_share)
    return [
        server.title,
        cell.placement,
        figure(results.median(cell, throughput)),
        "" if cell == ours or is_cold else markdown.spread(results.ratios(ours, cell, throughput)),
        *(figure(results.median(cell, metric)) for metric in (p50_us, p99_us, cpu_us, peak_mib)),
        ", ".join(f"{100 * count / calls:.2g}% {name}" for name, count in failures) or "0",
        f"**{share:.0%}**" if share >= SATURATED_SHARE else f"{share:.0%}",
    ]
