"""Holding a deployed copy against the model."""

import numpy as np

from verishape.expressions.predicates import TRUE
from verishape.falsify.boundaries import UNKNOWN, BoxFaces, DecisionBoundary, clear_classes
from verishape.falsify.cases import Cases
from verishape.falsify.examples import shrunk
from verishape.falsify.predictor import Predictor
from verishape.falsify.region import Region
from verishape.model import Model, decode_point, fast
from verishape.result.tests import Disagreement

SCORE_TOLERANCE = 1e-5  # as a share of a regressor's scores, which leaves room for sums in single precision


def disagreement(region: Region, predictor: Predictor, pairs: int) -> Disagreement | None:
    """Where the copy differs, among all that it was given and so many pairs across the boundary in the region."""
    model = region.model
    crossings = DecisionBoundary(region) if model.classes else BoxFaces(region)
    if len(cases := crossings.sample(pairs)):
        predictor.predictions(np.concatenate(crossings.inputs(cases)))
    rows, _ = predictor.record()
    usual = 0.0 if model.classes or not len(rows) else float(np.median(np.abs(model.scores(rows))))

    def differs(rows: np.ndarray) -> np.ndarray:
        return _differs(model, rows, predictor.predictions(rows), usual)

    if not len(rows) or not (differing := differs(rows)).any():
        return None
    anywhere = Cases(Region(region.sampler, TRUE, region.rng))
    row = shrunk(anywhere, rows[differing][0], lambda row: differs(row[None])[0])
    point = decode_point(model.features, row)
    (own,), (copied,) = model.predict([point]).tolist(), predictor.predictions(row[None]).tolist()
    return Disagreement(
        inputs=int(differs(predictor.record()[0]).sum()),
        point=point,
        model=own,
        copy=model.classes[copied] if model.classes else copied,
    )


def _differs(model: Model, rows: np.ndarray, predictions: np.ndarray, usual_score: float) -> np.ndarray:
    """Floating point, and an imported model's rounding, excuse the copy."""
    rounding = fast.native_rounding(model, rows)
    if model.classes:
        own = clear_classes(model, rows, rounding)
        return (own != UNKNOWN) & (own != predictions)
    scores, errors = (part[:, 0] for part in fast.class_scores(model, rows))
    return np.abs(predictions - scores) > errors + rounding + SCORE_TOLERANCE * (np.abs(scores) + usual_score)
