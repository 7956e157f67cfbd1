"""What else in a result needs a reader's attention than the requirements that do not pass."""

from collections.abc import Iterator
from dataclasses import dataclass

from verishape.model.wording import counted, listed
from verishape.report.blocks import TONES, Tone, sentence
from verishape.report.gate import NOTHING_CHECKED, is_or_are
from verishape.report.requirements import Requirement, requirements
from verishape.report.sections.coverage import finding_sentence
from verishape.report.sections.performance import drift_subject, notable_drift
from verishape.result import Result
from verishape.result.audit import Audit
from verishape.result.coverage import Coverage

SHOWN_GAPS = 3


@dataclass(frozen=True)
class Alert:
    tone: Tone
    label: str
    subject: str
    text: str
    anchor: str | None = None
    advice: str = ""

    @property
    def is_about_data(self) -> bool:
        return self.label in ("no data", "data disagrees", "held-out rows", "drift", "risky gap")


def alerts(result: Result) -> list[Alert]:
    """The most pressing first."""
    found = []
    if result.properties == ():
        found.append(Alert("warn", "not checked", "Spec", NOTHING_CHECKED))
    if result.skipped:
        found.append(Alert("warn", "not checked", ", ".join(result.skipped), "Left out of this run.", "limits"))
    found += [alert for requirement in requirements(result) for alert in _of_backing(requirement)]
    found += _of_drift(result.audit) if result.audit else []
    found += _of_coverage(result.coverage) if result.coverage else []
    found += [Alert("warn", "warning", "Scope", sentence(text), "limits") for text in result.warnings]
    found += [Alert("neutral", "left out", "Table", f"{text}.", "provenance") for text in result.inputs.left_out]
    return sorted(found, key=lambda alert: TONES.index(alert.tone))


def _of_drift(audit: Audit) -> Iterator[Alert]:
    if (holdout := audit.table("holdout")) and (drifted := notable_drift(holdout.drift)):
        text = f"The held-out rows differ from the data in {listed(list(map(drift_subject, drifted)))}."
        advice = "Find out which of them is like future inputs."
        if all(each.feature is None for each in drifted):
            advice = "No single feature does, so the model may be overfitted: trust its held-out figures alone."
        yield Alert("warn", "drift", "Holdout", text, "performance", advice)


def _of_backing(requirement: Requirement) -> Iterator[Alert]:
    entry, support, anchor = requirement.entry, requirement.support, requirement.anchor
    if support and support.flag == "proved, but no data":
        text, advice = "Proved of the model, but no data row lies in its region.", "It rests on your premise alone."
        yield Alert("warn", "no data", entry.id, text, anchor, advice)
    elif support and support.flag:
        rows = f"{support.contradicting:,} of the {counted(support.rows, 'row')} in its region contradict it"
        detail = rows if support.contradicting else support.note or "the labels disagree"
        advice = "Find out whether the labels or the requirement are wrong."
        yield Alert("warn", "data disagrees", entry.id, sentence(f"Proved of the model, but {detail}"), anchor, advice)
    if (rate := requirement.held_out) and entry.verdict.passes and not rate.verdict.passes:
        text = sentence(f"Met on the data, but {rate.verdict} on the held-out rows: {rate.reason}")
        yield Alert("warn", "held-out rows", entry.id, text, anchor, "Give it a confidence, and they decide it.")
    for text in entry.warnings:
        yield Alert("warn", "warning", entry.id, sentence(text), anchor)
    if entry.verdict.passes and entry.evidence == "solver":
        text = "Its proof rests on the solver: verishape check cannot re-check it."
        yield Alert("neutral", "no certificate", entry.id, text, anchor)
    if entry.verdict.passes and entry.waiver:
        yield Alert("neutral", "unused waiver", entry.id, "It holds, so its waiver can be removed.", anchor)


def _of_coverage(coverage: Coverage) -> Iterator[Alert]:
    tone: Tone = "bad" if coverage.fails_gate else "warn"
    numbered = enumerate(coverage.by_finding(), 1)
    risks = [(number, finding, gaps) for number, (finding, gaps) in numbered if gaps[0].is_open]
    for place, (number, finding, gaps) in enumerate(risks[:SHOWN_GAPS]):
        advice = "" if place else "Collect rows there, write a requirement for it, or rule it out with assume."
        yield Alert(tone, "risky gap", f"Finding {number}", finding_sentence(finding, gaps), "coverage", advice)
    if more := len(risks[SHOWN_GAPS:]):
        yield Alert(tone, "risky gap", "Gaps", f"{counted(more, 'more finding')} {is_or_are(more)} risky.", "coverage")
