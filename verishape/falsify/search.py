"""The search for a case that breaks one claim.

First comes a Hypothesis test on the claim's strategy, which `target` steers towards failure. An example of Hypothesis's
takes as long as a hundred that are run in a batch, and climbs less well, so most of the budget goes to `evolution`.
Whichever of the two finds a failure, Hypothesis shrinks it.
"""

from itertools import islice

import numpy as np
from hypothesis import target

from verishape.falsify.cases import Cases, Neighbours
from verishape.falsify.examples import shrunk, smallest_failure
from verishape.falsify.violations import FAILS, Violations

HYPOTHESIS_SHARE = 0.01  # of the budget
GENERATION = 250  # inputs
ROBUST_ROUNDS = 10


class CaseSearch:
    """Budgets count inputs, before shrinking."""

    def __init__(self, cases: Cases, violations: Violations) -> None:
        self._cases, self._violations = cases, violations

    def failure(self, budget: int) -> np.ndarray | None:
        """A shrunk case that fails, if one is found."""
        share = round(budget * HYPOTHESIS_SHARE)
        case = self._by_hypothesis(share)
        return self._by_evolution(budget - share) if case is None else case

    def _by_hypothesis(self, budget: int) -> np.ndarray | None:
        def fails(case: np.ndarray) -> bool:
            (nearness,) = self._nearness(case[None], exactly=False)
            if nearness < FAILS:
                target(float(nearness))
            return nearness == FAILS

        return smallest_failure(self._cases, self._cases.starts, fails, max(1, budget // self._cases.size))

    def _by_evolution(self, budget: int) -> np.ndarray | None:
        size = max(1, min(GENERATION, budget // 4) // self._cases.size)
        for cases, nearness in islice(self._cases.evolving(self._nearness, size), budget // (size * self._cases.size)):
            if nearness[0] == FAILS:
                return self.shrunk(cases[0])
        return None

    def failing_rows(self, neighbours: Neighbours, wanted: int, budget: int) -> np.ndarray:
        """A failing case for as many rows as are found to have one, up to about the number wanted.

        Each row keeps its best neighbour so far, and the rows that are nearest to failing get the most tries.
        """
        best, rng = neighbours.unmoved.copy(), neighbours.rng
        nearness = self._violations.estimate(neighbours.inputs(best))
        size = max(budget // (2 * ROBUST_ROUNDS), 4 * wanted)
        for _ in range(ROBUST_ROUNDS):
            holding = np.flatnonzero(nearness < FAILS)
            if not len(holding) or len(best) - len(holding) >= wanted:
                break
            ranked = holding[np.argsort(-nearness[holding], kind="stable")]
            chosen = np.concatenate([np.resize(ranked, size - size // 2), rng.choice(ranked, size // 2)])
            cases = neighbours.offspring(best[chosen], neighbours.starts)
            for row, case, found in zip(chosen, cases, self._nearness(cases), strict=True):
                if found >= nearness[row]:
                    best[row], nearness[row] = case, found
        return best[nearness == FAILS]

    def shrunk(self, case: np.ndarray) -> np.ndarray:
        """A simpler case that fails, given one that does."""
        return shrunk(self._cases, case, lambda case: self._nearness(case[None])[0] == FAILS)

    def _nearness(self, cases: np.ndarray, *, exactly: bool = True) -> np.ndarray:
        return self._violations.nearness(self._cases.inputs(cases), exactly=exactly)
