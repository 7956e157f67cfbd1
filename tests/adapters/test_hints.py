"""What the user passes, and what a file records, either agree or end the import. What is assumed is said."""

import json
from itertools import permutations

import numpy as np
import pandas as pd
import pytest
from click.testing import CliRunner
from native_models import fitted, native_score, needs_xgboost_3_1, small_lightgbm, small_xgboost, table
from sklearn.ensemble import HistGradientBoostingClassifier
from sklearn.pipeline import make_pipeline
from sklearn.tree import DecisionTreeClassifier

import verishape as vs
from verishape.adapters import as_model
from verishape.cli import main
from verishape.model import OTHER

pytestmark = pytest.mark.usefixtures("files_read_in_this_process")
X, y = table(gaps=False, rows=200)
LEVELS = ["low", "medium", "high"]


def agrees(native, model, rows):
    return (np.abs(model.decision_function(rows) - native_score(native, rows)) <= 2 * model.rounding).all()


@pytest.mark.parametrize(
    ("recorded", "given", "accepted"),
    [
        (["bad", "good"], ["bad", "good"], True),
        (["bad", "good"], ["good", "bad"], False),
        (["bad", "good"], ["ok", "failure"], False),
        (["bad", "good"], [0, 1], False),
        ([0, 1], ["ok", "failure"], True),
        ([0, 1], [1, 2], True),
        ([0, 1], [1, 0], False),
        ([0, 1], ["1", "0"], False),
        ([0, 1], [True, False], False),
        ([False, True], ["TRUE", "FALSE"], False),
        ([2, 4], ["benign", "malignant"], True),
        ([2, 4], [4, 2], False),
        ([1, 2], [0, 1], False),
        ([1, 2], ["2", "other"], False),
    ],
)
def test_classes_may_name_numbers_but_never_move_or_replace_a_label(recorded, given, accepted):
    native = DecisionTreeClassifier(max_depth=2).fit(X, np.array(recorded)[y])
    if accepted:
        expected = [given[recorded.index(label)] for label in native.predict(X).tolist()]
        assert vs.import_model(native, classes=given).predict(X).tolist() == expected
    else:
        with pytest.raises(vs.InputError, match="contradicts"):
            vs.import_model(native, classes=given)


def test_the_rows_labels_show_names_of_classes_in_the_wrong_order():
    native, rows = small_xgboost().fit(X, y), X.assign(state=np.array(["ok", "failure"])[y])
    assert vs.import_model(native, data=rows, target="state", classes=["ok", "failure"]).classes == ("ok", "failure")
    for data in (rows, (X, rows["state"])):
        with pytest.raises(vs.InputError, match="wrong order"):
            vs.import_model(native, data=data, target="state", classes=["failure", "ok"])


@pytest.mark.parametrize("case", ["tree", "xgboost", "lightgbm", "ebm", "svc, standard"])
def test_a_recorded_name_cannot_be_given_to_another_feature(case):
    native = fitted(case)[0]
    for names in (["count", "heat", "often zero", "flag"], ["a", "b", "c", "Often_Zero"]):
        with pytest.raises(vs.InputError, match="model's order"):
            vs.import_model(native, feature_names=names)
    renamed = vs.import_model(native, feature_names=["warmth", "count", "often zero", "flag"])
    assert "its features are renamed: 'heat' is 'warmth'." in renamed.notes["imported"]["assumptions"]


@pytest.mark.parametrize("hint", ["classes", "feature_names"])
def test_a_set_has_no_order(hint):
    with pytest.raises(vs.InputError, match="not a set"):
        vs.import_model(fitted("xgboost")[0], **{hint: {"a", "b"}})


