"""Draws the speed-ups in the benchmark's tables, with a panel for each device."""

import re
from pathlib import Path
from typing import NamedTuple

from matplotlib import rc_context
from matplotlib.axes import Axes
from matplotlib.figure import Figure

# The workload, its input or floors, its time, and the fastest peer with its own.
TABLE_ROW = re.compile(
    r"^\| ([^|]+) \|[^|]+\| ([\d.,]+) \| ([^|]+), ([\d.,]+) \| [\d.,]+\N{MULTIPLICATION SIGN} \|",
    re.MULTILINE,
)
TICKS = 0.1, 1, 10, 100, 1000
AHEAD, BEHIND = "#2a6fb0", "#c8553d"


class Row(NamedTuple):
    workload: str
    speed_up: float
    peer: str


def rows_in(printed: str) -> dict[str, Row]:
    return {
        workload: Row(workload, float(theirs.replace(",", "")) / float(ours.replace(",", "")), peer)
        for workload, ours, peer, theirs in TABLE_ROW.findall(printed)
    }


def draw_panel(axes: Axes, title: str, rows: list[Row]) -> None:
    """Bars start at 1, so a loss points left."""
    for y, (_, ratio, peer) in enumerate(rows):
        axes.barh(y, ratio - 1, left=1, height=0.7, color=AHEAD if ratio >= 1 else BEHIND)
        figure = f"{ratio:.1f}" if ratio < 9.95 else f"{ratio:,.0f}"
        label = f"{figure}\N{MULTIPLICATION SIGN} {peer}"
        axes.text(1.1 * max(ratio, 1), y, label, va="center", size="small")
    ratios = [row.speed_up for row in rows]
    axes.set_xscale("log")
    axes.set_xticks(TICKS, map(str, TICKS))
    axes.set(xlim=(0.9 * min(1, *ratios), 4 * max(ratios)), title=title)
    axes.set_xlabel("times as fast as the fastest peer")
    axes.axvline(1, color="black", linewidth=0.8)
    axes.tick_params(axis="y", length=0)
    axes.spines[["left", "top", "right"]].set_visible(False)


def draw(runs: dict[str, dict[str, Row]]) -> Figure:
    """The workloads that have a peer in every run."""
    first, *others = runs.values()
    workloads = [name for name in first if all(name in rows for rows in others)]
    size = max(9.5, 1.5 + 4 * len(runs)), 1 + 0.2 * len(workloads)
    figure = Figure(size, layout="constrained")
    panels = figure.subplots(1, len(runs), sharey=True, squeeze=False)[0]
    for axes, (title, rows) in zip(panels, runs.items(), strict=True):
        draw_panel(axes, title, [rows[name] for name in workloads])
    panels[0].set_yticks(range(len(workloads)), workloads)
    panels[0].set_ylim(len(workloads) - 0.4, -0.6)
    return figure


def save(runs: dict[str, dict[str, Row]], picture: Path) -> None:
    """The same figures give the same file."""
    with rc_context({"svg.fonttype": "none", "svg.hashsalt": "", "font.size": 9}):
        draw(runs).savefig(picture, metadata={"Creator": None, "Date": None})
