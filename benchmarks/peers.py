"""The other learners, each given the job of growing one tree."""

import json
import re
import shutil
import subprocess
import sys
from pathlib import Path

import numpy as np
import pyarrow as pa
import pyarrow.csv
import pytest
from measuring import Figure, best_round, time_process
from sklearn.tree import DecisionTreeClassifier, DecisionTreeRegressor
from workloads import as_table

WEKA = Path("/usr/share/java/weka.jar")  # Debian's weka

_PANDAS_AND_SKLEARN = """
import pickle, sys, pandas
from sklearn.tree import DecisionTreeClassifier
X = pandas.read_csv(sys.argv[1])
y = X.pop("y")
with open(sys.argv[2], "wb") as file:
    pickle.dump(DecisionTreeClassifier(max_depth=8).fit(X, y), file)
"""
_POLARS_AND_LIGHTGBM = """
import json, sys
sys.modules.update(sklearn=None, pandas=None)  # LightGBM would spend time importing them, unused
import lightgbm, polars
table = polars.read_csv(sys.argv[1])
rows = lightgbm.Dataset(table.drop("y").to_numpy(), table["y"].to_numpy())
lightgbm.train(json.loads(sys.argv[3]), rows, 1).save_model(sys.argv[2])
"""
_C50 = """
if (!requireNamespace("C50", quietly = TRUE)) quit()
rows <- read.csv(commandArgs(TRUE), stringsAsFactors = TRUE)
cat(system.time(C50::C5.0(rows[names(rows) != "y"], factor(rows$y)))[["elapsed"]])
"""


def sklearn_tree(y, **options):
    return (DecisionTreeRegressor if y.dtype.kind == "f" else DecisionTreeClassifier)(
        random_state=0, **options
    )


def lightgbm_options(depth, n_threads):
    """Squared error, no regularisation, and leaves of one row allowed."""
    return {
        "objective": "regression",
        "learning_rate": 1,
        "max_depth": depth,
        "num_leaves": 2**depth,
        "min_data_in_leaf": 1,
        "min_sum_hessian_in_leaf": 1e-3,  # at 0, rounded weights let it choose an empty leaf, and fail
        "num_threads": n_threads,
        "verbosity": -1,
    }


def lightgbm_fit(X, y, text_columns, depth, n_threads, weights=None, n_rounds=1, **changes):
    lightgbm = pytest.importorskip("lightgbm")
    options = lightgbm_options(depth, n_threads) | changes
    return lambda: lightgbm.train(
        options, lightgbm.Dataset(X, y, weight=weights, categorical_feature=text_columns), n_rounds
    )


def xgboost_fit(X, y, method, depth, n_threads):
    xgboost = pytest.importorskip("xgboost")
    options = {
        "tree_method": method,
        "eta": 1,
        "lambda": 0,
        "min_child_weight": 0,
        "max_depth": depth or 1000,
        "nthread": n_threads,
    }
    matrix = xgboost.QuantileDMatrix if method == "hist" else xgboost.DMatrix
    return lambda: xgboost.train(options, matrix(X, y, nthread=n_threads), 1)


def pandas_and_sklearn(path, model):
    """A whole process, from a CSV file to a saved tree of depth 8."""
    return best_round(lambda: time_process(sys.executable, "-c", _PANDAS_AND_SKLEARN, path, model), 10)


def polars_and_lightgbm(path, model, n_threads):
    """A whole process, from a CSV file to a saved tree of depth 8."""
    options = json.dumps(lightgbm_options(8, n_threads))
    return best_round(
        lambda: time_process(sys.executable, "-c", _POLARS_AND_LIGHTGBM, path, model, options), 10
    )


def j48(table, y, folder):
    """The time that Weka itself reports for building the tree, without starting Java or reading the file."""
    if not (WEKA.exists() and shutil.which("java")):
        pytest.skip("Weka is not installed")
    path = write_csv(table, np.char.add("class", y.astype(str)), folder)
    command = ["java", "-Xss64m", "-cp", WEKA, "weka.classifiers.trees.J48", "-t", path, "-no-cv", "-o"]
    output = subprocess.run(command, check=True, capture_output=True, text=True).stdout
    return Figure(float(re.search(r"Time taken to build model: ([\d.]+)", output)[1]))


def c50(table, y, folder):
    """The time of R's call, without starting R or reading the file."""
    command = ["Rscript", "-e", _C50.strip().replace("\n", "; "), write_csv(table, y, folder)]
    output = shutil.which("Rscript") and subprocess.run(command, check=True, stdout=subprocess.PIPE).stdout
    if not output:
        pytest.skip("R's C50 is not installed")
    return Figure(float(output))


def write_csv(X, y, folder):
    table = X if isinstance(X, pa.Table) else as_table(X)
    pyarrow.csv.write_csv(table.append_column("y", pa.array(y)), folder / "table.csv")
    return folder / "table.csv"
