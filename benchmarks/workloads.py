"""Seeded tables in the shapes that people bring, each as `X, y`, and ways to vary them."""

import gzip
from pathlib import Path

import numpy as np
import pyarrow as pa
import pyarrow.csv

import fasttree

FASHION_MNIST = Path("/usr/share/datasets/fashion-mnist")  # Debian's dataset-fashion-mnist
FLIGHTS = Path(__file__).resolve().parents[2] / "shared" / "large" / "flights.csv.gz"


def dense(n_rows=1_000_000, n_columns=28, seed=0):
    """Continuous float32 columns and two noisy classes, like HIGGS."""
    rng = np.random.default_rng(seed)
    X = rng.standard_normal((n_rows, n_columns), np.float32)
    a, b, c, d = X[:, :4].T
    score = X @ (rng.standard_normal(n_columns) / np.sqrt(n_columns)).astype(np.float32)
    score += a * b + np.sin(2 * c) + np.abs(d) - 0.8
    return X, (score + rng.logistic(size=n_rows) * 0.7 > 0).astype(np.int64)


def regression(n_rows=500_000, n_columns=20, seed=0):
    """Friedman's first problem: five float64 columns that matter, and the rest noise."""
    rng = np.random.default_rng(seed)
    X = rng.random((n_rows, n_columns))
    return X, _friedman(X, rng)


def several_targets(n_rows=500_000, n_targets=4, n_classes=0, seed=0):
    """Friedman's function of other columns for each target; for classes, cut into equal parts."""
    rng = np.random.default_rng(seed)
    X = rng.random((n_rows, 20))
    y = np.column_stack([_friedman(np.roll(X, -target, axis=1), rng) for target in range(n_targets)])
    return X, y.argsort(axis=0).argsort(axis=0) * n_classes // n_rows if n_classes else y


def _friedman(X, rng):
    a, b, c, d, e = X[:, :5].T
    return 10 * np.sin(np.pi * a * b) + 20 * (c - 0.5) ** 2 + 10 * d + 5 * e + rng.standard_normal(len(X))


def tied(n_rows=500_000, seed=0):
    """Ten integer columns, 44 indicators and seven classes, like Covertype."""
    rng = np.random.default_rng(seed)
    spans = np.array([2000, 360, 66, 1400, 700, 7000, 255, 255, 255, 7000])
    measures = rng.beta(3, 3, (n_rows, 10))
    area = rng.choice(4, n_rows, p=[0.45, 0.05, 0.44, 0.06])
    soil = rng.choice(40, n_rows, p=rng.dirichlet(np.full(40, 0.6)))
    X = np.zeros((n_rows, 54), np.float32)
    X[:, :10] = np.round(measures * spans)
    X[np.arange(n_rows), 10 + area] = X[np.arange(n_rows), 14 + soil] = 1
    scores = np.sin(6 * measures) @ rng.standard_normal((10, 7)) + rng.gumbel(size=(n_rows, 7)) * 0.4
    scores += rng.standard_normal((4, 7))[area] + rng.standard_normal((40, 7))[soil]
    return X, scores.argmax(axis=1)


def wide(n_rows=60_000):
    """Fashion-MNIST: 784 byte columns and ten classes."""
    images = gzip.decompress((FASHION_MNIST / "train-images-idx3-ubyte.gz").read_bytes())
    labels = gzip.decompress((FASHION_MNIST / "train-labels-idx1-ubyte.gz").read_bytes())
    X = np.frombuffer(images, np.uint8, offset=16).reshape(-1, 784)
    return X[:n_rows].copy(), np.frombuffer(labels, np.uint8, offset=8)[:n_rows].astype(np.int64)


def mixed(n_rows=None):
    """Flights as an Arrow table: numbers, categories and blanks."""
    options = pyarrow.csv.ConvertOptions(strings_can_be_null=True)
    table = pyarrow.csv.read_csv(FLIGHTS, convert_options=options).slice(0, n_rows).combine_chunks()
    return table.drop_columns("late"), np.unique(table["late"].to_numpy(), return_inverse=True)[1]


def mixed_drawn(n_rows, seed=0):
    """Flights drawn with replacement. Measurements are jittered, so that rows are not copies."""
    rng = np.random.default_rng(seed)
    table, y = mixed()
    rows = rng.integers(len(y), size=n_rows)
    columns = {}
    for name, column in zip(table.column_names, table.columns, strict=True):
        columns[name] = column.take(rows)
        if not pa.types.is_string(column.type) and len(column.unique()) > 100:
            jittered = columns[name].to_numpy() + rng.uniform(-0.5, 0.5, n_rows)
            columns[name] = pa.array(jittered, mask=np.isnan(jittered))
    return pa.table(columns), y[rows]


