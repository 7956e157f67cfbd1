"""Whole audits, from the command line and from Python."""

import hashlib
import json
import shlex
import shutil
import signal
import subprocess
import sys
from pathlib import Path

import jsonschema
import numpy as np
import pandas as pd
import pytest
from click.testing import CliRunner

import verishape as vs
from verishape.auditing import pictures, run
from verishape.cli import main
from verishape.geometry import Condition
from verishape.model import Box, Expert, Feature, Model
from verishape.prove import real_rows, solving
from verishape.prove.outcomes import OUT_OF_TIME, Open
from verishape.report.files import REPORT_FILES

NAMES = ["load", "wind", "heat", "tilt"]
MODEL = Model(
    features=tuple(map(Feature, NAMES)),
    target="state",
    classes=("go", "stop"),
    experts=(
        Expert(-1.0, (Box(2.0, {"load": Condition(gt=6.0)}), Box(0.5, dict.fromkeys(NAMES[1:], Condition(gt=5.0))))),
    ),
)
SPEC = """
[domain]
load = { min = 0, max = 10 }
wind = { min = 0, max = 10 }

[[property]]
id = "heavy"
kind = "class"
where = "load >= 7"
predict = "stop"

[[property]]
id = "storm"
kind = "class"
where = "wind >= 9"
predict = "stop"

[[property]]
id = "steady"
kind = "robust"
radius = { load = 0.5 }

[[property]]
id = "recall"
kind = "rate"
label = "stop"
predict = "stop"
min = 0.95
"""
ARGUMENTS = ["audit", "hoist.json", "specs/hoist.toml", "--data", "log.csv"]


def table(seed, *, limit):
    frame = pd.DataFrame(np.random.default_rng(seed).uniform(0, 10, (60, 4)).round(7), columns=NAMES)
    return frame.assign(state=np.where(frame.load > limit, "stop", "go"))


def invoke(*arguments):
    return CliRunner().invoke(main, list(map(str, arguments)))


def contents(folder):
    files = [path for path in Path(folder).rglob("*") if path.is_file()]
    return {path.relative_to(folder).as_posix(): path.read_bytes() for path in files}


def fill(folder):
    (folder / ".git").mkdir()
    (folder / "specs").mkdir()
    MODEL.save(folder / "hoist.json")
    (folder / "specs/hoist.toml").write_bytes(SPEC.replace("\n", "\r\n").encode())
    table(0, limit=6).to_csv(folder / "log.csv", index=False, sep=";")
    table(1, limit=4).to_csv(folder / "new rows.csv", index=False, sep=";")


@pytest.fixture(scope="module")
def audited(tmp_path_factory):
    fill(project := tmp_path_factory.mktemp("project"))
    with pytest.MonkeyPatch.context() as patch:
        patch.chdir(project)
        ran = invoke(*ARGUMENTS, "--holdout", "new rows.csv", "--separator", ";", "--seed", 3, "--pdf", "-o", "audit")
    return ran, project / "audit"


@pytest.fixture
def project(tmp_path, monkeypatch):
    fill(tmp_path)
    monkeypatch.chdir(tmp_path)
    return tmp_path


@pytest.fixture
def undrawn(monkeypatch):
    """Pictures take most of the time."""
    monkeypatch.setattr(run, "pictures", lambda *_, **__: ((), ()))


def test_a_failing_gate_writes_every_file(audited):
    ran, folder = audited
    assert ran.exit_code == 1, ran.output
    assert "Gate failed" in ran.output and "report.html" in ran.output and "holds the table's rows" in ran.output
    evidence = {"model.json", "spec.toml", "result.json", "rows.json", "proofs", "manifest.json"}
    assert {path.name for path in folder.iterdir()} == {*evidence, *REPORT_FILES}
    result = vs.load_result(folder / "result.json")
    assert [entry.verdict for entry in result.properties] == ["proved", "refuted", "refuted", "met"]
    assert [test.outcome for test in result.tests][:2] == ["not_falsified", "falsified"]
    assert result.coverage.other.rows == 60
    assert (folder / "report.html").read_text("utf-8").count("<img") >= 3


