"""Bringing the content of a model file from each released version of the format to the next."""

from __future__ import annotations

from collections.abc import Callable

from fasttree.model.json_values import Record


def _from_version_1(content: Record) -> None:
    """Version 1 scored folds by errors and smoothed nothing, and a refit of its parameters still does so."""
    model, parameters = content["model"], content["parameters"]
    criterion = parameters.get("criterion", "entropy")
    model |= dict.fromkeys(["class_factors", "positive", "threshold"])
    model["criterion"] = "entropy" if criterion == "log_loss" else criterion
    for tree in [model["tree"]] if "tree" in model else model["trees"]:
        tree |= {"smoothing": 0.0, "directions": None}
    if model["classes"] is not None and parameters["prune"] in ("cv", "cv-1se"):
        parameters |= {"cv_score": "error", "smoothing": 0}
    content["scores"] = None


MIGRATIONS: dict[int, Callable[[Record], None]] = {1: _from_version_1}
