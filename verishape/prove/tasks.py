"""The pieces of a verification that can run apart: a property, or some rows of one."""

import math
import threading
import time
from dataclasses import dataclass
from functools import cached_property, lru_cache
from typing import Any, assert_never

import msgspec
import numpy as np

from verishape.claims.counts import NEEDS_LABELS, Tally, needs_unseen_rows, tally, tally_on_holdout
from verishape.claims.quantities import TooLarge
from verishape.claims.translator import Translator
from verishape.model import Model, Rows
from verishape.prove import other_solvers, properties, real_rows, robustness
from verishape.prove.effort import Clock, Effort, Engine
from verishape.prove.findings import Finding
from verishape.prove.outcomes import OUT_OF_TIME
from verishape.prove.plausibility import PlausibleInputs
from verishape.prove.windows import Windows
from verishape.result import Verdict
from verishape.spec import BoundSpec, Claim, Spec, bind
from verishape.spec.kinds import (
    ClassClaim,
    CountClaim,
    CoveredClaim,
    InvariantClaim,
    MonotoneClaim,
    RateClaim,
    RobustClaim,
    ScoreClaim,
    UniversalClaim,
)

DEFAULT_TIMEOUT = 60.0
SECONDS_FOR_ROWS = 1.0  # for a look at the data, even if the budget is spent
NEEDS_DATA = "it is judged on data rows: give a table with --data"
SMALL_MODEL = 100  # boxes, up to which multipliers are always kept, so that each proof can be re-checked at once


@dataclass(frozen=True)
class ProverSettings:
    timeout: float | None = None
    engine: Engine = "auto"
    certificates: bool = False
    smtlib: bool = False
    second_opinion: bool = False
    ends_at: float = math.inf  # of the whole run, in seconds since the epoch, which workers share
    count_rows: bool = True  # whether to find the data rows that a failure affects
    show_rows: bool = True  # whether a counterexample may be made from one
    margins: bool = True  # whether to go on, after proving a class, to prove it with a margin


class PreparedModel(threading.local):
    """A model as the prover has prepared it. Each thread has its own, as the search writes to it."""

    def __init__(self, bound: BoundSpec) -> None:
        self.bound, self.translator = bound, Translator(bound)
        self.windows = Windows(self.translator.space)


