"""ShapeClassifier, as its users meet it."""

import numpy as np
import pandas as pd
import pytest
from shape_tables import (
    boxes_of,
    mixed,
    noisy,
    planted_box,
    two_folds,  # noqa: F401
)
from sklearn.metrics import recall_score
from sklearn.model_selection import GridSearchCV
from sklearn.pipeline import make_pipeline
from sklearn.utils.estimator_checks import parametrize_with_checks

import verishape as vs
from verishape.geometry import Condition
from verishape.learn.shapes import DICTIONARIES, learner
from verishape.model.describe import describe
from verishape.numeric.doubles import sums_exactly
from verishape.prove import verify


@pytest.mark.filterwarnings("ignore::verishape.errors.VerishapeWarning")
@parametrize_with_checks([vs.ShapeClassifier(max_shapes=4)])
def test_scikit_learns_checks(estimator, check):
    check(estimator)


@pytest.mark.parametrize("loss", ["logistic", "hinge"])
def test_a_planted_box_is_found_with_its_round_edges(loss):
    fitted = vs.ShapeClassifier(max_shapes=1, loss=loss).fit(*planted_box(1500))
    assert [box.where for box in boxes_of(fitted)] == [{"x0": Condition(gt=20, le=70), "x1": Condition(gt=40)}]
    assert fitted.score(*planted_box(seed=1)) == 1


def test_features_that_tell_nothing_alone_are_found():
    X = np.random.default_rng(0).uniform(-1, 1, (1200, 8))
    y = X[:, 2] * X[:, 5] > 0
    assert vs.ShapeClassifier(max_shapes=4).fit(X[:800], y[:800]).score(X[800:], y[800:]) > 0.95


@pytest.mark.parametrize("dictionary", DICTIONARIES)
def test_each_dictionary_learns_from_text_and_gaps_within_its_limits(dictionary, tmp_path):
    fitted = vs.ShapeClassifier(dictionary=dictionary, max_shapes=12, width=1.5).fit(*mixed())
    X, y = mixed(seed=1)
    assert fitted.score(X, y) > 0.68
    fitted.model_.save(tmp_path / "model.json")
    model = vs.load_model(tmp_path / "model.json")
    assert (model.predict(X) == fitted.predict(X)).all() and np.isfinite(model.decision_function(X)).all()
    (expert,) = model.experts
    assert 0 < len(expert.kernels.weights if expert.kernels else expert.boxes) <= 12
    assert (expert.kernels.type if expert.kernels else None) == (dictionary if dictionary in DICTIONARIES[4:] else None)
    assert all(len(box.where) <= (1 if dictionary in ("halfspaces", "slabs") else 3) for box in expert.boxes)
    if dictionary == "halfspaces":
        assert all(side.gt is None or side.le is None for box in expert.boxes for side in box.where.values())


@pytest.mark.parametrize("dictionary", ["gaussian", "triweight"])
def test_kernel_models_are_provable(dictionary):
    X = np.random.default_rng(0).uniform(-2, 2, (200, 2))
    fitted = vs.ShapeClassifier(dictionary=dictionary, max_shapes=6, width=0.7).fit(X, np.hypot(*X.T) < 1.2)
    near = {"id": "near", "kind": "class", "where": "-0.3 < x0 < 0.3 and -0.3 < x1 < 0.3", "predict": True}
    result = verify(fitted.model_, vs.Spec([near, near | {"id": "far", "where": "x0 > 1"}]))
    assert (result["near"].verdict, result["far"].verdict) == ("proved", "refuted")


def test_own_shapes_are_used_as_written():
    X, _ = mixed()
    y = ((X.a > 3.14159) & (X.g != "L")) | X.c.isna()
    own = ["a > 3.14159 and not g == 'L'", {"b": {"le": np.float64(4)}}, {"c": Condition(is_missing=True)}]
    fitted = vs.ShapeClassifier(dictionary=own, max_shapes=2).fit(X, y)
    assert fitted.score(X, y) == 1
    assert Condition(gt=3.14159) in [box.where.get("a") for box in boxes_of(fitted)]


@pytest.mark.parametrize("loss", ["logistic", "hinge"])
def test_nonnegative_weights_give_an_or_rule(loss):
    X = np.random.default_rng(0).integers(0, 10, (400, 3))
    fitted = vs.ShapeClassifier(dictionary="halfspaces", nonnegative=True, loss=loss)
    fitted.fit(X, (X[:, 0] > 7) | (X[:, 1] < 2))
    assert len(boxes_of(fitted)) == 2 and "true where any shape holds (OR)" in describe(fitted.model_)


def test_sums_are_exact_and_no_input_ties():
    (expert,) = vs.ShapeClassifier(max_shapes=8).fit(*noisy()).model_.experts
    assert sums_exactly([expert.intercept, *(box.weight for box in expert.boxes)])
    finest = max(box.weight.as_integer_ratio()[1] for box in expert.boxes)
    assert expert.intercept * finest % 1


def test_validation_keeps_noise_out():
    rng = np.random.default_rng(0)
    with pytest.warns(vs.VerishapeWarning, match="every training row gets false"):
        fitted = vs.ShapeClassifier().fit(rng.normal(size=(400, 5)), rng.random(400) < 0.2)
    assert fitted.budget_ < 1


def test_a_column_of_many_meaningless_categories_does_not_crowd_out_the_signal():
    X, y = noisy(500)
    frame = pd.DataFrame(X, columns=list("abc")).assign(code=[f"c{i % 100}" for i in range(500)])
    boxes = boxes_of(vs.ShapeClassifier(max_shapes=8).fit(frame, y))
    assert sum("code" in box.where for box in boxes) <= 1 < len(boxes)


