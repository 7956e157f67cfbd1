"""Writing a repaired model into the XGBoost or LightGBM file that it came from.

`file` checks that the two belong together, and imports what was written. `trees` lays the repaired boxes over each of
the file's trees, in terms that both libraries share. Each library's own module turns those trees into its format.
Nothing here is trusted: the proofs are of the file as it is imported again.
"""

from verishape.repairing.native.file import NativeFile, native_source

__all__ = ["NativeFile", "native_source"]
