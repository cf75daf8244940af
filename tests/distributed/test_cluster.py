"""A fit on worker processes gives the tree of one machine, whatever happens to the workers."""

import contextlib
import gc
import json
import os
import signal
import time

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from xopen import xopen

dask = pytest.importorskip("dask")
distributed = pytest.importorskip("distributed")

import dask.dataframe as dd  # noqa: E402

import fasttree  # noqa: E402
from fasttree import C45Classifier, C50Classifier, CARTClassifier, CARTRegressor, ID3Classifier  # noqa: E402
from fasttree.cli import main  # noqa: E402
from fasttree.data import spread as spreading  # noqa: E402
from fasttree.data.memory.columns import as_columns  # noqa: E402
from fasttree.distributed import cluster as waiting  # noqa: E402
from fasttree.distributed import files as reading  # noqa: E402
from fasttree.distributed import frames, groups, source  # noqa: E402
from fasttree.distributed.cluster import Cluster, ClusterError  # noqa: E402
from fasttree.distributed.groups import Groups, Kept  # noqa: E402
from fasttree.distributed.parts import agree, type_part  # noqa: E402
from fasttree.distributed.rows import ClusterRows  # noqa: E402
from fasttree.pruning import folds  # noqa: E402
from fasttree.pruning.held_out import HeldOut  # noqa: E402
from tests.growth.test_large_nodes import assert_same_tree, through_bins  # noqa: E402


@pytest.fixture(scope="module")
def client():
    """Three worker processes, of which a nanny replaces any that dies."""
    options = {"host": "127.0.0.1", "dashboard_address": None, "silence_logs": 60}
    with (
        # Or a worker that is killed twice in 15 s is taken for lost, and its nanny is closed.
        dask.config.set({"distributed.deploy.lost-worker-timeout": "1h"}),
        distributed.LocalCluster(n_workers=3, threads_per_worker=2, **options) as cluster,
        distributed.Client(cluster) as client,
    ):
        yield client


@pytest.fixture
def workers(client, monkeypatch):
    """Lets a test give the rows to only some of the workers."""
    client.wait_for_workers(3, timeout=60)
    everyone = Cluster.workers
    return lambda count: monkeypatch.setattr(Cluster, "workers", lambda self: everyone(self)[:count])


