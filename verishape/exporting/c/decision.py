"""The function `model_decide`: from an input that has passed the guard to its class, or to a regressor's score.

Experts are taken in the order of their classes, and the last one to pass the bar wins. The bar is the cut-off or, under
the `highest` rule, the highest score so far. If all scores are whole numbers they are compared as such, and otherwise
as exact fractions.
"""

import math
from typing import NamedTuple, assert_never

from verishape.exporting.c.conditions import Conditions
from verishape.exporting.c.exact import Digits, ExactCode, Register, declarations, digits_of
from verishape.exporting.c.kernels import KernelCode
from verishape.exporting.c.shapes import arrange
from verishape.exporting.c.sums import Layout, SumCode, digit_sums, guarded, whole_scores
from verishape.exporting.c.text import Lines, block, comment, double_constant, function, slugs, without_comments
from verishape.exporting.target import Target
from verishape.expressions.predicates import all_of
from verishape.model import Box, Model
from verishape.model.parts import Kernels
from verishape.model.terms import BoxTerm, KernelTerm, LinearTerm, TreeTerm
from verishape.model.wording import expert_name


class Terms(NamedTuple):
    """One expert's terms, by the way in which the code works them out."""

    boxes: list[Box]
    linear: dict[str, float]
    kernels: list[Kernels]


def sorted_terms(model: Model, expert: int) -> Terms:
    found = Terms([], {}, [])
    for term in model.terms[expert]:
        match term:
            case BoxTerm():
                found.boxes.extend(term.boxes)
            case TreeTerm():
                found.boxes.extend(term.leaves())
            case LinearTerm():
                found.linear.update({name: weight for name, weight in term.weights.items() if weight})
            case KernelTerm():
                found.kernels.append(term.kernels)
            case _:
                assert_never(term)
    return found


def class_macros(model: Model) -> list[str]:
    return [f"MODEL_CLASS_{slug}" for slug in slugs(model.classes)]


