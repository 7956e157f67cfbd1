"""What a model gives the inputs of a counterexample, beyond a class and one score."""

import math

from msgspec.structs import replace

from verishape.model import Label, Model
from verishape.result.verdicts import Counterexample

DIGITS = 6


def with_outputs(model: Model, example: Counterexample) -> Counterexample:
    """The same, with its `probabilities` if the model gives any, and its `class_scores` if it has several classes."""
    points, names = list(example.points), [str(label) for label in model.classes]
    several = len(names) > 2
    if several:
        scored = [given for given, experts in enumerate(model.experts_by_class) if experts]
        rows = model.decision_function(points).tolist()
        scores = [{names[given]: row[given] if math.isfinite(row[given]) else None for given in scored} for row in rows]
        example = replace(example, class_scores=tuple(scores))
    if model.calibration is None or not names:
        return example
    shown = model.decide(model.encode(points)).tolist() if several else [1] * len(points)
    pairs = zip(shown, model.predict_proba(points).tolist(), strict=True)
    return replace(example, probabilities=tuple({names[given]: round(row[given], DIGITS)} for given, row in pairs))


def recorded(prediction: Label) -> Label | None:
    """JSON has no minus infinity, which a regressor gives where it abstains."""
    return None if prediction == -math.inf else prediction
