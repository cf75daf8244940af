"""The tree as a picture, in SVG or PNG."""

from __future__ import annotations

import os
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from fasttree.data.output import atomic_output
from fasttree.export.pictures import svg
from fasttree.export.pictures.outline import Box
from fasttree.export.pictures.sketch import sketch
from fasttree.export.values import word_value
from fasttree.model.model import Model

DEFAULT_LEAVES = 16
MARGIN, GAP, PADDING, STEM = 20, 12, 10, 14
TITLE_SIZE, SMALL_SIZE, TITLE_LINE, SMALL_LINE, BAR = 14, 11.5, 18, 15, 6


def plot(model: Model, path: str | os.PathLike[str], max_leaves: int | None = DEFAULT_LEAVES) -> None:
    """Write the picture in the format that the path's suffix names."""
    suffix = Path(path).suffix.lower()
    if suffix not in (".svg", ".png"):
        raise ValueError(
            f"Cannot tell the picture's format from {os.fspath(path)!r}. End it in .svg or .png."
        )
    content = to_png(model, max_leaves) if suffix == ".png" else to_svg(model, max_leaves).encode()
    with atomic_output(path) as file:
        file.write(content)


def to_svg(model: Model, max_leaves: int | None = DEFAULT_LEAVES) -> str:
    """The most telling part of the tree, with at most `max_leaves` leaves and folded nodes."""
    return _draw(model, max_leaves)[0]


def to_png(model: Model, max_leaves: int | None = DEFAULT_LEAVES) -> bytes:
    from fasttree.export.pictures.png import render

    return render(*_draw(model, max_leaves))


@dataclass
class _Shape:
    """A box with its text broken into lines, and its place."""

    box: Box
    branch: list[str]
    title: list[str]
    width: float
    height: float
    room: float  # the width of the box or of its branch's words
    children: list[_Shape]
    fork: float = 0  # the height at which its branch leaves its siblings
    x: float = 0  # of its middle
    y: float = 0  # of its top


def _draw(model: Model, max_leaves: int | None) -> tuple[str, float]:
    """The SVG and its area."""
    boxes, legend, notes = sketch(model, max_leaves)
    shapes = _shapes(boxes)
    width = max([_place_across(shapes), 240, *(svg.text_width(note, SMALL_SIZE) for note in notes)])
    elements, top = _legend(model, legend, width)
    shift = MARGIN + (width - max(shape.x + shape.room / 2 for shape in shapes)) / 2
    bottom = _place_down(shapes, top)
    for shape in shapes:
        shape.x += shift
    elements += [line for shape in shapes for line in _branch_elements(shape)]
    elements += [part for shape in shapes for part in _box_elements(shape)]
    for note in notes:
        bottom += SMALL_LINE + 6
        elements.append(svg.text(note, MARGIN, bottom, SMALL_SIZE, svg.FAINT_INK, "start"))
    width, height = width + 2 * MARGIN, bottom + MARGIN
    return svg.document(width, height, "Decision tree", elements), width * height


def _shapes(boxes: list[Box]) -> list[_Shape]:
    """A shape for each box, in the same order."""
    shapes: dict[int, _Shape] = {}
    for box in reversed(boxes):
        branch, title = svg.wrap(box.branch, SMALL_SIZE, 170, 9), svg.wrap(box.title, TITLE_SIZE, 200, 7)
        widths = [svg.text_width(line, TITLE_SIZE) for line in title]
        width = max(widths + [svg.text_width(line, SMALL_SIZE) for line in box.details]) + 2 * PADDING
        height = len(title) * TITLE_LINE + len(box.details) * SMALL_LINE + BAR + 2 * PADDING
        room = max([width, *(svg.text_width(line, SMALL_SIZE) for line in branch)])
        children = [shapes[id(child)] for child in box.children]
        shapes[id(box)] = _Shape(box, branch, title, width, height, room, children)
    return list(shapes.values())[::-1]


