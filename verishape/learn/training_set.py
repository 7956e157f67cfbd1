"""The rows that a learner sees, and the frozen model that it makes of its experts."""

from collections.abc import Iterable
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from verishape.model import Expert, Feature, Label, Model, Rows, Seen, Training
from verishape.model.wording import label_text


@dataclass(frozen=True, eq=False)
class TrainingSet:
    features: tuple[Feature, ...]
    values: np.ndarray  # encoded
    labels: np.ndarray  # for each row, an index into `classes`
    weights: np.ndarray  # all positive
    numbers: np.ndarray  # what to call each row in front of users
    classes: tuple[Label, ...]
    target: str | None = None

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

    def swapped(self) -> "TrainingSet":
        """The same rows with the classes in the other order."""
        return replace(self, labels=1 - self.labels, classes=self.classes[::-1])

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
        return Rows(self.values, self.labels, self.numbers, name="training data")

    def model(self, experts: Iterable[Expert], **parts: Any) -> Model:
        """A model of these features and classes, with a record of what training saw."""
        seen = {f.name: _seen(f, column) for f, column in zip(self.features, self.values.T, strict=True)}
        return Model(
            features=self.features,
            target=self.target,
            classes=self.classes,
            experts=tuple(experts),
            training=Training(rows=len(self), features=seen),
            **parts,
        )


def _seen(feature: Feature, column: np.ndarray) -> Seen:
    present = column[~np.isnan(column)]
    missing = len(column) - len(present)
    if feature.categories is not None or not len(present):
        return Seen(missing=missing)
    return Seen(float(present.min()), float(present.max()), missing, bool((present == np.round(present)).all()))
