import math
import random
from fractions import Fraction

import pytest
from drawn_models import NUMBERS, model_of, seeded
from hypothesis import given
from hypothesis import strategies as st

from verishape import InputError
from verishape.expressions.formulas import ARITHMETIC
from verishape.expressions.predicates import RELATIONS, holds
from verishape.spec.reader import Reader

MODEL = model_of(
    features=[
        {"name": "x"},
        {"name": "y"},
        {"name": "kind", "categories": ["a", "b", "c"]},
        {"name": "Size [EU]", "categories": ["L", "M", "S", "other"]},
        {"name": "code", "categories": ["1", "2.5", "True", 'say "a"']},
    ]
)
POINT = {"x": 2.0, "y": 3.0, "kind": "a", "Size [EU]": "M", "code": "1"}


def read(text, **defined):
    return Reader(MODEL.features, {}, {"Size [EU]": ("S", "M", "L")}, defined).predicate(text)


@pytest.mark.parametrize(
    ("text", "change", "expected"),
    [
        ("1 < x <= 2 < y", {}, True),
        ("1 < x < 2", {}, False),
        ("x + y * 2 == 8 and (x + y) * 2 == 10 and y - x - 1 == 0 and 12 / x / y == 2", {}, True),
        ("-x * -y == +6", {}, True),
        ("x == 2 or x == 3 and y == 0", {}, True),
        ("not x == 2 or y == 3", {}, True),
        ("x in [1, 2,] and y not in [2] and x not in []", {}, True),
        ("x == 2_000e-3 and .5 < 1.", {}, True),
        ("x == 0.1", {"x": 0.1}, True),
        ("x + y == 0.3", {"x": 0.1, "y": 0.2}, False),
        ("x + y == 0.30000000000000004", {"x": 0.1, "y": 0.2}, False),
        ("3 * x < 1", {"x": 1 / 3}, True),
        ("3 * x != 1", {"x": 1 / 3}, True),
        ("x * y > 1e308", {"x": 1e308, "y": 1e308}, True),
        ("x != 1", {"x": None}, False),
        ("not x == 1", {"x": None}, True),
        ("x not in [1]", {"x": None}, False),
        ("x - x == 0 or 0 * x == 0", {"x": None}, False),
        ("missing(x) and missing(kind) and not missing(y)", {"x": None, "kind": None}, True),
        ("x / y >= 0 or x / y < 0 or x / 0 != 1", {"y": 0.0}, False),
        ("kind == 'a' and \"b\" != kind and kind in ['a', 'c'] and kind not in ['b']", {}, True),
        ("kind != 'a' or kind not in ['a']", {"kind": None}, False),
        ("'S' < `Size [EU]` < 'L'", {}, True),
        ("`Size [EU]` >= 'S' or `Size [EU]` <= 'L'", {"Size [EU]": "other"}, False),
        ("code == 1 and code != 2.5 and code != true", {}, True),
        (r'code == "say \"a\""', {"code": 'say "a"'}, True),
        ("kind != code", {}, True),
        ("true and not False", {}, True),
    ],
)
def test_what_an_expression_means(text, change, expected):
    assert holds(read(text), POINT | change) is expected
    assert MODEL.columns(MODEL.encode(POINT | change)).mask(read(text)).tolist() == [expected]


def test_defined_names_may_be_numbers_or_conditions_and_use_each_other():
    assert holds(read("big and area * 2 == 12", big="area > 5", area="x * y"), POINT)
    assert holds(read("2 * total == 10", total="x + y"), POINT)


terms = st.recursive(
    st.sampled_from(["x", "y", "x", 0.0, 0.1, 3.0, -2.0, 1e300, 1e-300]),
    lambda inner: st.tuples(inner, st.sampled_from(list(ARITHMETIC)), inner),
    max_leaves=4,
)


def written(term):
    if isinstance(term, tuple) and term[1] in ("min", "max"):
        return f"{term[1]}({written(term[0])}, {written(term[2])})"
    return f"({written(term[0])} {term[1]} {written(term[2])})" if isinstance(term, tuple) else str(term)


def worked_out(term, point):
    if isinstance(term, tuple):
        return ARITHMETIC[term[1]](worked_out(term[0], point), worked_out(term[2], point))
    return Fraction(point.get(term, term))


