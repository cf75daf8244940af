"""The parameters and the steps that every estimator shares."""

from __future__ import annotations

import copy
import warnings
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, replace
from functools import partial
from typing import TYPE_CHECKING, Any, ClassVar, NamedTuple, TypeVar

import numpy as np

from fasttree.data.inputs import ColumnChoice, PathLike, TableLike, VectorLike, Vectors, WeightsLike
from fasttree.data.limits import MAX_ROWS
from fasttree.data.memory.columns import as_columns, conform
from fasttree.data.memory.links import read_groups, read_times
from fasttree.data.memory.sources import is_lazy
from fasttree.data.memory.target import GivenColumn, read_weights, target_columns
from fasttree.data.schema import Columns, Schema, Target
from fasttree.data.threads import count_threads
from fasttree.estimators import parameters
from fasttree.estimators.descriptions import documented
from fasttree.estimators.fitted import FittedTree, TableOrPrepared
from fasttree.estimators.parameters import CROSS_VALIDATED, VALIDATED, Folds
from fasttree.estimators.protocol import Bunch, parameter_defaults, warn_of_column_vector
from fasttree.estimators.saving import save
from fasttree.growth.source import Source
from fasttree.growth.table import Table
from fasttree.learning import learn
from fasttree.learning.algorithm import Algorithm
from fasttree.learning.limits import Limits
from fasttree.learning.settings import Learned, Pruning, Settings
from fasttree.model.meaning import Meaning, TargetMeaning
from fasttree.model.model import TreeModel
from fasttree.model.voting import VotingModel
from fasttree.pruning.cost_complexity import pruning_path
from fasttree.pruning.folds import RowLinks

if TYPE_CHECKING:
    import dask.dataframe as dd
    from scipy.sparse import csr_matrix


Self = TypeVar("Self", bound="TreeEstimator")


class Task(NamedTuple):
    """`y` as the learner takes it, with what gives it meaning."""

    target: Target
    classes: np.ndarray | None = None
    class_factors: np.ndarray | None = None  # from class_weight
    costs: np.ndarray | None = None
    positive: int | None = None
    threshold: float | None = None
    targets: tuple[TargetMeaning, ...] = ()  # if there are several
    factors_by_target: Sequence[np.ndarray] = ()  # then from class_weight


def joint_target(targets: Sequence[Target], weights: np.ndarray | None) -> Target:
    sizes = tuple(each.n_classes for each in targets)
    return Target(np.column_stack([each.values for each in targets]), sum(sizes), weights, sizes)


