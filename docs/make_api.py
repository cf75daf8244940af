"""Rewrite the reference in api.md from the docstrings: python docs/make_api.py"""

from __future__ import annotations

import inspect
import re
from pathlib import Path

import fasttree
from fasttree.estimators.descriptions import OPENINGS
from fasttree.export.conditions import Condition
from fasttree.export.rules import Rule, Rules
from fasttree.learning.ranking import ColumnRank

PAGE = Path(__file__).with_name("api.md")
START, END = "<!-- From the docstrings, by make_api.py -->", "<!-- End of the docstrings -->"
_USUAL = ("X", "y", "sample_weight")  # listed once, and not under each method

_PUBLIC = [getattr(fasttree, name) for name in fasttree.__all__]
ESTIMATORS = [each for each in _PUBLIC if inspect.isclass(each)]
FUNCTIONS = [each for each in _PUBLIC if inspect.isfunction(each)]
METHODS = list(
    dict.fromkeys(
        method
        for name in sorted({name for each in ESTIMATORS for name in dir(each) if not name.startswith("_")})
        for each in ESTIMATORS
        if inspect.isfunction(method := getattr(each, name, None))
    )
)
RESULTS = [Rules, Rules.by_lift, Rules.to_records, Rule, Condition, ColumnRank]


def sections(owner: object) -> dict[str, str]:
    """A docstring's parts by their headings. The summary has none."""
    summary, *rest = re.split(r"\n\n(\w+)\n-+\n", inspect.getdoc(owner) or "")
    return {"": summary, **dict(zip(rest[::2], rest[1::2], strict=True))}


def entries(section: str) -> dict[str, tuple[str, str]]:
    """Each name's type, and its text on one line."""
    found = re.findall(r"^(\S.*?)(?: : (.*))?\n((?:    .*\n|\n)+)", section + "\n", re.MULTILINE)
    return {name: (kind, " ".join(text.replace("\n    - ", "<br>").split())) for name, kind, text in found}


def table(heading: str, rows: list[tuple[str, str, str]]) -> str:
    lines = [f"| `{name}` | {kind.replace(' | ', ' or ')} | {text} |" for name, kind, text in rows]
    return "\n".join([f"| {heading} | Type | Meaning |", "|---|---|---|", *lines])


def takers(estimators: list[type]) -> str:
    if estimators == ESTIMATORS:
        return "every estimator"
    if estimators == [each for each in ESTIMATORS if hasattr(each, "predict_proba")]:
        return "classifiers"
    return " and ".join(f"`{each.__name__}`" for each in estimators)


def shared_tables(heading: str) -> list[str]:
    """The estimators' parameters or attributes, each once, grouped by the estimators that have it."""
    own = {each: entries(sections(each)[heading]) for each in ESTIMATORS}
    groups: dict[str, list[tuple[str, str, str]]] = {"every estimator": [], "classifiers": []}
    for name in dict.fromkeys(name for found in own.values() for name in found):
        having = [each for each in ESTIMATORS if name in own[each]]
        kinds: dict[str, list[type]] = {}
        for each in having:
            kinds.setdefault(own[each][name][0], []).append(each)
        usual, *others = sorted(kinds, key=lambda kind: -len(kinds[kind]))
        exceptions = [f"{kind.rpartition('=')[2]} for {takers(kinds[kind])}" for kind in others]
        row = name, "; ".join([usual, *exceptions]), own[having[0]][name][1]
        groups.setdefault(takers(having), []).append(row)
    return [f"### {heading} of {who}\n\n{table(heading[:-1], rows)}" for who, rows in groups.items()]


def title(owner: object) -> str:
    if not inspect.isfunction(owner):
        return f"`{owner.__name__}`"
    signature = inspect.signature(owner)
    bare = [
        each.replace(annotation=each.empty) for each in signature.parameters.values() if each.name != "self"
    ]
    call = f"{owner.__qualname__ if owner in RESULTS else owner.__name__}{inspect.Signature(bare)}"
    if owner not in METHODS:
        return f"`{call}`"
    having = [each for each in ESTIMATORS if getattr(each, owner.__name__, None) is owner]
    return f"`{call}`" if having == ESTIMATORS else f"`{call}` of {takers(having)}"


def article(owner: object, with_tables: bool = True) -> str:
    parts = sections(owner)
    blocks = [f"### {title(owner)}", parts[""]]
    for heading in ("Parameters", "Attributes"):
        found = entries(parts.get(heading, ""))
        if with_tables and (rows := [(name, *found[name]) for name in found if name not in _USUAL]):
            blocks.append(table(heading[:-1], rows))
    for kind, (_, text) in entries(parts.get("Returns", "")).items():
        blocks.append(f"Returns: {kind}. {text}")
    example = parts["Examples"].removeprefix(OPENINGS["model"]).removeprefix(OPENINGS["table"])
    example = example.removeprefix(">>> import fasttree").strip()
    return "\n\n".join([*blocks, f"```pycon\n{example}\n```"])


def reference() -> str:
    blocks = [f"The examples below start from these lines:\n\n```pycon\n{OPENINGS['model']}\n```"]
    blocks += ["## Estimators", *(article(each, with_tables=False) for each in ESTIMATORS)]
    blocks += ["## Parameters", *shared_tables("Parameters")]
    blocks += ["## Attributes of a fitted model", *shared_tables("Attributes")]
    usual = entries(sections(fasttree.CARTClassifier.fit)["Parameters"])
    blocks += ["## Arguments of many methods and functions"]
    blocks += [table("Parameter", [(name, *usual[name]) for name in _USUAL])]
    for heading, owners in ("Methods", METHODS), ("Functions", FUNCTIONS), ("Results", RESULTS):
        blocks += [f"## {heading}", *map(article, owners)]
    return "\n\n".join(blocks)


def page() -> str:
    """The page as it should be. What lies outside the two marks is written by hand."""
    text = PAGE.read_text(encoding="utf-8")
    return f"{text.partition(START)[0]}{START}\n\n{reference()}\n\n{END}{text.partition(END)[2]}"


if __name__ == "__main__":
    PAGE.write_text(page(), encoding="utf-8", newline="\n")
