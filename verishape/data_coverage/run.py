"""Everything that the data says of where a model and its spec are backed by rows."""

from collections.abc import Callable, Iterator, Sequence
from itertools import islice

import numpy as np
from msgspec.structs import replace

from verishape.data_coverage.combinations import unvisited_combinations
from verishape.data_coverage.empty_regions import Examiner
from verishape.data_coverage.gaps import GapSearch, Hole
from verishape.data_coverage.probes import Prober, class_counts
from verishape.data_coverage.ranking import importance, is_risky, ranked
from verishape.data_coverage.support import excluded_rows, support_of
from verishape.data_coverage.tails import tails_of
from verishape.data_coverage.thin_terms import thin_limit, thin_terms
from verishape.errors import InputError
from verishape.expressions.predicates import Not, all_of
from verishape.files import PathLike
from verishape.geometry import Where
from verishape.model import Model, Rows
from verishape.model.imported import import_warnings
from verishape.model.listing import heaviest, listed_shapes
from verishape.model.wording import counted, printable, rule_text
from verishape.numeric.doubles import LARGEST
from verishape.prove import verify
from verishape.result import Inputs, PropertyResult, Result, Run
from verishape.result.coverage import Combination, Coverage, EmptyRegion, Gap, OtherTable, Tail
from verishape.result.sources import Sources
from verishape.spec import BoundSpec, Spec, bind
from verishape.spec.kinds import RobustClaim

TIMEOUT = 60.0  # for all the questions to the prover together
MOST_COMBINED, MOST_COMBINATIONS, MOST_THIN = 60, 40, 100


def run_coverage(
    model: Model,
    spec: Spec | PathLike,
    data: Rows,
    *,
    other: Rows | None = None,
    timeout: float | None = None,
    progress: Callable[[str], None] | None = None,
) -> Result:
    """Verify the properties, for the sake of their support, and find the coverage. Only gaps bear on the gate."""
    bound, run = bind(spec, model), Run.now({})
    properties: tuple[PropertyResult, ...] = ()
    # A `robust` property takes a search for each row, and its verdict already speaks of the data.
    if asked := [claim.id for claim in bound.claims if not isinstance(claim, RobustClaim)]:
        verified = verify(model, bound.spec, data=data, timeout=timeout, only=asked, progress=progress)
        properties, run = verified.properties or (), verified.run
    found = find_coverage(bound, data, properties=properties, other=other, timeout=timeout, progress=progress)
    return Result(inputs=Inputs.of(bound, data), warnings=tuple(import_warnings(model.notes)), coverage=found, run=run)


def find_coverage(
    bound: BoundSpec,
    data: Rows,
    *,
    properties: Sequence[PropertyResult] = (),
    other: Rows | None = None,
    timeout: float | None = None,
    progress: Callable[[str], None] | None = None,
) -> Coverage:
    """`properties` supplies the verdicts and the counterexamples."""
    if not len(data):
        raise InputError(f"{data.name}: coverage needs at least one row.")
    model, progress = bound.model, progress or (lambda line: None)
    admitted, search = bound.admitted(data.values), GapSearch(bound, data, progress)
    holes, prober = search.run(), Prober(bound, data, admitted)
    examiner, notes = Examiner(bound, prober, other, timeout or TIMEOUT), search.notes
    gaps = ranked(model, list(_gaps(bound, holes, examiner, progress)), prober.rows)
    progress("tails and shapes")
    tails, combinations = _tails(bound, data, examiner), _combinations(bound, data, examiner, notes)
    part_count, thin = thin_terms(model, data)
    verdicts, gated = {entry.id: entry.verdict for entry in properties}, bound.spec.document.coverage.fail_on_risky_gaps
    found = Coverage(
        classes=model.classes,
        rows=len(data),
        labels=None if data.labels is None else class_counts(data.labels),
        support=tuple(
            support_of(bound, claim, data, admitted, verdicts.get(claim.id), other) for claim in bound.claims
        ),
        gaps=gaps,
        tails=tails,
        outside_rows=int((~admitted).sum()),
        outside=excluded_rows(bound, data),
        part_count=part_count,
        thin_below=thin_limit(len(data)),
        thin_count=len(thin),
        thin_parts=tuple(thin[:MOST_THIN]),
        combinations=combinations,
        other=None if other is None else _other_table(bound, other, gaps, tails),
        notes=(
            *notes,
            *_undecided([*gaps, *tails, *combinations]),
            *_unbounded(tails),
            *_doubtful_acceptances(bound, data, holes),
        ),
        gated=gated,
        fails_gate=gated and any(gap.risky and gap.accepted is None for gap in gaps),
    )
    return found.with_sources(Sources(bound, data, other, properties))


