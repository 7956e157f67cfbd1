"""From a draft to a frozen model."""

from dataclasses import replace

import numpy as np
from msgspec.structs import replace as with_fields

from verishape.learn.shapes.atoms import composed_model
from verishape.learn.shapes.calibration import Scored, calibrated, shortfall
from verishape.learn.shapes.composition import Composition, Constraints, Infeasible, weight_limits
from verishape.learn.shapes.learner import Draft, Learner
from verishape.learn.shapes.rounding import on_a_grid, shortened
from verishape.model import Model

MAX_SHIFTS = 30


def tidied(learner: Learner, draft: Draft) -> Draft:
    """The draft with its shortest thresholds. Hypercubes and the user's own shapes stay as they are."""
    if learner.settings.dictionary not in ("boxes", "halfspaces", "slabs"):
        return draft
    # A threshold that keeps a shape clear of a property's region must not move.
    fixed = {name for restriction in learner.demands.restrictions for name in restriction.region}
    short = shortened(draft.composition, draft.task, draft.search.loss, learner.blank, learner.sample.values, fixed)
    return replace(draft, composition=short)


def frozen(learner: Learner, draft: Draft, extra: Constraints | None = None) -> Model:
    """Refit on all rows, move to the operating point, round and calibrate."""
    settings, sample = learner.settings, learner.sample
    final, shift = _at_operating_point(learner, draft, extra)
    rows = draft.held_out or Scored(final.scores() - shift, sample.signs, sample.weights)
    centred = settings.recall is None and settings.class_costs[0] == settings.class_costs[1]
    model = composed_model(learner.blank, final.shapes, np.append(final.weights[0], final.signed_weights))
    return with_fields(model, calibration=calibrated(rows, shift=shift, centred=centred))


def _at_operating_point(learner: Learner, draft: Draft, extra: Constraints | None) -> tuple[Composition, float]:
    """Shift the intercept until the recall is reached, both on held-out rows and, once rounded, on all rows."""
    sample, recall = learner.sample, learner.settings.recall
    limits = weight_limits(draft.composition, learner.settings.budget, extra)
    shift = recall[0] * shortfall(draft.held_out, *recall) if recall and draft.held_out else 0.0
    fitted = None
    for _ in range(MAX_SHIFTS):
        if fitted is None or extra:
            unshifted = extra and Constraints(extra.normals, extra.bounds - shift * extra.normals[:, 0])
            fitted = draft.search.refit(draft.composition, unshifted)
        moved = replace(fitted, weights=np.append(fitted.weights[0] + shift, fitted.weights[1:]))
        final = on_a_grid(moved, draft.task, draft.search.loss, limits)
        if not recall or not (more := shortfall(Scored(final.scores(), sample.signs, sample.weights), *recall)):
            return final, shift
        shift += recall[0] * more
    raise Infeasible