class Job:
    """What all tasks of a verification share. It reaches a worker as the text of the model and the spec."""

    def __init__(
        self, prepared: PreparedModel, data: Rows | None, settings: ProverSettings, holdout: Rows | None = None
    ) -> None:
        self._prepared, self.bound, self.data, self.settings = prepared, prepared.bound, data, settings
        self.holdout = holdout

    def __reduce__(self) -> tuple[Any, ...]:
        return _rebuilt, (self._model_text, self.bound.spec.to_toml(), self.data, self.settings, self.holdout)

    @cached_property
    def _plausible(self) -> PlausibleInputs:
        assert self.data is not None
        return PlausibleInputs(self.bound, self.data)

    @cached_property
    def _model_text(self) -> str:
        return self.bound.given_model.to_json()

    def run(self, index: int, rows: np.ndarray | None) -> Finding:
        """Given `rows`, the finding has only their outcomes."""
        claim, clock = self.bound.claims[index], Clock()
        try:
            finding = self._decide(claim, rows, clock)
        except TooLarge as error:
            finding = Finding.unknown(str(error))
        except (MemoryError, OverflowError, RecursionError) as error:
            finding = Finding.unknown(f"it is too large to decide ({type(error).__name__})")
        except Exception as error:  # the other properties go on, and the run ends as verishape's own fault
            finding = Finding.unknown(f"fault in verishape: {error}")
            finding.fault = error
        finding.seconds, finding.setup_seconds = clock.now(), clock.setup_seconds
        return finding

    def with_rows(self, claim: UniversalClaim, finding: Finding, clock: Clock) -> Finding:
        """A finding with what the data rows add to it. That gets what is left of the budget."""
        if self.data is None or not self.settings.count_rows:
            return finding
        effort = self._effort(claim, clock, spent=clock.now()).lasting(SECONDS_FOR_ROWS)
        rows = real_rows.RealRows(self._prepared.translator, claim, self.data, effort)
        return rows.added_to(finding, self._plausible, show_rows=self.settings.show_rows)

    def _decide(self, claim: Claim, rows: np.ndarray | None, clock: Clock) -> Finding:
        if time.time() >= self.settings.ends_at:
            return Finding.unknown(f"{OUT_OF_TIME} for the whole run")
        match claim:
            case ClassClaim() | ScoreClaim() | MonotoneClaim() | InvariantClaim():
                return self.with_rows(claim, self._universal(claim, clock), clock)
            case RobustClaim():
                return self._robust(claim, rows, clock)
            case CoveredClaim() | RateClaim():
                return self._count(claim)
            case _:
                assert_never(claim)

    def _universal(self, claim: UniversalClaim, clock: Clock) -> Finding:
        try:
            translator, effort = self._prepared.translator, self._effort(claim, clock)
            finding = properties.decide(translator, claim, effort, self.data, margins=self.settings.margins)
            self._consult(claim, finding, clock)
        except TooLarge as error:
            return Finding.unknown(str(error))
        return finding

    def _count(self, claim: CountClaim) -> Finding:
        if self.holdout is not None and needs_unseen_rows(claim):
            return _counted(tally_on_holdout(self.bound, claim, self.holdout))
        return Finding.unknown(NEEDS_DATA) if self.data is None else _counted(tally(self.bound, claim, self.data))

    def _robust(self, claim: RobustClaim, rows: np.ndarray | None, clock: Clock) -> Finding:
        if self.data is None:
            return Finding.unknown(NEEDS_DATA)
        if rows is None:
            return Finding.unknown(NEEDS_LABELS)
        effort = self._effort(claim, clock)
        outcomes = robustness.decide_rows(self._prepared.translator, claim, self.data.values[rows], effort)
        return Finding(Verdict.UNKNOWN, row_outcomes=dict(zip(rows.tolist(), outcomes, strict=True)))

    def _consult(self, claim: UniversalClaim, finding: Finding, clock: Clock) -> None:
        if not (self.settings.smtlib or self.settings.second_opinion):
            return
        translator = self._prepared.translator
        queries = translator.subjects(claim) if finding.verdict == Verdict.VACUOUS else translator.violations(claim)
        if self.settings.smtlib:
            effort = self._effort(claim, clock)
            finding.queries = [other_solvers.smtlib(query, effort) for query in queries]
        if self.settings.second_opinion and finding.verdict in (Verdict.PROVED, Verdict.VACUOUS):
            finding.details["second_opinion"] = other_solvers.second_opinion(queries, self._effort(claim, clock))

    def _effort(self, claim: Claim, clock: Clock, *, spent: float = 0.0) -> Effort:
        settings = self.settings
        budget = claim.prop.timeout or settings.timeout or DEFAULT_TIMEOUT
        seconds = min(budget - spent, settings.ends_at - time.time(), 1e9)
        keep = settings.certificates or self.bound.model.size <= SMALL_MODEL
        return Effort(self._prepared.windows, clock.now() + seconds, settings.engine, keep=keep, clock=clock)


def _counted(found: Tally) -> Finding:
    details = found._asdict()
    return Finding(details.pop("verdict"), "data" if found.counts else "none", details)


def _rebuilt(model: str, spec: str, data: Rows | None, settings: ProverSettings, holdout: Rows | None) -> Job:
    return Job(_prepared(model, spec), data, settings, holdout)


@lru_cache(maxsize=1)  # a worker's tasks mostly come from one verification
def _prepared(model: str, spec: str) -> PreparedModel:
    return PreparedModel(bind(Spec.from_toml(spec), msgspec.json.decode(model, type=Model)))
