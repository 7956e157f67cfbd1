"""The coverage record as text for a terminal."""

from collections.abc import Iterator, Sequence

from verishape.model.wording import counted, printable
from verishape.report.findings import region_text
from verishape.result.coverage import SHOWN, Combination, Coverage, EmptyRegion, Gap, Part, Support, class_text

FEW = 5  # entries of the lesser lists; gaps that chance explains are shown only to make up this many


def coverage_text(coverage: Coverage, *, full: bool = False) -> str:
    """`full` lists every entry of the record, not only the first of each list."""
    sections = (_opening, _support, _excluded, _gaps, _tails, _thin_parts, _combinations, _closing)
    blocks = (list(map(printable, section(coverage, full))) for section in sections)
    return "\n\n".join("\n".join(block) for block in blocks if block)


def _opening(coverage: Coverage, full: bool) -> Iterator[str]:
    yield f"Coverage by {counted(coverage.rows, 'row')}{_labelled(coverage, coverage.labels)}."
    if other := coverage.other:
        yield (
            f"Of the {counted(other.rows, 'row')} held out in {other.name}, {other.in_gaps:,} fall in gaps, "
            f"{other.in_tails:,} in tails and {other.outside_rows:,} outside the domain or assumptions."
        )


def _support(coverage: Coverage, full: bool) -> Iterator[str]:
    if coverage.support:
        yield "Data behind each property"
    width = max((len(entry.id) for entry in coverage.support), default=0)
    for entry in coverage.support:
        head = f"  {entry.id:<{width}}  {entry.verdict or '-':<7}  "
        held_out = "" if entry.other_rows is None else f"; {entry.other_rows:,} held out"
        yield f"{head}{counted(entry.rows, 'row')}{_labelled(coverage, entry.labels)}{held_out}"
        if remarks := list(_remarks(entry)):
            yield f"{'':<{len(head)}}{'! ' * bool(entry.flag)}{'; '.join(remarks)}"


def _remarks(entry: Support) -> Iterator[str]:
    if entry.flag:
        yield entry.flag
    if entry.contradicting:
        yield f"contradicted by {_rows(entry.contradicting, entry.contradicting_rows)}"
    if entry.note:
        yield entry.note
    if entry.outside:
        yield f"{entry.outside:,} more outside the domain or assumptions"


def _excluded(coverage: Coverage, full: bool) -> Iterator[str]:
    if coverage.outside_rows:
        yield f"Outside the domain or assumptions, where nothing is proved: {counted(coverage.outside_rows, 'row')}"
        shown = coverage.outside if full else coverage.outside[:SHOWN]
        yield from (f"  {_rows(entry.rows, entry.first_rows)}: {entry.reason}" for entry in shown)
        yield from _more(len(coverage.outside) - len(shown))


def _gaps(coverage: Coverage, full: bool) -> Iterator[str]:
    gaps, surprising = coverage.gaps, sum(gap.surprising for gap in coverage.gaps)
    accepted = sum(gap.surprising and gap.accepted is not None for gap in gaps)
    if surprising:
        yield (
            f"Gaps in the data: {surprising:,} too large for chance, {len(coverage.open_risks):,} of them risky"
            + f" and {accepted:,} accepted" * bool(accepted)
        )
    else:
        yield "Gaps in the data: none is too large for chance" + ". The first of those found:" * bool(gaps)
    shown = gaps if full else gaps[: min(SHOWN, max(surprising, FEW))]
    for number, gap in enumerate(shown, 1):
        yield f"{number:>4}. {region_text(gap)}"
        reason = "" if gap.accepted is None else f" ({' '.join(gap.accepted.split())})"
        yield f"      {gap.standing}{reason}: {_expected(gap)}; {gap.behaviour}"
        yield from _evidence(coverage, gap)
    yield from _more(len(gaps) - len(shown))


def _tails(coverage: Coverage, full: bool) -> Iterator[str]:
    if coverage.tails:
        yield f"Tails, which the domain allows beyond the data: {len(coverage.tails):,}"
    shown = coverage.tails if full else coverage.tails[:FEW]
    for tail in shown:
        yield f"    - {region_text(tail)}: {tail.behaviour}"
        yield from _evidence(coverage, tail)
    yield from _more(len(coverage.tails) - len(shown))


def _thin_parts(coverage: Coverage, full: bool) -> Iterator[str]:
    if coverage.part_count:
        count = f"{coverage.thin_count:,}" if coverage.thin_count else "none"
        title = f"Shapes and local models that rest on fewer than {coverage.thin_below} rows"
        yield f"{title}: {count} of {coverage.part_count:,}"
    shown = coverage.thin_parts if full else coverage.thin_parts[:FEW]
    yield from (f"    - {_part(coverage, part)}" for part in shown)
    yield from _more(coverage.thin_count - len(shown))


def _part(coverage: Coverage, part: Part) -> str:
    rows = counted(part.rows, "row") + _labelled(coverage, part.labels)
    if part.weight is None:
        return f"{part.name}, {part.text}, fires on {rows}, alone on {part.alone}"
    return f"{part.name}, of weight {part.weight:+.3g}, holds {rows}: {part.text}"


def _combinations(coverage: Coverage, full: bool) -> Iterator[str]:
    if coverage.combinations:
        yield f"Combinations of shapes that inputs can reach and no row visits: {len(coverage.combinations):,}"
    shown = coverage.combinations if full else coverage.combinations[:FEW]
    for entry in shown:
        names = " with ".join(entry.inside) + "".join(f" without {name}" for name in entry.outside)
        yield f"    - {names}: {_expected(entry)}; {entry.behaviour}"
        yield from _evidence(coverage, entry)
    yield from _more(len(coverage.combinations) - len(shown))


def _closing(coverage: Coverage, full: bool) -> Iterator[str]:
    yield from (f"Note: {note}" for note in coverage.notes)
    if coverage.fails_gate:
        yield f"Gate failed: {counted(len(coverage.open_risks), 'risky gap')}."
        yield "Add data there, rule it out with assume, or give a reason under [[coverage.accept]]."
    elif coverage.gated:
        yield "Gate passed: no risky gap was found that the spec does not accept."


def _evidence(coverage: Coverage, region: EmptyRegion) -> Iterator[str]:
    if trial := region.trial:
        gaining = int(trial.after[1] > trial.before[1])
        shift = (
            f" ({class_text(coverage.classes[gaining])}: from {trial.before[gaining]:,} to {trial.after[gaining]:,})"
        )
        changes = (
            counted(trial.changed, "decision") + shift * (trial.before != trial.after)
            if trial.changed
            else "no decision"
        )
        yield f"      moving the {counted(sum(trial.after), 'nearest row')} in changes {changes}"
    if region.other_rows:
        errors = "" if region.other_errors is None else f", {region.other_errors:,} predicted wrongly"
        yield f"      {counted(region.other_rows, 'held-out row')} inside{errors}"


def _expected(region: Gap | Combination) -> str:
    return f"{region.expected_rows:,.{0 if region.expected_rows >= 10 else 1}f} rows expected"


def _labelled(coverage: Coverage, counts: tuple[int, int] | None) -> str:
    if not counts or not any(counts):
        return ""
    return f" ({', '.join(f'{class_text(label)}: {n:,}' for n, label in zip(counts, coverage.classes, strict=True))})"


def _rows(count: int, numbers: Sequence[int]) -> str:
    listed = ", ".join([*map(str, numbers[:FEW]), *["..."] * (count > FEW)])
    return counted(count, "row") + f" (no. {listed})" * bool(numbers)


def _more(count: int) -> Iterator[str]:
    if count:
        yield f"      and {count:,} more"
