"""Ensembles of local models, after Nusser, Otte and Hauptmann.

`axes` and `pairs` make the dimensions, and `projections` ranks small sets of them. On each, `svm` or `box_unions` fits
a local model, of which `ensemble` keeps the best. Class 0 is always the preferred one, and class 1 "the other class".
"""

from verishape.learn.local.estimator import LocalEnsembleClassifier

__all__ = ["LocalEnsembleClassifier"]
