"""Choosing how hard to regularise, by the loss on held-out rows."""

from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass, replace

import numpy as np

from verishape.learn.shapes.calibration import Scored
from verishape.learn.shapes.composition import Composition, Search, Task

PATIENCE = 3
LEAST_SHARE, LEAST_GAIN = 2e-3, 1e-4  # by which the mean loss must fall
CLEARLY_WORSE = 1.02
NEARLY_CLEAN = 0.025  # the mean of the two classes' held-out error rates

Setting = Callable[[Task], Search]


@dataclass(frozen=True, eq=False)
class Trial:
    """One setting, fitted in each fold."""

    setting: Setting
    fits: Sequence[Composition]
    loss: float


class Folds:
    def __init__(self, task: Task, held_out_shares: Sequence[np.ndarray]) -> None:
        self.tasks = [replace(task, costs=task.costs * (1 - shares)) for shares in held_out_shares]
        self._held = [np.flatnonzero(shares) for shares in held_out_shares]
        self._shares = np.concatenate([shares[shares > 0] for shares in held_out_shares])
        self._whole = task

    def scored(self, fits: Sequence[Composition], weights: np.ndarray) -> Scored:
        """The held-out rows, fold after fold, each scored by the fit that did not see it."""
        scores = np.concatenate([fit.scores()[held] for fit, held in zip(fits, self._held, strict=True)])
        rows = np.concatenate(self._held)
        return Scored(scores, self._whole.labels[rows], weights[rows] * self._shares)

    def best(self, settings: Iterable[Setting], progress: Callable[[str], None]) -> Trial:
        """Loosen step by step, each fit starting from the last, until the held-out loss stops falling."""
        fits = [task.composed([]) for task in self.tasks]
        best, stale = None, 0
        for setting in settings:
            searches = [setting(task) for task in self.tasks]
            fits = [search.run(fit) for search, fit in zip(searches, fits, strict=True)]
            scores, signs, costs = self.scored(fits, self._whole.costs)
            loss = float(np.average(searches[0].loss(signs * scores), weights=costs))
            progress(f"validating: {np.mean([len(fit) for fit in fits]):.0f} shapes, held-out loss {loss:.4f}")
            if best is None or loss < best.loss * (1 - LEAST_SHARE) - LEAST_GAIN:
                best, stale = Trial(setting, fits, loss), 0
            elif all(map(len, fits)):
                stale += 2 if loss > best.loss * CLEARLY_WORSE else 1
            if stale >= PATIENCE or self.tasks[0].deadline.passed():
                break
        assert best is not None
        return best

    def fewest(self, trial: Trial) -> tuple[int, Trial] | None:
        """On a nearly clean table, the fewest shapes that make no more held-out errors, with their fits.

        There the loss goes on falling as near-copies of the true shapes are added, though no decision improves.
        """
        allowed, fits, found = self._errors(trial.fits), trial.fits, None
        size = max(1, *map(len, fits))
        while (
            allowed <= NEARLY_CLEAN and (size := min(size - 1, size * 3 // 4)) and not self.tasks[0].deadline.passed()
        ):
            fits = [
                trial.setting(replace(task, limit=size)).run(fit) for task, fit in zip(self.tasks, fits, strict=True)
            ]
            if (errors := self._errors(fits)) <= allowed:
                found = size, replace(trial, fits=fits)
            elif errors > allowed + NEARLY_CLEAN:
                break
        return found

    def _errors(self, fits: Sequence[Composition]) -> float:
        scores, signs, costs = self.scored(fits, self._whole.costs)
        wrong = (scores >= 0) != (signs > 0)
        return sum(float(np.average(wrong[signs == sign], weights=costs[signs == sign])) for sign in (1, -1)) / 2
