"""A sum of Gaussians on scaled columns, restated on the raw features: the scaling is folded into the kernels."""

from collections.abc import Sequence

import numpy as np

from verishape.adapters.columns import Column
from verishape.adapters.features import RawFeature
from verishape.adapters.native import Gaussians, RawScore
from verishape.adapters.steps import Fill
from verishape.errors import InputError
from verishape.model import Kernels
from verishape.numeric.doubles import EPSILON, LIBM_ERROR


def raw_kernels(intercept: float, terms: Gaussians, columns: Sequence[Column], raw: Sequence[RawFeature]) -> RawScore:
    """The kernels on the raw features, with a bound on the library's rounding."""
    columns, lines = columns[: terms.centers.shape[1]], []
    for column in columns:
        feature, line = raw[column.source], column.line
        if not line or not line.slope or feature.categories or any(isinstance(step, Fill) for step in column.steps):
            raise InputError(
                f"{column.bend if column.steps else 'categories'} on {feature.name!r} before a Gaussian kernel cannot "
                "be imported: only scalers and selectors can. Import the pipeline's later steps alone, and write the "
                "spec about their inputs."
            )
        lines.append(line)
    slopes, offsets, reaches = np.array(lines, float).T
    kernels = Kernels(
        "gaussian",
        tuple(raw[column.source].name for column in columns),
        tuple((terms.gamma * slopes**2).tolist()),
        tuple(map(tuple, ((terms.centers - offsets) / slopes).tolist())),
        tuple(terms.weights.tolist()),
    )
    # Scaling an input and unscaling a centre shift each by a few roundings of `reach` kernel widths, and a kernel's
    # slope is below 1 per width. Errors in proportion to the exponent q do little, as q * exp(-q) is below 1 too.
    reach = np.sqrt(terms.gamma) * np.linalg.norm(np.abs(terms.centers).max(axis=0) + reaches)
    steps = max(1, *(len(column.steps) for column in columns))
    relative = LIBM_ERROR + EPSILON * (steps * (16 * reach + 32) + 4 * len(columns) + len(terms.weights))
    rounding = float(relative * (np.abs(terms.weights).sum() + abs(intercept)))
    return RawScore(intercept, kernels=kernels, rounding=rounding)