def test_the_result_fits_the_schema_beside_it(audited):
    schema, result = (json.loads((audited[1] / name).read_bytes()) for name in ("result.schema.json", "result.json"))
    jsonschema.validate(result, schema)


def test_a_rate_that_the_held_out_rows_miss_needs_attention(audited):
    assert "recall: Met on the data, but refuted on the held-out rows" in audited[0].output


def test_digests_are_those_of_the_files_and_no_path_is_the_machines(audited):
    folder = audited[1]
    page, project = (folder / "report.html").read_text("utf-8"), folder.parent
    for path in ("audit/model.json", "audit/spec.toml", "specs/hoist.toml", "log.csv", "new rows.csv"):
        assert hashlib.sha256((project / path).read_bytes()).hexdigest() in page
    assert not [name for name, content in contents(folder).items() if project.name.encode() in content]
    assert '"uri": "specs/hoist.toml"' in (folder / "result.sarif").read_text("utf-8")


def test_a_copy_checks_and_its_command_gives_the_same_evidence(audited, tmp_path, monkeypatch):
    first = contents(audited[1])
    monkeypatch.chdir(shutil.copytree(audited[1], tmp_path / "elsewhere"))
    assert invoke("check", ".").exit_code == 0
    for name in ("log.csv", "new rows.csv"):
        shutil.copy(audited[1].parent / name, name)
    assert invoke(*shlex.split(vs.load_result("result.json").run.command)[1:]).exit_code == 1
    second = contents("repeated")
    before, after = (json.loads(files["result.json"]) | {"run": None} for files in (first, second))
    assert before == after
    dated = {"manifest.json", "result.json", "report.html", "report.pdf", "junit.xml", "result.sarif"}
    assert {name for name in first if first[name] != second[name]} <= dated
    drawn = [[line for line in files["report.html"].splitlines() if b"<img" in line] for files in (first, second)]
    assert drawn[0] == drawn[1]


def rows_in(text):
    """Those of which the text gives away most values. One value alone may be the edge of a range or a gap."""
    rows = pd.concat([table(0, limit=0), table(1, limit=0)])[NAMES].to_numpy().tolist()
    return [row for row in rows if sum(str(value)[:6] in text for value in row) > 2]


def plotted(figure):
    marks = [line.get_xydata() for axes in figure.axes for line in axes.lines]
    marks += [each.get_offsets() for axes in figure.axes for each in axes.collections]
    return str([mark.tolist() for mark in marks])


def test_no_rows_leaves_every_row_out(audited, project, monkeypatch):
    drawn = []
    monkeypatch.setattr(pictures, "_small", lambda figure: drawn.append(plotted(figure)) or b"")
    shutil.copytree(audited[1], "audit")
    assert rows_in(str(contents("audit")["result.json"]))
    assert invoke(*ARGUMENTS, "--holdout", "new rows.csv", "--no-rows", "-o", "audit").exit_code == 1
    assert not {"rows.json", "report.pdf"} & contents("audit").keys()
    assert drawn and not rows_in(str([drawn, contents("audit")]))
    page = Path("audit/report.html").read_text("utf-8")
    assert "Left out, as it is made from a data row" in page and "cannot be re-checked" in page
    drawn.clear()
    assert invoke(*ARGUMENTS, "--only", "heavy", "-o", "audit").exit_code == 0
    assert rows_in(str(drawn))


def test_python_takes_frames_and_a_built_spec(project, undrawn):
    spec = vs.Spec([vs.Property(id="heavy", kind="class", where="load >= 7", predict="stop")])
    frame = table(0, limit=6)
    result = vs.audit(MODEL, spec, (frame[NAMES], frame.state), holdout=frame[:5], output="deep/audit")
    assert result.passed and result == vs.load_result("deep/audit/result.json")
    assert result.coverage.plot(features=["load"]).axes
    data, holdout = result.audit.tables
    assert (data.performance.accuracy.value, holdout.repeated_rows) == (1, 5)
    assert data.values_digest != holdout.values_digest
    assert data.values_digest in Path("deep/audit/report.html").read_text("utf-8")


