"""`verishape export`, its folder, and what `check` makes of that."""

import hashlib
import json
import shutil

import pytest
from click.testing import CliRunner
from export_cases import WARNINGS, model_from, needs_compiler, run

import verishape as vs
from verishape.cli import main

MODEL = model_from(
    {
        "features": [{"name": "torque"}, {"name": "kind", "categories": ["L", "H"]}],
        "classes": ["ok", "stop"],
        "experts": [{"intercept": -0.5, "boxes": [{"weight": 1.0, "where": {"torque": {"gt": 60.1}}}]}],
    }
)
DOMAIN = '[domain]\ntorque = { min = 0, max = 80, unit = "Nm" }\n'
PROPERTY = '[[property]]\nid = "SR-1"\nkind = "class"\nwhere = "torque >= {}"\npredict = "stop"\n'


def command(*words):
    return CliRunner().invoke(main, list(map(str, words)))


def exported(tmp_path, spec=None, *flags):
    MODEL.save(tmp_path / "given.json")
    (tmp_path / "given.toml").write_text(spec or "")
    specs = [tmp_path / "given.toml"] if spec else []
    return command("export", tmp_path / "given.json", *specs, "--to", "c", "-o", tmp_path / "out", *flags)


def refit_digests(folder):
    manifest = json.loads((folder / "manifest.json").read_text())
    present = [name for name in manifest["files"] if (folder / name).exists()]
    manifest["files"] = {name: hashlib.sha256((folder / name).read_bytes()).hexdigest() for name in present}
    (folder / "manifest.json").write_text(json.dumps(manifest))


@pytest.fixture(scope="module")
def original(tmp_path_factory):
    folder = tmp_path_factory.mktemp("export")
    assert vs.export(MODEL, vs.Spec.from_toml(DOMAIN + PROPERTY.format(65)), to="c", folder=folder)
    return folder


@pytest.fixture
def folder(original, tmp_path):
    return shutil.copytree(original, tmp_path / "copy")


@pytest.mark.parametrize(
    ("spec", "status", "words"),
    [
        (None, 0, "There is no spec"),
        (DOMAIN, 0, "The spec has no property"),
        (DOMAIN + PROPERTY.format(65), 0, "Gate passed"),
        (DOMAIN + PROPERTY.format(60), 1, "Gate failed"),
        (DOMAIN + PROPERTY.format(90), 3, "Gate undecided"),
    ],
)
def test_the_exit_status_and_the_folder_carry_the_verdicts(tmp_path, spec, status, words):
    outcome = exported(tmp_path, spec)
    assert outcome.exit_code == status, outcome.output
    assert all(words in (tmp_path / "out" / name).read_text() for name in ("sheet.md", "model.h"))
    checked = command("check", tmp_path / "out")
    assert checked.exit_code == 0 and "stands    model.c: it decides as the model does" in checked.output


def test_a_shape_reads_like_its_rule(original):
    assert (
        "/* Add 1 if torque > 60.1 Nm */\n    if (inputs[MODEL_IN_TORQUE] > 60.1f) {"
        in (original / "model.c").read_text()
    )


def test_an_export_replaces_its_own_files_and_no_others(tmp_path):
    exported(tmp_path, DOMAIN + PROPERTY.format(65))
    (tmp_path / "out" / "main.c").write_text("mine")
    assert exported(tmp_path, None, "--name", "brake", "--inputs", "double").exit_code == 0
    assert {path.name for path in (tmp_path / "out").glob("*.[cht]*")} == {"brake.c", "brake.h", "main.c"}
    assert vs.check(tmp_path / "out")
    (tmp_path / "out" / "brake.c").write_text("edited")
    assert exported(tmp_path, None, "--name", "brake").exit_code == 2
    assert (tmp_path / "out" / "brake.c").read_text() == "edited"


@pytest.mark.parametrize(
    ("spec", "flags", "words"),
    [
        *(
            (None, ["--name", name], "name")
            for name in ("2fast", "a-b", "a */ b", "../up", "_x", "a__b", "int32", "float", "")
        ),
        ("[domain]\ntorque = { min = 0.1, max = 0.1 }", [], "--inputs double"),
        ('assume = ["torque <= limit"]\n[domain]\nlimit = { max = 9 }', [], "no guard could check it"),
    ],
)
def test_what_cannot_be_exported_is_refused_before_anything_is_written(tmp_path, spec, flags, words):
    outcome = exported(tmp_path, spec, *flags)
    assert outcome.exit_code == 2 and words in outcome.output and not (tmp_path / "out").exists()


