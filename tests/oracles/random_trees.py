"""Random trees that use every kind of split, with rows for them and a plain-Python walk to predict by."""

import math
import random
from dataclasses import dataclass, field

import numpy as np

from fasttree.data.schema import BLANK_CODE, BLANK_INTEGER, UNSEEN_CODE, Columns, ColumnType, Kind, Schema
from fasttree.model.model import TreeModel
from fasttree.model.ragged import starts_of
from fasttree.model.splits import NO_COLUMN, OBLIQUE, Splits
from fasttree.model.tree import SHARED, Tree

SCRIPT = "</script><script>window.hacked=1</script>"
AWKWARD = ('"q"', "50%", SCRIPT, "=1+1", "O'Brien", "a,b", "a\\", "b&\nc", "青绿")
DAY = 86_400_000_000
SCHEMA = Schema(
    (
        ColumnType(Kind.NUMBER),
        ColumnType(Kind.NUMBER),
        ColumnType(Kind.INTEGER),
        ColumnType(Kind.TIME, unit="datetime64[us]"),
        ColumnType(Kind.ORDERED, ("small", "medium", "large", "huge")),
        ColumnType(Kind.CATEGORY, AWKWARD),
        ColumnType(Kind.CATEGORY, (1, 2, 3, 5)),
    ),
    ("width", 'a "b" `c`', "node", "day", "size", "<b>色泽</b>", "share"),
)
# The stored values that each column takes in training.
CELLS = (
    [-math.inf, -1e308, 0.0, 1e-9, 2e-9, 0.1, math.nextafter(0.1, 1), 2.0**24, 2.0**24 + 1, 1e308, math.inf],
    [-2.0, 0.25, 0.5, 1.0, 3.0, 7.5],
    [-(2**62), 2**62, 2**62 + 1, 2**62 + 2],
    [18_000 * DAY, 18_001 * DAY, 18_001 * DAY + 1, 18_001 * DAY + 10**6, 18_040 * DAY],
    range(4),
    range(len(AWKWARD)),
    range(4),
)
UNSEEN = "unseen"


@dataclass
class Split:
    column: int = NO_COLUMN
    threshold: float = 0
    below: float = 0
    above: float = 0
    flipped: bool = False
    branches: dict = field(default_factory=dict)  # by code
    terms: tuple = ()  # of (column, coefficient, fill)


@dataclass
class Node:
    split: Split = field(default_factory=Split)
    children: list = field(default_factory=list)
    multiway: bool = False
    blank_branch: int = 0
    saw_blanks: bool = False
    surrogates: list = field(default_factory=list)
    weights: tuple = (1, 0)  # of the classes; given for leaves, and summed for the rest
    value: float = 0
    index: int = 0


def cut(column, below, above):
    middle = (below + above) // 2 if column in (2, 3) else below / 2 + above / 2
    return Split(column, middle if below <= middle < above else below, below, above)


def build_model(root, schema=SCHEMA, classes=("no", "yes"), costs=None):
    nodes = [root]
    for index, node in enumerate(nodes):
        node.index = index
        nodes += node.children
    for node in reversed(nodes):
        if node.children:
            node.weights = tuple(map(sum, zip(*(child.weights for child in node.children), strict=True)))
    present = [
        [] if node.children or not classes else [pair for pair in enumerate(node.weights) if pair[1]]
        for node in nodes
    ]
    weight = np.array([sum(node.weights) for node in nodes], float)
    tree = Tree(
        n_children=np.array([len(node.children) for node in nodes], np.int32),
        splits=_splits([node.split for node in nodes]),
        multiway=np.array([node.multiway for node in nodes]),
        blank_branch=np.array([node.blank_branch for node in nodes], np.int32),
        saw_blanks=np.array([node.saw_blanks for node in nodes]),
        surrogate_start=starts_of(np.array([len(node.surrogates) for node in nodes])),
        surrogates=_splits([split for node in nodes for split in node.surrogates]),
        n_rows=np.ceil(weight).astype(np.int64),
        weight=weight,
        impurity=1 - np.array([sum(w * w for w in node.weights) for node in nodes]) / weight**2,
        value=np.array([] if classes else [node.value for node in nodes], float),
        n_classes=len(classes or ()),
        class_start=starts_of(np.array([len(pairs) for pairs in present])),
        class_index=np.array([index for pairs in present for index, _ in pairs], np.int32),
        class_weight=np.array([weight for pairs in present for _, weight in pairs], float),
    )
    return TreeModel(tree, schema=schema, classes=np.array(classes) if classes else None, costs=costs)


def _splits(splits):
    listed = [pair for split in splits for pair in sorted(split.branches.items())]
    terms = [term for split in splits for term in split.terms]
    return Splits(
        column=np.array([split.column for split in splits], np.int32),
        threshold=np.array([split.threshold for split in splits], float),
        integer_threshold=np.array(
            [s.threshold if isinstance(s.threshold, int) else 2**63 - 1 for s in splits], np.int64
        ),
        below=np.array([split.below for split in splits], float),
        above=np.array([split.above for split in splits], float),
        flipped=np.array([split.flipped for split in splits], bool),
        category_start=starts_of(np.array([len(split.branches) for split in splits], int)),
        category_code=np.array([code for code, _ in listed], np.int32),
        category_branch=np.array([branch for _, branch in listed], np.int32),
        term_start=starts_of(np.array([len(split.terms) for split in splits], int)),
        term_column=np.array([term[0] for term in terms], np.int32),
        term_coefficient=np.array([term[1] for term in terms], float),
        term_fill=np.array([term[2] for term in terms], float),
    )


