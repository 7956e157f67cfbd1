"""Shape composition: a weighted sum of a few shapes, after Varshney's "Convex Cardinal Shape Composition".

A *dictionary* holds the shapes to choose from, and a *search* chooses a `Composition` of them under one loss and one
strength of regularisation. The `Learner` finds that strength by validation and searches all rows, which gives a
`Draft`. `finishing` rounds and calibrates it into a model, and `under_spec` repeats that until a spec is proved.
"""

DICTIONARIES = ("boxes", "halfspaces", "slabs", "hypercubes", "gaussian", "triweight")
