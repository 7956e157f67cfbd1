"""The floating-point bounds on kernels, against ball arithmetic."""

import random

import numpy as np
import pytest
from flint import arb, ctx

from verishape.claims.kernels import KernelSum
from verishape.model import Kernels
from verishape.numeric.doubles import LARGEST


def random_kernels(rng, kind):
    inputs, count = rng.choice([1, 2, 2, 3, 4, 11]), rng.choice([1, 2, 12])
    unit, size = 10.0 ** rng.choice([0, 0, -9, 7, 30]), 10.0 ** rng.choice([0, 0, -200, 50])
    shift = rng.choice([0, 0, 1e6]) * unit
    centers = [tuple(shift + rng.gauss(0, 1) * unit for _ in range(inputs)) for _ in range(count)]
    gamma = tuple(rng.choice([0.05, 1, 30]) / unit**2 for _ in range(inputs))
    return Kernels(
        kind, tuple("abcdefghijk"[:inputs]), gamma, tuple(centers), tuple(rng.gauss(0, size) for _ in centers)
    ), unit


def truth(kernels, point):
    """The value, then the derivative by each scaled input."""
    totals = [arb(0)] * (1 + len(point))
    for center, weight in zip(kernels.centers, kernels.weights, strict=True):
        offsets = [arb(g).sqrt() * (arb(x) - arb(c)) for g, x, c in zip(kernels.gamma, point, center, strict=True)]
        q = sum(offset * offset for offset in offsets)
        inside = (1 - q).max(0)
        value, rate = ((-q).exp(), (-q).exp()) if kernels.type == "gaussian" else (inside**3, 3 * inside**2)
        terms = [value, *(-2 * offset * rate for offset in offsets)]
        totals = [total + arb(weight) * term for total, term in zip(totals, terms, strict=True)]
    return totals


@pytest.mark.parametrize("kind", ["gaussian", "triweight"])
def test_bounds_hold_at_corners_and_inside(kind):
    rng = random.Random(0)
    for _ in range(250):
        kernels, unit = random_kernels(rng, kind)
        total, middle = (
            KernelSum(kernels),
            np.array(rng.choice(kernels.centers)) + rng.choice([0, 0.2, 0.7, 1, 30]) * unit,
        )
        radii = np.array([rng.choice([0, 1e-12, 1e-3, 0.1, 0.5, 3]) * unit for _ in middle])
        low, high = middle - radii, np.where(rng.random() < 0.1, LARGEST, middle + radii)
        slopes = total.gradient(low, high)
        bounds = [total.value(low, high), *zip(*(ends.tolist() for ends in slopes), strict=True)]
        for _ in range(6):
            point = [
                float(rng.choice([a, b, min(max(m, a), b), rng.uniform(a, min(b, m + r))]))
                for a, b, m, r in zip(low, high, middle, radii, strict=True)
            ]
            with ctx.workprec(300):
                for (least, most), value in zip(bounds, truth(kernels, point), strict=True):
                    assert least <= most
                    assert not value < least
                    assert not value > most


def test_cancelling_weights_do_not_blur_a_small_cell():
    total = KernelSum(Kernels("gaussian", ("x",), (1.0,), ((0.0,), (0.001,)), (1000.0, -1000.0)))
    least, most = total.value(np.array([0.6]), np.array([0.8]))
    assert -0.9 < least < most < -0.8


def test_the_norm_of_many_kernels_is_bounded_in_parts():
    rng = np.random.default_rng(0)
    centers, weights = rng.normal(size=(1500, 2)), rng.normal(size=1500)
    total = KernelSum(Kernels("gaussian", ("x", "y"), (1.0, 1.0), tuple(map(tuple, centers)), tuple(weights)))
    norm = np.sqrt(weights @ np.exp(-np.square(centers[:, None] - centers).sum(axis=2)) @ weights)
    assert norm <= total._norm <= 4 * norm
