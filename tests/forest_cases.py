"""Random cases whose models hold trees as trees, each with a twin that lists the same leaves as boxes."""

import random

import msgspec
from general_cases import GeneralCase
from msgspec.structs import replace
from prover_cases import CATEGORIES, NEIGHBOURS

from verishape.model import Forest
from verishape.model.parts import LEAF
from verishape.model.terms import TreeTerm


def random_forest(rng, columns):
    def split(column):
        if column.kind == "category":
            condition = {"in": rng.sample(CATEGORIES, rng.randint(1, 3))}
        else:
            thresholds = NEIGHBOURS if column.kind == "neighbours" else [-1, 0, 0.5, 1, 2]
            condition = {rng.choice(["le", "lt"]): rng.choice(thresholds)}
        condition = {"is_missing": True} if rng.random() < 0.1 else condition | {"or_missing": rng.random() < 0.5}
        return {"feature": column.name} | condition

    def nodes(depth):
        is_leaf = not depth or rng.random() < 0.2
        return [LEAF] if is_leaf else [rng.randrange(len(splits)), *nodes(depth - 1), *nodes(depth - 1)]

    splits = [split(rng.choice(columns)) for _ in range(8)]
    weight = rng.choice([lambda: rng.randint(-2, 2), lambda: rng.uniform(-1, 1)])
    shapes = [nodes(4) for _ in range(rng.choice([1, 3, 8]))]
    trees = [{"nodes": shape, "weights": [weight() for _ in range(shape.count(LEAF))]} for shape in shapes]
    return msgspec.convert({"splits": splits, "trees": trees}, Forest)


class ForestCase(GeneralCase):
    @classmethod
    def random(cls, seed, **keys):
        case, rng = super().random(seed, **keys), random.Random(f"forest {seed}")
        experts = (replace(e, boxes=e.boxes[:2], forest=random_forest(rng, case.columns)) for e in case.model.experts)
        return cls(case.columns, replace(case.model, experts=tuple(experts)), case.spec)

    def as_boxes(self):
        def listed(expert):
            leaves = TreeTerm(expert.forest, self.model.categories).leaves()
            return replace(expert, boxes=(*expert.boxes, *(replace(b, tree=None) for b in leaves)), forest=None)

        return replace(self.model, experts=tuple(map(listed, self.model.experts)))
