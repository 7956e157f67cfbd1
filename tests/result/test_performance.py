import numpy as np
import pytest
from msgspec.structs import replace
from scipy.stats import binomtest
from sklearn import metrics
from sklearn.metrics import roc_auc_score

from verishape.claims.count_warnings import repeated_rows
from verishape.geometry import Condition
from verishape.model import Box, Calibration, Expert, Feature, Model, Rows
from verishape.result.drift import measure_drift
from verishape.result.performance import auc, measure, measure_residuals, share

MODEL = Model(
    features=(Feature("x"),), classes=("a", "b"), experts=(Expert(-1.0, (Box(2.0, {"x": Condition(gt=0)}),)),)
)


def rows(values, labels=None):
    return Rows(np.array(values, float).reshape(-1, 1), None if labels is None else np.array(labels))


@pytest.mark.parametrize(("hits", "total"), [(0, 5), (5, 5), (3, 10), (990, 1000)])
def test_a_share_has_the_exact_interval(hits, total):
    found, exact = share(hits, total), binomtest(hits, total).proportion_ci()
    assert (found.low, found.high) == pytest.approx((exact.low, exact.high), abs=2e-6)


def test_the_auc_counts_ties_and_abstentions():
    scores, labels = np.array([-np.inf, -np.inf, 0, 1, 1, 2]), np.array([0, 1, 0, 0, 1, 1], bool)
    assert auc(scores, labels).value == pytest.approx(roc_auc_score(labels, np.maximum(scores, -9)), abs=1e-6)


def test_the_aucs_interval_holds_the_truth_about_95_times_in_100():
    random, labels = np.random.default_rng(0), np.arange(120) < 30
    found = [auc(random.normal(size=120) + labels, labels) for _ in range(400)]
    assert 0.92 < np.mean([each.low <= 0.76025 <= each.high for each in found]) < 0.98


def test_each_class_has_its_own_counts():
    found = measure(MODEL, rows([-1, -1, 1, 1, -1], [0, 0, 0, 1, 1]))
    assert [(each.label, each.rows, each.correct) for each in found.classes] == [("a", 3, 2), ("b", 2, 1)]
    assert (found.accuracy.value, found.classes[1].precision.value) == (0.6, 0.5)
    assert found.balanced_accuracy.value == pytest.approx(7 / 12, abs=1e-6)


def test_what_the_rows_cannot_measure_is_left_out():
    found = measure(MODEL, rows([-1, -1], [0, 0]))
    assert (found.auc, found.balanced_accuracy, found.classes[1].recall, found.classes[1].precision) == (None,) * 4
    assert measure(MODEL, rows([1])) is None


def test_rows_repeat_by_value():
    assert repeated_rows(rows([-0.0, -np.nan, 3, 4]), among=rows([0.0, np.nan, 3])) == 3


def linear(*slopes, classes=(), **more):
    labels = classes if len(classes) > 2 else [None]
    experts = (
        Expert(-slope * slope, linear={"x": slope}, label=label) for slope, label in zip(slopes, labels, strict=True)
    )
    return Model(features=(Feature("x"),), classes=classes, experts=tuple(experts), **more)


@pytest.mark.parametrize(
    "model",
    [
        linear(1.0, classes=(0, 1), calibration=Calibration(1.0, 0.0)).with_cutoff(probability=0.2),
        linear(-1.0, 0.0, 1.0, classes=(0, 1, 2), calibration=Calibration(1.0, 0.0)),
    ],
)
def test_measures_agree_with_scikit_learn_at_any_cutoff_and_number_of_classes(model):
    random = np.random.default_rng(0)
    x, labels = random.normal(0, 2, (300, 1)), random.integers(len(model.classes), size=300)
    found, given, shares = measure(model, rows([*x[:, 0], 9], [*labels, -1])), model.predict(x), model.predict_proba(x)
    assert found.balanced_accuracy.value == pytest.approx(metrics.balanced_accuracy_score(labels, given), abs=1e-6)
    precision = metrics.precision_score(labels, given, average=None)
    assert [each.precision.value for each in found.classes] == pytest.approx(precision, abs=1e-6)
    outcomes, probabilities = (labels == 1, shares[:, 1]) if model.cutoff else (labels == given, shares.max(axis=1))
    assert found.reliability.brier == pytest.approx(metrics.brier_score_loss(outcomes, probabilities), abs=1e-6)
    for band in found.reliability.bands:
        inside = (probabilities >= band.start) & (probabilities < band.end)
        assert (band.rows, band.observed.value) == (inside.sum(), pytest.approx(outcomes[inside].mean(), abs=1e-6))
    if not model.cutoff:
        assert [list(each.given) for each in found.classes] == metrics.confusion_matrix(labels, given).tolist()


def test_a_regressors_errors_agree_with_scikit_learn():
    model, (x, noise) = linear(2.0), np.random.default_rng(0).normal(size=(2, 50))
    found = measure_residuals(model, Rows(np.append(x, 0)[:, None], targets=np.append(2 * x + noise, np.nan)))
    pair = 2 * x + noise, model.predict(x[:, None])
    expected = (metrics.mean_absolute_error(*pair), metrics.max_error(*pair), metrics.r2_score(*pair))
    assert (found.rows, (found.mean_absolute, found.largest, found.r2)) == (50, pytest.approx(expected, rel=1e-5))


@pytest.mark.parametrize("size", [30, 400])
def test_drift_is_found_where_it_is_and_rarely_elsewhere(size):
    kinds = Feature("kind", tuple("abcdefghijklmnop"))
    shapes = (Box(1.0, {"kind": Condition(one_of=("a",))}),)
    model = replace(MODEL, features=(Feature("x"), kinds), experts=(Expert(0.0, shapes, linear={"x": 1.0}),))
    random = np.random.default_rng(0)

    def drawn(count, shift=0):
        x = np.where(random.random(count) < 0.03, np.nan, random.normal(shift, size=count))
        return Rows(np.column_stack([x, np.minimum(random.geometric(0.4, count), 15)]))

    alarms = [any(each.beyond_chance for each in measure_drift(model, drawn(1000), drawn(size))) for _ in range(200)]
    assert np.mean(alarms) <= 0.03
    data, holdout = drawn(1000), drawn(size, shift=2)
    output, x, kind = measure_drift(model, data, holdout)
    assert (output.beyond_chance, x.feature, x.beyond_chance, kind.beyond_chance) == (True, "x", True, False)
    assert x.new_values == (holdout.values[:, 0] > np.nanmax(data.values[:, 0])).sum()
