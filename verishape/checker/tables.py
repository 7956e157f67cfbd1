"""Whether what a record says of its tables is true of the rows that the folder holds, or that the user gives."""

from msgspec.structs import replace

from verishape.checker.certificates import stored_rows, values_digest
from verishape.checker.folder import ProofFolder
from verishape.checker.record import agrees
from verishape.checker.verdicts import require
from verishape.claims.counts import rate_tallies
from verishape.model import Rows
from verishape.result import Result
from verishape.result.audit import AuditedTable, TableRole
from verishape.result.drift import measure_drift
from verishape.result.performance import measure, measure_residuals


def require_same_tables(result: Result) -> None:
    """Raises `Rejected` unless an audit speaks of the very tables that the verdicts were given."""
    roles: list[TableRole] = ["data", "holdout"] if result.run.revision else ["data"]
    if result.audit is None:
        return
    for role in roles:
        table = result.audit.table(role)
        same = _recorded(result, role) == ((table.digest, table.rows) if table else (None, None))
        require(same, f"the audit's {role} table is not the one that the verdicts were given")


def accept_table(folder: ProofFolder, role: TableRole, given: Rows) -> str:
    """Confirms that the user's table is the one that was judged, and lets it stand in for rows that were left out."""
    bound, audit = folder.bound, folder.result.audit
    if folder.evidence.holds(role):
        ours, theirs = (replace(stored_rows(bound, rows), numbers=[]) for rows in (folder.evidence.table(role), given))
        require(ours == theirs, "its values or labels are not those in the folder")
    else:
        table, wide = audit.table(role) if audit else None, bound.widened(given) or given
        digest = table.digest if table else _recorded(folder.result, role)[0]
        of_values = table.values_digest if table else folder.result.inputs.data_values if role == "data" else None
        same_values = of_values == values_digest(wide)
        require(same_values or (digest is not None and digest == given.digest), "its digest is not the recorded one")
        folder.evidence.tables[role] = wide
    return f"that {given.name} is the {role} table that was judged"


def check_measures(folder: ProofFolder, table: AuditedTable) -> str:
    model, rows = folder.bound.model, folder.evidence.table(table.role)
    require(table.values_digest in (None, values_digest(rows)), f"the {table.role} rows do not have their digest")
    measured = (measure(model, rows), measure_residuals(model, rows))
    require(agrees((table.performance, table.residuals), measured), f"the {table.role} rows give another performance")
    for rate in table.rates:
        found = rate_tallies(folder.bound, [rate.id], rows).get(rate.id)
        same = found is not None and found.verdict == rate.verdict and found.reason.startswith(rate.reason)
        require(same, f"the {table.role} rows give {rate.id} another rate")
    if not (table.drift and folder.evidence.holds("data")):
        return f"the performance on the {table.role} table"
    require(agrees(table.drift, measure_drift(model, folder.evidence.data, rows)), "the rows give another drift")
    return f"the performance on the {table.role} table, and its drift"


def _recorded(result: Result, role: TableRole) -> tuple[str | None, int | None]:
    """The digest of a table's file, and its number of rows."""
    inputs = result.inputs
    return (inputs.data, inputs.rows) if role == "data" else (inputs.holdout, inputs.holdout_rows)
