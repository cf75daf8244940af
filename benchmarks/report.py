"""The table of ratios, and the chart."""

import os
import platform
from dataclasses import dataclass
from importlib import metadata

import cpuinfo

from fasttree.export.pictures import svg
from fasttree.export.pictures.outline import CLASS_COLOURS

HEADINGS = (
    "Job",
    "fasttree",
    "Against",
    "Its figure",
    "Ratio",
    "Target",
    "Met",
    "Peak memory",
    "Over the floor",
)
PACKAGES = {"numpy", "pyarrow", "scikit-learn", "lightgbm", "xgboost", "pandas", "polars"}


@dataclass(frozen=True)
class Ratio:
    """With `at_most`, fasttree's figure over the other; otherwise how many times faster fasttree is."""

    job: str
    ours: float
    against: str
    theirs: float
    at_least: float | None = None
    at_most: float | None = None
    in_bytes: bool = False
    memory: int | None = None
    floor: float | None = None

    def cells(self):
        word = word_bytes if self.in_bytes else word_seconds
        ratio = self.ours / self.theirs if self.at_most else self.theirs / self.ours
        target, met = "", ""
        if self.at_least or self.at_most:
            target = f"≤ {self.at_most:.3g}×" if self.at_most else f"≥ {self.at_least:.3g}×"
            met = "yes" if (ratio <= self.at_most if self.at_most else ratio >= self.at_least) else "NO"
        memory = "" if self.memory is None else word_bytes(self.memory)
        floor = "" if self.floor is None else f"{self.ours / self.floor:.1f}×"
        times = f"{ratio:,.{3 if ratio < 0.1 else 2 if ratio < 10 else 1}f}×"
        return self.job, word(self.ours), self.against, word(self.theirs), times, target, met, memory, floor


def word_seconds(seconds):
    unit, scale = ("s", 1) if seconds >= 0.1 else ("ms", 1e3) if seconds >= 1e-4 else ("µs", 1e6)
    return f"{seconds * scale:.3g} {unit}"


def word_bytes(n_bytes):
    return f"{n_bytes / 1e6:,.0f} MB"


def markdown_table(ratios):
    """Padded, so that it reads as well in a terminal."""
    rows = [HEADINGS, *(ratio.cells() for ratio in ratios)]
    widths = [max(map(len, column)) for column in zip(*rows, strict=True)]
    rows.insert(1, ["-" * width for width in widths])
    return "\n".join(f"| {' | '.join(map(str.ljust, row, widths))} |" for row in rows)


def setting(size):
    installed = {package.name.lower(): package.version for package in metadata.distributions()}
    versions = ", ".join(f"{name} {installed[name]}" for name in sorted(PACKAGES & set(installed)))
    processor = cpuinfo.get_cpu_info().get("brand_raw", platform.machine())
    machine = f"{os.cpu_count()} cores of {processor}"
    return f"Size {size}, on {machine}. Python {platform.python_version()}, {versions}."


def bar_chart(panels):
    """`panels` maps each title to the seconds of each learner."""
    left, length, elements, y = 190, 430, [], 8
    for title, seconds in panels.items():
        y += 26
        elements.append(svg.text(title, 16, y, 15, anchor="start"))
        y += 12
        for name, time in sorted(seconds.items(), key=lambda pair: pair[1]):
            is_ours, width = name == "fasttree", max(1.0, length * time / max(seconds.values()))
            words = word_seconds(time) + ("" if is_ours else f" ({time / seconds['fasttree']:.1f}×)")
            colour = CLASS_COLOURS[0] if is_ours else svg.LINE
            elements += [
                svg.text(name, left - 10, y + 14, 13, anchor="end"),
                svg.element("rect", x=left, y=y, width=width, height=19, rx=2, fill=colour),
                svg.text(words, left + width + 8, y + 14, 13, anchor="start"),
            ]
            y += 25
    return svg.document(left + length + 130, y + 12, "Time to grow one tree; shorter is better", elements)