def random_root(seed, blanks, n_splits=12):
    """A tree for SCHEMA with three classes. `blanks` is "learned", "surrogate" or "fractional"."""
    rng = random.Random(seed)

    def new_node():
        weights = [rng.randint(0, 2) for _ in range(3)]
        weights[rng.randrange(3)] += 1
        return Node(weights=tuple(weights), value=rng.uniform(-5, 5))

    def new_split(column, n_branches=2):
        if column < 5:
            place = rng.randrange(len(CELLS[column]) - 1)
            return cut(column, CELLS[column][place], CELLS[column][place + 1])
        codes = rng.sample(CELLS[column], rng.randint(n_branches, len(CELLS[column])))
        return Split(column, branches={code: place % n_branches for place, code in enumerate(codes)})

    leaves = [root := new_node()]
    for _ in range(n_splits):
        node, column = leaves.pop(rng.randrange(len(leaves))), rng.randrange(-1, 7)
        node.multiway = column >= 5 and blanks != "surrogate" and rng.random() < 0.5
        node.children = [new_node() for _ in range(rng.randint(2, 4) if node.multiway else 2)]
        node.blank_branch = SHARED if blanks == "fractional" else rng.randrange(len(node.children))
        node.saw_blanks = rng.random() < 0.5
        leaves += node.children
        if column < 0:
            node.split = Split(OBLIQUE, 0.2625, 0.26, 0.265, terms=((0, 1e-7, 0.5), (1, -0.3, -2.0)))
        elif column < 5 and blanks == "learned" and rng.random() < 0.15:
            node.split, node.blank_branch, node.saw_blanks = Split(column, math.inf), 1, True
        else:
            node.split = new_split(column, len(node.children))
            if blanks == "surrogate":
                node.surrogates = [new_split(other) for other in rng.sample(range(7), rng.randint(0, 3))]
                for surrogate in node.surrogates:
                    surrogate.flipped = surrogate.column < 5 and rng.random() < 0.5
    return root


def staircase_root(depth, blank_branch=0):
    """Column 0 cut at 0.5, 1.5 and so on, with classes that alternate."""
    root = node = Node()
    for level in range(depth):
        node.split, node.blank_branch = cut(0, level, level + 1), blank_branch
        node.children = [Node(weights=(1 - step % 2, step % 2)) for step in (level, level + 1)]
        node = node.children[1]
    return root


def random_rows(seed, n_rows=60, blank_share=0.2):
    """Rows of stored values, with None for a blank and UNSEEN for a new category."""
    rng = random.Random(seed)
    return [
        [
            rng.choice([None, UNSEEN] if column >= 4 else [None])
            if rng.random() < blank_share
            else rng.choice(cells)
            for column, cells in enumerate(CELLS)
        ]
        for _ in range(n_rows)
    ]


def as_columns(rows):
    blanks = [math.nan] * 2 + [BLANK_INTEGER] * 2 + [BLANK_CODE] * 3
    dtypes = [np.float64] * 2 + [np.int64] * 2 + [np.int32] * 3
    cells = tuple(
        np.array(
            [blank if cell is None else UNSEEN_CODE if cell is UNSEEN else cell for cell in cells], dtype
        )
        for cells, blank, dtype in zip(zip(*rows, strict=True), blanks, dtypes, strict=True)
    )
    return Columns(SCHEMA, len(rows), cells)


def ends(root, row):
    """The nodes where a row ends, each with its share of the row."""
    found, pending = [], [(root, 1.0)]
    while pending:
        node, share = pending.pop()
        if not node.children:
            found.append((node, share))
            continue
        branches = (branch_at(split, row) for split in [node.split, *node.surrogates])
        branch = next((branch for branch in branches if branch is not None), None)
        if branch is None and node.multiway and row[node.split.column] is not None:
            found.append((node, share))
        elif branch is None and node.blank_branch == SHARED:
            pending += [(child, share * sum(child.weights) / sum(node.weights)) for child in node.children]
        else:
            pending.append((node.children[node.blank_branch if branch is None else branch], share))
    return found


def branch_at(split, row):
    if split.terms:
        cell = sum(
            factor * (fill if row[column] is None or math.isinf(row[column]) else row[column])
            for column, factor, fill in split.terms
        )
    else:
        cell = row[split.column]
    if cell is None or cell is UNSEEN:
        return None
    return split.branches.get(cell) if split.branches else int((cell > split.threshold) != split.flipped)


def predict(model, root, row):
    if model.classes is None:
        return sum(share * node.value for node, share in ends(root, row))
    mix = sum(share * np.array(node.weights) / sum(node.weights) for node, share in ends(root, row))
    merits = mix if model.costs is None else -mix @ model.costs
    return model.classes[np.flatnonzero(merits >= merits.max() - 1e-12)[0]].item()
