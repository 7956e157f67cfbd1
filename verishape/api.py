"""The public functions, which take models and tables in whatever form users have them."""

import os
from collections.abc import Callable, Iterable
from typing import Any

from verishape import prove
from verishape.adapters import as_model
from verishape.data_coverage.run import run_coverage
from verishape.files import PathLike
from verishape.prove.effort import Engine
from verishape.result import Result
from verishape.spec import Spec
from verishape.tables import load_rows


def verify(
    model: Any,
    spec: Spec | PathLike,
    data: Any = None,
    *,
    holdout: Any = None,
    target: str | None = None,
    timeout: float | None = None,
    total_timeout: float | None = None,
    engine: Engine = "auto",
    jobs: int = 1,
    only: Iterable[str] | None = None,
    proofs: PathLike | None = None,
) -> Result:
    """Prove or refute each property of a spec.

    `model` is a `Model`, a fitted estimator (verishape's, or one that `import_model` takes) or a model file's path.
    `data` is a table's path, a data frame, an array or an `(X, y)` pair. `timeout` is in seconds, for each property,
    and `total_timeout` for all of them together.
    `holdout`, a table that the model has not seen, decides each `rate` that has a `confidence`.
    `proofs` is a folder to write certificates to, for `verishape check`.
    """
    model = as_model(model, data)
    rows, held = (None if table is None else load_rows(model, table, target=target) for table in (data, holdout))
    return prove.verify(
        model,
        spec,
        data=rows,
        holdout=held,
        timeout=timeout,
        total_timeout=total_timeout,
        engine=engine,
        jobs=jobs,
        only=only,
        proofs=proofs,
    )


def coverage(
    model: Any,
    spec: Spec | PathLike,
    data: Any,
    *,
    holdout: Any = None,
    target: str | None = None,
    timeout: float | None = None,
) -> Result:
    """Find where a model acts without data. The result's `coverage` holds the findings, and can plot them.

    `data` is the training table, and `holdout` a second one whose rows are counted in the gaps.
    `timeout` is for each property, and once more for all the empty regions together.
    """
    model = as_model(model, data)
    other = None if holdout is None else load_rows(model, holdout, target=target)
    return run_coverage(model, spec, load_rows(model, data, target=target), other=other, timeout=timeout)


def run_tests(
    model: Any,
    spec: Spec | PathLike,
    data: Any = None,
    *,
    predict: Any = None,
    score: Callable[[Any], Any] | None = None,
    seed: int = 0,
    max_inputs: int | None = None,
    only: Iterable[str] | None = None,
    target: str | None = None,
) -> Result:
    """Try to falsify each property with a seeded, shrinking test. The result's `tests` holds the outcomes.

    `predict`, a function of a table or an object with such a method, is a copy to test in place of the model's own.
    `score` gives that copy's scores. With `data`, each test counts its inputs that fall where there is none.
    """
    from verishape import falsify

    model = as_model(model, data)
    rows = None if data is None else load_rows(model, data, target=target)
    budget = falsify.MAX_INPUTS if max_inputs is None else max_inputs
    return falsify.run_tests(
        model, spec, data=rows, predict=predict, score=score, seed=seed, max_inputs=budget, only=only
    )


def diff(
    old: Any,
    new: Any,
    spec: Spec | PathLike,
    data: Any = None,
    *,
    target: str | None = None,
    by: Iterable[str] | None = None,
    timeout: float | None = None,
    proofs: PathLike | None = None,
) -> Result:
    """Prove that two models decide alike in a spec's domain, or find where they do not: see the result's `diff`.

    `by` names columns of the table, by which to count who gains and who loses. `proofs` is a folder for `check`.
    """
    from verishape.claims.model_pairs import aligned
    from verishape.compare.models import compare, comparison_folder

    files = [each for each in (old, new, spec) if isinstance(each, str | os.PathLike)]
    folder = None if proofs is None else comparison_folder(proofs, *files)
    columns = None if by is None else [by] if isinstance(by, str) else list(by)
    old, new = as_model(old, data), as_model(new, data)
    rows = None if data is None else load_rows(aligned(old, new)[0], data, target=target)
    return compare(old, new, spec, data=rows, by=columns, timeout=timeout, folder=folder)
