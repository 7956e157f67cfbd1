"""The questions that every term of a score answers."""

from abc import ABC, abstractmethod
from collections import Counter
from collections.abc import Iterator, Mapping

from verishape.geometry import Where
from verishape.model.derived import Approximate, ExactInputs, ModelColumns
from verishape.model.reals import Real

Range = tuple[float, float]


class Term(ABC):
    noun: str  # what users call one of its parts
    is_stepwise: bool  # whether it is constant between its breakpoints
    required: tuple[str, ...] = ()  # if one of these is missing, its expert abstains
    yields_every_region = True  # if not, `regions` is only a sample

    @property
    @abstractmethod
    def size(self) -> int:
        """How many parts it has."""

    @property
    @abstractmethod
    def names(self) -> frozenset[str]:
        """The features and derived features that it reads."""

    @abstractmethod
    def exact(self, inputs: ExactInputs) -> Real:
        """Its value at an input that has all that is `required`. This is the term's definition."""

    @abstractmethod
    def approximate(self, columns: ModelColumns) -> Approximate:
        """Its value for many rows."""

    @abstractmethod
    def bounds(self, ranges: Mapping[str, Range]) -> Range:
        """Rough bounds in floating point, given a range for some of its names. For warnings and pictures only."""

    @abstractmethod
    def breakpoints(self, name: str) -> list[float]:
        """The values of a numeric feature or derived feature at or around which it changes, in order."""

    @abstractmethod
    def regions(self) -> Iterator[tuple[float, Where]]:
        """For each part that acts in a box only, or nearly so, its weight and that box."""

    @property
    def cost(self) -> int:
        """Roughly how many steps it takes to evaluate one row."""
        return self.size

    def mentions(self) -> Counter[str]:
        """How many of its parts read each name, or for trees how many splits do."""
        return Counter(sorted(self.names)) | Counter(name for _, where in self.regions() for name in where)

    def words(self) -> str:
        """What it is made of, such as "20 shapes"."""
        return f"{self.size:,} {self.noun}{'' if self.size == 1 else 's'}"
