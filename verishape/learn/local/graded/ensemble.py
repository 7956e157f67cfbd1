"""The greedy choice of graded local models and of off switches.

Where the classes overlap in every plane, no union of local models clears much of the other class: a row must look
right in several planes at once. So besides the local models, the search adds a few boxes on one or two features that
switch all of them off. Each step is judged by how much of the other class the whole ensemble then clears.
"""

import math
from dataclasses import dataclass, replace

import numpy as np
from scipy.special import expit

from verishape.geometry import Where
from verishape.learn.local.axes import Axis, Projection
from verishape.learn.local.experts import switched_off
from verishape.learn.local.graded.cuts import CutBox, CutSet
from verishape.learn.local.graded.fits import GradedFit, fit_boxes, fit_kernels
from verishape.learn.local.graded.masses import Masses, smoothed
from verishape.learn.local.search import EnsembleSearch
from verishape.learn.local.svm import gammas_of_inputs
from verishape.model import Expert

AIM = 0.7  # of the guaranteed error; the rest is the price of the confidence
FEWEST_ERRORS = 3  # rows; fewer say nothing about a threshold
LEAST_GAIN, LEAST_SWITCH_GAIN = 0.003, 0.005  # as shares of the other class
TRIAL_CENTRES, MOST_CENTRES, FINALISTS, SWITCH_AXES = 16, 60, 3, 20


@dataclass(frozen=True, eq=False)
class _Draft:
    """An ensemble so far, and how it treats the training rows."""

    masses: Masses
    error: float  # the share of the preferred class that it aims to let through
    scores: np.ndarray
    off: np.ndarray
    fits: tuple[GradedFit, ...] = ()
    switches: tuple[Where, ...] = ()

    @property
    def cleared(self) -> float:
        return self.masses.cleared(self.scores, self.error)

    def past_threshold(self, times: float = 1.0) -> np.ndarray:
        """How far each row's score is above the threshold that lets so many times the error through."""
        return self.scores - self.masses.threshold(self.scores, times * self.error)

    def with_fit(self, fit: GradedFit) -> "_Draft":
        scores = np.where(self.off, -np.inf, np.maximum(self.scores, fit.scores))
        return replace(self, scores=scores, fits=(*self.fits, fit))

    def with_switch(self, box: CutBox) -> "_Draft":
        scores = np.where(box.holds, -np.inf, self.scores)
        return replace(self, scores=scores, off=self.off | box.holds, switches=(*self.switches, box.where))


class GradedSearch(EnsembleSearch):
    def experts(self, remaining: np.ndarray) -> list[Expert]:
        """Experts that fire too readily, until a guarantee lowers their intercepts."""
        data, options = self.data, self.options
        if not (self.axes and remaining.any()):
            return []
        masses, telling_axes = smoothed(data, self.axes, self.seed)
        error = max(AIM * (options.max_preferred_error or 0), FEWEST_ERRORS / np.sum(data.labels == 0))
        masses = masses.times(remaining | (data.labels == 0))
        draft = _Draft(masses, error, np.full(len(data), -np.inf), np.zeros(len(data), bool))
        least_gain = LEAST_GAIN if options.min_gain is None else options.min_gain
        while len(draft.fits) < self.most_models:
            self.progress(f"local model {len(draft.fits) + 1}, {1 - draft.cleared:.1%} of the other class to go")
            grown = self._with_local_model(draft)
            if grown.cleared <= draft.cleared + least_gain * bool(draft.fits):
                break
            draft = self._with_switches(grown, telling_axes[:SWITCH_AXES])
        return self._finished(draft)

    def _with_local_model(self, draft: _Draft) -> _Draft:
        """Many projections get a rough trial. The best get a careful fit, to the rows that come near firing."""
        undecided = expit(-2 * draft.past_threshold()) * ~draft.off
        remaining = (undecided > 0.5) & (self.data.labels == 1)
        limit = self.options.max_projections
        candidates = self.candidates(remaining)[: limit and 2 * limit]
        rough = [(each, 2 * self.gammas(each)[0], TRIAL_CENTRES, undecided) for each in candidates]
        trials = sorted(self._tried(draft, rough), key=lambda trial: -trial.cleared)
        for trial in trials:
            self.ranking.record(trial.fits[-1].projection, remaining, max(trial.cleared - draft.cleared, 0) + 1e-4)
        careful = []
        for trial in trials[:FINALISTS]:
            projection, attention = trial.fits[-1].projection, 0.1 + 0.9 * expit(trial.past_threshold() + 1)
            gammas = self.gammas(projection)[: 1 if self.takes_boxes(projection) else None]
            careful += [(projection, gamma / 2, MOST_CENTRES, undecided * attention) for gamma in gammas]
        return max([draft, *trials[:1], *self._tried(draft, careful)], key=lambda trial: trial.cleared)

    def _tried(self, draft: _Draft, jobs: list[tuple[Projection, float, int, np.ndarray]]) -> list[_Draft]:
        """The draft with one more local model, for each projection, gamma, number of centres and attention to rows."""
        offset = math.log(draft.masses.other.sum() / draft.masses.preferred.sum()) - 1

        def fit(projection: Projection, gamma: float, centres: int, attention: np.ndarray) -> GradedFit | None:
            masses = draft.masses.times(attention)
            if self.takes_boxes(projection):
                return fit_boxes(projection, masses, offset)
            gammas = gammas_of_inputs(projection, self.options.gamma or gamma, self.options)
            centres = min(centres, self.options.max_support_vectors or centres)
            return fit_kernels(projection, masses, offset, gammas, centres, self.seed)

        return [draft.with_fit(found) for found in self.in_threads(fit, jobs) if found]

    def _with_switches(self, draft: _Draft, axes: list[Axis]) -> _Draft:
        """Switch off boxes that hold many preferred rows for their others, among the rows that come near firing."""
        masses, most_cuts = draft.masses, min(2, self.options.dim_limit)
        while len(draft.switches) < self.options.max_off_switches:
            firing = masses.take(draft.past_threshold() >= 0)
            others_per_error = firing.other.sum() / (firing.preferred.sum() + 1e-9)
            trials = [draft]
            for times in 3, 10:
                cuts = CutSet(axes, np.flatnonzero(draft.past_threshold(times) >= 0), sign=-1)
                for price in others_per_error / 2, others_per_error / 5:
                    box = cuts.best_box([price * masses.preferred - masses.other], np.positive, most_cuts)
                    trials += [draft.with_switch(box)] if box else []
            best = max(trials, key=lambda trial: trial.cleared)
            if best.cleared < draft.cleared + LEAST_SWITCH_GAIN:
                break
            draft = best
        return draft

    def _finished(self, draft: _Draft) -> list[Expert]:
        """With `confine`, each is also off beyond the range of any feature in use, and for its unseen categories."""
        experts = [switched_off(fit.expert, draft.switches) for fit in draft.fits]
        if not self.options.confine:
            return experts
        tails = [tail for axis in self.axes_in_use(experts) for tail in axis.tails()]
        return [
            switched_off(expert, [*tails, *(part for axis in fit.projection for part in axis.unseen_categories())])
            for expert, fit in zip(experts, draft.fits, strict=True)
        ]
