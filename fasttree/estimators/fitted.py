"""What a fitted estimator tells about itself, and the forms that it can be written in."""

from __future__ import annotations

import copy
from dataclasses import replace
from typing import TYPE_CHECKING, Any, TypeVar

import numpy as np

from fasttree.data.inputs import Label, PathLike, RowLike, TableLike
from fasttree.data.limits import MAX_ROWS
from fasttree.data.memory.columns import conform
from fasttree.data.memory.sparse_rows import SparseRows, as_sparse_rows
from fasttree.data.memory.vectors import is_from
from fasttree.data.schema import Columns, Schema
from fasttree.estimators.descriptions import documented
from fasttree.estimators.parameters import NOT_NEGATIVE, check_option, find_positive, one_of, whole
from fasttree.estimators.protocol import Estimator, NotFittedError, sklearn_exception
from fasttree.growth.table import Table
from fasttree.model.meaning import rarer_class
from fasttree.model.model import Model, TreeModel
from fasttree.model.scores import Scores
from fasttree.model.tree import Tree
from fasttree.model.validation import validated
from fasttree.model.voting import predictor_for
from fasttree.pruning.cost_complexity import best_subtree, prune_at

if TYPE_CHECKING:
    import onnx
    from sklearn.tree import DecisionTreeClassifier, DecisionTreeRegressor

    from fasttree.export.rules import Rules


TableOrPrepared = TableLike | Table
Self = TypeVar("Self", bound="FittedTree")


