"""What was audited, with what, and how to check or repeat it."""

from collections.abc import Iterator

from verishape.model import Model
from verishape.model.wording import counted, printable
from verishape.report.blocks import Block, Command, Words, code, details, heading, paragraph, sentence, table
from verishape.report.requirements import badge
from verishape.result import Result, Verdict
from verishape.spec.kinds import KINDS

_MEANINGS = {
    Verdict.PROVED: "True of every input that the domain, the assumptions and the claim allow, and there is one.",
    Verdict.MET: "True of the data given. It is no proof about other inputs.",
    Verdict.REFUTED: "False, as a counterexample or the counts show.",
    Verdict.UNKNOWN: "Neither proved nor refuted. It does not pass.",
    Verdict.VACUOUS: "There is no input that the claim speaks of. It does not pass.",
}


def digests(result: Result) -> Block:
    rows: list[list[Words]] = [
        ["Model", "model.json", code(result.inputs.model)],
        ["Spec", "spec.toml", code(result.inputs.spec)],
    ]
    rows += [[f"{file.role.capitalize()}, as given", file.name, code(file.digest)] for file in result.run.given_files]
    for each in result.audit.tables if result.audit else ():
        role, name = "Held-out data" if each.role == "holdout" else "Data", each.name if each.digest else "(in memory)"
        rows.append([role, name, code(each.digest or each.values_digest or "")])
    return table(["Input", "File", "SHA-256"], rows)


def provenance_blocks(result: Result, model: Model) -> Iterator[Block]:
    tables, run = result.audit.tables if result.audit else (), result.run
    yield digests(result)
    yield details(
        [
            ("Date", [run.date]),
            ("Versions", [", ".join(f"{name} {version}" for name, version in run.versions.items())]),
            ("Tables", [sentence(f"{t.name}: {'; '.join(t.reading) or counted(t.rows, 'row')}") for t in tables]),
            ("Data rows", [_rows_note(result, model)] if tables else []),
        ]
    )
    yield heading("Re-check the proofs")
    yield paragraph("In the audit's folder, wherever it has been copied. This uses no solver.")
    yield Command("verishape check .")
    if run.command:
        yield heading("Repeat the audit")
        yield paragraph(
            f"In the audit's folder{', with a copy of each table in it' * bool(tables)}. With the same versions, "
            "only the times differ, unless a time limit is reached or a waiver has expired."
        )
        yield Command(printable(run.command))
    yield heading("What the verdicts mean")
    yield table(["", ""], [[badge(verdict), text] for verdict, text in _MEANINGS.items()])


def _rows_note(result: Result, model: Model) -> str:
    about_rows = any(KINDS[entry.kind].NEEDS_DATA for entry in result)
    if not (result.audit and result.audit.rows_withheld):
        table_note = ", and hold each table that a verdict was counted on" * about_rows
        return f"This report and the audit's files show values of data rows{table_note}. --no-rows leaves them out."
    note = "Left out of every file, with the inputs made from them. Counts, ranges and the edges of gaps remain."
    if about_rows:
        note += " To confirm the counts of rows, give verishape check the tables."
    if any(term.noun == "kernel" for terms in model.terms for term in terms):
        note += " The centres of the kernels in model.json may be values of training rows."
    return note
