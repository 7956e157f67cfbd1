"""The one heuristic search for counterexamples: many points at once, of which the best breed.

A point is a row of numbers, with NaN for a missing value and a category as its code. The caller says how good a point
is: the prover's falsifier by a query's goals, and the tests by how near a property is to failing. This proves nothing.
"""

from collections.abc import Callable, Iterator, Sequence

import numpy as np

SURVIVORS = 12
PATIENCE = 4  # generations without progress, after which the search starts anew
SMALLEST_STEP = 1e-5  # as a share of a variable's scale


def generations(
    fresh: Callable[[], np.ndarray],
    offspring: Callable[[np.ndarray], np.ndarray],
    merit: Callable[[np.ndarray], np.ndarray],
    size: int,
    rng: np.random.Generator,
) -> Iterator[tuple[np.ndarray, np.ndarray]]:
    """Endless generations: their points and merits, the best first. `offspring` is given `size` parents at a time."""
    while True:
        points = fresh()
        survivors, their_merits, stalled = points[:0], np.empty(0), 0
        while stalled < PATIENCE:
            merits = np.fmax(merit(points), -np.inf)  # NaN is worst
            order = np.argsort(-merits, kind="stable")
            yield points[order], merits[order]
            stalled = stalled + 1 if len(survivors) and merits.max() <= their_merits[0] else 0
            # New points win ties, so that the search drifts across the plateaus of a sum of boxes.
            points, merits = np.concatenate([points, survivors]), np.concatenate([merits, their_merits])
            best = np.argsort(-merits, kind="stable")[:SURVIVORS]
            survivors, their_merits = points[best], merits[best]
            ranks = len(survivors) * rng.random(size) ** 2
            points = offspring(survivors[ranks.astype(int)])


def mutated(
    parents: np.ndarray,
    donors: np.ndarray,
    scales: np.ndarray,
    twins: Sequence[tuple[int, int]],
    rng: np.random.Generator,
) -> np.ndarray:
    """For each parent, a point that differs in a few variables. It may lie outside the caller's bounds.

    A variable takes a step, or the value of a donor or of another parent. Its scale is 0 if it takes no steps, and NaN
    if it never changes. `twins` are variables for the same feature in two inputs, which often change together.
    """
    count, free = len(parents), np.flatnonzero(~np.isnan(scales))
    changed = np.zeros(parents.shape, bool)
    changed[:, free] = rng.random((count, len(free))) * len(free) < rng.choice([0, 0, 1, 2, 6], (count, 1))
    changed[np.arange(count), rng.choice(free, count)] = True
    lengths = SMALLEST_STEP ** rng.random((count, 1)) ** 2
    steps = rng.normal(size=parents.shape) * lengths * scales
    for first, second in twins:  # half of the pairs move as one, and half of those also draw together
        changed[::2, second] = changed[::2, first]
        steps[::2, second] = steps[::2, first]
        inwards = (parents[::4, second] / 2 - parents[::4, first] / 2) * rng.random(len(parents[::4]))
        steps[::4, first] += inwards
        steps[::4, second] -= inwards
    way = rng.random((count, 1))
    stepping = (way < 0.45) & (scales > 0) & ~np.isnan(parents)
    changed |= stepping & (way < 0.2)  # a step in all variables at once climbs a smooth score best
    others = np.where(way > 0.8, rng.choice(parents, count), rng.choice(donors, count))
    return np.where(changed, np.where(stepping, parents + steps, others), parents)
