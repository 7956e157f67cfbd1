"""Algorithm 1: add the local model that separates most of the remaining rows, until none is worth adding."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass

import numpy as np
from joblib import Parallel, delayed

from verishape.errors import InternalError
from verishape.learn.local.axes import Axis, Projection, spreads
from verishape.learn.local.rules import rule_expert
from verishape.learn.local.screening import Indices, Screen
from verishape.learn.local.svm import SvmSettings, svm_expert
from verishape.learn.training_set import TrainingSet
from verishape.model import Derived, Expert, Model

GAMMAS = 0.25, 1.0, 4.0  # for features in units of their spread; the later ones need more rows
ROWS_FOR_GAMMA = 0, 100, 1000
FINALISTS = 3  # projections on which the narrower kernels are tried too
NARROWER_MUST_GAIN = 1.1
LUCKY_ROWS = 4  # by chance, a boundary gains about this many times the other class's rows per preferred row
LEAST_SHARE = 0.01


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
            least = self._least_gain(remaining)
            best = self._best_trial(remaining, least)
            if best is None or (experts and best.gain < least):
                break
            expert, fires = self._made_safe(best.expert)
            if not (fires & remaining).any():
                break
            experts.append(expert)
            remaining = remaining & ~fires
        return experts

    def derived(self, experts: Sequence[Expert]) -> tuple[Derived, ...]:
        used = {name for expert in experts if expert.kernels for name in expert.kernels.inputs}
        return tuple(derived for axis in self.axes for derived in axis.derived if derived.name in used)

    def gammas(self, projection: Projection) -> list[float]:
        if self.settings.gamma is not None:
            return [self.settings.gamma]
        unit = 1.0 if self.settings.svm.scale else float(np.mean(spreads(projection) ** 2))
        rows = np.sum(self.data.labels == 0)
        return [gamma / unit for gamma, needed in zip(GAMMAS, ROWS_FOR_GAMMA, strict=True) if rows >= needed]

    def _share(self, rows: np.ndarray) -> float:
        return float(self.data.weights @ rows / (self.data.weights @ self.data.labels))

    def _least_gain(self, remaining: np.ndarray) -> float:
        others, left = self.data.weights @ self.data.labels, self.data.weights @ remaining
        if self.settings.min_gain is not None:
            return self.settings.min_gain * others
        return max(LEAST_SHARE * others, left * min(LUCKY_ROWS / np.sum(self.data.labels == 0), 0.25))

    def _best_trial(self, remaining: np.ndarray, least: float) -> Trial | None:
        candidates = self.screen.best(remaining, self.settings.max_projections)
        first = self._run([(indices, 0) for indices in candidates], remaining, least)
        gains = dict.fromkeys(candidates, 0.0) | {trial.indices: trial.gain for trial in first}
        finalists = dict.fromkeys([*sorted(candidates, key=lambda c: -gains[c])[: FINALISTS - 1], *candidates])
        narrower = [
            (indices, step)
            for indices in list(finalists)[: self.settings.max_projections and FINALISTS]
            if not self._by_rules(self.screen.projection(indices))
            for step in range(1, len(self.gammas(self.screen.projection(indices))))
        ]
        trials = first + self._run(narrower, remaining, least)
        for indices in candidates:
            self.screen.record(indices, remaining, max((t.gain for t in trials if t.indices == indices), default=0.0))
        return max(trials, key=lambda trial: (trial.merit, -len(trial.indices)), default=None)

    def _run(self, jobs: list[tuple[Indices, int]], remaining: np.ndarray, least: float) -> list[Trial]:
        found = self.parallel(self._job(self.screen.projection(c), step, remaining, least) for c, step in jobs)
        trials = []
        for (indices, step), result in zip(jobs, found, strict=True):
            if result is not None:
                gain = float(self.data.weights[result[1]].sum())
                trials.append(Trial(indices, result[0], gain, gain / NARROWER_MUST_GAIN**step))
        return trials

    def _job(self, projection: Projection, step: int, remaining: np.ndarray, least: float) -> object:
        svm = self.settings.svm
        if self._by_rules(projection):
            options = {"least_gain": least, "confine": svm.confine, "margin": svm.margin}
            return delayed(rule_expert)(self.data, projection, remaining, **options)
        return delayed(svm_expert)(self.data, projection, remaining, self.gammas(projection)[step], svm)

    def _by_rules(self, projection: Projection) -> bool:
        return self.settings.shapes or any(axis.direction for axis in projection)

    def _made_safe(self, expert: Expert) -> tuple[Expert, np.ndarray]:
        """Check the expert as it will be stored, rounding and all, and say which rows it fires for."""
        preferred = self.data.values[self.data.labels == 0]
        if expert.kernels:
            scores, errors = self._alone(expert).scorer.expert_scores(preferred)
            excess = float((scores + 2 * errors).max()) + self.settings.svm.margin
            if excess >= 0:
                expert = Expert(round(expert.intercept - excess - 1e-6, 6), expert.boxes, expert.kernels)
        fires = self._alone(expert).fires(self.data.values)
        if fires[self.data.labels == 0].any():
            raise InternalError("a local model fires for a preferred training row.")
        return expert, fires

    def _alone(self, expert: Expert) -> Model:
        data = self.data
        return Model(features=data.features, classes=data.classes, derived=self.derived([expert]), experts=(expert,))
