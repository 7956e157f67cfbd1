"""The regions in which two models decide differently."""

from collections.abc import Iterator
from dataclasses import replace

import numpy as np

from verishape.claims.queries import Query
from verishape.claims.translator import Translator
from verishape.errors import InternalError
from verishape.expressions.predicates import TRUE, Holds, Not, all_of
from verishape.geometry import Cell, Point, Where
from verishape.model import NO_LABEL, Model, Rows, decode_point
from verishape.prove.counterexamples import round_point
from verishape.prove.effort import Effort
from verishape.prove.outcomes import ROUNDING_REASON, Found, Open
from verishape.prove.regions import grown, shortened, where_of
from verishape.prove.solving import solve
from verishape.prove.windows import Windows
from verishape.result.diff import ChangedRegion, Direction
from verishape.spec import BoundSpec

MAX_REGIONS, FEW_REGIONS = 8, 3
SEED_ROWS, GROWTH_STEPS = 10, 48
FURTHER_STEPS = 1500  # to look for one more region, once there is one


class Comparison:
    """The two models have the same features, in the same order. The spec is bound to either."""

    def __init__(self, bound: BoundSpec, old: Model, new: Model, data: Rows | None) -> None:
        self._bound, self._old, self._new, self._data = bound, old, new, data
        self._translator = Translator(bound, old, new)
        self._windows = Windows(self._translator.space)
        self._domain = self._translator.region(TRUE)

    def has_inputs(self, timeout: float) -> bool:
        return isinstance(solve([self._domain], Effort(self._windows, timeout)), Found)

    def direction(self, old_side: int, timeout: float) -> Direction:
        old, new, data = self._old, self._new, self._data
        new_side = 1 - new.class_index(old.classes[old_side])
        effort = Effort(self._windows, timeout)
        sides = ((old, old_side), (new, new_side))
        certain = self._translator.decisions(self._domain, *sides, certain=True)
        rows = np.zeros((0, len(old.features))) if data is None else data.values
        changed = (old.fires(rows) == old_side) & (new.fires(rows) == new_side)
        regions = list(self._around_rows(certain, rows[changed & self._bound.admitted(rows)], effort))
        regions = sorted(regions, key=lambda region: -(region.rows or 0))[:MAX_REGIONS]
        outcome = solve(self._beyond(certain, regions), replace(effort, steps=FURTHER_STEPS) if regions else effort)
        while isinstance(outcome, Found) and len(regions) < MAX_REGIONS:
            query = next(query for query in certain if query.goals == outcome.query.goals)
            regions.append(self._region(Found(query, outcome.cell), effort))
            outcome = solve(self._beyond(certain, regions), replace(effort, steps=FURTHER_STEPS))
        if isinstance(outcome, list) and (old.is_rounded or new.is_rounded) and old.digest != new.digest:
            outcome = solve(self._beyond(self._translator.decisions(self._domain, *sides), regions), effort)
            outcome = Open(ROUNDING_REASON, ()) if isinstance(outcome, Found) else outcome
        if not isinstance(outcome, list):  # further regions without rows are mostly neighbours of the first
            regions = [region for place, region in enumerate(regions) if region.rows or place < FEW_REGIONS]
            regions = [self._counted(shortened(region.where, region.example), region.example) for region in regions]
        labels = None if data is None or data.labels is None else data.labels[changed]
        return Direction(
            old=old.classes[old_side],
            new=new.classes[new_side],
            regions=tuple(regions),
            complete=isinstance(outcome, list),
            reason=outcome.reason if isinstance(outcome, Open) and not regions else None,
            rows=None if data is None else int(changed.sum()),
            corrected=None if labels is None else int((labels == 1 - old_side).sum()),
            unlabelled=0 if labels is None else int((labels == NO_LABEL).sum()),
        )

    def _around_rows(self, queries: list[Query], rows: np.ndarray, effort: Effort) -> Iterator[ChangedRegion]:
        """Starts from the rows of which both models are surest, as they have most room around them."""
        ranks = [np.abs(model.scores(rows)).argsort(kind="stable").argsort() for model in (self._old, self._new)]
        rows = rows[np.argsort(-np.minimum(*ranks), kind="stable")]
        for _ in range(SEED_ROWS):
            if not len(rows) or effort.exhausted:
                return
            cell = self._translator.space.cell_of(decode_point(self._old.features, rows[0]))
            left = np.arange(len(rows)) > 0
            if query := next((query for query in queries if query.answered_by(cell)), None):
                yield (region := self._region(Found(query, cell), effort))
                left &= ~self._old.inside(region.where, rows)
            rows = rows[left]

    def _region(self, found: Found, effort: Effort) -> ChangedRegion:
        query, old, new = found.query, self._old, self._new
        row = old.encode(list(query.points(found.cell)))
        others = [(model, 1 - int(model.fires(row)[0])) for model in (old, new)]
        otherwise = [query for other in others for query in self._translator.decisions(self._domain, other)]

        def changes_throughout(cell: Cell) -> bool:
            inside = [query.inside(cell) for query in otherwise]
            return isinstance(solve(inside, replace(effort, steps=GROWTH_STEPS)), list)

        cell = grown(found, effort, changes_throughout) or found.cell
        (example,) = query.points(round_point(found, cell, self._windows))
        before, after = (model.predict([example]).tolist()[0] for model in (old, new))
        if old.class_index(before) == old.class_index(after) or not self._bound.admits(example):
            raise InternalError(f"a changed decision does not replay: {example}")
        return self._counted(where_of(query.space, cell, query.inputs[0]), example)

    def _counted(self, where: Where, example: Point) -> ChangedRegion:
        if self._data is None:
            return ChangedRegion(where=where, example=example)
        inside = self._data.values[self._old.inside(where, self._data.values)]
        return ChangedRegion(where=where, example=example, rows=int(self._bound.admitted(inside).sum()))

    @staticmethod
    def _beyond(queries: list[Query], regions: list[ChangedRegion]) -> list[Query]:
        known = [all_of(Holds(name, side) for name, side in region.where.items()) for region in regions]
        return [query.within(all_of(map(Not, known))) for query in queries]
