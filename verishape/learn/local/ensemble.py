"""The paper's Algorithm 1: add the local model that separates most remaining rows, until none is worth adding."""

import math
from functools import cached_property

import numpy as np
from msgspec.structs import replace

from verishape.errors import InternalError
from verishape.learn.local.axes import Projection
from verishape.learn.local.box_unions import Prices, fit_box_union
from verishape.learn.local.experts import LocalFit, switched_off
from verishape.learn.local.search import EnsembleSearch
from verishape.learn.local.svm import fit_svm
from verishape.model import Expert

ROWS_FOR_GAMMA = 0, 100, 400, 4000  # the preferred rows that it takes to hold each width in place
FINALISTS = 3  # projections on which the narrower kernels are tried too
MUST_GAIN, MUST_GAIN_ON_FEW_ROWS = 1.1, 3.0  # times what the next wider kernel gains
PER_AXIS = 1.03  # likewise, times what a projection with one axis fewer gains
# A boundary that rests on n preferred rows misses a few n-ths of new ones, so it must gain this many n-ths.
MODEL_PRICE, FACE_PRICE = 6, 3
LEAST_PRICE, MOST_PRICE = 0.003, 0.1  # as shares of the other class
Trial = tuple[Projection, int]  # with an index into its gammas


class SeparatingSearch(EnsembleSearch):
    @cached_property
    def _preferred_rows(self) -> int:
        return int(np.sum(self.data.labels == 0))

    @cached_property
    def _others(self) -> float:
        return float(self.data.weights @ self.data.labels)

    def experts(self, remaining: np.ndarray) -> list[Expert]:
        """Experts that fire for many of the remaining rows of the other class, and for no preferred row."""
        experts: list[Expert] = []
        while remaining.any() and len(experts) < self.most_models:
            share = self.data.weights @ remaining / self._others
            self.progress(f"local model {len(experts) + 1}, {share:.1%} of the other class to go")
            if (best := self._best_expert(remaining, least_merit=0 if experts else -math.inf)) is None:
                break
            expert, fires = self._made_safe(best)
            if not (fires & remaining).any():
                break
            experts.append(expert)
            remaining = remaining & ~fires
        return self._confined(experts) if self.options.confine else experts

    def _best_expert(self, remaining: np.ndarray, least_merit: float) -> Expert | None:
        """Of the most promising projections with the widest kernel, and of a few of them with the narrower ones."""
        limit = self.options.max_projections
        candidates = self.candidates(remaining)[:limit]
        fits = self._fits([(projection, 0) for projection in candidates], remaining)

        def gain(projection: Projection) -> float:
            return max((fit.gain for (tried, _), fit in fits.items() if tried == projection), default=0.0)

        finalists = list(dict.fromkeys([*sorted(candidates, key=gain, reverse=True)[: FINALISTS - 1], *candidates]))
        with_kernels = [
            projection for projection in finalists[: limit and FINALISTS] if not self.takes_boxes(projection)
        ]
        fits |= self._fits([(p, step) for p in with_kernels for step in range(1, len(self.gammas(p)))], remaining)
        for projection in candidates:
            self.ranking.record(projection, remaining, gain(projection))
        merits = {trial: self._merit(trial, fit) for trial, fit in fits.items()}
        best = max(merits, key=lambda trial: (merits[trial], -len(trial[0])), default=None)
        return fits[best].expert if best and merits[best] >= least_merit else None

    def _merit(self, trial: Trial, fit: LocalFit) -> float:
        """What it gains beyond its price. More axes and narrow kernels fit chance patterns, so they must gain more."""
        projection, step = trial
        needed = ROWS_FOR_GAMMA[1 : step + 1]
        handicap = math.prod(MUST_GAIN if self._preferred_rows >= rows else MUST_GAIN_ON_FEW_ROWS for rows in needed)
        return fit.gain / handicap / PER_AXIS ** (len(projection) - 1) - fit.price

    def _fits(self, trials: list[Trial], remaining: np.ndarray) -> dict[Trial, LocalFit]:
        found = self.in_threads(self._fit, [(*trial, remaining) for trial in trials])
        return {trial: fit for trial, fit in zip(trials, found, strict=True) if fit}

    def _fit(self, projection: Projection, step: int, remaining: np.ndarray) -> LocalFit | None:
        if self.options.min_gain is not None:
            prices = Prices(self.options.min_gain * self._others, 0.0)
        else:
            nth = min(1 / self._preferred_rows, MOST_PRICE / MODEL_PRICE)
            prices = Prices(max(MODEL_PRICE * nth, LEAST_PRICE) * self._others, FACE_PRICE * nth * self._others)
        if self.takes_boxes(projection):
            return fit_box_union(self.data, projection, remaining, prices, self.options)
        return fit_svm(self.data, projection, remaining, prices.box, self.gammas(projection)[step], self.options)

    def _made_safe(self, expert: Expert) -> tuple[Expert, np.ndarray]:
        """The expert, checked as it will be stored with all its rounding, and which rows it fires for."""
        preferred, alone = self.data.labels == 0, self.model([expert])
        scores, errors = alone.expert_scores(self.data.inputs[preferred])
        excess = float((scores + 2 * errors).max()) + self.options.margin
        if excess >= 0 and not alone.is_stepwise:
            expert = replace(expert, intercept=round(expert.intercept - excess - 1e-6, 6))
        fires = self.fires([expert])
        if fires[preferred].any():
            raise InternalError("a local model fires for a preferred training row.")
        return expert, fires

    def _confined(self, experts: list[Expert]) -> list[Expert]:
        """Each keeps within its own features' ranges already. None may decide where another's are exceeded."""
        used, read = self.axes_in_use(experts), [self.columns_read([expert]) for expert in experts]
        return [
            switched_off(expert, [tail for axis in used if axis.name not in own for tail in axis.tails()])
            for expert, own in zip(experts, read, strict=True)
        ]
