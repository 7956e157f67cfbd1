"""The obligations that exported code must meet, one function for each.

The fixed entry points call `model_domain_line`, then `model_assumption_line` if that gave 0, and `model_decide` if both
did. So the first is run on every input, and the other two on those of the domain.
"""

import operator
from collections import defaultdict
from collections.abc import Iterator
from fractions import Fraction
from typing import NamedTuple

from verishape.code_checker import error_bounds
from verishape.code_checker.costs import Costs, costs_of
from verishape.code_checker.execution import Execution
from verishape.code_checker.fixed_routines import require_fixed_routines
from verishape.code_checker.formats import FORMATS
from verishape.code_checker.interface import entry_point, require_interface, require_stops
from verishape.code_checker.lemmas import Contest, Entry
from verishape.code_checker.logic import FALSE, TRUE, Atom, Condition, Edges, Logic, Number, Term, combined
from verishape.code_checker.meaning import Meaning, Score, Weights, add, allowed_values, assumptions, linear_form
from verishape.code_checker.source import CodeRejected, Source, own_names, read_source, require
from verishape.code_checker.values import Array, Pointer, Value, Variable, constant, converted, known
from verishape.model import Model
from verishape.spec import BoundSpec


class ProvedCode(NamedTuple):
    """What else is known of code that decides as its model does."""

    may_decline: bool  # whether any input can get MODEL_TOO_CLOSE
    uses_long_numbers: bool
    uses_exponential: bool
    costs: Costs


def prove_code(
    header: bytes, code: bytes, model: Model, bound: BoundSpec | None, *, name: str, input_type: str, unit_bits: int
) -> ProvedCode:
    """Prove that the code decides as the model does, with the spec's guard, or raise `CodeRejected`.

    `unit_bits` is a hint, which need not be trusted: that whole scores are in units of 2**-unit_bits.
    """
    source = read_source(header, code, name)
    require_interface(source, model, input_type)
    require_stops(source, input_type)
    require_fixed_routines(source, input_type)
    proof = _Proof(source, model, bound, input_type, f"{name}.c", steps=100_000 + 50 * model.size + 5 * len(code))
    try:
        proof.require_domain()
        proof.require_assumptions()
        may_decline = proof.require_decision(2**unit_bits)
        proof.require_constants()
        costs = costs_of(source, entry_point(model), input_type)
    except RecursionError:
        raise CodeRejected("the code is nested too deeply") from None
    return ProvedCode(may_decline, "model_big" in source.definitions, "model_decay" in source.definitions, costs)


