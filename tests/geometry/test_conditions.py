import math

import msgspec
import numpy as np
import pytest
from drawn_models import NUMBERS, category_sides, model_of, numeric_sides, seeded
from hypothesis import given
from hypothesis import strategies as st

from verishape.expressions.predicates import holds
from verishape.geometry import Condition, quoted_name, where_text
from verishape.numeric.short import number_text
from verishape.spec.reader import Reader

VALUES = {"x": [*NUMBERS, -1e308, 1e308, None], "kind": ["a", "b", "c", None]}
sides = st.tuples(st.just("x"), numeric_sides) | st.tuples(st.just("kind"), category_sides)


@pytest.mark.parametrize(
    ("condition", "expected"),
    [
        (Condition(gt=1), [False, False, True, False]),
        (Condition(ge=1), [False, True, True, False]),
        (Condition(lt=1), [True, False, False, False]),
        (Condition(le=1), [True, True, False, False]),
        (Condition(le=1, or_missing=True), [True, True, False, True]),
        (Condition(is_missing=True), [False, False, False, True]),
        (Condition(), [True, True, True, False]),
    ],
)
def test_each_bound_on_its_face_beside_it_and_on_a_gap(condition, expected):
    assert [condition.holds(v) for v in (math.nextafter(1, 0), 1.0, math.nextafter(1, 2), None)] == expected


@seeded(120)
@given(sides)
def test_a_value_a_column_and_the_text_agree(side):
    (name, content), model = side, model_of()
    condition = msgspec.convert(content, Condition)
    points = [{"x": 0, "y": 0, "kind": "a", name: value} for value in VALUES[name]]
    expected = [condition.holds(point[name]) for point in points]
    assert model.inside({name: condition}, model.encode(points)).tolist() == expected
    formula = Reader(model.features).predicate(condition.text(name))
    assert [holds(formula, point) for point in points] == expected


def test_no_double_lies_between_neighbours():
    low, high = Condition(gt=0.3, lt=math.nextafter(0.3, 1)).closed_range()
    assert low > high


@seeded(60)
@given(st.floats(allow_nan=False, allow_infinity=False))
def test_a_numbers_text_reads_back(value):
    assert float(number_text(value)) == value


def test_numbers_are_written_plainly():
    assert [number_text(v) for v in (-0.0, 3.0, np.float64(0.1), 1e22)] == ["0", "3", "0.1", "1e+22"]
    assert where_text({}) == "any input"


@pytest.mark.parametrize("name", ["and", "missing", "Torque [Nm]", "a`b", "1st", "größe", "true", "x\n", " ", ""])
def test_any_name_can_be_written(name):
    model = model_of(features=[{"name": name}])
    assert holds(Reader(model.features).predicate(f"{quoted_name(name)} > 1"), {name: 2.0})


@pytest.mark.parametrize("count", [16, 17, 300])
def test_a_long_list_of_categories_is_cut_short_unless_it_must_parse(count):
    where = {"zip": Condition(one_of=tuple(map(str, range(count))))}
    assert where_text(where, brief=False).count('"') == 2 * count
    assert where_text(where).endswith('"15"]' if count == 16 else f'"7", and {count - 8} more]')
