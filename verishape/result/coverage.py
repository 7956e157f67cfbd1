"""Where data backs the model, and where none does."""

from verishape.model.conditions import Frozen


class Coverage(Frozen, frozen=True, kw_only=True):
    fails_gate: bool = False
