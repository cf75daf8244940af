"""A vote as one SQL expression: a subquery that counts what the row meets."""

from __future__ import annotations

from collections.abc import Iterator

from fasttree.export.sql.branches import chain, split_test
from fasttree.export.sql.row import Row
from fasttree.export.sql.walk import Walk, lookup
from fasttree.model.model import Model
from fasttree.model.rule_set import DEFAULT_VOTE, FULL_VOTE
from fasttree.model.voting import LEAST_LEAD, node_votes


def winning_class(model: Model, row: Row) -> str:
    assert model.classes is not None
    labels = [row.dialect.literal(label) for label in model.classes]
    if model.trees:
        return _Forest(model, row).best_class(labels)
    ft, arms = (
        row.prefix,
        " ".join(f"WHEN {i} THEN {label}" for i, label in enumerate(labels)),
    )
    ending = f"WHERE {ft}place = 1\nGROUP BY {ft}class ORDER BY sum({ft}best) DESC, {ft}class LIMIT 1"
    return _count_rules(model, row, f"CASE {ft}class {arms} END", ending)


def vote_probability(model: Model, row: Row, label: int) -> str:
    """As `VotingPredictor.probabilities`."""
    if model.trees:
        return _Forest(model, row).share_of(label)
    ft, dialect = row.prefix, row.dialect

    def share(votes: str) -> str:
        return (
            f"{dialect.double(f'sum(CASE WHEN {ft}class = {label} THEN {votes} ELSE 0 END)')} / sum({votes})"
        )

    if len(model.rule_sets) > 1:
        return _count_rules(model, row, share(f"{ft}best"), f"WHERE {ft}place = 1")
    chance = 1 / len(model.class_weights)
    confidence = dialect.double(f"max(CASE WHEN {ft}place = 1 THEN {ft}best END)")
    lead = f"({confidence} / {FULL_VOTE} - {dialect.number(chance)}) / {dialect.number(1 - chance or 1.0)}"
    lead = f"CASE WHEN {lead} > {LEAST_LEAD} THEN {lead} ELSE {dialect.number(LEAST_LEAD)} END"
    # `_count_rules` doubles the votes and adds 1 to the default class. That 1 moves to the winning class.
    votes = f"{ft}total - {ft}total % 2 + CASE WHEN {ft}place = 1 THEN 1 ELSE 0 END"
    return _count_rules(
        model,
        row,
        f"{lead} * ({share(votes)} - {dialect.number(chance)}) + {dialect.number(chance)}",
        "",
    )


class _Forest(Walk):
    """One walk down all the trees, from a node 0 that leads to each root."""

    def __init__(self, model: Model, row: Row) -> None:
        self.dialect, self.prefix, self.steps, self.ends = row.dialect, row.prefix, [], {}
        self._votes: dict[int, tuple[int, float]] = {}
        first = 1
        for member in model.trees:
            walk, votes = Walk(member, row), node_votes(member)
            self.steps.append((0, first, "1"))
            self.steps += [(first + node, first + child, share) for node, child, share in walk.steps]
            for end, node in walk.ends.items():
                self.ends[first + end] = first + node
                self._votes[first + node] = int(member.labels[node]), float(votes[node])
            first += 2 * member.tree.n_nodes

    def share_of(self, label: int) -> str:
        """One class's share of the vote."""
        ft = self.prefix
        own = f"sum(CASE WHEN {ft}key = {label} THEN {ft}share * {ft}number ELSE 0 END)"
        query = (
            f"SELECT {own} / sum({ft}share * {ft}number) FROM {ft}walk JOIN {ft}answers ON {ft}end = {ft}node"
        )
        return self._query(f"{ft}end, {ft}key, {ft}number", self._merit_rows(), query)

    def _merit_rows(self) -> Iterator[str]:
        for end, node in self.ends.items():
            label, vote = self._votes[node]
            yield f"({end}, {label}, {self.dialect.number(vote)})"


def _count_rules(model: Model, row: Row, selected: str, ending: str) -> str:
    """A query over each member's classes, with their `total` vote, `best` confidence and `place`.

    The default class is a rule that every row meets, with no vote but the power to settle a tie.
    """
    ft, rows = row.prefix, []
    tests: list[str] = []
    for member, rules in enumerate(model.rule_sets):
        rows.append(f"({len(tests)}, {member}, {rules.default}, 1, {DEFAULT_VOTE})")
        tests.append("TRUE")
        for rule, (label, vote) in enumerate(zip(rules.label.tolist(), rules.vote.tolist(), strict=True)):
            rows.append(f"({len(tests)}, {member}, {label}, {2 * vote}, {vote})")
            conditions = rules.conditions_of(rule)
            tests.append(
                chain(
                    [split_test(row, rules.conditions, item) for item in conditions],
                    " AND ",
                )
            )
    lines = [
        f"(WITH {ft}rules({ft}rule, {ft}member, {ft}class, {ft}vote, {ft}confidence)",
        f"AS (VALUES {', '.join(rows)})",
        f"SELECT {selected} FROM (",
        f"  SELECT {ft}class, sum({ft}vote) AS {ft}total, max({ft}confidence) AS {ft}best,",
        f"  row_number() OVER (PARTITION BY {ft}member ORDER BY sum({ft}vote) DESC, {ft}class) AS {ft}place",
        f"  FROM {ft}rules WHERE CASE",
        *lookup(f"{ft}rule", tests),
        f"  END GROUP BY {ft}member, {ft}class",
        f") AS {ft}answers {ending})",
    ]
    return "\n".join(lines)
