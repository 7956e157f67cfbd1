"""The loop of a repair: build a candidate, put it to the prover as it will ship, and take on what is not yet proved."""

import os
import warnings
from collections.abc import Callable, Collection, Iterable
from typing import Any

from msgspec.structs import replace

from verishape import prove
from verishape.adapters import as_model
from verishape.errors import InputError, VerishapeWarning
from verishape.files import PathLike, refuse_overwriting, write_atomically
from verishape.model import Model, Rows
from verishape.model.imported import NOTE as IMPORTED_NOTE
from verishape.model.training_notes import REQUIREMENTS_NOTE, box_key
from verishape.repairing.confinement import is_confined
from verishape.repairing.conflicts import refuse_conflicts
from verishape.repairing.native import NativeFile, native_source
from verishape.repairing.outcome import Cost, Repair
from verishape.repairing.requirements import Requirement, Requirements
from verishape.repairing.search import Candidate, candidate_for
from verishape.repairing.trials import SHARE_FOR_A_TRIAL, Progress
from verishape.result import PropertyResult, Result, Verdict
from verishape.spec import Spec, bind
from verishape.spec.kinds import universal
from verishape.tables import load_rows

NOTE = "repaired"
ROOM = 4  # times an import's rounding, which grows a little with each tree that is added


def repair(
    model: Any,
    spec: Spec | PathLike,
    data: Any,
    *,
    holdout: Any = None,
    target: str | None = None,
    only: Iterable[str] | None = None,
    native: Any = None,
    native_out: PathLike | None = None,
    timeout: float | None = None,
    time_limit: float | None = None,
    progress: Callable[[str], None] = lambda line: None,
) -> Repair:
    """The nearest model that can be found for which the spec is proved, as the result's `model`; or else an error.

    It stays as close as it can on the rows of `data`, which need no labels. The cost is also measured on `holdout`.
    With `native_out`, it is written there for XGBoost or LightGBM, and the proofs are of that file. `native` is the
    booster, or its file, from which the model was imported, if `model` is not that itself.
    `timeout` is in seconds for each proof, and `time_limit` for the whole repair.
    """
    steps = Progress(time_limit, timeout, progress)
    if native_out is not None:
        inputs = (model, spec, data, holdout, native)
        refuse_overwriting(native_out, *(path for path in inputs if isinstance(path, str | os.PathLike)))
    original = as_model(model, data)
    source = native_source(model, native, native_out)
    file = NativeFile(source, original, data) if source else None
    rows, held = (None if table is None else load_rows(original, table, target=target) for table in (data, holdout))
    outcome, content = run_repair(original, spec, rows, held, file, only=only, progress=steps)
    if native_out is not None and content is not None:
        write_atomically(native_out, content)
    return outcome


