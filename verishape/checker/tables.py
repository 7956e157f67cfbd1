"""Whether what a record says of its tables is true of the rows that the folder holds, or that the user gives."""

import math
from typing import Any

import msgspec

from verishape.checker.certificates import values_digest
from verishape.checker.folder import ProofFolder
from verishape.checker.proofs import Rejected
from verishape.checker.verdicts import require
from verishape.claims.counts import tally
from verishape.model import Rows
from verishape.result import Result
from verishape.result.audit import AuditedTable, TableRole
from verishape.result.performance import measure
from verishape.spec.kinds import RateClaim

TOLERANCE = 2e-6  # measures are recorded to six places, and the last may differ between machines


def require_same_tables(result: Result) -> None:
    """Raises `Rejected` unless an audit speaks of the very tables that the verdicts were given."""
    roles: list[TableRole] = ["data", "holdout"] if result.run.revision else ["data"]
    for role in roles if result.audit else ():
        table = _audited(result, role)
        same = _recorded(result, role) == ((table.digest, table.rows) if table else (None, None))
        require(same, f"the audit's {role} table is not the one that the verdicts were given")


def accept_table(folder: ProofFolder, role: TableRole, given: Rows) -> str:
    """Confirms that the user's table is the one that was judged, and lets it stand in for rows that were left out."""
    if folder.evidence.holds(role):
        stored = folder.evidence.table(role)
        require(values_digest(stored) == values_digest(given), "its values or labels are not those in the folder")
    else:
        table = _audited(folder.result, role)
        digest = table.digest if table else _recorded(folder.result, role)[0]
        same_values = table is not None and table.values_digest == values_digest(given)
        require(same_values or (digest is not None and digest == given.digest), "its digest is not the recorded one")
        folder.evidence.tables[role] = given
    return f"that {given.name} is the {role} table that was judged"


def check_measures(folder: ProofFolder, table: AuditedTable) -> str:
    rows = folder.evidence.table(table.role)
    require(table.values_digest in (None, values_digest(rows)), f"the {table.role} rows do not have their digest")
    recorded, measured = (msgspec.to_builtins(each) for each in (table.performance, measure(folder.bound.model, rows)))
    require(_is_part_of(recorded, measured), f"the {table.role} rows give another performance")
    for rate in table.rates:
        (claim,) = folder.bound.select([rate.id])
        if not isinstance(claim, RateClaim):
            raise Rejected(f"{rate.id} is no rate")
        found = tally(folder.bound, claim, rows)
        same = found.verdict == rate.verdict and found.reason.startswith(rate.reason)
        require(same, f"the {table.role} rows give {rate.id} another rate")
    return f"the performance on the {table.role} table"


def _is_part_of(recorded: Any, measured: Any) -> bool:
    """An earlier release may have recorded fewer measures."""
    if isinstance(recorded, dict) and isinstance(measured, dict):
        return all(_is_part_of(value, measured.get(key)) for key, value in recorded.items())
    if isinstance(recorded, list | tuple) and isinstance(measured, list | tuple):
        return len(recorded) == len(measured) and all(map(_is_part_of, recorded, measured))
    if isinstance(recorded, float) and isinstance(measured, float):
        return math.isclose(recorded, measured, rel_tol=TOLERANCE * 10, abs_tol=TOLERANCE)
    return recorded == measured


def _audited(result: Result, role: TableRole) -> AuditedTable | None:
    return next((table for table in result.audit.tables if table.role == role), None) if result.audit else None


def _recorded(result: Result, role: TableRole) -> tuple[str | None, int | None]:
    """The digest of a table's file, and its number of rows."""
    inputs = result.inputs
    return (inputs.data, inputs.rows) if role == "data" else (inputs.holdout, inputs.holdout_rows)
