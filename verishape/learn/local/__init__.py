"""Ensembles of local models, after Nusser, Otte and Hauptmann.

`axes` and `pairs` make the dimensions, and `projections` ranks small sets of them. On each, `svm` or `box_unions` fits
a local model, of which `ensemble` keeps the best. Under a `guarantee`, `graded` takes the place of those three.
To all of them class 0 is the preferred one and class 1 "the other class": `training` reduces more classes to that.
"""

from verishape.learn.local.estimator import LocalEnsembleClassifier

__all__ = ["LocalEnsembleClassifier"]
