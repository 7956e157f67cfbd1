"""SARIF 2.1.0: a rule for each requirement, and a result at the spec's line for each that does not pass."""

import hashlib
import json
import re
from typing import Any
from urllib.parse import quote

from verishape.report.blocks import tidy
from verishape.report.gate import GateCheck, gate_checks
from verishape.result import Result
from verishape.result.verdicts import Gate
from verishape.spec import Spec

SCHEMA = "https://docs.oasis-open.org/sarif/sarif/v2.1.0/errata01/os/schemas/sarif-schema-2.1.0.json"
LONGEST_DESCRIPTION = 500  # GitHub takes 1,024 characters, and escaping may double them
_LEVELS: dict[Gate, str] = {"failed": "error", "undecided": "error", "advisory": "warning", "waived": "note"}
Json = dict[str, Any]


def sarif_json(result: Result, spec: Spec) -> str:
    checks, uri = list(gate_checks(result)), quote(result.run.spec_file or "spec.toml")
    # What passes has no result, as GitHub shows every result as an alert.
    results = [_result(check, index, spec, uri) for index, check in enumerate(checks) if check.gate != "passed"]
    driver = {"name": "verishape", "version": result.run.versions.get("verishape"), "rules": list(map(_rule, checks))}
    invocation: Json = {"executionSuccessful": True, "exitCode": result.exit_status}
    if result.warnings:
        notifications = [{"level": "warning", "message": _message([text])} for text in result.warnings]
        invocation["toolExecutionNotifications"] = notifications
    run = {"tool": {"driver": driver}, "invocations": [invocation], "results": results}
    return json.dumps({"$schema": SCHEMA, "version": "2.1.0", "runs": [run]}, indent=1, ensure_ascii=False) + "\n"


def _rule(check: GateCheck) -> Json:
    claim = tidy(check.entry.claim if check.entry else check.demand)
    tags = check.entry.tags if check.entry else {}
    return {
        "id": check.name,
        "shortDescription": _message([tidy(check.demand)[:LONGEST_DESCRIPTION]]),
        "fullDescription": _message([claim[:LONGEST_DESCRIPTION]]),
        "help": _message([claim, "The audit's report.html has the evidence."]),
        "defaultConfiguration": {"level": check.entry.severity if check.entry else "error"},
        "properties": {"tags": [tidy(f"{name}: {text}") for name, text in tags.items()]},
    }


def _result(check: GateCheck, index: int, spec: Spec, uri: str) -> Json:
    line = check.entry.line if check.entry else spec.line(("coverage", "fail_on_risky_gaps"))
    suppressions = []  # section 3.27.23 wants the key on every result of a run, or on none
    if check.gate == "waived" and check.entry and (waiver := check.entry.waiver):
        reason = tidy(f"{waiver.reason} (until {waiver.expires})")
        suppressions.append({"kind": "inSource", "status": "accepted", "justification": reason})
    return {
        "ruleId": check.name,
        "ruleIndex": index,
        "level": _LEVELS[check.gate],
        "message": _message(check.lines),
        "suppressions": suppressions,
        "locations": [{"physicalLocation": {"artifactLocation": {"uri": uri}, "region": {"startLine": line}}}],
        # GitHub's upload adds primaryLocationLineHash itself, and warns of any other value under that key.
        "partialFingerprints": {"requirement/v1": hashlib.sha256(f"{uri}\n{check.name}".encode()).hexdigest()},
    }


def _message(lines: list[str]) -> Json:
    """Braces would be placeholders, and [text](target) a link."""
    texts = (re.sub(r"[\\\[\]]", r"\\\g<0>", line) if "](" in line else line for line in lines)
    return {"text": "\n".join(texts).replace("{", "{{").replace("}", "}}")}
