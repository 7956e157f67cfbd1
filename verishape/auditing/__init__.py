"""An audit: proofs, coverage and tests, run once and written as one folder."""

from verishape.auditing.run import audit

__all__ = ["audit"]