def categorical(n_rows=200_000, n_categories=12, n_classes=2, seed=0):
    """An Arrow table of four text columns and four continuous ones."""
    rng = np.random.default_rng(seed)
    codes = rng.integers(n_categories, size=(4, n_rows))
    numbers = rng.standard_normal((4, n_rows))
    scores = numbers.T @ rng.standard_normal((4, n_classes)) + rng.gumbel(size=(n_rows, n_classes))
    for column in codes:
        scores += rng.standard_normal((n_categories, n_classes))[column]
    names = pa.array([f"kind {code}" for code in range(n_categories)])
    columns = {f"text{index}": names.take(column) for index, column in enumerate(codes)}
    columns |= {f"number{index}": column for index, column in enumerate(numbers)}
    return pa.table(columns), scores.argmax(axis=1)


def many_classes(n_rows=50_000, n_classes=200, seed=0):
    """Overlapping clouds in ten columns."""
    rng = np.random.default_rng(seed)
    y = rng.integers(n_classes, size=n_rows)
    return (2 * rng.standard_normal((n_classes, 10))[y] + rng.standard_normal((n_rows, 10))).astype("f4"), y


def sparse(n_rows=50_000, n_columns=20_000, per_row=40, seed=0):
    """Word counts: a few common columns and many rare ones."""
    import scipy.sparse

    rng = np.random.default_rng(seed)
    columns = (n_columns * rng.random(n_rows * per_row) ** 3).astype(np.int32)
    rows = np.repeat(np.arange(n_rows, dtype=np.int32), per_row)
    X = scipy.sparse.csr_matrix((np.ones(len(rows), np.float32), (rows, columns)), (n_rows, n_columns))
    score = X @ rng.standard_normal(n_columns)
    return X, (score > np.median(score)).astype(np.int64)


def staircase(n_rows=20_000):
    """Alternating classes along one column: the tree is as deep as the table is long."""
    return np.arange(n_rows, dtype=np.float64)[:, None], np.arange(n_rows) % 2


def pure_noise(n_rows):
    return dense(n_rows)[0], np.random.default_rng(1).integers(2, size=n_rows)


def log_normal(n_rows):
    X, y = dense(n_rows)
    return np.exp(2 * X), y


def mostly_zero(n_rows):
    """Nine cells in ten are zero."""
    X, y = dense(n_rows)
    return np.maximum(X - 1.28, 0), y


def sorted_rows(n_rows):
    """In the order of the column that matters most."""
    X, y = regression(n_rows)
    order = X[:, 3].argsort()
    return X[order], y[order]


def one_column(n_rows):
    X, y = regression(n_rows, 5)
    return X[:, [3]], y


def hundred_classes(n_rows):
    return many_classes(n_rows, 100)


def cart(y, **options):
    """The CART estimator that suits the target."""
    return (fasttree.CARTRegressor if y.dtype.kind == "f" else fasttree.CARTClassifier)(**options)


def with_blanks(X, share=0.1, seed=0):
    return np.where(np.random.default_rng(seed).random(X.shape, np.float32) < share, np.nan, X)


def weights(n_rows, seed=0):
    return np.random.default_rng(seed).uniform(0.5, 2, n_rows)


def as_table(X):
    return pa.table({f"x{index}": column for index, column in enumerate(X.T)})


def as_codes(table):
    """A float32 matrix for peers that take no text, and the indices of the columns that held text."""
    is_text = [pa.types.is_string(column.type) for column in table.columns]
    columns = [
        column.combine_chunks().dictionary_encode().indices if text else column
        for column, text in zip(table.columns, is_text, strict=True)
    ]
    matrix = np.column_stack([column.to_numpy(zero_copy_only=False) for column in columns])
    return matrix.astype(np.float32), np.flatnonzero(is_text).tolist()


def wide_blanks(n_rows, n_categories=1000):
    """Two columns of many categories, a fifth of them blank."""
    rng = np.random.default_rng(0)
    codes = rng.integers(n_categories, size=(2, n_rows))
    columns = [pa.array(column.astype(str), mask=rng.random(n_rows) < 0.2) for column in codes]
    return pa.table(columns, names=["a", "b"]), (codes[0] % 2 == 0) ^ (rng.random(n_rows) < 0.2)


def noisy(n_rows, n_classes=2, blank_share=0.0):
    """Ten continuous columns, and classes that are bands of a noisy score."""
    rng = np.random.default_rng(0)
    X = rng.standard_normal((n_rows, 10))
    score = X[:, 0] + X[:, 1] * X[:, 2] + X[:, 3] + rng.standard_normal(n_rows)
    return with_blanks(X, blank_share, seed=1), score.argsort().argsort() * n_classes // n_rows
