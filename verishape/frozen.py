"""The base of every value that is stored in a file."""

import msgspec


class Frozen(
    msgspec.Struct, frozen=True, omit_defaults=True, repr_omit_defaults=True, forbid_unknown_fields=True, dict=True
):
    """An immutable record. Fields at their default are not written, so adding one leaves older files as they were."""
