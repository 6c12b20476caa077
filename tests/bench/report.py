"""Markdown."""

import math
import os
import platform
import re
import statistics
from collections.abc import Iterator, Mapping, Sequence
from pathlib import Path

from measure import Missing, Outcome, Row


def hardware() -> str:
    model = re.search(r"model name\s*: (.*)", Path("/proc/cpuinfo").read_text())
    memory = os.sysconf("SC_PHYS_PAGES") * os.sysconf("SC_PAGE_SIZE") / 2**30
    cores, load = len(os.sched_getaffinity(0)), os.getloadavg()[0]
    processor, system = model[1] if model else platform.machine(), f"{platform.system()} {platform.release()}"
    return f"{processor}, {cores} cores, {memory:.0f} GiB, {system}; load {load:.1f} at the start"


def cells(*texts: str) -> str:
    return f"| {' | '.join(texts)} |"


def heading(ratio: str) -> str:
    return cells("Row", "Work", "First", "Median", "Other", "Median", ratio, "Goal") + "\n" + "|---" * 8 + "|"


def number(value: float) -> str:
    """Three significant digits, and all before the point."""
    return f"{value:,.{max(0, 2 - math.floor(math.log10(value)))}f}"


def median(outcome: Outcome, unit: str) -> str:
    if outcome.problem:
        return "skipped" if isinstance(outcome.problem, Missing) else "FAILED"
    return f"{number(statistics.median(outcome.figures))} {unit}"


def spread(above: Sequence[float], below: Sequence[float]) -> str:
    """Each ratio is of one round, so that a slow spell of the machine weighs on both of its terms."""
    ratios = [high / low for high, low in zip(above, below, strict=True)]
    return f"{number(statistics.median(ratios))}x ({number(min(ratios))} to {number(max(ratios))})"


def lines(row: Row, outcomes: Mapping[str, Outcome]) -> Iterator[str]:
    """A line for each side after the first. A ratio above one means that the first did better."""
    (first_name, first), *others = outcomes.items()
    lead, goal = [row.name, row.work, first_name, median(first, row.unit)], row.goal
    if not others:
        yield cells(*lead, "", "", "", goal)
    for name, other in others:
        terms = (first.figures, other.figures) if row.unit == "calls/s" else (other.figures, first.figures)
        yield cells(
            *lead, name, median(other, row.unit), "" if first.problem or other.problem else spread(*terms), goal
        )
        lead, goal = [""] * len(lead), ""
