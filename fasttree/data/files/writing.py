"""CSV output. Arrow's own writer would put quotes around every text."""

from __future__ import annotations

from collections.abc import Sequence

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from fasttree.data.kinds.arrays import matches, text_array

# A spreadsheet runs a cell that starts with one of these, unless it is a plain number or the sign alone.
_FORMULA = r"(?s)[\t\r].*|\s*[=+\-@＝＋－＠].+"
_NUMBER = r"\s*[+-](?:[0-9]+[.,]?[0-9]*|\.[0-9]+)(?:[eE][+-]?[0-9]+)?\s*"


def csv_cells(values: pa.Array | pa.ChunkedArray, raw: bool) -> pa.Array:
    """Each value as a cell, quoted if it needs to be. Unless `raw`, no text can run as a formula."""
    values = values.combine_chunks() if isinstance(values, pa.ChunkedArray) else values
    try:
        cells = pc.fill_null(values.cast(pa.string()), text_array([""])[0])
    except (pa.ArrowNotImplementedError, pa.ArrowInvalid):
        raise ValueError(
            f"A column of {values.type} cannot be written as CSV. Leave it out of --keep."
        ) from None
    if pa.types.is_primitive(values.type):
        return cells
    if not raw:
        is_formula = pc.and_not(matches(cells, _FORMULA), matches(cells, _NUMBER))
        cells = pc.if_else(is_formula, pc.binary_replace_slice(cells, 0, 0, "'"), cells)
    # Spreadsheets in many countries split at semicolons and tabs too.
    needs_quotes = pc.match_substring_regex(cells, '[",;\t\r\n]')
    if not pc.any(needs_quotes).as_py():
        return cells
    quote, nothing = text_array(['"', ""])
    in_quotes = pc.binary_join_element_wise(quote, pc.replace_substring(cells, '"', '""'), quote, nothing)
    return pc.if_else(needs_quotes, in_quotes, cells)


def csv_lines(columns: Sequence[pa.Array]) -> pa.Buffer:
    """The rows of `columns`, which hold the cells that `csv_cells` made."""
    comma, line_end, nothing = text_array([",", "\n", ""])
    lines = pc.binary_join_element_wise(pc.binary_join_element_wise(*columns, comma), line_end, nothing)
    _, offsets, text = lines.buffers()
    return text[: np.frombuffer(offsets, np.int32)[len(lines)]]
