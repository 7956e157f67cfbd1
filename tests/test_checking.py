"""What `check` makes of an audit's folder after edits, with and without the digests made to fit."""

import hashlib
import json
import shutil
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from click.testing import CliRunner
from damage import damaged_contents
from msgspec.structs import replace

import verishape as vs
from verishape.auditing import run
from verishape.cli import main
from verishape.report.document import audit_document
from verishape.report.files import report_texts
from verishape.spec import bind

RELEASED = Path(__file__).parent / "checker/stored/version-1-audit"
SPEC = """
property = [
    { id = "heavy", kind = "class", where = "load >= 7", predict = "stop" },
    { id = "early", kind = "class", where = "load >= 5", predict = "stop", waiver = { reason = "Old.", expires = 2020-01-01 } },
    { id = "steady", kind = "robust", radius = { load = 0.5 }, severity = "warning" },
    { id = "recall", kind = "rate", label = "stop", predict = "stop", min = 0.6, confidence = 0.9 },
    { id = "parity", kind = "rate", predict = "go", by = "crew", min_ratio = 0.5 },
]
domain.load = { min = 0, max = 10, missing = true }
coverage.fail_on_risky_gaps = true
"""  # noqa: E501 (TOML allows no break there)


def table(limit):
    load = np.arange(20) / 2 + limit / 100
    return pd.DataFrame({"load": load, "crew": ["day", "night"] * 10, "state": np.where(load > limit, "stop", "go")})


def audit(folder, data, holdout, **options):
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(run, "pictures", lambda *_, **__: ((), ()))
        vs.audit(RELEASED / "model.json", vs.Spec.from_toml(SPEC), data, holdout=holdout, output=folder, **options)
    return folder


@pytest.fixture(scope="module")
def original(tmp_path_factory):
    return audit(tmp_path_factory.mktemp("audit"), table(6), table(2))


@pytest.fixture
def folder(original, tmp_path):
    return shutil.copytree(original, tmp_path / "copy")


def edit(path, change):
    content = json.loads(path.read_text())
    change(content)
    path.write_text(json.dumps(content))


def refit_digests(folder):
    def digests(names):
        return {name: hashlib.sha256((folder / name).read_bytes()).hexdigest() for name in names}

    edit(folder / "manifest.json", lambda manifest: manifest.update(files=digests(manifest["files"])))


def refit_everything(folder):
    """As a forger would: the exit status, the reports and the digests all follow the edited record."""
    result, bound = (
        vs.load_result(folder / "result.json"),
        bind(folder / "spec.toml", vs.load_model(folder / "model.json")),
    )
    result = replace(result, verdict=vs.Verdict.worst(entry.verdict for entry in result))
    result.save(folder / "result.json")
    for name, text in report_texts(result, bound.spec, audit_document(result, bound)).items():
        (folder / name).write_bytes(text.encode())
    refit_digests(folder)


def failures(folder, **tables):
    return " ".join(entry.text for entry in vs.check(folder, **tables).entries if not entry.stands)


def test_it_ends_with_what_was_and_was_not_confirmed(folder):
    (folder / "proofs/notes.txt").write_text("mine")
    refit_everything(folder)
    answer = vs.check(folder)
    assert answer and not answer.result.passed
    assert "5 verdicts" in answer.confirmed[0] and "all the text in report.html" in answer.confirmed[-1]
    assert all(words in " ".join(answer.not_confirmed) for words in ("proofs/notes.txt", "gaps", "--data", "who made"))
    assert str(answer).endswith("Gate failed. Every recorded verdict stands.")
    assert CliRunner().invoke(main, ["check", str(folder)]).output == f"{answer}\n"


def test_every_file_is_covered_by_a_digest(folder):
    paths = [path for path in folder.rglob("*") if path.is_file() and path.name != "manifest.json"]
    assert len(paths) > 12
    for path in paths:
        content = path.read_bytes()
        path.write_bytes(content + b"\n")
        assert f"{path.name}: it has changed" in failures(folder)
        path.write_bytes(content)
    (folder / "report.pdf").write_text("Gate passed")
    assert "report.pdf: the manifest does not list it" in failures(folder)
    (folder / "manifest.json").unlink()
    assert "manifest.json: it is gone" in failures(folder)


def entry(index, **keys):
    return lambda record: record["properties"][index].update(keys)


def skipped(record):
    record["skipped"] = [record["properties"].pop(1)["id"]]


def without_holdout(record):
    del record["inputs"]["holdout_rows"], record["properties"][3]
    record["skipped"], record["tests"], record["run"]["seconds"] = ["recall"], [], {}


LATER = {"reason": "Old.", "expires": "2099-01-01", "expired": False}


@pytest.mark.parametrize(
    ("change", "why"),
    [
        (entry(1, gate="waived"), "gate does not follow"),
        (entry(1, gate="waived", waiver=LATER), "waiver is not the spec's"),
        (entry(1, gate="waived", waiver=LATER | {"expires": "2020-01-01"}), "waiver is not the spec's"),
        (entry(3, gate="advisory", severity="warning"), "severity"),
        (entry(0, warnings=[]), "lacks the warning"),
        (entry(2, reason="20 of 20 rows are certified (100%)"), "reason"),
        (entry(4, reason="all is well"), "reason"),
        (entry(4, empty_groups=[]), "leaves out"),
        (entry(3, on_holdout=False), "not as counted"),
        (entry(3, verdict="met", gate="passed"), "other counts"),
        (skipped, "the run worked on it"),
        (without_holdout, "holdout table is not the one"),
        (lambda record: record["run"].update(date="never"), "no valid date"),
        (lambda record: record["tests"][1].update(gate="passed"), "gate of the test"),
        (lambda record: record["tests"][0].update(outcome="falsified", gate="failed"), "its test is falsified"),
        (lambda record: record["coverage"].update(gated=False), "gate on gaps"),
        (lambda record: record.pop("coverage"), "gate on gaps"),
        (lambda record: record["audit"]["tables"][1]["performance"]["accuracy"].update(value=0.99), "performance"),
        (lambda record: record["audit"]["tables"][1].pop("performance"), "performance"),
        (lambda record: record["audit"]["tables"][1]["rates"][1].update(verdict="unknown"), "another rate"),
        (lambda record: record.pop("audit"), "another kind of run"),
    ],
)
def test_a_forged_record_is_rejected(folder, change, why):
    edit(folder / "result.json", change)
    refit_everything(folder)
    assert why in failures(folder)