def _place_across(shapes: list[_Shape]) -> float:
    """Push subtrees together until they touch, centre each parent over its children, and return the width."""
    contours: dict[int, np.ndarray] = {}  # per level of a subtree, its left and right edge from its root
    for shape in reversed(shapes):
        contour = np.empty((0, 2))
        for child in shape.children:
            edges = contours.pop(id(child))
            common = min(len(edges), len(contour))
            child.x = float(np.max(contour[:common, 1] - edges[:common, 0])) + GAP if common else 0
            edges += child.x
            edges[:common, 0] = contour[:common, 0]
            contour = np.concatenate([edges, contour[common:]])
        middle = shape.children[-1].x / 2 if shape.children else 0
        for child in shape.children:
            child.x -= middle
        contours[id(shape)] = np.concatenate([[[-shape.room / 2, shape.room / 2]], contour - middle])
    (contour,) = contours.values()
    shapes[0].x = -float(contour.min())
    for shape in shapes:
        for child in shape.children:
            child.x += shape.x
    return float(np.ptp(contour))


def _place_down(shapes: list[_Shape], top: float) -> float:
    """Line up each level, with room above it for the branches' words, and return the bottom."""
    level = shapes[:1]
    while level:
        for shape in level:
            shape.y = top
        bottom = top + max(shape.height for shape in level)
        level = [child for shape in level for child in shape.children]
        top = bottom + 3 * STEM + SMALL_LINE * max((len(shape.branch) for shape in level), default=0)
        for shape in level:
            shape.fork = bottom + STEM
    return bottom


def _legend(model: Model, entries: list[tuple[str, str]], width: float) -> tuple[list[str], float]:
    """The target's name and the classes' colours, and where the tree can start below them."""
    if model.target_name is not None:
        entries = [("", word_value(model.target_name)), *entries]
    elements, x, y = [], 0.0, MARGIN + 10.0
    for colour, words in entries:
        (words,) = svg.wrap(words, 12.5, 200, 1)
        room = 16 * bool(colour) + svg.text_width(words, 12.5)
        if x and x + room > width:
            x, y = 0, y + TITLE_LINE
        if colour:
            elements.append(
                svg.element("rect", x=MARGIN + x, y=y - 10, width=11, height=11, rx=2, fill=colour)
            )
        elements.append(svg.text(words, MARGIN + x + 16 * bool(colour), y, 12.5, anchor="start"))
        x += room + 14
    return elements, y + TITLE_LINE if entries else MARGIN


def _branch_elements(shape: _Shape) -> list[str]:
    elements = []
    for child in shape.children:
        words_top = child.y - STEM - SMALL_LINE * len(child.branch)
        path = (
            f"M{shape.x:.1f} {shape.y + shape.height:.1f}V{child.fork:.1f}H{child.x:.1f}V{words_top - 1:.1f}"
            f"M{child.x:.1f} {child.y - STEM + 3:.1f}V{child.y:.1f}"
        )
        elements.append(svg.element("path", d=path, fill="none", stroke=svg.LINE, stroke_width=1.2))
        for place, line in enumerate(child.branch, 1):
            elements.append(svg.text(line, child.x, words_top + place * SMALL_LINE - 3, SMALL_SIZE))
    return elements


def _box_elements(shape: _Shape) -> list[str]:
    box, left = shape.box, shape.x - shape.width / 2
    frame = {"x": left, "y": shape.y, "width": shape.width, "height": shape.height, "rx": 6}
    dashes = "4 3" if box.folded else "none"
    elements = [
        svg.element("rect", "", **frame, fill=box.colour or "white", stroke=svg.LINE, stroke_dasharray=dashes)
    ]
    y = shape.y + PADDING - 5
    for line in shape.title:
        y += TITLE_LINE
        elements.append(svg.text(line, shape.x, y, TITLE_SIZE))
    for line in box.details:
        y += SMALL_LINE
        elements.append(svg.text(line, shape.x, y, SMALL_SIZE, svg.INK if box.colour else svg.FAINT_INK))
    if box.bar:
        x, length = left + PADDING, shape.width - 2 * PADDING
        elements.append(svg.element("rect", x=x, y=y + 7, width=length, height=BAR, fill="#e4e8ee"))
        for colour, share in box.bar:
            elements.append(svg.element("rect", x=x, y=y + 7, width=share * length, height=BAR, fill=colour))
            x += share * length
    return elements