@pytest.mark.parametrize("keep_rows", [True, False])
@pytest.mark.parametrize("name", ["storm", "steady"])
def test_a_tests_counterexample_refutes_what_the_prover_left_open(project, undrawn, monkeypatch, name, keep_rows):
    monkeypatch.setattr(solving, "solve", lambda *_: Open(OUT_OF_TIME, ()))
    monkeypatch.setattr(real_rows, "ROWS_TRIED", 0)
    assert vs.verify(MODEL, "specs/hoist.toml", "log.csv", only=[name]).verdict == "unknown"
    result = vs.audit(MODEL, "specs/hoist.toml", "log.csv", only=[name], keep_rows=keep_rows, output="audit")
    assert (result.verdict, result[name].gate, result[name].found_by_test) == ("refuted", "failed", True)
    assert "1 refuted" in str(result) and ("Counterexample" in str(result)) == keep_rows
    checked = invoke("check", "audit")
    assert checked.exit_code == (0 if keep_rows else 1) and "REJECTED" not in checked.output


def test_a_tests_neighbours_together_refute_a_share_that_the_prover_left_open(project, undrawn, monkeypatch):
    monkeypatch.setattr(solving, "solve", lambda *_: Open(OUT_OF_TIME, ()))
    spec = vs.Spec([vs.Property(id="most", kind="robust", radius={"load": 5}, min_share=0.9)])
    assert vs.verify(MODEL, spec, "log.csv").verdict == "unknown"
    result = vs.audit(MODEL, spec, "log.csv", output="audit")
    assert (result.verdict, result["most"].found_by_test) == ("refuted", True)
    assert invoke("check", "audit").exit_code == 0


def test_without_data_the_report_says_what_was_not_checked(project):
    assert invoke(*ARGUMENTS[:3], "--only", "heavy", "-o", "audit").exit_code == 0
    page = Path("audit/report.html").read_text("utf-8")
    assert "Left out of this run: storm, steady, recall" in page and "no table was given" in page


def test_an_empty_spec_is_undecided(project, undrawn):
    assert vs.audit(MODEL, vs.Spec(), "log.csv", output="audit").exit_status == 3


def test_a_gate_on_gaps_cannot_pass_for_want_of_data(project):
    with pytest.raises(vs.InputError, match="needs data"):
        vs.audit(MODEL, vs.Spec(coverage={"fail_on_risky_gaps": True}), output="audit")


def test_a_pdf_without_the_extra_is_refused_at_once(project, monkeypatch):
    monkeypatch.setitem(sys.modules, "typst", None)
    ran = invoke(*ARGUMENTS, "--pdf", "-o", "audit")
    assert (ran.exit_code, '".[pdf]"' in ran.output, Path("audit").exists()) == (2, True, False)


@pytest.mark.parametrize("name", ["model.json", "spec.toml", "junit.xml", "summary.md", "proofs"])
def test_a_users_own_file_is_never_replaced(project, name):
    Path(name).write_text("mine")
    before, ran = contents(project), invoke(*ARGUMENTS, "-o", ".")
    assert (ran.exit_code, name in ran.output, contents(project)) == (2, True, before)


@pytest.mark.parametrize(
    "arguments",
    [
        ["audit/model.json", "specs/hoist.toml", "-o", "audit"],
        ["hoist.json", "audit/spec.toml", "-o", "audit"],
        ["hoist.json", "specs/hoist.toml", "-o", "log.csv"],
        ["hoist.json", "specs/hoist.toml", "-o", "log.csv/audit"],
        ["hoist.json", "specs/hoist.toml", "--data", "absent.csv", "-o", "audit"],
        ["hoist.json", "specs/hoist.toml", "--only", "havy", "-o", "audit"],
    ],
)
def test_bad_input_changes_nothing(audited, project, undrawn, arguments):
    shutil.copytree(audited[1], "audit")
    before, ran = contents(project), invoke("audit", *arguments)
    assert (ran.exit_code, contents(project)) == (2, before), ran.output