def run_repair(
    original: Model,
    spec: Spec | PathLike,
    data: Rows | None,
    holdout: Rows | None,
    file: NativeFile | None,
    *,
    only: Iterable[str] | None,
    progress: Progress,
) -> tuple[Repair, bytes | None]:
    """The repair, and the content of its native file. It writes nothing."""
    if data is None or not len(data):
        raise InputError("a repair needs data: the rows on which the model is to change as little as it can.")
    bound = bind(spec, original)
    selected = bound.select(only)
    claims = universal(selected)
    if not claims:
        raise InputError("there is no class, score, monotone or invariant property, so there is nothing to repair.")

    def verified(model: Model, what: str, *, with_rows: bool = True) -> Result:
        progress(f"verifying {what}")
        result = prove.verify(
            model,
            bound.spec,
            data=data if with_rows else None,
            holdout=holdout if with_rows else None,
            only=[claim.id for claim in (selected if with_rows else claims)],
            timeout=progress.timeout,
            total_timeout=max(progress.seconds_left, 1e-3),
            progress=lambda line: progress(f"verifying {what}: {line}"),
        )
        if not result.passed:
            progress()
        return result

    def unproved(result: Result) -> list[str]:
        return [claim.id for claim in claims if result[claim.id].verdict != Verdict.PROVED]

    result = verified(original, "the model", with_rows=False)  # which spares counting the rows that break it
    result = result if unproved(result) else verified(original, "the model")
    model, candidate, repaired = original, None, unproved(result)
    content = file.unchanged() if file and not repaired else None
    required = Requirements(bound, claims, data.values, file.writable if file else None)
    for id in (id for id in repaired if result[id].verdict == Verdict.VACUOUS):
        raise required.error(id, f"{id} speaks of no input, so it cannot be proved. Check its region.")
    if repaired:
        refuse_conflicts(required, file.library if file else None)
    for id in (id for id in repaired if id in required.class_ids):
        required.class_boxes(id)  # which names a conflict with a monotone or invariant property
    taken_on: dict[str, list[Requirement]] = {}
    while failing := unproved(result):
        more = _more_to_take_on(required, failing, taken_on, candidate)
        if candidate and not more:
            raise _failure(required, result[failing[0]], [*taken_on, *(patch.id for patch in candidate.patches)])
        taken_on |= more
        candidate = candidate_for(required, taken_on, ROOM * original.rounding if file else 0, progress)
        if file:
            progress("writing the native file and importing it again")
            content, model = file.rewritten(candidate.model, candidate.usual, data.values)
        else:
            model = _as_own_model(original, candidate)
        result = verified(model, "the repaired model")
    _judge_other_kinds(required, result)
    regions = candidate.regions if candidate else None
    seconds = min(SHARE_FOR_A_TRIAL * progress.timeout, progress.seconds_left)
    outcome = Repair(
        model=model,
        result=result,
        repaired=tuple(repaired),
        changes=tuple(candidate.changes if candidate else ()),
        cost=Cost.of(original, model, data, "data"),
        holdout_cost=Cost.of(original, model, holdout, "holdout") if holdout is not None and len(holdout) else None,
        confined_to=tuple(regions)
        if regions and all(regions) and is_confined(required, original, model, regions, seconds)
        else None,
    )
    return outcome, content


def _more_to_take_on(
    required: Requirements, failing: list[str], taken_on: Collection[str], last: Candidate | None
) -> dict[str, list[Requirement]]:
    """What to refit for as well. A class property is refitted for only once its patch may have broken another."""
    ids = [id for id in failing if id not in taken_on and id not in required.class_ids]
    if not ids and last:
        ids = [patch.id for patch in last.patches if patch.id not in taken_on]
    return {id: required.on_scores(id) for id in ids}


def _failure(required: Requirements, entry: PropertyResult, taken_on: list[str]) -> InputError:
    if entry.verdict == Verdict.UNKNOWN:
        problem = f"{entry.id} could not be decided for the repaired model, as {entry.reason}"
    else:
        others = [id for id in dict.fromkeys(taken_on) if id != entry.id]
        problem = f"no repair was found that meets {entry.id}" + f" together with {', '.join(others)}" * bool(others)
    return required.error(entry.id, f"{problem}. No model is returned.")


def _judge_other_kinds(required: Requirements, result: Result) -> None:
    """Properties that are judged on rows are not repaired, but a model that fails one is not handed out either."""
    for entry in result:
        if entry.gate == "failed":
            raise required.error(
                entry.id,
                f"the repaired model fails {entry.id}, and a {entry.kind} property cannot be repaired. No model is "
                "returned. To repair the others all the same, name them with --only.",
            )
        if entry.gate == "undecided":
            warnings.warn(f"{entry.id} is {entry.verdict}: {entry.reason}", VerishapeWarning, stacklevel=4)


def _as_own_model(original: Model, candidate: Candidate) -> Model:
    """No library computes it, so it is no import. It keeps just those new formulas that it uses."""
    model, known = candidate.model, {derived.name for derived in original.derived}
    used = known.union(*(term.names for terms in model.terms for term in terms))
    notes = {key: note for key, note in original.notes.items() if key != IMPORTED_NOTE}
    if served := {box_key(box): [patch.id] for patch in candidate.patches for box in patch.boxes}:
        earlier = notes.get(REQUIREMENTS_NOTE)
        notes[REQUIREMENTS_NOTE] = (earlier if isinstance(earlier, dict) else {}) | served
    notes[NOTE] = {"from": original.digest, "changes": [list(change) for change in candidate.changes]}
    return replace(model, derived=tuple(derived for derived in model.derived if derived.name in used), notes=notes)
