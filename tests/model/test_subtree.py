"""Taking and grafting nodes, against trees of linked Python objects."""

import random
from dataclasses import replace
from itertools import pairwise

import numpy as np
import pytest

from fasttree.model.records import encode_tree
from fasttree.model.subtree import graft, take_nodes, with_classes
from fasttree.model.validation import check_tree
from tests.oracles.random_trees import Node, build_model, random_root


def forest_of(roots, classes):
    """The tree below a made-up parent of the roots, without that parent's record."""
    tree = build_model(Node(children=roots), classes=classes).tree
    per_node = (
        "n_children multiway blank_branch saw_blanks surrogate_start n_rows weight impurity value class_start"
    )
    per_split = "column threshold integer_threshold below above flipped category_start term_start"
    splits = replace(tree.splits, **{name: getattr(tree.splits, name)[1:] for name in per_split.split()})
    return replace(tree, splits=splits, **{name: getattr(tree, name)[1:] for name in per_node.split()})


def leaves_below(node):
    return [leaf for child in node.children for leaf in leaves_below(child)] or [node]


@pytest.mark.parametrize("classes", [("a", "b", "c"), None])
@pytest.mark.parametrize("blanks", ["learned", "surrogate", "fractional"])
def test_grafting_gives_the_tree_that_linking_the_nodes_gives(blanks, classes):
    for seed in range(40):
        rng = random.Random(seed)
        root = random_root(seed, blanks, n_splits=seed % 10)
        leaves = leaves_below(root)
        leaves = rng.sample(leaves, rng.randint(0, len(leaves)))
        roots = [random_root(rng.random(), blanks, rng.randrange(6)) for _ in leaves]
        ends = sorted({0, len(roots), *rng.choices(range(len(roots) + 1), k=3)})
        forests = [forest_of(roots[first:end], classes) for first, end in pairwise(ends)]
        for leaf, subtree in zip(leaves, roots, strict=True):
            leaf.weights = subtree.weights
        top = build_model(root, classes=classes).tree
        grafted = graft(top, np.array([leaf.index for leaf in leaves], int), forests)

        for leaf, subtree in zip(leaves, roots, strict=True):
            vars(leaf).update(vars(subtree))
        expected = build_model(root, classes=classes)
        check_tree(grafted, expected.schema)
        assert encode_tree(grafted) == encode_tree(expected.tree)


@pytest.mark.parametrize("leaves", [[1], [1, 1], [0, 1], [1, -2]])
def test_each_root_needs_a_leaf_of_its_own(leaves):
    top = build_model(Node(children=[Node(), Node()])).tree
    with pytest.raises(ValueError, match="leaf of its own"):
        graft(top, np.array(leaves), [forest_of([Node(), Node()], ("no", "yes"))])


def test_a_split_that_is_dropped_leaves_a_leaf_to_recount():
    model = build_model(random_root(0, "surrogate"), classes=("a", "b", "c"))
    stump = take_nodes(model.tree, np.array([0]), np.array([False]))
    stump = with_classes(stump, np.zeros(3, int), np.array([2, 0, 2]), np.array([1.0, 2.0, 4.0]))
    check_tree(stump, model.schema)
    assert stump.class_weights().tolist() == [[2, 0, 5]]
