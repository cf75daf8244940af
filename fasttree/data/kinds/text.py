"""Cells that stay text: which spellings are one category."""

from __future__ import annotations

import pyarrow as pa
import pyarrow.compute as pc

from fasttree.data.file_options import FileOptions, note, quoted
from fasttree.data.kinds.arrays import blank_where, is_one_of, respelled, text_array
from fasttree.data.names import tidy


def tidy_cells(cells: pa.Array, blanks: tuple[str, ...]) -> pa.Array:
    """The cells as `tidy` leaves them, and null where that is one of `blanks`."""
    cells = pc.utf8_trim_whitespace(cells)
    is_foreign = pc.invert(pc.string_is_ascii(cells))
    if pc.any(is_foreign).as_py():
        foreign = text_array([tidy(cell) for cell in cells.filter(is_foreign).to_pylist()])
        cells = pc.replace_with_mask(cells, is_foreign, foreign)
    return blank_where(is_one_of(cells, blanks), cells)


def note_full_stops(name: str, cells: pa.Array) -> None:
    """Point out a category that appears both with and without a full stop, as UCI's labels do."""
    stopped = cells.filter(pc.ends_with(cells, "."))
    twins = stopped.filter(pc.is_in(pc.utf8_rtrim(stopped, "."), cells)) if len(stopped) else stopped
    if len(twins):
        cell = twins[0].as_py()
        note(
            f"Column {quoted(name)} has both {quoted(cell.rstrip('.'))} and {quoted(cell)}, which are kept "
            "as two categories. If they are one, correct the file."
        )


def settle_case(
    name: str, column: pa.ChunkedArray, distinct: pa.Array, options: FileOptions, is_target: bool
) -> pa.ChunkedArray:
    """Merge the categories that differ only in case if they are truth values, or if the user asked."""
    distinct = pc.unique(distinct.drop_null())
    if len(pc.unique(pc.utf8_lower(distinct))) == len(distinct):
        return column
    cells, counts = (part.to_pylist() for part in pc.value_counts(column.drop_null()).flatten())
    commonest: dict[str, str] = {}
    merged, clash = {}, None
    for _, cell in sorted(zip([-count for count in counts], cells, strict=True)):
        usual = commonest.setdefault(cell.lower(), cell)
        merged[cell] = usual if options.fold_case or cell.lower() in ("true", "false") else cell
        if merged[cell] != usual and clash is None:
            clash = f"Column {quoted(name)} has both {quoted(usual)} and {quoted(cell)}"
    if clash and options.fold_case is None:
        choice = "--fold-case merges them and --keep-case keeps them apart (fold_case= in Python)."
        if is_target:
            raise ValueError(f"{clash}. Are they one class or two? {choice}")
        note(f"{clash}, which are kept as two categories. {choice}")
    return respelled(column, text_array(list(merged)), text_array(list(merged.values())))
