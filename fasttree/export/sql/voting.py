"""A vote as one SQL expression: a subquery that counts what the row meets."""

from __future__ import annotations

from collections.abc import Iterable

from fasttree.export.sql.branches import chain, split_test
from fasttree.export.sql.dialects import Dialect, find_dialect
from fasttree.export.sql.walk import Walk, lookup, private_prefix
from fasttree.model.rule_set import DEFAULT_VOTE
from fasttree.model.voting import VotingModel


def voting_sql(model: VotingModel, dialect: str = "sqlite") -> str:
    database = find_dialect(dialect)
    labels = [database.literal(label) for label in model.classes]
    return (
        _Forest(model, database).best_class(labels) if model.trees else _count_rules(model, database, labels)
    )


class _Forest(Walk):
    """One walk down all the trees, from a node 0 that leads to each root."""

    def __init__(self, model: VotingModel, dialect: Dialect) -> None:
        self.dialect, self.prefix, self.steps, self.ends = dialect, private_prefix(model.schema), [], {}
        self._votes: dict[int, tuple[int, float]] = {}
        first = 1
        for member, votes in zip(model.trees, model.node_votes, strict=True):
            walk = Walk(member, dialect)
            self.steps.append((0, first, "1"))
            self.steps += [(first + node, first + child, share) for node, child, share in walk.steps]
            for end, node in walk.ends.items():
                self.ends[first + end] = first + node
                self._votes[first + node] = int(member.labels[node]), float(votes[node])
            first += 2 * member.tree.n_nodes

    def _merits(self, node: int) -> Iterable[tuple[int, float]]:
        return [self._votes[node]]


def _count_rules(model: VotingModel, dialect: Dialect, labels: list[str]) -> str:
    """The default class is a rule that every row meets, with no vote but the power to settle a tie."""
    ft, rows = private_prefix(model.schema), []
    tests: list[str] = []
    for member, rules in enumerate(model.rule_sets):
        rows.append(f"({len(tests)}, {member}, {rules.default}, 1, {DEFAULT_VOTE})")
        tests.append("TRUE")
        for rule, (label, vote) in enumerate(zip(rules.label.tolist(), rules.vote.tolist(), strict=True)):
            rows.append(f"({len(tests)}, {member}, {label}, {2 * vote}, {vote})")
            conditions = rules.conditions_of(rule)
            tests.append(
                chain(
                    [split_test(model.schema, dialect, rules.conditions, item) for item in conditions],
                    " AND ",
                )
            )
    arms = " ".join(f"WHEN {index} THEN {label}" for index, label in enumerate(labels))
    lines = [
        f"(WITH {ft}rules({ft}rule, {ft}member, {ft}class, {ft}vote, {ft}confidence)",
        f"AS (VALUES {', '.join(rows)})",
        f"SELECT CASE {ft}class {arms} END FROM (",
        f"  SELECT {ft}class, max({ft}confidence) AS {ft}best,",
        f"  row_number() OVER (PARTITION BY {ft}member ORDER BY sum({ft}vote) DESC, {ft}class) AS {ft}place",
        f"  FROM {ft}rules WHERE CASE",
        *lookup(f"{ft}rule", tests),
        f"  END GROUP BY {ft}member, {ft}class",
        f") AS {ft}answers WHERE {ft}place = 1",
        f"GROUP BY {ft}class ORDER BY sum({ft}best) DESC, {ft}class LIMIT 1)",
    ]
    return "\n".join(lines)
