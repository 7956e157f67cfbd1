"""A shape model holds no shape that says what another says."""

import numpy as np
import pandas as pd
import pytest

import verishape as vs
from verishape.geometry import Condition
from verishape.learn.shapes.assembly import assembled_model
from verishape.learn.shapes.composition import Composition


@pytest.mark.parametrize("seed", [1, 2])
def test_a_clean_union_of_boxes_is_learnt_in_a_few_shapes(seed):
    X = np.random.default_rng(seed).uniform(size=(3000, 4)).round(1)
    y = (X[:, 0] > 0.8) | ((X[:, 1] > 0.6) & (X[:, 2] < 0.4)) | (X[:, 3] < 0.1)
    fitted = vs.ShapeClassifier().fit(X[:1000], y[:1000])
    assert len(fitted.model_.experts[0].boxes) <= 4
    assert fitted.score(X[1000:], y[1000:]) == 1


@pytest.mark.parametrize("seed", range(3))
def test_no_shape_stands_beside_its_complement(seed):
    rng = np.random.default_rng(seed)
    X = rng.integers(0, 2, size=(300, 5))
    model = vs.ShapeClassifier().fit(X, X[:, :3].sum(axis=1) + rng.normal(size=300) > 1.5).model_
    inside = model.memberships(model.encode(X), 0).T
    assert len({(rows ^ rows[0]).tobytes() for rows in inside}) == len(inside) > 1


def test_shapes_that_have_become_one_are_added_up():
    data = vs.ShapeClassifier()._training_set(pd.DataFrame({"a": [0, 2], "b": [0, 2]}), [0, 1])
    same, other, ones = {"a": Condition(gt=1)}, {"b": Condition(gt=1)}, np.ones(3)
    found = Composition((same, other, dict(same)), ones, ones, np.zeros((3, 2)), np.array([0.5, 1, 1.5, 1]))
    (expert,) = assembled_model(data, found).experts
    assert [(box.weight, box.where) for box in expert.boxes] == [(2, same), (1.5, other)]
