import random

from verishape import Spec
from verishape.geometry import Condition, where_text
from verishape.model import Expert, Feature, Model
from verishape.spec import bind
from verishape.spec.readable import readable_box

MODEL = Model(features=tuple(map(Feature, "nmx")), classes=(0, 1), experts=(Expert(0.0),))
BOUND = bind(Spec(domain={"n": {"integer": True}, "m": {"integer": True, "missing": True}}), MODEL)


def test_whole_numbers_read_as_such_and_nothing_is_missing_that_cannot_be():
    cut = Condition(le=3.99999988079071, or_missing=True)
    text = where_text(readable_box(BOUND, dict.fromkeys("nmx", cut)))
    assert text == "n <= 3 and (m <= 3 or missing(m)) and x <= 3.99999988079071"
    assert readable_box(BOUND, {"n": Condition(), "m": Condition()}) == {"m": Condition()}


def test_a_readable_box_holds_the_same_inputs_of_the_domain():
    rng = random.Random(0)
    for _ in range(500):
        ends = {rng.choice(ops): rng.randint(-8, 8) / 4 for ops in (("gt", "ge"), ("lt", "le")) if rng.random() < 0.8}
        condition, name = Condition(**ends, or_missing=rng.random() < 0.5), rng.choice("nmx")
        plainer = readable_box(BOUND, {name: condition}).get(name, Condition())
        values = [n / 8 for n in range(-24, 25)] if name == "x" else [*range(-3, 4), *[None] * (name == "m")]
        assert list(map(plainer.holds, values)) == list(map(condition.holds, values))
