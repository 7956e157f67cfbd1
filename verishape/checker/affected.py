"""Whether a failure affects the rows that the record says, and its counterexample is made from the row named."""

from collections.abc import Callable

import numpy as np

from verishape.affected.sweep import Standing, Sweep, rows_spoken_of
from verishape.checker.folder import ProofFolder
from verishape.checker.proofs import Rejected
from verishape.checker.verdicts import require
from verishape.claims.counts import robust_affected
from verishape.claims.translator import Translator
from verishape.model import Model, Rows, decode_point
from verishape.model.wording import counted
from verishape.result import Counterexample, PropertyResult, Verdict
from verishape.spec.kinds import UniversalClaim


def check_affected(folder: ProofFolder, entry: PropertyResult, not_confirmed: Callable[[str], None]) -> str:
    """Says what was confirmed, or raises `Rejected`. The sweep is repeated, and what it leaves open is reported."""
    bound, data, affected, (claim,) = (
        folder.bound,
        folder.evidence.data,
        entry.affected,
        folder.bound.select([entry.id]),
    )
    if entry.verdict != Verdict.REFUTED or affected is None:
        raise Rejected("it can have no affected rows")
    if entry.counterexample:
        _require_origin(bound.model, entry.counterexample, data)
    confirmed = f"which rows the failure of {entry.id} affects"
    if not isinstance(claim, UniversalClaim):
        due = robust_affected(entry.robustness) if entry.robustness else None
        require(due == {key: getattr(entry, key) for key in due or ()}, "its affected rows are not those refuted")
        return confirmed
    rows = data.take(rows_spoken_of(bound, claim, data.values))
    listed = np.isin(np.asarray(rows.numbers), entry.affected_rows)
    adds_up = (affected.rows, affected.rows, affected.of) == (listed.sum(), len(entry.affected_rows), len(rows))
    require(adds_up and (entry.reach == "rows") == listed.any(), "its counts of affected rows do not add up")
    standings = Sweep(Translator(bound), claim).run(rows.values).standings
    require(not (listed & (standings == Standing.CLEAR)).any(), "it lists a row that is not affected")
    missed = int((~listed & (standings == Standing.AFFECTED)).sum())
    require(missed <= affected.undecided <= affected.of - affected.rows, "it leaves out rows that are affected")
    left, rounding = int((standings == Standing.OPEN).sum()), standings == Standing.ROUNDING
    if (listed & rounding).any() or missed + rounding.sum() > affected.undecided:
        left += int(rounding.sum())
    if left:
        not_confirmed(f"whether the failure of {entry.id} affects {counted(left, 'row')} that bounds do not decide")
        return f"{confirmed}, of the other {len(rows) - left:,}"
    return confirmed


def _require_origin(model: Model, example: Counterexample, data: Rows) -> None:
    if (origin := example.origin) is None:
        return
    rows = (decode_point(model.features, data.values[i]) for i in range(len(data)) if data.number(i) == origin.row)
    made = 0 <= origin.place < len(example.points) and example.points[origin.place] | origin.changed in rows
    require(made, "its counterexample is not made from the row that it names")
