"""The pieces of a verification that can run apart: a property, or some rows of one."""

import threading
from dataclasses import dataclass
from functools import cached_property, lru_cache
from typing import Any

import msgspec
import numpy as np

from verishape.claims.counts import Tally, needs_unseen_rows, tally, tally_on_holdout
from verishape.claims.translator import Translator, Unprepared
from verishape.model import Model, Rows
from verishape.prove import clock, opinions, properties, robustness
from verishape.prove.findings import Finding
from verishape.prove.picks import Picker
from verishape.prove.solving import Effort, Engine
from verishape.result import Verdict
from verishape.spec import BoundSpec, Claim, Spec, bind
from verishape.spec.kinds import CountClaim

DEFAULT_TIMEOUT = 60.0
SMALL_MODEL = 100  # boxes, up to which multipliers are always kept, so that each proof can be re-checked at once


@dataclass(frozen=True)
class Settings:
    timeout: float | None = None
    engine: Engine = "auto"
    certificates: bool = False
    smtlib: bool = False
    second_opinion: bool = False


class Workbench(threading.local):
    """A model as the prover has prepared it. Each thread has its own, as the search writes to it."""

    def __init__(self, bound: BoundSpec) -> None:
        self.bound, self.translator = bound, Translator(bound)
        self.picker = Picker(self.translator.space)


class Job:
    """What all tasks of a verification share. It reaches a worker as the text of the model and the spec."""

    def __init__(self, bench: Workbench, data: Rows | None, settings: Settings, holdout: Rows | None = None) -> None:
        self._bench, self.bound, self.data, self.settings = bench, bench.bound, data, settings
        self.holdout = holdout

    def __reduce__(self) -> tuple[Any, ...]:
        return _rebuilt, (self._model_text, self.bound.spec.to_toml(), self.data, self.settings, self.holdout)

    @cached_property
    def _model_text(self) -> str:
        return self.bound.given_model.to_json()

    def timeout(self, claim: Claim) -> float:
        return claim.prop.timeout or self.settings.timeout or DEFAULT_TIMEOUT

    def run(self, index: int, rows: np.ndarray | None) -> Finding:
        """Given `rows`, the finding has only their outcomes."""
        claim, start, setup = self.bound.claims[index], clock.now(), clock.setup_seconds()
        try:
            finding = self._decide(claim, rows)
        except (MemoryError, OverflowError, RecursionError, Unprepared) as error:
            finding = Finding.unknown(f"it is too large to decide ({type(error).__name__})")
        except Exception as error:  # the other properties go on, and the run ends as verishape's own fault
            finding = Finding.unknown(f"fault in verishape: {error}")
            finding.fault = error
        finding.seconds, finding.setup_seconds = clock.now() - start, clock.setup_seconds() - setup
        return finding

    def _decide(self, claim: Claim, rows: np.ndarray | None) -> Finding:
        if not isinstance(claim, CountClaim) and _is_beyond_the_prover(self.bound, claim):
            return Finding.unknown("the prover does not handle this form")
        if not claim.NEEDS_DATA:
            finding = properties.decide(self._bench.translator, claim, self._effort(claim), self.data)
            self._consult(claim, finding)
            return finding
        if self.holdout is not None and isinstance(claim, CountClaim) and needs_unseen_rows(claim):
            return _counted(tally_on_holdout(self.bound, claim, self.holdout))
        if self.data is None:
            return Finding.unknown("it is judged on data rows: give a table with --data")
        if not isinstance(claim, CountClaim):
            assert rows is not None
            outcomes = robustness.decide_rows(
                self._bench.translator, claim, self.data.values[rows], self._effort(claim)
            )
            return Finding(Verdict.UNKNOWN, row_outcomes=dict(zip(rows.tolist(), outcomes, strict=True)))
        return _counted(tally(self.bound, claim, self.data))

    def _consult(self, claim: Claim, finding: Finding) -> None:
        if not (self.settings.smtlib or self.settings.second_opinion):
            return
        translator = self._bench.translator
        queries = translator.subjects(claim) if finding.verdict == Verdict.VACUOUS else translator.violations(claim)
        if self.settings.smtlib:
            effort = self._effort(claim)
            finding.queries = [opinions.smtlib(query, effort) for query in queries]
        if self.settings.second_opinion and finding.verdict in (Verdict.PROVED, Verdict.VACUOUS):
            finding.details["second_opinion"] = opinions.second_opinion(queries, self._effort(claim))

    def _effort(self, claim: Claim) -> Effort:
        keep = self.settings.certificates or sum(len(e.boxes) for e in self.bound.model.experts) <= SMALL_MODEL
        deadline = clock.now() + min(self.timeout(claim), 1e9)
        return Effort(self._bench.picker, deadline, self.settings.engine, keep=keep)


def _counted(found: Tally) -> Finding:
    details = found._asdict()
    return Finding(details.pop("verdict"), "data" if found.counts else "none", details)


def _rebuilt(model: str, spec: str, data: Rows | None, settings: Settings, holdout: Rows | None) -> Job:
    return Job(_workbench(model, spec), data, settings, holdout)


@lru_cache(maxsize=1)  # a worker's tasks mostly come from one verification
def _workbench(model: str, spec: str) -> Workbench:
    return Workbench(bind(Spec.from_toml(spec), msgspec.json.decode(model, type=Model)))


def _is_beyond_the_prover(bound: BoundSpec, claim: Claim) -> bool:
    prop = claim.prop
    later = (prop.never, prop.of, prop.tolerance, prop.band, prop.label)
    shares = any(isinstance(size, str) for size in prop.radius.values())
    keys: object = prop.order or prop.within or prop.on == "probability" or isinstance(prop.predict, tuple) or shares
    keys = keys or (prop.kind == "class" and prop.radius) or (prop.kind != "monotone" and prop.on == "score")
    model = bound.model
    form = len(model.classes) != 2 or model.cutoff or model.formulas or any(expert.linear for expert in model.experts)
    return bool(keys or form or any(key is not None for key in later))
