"""The one text of each parameter that several classes or methods share, and the decorator that fills it in.

The docstrings, docs/api.md and the command's help are all made from these. The command shows only a
parameter's first sentence, so keep that short.
"""

from __future__ import annotations

import re
from typing import TypeVar

Documented = TypeVar("Documented")

_ENTRIES = """
max_depth : int or None
    The most tests on a path.
max_leaf_nodes : int or None
    The most leaves. The splits of highest gain are made first.
min_samples_split : int or float
    The fewest rows in a node that is split. A float is a fraction of all rows.
min_samples_leaf : int or float
    The fewest rows in a leaf. A float is a fraction of all rows.
min_weight_fraction_leaf : float
    The least share of the weight in a leaf.
ccp_alpha : float
    Prune with this cost per leaf, in place of cross-validation.
prune : str or None
    How the tree is pruned.

    - None: not at all.
    - "cv": by cost-complexity, to the size with the best cross-validated score.
      It sets `ccp_alpha_`, `cv_results_` and `scores_`.
    - "cv-1se": the same, to the smallest size within one standard error of the best.
    - "error": by C4.5's estimate of the error. For classifiers only.
    - "reduced-error": subtrees that do not help on the validation rows are removed.
    - "early-stop": a split is made only if it helps on the validation rows.
    - "auto": the algorithm's own way. That is "error" for C5.0, and for C4.5 unless
      `textbook=True`, and otherwise None.
cv : int, "auto", splitter or iterable
    The number of folds. It may also be a splitter, or pairs of training and test rows.
    "auto" takes fewer folds on large tables. Only `prune="cv"` and "cv-1se" use it.
validation_fraction : float
    The share of rows held out by "reduced-error" and "early-stop". `X_val` replaces them.
categorical_features : list, "all" or None
    Further columns to read as categories: names, positions or a mask. Text, truth values
    and unordered categoricals always are.
random_state : int, NumPy generator or None
    The seed for folds, held-out rows and drawn columns. With None, only the columns
    that `max_features` draws vary between fits.
n_jobs : int or None
    The number of threads. None uses the cores that the process may use, up to a
    container's CPU quota and `OMP_NUM_THREADS`. The result does not depend on it.
verbose : int
    Show a progress bar on standard error.
class_weight : dict, list of dict, "balanced" or None
    `{class: weight}`, or "balanced" to give each class the same total weight. Several
    targets take a list of dictionaries, and a row's weights are multiplied.
costs : dict or None
    `{(true, predicted): cost}`. Other mistakes cost 1. Costs decide labels and pruning.
cv_score : {"auto", "brier", "log_loss", "error"}
    How the folds are scored. "auto" is "brier", or "log_loss" for a rare class, or the
    cost if there are `costs`.
smoothing : float or "auto"
    Imaginary rows with the parent's probabilities, added to each node. "auto" is chosen
    by the folds, and is 0 without them.
positive : label or None
    The class of interest. By default it is the rarer of two.
threshold : float or None
    The probability from which the positive class is the answer. It is for two classes,
    and does not go with `costs`.
criterion : str
    The impurity that splits reduce. For classes it is "gini", "entropy" or its other name
    "log_loss". For quantities it is "squared_error", "absolute_error" or "poisson".
missing : {"learned", "surrogate", "fractional"}
    How blanks are routed. "learned" sends them down the branch that suits them best,
    "surrogate" follows similar splits on other columns, and "fractional" shares the row
    among the branches.
category_penalty : bool or "auto"
    Handicap splits on many categories. "auto" is on when cross-validation prunes.
oblique : bool
    Also split on weighted sums of numeric columns. It goes with neither `max_features`
    nor `monotonic_cst`.
search : "greedy" or "lookahead"
    Take each node's best split, or look for the best small tree. "lookahead" needs `max_depth` or
    `max_leaf_nodes`, and seeks the least training error, cost or squared error at that size.
max_features : int, float, "sqrt", "log2" or None
    How many random columns a node searches. A float is a fraction of them.
min_impurity_decrease : float
    The least gain for a split. The gain is weighted by the node's share of the weight.
monotonic_cst : list, dict or None
    1, -1 or 0 for each column, or `{name: direction}`. The prediction never falls (1) or
    never rises (-1) with the column. It is for regression or two classes.
min_gain : float
    The least gain for a split. It is the books' ε: a node whose best score is below it is
    a leaf.
confidence : float
    The confidence level of error-based pruning, where lower prunes more. At most 0.5.
min_cases : float
    The least weight in two branches of a split.
subtree_raising : bool
    Let pruning replace a node by its heaviest branch.
above_average_gain : bool
    Choose among the columns of at least the mean gain. They compete on gain ratio.
textbook : bool
    Follow the books instead of release 8. There is then no penalty for thresholds, no
    `min_cases`, and no pruning unless asked.
trials : int
    The most trees or rule sets to boost, up to 1,000.
rules : bool
    Make a rule set of each tree. The table must be on one machine.
subsets : bool
    Join alike categories into one branch. Otherwise each has its own.
winnow : bool
    Drop unhelpful columns first. They are those that a tree on half the rows does not
    use, or does better without.
global_pruning : bool
    Give up a standard error of training accuracy for a smaller tree. It follows
    error-based pruning.
X : table
    An array, a list of rows or of dictionaries, a dictionary of columns, a sparse matrix,
    a pandas, Polars, Arrow or DuckDB table, or the result of `prepare`.
y : vector or table
    Each row's class or, for `CARTRegressor`, its value. Both CARTs also take a table, with
    a column for each of several targets.
sample_weight : vector or None
    How much each row counts. A weight of 3 is the row written three times, and 0 leaves
    the row out.
ccp_alpha_ : float
    After cross-validation, the chosen cost per leaf.
cv_results_ : dict of ndarray
    After cross-validation, `ccp_alpha`, `n_leaves`, `mean_error` and `standard_error` for
    each size. A score of the probabilities adds `mean_brier` and `brier_standard_error`,
    or `mean_log_loss` and `log_loss_standard_error`. From 131,072 rows on, CART may leave
    out the largest sizes, where one fold has shown them to be clearly worse.
scores_ : dict
    After cross-validation, the chosen tree's scores, beside those of one leaf.
"""
_FOUND_BY_FOLDS = ("ccp_alpha_", "cv_results_", "scores_")

