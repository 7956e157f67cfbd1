"""SARIF 2.1.0: a rule for each requirement, and a result at the spec's line for each that does not pass."""

import hashlib
import json
import re
from collections.abc import Iterator
from typing import Any
from urllib.parse import quote

from verishape.report.blocks import tidy
from verishape.report.failures import gap_lines, requirement_lines
from verishape.report.findings import NOTHING_CHECKED, gaps_check, requirements
from verishape.result import Result
from verishape.result.verdicts import Gate
from verishape.spec import Spec

SCHEMA = "https://docs.oasis-open.org/sarif/sarif/v2.1.0/errata01/os/schemas/sarif-schema-2.1.0.json"
LONGEST_DESCRIPTION = 500  # GitHub takes 1,024 characters, and escaping may double them
_LEVELS: dict[Gate, str] = {"failed": "error", "undecided": "error", "advisory": "warning", "waived": "note"}
Json = dict[str, Any]


def sarif_json(result: Result, spec: Spec) -> str:
    checks = list(_checks(result, spec))
    results = [
        {"ruleId": rule["id"], "ruleIndex": index, **found} for index, (rule, found) in enumerate(checks) if found
    ]
    driver = {
        "name": "verishape",
        "version": result.run.versions.get("verishape"),
        "rules": [rule for rule, _ in checks],
    }
    invocation = {"executionSuccessful": True, "exitCode": result.exit_status}
    run = {"tool": {"driver": driver}, "invocations": [invocation], "results": results}
    return json.dumps({"$schema": SCHEMA, "version": "2.1.0", "runs": [run]}, indent=1, ensure_ascii=False) + "\n"


def _checks(result: Result, spec: Spec) -> Iterator[tuple[Json, Json | None]]:
    """Each rule with its result. What passes has none, as GitHub shows every result as an alert."""
    uri = quote(result.run.spec_file or "spec.toml")
    for each in requirements(result):
        entry, found = each.entry, None
        if each.gate != "passed":
            found = _result(entry.id, _LEVELS[each.gate], requirement_lines(each), uri, entry.line)
            if each.gate == "waived" and entry.waiver:
                reason = f"{entry.waiver.reason} (until {entry.waiver.expires})"
                found["suppressions"] = [{"kind": "inSource", "status": "accepted", "justification": tidy(reason)}]
        yield _rule(entry.id, each.words, entry.claim, entry.severity), found
    if result.properties == ():
        rule = _rule("spec", "The spec has a property.", "A gate that checks nothing does not pass.", "error")
        yield rule, _result("spec", "error", [NOTHING_CHECKED], uri, 1)
    if (coverage := result.coverage) and coverage.gated:
        name, line = gaps_check(result), spec.line(("coverage", "fail_on_risky_gaps"))
        rule = _rule(
            name, "The data has no risky gap.", "Every risky gap in the data is accepted in the spec.", "error"
        )
        yield rule, _result(name, "error", gap_lines(coverage), uri, line) if coverage.fails_gate else None


def _rule(name: str, words: str, claim: str, level: str) -> Json:
    return {
        "id": name,
        "shortDescription": _message([tidy(words)[:LONGEST_DESCRIPTION]]),
        "fullDescription": _message([tidy(claim)[:LONGEST_DESCRIPTION]]),
        "help": _message([tidy(claim), "The audit's report.html has the evidence."]),
        "defaultConfiguration": {"level": level},
    }


def _result(name: str, level: str, lines: list[str], uri: str, line: int) -> Json:
    place = {"artifactLocation": {"uri": uri}, "region": {"startLine": line}}
    return {
        "level": level,
        "message": _message(lines),
        "suppressions": [],  # section 3.27.23 wants the key on every result of a run, or on none
        "locations": [{"physicalLocation": place}],
        # GitHub's upload adds primaryLocationLineHash itself, and warns of any other value under that key.
        "partialFingerprints": {"requirement/v1": hashlib.sha256(f"{uri}\n{name}".encode()).hexdigest()},
    }


def _message(lines: list[str]) -> Json:
    """Braces would be placeholders, and [text](target) a link."""
    texts = (re.sub(r"[\\\[\]]", r"\\\g<0>", line) if "](" in line else line for line in lines)
    return {"text": "\n".join(texts).replace("{", "{{").replace("}", "}}")}
