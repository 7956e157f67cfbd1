"""Small models and tables with known empty regions."""

import numpy as np

from verishape.geometry import Condition
from verishape.model import Box, Derived, Expert, Feature, Model, Rows
from verishape.spec import Spec, bind


def boxes_model(features, *boxes, intercept=-1.0):
    """`features` is a count or a list; each box is (weight, where). The classes are "ok" and "bad"."""
    if isinstance(features, int):
        features = [Feature(f"x{i}") for i in range(features)]
    expert = Expert(intercept, tuple(Box(weight, where) for weight, where in boxes))
    return Model(features=tuple(features), classes=("ok", "bad"), experts=(expert,))


def step_model(features, name="x0", at=0.4):
    return boxes_model(features, (2.0, {name: Condition(gt=at)}))


def three_classes(decision="highest"):
    """Of x0, x1 and x2: "low" up to x0 = 0.45, then "mid", and "high" wherever x1 is above 0.85."""
    mid, high = Box(2.0, {"x0": Condition(gt=0.45)}), Box(4.0, {"x1": Condition(gt=0.85)})
    experts = (Expert(0.0, label="low"), Expert(-1.0, (mid,), label="mid"), Expert(-1.0, (high,), label="high"))
    experts = experts[decision == "priority" :]
    return Model(features=step_model(3).features, classes=("low", "mid", "high"), decision=decision, experts=experts)


def product_model(classes=("ok", "bad")):
    """Its score is 2 where the formula `load` is above 0.25, plus a tenth of x2, less 1."""
    expert = Expert(-1.0, (Box(2.0, {"load": Condition(gt=0.25)}),), linear={"x2": 0.1})
    derived = (Derived("load", formula="x0 * x1"),)
    return Model(features=step_model(3).features, classes=classes, derived=derived, experts=(expert,))


def unit_spec(model, properties=(), **keys):
    domain = {f.name: {"min": 0, "max": 1} for f in model.features if f.categories is None}
    return Spec(properties, domain=domain | keys.pop("domain", {}), **keys)


def in_hole(values, hole):
    return np.all([(values[:, i] > low) & (values[:, i] < high) for i, (low, high) in hole.items()], axis=0)


def uniform_rows(count, features, hole=None, seed=0):
    """`hole` maps columns to the ranges of a box that is left empty."""
    values = np.random.default_rng(seed).random((4 * count if hole else count, features))
    return np.asfortranarray(values[~in_hole(values, hole)][:count] if hole else values)


def labelled(model, values):
    return Rows(values, model.decide(values))


def unit_bound(model, **keys):
    return bind(unit_spec(model, **keys), model)
