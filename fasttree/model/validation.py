"""Checks on a model that came from outside. The kernels trust a model that passes them."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from fasttree._kernels.criteria.registry import CLASSIFICATION_CRITERIA, REGRESSION_CRITERIA
from fasttree.data.limits import LARGEST, MAX_CLASS_CELLS, MAX_CLASSES, MAX_COLUMNS, MAX_ROWS
from fasttree.data.memory.vectors import CODED_KINDS, TIME_UNITS
from fasttree.data.schema import ColumnType, Kind, Schema
from fasttree.model.meaning import Meaning, TargetMeaning
from fasttree.model.model import Model, TreeModel
from fasttree.model.ragged import owners_of
from fasttree.model.rule_set import FULL_VOTE, RULE_ARRAYS, RuleSet
from fasttree.model.splits import NO_COLUMN, OBLIQUE, SPLIT_ARRAYS, Splits
from fasttree.model.tree import SHARED, TREE_ARRAYS, Tree

TIME_TYPES = [f"{scale}[{unit}]" for scale in ("datetime64", "timedelta64") for unit in TIME_UNITS]


def require(condition: bool | np.bool_ | np.ndarray | Sequence[bool], what: str) -> None:
    if not np.all(condition):
        raise ValueError(f"{what} are not valid")


def validated(model: Model) -> Model:
    """The model, with nothing kept that was derived from it, or a ValueError that names the faulty part."""
    model = model.without_caches()
    check_meaning(model)
    if model.targets:
        _check_joint(model)
        return model.without_caches()
    n_classes = 0 if model.classes is None else len(model.classes)
    require(n_classes > 0 or not model.is_vote, "the classes")
    kinds = {type(member) for member in model.members}
    require(kinds == {Tree} or (kinds == {RuleSet} and model.is_vote), "the members")
    for member in model.members:
        if isinstance(member, RuleSet):
            _check_rules(member, model.schema, n_classes)
        else:
            require(isinstance(member.n_classes, int | np.integer), "the classes")
            require(member.n_classes == n_classes, "the classes")
            require(member.impurities is None and member.classes_by_target == (), "the targets")
            check_tree(member, model.schema)
    return model


def _check_joint(model: Model) -> None:
    require(isinstance(model, TreeModel) and model.classes is None and len(model.targets) > 1, "the targets")
    require([isinstance(each, TargetMeaning) for each in model.targets], "the targets")
    for meaning in model.target_meanings():
        _check_target(meaning)
    tree = model.trees[0].tree
    sizes = tuple(0 if each.classes is None else len(each.classes) for each in model.targets)
    require(tree.classes_by_target == sizes and tree.n_classes == sum(sizes), "the classes")
    require(all(sizes) or not any(sizes), "the classes")
    for array in [tree.impurities] + [tree.value] * (not tree.n_classes):
        is_matrix = isinstance(array, np.ndarray) and array.shape == (tree.n_nodes, len(sizes))
        require(is_matrix and array is not None and array.dtype == "float64", "the targets' answers")
    check_tree(tree if tree.n_classes else replace(tree, value=tree.value[:, 0].copy()), model.schema)
    require(tree.directions is None, "the constraints")
    for each in tree.by_target:
        _check_answers(each)


def check_meaning(model: Meaning) -> None:
    check_schema(model.schema)
    _check_target(model)


def _check_target(model: Meaning) -> None:
    check_classes(model.classes, model.costs)
    require(model.target_name is None or isinstance(model.target_name, str), "the target's names")
    require(model.criterion in CLASSIFICATION_CRITERIA + REGRESSION_CRITERIA, "the impurities")
    n_classes, factors = 0 if model.classes is None else len(model.classes), model.class_factors
    if factors is not None:
        require(isinstance(factors, np.ndarray) and factors.shape == (n_classes,), "the class weights")
        require(np.isfinite(factors) & (factors >= 0), "the class weights")
    if model.positive is not None:
        require(type(model.positive) is int and 0 <= model.positive < n_classes, "the positive classes")
    if model.threshold is not None:
        require(n_classes == 2 and model.positive is not None, "the probability thresholds")
        require(type(model.threshold) is float and 0 <= model.threshold <= 1, "the probability thresholds")


def check_schema(schema: Schema) -> None:
    require(0 < len(schema.types) <= MAX_COLUMNS, "the columns")
    if schema.names is not None:
        require(all(isinstance(name, str) for name in schema.names), "the columns' names")
        require(len(set(schema.names)) == len(schema.names) == len(schema.types), "the columns' names")
    if schema.numbering is not None:
        require(all(type(number) is int for number in schema.numbering), "the columns' names")
        require(
            len(set(schema.numbering)) == len(schema.numbering) == len(schema.types), "the columns' names"
        )
    for column_type in {id(column_type): column_type for column_type in schema.types}.values():
        _check_column_type(column_type)


def check_classes(classes: np.ndarray | None, costs: np.ndarray | None) -> None:
    if classes is None:
        require(costs is None, "the costs")
        return
    require(isinstance(classes, np.ndarray) and classes.ndim == 1, "the classes")
    require(0 < len(classes) <= MAX_CLASSES and (classes[:-1] < classes[1:]).all(), "the classes")
    if costs is not None:
        require(isinstance(costs, np.ndarray) and costs.shape == (len(classes),) * 2, "the costs")
        require(costs.size <= MAX_CLASS_CELLS and within(costs, 0, LARGEST), "the costs")


def check_tree(tree: Tree, schema: Schema) -> None:
    check_arrays(tree, TREE_ARRAYS)
    n_nodes, n_children = tree.n_nodes, tree.n_children
    per_node = (tree.multiway, tree.blank_branch, tree.saw_blanks, tree.n_rows, tree.weight, tree.impurity)
    require([0 < n_nodes == len(array) <= MAX_ROWS for array in per_node], "the arrays' lengths")
    require((n_children == 0) | (n_children >= 2), "the nodes' children")
    require(n_children.sum(dtype=np.int64) == n_nodes - 1, "the nodes' children")
    require(tree.parent < np.arange(n_nodes), "the nodes' children")  # so there is no cycle
    require((tree.blank_branch >= SHARED) & (tree.blank_branch < np.maximum(n_children, 1)), "blank branches")

    groups = check_splits(tree.splits, n_children, schema)
    require(~tree.splits.flipped, "the splits' directions")
    require(groups | ((n_children <= 2) & ~tree.multiway), "the multiway splits")
    check_arrays(tree.surrogates, SPLIT_ARRAYS)
    n_surrogates = check_runs(tree.surrogate_start, n_nodes, "the surrogates", tree.surrogates.column)
    require((n_surrogates == 0) | (n_children == 2), "the surrogates")
    check_splits(tree.surrogates, np.full(len(tree.surrogates), 2), schema)

    # Rounding may take a sum a little past the limit on what it sums.
    require((tree.weight > 0) & (tree.weight <= 2 * LARGEST), "the nodes' weights")
    require(within(tree.n_rows, 0, MAX_ROWS), "the nodes' row counts")
    _check_answers(tree)
    if tree.directions is not None:
        check_arrays(tree, {"directions": "int8"})
        require(
            len(tree.directions) == len(schema.types) and within(tree.directions, -1, 1), "the constraints"
        )
        require(tree.n_classes == 2 and n_children.max() <= 2, "the constraints")


def _check_answers(tree: Tree) -> None:
    n_nodes = tree.n_nodes
    require(within(tree.impurity, -LARGEST, 8 * LARGEST**2), "the nodes' impurities")
    require(len(tree.value) == (0 if tree.n_classes else n_nodes), "the nodes' values")
    require(within(tree.value, -2 * LARGEST, 2 * LARGEST), "the nodes' values")
    n_held = check_runs(tree.class_start, n_nodes, "the leaves' classes", tree.class_index, tree.class_weight)
    require((n_held > 0) == (tree.is_leaf & (tree.n_classes > 0)), "the leaves' classes")
    require(within(tree.class_index, 0, tree.n_classes - 1), "the leaves' classes")
    require(_ascend(tree.class_index, tree.class_start), "the leaves' classes")
    require(within(tree.class_weight, 0, 2 * LARGEST), "the leaves' weights")
    totals = np.bincount(owners_of(tree.class_start), tree.class_weight, n_nodes)
    require((totals > 0) == (n_held > 0), "the leaves' weights")
    require(isinstance(tree.smoothing, int | float) and 0 <= tree.smoothing <= LARGEST, "the smoothed shares")


def _check_rules(rules: RuleSet, schema: Schema, n_classes: int) -> None:
    check_arrays(rules, RULE_ARRAYS)
    conditions = rules.conditions
    groups = check_splits(conditions, np.full(len(conditions), 2), schema)
    require((conditions.column >= 0) & ~(groups & conditions.flipped), "the conditions")
    require(groups | (conditions.threshold < np.inf), "the conditions")
    require(conditions.category_branch == 0, "the conditions")
    require(
        check_runs(rules.condition_start, len(rules), "the conditions", conditions.column) > 0, "the rules"
    )
    per_rule = rules.vote, rules.n_rows, rules.weight, rules.right_weight
    require([len(array) == len(rules) for array in per_rule], "the arrays' lengths")
    require(type(rules.default) is int and 0 <= rules.default < n_classes, "the rules' classes")
    require(
        within(rules.label, 0, n_classes - 1) and len(rules.class_weight) == n_classes, "the rules' classes"
    )
    require(within(rules.vote, 1, FULL_VOTE) and within(rules.n_rows, 0, MAX_ROWS), "the rules' votes")
    weights = rules.weight, rules.right_weight, rules.class_weight
    require([within(array, 0, 2 * LARGEST) for array in weights], "the rules' weights")
    require(rules.weight > 0, "the rules' weights")


def _check_column_type(column_type: ColumnType) -> None:
    kind, categories = column_type.kind, column_type.categories
    require(isinstance(kind, Kind), "the columns' kinds")
    require(column_type.unit in (TIME_TYPES if kind == Kind.TIME else [""]), "the columns' units")
    is_text = all(isinstance(category, str) for category in categories)
    require(
        is_text or all(isinstance(item, int | float) and item == item for item in categories), "categories"
    )
    require(
        len(set(categories)) == len(categories) and bool(categories) == (kind in CODED_KINDS), "categories"
    )


def check_splits(splits: Splits, n_branches: np.ndarray, schema: Schema) -> np.ndarray:
    """Returns which of the splits group categories."""
    check_arrays(splits, SPLIT_ARRAYS)
    n_splits, column = len(n_branches), splits.column
    per_split = (
        column,
        splits.threshold,
        splits.integer_threshold,
        splits.below,
        splits.above,
        splits.flipped,
    )
    require([len(array) == n_splits for array in per_split], "the arrays' lengths")
    kinds = np.frombuffer(schema.kinds, np.uint8)
    require(within(column, OBLIQUE, len(kinds) - 1), "the splits' columns")
    require((column == NO_COLUMN) == (n_branches == 0), "the splits' columns")
    groups = (column >= 0) & (kinds[np.maximum(column, 0)] == Kind.CATEGORY)
    require(groups | (column == NO_COLUMN) | ~np.isnan(splits.threshold), "the thresholds")

    codes, branches = splits.category_code, splits.category_branch
    n_listed = check_runs(splits.category_start, n_splits, "the splits' categories", codes, branches)
    require((n_listed > 0) == groups, "the splits' categories")
    n_categories = np.zeros(len(kinds), np.int64)
    for coded in np.flatnonzero(kinds >= Kind.ORDERED):
        n_categories[coded] = len(schema.types[coded].categories)
    owners = owners_of(splits.category_start)
    require((codes >= 0) & (codes < n_categories[column[owners]]), "the splits' categories")
    require(_ascend(codes, splits.category_start), "the splits' categories")
    require((branches >= 0) & (branches < n_branches[owners]), "the categories' branches")
    ordered = (column >= 0) & (kinds[np.maximum(column, 0)] == Kind.ORDERED)
    cuts = splits.threshold[ordered]
    require((cuts == np.inf) | ((cuts >= 0) & (cuts < n_categories[column[ordered]])), "the thresholds")

    terms = (splits.term_column, splits.term_coefficient, splits.term_fill)
    n_terms = check_runs(splits.term_start, n_splits, "the sums' terms", *terms)
    require((n_terms > 0) == (column == OBLIQUE), "the sums' terms")
    require(within(splits.term_column, 0, len(kinds) - 1), "the sums' terms")
    require(kinds[splits.term_column] == Kind.NUMBER, "the sums' terms")
    require(np.isfinite(splits.term_coefficient) & np.isfinite(splits.term_fill), "the sums' terms")
    return groups


def check_arrays(owner: Tree | Splits | RuleSet, dtypes: dict[str, str]) -> None:
    for name, dtype in dtypes.items():
        array = getattr(owner, name)
        is_vector = isinstance(array, np.ndarray) and array.ndim == 1 and array.flags.c_contiguous
        require(is_vector and array.dtype == dtype, f"the items of {name}")
        require(dtype != "bool" or array.view(np.uint8) <= 1, f"the items of {name}")


def check_runs(starts: np.ndarray, n_runs: int, what: str, *items: np.ndarray) -> np.ndarray:
    """Returns the runs' lengths."""
    require(len(starts) == n_runs + 1 and starts[0] == 0, what)
    require(starts[:-1] <= starts[1:], what)
    require([len(array) == starts[-1] for array in items], what)
    return np.diff(starts)


def within(values: np.ndarray, low: float, high: float) -> bool:
    return bool(((values >= low) & (values <= high)).all())


def _ascend(items: np.ndarray, starts: np.ndarray) -> np.ndarray:
    return (items[:-1] < items[1:]) | (np.diff(owners_of(starts)) > 0)
