"""A threshold that keeps the errors on a class below a limit, with a stated confidence.

Some rows of the class are held out from everything else that training does. Their scores are then as good as those of
new rows, so the threshold is one of them, chosen by its rank: the order statistic of Tong, Feng and Li's
Neyman-Pearson classifiers. Raising a threshold only takes errors away, so every later step may raise it, never lower.
"""

import math
from bisect import bisect_left
from dataclasses import dataclass

import numpy as np
from msgspec.structs import replace

from verishape.errors import InputError
from verishape.learn.training_set import TrainingSet
from verishape.model import Model
from verishape.model.guarantee import Guarantee, percent_text, with_guarantee
from verishape.model.wording import counted
from verishape.numeric.confidence import share_at_most
from verishape.numeric.short import to_digits, to_places

FEWEST_TO_TRAIN_ON = 20  # rows of a class, besides those held out
PLACES = 6  # of an intercept


def errors_allowed(rows: int, max_error: float, risk: float) -> int:
    """The most errors among so many held-out rows that still give the guarantee; -1 if even none do not."""
    return bisect_left(range(rows), True, key=lambda errors: share_at_most(errors, rows, risk) > max_error) - 1


def rows_needed(max_error: float, risk: float) -> int:
    """The fewest held-out rows that can give the guarantee."""
    nearly = math.floor(math.log(risk) / math.log1p(-max_error))
    return nearly + (share_at_most(0, nearly, risk) > max_error)


@dataclass(frozen=True, eq=False)
class HeldOut:
    """Rows of each class but the last, and the `rest` to train on."""

    max_error: float
    confidence: float
    rows: list[np.ndarray]  # encoded
    rest: TrainingSet

    @classmethod
    def of(cls, data: TrainingSet, max_error: float, confidence: float, seed: int) -> "HeldOut":
        random, guarded = np.random.default_rng(seed), range(len(data.classes) - 1)
        risk, held = (1 - confidence) / len(guarded), []
        for index in guarded:
            rows = np.flatnonzero(data.labels == index)
            if np.ptp(data.weights[rows]):
                raise InputError(
                    f"a guarantee counts every row of {data.classes_text([index])} alike, so their sample weights "
                    "must be equal."
                )
            if len(rows) < rows_needed(max_error, risk) + FEWEST_TO_TRAIN_ON:
                raise InputError(_too_few(data.classes_text([index]), len(rows), max_error, confidence, risk))
            held.append(random.choice(rows, _rows_to_hold_out(len(rows), max_error, risk), replace=False))
        rest = data.take(np.delete(np.arange(len(data)), np.concatenate(held)))
        return cls(max_error, confidence, [data.inputs[rows] for rows in held], rest)

    def calibrated(self, model: Model, learnt: int, margin: float) -> Model:
        """The model with the intercepts of its first `learnt` experts lowered. The others are a spec's, and stay."""
        owners = np.array([model.class_of_expert(index) for index in range(len(model.experts))])
        is_learnt, shifts = np.arange(len(owners)) < learnt, np.zeros(len(owners))
        for index, rows in enumerate(self.rows):
            scores = np.where(owners > index, self._highest_scores(model, rows), -np.inf)
            forced = (scores[:, ~is_learnt] >= 0).any(axis=1)
            allowed = errors_allowed(len(rows), self.max_error, (1 - self.confidence) / len(self.rows))
            if forced.sum() > allowed:
                raise InputError(self._ruled_out(index, int(forced.sum()), allowed))
            ranked = np.sort(scores[~forced][:, is_learnt].max(axis=1, initial=-np.inf))[::-1]
            threshold = ranked[allowed - forced.sum()] + 10.0**-PLACES
            shifts[owners > index] = np.maximum(shifts[owners > index], threshold)
        lowered = [
            replace(expert, intercept=to_places(expert.intercept - shift - margin, PLACES, "down"))
            for expert, shift in zip(model.experts[:learnt], shifts.tolist(), strict=False)
        ]
        return replace(model, experts=(*lowered, *model.experts[learnt:]))

    def guaranteed(self, model: Model) -> Model:
        """A calibrated model with its guarantee. The errors are counted once more, on the model as it is stored."""
        errors = [int(np.sum(model.decide(rows) > index)) for index, rows in enumerate(self.rows)]
        guarantee = Guarantee(self.max_error, self.confidence, tuple(map(len, self.rows)), tuple(errors))
        return with_guarantee(model, guarantee)

    def _highest_scores(self, model: Model, rows: np.ndarray) -> np.ndarray:
        """For each held-out row and expert, a bound on the score that the row would get if it were new.

        A category that only held-out rows have is known to the model, but a new one may be taken as missing.
        """
        as_new = rows.copy()
        for column in map(model.column, model.categories):
            as_new[~np.isin(rows[:, column], self.rest.values[:, column]), column] = np.nan
        return np.max([scores + errors for scores, errors in map(model.expert_scores, (rows, as_new))], axis=0)

    def _ruled_out(self, index: int, forced: int, allowed: int) -> str:
        return (
            f"the spec and a guarantee of at most {percent_text(self.max_error)} cannot both hold: enforcing the spec "
            f"misclassifies {forced:,} of the {counted(len(self.rows[index]), 'held-out row')} of "
            f"{self.rest.classes_text([index])}, and the guarantee allows {allowed:,}. "
            "Narrow the regions that ask for another class, or allow a larger error."
        )


def _rows_to_hold_out(rows: int, max_error: float, risk: float) -> int:
    """About half: the fewest that allow as many errors as half of them would."""
    most = max(min(rows // 2, rows - FEWEST_TO_TRAIN_ON), rows_needed(max_error, risk))
    allowed = errors_allowed(most, max_error, risk)
    return bisect_left(range(most), True, key=lambda count: share_at_most(allowed, count, risk) <= max_error)


def _too_few(label: str, rows: int, max_error: float, confidence: float, risk: float) -> str:
    needed = rows_needed(max_error, risk)
    possible = to_digits(share_at_most(0, rows - FEWEST_TO_TRAIN_ON, risk), 2, "up")
    advice = f"Allow an error of {percent_text(possible)} or more, or collect" if possible < 0.5 else "Collect"
    return (
        f"the table is too small to guarantee an error of at most {percent_text(max_error)} with "
        f"{percent_text(confidence)} confidence. That takes {needed + FEWEST_TO_TRAIN_ON:,} rows of {label} "
        f"({needed:,} to hold out and {FEWEST_TO_TRAIN_ON} to train on), and there are {rows:,}. {advice} more rows."
    )
