"""The rows that a learner sees, and the frozen model that it makes of its experts."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Any

import numpy as np

from verishape.geometry import Where
from verishape.model import Derived, Expert, Feature, Label, Model, Rows, Seen, Training
from verishape.model.terms import terms_of
from verishape.model.wording import label_text


@dataclass(frozen=True, eq=False)
class TrainingSet:
    """To a learner, a formula is one more numeric feature. `model` tells them apart again."""

    features: tuple[Feature, ...]  # the table's own, then one for each of `formulas`
    values: np.ndarray  # encoded; a formula's are rounded to doubles
    labels: np.ndarray  # for each row, an index into `classes`
    weights: np.ndarray  # all positive
    numbers: np.ndarray  # what to call each row in front of users
    classes: tuple[Label, ...]
    target: str | None = None
    formulas: Mapping[str, str] = field(default_factory=dict)
    always_kept: frozenset[str] = frozenset()  # the formulas that a model holds even if it does not use them

    @cached_property
    def positions(self) -> dict[str, int]:
        """The column of each feature and formula in `values`."""
        return {feature.name: index for index, feature in enumerate(self.features)}

    @property
    def inputs(self) -> np.ndarray:
        """The rows as a model takes them: without the formulas' columns."""
        return self.values[:, : len(self.features) - len(self.formulas)]

    @cached_property
    def blank(self) -> Model:
        """A model of these features, formulas and classes that has learnt nothing."""
        experts = [Expert(0.0, label=label) for label in self.classes] if len(self.classes) > 2 else [Expert(0.0)]
        return replace(self, always_kept=frozenset(self.formulas)).model(experts)

    def with_formulas(self, texts: Mapping[str, str], *, always_kept: bool = False) -> "TrainingSet":
        """The same rows with a column for each of these formulas."""
        if not texts:
            return self
        derived = tuple(Derived(name, formula=text) for name, text in {**self.formulas, **texts}.items())
        model = Model(features=self.blank.features, derived=derived, experts=(Expert(0.0),))
        with np.errstate(all="ignore"):
            columns = np.column_stack([model.columns(self.inputs).estimate(model.formulas[name]) for name in texts])
        return replace(
            self,
            features=(*self.features, *map(Feature, texts)),
            values=np.column_stack([self.values, np.where(np.isfinite(columns), columns, np.nan)]),
            formulas={**self.formulas, **texts},
            always_kept=self.always_kept.union(texts if always_kept else ()),
        )

    def inside(self, where: Where) -> np.ndarray:
        """Which rows a box on features and formulas holds, exactly."""
        return self.blank.inside(where, self.inputs)

    def __len__(self) -> int:
        return len(self.values)

    def take(self, rows: np.ndarray) -> "TrainingSet":
        """Some of the rows, chosen by a mask or by position."""
        return replace(
            self,
            values=self.values[rows],
            labels=self.labels[rows],
            weights=self.weights[rows],
            numbers=self.numbers[rows],
        )

    def reordered(self, order: Sequence[int]) -> "TrainingSet":
        """The same rows, with the classes of these indices in this order."""
        return replace(self, labels=np.argsort(order)[self.labels], classes=tuple(self.classes[i] for i in order))

    def merged(self) -> "TrainingSet":
        """Equal rows as one, in an order of their own, so that a weight of 2 means just what a repeated row does."""
        groups = self.groups(by_label=True)
        return replace(self.take(np.unique(groups, return_index=True)[1]), weights=np.bincount(groups, self.weights))

    def groups(self, *, by_label: bool) -> np.ndarray:
        """For each row, a number that it shares with the rows that equal it."""
        keys = np.column_stack([np.where(np.isnan(self.values), np.inf, self.values), self.labels * by_label])
        return np.unique(keys, axis=0, return_inverse=True)[1].ravel()

    def classes_text(self, indices: Iterable[int]) -> str:
        """The labels of some classes, as alternatives."""
        return " or ".join(label_text(self.classes[index]) for index in sorted(indices))

    def rows(self) -> Rows:
        return Rows(self.inputs, self.labels, self.numbers, name="training data")

    def model(self, experts: Iterable[Expert], *, derived: Sequence[Derived] = (), **parts: Any) -> Model:
        """A model of these features and classes, with the formulas that it uses and a record of what training saw."""
        experts, features = tuple(experts), self.features[: self.inputs.shape[1]]
        used = set(self.always_kept).union(*(term.names for expert in experts for term in terms_of(expert)))
        for other in derived:
            used.update([other.indicator.feature] if other.indicator else other.tanh.weights if other.tanh else ())
        formulas = [Derived(name, formula=text) for name, text in self.formulas.items() if name in used]
        seen = {feature.name: _seen(feature, column) for feature, column in zip(features, self.inputs.T, strict=True)}
        return Model(
            features=features,
            target=self.target,
            classes=self.classes,
            derived=(*formulas, *derived),
            experts=experts,
            training=Training(rows=len(self), features=seen),
            **parts,
        )


def _seen(feature: Feature, column: np.ndarray) -> Seen:
    present = column[~np.isnan(column)]
    missing = len(column) - len(present)
    if feature.categories is not None or not len(present):
        return Seen(missing=missing)
    return Seen(float(present.min()), float(present.max()), missing, bool((present == np.round(present)).all()))
