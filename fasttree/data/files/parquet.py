"""Parquet files, whose columns already have types."""

from __future__ import annotations

import os
from collections.abc import Iterator
from contextlib import contextmanager

import pyarrow as pa
from pyarrow import parquet

from fasttree.data.files.names import check_distinct
from fasttree.data.files.source import Source


@contextmanager
def open_parquet(source: Source) -> Iterator[tuple[parquet.ParquetFile, list[str]]]:
    """The file and its columns' names, without the row labels that pandas stores."""
    try:
        with pa.OSFile(os.fsencode(source.path)) as stream:
            file = parquet.ParquetFile(stream, pre_buffer=False)
            names = [name for name in file.schema_arrow.names if not name.startswith("__index_level_")]
            check_distinct(names, source.name)
            yield file, names
    except MemoryError:
        raise
    except (pa.ArrowException, OSError) as error:
        raise ValueError(f"{source.name} is not a readable Parquet file ({error}). Get a new copy.") from None
