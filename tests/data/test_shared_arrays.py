"""No array that the caller holds can corrupt memory, whatever is written to it and whenever."""

import contextlib
import pickle
import subprocess
import sys
import threading

import numpy as np
import pandas as pd
import pyarrow as pa
import pytest
from scipy import sparse

import fasttree
from fasttree import C45Classifier, C50Classifier, CARTClassifier, CARTRegressor
from fasttree.data.memory.target import read_classes, read_quantities, read_weights

N_ROWS = 4000
FAR = 2**30  # an index that lies in no array


def dense(rng):
    X = np.column_stack([rng.random((N_ROWS, 2)), rng.integers(0, 5, N_ROWS)])
    return X, {}, [(X, np.where(rng.random(X.shape) < 0.3, np.nan, X[::-1] * 3))]


def vectors(rng):
    given = {"y": rng.integers(0, 3, N_ROWS), "sample_weight": rng.integers(0, 2, N_ROWS) * 1.0}
    given["groups" if rng.random() < 0.5 else "times"] = rng.integers(0, 50, N_ROWS)
    return rng.random((N_ROWS, 3)), given, [(array, array[::-1] * 7 + 1) for array in given.values()]


def compressed(rng):
    X = sparse.random(N_ROWS, 5, 0.5, "csr" if rng.random() < 0.5 else "csc", random_state=0)
    return X, {}, [(X.indices, X.indices + FAR), (X.indptr, X.indptr[::-1].copy()), (X.data, X.data * 0)]


def coded(rng):
    codes = rng.integers(0, 9, N_ROWS, np.int32)
    entries = list("abcdefghi")
    X = {"arrow": pa.DictionaryArray.from_arrays(codes, entries), "x": rng.random(N_ROWS)}
    X["pandas"] = pd.Categorical.from_codes(codes, entries)
    return X, {}, [(codes, codes + FAR), (X["pandas"].codes.base, codes[::-1] + 100)]


def folds(rng):
    rows = rng.permutation(N_ROWS)
    return rng.random((N_ROWS, 3)), {"cv": [(rows[:3000], rows[3000:])]}, [(rows, rows + FAR)]


def refill(pairs, is_over):
    originals = [(array, array.copy()) for array, _ in pairs]
    while not is_over.is_set():
        for array, values in (*pairs, *originals):
            array[...] = values
        is_over.wait(0.0002)


def fit_and_predict_while_refilled(make_case, seed):
    """Returns how many fits got through. The others must have been refused."""
    rng, n_fitted = np.random.default_rng(seed), 0
    models = [CARTClassifier(prune="cv"), CARTRegressor(), C45Classifier(), C50Classifier(rules=True)]
    models += [
        CARTClassifier(missing="surrogate"),
        CARTClassifier(oblique=True),
        CARTClassifier(missing="fractional"),
    ]
    for model in models * 2:
        X, given, pairs = make_case(rng)
        model.set_params(max_depth=6, cv=given.pop("cv", 2))
        given.setdefault("y", rng.integers(0, 3, N_ROWS))
        model.fit(X, **given)
        is_over = threading.Event()
        writer = threading.Thread(target=refill, args=(pairs, is_over), daemon=True)
        writer.start()
        for _ in range(3):
            with contextlib.suppress(ValueError, IndexError):
                model.predict(X)
            with contextlib.suppress(ValueError, IndexError):
                model.fit(X, **given)
                n_fitted += 1
        is_over.set()
        writer.join()
    return n_fitted


@pytest.mark.parametrize("case", ["dense", "vectors", "compressed", "coded", "folds"])
def test_another_thread_may_refill_the_arrays(case):
    """In a process of its own, which a crash would end."""
    done = subprocess.run(
        [sys.executable, "-X", "faulthandler", __file__, case, "0"], capture_output=True, text=True
    )
    assert done.returncode == 0, done.stderr
    assert int(done.stdout) > 0


@pytest.mark.parametrize("wrap", [np.asarray, lambda array: pd.Series(array, copy=False), pa.array])
def test_targets_and_weights_are_copied(wrap):
    array = np.array([1.0, 2.0, 1.0])
    for read in read_quantities(wrap(array)), read_weights(wrap(array), 3), *read_classes(wrap(array)):
        assert not np.shares_memory(read, array)


def test_a_splitter_cannot_change_the_target():
    class Scribbler:
        def split(self, X, y, groups):
            y[:], groups[:] = FAR, FAR
            yield np.arange(0, 40, 2), np.arange(1, 40, 2)

    X, y = np.arange(40.0)[:, None], np.arange(40) // 20
    assert CARTClassifier(prune="cv", cv=Scribbler()).fit(X, y, groups=np.arange(40)).score(X, y) == 1


@pytest.mark.parametrize(
    ("form", "part", "index"),
    [(form, part, FAR) for form in ("csr", "csc") for part in ("indices", "indptr")]
    + [("csr", "indices", -1), ("coo", "row", FAR), ("coo", "col", -1)],
)
def test_a_broken_sparse_matrix_is_refused(form, part, index):
    X, y = sparse.coo_array(np.eye(4)).asformat(form), [0, 1, 0, 1]
    model = CARTClassifier().fit(X, y)
    getattr(X, part)[1] = index
    for call in model.predict, lambda X: model.fit(X, y):
        with pytest.raises(ValueError, match="index outside its shape"):
            call(X)


@pytest.mark.parametrize("X", [np.eye(2), sparse.eye(2), {"x": ["a", "b"]}])
def test_a_prepared_table_and_a_tree_are_read_only(X):
    prepared = fasttree.prepare(X)
    for table in prepared, pickle.loads(pickle.dumps(prepared)):
        tree, cells = CARTClassifier().fit(table, [0, 1]).tree_, table.columns.cells
        held = [*vars(table).values(), *cells, *vars(tree).values(), *vars(tree.splits).values()]
        assert not any(array.flags.writeable for array in held if isinstance(array, np.ndarray))


if __name__ == "__main__":
    sys.setswitchinterval(1e-4)
    print(fit_and_predict_while_refilled(globals()[sys.argv[1]], int(sys.argv[2])))
