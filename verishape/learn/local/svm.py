"""A Gaussian SVM on one projection, as an expert that fires for no preferred row.

Large tables are thinned on a grid, and the preferred rows that the SVM then gets wrong are added back. A cost alone
cannot ensure that all of them end up right, so the threshold is at last moved past the worst.
"""

import math
from dataclasses import dataclass

import numpy as np
from scipy.spatial.distance import cdist
from sklearn.svm import SVC

from verishape.learn.local.axes import Projection, input_values, present_rows, spreads
from verishape.learn.local.experts import LocalFit, switched_off
from verishape.learn.local.options import LocalOptions
from verishape.learn.local.purity import purity, representatives
from verishape.learn.training_set import TrainingSet
from verishape.model import Expert, Kernels
from verishape.numeric.short import to_digits

POINTS_PER_CLASS = 350  # more rows are thinned to this many, and the preferred ones that matter are added back
EXACT_ROWS = 1000  # so few are never thinned
LEAST_TOTAL_COST, MOST_TOTAL_COST = 50, 2000  # of all rows of the other class, when C is left open
HARD_COST, LEAST_PURITY = 100.0, 0.02
MAX_ITERATIONS = 100_000
SMOOTHING, CLOSE_ENOUGH = 1e-3, 0.03  # of an SVM that is cut down to fewer support vectors
SLACK = 1e-3  # between the threshold and any row, which rounding the stored numbers cannot use up
Costed = tuple[np.ndarray, np.ndarray]  # points, and what an error on each costs


