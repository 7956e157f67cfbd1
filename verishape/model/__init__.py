"""What a model is: its parts, its exact meaning, its fast predictor and its file."""

from verishape.model.calibration import Calibration
from verishape.model.inputs import NO_LABEL, Rows, decode_point, encode
from verishape.model.model import Model, load_model
from verishape.model.parts import (
    OTHER,
    Box,
    Derived,
    Expert,
    Feature,
    Forest,
    Indicator,
    Kernels,
    Label,
    Seen,
    Tanh,
    Training,
    Tree,
)
from verishape.model.raw_table import category_text

__all__ = [
    "NO_LABEL",
    "OTHER",
    "Box",
    "Calibration",
    "Derived",
    "Expert",
    "Feature",
    "Forest",
    "Indicator",
    "Kernels",
    "Label",
    "Model",
    "Rows",
    "Seen",
    "Tanh",
    "Training",
    "Tree",
    "category_text",
    "decode_point",
    "encode",
    "load_model",
]
