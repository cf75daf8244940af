"""An SVG picture as PNG, in the system's fonts."""

from __future__ import annotations

import io
from xml.etree import ElementTree

import numpy as np

from fasttree.export.pictures import svg

MAX_PIXELS = 50_000_000
# The renderer draws no text unless it finds a font by name. Any installed font then fills in other scripts.
_STYLE = f"text {{ font-family: {svg.FONTS}, 'Liberation Sans', 'DejaVu Sans', FreeSans }}"
_IN_NO_FONT = "\U0010fffd"  # the last character for private use
_SIZE, _LINE = 24, 48  # in pixels, of the text that is searched for boxes
_LINES_AT_ONCE = 100
_LIKENESS = 0.15  # the share of a box's ink by which smoothed edges may differ
_ADVICE = (
    "Install a font (on Debian or Ubuntu, fonts-noto-core, and fonts-noto-cjk for Chinese, Japanese and "
    "Korean), or write SVG."
)


def render(picture: str, area: float) -> bytes:
    """The PNG of an SVG of `area` pixels, or a ValueError that says what to install."""
    try:
        import PIL  # noqa: F401
        import resvg_py  # noqa: F401
    except ImportError:
        raise ValueError("To draw a PNG, run pip install 'fasttree[png]', or write SVG.") from None
    if area > MAX_PIXELS:
        raise ValueError("The picture is too large for PNG. Lower max_leaves, or write SVG.")
    labels = sorted({text for text in ElementTree.fromstring(picture).itertext() if not text.isascii()})
    for first in range(0, len(labels) or 1, _LINES_AT_ONCE):
        _check_fonts(labels[first : first + _LINES_AT_ONCE])
    return _rasterise(picture, zoom=2 if 4 * area <= MAX_PIXELS else 1)


def _check_fonts(labels: list[str]) -> None:
    """The renderer does not report a character that it cannot draw, so look for its empty box in each label.

    The box may start at any fraction of a pixel, which does not change how much ink each of its rows has.
    """
    box, *lines = _ink([_IN_NO_FONT, *labels])
    if not box.any():
        raise ValueError(f"A PNG needs a font, and none was found. {_ADVICE}")
    width, box_rows = np.count_nonzero(box.any(axis=0)) + 1, box.sum(axis=1, keepdims=True)
    for label, line in zip(labels, lines, strict=True):
        totals = line.cumsum(axis=1)
        differences = np.abs(totals[:, width:] - totals[:, :-width] - box_rows).sum(axis=0)
        if differences.min() < _LIKENESS * box.sum():
            raise ValueError(f"No font on this system can draw {label!r} in a PNG. {_ADVICE}")


def _ink(labels: list[str]) -> np.ndarray:
    """The darkness of each label's pixels: [label, row, column]."""
    from PIL import Image

    width = max(svg.text_width(label, _SIZE) for label in labels) * 2 + 2 * _LINE  # the estimate may be short
    texts = [
        svg.text(label, _LINE, _LINE * row + 32, _SIZE, "black", "start") for row, label in enumerate(labels)
    ]
    image = Image.open(io.BytesIO(_rasterise(svg.document(width, _LINE * len(labels), "", texts), zoom=1)))
    return 255 - np.asarray(image.convert("L"), np.int32).reshape(len(labels), _LINE, -1)


def _rasterise(picture: str, zoom: int) -> bytes:
    import resvg_py

    return bytes(resvg_py.svg_to_bytes(svg_string=picture, zoom=zoom, style_sheet=_STYLE))
