"""The test of one property: which cases its kind speaks of, and the record of what they showed."""

import math
from collections.abc import Sequence
from typing import NamedTuple, assert_never

import numpy as np

from verishape.falsify.cases import Cases, Neighbours, Pairs, Readings, RisingPairs
from verishape.falsify.comparison import disagreement
from verishape.falsify.predictor import Copy, Predictor
from verishape.falsify.region import Region
from verishape.falsify.sampling import Sampler, nearest_rows
from verishape.falsify.search import CaseSearch
from verishape.falsify.violations import Violations, points_of
from verishape.falsify.without_data import DataExtent
from verishape.model import Rows
from verishape.prove.counterexamples import replayed
from verishape.result import Counterexample, Verdict
from verishape.result.gate import gate_of, waiver_status
from verishape.result.outputs import recorded
from verishape.result.tests import TestOutcome, TestResult
from verishape.spec.demands import Classes, Transitions
from verishape.spec.kinds import (
    Claim,
    ClassClaim,
    CoveredClaim,
    InputClaim,
    InvariantClaim,
    MonotoneClaim,
    RateClaim,
    RobustClaim,
    ScoreClaim,
    UniversalClaim,
)

SURVEY_SHARE = 0.1  # of the budget: how many cases sample the region, and for a copy also the boundary in it


class _SearchEnd(NamedTuple):
    outcome: TestOutcome
    failures: Sequence[np.ndarray] = ()  # the encoded inputs of each case that fails; the first is shrunk
    reason: str | None = None


def cases_of(sampler: Sampler, claim: UniversalClaim, rng: np.random.Generator) -> Cases:
    """The inputs, or the pairs, that a claim speaks of."""
    region = Region(sampler, claim.region, rng)
    match claim:
        case ClassClaim():
            return Readings(region, claim.radius) if claim.radius else Cases(region)
        case ScoreClaim():
            return Cases(region)
        case MonotoneClaim():
            return RisingPairs(region, claim.feature)
        case InvariantClaim():
            return Pairs(region, claim.varied, claim.within)
        case _:
            assert_never(claim)


