"""Whether each verdict recorded in a proofs folder stands."""

from dataclasses import dataclass
from datetime import date
from pathlib import Path

from verishape.checker.certificates import StoredEvidence
from verishape.checker.proofs import NoEvidence, Rejected
from verishape.checker.verdicts import VerdictChecker, require
from verishape.claims.translator import Unprepared
from verishape.errors import InputError
from verishape.files import PathLike
from verishape.model import load_model
from verishape.result import Verdict
from verishape.result.gate import gate_of
from verishape.result.record import load_as_saved
from verishape.spec import bind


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
    checker, checked = VerdictChecker(bound, result, StoredEvidence(folder, bound.model, result.inputs)), []
    for entry in entries:
        try:
            prop = claims[entry.id].prop
            require(entry.text == prop.text, "the recorded text is not the spec's")
            gates = {gate_of(prop, entry.verdict, day) for day in (date.min, date.max)}  # a waiver may have expired
            require(entry.gate in gates, "the gate does not follow from the verdict")
            checked.append(Checked(entry.id, entry.verdict, True, checker.check(claims[entry.id], entry)))
        except (Rejected, InputError, Unprepared) as error:
            checked.append(Checked(entry.id, entry.verdict, False, str(error), isinstance(error, NoEvidence)))
    if all(entry.stands for entry in checked) and result.saved_exit_status not in (None, result.exit_status):
        checked.append(Checked(None, None, False, "the recorded exit status does not follow from the verdicts"))
    return [
        *checked,
        *(Checked(id, None, True, "it was left out of the run, and has no verdict") for id in result.skipped),
    ]
