"""What each fixed routine does, provided that its premises hold. docs/explanation/exported-code.md gives the arguments.

An exact number is a fraction of long numbers. Its routines are exact if those fit in MODEL_LIMBS words, so each number
carries a bound on its digits, and `limbs` is the most that any call needs. A range always holds the real number that
its term stands for, if the constants pass `error_bounds`.
"""

import math
from fractions import Fraction
from typing import Any, NamedTuple

from verishape.code_checker.formats import FORMATS, Format
from verishape.code_checker.logic import BELOW, FALSE, TRUE, UNORDERED, Condition, Logic, Number, Term
from verishape.code_checker.memory import Memory
from verishape.code_checker.source import CodeRejected, require
from verishape.code_checker.values import Place, Pointer, Value, Variable, known

OPERATIONS = {"add": "+", "subtract": "-", "multiply": "*", "divide": "/", "minimum": "min", "maximum": "max"}


class Extent(NamedTuple):
    """A long number is a multiple of 1 / `fineness`, a power of two, and no larger in size than `size`."""

    fineness: int = 1
    size: int = 1

    @property
    def words(self) -> int:
        """How many words of 32 bits lie from its lowest digit to its highest, with the point between two of them."""
        return sum(math.ceil(bits / 32) for bits in (self.fineness.bit_length() - 1, self.size.bit_length()))


class Exact(NamedTuple):
    number: Number
    numerator: Extent = Extent()
    denominator: Extent = Extent()


class Entry(NamedTuple):
    """A score of the class `label` that takes part where `condition` holds, and lies from `low` to `high`."""

    condition: Condition
    label: int
    low: Number
    high: Number


class Contest(NamedTuple):
    """Its outcome is the label of the last entry to pass the bar, or `first`, or else MODEL_TOO_CLOSE."""

    first: int
    rises: bool  # whether the bar is the highest score so far, and not 0
    strict: bool
    entries: tuple[Entry, ...] = ()
    bar: Exact = Exact(0)  # only its extents count


