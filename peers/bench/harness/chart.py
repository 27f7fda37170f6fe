"""An SVG chart of pinned throughput, with a panel for each workload.

Bars are ratios from paired rounds, since the machine's speed drifts from one piece to the next.
"""

from html import escape
from statistics import median

from .results import Cell, Results, throughput
from .servers import Penstock, Server
from .workloads import WORKLOADS

TITLE = "Throughput on one core, as a share of that of Penstock's default pool"
PANEL_WIDTH, LABEL_WIDTH, BAR_WIDTH = 460, 175, 205
ROW, HEADING, GAP = 19, 26, 18
OURS, THEIRS = "#1f6feb", "#a8b1bb"
# These two are there for memory and for scaling, not for throughput.
_LEFT_OUT = ("busy", "connections-100")


def render(results: Results, servers: dict[str, Server]) -> str:
    shapes, heights = [], [HEADING + GAP] * 2
    for workload in WORKLOADS.values():
        ours = Cell("penstock", workload.name)
        paired = {
            server: results.ratios(Cell(name, workload.name), ours, throughput)
            for name, server in servers.items()
        }
        bars = {server: median(ratios) for server, ratios in paired.items() if ratios}
        if not bars or workload.name in _LEFT_OUT:
            continue
        column = heights.index(min(heights))
        shapes.append(f'<g transform="translate({column * PANEL_WIDTH},{heights[column]})">')
        shapes += [*_panel(workload.title, bars), "</g>"]
        heights[column] += HEADING + ROW * len(bars) + GAP
    size = f'width="{2 * PANEL_WIDTH}" height="{max(heights)}"'
    return "\n".join(
        [
            f'<svg xmlns="http://www.w3.org/2000/svg" {size} font-family="sans-serif"'
            ' font-size="12" fill="#1f2328">',
            f"<title>{TITLE}</title>",
            f'<rect {size} fill="#fff"/>',
            f'<text x="16" y="{HEADING}" font-size="14">{TITLE}</text>',
            *shapes,
            "</svg>\n",
        ]
    )


def _panel(title: str, bars: dict[Server, float]) -> list[str]:
    shapes = [f'<text x="16" y="14" font-size="14" font-weight="bold">{escape(title)}</text>']
    scale = BAR_WIDTH / max(*bars.values(), 1)
    for row, (server, value) in enumerate(sorted(bars.items(), key=lambda bar: -bar[1])):
        top, width = HEADING + row * ROW, value * scale
        colour = OURS if isinstance(server, Penstock) else THEIRS
        label = escape(server.title)
        shapes += [
            f'<text x="{LABEL_WIDTH - 6}" y="{top + 11}" text-anchor="end">{label}</text>',
            f'<rect x="{LABEL_WIDTH}" y="{top}" width="{width:.1f}" height="14" fill="{colour}"/>',
            f'<text x="{LABEL_WIDTH + width + 5:.1f}" y="{top + 11}">{value:.2f}</text>',
        ]
    return shapes
