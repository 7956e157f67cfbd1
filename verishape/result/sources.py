"""The models and rows that a record was made from. It keeps them to be drawn, but never saves or compares them."""

from collections.abc import Sequence
from typing import NamedTuple, Self

from verishape.errors import InputError
from verishape.frozen import Frozen
from verishape.model import Model, Rows
from verishape.result.verdicts import PropertyResult
from verishape.spec import BoundSpec


class Sources(NamedTuple):
    bound: BoundSpec
    data: Rows | None
    holdout: Rows | None = None
    verdicts: Sequence[PropertyResult] = ()
    new_model: Model | None = None  # of a comparison, where `bound` has the old one


class Drawable(Frozen, frozen=True):
    """A record with a `plot` method."""

    def with_sources(self, sources: Sources) -> Self:
        vars(self)["sources"] = sources  # beside the fields, which alone are frozen
        return self

    @property
    def sources(self) -> Sources:
        if "sources" not in vars(self):
            raise InputError("a saved result holds no model or rows to draw. Plot the result of a run in this session.")
        return vars(self)["sources"]
