"""Choosing how hard to regularise, by the loss on held-out rows."""

from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from verishape.learn.shapes.composition import Composition, Problem, ShapeSearch
from verishape.learn.shapes.losses import Scored, decisions

PATIENCE = 3
LEAST_SHARE, LEAST_GAIN = 2e-3, 1e-4  # by which the mean loss must fall
CLEARLY_WORSE = 1.02
NEARLY_CLEAN = 0.025  # the mean of the two classes' held-out error rates

SearchMaker = Callable[[Problem], ShapeSearch]


@dataclass(frozen=True, eq=False)
class FoldFits:
    """One search, run in each fold."""

    search_of: SearchMaker
    fits: Sequence[Composition]
    loss: float


class Folds:
    def __init__(self, problem: Problem, held_out_shares: Sequence[np.ndarray]) -> None:
        self.problems = [replace(problem, costs=problem.costs * (1 - shares)) for shares in held_out_shares]
        self._held = [np.flatnonzero(shares) for shares in held_out_shares]
        self._shares = np.concatenate([shares[shares > 0] for shares in held_out_shares])
        self._whole = problem

    def scored(self, fits: Sequence[Composition], weights: np.ndarray) -> Scored:
        """The held-out rows, fold after fold, each scored by the fit that did not see it."""
        scores = np.concatenate([fit.scores()[..., held] for fit, held in zip(fits, self._held, strict=True)], axis=-1)
        rows = np.concatenate(self._held)
        return Scored(scores, self._whole.labels[rows], weights[rows] * self._shares)

    def best(self, makers: Iterable[SearchMaker], progress: Callable[[str], None]) -> FoldFits:
        """Loosen step by step, each fit starting from the last, until the held-out loss stops falling."""
        fits = [problem.composed([]) for problem in self.problems]
        best, stale = None, 0
        for search_of in makers:
            fits = self.refitted(search_of, fits)
            loss = self._loss(search_of, fits)
            progress(f"validating: {np.mean([len(fit) for fit in fits]):.0f} shapes, held-out loss {loss:.4f}")
            if best is None or loss < best.loss * (1 - LEAST_SHARE) - LEAST_GAIN:
                best, stale = FoldFits(search_of, fits, loss), 0
            elif all(map(len, fits)):
                stale += 2 if loss > best.loss * CLEARLY_WORSE else 1
            if stale >= PATIENCE or self.problems[0].deadline.passed():
                break
        assert best is not None
        return best

    def fewest(self, best: FoldFits, least: int, slack: float) -> tuple[int, FoldFits] | None:
        """The fewest shapes that do as well on held-out rows, with their fits.

        They do if the mean loss rises by less than `slack`. On a nearly clean table, `least` or more also do if they
        make no more errors: there the loss goes on falling as near-copies of the true shapes are added.
        """
        allowed, deadline = self._errors(best.fits), self.problems[0].deadline
        by_errors, by_loss = allowed <= NEARLY_CLEAN, slack > 0
        fits, size, found = best.fits, max(1, *map(len, best.fits)), None
        while (by_errors or by_loss) and (size := min(size - 1, size * 3 // 4)) and not deadline.passed():
            fits = self.refitted(best.search_of, fits, limit=size)
            errors, rise = self._errors(fits), self._loss(best.search_of, fits) - best.loss
            by_errors &= size >= least and errors <= allowed + NEARLY_CLEAN
            by_loss &= rise < 2 * slack
            if (by_errors and errors <= allowed) or (by_loss and rise < slack):
                found = size, replace(best, fits=fits)
        return found

    def refitted(self, search_of: SearchMaker, fits: Sequence[Composition], **changes: Any) -> list[Composition]:
        """Each fold's search, run from its earlier fit, with these changes to its problem."""
        return [search_of(replace(own, **changes)).run(fit) for own, fit in zip(self.problems, fits, strict=True)]

    def _loss(self, search_of: SearchMaker, fits: Sequence[Composition]) -> float:
        scores, labels, costs = self.scored(fits, self._whole.costs)
        return float(np.average(search_of(self._whole).loss(scores, labels), weights=costs))

    def _errors(self, fits: Sequence[Composition]) -> float:
        """The mean of the classes' error rates on held-out rows."""
        scores, labels, costs = self.scored(fits, self._whole.costs)
        totals = np.bincount(labels, costs)
        return float(
            np.mean(np.bincount(labels, costs * (decisions(scores) != labels))[totals > 0] / totals[totals > 0])
        )
