"""scikit-learn's transformers, each as what it does to a list of columns.

Only those can be imported whose every output depends on one input. A transformer gets the columns that come in, and
gives those that go out, with its own step added to each.
"""

import copy
import math
from collections.abc import Callable, Iterator, Sequence
from fractions import Fraction
from functools import partial
from typing import Any

import numpy as np

from verishape.adapters.columns import Column
from verishape.adapters.readers import sklearn_private
from verishape.adapters.readers.sklearn_encoders import numbering_encoder, one_hot_encoder
from verishape.adapters.steps import Curve, Fill, Flag, Line, Sparse, is_nan
from verishape.errors import InputError
from verishape.numeric.doubles import LARGEST, next_double

Transformer = Callable[[Any, Sequence[Column]], list[Column]]
# NumPy's and SciPy's monotone functions, with the least number that each takes.
FUNCTIONS = {
    **dict.fromkeys(["log", "log2", "log10", "sqrt"], 0.0),
    **dict.fromkeys(["exp", "expm1", "cbrt", "tanh", "arctan", "arcsinh", "expit"], -LARGEST),
    "log1p": -1.0,
}


def is_sparse(columns: Sequence[Column]) -> bool:
    return any(Sparse() in column.steps for column in columns)


def scaling(name: str, factor: float, shift: float = 0.0) -> Curve:
    """`x * factor + shift`"""
    return Curve(name, lambda x: x * factor + shift, Line(Fraction(factor), Fraction(shift), abs(Fraction(shift))))


def _standardising(name: str, origin: float, unit: float) -> Curve:
    """`(x - origin) / unit`"""
    offset = -Fraction(origin) / Fraction(unit)
    return Curve(name, lambda x: (x - origin) / unit, Line(1 / Fraction(unit), offset, abs(offset)))


def _scaler(scaler: Any, columns: Sequence[Column]) -> list[Column]:
    name, count = f"a {type(scaler).__name__}", len(columns)
    settings = vars(scaler)
    is_centred = settings.get("with_mean") or settings.get("with_centering")
    origins = settings.get("mean_", settings.get("center_")) if is_centred else np.zeros(count)
    units = np.ones(count) if scaler.scale_ is None else scaler.scale_
    shifts = settings.get("min_")
    if not np.isfinite(np.concatenate([origins, units])).all():
        raise InputError(f"{name} was fitted on a column without any value. Leave that column out.")
    if shifts is not None:
        curves = [scaling(name, *numbers) for numbers in zip(units.tolist(), shifts.tolist(), strict=True)]
    elif is_sparse(columns):
        curves = [scaling(name, factor) for factor in (1 / units).tolist()]
    else:
        curves = [_standardising(name, *numbers) for numbers in zip(origins.tolist(), units.tolist(), strict=True)]
    low, high = settings.get("feature_range", (-1.0, 1.0))
    clip = [Curve(f"{name} with clip=True", lambda x: x.clip(low, high))] if settings.get("clip") else []
    return [column.then(curve, *clip) for column, curve in zip(columns, curves, strict=True)]


def _function(transformer: Any, columns: Sequence[Column]) -> list[Column]:
    function = transformer.func
    if function is None:
        return list(columns)
    name = getattr(function, "__name__", type(function).__name__)
    if not isinstance(function, np.ufunc) or name not in FUNCTIONS or transformer.kw_args:
        raise InputError(
            f"a FunctionTransformer of {name} cannot be imported, as nothing shows what that does. It can with one of "
            f"these functions of NumPy or SciPy, passed as it is: {', '.join(FUNCTIONS)}."
        )
    curve = Curve(f"the function {name}", function, wobbles=name != "sqrt", domain=(FUNCTIONS[name], LARGEST))
    return [column.then(curve) for column in columns]


def _quantiles(transformer: Any, columns: Sequence[Column]) -> list[Column]:
    if is_sparse(columns):
        raise InputError("a QuantileTransformer on a sparse matrix cannot be imported. Make the matrix dense.")
    functions = [_of_one_column(transformer, quantiles_=each[:, None]) for each in transformer.quantiles_.T]
    curves = [Curve("a QuantileTransformer", function, wobbles=True) for function in functions]
    return [column.then(curve) for column, curve in zip(columns, curves, strict=True)]


