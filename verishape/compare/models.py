"""Comparing two models: their decisions, and their verdicts on a spec."""

import dataclasses
import time
from collections.abc import Callable, Sequence

import numpy as np
from msgspec.structs import replace

from verishape import prove
from verishape.checker.certificates import values_digest
from verishape.checker.comparison import COMPARISON_FILES, KIND, comparison_files
from verishape.claims.changed_rows import ChangedRows
from verishape.claims.model_pairs import ModelPair
from verishape.compare.regions import Comparison
from verishape.errors import InputError
from verishape.files import PathLike
from verishape.folders import OutputFolder
from verishape.model import NO_LABEL, Model, Rows
from verishape.prove.tasks import DEFAULT_TIMEOUT
from verishape.result import Inputs, Result, Run
from verishape.result.diff import Diff, VerdictChange, differences
from verishape.result.sources import Sources
from verishape.spec import Spec, bind
from verishape.spec.warnings import spec_warnings

MOST_BUDGETS = 6  # more directions than this share so many timeouts


def comparison_folder(path: PathLike, *inputs: PathLike | None) -> OutputFolder:
    return OutputFolder(path, KIND, COMPARISON_FILES, inputs=inputs)


def compare(
    old: Model,
    new: Model,
    spec: Spec | PathLike,
    *,
    data: Rows | None = None,
    by: Sequence[str] | None = None,
    timeout: float | None = None,
    folder: OutputFolder | None = None,
    progress: Callable[[str], None] = lambda line: None,
) -> Result:
    """`data` is encoded for the first of the `aligned` models."""
    if by and data is None:
        raise InputError("--by groups the rows of a table. Give one with --data.")
    pair = ModelPair(old, new, spec)
    shared = None if data is None else pair.shared_rows(data)
    rows = None if shared is None else ChangedRows(pair, shared)
    groups = rows.groups(rows.telling_columns() if by is None else list(dict.fromkeys(by))) if rows else ()
    progress("the old model's verdicts")
    before = _verdicts(pair, old, pair.first, data, timeout)
    progress("the new model's verdicts")
    after = _verdicts(pair, new, pair.second, _relabelled(data, pair.in_new), timeout)
    comparison, start, budget = (
        Comparison(pair, rows, certify=bool(folder)),
        time.monotonic(),
        timeout or DEFAULT_TIMEOUT,
    )
    if not comparison.has_inputs(budget):
        raise InputError(
            "no input was found that meets the spec's domain and 'assume', so there is nothing to compare."
        )
    progress("changed decisions")
    found = [comparison.direction(each, budget * min(1, MOST_BUDGETS / len(pair.switches))) for each in pair.switches]
    diff = Diff(
        old_model=old.digest,
        directions=tuple(direction for direction, _ in found),
        verdicts=tuple(
            VerdictChange(id=a.id, old=a.verdict, new=b.verdict) for a, b in zip(before, after, strict=True)
        ),
        groups=groups,
        **differences(old, new),
    )
    of_values = values_digest(data) if data is not None and not data.digest else None
    result = Result(
        verdict=diff.verdict,
        inputs=replace(Inputs.of(pair.bound, data), model=new.digest, data_values=of_values),
        warnings=tuple(dict.fromkeys([*pair.warnings(), *spec_warnings(pair.bound, shared), *after.warnings])),
        diff=diff.with_sources(Sources(pair.bound, shared, new_model=pair.new)),
        run=Run.now({"diff": round(time.monotonic() - start, 6)}),
    )
    if folder:
        folder.write(comparison_files(pair, result, [certificate for _, certificate in found]))
    return result


def _verdicts(pair: ModelPair, given: Model, model: Model, data: Rows | None, timeout: float | None) -> Result:
    bound = pair.known_to(bind(pair.bound.spec, model), given)
    return prove.verify(model, bound, data=pair.rows_known_to(data, given), timeout=timeout, count_rows=False)


def _relabelled(data: Rows | None, places: np.ndarray) -> Rows | None:
    if data is None or data.labels is None:
        return data
    return dataclasses.replace(data, labels=np.where(data.labelled, places[data.labels], NO_LABEL))
