"""Training rows as the searches see them, and their folds for validation."""

from dataclasses import dataclass

import numpy as np

from verishape.learn.training_set import TrainingSet

MAX_MEAN_COPIES = 10
FOLDS = 5
ENOUGH_HELD_OUT = 1_500


@dataclass(frozen=True, eq=False)
class Sample:
    values: np.ndarray  # encoded, with the formulas' columns
    labels: np.ndarray
    weights: np.ndarray  # sample weights, which sum to the number of observations
    copies: np.ndarray  # how many observations each row stands for

    @classmethod
    def of(cls, data: TrainingSet) -> "Sample":
        """The distinct rows. They depend neither on the rows' order, nor on whether a row is repeated or weighted."""
        are_counts = np.all(data.weights == np.round(data.weights)) and data.weights.mean() <= MAX_MEAN_COPIES
        copies = data.weights if are_counts else np.ones(len(data))
        table = np.column_stack([data.values, data.labels]) + 0.0
        table[np.isnan(table)] = np.nan  # one bit pattern for all
        keys = np.ascontiguousarray(table).view(f"V{table.shape[1] * table.itemsize}").ravel()
        _, first, group = np.unique(keys, return_index=True, return_inverse=True)
        weights = np.bincount(group, data.weights) * (copies.sum() / data.weights.sum())
        counts = np.bincount(group, copies).astype(int)
        return cls(np.asfortranarray(table[first, :-1]), data.labels[first], weights, counts)

    def __len__(self) -> int:
        return len(self.labels)

    def rows_by_class(self) -> list[np.ndarray]:
        return [np.flatnonzero(self.labels == label) for label in np.unique(self.labels)]

    def thinned(self, limit: int, rng: np.random.Generator) -> "Sample":
        """At most this many rows. A rare class keeps all it can, and weights keep the classes in proportion."""
        if len(self) <= limit:
            return self
        classes, weights, kept = self.rows_by_class(), self.weights.copy(), []
        sizes = sorted(map(len, classes))
        most = max((limit - sum(sizes[:rarer])) // (len(sizes) - rarer) for rarer in range(len(sizes)))
        for rows in classes:
            kept.append(rng.permutation(rows)[:most])
            weights[rows] *= weights[rows].sum() / weights[kept[-1]].sum()
        rows = np.sort(np.concatenate(kept))
        weights = weights[rows] * (self.copies[rows].sum() / weights[rows].sum())
        return Sample(np.asfortranarray(self.values[rows]), self.labels[rows], weights, self.copies[rows])

    def held_out_shares(self, rng: np.random.Generator) -> list[np.ndarray]:
        """The folds for validation. Large tables need only some of them, and a class of very few rows allows none."""
        second_largest = sorted(np.bincount(self.labels, self.copies))[-2]
        if second_largest < FOLDS:
            return []
        return self.fold_shares(FOLDS, rng)[: int(np.ceil(FOLDS * ENOUGH_HELD_OUT / (3 * second_largest)))]

    def fold_shares(self, folds: int, rng: np.random.Generator) -> list[np.ndarray]:
        """For each of so many stratified folds, the share of each row that it holds out."""
        order = np.lexsort((rng.random(len(self)), self.labels))
        ends = np.empty_like(self.copies)
        ends[order] = np.cumsum(self.copies[order])
        starts = ends - self.copies
        return [((ends + fold) // folds - (starts + fold) // folds) / self.copies for fold in range(folds)]
