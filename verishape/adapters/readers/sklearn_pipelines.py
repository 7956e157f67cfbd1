"""scikit-learn's pipelines. Following their steps tells each column of the last step's matrix from a raw feature."""

import math
import warnings
from collections.abc import Callable, Sequence
from dataclasses import replace
from functools import reduce
from typing import Any

import numpy as np

from verishape.adapters.columns import Column, plain_columns
from verishape.adapters.hints import Hints
from verishape.adapters.native import Header, Native, Read, warned
from verishape.adapters.readers.kinds import is_passthrough, kind_of, require_fitted, unwrapped, working_steps
from verishape.adapters.readers.sklearn_steps import SELECTORS, TRANSFORMERS, is_sparse, scaling
from verishape.adapters.steps import Codes, Curve, Fill, Sparse
from verishape.errors import InputError

IMPORTABLE_STEPS = (
    "Steps can be imported whose every output depends on one column: scikit-learn's SimpleImputer, MissingIndicator, "
    "encoders, scalers, KBinsDiscretizer, Binarizer, quantile and power transformers, and feature selectors."
)


def read_pipeline(given: Any, hints: Hints, read: Read) -> Native:
    """The last step's scores, over columns that begin at the pipeline's own features."""
    pipeline = _flattened(given)
    *steps, last = working_steps(pipeline)
    sized = [step for step in map(_first_step, [*steps, last]) if hasattr(step, "n_features_in_")]
    if not sized:
        raise InputError("this Pipeline is not fitted yet. Call its fit method first.")
    header = Header.of(sized[0])

    def transformed(rows: Any) -> Any:
        return reduce(lambda matrix, step: step.transform(matrix), steps, rows)

    def after_steps(method: Callable[[Any], np.ndarray]) -> Callable[[Any], np.ndarray]:
        return lambda rows: method(transformed(rows))

    inner = read(last, Hints(rows=_rows_for_last_step(hints, header, transformed)))
    tracer = _Tracer()
    try:
        matrix = tracer.through(pipeline[:-1], plain_columns(header.count))
    except InputError as error:
        raise InputError(f"{error} {_way_round(given, inner.header.count)}") from None
    if len(matrix) != inner.header.count:
        raise InputError(f"the pipeline's steps give {len(matrix)} columns, and its last takes {inner.header.count}.")
    matrix = [_with_zeros_missing(column) for column in matrix] if inner.sparse_zeros_are_missing else matrix
    columns = [_joined(matrix[column.source], column) for column in inner.columns]
    return replace(
        inner,
        header=header,
        columns=[*columns, *tracer.set_aside],
        assumptions=[*inner.assumptions, *_rounded_functions(columns), *_fitted_in_float32(tracer.visited)],
        score=after_steps(inner.score),
        predict=given.predict,
        predict_proba=after_steps(inner.predict_proba) if inner.predict_proba else None,
    )


class _Tracer:
    """Follows columns through transformers."""

    def __init__(self) -> None:
        self.set_aside: list[Column] = []  # columns that a later step drops, which still tell a feature's type
        self.visited: list[Any] = []

    def through(self, step: Any, columns: Sequence[Column]) -> list[Column]:
        if is_passthrough(step) or not columns:
            return list(columns)
        step = unwrapped(step)
        library, name = kind_of(step)
        if (library, name) == ("sklearn", "Pipeline"):
            return reduce(lambda matrix, inner: self.through(inner, matrix), working_steps(step), list(columns))
        if library != "sklearn" or name not in (*TRANSFORMERS, "ColumnTransformer", "FeatureUnion"):
            raise InputError(f"the step {name} cannot be imported. {IMPORTABLE_STEPS}")
        require_fitted(step)
        self.visited.append(step)
        if getattr(step, "n_features_in_", len(columns)) != len(columns):
            raise InputError(f"the step {name} takes {step.n_features_in_} columns, but gets {len(columns)}.")
        outputs = TRANSFORMERS[name](step, columns) if name in TRANSFORMERS else self._side_by_side(step, columns)
        kept = {column.source for column in outputs}
        dropped = [column for column in columns if column.source not in kept]
        if name in SELECTORS:  # which has taken the column for numbers, and may refuse a missing one
            dropped = [column.then(scaling(f"a {name}", 1.0)) for column in dropped]
        self.set_aside += [column for column in dropped if column.first_use]
        return outputs

    def _side_by_side(self, step: Any, columns: Sequence[Column]) -> list[Column]:
        """The outputs of a ColumnTransformer or a FeatureUnion."""
        is_union = not hasattr(step, "transformers_")
        parts = [(*part, slice(None)) for part in step.transformer_list] if is_union else step.transformers_
        outputs = []
        for label, transformer, selection in parts:
            if not (isinstance(transformer, str) and transformer == "drop"):
                block = self.through(transformer, [columns[place] for place in _places(step, selection, len(columns))])
                weight = (step.transformer_weights or {}).get(label)
                outputs += block if weight is None else [column.then(scaling("a weight", weight)) for column in block]
        if is_sparse(outputs) if is_union else step.sparse_output_:
            return [column if is_sparse([column]) else column.then(Sparse()) for column in outputs]
        return [Column(column.source, tuple(s for s in column.steps if s != Sparse())) for column in outputs]


