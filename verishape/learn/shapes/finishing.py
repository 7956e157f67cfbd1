"""From a draft to a frozen model."""

from dataclasses import replace

import numpy as np
from msgspec.structs import replace as with_fields

from verishape.learn.shapes.assembly import assembled_model
from verishape.learn.shapes.calibration import calibrated, shortfall
from verishape.learn.shapes.composition import Composition, Constraints, Infeasible, weight_limits
from verishape.learn.shapes.learner import Draft, Learner
from verishape.learn.shapes.losses import Scored, toward
from verishape.learn.shapes.rounding import on_a_grid, shortened
from verishape.learn.shapes.shared_search import monotone_limits
from verishape.model import Model

MAX_SHIFTS = 30


def tidied(learner: Learner, draft: Draft) -> Draft:
    """The draft with its shortest thresholds. Hypercubes and the user's own shapes stay as they are."""
    if learner.options.dictionary not in ("boxes", "halfspaces", "slabs"):
        return draft
    # A threshold that keeps a shape clear of a property's region must not move.
    fixed = {name for restriction in learner.limits.restrictions for name in restriction.region}
    short = shortened(draft.composition, draft.problem, draft.search.loss, learner.data, learner.sample.values, fixed)
    return replace(draft, composition=short)


def frozen(learner: Learner, draft: Draft, extra: Constraints | None = None) -> Model:
    """Refit on all rows, move to the operating point, round and calibrate."""
    options = learner.options
    extra = Constraints.joined([extra, monotone_limits(draft.contrasts, draft.composition)])
    final, shift = _at_operating_point(learner, draft, extra)
    centred = options.recall is None and not np.ptp(options.class_costs)
    calibration = calibrated(_unseen_rows(learner, draft, final, shift), centred=centred)
    return with_fields(assembled_model(learner.data, final), calibration=calibration)


def _unseen_rows(learner: Learner, draft: Draft, current: Composition, shift: np.ndarray) -> Scored:
    """Rows as new ones would be scored: those that validation held out, and those whose class a spec settles."""
    rows = Scored(current.scores(), learner.sample.labels, learner.sample.weights)
    if (held_out := draft.held_out) is None:
        return rows
    settled = draft.settled
    return Scored(
        np.concatenate([held_out.scores + shift[..., None], rows.scores[..., settled]], axis=-1),
        np.append(held_out.labels, rows.labels[settled]),
        np.append(held_out.weights, draft.held_out_share * rows.weights[settled]),
    )


def _at_operating_point(learner: Learner, draft: Draft, extra: Constraints | None) -> tuple[Composition, np.ndarray]:
    """Shift the intercept until the recall is reached, both on held-out rows and, once rounded, on all rows."""
    sample, recall = learner.sample, learner.options.recall
    limits = weight_limits(draft.composition, learner.options.budget, extra)
    fitted = draft.search.refit(draft.composition, extra)
    shifts = np.zeros_like(fitted.weights)  # only the intercept's are ever set
    direction = toward(recall.label, draft.problem.class_count) if recall else 0.0
    if recall and draft.held_out:
        shifts[0] = direction * shortfall(_unseen_rows(learner, draft, fitted, shifts[0]), *recall)
    for _ in range(MAX_SHIFTS):
        if extra and shifts.any():
            unshifted = Constraints(extra.normals, extra.bounds - extra.normals @ shifts.ravel())
            fitted = draft.search.refit(draft.composition, unshifted)
        final = on_a_grid(replace(fitted, weights=fitted.weights + shifts), draft.problem, draft.search.loss, limits)
        if not recall or not (more := shortfall(Scored(final.scores(), sample.labels, sample.weights), *recall)):
            return final, shifts[0]
        shifts[0] += direction * more
    raise Infeasible
