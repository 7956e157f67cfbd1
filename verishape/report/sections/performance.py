"""How well the model does on each labelled table, how true its probabilities are, and how the holdout has drifted."""

from collections.abc import Iterator, Sequence

from verishape.model.wording import counted, label_text
from verishape.report.blocks import Block, Phrase, Words, heading, left_out, paragraph, quiet, strong, table
from verishape.result import Result
from verishape.result.audit import Audit, AuditedTable, Drift, Estimate, Performance, ProbabilityBand, Residuals
from verishape.result.coverage import class_text

RECALLS_AT_A_GLANCE, CLASSES_IN_A_MATRIX, DRIFTS_SHOWN = 4, 8, 8
NOTABLE_DRIFT = 0.1  # of the population stability index, by the usual rule of thumb
NOTABLE_MISCALIBRATION = 0.01  # thousands of rows can show a smaller difference, which is no cause for alarm
_METHOD = (
    "In brackets: {:.0%} confidence intervals, which take the rows as independent draws from the inputs that the model "
    "will meet. Shares have Clopper and Pearson's exact interval, and balanced accuracy combines those of the recalls. "
    "The AUC's interval uses DeLong's variance."
)


def performance_at_a_glance(result: Result) -> Iterator[str]:
    """A model can meet every requirement and still be of no use."""
    for source in _measured(result.audit)[:1] if result.audit else ():
        figures = [f"mean absolute error {source.residuals.mean_absolute:.4g}"] if source.residuals else []
        if performance := source.performance:
            recalls = {class_text(each.label): each.recall.value for each in performance.classes if each.recall}
            lowest = sorted(recalls, key=recalls.__getitem__)[:RECALLS_AT_A_GLANCE]
            figures = [f"accuracy {performance.accuracy.value:.1%}"]
            figures += [f"recall of {name} {recall:.1%}" for name, recall in recalls.items() if name in lowest]
        rows = counted(_rows_measured(source), "held-out row" if source.role == "holdout" else "data row")
        rows += " with a label" if _rows_measured(source) < source.rows else ""
        caution = "" if source.role == "holdout" else " These are not held out, so new rows may fare worse."
        yield f"On the {rows}: {', '.join(figures)}.{caution}"


def performance_blocks(audit: Audit) -> Iterator[Block]:
    measured = _measured(audit)
    if not measured:
        yield paragraph("No table with labels was given, so nothing was measured. --target names a label column.")
    for source in measured:
        role = "Held-out data" if source.role == "holdout" else "Data"
        yield heading(f"{role}: {f'{source.name}, ' if source.digest else ''}{counted(source.rows, 'row')}")
        if source.role == "data":
            yield paragraph("If the model was trained on these rows, the figures overstate how it does on new ones.")
        elif source.repeated_rows:
            yield paragraph(f"Rows that equal a data row in every feature: {source.repeated_rows:,}.")
        if unlabelled := source.rows - _rows_measured(source):
            yield paragraph(f"Left out for want of a label: {counted(unlabelled, 'row')}.")
        yield from _class_tables(source.performance) if source.performance else []
        yield from [_residual_table(source.residuals)] if source.residuals else []
    if measured and (performance := measured[0].performance):
        yield paragraph(quiet(_METHOD.format(performance.confidence)))
        yield from _calibration(measured)
    if (holdout := audit.table("holdout")) and holdout.drift:
        yield from _drift(holdout.drift)


def notable_drift(drift: Sequence[Drift]) -> list[Drift]:
    return [each for each in drift if each.beyond_chance and each.index >= NOTABLE_DRIFT]


def drift_subject(drift: Drift) -> str:
    return "the model's output" if drift.feature is None else drift.feature


def _measured(audit: Audit) -> list[AuditedTable]:
    """The tables with labels, a holdout first."""
    tables = sorted(audit.tables, key=lambda each: each.role != "holdout")
    return [each for each in tables if each.performance or each.residuals]


def _rows_measured(source: AuditedTable) -> int:
    if source.performance:
        return sum(each.rows for each in source.performance.classes)
    return source.residuals.rows if source.residuals else 0


