"""`fasttree fit --scheduler`: DATA is a pattern, and the workers read the files that it matches."""

from __future__ import annotations

import argparse
import os
from collections.abc import Iterator
from contextlib import contextmanager
from importlib.util import find_spec

import numpy as np

from fasttree.cli.arguments import file_options
from fasttree.cli.identifiers import ROWS_SAMPLED, may_be_identifier
from fasttree.cli.task import TaskWish
from fasttree.cli.training import TrainingData, file_roles, training_data
from fasttree.data.files.source import matching_files
from fasttree.data.inputs import Vectors

_SECONDS_TO_CONNECT = 10


@contextmanager
def read_on_cluster(arguments: argparse.Namespace, wish: TaskWish) -> Iterator[TrainingData]:
    """The data, whose `X` stays on the workers for as long as the block lasts."""
    if not all(map(find_spec, ["dask", "distributed", "pandas"])):
        raise ValueError("--scheduler needs Dask. Install it with: pip install 'fasttree[dask]'")
    from distributed import Client

    from fasttree.distributed.cluster import Cluster, ClusterError
    from fasttree.distributed.files import read_files

    paths = cluster_files(arguments.data)
    try:
        client = Client(arguments.scheduler, timeout=_SECONDS_TO_CONNECT)
    except (OSError, ValueError) as error:
        raise ValueError(
            f"Cannot reach a scheduler at {arguments.scheduler} ({error}). "
            "Give the address that `dask scheduler` prints."
        ) from None
    try:
        with client, Cluster() as cluster:
            table, roles, labels = read_files(
                cluster, paths, arguments.data, file_options(arguments), file_roles(arguments)
            )
            head = table.take(np.arange(min(ROWS_SAMPLED, table.num_rows)))
            suspects = [name for name in head.column_names if may_be_identifier(name, head[name])]
            yield training_data(table, roles, labels, arguments.data, suspects, arguments, wish)
    except ClusterError as error:
        raise ValueError(str(error)) from None


def lazy_vectors(data: TrainingData) -> Vectors:
    """The target and the other columns that flags name, as Series that stay on the workers."""
    target = data.y.column_names[0]
    names = (data.special_names.get(role) for role in ("weight", "group", "time"))
    others = (name and data.X.to_frame(name)[name] for name in names)
    return Vectors(data.X.to_frame(target, data.y[0].type)[target], *others)


def cluster_files(pattern: str) -> list[str]:
    path = os.path.expanduser(pattern)
    if not (paths := [path] if os.path.isfile(path) else matching_files(pattern)):
        raise ValueError(f"No file matches {pattern}. Give a pattern in quotes, such as 'data/*.parquet'.")
    return list(map(os.path.abspath, paths))
