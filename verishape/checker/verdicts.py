"""Whether one recorded verdict follows from its evidence: a proof, a counterexample, or the rows that were counted."""

from collections.abc import Sequence
from typing import assert_never

import numpy as np
from msgspec.structs import replace

from verishape.checker.certificates import StoredEvidence
from verishape.checker.proofs import NoEvidence, Proof, Rejected, check_proof
from verishape.claims.counts import (
    needs_unseen_rows,
    robust_reason,
    robust_rows,
    robust_verdict,
    robustness,
    tally,
    tally_on_holdout,
)
from verishape.claims.queries import Query
from verishape.claims.translator import Translator
from verishape.geometry import Where
from verishape.model import Model, decode_point
from verishape.model.validation import validate_condition
from verishape.result import Counterexample, PropertyResult, Result, Verdict
from verishape.result.verdicts import RowVerdict
from verishape.spec import BoundSpec, Claim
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
from verishape.spec.replay import refutes, speaks_of


class VerdictChecker:
    def __init__(self, bound: BoundSpec, result: Result, evidence: StoredEvidence) -> None:
        self.bound, self.evidence, self.translator = bound, evidence, Translator(bound)
        self._first_revision = result.run.revision == 0  # whose records say less
        self._has_holdout = result.inputs.holdout_rows is not None
        self._rows_withheld = result.audit is not None and result.audit.rows_withheld

    def check(self, claim: Claim, entry: PropertyResult) -> str:
        """Says how the verdict was confirmed, or raises `Rejected`."""
        stated = claim.first_statement if self._first_revision else claim.statement
        require((entry.kind, entry.claim) == (claim.KIND, stated), "the recorded claim is not the spec's")
        has_margin = claim.HAS_MARGIN and entry.verdict == Verdict.PROVED
        require(not entry.margin or (has_margin and entry.margin > 0), "it can have no margin")
        require(claim.NEEDS_DATA or not (entry.counts or entry.robustness), "it can have no counts")
        if entry.counterexample:
            require(entry.verdict == Verdict.REFUTED or claim.NEEDS_DATA, "it has a counterexample")
            self._replay(claim, entry.counterexample)
        if entry.verdict == Verdict.UNKNOWN and (self._rows_withheld or not entry.counts):
            return "nothing is claimed"
        match claim:
            case ClassClaim() | ScoreClaim() | MonotoneClaim() | InvariantClaim():
                return self._universal(claim, entry)
            case RobustClaim():
                return self._robust(claim, entry)
            case CoveredClaim() | RateClaim():
                return self._counted(claim, entry)
            case _:
                assert_never(claim)

    def _universal(self, claim: UniversalClaim, entry: PropertyResult) -> str:
        if entry.verdict == Verdict.REFUTED:
            if self._rows_withheld and (entry.found_by_test or (entry.affected_rows and not entry.counterexample)):
                raise NoEvidence("its counterexample may be made from a data row, so the folder leaves it out")
            require(entry.counterexample is not None, "it has no counterexample")
            return "the counterexample replays"
        certificate = self.evidence.certificate(claim)
        if entry.verdict == Verdict.VACUOUS:
            check_all(self.translator.subjects(claim), certificate.proofs)
            return "there is no such input"
        require(entry.verdict == Verdict.PROVED, f"a {claim.KIND} property cannot be {entry.verdict}")
        require(speaks_of(self.bound, claim, certificate.witness), "the witness is not in its region")
        check_all(self.translator.violations(claim, margin=entry.margin or 0.0), certificate.proofs)
        return "the proof holds"

    def _replay(self, claim: Claim, counterexample: Counterexample) -> None:
        points, regions, model = counterexample.points, counterexample.regions, self.bound.model
        require(refutes(self.bound, claim, points), "the counterexample does not replay")
        require(_outputs_fit(model, counterexample), "the model gives the counterexample another class or score")
        if not regions:
            return
        if len(regions) != len(points) or not isinstance(claim, UniversalClaim):
            raise Rejected("the failing region does not fit the counterexample")
        features = {feature.name: feature for feature in model.features}
        for name, condition in (side for region in regions for side in region.items()):
            validate_condition(name, condition, features)
        orders = [regions, regions[::-1]] if claim.SYMMETRIC else [regions]
        shown = any(self._fails_throughout(claim, boxes) for boxes in orders)
        require(shown, "the failing region is not shown to fail throughout")

    def _fails_throughout(self, claim: UniversalClaim, boxes: Sequence[Where]) -> bool:
        cell = self.translator.subjects(claim)[0].cell_of(boxes)
        return any(query.answered_in(boxes) for query in self.translator.violations(claim, certain=True, within=cell))

    def _counted(self, claim: CountClaim, entry: PropertyResult) -> str:
        if self._has_holdout and needs_unseen_rows(claim):
            found = tally_on_holdout(self.bound, claim, self.evidence.holdout)
        else:
            found = tally(self.bound, claim, self.evidence.data)
        require((found.verdict, found.counts) == (entry.verdict, entry.counts), "the rows give other counts")
        if self._first_revision:  # later reasons may say more, at their end
            require(found.reason.startswith(entry.reason or "?"), "its reason does not say what the rows do")
        else:
            require(entry == replace(entry, **found._asdict()), "its reason, or what it leaves out, is not as counted")
        return "the held-out rows give the same counts" if found.on_holdout else "the rows give the same counts"

    def _robust(self, claim: RobustClaim, entry: PropertyResult) -> str:
        rows, model, certificate = self.evidence.data, self.bound.model, self.evidence.certificate(claim)
        (in_region, unlabelled), verdicts = robust_rows(self.bound, claim, rows), []
        require(unlabelled == entry.unlabelled_rows, "it leaves out another number of rows")
        classes = model.decide(rows.values).tolist() if model.classes else [0] * len(rows)
        for index in in_region.tolist():
            row, number = decode_point(model.features, rows.values[index]), rows.number(index)
            if not self.bound.admits(row):
                verdicts.append(RowVerdict(number, "outside"))
            elif index in certificate.rows:
                check_all(self.translator.violations_around(claim, row, classes[index]), certificate.rows[index])
                verdicts.append(RowVerdict(number, "certified"))
            elif index in certificate.neighbours:
                require(
                    refutes(self.bound, claim, [row, certificate.neighbours[index]]), f"row {number} is not refuted"
                )
                verdicts.append(RowVerdict(number, "refuted"))
            else:
                verdicts.append(RowVerdict(number, "unknown"))
        found = robustness(model, rows.take(in_region), verdicts)
        if self._first_revision:
            found = replace(found, right=None)
        same = (found, robust_verdict(claim.prop, found)) == (entry.robustness, entry.verdict)
        require(same, "the rows' verdicts are not those recorded")
        reason, counts_in_words = entry.reason or "", robust_reason(found)
        fits = reason.startswith(counts_in_words) if found.unknown else reason == counts_in_words  # then comes why
        require(fits, "its reason does not say what the rows do")
        return "each row's verdict holds"


def _outputs_fit(model: Model, example: Counterexample) -> bool:
    """Scores may differ by their rounding error, from one machine to another."""
    if not (example.predictions or example.scores):
        return True
    rows = model.encode(list(example.points))
    recorded = np.array([-np.inf if score is None else score for score in example.scores])
    predictions = model.predict(list(example.points)).tolist() if model.classes else list(example.scores)
    if list(example.predictions) != predictions or len(recorded) != len(rows):
        return False
    scores, errors = model.scores(rows), model.expert_scores(rows).errors.max(axis=1, initial=0.0)
    with np.errstate(all="ignore"):
        return not (np.isfinite(scores) & (np.abs(recorded - scores) > 2 * errors)).any()


def check_all(queries: Sequence[Query], proofs: Sequence[Proof]) -> None:
    require(len(queries) == len(proofs), f"it needs {len(queries)} proofs, not {len(proofs)}")
    for query, proof in zip(queries, proofs, strict=True):
        check_proof(query, proof)


def require(condition: bool, otherwise: str) -> None:
    if not condition:
        raise Rejected(otherwise)
