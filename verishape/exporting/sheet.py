"""The one page that goes with exported code: its interface, what it takes, what is proved and what is trusted."""

import jinja2

from verishape.code_checker import Costs, ProvedCode
from verishape.exporting.record import ExportRecord
from verishape.exporting.target import Target
from verishape.model.describe import size_text
from verishape.model.wording import label_text, listed
from verishape.report.blocks import paragraph
from verishape.report.gate import headline, synopsis
from verishape.report.markdown import comment
from verishape.result import Result, Verdict

VERDICTS_SHOWN = 12
BYTES_PER_OPERATION = 6  # of Thumb-2 code at -Os, as measured by benchmarks/export/sizes.py


def gate_sentence(target: Target, result: Result | None) -> str:
    if result is None:
        return "The spec has no property to prove." if target.bound else "There is no spec, so no property is proved."
    return f"{headline(result)[0]}. {synopsis(result)}"


def estimated_flash(costs: Costs) -> int:
    """Bytes of code and tables, to two digits."""
    return int(float(f"{BYTES_PER_OPERATION * costs.written_operations + costs.table_bytes:.2g}"))


def sheet_markdown(target: Target, record: ExportRecord, code: ProvedCode, result: Result | None, vectors: int) -> str:
    environment = jinja2.Environment(
        loader=jinja2.PackageLoader("verishape.exporting"),
        undefined=jinja2.StrictUndefined,
        trim_blocks=True,
        keep_trailing_newline=True,
    )
    environment.filters["text"] = lambda text: comment([paragraph(str(text))]).strip()
    environment.filters["count"] = "{:,}".format
    worst_first = sorted([] if result is None else result, key=lambda entry: -list(Verdict).index(entry.verdict))
    return environment.get_template("sheet.md.j2").render(
        target=target,
        record=record,
        code=code,
        size=size_text(target.model),
        inputs=listed(list(target.model.positions)),
        classes=listed([f"{index} for {label_text(label)}" for index, label in enumerate(target.model.classes)]),
        flash=estimated_flash(code.costs),
        gate=gate_sentence(target, result),
        verdicts=worst_first[:VERDICTS_SHOWN],
        more_verdicts=len(worst_first[VERDICTS_SHOWN:]),
        vectors=vectors,
    )
