"""What a model is: its parts, its exact meaning, its fast predictor and its file."""

from verishape.model.inputs import NO_LABEL, Rows, category_text, decode_point, encode
from verishape.model.model import Model, load_model
from verishape.model.parts import (
    Box,
    Calibration,
    Derived,
    Expert,
    Feature,
    Indicator,
    Kernels,
    Label,
    Seen,
    Tanh,
    Training,
)

__all__ = [
    "NO_LABEL",
    "Box",
    "Calibration",
    "Derived",
    "Expert",
    "Feature",
    "Indicator",
    "Kernels",
    "Label",
    "Model",
    "Rows",
    "Seen",
    "Tanh",
    "Training",
    "category_text",
    "decode_point",
    "encode",
    "load_model",
]
