"""Small seeded tables for the tests of the shape model."""

import numpy as np
import pandas as pd
import pytest

from verishape.learn.shapes import sample


@pytest.fixture(autouse=True)
def two_folds(monkeypatch):
    """Validation is most of a fit's time."""
    monkeypatch.setattr(sample, "FOLDS", 2)


def planted_box(rows=600, seed=0):
    """The class is 1 in one rectangle of the first two of four features."""
    X = np.random.default_rng(seed).uniform(0, 100, (rows, 4))
    return X, ((X[:, 0] > 20) & (X[:, 0] <= 70) & (X[:, 1] > 40)).astype(int)


def noisy(rows=600, seed=0, bias=0.0):
    rng = np.random.default_rng(seed)
    X = rng.normal(size=(rows, 3))
    return X, (2 * X[:, 0] - X[:, 1] + bias > rng.logistic(size=rows)).astype(int)


def mixed(rows=300, seed=0):
    """A wavy feature, an integer, one with gaps and a category, of which none acts monotonically but `b`."""
    rng = np.random.default_rng(seed)
    X = pd.DataFrame(
        {
            "a": rng.uniform(0, 10, rows).round(2),
            "b": rng.integers(0, 10, rows),
            "c": rng.normal(5, 2, rows),
            "g": rng.choice(list("LMH"), rows),
        }
    )
    score = 1.5 * np.sin(X.a) + 0.3 * (X.b - 5) + 1.5 * (X.g == "M") - 0.4 * abs(X.c - 5)
    X.loc[rng.random(rows) < 0.1, "c"] = np.nan
    return X, np.where(score + rng.normal(0, 0.3, rows) > 0, "yes", "no")


MIXED_DOMAIN = {
    "a": {"min": 0, "max": 10},
    "b": {"min": 0, "max": 9, "integer": True},
    "c": {"min": -5, "max": 15, "missing": True},
    "g": {"order": list("LMH")},
}


def boxes_of(fitted):
    return fitted.model_.experts[0].boxes
