import numpy as np
import pytest
from scipy.stats import binomtest
from sklearn.metrics import roc_auc_score

from verishape.claims.count_warnings import repeated_rows
from verishape.geometry import Condition
from verishape.model import Box, Expert, Feature, Model, Rows
from verishape.result.performance import auc, measure, share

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
