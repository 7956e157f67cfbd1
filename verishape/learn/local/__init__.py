"""Ensembles of local models, after Nusser, Otte and Hauptmann."""

from verishape.learn.local.estimator import LocalEnsembleClassifier

__all__ = ["LocalEnsembleClassifier"]
