"""What a table's rows add to a failure: how many of them it affects, and a counterexample that is made from one."""

from contextlib import suppress
from dataclasses import replace
from functools import partial
from typing import Any

import numpy as np

from verishape.affected.sweep import CELLS_A_ROW, Standing, Sweep, Swept, rows_spoken_of
from verishape.claims.quantities import TooLarge
from verishape.claims.queries import Query
from verishape.claims.translator import Translator
from verishape.geometry import Point
from verishape.model import Rows, decode_point
from verishape.prove import counterexamples
from verishape.prove.effort import Effort
from verishape.prove.findings import Finding
from verishape.prove.least_change import LeastChange, Variant
from verishape.prove.outcomes import ROUNDING_REASON, Found, Open
from verishape.prove.plausibility import PlausibleInputs
from verishape.prove.properties import confirm
from verishape.prove.solving import solve_for_certain
from verishape.prove.windows import Windows
from verishape.result import Counterexample, Verdict
from verishape.result.verdicts import Affected, Reach
from verishape.spec.kinds import UniversalClaim
from verishape.spec.replay import refutes

ROWS_TRIED, ROWS_COMPARED = 2000, 4  # for a claim that the prover left open; for the clearest counterexample
ROWS_PROVED, STEPS_A_ROW = 5000, 1000  # of those that the sweep leaves open
SECONDS_FOR_REACH = 10


class RealRows:
    def __init__(self, translator: Translator, claim: UniversalClaim, data: Rows, effort: Effort) -> None:
        self._translator, self._claim, self._data, self._effort = translator, claim, data, effort
        self._bound, self._model, self._sweep = translator.bound, translator.model, Sweep(translator, claim)

    def added_to(self, finding: Finding, plausible: PlausibleInputs, *, show_rows: bool) -> Finding:
        """A refuted finding with its counts. An undecided one is refuted, if a quick look shows a row that does it."""
        if finding.verdict not in (Verdict.REFUTED, Verdict.UNKNOWN):
            return finding
        places = np.flatnonzero(rows_spoken_of(self._bound, self._claim, self._data.values))
        if finding.verdict == Verdict.UNKNOWN:
            tried = self._sweep.run(self._data.values[places[:ROWS_TRIED]], self._out_of_time, CELLS_A_ROW[:1])
            if Standing.AFFECTED not in tried.standings:
                return finding
        standings, partners = self._decided(self._data.values[places])
        hits = standings == Standing.AFFECTED
        undecided = int((~hits & (standings != Standing.CLEAR)).sum())
        details: dict[str, Any] = {"affected": Affected(rows=int(hits.sum()), of=len(places), undecided=undecided)}
        known: Counterexample | None = finding.details.get("counterexample")
        if hits.any():
            details |= {"affected_rows": tuple(map(self._data.number, places[hits].tolist())), "reach": "rows"}
            variant: Variant | None = self._clearest(places[hits], partners[hits])
        elif known:
            start, variant = self._model.encode(list(known.points)), None
            if plausible.are_known:
                variant, reach = self._among_plausible(plausible.translator, start)
                details |= {"reach": reach, "envelope": plausible.lines if reach == "outside" else ()}
            anywhere = self._search(self._sweep)
            variant = anywhere.with_fewest_changes(variant, anywhere.nearest_to_a_row(start))
        else:
            return finding
        if variant and (show_rows or not known):
            details["counterexample"] = self._presented(variant)
        earlier = finding.details if known else {}
        return replace(finding, verdict=Verdict.REFUTED, evidence="counterexample", details=earlier | details)

    def _out_of_time(self) -> bool:
        return self._effort.exhausted

    def _search(self, sweep: Sweep) -> LeastChange:
        return LeastChange(sweep, self._data.values, self._out_of_time)

    def _among_plausible(self, fenced: Translator, start: np.ndarray) -> tuple[Variant | None, Reach | None]:
        """A plausible counterexample near a row, or else what the prover can say of plausible inputs."""
        search = self._search(Sweep(fenced, self._claim))
        if variant := search.nearest_to_a_row(start):
            return variant, "plausible"
        seconds = min(self._effort.seconds_left / 2, SECONDS_FOR_REACH)
        effort = replace(self._effort, windows=Windows(fenced.space), deadline=self._effort.clock.now() + seconds)
        try:
            queries, outcome = solve_for_certain(partial(fenced.violations, self._claim), effort)
        except TooLarge:
            return None, None
        if isinstance(outcome, Found):
            return search.nearest_to_a_row(self._model.encode(list(outcome.query.points(outcome.cell)))), "plausible"
        if isinstance(outcome, Open):
            return None, None
        confirm(queries, outcome)
        return None, "outside"

    def _decided(self, rows: np.ndarray) -> Swept:
        """The sweep works in doubles, so that it leaves ties open. The prover decides those."""
        standings, partners = swept = self._sweep.run(rows, self._out_of_time)
        known: dict[bytes, tuple[Standing, np.ndarray]] = {}
        with suppress(TooLarge):
            for index in np.flatnonzero(standings == Standing.OPEN):
                if (key := rows[index].tobytes()) not in known and len(known) < ROWS_PROVED and not self._out_of_time():
                    known[key] = self._proved(rows[index])
                standings[index], partners[index] = known.get(key, (Standing.OPEN, rows[index]))
        return swept

    def _proved(self, row: np.ndarray) -> tuple[Standing, np.ndarray]:
        """A row's standing, and its partner."""
        point = decode_point(self._model.features, row)
        outcome = solve_for_certain(partial(self._queries_with, point), replace(self._effort, steps=STEPS_A_ROW))[1]
        if isinstance(outcome, Found):
            others = [other for other in outcome.query.points(outcome.cell) if other != point]
            return Standing.AFFECTED, self._model.encode(others or [point])[0]
        if isinstance(outcome, Open):
            return Standing.ROUNDING if outcome.reason == ROUNDING_REASON else Standing.OPEN, row
        return Standing.CLEAR, row

    def _queries_with(self, row: Point, *, certain: bool = False) -> list[Query]:
        """Queries for violations of which the row is an input."""
        space, claim = self._translator.space, self._claim
        cells = [space.cell_of(row)]
        if claim.varied and claim.second_in_region:
            cells.append({space.twin(name) if name in claim.varied else name: span for name, span in cells[0].items()})
        return [query for cell in cells for query in self._translator.violations(claim, certain=certain, within=cell)]

    def _clearest(self, places: np.ndarray, partners: np.ndarray) -> Variant:
        """Of the rows that break the claim by most, the one that needs the least change to do so."""
        rows, demand = self._data.values[places], self._claim.demand
        scores = np.stack([self._model.class_scores(each) for each in (rows, partners)], axis=1)
        with np.errstate(all="ignore"):
            excess = np.fmax(demand.excess(scores), demand.excess(scores[:, ::-1]))
        best = np.argsort(-excess, kind="stable")[:ROWS_COMPARED]
        variants = [Variant(int(places[each]), rows[each], partners[each]) for each in best]
        return self._search(self._sweep).nearest_partner(variants)

    def _presented(self, variant: Variant) -> Counterexample:
        bound, claim, model = self._bound, self._claim, self._model
        inputs = [variant.own, variant.partner] if claim.varied else [variant.own]
        points = [decode_point(model.features, each) for each in inputs]
        place = int(not refutes(bound, claim, points))
        points = points[::-1] if place else points
        regions = counterexamples.regions_around(self._translator, claim, points, self._effort)
        origin = counterexamples.origin_of(model, self._data, variant.row, points, place)
        return counterexamples.replayed(bound, claim, points, self._data, regions=regions, origin=origin)
