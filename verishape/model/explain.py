"""Why a model gave one input its class."""

import math
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

import numpy as np

from verishape.errors import InputError
from verishape.geometry import Where
from verishape.model.model import Model
from verishape.model.parts import Label
from verishape.model.terms import TreeTerm
from verishape.model.wording import Rewording, counted, expert_name, label_text, printable, rule_text

SHAPES_SHOWN = 10
ROWS_AT_ONCE = 512


@dataclass(frozen=True)
class HeldShape:
    index: int  # among its expert's boxes, from 0; users see it from 1
    weight: float
    where: Where
    text: str


@dataclass(frozen=True)
class Explanation:
    """The score is the deciding expert's intercept, plus the weights of its shapes that hold, plus its other terms."""

    prediction: Label  # of a regressor, its score
    score: float
    reason: str  # which expert decides, in words
    expert: int | None = None  # the one with the largest score, from 0; None if all abstain
    intercept: float = 0.0
    shapes: tuple[HeldShape, ...] = ()  # heaviest first
    kernel_sum: float | None = None
    kernel_features: tuple[str, ...] = ()
    abstaining: tuple[int, ...] = ()  # experts that lack one of their inputs
    linear: tuple[tuple[str, float], ...] = ()  # what each name adds through its linear weight, most first
    forest_sum: float = 0.0

    def terms(self, *, limit: int = SHAPES_SHOWN) -> list[tuple[float, str]]:
        """What adds up to the score, with the shapes past the limit as one term."""
        terms = [(shape.weight, f"shape {shape.index + 1}: {shape.text}") for shape in self.shapes[:limit]]
        if rest := self.shapes[limit:]:
            terms.append((math.fsum(shape.weight for shape in rest), counted(len(rest), "lighter shape")))
        terms += [(value, printable(f"linear in {name}")) for name, value in self.linear]
        terms += [(self.forest_sum, "the leaves of its trees")] if self.forest_sum else []
        if self.kernel_sum is not None:
            terms.append((self.kernel_sum, printable(f"kernels on {', '.join(self.kernel_features)}")))
        return terms if self.expert is None else [*terms, (self.intercept, "intercept")]

    def line(self) -> str:
        """The explanation on one line."""
        terms = "; ".join(f"{text} ({weight:+.4g})" for weight, text in self.terms())
        return ": ".join(part for part in (self.reason, terms) if part)

    def __str__(self) -> str:
        head = f"{label_text(self.prediction)} with score {self.score:.4g}"
        lines = [f"  {weight:>+10.4g}  {text}" for weight, text in self.terms()]
        return "\n".join([f"{head}: {self.reason}" if self.reason else head, *lines])


def explain(model: Model, point: Any) -> Explanation:
    """Explain one input: a mapping of features to values, a row of a frame or an array, or a table of one row."""
    if hasattr(point, "to_frame"):
        point = point.to_frame().T
    elif not hasattr(point, "keys") and np.ndim(point) == 1 and not hasattr(next(iter(point), None), "keys"):
        point = [list(point)]
    rows = model.encode(point)
    if len(rows) != 1:
        raise InputError(f"an explanation is of one row, not of {len(rows)}.")
    return next(explain_rows(model, rows))


def explain_rows(model: Model, rows: np.ndarray, readable: Rewording = dict) -> Iterator[Explanation]:
    """Explain each encoded row."""
    shapes: dict[tuple[int, int], HeldShape] = {}

    def shape(expert: int, index: int) -> HeldShape:
        if (expert, index) not in shapes:
            box = model.experts[expert].boxes[index]
            shapes[expert, index] = HeldShape(index, box.weight, box.where, rule_text(model, readable(box.where)))
        return shapes[expert, index]

    for start in range(0, len(rows), ROWS_AT_ONCE):
        chunk = rows[start : start + ROWS_AT_ONCE]
        columns, class_scores = model.columns(chunk), model.class_scores(chunk)
        by_expert = model.expert_scores(chunk).values
        inside = [model.memberships(chunk, index) for index in range(len(model.experts))]
        trees = (
            (index, term) for index, terms in enumerate(model.terms) for term in terms if isinstance(term, TreeTerm)
        )
        forests = {index: term.approximate(columns).values for index, term in trees}
        for row, scores in enumerate(class_scores):
            given = int(model.rule.decide(scores)) if model.classes else 0
            label = model.classes[given] if model.classes else float(scores[0])
            # A class without experts is explained by the one that came closest to taking the row from it.
            rivals = model.experts_by_class[given] or list(range(len(model.experts)))
            abstaining = tuple(np.flatnonzero(np.isneginf(by_expert[row])).tolist())
            if set(rivals) <= set(abstaining):
                reason = "a missing value makes every local model abstain"
                yield Explanation(label, -math.inf, reason, abstaining=abstaining)
                continue
            best = max(rivals, key=by_expert[row].__getitem__)
            expert, score = model.experts[best], float(scores[model.class_of_expert(best)])
            held = [shape(best, index) for index in np.flatnonzero(inside[best][row]).tolist()]
            linear = {name: weight * float(columns.numbers(name).values[row]) for name, weight in expert.linear.items()}
            linear = {name: value for name, value in linear.items() if value and not math.isnan(value)}
            forest_sum = float(forests[best][row]) if best in forests else 0.0
            rest = score - expert.intercept - forest_sum - sum([*(shape.weight for shape in held), *linear.values()])
            read = frozenset().union(*map(model.sources, expert.kernels.inputs if expert.kernels else ()))
            yield Explanation(
                prediction=label,
                score=score,
                reason=_reason(model, best, bool(model.experts_by_class[given]), abstaining),
                expert=best,
                intercept=expert.intercept,
                shapes=tuple(sorted(held, key=lambda shape: -abs(shape.weight))),
                kernel_sum=rest if expert.kernels else None,
                kernel_features=tuple(sorted(read, key=model.column)),
                abstaining=abstaining,
                forest_sum=forest_sum,
                linear=tuple(sorted(linear.items(), key=lambda entry: -abs(entry[1]))),
            )


def _reason(model: Model, expert: int, decides: bool, abstaining: tuple[int, ...]) -> str:
    if len(model.experts) == 1:
        return ""
    if decides:
        return f"{expert_name(model, expert)} decides"
    silenced = f" (a missing value silences {', '.join(str(other + 1) for other in abstaining)})" if abstaining else ""
    return f"no local model fires; {expert_name(model, expert)} is closest{silenced}"
