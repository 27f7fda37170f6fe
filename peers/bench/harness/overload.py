"""The open-loop benchmark: a flood of blocking calls, beside a quiet second service."""

import sys
from collections.abc import Iterator
from functools import partial
from statistics import median

from . import markdown
from .build import Program
from .markdown import figure
from .process import Cores, started
from .results import Cell, FlowResult, Results, Run, Sample, p50_us, p99_us
from .servers import Penstock, Server, tonic_blocking
from .steal import calmest
from .table import in_turns
from .workloads import Flow, work

THREADS, HANDLER_MS, DEADLINE_MS, QUEUE = 20, 20, 200, 10_000
CAPACITY = THREADS * 1000 / HANDLER_MS
LOADS = (0, 1, 3, 10)
# Long enough for a queue to stand and for the first deadlines to pass.
LEAD_IN_SECONDS = 0.75
QUIET = Flow({"name": "open"}, 1, {"per_second": 500}, DEADLINE_MS)


def catalogue(provider: Program) -> dict[str, Server]:
    pool = f'threadpool = "fixed"\nthreads = {THREADS}\nqueues = {QUEUE}'
    servers = [
        Penstock("penstock-adaptive", "Penstock, adaptive", provider, f'{pool}\nshed = "adaptive"'),
        Penstock("penstock-fifo", "Penstock, FIFO", provider, pool),
        tonic_blocking(THREADS),
    ]
    return {server.name: server for server in servers}


def measure(servers: list[Server], rounds: int, seconds: float, tries: int) -> Iterator[Sample]:
    entries = [(server, load) for server in servers for load in LOADS]
    for round_name, (server, load) in in_turns(entries, rounds):
        attempt = partial(_flood, server, load, seconds)
        run = calmest(attempt, tries, lambda outcome: outcome == "wrong reply")
        outcomes = [flow.outcomes for flow in run.flows]
        print(f"{server.name} at {load} times capacity: {outcomes}", file=sys.stderr)
        yield Sample(_cell(server, load), round_name, run)


def render(results: Results, servers: dict[str, Server]) -> str:
    rows = [
        [server.title, f"{load}x" if load else "none", *_figures(results, server, load)]
        for server in servers.values()
        for load in LOADS
        if results.runs(_cell(server, load))
    ]
    header = [
        "Server",
        "Flood",
        "In time, of capacity",
        "p50 ms",
        "p99 ms",
        "Refused",
        "Timed out",
        "Quiet p99 µs",
        "Against no flood",
    ]
    return markdown.table(header, rows, text_columns=2) if rows else ""


def _flood(server: Server, load: int, seconds: float) -> Run:
    flood = Flow(work(HANDLER_MS * 1000), 32, {"per_second": load * CAPACITY}, DEADLINE_MS)
    # A new process each time, since a backlog can outlast its run.
    with started(server, Cores.of("pinned")) as running:
        return running.load([flood, QUIET] if load else [QUIET], LEAD_IN_SECONDS, seconds)


def _cell(server: Server, load: int) -> Cell:
    return Cell(server.name, f"overload-{load}")


def _figures(results: Results, server: Server, load: int) -> list[str]:
    cell = _cell(server, load)
    if load == 0:
        return [*[""] * 5, figure(results.median(cell, _quiet_p99_us)), ""]
    outcomes = results.outcomes(cell)
    # tonic reports its own time-outs as CANCELLED.
    timed_out = outcomes["DEADLINE_EXCEEDED"] + outcomes["CANCELLED"]
    in_time = results.median(cell, lambda run: run.flows[0].calls / run.seconds)
    latencies = [results.median(cell, metric) / 1000 for metric in (p50_us, p99_us)]
    quiet = results.median(cell, _quiet_p99_us)
    ratios = results.ratios(cell, _cell(server, 0), _quiet_p99_us)
    failed = median(_failed_share(run.flows[-1]) for run in results.runs(cell).values())
    return [
        f"{in_time / CAPACITY:.0%}",
        *(figure(latency) if in_time else "" for latency in latencies),
        f"{outcomes['RESOURCE_EXHAUSTED'] / outcomes.total():.0%}",
        f"{timed_out / outcomes.total():.0%}",
        *(
            [f"{failed:.0%} failed", ""]
            if failed > 0.01
            else [figure(quiet), markdown.spread(ratios)]
        ),
    ]


def _failed_share(flow: FlowResult) -> float:
    return 1 - flow.outcomes.get("OK", 0) / sum(flow.outcomes.values())


def _quiet_p99_us(run: Run) -> float:
    """Percentiles leave failures out, so past 1% of them the p99 is the deadline."""
    quiet = run.flows[-1]
    return DEADLINE_MS * 1000 if _failed_share(quiet) > 0.01 else quiet.p99_us
