"""The meaning of a model. Slow and exact: everything else is tested against it."""

from collections.abc import Mapping
from dataclasses import dataclass
from fractions import Fraction
from typing import TYPE_CHECKING

from verishape.geometry import Value
from verishape.model.derived import ExactInputs, exact_inputs
from verishape.model.reals import Real, compared
from verishape.model.terms import LinearTerm

if TYPE_CHECKING:
    from verishape.model.model import Model


@dataclass(frozen=True)
class Evaluation:
    """What a model makes of one input."""

    scores: list[Real | None]  # one for each class, or a regressor's one; None is minus infinity
    rounding: Fraction  # how far an imported model's native scores may lie from these


def evaluate(model: "Model", point: Mapping[str, Value]) -> Evaluation:
    inputs, scores = exact_inputs(model, point), []
    for experts in model.experts_by_class:
        best = None
        for expert in experts:
            value = expert_score(model, expert, inputs)
            best = value if compared(value, best) > 0 else best
        scores.append(best)
    return Evaluation(scores, _rounding(model, inputs))


def expert_score(model: "Model", expert: int, inputs: ExactInputs) -> Real | None:
    """None where the expert abstains."""
    total = Real.of(model.experts[expert].intercept)
    for term in model.terms[expert]:
        if any(inputs[name] is None for name in term.required):
            return None
        total += term.exact(inputs)
    return total


def score(model: "Model", point: Mapping[str, Value]) -> Real | None:
    """The one score of a model that has two classes or none."""
    return evaluate(model, point).scores[-1]


def decide(model: "Model", point: Mapping[str, Value]) -> int:
    """The index of the class that the input gets."""
    return model.rule.possible(evaluate(model, point).scores)[0]


def _rounding(model: "Model", inputs: ExactInputs) -> Fraction:
    if not model.relative_rounding:
        return Fraction(model.rounding)
    linear = (term for terms in model.terms for term in terms if isinstance(term, LinearTerm))
    size = sum(abs(product) for term in linear for product in term.products(inputs).values())
    return Fraction(model.rounding) + Fraction(model.relative_rounding) * size
