"""Shape composition: a weighted sum of a few shapes, after Varshney's "Convex Cardinal Shape Composition"."""

DICTIONARIES = ("boxes", "halfspaces", "slabs", "hypercubes", "gaussian", "triweight")
