"""How a model relates to the object that it came from: what an import assumed, or how an estimator scores."""

from collections.abc import Mapping
from typing import TYPE_CHECKING, Any

from msgspec.structs import replace

from verishape.model.calibration import Calibration

if TYPE_CHECKING:
    from verishape.model.model import Model

NOTE = "imported"
_SCOPE = "proofs speak of its predictions for dense rows of float64 numbers, with NaN for a missing value."
_UNRECORDED = "what that import assumed was not recorded. Import the model again."


def logistic_rounding(*, in_float32: bool) -> float:
    """How far a library's logistic function may lie from the true one, with room to spare."""
    return 2.0**-22 if in_float32 else 2.0**-48


def native_calibration(model: "Model") -> Calibration | None:
    """The model's calibration, with the `rounding` of its library's logistic function if it states none.

    That is the same for every model of a library, so files need not hold it, and those of version 1 cannot.
    """
    calibration, note = model.calibration, model.notes.get(NOTE)
    if calibration is None or calibration.curve or calibration.rounding or not isinstance(note, dict):
        return calibration
    return replace(calibration, rounding=logistic_rounding(in_float32=note.get("library") == "xgboost"))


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


def score_sign_warnings(model: "Model") -> list[str]:
    """A local ensemble puts its preferred class first, while its estimator sorts the classes, as scikit-learn's do."""
    labels: list[Any] = list(model.classes)
    is_trained = model.training is not None and len(labels) == 2 and type(labels[0]) is type(labels[1])
    if not is_trained or labels[0] < labels[1]:
        return []
    return [
        f"this score is that of {labels[1]!r}. The estimator's decision_function scores {labels[0]!r}, and has the "
        "opposite sign."
    ]
