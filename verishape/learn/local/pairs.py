"""Section 3's network: a tanh unit for each pair of features, with the weights to the output fixed at 1."""

import numpy as np
from scipy.optimize import minimize
from scipy.special import expit

from verishape.learn.local.axes import Axis, numeric_axis, unused_name
from verishape.learn.training_set import TrainingSet
from verishape.model import Derived, Tanh
from verishape.numeric.short import to_digits

MAX_INPUTS, MAX_ROWS, MAX_STEPS = 30, 3000, 150
DECAY = 1e-3  # keeps the units soft: a saturated one tells a local model little


def pair_axes(data: TrainingSet, axes: list[Axis], count: int, random: np.random.Generator) -> list[Axis]:
    """The `count` hidden units that are most correlated with the label."""
    numeric = [axis for axis in axes if not (axis.groups or axis.monotone or axis.name in data.formulas)]
    if count == 0 or len(numeric) < 2:
        return []
    rows = np.sort(random.permutation(len(data))[:MAX_ROWS])
    signs, weights = 2.0 * data.labels[rows] - 1, data.weights[rows] / data.weights[rows].sum()
    inputs = np.nan_to_num(np.column_stack([(axis.values[rows] - axis.middle) / axis.spread for axis in numeric]))
    kept = np.sort(np.argsort(-_correlations(inputs, signs, weights), kind="stable")[:MAX_INPUTS])
    pairs = kept[np.array(np.triu_indices(len(kept), 1))]
    units, outputs = _train(inputs[:, pairs[0]], inputs[:, pairs[1]], signs, weights)
    taken = {feature.name for feature in data.features}.union(*(axis.inputs for axis in axes))
    made = []
    for unit in np.argsort(-_correlations(outputs, signs, weights), kind="stable")[:count]:
        first, second = (numeric[index] for index in pairs[:, unit])
        taken.add(name := unused_name(f"pair_{first.name}_{second.name}", taken))
        made.append(_axis(name, first, second, units[:, unit]))
    return [axis for axis in made if axis]


def _train(
    first: np.ndarray, second: np.ndarray, signs: np.ndarray, weights: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    """Each unit's two weights and bias, and its output for each row."""

    def hidden(flat: np.ndarray) -> np.ndarray:
        left, right, bias = flat[1:].reshape(3, -1)
        return np.tanh(first * left + second * right + bias)

    def loss(flat: np.ndarray) -> tuple[float, np.ndarray]:
        outputs = hidden(flat)
        margins = signs * (outputs.sum(axis=1) + flat[0])
        pull = -weights * signs * expit(-margins)
        slopes = pull[:, None] * (1 - outputs**2)
        gradient = np.concatenate([(slopes * first).sum(axis=0), (slopes * second).sum(axis=0), slopes.sum(axis=0)])
        value = weights @ np.logaddexp(0, -margins) + DECAY / 2 * flat[1:] @ flat[1:]
        return value, np.concatenate([[pull.sum()], gradient + DECAY * flat[1:]])

    # A fixed, slightly uneven start: equal units would stay equal.
    start = 0.1 * np.sin(np.arange(1 + 3 * first.shape[1]) * 2.4)
    best = minimize(loss, start, jac=True, method="L-BFGS-B", options={"maxiter": MAX_STEPS}).x
    return best[1:].reshape(3, -1), hidden(best)


def _correlations(columns: np.ndarray, signs: np.ndarray, weights: np.ndarray) -> np.ndarray:
    """Proportional to the size of each column's correlation with the label."""
    centred = columns - weights @ columns
    return np.abs((weights * signs) @ centred) / (np.sqrt(weights @ centred**2) + 1e-12)


def _axis(name: str, first: Axis, second: Axis, unit: np.ndarray) -> Axis | None:
    """A unit in its features' own units."""
    left, right = to_digits(unit[0] / first.spread, 4), to_digits(unit[1] / second.spread, 4)
    bias = round(float(unit[2]) - left * first.middle - right * second.middle, 4)
    values = np.tanh(left * first.values + right * second.values + bias)
    derived = Derived(name, tanh=Tanh({first.name: left, second.name: right}, bias))
    return numeric_axis(name, values, first.beyond | second.beyond, (derived,))
