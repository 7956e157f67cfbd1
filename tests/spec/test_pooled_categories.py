"""A comparison of two features is refused unless it means the same for every text that "(other)" may stand for."""

import itertools

import pytest
from prover_cases import model_of

from verishape import InputError, Spec
from verishape.spec import bind

CATEGORIES = [["p"], ["p", "q"], ["p", "(other)"], ["p", "q", "(other)"]]


def pooling(first, second):
    return model_of([{"name": "a", "categories": first}, {"name": "b", "categories": second}], {"intercept": 0})


def requiring(where, kind="class", **keys):
    return Spec(
        [{"id": "p", "kind": kind, "predict": "yes", "where": where} | {"rate": {"min": 0}}.get(kind, {})], **keys
    )


@pytest.mark.parametrize("op", ["==", "!="])
@pytest.mark.parametrize("categories", list(itertools.product(CATEGORIES, repeat=2)))
def test_features_are_compared_as_their_texts_are_or_not_at_all(categories, op):
    model = pooling(*categories)
    pairs = list(itertools.product(*("pqrs" if "(other)" in own else own for own in categories)))
    rows = model.encode([{"a": a, "b": b} for a, b in pairs])
    due = [(a == b) == (op == "==") for a, b in pairs]
    if len(set(zip(map(tuple, rows), due, strict=True))) > len(set(map(tuple, rows))):  # one row, and both answers
        with pytest.raises(InputError, match="stands for many values"):
            bind(requiring(f"a {op} b"), model)
    else:
        bound = bind(requiring(f"a {op} b"), model)
        assert bound.meeting(bound.claims[0].region, rows).tolist() == due


def test_a_domain_of_named_categories_allows_it_for_inputs_but_not_for_rows():
    model, domain = pooling(CATEGORIES[3], CATEGORIES[3]), {name: {"values": ["p", "q"]} for name in "ab"}
    assert len(bind(requiring("a != b", domain=domain, assume=["a == b"]), model).claims) == 1
    with pytest.raises(InputError, match="stands for many values"):
        bind(requiring("a != b", "rate", domain=domain), model)


def test_ignored_inputs_pool_the_texts_that_the_spec_does_not_name():
    with pytest.raises(InputError, match="stands for many values"):
        bind(requiring('c != "p" and d != "p" and c != d', domain={"c": {}, "d": {}}), pooling(["p"], ["p"]))
