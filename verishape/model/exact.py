"""The meaning of a model. Slow and exact: everything else is tested against it."""

from collections.abc import Mapping
from fractions import Fraction
from typing import TYPE_CHECKING

from verishape.geometry import Value
from verishape.model.parts import Expert, Kernels
from verishape.model.reals import Atom, Real, TanhOf

if TYPE_CHECKING:
    from verishape.model.model import Model

Inputs = dict[str, Fraction | TanhOf]


def kernel_inputs(model: "Model", point: Mapping[str, Value]) -> Inputs:
    """The numeric and derived features that are present."""
    values: Inputs = {name: Fraction(v) for name, v in point.items() if v is not None and not isinstance(v, str)}
    for derived in model.derived:
        if derived.indicator:
            values[derived.name] = Fraction(derived.indicator.holds(point[derived.indicator.feature]))
        elif derived.tanh and all(name in values for name in derived.tanh.weights):
            terms = [(Fraction(weight), values[name]) for name, weight in derived.tanh.weights.items() if weight]
            offset = Fraction(derived.tanh.bias) + sum(w * v for w, v in terms if isinstance(v, Fraction))
            inner = tuple((w, v) for w, v in terms if isinstance(v, TanhOf))
            values[derived.name] = TanhOf(offset, inner) if offset or inner else Fraction(0)
    return values


def _atom(kernels: Kernels, center: tuple[float, ...], values: Inputs) -> Atom:
    axes = [
        (Fraction(g), values[n], Fraction(c)) for g, n, c in zip(kernels.gamma, kernels.inputs, center, strict=True)
    ]
    rational = sum((g * (v - c) ** 2 for g, v, c in axes if isinstance(v, Fraction)), Fraction(0))
    return Atom(kernels.type, rational, tuple((g, v, c) for g, v, c in axes if g and isinstance(v, TanhOf)))


def expert_score(expert: Expert, point: Mapping[str, Value], values: Inputs) -> Real | None:
    """None where the expert abstains."""
    held = (box for box in expert.boxes if all(side.holds(point[name]) for name, side in box.where.items()))
    total = Fraction(expert.intercept) + sum(Fraction(box.weight) for box in held)
    if not (kernels := expert.kernels):
        return Real.of(total)
    if any(name not in values for name in kernels.inputs):
        return None
    pairs = zip(kernels.centers, kernels.weights, strict=True)
    return Real.of(total, ((_atom(kernels, center, values), Fraction(weight)) for center, weight in pairs))


def score(model: "Model", point: Mapping[str, Value]) -> Real | None:
    """The largest expert score; None, for minus infinity, where all abstain."""
    values, best = kernel_inputs(model, point), None
    for expert in model.experts:
        value = expert_score(expert, point, values)
        # Their own signs come first, as those may be plain where their difference is too small to tell.
        if value is not None and (best is None or (value.sign() - best.sign() or (value - best).sign()) > 0):
            best = value
    return best


def fires(model: "Model", point: Mapping[str, Value]) -> bool:
    """Whether the decision is `classes[1]`."""
    value = score(model, point)
    return value is not None and value.sign() >= (1 if model.strict else 0)
