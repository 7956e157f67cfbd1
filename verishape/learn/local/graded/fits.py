"""One graded local model: a logistic regression on Gaussian kernels, or on a few boxes.

Its score is 1 plus the logarithm of how much likelier its inputs are in the other class than in the preferred one.
So it fires at most where a hundredth of the preferred class buys 1/e hundredths of the other. The intercept is fixed
below 0, so that it fires only where rows have raised it.
"""

from typing import NamedTuple

import numpy as np
from scipy.special import expit

from verishape.learn.local.axes import Projection, input_values, present_rows
from verishape.learn.local.graded.cuts import CutBox, CutSet
from verishape.learn.local.graded.masses import Masses
from verishape.learn.local.svm import Svm, gram_matrix, kernel_expert
from verishape.model import Box, Expert

INTERCEPT = -1.0
KERNEL_RIDGE, BOX_RIDGE, NEWTON_STEPS = 0.05, 1.0, 15
MOST_BOXES, LEAST_BOX_GAIN = 6, 4.0  # the gain is in twice the log-likelihood
WEIGHT_STEP = 1 / 64  # such weights add up exactly
NEGLIGIBLE = 0.02  # of the largest mass of a row


class GradedFit(NamedTuple):
    projection: Projection
    expert: Expert
    scores: np.ndarray  # of every row; from kernels, about as if that row had been left out


def fit_kernels(
    projection: Projection, masses: Masses, offset: float, gammas: np.ndarray, most_centres: int, seed: int
) -> GradedFit | None:
    """`offset` turns a score into the log-odds of the other class."""
    scores = np.full(len(masses.other), -np.inf)
    present = present_rows(projection, np.ones(len(scores), bool))
    points, masses = input_values(projection, present) * np.sqrt(gammas), masses.take(present)
    if not (masses.other.any() and masses.preferred.any()):
        return None
    wanted = masses.other / masses.other.sum() + 0.5 * masses.preferred / masses.preferred.sum()
    centres = _spread_out(points, wanted, most_centres, np.random.default_rng(seed))
    penalty = KERNEL_RIDGE * (gram_matrix(centres, centres) + 0.01 * np.eye(len(centres)))
    weights, scores[present] = _logistic(gram_matrix(points, centres), masses, offset, penalty)
    return GradedFit(projection, kernel_expert(projection, Svm(centres, weights, 0.0), gammas, INTERCEPT), scores)


def fit_boxes(projection: Projection, masses: Masses, offset: float) -> GradedFit | None:
    """Adds one box at a time, and fits all weights again. None of them changes its sign, which keeps it monotone."""
    totals = masses.preferred + masses.other
    rows = np.flatnonzero(totals > NEGLIGIBLE * totals.max())
    cut_sets = {sign: CutSet(projection, rows, sign) for sign in (1, -1)}
    boxes, basis, weights = list[CutBox](), np.zeros((len(totals), 0)), np.zeros(0)
    while len(boxes) < MOST_BOXES:
        shares = expit(basis @ weights + INTERCEPT + offset)
        slopes, curvatures = masses.other - totals * shares, totals * shares * (1 - shares)
        found = {
            s: cuts.best_box([s * slopes, curvatures], _newton_gain, len(projection)) for s, cuts in cut_sets.items()
        }
        gains = {
            s: float(_newton_gain(s * slopes @ box.holds, curvatures @ box.holds)) for s, box in found.items() if box
        }
        sign = max(gains, key=gains.__getitem__, default=1)
        if (best := found[sign]) is None or gains[sign] < LEAST_BOX_GAIN:
            break
        wider = np.column_stack([basis, best.holds])
        refitted, _ = _logistic(wider, masses, offset, BOX_RIDGE * np.eye(len(boxes) + 1))
        if (refitted * np.append(weights, sign) <= 0).any():
            break
        boxes, basis, weights = [*boxes, best], wider, refitted
    weights = np.round(weights / WEIGHT_STEP) * WEIGHT_STEP
    stored = tuple(Box(weight, box.where) for weight, box in zip(weights.tolist(), boxes, strict=True) if weight)
    return GradedFit(projection, Expert(INTERCEPT, stored), basis @ weights + INTERCEPT) if stored else None


def _newton_gain(slope: np.ndarray, curvature: np.ndarray) -> np.ndarray:
    return np.maximum(slope, 0) ** 2 / (curvature + BOX_RIDGE)


def _spread_out(points: np.ndarray, wanted: np.ndarray, most: int, random: np.random.Generator) -> np.ndarray:
    """Some of the points, each drawn by how much it is wanted and how far it is from those before."""
    chosen, distances = list[int](), np.full(len(points), 4.0)  # squared; a kernel reaches no farther
    while len(chosen) < most and (chances := np.cumsum(wanted * distances))[-1] > 1e-4:
        chosen.append(int(chances.searchsorted(random.random() * chances[-1])))
        distances = np.minimum(distances, np.square(points - points[chosen[-1]]).sum(axis=1))
    return points[chosen]


def _logistic(basis: np.ndarray, masses: Masses, offset: float, penalty: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The weights by Newton's method, and each row's score less its own pull on them."""
    totals, weights = masses.preferred + masses.other, np.zeros(basis.shape[1])

    def loss(weights: np.ndarray) -> float:
        odds = basis @ weights + INTERCEPT + offset
        return totals @ np.logaddexp(0, odds) - masses.other @ odds + weights @ penalty @ weights / 2

    least = loss(weights)
    for _ in range(NEWTON_STEPS):
        shares = expit(basis @ weights + INTERCEPT + offset)
        slopes, curvatures = masses.other - totals * shares, totals * shares * (1 - shares)
        hessian, gradient = (basis.T * curvatures) @ basis + penalty, basis.T @ slopes - penalty @ weights
        step = np.linalg.solve(hessian, gradient)
        if gradient @ step < 0.05:
            break
        while (reached := loss(weights + step)) > least and np.abs(step).max() > 1e-9:
            step /= 2
        weights, least = weights + step, reached
    leverages = ((basis @ np.linalg.inv(hessian)) * basis).sum(axis=1)
    return weights, basis @ weights + INTERCEPT - slopes * leverages / np.maximum(1 - curvatures * leverages, 0.05)
