import datetime
import hashlib
import tomllib

import numpy as np
import pytest
import tomli_w
from damage import damaged_bytes, damaged_contents
from drawn_models import boxes, model_of

from verishape import InputError, Property, Spec, load_spec
from verishape.spec import bind
from verishape.spec.warnings import claim_warnings, spec_warnings

MODEL = model_of(boxes(-1.0, (2.0, {"x": {"gt": 1}})))
TEXT = '''\
title = "Größe [[property]]"
assume = [
    "x >= 0",  # id = "a comment"
    "missing(y) or y <= 2 * x",
]

[define]
area = "x * y"

[domain]
x = { min = 0, max = 80, unit = "°C" }
y = { min = 0, integer = true, missing = true }
kind = { order = ["a", "b", "c"], values = ["a", "b"] }

[[property]]
id = "SR-1"
text = """Two lines,
where = "in a text" """
kind = "class"
where = "area > 60"
predict = "yes"
waiver = { reason = "known", expires = 2030-01-01 }

[[property]]
id = "SR-2"
kind = "monotone"
feature = "kind"
toward = "no"
on = "score"
unless = ["SR-1"]

[[property]]
id = "SR-3"
kind = "robust"
radius = { x = 0.5 }
min_share = 0.9

[[property]]
id = "SR-4"
kind = "rate"
predict = 'no'
min = 0.25
by = "kind"

[[coverage.accept]]
where = "x > 70"
reason = "never reached"
'''


@pytest.mark.parametrize(
    ("old", "new", "line", "message"),
    [
        ("title", "titel", 1, "Did you mean 'title'"),
        ("y <= 2 * x", "y <= 2 * z", 4, "unknown feature 'z'"),
        ('"x * y"', '"x * * y"', 8, "unexpected"),
        ("area =", "x =", 8, "is a feature already"),
        ("max = 80", "max = -1", 11, "above its 'max'"),
        ("max = 80", 'max = "80"', 11, "expected a number"),
        ("max = 80", "max = nan", 11, "cannot be nan"),
        ("integer", "integr", 12, "Did you mean 'integer'"),
        ("integer = true", 'values = ["a"]', 12, "is numeric"),
        ("kind = {", "Kind = {", 13, "Did you mean 'kind'"),
        ('"b", "c"', '"b", "b"', 13, "a category twice"),
        ('["a", "b"] }', '["a", "B"] }', 13, "Did you mean 'b'"),
        ('"class"', '"clas"', 19, "Did you mean 'class'"),
        ("area > 60", "aera > 60", 20, "Did you mean 'area'"),
        ('predict = "yes"', 'predict = "Yes"', 21, "Did you mean 'yes'"),
        ('predict = "yes"', "predict = 1", 21, "no class 1"),
        ('predict = "yes"', "", 15, "needs 'predict'"),
        ('predict = "yes"', 'toward = "yes"', 21, "has no key 'toward'"),
        ('predict = "yes"', 'assume = ["x > 1"]', 21, "above the first"),
        (", expires = 2030-01-01", "", 22, "'expires' is missing"),
        ('"known"', '" "', 22, "not empty"),
        ('id = "SR-2"', 'id = "SR-1"', 25, "two properties have the id"),
        ('order = ["a", "b", "c"], ', "", 27, "have no order"),
        ('"score"', '"scores"', 29, "Did you mean 'score'"),
        ('["SR-1"]', '["SR1"]', 30, "Did you mean 'SR-1'"),
        ('["SR-1"]', '["SR-2"]', 30, "back to itself"),
        ("x = 0.5", "kind = 0.5", 35, "has no distances"),
        ("x = 0.5", "x = -1", 35, ">= 0"),
        ("0.9", "90", 36, "<= 1"),
        ("0.25", "25", 38, "from 0 to 1"),
        ("x > 70", "x >", 46, "ends too early"),
    ],
)
def test_an_error_gives_the_file_the_line_and_a_hint(old, new, line, message):
    assert TEXT.count(old) == 1
    with pytest.raises(InputError, match=rf"^s\.toml:{line}: .*{message}"):
        bind(Spec.from_toml(TEXT.replace(old, new), source="s.toml"), MODEL)


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("title = \u201ca\u201d", "line 1.*straight quotes"),
        ('[property]\nid = "a"', "double brackets"),
        ("version = 2", "version 1 only"),
        ("a = " + "[" * 5000 + "]" * 5000, "nested too deeply"),
        ("a" + ".a" * 50_000 + " = 1", "nested too deeply"),
        ("[a" + ".a" * 50_000 + "]", "nested too deeply"),
        ("a = " + "[" * 400 + "]" * 400, "unknown key 'a'"),
        ("property = [" + "{}," * 5001 + "]", "at most 5,000 properties"),
        ("#" * (2**21 + 1), "at most 2 MiB"),
    ],
    ids=range(9),
)
def test_other_bad_files(tmp_path, text, message):
    (tmp_path / "s.toml").write_text(text, "utf-8")
    with pytest.raises(InputError, match=rf"s\.toml.*{message}"):
        load_spec(tmp_path / "s.toml")


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig"])
def test_a_spec_saved_on_windows_is_the_same_spec(tmp_path, encoding):
    (tmp_path / "s.toml").write_bytes(TEXT.replace("\n", "\r\n").encode(encoding))
    spec = load_spec(tmp_path / "s.toml")
    spec.save(tmp_path / "again.toml")
    assert spec == Spec.from_toml(TEXT) == load_spec(tmp_path / "again.toml")
    assert spec.digest == Spec.from_toml(TEXT).digest
    assert spec.digest == hashlib.sha256((tmp_path / "again.toml").read_bytes()).hexdigest()


