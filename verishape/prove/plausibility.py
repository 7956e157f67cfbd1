"""An input is *plausible* if it lies within the envelope of the data: its ranges, and the relations in it."""

from dataclasses import replace
from functools import cached_property

import numpy as np

from verishape.claims.translator import Translator
from verishape.geometry import Condition
from verishape.model import Feature, Rows
from verishape.spec import BoundSpec

LEAST_ROWS = 50  # fewer say too little of what is plausible


class PlausibleInputs:
    """Nothing is fitted until it is asked for."""

    def __init__(self, bound: BoundSpec, data: Rows) -> None:
        self._bound, self._data = bound, data
        self.are_known = len(data) >= LEAST_ROWS

    @cached_property
    def lines(self) -> tuple[str, ...]:
        """As a spec's `assume` takes them."""
        from verishape.envelope import fit_envelope

        columns = dict(zip(self._bound.given_model.features, self._data.values.T, strict=False))
        ranges = [_seen(feature, values).text(feature.name, brief=False) for feature, values in columns.items()]
        return (*ranges, *fit_envelope(columns).lines)

    @cached_property
    def translator(self) -> Translator:
        """For the spec with these lines added."""
        bound, reader = self._bound, self._bound.reader()
        return Translator(replace(bound, facts=(*bound.facts, *map(reader.predicate, self.lines))))


def _seen(feature: Feature, values: np.ndarray) -> Condition:
    present = values[~np.isnan(values)]
    if not len(present):
        return Condition(is_missing=True)
    or_missing = len(present) < len(values)
    if feature.categories is None:
        return Condition(ge=float(present.min()), le=float(present.max()), or_missing=or_missing)
    return Condition(one_of=tuple(feature.categories[int(code)] for code in np.unique(present)), or_missing=or_missing)