def _places(step: Any, selection: Any, count: int) -> list[int]:
    """The positions of the columns that a ColumnTransformer selects by name, position, mask or slice."""
    import pandas as pd

    keys = [selection.start, selection.stop] if isinstance(selection, slice) else np.ravel(selection).tolist()
    places = pd.Series(range(count), getattr(step, "feature_names_in_", None))
    choose = places.loc if any(isinstance(key, str) for key in keys) else places.iloc
    return choose[selection if isinstance(selection, slice) else keys].tolist()


def _flattened(pipeline: Any) -> Any:
    """A last step that is a pipeline gives its steps to the outer one, as they work otherwise on a sparse matrix."""
    last = unwrapped(working_steps(pipeline)[-1])
    if kind_of(last) != ("sklearn", "Pipeline"):
        return pipeline
    steps = [*working_steps(pipeline)[:-1], *working_steps(last)]
    return _flattened(type(pipeline)([(str(place), step) for place, step in enumerate(steps)]))


def _first_step(step: Any) -> Any:
    step = unwrapped(step)
    return _first_step(working_steps(step)[0]) if kind_of(step) == ("sklearn", "Pipeline") else step


def _rows_for_last_step(hints: Hints, header: Header, transformed: Callable[[Any], Any]) -> Any:
    """The user's rows as the last step gets them, if that is as a frame or as objects: those may hold categories."""
    import pandas as pd

    if (rows := hints.cells(header)) is None:
        return None
    try:
        with warnings.catch_warnings(action="ignore"):
            matrix = transformed(header.labelled(rows).copy())
    except Exception:  # the self-test reports what is wrong with the rows
        return None
    return None if hasattr(matrix, "toarray") else pd.DataFrame(matrix).set_axis(range(matrix.shape[1]), axis=1)


def _way_round(pipeline: Any, count: int) -> str:
    """Advice after a step was refused: the longest end of the pipeline that can be imported."""
    start = len(pipeline.steps) - 1
    for place in range(start - 1, 0, -1):
        try:
            _Tracer().through(pipeline[place:-1], plain_columns(getattr(pipeline[place], "n_features_in_", count)))
        except InputError:
            break
        start = place
    return f"Fit the pipeline without it, or import pipeline[{start}:] and write the spec about that part's inputs."


def _joined(outer: Column, inner: Column) -> Column:
    is_computed = any(isinstance(step, Curve) for step in outer.steps) and not outer.is_stepwise
    if is_computed and isinstance(inner.first_use, Codes):
        raise InputError(
            "a column that the estimator takes for the codes of categories comes from a scaler or the like."
        )
    return outer.then(*inner.steps)


def _with_zeros_missing(column: Column) -> Column:
    """The column as XGBoost sees it, which takes what a sparse matrix leaves out for missing."""
    if not is_sparse([column]):
        return column
    place = column.steps.index(Sparse())
    later = column.steps[place + 1 :]
    if not all(isinstance(step, Curve) and step.line for step in later):
        raise InputError(
            "XGBoost takes the zeros that a sparse matrix leaves out for missing, and after a sparse step only a "
            "scaler leaves it plain which those are. Make the matrix dense (sparse_threshold=0), and fit again."
        )
    return Column(column.source, (*column.steps[:place], Sparse(), Fill(0.0, math.nan), *later))


def _fitted_in_float32(steps: Sequence[Any]) -> list[str]:
    """Such a pipeline is likely to be served float32 too. Not every step shows what it was fitted on."""
    arrays = (value for step in steps for value in vars(step).values() if isinstance(value, np.ndarray))
    if not any(array.dtype == np.float32 for array in arrays):
        return []
    message = (
        "the pipeline was fitted on float32, and given that, its steps compute in it and can decide otherwise. The "
        "proofs are about float64, so pass that wherever the model is served."
    )
    return [warned(message)]


def _rounded_functions(columns: Sequence[Column]) -> list[str]:
    names = dict.fromkeys(s.name for column in columns for s in column.steps if isinstance(s, Curve) and s.wobbles)
    if not names:
        return []
    return [
        f"thresholds behind {' and '.join(names)} are exact for this machine's NumPy {np.__version__}. Another may "
        "round the last digit of a result differently."
    ]
