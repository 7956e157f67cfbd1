"""The steps of `coverage`, in order, and the record that they fill."""

from collections.abc import Callable, Iterator, Sequence
from itertools import islice

from msgspec.structs import replace

from verishape.data_coverage.combinations import unvisited_combinations
from verishape.data_coverage.empty_regions import Examiner
from verishape.data_coverage.findings import grouped, importance
from verishape.data_coverage.gaps import EmptyBox, GapSearch
from verishape.data_coverage.probes import class_counts
from verishape.data_coverage.support import excluded_rows, support_of, support_shows_verdict
from verishape.data_coverage.tails import tail_conditions
from verishape.data_coverage.thin_terms import local_model_terms, thin_limit, thin_shapes
from verishape.errors import InputError
from verishape.expressions.predicates import Not, all_of, any_of
from verishape.files import PathLike
from verishape.model import Model, Rows
from verishape.model.imported import import_warnings
from verishape.model.listing import ListedShape, heaviest, listed_shapes, unlisted_leaves
from verishape.model.wording import counted, printable, rule_text
from verishape.numeric.doubles import LARGEST
from verishape.prove import verify
from verishape.result import Inputs, PropertyResult, Result, Run, Verdict
from verishape.result.coverage import Combination, Coverage, EmptyRegion, Gap, OtherTable, Tail
from verishape.result.sources import Sources
from verishape.spec import BoundSpec, Spec, bind

TIMEOUT = 60.0  # for all the questions to the prover together
MOST_COMBINED, MOST_COMBINATIONS, MOST_THIN = 60, 40, 100
LEAST_MISSED = 10  # a combination that lacks fewer rows may well be empty by chance
Progress = Callable[[str], None]


def run_coverage(
    model: Model,
    spec: Spec | PathLike,
    data: Rows,
    *,
    other: Rows | None = None,
    timeout: float | None = None,
    progress: Progress | None = None,
) -> Result:
    """Verify the properties, for the sake of their support, and find the coverage. Only gaps bear on the gate."""
    bound, run = bind(spec, model), Run.now({})
    properties: tuple[PropertyResult, ...] = ()
    if asked := [claim.id for claim in bound.claims if support_shows_verdict(claim)]:
        verified = verify(
            model, bound.spec, data=data, timeout=timeout, only=asked, count_rows=False, progress=progress
        )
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
    progress: Progress | None = None,
) -> Coverage:
    """`properties` supplies the verdicts and the counterexamples. `other` is the holdout."""
    if not len(data):
        raise InputError(f"{data.name}: coverage needs at least one row.")
    model, progress = bound.model, progress or (lambda line: None)
    data, other = bound.widened(data) or data, bound.widened(other)
    verdicts, admitted = {entry.id: entry.verdict for entry in properties}, bound.admitted(data.values)
    proved = [claim for claim in bound.claims if verdicts.get(claim.id) == Verdict.PROVED]
    search, examiner = GapSearch(bound, data, progress), Examiner(bound, data, other, proved, timeout or TIMEOUT)
    boxes, notes = search.run(), search.notes
    examined = list(_gaps(bound, boxes, examiner, progress))
    gaps, findings = grouped(model, examined, data.values)
    if left_out := len(examined) - len(gaps):
        notes.append(f"Lesser gaps of the same findings, which new rows would often enter, are left out: {left_out:,}.")
    progress("tails and shapes")
    shapes = listed_shapes(model)
    if leaves := unlisted_leaves(model):
        notes.append(f"Thin parts and combinations were not sought among the {leaves:,} leaves that are held as trees.")
    local = sorted(local_model_terms(model, shapes, data), key=lambda term: term.rows)
    shapes = [shape for shape in shapes if not shape.serves]  # the others rest on a requirement, not on rows
    tails, combinations = _tails(bound, data, examiner), _combinations(bound, shapes, data, examiner, notes)
    thin = [term for term in local if term.rows < thin_limit(len(data))] + thin_shapes(bound, shapes, data)
    notes += [*_undecided([*gaps, *tails, *combinations]), *_unbounded(model, tails)]
    gated = bound.spec.document.coverage.fail_on_risky_gaps
    found = Coverage(
        classes=model.classes,
        rows=len(data),
        labels=None if data.labels is None else class_counts(model, data.labels),
        support=tuple(
            support_of(bound, claim, data, admitted, verdicts.get(claim.id), other) for claim in bound.claims
        ),
        gaps=gaps,
        findings=findings,
        tails=tails,
        outside_rows=int((~admitted).sum()),
        outside=excluded_rows(bound, data),
        part_count=len(shapes) + len(local),
        thin_below=thin_limit(len(data)),
        thin_count=len(thin),
        thin_parts=tuple(thin[:MOST_THIN]),
        combinations=combinations,
        other=None if other is None else _holdout_counts(bound, other, gaps, tails),
        notes=(*notes, *_needless_acceptances(bound, data, boxes)),
        gated=gated,
        fails_gate=gated and any(gap.is_open for gap in gaps),
    )
    return found.with_sources(Sources(bound, data, other, properties))