@seeded(250)
@given(terms, st.sampled_from(list(RELATIONS)), terms, st.integers(0, 999))
def test_comparisons_are_exact_at_a_point_and_on_a_table(left, op, right, seed):
    rng, values = random.Random(seed), [*NUMBERS, 3.0, 1 / 3, 0.1 / 3, 1e300, -1.7e308, None]
    points, expected = [POINT | {"x": rng.choice(values), "y": rng.choice(values)} for _ in range(12)], []
    for point in points:
        try:
            expected.append(RELATIONS[op](worked_out(left, point), worked_out(right, point)))
        except (TypeError, ZeroDivisionError):
            expected.append(False)
    formula = read(f"{written(left)} {op} {written(right)}")
    assert [holds(formula, point) for point in points] == expected
    assert MODEL.columns(MODEL.encode(points)).mask(formula).tolist() == expected


@pytest.mark.parametrize("op", RELATIONS)
@pytest.mark.parametrize("factor", [3, -3, 2, 0.1])
def test_a_multiple_of_one_feature_is_exact_beside_its_threshold(op, factor):
    for x in (math.nextafter(1 / factor, -99), 1 / factor, math.nextafter(1 / factor, 99)):
        assert holds(read(f"{factor} * x {op} 1"), {"x": x}) == RELATIONS[op](Fraction(factor) * Fraction(x), 1)


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("kinds == 'a'", "Did you mean 'kind'"),
        ("kind == a", "goes in quotes"),
        ("kind == 'A'", "Did you mean 'a'"),
        ("kind < 'b'", "have no order"),
        ("`Size [EU]` < 'other'", "not in the 'order'"),
        ("kind + 1 > 2", "where a number is needed"),
        ("x == 'a'", "where a number is needed"),
        ("x", "where a condition is needed"),
        ("x in [y]", "only numbers or categories"),
        ("x = 1", "Write =="),
        ("x > 1 && y > 1", "Write 'and'"),
        ("x > 1 AND y > 1", "lower case"),
        ("x ** 2 > 1", "as a product"),
        ("x > 1,5", "decimal point"),
        ("sqrt(x) > 1", "none of the functions"),
        ("__import__('os')", "a number is needed"),
        ("x >", "ends too early"),
        ("", "ends too early"),
        ("x > 1e999", "too large"),
        (r"kind == '\ud800'", "no category"),
    ],
)
def test_a_mistake_gets_a_hint(text, message):
    with pytest.raises(InputError, match=message):
        read(text)


DOUBLING = {f"d{i}": f"d{i + 1} + d{i + 1}" for i in range(40)} | {"d40": "x"}
SQUARING = {f"d{i}": f"d{i + 1} * d{i + 1}" for i in range(40)} | {"d40": "1e300"}


@pytest.mark.parametrize(
    ("text", "defined", "message"),
    [
        ("not " * 2000 + "x > 1", {}, "at most 100 levels"),
        ("(x + " * 2000 + "x" + ")" * 2000 + " > 1", {}, "at most 100 levels"),
        ("d0 > 1", DOUBLING, "at most 20,000 parts"),
        ("d0 > 1", SQUARING, "at most 200 products"),
        ("d0 > 1", {f"d{i}": f"d{i + 1}" for i in range(2000)}, "100 levels"),
        ("a > 1", {"a": "b + 1", "b": "a"}, "in terms of itself"),
        (f"d29 in {list(range(5000))}", DOUBLING, "at most 20,000 parts"),
    ],
    ids=range(7),
)
def test_past_a_limit_an_expression_is_refused(text, defined, message):
    with pytest.raises(InputError, match=message):
        read(text, **defined)


def test_any_string_of_tokens_is_read_or_refused():
    operands = ["x", "y", "kind", "`Size [EU]`", "code", "1", "0", "'a'", "'M'", "true", "missing(x)", "(x > 1)", "[1]"]
    operators = [*RELATIONS, *RELATIONS, *ARITHMETIC, "and", "or", "in", "not in", "and not", "(", ")"]
    rng, understood = random.Random(0), 0
    for _ in range(3000):
        tokens = [rng.choice(operators if place % 2 else operands) for place in range(rng.choice([3, 3, 5, 7]))]
        try:
            formula = read(" ".join(tokens))
        except InputError:
            continue
        understood += 1
        assert MODEL.columns(MODEL.encode(POINT)).mask(formula).tolist() == [holds(formula, POINT)]
    assert understood > 100


@pytest.mark.parametrize("count", [2, 3, 150, 2000])
def test_a_long_flat_sum_is_not_nested(count):
    signs = [(-1) ** (index * index // 3) for index in range(count)]
    text = "x" + "".join(f" {'+-'[sign < 0]} {index} * x" for index, sign in enumerate(signs[:150]))
    text += "".join(f" {'+-'[sign < 0]} x" for sign in signs[150:])
    total = 1 + sum(index * sign for index, sign in enumerate(signs[:150])) + sum(signs[150:])
    assert holds(read(f"{text} + 0 * abs(x) == {total}"), POINT | {"x": 1.0})
