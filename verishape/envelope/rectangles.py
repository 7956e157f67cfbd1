"""Lines that rule out a rectangle in two features, such as `not (speed > 1700 and torque > 35)`."""

from collections.abc import Iterator
from itertools import combinations

import numpy as np
from msgspec.structs import replace

from verishape.binning import Bins, RankedColumn, dependence
from verishape.envelope.tally import Proposal, Tally
from verishape.geometry import Condition, quoted_name
from verishape.numeric.short import roundest

NUMBER_BINS, CATEGORY_BINS = 32, 16
COMMON = 10  # rows. No line names a rarer category, which a model that was trained on a part of them may not know
MOST_PAIRS = 150  # the most dependent
FEW_VALUES = 100  # of whole numbers, which then need no rounding
LEEWAY = 0.03  # the share of a range that each end may give up to be a short number


def rectangle_proposers(tally: Tally) -> Iterator["Rectangles"]:
    columns = {position: _ranked(tally, position) for position in range(len(tally.features))}
    columns = {position: column for position, column in columns.items() if column.variety > 1}
    positions, bins = list(columns), [Bins(column, _bin_count(column)) for column in columns.values()]
    strength = dependence([Bins(column, 8) for column in columns.values()])
    pairs = sorted(combinations(range(len(bins)), 2), key=lambda pair: -strength[pair])
    for pair in pairs[:MOST_PAIRS]:
        first, second = sorted(pair, key=lambda place: (not bins[place].ordered, bins[place].count))
        yield Rectangles(tally, (positions[first], positions[second]), bins[first], bins[second])


class Rectangles:
    """If the second feature is categorical, every set of its categories is on offer."""

    def __init__(self, tally: Tally, positions: tuple[int, int], first: Bins, second: Bins) -> None:
        self._tally, self._positions, self._first, self._second = tally, positions, first, second

    def best(self) -> Proposal | None:
        tally, first, second = self._tally, self._first, self._second
        if not (len(first.choices) and len(second.choices)):
            return None
        donors = (tally.donors[position, tally.shuffled] for position in self._positions)
        shuffled = first.choices @ first.joint(second, *donors)  # for each choice of the first, and bin of the second
        real = first.choices @ first.joint(second, tally.real, tally.real)
        if second.ordered:
            merits = tally.merits(shuffled @ second.choices.T, real @ second.choices.T)
            choice, other = np.unravel_index(merits.argmax(), merits.shape)
            chosen = second.choices[other]
        else:  # the best set consists of the categories that gain most for their cost
            order = np.argsort(-shuffled / (real + 1e-3), axis=1)[:, :-1]
            merits = tally.merits(*(np.take_along_axis(own, order, axis=1).cumsum(axis=1) for own in (shuffled, real)))
            choice, last = np.unravel_index(merits.argmax(), merits.shape)
            chosen = np.isin(np.arange(second.count), order[choice, : last + 1])
        if not merits.max():
            return None
        return Proposal(float(merits.max()), f"not ({_text(first, first.choices[choice])} and {_text(second, chosen)})")


def _ranked(tally: Tally, position: int) -> RankedColumn:
    values = tally.rows[:, position]
    few_whole = not (values % 1 > 0).any() and len(np.unique(values)) <= FEW_VALUES
    return RankedColumn(tally.features[position], values, Condition(or_missing=True), integer=few_whole)


def _bin_count(column: RankedColumn) -> int:
    if column.categories is None:
        return NUMBER_BINS
    return min(CATEGORY_BINS, int((column.counts[:-1] >= COMMON).sum()) + 1 + bool(column.counts[-1]))


def _text(bins: Bins, chosen: np.ndarray) -> str:
    column, selection = bins.column, bins.selection(chosen)
    condition = column.condition(selection)
    if condition.is_missing:
        return condition.text(column.name)
    if column.categories is None:
        return (condition if column.integer else _shortened(column, selection, condition)).text(column.name)
    others = (column.counts > 0) & ~selection
    names_rare = [(column.counts[:-1][own[:-1]] < COMMON).any() for own in (selection, others)]
    if (names_rare[0], selection[:-1].sum()) <= (names_rare[1], others[:-1].sum()):
        return condition.text(column.name)
    if not others[:-1].any():
        return Condition().text(column.name)
    name, left_out = quoted_name(column.name), column.condition(np.append(others[:-1], False))
    listed = left_out.text(column.name).removeprefix(name)
    text = name + (" !=" + listed.removeprefix(" ==") if listed.startswith(" ==") else " not" + listed)
    return f"({text} or missing({name}))" if condition.or_missing else text


def _shortened(column: RankedColumn, selection: np.ndarray, condition: Condition) -> Condition:
    """With each end moved inwards to a short number."""
    kept = column.levels[column.trimmed(selection, LEEWAY)[:-1]].tolist()
    if condition.gt is not None:
        condition = replace(condition, gt=roundest(condition.gt, kept[0], below_high=True))
    if condition.lt is not None:
        condition = replace(condition, lt=-roundest(-condition.lt, -kept[-1], below_high=True) + 0.0)
    return condition
