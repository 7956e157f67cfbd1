"""The shape model on three classes."""

import numpy as np
import pytest
from shape_tables import two_folds  # noqa: F401

import verishape as vs
from verishape.model.describe import describe, shared_shapes, size_text

STAGES = np.array(["none", "low", "high"])
X = np.random.default_rng(0).uniform(0, 100, (300, 3))
Y = STAGES[(X[:, 0] > 30).astype(int) + ((X[:, 0] > 30) & (X[:, 1] > 50))]


def test_classes_share_their_shapes_in_one_table():
    fitted = vs.ShapeClassifier(max_shapes=2).fit(X, Y)
    assert len(shared_shapes(fitted.model_)) == 2 and fitted.score(X, Y) > 0.98
    assert describe(fitted.model_).count("S1 ") == 1
    chances = fitted.predict_proba(X)
    assert np.allclose(chances.sum(axis=1), 1) and (fitted.classes_[chances.argmax(axis=1)] == fitted.predict(X)).all()


def test_a_linear_term_that_classes_share_counts_once():
    model = vs.ShapeClassifier(max_shapes=1, formulas="auto").fit(X[:, :1], np.digitize(X[:, 0], [30, 60])).model_
    assert size_text(model) == "1 linear term"


def test_all_classes_keep_within_one_budget():
    assert 0 < vs.ShapeClassifier(max_shapes=3, budget=4).fit(X, Y).budget_ <= 4


@pytest.mark.filterwarnings("ignore::verishape.VerishapeWarning")
@pytest.mark.parametrize(
    "claim",
    [
        {"kind": "class", "where": "x2 > 90", "never": "high"},
        {"kind": "class", "where": "x2 > 90", "predict": ["none", "high"], "radius": {"x2": "5%"}},
        {"kind": "monotone", "feature": "x1", "order": ["none", "high", "low"]},
        {"kind": "invariant", "features": ["x1"], "of": "high", "tolerance": 0.5},
    ],
)
def test_a_refuted_claim_on_three_classes_ends_proved(claim):
    spec = vs.Spec([{"id": "P", **claim}])
    fitted = vs.ShapeClassifier(max_shapes=4, spec=spec).fit(X, Y)
    assert fitted.enforcement_.repaired == ("P",) and vs.verify(fitted, spec).verdict == "proved"
    assert len(shared_shapes(fitted.model_)) <= 4 and fitted.score(X, Y) > 0.6