def test_a_spec_built_in_python_equals_its_file():
    content, written = tomllib.loads(TEXT), Spec.from_toml(TEXT)
    for properties in (content.pop("property"), written.properties):
        assert Spec(properties, **content) == written == Spec.from_toml(Spec(properties, **content).to_toml())


def test_python_values_of_other_libraries_and_none_are_taken():
    waiver = {"reason": "known", "expires": datetime.date(2030, 1, 1)}
    prop = Property(id="p", kind="score", max=np.float32(0.5), waiver=waiver)
    spec = Spec([prop, {"id": "q", "kind": "covered", "where": None}], domain={"x": {"min": np.int64(1), "max": None}})
    assert (spec.properties[0].max, spec.document.domain["x"].min, spec.document.domain["x"].max) == (0.5, 1, None)


def test_a_property_built_in_python_may_give_the_default_of_its_key():
    assert Spec([Property(id="p", kind="covered", min_rows=1)], assume="x > 1").document.assume == ("x > 1",)


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ({"properties": [Property(id="p", kind="clas")]}, "at property.0.kind: .*Did you mean 'class'"),
        ({"properties": [Property(id="p", kind="score")]}, "needs 'min', 'max' or both"),
        ({"properties": [Property(id="p", kind="score", min=2, max=1)]}, "'min' is above 'max'"),
        ({"domain": {"x": (0, 1)}}, "must be a table"),
        ({"domain": {"x": {"min": object()}}}, "holds only text, numbers"),
        ({"properties": "spec.toml"}, "load_spec"),
    ],
)
def test_a_mistake_in_python_names_its_place(arguments, message):
    with pytest.raises(InputError, match=message):
        Spec(**arguments)


def test_each_kind_has_a_sentence():
    assert [claim.statement for claim in bind(Spec.from_toml(TEXT), MODEL).claims] == [
        "For every input where area > 60, the model predicts 'yes'.",
        "For every input, outside the region of SR-1, raising kind never moves the score away from 'no'.",
        "For at least 90% of the data rows, moving x by up to 0.5 never changes the decision.",
        "Among data rows, the share predicted 'no' in each group of kind is at least 0.25.",
    ]


def damaged_specs():
    for content in damaged_contents(tomllib.loads(TEXT), 700):
        try:
            yield tomli_w.dumps(content).encode()
        except TypeError:  # TOML has no null
            continue
    yield from damaged_bytes(TEXT.encode(), 700)


def test_a_damaged_file_is_refused_or_works(tmp_path):
    usable, rows = 0, MODEL.encode([{"x": 1, "y": None, "kind": "a"}])
    for content in damaged_specs():
        (tmp_path / "s.toml").write_bytes(content)
        try:
            bound = bind(tmp_path / "s.toml", MODEL)
        except InputError as error:
            assert "s.toml" in str(error)
            continue
        usable += 1
        assert all(spec_warnings(bound))
        for claim in bound.claims:
            assert bound.line(claim) <= content.count(b"\n") + 1
            assert claim.statement and all(claim_warnings(bound, claim, proved=True))
            assert bound.meeting(claim.region, rows).shape == bound.admitted(rows).shape
    assert 100 < usable < 900