def _powers(transformer: Any, columns: Sequence[Column]) -> list[Column]:
    domain = (next_double(0.0) if transformer.method == "box-cox" else -LARGEST, LARGEST)
    functions = [_of_one_column(transformer, lambdas_=[power], standardize=False) for power in transformer.lambdas_]
    curves = [Curve("a PowerTransformer", function, wobbles=True, domain=domain) for function in functions]
    powered = [column.then(curve) for column, curve in zip(columns, curves, strict=True)]
    return _scaler(sklearn_private.power_scaler(transformer), powered) if transformer.standardize else powered


def _of_one_column(transformer: Any, **fitted: Any) -> Callable[[np.ndarray], np.ndarray]:
    """The library's own code for one column: that of a copy which holds only that column's fitted numbers."""
    single = copy.copy(transformer)
    vars(single).update(fitted, n_features_in_=1, copy=True)
    vars(single).pop("feature_names_in_", None)
    return lambda numbers: np.asarray(single.transform(numbers[:, None]))[:, 0]


def _binarizer(binarizer: Any, columns: Sequence[Column]) -> list[Column]:
    curve = Curve("a Binarizer", lambda x: (x > binarizer.threshold).astype(float), bins=2)
    return [column.then(curve) for column in columns]


def _discretizer(discretizer: Any, columns: Sequence[Column]) -> list[Column]:
    def bin_of(inner_edges: np.ndarray, numbers: np.ndarray) -> np.ndarray:
        return np.searchsorted(inner_edges, numbers.astype(discretizer.dtype or float), side="right")

    outputs = []
    for column, edges in zip(columns, discretizer.bin_edges_, strict=True):
        count = max(len(edges) - 1, 1)
        binned = column.then(Curve("a KBinsDiscretizer", partial(bin_of, edges[1:-1]), bins=count))
        outputs += [binned] if discretizer.encode == "ordinal" else [binned.then(Flag(k)) for k in range(count)]
    return [column.then(Sparse()) for column in outputs] if discretizer.encode == "onehot" else outputs


def _imputer(imputer: Any, columns: Sequence[Column]) -> list[Column]:
    def filled() -> Iterator[Column]:
        for column, value in zip(columns, sklearn_private.fill_values(imputer).tolist(), strict=True):
            if imputer.keep_empty_features or not is_nan(value):
                yield column.then(Fill(_marker(imputer), value))

    return [*filled(), *(_indicator(imputer.indicator_, columns) if imputer.add_indicator else ())]


def _indicator(indicator: Any, columns: Sequence[Column]) -> list[Column]:
    flags = [columns[index].then(Flag(_marker(indicator))) for index in indicator.features_]
    return [column.then(Sparse()) for column in flags] if indicator.sparse is True else flags


def _marker(imputer: Any) -> Any:
    return math.nan if type(imputer.missing_values).__name__ == "NAType" else imputer.missing_values


def _selector(selector: Any, columns: Sequence[Column]) -> list[Column]:
    return [columns[index] for index in selector.get_support(indices=True)]


SELECTORS = (
    *("VarianceThreshold", "SelectKBest", "SelectPercentile", "SelectFpr", "SelectFdr", "SelectFwe"),
    *("GenericUnivariateSelect", "SelectFromModel", "RFE", "RFECV", "SequentialFeatureSelector"),
)
TRANSFORMERS: dict[str, Transformer] = {
    **dict.fromkeys(["StandardScaler", "MinMaxScaler", "MaxAbsScaler", "RobustScaler"], _scaler),
    "FunctionTransformer": _function,
    "QuantileTransformer": _quantiles,
    "PowerTransformer": _powers,
    "Binarizer": _binarizer,
    "KBinsDiscretizer": _discretizer,
    "SimpleImputer": _imputer,
    "MissingIndicator": _indicator,
    "OneHotEncoder": one_hot_encoder,
    "OrdinalEncoder": numbering_encoder,
    "TargetEncoder": numbering_encoder,
    **dict.fromkeys(SELECTORS, _selector),
}