class FittedTree(Estimator):
    """Everything here is read from `model_`. The exports are imported when they are first used."""

    model_: Model
    _predictor: Any
    n_jobs: int | None
    # Only some fits set these.
    ccp_alpha_: float
    cv_results_: dict[str, np.ndarray]
    scores_: Scores
    missing_values_: tuple[str, ...] | None
    weight_name_: str | None

    def __sklearn_is_fitted__(self) -> bool:
        return "model_" in vars(self)

    @property
    def tree_(self) -> Tree:
        """The tree as read-only flat arrays."""
        tree = self._one_tree("tree_", AttributeError).tree
        if tree.depth.flags.writeable:
            derived = (tree.is_leaf, tree.first_child, tree.parent, tree.depth)
            for owner in (tree, tree.splits, tree.surrogates):
                for array in (*vars(owner).values(), *derived):
                    if isinstance(array, np.ndarray):
                        array.flags.writeable = False
        return tree

    @property
    def schema_(self) -> Schema:
        """The columns' names, kinds and categories."""
        return self._model.schema

    @property
    def target_name_(self) -> str | None:
        """The name of `y`, if it had one. It can be set."""
        return self._model.target_name

    @target_name_.setter
    def target_name_(self, name: str | None) -> None:
        if self._model.targets:
            raise ValueError("This model has several targets. They are named by the columns of y.")
        self._adopt(replace(self._model, target_name=None if name is None else str(name)))

    @property
    def target_names_(self) -> list[str | None]:
        """The name of each target, or None for one that had none."""
        return [each.target_name for each in self._model.targets or [self._model]]

    @property
    def n_features_in_(self) -> int:
        """The number of columns."""
        return len(self.schema_.types)

    @property
    def feature_names_in_(self) -> np.ndarray:
        """The columns' names, if they had any."""
        if self.schema_.names is None:
            raise AttributeError("feature_names_in_ is set only by a table whose columns have names.")
        return np.array(self.schema_.names, object)

    @property
    def feature_importances_(self) -> np.ndarray:
        """Each column's share of the impurity that the splits remove."""
        return self._model.importances

    @property
    def expected_value_(self) -> np.ndarray | float | Any:
        """The mean answer of the leaves, by their training weights, from which `shap_values` start."""
        from fasttree.export.shapley import explainer_for

        return explainer_for(self._model, self._predictor, AttributeError).expected_value

    @documented
    def get_depth(self) -> int:
        """The most tests on a path. For a rule set, the conditions of the longest rule.

        Examples
        --------
        $model
        >>> model.get_depth()
        2
        """
        return self._model.depth

    @documented
    def get_n_leaves(self) -> int:
        """The number of leaves. For a rule set, its rules. For a boosted model, the sum over its trials.

        Examples
        --------
        $model
        >>> model.get_n_leaves()
        3
        """
        return self._model.size

    @documented
    def pruned(self: Self, *, max_leaves: int | None = None, ccp_alpha: float | None = None) -> Self:
        """A copy with a smaller tree. Nothing is fitted again. Pass one of the two parameters.

        Parameters
        ----------
        max_leaves : int or None
            Keep the best subtree of at most this many leaves.
        ccp_alpha : float or None
            Keep the subtree that this cost per leaf picks.

        Returns
        -------
        estimator
            The fitted copy.

        Examples
        --------
        $model
        >>> model.pruned(max_leaves=2).get_n_leaves()
        2
        """
        model = self._one_tree("pruned")
        if max_leaves is not None and ccp_alpha is None:
            check_option("max_leaves", max_leaves, (whole(1),))
            tree = best_subtree(model.tree, min(int(max_leaves), model.tree.n_leaves))
        elif ccp_alpha is not None and max_leaves is None:
            check_option("ccp_alpha", ccp_alpha, (NOT_NEGATIVE,))
            tree = prune_at(model.tree, float(ccp_alpha))
        else:
            raise ValueError("pruned takes either max_leaves or ccp_alpha. Pass one of them.")
        smaller = copy.copy(self)
        if tree.n_nodes < model.tree.n_nodes:
            smaller._keep_findings(ccp_alpha_=None, scores_=None)  # they were those of another tree
        smaller._adopt(replace(model, tree=tree))
        return smaller

    @documented
    def by_target(self: Self) -> list[Self]:
        """A fitted copy for each target, which has the same splits and answers for that target alone.

        Examples
        --------
        $table
        >>> both = fasttree.CARTClassifier().fit(X, {"left": y, "late": [0, 0, 1, 1, 1, 1]})
        >>> both.by_target()[1].predict(X)
        array([0, 0, 1, 1, 1, 1])
        """
        return list(map(self._for_target, range(len(self._model.targets)))) or [copy.copy(self)]

    def _for_target(self: Self, place: int) -> Self:
        alone = object.__new__(type(self))  # a copy would check every target's answers again
        vars(alone).update(vars(self))
        alone._adopt(self._model.trees[0].by_target[place])
        scores = self.scores_["targets"][place] if hasattr(self, "scores_") else None
        alone._keep_findings(ccp_alpha_=None, cv_results_=None, scores_=scores)
        return alone

    @documented
    def to_text(self, max_depth: int | None = None) -> str:
        """The tree as indented lines.

        Parameters
        ----------
        max_depth : int or None
            The depth below which the tree is folded. By default it is whole.

        Examples
        --------
        $model
        >>> print(model.to_text())
        age <= 42: no (3 rows, 100%)
        age > 42 (3 rows)
        |   age <= 58: yes (2 rows, 100%)
        |   age > 58: no (1 row, 100%)
        """
        from fasttree.export.words import model_text

        if max_depth is not None:
            check_option("max_depth", max_depth, (whole(0, MAX_ROWS),))
        return model_text(self._model, max_depth)

    @documented
    def to_rules(self) -> Rules:
        """One if-then rule for each leaf, or a rule set's own rules.

        Returns
        -------
        Rules
            A list of `Rule`, which prints one to a line.

        Examples
        --------
        $model
        >>> print(model.to_rules()[0])
        if age <= 42 then no (3 rows, 100%; yes 0%, lift 0)
        """
        from fasttree.export.words import model_rules

        return model_rules(self._model)

    @documented
    def to_sql(
        self, dialect: str = "sqlite", output: str = "prediction", positive: Label | None = None
    ) -> str:
        """The model as one SQL expression. For several targets, a list of named ones, to follow SELECT.

        Parameters
        ----------
        dialect : {"sqlite", "duckdb", "postgres"}
            The database that will run it.
        output : {"prediction", "probability", "leaf"}
            Whether it equals `predict`, a column of `predict_proba`, or `apply`.
        positive : label or None
            The class of `output="probability"`. By default it is `positive_`.

        Examples
        --------
        $model
        >>> import sqlite3
        >>> query = f"SELECT {model.to_sql()} FROM (SELECT 50 AS age, 'b' AS plan)"
        >>> sqlite3.connect(":memory:").execute(query).fetchall()
        [('yes',)]
        """
        from fasttree.export.sql import to_sql

        check_option("output", output, (one_of("prediction", "probability", "leaf"),))
        model = self._one_tree('output="leaf"') if output == "leaf" else self._model
        if positive is not None and output != "probability":
            raise ValueError(
                'positive names the class of output="probability". Pass that too, or leave it out.'
            )
        if positive is not None and model.targets:
            raise ValueError(
                "positive is for one target, and this model has several. Use one of by_target()."
            )
        blanks = getattr(self, "missing_values_", None)
        return to_sql(model, dialect, output, find_positive(positive, model.classes), blanks)

    @documented
    def to_dot(self) -> str:
        """The tree in Graphviz's language.

        Examples
        --------
        $model
        >>> model.to_dot().startswith("digraph")
        True
        """
        from fasttree.export.pictures.dot import to_dot

        return to_dot(self._model)

    @documented
    def to_html(self) -> str:
        """One self-contained page, with the tree, its rules and the columns' importances.

        Examples
        --------
        $model
        >>> from pathlib import Path
        >>> size = Path("tree.html").write_text(model.to_html(), encoding="utf-8")
        """
        from fasttree.export.html import to_html

        return to_html(self._model, getattr(self, "cv_results_", None), getattr(self, "scores_", None))

    def to_sklearn(self) -> DecisionTreeClassifier | DecisionTreeRegressor:
        """The same tree as a fitted scikit-learn estimator.

        A `ValueError` says why if scikit-learn cannot represent it, as with a split on categories.

        Returns
        -------
        DecisionTreeClassifier or DecisionTreeRegressor
            Its nodes keep their numbers.

        Examples
        --------
        >>> import fasttree
        >>> model = fasttree.CARTRegressor().fit([[1], [2], [3]], [10, 10, 40])
        >>> model.to_sklearn().predict([[3]])
        array([40.])
        """
        from fasttree.export.sklearn import to_sklearn

        return to_sklearn(self._one_tree("to_sklearn"), getattr(self, "criterion", "entropy"))

    @documented
    def to_onnx(self) -> onnx.ModelProto:
        """The model as an ONNX graph, whose outputs equal `predict` and `predict_proba`.

        It needs the extra `onnx`. A `ValueError` says why if ONNX cannot express the model.

        Returns
        -------
        onnx.ModelProto
            It has an input of shape `[N, 1]` for each named column, or else the matrix `X`. The outputs are
            `prediction` and, for a classifier, `probabilities`. A classifier of several targets has both for
            each, such as `prediction_NAME`.

        Examples
        --------
        $model
        >>> import onnxruntime
        >>> session = onnxruntime.InferenceSession(model.to_onnx().SerializeToString())
        >>> session.run(["prediction"], {"age": [[50.0]], "plan": [["b"]]})
        [array(['yes'], dtype=object)]
        """
        from fasttree.export.onnx import to_onnx

        return to_onnx(self._model)

    @documented
    def plot(self, path: PathLike, max_leaves: int | None = 16) -> None:
        """Draw the tree, or the most telling part of a larger one.

        Parameters
        ----------
        path : str or path
            The file to write. Its suffix, .svg or .png, names the format. PNG needs the extra `png`.
        max_leaves : int or None
            The most leaves to draw. None draws them all.

        Examples
        --------
        $model
        >>> model.plot("tree.svg")
        """
        from fasttree.export.pictures.picture import plot

        plot(self._model, path, max_leaves)

    @documented
    def explain(self, row: RowLike) -> str:
        """The tests that one row passed, in words.

        Parameters
        ----------
        row : list, dict or table of one row
            The row's cells.

        Examples
        --------
        $model
        >>> print(model.explain({"age": 50, "plan": "b"}))
        age > 42 (it is 50)
        age <= 58 (it is 50)
        leaf: yes (2 rows, 100%)
        prediction: yes
        """
        from fasttree.export.words import explain_row

        columns = self._conform(_as_table(row))
        if columns.n_rows != 1:
            raise ValueError(f"explain takes one row, and was given {columns.n_rows:,}.")
        return explain_row(self._model, columns)

    @documented
    def shap_values(self, X: TableOrPrepared) -> np.ndarray | Any:
        """Each column's contribution to each row's answer: exact path-dependent tree SHAP.

        A `ValueError` says why if they are not defined: for oblique splits, surrogates, rules and boosting.

        Parameters
        ----------
        $X

        Returns
        -------
        ndarray
            Rows by columns, and for a classifier by `classes_`. A row's values and `expected_value_` add up
            to `predict_proba`, or to a regressor's `predict`. Several targets add a last axis to a
            regressor's values, and make a list of a classifier's.

        Examples
        --------
        $model
        >>> model.shap_values([{"age": 50, "plan": "b"}])[0, :, 1].round(3)
        array([0.667, 0.   ])
        >>> model.expected_value_.round(3)
        array([0.667, 0.333])
        """
        from fasttree.export.shapley import explainer_for

        return explainer_for(self._model, self._predictor).values(self._conform(X), self.n_jobs)

    def _repr_svg_(self) -> str | None:
        from fasttree.export.pictures.picture import to_svg

        return to_svg(self._model) if self.__sklearn_is_fitted__() else None

    def __getstate__(self) -> dict[str, object]:
        state = {name: value for name, value in vars(self).items() if name != "_predictor"}
        if (model := state.get("model_")) is not None:
            state["model_"] = model.without_caches()
        return state

    def __setstate__(self, state: dict[str, object]) -> None:
        vars(self).update(state)
        if "model_" in state:
            model = vars(self).pop("model_")
            self._adopt(validated(model))

    def _adopt(self, model: Model) -> None:
        if model.positive is None and model.classes is not None and len(model.classes) == 2:
            model = replace(model, positive=rarer_class(model.without_class_weights(model.class_weights)))
        self.model_ = model
        self.n_outputs_ = len(model.targets) or 1
        self._predictor = predictor_for(model)

    def _keep_findings(self, **findings: object) -> None:
        """Set the attributes that only some fits have, and drop those of an earlier fit."""
        for name, value in findings.items():
            if value is None:
                vars(self).pop(name, None)
            else:
                setattr(self, name, value)

    @property
    def _model(self) -> Model:
        try:
            return self.model_
        except AttributeError:
            error = sklearn_exception("NotFittedError", NotFittedError)
            raise error(f"This {type(self).__name__} is not fitted yet. Call fit first.") from None

    def _one_tree(self, name: str, error: type[Exception] = ValueError) -> TreeModel:
        model = self._model
        if not model.is_vote:
            return model.trees[0]
        if model.rule_sets:
            raise error(f"{name} needs a tree, and this model is made of rules. Fit it with rules=False.")
        raise error(
            f"{name} needs one tree, and this model is boosted. Use one of its estimators_, or trials=1."
        )

    def _rows_to_answer(self, X: TableOrPrepared) -> Columns | SparseRows:
        """As `_conform`, but a single tree reads a sparse matrix by rows."""
        if type(X) is not np.ndarray and not self._model.is_vote:
            return as_sparse_rows(X, self._model.schema) or self._conform(X)
        return self._conform(X)

    def _conform(self, X: TableOrPrepared) -> Columns:
        table = X.columns if isinstance(X, Table) else X
        return conform(
            table, self._model.schema, self._predictor.used_columns, type(self).__name__, self.n_jobs
        )


def _as_table(row: Any) -> TableLike:
    if is_from(row, "pandas", "Series"):
        return [row.to_dict()] if any(isinstance(name, str) for name in row.index) else row.to_frame().T
    if isinstance(row, dict):
        return [row]
    if isinstance(row, list | tuple):
        return row if row and isinstance(row[0], list | tuple | dict | np.ndarray) else [row]
    return row.reshape(1, -1) if getattr(row, "ndim", 2) == 1 else row
