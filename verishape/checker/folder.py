"""Whether each verdict recorded in a proofs folder stands."""

from collections.abc import Sequence
from dataclasses import dataclass
from datetime import date
from functools import cached_property
from pathlib import Path

import numpy as np

from verishape.checker.certificates import Certificate, certificate_path, load_certificate, load_stored_rows
from verishape.checker.proofs import NoEvidence, Proof, Rejected, check_proof
from verishape.claims.counts import robust_verdict, robustness, tally
from verishape.claims.queries import Query
from verishape.claims.translator import Translator, Unprepared
from verishape.errors import InputError
from verishape.files import PathLike
from verishape.model import Model, Rows, decode_point, load_model
from verishape.model.validation import validate_condition
from verishape.result import Counterexample, PropertyResult, Verdict
from verishape.result.gate import gate_of
from verishape.result.record import load_as_saved
from verishape.result.verdicts import RowVerdict
from verishape.spec import BoundSpec, Claim, bind
from verishape.spec.replay import refutes, speaks_of
from verishape.spec.schema import DATA_KINDS
from verishape.spec.statement import statement


@dataclass(frozen=True)
class Checked:
    id: str | None  # None for the record as a whole
    verdict: Verdict | None  # None also for a property that the run left out
    stands: bool
    detail: str
    evidence_absent: bool = False


def check_folder(path: PathLike) -> list[Checked]:
    folder = Path(path)
    if not folder.is_dir():
        raise InputError(f"{path}: this is no folder. Make one with 'verishape verify --proofs' or 'verishape audit'.")
    result = load_as_saved(folder / "result.json")
    bound = bind(folder / "spec.toml", load_model(folder / "model.json"))
    entries, claims = result.properties or (), {claim.id: claim for claim in bound.claims}
    if (result.inputs.model, result.inputs.spec) != (bound.model.digest, bound.spec.digest):
        return [Checked(None, None, False, "the result is about another model or spec than the folder holds")]
    if not entries or sorted([*(entry.id for entry in entries), *result.skipped]) != sorted(claims):
        return [Checked(None, None, False, "the result does not give one verdict for each property of the spec")]
    if result.verdict != Verdict.worst(entry.verdict for entry in entries):
        return [Checked(None, None, False, "the overall verdict is not the worst of the properties'")]
    checker, checked = _Checker(bound, folder, result.inputs.rows), []
    for entry in entries:
        try:
            checked.append(Checked(entry.id, entry.verdict, True, checker.check(claims[entry.id], entry)))
        except (Rejected, InputError, Unprepared) as error:
            checked.append(Checked(entry.id, entry.verdict, False, str(error), isinstance(error, NoEvidence)))
    if all(entry.stands for entry in checked) and result.saved_exit_status not in (None, result.exit_status):
        checked.append(Checked(None, None, False, "the recorded exit status does not follow from the verdicts"))
    return [
        *checked,
        *(Checked(id, None, True, "it was left out of the run, and has no verdict") for id in result.skipped),
    ]


