"""How well the model does on each labelled table."""

from collections.abc import Iterator

from verishape.model.wording import counted, label_text
from verishape.report.blocks import Block, Words, heading, paragraph, quiet, strong, table
from verishape.result import Result
from verishape.result.audit import Audit, AuditedTable, Estimate, Performance
from verishape.result.coverage import class_text


def _estimate(estimate: Estimate | None, style: str = ".1%") -> Words:
    if estimate is None:
        return quiet("undefined")
    if estimate.low is None or estimate.high is None:
        return f"{estimate.value:{style}}"
    return [f"{estimate.value:{style}} ", quiet(f"({estimate.low:{style}} to {estimate.high:{style}})")]


def _measured(audit: Audit) -> list[tuple[AuditedTable, Performance]]:
    """The tables with labels, a holdout first."""
    tables = sorted(audit.tables, key=lambda each: each.role != "holdout")
    return [(each, each.performance) for each in tables if each.performance]


def performance_at_a_glance(result: Result) -> Iterator[str]:
    """A model can meet every requirement and still be of no use."""
    for source, performance in _measured(result.audit)[:1] if result.audit else ():
        figures = {"accuracy": performance.accuracy}
        figures |= {f"recall of {class_text(each.label)}": each.recall for each in performance.classes if each.recall}
        rows = counted(source.rows, "held-out row" if source.role == "holdout" else "data row")
        listed = ", ".join(f"{name} {figure.value:.1%}" for name, figure in figures.items())
        caution = "" if source.role == "holdout" else " These are not held out, so new rows may fare worse."
        yield f"On the {rows}: {listed}.{caution}"


def performance_blocks(audit: Audit) -> Iterator[Block]:
    if not _measured(audit):
        yield paragraph(
            "No table with labels was given, so performance was not measured. --target names a label column."
        )
        return
    for source, performance in _measured(audit):
        role = "Held-out data" if source.role == "holdout" else "Data"
        yield heading(f"{role}: {source.name}, {counted(source.rows, 'row')}")
        if source.role == "data":
            yield paragraph("If the model was trained on these rows, the figures overstate how it does on new ones.")
        elif source.repeated_rows:
            yield paragraph(f"Rows that equal a data row in every feature: {source.repeated_rows:,}.")
        yield from _tables(performance)
    yield paragraph(
        quiet(
            f"In brackets: {performance.confidence:.0%} confidence intervals, which take the rows as independent draws "
            "from the inputs that the model will meet. Shares have Clopper and Pearson's exact interval, and balanced "
            "accuracy combines those of the two recalls. The AUC's interval uses DeLong's variance."
        )
    )


def _tables(performance: Performance) -> Iterator[Block]:
    overall = [_estimate(performance.accuracy), _estimate(performance.balanced_accuracy)]
    yield table([">Accuracy", ">Balanced accuracy", ">AUC"], [[*overall, _estimate(performance.auc, ".3f")]])
    rows: list[list[Words]] = [
        [
            strong(label_text(each.label)),
            *(f"{count:,}" for count in (each.rows, each.correct, each.rows - each.correct)),
            _estimate(each.recall),
            _estimate(each.precision),
        ]
        for each in performance.classes
    ]
    yield table(["Label", ">Rows", ">Right", ">Wrong", ">Recall", ">Precision"], rows)