_ENTRY = r"(\w+) : (.*)\n((?:    .*\n|\n)+)"  # a name, its type, and its indented text
ENTRIES = {name: (kind, text.rstrip()) for name, kind, text in re.findall(_ENTRY, _ENTRIES)}

# The first lines of examples, which need no file.
OPENINGS = {
    "table": """\
>>> import fasttree
>>> X = {"age": [22, 30, 38, 46, 54, 62], "plan": ["a", "b", "a", "b", "b", "a"]}
>>> y = ["no", "no", "no", "yes", "yes", "no"]""",
}
OPENINGS["model"] = OPENINGS["table"] + "\n>>> model = fasttree.CARTClassifier().fit(X, y)"

_MARKER = re.compile(r"\n( *)\$(\w+)")


def documented(owner: Documented) -> Documented:
    """Replace each line `$name` of a docstring by that entry or opening.

    In a class, `$parameters` stands for its fields, and `$attributes` for what a fit sets.
    """

    def expand(marker: re.Match[str]) -> str:
        return f"\n{_text(owner, marker[2])}".replace("\n", f"\n{marker[1]}")

    if owner.__doc__ is not None:  # `python -OO` drops docstrings
        owner.__doc__ = _MARKER.sub(expand, owner.__doc__)
    return owner


def first_sentence(name: str) -> str:
    return " ".join(ENTRIES[name][1].split()).partition(". ")[0].removesuffix(".")


def _text(owner: object, name: str) -> str:
    if name == "parameters":
        fields = vars(owner)["__dataclass_fields__"]
        return "\n".join(
            _entry(name, f", default={field.default!r}".replace("'", '"'))
            for name, field in fields.items()
            if not name.startswith("_")
        )
    if name == "attributes":
        assert isinstance(owner, type)
        properties = {
            name: f"{name} : {member.fget.__annotations__['return']}\n    {member.__doc__}"
            for base in reversed(owner.__mro__)
            for name, member in vars(base).items()
            if isinstance(member, property) and name.endswith("_")
        }
        return "\n".join([*properties.values(), *map(_entry, _FOUND_BY_FOLDS)])
    return OPENINGS.get(name) or _entry(name)


def _entry(name: str, default: str = "") -> str:
    kind, text = ENTRIES[name]
    return f"{name} : {kind}{default}\n{text}"
