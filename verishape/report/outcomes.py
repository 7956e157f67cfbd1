"""The outcomes that a report states, read back from its text, so that `check` can hold it against the record.

An earlier release worded its reports differently, but marked the gate and each verdict in these same ways.
"""

import csv
import io
import json
import re
from collections import Counter
from collections.abc import Callable
from typing import Any
from xml.etree import ElementTree

from verishape.result import Verdict

_VERDICT = "|".join(Verdict)
_GATE = re.compile(r"Gate (?:passed|failed|undecided)(?:, with exceptions)?")
_COUNTS = re.compile(r"[\d,]+ requirements? checked: [^.]*\.")
_CARD = re.compile(r'<h3><strong>([^<]*)</strong> <span class="badge \w+">([^<]*)<')
_TABLE_ROW = re.compile(rf"^\| \*\*(.+?)\*\* \|.* \| \**({_VERDICT})\** \|", re.MULTILINE)
_FIGURE = r"<figure[^<]*<img [^<]*<figcaption>[^<]*</figcaption>\n</figure>\n"
_GALLERY = re.compile(rf'<h3>\w+</h3>\n<div class="gallery">\n(?:{_FIGURE})*</div>\n')


def without_pictures(text: str) -> str:
    return _GALLERY.sub("", text)


def same_outcomes(name: str, stored: str, due: str) -> bool:
    """Whether two texts of the report with this file name agree on the gate and on each verdict."""
    if pattern := {"report.html": _CARD, "summary.md": _TABLE_ROW}.get(name):
        verdicts = dict(pattern.findall(due))  # either text may have cut its list short
        agree = all(verdicts.get(id, verdict) == verdict for id, verdict in pattern.findall(stored))
        return agree and all(each.findall(stored)[:1] == each.findall(due)[:1] for each in (_GATE, _COUNTS))
    try:
        return name not in _READERS or _READERS[name](stored) == _READERS[name](due)
    except (ValueError, LookupError, TypeError, AttributeError, RecursionError, csv.Error, ElementTree.ParseError):
        return False


def _junit(text: str) -> Any:
    cases = ElementTree.fromstring(text).iter("testcase")
    return Counter(
        (case.get("name"), *((outcome.tag, outcome.get("type")) for outcome in case if outcome.tag != "system-out"))
        for case in cases
    )


def _sarif(text: str) -> Any:
    (run,) = json.loads(text)["runs"]
    results = [(found["ruleId"], found["level"], bool(found.get("suppressions"))) for found in run["results"]]
    return run["invocations"][0]["exitCode"], results


def _traceability(text: str) -> Any:
    return [(line["id"], line["verdict"], line["gate"]) for line in csv.DictReader(io.StringIO(text))]


_READERS: dict[str, Callable[[str], Any]] = {
    "traceability.csv": _traceability,
    "junit.xml": _junit,
    "result.sarif": _sarif,
    "statement.intoto.json": json.loads,
}
