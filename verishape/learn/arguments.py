"""What an estimator's arguments may be, and the error for one that is something else."""

import math
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from numbers import Integral, Real
from typing import Any

import numpy as np

from verishape.errors import InputError


@dataclass(frozen=True)
class Choice:
    """A set of values, with the words for it. `a | b` is their union."""

    words: str
    holds: Callable[[Any], bool]

    def __or__(self, other: "Choice") -> "Choice":
        return Choice(f"{self.words}, or {other.words}", lambda value: self.holds(value) or other.holds(value))


def instance_of(kinds: Any, words: str) -> Choice:
    return Choice(words, lambda value: isinstance(value, kinds))


def whole_number(least: int, most: float = math.inf) -> Choice:
    words = f"a whole number from {least} " + ("up" if most == math.inf else f"to {most:,}")
    return Choice(words, lambda value: isinstance(value, Integral) and least <= int(value) <= most)


def number(least: float, most: float) -> Choice:
    return Choice(f"a number from {least:g} to {most:g}", lambda x: isinstance(x, Real) and least <= float(x) <= most)


def one_of(*names: str) -> Choice:
    return Choice(" or ".join(map(repr, names)), lambda value: isinstance(value, str) and value in names)


NONE = instance_of(type(None), "None")
BOOLEAN = instance_of(bool | np.bool_, "True or False")
POSITIVE = Choice("a number above 0", lambda value: isinstance(value, Real) and 0 < float(value) < math.inf)
FORMULAS = one_of("auto", "none") | instance_of(Mapping, "{name: formula}")
SEED = whole_number(0, 2**32 - 1) | instance_of(np.random.RandomState, "a RandomState") | NONE


def check_arguments(estimator: object, choices: Mapping[str, Choice]) -> None:
    for name, choice in choices.items():
        if not choice.holds(value := getattr(estimator, name)):
            raise InputError(f"{name} must be {choice.words}, but is {value!r}.")
