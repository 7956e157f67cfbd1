"""A condition on one feature: what it means for a value, for a column, and in words."""

import json
import math
import re
from collections.abc import Mapping, Sequence
from fractions import Fraction
from functools import cached_property

import msgspec
import numpy as np

from verishape.frozen import Frozen
from verishape.numeric.doubles import LARGEST, next_double, previous_double
from verishape.numeric.short import number_text

Value = float | str | None
Point = dict[str, Value]
CATEGORIES_SHOWN = 8
KEYWORDS = frozenset({"and", "or", "not", "in", "missing", "true", "false", "True", "False"})


class Condition(Frozen, frozen=True, kw_only=True):
    gt: float | None = None
    ge: float | None = None
    lt: float | None = None
    le: float | None = None
    one_of: tuple[str, ...] | None = msgspec.field(default=None, name="in")
    or_missing: bool = False
    is_missing: bool = False

    @staticmethod
    def between(low: float, high: float, *, or_missing: bool = False) -> "Condition":
        """The doubles from `low` to `high`. Each end is written by the shorter of the two doubles at it."""
        below, above = previous_double(low), next_double(high)
        opens = low < high and len(repr(below)) < len(repr(low))
        closes = low < high and len(repr(above)) < len(repr(high))
        return Condition(
            gt=below + 0.0 if low > -LARGEST and opens else None,
            ge=low + 0.0 if low > -LARGEST and not opens else None,
            lt=above + 0.0 if high < LARGEST and closes else None,
            le=high + 0.0 if high < LARGEST and not closes else None,
            or_missing=or_missing,
        )

    @cached_property
    def _named(self) -> frozenset[str]:
        return frozenset(self.one_of or ())

    @property
    def ends(self) -> list[float]:
        return [end for end in (self.gt, self.ge, self.lt, self.le) if end is not None]

    def bounds(self) -> list[tuple[str, Fraction]]:
        """The comparisons that a value must pass, such as `("<=", 5)`."""
        named = ((">", self.gt), (">=", self.ge), ("<", self.lt), ("<=", self.le))
        return [(op, Fraction(bound)) for op, bound in named if bound is not None]

    def holds(self, value: Value | Fraction) -> bool:
        if value is None:
            return self.or_missing or self.is_missing
        if self.is_missing:
            return False
        if isinstance(value, str):
            return self.one_of is None or value in self._named
        return (
            (self.gt is None or value > self.gt)
            and (self.ge is None or value >= self.ge)
            and (self.lt is None or value < self.lt)
            and (self.le is None or value <= self.le)
        )

    def closed_range(self) -> tuple[float, float]:
        """The least and greatest double that meet a numeric condition; the first is larger if none does."""
        if self.is_missing:
            return math.inf, -math.inf
        low = -LARGEST if self.ge is None else self.ge
        high = LARGEST if self.le is None else self.le
        if self.gt is not None:
            low = max(low, next_double(self.gt))
        if self.lt is not None:
            high = min(high, previous_double(self.lt))
        return low, high

    def mask(self, column: np.ndarray, categories: Sequence[str] | None = None) -> np.ndarray:
        """Where the condition holds in an encoded column."""
        if self.one_of is not None:
            inside = np.isin(column, [code for code, name in enumerate(categories or ()) if name in self._named])
        else:
            low, high = self.closed_range()
            inside = (column >= low) & (column <= high)
        return inside | np.isnan(column) if self.or_missing or self.is_missing else inside

    def text(self, name: str, *, brief: bool = False) -> str:
        """The condition in the spec's expression language. If `brief`, a long list of categories is cut short."""
        name = quoted_name(name)
        if self.is_missing:
            return f"missing({name})"
        present = self._text_when_present(name, brief)
        return f"({present} or missing({name}))" if self.or_missing else present

    def _text_when_present(self, name: str, brief: bool) -> str:
        if self.one_of is not None:
            names = [json.dumps(category, ensure_ascii=False) for category in self.one_of]
            if brief and len(names) > 2 * CATEGORIES_SHOWN:
                names[CATEGORIES_SHOWN:] = [f"and {len(names) - CATEGORIES_SHOWN:,} more"]
            return f"{name} == {names[0]}" if len(names) == 1 else f"{name} in [{', '.join(names)}]"
        below = [(number_text(v), closed) for v, closed in ((self.gt, ""), (self.ge, "=")) if v is not None]
        above = [(number_text(v), closed) for v, closed in ((self.lt, ""), (self.le, "=")) if v is not None]
        if len(below) == len(above) == 1:
            if below == above and self.ge is not None:
                return f"{name} == {below[0][0]}"
            return f"{below[0][0]} <{below[0][1]} {name} <{above[0][1]} {above[0][0]}"
        parts = [f"{name} >{closed} {v}" for v, closed in below] + [f"{name} <{closed} {v}" for v, closed in above]
        return " and ".join(parts) or f"not missing({name})"


Where = dict[str, Condition]


def where_text(where: Mapping[str, Condition], *, brief: bool = True) -> str:
    return " and ".join(condition.text(name, brief=brief) for name, condition in where.items()) or "any input"


def quoted_name(name: str) -> str:
    """A name as an expression must write it. A backtick inside backticks is doubled."""
    plain = re.fullmatch(r"[^\W\d]\w*", name) and name not in KEYWORDS
    return name if plain else "`" + name.replace("`", "``") + "`"
