"""A slice: the input that each spot of a map stands for.

Holding all other features fixed would make up inputs that cannot occur, such as a large radius with a small area. So a
feature that rises or falls with an axis in the data *follows* that axis, from quantile to quantile. A formula cannot
be set, so one of its features is solved for.
"""

from dataclasses import dataclass, field
from functools import cached_property

import numpy as np

from verishape.geometry import Where
from verishape.maps.context import MapContext

FOLLOWS = 0.8  # the rank correlation from which a feature follows an axis
TIED = 0.95  # and from which it goes along with a feature that follows
SHARES = np.array([0, 0.002, 0.01, 0.03, *np.linspace(0.1, 0.9, 9), 0.97, 0.99, 0.998, 1])
SECANT_STEPS = 8


@dataclass(frozen=True, eq=False)
class Plane:
    """One or two features or formulas, and how the other features move with them."""

    context: MapContext
    names: tuple[str, ...]
    flat: bool = False  # whether no feature follows

    @cached_property
    def levers(self) -> dict[str, str]:
        """For each formula, the feature that is solved for: if possible, one that is not in the other axis."""
        context, levers = self.context, {}
        for name in (name for name in self.names if name in context.formulas):
            shared, own = context.sources(set(self.names) - {name}), sorted(context.sources([name]))
            levers[name] = max(own, key=lambda source: (source not in shared, abs(context.correlation(source, name))))
        return levers

    @cached_property
    def followers(self) -> dict[str, str]:
        """For each feature that follows, its axis."""
        context, followers = self.context, {}
        for feature in (name for name in context.model.positions if name not in self.names and not self.flat):
            strengths = {name: abs(context.correlation(feature, name)) for name in self.names}
            if max(strengths.values()) >= FOLLOWS:
                followers[feature] = max(strengths, key=strengths.__getitem__)
        # Or a perimeter might follow while its radius stays behind.
        leading = dict(followers)
        for feature in (name for name in context.model.positions if name not in (*self.names, *leading)):
            for leader, axis in leading.items():
                if abs(context.correlation(feature, leader)) >= TIED:
                    followers.setdefault(feature, axis)
        return followers

    @property
    def moved(self) -> set[str]:
        """The features that are not fixed."""
        return {*self.names, *self.levers.values(), *self.followers}

    def inputs(self, anchors: np.ndarray, spots: list[np.ndarray]) -> np.ndarray:
        """Encoded rows with the values of `spots` along the axes. Their fixed features are those of `anchors`."""
        column, along = self.context.model.column, dict(zip(self.names, spots, strict=True))
        rows = np.array(np.broadcast_to(anchors, (len(spots[0]), anchors.shape[-1])), order="F")
        for feature, name in self.followers.items():
            values = self._following(feature, name, along[name])
            rows[:, column(feature)] = np.where(np.isnan(values), rows[:, column(feature)], values)
        for name in along.keys() - self.levers.keys():
            rows[:, column(name)] = along[name]
        for name, lever in self.levers.items():
            if lever not in self.names:
                self._solve(rows, name, lever, along[name])
        return rows

    def reached(self, rows: np.ndarray, spots: list[np.ndarray]) -> np.ndarray:
        """Which of the `inputs` have their spots' values. A formula may have no input with the value wanted."""
        reached = np.ones(len(rows), bool)
        for name, wanted in zip(self.names, spots, strict=True):
            if name in self.levers:
                slack = 1e-6 * np.abs(np.nan_to_num(wanted)).max()
                reached &= np.isclose(self.context.values(name, rows), wanted, rtol=0, atol=slack, equal_nan=True)
        return reached

    def _following(self, feature: str, name: str, spots: np.ndarray) -> np.ndarray:
        """Beyond the data it goes on in a straight line, up to the ends of its domain."""
        context = self.context
        own, leading = (np.nanquantile(context.values(key, context.rows.values), SHARES) for key in (feature, name))
        own = own if context.correlation(feature, name) > 0 else own[::-1]
        with np.errstate(all="ignore"):
            beyond = (spots - np.clip(spots, leading[0], leading[-1])) * (own[-1] - own[0]) / np.ptp(leading)
            return np.clip(np.interp(spots, leading, own) + beyond, *context.allowed(feature).closed_range())

    def _solve(self, rows: np.ndarray, name: str, lever: str, wanted: np.ndarray) -> None:
        """By the secant method, which takes one step where the formula is linear in its lever."""
        values = rows[:, self.context.model.column(lever)]
        values[np.isnan(values)] = 1.0
        with np.errstate(all="ignore"):
            step, miss = 0.01 * np.abs(values) + 1e-9, self.context.values(name, rows) - wanted
            for _ in range(SECANT_STEPS):
                values += step
                miss, previous = self.context.values(name, rows) - wanted, miss
                step = np.nan_to_num(step * miss / (previous - miss), posinf=0, neginf=0)
        values[np.isnan(wanted) | np.isinf(values)] = np.nan


@dataclass(frozen=True, eq=False)
class Slice:
    plane: Plane
    anchor: np.ndarray  # an encoded row, which supplies the fixed features
    slab: Where = field(default_factory=dict)  # conditions on those, which choose the rows that the slice is about
