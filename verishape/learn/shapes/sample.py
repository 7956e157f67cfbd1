"""Training rows as the searches see them, and their folds for validation."""

from dataclasses import dataclass

import numpy as np

MAX_MEAN_COPIES = 10
FOLDS = 5
ENOUGH_HELD_OUT = 1_500


@dataclass(frozen=True, eq=False)
class Sample:
    values: np.ndarray  # encoded
    signs: np.ndarray  # +1 for classes[1], else -1
    weights: np.ndarray  # sample weights, which sum to the number of observations
    copies: np.ndarray  # how many observations each row stands for

    @classmethod
    def of(cls, values: np.ndarray, labels: np.ndarray, weights: np.ndarray) -> "Sample":
        """The result depends neither on the rows' order, nor on whether a row is repeated or weighted."""
        kept = weights > 0
        are_counts = np.all(weights == np.round(weights)) and weights[kept].mean() <= MAX_MEAN_COPIES
        copies = weights if are_counts else kept.astype(float)
        table = np.column_stack([values, labels])[kept] + 0.0
        table[np.isnan(table)] = np.nan
        keys = np.ascontiguousarray(table).view(f"V{table.shape[1] * table.itemsize}").ravel()
        _, first, group = np.unique(keys, return_index=True, return_inverse=True)
        merged = np.bincount(group, weights[kept]) * (copies.sum() / weights.sum())
        counts = np.bincount(group, copies[kept]).astype(int)
        return cls(np.asfortranarray(table[first, :-1]), 2 * table[first, -1] - 1, merged, counts)

    def thinned(self, limit: int, rng: np.random.Generator) -> "Sample":
        """At most this many rows. A rare class keeps all it can, and weights keep the classes in proportion."""
        if len(self.signs) <= limit:
            return self
        classes = [np.flatnonzero(self.signs == sign) for sign in (-1, 1)]
        weights, kept = self.weights.copy(), []
        for rows, others in zip(classes, classes[::-1], strict=True):
            kept.append(rng.permutation(rows)[: max(limit // 2, limit - len(others))])
            weights[rows] *= weights[rows].sum() / weights[kept[-1]].sum()
        rows = np.sort(np.concatenate(kept))
        weights = weights[rows] * (self.copies[rows].sum() / weights[rows].sum())
        return Sample(np.asfortranarray(self.values[rows]), self.signs[rows], weights, self.copies[rows])

    def held_out_shares(self, rng: np.random.Generator) -> list[np.ndarray]:
        """For each stratified fold, the share of each row that it holds out. Large tables need only some folds."""
        rarest = min(self.copies[self.signs == sign].sum() for sign in (-1, 1))
        if rarest < FOLDS:
            return []
        order = np.lexsort((rng.random(len(self.signs)), self.signs))
        ends = np.empty_like(self.copies)
        ends[order] = np.cumsum(self.copies[order])
        starts = ends - self.copies
        count = min(FOLDS, int(np.ceil(FOLDS * ENOUGH_HELD_OUT / (3 * rarest))))
        return [((ends + fold) // FOLDS - (starts + fold) // FOLDS) / self.copies for fold in range(count)]
