"""A Gaussian SVM on one projection, as an expert that fires for no preferred row."""

import math
from dataclasses import dataclass

import numpy as np
from scipy.spatial.distance import cdist
from sklearn.svm import SVC

from verishape.learn.local.axes import Fit, Projection, input_values, present_rows, spreads
from verishape.learn.local.clearance import clearance, representatives
from verishape.learn.local.vetoes import switched_off
from verishape.learn.training_set import TrainingSet
from verishape.model import Expert, Kernels
from verishape.numeric.short import to_digits

POINTS_PER_CLASS = 350  # more rows are thinned to this many, and the preferred ones that matter are added back
EXACT_ROWS = 1000
LEAST_TOTAL_COST, MOST_TOTAL_COST = 50, 2000  # of all rows of the other class, when C is left open
HARD_COST, LEAST_HOPE = 100.0, 0.02
MAX_ITERATIONS = 100_000
SMOOTHING, CLOSE_ENOUGH = 1e-3, 0.03  # of an SVM that is cut down to fewer support vectors
SLACK = 1e-3  # between the threshold and any row, which rounding the stored numbers cannot use up


@dataclass(frozen=True)
class SvmSettings:
    C: float | None
    preferred_cost: float | None
    scale: bool
    confine: bool
    margin: float
    max_support_vectors: int | None


@dataclass(frozen=True, eq=False)
class Svm:
    """In units where the kernel is exp(-distance**2)."""

    centres: np.ndarray
    weights: np.ndarray
    bias: float

    def scores(self, points: np.ndarray) -> np.ndarray:
        parts = np.array_split(points, 1 + len(points) * len(self.weights) // 2**18)
        return np.concatenate([_gram(part, self.centres) @ self.weights for part in parts]) + self.bias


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
    data: TrainingSet, projection: Projection, remaining: np.ndarray, gamma: float, settings: SvmSettings
) -> Separation | None:
    preferred, others = present_rows(projection, data.labels == 0), present_rows(projection, remaining)
    if not len(preferred) or not len(others):
        return None
    units = spreads(projection)
    gammas = (
        np.array([to_digits(gamma / unit**2, 4) for unit in units]) if settings.scale else np.full(len(units), gamma)
    )
    guarded, wanted = (input_values(projection, rows) * np.sqrt(gammas) for rows in (preferred, others))
    # Against a hard constraint, rows among the preferred ones are lost anyway, and would only distort the boundary.
    hopes = np.ones(len(others)) if settings.preferred_cost else clearance(guarded, wanted)
    if not (hopeful := hopes > LEAST_HOPE).any():
        return None
    guarded_costs, wanted_costs = _costs(data.weights[preferred], data.weights[others], hopes, settings)
    few = len(preferred) + hopeful.sum() <= EXACT_ROWS
    negatives, positives = _thinned(guarded, guarded_costs, few), _thinned(wanted[hopeful], wanted_costs[hopeful], few)
    svm = _solve(negatives, positives, settings)
    scores = svm.scores(guarded)
    for _ in range(0 if few else 2):
        worst = np.argsort(-scores)[:POINTS_PER_CLASS]
        if not len(worst := worst[scores[worst] > _lowest_threshold(len(preferred), settings)]):
            break
        worst = worst[np.sort(representatives(guarded[worst], 0.02)[0])[:100]]
        negatives = np.vstack([negatives[0], guarded[worst]]), np.append(negatives[1], guarded_costs[worst])
        svm = _solve(negatives, positives, settings)
        scores = svm.scores(guarded)
    return Separation(svm, gammas, preferred, scores, others, svm.scores(wanted))


def fit_svm(
    data: TrainingSet, projection: Projection, remaining: np.ndarray, price: float, gamma: float, settings: SvmSettings
) -> Fit | None:
    """An expert in the data's own units, with its threshold past the worst preferred row."""
    found = separate(data, projection, remaining, gamma, settings)
    if found is None or not len(found.svm.weights):
        return None
    worst = max(found.preferred_scores.max(), found.svm.bias if settings.confine else -math.inf)
    least = max(worst + 2 * SLACK, _lowest_threshold(len(found.preferred), settings))
    nearest = found.other_scores.min(initial=math.inf, where=found.other_scores >= least)
    # Any threshold up to the nearest row decides the same rows. Take the SVM's own if it can be, or more room.
    threshold = min(nearest - SLACK, max(0.0, (worst + nearest) / 2)) + settings.margin
    if not (covered := found.other_scores >= threshold).any():
        return None
    return Fit(_stored(projection, found, threshold, settings.confine), found.others[covered], price)


