"""Rigorous bounds on a weighted sum of kernels, and on its gradient, over a box of its inputs.

The arithmetic is floating point, and every result is widened by a bound on its rounding error. Offsets from a
centre are scaled, t = sqrt(gamma) * (input - center), so that a Gaussian is exp(-|t|^2).
"""

import math
from functools import cache, cached_property
from itertools import combinations_with_replacement

import numpy as np

from verishape.model import Kernels
from verishape.numeric.doubles import EPSILON, LIBM_ERROR

FAR = 40.0  # at this offset a Gaussian and its derivatives are far below FLOOR, so offsets are clipped to it
FLOOR = 1e-290  # smaller values of a Gaussian may have underflowed
TINY = 1e-300  # exceeds all that underflow can lose in a sum of products
TAYLOR_RADIUS = 1.5  # beyond it the remainder is too large to help
TAYLOR_TERMS = 60
NORM_CENTERS = 512  # the norm takes time quadratic in the centres

Bounds = tuple[np.ndarray, np.ndarray]


class KernelSum:
    """Inputs whose gamma is zero play no part, and are left out of `axes`."""

    def __init__(self, kernels: Kernels) -> None:
        used = [index for index, gamma in enumerate(kernels.gamma) if gamma > 0]
        self.axes = [kernels.inputs[index] for index in used]
        self.gaussian = kernels.type == "gaussian"
        self.scales = np.sqrt(np.array([kernels.gamma[index] for index in used], float))
        self.weights = np.array(kernels.weights, float)
        self.centers = np.array(kernels.centers, float).reshape(len(self.weights), len(kernels.inputs)).T[used]
        self.extents = [(min(row, default=0.0), max(row, default=0.0)) for row in self.centers.tolist()]
        self._positive, self._negative = np.maximum(self.weights, 0), np.maximum(-self.weights, 0)
        signs = set(np.sign(self.weights).tolist()) - {0}
        self.sign = int(signs.pop()) if self.gaussian and len(signs) == 1 else 0  # if it has one sign everywhere
        # A Gaussian above FLOOR has an exponent below 700, which multiplies that exponent's relative error.
        self._slack = LIBM_ERROR + EPSILON * (700 * (len(used) + 8) + len(self.weights) + 64)
        self._size = float(np.abs(self.weights).sum()) * (1 + self._slack)

    def value(self, low: np.ndarray, high: np.ndarray) -> tuple[float, float]:
        least, most = self._profile(self._offsets(low), self._offsets(high), 3)
        lower, upper = (
            -self._excess(self._negative, most, self._positive, least),
            self._excess(self._positive, most, self._negative, least),
        )
        if (low < high).any() and (tighter := self._taylor(low, high)):
            lower, upper = max(lower, tighter[0][0]), min(upper, tighter[1][0])
        return max(float(lower), -self._totals[1]), min(float(upper), self._totals[0])

    def gradient(self, low: np.ndarray, high: np.ndarray) -> Bounds:
        """Bounds on the derivative by each *scaled* input."""
        t_low, t_high = self._offsets(low), self._offsets(high)
        least, most = self._profile(t_low, t_high, 2)
        # A term's derivative is factor * weight * -t * profile: split it into what it can add and take away.
        ends = -t_low * np.sign(self.weights), -t_high * np.sign(self.weights)
        top, bottom = np.maximum(*ends), np.minimum(*ends)
        size = np.abs(self.weights) * (2 if self.gaussian else 6)

        def upper_bound(slopes: np.ndarray) -> float:
            return self._excess(size * (slopes > 0), slopes * most + TINY, size * (slopes < 0), -slopes * least - TINY)

        lower, upper = np.array([-upper_bound(-row) for row in bottom]), np.array([upper_bound(row) for row in top])
        if tighter := self._taylor(low, high):
            free = low < high
            lower[free], upper[free] = np.maximum(lower[free], tighter[0][1:]), np.minimum(upper[free], tighter[1][1:])
        return lower, upper

    def _offsets(self, inputs: np.ndarray) -> np.ndarray:
        with np.errstate(over="ignore"):
            offsets = self.scales[:, None] * (inputs[:, None] - self.centers)
        # An offset keeps its sign even if it underflows, as the sign of a slope rests on it.
        return np.copysign(np.clip(np.abs(offsets), TINY, FAR), offsets) * (inputs[:, None] != self.centers)

    def _profile(self, t_low: np.ndarray, t_high: np.ndarray, power: int) -> Bounds:
        """The least and the most that each exp(-q), or each max(0, 1 - q)**power, can be."""
        nearest = np.square(np.maximum(np.maximum(t_low, -t_high), 0)).sum(axis=0)
        farthest = np.square(np.maximum(t_high, -t_low)).sum(axis=0)
        if self.gaussian:
            least = np.exp(-farthest)
            return least * (least > FLOOR), np.maximum(np.exp(-nearest), FLOOR)
        least, most = 1 - farthest * (1 + self._slack), 1 - nearest * (1 - self._slack)
        return np.maximum(least, 0) ** power, np.maximum(most, 0) ** power

    def _excess(self, adding: np.ndarray, most: np.ndarray, taking: np.ndarray, least: np.ndarray) -> float:
        """An upper bound on adding . most - taking . least, which stays at most 0 if nothing is added."""
        added = float((adding * most).sum()) * (1 + self._slack) + (TINY if most[adding > 0].any() else 0.0)
        return added - max(0.0, float((taking * least).sum()) * (1 - self._slack) - TINY)

    def _taylor(self, low: np.ndarray, high: np.ndarray) -> Bounds | None:
        """Bounds on the value, then on the derivative by each input that varies, from a Taylor polynomial."""
        middle, free = np.clip(low / 2 + high / 2, low, high), np.flatnonzero(low < high)
        with np.errstate(over="ignore"):
            radii = (self.scales * np.maximum(high - middle, middle - low))[free] * (1 + self._slack) + TINY
        if not 0 < len(free) < TAYLOR_TERMS or radii.max() > TAYLOR_RADIUS:
            return None
        degree, powers, factors, lowered = _monomials(len(free), 6 if self.gaussian else 2)
        t = self._offsets(middle)
        series = _gaussian_series if self.gaussian else _triweight_series
        coefficients = (series(t[free], np.square(t).sum(axis=0), powers) * self.weights).sum(axis=1)
        # Even with every sign made positive, a kernel's coefficient is below 2 * 8**(the axes in its monomial).
        errors = (2 * self._slack * self._size + TINY) * 8.0 ** np.count_nonzero(powers, axis=1)
        sizes = factors * (radii**lowered).prod(axis=2)  # row 0 is the value's; row 1 + i the derivative's by input i
        extremes = sizes * coefficients
        fixed, even = ~lowered.any(axis=2), ~(lowered & 1).any(axis=2)
        up = np.where(fixed, extremes, np.where(even, np.maximum(extremes, 0), np.abs(extremes))).sum(axis=1)
        down = np.where(fixed, extremes, np.where(even, np.minimum(extremes, 0), -np.abs(extremes))).sum(axis=1)
        radius = math.hypot(*radii)
        limit = self._steepest(degree + 1) * radius**degree / math.factorial(degree)
        remainders = np.array([limit * radius / (degree + 1)] + [limit] * len(free))
        widening = (remainders + (sizes * errors).sum(axis=1)) * (1 + self._slack)
        return down - widening, up + widening

    def _steepest(self, order: int) -> float:
        """A bound on a derivative of this order, anywhere and in any directions."""
        if self.gaussian:
            return self._norm * math.sqrt(math.perm(2 * order, order))
        return self._size * {2: 6, 3: 48}[order]

    @cached_property
    def _totals(self) -> list[float]:
        """All that the terms can add, and all that they can take away: sharp, where a lone kernel peaks."""
        parts = (self._positive.tolist(), self._negative.tolist())
        sums = [math.fsum(part) for part in parts]
        short = [math.fsum([*part, -total]) > 0 for part, total in zip(parts, sums, strict=True)]
        return [math.nextafter(total, math.inf) if up else total for total, up in zip(sums, short, strict=True)]

    @cached_property
    def _norm(self) -> float:
        """An upper bound on sqrt(w' K w), the sum's norm in the Gaussian's reproducing kernel Hilbert space."""
        return self._norm_of(np.arange(len(self.weights)), 0)

    def _norm_of(self, kernels: np.ndarray, axis: int) -> float:
        if len(kernels) > NORM_CENTERS:  # the triangle inequality loses little between kernels that lie apart
            halves = np.array_split(kernels[np.argsort(self.centers[axis, kernels], kind="stable")], 2)
            return sum(self._norm_of(half, (axis + 1) % len(self.axes)) for half in halves) * (1 + self._slack)
        weights, exponents = self.weights[kernels], np.zeros((len(kernels), len(kernels)))
        for scale, centers in zip(self.scales, self.centers[:, kernels], strict=True):
            exponents -= np.square(np.clip(scale * (centers[:, None] - centers), -FAR, FAR))
        total = float(np.abs(weights).sum()) * (1 + self._slack)
        square = float((weights * (np.exp(exponents) * weights).sum(axis=1)).sum())
        return min(total, math.sqrt(max(square, 0) + 4 * self._slack * total**2 + TINY) * (1 + self._slack))


