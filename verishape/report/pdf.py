"""The report as a PDF with a sign-off block, set by Typst."""

import base64
import tempfile
from importlib import resources, util
from pathlib import Path

import msgspec

from verishape.errors import missing_extra
from verishape.files import signals_deferred
from verishape.report.blocks import Report, paragraph, strong
from verishape.report.document import abridged, anchors
from verishape.report.gate import headline
from verishape.report.sections.provenance import digests
from verishape.result import Result

LIST_LIMIT = 500


def require_typst() -> None:
    if util.find_spec("typst") is None:
        raise missing_extra("pdf", "A PDF report")


def pdf(document: Report, result: Result) -> bytes:
    import typst

    document = abridged(document, LIST_LIMIT)
    sign_off = [
        paragraph(
            "The signatures below are for the inputs with these digests, and for this outcome: ",
            strong(headline(result)[0].lower()),
            ". The report is evidence for a decision. The decision is the signers'.",
        ),
        digests(result),
    ]
    content = msgspec.to_builtins(document) | {"sign_off": sign_off, "anchors": sorted(anchors(document))}
    with signals_deferred(), tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        blocks = [block for section in content["sections"] for block in section["blocks"]]
        for number, picture in enumerate(each for block in blocks for each in block.get("pictures", ())):
            (folder / f"{number}.png").write_bytes(base64.b64decode(picture["png"]))
            picture["png"] = f"{number}.png"
        (folder / "report.json").write_bytes(msgspec.json.encode(content))
        (folder / "report.typ").write_bytes((resources.files("verishape.report") / "templates/report.typ").read_bytes())
        return typst.compile(folder / "report.typ")
