"""The regions in which two models decide differently."""

from collections.abc import Iterator
from contextlib import suppress
from dataclasses import replace

import msgspec
import numpy as np

from verishape.checker.certificates import Certificate
from verishape.checker.proofs import Proof
from verishape.claims.changed_rows import ChangedRows
from verishape.claims.model_pairs import ModelPair, Switch
from verishape.claims.quantities import TooLarge
from verishape.claims.queries import Query
from verishape.compare.segments import segments
from verishape.errors import InternalError
from verishape.geometry import Cell, Point, Where
from verishape.model import decode_point
from verishape.prove.counterexamples import round_point
from verishape.prove.effort import Effort
from verishape.prove.outcomes import ROUNDING_REASON, Closed, Found, Open
from verishape.prove.regions import grown, shortened, where_of
from verishape.prove.solving import solve
from verishape.prove.windows import Windows
from verishape.result.diff import ChangedRegion, Direction, Segment

MAX_REGIONS, FEW_REGIONS = 8, 3
SEED_ROWS, GROWTH_STEPS = 10, 48
FURTHER_STEPS = 1500  # to look for one more region, once there is one
CERTIFYING_SECONDS = 10  # for each region, even if the budget is spent


class Comparison:
    def __init__(self, pair: ModelPair, rows: ChangedRows | None, *, certify: bool) -> None:
        self.pair, self.rows, self._certify = pair, rows, certify
        self._windows = Windows(pair.translator.space)

    def has_inputs(self, timeout: float) -> bool:
        return isinstance(solve([self.pair.domain], Effort(self._windows, timeout)), Found)

    def direction(self, switch: Switch, timeout: float) -> tuple[Direction, Certificate]:
        """The certificate has what proofs there are, and none unless they were asked for."""
        pair, effort = self.pair, Effort(self._windows, timeout, keep=self._certify)
        search = _RegionSearch(pair, self.rows, switch, effort)
        try:
            regions, outcome = search.run()
        except TooLarge as error:
            regions, outcome = search.single_rows(), Open(str(error), ())
        direction = Direction(
            old=pair.old.classes[switch[0]],
            new=pair.new.classes[pair.in_new[switch[1]]],
            regions=tuple(regions),
            complete=isinstance(outcome, list),
            reason=outcome.reason if isinstance(outcome, Open) and not regions else None,
        )
        if self.rows:
            boxes = segments(pair.first.features, self.rows.data.values, self.rows.mask(switch))
            described = msgspec.structs.replace(direction, segments=tuple(Segment(where=box) for box in boxes))
            direction = self.rows.counted(switch, described)
        by_region: dict[int, tuple[Proof, ...]] = {}
        for number, region in enumerate(regions if self._certify else ()):
            with suppress(TooLarge):
                closed = solve(pair.exceptions_in(switch, region.where), effort.lasting(CERTIFYING_SECONDS))
                by_region |= {number: proofs} if (proofs := _proofs(closed)) else {}
        return direction, Certificate.of(proofs=_proofs(outcome), regions=by_region)


def _proofs(outcome: Found | list[Closed] | Open) -> tuple[Proof, ...]:
    if isinstance(outcome, list) and all(part.complete for part in outcome):
        return tuple(part.proof for part in outcome)
    return ()


class _RegionSearch:
    """For boxes in which every input changes from one class to another."""

    def __init__(self, pair: ModelPair, rows: ChangedRows | None, switch: Switch, effort: Effort) -> None:
        self._pair, self._rows, self._switch, self._effort = pair, rows, switch, effort

    def run(self) -> tuple[list[ChangedRegion], Found | list[Closed] | Open]:
        """The regions, and the outcome of the search for a change outside them."""
        pair, effort = self._pair, self._effort
        certain, briefly = pair.changes(self._switch, certain=True), replace(effort, steps=FURTHER_STEPS)
        regions = sorted(self._around_rows(certain), key=lambda region: -(region.rows or 0))[:MAX_REGIONS]

        def beyond(*, certain: bool) -> list[Query]:
            return pair.changes(self._switch, [region.where for region in regions], certain=certain)

        outcome = solve(beyond(certain=True), replace(briefly) if regions else effort)
        while isinstance(outcome, Found) and len(regions) < MAX_REGIONS:
            regions.append(self._region(_answering(certain, outcome.cell) or outcome))
            outcome = solve(beyond(certain=True), replace(briefly))
        if isinstance(outcome, list) and (pair.old.is_rounded or pair.new.is_rounded):
            outcome = solve(beyond(certain=False), effort)
            outcome = Open(ROUNDING_REASON, ()) if isinstance(outcome, Found) else outcome
        if not isinstance(outcome, list):  # further regions hold few rows, and are mostly neighbours of the first
            regions = regions[:FEW_REGIONS]
            regions = [self._counted(shortened(region.where, region.example), region.example) for region in regions]
        return regions or self.single_rows(), outcome

    def single_rows(self) -> list[ChangedRegion]:
        """A region that is just one row, if any changes beyond doubt."""
        pair, rows = self._pair, self._seeds()
        is_sure = [model.possible_classes(rows).sum(axis=1) == 1 for model in (pair.old, pair.new)]
        space, points = (
            pair.translator.space,
            [decode_point(pair.old.features, row) for row in rows[is_sure[0] & is_sure[1]][:1]],
        )
        return [self._counted(where_of(space, space.cell_of(point), pair.domain.inputs[0]), point) for point in points]

    def _seeds(self) -> np.ndarray:
        """The rows that change. Those of which both models are surest come first, as they have most room."""
        pair = self._pair
        if self._rows is None:
            return np.zeros((0, len(pair.old.features)))
        rows = self._rows.data.values[self._rows.mask(self._switch)]
        rows = rows[pair.bound.admitted(rows)]
        leads = [model.rule.margins(model.class_scores(rows)).max(axis=1) for model in (pair.old, pair.new)]
        ranks = [lead.argsort(kind="stable").argsort() for lead in leads]
        return rows[np.argsort(-np.minimum(*ranks), kind="stable")]

    def _around_rows(self, queries: list[Query]) -> Iterator[ChangedRegion]:
        old, rows, lonely = self._pair.old, self._seeds(), 0
        for _ in range(SEED_ROWS):
            if not len(rows) or self._effort.exhausted or lonely == FEW_REGIONS:
                return
            left = np.arange(len(rows)) > 0
            if found := _answering(queries, self._pair.translator.space.cell_of(decode_point(old.features, rows[0]))):
                yield (region := self._region(found))
                left &= ~old.inside(region.where, rows)
                lonely += region.rows == 1
            rows = rows[left]

    def _region(self, found: Found) -> ChangedRegion:
        pair, query, effort = self._pair, found.query, self._effort
        otherwise = pair.exceptions(self._switch)

        def changes_throughout(cell: Cell) -> bool:
            inside = [query.inside(cell) for query in otherwise]
            return isinstance(solve(inside, replace(effort, steps=GROWTH_STEPS, keep=False)), list)

        cell = grown(found, effort, changes_throughout) or {name: found.cell[name] for name in query.free}
        (example,) = query.points(round_point(found, cell, effort.windows))
        if not pair.replays(self._switch, example):
            raise InternalError(f"a changed decision does not replay: {example}")
        return self._counted(where_of(query.space, cell, query.inputs[0]), example)

    def _counted(self, where: Where, example: Point) -> ChangedRegion:
        region = ChangedRegion(where=where, example=example)
        return self._rows.in_region(region) if self._rows else region


def _answering(queries: list[Query], point: Cell) -> Found | None:
    return next((Found(query, point) for query in queries if query.answered_by(point)), None)
