"""Other libraries' models as a `Model`. No such library loads until one of its models turns up."""

import os
from typing import Any

from verishape.errors import InputError
from verishape.model import Model, load_model

__all__ = ["as_model"]


def as_model(anything: Any) -> Model:
    """A model from itself, its file's path or a fitted verishape estimator."""
    if isinstance(anything, Model):
        return anything
    if isinstance(anything, str | os.PathLike):
        return load_model(anything)
    if isinstance(frozen := getattr(anything, "model_", None), Model):
        return frozen
    raise InputError(f"a {type(anything).__name__} is not a model or a fitted estimator.")
