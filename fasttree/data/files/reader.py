"""The rows of a source of any format and any number of files, for training and prediction alike."""

from __future__ import annotations

import math
import os
import re
from collections.abc import Callable, Collection, Iterator, Mapping
from contextlib import suppress
from urllib.parse import unquote

import pyarrow as pa
import pyarrow.compute as pc

from fasttree.data.file_options import FileOptions, note, quoted
from fasttree.data.files import typed
from fasttree.data.files.delimited import DelimitedFile
from fasttree.data.files.layout import Layout, NoRowsError, OpenedFile, Request, Span, no_rows
from fasttree.data.files.source import File, Source
from fasttree.data.kinds.arrays import text_array
from fasttree.data.kinds.profile import TEXT
from fasttree.data.kinds.written import NUMBERS, Cells, as_text

_TOTAL = re.compile(r"\s*(?:(?i:(?:grand )?totals?|sum|summe|gesamt):?|合计|总计|合計)\s*")


class Reader:
    def __init__(self, source: Source, options: FileOptions, expected_names: Collection[str]) -> None:
        self.name, self._options, self._files, layouts = source.name, options, [], {}
        for file in source.files:
            with suppress(NoRowsError):
                opened = source.loaded.get(file) or _open(file, options, expected_names)
                if isinstance(opened, typed.LoadedFile):
                    source.loaded[file] = opened
                names, written = opened.layout[:2]
                folders = _partition(file.path) if source.is_partitioned else {}
                folders = {name: value for name, value in folders.items() if name not in names}
                self._files.append((file, opened, folders))
                layouts[file.name] = opened.layout._replace(
                    names=[*names, *folders], written=written | {*folders}
                )
        self.layout = merged_layout(layouts, source.name)

    def tables(self, request: Request) -> Iterator[pa.Table]:
        """The requested columns, some rows at a time. Written ones are still text, unless plain numbers."""
        is_empty, names = True, list(request.types)
        for file, opened, folders in self._files:
            is_sheet = file.format in ("text", "workbook") and not (request.span and request.span.stop)
            for table in self._sheet_rows(file, opened, request) if is_sheet else opened.tables(request):
                for name, value in folders.items():
                    table = table.append_column(name, pa.repeat(text_array([value])[0], table.num_rows))
                if table.num_rows:
                    is_empty = False
                    yield table if table.column_names == names else table.select(names)
        if is_empty:
            raise no_rows(self.name)

    def spans(self, most: int) -> list[Span | None]:
        """Parts of about one size that together are the source's one file. None is all of it."""
        opened = self._files[0][1]
        starts = opened.row_starts() if isinstance(opened, DelimitedFile | typed.ParquetFile) else []
        if (count := min(most, len(starts))) < 2:
            return [None]
        cuts = [starts[len(starts) * part // count] for part in range(count)]
        return list(map(Span, cuts, [*cuts[1:], None]))

    def _sheet_rows(self, file: File, opened: OpenedFile, request: Request) -> Iterator[pa.Table]:
        """Without a last row that is labelled as a total and holds a column's sum."""
        held, n_rows = None, 0
        for table in (each for each in opened.tables(request) if each.num_rows):
            yield from [held] if n_rows else []
            held, n_rows = table, n_rows + table.num_rows
        if held is not None:
            last = held.slice(held.num_rows - 1)
            labels = (
                as_text(cell)[0].as_py() for cell in last.columns if not pa.types.is_primitive(cell.type)
            )
            is_long = n_rows > 2 or request.span
            if is_long and any(map(_TOTAL.fullmatch, labels)) and self._holds_a_sum(last, opened, request):
                note(f"The last row of {file.name} holds totals, and is left out.")
                held = held.slice(0, held.num_rows - 1)
            yield held

    def _holds_a_sum(self, last: pa.Table, opened: OpenedFile, request: Request) -> bool:
        def sums(table: pa.Table) -> Iterator[float]:
            for cells in (Cells(column, self._options) for column in table.columns):
                readings = cells.readings(NUMBERS).values()
                yield from (
                    pc.sum(cells.by_row(each).cast(pa.float64(), False)).as_py() or 0 for each in readings
                )

        tables = opened.tables(request._replace(types=dict.fromkeys(last.column_names, TEXT), span=None))
        totals = map(math.fsum, zip(*map(sums, tables), strict=True))
        pairs = zip(sums(last), totals, strict=True)
        return any(given and math.isclose(given, total - given, rel_tol=1e-3) for given, total in pairs)


def merged_layout(layouts: Mapping[str, Layout], source_name: str) -> Layout:
    """The layout of several files, by their names, as one table."""
    if not layouts:
        raise no_rows(source_name)
    first_name, first = next(iter(layouts.items()))
    for name, layout in layouts.items():
        if odd := set(layout.names) ^ set(first.names):
            raise ValueError(
                f"Only one of {first_name} and {name} has a column {quoted(min(odd))}. "
                "Every file needs the same columns, and its own header."
            )
    if len(marks := {layout.decimal for layout in layouts.values()} - {None}) > 1:
        raise ValueError(f"The files {source_name} use different decimal marks. Write them alike.")
    written = frozenset().union(*(layout.written for layout in layouts.values()))
    return first._replace(written=written, decimal=next(iter(marks), None))


def _open(file: File, options: FileOptions, expected_names: Collection[str]) -> OpenedFile:
    if file.format == "text":
        return DelimitedFile(file, options, expected_names)
    if file.format == "workbook":
        from fasttree.data.files.workbook import load_workbook

        return load_workbook(file, options, expected_names)
    loaders: dict[str, Callable[[File], OpenedFile]] = {
        "Parquet": typed.ParquetFile,
        "JSON Lines": typed.load_json_lines,
        "ARFF": typed.load_arff,
    }
    return loaders[file.format](file)


def _partition(path: str) -> dict[str, str]:
    """The columns that the folders just above a file give it, as in year=2024/region=north/."""
    folder, name = os.path.split(os.path.dirname(path))
    key, is_pair, value = map(unquote, name.partition("="))
    if not is_pair:
        return {}
    return {**_partition(os.path.join(folder, "")), key: value.replace("__HIVE_DEFAULT_PARTITION__", "")}
