"""SVG elements, and how much room text takes in them."""

from __future__ import annotations

import unicodedata
from collections.abc import Iterable
from html import escape

FONTS = "'Noto Sans CJK JP', 'Noto Sans', 'Helvetica Neue', Arial, sans-serif"
INK, FAINT_INK, LINE = "#1c2430", "#566070", "#9aa4b2"


def document(width: float, height: float, title: str, elements: Iterable[str]) -> str:
    return "\n".join(
        [
            f'<svg xmlns="http://www.w3.org/2000/svg" width="{width:.0f}" height="{height:.0f}" role="img" '
            f'viewBox="0 0 {width:.0f} {height:.0f}" font-family="{FONTS}" '
            'style="max-width:100%;height:auto">',
            f"<title>{escape(title)}</title>",
            element("rect", width="100%", height="100%", fill="white"),
            *elements,
            "</svg>\n",
        ]
    )


def element(tag: str, content: str = "", **attributes: float | str) -> str:
    """The content and the attributes are escaped."""
    pairs = "".join(
        f' {name.replace("_", "-")}="{escape(value) if isinstance(value, str) else round(value, 1)}"'
        for name, value in attributes.items()
    )
    return f"<{tag}{pairs}>{escape(content)}</{tag}>" if content else f"<{tag}{pairs}/>"


def text(words: str, x: float, y: float, size: float, fill: str = INK, anchor: str = "middle") -> str:
    return element("text", words, x=x, y=y, font_size=size, fill=fill, text_anchor=anchor)


def text_width(words: str, size: float) -> float:
    """A generous estimate, since the viewer picks the font."""
    return size * sum(map(_character_width, words))


def wrap(words: str, size: float, width: float, max_lines: int) -> list[str]:
    """Lines of at most `width`, broken at spaces where there are any. The last may end in an ellipsis."""
    lines: list[str] = []
    while words and len(lines) < max_lines:
        end, used = 0, 0.0
        while end < len(words) and (used := used + size * _character_width(words[end])) <= width:
            end += 1
        if end < len(words) and (space := words.rfind(" ", 0, end + 1)) > 0:
            end = space
        lines.append(words[:end])
        words = words[end:].lstrip()
    return [*lines[:-1], lines[-1] + "…"] if words else lines


def _character_width(character: str) -> float:
    if unicodedata.east_asian_width(character) in "WF" or character in "mwMW%@":
        return 1.0
    if character in " .,:;'|!()[]{}ijlIft":
        return 0.34
    return 0.7 if character.isupper() else 0.6
