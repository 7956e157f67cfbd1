"""`covered`: enough of a table's rows lie in a region."""

from dataclasses import dataclass

from verishape.spec.kinds.base import BaseClaim, Common, Resolver


@dataclass(frozen=True)
class CoveredClaim(BaseClaim):
    KIND = "covered"
    OPTIONAL = ("min_rows",)
    NEEDS_DATA = True

    table_columns: tuple[str, ...]  # those that it names and the model lacks: see `BoundSpec.in_region`

    @classmethod
    def of(cls, common: Common, names: Resolver) -> "CoveredClaim":
        return cls(*common, names.table_columns)

    @property
    def statement(self) -> str:
        rows = self.prop.min_rows
        return f"The data has at least {rows:,} row{'s' * (rows > 1)}{self._region_text}."
