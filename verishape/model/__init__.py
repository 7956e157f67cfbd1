"""What a model is: its parts, its exact meaning, its fast predictor and its file."""

from verishape.model.conditions import Condition, Point, Value, Where, number_text, quoted_name, where_text
from verishape.model.inputs import Rows, category_text, decode_point, encode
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
    "Box",
    "Calibration",
    "Condition",
    "Derived",
    "Expert",
    "Feature",
    "Indicator",
    "Kernels",
    "Label",
    "Model",
    "Point",
    "Rows",
    "Seen",
    "Tanh",
    "Training",
    "Value",
    "Where",
    "category_text",
    "decode_point",
    "encode",
    "load_model",
    "number_text",
    "quoted_name",
    "where_text",
]