def _gaps(bound: BoundSpec, holes: list[Hole], examiner: Examiner, progress: Callable[[str], None]) -> Iterator[Gap]:
    accepted = bound.spec.document.coverage.accept
    for number, hole in enumerate(holes, 1):
        progress(f"the model in gap {number} of {len(holes)}")
        if (found := examiner.examine(hole.where)) is not None:
            risky = is_risky(bound.model, hole.where, found["decisions"], found["decided"], found["trial"])
            yield Gap(
                text=hole.text,
                where=hole.where,
                expected_rows=hole.expected_rows,
                surprising=hole.surprising,
                risky=hole.surprising and risky,
                accepted=accepted[hole.accepted_by[0]].reason if hole.accepted_by else None,
                **found,
            )


def _tails(bound: BoundSpec, data: Rows, examiner: Examiner) -> tuple[Tail, ...]:
    model, tails = bound.model, []
    for name, way, condition in [(own, *tail) for own in bound.domain for tail in tails_of(bound, own, data.values)]:
        if (found := examiner.examine(where := {name: condition})) is not None:
            tail = Tail(text=rule_text(model, where, brief=False), feature=name, side=way, where=where, **found)
            tails.append(tail if name in model.used_features else replace(tail, examples=()))
    return tuple(sorted(tails, key=lambda tail: (-importance(1, tail.trial), tail.feature not in model.used_features)))


def _combinations(bound: BoundSpec, data: Rows, examiner: Examiner, notes: list[str]) -> tuple[Combination, ...]:
    shapes = listed_shapes(bound.model)
    if len(shapes) > MOST_COMBINED:
        notes.append(f"Combinations were sought among the heaviest {MOST_COMBINED} of {len(shapes):,} shapes.")
        shapes = heaviest(shapes, MOST_COMBINED)
    candidates, combinations = unvisited_combinations(bound, shapes, data.values), []
    for entry, box in islice(candidates, MOST_COMBINATIONS):
        inside, outside = ([bound.model.predicate_of(shape.where) for shape in own] for own in entry[1:])
        if (found := examiner.examine(box, all_of([*inside, *map(Not, outside)]))) is not None:
            texts = [rule_text(bound.model, shape.where) for shape in (*entry.inside, *entry.outside)]
            combinations.append(
                Combination(
                    text=" and ".join(f"{'not ' * (i >= len(entry.inside))}({text})" for i, text in enumerate(texts)),
                    inside=tuple(shape.name for shape in entry.inside),
                    outside=tuple(shape.name for shape in entry.outside),
                    expected_rows=round(entry.expected_rows, 1),
                    **found,
                )
            )
    if next(candidates, None):
        notes.append(f"Of the unvisited combinations of shapes, only the largest {MOST_COMBINATIONS} were examined.")
    return tuple(sorted(combinations, key=lambda entry: -importance(entry.expected_rows, entry.trial)))


def _other_table(bound: BoundSpec, other: Rows, gaps: Sequence[Gap], tails: Sequence[Tail]) -> OtherTable:
    return OtherTable(
        name=other.name,
        digest=other.digest,
        rows=len(other),
        in_gaps=_rows_in_any(bound.model, [gap.where for gap in gaps], other.values),
        in_tails=_rows_in_any(bound.model, [tail.where for tail in tails], other.values),
        outside_rows=int((~bound.admitted(other.values)).sum()),
    )


def _rows_in_any(model: Model, boxes: list[Where], rows: np.ndarray) -> int:
    inside = np.zeros(len(rows), bool)
    for where in boxes:
        inside |= model.inside(where, rows)
    return int(inside.sum())


def _undecided(regions: Sequence[EmptyRegion]) -> Iterator[str]:
    if count := sum(not region.decided for region in regions):
        yield f"The prover did not settle the decision in {counted(count, 'empty region')}. A longer timeout may."


def _unbounded(tails: Sequence[Tail]) -> Iterator[str]:
    ranges = (
        (tail.feature, tail.where[tail.feature].closed_range()) for tail in tails if tail.side in ("below", "above")
    )
    if names := list(dict.fromkeys(name for name, ends in ranges if LARGEST in map(abs, ends))):
        others = f" and {counted(len(names) - 1, 'other feature')}" * (len(names) > 1)
        yield printable(f"The tails of {names[0]}{others} have no end. Give a min and a max in [domain].")


def _doubtful_acceptances(bound: BoundSpec, data: Rows, holes: list[Hole]) -> Iterator[str]:
    in_use = {index for hole in holes if hole.surprising for index in hole.accepted_by}
    for index, (entry, region) in enumerate(zip(bound.spec.document.coverage.accept, bound.accepted_gaps, strict=True)):
        if index not in in_use:
            rows = counted(int(bound.meeting(region, data.values).sum()), "row")
            yield printable(
                f"The accepted region {' '.join(entry.where.split())} covers no large gap, and holds {rows}."
            )
