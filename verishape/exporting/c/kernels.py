"""Code for a sum of kernels: between two doubles or, for a few triweights on rational numbers, exactly."""

from fractions import Fraction

from verishape.exporting.c.conditions import Conditions
from verishape.exporting.c.exact import ANY_DOUBLE, Digits, ExactCode, Register, declarations, digits_of
from verishape.exporting.c.text import Lines, comment, double_constant, function, loop, table
from verishape.exporting.target import Target
from verishape.expressions.formulas import Operation, parts_of
from verishape.expressions.predicates import TRUE, Holds, Not, Predicate, all_of, has_no_value
from verishape.model.parts import Kernels

MAX_EXACT_CENTRES = 100  # an exact triweight takes some twenty times as long as a rounded one


class KernelCode:
    """Writes for an expert's function, which has its exact score so far in `low`."""

    def __init__(self, target: Target, conditions: Conditions, exact: ExactCode) -> None:
        self._model, self._conditions, self._exact = target.model, conditions, exact
        self._derived = {derived.name: derived for derived in target.model.derived}
        self._places: dict[str, int] = {}  # in `numbers`
        self._filling: Lines = []
        self._table_count = 0
        self.definitions: Lines = []

    def has_value(self, name: str) -> Predicate:
        """That an input of kernels is not missing."""
        derived = self._derived.get(name)
        if derived and derived.tanh:
            return all_of(dict.fromkeys(map(self.has_value, derived.tanh.weights)))
        return TRUE if derived and derived.indicator else Not(has_no_value(self._model.formulas.get(name, name)))

    def add(self, lines: Lines, score: Register, kernels: Kernels) -> tuple[Register, Register]:
        """Add kernels to a score, and give the ends of the range in which it then lies."""
        axes = [axis for axis, gamma in enumerate(kernels.gamma) if gamma]
        rows = [
            [*(centre[axis] for axis in axes), weight]
            for centre, weight in zip(kernels.centers, kernels.weights, strict=True)
            if weight
        ]
        if not rows:
            return score, score
        self._table_count += 1
        name, inputs = (
            f"model_centres_{self._table_count}",
            [(kernels.inputs[axis], kernels.gamma[axis]) for axis in axes],
        )
        purpose = f"For each kernel: {''.join(f'{each}, ' for each, _ in inputs)}its weight."
        self.definitions += table(purpose, "double", name, [list(map(double_constant, row)) for row in rows])
        is_rational = kernels.type == "triweight" and all(self._is_polynomial(each) for each, _ in inputs)
        if not axes or (is_rational and len(rows) <= MAX_EXACT_CENTRES):
            score = self._add_exactly(lines, score, name, inputs, rows)
            return score, score
        body = ["model_range q;", "model_range_set(&q, 0.0);"]
        for axis, (each, gamma) in enumerate(inputs):
            body.append(f"model_add_square(&q, {double_constant(gamma)}, {self._number(each)}, {name}[i][{axis}]);")
        body.append(f"model_add_{kernels.type}(&kernels, {name}[i][{len(inputs)}], &q);")
        lines += ["model_range kernels;", "model_range_set(&kernels, 0.0);", *loop(len(rows), body)]
        lines.append("model_add_kernels(&low, &high, &kernels);")
        score = self._exact.result("+", score, Register("", ANY_DOUBLE))
        return score, score._replace(address="&high")

    def numbers(self) -> Lines:
        """Statements that declare `numbers`, the ranges of the kernels' inputs, and work them out."""
        if not self._places:
            return []
        head = "static void model_kernel_inputs(const model_real inputs[], model_range numbers[])"
        self.definitions += function(
            "What the kernels read.", head, declarations(self._filling, "value") + self._filling
        )
        return [f"model_range numbers[{len(self._places)}];", "model_kernel_inputs(inputs, numbers);"]

    def _is_polynomial(self, name: str) -> bool:
        """Sums of quotients are left out, as their denominators would multiply up."""
        derived, formula = self._derived.get(name), self._model.formulas.get(name, name)
        divides = any(isinstance(part, Operation) and part.op == "/" for part in parts_of(formula))
        has_fraction = any(
            isinstance(part, Fraction) and part.denominator.bit_count() > 1 for part in parts_of(formula)
        )
        return not (derived and derived.tanh) and not divides and not has_fraction

    def _add_exactly(
        self, lines: Lines, score: Register, name: str, inputs: list[tuple[str, float]], rows: list[list[float]]
    ) -> Register:
        """Each centre adds weight * max(1 - q, 0)**3."""
        exact, body = self._exact, list[str]()

        def from_table(place: int) -> Register:
            return exact.set(body, "&factor", f"{name}[i][{place}]", digits_of(*(row[place] for row in rows)))

        rest = exact.set_constant(body, "&rest", 1.0)
        for axis, (each, gamma) in enumerate(inputs):
            if (flag := self._indicator(each)) is None:
                value = exact.load(body, "&term", self._model.formulas.get(each, each))
            else:
                value = exact.set(body, "&term", flag, Digits())
            offset = exact.apply(body, "-", value, from_table(axis))
            square = exact.apply(body, "*", offset, offset)
            rest = exact.apply(
                body, "-", rest, exact.apply(body, "*", square, exact.set_constant(body, "&factor", gamma))
            )
        rest = exact.apply(body, "max", rest, exact.set_constant(body, "&factor", 0.0))
        height = from_table(len(inputs))
        for _ in range(3):
            height = exact.apply(body, "*", height, rest)
        score = exact.apply(body, "+", score, height)
        for _ in rows[1:]:
            score = exact.result("+", score, height)
        lines += loop(len(rows), body)
        return score

    def _indicator(self, name: str) -> str | None:
        """An indicator as a double, or None if this is none."""
        if name not in self._derived or (indicator := self._derived[name].indicator) is None:
            return None
        test = self._conditions.predicate(Holds(indicator.feature, indicator))
        return double_constant(test) if isinstance(test, bool) else f"({test}) ? 1.0 : 0.0"

    def _number(self, name: str) -> str:
        """The address of the range of a feature or a derived feature. It is worked out after all that it needs."""
        if name in self._places:
            return f"&numbers[{self._places[name]}]"
        tanh = self._derived[name].tanh if name in self._derived else None
        terms = [(weight, self._number(each)) for each, weight in (tanh.weights if tanh else {}).items() if weight]
        self._places[name] = len(self._places)
        address, lines = self._number(name), self._filling
        formula = self._model.formulas.get(name, name)
        lines += comment(name) if name in self._derived else []
        if tanh:
            lines.append(f"model_range_set({address}, {double_constant(tanh.bias)});")
            lines += [f"model_range_add({address}, {double_constant(weight)}, {term});" for weight, term in terms]
            lines.append(f"model_range_tanh({address});")
        elif (flag := self._indicator(name)) is not None:
            lines.append(f"model_range_set({address}, {flag});")
        elif isinstance(formula, str):
            lines.append(f"model_range_set({address}, {self._exact.input_as_double(formula)});")
        else:
            self._exact.load(lines, "&value", formula)
            lines.append(f"model_range_around({address}, &value);")
        return address
