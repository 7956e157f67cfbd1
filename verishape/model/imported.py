"""How a model relates to the object that it came from: what an import assumed, or how an estimator scores."""

from collections.abc import Mapping
from typing import Any

from verishape.model.model import Model

NOTE = "imported"
_SCOPE = "proofs speak of its predictions for dense rows of float64 numbers, with NaN for a missing value."
_UNRECORDED = "what that import assumed was not recorded. Import the model again."


def import_warnings(notes: Mapping[str, Any]) -> list[str]:
    """A sentence for each thing that a model's import assumed or left out, under the native library and its version."""
    note = notes.get(NOTE)
    if not isinstance(note, dict):
        return []
    library = f"{note.get('library')} {note.get('version')}"
    assumptions = note.get("assumptions")
    return [
        f"the model is imported from {library} ({note.get('class')}): {_SCOPE}",
        *(
            f"import from {library}: {text}"
            for text in (assumptions if isinstance(assumptions, list) else [_UNRECORDED])
        ),
    ]


def score_sign_warnings(model: Model) -> list[str]:
    """A local ensemble puts its preferred class first, while its estimator sorts the classes, as scikit-learn's do."""
    labels: list[Any] = list(model.classes)
    is_trained = model.training is not None and len(labels) == 2 and type(labels[0]) is type(labels[1])
    if not is_trained or labels[0] < labels[1]:
        return []
    return [
        f"this score is that of {labels[1]!r}. The estimator's decision_function scores {labels[0]!r}, and has the "
        "opposite sign."
    ]
