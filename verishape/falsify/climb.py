"""Batches of cases that come ever closer to failing. The model's own scores show the way, whatever is tested."""

from collections.abc import Callable, Iterator
from typing import NamedTuple

import numpy as np

from verishape.falsify.cases import Cases
from verishape.model import Model

LEADERS = 24
PATIENCE = 4  # batches without progress, after which the climb starts anew


class Estimate(NamedTuple):
    scores: np.ndarray
    errors: np.ndarray


def estimate(model: Model, rows: np.ndarray) -> Estimate:
    """Floating-point scores with bounds on their errors. Unlike `predict`, it never turns to exact arithmetic."""
    scores, errors = model.expert_scores(rows)
    return Estimate(scores.max(axis=1, initial=-np.inf), errors.max(axis=1, initial=0.0))


def climb(
    source: Cases, promise: Callable[[np.ndarray], np.ndarray], size: int, rng: np.random.Generator
) -> Iterator[np.ndarray]:
    """Endless batches, the most promising case first. A batch is part fresh, and part variations on the best so far."""
    leaders, merits, stalled = source.reserve[:0], np.empty(0), 0
    while True:
        cases = source.build(size // 3 + 1 if len(leaders) else size, rng)
        if len(leaders):
            parents = leaders[(len(leaders) * rng.random(size - size // 3) ** 2).astype(int)]
            cases = np.concatenate([cases, source.varied(parents, rng)])
        found = np.nan_to_num(promise(cases), nan=-np.inf)
        order = np.argsort(-found, kind="stable")
        yield cases[order]
        stalled = stalled + 1 if len(merits) and found.max() <= merits[0] else 0
        # New cases win ties, so that the climb drifts across the plateaus of a box model.
        leaders, merits = np.concatenate([cases, leaders]), np.concatenate([found, merits])
        order = np.argsort(-merits, kind="stable")[: LEADERS if stalled < PATIENCE else 0]
        leaders, merits = leaders[order], merits[order]