class _Checker:
    def __init__(self, bound: BoundSpec, folder: Path, row_count: int | None) -> None:
        self.bound, self.folder, self.translator = bound, folder, Translator(bound)
        self._row_count = row_count

    def check(self, claim: Claim, entry: PropertyResult) -> str:
        """Says how the verdict was confirmed, or raises `Rejected`."""
        kind = claim.prop.kind
        stated = (kind, statement(claim.prop), claim.prop.text)
        _require((entry.kind, entry.claim, entry.text) == stated, "the recorded claim is not the spec's")
        gates = {gate_of(claim.prop, entry.verdict, day) for day in (date.min, date.max)}  # a waiver may have expired
        _require(entry.gate in gates, "the gate does not follow from the verdict")
        _require(not entry.margin or kind == "class", "it can have no margin")
        if entry.counterexample:
            _require(entry.verdict == Verdict.REFUTED or kind == "robust", "it has a counterexample")
            self._replay(claim, entry.counterexample)
        if entry.verdict == Verdict.UNKNOWN:
            return "nothing is claimed"
        if kind in DATA_KINDS:
            return self._robust(claim, entry) if kind == "robust" else self._counted(claim, entry)
        if entry.verdict == Verdict.REFUTED:
            _require(entry.counterexample is not None, "it has no counterexample")
            return "the counterexample replays"
        certificate = self._certificate(claim)
        if entry.verdict == Verdict.VACUOUS:
            _check_all(self.translator.subjects(claim), certificate.proofs)
            return "there is no such input"
        _require(entry.verdict == Verdict.PROVED, f"a {kind} property cannot be {entry.verdict}")
        _require(speaks_of(self.bound, claim, certificate.witness), "the witness is not in its region")
        _check_all(self.translator.violations(claim, margin=entry.margin or 0.0), certificate.proofs)
        return "the proof holds"

    def _replay(self, claim: Claim, counterexample: Counterexample) -> None:
        points, regions, model = counterexample.points, counterexample.regions, self.bound.model
        _require(refutes(self.bound, claim, points), "the counterexample does not replay")
        _require(_outputs_fit(model, counterexample), "the model gives the counterexample another class or score")
        if not regions:
            return
        fits = len(regions) == len(points) and claim.prop.kind != "robust"
        _require(fits, "the failing region does not fit the counterexample")
        features = {feature.name: feature for feature in model.features}
        for name, condition in (side for region in regions for side in region.items()):
            validate_condition(name, condition, features)
        cell = self.translator.subjects(claim)[0].cell_of(regions)
        queries = self.translator.violations(claim, certain=True, within=cell)
        shown = any(query.answered_in(regions) for query in queries)
        _require(shown, "the failing region is not shown to fail throughout")

    def _counted(self, claim: Claim, entry: PropertyResult) -> str:
        found = tally(self.bound, claim, self._rows)
        _require((found.verdict, found.counts) == (entry.verdict, entry.counts), "the rows give other counts")
        return "the rows give the same counts"

    def _robust(self, claim: Claim, entry: PropertyResult) -> str:
        rows, model, certificate = self._rows, self.bound.model, self._certificate(claim)
        verdicts = []
        for index in np.flatnonzero(self.bound.meeting(claim.region, rows.values)).tolist():
            row, number = decode_point(model.features, rows.values[index]), rows.number(index)
            if not self.bound.admits(row):
                verdicts.append(RowVerdict(number, "outside"))
            elif index in certificate.rows:
                other = 1 - int(model.fires(rows.values[[index]])[0])
                around = self.translator.neighbourhood(claim, row)
                _check_all(self.translator.decisions(around, other), certificate.rows[index])
                verdicts.append(RowVerdict(number, "certified"))
            elif index in certificate.neighbours:
                _require(
                    refutes(self.bound, claim, [row, certificate.neighbours[index]]), f"row {number} is not refuted"
                )
                verdicts.append(RowVerdict(number, "refuted"))
            else:
                verdicts.append(RowVerdict(number, "unknown"))
        found = robustness(verdicts)
        same = (found, robust_verdict(claim.prop, found)) == (entry.robustness, entry.verdict)
        _require(same, "the rows' verdicts are not those recorded")
        return "each row's verdict holds"

    def _certificate(self, claim: Claim) -> Certificate:
        path = certificate_path(self.folder, claim.index)
        if not path.is_file():
            raise NoEvidence("the folder holds no certificate for it")
        return load_certificate(path)

    @cached_property
    def _rows(self) -> Rows:
        if not (self.folder / "rows.json").is_file():
            raise NoEvidence("it rests on data rows, which the folder leaves out")
        rows = load_stored_rows(self.bound.model, self.folder / "rows.json")
        _require(len(rows) == self._row_count, "the folder does not hold as many rows as were judged")
        return rows


def _outputs_fit(model: Model, example: Counterexample) -> bool:
    """Scores may differ by their rounding error, from one machine to another."""
    if not (example.predictions or example.scores):
        return True
    rows = model.encode(list(example.points))
    recorded = np.array([-np.inf if score is None else score for score in example.scores])
    if list(example.predictions) != model.predict(list(example.points)).tolist() or len(recorded) != len(rows):
        return False
    scores, errors = model.scores(rows), model.scorer.expert_scores(rows)[1].max(axis=1)
    with np.errstate(all="ignore"):
        return not (np.isfinite(scores) & (np.abs(recorded - scores) > 2 * errors)).any()


def _check_all(queries: Sequence[Query], proofs: Sequence[Proof]) -> None:
    _require(len(queries) == len(proofs), f"it needs {len(queries)} proofs, not {len(proofs)}")
    for query, proof in zip(queries, proofs, strict=True):
        check_proof(query, proof)


def _require(condition: bool, otherwise: str) -> None:
    if not condition:
        raise Rejected(otherwise)
