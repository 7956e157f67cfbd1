"""The variables of running code, and the conditions under which it is running.

Both branches of an `if` are run, one after the other, on the same variables. That is right because each write takes
effect only under the conditions of its branch: `x += 3` there adds 3 *if they hold*.
"""

from collections.abc import Iterator
from contextlib import contextmanager
from itertools import count

from verishape.code_checker.logic import TRUE, Condition, Logic, weights_of
from verishape.code_checker.source import CodeRejected, require
from verishape.code_checker.values import WHOLE_TYPES, Value, Variable, converted

Bounds = dict[Variable, tuple[int, int]]


class Memory:
    def __init__(self, logic: Logic) -> None:
        self._logic, self._ages = logic, count()
        self._tests: list[Condition] = []  # of each branch that the code is in
        self._paths: list[Condition] = [TRUE]  # the first so many of those, together
        self._earlier_bounds: list[Bounds] = []  # for each of those branches, from before it wrote a whole number
        self._oldest_writable = 0

    def declare(self, type: str, *, is_constant: bool = False, value: Value | None = None) -> Variable:
        initial = None if value is None else converted(value, type)
        return Variable(type, len(self._tests), next(self._ages), is_constant, initial)

    def read(self, variable: Variable) -> Value:
        if variable.value is None:
            raise CodeRejected("a variable is read before it is set")
        if variable.added:
            weights = weights_of(variable.value.content)
            if weights is None:
                raise CodeRejected("only a sum of fixed numbers may be added to")
            for condition, amount in variable.added.items():
                weights[condition] = weights.get(condition, 0) + amount
            variable.value, variable.added = variable.value._replace(content=self._logic.sum(weights)), {}
        return variable.value

    def write(self, variable: Variable, value: Value) -> None:
        value, condition = converted(value, variable.type), self.condition_of_write(variable)
        if condition != TRUE:
            require(variable.type in WHOLE_TYPES, f"a {variable.type} may not be set under a condition")
            value = value._replace(content=self._logic.choice(condition, value.content, self.read(variable).content))
        self._set(variable, value)
        variable.added = {}

    def add(self, variable: Variable, amount: Value) -> None:
        before, condition = variable.value, self.condition_of_write(variable)
        if before is None or variable.type not in WHOLE_TYPES:
            raise CodeRejected("only a whole number that is set may be added to")
        if amount.type not in WHOLE_TYPES or (weights := weights_of(amount.content)) is None:
            raise CodeRejected("only a sum of fixed whole numbers may be added")
        after = before._replace(low=before.low + amount.low, high=before.high + amount.high)
        self._set(variable, converted(after, variable.type))
        for own, weight in weights.items():
            both = condition if own == TRUE else own if condition == TRUE else self._logic.all_of([condition, own])
            variable.added[both] = variable.added.get(both, 0) + int(weight)

    def condition_of_write(self, variable: Variable) -> Condition:
        """Where a write takes effect, given that the variable exists."""
        require(not variable.is_constant, "a constant is written to")
        require(variable.age >= self._oldest_writable, "a function that gives a value may not change its arguments")
        return self._logic.all_of(self._tests[variable.depth :]) if variable.depth else self._paths[-1]

    @contextmanager
    def without_side_effects(self) -> Iterator[None]:
        """Only variables that are declared within this may be written. So no order of evaluation matters."""
        before, self._oldest_writable = self._oldest_writable, next(self._ages)
        yield
        self._oldest_writable = before

    def enter_branch(self, test: Condition) -> None:
        self._tests.append(test)
        self._paths.append(self._logic.all_of([self._paths[-1], test]))
        self._earlier_bounds.append({})

    def leave_branch(self) -> Bounds:
        """The bounds at the end of the branch, of all that it wrote. The variables get their earlier bounds back."""
        self._tests.pop()
        self._paths.pop()
        reached: Bounds = {}
        for variable, (low, high) in self._earlier_bounds.pop().items():
            assert variable.value is not None
            reached[variable] = variable.value.low, variable.value.high
            variable.value = variable.value._replace(low=low, high=high)
        return reached

    def join(self, first: Bounds, second: Bounds) -> None:
        """After both branches of an `if`, give each variable bounds that hold whichever was taken."""
        for variable in first.keys() | second.keys():
            assert variable.value is not None
            unchanged = variable.value.low, variable.value.high
            ends = (*first.get(variable, unchanged), *second.get(variable, unchanged))
            self._set(variable, variable.value._replace(low=min(ends), high=max(ends)))

    def _set(self, variable: Variable, value: Value) -> None:
        if variable.value is not None and variable.depth < len(self._tests):
            self._earlier_bounds[-1].setdefault(variable, (variable.value.low, variable.value.high))
        variable.value = value