class Lemmas:
    def __init__(self, logic: Logic, memory: Memory) -> None:
        self._logic, self._memory = logic, memory
        self.limbs = 3  # for a double's 53 digits, wherever they lie
        self.outputs: list[Pointer] | None = None  # where a regressor's score and error were written

    def apply(self, name: str, places: list[Place]) -> Value | None:
        """The routine's result. Its arguments have the types that its own text declares."""
        logic, routine = self._logic, name.removeprefix("model_")
        arguments: list[Any] = [self._memory.read(each) if isinstance(each, Variable) else each for each in places]
        match routine, arguments:
            case "is_infinite", [Value(content=Term(op="input") as feature)]:
                infinity = logic.format.infinity
                return Value("bool", logic.input_in(feature, (-infinity, 1 - infinity, infinity, infinity + 1)))
            case "is_whole", [Value(content=Term(op="input") as feature)]:
                return Value("bool", logic.atom(logic.term("is_whole", feature), (1, 2)))
            case "key" | "low_key", [Value(content=Term(op="input") as feature)]:
                bits = 32 if logic.format.name == "float" else 64
                most = 2 ** (bits - 1) - 1
                return Value(f"int{bits}_t", logic.term("key", feature, routine == "low_key"), -most, most)
            case "exact_order", [left, right]:
                first, second = self._read(left), self._read(right)
                self._cross(first, second)
                return Value("int32_t", logic.order(first.number, second.number), BELOW, UNORDERED)
            case "contest_winner", [contest]:
                return Value("int32_t", logic.term("winner", self._read(contest)), -(2**31), 2**31 - 1)
            case "contest_score", [contest, *outputs] if self.outputs is None:
                self.outputs = outputs
                return Value("int32_t", logic.term("score", self._read(contest)), -3, 0)
            case "contest_enter", [contest, label, low, high]:
                self._enter(contest, known(label), self._read(low), self._read(high))
            case "add_kernels", [low, high, kernels] if low != high:
                score, enclosed = self._read(low), self._read(kernels)
                for pointer, end in ((low, "lower_bound"), (high, "upper_bound")):
                    bound = Exact(logic.term(end, enclosed), _extent_of_type(FORMATS["double"]))
                    self._write(pointer, self._operation("+", score, bound))
            case _, [Pointer() as target, *rest]:
                self._write(target, self._replacement(routine, target, rest))
            case _:
                raise CodeRejected(f"this call of {name} is not understood")
        return None

    def _replacement(self, routine: str, target: Pointer, arguments: list[Any]) -> Any:
        """The new content of the variable that a routine's first argument points to."""
        logic = self._logic
        match routine.split("_", 1), arguments:
            case ["exact", "set"], [Value(content=number)]:
                return Exact(number, self._extent(number))
            case ["exact", name], [other] if name in OPERATIONS and (other != target or name == "multiply"):
                return self._operation(OPERATIONS[name], self._read(target), self._read(other))
            case ["exact", "absolute"], []:
                return self._read(target)._replace(number=logic.absolute(self._read(target).number))
            case ["exact", "or_zero"], []:
                return self._read(target)._replace(number=logic.or_zero(self._read(target).number))
            case ["contest", "start"], [first, rises, strict] if {rises.content, strict.content} <= {TRUE, FALSE}:
                return Contest(known(first), rises.content == TRUE, strict.content == TRUE)
            case ["range", "set"], [Value(content=number)]:
                return number
            case ["range", "around"], [number]:
                return self._read(number).number
            case ["range", "add"], [Value(content=Fraction() as weight), term] if weight:
                return logic.term("add_multiple", self._read(target), weight, self._read(term))
            case ["range", "tanh"], []:
                return logic.term("tanh", self._read(target))
            case ["add", "square"], [Value(content=Fraction() as gamma), number, Value(content=centre)] if gamma > 0:
                return logic.term("add_square", self._read(target), gamma, self._read(number), centre)
            case ["add", "gaussian" | "triweight" as type], [Value(content=Fraction() as weight), q] if weight:
                return logic.term("add_multiple", self._read(target), weight, logic.term(type, self._read(q)))
        raise CodeRejected(f"this call of model_{routine} is not understood")

    def _enter(self, pointer: Pointer, label: int, low: Exact, high: Exact) -> None:
        """This is the one routine that may be called under a condition on what it changes."""
        contest, condition = self._read(pointer), self._memory.condition_of_write(pointer.target)
        bar = contest.bar
        for end in (low, high):
            self._cross(end, contest.bar)
            bar = _either(bar, end) if contest.rises else bar
        entries = (*contest.entries, Entry(condition, label, low.number, high.number))
        pointer.target.value = Value("model_contest", contest._replace(entries=entries, bar=bar))

    def _operation(self, op: str, left: Exact, right: Exact) -> Exact:
        number = self._logic.operation(op, left.number, right.number)
        if op in ("*", "/"):
            upper, lower = (right.numerator, right.denominator) if op == "*" else (right.denominator, right.numerator)
            return Exact(number, self._product(left.numerator, upper), self._product(left.denominator, lower))
        first, second = self._cross(left, right)
        if op in ("min", "max"):
            return _either(left, right)._replace(number=number)
        total = Extent(max(first.fineness, second.fineness), first.size + second.size)
        return Exact(number, total, self._product(left.denominator, right.denominator))

    def _cross(self, left: Exact, right: Exact) -> tuple[Extent, Extent]:
        """Each numerator times the other's denominator. Adding these takes one word more than both cover."""
        first, second = (
            self._product(left.numerator, right.denominator),
            self._product(right.numerator, left.denominator),
        )
        self.limbs = max(self.limbs, _covering(first, second).words + 1)
        return first, second

    def _product(self, first: Extent, second: Extent) -> Extent:
        self.limbs = max(self.limbs, first.words + second.words)
        require(self.limbs <= 2**16, "an exact number grows too long")
        return Extent(first.fineness * second.fineness, first.size * second.size)

    def _extent(self, number: Number) -> Extent:
        """The extent of a value of the type `double`."""
        if not isinstance(number, Term):
            return Extent(Fraction(number).denominator, max(1, math.ceil(abs(Fraction(number)))))
        if number.op == "choice":
            return _covering(*map(self._extent, number.args[1:]))
        return Extent(1, 2**31) if number.op == "sum" else _extent_of_type(self._logic.format)

    def _read(self, pointer: Pointer) -> Any:
        return self._memory.read(pointer.target).content

    def _write(self, pointer: Pointer, content: Any) -> None:
        self._memory.write(pointer.target, Value(pointer.target.type, content))


def _extent_of_type(format: Format) -> Extent:
    return Extent(format.value(1).denominator, int(format.value(format.infinity - 1)))


def _covering(first: Extent, second: Extent) -> Extent:
    return Extent(max(first.fineness, second.fineness), max(first.size, second.size))


def _either(first: Exact, second: Exact) -> Exact:
    return Exact(0, _covering(first.numerator, second.numerator), _covering(first.denominator, second.denominator))
