"""The one type that a column has across blocks, files or partitions."""

from __future__ import annotations

from collections.abc import Collection, Iterable
from typing import Any, NamedTuple

import pyarrow as pa

from fasttree.data.file_options import quoted

WHOLE, DECIMAL, TEXT = pa.int64(), pa.float64(), pa.string()


class Profile(NamedTuple):
    """What some of a column's rows show of its type. Merging profiles gives the same in any order."""

    type: pa.DataType  # null if the rows are all blank
    categories: frozenset[Any] = frozenset()


def merged(name: str, profiles: Iterable[Profile], is_written: bool = False) -> Profile:
    """The narrowest type that holds every row. Only written numbers can become text again."""
    types, categories = zip(*profiles, strict=True)
    if is_written and TEXT in types:
        return Profile(TEXT)
    has_moments = any(map(pa.types.is_timestamp, types))  # which Arrow does not know can hold days too
    schemas = [pa.schema([(name, each)]) for each in set(types) if not (has_moments and each == pa.date32())]
    try:
        [common] = pa.unify_schemas(schemas, promote_options="permissive").types
    except pa.ArrowException:
        raise ValueError(
            f"Column {quoted(name)} has different types in different files or partitions: "
            f"{' and '.join(sorted(map(str, set(types))))}. Give it one type."
        ) from None
    return Profile(common, frozenset().union(*categories))


def merged_schema(schemas: Iterable[pa.Schema], written: Collection[str]) -> tuple[pa.Schema, set[str]]:
    """The schema of all the rows, and the columns whose numbers turned out to be part of a text column."""
    distinct: list[pa.Schema] = []
    distinct.extend(each for each in schemas if each not in distinct)  # hashing a wide one is slow
    if len(distinct) == 1:
        return distinct[0], set()
    found = {name: {Profile(each.field(name).type) for each in distinct} for name in distinct[0].names}
    types = {name: merged(name, profiles, name in written).type for name, profiles in found.items()}
    return pa.schema(types), {name for name in written if types.get(name) == TEXT and len(found[name]) > 1}
