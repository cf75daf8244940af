"""What to try when a fitted model tells nothing. Each piece of advice has been tried before it is given."""

from __future__ import annotations

import warnings

import pyarrow.compute as pc

import fasttree
from fasttree.cli.summary import Summary
from fasttree.cli.training import TrainingData
from fasttree.estimators.loading import PublicEstimator
from fasttree.export.values import word_value

_TRIAL_DEPTH = 6


def advise(model: PublicEstimator, data: TrainingData, summary: Summary) -> list[str]:
    if model.get_depth() == 0:
        return [f"The tree is one leaf: {_why_one_leaf(model, data)}"]
    fitted = model.model_
    if fitted.classes is None or len(fitted.classes) != 2 or fitted.positive is None:
        return []
    if summary.scores["measures"]["recall"] != 0:
        return []
    if fitted.threshold is not None or fitted.costs is not None:
        return []
    # With class weights the probabilities are weighted too, so this is the threshold of an average row.
    rate = fitted.class_weights[fitted.positive] / fitted.class_weights.sum()
    return [
        f"{word_value(fitted.classes[fitted.positive])} is never the likelier class. To flag the rows "
        f"whose probability is above the average, add --threshold {rate:.3g}."
    ]


def _why_one_leaf(model: PublicEstimator, data: TrainingData) -> str:
    if all(len(pc.unique(each)) == 1 for each in data.y.columns):
        return "the target is the same in every row."
    if set(data.X.column_names) <= set(data.left_out):
        return (
            f"no column is left to learn from. --use {data.X.column_names[0]} lets it split on that one too."
        )
    X, y = data.sample()

    def splits(estimator: PublicEstimator) -> bool:
        with warnings.catch_warnings():
            warnings.simplefilter("ignore")
            return bool(estimator.fit(X, y).get_depth())

    is_cart = hasattr(model, "criterion")
    if not is_cart and splits(fasttree.CARTClassifier(prune="cv", max_depth=_TRIAL_DEPTH)):
        return "this algorithm keeps no split. --algorithm cart finds splits that hold up."
    limits = {
        "max_depth": _TRIAL_DEPTH,
        "class_weight": None,
        "costs": None,
        "positive": None,
        "threshold": None,
    }
    unpruned = type(model)(**model.get_params()).set_params(prune=None, ccp_alpha=0.0, verbose=0)
    if splits(unpruned.set_params(**{name: limits[name] for name in limits.keys() & unpruned.get_params()})):
        flags = "--ccp-alpha 0 --prune none" if model.ccp_alpha else "--prune none"
        return f"no split held up under pruning. Use {flags} to see the full tree."
    return "no column gives a split within the limits."
