"""Regions with sums and products on continuous features, where a point must be found among the doubles."""

import pytest
from prover_cases import model_of

import verishape as vs

CORNER = {"a": {"gt": 0.2, "le": 0.3}, "b": {"gt": 0.6}}
MODEL = model_of("abc", {"intercept": -1, "boxes": [{"weight": 2, "where": CORNER}]})


@pytest.mark.parametrize("engine", ["auto", "smt"])
@pytest.mark.parametrize(
    ("where", "expected"),
    [
        ("a + b + c == 1", "refuted"),
        ("a * b == 0.1875", "refuted"),
        ("3 * a == b", "refuted"),
        ("a + b <= 0.8", "proved"),  # the reals just above 0.2 and 0.6 fit, but the next doubles do not
        ("a + b <= 0.8000000000000002", "refuted"),
        ("a + b <= 0.79", "proved"),
        ("a * b <= 0.11", "proved"),
        ("b / a <= 1.9", "proved"),
        ("a >= c and c >= b", "proved"),
        ("3 * a == 1", "vacuous"),
        ("a / (b - b) < 1", "vacuous"),
        ("a > b and b > c and c > a", "vacuous"),
    ],
)
def test_verdict(engine, where, expected):
    spec = vs.Spec(
        [{"id": "p", "kind": "class", "predict": "no", "where": where}], domain={n: {"min": 0, "max": 1} for n in "abc"}
    )
    assert vs.verify(MODEL, spec, engine=engine, timeout=30).verdict == expected
