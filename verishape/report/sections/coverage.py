"""Where data backs the model, and where it acts without any."""

from collections.abc import Iterable, Iterator, Sequence

from verishape.geometry import where_text
from verishape.model import Label
from verishape.model.wording import counted
from verishape.report.blocks import (
    Block,
    Item,
    Phrase,
    Words,
    bullets,
    code,
    heading,
    item,
    left_out,
    paragraph,
    quiet,
    sentence,
    strong,
    table,
)
from verishape.report.requirements import badge
from verishape.result.coverage import (
    SHOWN,
    Combination,
    Coverage,
    EmptyRegion,
    Gap,
    Support,
    Tail,
    ThinTerm,
    class_text,
)

FEW = 5  # entries of the lesser lists; gaps that chance explains are shown only to make up this many
LONGEST_REGION = 400
GAPS_EXPLAINED = (
    "A proof says what the model does, not whether any data backs it. A gap is a box of at most three conditions, "
    "allowed by the domain and the assumptions, that holds no row; its expected rows are those that it would hold if "
    "its conditions were independent. It is risky if chance does not explain it, the model reads one of its features, "
    "and the decision may change inside it or is not that of the nearest rows. Moving those rows in is a sample, and "
    "no proof."
)


def coverage_blocks(coverage: Coverage, *, full: bool = False) -> Iterator[Block]:
    """All that `verishape coverage` says. `full` lists every entry of the record, not only the first of each list."""
    opening, *regions = empty_region_blocks(coverage, None if full else FEW)
    yield opening
    if coverage.support:
        yield heading("The data behind each requirement")
        rows: list[list[Words]] = [
            [strong(each.id), badge(each.verdict) if each.verdict else "", support_words(each, coverage.classes)]
            for each in coverage.support
        ]
        yield table(["", "", ""], rows)
    yield from regions
    yield from (paragraph(f"Note: {note}") for note in coverage.notes)
    if coverage.fails_gate:
        yield paragraph(Phrase("Gate failed", "bad"), f": {counted(len(coverage.open_risks), 'risky gap')}.")
        yield paragraph("Add data there, rule it out with assume, or give a reason under [[coverage.accept]].")
    elif coverage.gated:
        yield paragraph("Gate passed: no risky gap was found that the spec does not accept.")


def empty_region_blocks(coverage: Coverage, limit: int | None) -> Iterator[Block]:
    """A paragraph on the tables, then whatever rests on few rows or none, with at most `limit` entries a list."""
    said = f"Coverage by {counted(coverage.rows, 'row')}{_by_label(coverage.labels, coverage.classes)}."
    if other := coverage.other:
        said += f" Of the {counted(other.rows, 'row')} held out in {other.name}, {other.in_gaps:,} fall in gaps, "
        said += f"{other.in_tails:,} in tails and {other.outside_rows:,} outside the domain or assumptions."
    yield paragraph(said)
    title = f"Outside the domain or assumptions, where nothing is proved: {counted(coverage.outside_rows, 'row')}"
    yield from _list(title, (f"{_rows(each.rows, each.first_rows)}: {each.reason}" for each in coverage.outside), limit)
    yield from _gaps(coverage, every=limit is None)
    title = f"Tails, which the domain allows beyond the data: {len(coverage.tails):,}"
    yield from _list(title, (_tail(coverage, tail) for tail in coverage.tails), limit)
    title = f"Shapes and local models that rest on fewer than {coverage.thin_below} rows"
    title += f": {coverage.thin_count:,} of {coverage.part_count:,}"
    yield from _list(title, (_thin_term(coverage, term) for term in coverage.thin_parts), limit)
    title = f"Combinations of shapes that inputs can reach and no row visits: {len(coverage.combinations):,}"
    yield from _list(title, (_combination(coverage, each) for each in coverage.combinations), limit)


def support_words(support: Support, classes: Sequence[Label]) -> list[str | Phrase]:
    held_out = "" if support.other_rows is None else f", and {support.other_rows:,} held out"
    said = [f"Its region holds {counted(support.rows, 'row')}{_by_label(support.labels, classes)}{held_out}."]
    if support.contradicting:
        said.append(f"It is contradicted by {_rows(support.contradicting, support.contradicting_rows)}.")
    said += [sentence(support.note)] if support.note else []
    said += [f"{support.outside:,} more lie outside the domain or assumptions."] if support.outside else []
    return [Phrase(support.flag, "warn"), ": ", " ".join(said)] if support.flag else [" ".join(said)]