@dataclass(kw_only=True, eq=False, repr=False)
class TreeEstimator(FittedTree):
    """A subclass declares its own parameters as fields, and says in `_algorithm` what they ask for."""

    max_depth: int | None = None
    max_leaf_nodes: int | None = None
    min_samples_split: int | float = 2
    min_samples_leaf: int | float = 1
    min_weight_fraction_leaf: float = 0.0
    ccp_alpha: float = 0.0
    prune: str | None = None
    cv: Folds = "auto"
    validation_fraction: float = 0.25
    categorical_features: ColumnChoice | None = None
    random_state: int | np.random.RandomState | np.random.Generator | None = None
    n_jobs: int | None = None
    verbose: int = 0

    _options: ClassVar[dict[str, tuple[parameters.Option, ...]]] = parameters.OPTIONS

    @documented
    def fit(
        self: Self,
        X: TableOrPrepared,
        y: VectorLike,
        sample_weight: WeightsLike | None = None,
        *,
        groups: VectorLike | None = None,
        times: VectorLike | None = None,
        X_val: TableOrPrepared | None = None,
        y_val: VectorLike | None = None,
    ) -> Self:
        """Grow a tree and prune it.

        A Dask DataFrame as `X` is fitted on the cluster.

        Parameters
        ----------
        $X
        $y
        $sample_weight
        groups : vector or None
            A value for each row. Where pruning holds rows out, those of one group stay together.
        times : vector or None
            A date or a number for each row. Where pruning holds rows out, later ones are scored
            by a tree of earlier ones.
        X_val : table or None
            The validation rows for "reduced-error" and "early-stop" pruning.
        y_val : vector or None
            Their classes or values.

        Returns
        -------
        estimator
            This one, fitted.

        Examples
        --------
        $table
        >>> fasttree.CARTClassifier(max_depth=1).fit(X, y, sample_weight=[1, 1, 1, 3, 3, 1])
        CARTClassifier(max_depth=1)
        """
        self._check_parameters()
        n_threads, vectors = count_threads(self.n_jobs), Vectors(y, sample_weight, groups, times)
        # Drawn and listed once, since a fit on a cluster may have to start again.
        seeds = parameters.draw_seeds(self.random_state)
        cv = list(self.cv) if isinstance(self.cv, Iterator) and self.prune in CROSS_VALIDATED else self.cv
        job = partial(self._learn, validation_rows=(X_val, y_val), seeds=seeds, cv=cv, n_threads=n_threads)
        if is_lazy(X):
            from fasttree.distributed.frames import fit_frame

            check_for_cluster(self, len(y.columns) if is_lazy(y) else _count_targets(y))
            learned, settings, n_rows = fit_frame(
                X, self.categorical_features, vectors, self._needs_whole_target(), job
            )
        else:
            learned, settings, n_rows = job(self._read_table(X, n_threads), vectors)
        meaning = settings.meaning.meaning()
        self._adopt(
            VotingModel(learned.members, **meaning) if learned.members else TreeModel(learned.tree, **meaning)
        )
        self._keep_findings(
            ccp_alpha_=learned.ccp_alpha, cv_results_=learned.cv_results, scores_=learned.scores
        )
        if learned.n_copies:
            warnings.warn(
                f"{learned.n_copies:,} of the {n_rows:,} rows are copies of other rows, too many to be "
                "chance. Each was held out together with its original, so that memorising it earns nothing.",
                stacklevel=2,
            )
        return self

    @documented
    def predict(self, X: TableOrPrepared) -> np.ndarray:
        """Each row's class or value.

        Columns are matched by name if both tables have names, and otherwise by position.

        Parameters
        ----------
        $X

        Returns
        -------
        ndarray
            Labels in the type of `y`, or values; of several targets, a column for each.
            For a Dask DataFrame, a lazy Series or DataFrame.

        Examples
        --------
        $model
        >>> model.predict([{"age": 50, "plan": "b"}])
        array(['yes'], dtype=object)
        """
        if is_lazy(X):
            return self._lazily(
                self.predict, X, np.array(self._model.target_names) if self._model.targets else None
            )
        columns = self._rows_to_answer(X)
        return self._predictor.predict(columns, self.n_jobs)

    @documented
    def apply(self, X: TableOrPrepared) -> np.ndarray:
        """The node at which each row ends; the heaviest, if blanks divide the row.

        Parameters
        ----------
        $X

        Returns
        -------
        ndarray
            Indices into the arrays of `tree_`. For a Dask DataFrame, a lazy Series.

        Examples
        --------
        $model
        >>> model.apply(X).tolist()
        [1, 1, 1, 3, 3, 4]
        """
        self._one_tree("apply")
        if is_lazy(X):
            return self._lazily(self.apply, X)
        columns = self._rows_to_answer(X)
        return self._predictor.apply(columns, self.n_jobs)

    @documented
    def decision_path(self, X: TableOrPrepared) -> csr_matrix:
        """The share of each row that visits each node.

        Parameters
        ----------
        $X

        Returns
        -------
        scipy.sparse.csr_matrix
            Rows by nodes.

        Examples
        --------
        $model
        >>> model.decision_path(X).toarray()[0]
        array([1., 1., 0., 0., 0.])
        """
        from scipy.sparse import csr_matrix

        tree, columns = self._one_tree("decision_path").tree, self._conform(X)
        starts, nodes, shares = self._predictor.paths(columns)
        return csr_matrix((shares, nodes, starts), shape=(columns.n_rows, tree.n_nodes))

    @documented
    def cost_complexity_pruning_path(
        self, X: TableOrPrepared, y: VectorLike, sample_weight: WeightsLike | None = None
    ) -> Bunch:
        """The costs per leaf at which the tree shrinks. It needs no earlier `fit`.

        Parameters
        ----------
        $X
        $y
        $sample_weight

        Returns
        -------
        Bunch
            The costs, as `ccp_alphas`, and the leaves' `impurities` at each.

        Examples
        --------
        $table
        >>> fasttree.CARTClassifier().cost_complexity_pruning_path(X, y).ccp_alphas.round(3)
        array([0.   , 0.222])
        """
        unpruned = type(self)(**self.get_params()).set_params(ccp_alpha=0.0)
        if self.prune in CROSS_VALIDATED:
            unpruned.set_params(**self._without_cross_validation())
        model = unpruned.fit(X, y, sample_weight)._one_tree("cost_complexity_pruning_path")
        alphas, impurities = pruning_path(model.tree)
        return Bunch(ccp_alphas=alphas, impurities=impurities)

    @documented
    def save(self, path: PathLike) -> None:
        """Write the fitted model as JSON, for `fasttree.load`. Pickling works too.

        Parameters
        ----------
        path : str or path
            The file to write.

        Examples
        --------
        $model
        >>> model.save("model.json")
        """
        self._check_parameters()  # or `load` would refuse the file
        save(self, path)

    def _algorithm(self, schema: Schema, target: Target) -> Algorithm:
        raise NotImplementedError

    def _read_task(self, y: VectorLike, weights: np.ndarray | None, schema: Schema, n_threads: int) -> Task:
        raise NotImplementedError

    def _read_joint_task(
        self, y: list[GivenColumn], weights: np.ndarray | None, schema: Schema, n_threads: int
    ) -> Task:
        raise NotImplementedError

    def _read_validation_target(self, y_val: list[GivenColumn], task: Task) -> Target:
        raise NotImplementedError

    def _needs_one_target(self) -> str | None:
        """What, if anything, keeps this estimator from fitting several targets at once."""
        return type(self).__name__

    def _pruning(self) -> str | None:
        """The pruning method, with "auto" resolved into the algorithm's own."""
        return None if self.prune == "auto" else self.prune

    def _without_cross_validation(self) -> dict[str, object]:
        """The parameters that grow the tree which cross-validation would prune."""
        return {"prune": None}

    def _check_parameters(self) -> None:
        for name, default in parameter_defaults(type(self)).items():
            if (given := getattr(self, name)) is not default and name in self._options:
                parameters.check_option(name, given, self._options[name])
        if self.ccp_alpha > 0 and self.prune in CROSS_VALIDATED:
            raise ValueError(f"prune={self.prune!r} chooses ccp_alpha itself. Pass only one of the two.")

    def _learn(
        self,
        table: Columns | Table | Source,
        vectors: Vectors,
        validation_rows: tuple[TableOrPrepared | None, VectorLike | None],
        seeds: tuple[int, int],
        cv: Folds,
        n_threads: int,
    ) -> tuple[Learned, Settings, int]:
        """What was learned, from which settings, and from how many rows."""
        columns = table.columns if isinstance(table, Table) else table
        schema, n_rows = columns.schema, columns.n_rows
        y, weights = target_columns(vectors.y, n_rows), read_weights(vectors.sample_weight, n_rows, n_threads)
        if len(y) == 1:
            warn_of_column_vector(vectors.y)
            task, target_name = self._read_task(y[0].cells, weights, schema, n_threads), y[0].name
        elif refused := self._needs_one_target():
            raise ValueError(f"{refused} is for one target, and there are {len(y):,}. Fit a tree for each.")
        else:
            task, target_name = self._read_joint_task(y, weights, schema, n_threads), None
            weights = task.target.weights  # no score can leave out the class weights of several targets
        validation = self._read_validation(*validation_rows, schema, task)
        groups = read_groups(vectors.groups, n_rows, for_splitter=self._has_given_folds())
        links = RowLinks(groups, read_times(vectors.times, n_rows))
        with _progress_bar(self.verbose) as progress:
            algorithm = self._algorithm(schema, task.target)
            settings = replace(
                self._settings(schema, task, target_name, algorithm.criterion, links, seeds, cv),
                has_row_weights=weights is not None,
                n_threads=n_threads,
                progress=progress,
            )
            return learn(table, task.target, algorithm, settings, validation), settings, n_rows

    def _has_given_folds(self) -> bool:
        return self.prune in CROSS_VALIDATED and not isinstance(self.cv, str | int | np.integer)

    def _needs_whole_target(self) -> bool:
        """If so, a cluster's client holds the target and the weights."""
        return self._pruning() == "error" or self._has_given_folds()

    def _needs_one_machine(self) -> str | None:
        """What, if anything, a cluster cannot do for this estimator."""
        return None

    def _lazily(
        self, method: Callable[[TableLike], np.ndarray], X: dd.DataFrame, labels: np.ndarray | None = None
    ) -> Any:
        from fasttree.distributed.frames import lazily

        # A copy, so that a later fit does not change the answers that are still to be computed.
        return lazily(getattr(copy.copy(self), method.__name__), X, labels)

    def _predict_beside(
        self, X: TableOrPrepared, y: VectorLike, weights: WeightsLike | None
    ) -> tuple[np.ndarray, list[GivenColumn], np.ndarray | None]:
        """Each target's predictions and column of `y`, and the `weights`, none of them lazy."""
        predicted: Any = self.predict(X)
        if is_lazy(X):
            from fasttree.distributed.frames import beside

            predicted, y, weights = beside(predicted, y, weights)
        n_rows = len(predicted)
        truths = target_columns(y, n_rows, "y", _names_of(self._model.targets))
        return np.asarray(predicted).reshape(n_rows, -1).T, truths, read_weights(weights, n_rows)

    def _read_table(self, X: TableOrPrepared, n_threads: int) -> Columns | Table:
        if not isinstance(X, Table):
            return as_columns(X, self.categorical_features, n_threads)
        if self.categorical_features is not None:
            declared = as_columns(X.columns, self.categorical_features, n_threads)
            if declared.schema != X.columns.schema:
                return declared
        return X

    def _read_validation(
        self, X_val: TableOrPrepared | None, y_val: VectorLike | None, schema: Schema, task: Task
    ) -> tuple[Columns, Target] | None:
        if X_val is None and y_val is None:
            return None
        if X_val is None or y_val is None:
            raise ValueError("X_val and y_val go together. Pass both, or neither.")
        if self.prune not in VALIDATED:
            raise ValueError(
                f"X_val would be ignored with prune={self.prune!r}. Leave it out, or prune by "
                "'reduced-error' or 'early-stop'."
            )
        columns = conform(X_val.columns if isinstance(X_val, Table) else X_val, schema)
        truths = target_columns(y_val, columns.n_rows, "y_val", _names_of(task.targets))
        return columns, self._read_validation_target(truths, task)

    def _fold_settings(self) -> dict[str, Any]:
        return {}

    def _settings(
        self,
        schema: Schema,
        task: Task,
        target_name: str | None,
        criterion: str,
        links: RowLinks,
        seeds: tuple[int, int],
        cv: Folds,
    ) -> Settings:
        target, prune = task.target, self._pruning()
        fold_seed, column_seed = seeds
        meaning = Meaning(
            schema=schema,
            classes=task.classes,
            costs=task.costs,
            target_name=target_name,
            criterion=criterion,
            class_factors=task.class_factors,
            positive=task.positive,
            threshold=task.threshold,
            targets=task.targets,
        )
        limits = Limits(
            max_depth=self.max_depth and min(int(self.max_depth), MAX_ROWS),
            max_leaf_nodes=self.max_leaf_nodes and min(int(self.max_leaf_nodes), MAX_ROWS),
            min_samples_split=parameters.count_rows(self.min_samples_split, target, least=2),
            min_samples_leaf=parameters.count_rows(self.min_samples_leaf, target, least=1),
            min_weight_fraction_leaf=float(self.min_weight_fraction_leaf),
        )
        pruning = Pruning(
            method=prune,
            ccp_alpha=float(self.ccp_alpha),
            cv=parameters.resolve_folds(cv, target, links) if prune in CROSS_VALIDATED else "auto",
            links=links,
            validation_fraction=float(self.validation_fraction),
            seed=fold_seed,
            **self._fold_settings(),
        )
        return Settings(meaning=meaning, limits=limits, pruning=pruning, column_seed=column_seed)


def _names_of(targets: Sequence[TargetMeaning]) -> list[str | None]:
    return [each.target_name for each in targets] or [None]


def _count_targets(y: VectorLike) -> int:
    return 1 if getattr(y, "ndim", 2) == 1 else len(target_columns(y, None))


def check_for_cluster(estimator: TreeEstimator, n_targets: int = 1) -> None:
    if n_targets > 1:
        raise ValueError(
            "Several targets at once cannot be fitted on a cluster. Fit each alone, or all on one machine."
        )
    if refused := estimator._needs_one_machine():
        raise ValueError(
            f"{refused} cannot be fitted on a cluster. Leave that option out, or fit on one machine."
        )


@contextmanager
def _progress_bar(verbose: int) -> Iterator[Callable[[float], None] | None]:
    if not verbose:
        yield None
        return
    from tqdm import tqdm

    with tqdm(total=100, desc="Fitting", bar_format="{l_bar}{bar}| {elapsed}", leave=False) as bar:
        yield lambda done: bar.update(max(0, min(int(100 * done), 100) - bar.n))
