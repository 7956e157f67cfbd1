"""`covered`: enough of a table's rows lie in a region."""

from dataclasses import dataclass

from verishape.spec.kinds.base import BaseClaim, Common, Resolver


@dataclass(frozen=True)
class CoveredClaim(BaseClaim):
    KIND = "covered"
    OPTIONAL = ("min_rows",)
    NEEDS_DATA = True
    COUNTS_ROWS = True

    @classmethod
    def of(cls, common: Common, names: Resolver) -> "CoveredClaim":
        return cls(*common)

    @property
    def statement(self) -> str:
        rows = self.prop.min_rows
        return f"The data has at least {rows:,} row{'s' * (rows > 1)}{self._region_text}."
