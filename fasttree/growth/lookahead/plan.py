"""A tree while it is being sought: nested tests, which are cheap to swap."""

from __future__ import annotations

from typing import NamedTuple

import numpy as np

from fasttree._kernels.search.candidates import Candidates
from fasttree.growth.keys import BLANK_KEY, keys_of_codes


class Test(NamedTuple):
    """A split in two, of the keys of one column."""

    column: int
    first_keys: np.ndarray  # the categories of the first branch; or, with no dimensions, its highest key
    blanks_go_first: bool

    @staticmethod
    def of(splits: Candidates, index: int) -> Test:
        split = splits.records[index]
        first_keys = np.array(split["low"])
        if split["n_categories"]:
            own = splits.categories[split["first_category"] :][: split["n_categories"]]
            first_keys = keys_of_codes(own["code"][own["branch"] == 0])
        return Test(int(split["column"]), first_keys, bool(split["blank_branch"] == 0))

    def goes_first(self, keys: np.ndarray) -> np.ndarray:
        is_first = np.isin(keys, self.first_keys) if self.first_keys.ndim else keys <= self.first_keys
        return is_first | (keys == BLANK_KEY) if self.blanks_go_first else is_first


class Plan(NamedTuple):
    """With no test, a leaf. `Sample.settle` fills in the losses and the answers."""

    test: Test | None = None
    children: tuple[Plan, ...] = ()
    loss: float = np.inf
    answer: float = 0.0  # a leaf's class or quantity
    n_leaves: int = 1


LEAF = Plan()


def stump(test: Test) -> Plan:
    return Plan(test, (LEAF, LEAF))
