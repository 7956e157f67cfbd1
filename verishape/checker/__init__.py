"""Re-checks proofs from the model and the spec, with no solver and no search."""

from verishape.checker.certificates import FOLDER_ENTRIES
from verishape.checker.folder import Checked, check_folder

__all__ = ["FOLDER_ENTRIES", "Checked", "check_folder"]