class _Proof:
    def __init__(
        self, source: Source, model: Model, bound: BoundSpec | None, input_type: str, file: str, *, steps: int
    ) -> None:
        self._source, self._model, self._bound, self._file = source, model, bound, file
        format = FORMATS[input_type]
        self._allowed = allowed_values(model, bound, format)
        self._anywhere = Logic(format, [(-format.infinity, format.missing + 1)] * len(model.features))
        whole = [place for place, allowed in enumerate(self._allowed) if allowed.is_whole]
        self._logic = Logic(format, [allowed.edges for allowed in self._allowed], whole)
        self._meaning = Meaning(model, self._logic)
        self._unguarded, self._guarded = (Execution(source, logic, steps) for logic in (self._anywhere, self._logic))

    def require_domain(self) -> None:
        """The code names a line just if a feature is outside its domain, and then a line on such a feature."""
        logic, broken = self._anywhere, defaultdict(list)
        for condition, line in _clauses(self._result(self._unguarded, logic, "model_domain_line")):
            places = set(_features_of(condition))
            require(len(places) == 1, "a test of the domain must be of one feature")
            place = places.pop()
            require(line in (self._allowed[place].line, -1 - place), f"the guard reports the wrong line, {line}")
            broken[place].append(condition)
        for place, (feature, allowed) in enumerate(zip(self._model.features, self._allowed, strict=True)):
            passing, is_whole = (
                logic.negation(logic.any_of(broken[place])),
                logic.term("is_whole", logic.term("input", place)),
            )
            wholes, fractions = (self._edges(logic.supposing(passing, is_whole, value)) for value in (1, 0))
            if allowed.is_whole:
                finite_fractions = combined(
                    fractions, (1 - logic.format.infinity, logic.format.infinity), operator.and_
                )
                fits = logic.widened(wholes) == logic.widened(allowed.edges) and not finite_fractions
            else:
                fits = wholes == fractions == allowed.edges
            require(fits, f"the guard does not let through just the allowed values of {feature.name!r}")

    def require_assumptions(self) -> None:
        """In the domain, the code names a line just if an assumption is broken, and then the line of such a one."""
        is_called = "model_assumption_line" in own_names(self._source.definitions["model_broken_line"].text)
        clauses = set(_clauses(self._result(self._guarded, self._logic, "model_assumption_line") if is_called else 0))
        facts = assumptions(self._model, self._bound)
        due = {(self._logic.negation(self._meaning.predicate(fact)), line) for line, fact in facts}
        for _, line in clauses - due:
            raise CodeRejected(f"the guard's test for line {line} is not the spec's assumption")
        if all(condition != TRUE for condition, _ in clauses):
            for condition, line in due - clauses:
                require(condition == FALSE, f"the guard does not test the assumption on line {line}")

    def require_decision(self, scale: int) -> bool:
        """In the domain, the code gives the model's class or declines. The answer is whether it can decline."""
        model, execution = self._model, self._guarded
        outputs = [] if model.classes else [Pointer(execution.memory.declare("double")) for _ in range(2)]
        result = self._result(execution, self._logic, "model_decide", outputs)
        require(execution.lemmas.outputs == (outputs or None), "the score and its error are not written as promised")
        scores = [
            (label, self._meaning.score(e)) for label, experts in enumerate(model.experts_by_class) for e in experts
        ]
        rises = not model.classes or model.rule.name == "highest"
        first = len(model.classes) - 1 if model.classes and rises and not model.strict else 0  # if all scores are -inf
        if isinstance(result, Term) and result.op == ("winner" if model.classes else "score"):
            contest: Contest = result.args[0]
            require(contest[:3] == (first, rises, model.strict), "the decision rule is not the model's")
            return self._require_entries(contest, [entry for entry in scores if entry[1].condition != FALSE])
        is_model = bool(model.classes) and result == self._whole_decision(scores, first, rises, scale)
        require(is_model, "a shape, a weight or the decision rule is not the model's")
        return False

    def require_constants(self) -> None:
        """The premises of the lemmas."""
        macros, definitions = self._source.macros, self._source.definitions
        if "model_big" in definitions:
            limbs, needed = (
                known(constant(macros["MODEL_LIMBS"])),
                max(self._unguarded.lemmas.limbs, self._guarded.lemmas.limbs),
            )
            require(needed <= limbs <= 2**16, f"an exact number may need {needed:,} words, and has {limbs:,}")
        if "model_below" in definitions:
            error_bounds.require_widening(self._double(constant(macros["MODEL_WIDENING"])))
        if "model_decay" in definitions:
            require("MODEL_DECAY_ERROR" in macros, "the exponential has no error bound")
            series, powers = map(self._doubles, ("model_series", "model_powers"))
            error_bounds.require_decay_error(self._double(constant(macros["MODEL_DECAY_ERROR"])), series, powers)

    def _whole_decision(self, scores: list[tuple[int, Score]], first: int, rises: bool, scale: int) -> Number:
        """The class, from scores that are sums of boxes: that of the last to pass the bar."""
        logic, passes = self._logic, ">" if self._model.strict else ">="
        result: Number = first
        bar: Number | None = None if rises else 0
        for label, score in scores:
            weights = {key: weight * scale for key, weight in score.rational.items() if not isinstance(key, Term)}
            require(len(weights) == len(score.rational) and not score.kernels, "a linear term or a kernel is left out")
            are_whole = all(weight.denominator == 1 for key, weight in weights.items() if key not in (TRUE, FALSE))
            require(are_whole, "the weights are no whole numbers in the unit that the record states")
            total = logic.sum(weights)
            wins = TRUE if bar is None else logic.comparison(passes, total, bar)
            result = logic.choice(wins, label, result)
            bar = total if bar is None else logic.choice(wins, total, bar) if rises else bar
        return result

    def _require_entries(self, contest: Contest, scores: list[tuple[int, Score]]) -> bool:
        require(len(contest.entries) == len(scores), "the code has another number of experts than the model")
        for entry, (label, score) in zip(contest.entries, scores, strict=True):
            require(
                (entry.condition, entry.label) == (score.condition, label), "an expert's class or abstention is wrong"
            )
            for end, name in ((entry.low, "lower_bound"), (entry.high, "upper_bound")):
                is_due = _nonzero(linear_form(end)) == _nonzero(self._end(entry, score, name))
                require(is_due, "a shape, a weight, a formula or a kernel is not the model's")
        return any(entry.low != entry.high for entry in contest.entries)

    def _end(self, entry: Entry, score: Score, name: str) -> Weights:
        """The score itself, if the entry claims to be exact, and else one of its bounds."""
        weights = dict(score.rational)
        for kernels in score.kernels:
            if entry.low == entry.high:
                add(weights, self._meaning.exact_kernel_sum(kernels))
            else:
                add(weights, self._logic.term(name, self._meaning.kernel_sum(kernels)))
        return weights

    def _result(self, execution: Execution, logic: Logic, name: str, outputs: list[Pointer] | None = None) -> Number:
        """What a function returns for the unknown input."""
        type = logic.format.name
        values = (Value(type, logic.term("input", place)) for place in range(len(self._model.features)))
        inputs = Array(type, [execution.memory.declare(type, is_constant=True, value=value) for value in values])
        execution.line = self._source.definitions[name].line
        try:
            value = execution.call(name, [inputs, *(outputs or ())])
            require(value is not None, f"{name} returns nothing")
            return converted(value or constant("0"), "int32_t").content
        except CodeRejected as error:
            raise CodeRejected(f"{self._file}:{execution.line}: {error}") from None

    def _edges(self, condition: Condition) -> Edges:
        """The set that a condition on one feature stands for."""
        if isinstance(condition, Atom):
            return condition.edges
        require(condition in (TRUE, FALSE), "a test of the domain is not understood")
        return (-self._logic.format.infinity, self._logic.format.missing + 1) if condition == TRUE else ()

    def _doubles(self, name: str) -> list[Fraction]:
        table = self._guarded.table(name)
        if not isinstance(table, Array) or table.type != "double":
            raise CodeRejected(f"{name} must be an array of doubles")
        return [self._double(self._guarded.memory.read(each)) for each in table.elements if isinstance(each, Variable)]

    @staticmethod
    def _double(value: Value) -> Fraction:
        require(value.type == "double", "a constant of the error bounds is no double")
        return value.content


def _clauses(line: Number) -> Iterator[tuple[Condition, int]]:
    """The conditions under which a guard's function gives a line, each with that line. Where none holds it gives 0."""
    while isinstance(line, Term) and line.op == "choice" and isinstance(line.args[1], int) and line.args[1]:
        condition, number, line = line.args
        yield condition, number
    require(isinstance(line, int), "the guard's result is not understood")
    if isinstance(line, int) and line:
        yield TRUE, line


def _features_of(condition: Condition) -> Iterator[int]:
    if not isinstance(condition, Atom):
        yield from (place for part in condition.parts for place in _features_of(part))
        return
    term = condition.term.args[0] if condition.term.op == "is_whole" else condition.term
    require(term.op == "input", "a test of the domain is not understood")
    yield term.args[0]


def _nonzero(weights: Weights) -> Weights:
    return {key: weight for key, weight in weights.items() if isinstance(key, Term) or (weight and key != FALSE)}