@pytest.mark.parametrize(
    "make", [DecisionTreeClassifier, HistGradientBoostingClassifier, small_lightgbm, small_xgboost]
)
@pytest.mark.parametrize("first", [0, 1])
def test_categories_must_name_every_code_that_a_numeric_column_was_split_on(make, first):
    codes = np.arange(240)[:, None] % 4 + first
    native = make().fit(codes.astype(float), codes[:, 0] == 3 + first)
    assert vs.import_model(native, categories={"x0": list("abcde")}).predict({"x0": "abcde"[3 + first]}) == 1
    if make is not small_xgboost:  # whose split on the missing value looks the same
        with pytest.raises(vs.InputError, match="other values of 'x0'"):
            vs.import_model(native, categories={"x0": list("abcd")[: 3 + first]})
    with pytest.raises(vs.InputError, match="'x0'"):
        vs.import_model(native, categories={"x0": list("abc")}, data=codes)


def old_xgboost_file(path, **saved):
    """A file as XGBClassifier wrote it before version 2, with the estimator's attributes."""
    rows = X.mask(X["count"] > 3, -999)
    native = small_xgboost(missing=-999).fit(rows, y)
    stored = json.loads(native.get_booster().save_raw("json"))
    stored["learner"]["attributes"]["scikit_learn"] = json.dumps(saved)
    path.write_text(json.dumps(stored))
    return native, rows


def test_what_an_old_xgboost_file_records_is_used(tmp_path):
    native, rows = old_xgboost_file(path := tmp_path / "m.json", missing=-999, _le={"classes_": ["bad", "good"]})
    model = vs.import_model(path, data=rows, missing_value=-999)
    assert agrees(native, vs.import_model(path), rows) and model.classes == ("bad", "good")
    for hint in ({"missing_value": 0}, {"missing_value": np.nan}, {"classes": ["good", "bad"]}):
        with pytest.raises(vs.InputError, match="contradicts"):
            vs.import_model(path, **hint)


@pytest.mark.parametrize("library", ["xgboost", "xgboost with a marker", "lightgbm"])
def test_a_column_of_codes_covers_every_other_code(library):
    random = np.random.default_rng(0)
    rows = np.column_stack([random.integers(0, 2, 300), random.integers(0, 100, 300)]).astype(float)
    labels = (rows[:, 0] == 0) & (rows[:, 1] > 50)
    if library == "lightgbm":
        native = small_lightgbm().fit(rows, labels, categorical_feature=[0])
    else:
        marker = 99.0 if "marker" in library else np.nan
        native = small_xgboost(feature_types=["c", "q"], enable_categorical=True, missing=marker).fit(rows, labels)
    with pytest.warns(vs.VerishapeWarning, match="only by their codes"):
        model = vs.import_model(native)
    assert agrees(native, model, np.array([[code, 90.0] for code in (0, 1, 2, 7, 99, 5000, np.nan)]))
    claim = vs.Spec([{"id": "rich", "kind": "class", "where": "80 <= x1 <= 90", "predict": 1}])
    assert vs.verify(model, claim)["rich"].verdict == "refuted"
    with pytest.warns(vs.VerishapeWarning, match="0 to 7"):
        assert vs.import_model(native, data=np.array([[7.0, 1.0]])).feature("x0").categories[-1] == OTHER
    named = vs.import_model(native, categories={"x0": ["new", "old"]}, data=rows)
    assert named.feature("x0").categories == ("new", "old")
    with pytest.raises(vs.InputError, match="rows hold 'new'"):
        vs.import_model(native, data=pd.DataFrame({"x0": ["new"], "x1": [1.0]}))


@pytest.mark.parametrize("grades", [[1, 2, 3], [2, 1, 0], ["b", "a", "c"]])
def test_an_xgboost_file_without_its_frames_categories_is_not_read_as_codes(grades, tmp_path):
    rows = pd.DataFrame({"grade": pd.Categorical.from_codes(np.arange(90) % 3, grades)})
    native = small_xgboost(enable_categorical=True).fit(rows, np.arange(90) % 3 == 1)
    stored = json.loads(native.get_booster().save_raw("json"))
    stored["learner"]["gradient_booster"]["model"].pop("cats", None)  # as before version 3.1
    (path := tmp_path / "m.json").write_text(json.dumps(stored))
    rows.to_csv(tmp_path / "rows.csv", index=False)
    for hints in ({}, {"data": tmp_path / "rows.csv"}, {"data": rows, "categories": {"grade": grades[::-1]}}):
        with pytest.raises(vs.InputError, match="'grade'"):
            vs.import_model(path, **hints)
    for hints in ({"data": rows}, {"categories": {"grade": grades}}):
        assert agrees(native, vs.import_model(path, **hints), rows)


