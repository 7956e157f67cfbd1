"""junit.xml, within the elements and attributes of Jenkins's junit-10.xsd, which GitLab reads too."""

from collections.abc import Iterator
from xml.etree.ElementTree import Element, SubElement, indent, tostring

from verishape.model.wording import printable
from verishape.report.gate import gate_checks
from verishape.report.requirements import tags_text
from verishape.result import Result
from verishape.result.verdicts import Gate

# Undecided is an error and never a skip, which a CI system would let pass.
_ELEMENTS: dict[Gate, str] = {"failed": "failure", "undecided": "error", "waived": "skipped", "advisory": "skipped"}


def junit_xml(result: Result) -> str:
    cases = list(_cases(result))
    totals = {
        "name": "verishape",
        "tests": str(len(cases)),
        "failures": _count(cases, "failure"),
        "errors": _count(cases, "error"),
        "time": f"{sum(result.run.seconds.values()):.3f}",
    }
    root = Element("testsuites", totals)
    suite = SubElement(root, "testsuite", totals, skipped=_count(cases, "skipped"), timestamp=result.run.date[:19])
    digests = SubElement(suite, "properties")
    for name, digest in (("model", result.inputs.model), ("spec", result.inputs.spec), ("data", result.inputs.data)):
        if digest:
            SubElement(digests, "property", name=f"{name}.sha256", value=digest)
    suite.extend(cases)
    if result.warnings:
        SubElement(suite, "system-out").text = "\n".join(printable(f"Warning: {text}") for text in result.warnings)
    indent(root)
    return tostring(root, encoding="utf-8", xml_declaration=True).decode() + "\n"


def _cases(result: Result) -> Iterator[Element]:
    # GitLab keeps one case of each class name and name, so the spec's own name tells two audits of one job apart.
    group = printable(result.run.spec_file or "spec.toml")

    def case(name: str, tag: str | None, kind: str, lines: list[str]) -> Element:
        made = Element("testcase", classname=group, name=printable(name), time=f"{result.run.seconds.get(name, 0):.3f}")
        if tag:  # Jenkins shows the message, and GitLab the body
            SubElement(made, tag, type=kind, message=lines[0]).text = "\n".join(lines)
        return made

    for check in gate_checks(result):
        made = case(check.name, _ELEMENTS.get(check.gate), check.outcome, check.lines)
        if check.entry and check.entry.tags:  # the schema gives a case no properties
            SubElement(made, "system-out").text = printable(f"Tags: {tags_text(check.entry.tags)}")
        yield made
    for name in result.skipped:
        yield case(name, "skipped", "not checked", ["Left out of this run."])


def _count(cases: list[Element], tag: str) -> str:
    return str(sum(case.find(tag) is not None for case in cases))
