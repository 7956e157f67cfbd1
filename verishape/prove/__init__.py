"""From a property to its verdict, with a proof or a counterexample."""

from verishape.prove.verification import verify

__all__ = ["verify"]
