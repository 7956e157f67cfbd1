"""Random models and properties whose verdicts can be found by trying every input that matters."""

import itertools
import json
import random
from collections import defaultdict
from dataclasses import dataclass

import msgspec

from verishape import Model, Spec
from verishape.expressions.predicates import holds
from verishape.model import exact
from verishape.spec import bind

THRESHOLDS = [-1.5, 0.1, 2.0]
NEIGHBOURS = [1.0, 1.0000000000000002, 1.0000000000000004]
CATEGORIES = ["a", "b", "c", "d"]


def model_of(features, *experts, **more):
    features = [{"name": feature} if isinstance(feature, str) else feature for feature in features]
    return msgspec.convert({"features": features, "classes": ["no", "yes"], "experts": experts, **more}, Model)


@dataclass
class Column:
    name: str
    kind: str  # integer, neighbours (a few adjacent doubles), real or category
    limits: dict
    values: list  # all that the domain has or, of a real feature, two from each stretch between thresholds


def random_column(rng, name):
    kind = rng.choice(["integer", "integer", "real", "category", "neighbours"])
    if kind == "integer":
        low, high = rng.randint(-2, 1), rng.randint(1, 3)
        limits, values = {"min": low, "max": high, "integer": True}, [float(v) for v in range(low, high + 1)]
    elif kind == "neighbours":
        limits, values = {"min": NEIGHBOURS[0], "max": NEIGHBOURS[-1]}, list(NEIGHBOURS)
    elif kind == "real":
        limits, values = {}, sorted({-9.0, -8.0, *(t + step for t in THRESHOLDS for step in (0, 0.25, 0.5))})
    else:
        limits, values = {"order": rng.sample(CATEGORIES, rng.randint(3, 4))}, list(CATEGORIES)
        if rng.random() < 0.3:
            limits["values"] = values = rng.sample(CATEGORIES, 3)
    if rng.random() < 0.3:
        limits, values = limits | {"missing": True}, [*values, None]
    return Column(name, kind, limits, values)


def random_threshold(rng, column):
    return rng.choice({"real": THRESHOLDS, "neighbours": NEIGHBOURS}.get(column.kind, [-1, 0, 0.5, 1, 1.5, 2]))


def random_condition(rng, column):
    if rng.random() < 0.05:
        return {"is_missing": True}
    if column.kind == "category":
        condition = {"in": rng.sample(CATEGORIES, rng.randint(1, 3))}
    else:
        keys = rng.choice([["gt"], ["ge"], ["lt"], ["le"], ["gt", "le"], ["ge", "lt"]])
        condition = dict(zip(keys, sorted(random_threshold(rng, column) for _ in keys), strict=True))
    return condition | ({"or_missing": True} if rng.random() < 0.3 else {})


def random_tree(rng, columns, weight, number):
    leaves = [{}]
    for column in rng.sample(columns, rng.randint(1, len(columns))):
        if column.kind == "category":
            sides = [{"in": CATEGORIES[::2]}, {"in": CATEGORIES[1::2]}]
        else:
            sides = [{key: threshold} for threshold in [random_threshold(rng, column)] for key in ("le", "gt")]
        sides[rng.randrange(2)]["or_missing"] = rng.random() < 0.9  # else the leaves are no partition
        leaves = [
            leaf | side
            for leaf in leaves
            for side in ([{column.name: s} for s in sides] if rng.random() < 0.8 else [{}])
        ]
    return [{"weight": weight(), "where": leaf, "tree": number} for leaf in leaves]


def random_model(rng, columns, *, kernels=0.35, **more):
    weight = rng.choice(
        [
            lambda: rng.randint(-3, 3),
            lambda: rng.randint(-3, 3),
            lambda: rng.uniform(-2, 2),
            lambda: rng.choice([0.1, 0.2, -0.3, 1e17, -1e17, 1, -1]),
        ]
    )
    numeric = [column.name for column in columns if column.kind in ("integer", "neighbours")]
    flagged = rng.choice(columns)
    derived = [{"name": "flag", "indicator": {"feature": flagged.name} | random_condition(rng, flagged)}]
    for name in ("h", "g"):
        sources = [*numeric, *(entry["name"] for entry in derived)]
        weights = {source: rng.choice([-1, 0.5, 1]) for source in rng.sample(sources, min(2, len(sources)))}
        derived.append({"name": name, "tanh": {"weights": weights, "bias": rng.choice([0, 0.3])}})
    experts = []
    for _ in range(rng.choice([1, 1, 2, 3])):
        wheres = [rng.sample(columns, rng.randint(1, len(columns))) for _ in range(rng.choice([0, 2, 4, 9, 14]))]
        boxes = [{"weight": weight(), "where": {c.name: random_condition(rng, c) for c in where}} for where in wheres]
        for number in range(rng.choice([0, 0, 0, 2, 8])):
            boxes += random_tree(rng, columns, weight, number)
        experts.append({"intercept": weight(), "boxes": boxes})
        if rng.random() < kernels:
            inputs, count = rng.sample([*numeric, "flag", "h", "g"], rng.randint(1, 2)), rng.randint(1, 3)
            experts[-1]["boxes"] = boxes[:3]
            experts[-1]["kernels"] = {
                "type": rng.choice(["gaussian", "gaussian", "triweight"]),
                "inputs": inputs,
                "gamma": [rng.choice([0, 0.1, 0.5, 1, 4]) for _ in inputs],
                "centers": [[rng.choice([-1, 0, 0.5, 1, 2]) for _ in inputs] for _ in range(count)],
                "weights": [rng.choice([-3, -1, 1, 2, 3]) for _ in range(count)],
            }
    features = [{"name": c.name} | ({"categories": CATEGORIES} if c.kind == "category" else {}) for c in columns]
    return model_of(features, *experts, derived=derived, strict=rng.random() < 0.3, **more)


