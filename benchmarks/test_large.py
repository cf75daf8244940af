"""Tables far larger than the cache. The targets are for --size large, which has 10,000,000 rows."""

import time
from functools import lru_cache, partial

import peers
import pyarrow as pa
import pytest
import workloads
from baseline import baseline_fit
from measuring import MemoryWatch, time_call, time_command

from fasttree.data.threads import count_threads

CORES = count_threads(None)
DEPTH = 8
MANY_THREADS = 16
PLAIN = pytest.mark.parametrize("name", ["dense", "regression"])
AWKWARD = ["pure_noise", "log_normal", "mostly_zero", "sorted_rows", "one_column", "hundred_classes"]


@pytest.fixture(scope="module")
def load(large_rows):
    @lru_cache(maxsize=1)  # each is more than a gigabyte
    def load(name):
        try:
            return getattr(workloads, name)(large_rows)
        except FileNotFoundError as error:
            pytest.skip(str(error))

    return load


def fitting(X, y, weights=None, max_depth=DEPTH, **options):
    return lambda: workloads.cart(y, max_depth=max_depth, **options).fit(X, y, weights)


def word_job(what, y):
    return f"fit, {what}, {len(y):,} rows, depth {DEPTH}"


def beside_lightgbm(stopwatch, what, X, y, target, weights=None, **options):
    ours = stopwatch.ours(fitting(X, y, weights, **options))
    matrix, text_columns = workloads.as_codes(X) if isinstance(X, pa.Table) else (X, [])
    theirs = stopwatch.other(peers.lightgbm_fit(matrix, y, text_columns, DEPTH, CORES, weights))
    stopwatch.compare(f"{word_job(what, y)}, all cores", ours, "LightGBM", theirs, at_least=target)
    return ours


@PLAIN
def test_plain_fit(stopwatch, load, name):
    X, y = load(name)
    ours = beside_lightgbm(stopwatch, name, X, y, target=5)
    job = f"memory of {word_job(name, y)}"
    stopwatch.compare_memory(job, ours.memory, "the table as float32", 4 * X.size, at_most=1)


@PLAIN
def test_weights(stopwatch, load, name):
    X, y = load(name)
    beside_lightgbm(stopwatch, f"{name} with weights", X, y, target=3, weights=workloads.weights(len(y)))


@PLAIN
def test_blanks(stopwatch, load, name):
    X, y = load(name)
    beside_lightgbm(stopwatch, f"{name} with blanks", workloads.with_blanks(X), y, target=3)


def test_entropy(stopwatch, load):
    beside_lightgbm(stopwatch, "dense by entropy", *load("dense"), target=3, criterion="entropy")


def test_mixed(stopwatch, load):
    beside_lightgbm(stopwatch, "mixed", *load("mixed_drawn"), target=3)


@pytest.mark.parametrize("name", AWKWARD)
def test_awkward(stopwatch, load, large_rows, baseline, name):
    theirs = baseline_fit(baseline, name, large_rows, DEPTH)
    X, y = load(name)
    ours, target = stopwatch.ours(fitting(X, y)), 1 if name == "pure_noise" else 2
    stopwatch.compare(f"{word_job(name, y)}, all cores", ours, "the baseline", theirs, at_least=target)


@PLAIN
def test_ten_times_the_rows(stopwatch, load, name):
    (X, y), watch = load(name), MemoryWatch()
    watch.restart()
    tenth = stopwatch.other(fitting(X[: len(y) // 10], y[: len(y) // 10], n_jobs=1))
    memory, ours = watch.added(), stopwatch.ours(fitting(X, y, n_jobs=1), key=("large", name))
    job = f"{word_job(name, y)}, one thread"
    stopwatch.compare(job, ours, "a tenth of the rows", tenth, at_most=12.5)
    stopwatch.compare_memory(f"memory of {job}", ours.memory, "a tenth of the rows", memory, at_most=11)


@PLAIN
def test_serial_share(stopwatch, load, name):
    """The calling thread only waits while others work, so its processor time is what no core can share."""
    X, y = load(name)
    fit = fitting(X, y, n_jobs=MANY_THREADS)
    ours = stopwatch.our_measure(partial(time_call, fit, clock=time.thread_time))
    alone = stopwatch.other(fitting(X, y, n_jobs=1), key=("large", name))
    stopwatch.compare(f"serial part of {word_job(name, y)}", ours, "one thread", alone, at_most=0.03)


@pytest.mark.skipif(CORES < 2, reason="there is one core")
@pytest.mark.parametrize("shape", ["one_column", "five_columns"])
def test_two_threads(stopwatch, load, scaled, shape):
    if shape == "one_column":
        (X, y), depth = load(shape), DEPTH
    else:
        (X, y), depth = workloads.regression(scaled(1_000_000), 5), None
    ours = stopwatch.ours(fitting(X, y, max_depth=depth, n_jobs=2))
    alone = stopwatch.other(fitting(X, y, max_depth=depth, n_jobs=1))
    job = f"fit, {shape}, {len(y):,} rows, {f'depth {depth}' if depth else 'full'}, two threads"
    stopwatch.compare(job, ours, "one thread", alone, at_least=1.7)


def test_csv_file(stopwatch, load, tmp_path):
    path, model = peers.write_csv(*load("dense"), tmp_path), tmp_path / "model.json"
    flags = ["--max-depth", DEPTH, "--prune", "none"]
    ours = stopwatch.our_measure(lambda: time_command("fit", path, "--target", "y", *flags, "-o", model))
    theirs = peers.polars_and_lightgbm(path, model, CORES)
    job = f"`fasttree fit`, {path.stat().st_size / 1e6:,.0f} MB of CSV, depth {DEPTH}"
    stopwatch.compare(job, ours, "Polars + LightGBM", theirs, at_least=2.5)
    stopwatch.compare_memory(f"memory of {job}", ours.memory, "Polars + LightGBM", theirs.memory, at_most=0.5)
    path.unlink()
