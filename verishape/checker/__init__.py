"""Re-checks proofs from the model and the spec, with no solver and no search."""

from verishape.checker.folder import Checked, check_folder

__all__ = ["Checked", "check_folder"]