def _lowest_threshold(preferred_rows: int, settings: SvmSettings) -> float:
    """A hard constraint keeps preferred rows at -1. The more there are, the less room new ones need beyond that."""
    return 0.0 if settings.preferred_cost else float(np.interp(math.log10(preferred_rows), [2, 3.3], [-0.3, -0.85]))


def _costs(
    preferred: np.ndarray, others: np.ndarray, hopes: np.ndarray, settings: SvmSettings
) -> tuple[np.ndarray, np.ndarray]:
    """What an error on each row costs, from the rows' weights."""
    unit, strictness = settings.C or 1.0, max(1.0, LEAST_TOTAL_COST / len(preferred))
    if settings.C is None:  # few preferred rows cannot hold a boundary in place against the pull of many others
        total = min(strictness * hopes.sum(), np.clip(len(preferred) / 2, LEAST_TOTAL_COST, MOST_TOTAL_COST))
        unit = total / (others @ hopes)
    if settings.preferred_cost:
        return preferred * unit * settings.preferred_cost, others * unit
    return np.full(len(preferred), HARD_COST * (settings.C or strictness)), others * hopes * unit


def _thinned(points: np.ndarray, costs: np.ndarray, keep_all: bool) -> tuple[np.ndarray, np.ndarray]:
    """One point for each cell of the finest grid that leaves few enough, with the cost of the whole cell."""
    cell = 1e-9 if keep_all else 0.02
    while True:
        first, cells = representatives(points, cell)
        points, costs = points[first], np.bincount(cells, costs)
        if keep_all or len(points) <= POINTS_PER_CLASS:
            return points, costs
        cell *= 1.3


def _solve(
    negatives: tuple[np.ndarray, np.ndarray], positives: tuple[np.ndarray, np.ndarray], settings: SvmSettings
) -> Svm:
    points, costs = np.vstack([negatives[0], positives[0]]), np.append(negatives[1], positives[1])
    labels, gram = np.arange(len(points)) >= len(negatives[0]), _gram(points, points)
    if settings.confine:  # a preferred row at infinity, where all kernels are 0, keeps the intercept negative
        labels, costs, gram = np.append(labels, False), np.append(costs, 2 * positives[1].sum()), np.pad(gram, (0, 1))
    fitted = SVC(kernel="precomputed", tol=3e-3, max_iter=MAX_ITERATIONS, random_state=0).fit(gram, labels, costs)
    finite = fitted.support_ < len(points)
    support, weights = fitted.support_[finite], fitted.dual_coef_[0][finite]
    if settings.max_support_vectors and len(support) > settings.max_support_vectors:
        gram = gram[: len(points), : len(points)]
        support, weights = _reduced(gram, gram[:, support] @ weights, settings.max_support_vectors)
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


def _gram(points: np.ndarray, centres: np.ndarray) -> np.ndarray:
    return np.exp(-cdist(points, centres, "sqeuclidean"))


def _stored(projection: Projection, found: Separation, threshold: float, confine: bool) -> Expert:
    places = [max(0, 7 + math.ceil(math.log10(gamma) / 2)) for gamma in found.gammas]
    centres = (found.svm.centres / np.sqrt(found.gammas)).tolist()
    kernels = Kernels(
        type="gaussian",
        inputs=tuple(name for axis in projection for name in axis.inputs),
        gamma=tuple(found.gammas.tolist()),
        centers=tuple(tuple(round(v, p) + 0.0 for v, p in zip(centre, places, strict=True)) for centre in centres),
        weights=tuple(round(weight, 6) for weight in found.svm.weights.tolist()),
    )
    expert = Expert(round(float(found.svm.bias - threshold), 6), kernels=kernels)
    beyond = {name: sides for axis in projection for name, sides in axis.beyond.items()}
    return switched_off(expert, [{name: side} for name, sides in beyond.items() for side in sides if confine])
