"""Numbers as people write them: 1,234.50, 1.234,50, $12, 12%, (12)."""

from __future__ import annotations

import pyarrow as pa
import pyarrow.compute as pc

from fasttree.data.kinds.arrays import blank_where, is_one_of, matches, n_known, only_matching

_EXPONENT = r"(?:[eE][+-]?[0-9]+)?"
_GAP = "[ '’\u00a0\u202f\u2009]"
# These patterns mean the same to Python's `re` and to Arrow's RE2.
UNSIGNED = {
    mark: rf"(?:[0-9]+[{mark}]?[0-9]*|[{mark}][0-9]+){_EXPONENT}"
    rf"|[1-9][0-9]{{0,2}}(?:(?:[{thousands}][0-9]{{2}})*(?:[{thousands}][0-9]{{3}})+|(?:{_GAP}[0-9]{{3}})+)"
    rf"(?:[{mark}][0-9]*)?"
    for mark, thousands in (".,", ",.")
}
_INFINITY = "(?i:inf|infinity)"
_PLAIN = rf"[+-]?(?:(?:[0-9]+\.?[0-9]*|\.[0-9]+){_EXPONENT}|{_INFINITY})"
_SPACE = "[ \u00a0\u202f]"
_CURRENCY = r"(?:US|R|A|C|HK|NZ)?\p{Sc}"
_PARTS = (
    rf"^(?P<bracket>\(?)(?P<sign>[+-]?)(?P<before>(?:{_CURRENCY})?){_SPACE}*(?P<inner_sign>[+(-]?)"
    rf"(?P<digits>{UNSIGNED['.']}|{UNSIGNED[',']}|{_INFINITY})(?P<last_sign>[)-]?)"
    rf"(?:{_SPACE}*(?P<after>{_CURRENCY})|{_SPACE}*(?P<symbol>[%‰℃元]|°[CF]?)|{_SPACE}+(?P<unit>[A-Za-z/\x{{aa}}-\x{{1fff}}\x{{3040}}-\x{{d7ff}}]+))?"
    r"(?P<end>\)?)$"
)
# Far cheaper than the above, and enough to dismiss a column of words or ranges.
_ROUGHLY = (
    rf"(?:[A-Z]{{0,2}}[^0-9A-Za-z]+)?(?:[0-9][^A-Za-z-]*{_EXPONENT}|{_INFINITY})(?:[^0-9A-Za-z][^0-9]*)?"
)
_NUMBERED_LABEL = rf"[0-9]+[.,]{_SPACE}+\pL.*"  # 1. Basic
_LEADING_ZERO = "0[0-9]+"
_HEXADECIMAL = "0[xX][0-9a-fA-F]+"


def has_codes(cells: pa.Array) -> bool:
    """Whether some cell is like 00123 or 0x1F."""
    candidates = cells.filter(pc.starts_with(cells, "0"))
    return bool(pc.any(matches(pc.unique(candidates), f"{_LEADING_ZERO}|{_HEXADECIMAL}")).as_py())


def are_codes(cells: pa.Array) -> bool:
    """Whether the cells' digits spell names, which reading them as numbers would change or merge."""
    if not has_codes(cells) and not pc.any(matches(cells, "[+-]?[0-9]{19,}")).as_py():
        return False
    numbers = read_numbers(cells, ".")
    is_number = pc.is_valid(numbers)
    if pc.all(matches(cells.filter(is_number), "[+-]?[0-9]+"), min_count=0).as_py():
        return has_codes(cells) or not pa.types.is_integer(numbers.type)
    return False  # among decimals, 05 is a padded 5


def read_numbers(cells: pa.Array, decimal: str) -> pa.Array:
    """Each cell as an int64 or a float64; null if it is no number, or has another unit than most."""
    if decimal == "." and pc.all(matches(cells, _PLAIN), min_count=0).as_py():
        return _cast(cells)
    if not pc.any(matches(cells, _ROUGHLY)).as_py():
        return pa.nulls(len(cells), pa.float64())
    cells = pc.replace_substring(blank_where(matches(cells, _NUMBERED_LABEL), cells), "−", "-")
    parts = pc.extract_regex(cells, _PARTS)
    part = dict(zip([field.name for field in parts.type], parts.flatten(), strict=True))

    def joined(*names: str) -> pa.Array:
        return _join(*[part[name] for name in names])

    signs = only_matching(joined("bracket", "sign", "inner_sign", "last_sign", "end"), r"|\+|-|\(\)")
    signs = pc.replace_substring(signs, "()", "-")
    digits = only_matching(part["digits"], f"{UNSIGNED[decimal]}|{_INFINITY}")
    digits = pc.replace_substring_regex(digits, f"{_GAP}|[{'.' if decimal == ',' else ','}]", "")
    numbers = _join(signs, pc.replace_substring(digits, ",", "."))

    # A currency may be left off, but 12 beside 12% or 12 kg could be on another scale.
    currencies, units = joined("before", "after"), joined("symbol", "unit")
    named_currencies = currencies.filter(pc.invert(is_one_of(currencies, [""])))
    is_zero = is_one_of(cells, ["0"])
    agrees = pc.and_(
        is_one_of(currencies, ["", _commonest(named_currencies)]),
        pc.or_(is_zero, is_one_of(units, [_commonest(units.filter(pc.invert(is_zero)))])),
    )
    return _cast(blank_where(pc.invert(agrees), numbers))


def _cast(cells: pa.Array) -> pa.Array:
    try:
        return pc.utf8_ltrim(cells, "+").cast(pa.int64())
    except pa.ArrowInvalid:
        return cells.cast(pa.float64())


def _join(*parts: pa.Array) -> pa.Array:
    nothing = pc.utf8_slice_codeunits(parts[0], 0, 0)
    return pc.binary_join_element_wise(*parts, nothing)


def _commonest(cells: pa.Array) -> str:
    if n_known(cells) == 0:
        return ""
    values, counts = pc.value_counts(cells.drop_null()).flatten()
    return str(values[pc.index(counts, pc.max(counts)).as_py()].as_py())
