"""Two models on one space of inputs, and the queries that say where their decisions differ."""

import dataclasses
from collections.abc import Iterator, Sequence
from itertools import permutations

import numpy as np
from msgspec.structs import replace

from verishape.claims.queries import Query
from verishape.claims.translator import Translator
from verishape.errors import InputError
from verishape.expressions.predicates import Holds, Not, all_of
from verishape.files import PathLike
from verishape.geometry import Condition, Point, Where
from verishape.model import Feature, Model, Rows
from verishape.model.model import find_label
from verishape.model.pooling import pooled, with_features
from verishape.model.wording import label_text
from verishape.spec import BoundSpec, Spec, bind

Switch = tuple[int, int]  # from one class to another, by their places among the old model's classes


def aligned(old: Model, new: Model) -> tuple[Model, Model]:
    """Both models, with one list of features: those of either, the old one's first, with the categories of either."""
    if not (old.classes and new.classes):
        raise InputError("diff compares decisions, and a regressor makes none.")
    places = {find_label(label, new.classes) for label in old.classes}
    if len(old.classes) != len(new.classes) or places != set(range(len(new.classes))):
        raise InputError(f"the models need the same classes, but have {list(old.classes)} and {list(new.classes)}.")
    if old.positions.keys().isdisjoint(new.positions):
        raise InputError(
            f"the models share no feature: only the old one has {old.features[0].name!r}, and only the new one "
            f"{new.features[0].name!r}. 'verishape import --feature-names' renames an imported model's."
        )
    features = []
    for name in old.positions | new.positions:
        own = [model.feature(name) for model in (old, new) if name in model.positions]
        if any(derived.name == name for derived in (*old.derived, *new.derived)):
            raise InputError(f"{name!r} is a feature of one model, but the other computes it. Rename it in one.")
        if len({feature.categories is None for feature in own}) > 1:
            raise InputError(f"{name!r} is categorical in one model and numeric in the other.")
        categories = tuple(dict.fromkeys(category for feature in own for category in feature.categories or ()))
        features.append(Feature(name, categories or None, any(feature.required for feature in own)))
    return with_features(old, tuple(features)), with_features(new, tuple(features))


class ModelPair:
    """`old` and `new` have every feature that either model, or the spec, has. `bound` is of the old one."""

    def __init__(self, old: Model, new: Model, spec: Spec | PathLike) -> None:
        self.given = (old, new)
        self.first, self.second = aligned(old, new)
        self._whole = bind(spec, self.first)
        self.bound = self.known_to(self._whole, old, new)
        self.old, self.new = self.bound.model, replace(self.second, features=self.bound.model.features)
        self.translator = Translator(self.bound, self.old, self.new)
        self.domain = self.translator.region()
        self.in_new = np.array([new.class_index(label) for label in old.classes])  # each class's place there
        self.switches: list[Switch] = list(permutations(range(len(old.classes)), 2))

    def changes(self, switch: Switch, beyond: Sequence[Where] = (), *, certain: bool = False) -> list[Query]:
        """Queries for an input outside these boxes whose class changes so."""
        if self.given[0].digest == self.given[1].digest:  # however it rounds, it does so alike
            return []
        sides = (self.old, switch[0]), (self.new, int(self.in_new[switch[1]]))
        outside = all_of(Not(all_of(Holds(*side) for side in box.items())) for box in beyond)
        return [query.within(outside) for query in self.translator.decisions(self.domain, *sides, certain=certain)]

    def exceptions(self, switch: Switch, within: Query | None = None) -> list[Query]:
        """Queries for an input whose class may not change so."""
        due = (self.old, switch[0]), (self.new, int(self.in_new[switch[1]]))
        others = [(model, other) for model, given in due for other in range(len(model.classes)) if other != given]
        return [query for other in others for query in self.translator.decisions(within or self.domain, other)]

    def exceptions_in(self, switch: Switch, box: Where) -> list[Query]:
        return self.exceptions(switch, self.domain.inside(self.translator.space.box_of(box)))

    def changes_plainly_in(self, switch: Switch, box: Where) -> bool:
        """Whether bounds alone show that every input in the box changes so."""
        return any(query.answered_in([box]) for query in self.changes(switch, certain=True))

    def replays(self, switch: Switch, point: Point) -> bool:
        """Whether this is an input of the domain, whose class changes so."""
        if not self.bound.admits(point):
            return False
        before, after = self.decide(self.old.encode([point]))
        return (before[0], after[0]) == switch

    def decide(self, rows: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """The class that each model gives each encoded row, by its place among the old one's classes."""
        return self.old.decide(rows), np.argsort(self.in_new)[self.new.decide(rows)]

    def shared_rows(self, data: Rows) -> Rows:
        """Of rows that are encoded for `first`, those that both models take, encoded for `old` and `new`."""
        shared = self.bound.widened(self.rows_known_to(data, *self.given))
        assert shared is not None
        return shared

    def known_to(self, bound: BoundSpec, *models: Model) -> BoundSpec:
        """A model without OTHER refuses a category that it does not know, so it has no decision there."""
        domain = dict(bound.domain)
        for name, known in self._known_categories(models).items():
            allowed = tuple(filter(domain[name].holds, known.one_of or ()))
            domain[name] = Condition(one_of=allowed, or_missing=domain[name].or_missing)
        return dataclasses.replace(bound, domain=domain)

    def rows_known_to(self, data: Rows | None, *models: Model) -> Rows | None:
        return None if data is None else data.take(self.first.inside(self._known_categories(models), data.values))

    def warnings(self) -> Iterator[str]:
        for name, categories in self.first.categories.items():
            if lost := [c for c in categories if self._whole.domain[name].holds(c) != self.bound.domain[name].holds(c)]:
                left_out = ", ".join(map(label_text, lost))
                yield f"only one model knows {name} = {left_out}, so decisions are not compared there."

    def _known_categories(self, models: Sequence[Model]) -> Where:
        """Conditions on the features that have a category which one of these models would refuse."""
        where = {}
        for name, categories in self.first.categories.items():
            taken = ((*model.categories.get(name, categories), *pooled(model, name, categories)) for model in models)
            known = set(categories).intersection(*taken)
            if len(known) < len(categories):
                where[name] = Condition(one_of=tuple(c for c in categories if c in known), or_missing=True)
        return where