def _estimate(estimate: Estimate | None, style: str = ".1%") -> Words:
    if estimate is None:
        return quiet("undefined")
    if estimate.low is None or estimate.high is None:
        return f"{estimate.value:{style}}"
    return [f"{estimate.value:{style}} ", quiet(f"({estimate.low:{style}} to {estimate.high:{style}})")]


def _class_tables(performance: Performance) -> Iterator[Block]:
    classes = performance.classes
    overall = [_estimate(performance.accuracy), _estimate(performance.balanced_accuracy)]
    auc = _estimate(performance.auc, ".3f") if len(classes) == 2 else ""
    yield table([">Accuracy", ">Balanced accuracy", ">AUC"], [[*overall, auc]])
    rows: list[list[Words]] = [
        [
            strong(label_text(each.label)),
            *(f"{count:,}" for count in (each.rows, each.correct, each.rows - each.correct)),
            _estimate(each.recall),
            _estimate(each.precision),
        ]
        for each in classes
    ]
    yield table(["Label", ">Rows", ">Right", ">Wrong", ">Recall", ">Precision"], rows)
    if 2 < len(classes) <= CLASSES_IN_A_MATRIX:
        rows = [[strong(label_text(each.label)), *(f"{count:,}" for count in each.given)] for each in classes]
        yield table(["Label", *(f">Given {label_text(each.label)}" for each in classes)], rows)


def _residual_table(found: Residuals) -> Block:
    figures = [found.mean_absolute, found.root_mean_square, found.largest, found.mean, found.r2]
    head = [">Mean absolute error", ">Root mean square error", ">Largest error", ">Mean error", ">R\u00b2"]
    return table(head, [["" if figure is None else f"{figure:.4g}" for figure in figures]])


def _calibration(measured: Sequence[AuditedTable]) -> Iterator[Block]:
    """On the held-out rows alone, as training fits the probabilities to its own."""
    source, performance = measured[0], measured[0].performance
    if source.role != "holdout" or not performance or not (found := performance.reliability):
        return
    classes = performance.classes
    event = f"the label is {label_text(classes[1].label)}" if len(classes) == 2 else "the class given is right"
    trained = [each.performance.reliability for each in measured[1:] if each.performance]
    before = "".join(f", against {each.brier:.4f} on the data" for each in trained if each)
    yield heading("Calibration on the held-out rows")
    yield paragraph(
        f"The model's probability that {event}, beside how often that is so. "
        f"The Brier score, where 0 is perfect, is {found.brier:.4f}{before}."
    )
    yield table(["Probability", ">Rows", ">Predicted", ">Observed", ""], map(_band, found.bands))


def _band(band: ProbabilityBand) -> list[Words]:
    too_high, too_low = band.predicted > (band.observed.high or 1), band.predicted < (band.observed.low or 0)
    matters = (too_high or too_low) and abs(band.predicted - band.observed.value) >= NOTABLE_MISCALIBRATION
    remark = Phrase("too high" if too_high else "too low", "warn") if matters else ""
    span = f"{band.start:.0%} to {band.end:.0%}"
    return [span, f"{band.rows:,}", f"{band.predicted:.1%}", _estimate(band.observed), remark]


def _drift(drift: Sequence[Drift]) -> Iterator[Block]:
    notable = notable_drift(drift)
    shown = [each for place, each in enumerate(drift) if place < DRIFTS_SHOWN or each in notable]
    yield heading("Drift from the data to the held-out rows")
    yield paragraph(
        f"{'Some columns have' if notable else 'No column has'} drifted: that takes a population stability index of "
        f"{NOTABLE_DRIFT} or more, and a difference that chance does not explain. New values lie beyond the data's "
        "range, or are categories or missing values that it lacks."
    )
    rows: list[list[Words]] = [
        [
            drift_subject(each),
            f"{each.index:.3f}",
            f"{each.new_values:,}",
            Phrase("drifted", "warn")
            if each in notable
            else quiet("slight" if each.beyond_chance else "within chance"),
        ]
        for each in shown
    ]
    yield from (table(["Column", ">Stability index", ">New values", ""], rows), *left_out(len(drift) - len(shown)))