class PropertyTest:
    def __init__(self, sampler: Sampler, claim: Claim, copy: Copy | None, seed: int, max_inputs: int) -> None:
        self._sampler, self._claim, self._seed, self._max_inputs = sampler, claim, seed, max_inputs
        self._bound, self._predictor = sampler.bound, Predictor(sampler.bound.given_model, copy)
        self._survey = math.ceil(max_inputs * SURVEY_SHARE)
        self._rng = np.random.default_rng([seed, *claim.id.encode()])  # the same whichever others are run

    def run(self, data: Rows | None, extent: DataExtent | None) -> tuple[TestResult, Sequence[np.ndarray]]:
        """The record, and the encoded inputs of each case that was found to fail."""
        prop, copy = self._claim.prop, self._predictor.copy
        outcome, failures, reason = self._search(data)
        found = failures[0] if outcome == "falsified" and failures else None
        difference = None
        if copy and outcome != "not_run":
            region = Region(self._sampler, self._claim.region, self._rng)
            difference = disagreement(region, self._predictor, self._survey)
        counterexample = None if found is None else self._counterexample(found)
        inputs, predictions = self._predictor.record()
        gate = gate_of(prop, Verdict.REFUTED) if outcome == "falsified" else "passed"
        record = TestResult(
            id=prop.id,
            outcome=outcome,
            gate="failed" if difference else gate,
            kind=prop.kind,
            tags=prop.tags,
            claim=self._claim.statement,
            reason=reason,
            inputs=len(inputs),
            seed=int(self._seed),
            tested=copy.name if copy else None,
            counterexample=counterexample,
            without_data=extent.summary(inputs, predictions, found) if extent and len(inputs) else None,
            disagreement=difference,
            waiver=waiver_status(prop),
        )
        return record, failures

    def _search(self, data: Rows | None) -> _SearchEnd:
        match claim := self._claim:
            case CoveredClaim() | RateClaim():
                reason = "it is a count of data rows, which verify makes, and has no inputs to draw"
                return _SearchEnd("not_run", reason=reason)
            case RobustClaim():
                return self._unscored(claim) or self._among_rows(claim, data)
            case ClassClaim() | ScoreClaim() | MonotoneClaim() | InvariantClaim():
                return self._unscored(claim) or self._in_region(claim)
            case _:
                assert_never(claim)

    def _unscored(self, claim: InputClaim) -> _SearchEnd | None:
        if self._predictor.has_scores or isinstance(claim.demand, Classes | Transitions):
            return None
        return _SearchEnd("not_run", reason="it speaks of scores, and the copy was given without a function for them")

    def _in_region(self, claim: UniversalClaim) -> _SearchEnd:
        violations = Violations(self._bound, claim, self._predictor)
        cases = cases_of(self._sampler, claim, self._rng)
        if not len(cases.starts):
            what = "pair of inputs" if claim.varied else "input"
            return _SearchEnd("not_run", reason=f"no {what} could be built in its region, which may be empty")
        case = CaseSearch(cases, violations).failure(self._max_inputs)
        if case is None:
            return _SearchEnd("not_falsified")
        # Even after an early failure, the record should say something of the whole region.
        self._predictor.predictions(np.concatenate(cases.inputs(cases.starts[: self._survey])))
        return _SearchEnd("falsified", [*cases.inputs(case[None])])

    def _among_rows(self, claim: RobustClaim, data: Rows | None) -> _SearchEnd:
        violations = Violations(self._bound, claim, self._predictor)
        if data is None:
            return _SearchEnd("not_run", reason="it speaks of data rows, and none were given")
        counted = self._bound.in_region(claim, data) & (claim.label is None or data.labels == claim.label)
        if not (total := int(counted.sum())):
            return _SearchEnd("not_run", reason="no data row lies in its region")
        rows = data.values[counted & self._bound.admitted(data.values)]
        if self._predictor.copy:  # which reads a float32 feature as one
            rows = nearest_rows(self._sampler.axes, rows)
        neighbours = Neighbours(self._sampler, rows, self._rng, claim.radius)
        search, outside = CaseSearch(neighbours, violations), total - len(rows)
        spare = int((np.arange(total) / total >= claim.prop.min_share).sum())  # rows that may fail
        wanted = max(1, spare + 1 - outside)
        failing = search.failing_rows(neighbours, wanted, self._max_inputs) if len(rows) else neighbours.unmoved
        what = "of another class" if isinstance(claim.demand, Transitions) else "that differs by too much"
        reason = f"{len(failing):,} of {total:,} rows were found to have a neighbour {what}"
        reason += f", and {outside:,} lie outside the domain" if outside else ""
        if len(failing) + outside <= spare:
            return _SearchEnd("not_falsified", [*neighbours.inputs(failing)], reason)
        if len(failing):
            failing[0] = search.shrunk(failing[0])
        return _SearchEnd("falsified", [*neighbours.inputs(failing)], reason)

    def _counterexample(self, inputs: np.ndarray) -> Counterexample:
        model, predictor = self._bound.model, self._predictor
        if not predictor.copy:
            return replayed(self._bound, self._claim, points_of(model, inputs), None)
        predictions, scores = predictor.predictions(inputs).tolist(), []
        if predictor.has_scores:  # with more than two classes, the score shown is that of the class given
            columns = predictions if len(model.classes) > 2 else -1
            scores = predictor.scores(inputs)[range(len(inputs)), columns].tolist()
        return Counterexample(
            points=points_of(model, inputs),
            predictions=tuple(model.classes[given] if model.classes else recorded(given) for given in predictions),
            scores=tuple(score if math.isfinite(score) else None for score in scores),
        )
