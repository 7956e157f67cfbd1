"""An unsigned in-toto statement (v1) about the model, with the test-result predicate (v0.1)."""

import json
from typing import Any

from verishape.report.gate import gate_checks
from verishape.result import Result


def statement_json(result: Result) -> str:
    checks = {check.name: check.gate for check in gate_checks(result) if result.properties}
    warned = [name for name, gate in checks.items() if gate in ("waived", "advisory")]
    tables = [table for table in result.audit.tables if table.digest] if result.audit else []
    # Subjects are matched by digest, so the file that the user ships is one too, if it is not the saved form.
    given = [file for file in result.run.given_files if file.role == "model"]
    tags = {entry.id: entry.tags for entry in result if entry.tags}
    statement = {
        "_type": "https://in-toto.io/Statement/v1",
        "subject": [
            _resource("model.json", result.inputs.model),
            *(_resource(f"given/{file.name}", file.digest) for file in given),
        ],
        "predicateType": "https://in-toto.io/attestation/test-result/v0.1",
        "predicate": {
            # The predicate has no word for undecided, which must not pass.
            "result": "FAILED" if not result.passed else "WARNED" if warned or result.skipped else "PASSED",
            "configuration": [
                _resource("spec.toml", result.inputs.spec) | ({"annotations": {"tags": tags}} if tags else {}),
                *(_resource(table.name, table.digest) for table in tables),
            ],
            "passedTests": [name for name, gate in checks.items() if gate == "passed"],
            "warnedTests": warned,
            "failedTests": [name for name, gate in checks.items() if gate in ("failed", "undecided")],
        },
    }
    return json.dumps(statement, indent=1, ensure_ascii=False) + "\n"


def _resource(name: str, digest: str | None) -> dict[str, Any]:
    return {"name": name, "digest": {"sha256": digest}}