def test_a_budget_binds_the_logistic_loss_too():
    assert 1.9 < vs.ShapeClassifier(budget=2).fit(*noisy(300)).budget_ <= 2


@pytest.mark.parametrize(
    "point",
    [{}, {"class_weight": "balanced"}, {"class_weight": {"1": 8}}, {"min_recall": 0.9}, {"min_recall": {1: 0.9}}],
)
def test_the_operating_point_moves_the_recall_and_not_the_probabilities(point):
    train, (X, y) = noisy(800, bias=-3), noisy(5000, 1, bias=-3)
    fitted = vs.ShapeClassifier(max_shapes=6, **point).fit(*train)
    assert (recall_score(y, fitted.predict(X)) > 0.7) == bool(point)
    if "min_recall" in point:
        assert recall_score(train[1], fitted.predict(train[0])) >= 0.9
    chances = fitted.predict_proba(X)[:, 1]
    assert chances == pytest.approx(fitted.model_.predict_proba(X)[:, 1])
    for rows in (chances < 0.1, (chances >= 0.1) & (chances < 0.4), chances >= 0.4):
        assert chances[rows].mean() == pytest.approx(y[rows].mean(), abs=0.07)


@pytest.mark.parametrize("label", [0, 1])
def test_a_recall_of_one_misses_no_training_row(label):
    X, y = noisy(200)
    assert (vs.ShapeClassifier(max_shapes=6, min_recall={label: 1}).fit(X, y).predict(X)[y == label] == label).all()


@pytest.mark.parametrize("loss", ["logistic", "hinge"])
def test_a_time_limit_gives_a_model_and_a_warning(loss):
    with pytest.warns(vs.VerishapeWarning, match="time limit"):
        fitted = vs.ShapeClassifier(time_limit=1e-9, loss=loss).fit(*noisy())
    assert fitted.score(*noisy(seed=1)) > 0.7


def test_the_path_shows_what_each_shape_buys():
    estimator = vs.ShapeClassifier(max_shapes=5)
    steps = estimator.size_path(*mixed())
    assert [step.shapes for step in steps] == [1, 2, 3, 4, 5]
    assert steps[0].auc + 0.1 < steps[-1].auc and not hasattr(estimator, "classes_")


def test_an_explanation_adds_up_to_the_score():
    X, y = mixed()
    fitted = vs.ShapeClassifier(max_shapes=5).fit(X, y)
    explanation = fitted.explain(X.iloc[3])
    assert sum(weight for weight, _ in explanation.terms()) == fitted.decision_function(X)[3]


def test_a_thinned_search_keeps_the_rare_class(monkeypatch):
    monkeypatch.setattr(learner, "SEARCH_ROWS", 500)
    X = np.random.default_rng(0).uniform(0, 1, (20_000, 2))
    y = (X > 0.9).all(axis=1)
    fitted = vs.ShapeClassifier(max_shapes=2).fit(X, y)
    assert recall_score(y, fitted.predict(X)) > 0.9 and fitted.score(X, y) > 0.997


def test_the_order_of_rows_does_not_matter():
    X, y = mixed(150)
    first, second = (vs.ShapeClassifier(max_shapes=4).fit(X[::step], y[::step]).model_ for step in (1, -1))
    assert first.to_json() == second.to_json()


def test_a_grid_search_over_a_pipeline():
    search = GridSearchCV(make_pipeline(vs.ShapeClassifier()), {"shapeclassifier__max_shapes": [1, 5]}, cv=2)
    assert search.fit(*mixed()).best_params_ == {"shapeclassifier__max_shapes": 5}


@pytest.mark.filterwarnings("ignore::verishape.errors.VerishapeWarning")
@pytest.mark.filterwarnings("error::RuntimeWarning")
@pytest.mark.parametrize("dictionary", DICTIONARIES)
@pytest.mark.parametrize("scale", [1e-30, 1e30])
def test_awkward_columns(dictionary, scale):
    signal = np.arange(40.0) * scale
    X = pd.DataFrame({"same": 1.0, "empty": np.nan, "one": "x", "id": [f"r{i}" for i in range(40)], "signal": signal})
    fitted = vs.ShapeClassifier(dictionary=dictionary, max_shapes=3, width=1).fit(X, signal > 19 * scale)
    assert fitted.score(X, signal > 19 * scale) >= 0.9


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ({"max_shapes": 0}, "max_shapes"),
        ({"dictionary": "box"}, "dictionary"),
        ({"dictionary": []}, "at least one shape"),
        ({"dictionary": ["a > 1", "aa > 1"]}, "shape 2 .* Did you mean 'a'"),
        ({"dictionary": ["a > 1 or b > 1"]}, "not one box"),
        ({"dictionary": ["a > b"]}, "not one box"),
        ({"dictionary": [{"a": {"above": 1}}]}, "above"),
        ({"dictionary": [{"g": {"gt": 1}}]}, "categorical"),
        ({"dictionary": [len]}, "as text or as a dict"),
        ({"solver": "cvxpy"}, "loss='hinge'"),
        ({"class_weight": {"yse": 2}}, "Did you mean 'yes'"),
        ({"class_weight": {"yes": -1}}, "positive"),
        ({"min_recall": 95}, "such as 0.95"),
        ({"min_recall": {"yes": 0.9, "no": 0.9}}, "one class"),
    ],
)
def test_bad_arguments_are_named(arguments, message):
    with pytest.raises(vs.InputError, match=message):
        vs.ShapeClassifier(**arguments).fit(*mixed(50))
