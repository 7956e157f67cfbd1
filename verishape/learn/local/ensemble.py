"""Algorithm 1: add the local model that separates most of the remaining rows, until none is worth adding."""

import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from itertools import islice

import numpy as np
from joblib import Parallel, delayed

from verishape.errors import InternalError
from verishape.learn.local.axes import Axis, Projection, spreads
from verishape.learn.local.rules import Prices, fit_rules
from verishape.learn.local.screening import Indices, Screen
from verishape.learn.local.svm import SvmSettings, fit_svm
from verishape.learn.local.vetoes import switched_off
from verishape.learn.training_set import TrainingSet
from verishape.model import Derived, Expert, Model

GAMMAS = 0.25, 1.0, 4.0, 16.0  # for features in units of their spread
ROWS_FOR_GAMMA = 0, 100, 400, 4000  # the preferred rows that it takes to hold each width in place
FINALISTS = 3  # projections on which the narrower kernels are tried too
MUST_GAIN, MUST_GAIN_ON_FEW_ROWS = 1.1, 3.0  # times what the next wider kernel gains
PER_AXIS = 1.03  # likewise, times what a projection with one axis fewer gains
# A boundary that rests on n preferred rows misses a few n-ths of new ones, so it must gain this many n-ths.
MODEL_PRICE, FACE_PRICE = 6, 3
LEAST_PRICE, MOST_PRICE = 0.003, 0.1  # as shares of the other class


@dataclass(frozen=True)
class Settings:
    shapes: bool
    gamma: float | None
    svm: SvmSettings
    max_models: int | None
    min_gain: float | None
    max_projections: int | None


@dataclass(frozen=True, eq=False)
class Trial:
    indices: Indices
    expert: Expert
    gain: float  # the weight of the remaining rows that it fires for
    merit: float