@pytest.mark.parametrize("released", [False, True])
@pytest.mark.parametrize(
    ("name", "old", "new"),
    [
        ("report.html", ">refuted<", ">met<"),
        ("report.html", "Gate ", "Gate undecided "),
        ("summary.md", "**refuted**", "met"),
        ("summary.md", " refuted.", " met."),
        ("junit.xml", "<skipped", "<error"),
        ("junit.xml", 'type="refuted"', 'type="met"'),
        ("result.sarif", '"level": "warning"', '"level": "none"'),
        ("statement.intoto.json", 'ED"', 'ED "'),
    ],
)
def test_a_report_that_states_another_outcome_is_rejected(original, tmp_path, released, name, old, new):
    folder = shutil.copytree(RELEASED if released else original, tmp_path / "copy")
    (folder / name).write_text((folder / name).read_text("utf-8").replace(old, new), "utf-8")
    if not released:
        refit_digests(folder)
    assert failures(folder) == f"{name}: it states another outcome than the record"


def test_any_other_edit_to_a_report_is_rejected_too(folder):
    (folder / "report.html").write_text((folder / "report.html").read_text("utf-8").replace("%", "9%"), "utf-8")
    refit_digests(folder)
    assert failures(folder) == "report.html: its text is not what the record gives"


def test_a_released_audit_stands_and_says_what_it_cannot_show():
    answer = vs.check(RELEASED)
    assert answer and "only 6 of the spec's 7 properties were judged" in answer.conclusion
    assert all(
        words in " ".join(answer.not_confirmed) for words in ("kept no digests", "recall holds for new", "later")
    )


def test_a_backdated_run_does_not_hide_an_expired_waiver(folder):
    def backdate(record):
        record["run"]["date"], record["tests"] = "2019-06-01T12:00:00+00:00", []
        record["properties"][1].update(gate="waived", waiver=LATER | {"expires": "2020-01-01"})

    edit(folder / "result.json", backdate)
    refit_everything(folder)
    assert "Today it would fail, as a waiver has expired" in vs.check(folder).conclusion


def test_the_users_own_tables_expose_rows_that_were_relabelled_before_the_run(folder):
    assert vs.check(folder, data=table(6), holdout=table(2))
    assert "not those in the folder" in failures(folder, holdout=table(2).assign(state="stop"))


def test_the_users_own_tables_stand_in_for_rows_that_were_left_out(tmp_path):
    paths = {"data": tmp_path / "data.csv", "holdout": tmp_path / "holdout.csv"}
    for path, limit in zip(paths.values(), (6, 2), strict=True):
        table(limit).to_csv(path, index=False)
    folder = audit(tmp_path / "audit", **paths, keep_rows=False, only=["recall", "parity"])
    assert "give them with --holdout" in failures(folder) and vs.check(folder, **paths)
    assert "not the recorded one" in failures(folder, data=paths["holdout"])


@pytest.mark.parametrize("name", ["result.json", "manifest.json", "holdout-rows.json", "result.sarif"])
def test_a_damaged_file_is_never_a_fault(folder, name):
    for content in damaged_contents(json.loads((folder / name).read_text()), 40):
        (folder / name).write_text(json.dumps(content))
        outcome = CliRunner().invoke(main, ["check", str(folder)])
        assert outcome.exit_code in (0, 1, 2), outcome.output


@pytest.mark.parametrize("keep_rows", [True, False])
@pytest.mark.parametrize("limits", [{"values": ["day", "night"]}, {"min": 0, "max": 1}])
def test_a_column_that_is_both_an_ignored_input_and_a_group(tmp_path, monkeypatch, limits, keep_rows):
    monkeypatch.setattr(run, "pictures", lambda *_, **__: ((), ()))
    rows = table(6).assign(shift=limits.get("values", [0, 1]) * 10)
    properties = [
        {"id": "blind", "kind": "invariant", "features": ["shift"]},
        {"id": "parity", "kind": "rate", "predict": "go", "by": "shift", "min_ratio": 0.5},
    ]
    spec = vs.Spec(properties, domain={"shift": limits})
    vs.audit(RELEASED / "model.json", spec, rows, holdout=rows[:9], output=tmp_path, keep_rows=keep_rows)
    assert vs.check(tmp_path, data=rows, holdout=rows[:9])
    assert bool(vs.check(tmp_path)) == keep_rows
    assert not vs.check(tmp_path, data=rows.assign(shift=sorted(rows["shift"])))


@pytest.mark.parametrize("name", ["report.html", "statement.intoto.json"])
def test_a_report_that_left_with_its_digest_is_named(folder, name):
    (folder / name).unlink()
    edit(folder / "manifest.json", lambda manifest: manifest["files"].pop(name))
    assert any(name in item for item in vs.check(folder).not_confirmed)
