"""Whatever users write in names, categories, labels and prose is shown as it is, in every format."""

import json
import re
from html.parser import HTMLParser
from xml.etree import ElementTree

import pytest
from audit_browser import pdf_text
from audit_records import record
from markdown_it import MarkdownIt

from verishape.model.wording import printable
from verishape.report.dependencies import dependency_figures
from verishape.report.document import audit_document
from verishape.report.files import report_files
from verishape.report.pdf import pdf

TEXTS = [
    "<script>alert(1)</script>",
    '"><img src=x onerror=f()>',
    "</style></title>]]>&amp;<!--",
    "{{ 7*7 }}{% x %}{0}",
    " **b** _i_ `c` ~~s~~ | x",
    "[a](b.html) ![c](d) \\",
    " $\\frac$ #panic() @ref <l>",
    "\n# h\r\n\x00\x1b[31m\u202e\ufffe",
]


class Shown(HTMLParser):
    def __init__(self, html):
        super().__init__()
        self.tags, self.text = [], ""
        self.feed(html)

    def handle_starttag(self, tag, attrs):
        self.tags.append((tag, [name for name, _ in attrs]))

    def handle_data(self, data):
        self.text += data.replace("\u2060", "")


def rendered(text):
    result, bound = record(text=text)
    files = report_files(result, bound.spec, audit_document(result, bound), with_pdf=False)
    texts = {name: content.decode() for name, content in files.items()}
    summary = MarkdownIt("commonmark").enable(["table", "strikethrough"]).render(texts["summary.md"])
    return texts | {"summary": summary, "notebook": result._repr_html_()}


def visible(text):
    return printable(" ".join(text.split()))


@pytest.mark.parametrize("text", TEXTS)
def test_in_html_markdown_and_the_notebook(text):
    marked, plain = rendered(text), rendered("x" * len(text))
    for name in ("report.html", "summary", "notebook"):
        shown = Shown(marked[name])
        assert [tag for tag, _ in shown.tags] == [tag for tag, _ in Shown(plain[name]).tags]
        assert {key for _, keys in shown.tags for key in keys} <= {
            k for _, keys in Shown(plain[name]).tags for k in keys
        }
        assert visible(f"It stops when heavy{text}") in shown.text


@pytest.mark.parametrize("text", TEXTS)
def test_in_junit_sarif_and_the_statement(text):
    files = rendered(text)
    case = ElementTree.fromstring(files["junit.xml"]).findall(".//testcase")[3]
    assert case.get("name") == printable(f"refuted{text}")
    assert visible(f"It stops when heavy{text}") in case.find("failure").text
    message = json.loads(files["result.sarif"])["runs"][0]["results"][0]["message"]["text"]
    assert not re.search(r"(?<!\\)\]\(|[{}]", message.replace("{{", "").replace("}}", ""))
    assert f"refuted{text}" in json.loads(files["statement.intoto.json"])["predicate"]["failedTests"]


def test_in_the_pdf():
    pytest.importorskip("typst")
    result, bound = record(["waived"], text=(text := " ".join(TEXTS)))
    shown = pdf_text(pdf(audit_document(result, bound), result))
    assert visible(f"It stops when heavy{text}").replace(" ", "") in shown.replace(" ", "")


def test_in_the_picture():
    ((figure, _),) = dependency_figures(record(text=" $\\nonsense$")[1].model, ("blue", "red"))
    figure.draw_without_rendering()  # which raises if a name is read as a formula
    assert "load $\\nonsense$" in [label.get_text() for label in figure.axes[0].texts]
