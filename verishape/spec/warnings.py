"""Ways in which a proof may cover less than it seems to."""

import math
from collections.abc import Iterator

import numpy as np

from verishape.errors import suggestion
from verishape.expressions.predicates import Compare, Holds, Not, Predicate, features_in, truth, walk
from verishape.geometry import quoted_name
from verishape.model import Model, Rows
from verishape.model.imported import import_warnings
from verishape.model.wording import label_text, listed
from verishape.numeric.short import number_text
from verishape.spec.binding import BoundSpec
from verishape.spec.kinds import Claim


def spec_warnings(bound: BoundSpec, data: Rows | None = None) -> list[str]:
    rows = _rows_outside(bound, data) if data else ()
    return [
        *import_warnings(bound.model.notes),
        *_ignored(bound),
        *_constant(bound.model),
        *_beyond_training(bound),
        *_assumptions(bound),
        *rows,
    ]


def claim_warnings(bound: BoundSpec, claim: Claim, *, proved: bool) -> list[str]:
    warnings = list(_missing_values(bound, claim))
    unused = [name for name in claim.varied if name not in bound.model.used_features]
    if proved and unused:
        lead = "it holds only because" if len(unused) == len(claim.varied) else "part of it holds only because"
        warnings.append(f"{lead} the model never uses {listed(unused)}.")
    return warnings + claim.warnings(bound.model, bound.domain)


def _missing_values(bound: BoundSpec, claim: Claim) -> Iterator[str]:
    """A comparison is false of a missing value, so `where` leaves such inputs out, or lets them in, unasked."""
    negated = [part.part for part in walk(claim.where) if isinstance(part, Not)]
    conditions = [part for part in walk(claim.where) if isinstance(part, Holds)]
    stated = {part.feature for part in conditions if part.condition.holds(None)}
    left_out = []
    for name in features_in(claim.where):
        if not bound.domain[name].or_missing or name in stated:
            continue
        under_not = any(name in features_in(part) and _when_missing(part, name) is not True for part in negated)
        if under_not and _when_missing(claim.where, name) is not False:
            yield (
                f"a 'not' lets in inputs where {name} is missing. If that is meant, write 'or missing("
                f"{quoted_name(name)})'; if not, turn the comparison round."
            )
        elif name != claim.prop.feature:  # a `monotone` property never speaks of its own feature being missing
            left_out.append(name)
    if left_out:
        test = f"missing({quoted_name(left_out[0])})"
        yield (
            f"its 'where' leaves out missing values of {listed(left_out)}, which the domain allows. To cover them, "
            f"write 'or {test}'; if they are not meant, 'and not {test}'."
        )


def _when_missing(formula: Predicate, name: str) -> bool | None:
    def judge(atom: Holds | Compare) -> bool | None:
        if name not in features_in(atom):
            return None
        return isinstance(atom, Holds) and atom.condition.holds(None)

    return truth(formula, judge)


def _ignored(bound: BoundSpec) -> Iterator[str]:
    for name in bound.ignored:
        hint = suggestion(name, bound.given_model.positions.keys() - bound.spec.document.domain.keys())
        hint = f" {hint}" if hint.startswith("Did you mean") else ""
        yield f"the model has no feature {name!r}, so this entry of [domain] is an input that it ignores.{hint}"


def _constant(model: Model) -> Iterator[str]:
    """By the weights alone, which is quick and finds the usual case: a rare class that training gave up."""
    if not model.classes:
        return
    ranges = np.empty((len(model.experts), 2))
    for ends, expert, terms in zip(ranges, model.experts, model.terms, strict=True):
        ends[:] = sum((np.array(term.bounds({})) for term in terms), expert.intercept)
        ends[0] = -math.inf if any(term.required for term in terms) else ends[0]
    lowest, highest = np.array([ranges[own].max(axis=0, initial=-math.inf) for own in model.experts_by_class]).T
    for given, label in enumerate(model.classes):
        worst_case = highest.copy()
        worst_case[given] = lowest[given]
        if model.rule.margins(worst_case)[given] > 0:
            only = label_text(label)
            yield f"the model gives every input the class {only}, so proofs about its decisions say little."


def _beyond_training(bound: BoundSpec) -> Iterator[str]:
    training = bound.model.training
    seen = {name: entry for name, entry in (training.features if training else {}).items() if name in bound.domain}
    if incomplete := [name for name, entry in seen.items() if entry.missing and not bound.domain[name].or_missing]:
        yield (
            f"the model was trained with missing values of {listed(incomplete)}, which the domain leaves out. "
            "Add 'missing = true' in [domain] for the proofs to cover them."
        )
    for name, entry in seen.items():
        low, high = bound.domain[name].closed_range()
        if entry.min is not None and entry.max is not None and (entry.min < low or entry.max > high):
            span = f"{number_text(entry.min)} to {number_text(entry.max)}"
            yield f"the model was trained on {name} from {span}, a range that the domain leaves out in part."
        elif entry.min is not None and name in bound.integers and not entry.integer:
            yield f"the model was trained on fractional values of {name}, which the domain leaves out."
        allowed = bound.domain[name]
        if left_out := [c for c in bound.model.feature(name).categories or () if not allowed.holds(c)]:
            yield f"the model was trained on {name} = {listed(left_out)}, which the domain leaves out."


def _assumptions(bound: BoundSpec) -> Iterator[str]:
    for text, fact in zip(bound.spec.document.assume, bound.facts, strict=True):
        for name in features_in(fact):
            if bound.domain[name].or_missing and _when_missing(fact, name) is False:
                yield (
                    f"the assumption '{text}' shuts out a missing {name}, which the domain allows. "
                    f"Write 'missing({quoted_name(name)}) or {text}'."
                )


def _rows_outside(bound: BoundSpec, data: Rows) -> Iterator[str]:
    outside = ~bound.admitted(data.values)
    if outside.any():
        causes = [name for name in bound.domain if bound.outside_domain(name, data.values).any()]
        causes += ["'assume'"] if not bound.meeting(bound.assume, data.values).all() else []
        yield (
            f"{outside.sum():,} of {len(data):,} data rows lie outside the domain (by {listed(causes)}; first at "
            f"row {data.number(int(outside.argmax()))}), and no proof speaks of them."
        )
