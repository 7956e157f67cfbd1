"""A shape composition under a spec: retrained within it or, where that does clearly worse, patched.

Retraining starts afresh, so it can fit the rest of the space better once the spec has settled some regions. It can
also lose what the plain model had found. So its errors are held against those of the plain model, patched.
A tolerance is met by shrinking weights, which can cost more than to allow no change at all. So both ways are tried.
"""

import warnings
from dataclasses import replace

import numpy as np

from verishape.errors import InputError, VerishapeWarning
from verishape.learn.enforcement import Enforcement, Enforcer
from verishape.learn.enforcement.patching import Patching
from verishape.learn.shapes.finishing import frozen, tidied
from verishape.learn.shapes.learner import Draft, Learner
from verishape.learn.shapes.retraining import Retraining
from verishape.model import Model

PLAIN_SHARE = 0.4  # of the time limit, for the model that is first trained without the spec
CLEARLY = 1.5  # standard deviations of a count of errors


def trained_under_spec(learner: Learner, enforcer: Enforcer) -> tuple[Model, Enforcement]:
    first = replace(learner, deadline=learner.deadline.share(PLAIN_SHARE))
    draft = tidied(first, first.draft())
    plain = frozen(first, draft)
    retraining = Retraining(learner, enforcer, plain, len(draft.composition))
    try:
        model, report = enforcer.run(plain, retraining.retrain)
    except InputError:
        if strict := _without_leeway(learner, enforcer, plain, draft):
            return strict
        raise
    if report.repaired and (strict := _without_leeway(learner, enforcer, plain, draft)):
        model, report = min((model, report), strict, key=lambda option: _cost(learner, option[0]))
    only_classes = set(report.repaired) <= {requirement.claim.id for requirement in enforcer.class_requirements}
    if report.repaired and only_classes:
        errors = _errors(learner, model.decide(learner.data.inputs))
        if _clearly_worse(learner, errors, _errors(learner, _overruled_decisions(learner, enforcer, plain))):
            patched = _patched(first, enforcer, plain, draft, len(retraining.boxes))
            if patched and _clearly_worse(learner, errors, _errors(learner, patched[0].decide(learner.data.inputs))):
                return patched[0], enforcer.report(plain, patched[0], report.repaired, report.rounds + patched[1])
    return model, report


def _without_leeway(
    learner: Learner, enforcer: Enforcer, plain: Model, draft: Draft
) -> tuple[Model, Enforcement] | None:
    """Retrained as if the spec had no tolerance or band. None if it has none, or cannot be met without them."""
    if not any(pair.keeps_leeway for pair in enforcer.pair_requirements):
        return None
    try:
        with warnings.catch_warnings(action="ignore", category=VerishapeWarning):  # they have been given once
            strict = Enforcer(enforcer.bound.spec, learner.data, progress=learner.progress)
        return strict.run(plain, Retraining(learner, strict, plain, len(draft.composition)).retrain)
    except InputError:
        return None


def _cost(learner: Learner, model: Model) -> float:
    return float(learner.options.class_costs @ _errors(learner, model.decide(learner.data.inputs)))


def _overruled_decisions(learner: Learner, enforcer: Enforcer, plain: Model) -> np.ndarray:
    """What the plain model would decide for the training rows, once patched."""
    margins = plain.rule.margins(plain.class_scores(learner.data.inputs))
    for box in enforcer.boxes():
        forbidden = np.array([given not in box.allowed for given in range(len(plain.classes))])
        margins[np.outer(learner.data.inside(box.where), forbidden)] = -np.inf
    return margins.argmax(axis=1)


def _errors(learner: Learner, decisions: np.ndarray) -> np.ndarray:
    """For each class, how many of its training rows get another, in rows of mean weight."""
    data = learner.data
    return np.bincount(data.labels, (decisions != data.labels) * data.weights, len(data.classes)) / data.weights.mean()


def _clearly_worse(learner: Learner, errors: np.ndarray, others: np.ndarray) -> bool:
    """Whether some class has clearly more errors, and the other classes do not make up for that."""
    return bool(
        np.any(errors > others + CLEARLY * np.sqrt(others + 1)) and learner.options.class_costs @ (errors - others) > 0
    )


def _patched(learner: Learner, enforcer: Enforcer, plain: Model, draft: Draft, boxes: int) -> tuple[Model, int] | None:
    """The plain model with the spec's boxes, and the rounds that took. None if that breaks one of the user's limits."""
    data, options = learner.data, learner.options
    sloped = {name for expert in plain.experts for name in expert.linear}
    if any(len(list(enforcer.bound.domain[name].bounds())) < 2 for name in sloped):  # no box outweighs such a term
        return None
    if (room := options.limit - boxes) < len(draft.composition):
        smaller = replace(draft.search, problem=replace(draft.problem, limit=room)).pruned(draft.composition)  # type: ignore[type-var]
        plain = frozen(learner, replace(draft, composition=smaller))
    try:
        model, report = enforcer.run(plain, Patching(plain, enforcer, step=1.0).retrain)
    except InputError:  # the boxes break a property of the scores
        return None
    shapes = [(weight, where) for terms in model.terms for term in terms for weight, where in term.regions()]
    fits = len({frozenset(where.items()) for _, where in shapes}) + len(sloped) <= options.limit
    fits &= len(options.signs) > 1 or all(weight >= 0 for weight, _ in shapes)
    if recall := options.recall:
        own = data.labels == recall.label
        fits &= np.average(model.decide(data.inputs[own]) == recall.label, weights=data.weights[own]) >= recall.share
    return (model, report.rounds) if fits else None
