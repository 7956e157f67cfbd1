"""Counterexamples that differ from a data row in few features, by little, and in short numbers.

Two searches give candidates. One changes a single feature of many rows. The other starts from a known counterexample,
and takes over as many of a row's values as it can. The nearest candidates are then drawn in towards their rows.
Both are heuristics with a fixed amount of work: a smaller change may exist.
"""

from collections.abc import Callable
from functools import cached_property, partial
from typing import NamedTuple

import numpy as np

from verishape.affected.sweep import Standing, Sweep, rows_spoken_of
from verishape.numeric.short import places_for

PROPOSED, SWEPT, CELLS_A_ROW = 40_000, 4000, 100  # rows with one feature changed
WALKED, POLISHED = 300, 3  # rows
STEPS, ZOOMS, FINER = 48, 4, 12  # along one feature
Test = Callable[[np.ndarray], np.ndarray]  # which of some encoded inputs will do


class Variant(NamedTuple):
    """An encoded input that is made from a row, and breaks the claim."""

    row: int  # its place in the table
    own: np.ndarray
    partner: np.ndarray  # the input itself, if the claim is on single inputs


class LeastChange:
    def __init__(self, sweep: Sweep, table: np.ndarray, out_of_time: Callable[[], bool]) -> None:
        self._sweep, self._table, self._out_of_time, model = sweep, table, out_of_time, sweep.model
        self._varied = np.array([name in sweep.claim.varied for name in model.positions])
        self._categorical = np.array([name in model.categories for name in model.positions])

    def nearest_partner(self, variants: list[Variant]) -> Variant:
        """The one whose partner can be brought nearest to it, with that partner."""
        with np.errstate(all="ignore"):
            drawn = [each._replace(partner=self._drawn_partner(each)) for each in variants]
            return drawn[
                int(self._costs(np.array([v.own for v in drawn]), np.array([v.partner for v in drawn])).argmin())
            ]

    def nearest_to_a_row(self, known: np.ndarray | None) -> Variant | None:
        """`known` has the encoded inputs of a counterexample."""
        with np.errstate(all="ignore"):
            found = self._with_one_change() + ([] if known is None else self._walked(known[0], known[-1]))
            polished = [self._polished(each) for each in self._nearest(found, POLISHED)]
            return self.nearest_partner(self._nearest(polished, 1)) if polished else None

    def with_fewest_changes(self, *variants: Variant | None) -> Variant | None:
        """The first of those that change the fewest features of their rows."""
        return min(
            filter(None, variants), key=lambda each: _differ(self._table[each.row], each.own).sum(), default=None
        )

    def _nearest(self, variants: list[Variant], count: int) -> list[Variant]:
        if not variants:
            return []
        costs = self._costs(self._table[[each.row for each in variants]], np.array([each.own for each in variants]))
        return [variants[place] for place in np.argsort(costs, kind="stable")[:count]]

    def _costs(self, rows: np.ndarray, others: np.ndarray) -> np.ndarray:
        """The number of features that differ, plus less than 1 for how far."""
        differ, sizes = _differ(rows, others), np.abs(rows - others) / self._spreads
        total = np.where(differ, np.where(self._categorical | np.isnan(sizes), 1, sizes), 0).sum(axis=1)
        return differ.sum(axis=1) + 1 - 1 / (1 + np.log1p(total))

    def _with_one_change(self) -> list[Variant]:
        """The new values are those of other rows."""
        sweep, table, random = self._sweep, self._table, np.random.default_rng(0)
        count = min(PROPOSED, 100 * PROPOSED // table.shape[1], 4 * len(table) * table.size)
        rows, donors = random.integers(len(table), size=(2, count))
        columns, changed = random.integers(table.shape[1], size=count), table[rows]
        changed[np.arange(count), columns] = table[donors, columns]
        usable = _differ(changed, table[rows]).any(axis=1) & rows_spoken_of(
            sweep.translator.bound, sweep.claim, changed
        )
        chosen = np.flatnonzero(usable)[:SWEPT]
        swept = sweep.run(changed[chosen], self._out_of_time, [CELLS_A_ROW])
        hits = np.flatnonzero(swept.standings == Standing.AFFECTED)
        return [Variant(int(rows[chosen[hit]]), changed[chosen[hit]], swept.partners[hit]) for hit in hits]

    def _walked(self, own: np.ndarray, partner: np.ndarray) -> list[Variant]:
        distances = np.nan_to_num(np.where(self._categorical, self._table != own, (self._table - own) / self._spreads))
        nearest = np.argsort(np.abs(distances).sum(axis=1), kind="stable")[:WALKED]
        rows, (owns, partners) = self._table[nearest], (np.tile(each, (len(nearest), 1)) for each in (own, partner))
        for column in [*range(len(own))] * 2:  # a value that did not fit at first may do so later
            if len(left := np.flatnonzero(_differ(owns, rows)[:, column])) and not self._out_of_time():
                tried = owns[left]
                tried[:, column] = rows[left, column]
                fits, followers = self._followed(tried, owns[left], partners[left])
                owns[left[fits]], partners[left[fits]] = tried[fits], followers[fits]
        kept = np.flatnonzero(self._sweep.breaks(owns, partners))
        return [Variant(int(nearest[place]), owns[place], partners[place]) for place in kept]

    def _followed(self, moved: np.ndarray, own: np.ndarray, partner: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """Which moved inputs still break the claim, and with which partner: one that stays, or one that moves along."""
        staying = np.where(self._varied, partner, moved)
        fits, shifts = self._sweep.breaks(moved, staying), self._varied & ~self._categorical & _differ(moved, own)
        if not shifts.any():
            return fits, staying
        along = np.where(shifts, np.clip(moved + (partner - own), -1e300, 1e300), staying)
        return fits | self._sweep.breaks(moved, along), np.where(fits[:, None], staying, along)

    def _polished(self, variant: Variant) -> Variant:
        row, own, partner = variant
        moved = self._drawn_in(own, self._table[row], lambda inputs: self._followed(inputs, own, partner)[0])
        return Variant(row, moved, self._followed(moved[None], own, partner)[1][0])

    def _drawn_partner(self, variant: Variant) -> np.ndarray:
        _, own, partner = variant
        return self._drawn_in(partner, own, lambda inputs: self._sweep.breaks(np.tile(own, (len(inputs), 1)), inputs))

    def _drawn_in(self, start: np.ndarray, target: np.ndarray, fits: Test) -> np.ndarray:
        """An input that fits, as the start does, and has the target's values or short ones near them."""
        here = start.copy()

        def fitting(column: int, values: np.ndarray) -> np.ndarray:
            inputs = np.tile(here, (len(values), 1))
            inputs[:, column] = values
            return fits(inputs)

        for column in np.flatnonzero(_differ(here, target)).tolist():
            if fitting(column, target[column, None])[0]:
                here[column] = target[column]
        for column in np.flatnonzero(_differ(here, target) & ~self._categorical & ~np.isnan(here)).tolist():
            goal, places = here[column] if np.isnan(target[column]) else target[column], self._places(column)
            tries = (_first_fit(goal, here[column], places + more, partial(fitting, column)) for more in range(FINER))
            here[column] = next((value for value in tries if value is not None), here[column])
        return here

    def _places(self, column: int) -> int:
        """The decimal places of a short number: a hundredth of the spread or so, and no more than the rows have."""
        values, most = self._table[:, column], min(places_for(self._spreads[column]) + 2, 100)
        return next((places for places in range(most) if not _differ(values.round(places), values).any()), most)

    @cached_property
    def _spreads(self) -> np.ndarray:
        present = [column[~np.isnan(column)] for column in self._table.T]
        spreads = np.array([values.std() if len(values) else 1 for values in present])
        return np.where(np.isfinite(spreads) & (spreads > 0), spreads, 1)


def _first_fit(start: float, end: float, places: int, fit: Test) -> float | None:
    """A number with so many places that fits, as early on the way from `start` to `end` as a few looks show."""
    unit, found, way = 10.0**-places, None, 1 if end > start else -1
    for _ in range(ZOOMS):
        length = min(abs(end - start), 1e300)
        steps = [
            *np.linspace(0, length, STEPS),
            *np.geomspace(unit, max(unit, length), STEPS),
            length - unit,
            length + unit,
        ]
        values = np.unique((start + way * np.array(steps)).round(places))[::way] + 0.0
        values = values[np.isfinite(values)]
        if not len(hits := np.flatnonzero(fit(values))):
            break
        start, end = values[max(hits[0] - 1, 0)], (found := values[hits[0]])
        if abs(end - start) < 1.5 * unit:
            break
    return found


def _differ(first: np.ndarray, second: np.ndarray) -> np.ndarray:
    return (first != second) & ~(np.isnan(first) & np.isnan(second))