@dataclass(frozen=True, eq=False)
class Builder:
    data: TrainingSet  # class 0 is the preferred one
    axes: Sequence[Axis]
    screen: Screen
    settings: Settings
    parallel: Parallel
    progress: Callable[[str], None]

    def experts(self, remaining: np.ndarray) -> list[Expert]:
        experts: list[Expert] = []
        while remaining.any() and len(experts) != self.settings.max_models:
            self.progress(f"local model {len(experts) + 1}, {self._share(remaining):.1%} of the other class to go")
            best = self._best_trial(remaining)
            if best is None or (experts and best.merit < 0):
                break
            expert, fires = self._made_safe(best.expert)
            if not (fires & remaining).any():
                break
            experts.append(expert)
            remaining = remaining & ~fires
        return self._confined(experts) if self.settings.svm.confine else experts

    def derived(self, experts: Sequence[Expert]) -> tuple[Derived, ...]:
        used = {name for expert in experts if expert.kernels for name in expert.kernels.inputs}
        return tuple(derived for axis in self.axes for derived in axis.derived if derived.name in used)

    def gammas(self, projection: Projection) -> list[float]:
        if self.settings.gamma is not None:
            return [self.settings.gamma]
        unit = 1.0 if self.settings.svm.scale else float(np.mean(spreads(projection) ** 2))
        return [gamma / unit for gamma in GAMMAS]

    def _handicap(self, step: int) -> float:
        """Narrow kernels fit chance patterns, and more so with few preferred rows."""
        rows = np.sum(self.data.labels == 0)
        return math.prod(MUST_GAIN if rows >= n else MUST_GAIN_ON_FEW_ROWS for n in ROWS_FOR_GAMMA[1 : step + 1])

    def _confined(self, experts: list[Expert]) -> list[Expert]:
        """Each keeps within its own features' ranges already. None may decide where another's are exceeded."""
        read = [self.alone(expert).used_features for expert in experts]
        used = [axis for axis in self.axes if any(axis.name in names for names in read)]
        return [
            switched_off(expert, [tail for axis in used if axis.name not in own for tail in axis.tails()])
            for expert, own in zip(experts, read, strict=True)
        ]

    def _share(self, rows: np.ndarray) -> float:
        return float(self.data.weights @ rows / (self.data.weights @ self.data.labels))

    def _prices(self) -> Prices:
        others = float(self.data.weights @ self.data.labels)
        if self.settings.min_gain is not None:
            return Prices(self.settings.min_gain * others, 0.0)
        nth = min(1 / int(np.sum(self.data.labels == 0)), MOST_PRICE / MODEL_PRICE)
        return Prices(max(MODEL_PRICE * nth, LEAST_PRICE) * others, FACE_PRICE * nth * others)

    def _best_trial(self, remaining: np.ndarray) -> Trial | None:
        usable = (c for c in self.screen.best(remaining, None) if self._usable(self.screen.projection(c)))
        candidates = list(islice(usable, self.settings.max_projections))
        first = self._run([(indices, 0) for indices in candidates], remaining)
        gains = dict.fromkeys(candidates, 0.0) | {trial.indices: trial.gain for trial in first}
        finalists = dict.fromkeys([*sorted(candidates, key=lambda c: -gains[c])[: FINALISTS - 1], *candidates])
        narrower = [
            (indices, step)
            for indices in list(finalists)[: self.settings.max_projections and FINALISTS]
            if not self._by_rules(self.screen.projection(indices))
            for step in range(1, len(self.gammas(self.screen.projection(indices))))
        ]
        trials = first + self._run(narrower, remaining)
        for indices in candidates:
            self.screen.record(indices, remaining, max((t.gain for t in trials if t.indices == indices), default=0.0))
        return max(trials, key=lambda trial: (trial.merit, -len(trial.indices)), default=None)

    def _run(self, jobs: list[tuple[Indices, int]], remaining: np.ndarray) -> list[Trial]:
        found = self.parallel(self._job(self.screen.projection(c), step, remaining) for c, step in jobs)
        trials = []
        for (indices, step), fit in zip(jobs, found, strict=True):
            if fit is not None:
                gain = float(self.data.weights[fit.rows].sum())
                trials.append(
                    Trial(
                        indices,
                        fit.expert,
                        gain,
                        gain / self._handicap(step) / PER_AXIS ** (len(indices) - 1) - fit.price,
                    )
                )
        return trials

    def _job(self, projection: Projection, step: int, remaining: np.ndarray) -> object:
        svm, prices = self.settings.svm, self._prices()
        if self._by_rules(projection):
            return delayed(fit_rules)(self.data, projection, remaining, prices, confine=svm.confine, margin=svm.margin)
        return delayed(fit_svm)(self.data, projection, remaining, prices.box, self.gammas(projection)[step], svm)

    def _by_rules(self, projection: Projection) -> bool:
        return self.settings.shapes or any(axis.monotone for axis in projection)

    def _usable(self, projection: Projection) -> bool:
        """A box cannot bound a pair feature."""
        return not (self._by_rules(projection) and any(d.tanh for axis in projection for d in axis.derived))

    def _made_safe(self, expert: Expert) -> tuple[Expert, np.ndarray]:
        """Check the expert as it will be stored, rounding and all, and say which rows it fires for."""
        preferred = self.data.values[self.data.labels == 0]
        if expert.kernels:
            scores, errors = self.alone(expert).expert_scores(preferred)
            excess = float((scores + 2 * errors).max()) + self.settings.svm.margin
            if excess >= 0:
                expert = Expert(round(expert.intercept - excess - 1e-6, 6), expert.boxes, expert.kernels)
        fires = self.alone(expert).fires(self.data.values)
        if fires[self.data.labels == 0].any():
            raise InternalError("a local model fires for a preferred training row.")
        return expert, fires

    def alone(self, expert: Expert) -> Model:
        data = self.data
        return Model(features=data.features, classes=data.classes, derived=self.derived([expert]), experts=(expert,))
