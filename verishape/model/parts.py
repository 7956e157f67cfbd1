"""The parts of a model, as they stand in its file."""

from typing import Literal

from verishape.frozen import Frozen
from verishape.geometry import Condition, Where

Label = bool | int | float | str
OTHER = "(other)"  # where a feature has this category, it stands for every category that the feature does not name


class Feature(Frozen, frozen=True):
    name: str
    categories: tuple[str, ...] | None = None
    required: bool = False  # the native model raises on a missing value, so nothing is claimed for one


class Indicator(Condition, frozen=True, kw_only=True):
    feature: str


class Tanh(Frozen, frozen=True):
    weights: dict[str, float]
    bias: float


class Derived(Frozen, frozen=True):
    name: str
    indicator: Indicator | None = None
    tanh: Tanh | None = None


class Box(Frozen, frozen=True):
    weight: float
    where: Where
    tree: int | None = None  # boxes with one number are the leaves of one tree


class Kernels(Frozen, frozen=True):
    """With q = sum(gamma * (input - center)**2), a gaussian is exp(-q) and a triweight is max(0, 1 - q)**3."""

    type: Literal["gaussian", "triweight"]
    inputs: tuple[str, ...]
    gamma: tuple[float, ...]
    centers: tuple[tuple[float, ...], ...]
    weights: tuple[float, ...]


class Expert(Frozen, frozen=True):
    intercept: float
    boxes: tuple[Box, ...] = ()
    kernels: Kernels | None = None


class Seen(Frozen, frozen=True):
    """What training saw of one feature."""

    min: float | None = None
    max: float | None = None
    missing: int = 0
    integer: bool = False


class Training(Frozen, frozen=True):
    rows: int | None = None
    features: dict[str, Seen] = {}  # noqa: RUF012 (msgspec copies it)


class Calibration(Frozen, frozen=True):
    """The probability of `classes[1]` is the logistic function of `slope * score + offset`."""

    slope: float
    offset: float