def test_an_assumption_on_ignored_inputs_alone_is_no_part_of_the_guard(tmp_path):
    assert exported(tmp_path, 'assume = ["age >= 18"]\n[domain]\nage = { max = 99 }').exit_code == 0
    assert vs.check(tmp_path / "out")


@needs_compiler
def test_users_text_stays_in_its_comment(tmp_path):
    texts = [
        "*/ int x; /*",
        "a??/",
        "b\\",
        "c\n#error d",
        "// e",
        "\u202eevil",
        "\u00b0C",
        "x" * 3000,
        "x" * 3001,
        "A",
        "a",
        "A_9",
        "{{ 1 }}",
        "model_real",
        "|",
    ]
    features = [*({"name": text} for text in texts), {"name": "kind", "categories": texts}]
    boxes = [{"weight": 1.0, "where": {text: {"gt": 1.0}, "kind": {"in": [text]}}} for text in texts]
    experts = [{"intercept": -0.5, "boxes": boxes[place::3], "class": texts[place]} for place in range(3)]
    claim = vs.Property(id=texts[0], text=texts[3], kind="class", predict=texts[1], timeout=1)
    spec = vs.Spec([claim], domain={text: {"unit": text} for text in texts}, assume=["`*/ int x; /*` < 5"])
    vs.export(model_from({"features": features, "classes": texts[:3], "experts": experts}), spec, folder=tmp_path)
    run(["gcc", *WARNINGS, "-trigraphs", "-fsyntax-only", tmp_path / "model.c", tmp_path / "test" / "self_test.c"])
    assert vs.check(tmp_path)
    assert "\n#error" not in (tmp_path / "sheet.md").read_text()


@pytest.mark.parametrize(
    ("name", "old", "new"),
    [
        ("model.c", "> 60.1f", ">= 60.1f"),
        ("model.c", "80.0f", "81.0f"),
        ("model.h", "MODEL_IN_TORQUE 0", "MODEL_IN_TORQUE 1"),
        ("model.json", "60.1", "60.2"),
        ("spec.toml", "max = 80", "max = 79"),
        ("export.json", '"float"', '"double"'),
        ("export.json", '"unit_bits": 1', '"unit_bits": 0'),
        ("test/vectors.csv", ",1,0,", ",0,0,"),
        ("test/vectors.csv", ",1,0,", ",1,1,"),
        ("test/vectors.csv", "\n1,", "\n1,x"),
        ("test/self_test.c", "return failed;", "return 0;"),
        ("sheet.md", "proved |", "met |"),
    ],
)
def test_a_forged_file_is_rejected_though_its_digest_fits(folder, name, old, new):
    text = (folder / name).read_text()
    assert old in text
    (folder / name).write_text(text.replace(old, new, 1))
    refit_digests(folder)
    assert command("check", folder).exit_code == 1


@pytest.mark.parametrize(
    "names", [["model.c"], ["model.h"], ["export.json"], ["spec.toml"], ["result.json"], ["manifest.json"]]
)
def test_a_folder_that_lacks_a_file_is_not_confirmed(folder, names):
    for name in names:
        (folder / name).unlink()
    if (folder / "manifest.json").exists():
        refit_digests(folder)
    assert command("check", folder).exit_code in (1, 2)


def test_code_cannot_pass_unread_as_part_of_another_kind_of_folder(folder):
    (folder / "export.json").unlink()
    refit_digests(folder)
    (folder / "manifest.json").write_text((folder / "manifest.json").read_text().replace('"export"', '"verification"'))
    assert command("check", folder).exit_code == 2


@pytest.mark.parametrize("name", ["stdint.h", "model.h.gch"])
def test_a_file_that_a_compiler_may_take_for_a_header_is_rejected(folder, name):
    (folder / name).write_text("")
    assert not vs.check(folder)


def test_comments_and_layout_are_free(folder):
    source = folder / "model.c"
    source.write_text("// Reviewed.\n" + source.read_text().replace("    ", "\t").replace("] > ", "] /* really */ >\n"))
    assert not vs.check(folder)
    refit_digests(folder)
    assert vs.check(folder)