def _gaps(bound: BoundSpec, boxes: list[EmptyBox], examiner: Examiner, progress: Progress) -> Iterator[Gap]:
    accepted = bound.spec.document.coverage.accept
    for number, box in enumerate(boxes, 1):
        progress(f"the model in gap {number} of {len(boxes)}")
        if behaviour := examiner.examine(box.where):
            yield Gap(
                text=box.text,
                where=box.where,
                expected_rows=box.expected_rows,
                surprising=box.confirmed,
                confirmation=box.confirmation,
                enclosed=box.enclosed,
                risky=box.confirmed and behaviour["stake"] is not None,
                accepted=accepted[box.accepted_by[0]].reason if box.accepted_by else None,
                **behaviour,
            )


def _tails(bound: BoundSpec, data: Rows, examiner: Examiner) -> tuple[Tail, ...]:
    model, read, unread = bound.model, [], []
    for name, way, condition in tail_conditions(bound, data.values):
        where = {name: condition}
        if behaviour := examiner.examine(where):
            tail = Tail(text=rule_text(model, where, brief=False), feature=name, side=way, where=where, **behaviour)
            if model.sources(name) & model.used_features:
                read.append(tail)
            else:
                unread.append(replace(tail, examples=()))
    return (*sorted(read, key=importance, reverse=True), *unread)


def _combinations(
    bound: BoundSpec, shapes: list[ListedShape], data: Rows, examiner: Examiner, notes: list[str]
) -> tuple[Combination, ...]:
    model = bound.model
    if len(shapes) > MOST_COMBINED:
        notes.append(f"Combinations were sought among the heaviest {MOST_COMBINED} of {len(shapes):,} shapes.")
        shapes = heaviest(shapes, MOST_COMBINED)
    candidates, combinations = unvisited_combinations(bound, shapes, data.values), []
    for (expected_rows, inside, outside), box in islice(candidates, MOST_COMBINATIONS):
        conditions = [model.predicate_of(shape.where) for shape in inside]
        conditions += [Not(model.predicate_of(shape.where)) for shape in outside]
        if behaviour := examiner.examine(box, all_of(conditions)):
            behaviour["stake"] = behaviour["stake"] if expected_rows >= LEAST_MISSED else None
            texts = [f"({rule_text(model, shape.where)})" for shape in inside]
            texts += [f"not ({rule_text(model, shape.where)})" for shape in outside]
            combinations.append(
                Combination(
                    text=" and ".join(texts),
                    inside=tuple(shape.name for shape in inside),
                    outside=tuple(shape.name for shape in outside),
                    expected_rows=round(expected_rows, 1),
                    **behaviour,
                )
            )
    if next(candidates, None):
        notes.append(f"Of the unvisited combinations of shapes, only the largest {MOST_COMBINATIONS} were examined.")
    return tuple(sorted(combinations, key=lambda entry: importance(entry, entry.expected_rows), reverse=True))


def _holdout_counts(bound: BoundSpec, holdout: Rows, gaps: Sequence[Gap], tails: Sequence[Tail]) -> OtherTable:
    def rows_in(regions: Sequence[Gap | Tail]) -> int:
        anywhere = any_of(bound.model.predicate_of(region.where) for region in regions)
        return int(bound.meeting(anywhere, holdout.values).sum())

    return OtherTable(
        name=holdout.name,
        digest=holdout.digest,
        rows=len(holdout),
        in_gaps=rows_in([gap for gap in gaps if gap.surprising]),
        in_risky_gaps=rows_in([gap for gap in gaps if gap.risky]),
        in_tails=rows_in(tails),
        outside_rows=int((~bound.admitted(holdout.values)).sum()),
    )


def _undecided(regions: Sequence[EmptyRegion]) -> Iterator[str]:
    if count := sum(not region.decided for region in regions):
        yield f"The prover did not settle the decision in {counted(count, 'empty region')}. A longer timeout may."


def _unbounded(model: Model, tails: Sequence[Tail]) -> Iterator[str]:
    ranges = [tail for tail in tails if tail.side in ("below", "above") and tail.feature in model.positions]
    endless = [tail.feature for tail in ranges if LARGEST in map(abs, tail.where[tail.feature].closed_range())]
    if names := list(dict.fromkeys(endless)):
        others = f" and {counted(len(names) - 1, 'other feature')}" * (len(names) > 1)
        yield printable(f"The tails of {names[0]}{others} have no end. Give a min and a max in [domain].")


def _needless_acceptances(bound: BoundSpec, data: Rows, boxes: list[EmptyBox]) -> Iterator[str]:
    in_use = {index for box in boxes if box.confirmed for index in box.accepted_by}
    for index, (entry, region) in enumerate(zip(bound.spec.document.coverage.accept, bound.accepted_gaps, strict=True)):
        if index not in in_use:
            rows = counted(int(bound.meeting(region, data.values).sum()), "row")
            yield printable(
                f"The accepted region {' '.join(entry.where.split())} covers no large gap, and holds {rows}."
            )
