"""A property's formal claim, as a sentence."""

from verishape.model import Model
from verishape.numeric.short import number_text
from verishape.spec.schema import Property


def statement(prop: Property, model: Model | None = None) -> str:
    """Given the model, a `score` claim names its class. Records of revision 0 have the sentence without."""
    region = f" where {' '.join(prop.where.split())}" if prop.where else ""
    region += f", outside the region of {', '.join(prop.unless)}" if prop.unless else ""
    scope = f"For every input{region}"
    match prop.kind:
        case "class":
            return f"{scope}, the model predicts {prop.predict!r}."
        case "score":
            whose = "" if model is None else f" of {model.classes[1]!r}"
            return f"{scope}, the score{whose} is {_range(prop)}."
        case "monotone":
            return f"{scope}, raising {prop.feature} never moves the {prop.on} away from {prop.toward!r}."
        case "invariant":
            return f"{scope}, changing only {', '.join(prop.features)} never changes the decision."
        case "robust":
            rows = "every data row" if prop.min_share == 1 else f"at least {prop.min_share * 100:g}% of the data rows"
            moves = ", ".join(f"{name} by up to {number_text(radius)}" for name, radius in prop.radius.items())
            return f"For {rows}{region}, moving {moves} never changes the decision."
        case "covered":
            return f"The data has at least {prop.min_rows:,} row{'s' * (prop.min_rows > 1)}{region}."
        case "rate":
            rows = "data rows" + ("" if prop.label is None else f" labelled {prop.label!r}") + region
            demands = [_range(prop)] if _range(prop) else []
            demands += [] if prop.min_ratio is None else [f"at least {prop.min_ratio:g} of the highest group's"]
            groups = f" in each group of {prop.by}" if prop.by else ""
            confidence = f", at {prop.confidence * 100:g}% confidence" if prop.confidence else ""
            return f"Among {rows}, the share predicted {prop.predict!r}{groups} is {' and '.join(demands)}{confidence}."


def _range(prop: Property) -> str:
    bounds = (("at least", prop.min), ("at most", prop.max))
    return " and ".join(f"{words} {number_text(bound)}" for words, bound in bounds if bound is not None)
