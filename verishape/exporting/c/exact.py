"""Code for exact arithmetic, and the room that its numbers need.

A number is a fraction of two long binary numbers, held in arrays of a fixed length. That length is worked out here from
the most digits that any input of the type could give rise to, so the code never rounds and never runs out of room.
"""

import math
from fractions import Fraction
from typing import NamedTuple, assert_never

import numpy as np

from verishape.exporting.c.text import Lines, comment, double_constant, function, slugs
from verishape.exporting.target import Target
from verishape.expressions.formulas import Absolute, Formula, Operation
from verishape.numeric.doubles import LARGEST

LIMB = 32  # bits
CHUNK = 2**52  # a constant that is no double is built up in steps of this size
_ROUTINES = {"+": "add", "-": "subtract", "*": "multiply", "/": "divide", "min": "minimum", "max": "maximum"}


class Digits(NamedTuple):
    """What is known of a long number: it has at most `after` binary digits after the point, and is at most `size`."""

    after: int = 0
    size: int = 1

    @property
    def limbs(self) -> int:
        return math.ceil(self.after / LIMB) + math.ceil(self.size.bit_length() / LIMB)

    def either(self, other: "Digits") -> "Digits":
        return Digits(max(self.after, other.after), max(self.size, other.size))


class Register(NamedTuple):
    """An exact number in the code."""

    address: str
    numerator: Digits = Digits()
    denominator: Digits = Digits()


def digits_of(*values: float) -> Digits:
    after = max(value.as_integer_ratio()[1] for value in values).bit_length() - 1
    return Digits(after, max(1, *(math.ceil(abs(value)) for value in values)))


ANY_DOUBLE = digits_of(math.ulp(0.0), LARGEST)