@cache
def _monomials(count: int, highest: int) -> tuple[int, np.ndarray, np.ndarray, np.ndarray]:
    """The degree; each monomial's powers; and, for it and its derivatives, the factors and the powers."""
    degree = max(degree for degree in range(1, highest + 1) if math.comb(count + degree, degree) <= TAYLOR_TERMS)
    picks = combinations_with_replacement(range(count + 1), degree)
    powers = np.array([[pick.count(axis) for axis in range(count)] for pick in picks])
    steps = np.vstack([np.zeros(count, int), np.eye(count, dtype=int)])
    return degree, powers, np.vstack([np.ones(len(powers)), powers.T]), np.maximum(powers - steps[:, None], 0)


def _gaussian_series(t: np.ndarray, q: np.ndarray, powers: np.ndarray) -> np.ndarray:
    """For each monomial in z (rows) and each kernel, the coefficient in exp(-q - 2 t.z - |z|^2)."""
    series = [np.ones_like(t), -2 * t]  # of exp(-2 t z - z^2), by Hermite's recurrence
    for order in range(2, powers.max() + 1):
        series.append((t * series[-1] + series[-2]) * (-2 / order))
    return np.array(series)[powers, np.arange(len(t))].prod(axis=1) * np.exp(-q)


def _triweight_series(t: np.ndarray, q: np.ndarray, powers: np.ndarray) -> np.ndarray:
    """Likewise, up to degree 2, in (1 - q - 2 t.z - |z|^2)^3. All are 0 outside the support."""
    u, products = np.maximum(1 - q, 0), (t ** powers[:, :, None]).prod(axis=1)
    degrees, squares = powers.sum(axis=1, keepdims=True), powers.max(axis=1, keepdims=True) == 2
    second = np.where(squares, 12 * u * products - 3 * u**2, 24 * u * products)
    return np.where(degrees == 0, u**3, np.where(degrees == 1, -6 * u**2 * products, second))