def gap_sentence(gap: Gap) -> str:
    there = f"the model gives {gap.behaviour}" if len(gap.decisions) == 1 else gap.behaviour
    return f"No data row has {_region_text(gap)}; {there}."


def _list(title: str, entries: Iterable[Words | Item], limit: int | None) -> Iterator[Block]:
    if listed := list(entries):
        yield from (heading(title), bullets(listed[:limit]), *left_out(len(listed) - len(listed[:limit])))


def _gaps(coverage: Coverage, *, every: bool) -> Iterator[Block]:
    gaps, surprising = coverage.gaps, sum(gap.surprising for gap in coverage.gaps)
    accepted = sum(gap.surprising and gap.accepted is not None for gap in gaps)
    found = f"{surprising:,} too large for chance, {len(coverage.open_risks):,} of them risky"
    found += f" and {accepted:,} accepted" if accepted else ""
    yield heading(f"Gaps in the data: {found if surprising else 'none is too large for chance'}")
    if shown := gaps if every else gaps[: min(SHOWN, max(surprising, FEW))]:
        yield bullets((_gap(coverage, gap) for gap in shown), first_number=1)
        yield from left_out(len(gaps) - len(shown))


def _gap(coverage: Coverage, gap: Gap) -> Item:
    is_open = gap in coverage.open_risks
    standing = Phrase(gap.standing, ("bad" if coverage.gated else "warn") if is_open else "neutral")
    reason = "" if gap.accepted is None else f" ({gap.accepted.strip()})"
    verdict: Words = [standing, f"{reason}: {_expected(gap)}; {gap.behaviour}"]
    return item(code(_region_text(gap)), verdict, *_evidence(coverage, gap))


def _tail(coverage: Coverage, tail: Tail) -> Item:
    return item([code(_region_text(tail)), f": {tail.behaviour}"], *_evidence(coverage, tail))


def _thin_term(coverage: Coverage, term: ThinTerm) -> Words:
    rows = counted(term.rows, "row") + _by_label(term.labels, coverage.classes)
    if term.weight is None:
        return f"{term.name}, {term.text}, fires on {rows}, alone on {term.alone}"
    return [f"{term.name}, of weight {term.weight:+.3g}, holds {rows}: ", code(term.text)]


def _combination(coverage: Coverage, combination: Combination) -> Item:
    names = " with ".join(combination.inside) + "".join(f" without {name}" for name in combination.outside)
    return item(f"{names}: {_expected(combination)}; {combination.behaviour}", *_evidence(coverage, combination))


def _evidence(coverage: Coverage, region: EmptyRegion) -> Iterator[Phrase]:
    if probe := region.trial:
        changes = counted(probe.changed, "decision") if probe.changed else "no decision"
        label, before, after = max(zip(coverage.classes, probe.before, probe.after, strict=True), key=_gain)
        shift = f" ({class_text(label)}: from {before:,} to {after:,})" if before != after else ""
        yield quiet(f"moving the {counted(sum(probe.after), 'nearest row')} in changes {changes}{shift}")
    if region.other_rows:
        errors = "" if region.other_errors is None else f", {region.other_errors:,} predicted wrongly"
        yield quiet(f"{counted(region.other_rows, 'held-out row')} inside{errors}")


def _gain(counts: tuple[Label, int, int]) -> int:
    return counts[2] - counts[1]


def _region_text(region: Gap | Tail) -> str:
    """The record's own text, which can be pasted into a spec, unless lists of categories make it too long to read."""
    return region.text if len(region.text) <= LONGEST_REGION else where_text(region.where)


def _expected(region: Gap | Combination) -> str:
    return f"{region.expected_rows:,.{0 if region.expected_rows >= 10 else 1}f} rows expected"


def _by_label(counts: Sequence[int] | None, classes: Sequence[Label]) -> str:
    if not counts or not any(counts):
        return ""
    return f" ({', '.join(f'{class_text(label)}: {count:,}' for count, label in zip(counts, classes, strict=True))})"


def _rows(count: int, numbers: Sequence[int]) -> str:
    first = ", ".join(map(str, numbers[:FEW])) + (", ..." if count > FEW else "")
    return counted(count, "row") + (f" (no. {first})" if numbers else "")
