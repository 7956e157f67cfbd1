"""How much of each class every row stands for, and from that how good a score is.

A threshold that lets 1% of the preferred class through rests on a handful of its rows, and a search that counted those
would fit their accidents. So each row counts partly for both classes, by what other learners make of it without
having seen it. These learners only guide the search: nothing of them is in the model.
"""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from scipy.special import logit
from scipy.stats import rankdata
from sklearn.ensemble import ExtraTreesClassifier
from sklearn.linear_model import LogisticRegression
from sklearn.model_selection import KFold

from verishape.learn.local.axes import Axis, input_values
from verishape.learn.training_set import TrainingSet

TREES, FOLDS, FARTHEST = 100, 5, 6.0
OWN_LABEL = 0.25  # the part of a row that counts for its own class, whatever the learners say
AROUND = np.linspace(0.3, 1.7, 15)  # times the error aimed at: where the threshold may come to lie


class Masses(NamedTuple):
    preferred: np.ndarray
    other: np.ndarray

    def times(self, factors: np.ndarray) -> "Masses":
        return Masses(self.preferred * factors, self.other * factors)

    def take(self, rows: np.ndarray) -> "Masses":
        return Masses(self.preferred[rows], self.other[rows])

    def threshold(self, scores: np.ndarray, error: float) -> float:
        """The score above which this share of the preferred class lies, but not below 0."""
        order = np.argsort(-scores, kind="stable")
        passed = np.cumsum(self.preferred[order])
        return max(0.0, float(scores[order[passed.searchsorted(min(error, 0.5) * passed[-1])]]))

    def cleared(self, scores: np.ndarray, error: float) -> float:
        """The share of the other class above the threshold, on average over preferred errors near this one."""
        rows = np.flatnonzero(scores >= 0)
        rows = rows[np.argsort(-scores[rows], kind="stable")]
        between_ties = np.diff(scores[rows], append=-1.0) < 0
        errors, gains = (np.append(0, np.cumsum(mass[rows])[between_ties]) / mass.sum() for mass in self)
        return float(gains[errors.searchsorted(AROUND * error, "right") - 1].mean())


def smoothed(data: TrainingSet, axes: Sequence[Axis], seed: int) -> tuple[Masses, list[Axis]]:
    """Each row's masses, and the axes in order of how much they tell."""
    rows = np.arange(len(data))
    blocks = [(input_values((axis,), rows) - axis.middle) / axis.spread for axis in axes]
    inputs = np.nan_to_num(np.hstack(blocks))
    forest = ExtraTreesClassifier(TREES, min_samples_leaf=2, max_features=0.4, bootstrap=True, oob_score=True)
    forest.set_params(random_state=seed).fit(rankdata(inputs, "dense", axis=0), data.labels, data.weights)
    by_forest, by_line = forest.oob_decision_function_[:, 1], _by_line(inputs.clip(-FARTHEST, FARTHEST), data, seed)
    odds = logit(np.column_stack([by_forest, by_line]).clip(0.002, 0.998))
    blend = LogisticRegression().fit(odds, data.labels, data.weights).predict_proba(odds)[:, 1]
    other = OWN_LABEL * data.labels + (1 - OWN_LABEL) * blend
    starts = np.cumsum([0, *(block.shape[1] for block in blocks[:-1])])
    telling = np.argsort(-np.add.reduceat(forest.feature_importances_, starts), kind="stable")
    return Masses(data.weights * (1 - other), data.weights * other), [axes[index] for index in telling]


def _by_line(inputs: np.ndarray, data: TrainingSet, seed: int) -> np.ndarray:
    """Cross-validated probabilities of a logistic regression, which on a small table often beats a forest."""
    shares = np.full(len(data), np.average(data.labels, weights=data.weights))
    for seen, unseen in KFold(FOLDS, shuffle=True, random_state=seed).split(inputs):
        if np.ptp(data.labels[seen]):
            line = LogisticRegression(C=0.3).fit(inputs[seen], data.labels[seen], data.weights[seen])
            shares[unseen] = line.predict_proba(inputs[unseen])[:, 1]
    return shares
