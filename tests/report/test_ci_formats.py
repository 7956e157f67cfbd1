"""JUnit, SARIF, in-toto, the summary and the schema each say what the gate says."""

import csv
import io
import json
import re
from urllib.parse import unquote
from xml.etree import ElementTree

import junitparser
import pytest
from audit_records import CASES, record
from msgspec.structs import replace

from verishape.report.attestation import statement_json
from verishape.report.junit import junit_xml
from verishape.report.sarif import sarif_json
from verishape.report.summary import summary_markdown
from verishape.report.traceability import traceability_csv

# From Jenkins's junit-10.xsd: each element's required attributes, its optional ones and its children.
OUTCOME = (set(), {"type", "message"}, set())
JUNIT = {
    "testsuites": (set(), {"name", "time", "tests", "failures", "errors"}, {"testsuite"}),
    "testsuite": (
        {"name", "tests", "failures", "errors"},
        {"time", "skipped", "timestamp"},
        {"properties", "testcase", "system-out"},
    ),
    "properties": (set(), set(), {"property"}),
    "property": ({"name", "value"}, set(), set()),
    "testcase": ({"name"}, {"time", "classname"}, {"skipped", "error", "failure", "system-out"}),
    "system-out": (set(), set(), set()),
} | dict.fromkeys(["skipped", "error", "failure"], OUTCOME)


def formats(result, bound):
    sarif, statement = json.loads(sarif_json(result, bound.spec)), json.loads(statement_json(result))
    return ElementTree.fromstring(junit_xml(result)), sarif["runs"][0], statement["predicate"], summary_markdown(result)


@pytest.mark.parametrize(
    ("case", "status", "tag", "level", "attested", "headline"),
    [
        ("proved", 0, None, None, "PASSED", "Gate passed:"),
        ("met", 0, None, None, "PASSED", "Gate passed:"),
        ("refuted", 1, "failure", "error", "FAILED", "Gate failed"),
        ("unknown", 3, "error", "error", "FAILED", "Gate undecided"),
        ("vacuous", 3, "error", "error", "FAILED", "Gate undecided"),
        ("advisory", 0, "skipped", "warning", "WARNED", "Gate passed, with exceptions"),
        ("waived", 0, "skipped", "note", "WARNED", "Gate passed, with exceptions"),
        ("expired", 1, "failure", "error", "FAILED", "Gate failed"),
    ],
)
def test_every_format_follows_the_gate(case, status, tag, level, attested, headline):
    result, bound = record([case])
    junit, sarif, predicate, summary = formats(result, bound)
    assert result.exit_status == sarif["invocations"][0]["exitCode"] == status
    assert [outcome.tag for outcome in junit.find(".//testcase")] == [tag] * bool(tag) + ["system-out"]
    assert [found["level"] for found in sarif["results"]] == [level] * bool(level)
    assert predicate["result"] == attested
    assert predicate[f"{attested.lower()}Tests"] == [case]
    assert headline in summary.splitlines()[0]


def test_an_empty_spec_passes_in_no_format():
    junit, sarif, predicate, summary = formats(*record([]))
    assert (junit.get("errors"), sarif["results"][0]["level"], predicate["result"]) == ("1", "error", "FAILED")
    assert "nothing was checked" in summary


def test_a_risky_gap_fails_every_format_if_the_spec_says_so():
    result, bound = record(["proved"], gated=True)
    junit, sarif, predicate, summary = formats(result, bound)
    assert "load > 9" in junit.find(".//testcase[@name='risky-gaps']/failure").text
    line = sarif["results"][0]["locations"][0]["physicalLocation"]["region"]["startLine"]
    assert bound.spec.to_toml().splitlines()[line - 1] == "fail_on_risky_gaps = true"
    assert (predicate["result"], predicate["failedTests"]) == ("FAILED", ["risky-gaps"])
    assert "Gate failed" in summary


def test_a_test_that_falsifies_an_unknown_fails_every_format():
    result, bound = record(["unknown", "refuted"])
    found = replace(
        result.tests[0], outcome="falsified", gate="failed", counterexample=result["refuted"].counterexample
    )
    junit, sarif, predicate, summary = formats(replace(result, properties=result.properties[:1], tests=(found,)), bound)
    for text in (junit.find(".//failure").text, sarif["results"][0]["message"]["text"], summary):
        assert "falsified by a test" in text.lower() and "load = 7" in text
    assert predicate["failedTests"] == ["unknown"]