def three_columns(first):
    """An ordered category, an unordered one and integer codes: LightGBM's file cannot tell which two have the lists."""
    codes = np.random.default_rng(0).integers(3, size=(3, 400))
    rows = pd.DataFrame(
        {
            "income": pd.Categorical.from_codes(codes[0], first, ordered=True),
            "risk": pd.Categorical.from_codes(codes[1], sorted(LEVELS)),
            "region": codes[2],
        }
    )
    return small_lightgbm().fit(rows, codes.sum(axis=0) > 3, categorical_feature=["risk", "region"]), rows


@pytest.mark.filterwarnings("ignore:the model knows the categories")
@pytest.mark.parametrize("first", [LEVELS, [1, 2, 3], ["1", "2", "3"], [2, 1, 0, 5]])
def test_lightgbm_categories_are_placed_by_the_rows_or_the_users_word(first, tmp_path):
    native, rows = three_columns(first)
    with pytest.raises(vs.InputError, match=r"does not record which columns.*--data"):
        vs.import_model(native)
    rows.to_csv(tmp_path / "rows.csv", index=False)
    native.booster_.save_model(tmp_path / "m.txt")
    settled = [
        {"data": rows},
        {"data": tmp_path / "rows.csv"},
        {"categories": {"income": first, "risk": sorted(LEVELS)}},
    ]
    for hints in settled:
        assert agrees(native, vs.import_model(native, **hints), rows)
        assert agrees(native, vs.import_model(tmp_path / "m.txt", **hints), rows)
    spec = vs.Spec([{"id": "p", "kind": "class", "where": 'risk == "medium"', "predict": False}])
    assert vs.verify(native, spec, rows)["p"].verdict == "refuted"


@pytest.mark.filterwarnings("ignore:the model knows the categories")
def test_lightgbm_categories_in_another_order_are_refused():
    native, _ = three_columns(LEVELS)
    for income in permutations(LEVELS):
        for risk in permutations(LEVELS):
            if (list(income), list(risk)) != (LEVELS, sorted(LEVELS)):
                with pytest.raises(vs.InputError):
                    vs.import_model(native, categories={"income": income, "risk": risk})


def test_lightgbm_takes_no_column_of_0_and_1_for_a_flag():
    codes, region = np.random.default_rng(0).integers([[2], [3]], size=(2, 400))
    rows = pd.DataFrame({"grade": pd.Categorical.from_codes(codes, [1, 2, 3], ordered=True), "region": region})
    native = small_lightgbm().fit(rows, codes ^ (region == 1), categorical_feature=["region"])
    with pytest.raises(vs.InputError, match="could be those of 'grade' or of 'region'"):
        vs.import_model(native)


def test_lightgbm_needs_no_help_where_one_placing_fits():
    rows = X[["heat"]].assign(share=np.linspace(0, 1, len(X)), kind=pd.Categorical.from_codes(y, ["a", "b"]))
    native = small_lightgbm().fit(rows, y ^ (rows["share"] > 0.3))
    assert agrees(native, vs.import_model(native), rows)


@needs_xgboost_3_1
@pytest.mark.parametrize("names", [["é", "z", "ab"], ["üü", "b", "c"]])
def test_xgboost_categories_beyond_ascii_must_be_named_in_their_order(names):
    rows, labels = table(categories=True)
    rows["site"] = rows["site"].cat.rename_categories(names)
    native = small_xgboost(enable_categorical=True).fit(rows, labels)
    for hints in ({}, {"categories": {"site": names[::-1]}}):
        with pytest.raises(vs.InputError, match="not ASCII, as in 'site'"):
            vs.import_model(native, **hints)
    for hints in ({"data": rows}, {"categories": {"site": names}}):
        assert agrees(native, vs.import_model(native, **hints), rows)


