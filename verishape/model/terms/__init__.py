"""The terms that add up to an expert's score, all behind the interface `Term`.

To add a type of term, give it a key in `Expert`, a module here, and a line in `terms_of`. The prover bounds each type
in its own way: see `claims.scores`.
"""

from collections.abc import Mapping

from verishape.model.parts import Expert
from verishape.model.terms.base import Term
from verishape.model.terms.boxes import BoxTerm
from verishape.model.terms.kernels import KernelTerm
from verishape.model.terms.linear import LinearTerm
from verishape.model.terms.trees import TreeTerm

__all__ = ["AnyTerm", "BoxTerm", "KernelTerm", "LinearTerm", "Term", "TreeTerm", "terms_of"]
AnyTerm = BoxTerm | TreeTerm | LinearTerm | KernelTerm


def terms_of(expert: Expert, categories: Mapping[str, tuple[str, ...]] = {}) -> tuple[AnyTerm, ...]:
    """Only a forest needs the `categories` of the model's features."""
    terms: list[AnyTerm] = []
    if expert.boxes:
        terms.append(BoxTerm(expert.boxes))
    if expert.forest:
        terms.append(TreeTerm(expert.forest, categories))
    if expert.linear:
        terms.append(LinearTerm(expert.linear))
    if expert.kernels:
        terms.append(KernelTerm(expert.kernels))
    return tuple(terms)
