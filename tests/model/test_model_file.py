import hashlib
import json
import math
import pickle

import pytest
from damage import damaged_bytes, damaged_contents
from drawn_models import DERIVED, FEATURES, boxes, kernels, model_of, models, seeded
from hypothesis import given

from verishape import InputError, load_model
from verishape.model import validation
from verishape.model.describe import describe

FULL = model_of(
    boxes(-1.0, (2.0, {"x": {"gt": 0.1, "le": 2.0, "or_missing": True}, "kind": {"in": ["a", "b"]}})),
    kernels(-0.4, (1.2, [0.1, 1.0]), (-0.3, [0.7, 0.0]), inputs=["deep", "y"]),
    derived=DERIVED,
    target="état",
    rounding=1e-7,
    calibration={"slope": 2.0, "offset": 0.0},
    training={"rows": 9, "features": {"x": {"min": 0, "max": 1, "missing": 2, "integer": True}}},
    notes={"by": ["me", 1]},
)


@pytest.fixture(scope="module")
def path(tmp_path_factory):
    return tmp_path_factory.mktemp("files") / "model.json"


def loaded(path, content):
    path.write_bytes(content if isinstance(content, bytes) else json.dumps(content).encode())
    return load_model(path)


@seeded(40)
@given(models)
def test_a_model_comes_back_from_its_file(path, model):
    model.save(path)
    assert load_model(path) == model
    assert load_model(path).digest == hashlib.sha256(path.read_bytes()).hexdigest()


def test_optional_keys_survive_a_byte_order_mark_and_other_processes(path):
    assert loaded(path, FULL.to_json().replace("\n", "\r\n").encode("utf-8-sig")) == FULL
    assert pickle.loads(pickle.dumps(FULL)) == FULL


def one_box(where):
    return {"experts": [boxes(0.0, (1.0, where))]}


def tanh_chain(length):
    names = ["x", *(f"t{i}" for i in range(length))]
    return [{"name": names[i + 1], "tanh": {"weights": {names[i]: 1}, "bias": 0}} for i in range(length)]


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ({"version": 3, "novel": 1}, "Upgrade verishape"),
        ({"format": "verishape-result"}, "its format is"),
        ({"link": "logit"}, "unknown field `link`"),
        ({"classes": ["a", "a"]}, "two or more different classes"),
        ({"classes": ["a", "b", "c"]}, "each expert names its"),
        ({"features": [*FEATURES, {"name": "h"}]}, "'h' appears 2 times"),
        ({"features": [*FEATURES, {"name": "z", "categories": ["p", "p"]}]}, "'p' appears 2 times"),
        ({"rounding": -1}, "'rounding' must be"),
        (one_box({"x": {"between": [0, 1]}}), "unknown field `between`"),
        (one_box({"kinds": {"in": ["a"]}}), "Did you mean 'kind'"),
        (one_box({"kind": {"in": ["d"]}}), "no category 'd'"),
        (one_box({"kind": {"gt": 0}}), "is categorical"),
        (one_box({"x": {"in": ["a"]}}), "is numeric"),
        (one_box({"x": {"is_missing": True, "gt": 0}}), "use 'or_missing'"),
        (one_box({"h": {"gt": 0}}), "unknown feature 'h'"),
        ({"experts": [kernels(0, (1, [0, 0]), gamma=-1)]}, "never negative"),
        ({"experts": [kernels(0, (1, [0]))]}, "one number for each"),
        ({"experts": [kernels(0, (1, [0]), inputs=["kind"])]}, "not a numeric"),
        ({"experts": [kernels(0, (1e200, [0, 0]))]}, "below 1e"),
        ({"experts": [kernels(0, (1, [0, 0]), type="laplace")]}, "laplace"),
        ({"derived": DERIVED[::-1]}, "earlier derived"),
        ({"derived": [{"name": "h"}]}, "exactly one of"),
        ({"derived": tanh_chain(5)}, "at most 4 levels"),
        ({"experts": [boxes(0)] * 1001}, "at most 1,000 experts"),
        ({"features": [{"name": str(i)} for i in range(10_001)]}, "at most 10,000 features"),
    ],
)
def test_a_malformed_model_is_refused_with_its_file_and_the_cause(path, change, message):
    with pytest.raises(InputError, match=rf"model\.json.*{message}"):
        loaded(path, json.loads(FULL.to_json()) | change)


def test_too_many_boxes_are_refused(monkeypatch):
    monkeypatch.setattr(validation, "MAX_TERMS", 2)
    with pytest.raises(ValueError, match="at most 2 boxes and kernels"):
        model_of(boxes(0.0, *[(1.0, {})] * 3))


@pytest.mark.parametrize("number", [math.nan, math.inf])
@pytest.mark.parametrize(
    "parts",
    [
        lambda number: {"experts": [boxes(number)]},
        lambda number: one_box({"x": {"le": number}}),
        lambda number: {"experts": [kernels(0, (1, [number, 0]))]},
        lambda number: {"calibration": {"slope": number, "offset": 0}},
        lambda number: {"classes": [0.0, number]},
        lambda number: {"training": {"features": {"x": {"max": number}}}},
    ],
)
def test_a_model_that_could_not_be_saved_cannot_be_made(parts, number):
    with pytest.raises(ValueError, match="finite"):
        model_of(**parts(number))


@pytest.mark.parametrize("depth", [400, 100_000])
def test_deep_nesting_is_refused(path, depth):
    with pytest.raises(InputError, match="nest"):
        loaded(path, FULL.to_json().replace('["me", 1]', "[" * depth + "]" * depth).encode())


@pytest.mark.parametrize("content", [b"", b"[]", b"{}", b"\xff\xfe{", pickle.dumps({"format": "verishape-model"})])
def test_other_files_are_refused(path, content):
    with pytest.raises(InputError, match=r"not a valid|not UTF-8"):
        loaded(path, content)


def test_a_damaged_file_is_refused_or_works(path):
    text, usable = FULL.to_json(), 0
    for content in [*damaged_contents(json.loads(text), 1200), *damaged_bytes(text.encode(), 600)]:
        try:
            model = loaded(path, content)
        except InputError:
            continue
        usable += 1
        point = {f.name: 0.5 if f.categories is None else next(iter(f.categories), None) for f in model.features}
        assert model.predict([point, dict.fromkeys(point)])[0] in model.classes
        assert loaded(path, model.to_json().encode()) == model
        assert describe(model)
    assert 50 < usable < 900