KILLED_WHILE_WRITING = """
import os, pathlib, signal, sys
from verishape.auditing import run
from verishape.cli import main

write = pathlib.Path.write_bytes
def write_or_die(path, content):
    return os.kill(os.getpid(), signal.SIGKILL) if path.name == "junit.xml" else write(path, content)

pathlib.Path.write_bytes, run.pictures = write_or_die, lambda *_, **__: ((), ())
main(sys.argv[1:])
"""


@pytest.mark.skipif(sys.platform == "win32", reason="Windows has no SIGKILL")
@pytest.mark.parametrize("others", [{}, {"notes.txt": b"mine"}])
def test_a_killed_run_leaves_the_earlier_audit_whole(audited, project, undrawn, monkeypatch, others):
    shutil.copytree(audited[1], "audit")
    for name, content in others.items():
        Path("audit", name).write_bytes(content)
    monkeypatch.setenv("TMPDIR", str(project))
    arguments, before = [*ARGUMENTS[:3], "--only", "heavy", "-o", "audit"], contents("audit")
    assert subprocess.run([sys.executable, "-c", KILLED_WHILE_WRITING, *arguments]).returncode == -signal.SIGKILL
    assert before.items() <= contents("audit").items()
    assert invoke(*arguments).exit_code == 0
    assert others.items() <= contents("audit").items() and not Path("audit/report.pdf").exists()
    assert not list(Path("audit").glob(".*"))


def test_markup_in_a_table_reaches_the_pictures_and_the_page_as_text(tmp_path):
    name, category = "<b>$\\nonsense$", "<script>$\\bad$ \u6e29\u5ea6"
    model = Model(
        features=(Feature(name), Feature("kind", (category, "plain"))),
        classes=("<i>$\\no$", "&amp;"),
        experts=(Expert(-1.0, (Box(2.0, {name: Condition(gt=5.0), "kind": Condition(one_of=(category,))}),)),),
    )
    frame = pd.DataFrame({name: np.arange(40) / 4, "kind": [category, "plain"] * 20})
    spec = vs.Spec([vs.Property(id=name, kind="invariant", features=("kind",))], title=category)
    assert vs.audit(model, spec, (frame, model.predict(frame)), output=tmp_path, pdf=True).verdict == "refuted"
    page = (tmp_path / "report.html").read_text("utf-8")
    assert "<img" in page and "&lt;script&gt;" in page
    assert not [markup for markup in ("<script", "<b>$", "<i>") if markup in page]


def test_two_tables_of_one_name_stay_apart_in_the_command(project, undrawn):
    result = vs.audit(MODEL, vs.Spec(), "log.csv", holdout=shutil.copy("new rows.csv", "specs/log.csv"), output="audit")
    assert "--data data/log.csv --holdout holdout/log.csv" in result.run.command


def test_a_notebook_shows_a_diff_as_one():
    changed = Model(features=MODEL.features, classes=MODEL.classes, experts=(Expert(-1.0),))
    shown = vs.diff(MODEL, changed, vs.Spec())._repr_html_()
    assert "Decisions change" in shown and "load &gt; 6" in shown


@pytest.mark.parametrize(
    "line",
    [
        "audit hoist.json specs/hoist.toml -o locked/out",
        "verify hoist.json specs/hoist.toml --proofs locked/out",
        "verify hoist.json specs/hoist.toml --smtlib locked",
        "verify hoist.json specs/hoist.toml --json locked/out",
        "test hoist.json specs/hoist.toml --json locked/out",
        "coverage hoist.json specs/hoist.toml --data log.csv --plot locked/out.png",
        "diff hoist.json hoist.json specs/hoist.toml --markdown locked/out",
        "train log.csv --target state -o locked/out",
        "predict hoist.json log.csv -o locked/out",
        "init log.csv --target state -o locked/out",
        "import hoist.json -o locked/out",
        "show hoist.json --plot locked/out.png",
        "demo -o locked",
    ],
)
def test_every_command_refuses_an_unwritable_output_before_its_work(project, line):
    Path("locked").mkdir(mode=0o555)
    ran = invoke(*line.split())
    assert (ran.exit_code, ran.stdout, "read-only" in ran.stderr, contents("locked")) == (2, "", True, {})
