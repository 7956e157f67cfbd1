"""Whether each verdict in a folder of proofs stands, and the gate with them."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from pathlib import Path

from verishape.checker.certificates import StoredEvidence
from verishape.checker.proofs import NoEvidence, Rejected
from verishape.checker.record import require_gate, require_outputs, require_terms_of_spec, require_whole_record
from verishape.checker.verdicts import VerdictChecker
from verishape.claims.quantities import TooLarge
from verishape.errors import InputError
from verishape.files import PathLike
from verishape.model import load_model
from verishape.model.wording import printable
from verishape.result import PropertyResult, Verdict
from verishape.result.record import load_as_saved
from verishape.spec import bind


@dataclass(frozen=True)
class Checked:
    """How one check went."""

    id: str | None  # of a property, or a file's name; None for the record as a whole
    verdict: Verdict | None  # of a property, unless the run left it out
    stands: bool
    detail: str
    evidence_absent: bool = False  # whether there was nothing to check; if it fails, then not for being false

    @property
    def word(self) -> str:
        if self.evidence_absent:
            return "unchecked"
        return "stands" if self.stands else "REJECTED"

    @property
    def text(self) -> str:
        subject = f"{self.id} ({self.verdict})" if self.verdict else self.id
        return printable(f"{subject}: {self.detail}" if subject else self.detail)


def attempt(check: Callable[[], str | None], id: str | None = None, verdict: Verdict | None = None) -> Checked:
    """The outcome of a check that says what it confirmed, or raises."""
    try:
        return Checked(id, verdict, True, check() or "")
    except (Rejected, InputError, TooLarge) as error:
        return Checked(id, verdict, False, str(error), isinstance(error, NoEvidence))


class ProofFolder:
    """A folder that `verify --proofs` or `audit` wrote, read but not yet trusted."""

    def __init__(self, path: PathLike) -> None:
        self.path = Path(path)
        if not self.path.is_dir():
            raise InputError(f"{path}: this is no folder. Make one with 'verishape verify --proofs' or 'audit'.")
        self.result = load_as_saved(self.path / "result.json")
        self.bound = bind(self.path / "spec.toml", load_model(self.path / "model.json"))
        self.evidence = StoredEvidence(self.path, self.bound.model, self.result.inputs)

    def check(self) -> list[Checked]:
        """An entry for each property, and one for the record as a whole if that fails."""
        bound, result = self.bound, self.result
        if not (whole := attempt(partial(require_whole_record, bound, result))).stands:
            return [whole]
        checker, claims = VerdictChecker(bound, result, self.evidence), {claim.id: claim for claim in bound.claims}

        def check_entry(entry: PropertyResult) -> str:
            require_terms_of_spec(bound, claims[entry.id], entry, result)
            how = checker.check(claims[entry.id], entry)
            require_outputs(bound, entry)
            return how

        checked = [attempt(partial(check_entry, entry), entry.id, entry.verdict) for entry in result]
        if all(entry.stands or entry.evidence_absent for entry in checked):
            gate = attempt(partial(require_gate, bound, result))
            checked += [] if gate.stands else [gate]
        why = "it was left out of the run, and has no verdict"
        return checked + [Checked(id, None, True, why, evidence_absent=True) for id in result.skipped]


def check_folder(path: PathLike) -> list[Checked]:
    """The checks of the verdicts alone. `verishape.check` adds those of the other files."""
    return ProofFolder(path).check()
