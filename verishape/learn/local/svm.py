"""A Gaussian SVM on one projection, as an expert that fires for no preferred row."""

import math
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from scipy.spatial.distance import cdist
from sklearn.svm import SVC

from verishape.learn.local.axes import Projection, input_values, present_rows, spreads
from verishape.learn.local.screening import representatives
from verishape.learn.training_set import TrainingSet
from verishape.model import Box, Expert, Kernels, Where

POINTS_PER_CLASS = 350  # more rows are thinned to this many, and the preferred ones that matter are added back
EXACT_ROWS = 1000
USUAL_ROWS = 200  # the default C falls as the rows to be separated grow beyond this
DEFAULT_C, HARD_COST = 1.0, 100.0
LOWEST_THRESHOLD = -0.5
MAX_ITERATIONS = 100_000
SMOOTHING, CLOSE_ENOUGH = 1e-3, 0.03  # of an SVM that is cut down to fewer support vectors
CLEARANCE = 1e-3  # between the threshold and the worst preferred row, at the least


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
    gammas = np.array([_rounded(gamma / unit**2) for unit in units]) if settings.scale else np.full(len(units), gamma)
    guarded, wanted = (input_values(projection, rows) * np.sqrt(gammas) for rows in (preferred, others))
    guarded_costs, wanted_costs = _costs(data.weights[preferred], data.weights[others], settings)
    few = len(preferred) + len(others) <= EXACT_ROWS
    negatives, positives = _thinned(guarded, guarded_costs, few), _thinned(wanted, wanted_costs, few)
    svm = _solve(negatives, positives, settings)
    scores = svm.scores(guarded)
    for _ in range(0 if few else 2):
        worst = np.argsort(-scores)[:POINTS_PER_CLASS]
        if not len(worst := worst[scores[worst] > LOWEST_THRESHOLD]):
            break
        worst = worst[np.sort(representatives(guarded[worst], 0.02)[0])[:100]]
        negatives = np.vstack([negatives[0], guarded[worst]]), np.append(negatives[1], guarded_costs[worst])
        svm = _solve(negatives, positives, settings)
        scores = svm.scores(guarded)
    return Separation(svm, gammas, preferred, scores, others, svm.scores(wanted))


def svm_expert(
    data: TrainingSet, projection: Projection, remaining: np.ndarray, gamma: float, settings: SvmSettings
) -> tuple[Expert, np.ndarray] | None:
    """An expert in the data's own units, and the remaining rows that it should fire for."""
    found = separate(data, projection, remaining, gamma, settings)
    if found is None or not len(found.svm.weights):
        return None
    worst = max(found.preferred_scores.max(), found.svm.bias if settings.confine else -math.inf)
    least = worst + max(settings.margin, CLEARANCE)
    covered = found.other_scores >= max(least, 0.0 if settings.preferred_cost else LOWEST_THRESHOLD)
    if not covered.any():
        return None
    # Any threshold up to the lowest covered row decides the same rows: take the one nearest to the SVM's own.
    nearest = found.other_scores[covered].min()
    threshold = max(least, min(0.0, (worst + nearest) / 2), min(nearest - CLEARANCE, 0.0))
    return _stored(projection, found, threshold, settings.confine), found.others[covered]


def _costs(preferred: np.ndarray, others: np.ndarray, settings: SvmSettings) -> tuple[np.ndarray, np.ndarray]:
    unit = settings.C or DEFAULT_C * min(len(others), USUAL_ROWS) / others.sum()
    if settings.preferred_cost:
        return preferred * unit * settings.preferred_cost, others * unit
    return np.full(len(preferred), HARD_COST * (settings.C or DEFAULT_C)), others * unit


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


def _rounded(number: float, digits: int = 4) -> float:
    return float(f"{number:.{digits}g}")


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


def switched_off(expert: Expert, regions: Sequence[Where]) -> Expert:
    """The expert with a box for each region, heavy enough that it scores -1 or less there."""
    weights = [*(box.weight for box in expert.boxes), *(expert.kernels.weights if expert.kernels else ())]
    highest = expert.intercept + sum(weight for weight in weights if weight > 0)
    veto = -(2.0 ** math.ceil(math.log2(max(highest, 0) + 1.5)))
    return Expert(expert.intercept, (*expert.boxes, *(Box(veto, where) for where in regions)), expert.kernels)
