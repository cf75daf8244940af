"""The columns that an expression uses. Each is read once for a row, and the tests compare the results."""

from __future__ import annotations

from collections import Counter

import numpy as np

from fasttree.data.file_options import FileOptions
from fasttree.data.schema import Kind, Schema
from fasttree.export.sql.categories import read_category
from fasttree.export.sql.cells import Cell, counting_unit
from fasttree.export.sql.dialects import Dialect


class Row:
    def __init__(self, schema: Schema, dialect: Dialect, missing_values: tuple[str, ...] | None) -> None:
        self.schema, self.dialect = schema, dialect
        self.prefix = "ft_"  # starts the query's own names, so that none hides a column of the user's
        while any(name.lower().startswith(self.prefix) for name in schema.names or ()):
            self.prefix += "_"
        self.flags: set[int] = set()  # the columns that some split cuts between 0 and 1
        self._options = FileOptions(missing_values=missing_values)
        self._values: dict[int, str] = {}
        self._categories: dict[int, tuple[str, list[list[str]]]] = {}

    def value(self, column: int) -> str:
        """What stands for the column's value in a test; NULL for a blank."""
        if column not in self._values:
            self._values[column] = self.dialect.scoped(self.schema.name(column), f"{self.prefix}row")
        return self._values[column]

    def category_literals(self, column: int) -> list[list[str]]:
        """For each category, what the column's value may be."""
        if column not in self._categories:
            self._categories[column] = read_category(self._cell(column), self.schema.types[column].categories)
        return self._categories[column][1]

    def time_literal(self, column: int, ticks: int) -> str:
        own_unit = self.schema.types[column].unit
        time, unit = np.int64(ticks).astype(own_unit), counting_unit([own_unit])
        if time.dtype.kind == "m":
            return str(time.astype(f"m8[{unit}]").astype(np.int64))
        return self.dialect.instant_literal(time, unit)

    def around(self, expression: str) -> str:
        """The finished expression, with the reading of the values that it uses."""
        readings = {self.schema.name(column): self._reading(column) for column in sorted(self._values)}
        counts = Counter(name.encode().lower() for name in self.schema.names or ())
        for name in readings:
            if self.dialect.ignores_case_of_names and counts[name.encode().lower()] > 1:
                raise ValueError(
                    f"This database cannot tell the column {name!r} from another whose name differs only in "
                    "case. Rename one of them, and refit."
                )
        return self.dialect.scope(expression, readings, f"{self.prefix}row") if readings else expression

    def _reading(self, column: int) -> str:
        cell, column_type = self._cell(column), self.schema.types[column]
        if column in self._categories:
            return self._categories[column][0]
        if column_type.kind != Kind.TIME:
            return cell.number(column_type.kind == Kind.INTEGER, column in self.flags)
        unit = counting_unit([column_type.unit])
        return (
            cell.instant(unit)
            if np.dtype(column_type.unit).kind == "M"
            else cell.duration(unit, column_type.unit)
        )

    def _cell(self, column: int) -> Cell:
        return Cell(self.dialect, self.schema.name(column), self._options)
