"""Every file that an audit adds to its proofs."""

from verishape.report.attestation import statement_json
from verishape.report.blocks import Report
from verishape.report.html import page
from verishape.report.junit import junit_xml
from verishape.report.pdf import pdf
from verishape.report.sarif import sarif_json
from verishape.report.schema import schema_json
from verishape.report.summary import summary_markdown
from verishape.report.traceability import traceability_csv
from verishape.result import Result
from verishape.spec import Spec

REPORT_FILES = (
    "report.html",
    "report.pdf",
    "summary.md",
    "result.schema.json",
    "traceability.csv",
    "junit.xml",
    "result.sarif",
    "statement.intoto.json",
)


def report_texts(result: Result, spec: Spec, document: Report) -> dict[str, str]:
    """The reports that are text, by file name."""
    return {
        "report.html": page(document),
        "summary.md": summary_markdown(result),
        "traceability.csv": traceability_csv(result, spec),
        "junit.xml": junit_xml(result),
        "result.sarif": sarif_json(result, spec),
        "statement.intoto.json": statement_json(result),
    }


def report_files(result: Result, spec: Spec, document: Report, *, with_pdf: bool) -> dict[str, bytes]:
    texts = report_texts(result, spec, document) | {"result.schema.json": schema_json()}
    files = {name: text.encode() for name, text in texts.items()}
    return files | {"report.pdf": pdf(document, result)} if with_pdf else files
