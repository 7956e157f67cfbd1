import itertools

from verishape.geometry import Condition
from verishape.model import Box, Derived, Expert, Feature, Indicator, Kernels, Model, Tanh
from verishape.report.dependencies import GROUPS_DRAWN, dependency_figures, dependency_graph

POSITIVE = Condition(gt=0.0)


def model_of(names, *experts, derived=()):
    return Model(features=tuple(map(Feature, names)), classes=(0, 1), experts=experts, derived=derived)


def edges(model):
    return {(source, reader) for (_, source), (_, reader) in dependency_graph(model).edges}


def test_each_shape_depends_on_the_features_that_it_reads():
    model = model_of("abcd", Expert(0.0, (Box(2.0, {"a": POSITIVE, "b": POSITIVE}), Box(-1.0, {"c": POSITIVE}))))
    assert edges(model) == {("a", "S1 (+2)"), ("b", "S1 (+2)"), ("c", "S2 (-1)")}
    ((_, caption),) = dependency_figures(model, ("blue", "red"))
    assert "2 sets" in caption


def test_a_local_model_depends_on_features_through_derived_ones():
    flag, pair = Derived("f", Indicator(feature="c", gt=0.0)), Derived("h", tanh=Tanh({"a": 1.0, "b": 1.0}, 0.0))
    kernels = Kernels("gaussian", ("h", "f"), (1.0, 1.0), ((0.0, 0.0),), (1.0,))
    experts = Expert(-0.5, kernels=kernels), Expert(-0.5, (Box(1.0, {"d": POSITIVE}),))
    assert edges(model_of("abcd", *experts, derived=(flag, pair))) == {
        ("a", "h"),
        ("b", "h"),
        ("h", "local model 1"),
        ("c", "local model 1"),
        ("d", "local model 2"),
    }


def test_a_large_model_is_drawn_as_its_heaviest_groups():
    names = [f"x{index}" for index in range(12)]
    pairs = list(itertools.combinations(names, 2))
    boxes = [Box(float(weight), dict.fromkeys(pair, POSITIVE)) for weight, pair in enumerate(pairs * 2, 1)]
    ((figure, caption),) = dependency_figures(model_of(names, Expert(0.0, tuple(boxes))), ("blue", "red"))
    assert f"Only {GROUPS_DRAWN} of the {len(pairs)}" in caption
    assert "group 1: 2 shapes" in [label.get_text() for label in figure.axes[0].texts]


def test_a_constant_model_has_no_picture():
    assert list(dependency_figures(model_of("a", Expert(1.0, (Box(1.0, {}),))), ("blue", "red"))) == []