def mixed(n_rows=600, seed=0):
    """Every kind of column, with blanks; sorted, so that partitions differ in what they hold."""
    rng = np.random.default_rng(seed)
    table = pd.DataFrame(
        {
            "size": rng.standard_normal(n_rows),
            "colour": rng.choice(["red", "green", "blue", "grey"], n_rows),
            "count": rng.integers(0, 9, n_rows),
            "town": np.sort(rng.choice(list("abcdefgh"), n_rows))[::-1],
            "day": np.datetime64("2020-01-01", "s") + rng.integers(0, 10**7, n_rows),
            "serial": np.sort(rng.integers(0, 2**54, n_rows)),
            "grade": pd.Categorical.from_codes(rng.integers(0, 3, n_rows), ["low", "mid", "high"], True),
            "flag": rng.random(n_rows) < 0.5,
        }
    )
    table["twin"] = table["size"]  # ties, which the leftmost column must win on any worker
    score = table["size"] + (table.colour == "red") + table["count"] / 5 + table.town.isin(list("adg"))
    score += (table.serial > 2**53) + table.flag / 2 + table.grade.cat.codes / 2 + rng.standard_normal(n_rows)
    table.loc[rng.random(n_rows) < 0.1, ["size", "twin"]] = np.nan
    table.loc[(rng.random(n_rows) < 0.1) | (table.index < n_rows // 5), "colour"] = None
    table["amount"], table["weight"] = score, rng.integers(0, 4, n_rows) / 2
    table["label"] = np.array(["no", "maybe", "yes"])[np.digitize(score, [2, 3.5])]
    return table


def spread(table):
    """Uneven partitions, some empty."""
    edges = (np.array([0, 0, 0.15, 0.4, 0.4, 0.9, 1]) * len(table)).astype(int)
    return dd.from_map(lambda first, last: table.iloc[first:last], edges[:-1], edges[1:], meta=table.iloc[:0])


def fit(model, table, weighted=False):
    X = table.drop(columns=["amount", "weight", "label"])
    y = table["amount" if isinstance(model, CARTRegressor) else "label"]
    return type(model)(**model.get_params()).fit(X, y, table["weight"] if weighted else None)


def assert_same(remote, local):
    assert local.get_n_leaves() > 2
    assert remote.schema_ == local.schema_
    assert remote.to_text() == local.to_text()
    assert str(getattr(remote, "cv_results_", None)) == str(getattr(local, "cv_results_", None))
    assert getattr(remote, "scores_", None) == getattr(local, "scores_", None)
    assert remote.tree_.smoothing == local.tree_.smoothing
    assert np.array_equal(remote.tree_.weight, local.tree_.weight)
    assert np.array_equal(remote.tree_.impurity, local.tree_.impurity)


def assert_released(client):
    deadline = time.monotonic() + 30
    while any(held := client.run(held_keys).values()) and time.monotonic() < deadline:
        time.sleep(0.05)
    assert not any(held), f"The workers still hold {list(held)}"


def held_keys(dask_worker):
    return [*dask_worker.data, *dask_worker.state.actors]


@pytest.fixture
def large():
    """Even these small tables are searched through bins, down to nodes of 60 rows."""
    with through_bins(subtree_rows=60):
        yield


@pytest.fixture
def long(monkeypatch):
    """Even these tables' vectors stay on the workers. Fetching one, or sending one, fails the test."""
    take, scatter = Kept.take, Groups.scatter
    monkeypatch.setattr(spreading, "LONG_TABLE", 0)
    monkeypatch.setattr(frames, "_join", lambda _: pytest.fail("a vector was gathered"))
    monkeypatch.setattr(folds, "_TIMES_SAMPLED", 100)
    monkeypatch.setattr(source, "CELLS_FOR_ONE_WORKER", 1000)
    monkeypatch.setattr(Kept, "take", lambda self, rows: take(self, rows) if len(rows) <= 100 else 1 / 0)
    monkeypatch.setattr(
        Groups, "scatter", lambda self, rows: scatter(self, rows) if type(rows) is Kept else 1 / 0
    )


def assert_alike(remote, local):
    """Held-out losses are added up in another order."""
    assert local.get_n_leaves() > 2
    assert remote.to_text() == local.to_text()
    assert remote.tree_.smoothing == local.tree_.smoothing
    assert_same_tree(remote.tree_, local.tree_)
    if local.prune in ("cv", "cv-1se"):
        for name, values in local.cv_results_.items():
            np.testing.assert_allclose(remote.cv_results_[name], values, rtol=1e-9)
        for part in ("measures", "baselines"):
            assert remote.scores_[part] == pytest.approx(local.scores_[part], rel=1e-9)


def before_each_level(monkeypatch, action):
    divide = ClusterRows.divide

    def interrupted(self, splits, grids, known_weights, depth):
        action(depth)
        return divide(self, splits, grids, known_weights, depth)

    monkeypatch.setattr(ClusterRows, "divide", interrupted)


def kill_a_worker(client):
    """One that has rows, if any has. A worker that joined after the fit began has none."""
    _, process = max(client.run(lambda dask_worker: (len(dask_worker.state.actors), os.getpid())).values())
    os.kill(process, signal.SIGTERM if os.name == "nt" else signal.SIGKILL)


@pytest.mark.parametrize("count", [1, 2, 3])
@pytest.mark.parametrize("model", [CARTClassifier(), CARTRegressor(max_depth=6), C45Classifier()], ids=repr)
def test_any_number_of_workers_grow_the_local_tree(workers, large, monkeypatch, count, model):
    monkeypatch.setattr(groups, "NUMBERS_FOR_THE_CLIENT", 0)  # so that three workers join their own answers
    workers(count)
    assert_same(fit(model, spread(mixed())), fit(model, mixed()))


@pytest.mark.parametrize(
    "model",
    [
        C50Classifier(winnow=True, max_depth=4),
        ID3Classifier(max_depth=4, categorical_features=["count"]),
        CARTClassifier(prune="cv", cv=2, max_depth=3, category_penalty=False, class_weight="balanced"),
        CARTClassifier(prune="reduced-error", max_features=2, random_state=3, max_depth=5),
        CARTClassifier(criterion="entropy", max_leaf_nodes=9, missing="fractional"),
        CARTClassifier(missing="surrogate", prune="error", max_depth=4),
        C45Classifier(prune="error", subtree_raising=True, confidence=0.05),
        C50Classifier(winnow=True),
        CARTRegressor(criterion="absolute_error", prune="early-stop", max_depth=4),
        CARTRegressor(monotonic_cst=[0, 0, -1, 0, 0, 1, 0, 0, 0], ccp_alpha=0.01, max_depth=5),
    ],
    ids=repr,
)
@pytest.mark.parametrize("is_large", [False, True])
def test_weights_options_and_pruners_give_the_local_tree(request, workers, model, is_large):
    if is_large:
        request.getfixturevalue("large")
    assert_same(fit(model, spread(mixed()), weighted=True), fit(model, mixed(), weighted=True))


@pytest.mark.parametrize("count", [1, 2, 3])
@pytest.mark.filterwarnings("ignore:Sending large graph")
def test_flights_gives_the_local_tree(workers, count, shared):
    workers(count)
    table = pd.read_csv(shared / "large" / "flights.csv.gz")
    local, remote = (
        CARTClassifier(max_depth=6).fit(each.drop(columns="late"), each["late"])
        for each in (table, dd.from_pandas(table, 4))
    )
    assert_same(remote, local)


@pytest.mark.parametrize("links", [["groups"], ["times"], ["groups", "times"]], ids="+".join)
@pytest.mark.parametrize(
    "model",
    [
        CARTClassifier(prune="cv", cv=2, max_depth=3),
        CARTRegressor(prune="reduced-error", max_depth=3),
    ],
    ids=repr,
)
def test_groups_and_times_give_the_local_tree_and_scores(workers, model, links):
    def linked_fit(table, links):
        by_row = {"groups": table["family"], "times": table["day"]}
        X = table[["size", "colour", "count", "town"]]
        y = table["amount" if isinstance(model, CARTRegressor) else "label"]
        return type(model)(**model.get_params()).fit(X, y, **{name: by_row[name] for name in links})

    table = mixed().assign(family=[f"family {row * 7 % 45}" for row in range(600)])
    local, unlinked = linked_fit(table, links), linked_fit(table, [])
    assert_same(linked_fit(spread(table), links), local)
    if model.prune == "cv":
        assert local.scores_ != unlinked.scores_
    else:
        assert local.to_text() != unlinked.to_text()


@pytest.mark.parametrize(
    ("model", "count"),
    [
        (CARTClassifier(prune="cv", max_depth=4, cv=3, class_weight="balanced", min_samples_leaf=0.01), 3),
        (CARTClassifier(prune="cv", max_depth=4, cv=2, missing="fractional", cv_score="error"), 2),
        (CARTRegressor(prune="cv-1se", max_depth=4, cv=2, min_weight_fraction_leaf=0.02), 3),
        (CARTRegressor(prune="reduced-error", max_depth=4, criterion="absolute_error"), 2),
        (C45Classifier(prune="early-stop"), 3),
        (ID3Classifier(max_depth=3), 1),
    ],
    ids=repr,
)
def test_a_long_tables_vectors_stay_on_the_workers(workers, large, long, model, count):
    workers(count)
    table = mixed().assign(weight=np.random.default_rng(0).integers(0, 4, 600) / 7)
    assert_alike(fit(model, spread(table), weighted=True), fit(model, table, weighted=True))


@pytest.mark.parametrize("links", [["groups"], ["times"], ["groups", "times"]], ids="+".join)
def test_a_long_tables_groups_and_times_stay_on_the_workers(workers, large, long, links):
    def linked_fit(table):
        by_row = {"groups": table["family"], "times": table["day"]}
        model = CARTClassifier(prune="cv", cv=2, max_depth=3, smoothing=1)
        return model.fit(
            table[["size", "count"]], table["amount"] > 3.5, **{name: by_row[name] for name in links}
        )

    table = mixed().assign(family=[f"family {row // 9}" if row % 50 else None for row in range(600)])
    assert_alike(linked_fit(spread(table)), linked_fit(table))


def test_a_worker_may_have_no_row_that_counts(workers, large, long):
    table = mixed().assign(weight=np.arange(600) >= 240)
    for model in CARTClassifier(prune="cv", cv=2, max_depth=3), CARTRegressor(prune="cv", cv=2, max_depth=3):
        assert_alike(fit(model, spread(table), weighted=True), fit(model, table, weighted=True))


@pytest.mark.parametrize(
    ("model", "column", "cell"),
    [
        (CARTClassifier(), "label", None),
        (CARTRegressor(), "amount", np.nan),
        (CARTRegressor(), "amount", -np.inf),
        (CARTRegressor(), "weight", -1),
        (CARTRegressor(criterion="poisson"), "amount", -1),
    ],
)
def test_a_bad_cell_on_a_worker_is_named_by_its_row_in_the_table(workers, long, model, column, cell):
    table, messages = mixed().assign(amount=1.0, weight=1.0), []
    table.loc[[417, 590], column] = cell
    for each in spread(table), table:
        with pytest.raises(ValueError, match="row 417") as held:
            fit(model, each, weighted=True)
        messages.append(str(held.value))
    assert messages[0] == messages[1]


@pytest.mark.parametrize("long_table", [0, 1000])
def test_copies_in_other_partitions_are_found_as_on_one_machine(workers, monkeypatch, long_table):
    monkeypatch.setattr(spreading, "LONG_TABLE", long_table)
    table = pd.concat([mixed(400), mixed(400)[::2]], ignore_index=True)
    models = []
    for each in spread(table), table:
        with pytest.warns(UserWarning, match="200 of the 600 rows are copies"):
            models.append(fit(CARTClassifier(prune="cv", cv=2, max_depth=3), each))
    assert_same(*models)


def test_the_target_may_be_local_or_partitioned_otherwise(workers):
    table = mixed()
    X, y = table[["size", "colour"]], table["label"]
    local = CARTClassifier(max_depth=3).fit(X, y)
    assert_same(CARTClassifier(max_depth=3).fit(spread(X), y), local)
    assert_same(CARTClassifier(max_depth=3).fit(spread(X), dd.from_pandas(y, 2)), local)


def test_rows_keep_their_targets_through_a_shuffle(workers):
    table = pd.DataFrame({"key": np.arange(2000) % 50, "x": np.arange(2000), "y": np.arange(2000) // 500})
    shuffled = dd.from_pandas(table, 6).shuffle("key")
    model = CARTClassifier().fit(shuffled[["x"]], shuffled["y"])
    assert_same(model, CARTClassifier().fit(table[["x"]], table["y"]))


def test_boosting_gives_the_local_trees_and_rule_sets_are_refused(workers):
    model, table = C50Classifier(trials=3, max_depth=4), mixed()
    remote, local = fit(model, spread(table)), fit(model, table)
    assert len(local.estimators_) == 3
    assert remote.to_text() == local.to_text()
    assert remote.predict(spread(table)).compute().tolist() == local.predict(table).tolist()
    with pytest.raises(ValueError, match="rules=True cannot be fitted on a cluster"):
        fit(C50Classifier(rules=True), spread(table))


def test_predictions_are_lazy_and_equal_the_local_ones(workers):
    table = mixed()
    model = fit(C45Classifier(), table)
    labels, shares, accuracy = (
        model.predict(table),
        model.predict_proba(table),
        model.score(table, table.label),
    )
    lazy = spread(table)
    lazy_labels, lazy_shares = model.predict(lazy), model.predict_proba(lazy)
    assert model.score(lazy, lazy.label) == accuracy
    model.fit(table[["size"]], table.flag)
    assert lazy_labels.npartitions == lazy_shares.npartitions == lazy.npartitions
    assert lazy_labels.compute().tolist() == labels.tolist()
    pd.testing.assert_frame_equal(lazy_shares.compute(), pd.DataFrame(shares, columns=["maybe", "no", "yes"]))
    unreadable = dd.from_map(lambda _: 1 / 0, [0], meta=table.iloc[:0])
    with pytest.raises(ZeroDivisionError):
        answers = [model.predict(unreadable)]
        answers.pop().compute()
    assert answers == []


def test_memory_is_released_and_the_users_data_is_kept(client, workers):
    table = spread(mixed()).persist()
    fit(CARTClassifier(max_depth=2), table)
    assert len(table.compute()) == 600
    del table
    gc.collect()  # on a busy machine a poll times out, and its traceback holds the table in a cycle
    assert_released(client)


@pytest.mark.parametrize("error", [KeyboardInterrupt, MemoryError])
def test_memory_is_released_while_the_traceback_is_held(client, workers, large, monkeypatch, error):
    def fail(depth):
        assert all(client.run(held_keys).values())
        raise error

    before_each_level(monkeypatch, fail)
    with pytest.raises(error) as held:
        fit(CARTClassifier(), spread(mixed()))
    assert_released(client)
    assert held.traceback


def test_bad_input_is_named(client, workers):
    table = spread(mixed())
    with pytest.raises(ValueError, match="y has 3 values and the table has 600 rows") as held:
        CARTClassifier().fit(table, [0, 1, 0])
    with pytest.raises(ValueError, match="no rows"):
        CARTClassifier().fit(table[table["count"] < 0], [0])
    with pytest.raises(ValueError, match="no column 'absent'"):
        fit(CARTClassifier(categorical_features=["absent"]), table)
    with pytest.raises(ValueError, match=r"pass its compute\(\)"):
        CARTClassifier(prune="early-stop").fit(table, table.label, X_val=table, y_val=table.label)
    assert_released(client)
    assert held.traceback


@pytest.mark.parametrize(
    "model",
    [
        C50Classifier(rules=True),
        CARTClassifier(oblique=True),
        CARTClassifier(search="lookahead", max_depth=2),
    ],
    ids=repr,
)
def test_what_needs_one_machine_is_refused_before_any_work(model):
    unreadable = dd.from_map(lambda _: 1 / 0, [0], meta=mixed().iloc[:0])
    with pytest.raises(ValueError, match="cannot be fitted on a cluster"):
        fit(model, unreadable)


@pytest.fixture
def files(tmp_path, monkeypatch):
    """Writes a table as one file and as parts, of which some have no rows."""
    monkeypatch.chdir(tmp_path)

    def write(table, suffix):
        save = getattr(pd.DataFrame, f"to_{suffix}")
        save(table, f"whole.{suffix}", index=False)
        for number, (first, last) in {1: (0, 0), 2: (0, 100), 10: (100, 350), 11: (350, None)}.items():
            save(table.iloc[first:last], f"part.{number}.{suffix}", index=False)

    return write


@pytest.mark.parametrize(
    ("suffix", "flags"),
    [
        ("csv", "--target label --ignore amount --weight weight --prune none --fold-case"),
        ("parquet", "--target amount --ignore label --prune reduced-error --categorical count"),
        ("csv", "--target amount --ignore label --cv 3 --group town --time day"),
    ],
)
def test_the_command_reads_parts_as_one_file(client, workers, files, capsys, tmp_path, suffix, flags):
    table = mixed()
    table["row"], table["name"] = table.index, "person " + table.index.astype(str)
    table["code"] = np.where(table.index < 350, table["count"].astype(str), "0" + table["count"].astype(str))
    table["price"] = np.where(table.index < 100, "7", "$1,234.5" + table["count"].astype(str))
    table["town"] = table.town.where(table.index % 7 > 0, table.town.str.upper())
    table.loc[::50, ["label", "amount"]] = None
    files(table, suffix)
    results = []
    for data in ([f"whole.{suffix}"], [f"part.*.{suffix}", "--scheduler", client.scheduler.address]):
        assert main(["fit", *data, *flags.split(), "--max-depth", "4", "--json", "-o", "model.json"]) == 0
        results.append((json.loads(capsys.readouterr().out), (tmp_path / "model.json").read_text()))
    assert results[0] == results[1]
    assert {"row", "name"} < results[1][0]["columns_left_out"].keys()
    assert results[1][0]["leaves"] > 2
    assert_released(client)


@pytest.mark.parametrize(
    "name", ["one.csv", "one.csv.gz", "one.csv.zst", "utf-16.csv", "one.parquet", "groups.parquet"]
)
def test_one_large_file_is_divided(client, workers, capsys, tmp_path, monkeypatch, name):
    monkeypatch.chdir(tmp_path)
    table = mixed(6000)[["size", "count", "town", "label"]]
    table["note"] = np.where(table["count"] > 2, 'a line,\n1,2,c,no,"and",7\n', "none")
    table["code"] = np.where(table.index < 5000, table["count"].astype(str), "0" + table["count"].astype(str))
    flags = ["--encoding", "utf-16"] * ("16" in name)
    if "parquet" in name:
        table.to_parquet(name, row_group_size=700 if "groups" in name else None)
    else:
        table.loc[6000] = [None, table["count"].sum(), "Total", "no", "none", "7"]
        text = table.to_csv(index=False).encode("utf-16" if flags else "utf-8")
        with xopen(name, "wb") as file:
            file.write(text)
    monkeypatch.setattr(reading, "LEAST_PIECE_BYTES", 1)
    shares, start = [], Groups.__init__
    monkeypatch.setattr(Groups, "__init__", lambda *each: start(*each) or shares.append(len(each[0])))
    models = []
    for where in [], ["--scheduler", client.scheduler.address]:
        assert (
            main(["fit", name, "--target", "label", "--prune", "none", "-o", "m.json", *flags, *where]) == 0
        )
        models.append((tmp_path / "m.json").read_text())
        assert "6,000 rows" in capsys.readouterr().out
    assert models[0] == models[1]
    assert shares == [3]


@pytest.mark.parametrize("target", ["label", "count", "flag", "grade"])
@pytest.mark.parametrize("suffix", ["csv", "parquet"])
def test_the_command_leaves_a_long_target_on_the_workers(
    client, workers, long, files, tmp_path, target, suffix
):
    files(mixed().astype({"count": float})[["size", "amount", "weight", "town", target]], suffix)
    models, flags = [], f"--target {target} --task classification --weight weight --group town --cv 2"
    for data in ([f"whole.{suffix}"], [f"part.*.{suffix}", "--scheduler", client.scheduler.address]):
        assert main(["fit", *data, *flags.split(), "--max-depth", "2", "-o", "model.json"]) == 0
        models.append(fasttree.load(tmp_path / "model.json"))
    assert models[0].to_text() == models[1].to_text()
    assert repr(models[0].classes_) == repr(models[1].classes_)


def test_a_bad_line_in_a_later_piece_has_its_number(client, workers, capsys, tmp_path, monkeypatch):
    monkeypatch.setattr(reading, "LEAST_PIECE_BYTES", 1)
    (path := tmp_path / "one.csv").write_text("x,y\n" + "1.5,a\n" * 50_000 + "1,2,3\n2,b\n")
    assert main(["fit", str(path), "--target", "y", "--scheduler", client.scheduler.address]) == 2
    assert "Line 50002 of" in capsys.readouterr().err


@pytest.mark.parametrize("data", ["hive", "hive/*/*.parquet"])
def test_the_command_keeps_partition_columns(client, workers, capsys, tmp_path, monkeypatch, data):
    monkeypatch.chdir(tmp_path)
    table = pd.DataFrame({"x": range(0, 120, 2), "year": [2023, 2024, 2025] * 20, "y": list("abb") * 20})
    table.to_parquet("hive", partition_cols=["year"])
    for flags in ([], ["--scheduler", client.scheduler.address]):
        assert main(["fit", data, "--target", "y", "--prune", "none", *flags]) == 0
        assert "year <= 2023.5: a (20 rows" in capsys.readouterr().out


def test_the_command_names_what_is_wrong(client, workers, files, capsys, tmp_path):
    def error(*arguments):
        assert main(["fit", *arguments, "--target", "label", "--scheduler", client.scheduler.address]) == 2
        return capsys.readouterr().err

    files(mixed(), "csv")
    assert "No file matches absent*.csv" in error("absent*.csv")
    assert "cannot be fitted on a cluster" in error("absent*.csv", "--algorithm", "c50", "--rules")
    assert "has no rows" in error("part.1.csv")
    assert "is also the input" in error("part.*.csv", "-o", "part.10.csv")
    (tmp_path / "part.12.csv").write_text("size,label\n1,no\n")
    assert "part.12.csv has a column 'amount'" in error("part.*.csv").replace('"', "'")


def test_noise_too_large_for_one_worker_stays_on_all_of_them(workers, monkeypatch):
    rng = np.random.default_rng(0)
    table = pd.DataFrame(rng.random((40_000, 3)), columns=["a", "b", "y"])
    monkeypatch.setattr(source, "CELLS_FOR_ONE_WORKER", 1000)
    sent, start_task = [], Groups.start_task
    monkeypatch.setattr(Groups, "start_task", lambda *each: sent.append(each[2]) or start_task(*each))
    remote, local = (
        CARTRegressor(max_depth=3).fit(each[["a", "b"]], each["y"]) for each in (spread(table), table)
    )
    assert_same_tree(remote.tree_, local.tree_)
    assert sum(task.n_rows for tasks in sent for task in tasks) < len(table) / 2


@pytest.mark.parametrize(
    ("owner", "phase"),
    [
        (Groups, "__init__"),
        (Groups, "keep"),
        *((ClusterRows, phase) for phase in ("count", "look", "divide")),
        (Groups, "result"),
        (HeldOut, "tallies"),
    ],
)
def test_a_fit_outlives_a_worker(client, workers, large, long, monkeypatch, owner, phase):
    deaths, step = [], getattr(owner, phase)

    def kill_once(*arguments):
        if not deaths:
            deaths.append(kill_a_worker(client))
        return step(*arguments)

    monkeypatch.setattr(owner, phase, kill_once)
    remote, local = (
        fit(CARTClassifier(prune="cv", cv=2, random_state=np.random.default_rng(1)), table)
        for table in (spread(mixed()), mixed())
    )
    assert_alike(remote, local)
    assert deaths
    assert_released(client)


def test_workers_that_keep_dying_are_an_error(client, workers, large, monkeypatch):
    monkeypatch.setattr(waiting, "MAX_LOSSES", 1)
    before_each_level(monkeypatch, lambda depth: depth or kill_a_worker(client))
    with pytest.raises(ClusterError, match="died in each of 2 attempts"):
        fit(CARTClassifier(), spread(mixed()))
    assert_released(client)


@contextlib.contextmanager
def paused(client):
    def limit_memory(share, dask_worker):
        dask_worker.memory_manager.memory_pause_fraction = share

    client.run(limit_memory, 1e-9)
    while Cluster()._workers("running"):
        time.sleep(0.05)
    try:
        yield
    finally:
        client.run(limit_memory, 0.8)


def test_workers_without_memory_are_an_error(client, workers, monkeypatch):
    monkeypatch.setattr(waiting, "PATIENCE", 0.1)
    with paused(client):
        with pytest.raises(ClusterError, match="paused for lack of memory"):
            fit(CARTClassifier(), spread(mixed()))
        with Cluster() as cluster, pytest.raises(ClusterError, match="paused for lack of memory"):
            cluster.ask(abs, [1])
    assert_released(client)


def test_a_partition_that_changed_is_refused():
    table = mixed()
    first, again = type_part(table, None), type_part(table[::-1], None)
    with pytest.raises(ClusterError, match="came out differently"):
        again.read(first.survey.checksum, first.survey.schema)


CELLS = {
    "str": st.sampled_from(["a", "B", "b", "10", None]),
    "Int64": st.sampled_from([0, 7, 2**53 + 1, -(2**60), None]),
    "boolean": st.sampled_from([True, False, None]),
    "float32": st.sampled_from([0.5, 2.0, np.inf, None]),
    "M8[ms]": st.sampled_from(["2020-01-01", "2021-06-01", None]),
}


@given(data=st.data(), dtype=st.sampled_from(sorted(CELLS)), declared=st.sampled_from([None, "all"]))
def test_partitions_are_typed_as_the_whole_table(data, dtype, declared):
    runs = data.draw(st.lists(st.lists(CELLS[dtype], min_size=1, max_size=3), min_size=1, max_size=3))
    tables = [pd.DataFrame({"x": pd.Series(run, dtype=dtype)}) for run in runs]
    whole, parts = as_columns(pd.concat(tables), declared), [type_part(table, declared) for table in tables]
    schema = agree([part.survey for part in parts])
    assert schema == whole.schema
    cells = [part.read(part.survey.checksum, schema).cells[0] for part in parts]
    np.testing.assert_array_equal(np.concatenate(cells), whole.cells[0])


def test_partitions_of_text_and_of_numbers_are_refused():
    with pytest.raises(ValueError, match="Column 'x' has different types"):
        agree([type_part(pd.DataFrame({"x": [cell]}), None).survey for cell in ("a", 1)])


@pytest.mark.parametrize("name", ["y", "sample_weight", "groups", "times"])
@pytest.mark.parametrize("lazy", [False, True])
def test_a_vector_in_another_order_than_dasks_rows_is_refused(client, name, lazy):
    shuffled = mixed(100).sample(frac=1, random_state=0)
    sorted_by_dask = dd.from_pandas(shuffled, 3)
    vector = dd.from_pandas(shuffled["count"], 3, sort=False) if lazy else shuffled["count"]
    vectors = {"y": sorted_by_dask["count"], name: vector}
    with pytest.raises(ValueError, match=f"index of {name} is in another order"):
        CARTRegressor().fit(sorted_by_dask[["size"]], **vectors)


def test_vectors_in_the_order_of_dasks_rows_are_taken(client):
    shuffled = mixed(100).sample(frac=1, random_state=0)
    X, y = shuffled[["serial"]], shuffled["amount"]
    counted_in_each_partition = dd.from_pandas(X, 3, sort=False).reset_index(drop=True)
    for frame, target in (
        (dd.from_pandas(X, 3, sort=False), y),
        (dd.from_pandas(X, 3), y.sort_index()),
        (counted_in_each_partition, y.reset_index(drop=True)),
    ):
        model = CARTRegressor().fit(frame, target)
        assert model.score(X, y) == model.score(frame, target) == pytest.approx(1)
    with pytest.raises(ValueError, match="index of y is in another order"):
        model.score(dd.from_pandas(X, 3), y)
