"""The page on auditing a credit model runs as it is written."""

import re
import shlex
from pathlib import Path

from click.testing import CliRunner

from verishape.auditing import run
from verishape.cli import main

PAGE = Path(__file__).parents[2] / "docs" / "how-to" / "credit-model.md"


def test_a_pipeline_goes_through_a_policy_at_its_cutoff_to_an_audit(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr(run, "pictures", lambda *_, **__: ((), ()))  # which take most of the time
    names, output, statuses = {}, "", []
    for language, text in re.findall(r"^```(\w+)\n(.*?)^```", PAGE.read_text("utf-8"), re.DOTALL | re.MULTILINE):
        if language == "python":
            exec(text, names)
        elif language == "toml":
            Path("spec.toml").write_text(text, "utf-8")
        elif language == "text":
            assert [line for line in text.splitlines() if line.strip() not in output] == []
        else:
            for line in text.splitlines():
                ran = CliRunner().invoke(main, shlex.split(line, comments=True)[1:])
                assert ran.exit_code == int(line.partition("exits with")[2] or 0), ran.output
                output, statuses = ran.output, [*statuses, ran.exit_code]
    assert statuses == [1, 0, 0, 0, 0, 1, 0]
    for report in ("result.json", "report.html", "summary.md", "junit.xml", "result.sarif"):
        text = Path("challenger", report).read_text("utf-8")
        assert "LogisticRegression in a Pipeline" in text and "are taken to mean" in text
