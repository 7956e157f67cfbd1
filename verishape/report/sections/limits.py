"""What the verdicts assume, and what was not checked."""

from collections.abc import Iterator

from verishape.model import Feature
from verishape.numeric.short import number_text
from verishape.report.blocks import (
    Block,
    Phrase,
    Words,
    bullets,
    code,
    heading,
    paragraph,
    quiet,
    sentence,
    strong,
    table,
)
from verishape.report.requirements import badge, requirements, waiver_term
from verishape.result import Result, Verdict
from verishape.spec import BoundSpec, Limits


def limit_blocks(result: Result, bound: BoundSpec) -> Iterator[Block]:
    document = bound.spec.document
    yield heading("What was not checked")
    yield bullets(_unchecked(result, bound))
    if result.warnings:
        yield heading("Warnings")
        yield bullets(map(sentence, result.warnings))
    if exceptions := list(_exceptions(result)):
        yield heading("Waivers and lowered severities")
        yield table(["ID", "Verdict", "Exception", "Reason"], exceptions)
    yield heading("Assumptions")
    if document.assume:
        yield paragraph(
            "The spec takes these to be true of every real input. They are the envelope within which the proofs hold, "
            "and each makes them cover less: they say nothing where one is false. ",
            code("verishape predict --spec"),
            " tells which inputs break one.",
        )
        yield bullets(map(code, document.assume))
    else:
        yield paragraph("The spec assumes nothing beyond its domain.")
    if document.define:
        yield heading("Definitions")
        yield bullets(code(f"{name} = {text}") for name, text in document.define.items())
    yield heading("Domain")
    yield paragraph("The proofs speak of these values and no others.")
    rows = [_domain_row(bound, feature) for feature in bound.model.features]
    yield table(["Feature", "Values", "May be missing", "Seen in training"], rows)


def _unchecked(result: Result, bound: BoundSpec) -> Iterator[str]:
    entries, tables = result.properties or (), result.audit.tables if result.audit else ()
    named = {
        "Left out of this run": result.skipped,
        "Neither proved nor refuted": [entry.id for entry in entries if entry.verdict == Verdict.UNKNOWN],
        "Speaking of no input": [entry.id for entry in entries if entry.verdict == Verdict.VACUOUS],
        "Resting on the solver, with no certificate": [entry.id for entry in entries if entry.evidence == "solver"],
        "Not tested": [each.entry.id for each in requirements(result) if each.test and each.test.outcome == "not_run"],
    }
    yield from (f"{lead}: {', '.join(ids)}." for lead, ids in named.items() if ids)
    if result.coverage:
        yield from map(sentence, result.coverage.notes)
    else:
        yield "Whether any data backs the model: no table was given."
    if not any(each.role == "holdout" and (each.performance or each.residuals) for each in tables):
        yield "How the model does on held-out data: no labelled table of it was given."
    yield "Inputs outside the domain or the assumptions below. Whoever deploys the model must keep them away from it."
    yield "Whether the spec says all that matters, and whether each formal claim means what its requirement says."
    yield "Whether the data is correct, and like what the model will meet."
    if bound.model.is_rounded:
        yield "The original library's code. The proofs allow for its rounding, within the bound in the model's notes."
    yield "Whatever prepares the model's inputs or acts on its decisions, and any other implementation of the model."


def _exceptions(result: Result) -> Iterator[list[Words]]:
    for requirement in requirements(result):
        entry = requirement.entry
        lead: list[Words] = [strong(entry.id, link=requirement.anchor), badge(entry.verdict)]
        if waiver := entry.waiver:
            yield [*lead, Phrase(waiver_term(waiver), "bad" if waiver.expired else "plain"), waiver.reason]
        if entry.severity == "warning":
            yield [*lead, "severity warning", ""]


def _domain_row(bound: BoundSpec, feature: Feature) -> list[Words]:
    limits = bound.spec.document.domain.get(feature.name, Limits())
    seen = bound.model.training.features.get(feature.name) if bound.model.training else None
    trained = [_range(seen.min, seen.max)] if seen and seen.min is not None else []
    trained += [f"{seen.missing:,} missing"] if seen and seen.missing else []
    name: Words = feature.name if feature.name in bound.model.used_features else [feature.name, quiet(" (not used)")]
    return [name, _values(bound, feature, limits), "yes" if limits.missing else "no", ", ".join(trained)]


def _values(bound: BoundSpec, feature: Feature, limits: Limits) -> str:
    allowed = bound.domain[feature.name]
    if feature.categories is None:
        return (
            " ".join(filter(None, [_range(allowed.ge, allowed.le), limits.unit])) + ", whole numbers" * limits.integer
        )
    order = [category for category in bound.orders.get(feature.name, ()) if allowed.holds(category)]
    others = [category for category in feature.categories if allowed.holds(category) and category not in order]
    return "; ".join(filter(None, [" < ".join(order), ", ".join(others)]))


def _range(low: float | None, high: float | None) -> str:
    if low is None:
        return "any" if high is None else f"at most {number_text(high)}"
    return f"at least {number_text(low)}" if high is None else f"{number_text(low)} to {number_text(high)}"
