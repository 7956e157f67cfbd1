"""traceability.csv: a line for each requirement, for a spreadsheet or a tool that manages requirements."""

from verishape.files import csv_text, inert_in_spreadsheets
from verishape.model.wording import printable
from verishape.report.requirements import requirements
from verishape.result import Result
from verishape.spec import Spec


def traceability_csv(result: Result, spec: Spec) -> str:
    """With a column for each tag. A requirement that the run left out has a line too."""
    judged = {each.entry.id: each for each in requirements(result)}
    tag_names = list(dict.fromkeys(name for prop in spec.properties for name in prop.tags))
    outcomes = ["verdict", "gate", "evidence", "evidence_file", "claim"]
    lines = [["id", "requirement", *(f"tag:{name}" for name in tag_names), *outcomes, "model_sha256", "spec_sha256"]]
    for prop in spec.properties:
        words, outcome = prop.text or "", ["not checked", "", "none", "", ""]
        if each := judged.get(prop.id):
            entry, words = each.entry, each.words
            outcome = [entry.verdict, each.gate, entry.evidence, " ".join(each.evidence_files), entry.claim]
        tags = [prop.tags.get(name, "") for name in tag_names]
        lines.append([prop.id, " ".join(words.split()), *tags, *outcome, result.inputs.model, result.inputs.spec])
    return csv_text([inert_in_spreadsheets(printable(cell)) for cell in line] for line in lines)