@dataclass(frozen=True, eq=False)
class Svm:
    """In units where the kernel is exp(-distance**2)."""

    centres: np.ndarray
    weights: np.ndarray
    bias: float

    def scores(self, points: np.ndarray) -> np.ndarray:
        parts = np.array_split(points, 1 + len(points) * len(self.weights) // 2**18)
        return np.concatenate([gram_matrix(part, self.centres) @ self.weights for part in parts]) + self.bias


@dataclass(frozen=True, eq=False)
class Separation:
    """An SVM with its scores of the preferred rows and the remaining ones, by position."""

    svm: Svm
    gammas: np.ndarray
    preferred: np.ndarray
    preferred_scores: np.ndarray
    others: np.ndarray
    other_scores: np.ndarray


def separate(
    data: TrainingSet, projection: Projection, remaining: np.ndarray, gamma: float, options: LocalOptions
) -> Separation | None:
    """An SVM between the preferred rows and the remaining ones, unless none of those can be separated."""
    preferred, others = present_rows(projection, data.labels == 0), present_rows(projection, remaining)
    if not len(preferred) or not len(others):
        return None
    gammas = gammas_of_inputs(projection, gamma, options)
    guarded, wanted = (input_values(projection, rows) * np.sqrt(gammas) for rows in (preferred, others))
    # Against a hard constraint, rows among the preferred ones are lost anyway, and would only distort the boundary.
    purities = np.ones(len(others)) if options.preferred_cost else purity(guarded, wanted)
    if not (separable := purities > LEAST_PURITY).any():
        return None
    preferred_costs, other_costs = _costs(data.weights[preferred], data.weights[others], purities, options)
    few = len(preferred) + separable.sum() <= EXACT_ROWS
    negatives, positives = (
        _thinned(guarded, preferred_costs, few),
        _thinned(wanted[separable], other_costs[separable], few),
    )
    svm = _solve(negatives, positives, options)
    scores = svm.scores(guarded)
    for _ in range(0 if few else 2):
        worst = np.argsort(-scores)[:POINTS_PER_CLASS]
        if not len(worst := worst[scores[worst] > _lowest_threshold(len(preferred), options)]):
            break
        worst = worst[np.sort(representatives(guarded[worst], 0.02)[0])[:100]]
        negatives = np.vstack([negatives[0], guarded[worst]]), np.append(negatives[1], preferred_costs[worst])
        svm = _solve(negatives, positives, options)
        scores = svm.scores(guarded)
    return Separation(svm, gammas, preferred, scores, others, svm.scores(wanted))


def fit_svm(
    data: TrainingSet, projection: Projection, remaining: np.ndarray, price: float, gamma: float, options: LocalOptions
) -> LocalFit | None:
    """An expert in the data's own units, with its threshold past the worst preferred row."""
    found = separate(data, projection, remaining, gamma, options)
    if found is None or not len(found.svm.weights):
        return None
    worst = max(found.preferred_scores.max(), found.svm.bias if options.confine else -math.inf)
    least = max(worst + 2 * SLACK, _lowest_threshold(len(found.preferred), options))
    nearest = found.other_scores.min(initial=math.inf, where=found.other_scores >= least)
    # Any threshold up to the nearest row decides the same rows. Take the SVM's own if it can be, or more room.
    threshold = min(nearest - SLACK, max(0.0, (worst + nearest) / 2)) + options.margin
    if not (covered := found.other_scores >= threshold).any():
        return None
    expert = kernel_expert(projection, found.svm, found.gammas, found.svm.bias - threshold)
    ranges = {name: parts for axis in projection for name, parts in axis.beyond.items()}
    beyond = [{name: part} for name, parts in ranges.items() for part in parts if options.confine]
    return LocalFit(switched_off(expert, beyond), float(data.weights[found.others[covered]].sum()), price)


def gammas_of_inputs(projection: Projection, gamma: float, options: LocalOptions) -> np.ndarray:
    """The same width for each kernel input, in that input's own units."""
    return np.array([to_digits(gamma / unit**2, 4) if options.scale else gamma for unit in spreads(projection)], float)


def _lowest_threshold(preferred_rows: int, options: LocalOptions) -> float:
    """A hard constraint keeps preferred rows at -1. The more there are, the less room new ones need beyond that."""
    return 0.0 if options.preferred_cost else float(np.interp(math.log10(preferred_rows), [2, 3.3], [-0.3, -0.85]))


def _costs(
    preferred: np.ndarray, others: np.ndarray, purities: np.ndarray, options: LocalOptions
) -> tuple[np.ndarray, np.ndarray]:
    """What an error on each row costs, from the rows' weights."""
    unit, strictness = options.C or 1.0, max(1.0, LEAST_TOTAL_COST / len(preferred))
    if options.C is None:  # few preferred rows cannot hold a boundary in place against the pull of many others
        total = min(strictness * purities.sum(), np.clip(len(preferred) / 2, LEAST_TOTAL_COST, MOST_TOTAL_COST))
        unit = total / (others @ purities)
    if options.preferred_cost:
        return preferred * unit * options.preferred_cost, others * unit
    return np.full(len(preferred), HARD_COST * (options.C or strictness)), others * purities * unit


def _thinned(points: np.ndarray, costs: np.ndarray, keep_all: bool) -> Costed:
    """One point for each cell of the finest grid that leaves few enough, with the cost of the whole cell."""
    cell = 1e-9 if keep_all else 0.02
    while True:
        first, cells = representatives(points, cell)
        points, costs = points[first], np.bincount(cells, costs)
        if keep_all or len(points) <= POINTS_PER_CLASS:
            return points, costs
        cell *= 1.3


def _solve(negatives: Costed, positives: Costed, options: LocalOptions) -> Svm:
    points, costs = np.vstack([negatives[0], positives[0]]), np.append(negatives[1], positives[1])
    labels, gram = np.arange(len(points)) >= len(negatives[0]), gram_matrix(points, points)
    if options.confine:  # a preferred row at infinity, where all kernels are 0, keeps the intercept negative
        labels, costs, gram = np.append(labels, False), np.append(costs, 2 * positives[1].sum()), np.pad(gram, (0, 1))
    fitted = SVC(kernel="precomputed", tol=3e-3, max_iter=MAX_ITERATIONS, random_state=0).fit(gram, labels, costs)
    finite = fitted.support_ < len(points)
    support, weights = fitted.support_[finite], fitted.dual_coef_[0][finite]
    if options.max_support_vectors and len(support) > options.max_support_vectors:
        gram = gram[: len(points), : len(points)]
        support, weights = _reduced(gram, gram[:, support] @ weights, options.max_support_vectors)
    return Svm(points[support], weights, float(fitted.intercept_[0]))


def _reduced(gram: np.ndarray, values: np.ndarray, limit: int) -> tuple[np.ndarray, np.ndarray]:
    """Few centres whose kernels give nearly these values: each new one goes where the fit is worst."""
    basis, residual, chosen = np.zeros((limit, len(values))), values.copy(), list[int]()
    while len(chosen) < limit and (not chosen or np.abs(residual).max() > CLOSE_ENOUGH):
        point = int(np.abs(residual).argmax())
        column = gram[point] - basis[:, point] @ basis
        basis[len(chosen)] = column / math.sqrt(column[point] + SMOOTHING)
        residual -= column * residual[point] / (column[point] + SMOOTHING)
        residual[[*chosen, point]] = 0
        chosen.append(point)
    features = gram[chosen]
    system = features @ features.T + SMOOTHING * np.eye(len(chosen))
    return np.array(chosen), np.linalg.solve(system, features @ values)


def gram_matrix(points: np.ndarray, centres: np.ndarray) -> np.ndarray:
    return np.exp(-cdist(points, centres, "sqeuclidean"))


def kernel_expert(projection: Projection, svm: Svm, gammas: np.ndarray, intercept: float) -> Expert:
    """The kernels in the data's own units, and in short numbers."""
    places = [max(0, 7 + math.ceil(math.log10(gamma) / 2)) for gamma in gammas]
    centres = (svm.centres / np.sqrt(gammas)).tolist()
    kernels = Kernels(
        type="gaussian",
        inputs=tuple(name for axis in projection for name in axis.inputs),
        gamma=tuple(gammas.tolist()),
        centers=tuple(tuple(round(v, p) + 0.0 for v, p in zip(centre, places, strict=True)) for centre in centres),
        weights=tuple(round(weight, 6) for weight in svm.weights.tolist()),
    )
    return Expert(round(float(intercept), 6), kernels=kernels)