def random_expression(rng, columns, depth=2):
    roll, column = rng.random(), rng.choice(columns)
    relation = rng.choice(["<", "<=", ">", ">=", "<=", ">=", "==", "!="])
    if depth and roll < 0.45:
        first, second = (random_expression(rng, columns, depth - 1) for _ in range(2))
        return rng.choice([f"({first} and {second})", f"({first} or {second})", f"not ({first})"])
    finite = [column.name for column in columns if column.kind in ("integer", "neighbours")]
    if roll < 0.5 and len(finite) > 1:  # ties two features, so that they can only change together
        return " + ".join(rng.sample(finite, 2)) + f" == {rng.choice([1, 2])}"
    if roll < 0.6 and finite:
        return f"{rng.choice(finite)} {rng.choice('+-*/')} {rng.choice(finite)} {relation} {rng.choice([0, 1, 2])}"
    if roll < 0.65:
        return f"missing({column.name})"
    if column.kind == "category":
        members = json.dumps(rng.sample(CATEGORIES, 2))
        return rng.choice(
            [f"{column.name} in {members}", f'{column.name} {relation} "{rng.choice(column.limits["order"])}"']
        )
    return f"{column.name} {relation} {random_threshold(rng, column)!r}"


def random_property(rng, columns, id):
    kind, label = rng.choice(["class", "score", "monotone", "monotone", "invariant"]), rng.choice(["no", "yes"])
    keys = {
        "class": {"predict": label},
        "score": rng.choice([{"min": rng.randint(-8, 1)}, {"max": rng.randint(-1, 8)}, {"min": -6, "max": 6}]),
        "monotone": {"feature": rng.choice(columns).name, "toward": label, "on": rng.choice(["decision", "score"])},
        "invariant": {"features": [column.name for column in rng.sample(columns, rng.randint(1, 2))]},
    }[kind]
    where = " and ".join(random_expression(rng, columns) for _ in range(rng.randint(0, 2)))
    return {"id": id, "kind": kind, **keys} | ({"where": where} if where else {})


@dataclass
class Case:
    SECONDS = 20  # for a property

    columns: list
    model: Model
    spec: Spec

    @classmethod
    def random(cls, seed, *, properties=4, **model_keys):
        rng = random.Random(seed)
        columns = [random_column(rng, name) for name in "xyz"[: rng.randint(2, 3)]]
        spec = Spec(
            [random_property(rng, columns, f"p{number}") for number in range(properties)],
            domain={column.name: column.limits for column in columns},
            assume=[random_expression(rng, columns, 1)] if rng.random() < 0.25 else [],
        )
        return cls(columns, random_model(rng, columns, **model_keys), spec)

    def inputs(self):
        bound, names = bind(self.spec, self.model), [column.name for column in self.columns]
        points = (dict(zip(names, row, strict=True)) for row in itertools.product(*(c.values for c in self.columns)))
        return [point for point in points if holds(bound.assume, point)]

    def verdicts(self):
        """Each property's true verdict, from the exact score of every input."""
        bound = bind(self.spec, self.model)
        scored = [(point, exact.score(self.model, point)) for point in self.inputs()]
        return {
            claim.id: self._verdict(bound, claim, [entry for entry in scored if holds(claim.region, entry[0])])
            for claim in bound.claims
        }

    def _verdict(self, bound, claim, scored):
        prop = claim.prop

        def side(score):
            return int(compare(score, 0.0) >= (1 if self.model.strict else 0))

        if prop.kind == "class":
            broken = [side(score) != self.model.class_index(prop.predict) for _, score in scored]
        elif prop.kind == "score":
            broken = [
                (prop.min is not None and compare(score, prop.min) < 0)
                or (prop.max is not None and compare(score, prop.max) > 0)
                for _, score in scored
            ]
        else:
            lines = defaultdict(list)
            for point, score in scored:
                lines[tuple(value for name, value in point.items() if name not in claim.varied)].append((point, score))
            if prop.kind == "invariant":
                broken = [side(a) != side(b) for line in lines.values() for (_, a), (_, b) in itertools.pairwise(line)]
            else:
                order = bound.orders.get(prop.feature)
                broken = []
                for line in lines.values():
                    ranked = [(point[prop.feature], score) for point, score in line if point[prop.feature] is not None]
                    ranked = [(order.index(v), s) for v, s in ranked if v in order] if order else ranked
                    ranked.sort(key=lambda entry: entry[0])
                    for (_, a), (_, b) in itertools.pairwise(ranked):
                        rise = compare(b, a) if prop.on == "score" else side(b) - side(a)
                        broken.append(rise < 0 if claim.toward else rise > 0)
        return "refuted" if any(broken) else "proved" if broken else "vacuous"


def compare(score, other):
    """The sign of their difference, where None is minus infinity."""
    if score is None or other is None:
        return (other is None) - (score is None)
    return (score - other).sign()
