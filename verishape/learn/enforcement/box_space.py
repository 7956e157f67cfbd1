"""The variables over which a requirement's boxes lie: the features, and the formulas that a learner has as columns.

A formula counts as one more numeric feature here. A comparison on it becomes a plain condition, so that the algebra of
cells serves both. The cells know nothing of how a formula depends on its features, so one may hold no input.
"""

import dataclasses
import math
from collections.abc import Callable, Mapping
from fractions import Fraction

import numpy as np

from verishape.claims.intervals import slope_along, truth_over
from verishape.claims.space import Space
from verishape.expressions.formulas import Formula, names_in
from verishape.expressions.predicates import All, AnyOf, Compare, Holds, Not, Predicate, all_of, any_of, normal_form
from verishape.geometry import Cell, Condition, Span, ValueSet, Where
from verishape.learn.enforcement.cells import where_of
from verishape.learn.enforcement.readings import ReadingSearch, greatest_change, widened
from verishape.learn.formulas import as_bound, formula_text
from verishape.model import Expert, Feature, Model
from verishape.numeric.doubles import LARGEST, double_above, double_below, next_double, previous_double
from verishape.spec import BoundSpec
from verishape.spec.distances import Distance

_NEGATED = {"<": ">=", "<=": ">", ">": "<=", ">=": "<", "==": "!=", "!=": "=="}

# Whether a formula's value may be bounded from below (1) or from above (-1).
Usable = Callable[[Formula, int], bool]


class BoxSpace:
    def __init__(self, bound: BoundSpec) -> None:
        model, plain = bound.model, Space(bound, [])
        self._model, self.formulas = model, model.formulas
        self._ignored = model.positions.keys() - bound.given_model.positions.keys()
        texts = {derived.formula: derived.name for derived in model.derived}
        self._names = {formula_text(formula): name for name, formula in self.formulas.items()} | texts
        self._written: dict[str, set[tuple[str, float]]] = {name: set() for name in self.formulas}
        may_be_missing = {
            name: not truth_over(Compare("==", formula, formula), plain, plain.domain)
            for name, formula in self.formulas.items()
        }
        flat = Model(features=(*model.features, *map(Feature, self.formulas)), experts=(Expert(0.0),))
        domain = bound.domain | {name: Condition(or_missing=missing) for name, missing in may_be_missing.items()}
        self.space = Space(dataclasses.replace(bound, model=flat, domain=domain), [])

    def on_formulas(self, region: Predicate, usable: Usable) -> Predicate:
        """The region with conditions on formulas in place of comparisons. It may grow by the gap between doubles."""

        def rewritten(part: Predicate) -> Predicate:
            match part:
                case All(parts) | AnyOf(parts):
                    return (all_of if isinstance(part, All) else any_of)(map(rewritten, parts))
                case (Compare() as comparison) | Not(Compare() as comparison) if comparison.left != comparison.right:
                    formula, op, number = as_bound(comparison)
                    negated = isinstance(part, Not)
                    return self._bounded(formula, _NEGATED[op] if negated else op, number, negated, usable) or part
            return part

        return rewritten(normal_form(region))

    def _bounded(self, formula: Formula, op: str, number: Fraction, missing: bool, usable: Usable) -> Predicate | None:
        name, below, above = self._names.get(formula_text(formula)), double_below(number), double_above(number)
        sides = {">": [1], ">=": [1], "<": [-1], "<=": [-1]}.get(op, [1, -1])
        if name is None or math.isinf(above - below) or not all(usable(formula, side) for side in sides):
            return None
        bounds: list[dict[str, float]] = {
            ">": [{"gt": below}],
            ">=": [{"ge": below}],
            "<": [{"lt": above}],
            "<=": [{"le": above}],
            "==": [{"ge": below, "le": above}],
            "!=": [{"lt": above}, {"gt": below}],
        }[op]
        self._written[name].update(entry for ends in bounds for entry in ends.items())
        return any_of(Holds(name, Condition(or_missing=missing, **ends)) for ends in bounds)  # type: ignore[arg-type]

    def trend(self, formula: Formula, feature: str | None) -> int:
        """1 if the formula never falls as the feature rises, -1 if it never rises, and 0 if neither is plain."""
        found = slope_along(feature, formula, self.space.domain) if feature and self._has_values(formula) else None
        return 0 if found is None else (found[1][0] >= 0) - (found[1][1] <= 0)

    def _has_values(self, formula: Formula) -> bool:
        return all(self.space.domain[name].has_values for name in names_in(formula))

    def follows_readings(self, formula: Formula, radius: Mapping[str, Distance]) -> bool:
        """Whether the formula changes by a bounded amount within the radius."""
        return (
            self._has_values(formula) and greatest_change(formula, self.space.domain, radius, self.space.domain) < 1e100
        )

    def with_readings(self, cell: Cell, radius: Mapping[str, Distance]) -> Cell:
        """A cell that holds every reading within the radius of an input of this one."""
        where, wider = self.where(cell), widened(cell, radius, self.space.domain)
        for name in where.keys() & self.formulas.keys():
            if cell[name].has_values and not radius.keys().isdisjoint(names_in(self.formulas[name])):
                search = ReadingSearch(self.formulas[name], self._model.predicate_of(where), radius, self.space)
                ends = {op[0]: end for op, end in where[name].bounds()}
                low = -search.greatest(cell, -ends[">"], -1) if ">" in ends else -LARGEST
                high = search.greatest(cell, ends["<"], 1) if "<" in ends else LARGEST
                self._written[name] |= {("ge", low), ("le", high)}
                wider[name] = self.space.domain[name].clipped(low, high, cell[name].missing)
        return wider

    def projected(self, cell: Cell) -> Cell:
        """The cell with every value of the inputs that the model ignores, since it cannot tell them apart."""
        return cell | {name: self.space.domain[name] for name in self._ignored}

    def where(self, cell: Cell) -> Where:
        """The cell as a box of the model."""
        where = where_of(self.projected(cell), self.space)
        on_reals = [name for name in where if name in self.formulas and cell[name].has_values]
        return where | {name: self._real_condition(name, cell[name]) for name in on_reals}

    def _real_condition(self, name: str, span: Span) -> Condition:
        """A formula takes values between the doubles, so each end stays open or closed as it was written."""
        has_low, has_high = span.low > -LARGEST, span.high < LARGEST
        closed_low, closed_high = ("ge", span.low) in self._written[name], ("le", span.high) in self._written[name]
        return Condition(
            gt=previous_double(span.low) + 0.0 if has_low and not closed_low else None,
            ge=span.low if has_low and closed_low else None,
            lt=next_double(span.high) + 0.0 if has_high and not closed_high else None,
            le=span.high if has_high and closed_high else None,
            or_missing=span.missing,
        )


def with_ignored_inputs(bound: BoundSpec, rows: np.ndarray) -> np.ndarray:
    """Encoded rows with some allowed value of each input that the spec speaks of and the model ignores."""
    rows = rows[:, : len(bound.given_model.features)]  # without the columns of any formulas
    for feature in bound.model.features[rows.shape[1] :]:
        whole_numbers = feature.name in bound.integers
        allowed = ValueSet.meeting(bound.domain[feature.name], feature.categories, integer=whole_numbers)
        value = np.clip(0.0, *allowed.ranges[0]) if allowed.ranges else np.nan
        rows = np.column_stack([rows, np.full(len(rows), value)])
    return rows