def test_a_partial_run_is_never_a_plain_pass():
    result, bound = record(["proved"])
    junit, _, predicate, summary = formats(replace(result, skipped=("other",)), bound)
    assert junit.find(".//testcase[@name='other']/skipped") is not None
    assert predicate["result"] == "WARNED" and "with exceptions" in summary


def test_junit_keeps_to_its_schema_and_adds_up():
    text = junit_xml(record()[0])
    for element in ElementTree.fromstring(text).iter():
        required, optional, children = JUNIT[element.tag]
        assert required <= element.attrib.keys() <= required | optional
        assert {child.tag for child in element} <= children
        assert re.fullmatch(r"\d+\.\d{3}", element.get("time", "0.000"))
    (suite,) = junitparser.JUnitXml.fromstring(text.encode())
    assert (suite.tests, suite.failures, suite.errors, suite.skipped) == (len(CASES), 2, 2, 2)
    failure = next(case for case in suite if case.name == "refuted").result[0]
    assert failure.message == "refuted is refuted: It stops when heavy"
    assert 'load = 7, kind = "b" -> "ok"' in failure.text


def test_sarif_points_at_the_specs_lines():
    result, bound = record()
    run, lines = formats(result, bound)[1], bound.spec.to_toml().splitlines()
    rules = run["tool"]["driver"]["rules"]
    assert [rule["id"] for rule in rules] == list(CASES)
    assert all(rule[key]["text"] for rule in rules for key in ("shortDescription", "fullDescription", "help"))
    for found in run["results"]:
        place = found["locations"][0]["physicalLocation"]
        assert " " not in place["artifactLocation"]["uri"]
        assert unquote(place["artifactLocation"]["uri"]) == "specs/my hoist.toml"
        assert lines[place["region"]["startLine"]] == f'id = "{found["ruleId"]}"'
        assert rules[found["ruleIndex"]]["id"] == found["ruleId"]
    assert len({found["partialFingerprints"]["requirement/v1"] for found in run["results"]}) == len(run["results"])
    assert [found["ruleId"] for found in run["results"] if found["suppressions"]] == ["waived"]


def test_the_statement_binds_the_model_as_saved_and_as_given():
    result, bound = record()
    statement = json.loads(statement_json(result))
    assert statement["_type"] == "https://in-toto.io/Statement/v1"
    assert statement["predicateType"] == "https://in-toto.io/attestation/test-result/v0.1"
    assert [subject["digest"]["sha256"] for subject in statement["subject"]] == [bound.given_model.digest, "cd" * 32]
    assert statement["predicate"]["configuration"][0]["digest"] == {"sha256": bound.spec.digest}


def test_the_summary_says_how_well_the_model_does():
    assert 'On the 4 held-out rows: accuracy 75.0%, recall of "ok" 100.0%' in summary_markdown(record()[0])


def test_the_summary_shows_waivers_and_fits_in_a_comment():
    assert "**waived**, waived until 2999-01-01: Agreed with the operator" in summary_markdown(record()[0])
    summary = summary_markdown(record(copies=30, text="\u00e9" * 300)[0])
    assert len(summary.encode()) < 65_536 and "Gate failed" in summary and " more\n" in summary


def test_every_format_carries_the_tags():
    result, bound = record(["proved"])
    junit, sarif, predicate, summary = formats(result, bound)
    assert junit.find(".//system-out").text == "Tags: hazard: H-3"
    assert sarif["tool"]["driver"]["rules"][0]["properties"]["tags"] == ["hazard: H-3"]
    assert predicate["configuration"][0]["annotations"]["tags"] == {"proved": {"hazard": "H-3"}}
    assert all("hazard: H-3" in text for text in (summary, str(result), result._repr_html_()))


def test_the_traceability_table_has_every_requirement_and_no_formula():
    result, bound = record(["proved", "waived", "met"], text='",\n=1')
    proved, waived, met = result.properties
    audit = replace(result.audit, evidence_files={proved.id: ("proofs/1.json",)})
    result = replace(result, properties=(replace(proved, text="=cmd()"), waived), skipped=(met.id,), audit=audit)
    lines = list(csv.DictReader(io.StringIO(traceability_csv(result, bound.spec))))
    assert [(line["verdict"], line["gate"], line["evidence_file"]) for line in lines] == [
        ("proved", "passed", "proofs/1.json"),
        ("refuted", "waived", ""),
        ("not checked", "", ""),
    ]
    assert (lines[0]["requirement"], lines[0]['tag:hazard",\\n=1']) == ("'=cmd()", 'H-3",\\n=1')
