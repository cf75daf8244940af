"""The cross-validated score against the size of the tree, as SVG."""

from __future__ import annotations

import math

import numpy as np

from fasttree.export.pictures import svg
from fasttree.export.pictures.outline import CLASS_COLOURS


def pruning_curve(sizes: np.ndarray, errors: np.ndarray, spread: np.ndarray, n_leaves: int) -> str:
    """`errors` and a band of `spread` over ascending `sizes`, on a logarithmic axis that marks `n_leaves`."""
    left, right, top, bottom = 80, 690, 30, 250
    most, low, high = max(2, n_leaves, int(sizes[-1])), np.min(errors - spread), np.max(errors + spread)

    def across(size: float) -> float:
        return left + (right - left) * math.log(size, most)

    def up(error: float) -> float:
        return float(bottom - (bottom - top) * (error - low) / ((high - low) or 1))

    def points(values: np.ndarray) -> list[str]:
        return [f"{across(size):.1f},{up(value):.1f}" for size, value in zip(sizes, values, strict=True)]

    elements = []
    for error in np.unique(np.linspace(low, high, 5)):
        elements.append(svg.element("line", x1=left, x2=right, y1=up(error), y2=up(error), stroke="#e4e8ee"))
        elements.append(svg.text(f"{error:.4g}", left - 8, up(error) + 4, 12, svg.FAINT_INK, "end"))
    ticks = [
        digit * 10**power for power in range(len(str(most))) for digit in (1, 2, 5)[: 3 if most < 5000 else 1]
    ]
    elements += [
        svg.text(f"{size:,}", across(size), bottom + 20, 12, svg.FAINT_INK) for size in ticks if size <= most
    ]
    band, chosen = points(errors + spread) + points(errors - spread)[::-1], across(n_leaves)
    elements += [
        svg.text("leaves", (left + right) / 2, bottom + 40, 12, svg.FAINT_INK),
        svg.element("polygon", points=" ".join(band), fill=CLASS_COLOURS[0], opacity=0.2),
        svg.element(
            "polyline", points=" ".join(points(errors)), fill="none", stroke=CLASS_COLOURS[0], stroke_width=2
        ),
        svg.element("line", x1=chosen, x2=chosen, y1=top, y2=bottom, stroke=svg.INK, stroke_dasharray="4 3"),
        svg.text("this tree", chosen, top - 10, 12),
    ]
    return svg.document(right + 40, bottom + 50, "Pruning curve", elements)
