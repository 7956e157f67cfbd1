"""The dimensions that a projection is made of: numeric features, formulas, categories, and pair features."""

import math
from collections.abc import Collection, Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
from msgspec.structs import asdict

from verishape.geometry import Condition, ValueSet, Where
from verishape.geometry.value_sets import Range
from verishape.learn.training_set import TrainingSet
from verishape.model import Derived, Feature, Indicator
from verishape.numeric.short import places_for, to_places

MAX_GROUPS = 6  # each group is one more kernel input for the prover
ENOUGH_PREFERRED, ENOUGH_SIGNAL = 5, 0.8  # for a category to be judged by its own rows
USABLE_SIZES = 1e-40, 1e40  # beyond these, gamma would leave the range that a model file allows
Beyond = dict[str, tuple[Condition, ...]]


@dataclass(frozen=True, eq=False)
class Axis:
    """One dimension, with its value in each training row. Monotone properties set `no_start` and `no_stop`."""

    name: str
    values: np.ndarray  # for each row a number, or the index of its group; NaN where a local model must abstain
    beyond: Beyond  # for each feature that it reads, the values that lie outside what training saw
    middle: float = 0.0
    spread: float = 1.0  # the unit in which distances are measured
    error: float = 0.0  # of a formula, by how much its exact values may differ from `values`
    groups: tuple[Condition, ...] = ()  # of categories
    derived: tuple[Derived, ...] = ()  # what its kernel inputs need in the model file
    no_start: tuple[Range, ...] = ()  # where, as the value rises, a local model may not start to fire
    no_stop: tuple[Range, ...] = ()  # and where it may not stop

    @property
    def monotone(self) -> bool:
        return bool(self.no_start or self.no_stop)

    @property
    def unordered(self) -> bool:
        return bool(self.groups) and not self.monotone

    @property
    def is_pair(self) -> bool:
        return any(derived.tanh for derived in self.derived)

    def union(self, places: Sequence[int]) -> Condition:
        """The categories of some of the groups."""
        groups = [self.groups[place] for place in places]
        names = tuple(name for group in groups for name in group.one_of or ())
        return Condition(one_of=names, or_missing=any(g.holds(None) for g in groups)) if names else groups[0]

    def start(self, values: Any) -> np.ndarray:
        """The greatest value at which firing may start, so as to cover each of these."""
        for low, high in sorted(self.no_start, key=lambda ends: -ends[1]):
            values = np.where((low < values) & (values <= high), low, values)
        return values

    def stop(self, values: Any) -> np.ndarray:
        """The least value after which it may stop."""
        for low, high in sorted(self.no_stop):
            values = np.where((low <= values) & (values < high), high, values)
        return values

    def tails(self) -> list[Where]:
        """The regions below and above a numeric feature's data, in so far as firing may be cut off there."""
        if self.groups:
            return []
        below, above = self.beyond[self.name]
        allowed = self.start(below.lt) == below.lt, self.stop(above.gt) == above.gt
        return [{self.name: tail} for tail, may in zip((below, above), allowed, strict=True) if may]

    def unseen_categories(self) -> list[Where]:
        """Those that training never saw. A monotone property gives each its place, so none is then left out."""
        return [{self.name: part} for part in self.beyond[self.name]] if self.unordered else []

    @property
    def inputs(self) -> tuple[str, ...]:
        """The names by which kernels read it."""
        return tuple(derived.name for derived in self.derived) or (self.name,)


Projection = tuple[Axis, ...]


def present_rows(projection: Projection, wanted: np.ndarray) -> np.ndarray:
    """The positions of the wanted rows that have a value on every axis."""
    for axis in projection:
        wanted = wanted & ~np.isnan(axis.values)
    return np.flatnonzero(wanted)


def input_values(projection: Projection, rows: np.ndarray) -> np.ndarray:
    """The kernel inputs of these rows: a number as it is, and unordered groups as a column of 0 and 1 for each."""
    columns = [(axis, axis.values[rows, None]) for axis in projection]
    return np.hstack([v == np.arange(len(axis.derived)) if axis.unordered else v for axis, v in columns], dtype=float)


def spreads(projection: Projection) -> np.ndarray:
    """The unit of each kernel input."""
    return np.array([axis.spread for axis in projection for _ in axis.inputs])


def feature_axes(data: TrainingSet) -> list[Axis]:
    """An axis for each feature and formula that varies."""
    axes, taken = [], {feature.name for feature in data.features}
    for feature, column in zip(data.features, data.values.T, strict=True):
        if feature.categories is not None:
            axis = _categorical_axis(feature, column, data, taken)
        else:
            tails = Condition(lt=float(np.fmin.reduce(column))), Condition(gt=float(np.fmax.reduce(column)))
            axis = numeric_axis(feature.name, column, {feature.name: tails})
        if axis and feature.name in data.formulas:
            axis = _formula_axis(axis, data)
        if axis:
            axes.append(axis)
            taken.update(axis.inputs)
    return axes


