"""From a draft to a frozen model."""

from dataclasses import replace

import numpy as np
from msgspec.structs import replace as with_fields

from verishape.learn.shapes.assembly import assembled_model
from verishape.learn.shapes.calibration import calibrated, shortfall
from verishape.learn.shapes.composition import Composition, Constraints, Infeasible, weight_limits
from verishape.learn.shapes.learner import Draft, Learner
from verishape.learn.shapes.losses import Scored
from verishape.learn.shapes.rounding import on_a_grid, shortened
from verishape.model import Model

MAX_SHIFTS = 30


def tidied(learner: Learner, draft: Draft) -> Draft:
    """The draft with its shortest thresholds. Hypercubes and the user's own shapes stay as they are."""
    if learner.options.dictionary not in ("boxes", "halfspaces", "slabs"):
        return draft
    # A threshold that keeps a shape clear of a property's region must not move.
    fixed = {name for restriction in learner.limits.restrictions for name in restriction.region}
    short = shortened(
        draft.composition, draft.problem, draft.search.loss, learner.data.blank, learner.sample.values, fixed
    )
    return replace(draft, composition=short)


def frozen(learner: Learner, draft: Draft, extra: Constraints | None = None) -> Model:
    """Refit on all rows, move to the operating point, round and calibrate."""
    options, sample = learner.options, learner.sample
    final, shift = _at_operating_point(learner, draft, extra)
    rows = draft.held_out or Scored(final.scores() - shift, sample.labels, sample.weights)
    centred = options.recall is None and not np.ptp(options.class_costs)
    model = assembled_model(learner.data.blank, final.shapes, np.append(final.weights[0], final.signed_weights))
    return with_fields(model, calibration=calibrated(rows, shift=shift, centred=centred))


def _at_operating_point(learner: Learner, draft: Draft, extra: Constraints | None) -> tuple[Composition, float]:
    """Shift the intercept until the recall is reached, both on held-out rows and, once rounded, on all rows."""
    sample, recall = learner.sample, learner.options.recall
    limits = weight_limits(draft.composition, learner.options.budget, extra)
    toward = 2 * recall.label - 1 if recall else 0
    shift = toward * shortfall(draft.held_out, *recall) if recall and draft.held_out else 0.0
    fitted = None
    for _ in range(MAX_SHIFTS):
        if fitted is None or extra:
            unshifted = extra and Constraints(extra.normals, extra.bounds - shift * extra.normals[:, 0])
            fitted = draft.search.refit(draft.composition, unshifted)
        moved = replace(fitted, weights=np.append(fitted.weights[0] + shift, fitted.weights[1:]))
        final = on_a_grid(moved, draft.problem, draft.search.loss, limits)
        if not recall or not (more := shortfall(Scored(final.scores(), sample.labels, sample.weights), *recall)):
            return final, shift
        shift += toward * more
    raise Infeasible
