"""The part of a tree that a picture shows, with the words and colours of each box."""

from __future__ import annotations

import heapq
from dataclasses import dataclass, field
from numbers import Integral

import numpy as np

from fasttree._kernels.core.tree_passes import subtree_sums
from fasttree.export.answers import Answers, JointAnswers
from fasttree.export.conditions import branch_conditions
from fasttree.export.values import word_count, word_value
from fasttree.model.model import TreeModel
from fasttree.model.ragged import owners_of
from fasttree.pruning.cost_complexity import critical_alphas

# Okabe and Ito's colours, which colour-blind readers can tell apart. Lighter classes share the grey.
CLASS_COLOURS = ("#0072b2", "#e69f00", "#009e73", "#cc79a7", "#56b4e9", "#d55e00", "#f0e442")
OTHER_COLOUR = "#999999"
MOST_DETAILS = 9  # lines in a box, which only many targets reach


@dataclass
class Box:
    """A node as it is drawn, or several light branches of one split."""

    branch: str  # what leads here
    title: str  # the tested column, or the answer
    details: list[str]
    node: int | None = None  # None for several branches
    colour: str | None = None  # the answer's; None if the box shows a test
    answer: str = ""  # that of a node whose title is a test
    folded: bool = False
    bar: list[tuple[str, float]] = field(default_factory=list)  # see `Palette.bars`
    children: list[Box] = field(default_factory=list)


class Palette:
    """Colours for a model's answers; of several targets, for the first."""

    def __init__(self, answers: Answers) -> None:
        answers = answers.by_target[0] if isinstance(answers, JointAnswers) else answers
        self.model = model = answers.model
        self.legend: list[tuple[str, str]] = []  # colours and what they mean
        if model.classes is None:
            self.lowest, self.highest = float(model.tree.value.min()), float(model.tree.value.max())
            return
        self.colours, self.legend = class_colours(model.classes, model.class_weights)
        self.rates = None if model.positive is None else answers.of_positive.observed
        self.highest = max(self.rates or [0]) or 1

    def colour(self, node: int) -> str:
        """A pale colour, on which dark text stays readable."""
        if self.model.classes is None:
            return _tint(CLASS_COLOURS[0], 0.06 + 0.44 * self._height(node))
        if self.rates is not None:  # shaded by the positive class's rate, whatever the answer
            colour = self.colours.get(self.model.positive or 0, OTHER_COLOUR)
            return _tint(colour, 0.04 + 0.56 * (self.rates[node] / self.highest) ** 0.5)
        return pale_colour(self.colours, self.model.labels[node])

    def bars(self, nodes: np.ndarray) -> list[list[tuple[str, float]]]:
        """For each node, colours and shares: its class mix, or how high its answer is among the tree's."""
        tree = self.model.tree
        if self.model.classes is None:
            return [[(CLASS_COLOURS[0], self._height(node))] for node in nodes]
        owners = owners_of(tree.class_start)
        class_weights = (
            tree.class_weight * self.model.without_class_weights(np.ones(tree.n_classes))[tree.class_index]
        )
        weights = [
            subtree_sums(tree.parent, np.bincount(owners, class_weights * in_group, tree.n_nodes))[nodes]
            for in_group in (
                *(tree.class_index == index for index in self.colours),
                ~np.isin(tree.class_index, list(self.colours)),
            )
        ]
        colours = [*self.colours.values(), OTHER_COLOUR]
        return [
            [(colour, share) for colour, share in zip(colours, shares, strict=True) if share]
            for shares in (weights / np.sum(weights, axis=0)).T.tolist()
        ]

    def _height(self, node: int) -> float:
        spread = self.highest / 2 - self.lowest / 2
        return (float(self.model.tree.value[node]) / 2 - self.lowest / 2) / spread if spread else 1.0


def class_colours(classes: np.ndarray, weights: np.ndarray) -> tuple[dict[int, str], list[tuple[str, str]]]:
    """The colours of the heaviest classes, and their legend."""
    heaviest = np.argsort(-weights, kind="stable")
    colours = dict(zip(sorted(heaviest[: len(CLASS_COLOURS)].tolist()), CLASS_COLOURS, strict=False))
    legend = [(colour, word_value(classes[index])) for index, colour in colours.items()]
    if n_others := len(heaviest) - len(colours):
        legend.append((OTHER_COLOUR, word_count(n_others, "other class", "other classes")))
    return colours, legend


def pale_colour(colours: dict[int, str], label: int) -> str:
    return _tint(colours.get(label, OTHER_COLOUR), 0.22)


def check_max_leaves(max_leaves: int | None) -> None:
    if max_leaves is not None and not (isinstance(max_leaves, Integral) and max_leaves >= 2):
        raise ValueError(f"max_leaves must be None or a whole number of at least 2, not {max_leaves!r}.")


def outline(answers: Answers, palette: Palette, max_leaves: int | None) -> list[Box]:
    """Boxes for the splits that gain most, parents first, of which at most `max_leaves` have no children."""
    check_max_leaves(max_leaves)
    model, tree = answers.model, answers.tree
    room = (tree.n_leaves if max_leaves is None else max_leaves) - 1
    # So that one wide split cannot fill the picture.
    widest = max(2, room // 2 + 1) if tree.n_leaves - 1 > room else tree.n_leaves

    def answer_box(branch: str, node: int) -> Box:
        details = answers.evidence_lines(node, True)
        details[MOST_DETAILS:] = ["…"] * (len(details) > MOST_DETAILS)
        box = Box(branch, answers.answer(node), details, node, palette.colour(node))
        if not tree.is_leaf[node]:
            box.folded = True
            box.details.append(answers.folded(node))
            heapq.heappush(closed, (-worth[node], -tree.gains[node], node, box))
        return box

    worth = critical_alphas(tree)  # a split that gains little itself may open the way to others
    closed: list[tuple[float, float, int, Box]] = []
    boxes = [answer_box("", 0)]
    while closed and room:
        *_, node, box = heapq.heappop(closed)
        conditions, first = branch_conditions(model, node), int(tree.first_child[node])
        shown = list(range(first, first + len(conditions)))
        n_boxes, hidden = min(len(shown), widest, room + 1), []
        if n_boxes < len(shown):
            shown.sort(key=lambda child: -tree.weight[child])
            shown, hidden = sorted(shown[: n_boxes - 1]), shown[n_boxes - 1 :]
        room -= n_boxes - 1
        box.answer = box.title
        box.title, box.details = conditions[0].subject(brief=True), [answers.rows(node)]
        box.colour, box.folded = None, False
        box.children = [answer_box(conditions[child - first].predicate(brief=True), child) for child in shown]
        if hidden:
            folded = word_count(int(answers.n_leaves[hidden].sum()), "leaf", "leaves")
            box.children.append(Box("others", f"{len(hidden):,} branches", [f"{folded} folded"], folded=True))
        boxes += box.children
    for box, bar in zip(boxes, palette.bars(np.array([box.node or 0 for box in boxes])), strict=True):
        box.bar = [] if box.node is None else bar
    return boxes


def fold_note(model: TreeModel, boxes: list[Box]) -> list[str]:
    if not any(box.folded for box in boxes):
        return []
    return [f"The top of a tree of {model.tree.n_leaves:,} leaves. Dashed boxes are folded."]


def _tint(colour: str, strength: float) -> str:
    """The colour mixed with white."""
    return "#" + bytes(round(255 - (255 - part) * strength) for part in bytes.fromhex(colour[1:])).hex()
