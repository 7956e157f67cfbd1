"""The tutorial, and the commands and specs of the audit's other pages, run as they are written."""

import re
import shlex
from pathlib import Path

import pytest
from click.testing import CliRunner

import verishape as vs
from verishape.auditing import run
from verishape.cli import main
from verishape.cli.audit import command

DOCS = Path(__file__).parents[2] / "docs"


def blocks(page):
    return re.findall(r"^```(\w+)\n(.*?)^```", (DOCS / page).read_text("utf-8"), re.DOTALL | re.MULTILINE)


def test_the_tutorial_goes_from_a_failing_gate_to_a_passing_audit(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr(run, "pictures", lambda *_, **__: ((), ()))  # which take most of the time
    names, output, statuses = {}, "", []
    for language, text in blocks("tutorial.md"):
        if language == "python":
            exec(text, names)
        elif language == "toml":
            Path("spec.toml").write_text(text, "utf-8")
        elif language == "text":
            assert [line for line in text.splitlines() if line.strip() not in output] == []
        else:
            for line in text.splitlines():
                program, *arguments = shlex.split(line, comments=True)
                ran = CliRunner().invoke(main, arguments)
                assert (program, ran.exit_code) == ("verishape", int(line.partition("exits with")[2] or 0)), ran.output
                output, statuses = ran.output, statuses + [ran.exit_code] * (arguments[0] == "audit")
    assert statuses == [1, 0]


@pytest.mark.parametrize("page", ["how-to/audit.md", "how-to/ci.md"])
def test_the_other_pages_commands_parse(page):
    lines = [line for _, text in blocks(page) for line in re.findall(r"verishape audit (.*)", text)]
    assert lines
    for line in lines:
        assert command.make_context("audit", shlex.split(line)).params["output"] == "audit"


def test_the_ci_pages_exceptions_are_a_spec():
    (text,) = (text for language, text in blocks("how-to/ci.md") if language == "toml")
    waived, advisory = vs.Spec.from_toml(text).properties
    assert waived.waiver and advisory.severity == "warning"