def _formula_axis(rounded: Axis, data: TrainingSet) -> Axis:
    """The axis with the error of its values, and with its range widened to short numbers."""
    lows, highs = data.blank.columns(data.inputs).enclosure(data.blank.formulas[rounded.name])
    error = float(np.max(highs - lows, initial=0, where=np.isfinite(highs - lows)))
    least, greatest, places = np.nanmin(rounded.values), np.nanmax(rounded.values), places_for(rounded.spread / 100)
    tails = (
        Condition(lt=to_places(least - error, places, "down")),
        Condition(gt=to_places(greatest + error, places, "up")),
    )
    return replace(rounded, error=error, beyond={rounded.name: tails})


def numeric_axis(name: str, values: np.ndarray, beyond: Beyond, derived: tuple[Derived, ...] = ()) -> Axis | None:
    """None if the values do not vary, or are too large or too small for a kernel."""
    present = values[~np.isnan(values)]
    if not len(present) or np.abs(present).max() > USABLE_SIZES[1] or present.min() == present.max():
        return None
    # The standard deviation of a normal sample, but one that a few wild values cannot inflate.
    low, middle, high = np.quantile(present, [0.025, 0.5, 0.975]).tolist()
    spread = min((high - low) / 2 or math.inf, float(present.std()))
    return Axis(name, values, beyond, middle, spread, derived=derived) if spread > USABLE_SIZES[0] else None


def ordered_axis(feature: Feature, column: np.ndarray, order: Sequence[str]) -> Axis:
    """Categories as the steps of a scale."""
    ranks = [order.index(category) if category in order else np.nan for category in feature.categories or ()]
    values = np.append(ranks, np.nan)[np.nan_to_num(column, nan=-1).astype(int)]
    return Axis(feature.name, values, {}, groups=tuple(Condition(one_of=(category,)) for category in order))


def unused_name(name: str, taken: Collection[str]) -> str:
    while name in taken:
        name += "'"
    return name


def _categorical_axis(feature: Feature, column: np.ndarray, data: TrainingSet, taken: set[str]) -> Axis | None:
    """Groups of categories, with the missing value as one more category. None if only one occurs."""
    categories = feature.categories or ()
    codes = np.nan_to_num(column, nan=len(categories)).astype(int)
    rows = data.weights / min(1.0, data.weights.min())
    members = _grouped(np.bincount(codes, rows), np.bincount(codes, rows * data.labels))
    if len(members) < 2:
        return None
    group_of = np.full(len(categories) + 1, np.nan)
    for index, group in enumerate(members):
        group_of[group] = index
    sets = [condition for group in members for condition in _conditions(categories, group)]
    derived: list[Derived] = []
    for condition in sets[:1] if len(sets) == 2 else sets:
        name = f"{feature.name}={'|'.join(condition.one_of or ['missing'])[:60]}"
        indicator = Indicator(feature=feature.name, **asdict(condition))
        derived.append(Derived(unused_name(name, taken | {d.name for d in derived}), indicator))
    beyond = {feature.name: _conditions(categories, np.flatnonzero(np.isnan(group_of)))}
    spread = 0.5 * math.sqrt(min(len(derived), 2))  # two groups lie two units apart, as a 0/1 feature's values do
    return Axis(feature.name, group_of[codes], beyond, spread=spread, groups=tuple(sets), derived=tuple(derived))


def _conditions(categories: tuple[str, ...], codes: np.ndarray) -> tuple[Condition, ...]:
    """The one condition that holds for just these codes, if there are any."""
    values = ValueSet.of_codes(codes[codes < len(categories)].tolist(), missing=len(categories) in codes)
    return tuple(values.conditions(categories))


def _grouped(totals: np.ndarray, others: np.ndarray) -> list[np.ndarray]:
    """The categories that occur. Past the limit, neighbours by their share of the other class are joined."""
    seen = np.flatnonzero(totals)
    if len(seen) <= MAX_GROUPS:
        return np.array_split(seen, len(seen))
    shares, rare = others[seen] / totals[seen], _too_rare(totals[seen], others[seen])
    order = seen[~rare][np.argsort(shares[~rare], kind="stable")]
    groups = np.array_split(order, min(len(order), 64)) if len(order) else []
    groups += [seen[rare]] if rare.any() else []
    groups.sort(key=lambda group: others[group].sum() / totals[group].sum())
    while len(groups) > MAX_GROUPS:
        sizes = np.array([totals[group].sum() for group in groups])
        # The arcsine stretches shares near 1, which are the ones that a local model can use.
        levels = np.arcsin(np.sqrt(np.minimum([others[group].sum() for group in groups] / sizes, 1)))
        first = int(np.argmin(np.diff(levels) ** 2 / (1 / sizes[:-1] + 1 / sizes[1:])))
        groups[first : first + 2] = [np.concatenate(groups[first : first + 2])]
    return groups


def _too_rare(totals: np.ndarray, others: np.ndarray) -> np.ndarray:
    """The categories that may lack preferred rows by mere chance. Grouped by their labels, they would be memorised."""
    share, freedom = others.sum() / totals.sum(), len(totals) - 1
    chi_square = ((others - share * totals) ** 2 / totals).sum() / (share * (1 - share))
    # The correlation of two labels in one category, and from it how much of a category's own share is signal.
    alike = np.clip((chi_square - freedom) / max(totals.sum() - len(totals), 1), 0, 1)
    signal = totals * alike / (1 + (totals - 1) * alike)
    return (totals * (1 - share) < ENOUGH_PREFERRED) & ((signal < ENOUGH_SIGNAL) | (totals < 2))