@pytest.mark.parametrize(
    ("data", "message"),
    [
        (X.drop(columns="count"), "exactly one column 'count'"),
        (X.to_numpy()[:, :3], "rows have 3 columns"),
        (X.assign(count="many"), "rows hold 'many'"),
        (X[:0], "no rows"),
        (X.assign(heat=np.inf), "none of the rows"),
        (7, "data is a path"),
    ],
)
def test_rows_that_do_not_fit(data, message):
    with pytest.raises(vs.InputError, match=message):
        vs.import_model(fitted("tree")[0], data=data)


def test_every_result_and_report_repeats_what_the_import_assumed(tmp_path):
    fitted("xgboost")[0].save_model(tmp_path / "m.json")
    model = vs.import_model(tmp_path / "m.json", classes=["ok", "failure"])
    spec = vs.Spec([{"id": "p", "kind": "score", "max": 99}])
    other = vs.import_model(fitted("tree")[0], classes=["ok", "failure"])
    results = [
        vs.verify(model, spec),
        vs.run_tests(model, spec, max_inputs=10),
        vs.coverage(model, spec, X[:40]),
        vs.diff(model, other, vs.Spec(), timeout=0.1),
        vs.diff(other, model, vs.Spec(), timeout=0.1),
    ]
    library = f"xgboost {model.notes['imported']['version']}"
    for result in results:
        said = [warning for warning in result.warnings if library in warning]
        assert len(said) == 1 + len(model.notes["imported"]["assumptions"])
        assert "missing=nan" in str(said) and "taken to mean ['ok', 'failure']" in str(said)
    assert "missing=nan" in str(results[0])
    done = CliRunner().invoke(main, ["import", str(tmp_path / "m.json"), "-o", str(tmp_path / "out.json")])
    assert "missing=nan" in done.output


class Renamed(vs.LocalEnsembleClassifier):
    def fit(self, X, y):
        return super().fit(X, y)


@pytest.mark.parametrize("method", ["predict", "decision_function", "_encoded"])
def test_an_estimator_of_ours_with_its_own_way_to_predict_is_refused(method):
    rows, labels = X[["heat"]][:40], X["heat"][:40] > 0
    estimator = Renamed().fit(rows, labels)
    assert as_model(estimator) is estimator.model_
    mixin = type("Mixin", (), {method: lambda self, X: None})
    estimator.__class__ = type("Cautious", (mixin, Renamed), {})
    for wrapped in (estimator, make_pipeline(estimator)):
        with pytest.raises(vs.InputError, match=f"a Cautious has its own {method}"):
            as_model(wrapped)


def test_an_object_that_only_holds_a_model_or_was_given_a_method_is_refused():
    native = DecisionTreeClassifier().fit(X, y)
    with pytest.raises(vs.InputError, match="a Service cannot"):
        as_model(type("Service", (), {"model_": vs.import_model(native)})())
    native.predict = lambda rows: np.zeros(len(rows))
    with pytest.raises(vs.InputError, match="a predict of its own"):
        as_model(native)


@pytest.mark.parametrize(("preferred", "reversed_sign"), [("ok", True), ("failure", False)])
def test_a_score_claim_says_when_the_estimators_decision_function_has_the_other_sign(preferred, reversed_sign):
    rows = X[["heat"]][:60]
    estimator = vs.LocalEnsembleClassifier(preferred_class=preferred)
    estimator.fit(rows, np.where(rows["heat"] > 0, "failure", "ok"))
    assert (estimator.decision_function(rows) == -estimator.model_.decision_function(rows)).all() == reversed_sign
    result = vs.verify(estimator, vs.Spec([{"id": "s", "kind": "score", "where": "heat == 1", "max": 99}]))
    assert any("opposite sign" in warning for warning in result["s"].warnings) == reversed_sign