class DecisionCode:
    """Making one writes `definitions`, of which `model_decide` is the last."""

    def __init__(self, target: Target, conditions: Conditions, exact: ExactCode) -> None:
        self._model = model = target.model
        self._conditions, self._exact = conditions, exact
        self._kernels = KernelCode(target, conditions, exact)
        self._terms = [sorted_terms(model, expert) for expert in range(len(model.experts))]
        self._classes = class_macros(model) or ["0"]
        self._rises = not model.classes or model.rule.name == "highest"
        self._functions: Lines = []
        self._bar = Register("")
        self.may_decline = False

        boxes = ((expert, box) for expert, terms in enumerate(self._terms) for box in terms.boxes)
        shapes, trees = arrange(target, boxes)
        only_boxes = model.classes and not any(terms.linear or terms.kernels for terms in self._terms)
        whole = whole_scores(target, shapes, trees) if only_boxes else None
        self.layout = whole or digit_sums(shapes, trees)
        sums = SumCode(target, conditions, self.layout)
        adding = sums.statements(shapes, trees)
        deciding = self._compare_sums() if whole else self._hold_contest()
        body = [*exact.comparisons("model_compare_formulas"), *adding, *([""] if adding else []), *deciding]
        outputs = "" if model.classes else ", double *score, double *error"
        head = f"static int32_t model_decide(const model_real inputs[]{outputs})"
        purpose = self._purpose(self.layout) if whole else "The answer for an input that has passed the guard."
        self.definitions = [*sums.definitions(), *self._kernels.definitions, *self._functions]
        self.definitions += function(purpose, head, body)

    def _purpose(self, layout: Layout) -> str:
        less = ", less the cut-off" if self._model.cutoff else ""
        unit = f"1/{2**layout.unit_bits}" if layout.unit_bits <= 20 else f"2^-{layout.unit_bits}"
        units = f", in units of {unit}" if layout.unit_bits else ""
        return f"The class of an input that has passed the guard. Each of the sums is a score{less}{units}."

    def _in_order(self) -> list[tuple[int, str]]:
        """Each expert with its class."""
        by_class = zip(self._classes, self._model.experts_by_class, strict=True)
        return [(expert, macro) for macro, experts in by_class for expert in experts]

    def _without_scores(self) -> str:
        """The class of an input for which no score passes the bar."""
        return self._classes[-1 if self._rises and not self._model.strict else 0]

    def _compare_sums(self) -> Lines:
        passes, experts = ">" if self._model.strict else ">=", self._in_order()
        if not (self._rises and experts):
            lines = [f"int32_t result = {self._without_scores()};"]
            for expert, macro in experts:
                lines += block(f"if (sums[{expert}] {passes} 0)", [f"result = {macro};"])
            return [*lines, "return result;"]
        (first, macro), *rest = experts
        lines = [f"int32_t result = {macro};"]
        lines += [f"int{self.layout.bits}_t best = sums[{first}];"] if rest else [f"(void)sums[{first}];"]
        for expert, macro in rest:
            raising = [] if expert == rest[-1][0] else [f"best = sums[{expert}];"]
            lines += block(f"if (sums[{expert}] {passes} best)", [f"result = {macro};", *raising])
        return [*lines, "return result;"]

    def _hold_contest(self) -> Lines:
        calls: Lines = []
        for expert, macro in self._in_order():
            required = (name for kernels in self._terms[expert].kernels for name in kernels.inputs)
            takes_part = self._conditions.predicate(all_of(dict.fromkeys(map(self._kernels.has_value, required))))
            calls += guarded(takes_part, [self._expert(expert, macro)]) if takes_part else []
        flags = f"{self._without_scores()}, {str(self._rises).lower()}, {str(self._model.strict).lower()}"
        outcome = (
            "model_contest_winner(&contest)" if self._model.classes else "model_contest_score(&contest, score, error)"
        )
        start = ["model_contest contest;", f"model_contest_start(&contest, {flags});"]
        return [*self._kernels.numbers(), *start, *calls, f"return {outcome};"]

    def _expert(self, expert: int, macro: str) -> str:
        """Write the function that enters an expert's score in the contest, and give its call."""
        exact, lines = self._exact, list[str]()
        low = high = self._rational_part(lines, expert)
        for kernels in self._terms[expert].kernels:
            low, high = self._kernels.add(lines, low, kernels)
        self.may_decline |= low.address != high.address
        lines.append(f"model_contest_enter(contest, {macro}, {low.address}, {high.address});")
        if self._rises:
            self._bar = exact.result("max", self._bar, low)
        else:
            exact.compared(self._bar, low)

        code, name = without_comments("\n".join(lines)), f"model_expert_{expert + 1}"
        arrays = {"inputs": "model_real", "sums": "int32_t", "numbers": "model_range"}
        used = [array for array in arrays if f"{array}[" in code or f"({array}," in code]
        parameters = "".join(f"const {arrays[array]} {array}[], " for array in used)
        head = f"static void {name}({parameters}model_contest *contest)"
        body = declarations(lines, "low", "high", "term", "factor", "rest") + lines
        self._functions += function(f"Enter {expert_name(self._model, expert)} in the contest.", head, body)
        return f"{name}({', '.join([*used, '&contest'])});"

    def _rational_part(self, lines: Lines, expert: int) -> Register:
        """Put the intercept, the boxes and the linear terms in `low`, less the cut-off."""
        model, exact = self._model, self._exact
        score = exact.set_constant(lines, "&low", model.experts[expert].intercept)
        products = [(-1.0, double_constant(model.cutoff), digits_of(model.cutoff))] if model.cutoff else []
        for place, column in enumerate(self.layout.columns):
            if column.expert == expert:
                unit = math.ldexp(1, column.shift - self.layout.unit_bits)
                products.append((unit, f"(double)sums[{place}]", Digits(0, 2**31)))
        for weight, value, digits in products:
            lines.append(f"model_add_product(&low, {double_constant(weight)}, {value});")
            score = self._with_multiple(score, weight, Register("", digits))
        for name, weight in self._terms[expert].linear.items():
            if isinstance(formula := model.formulas.get(name, name), str):
                term = Register("", exact.any_input)
                lines.append(f"model_add_product(&low, {double_constant(weight)}, {exact.input_as_double(formula)});")
            else:
                lines += comment(name)
                term = exact.load(lines, "&term", formula)
                lines.append(f"model_add_multiple(&low, {double_constant(weight)}, &term);")
            score = self._with_multiple(score, weight, term)
        return score

    def _with_multiple(self, score: Register, weight: float, term: Register) -> Register:
        return self._exact.result("+", score, self._exact.result("*", Register("", digits_of(weight)), term))
