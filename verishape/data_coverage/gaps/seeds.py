"""Empty boxes of two and three conditions on a coarse grid, from which maximal gaps are grown."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import combinations

import numpy as np

from verishape.binning import Bins
from verishape.data_coverage.gaps.assumptions import AssumptionGroups
from verishape.expressions.predicates import TRUE
from verishape.spec import BoundSpec

DRAWS = 50_000  # inputs drawn to learn which cells `assume` allows
SMALL_OF_A_PAIR, MOST_OF_A_PAIR = 4, 32  # seeds. The corners of a correlation take many before a hole gets one
LARGE = 15  # expected rows
BITS = 16  # a feature's bins are the bits of one such word; the last number is for rows outside the domain


@dataclass(frozen=True, eq=False)
class Seed:
    expected: float
    selections: tuple[tuple[Bins, np.ndarray], ...]  # for each feature, the bins chosen


def pair_seeds(first: Bins, second: Bins, allowed: np.ndarray | float, *, least: float) -> Iterator[Seed]:
    """Empty rectangles, each the one that adds most expected rows to those before it."""
    choices = first.choices.astype(np.float32)
    free = choices @ first.joint(second) == 0
    choices, free = choices[free.any(axis=1)], free[free.any(axis=1)]
    unclaimed = np.outer(first.shares, second.shares) * len(first.of_row) * allowed
    for number in range(MOST_OF_A_PAIR):
        least = least if number < SMALL_OF_A_PAIR else max(least, LARGE)
        weights = choices @ unclaimed
        hopeful = (weights * free).sum(axis=1) >= least
        choices, free, weights = choices[hopeful], free[hopeful], weights[hopeful]
        chosen = second.heaviest(free, weights)
        gains = (weights * chosen).sum(axis=1)
        if gains.max(initial=0) < least:
            return
        best = gains.argmax()
        yield Seed(float(gains[best]), ((first, choices[best] > 0), (second, chosen[best].copy())))
        unclaimed[np.ix_(choices[best] > 0, chosen[best])] = 0


def allowed_shares(
    bound: BoundSpec, assumptions: AssumptionGroups, rows: np.ndarray, first: Bins, second: Bins
) -> np.ndarray | float:
    """For each pair of bins, the share of its would-be rows that `assume` allows."""
    if (linking := assumptions.linking([first.column.name, second.column.name])) == TRUE:
        return 1.0
    bases, donors = np.random.default_rng(0).integers(len(rows), size=(2, DRAWS))
    mixed = rows[bases]
    position = bound.model.column(second.column.name)
    mixed[:, position] = rows[donors, position]
    met = bound.meeting(linking, mixed)
    return first.joint(second, bases[met], donors[met]) / np.maximum(first.joint(second, bases, donors), 1)


def triple_seeds(features: Sequence[Bins], *, least: float) -> Iterator[Seed]:
    """For every three features, the empty box that is least explained by any two of its conditions.

    A word for each row and feature has the bit of the row's bin set. Joining these words over the rows that meet
    two conditions gives the occupied bins of every later feature at once, and a table gives the best free ones.
    """
    if len(features) < 3:
        return
    total = len(features[0].of_row)
    words = np.zeros((total, -(-len(features) // 4) * 4), np.uint16)
    for place, bins in enumerate(features):
        words[:, place] = np.where(bins.of_row < bins.count, np.uint16(1) << bins.of_row, 0)
    best_bins, best_share = (np.array(table) for table in zip(*map(_best_free_bins, features), strict=True))
    shares = np.array([np.pad(bins.shares, (0, BITS - bins.count)) for bins in features])
    joints = [_joints(bins, features) for bins in features]
    for a, b in combinations(range(len(features) - 1), 2):
        first, second, start = features[a], features[b], (b + 1) // 4 * 4
        both = (joints[a][b, :, : second.count] @ second.choices.T).ravel()
        occupied = _occupied(first, second, words.view(np.uint64)[:, start // 4 :]).view(np.uint16)
        large = np.flatnonzero(both >= 2 * least)
        occupied, both = occupied[large].T.copy(), both[large]
        first_share, second_share = first.choices @ first.shares, second.choices @ second.shares
        for c in range(b + 1, len(features)):
            hopeful = np.flatnonzero(best_share[c].take(occupied[c - start]) * both >= least)
            if not len(hopeful):
                continue
            i, j = np.divmod(large[hopeful], len(second.choices))
            chosen = _bits(best_bins[c].take(occupied[c - start, hopeful])).astype(np.float32)
            expected = np.minimum.reduce(
                [
                    both[hopeful] * (chosen @ shares[c]),
                    np.einsum("hb,hb->h", joints[a][c].take(i, axis=0), chosen) * second_share[j],
                    np.einsum("hb,hb->h", joints[b][c].take(j, axis=0), chosen) * first_share[i],
                ]
            )
            if expected[best := expected.argmax()] >= least:
                third = features[c], chosen[best, : features[c].count] > 0
                yield Seed(
                    float(expected[best]), ((first, first.choices[i[best]]), (second, second.choices[j[best]]), third)
                )


def _bits(words: np.ndarray) -> np.ndarray:
    return np.unpackbits(words.astype("<u2").view(np.uint8), bitorder="little").reshape(-1, BITS)


def _best_free_bins(bins: Bins) -> tuple[np.ndarray, np.ndarray]:
    """For each word of occupied bins, the word of the best condition on the others, and its share of the rows."""
    free = _bits(np.arange(2**bins.count))[:, : bins.count] == 0
    chosen, spare = bins.heaviest(free, bins.shares), (0, 2 ** (BITS - 1) - len(free))
    return np.pad((chosen @ 2 ** np.arange(bins.count)).astype(np.uint16), spare), np.pad(chosen @ bins.shares, spare)


def _joints(bins: Bins, features: Sequence[Bins]) -> np.ndarray:
    """The rows in each bin of each feature, for each choice of this one: [feature, choice, bin]."""
    joints = np.zeros((len(features), len(bins.choices), BITS), np.float32)
    for place, other in enumerate(features):
        joints[place, :, : other.count] = bins.choices @ bins.joint(other)
    return joints


def _occupied(first: Bins, second: Bins, words: np.ndarray) -> np.ndarray:
    """The words joined over the rows of each pair of choices."""
    cells = first.of_row * np.uint8(BITS) + second.of_row
    counts = np.bincount(cells, minlength=BITS * BITS)
    joined = np.zeros((BITS * BITS, words.shape[1]), np.uint64)
    starts = (np.cumsum(counts) - counts)[counts > 0]
    joined[counts > 0] = np.bitwise_or.reduceat(words[np.argsort(cells, kind="stable")], starts)
    by_second = _joined(second, joined.reshape(BITS, BITS, -1).swapaxes(0, 1))
    return _joined(first, by_second.swapaxes(0, 1)).reshape(-1, words.shape[1])


def _joined(bins: Bins, words: np.ndarray) -> np.ndarray:
    """Along the first axis, from words for each bin to words for each choice."""
    words = np.ascontiguousarray(words)
    joined = np.zeros((len(bins.choices), *words.shape[1:]), np.uint64)
    for place, members in enumerate(bins.choices.T):
        joined[members] |= words[place]
    return joined
