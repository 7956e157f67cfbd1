"""Where to cut cells in two: at the thresholds of the model and the spec first, and then in halves."""

import numpy as np

from verishape.affected.cells import Cells
from verishape.affected.ranges import Ranges
from verishape.claims.space import Space
from verishape.expressions.predicates import Compare, Holds, Predicate, features_in, walk
from verishape.geometry import Condition
from verishape.model import Model
from verishape.numeric.doubles import LARGEST, previous_double

FAR = 16  # a span that reaches so many times further out than the rows is halved by its logarithm


class Splitter:
    """Between its thresholds, a feature is cut only if it is `gradual` or the predicate has it in arithmetic."""

    def __init__(
        self, space: Space, model: Model, varied: tuple[str, ...], predicate: Predicate, gradual: set[str]
    ) -> None:
        parts = list(walk(predicate))
        gradual = gradual.union(*(features_in(part) for part in parts if isinstance(part, Compare)))
        tests = [(part.feature, part.condition) for part in parts if isinstance(part, Holds)]
        tests += [(derived.indicator.feature, derived.indicator) for derived in model.derived if derived.indicator]
        self._gradual = np.array([name in gradual for name in varied], bool)
        self._integer = np.array([space.domain[name].integer for name in varied], bool)
        self._thresholds = [_thresholds(space, name, [test for on, test in tests if on == name]) for name in varied]

    def middles(self, cells: Cells) -> np.ndarray:
        """A value for each varied feature of each cell, which is missing only if there is no other."""
        return np.where(cells.spans.has_values, self._cuts(cells)[0], np.nan)

    def choices(self, cells: Cells) -> tuple[np.ndarray, np.ndarray]:
        """The number of the varied feature in which to cut each cell, and whether there is any."""
        spans, (_, thresholds) = cells.spans, self._cuts(cells)
        widths = np.clip((spans.high - spans.low) / _sizes(cells), 1e-300, 1e300)
        halving = np.where(self._gradual & (spans.low < spans.high), widths / (1 + widths) / 2, 0)
        urgency = np.where(spans.missing & spans.has_values, np.inf, thresholds + halving)
        return urgency.argmax(axis=1), urgency.max(axis=1) > 0

    def halves(self, cells: Cells, axes: np.ndarray) -> tuple[Cells, Cells]:
        """Each cell's lower and upper part or, if it holds values and the missing one, these two."""
        (low, high, missing), cuts = cells.spans, self._cuts(cells)[0]
        chosen = axes[:, None] == np.arange(len(cells.varied))
        after = np.where(self._integer, np.ceil(np.nextafter(cuts, np.inf)), np.nextafter(cuts, np.inf))
        lower = Ranges(low, np.where(chosen & ~missing, cuts, high), missing & ~chosen)
        upper_low = np.where(chosen, np.where(missing, np.inf, after), low)
        upper = Ranges(upper_low, np.where(chosen & missing, -np.inf, high), missing)
        return cells.with_spans(lower, cells.row), cells.with_spans(upper, cells.row)

    def _cuts(self, cells: Cells) -> tuple[np.ndarray, np.ndarray]:
        """The last value of each span's lower part, and how many thresholds lie in the span."""
        low, high, _ = cells.spans
        cuts, counts = _halfway(low, high, _sizes(cells)), np.zeros(low.shape)
        cuts = np.where(self._integer, np.floor(cuts), cuts)
        for axis, thresholds in enumerate(self._thresholds):
            first, stop = np.searchsorted(thresholds, low[:, axis]), np.searchsorted(thresholds, high[:, axis])
            inside = stop > first
            cuts[inside, axis] = thresholds[(first + stop - 1)[inside] // 2]
            counts[inside, axis] = (stop - first)[inside]
        return cuts, counts


def _thresholds(space: Space, name: str, conditions: list[Condition]) -> np.ndarray:
    """The greatest value of each stretch in which no box and none of these conditions changes."""
    ranges = [] if name in space.categories else [condition.closed_range() for condition in conditions]
    ends = [end for low, high in ranges for end in (previous_double(low), high) if abs(end) <= LARGEST]
    found = np.array([*space.cuts(name), *ends])
    return np.unique(np.floor(found) if space.domain[name].integer else found)


def _sizes(cells: Cells) -> np.ndarray:
    """A size that is usual for each varied feature of each cell."""
    return np.fmax(np.abs(cells.own_values), 1)


def _halfway(low: np.ndarray, high: np.ndarray, sizes: np.ndarray) -> np.ndarray:
    """A number from `low` to below `high`, or `low` if they are equal."""
    inner = np.maximum(np.abs(np.clip(0, low, high)), sizes)
    upwards, downwards = high > FAR * inner, -low > FAR * inner
    outwards = np.sqrt(inner) * np.where(upwards, np.sqrt(high), -np.sqrt(-low))
    middle = np.where(upwards != downwards, outwards, np.where(upwards, 0, low / 2 + high / 2))
    return np.where((low <= middle) & (middle < high), middle, low)