class ExactCode:
    """Collects the functions for formulas. A method that takes `lines` appends statements to them."""

    def __init__(self, target: Target) -> None:
        model = target.model
        self.limbs = 3  # the most that any operation so far needs
        self.definitions: Lines = []
        self.input_macros = {
            name: f"MODEL_IN_{slug}" for name, slug in zip(model.positions, slugs(model.positions), strict=True)
        }
        self.any_input = digits_of(float(np.finfo(target.dtype).smallest_subnormal), target.largest)
        self._cast = "(double)" if target.input_type == "float" else ""
        texts = {derived.name: derived.formula for derived in model.derived}
        self._words = {formula: f"{name} = {texts[name]}" for name, formula in model.formulas.items()}
        self._names = {formula: name for name, formula in model.formulas.items()}
        self._functions: dict[Formula, tuple[str, Register]] = {}
        self._orders: dict[tuple[Formula, Formula], int] = {}

    def input(self, name: str) -> str:
        return f"inputs[{self.input_macros[name]}]"

    def input_as_double(self, name: str) -> str:
        return self._cast + self.input(name)

    def order(self, left: Formula, right: Formula) -> str:
        """The variable that holds how two formulas compare. `comparisons` gives the code that sets it."""
        return f"orders[{self._orders.setdefault((left, right), len(self._orders))}]"

    def comparisons(self, name: str) -> Lines:
        """Statements that declare `orders`, and set those asked for since the last call, in a function of this name."""
        by_left: dict[Formula, dict[Formula, int]] = {}
        for (left, right), place in self._orders.items():
            by_left.setdefault(left, {})[right] = place
        count, self._orders = len(self._orders), {}
        lines: Lines = []
        for left, places in by_left.items():
            lines += comment(self._names[left]) if left in self._names else []
            value = self.load(lines, "&value", left)
            for right, place in places.items():
                if right == left:
                    other, call = value, "model_exact_order(&value, &value)"
                elif isinstance(right, Fraction) and _is_double(right):
                    other = Register("", digits_of(float(right)))
                    call = f"model_order_to(&value, {double_constant(float(right))})"
                else:
                    other, call = self.load(lines, "&other", right), "model_exact_order(&value, &other)"
                self.compared(value, other)
                lines.append(f"orders[{place}] = {call};")
        if not count:
            return []
        head = f"static void {name}(const model_real inputs[], int32_t orders[])"
        self.definitions += function(
            "How formulas compare, exactly.", head, declarations(lines, "value", "other") + lines
        )
        return [f"int32_t orders[{count}];", f"{name}(inputs, orders);"]

    def load(self, lines: Lines, address: str, formula: Formula) -> Register:
        """Put a formula's value at an address."""
        if isinstance(formula, str) or (isinstance(formula, Fraction) and _is_double(formula)):
            return self._compute(lines, [address], formula)
        if formula not in self._functions:
            body: Lines = []
            name, addresses = f"model_formula_{len(self._functions) + 1}", ["value"]
            self._functions[formula] = name, self._compute(body, addresses, formula)
            parts = [f"model_exact parts[{len(addresses) - 1}];"] if addresses[1:] else []
            head = f"static void {name}(const model_real inputs[], model_exact *value)"
            self.definitions += function(self._words.get(formula, ""), head, parts + body)
        name, value = self._functions[formula]
        lines.append(f"{name}(inputs, {address});")
        return value._replace(address=address)

    def set(self, lines: Lines, address: str, value: str, digits: Digits) -> Register:
        """Put the value of an expression of the type `double` at an address."""
        lines.append(f"model_exact_set({address}, {value});")
        return Register(address, digits)

    def set_constant(self, lines: Lines, address: str, value: float) -> Register:
        return self.set(lines, address, double_constant(value), digits_of(value))

    def apply(self, lines: Lines, op: str, left: Register, right: Register) -> Register:
        """Replace the left number with the result of an operation on both."""
        lines.append(f"model_exact_{_ROUTINES[op]}({left.address}, {right.address});")
        return self.result(op, left, right)

    def result(self, op: str, left: Register, right: Register) -> Register:
        """The left number after an operation. This also makes room for the operation's own steps."""
        if op in ("min", "max"):
            self.compared(left, right)
            return Register(
                left.address, left.numerator.either(right.numerator), left.denominator.either(right.denominator)
            )
        if op == "/":
            op, right = "*", Register("", right.denominator, right.numerator)
        denominator = self._product(left.denominator, right.denominator)
        if op == "*":
            return Register(left.address, self._product(left.numerator, right.numerator), denominator)
        first, second = self.compared(left, right)
        return Register(left.address, Digits(max(first.after, second.after), first.size + second.size), denominator)

    def compared(self, left: Register, right: Register) -> tuple[Digits, Digits]:
        """Make room to compare or add two numbers, and give their numerators over a common denominator."""
        first, second = (
            self._product(left.numerator, right.denominator),
            self._product(right.numerator, left.denominator),
        )
        self.limbs = max(self.limbs, first.either(second).limbs + 1)
        return first, second

    def _product(self, first: Digits, second: Digits) -> Digits:
        self.limbs = max(self.limbs, first.limbs + second.limbs)
        return Digits(first.after + second.after, first.size * second.size)

    def _compute(self, lines: Lines, addresses: list[str], formula: Formula, level: int = 0) -> Register:
        """Work a formula out at one of the addresses. Its parts take later ones, which are added as needed."""
        if level == len(addresses):
            addresses.append(f"&parts[{level - 1}]")
        address = addresses[level]
        match formula:
            case str():
                return self.set(lines, address, self.input_as_double(formula), self.any_input)
            case Fraction() if _is_double(formula):
                return self.set_constant(lines, address, float(formula))
            case Fraction():
                quotient = Operation("/", _in_chunks(formula.numerator), _in_chunks(formula.denominator))
                return self._compute(lines, addresses, quotient, level)
            case Absolute(part):
                value = self._compute(lines, addresses, part, level)
                lines.append(f"model_exact_absolute({address});")
                return value
            case Operation(op, left, right):
                first = self._compute(lines, addresses, left, level)
                return self.apply(lines, op, first, self._compute(lines, addresses, right, level + 1))
            case _:
                assert_never(formula)


def declarations(lines: Lines, *names: str, of: str = "model_exact") -> Lines:
    """Declarations for those of the variables whose address the statements take."""
    return [f"{of} {name};" for name in names if any(f"&{name}" in line for line in lines if line.endswith(";"))]


def _is_double(value: Fraction) -> bool:
    return abs(value) <= LARGEST and float(value) == value


def _in_chunks(whole: int) -> Formula:
    """A whole number of any length, as arithmetic on doubles."""
    if _is_double(Fraction(whole)):
        return Fraction(whole)
    upper, lower = divmod(whole, CHUNK)
    return Operation("+", Operation("*", _in_chunks(upper), Fraction(CHUNK)), Fraction(lower))
