"""What a spec says: its file, its expressions, and their meaning for one model."""

from verishape.spec.binding import BoundSpec, bind
from verishape.spec.file import Spec, load_spec
from verishape.spec.kinds import Claim
from verishape.spec.schema import Limits, Property

__all__ = ["BoundSpec", "Claim", "Limits", "Property", "Spec", "bind", "load_spec"]
