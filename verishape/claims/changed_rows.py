"""The counts of a comparison of two models: which rows of a table change their class, and who they are."""

from collections.abc import Iterator, Sequence
from typing import Any

import numpy as np
from msgspec.structs import replace

from verishape.claims.groups import banded, value_text
from verishape.claims.model_pairs import ModelPair, Switch
from verishape.errors import InputError, suggestion
from verishape.geometry import Where
from verishape.model import NO_LABEL, Feature, Rows
from verishape.numeric.bins import quantile_cuts
from verishape.result.diff import ChangedRegion, Direction, Group, Segment

MOST_VALUES, MOST_GROUPS, MOST_COLUMNS = 6, 12, 4  # a number with more values is grouped by its quartiles


class ChangedRows:
    """`data` holds the pair's shared rows."""

    def __init__(self, pair: ModelPair, data: Rows) -> None:
        self._pair, self.data = pair, data
        self._before, self._after = pair.decide(data.values)

    def mask(self, switch: Switch) -> np.ndarray:
        return (self._before == switch[0]) & (self._after == switch[1])

    def counted(self, switch: Switch, direction: Direction) -> Direction:
        """The direction with all its counts, and those of its regions and segments."""
        changed = self.mask(switch)
        counts: dict[str, Any] = {"rows": int(changed.sum()), "corrected": None, "spoiled": None, "unlabelled": 0}
        if self.data.labels is not None:
            labels = {"corrected": switch[1], "spoiled": switch[0], "unlabelled": NO_LABEL}
            counts |= {name: int((self.data.labels[changed] == label).sum()) for name, label in labels.items()}
        segments = self._segments([segment.where for segment in direction.segments], changed)
        return replace(direction, **counts, regions=tuple(map(self.in_region, direction.regions)), segments=segments)

    def in_region(self, region: ChangedRegion) -> ChangedRegion:
        inside = self.data.values[self._pair.old.inside(region.where, self.data.values)]
        return replace(region, rows=int(self._pair.bound.admitted(inside).sum()))

    def groups(self, columns: Sequence[str]) -> tuple[Group, ...]:
        return tuple(group for name in columns for group in self._groups_by(name))

    def telling_columns(self) -> list[str]:
        """Those that the spec wants treated alike, and then those that only one model reads."""
        (old, new), claims = self._pair.given, self._pair.bound.claims
        names = [name for claim in claims for name in claim.treated_alike]
        names += [name for name in self._pair.first.positions if (name in old.positions) != (name in new.positions)]
        return [name for name in dict.fromkeys(names) if name in self._columns()][:MOST_COLUMNS]

    def _columns(self) -> list[str]:
        return [*self._pair.first.positions, *self.data.other_columns]

    def _segments(self, boxes: Sequence[Where], changed: np.ndarray) -> tuple[Segment, ...]:
        segments, left = [], np.ones(len(changed), bool)
        for box in boxes:
            inside = left & self._pair.old.inside(box, self.data.values)
            segments.append(Segment(where=box, rows=int(inside.sum()), changed=int((inside & changed).sum())))
            left &= ~inside
        return tuple(segments)

    def _groups_by(self, name: str) -> Iterator[Group]:
        """The largest, in the order of their values."""
        feature, values = self._column(name)
        if feature.categories is None and len(np.unique(present := values[~np.isnan(values)])) > MOST_VALUES:
            feature, values = banded(feature, values, tuple(quantile_cuts(present, [0.25, 0.5, 0.75]).tolist()))
        codes, of_row, sizes = np.unique(np.nan_to_num(values, nan=np.inf), return_inverse=True, return_counts=True)
        changes = [self.mask(switch) for switch in self._pair.switches]
        for number in sorted(np.argsort(-sizes, kind="stable")[:MOST_GROUPS]):
            own = of_row == number
            before = np.bincount(self._before[own], minlength=len(self._pair.old.classes))
            yield Group(
                column=name,
                value=value_text(feature, codes[number]),
                before=tuple(before.tolist()),
                changed=tuple(int(changed[own].sum()) for changed in changes),
            )

    def _column(self, name: str) -> tuple[Feature, np.ndarray]:
        model = self._pair.first
        if name in model.positions:
            return model.feature(name), self.data.values[:, model.column(name)]
        if name not in self.data.other_columns:
            raise InputError(f"the table has no column {name!r} to group by. {suggestion(name, self._columns())}")
        return self.data.other_columns[name]
