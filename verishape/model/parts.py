"""The parts of a model, as they stand in its file."""

from typing import Literal

import msgspec

from verishape.frozen import Frozen
from verishape.geometry import Condition, Where

Label = bool | int | float | str
LEAF = -1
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
    """A number that is computed from features, in exactly one of three ways."""

    name: str
    indicator: Indicator | None = None
    tanh: Tanh | None = None
    formula: str | None = None


class Box(Frozen, frozen=True):
    weight: float
    where: Where
    tree: int | None = None  # boxes with one number are the leaves of one tree


class Tree(Frozen, frozen=True):
    nodes: tuple[int, ...]  # the number of each node's split, or LEAF: a node, its left subtree, then its right one
    weights: tuple[float, ...]  # of the leaves, in that order


class Forest(Frozen, frozen=True):
    splits: tuple[Indicator, ...]  # an input goes left where the condition holds
    trees: tuple[Tree, ...]


class Kernels(Frozen, frozen=True):
    """With q = sum(gamma * (input - center)**2), a gaussian is exp(-q) and a triweight is max(0, 1 - q)**3."""

    type: Literal["gaussian", "triweight"]
    inputs: tuple[str, ...]
    gamma: tuple[float, ...]
    centers: tuple[tuple[float, ...], ...]
    weights: tuple[float, ...]


class Expert(Frozen, frozen=True):
    """An intercept plus terms. `Model.terms` gives those, behind one interface."""

    intercept: float
    boxes: tuple[Box, ...] = ()
    kernels: Kernels | None = None
    linear: dict[str, float] = {}  # noqa: RUF012 (msgspec copies it); a weight for each feature or formula
    label: Label | None = msgspec.field(default=None, name="class")  # the class that it scores, of three or more
    forest: Forest | None = None


class Seen(Frozen, frozen=True):
    """What training saw of one feature."""

    min: float | None = None
    max: float | None = None
    missing: int = 0
    integer: bool = False


class Training(Frozen, frozen=True):
    rows: int | None = None
    features: dict[str, Seen] = {}  # noqa: RUF012 (msgspec copies it)
