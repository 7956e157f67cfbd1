"""The report's content, its size, and how a browser and a PDF reader show it."""

import io
import re

import pytest
from audit_browser import measured, pdf_text
from audit_records import CASES, record
from msgspec.structs import replace
from PIL import Image

from verishape.report import html
from verishape.report.blocks import Picture
from verishape.report.document import audit_document
from verishape.report.pdf import pdf
from verishape.spec import bind

MEASURE = """page => {
  const bottom = element => element.getBoundingClientRect().bottom, all = query => [...page.querySelectorAll(query)];
  return {
    firstScreen: all(".banner, main > h3, main > div tr").filter(e => bottom(e) <= 720).map(e => e.innerText).join(" "),
    tooWide: page.documentElement.scrollWidth > page.documentElement.clientWidth,
    pictures: all("img").map(image => image.naturalWidth),
    deadLinks: all("a").filter(link => !page.getElementById(link.hash.slice(1))).length,
    active: all("script, link, iframe, object, form").length,
    fetched: page.defaultView.performance.getEntriesByType("resource").length,
    colour: page.defaultView.getComputedStyle(page.querySelector(".headline")).color,
    text: page.body.innerText,
  };
}"""


def picture(caption="A map."):
    Image.new("RGB", (300, 200), "teal").save(content := io.BytesIO(), "png")
    return Picture(content.getvalue(), caption)


def text_of(page):
    return " ".join(re.sub(r"<style>.*?</style>|<[^>]*>", " ", page, flags=re.DOTALL).split())


def test_chromium_shows_the_verdict_first_and_needs_nothing_else(tmp_path):
    markup = "<script>document.body.remove()</script>"
    result, bound = record(["proved", "refuted", "unknown"], text=markup)
    report = tmp_path / "report.html"
    report.write_text(html.page(audit_document(result, bound, maps=[picture(markup), picture()])), encoding="utf-8")
    seen = measured(report, MEASURE, tmp_path)
    for words in ("Gate failed", f"refuted{markup}", f"unknown{markup}", "Every input with", "retrain", "timeout"):
        assert words in seen["firstScreen"]
    assert seen["pictures"] == [300, 300]
    assert (seen["tooWide"], seen["deadLinks"], seen["active"], seen["fetched"]) == (False, 0, 0, 0)
    assert seen["colour"] == "rgb(168, 39, 27)"
    assert f"Hoist{markup}" in seen["text"]


def test_the_page_has_all_that_an_assessor_asks_for():
    result, bound = record()
    text = text_of(html.page(audit_document(result, bound)))
    wanted = ["For every input, the model predicts", "A proof certificate", "There is no certificate", "Near: row 5"]
    wanted += ["Its region holds 4 rows", "waived until 2999-01-01", "waiver expired on 2001-01-01", "Advisory only"]
    wanted += [
        "Agreed with the operator",
        "load &gt; 5 kg",
        "It cannot happen",
        "Held-out data",
        "75.0% (19.4% to 99.4%)",
    ]
    wanted += [
        "What was not checked",
        bound.given_model.digest,
        bound.spec.digest,
        "ab" * 32,
        "verishape audit",
        "python",
    ]
    assert [words for words in wanted if words not in text] == []
    assert not re.search("complian|certified", text)


def test_a_long_report_is_cut_to_its_limit_and_keeps_the_failures(monkeypatch):
    monkeypatch.setattr(html, "MAX_BYTES", 150_000)
    result, bound = record(["proved"], copies=300)
    failing = replace(record(["refuted"])[0].properties[0], id="the last")
    page = html.page(audit_document(replace(result, properties=(*result.properties, failing)), bound))
    assert len(page.encode()) < 150_000
    assert 'id="requirement-301"' in page and re.search(r"And \d+ more", page)
    assert set(re.findall('href="#(.*?)"', page)) <= set(re.findall('id="(.*?)"', page))


def test_pictures_cannot_take_the_page_past_its_limit():
    heavy = [Picture(bytes(400_000), "A map.")] * 20
    page = html.page(audit_document(*record(), model_pictures=heavy, maps=heavy))
    assert "<img" in page and len(page.encode()) < 5_000_000


def test_the_pdf_has_every_requirement_and_a_sign_off_block():
    pytest.importorskip("typst")
    result, bound = record()
    document = audit_document(result, bound, maps=[picture(), replace(picture(), wide=True)])
    content = pdf(document, result)
    text = pdf_text(content)
    for words in ("Gate failed", *CASES, "A map.", "Sign-off", "Approved by", "Signature"):
        assert words in text
    assert bound.given_model.digest in text.split("Sign-off")[-1].replace(" ", "")
    assert pdf(document, result) == content


@pytest.mark.parametrize(
    ("left_out", "shown"),
    [
        (["tests", "coverage", "audit"], "Near: row 5"),
        (["properties", "coverage", "audit"], "Not falsified by 50 test inputs"),
        (["properties", "tests", "audit"], "The data behind each requirement"),
        ([], "risky gap"),
    ],
)
def test_a_notebook_shows_whichever_sections_there_are(left_out, shown):
    fragment = replace(record()[0], **dict.fromkeys(left_out))._repr_html_()
    assert shown in text_of(fragment)
    assert "Gate passed" not in fragment
    assert " id=" not in fragment and "<body" not in fragment
    rules = re.findall(r"([^{}]+)\{", re.search("<style>(.*)</style>", fragment, re.DOTALL)[1])
    assert all(each.strip().startswith((".verishape", "@media")) for rule in rules for each in rule.split(","))


@pytest.mark.parametrize(
    ("spec", "words"), [(None, "None: the"), ("0" * 64, "Another spec"), ("same", "of this audit")]
)
def test_the_page_says_how_the_model_was_trained(spec, words):
    result, bound = record(["proved"])
    note = {"learner": "ShapeClassifier", "settings": {"max_shapes": 8}, "seed": 7, "enforced": ["proved"]}
    model = replace(bound.model, notes={"trained": note | {"spec": bound.spec.digest if spec == "same" else spec}})
    text = text_of(html.page(audit_document(result, bind(bound.spec, model))))
    assert "Learner ShapeClassifier Settings max_shapes=8 Seed 7" in text and words in text
