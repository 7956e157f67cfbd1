"""The demo, and the README's example."""

import re
from pathlib import Path

from click.testing import CliRunner

import verishape as vs
from verishape.cli import main

ROOT = Path(__file__).parents[1]


def test_the_demo_refutes_retrains_proves_audits_and_exports(tmp_path):
    outcome = CliRunner().invoke(main, ["demo", "-o", str(tmp_path)])
    assert outcome.exit_code == 0, outcome.output
    assert re.findall(r"Gate (\w+)", outcome.output) == ["failed", "passed"] * 2
    assert "Counterexample" in outcome.output
    assert vs.load_result(tmp_path / "breast-cancer" / "result.json").passed
    assert "Proved: the code gives the model's class" in outcome.output
    assert vs.check(tmp_path / "breast-cancer-c").result.passed


def test_the_published_audit_stands():
    answer = vs.check(ROOT / "reports" / "breast-cancer")
    assert answer, f"{answer}\nAfter a change to a report's words, run: make reports"


def test_the_readmes_example_runs(tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)
    (code,) = re.findall(r"```python\n(.*?)```", (ROOT / "README.md").read_text(), re.DOTALL)
    exec(code, {})
    assert "Counterexample" in capsys.readouterr().out
    assert vs.load_model("model.json").classes == (0, 1)


def test_every_link_in_the_manual_leads_somewhere():
    pages = [ROOT / "README.md", *(ROOT / "docs").rglob("*.md")]
    links = [(page, link) for page in pages for link in re.findall(r"\]\(([^):#]+)[#)]", page.read_text())]
    assert len(links) > 20
    assert [(page.name, link) for page, link in links if not (page.parent / link).exists()] == []
