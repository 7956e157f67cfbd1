"""Where data backs the model, and where it acts without any."""

from collections.abc import Iterable, Iterator, Sequence

from verishape.geometry import quoted_name, where_text
from verishape.model import Label
from verishape.model.wording import NAMES_SHOWN, counted, listed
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
    GapFinding,
    Probe,
    Stake,
    Support,
    Tail,
    ThinTerm,
    class_text,
)

FEW = 5  # entries of the lesser lists
GAPS_OF_A_FINDING = 2
LONGEST_REGION = 400
GAPS_EXPLAINED = (
    "A proof says what the model does, not whether any data backs it. A gap is a box of at most three conditions, "
    "allowed by the domain and the assumptions, that holds no row. It was found on two thirds of the rows and "
    "confirmed on the rest. Its expected rows are those that it would hold if its conditions were independent. It is "
    "risky if something is at stake in it: mostly, that the nearest rows change their class when they are moved in, "
    "though no proved requirement says that they should. Gaps that tell one story are one finding. "
    "Where a list is cut short, result.json has all of it."
)
_STAKES: dict[Stake | None, str] = {
    "pocket": "at one spot inside, most of the nearest rows change",
    "labels differ": "most of the nearest rows have another label",
    "no row to compare": "the assumptions let no row be moved in",
}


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
        risky = f" (risky ones {other.in_risky_gaps:,})" if other.in_gaps and other.in_risky_gaps is not None else ""
        said += f" Of the {counted(other.rows, 'row')} held out in {other.name}, gaps hold {other.in_gaps:,}{risky},"
        said += f" tails hold {other.in_tails:,}, and the domain and assumptions leave out {other.outside_rows:,}."
    yield paragraph(said)
    title = f"Outside the domain or assumptions, where nothing is proved: {counted(coverage.outside_rows, 'row')}"
    yield from _list(title, (f"{_rows(each.rows, each.first_rows)}: {each.reason}" for each in coverage.outside), limit)
    yield from _findings(coverage, every=limit is None)
    title = "Tails, which the domain allows beyond the data"
    yield from _regions(title, coverage.tails, [_tail(coverage, tail) for tail in coverage.tails], limit)
    title = f"Shapes and local models that rest on fewer than {coverage.thin_below} rows"
    title += f": {coverage.thin_count:,} of {coverage.part_count:,}"
    yield from _list(title, (_thin_term(coverage, term) for term in coverage.thin_parts), limit)
    title = "Combinations of shapes that inputs can reach and no row visits"
    entries = [_combination(coverage, each) for each in coverage.combinations]
    yield from _regions(title, coverage.combinations, entries, limit)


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
    if gap.stake == "rows change" and gap.trial:
        there = _changes(gap.trial)
    return f"No data row has {_region_text(gap)}; {there}."


def finding_sentence(finding: GapFinding, gaps: Sequence[Gap]) -> str:
    """Its story, if it has several gaps, and the first of them."""
    return (f"{_story(finding, gaps)}. " if len(gaps) > 1 else "") + gap_sentence(gaps[0])


def _story(finding: GapFinding, gaps: Sequence[Gap]) -> str:
    *first, last = map(quoted_name, finding.features)
    names = (
        listed([*first, last]) if len(first) >= NAMES_SHOWN else " and ".join(filter(None, [", ".join(first), last]))
    )
    if finding.move_together:
        return f"{names} move together, which leaves {counted(len(gaps), 'gap')}"
    return f"{counted(len(gaps), 'gap')} in {names}"


def _list(title: str, entries: Iterable[Words | Item], limit: int | None) -> Iterator[Block]:
    if every := list(entries):
        yield from (heading(title), bullets(every[:limit]), *left_out(len(every) - len(every[:limit])))


def _regions(title: str, regions: Sequence[EmptyRegion], entries: list[Item], limit: int | None) -> Iterator[Block]:
    """Those in which something is at stake come first, and a short list has no others but to show one."""
    at_stake = sum(region.stake is not None for region in regions)
    counts = f"{len(regions):,}" + f", with something at stake in {at_stake:,}" * bool(at_stake)
    return _list(f"{title}: {counts}", entries, limit and min(limit, max(at_stake, 1)))


def _findings(coverage: Coverage, *, every: bool) -> Iterator[Block]:
    findings = coverage.by_finding()
    risky = sum(gaps[0].is_open for _, gaps in findings)
    found = f"{counted(len(findings), 'finding')}, {f'{risky:,}' if risky else 'none'} risky"
    yield heading(f"Gaps in the data: {found if findings else 'none is too large for chance'}")
    if shown := findings[: None if every else SHOWN]:
        most = None if every else GAPS_OF_A_FINDING
        yield bullets((_finding(coverage, finding, gaps, most) for finding, gaps in shown), first_number=1)
        yield from left_out(len(findings) - len(shown))
    unconfirmed = [_gap(coverage, gap) for gap in coverage.gaps if every and not gap.surprising]
    yield from _list("Empty boxes that were not confirmed", unconfirmed, None)


def _finding(coverage: Coverage, finding: GapFinding, gaps: list[Gap], most: int | None) -> Item:
    if len(gaps) == 1:
        return _gap(coverage, gaps[0])
    lines: list[Words] = []
    for gap in gaps[:most]:
        evidence = [phrase.text for phrase in _evidence(coverage, gap)]
        lines.append([*_standing(coverage, gap), ": ", code(_region_text(gap))])
        lines.append(quiet("; ".join([_expected(gap), *[gap.behaviour] * (len(gap.decisions) < 2), *evidence])))
    if rest := gaps[len(gaps[:most]) :]:
        risky = sum(gap.is_open for gap in rest)
        lines.append(f"and {len(rest):,} more" + f", {risky:,} of them risky" * bool(risky))
    return item(strong(_story(finding, gaps)), *lines)


def _gap(coverage: Coverage, gap: Gap) -> Item:
    verdict = [*_standing(coverage, gap), f": {_expected(gap)}; {gap.behaviour}"]
    return item(code(_region_text(gap)), verdict, *_evidence(coverage, gap))


def _standing(coverage: Coverage, gap: Gap) -> list[str | Phrase]:
    badge = Phrase(gap.standing, ("bad" if coverage.gated else "warn") if gap.is_open else "neutral")
    return [badge] if gap.accepted is None else [badge, f" ({gap.accepted.strip()})"]


def _tail(coverage: Coverage, tail: Tail) -> Item:
    return item([code(_region_text(tail)), f": {tail.behaviour}"], *_evidence(coverage, tail))


def _thin_term(coverage: Coverage, term: ThinTerm) -> Words:
    rows = counted(term.rows, "row") + _by_label(term.labels, coverage.classes)
    if term.weight is None:
        return f"{term.name}, {term.text}, fires on {rows}, alone on {term.alone}"
    return [f"{term.name}, of weight {term.weight:+.3g}, holds {rows}: ", code(term.text)]


def _combination(coverage: Coverage, combination: Combination) -> Item:
    first, *others = combination.inside
    names = (
        first
        + f" with {' and '.join(others)}" * bool(others)
        + "".join(f" without {name}" for name in combination.outside)
    )
    return item(f"{names}: {_expected(combination)}; {combination.behaviour}", *_evidence(coverage, combination))


def _evidence(coverage: Coverage, region: EmptyRegion) -> Iterator[Phrase]:
    if region.within:
        noun = "requirement" + "s" * (len(region.within) > 1)
        yield quiet(f"it lies within the proved {noun} {', '.join(region.within)}")
    elif probe := region.trial:
        yield quiet(_changes(probe) + _largest_gain(coverage.classes, probe))
    if region.stake in _STAKES:
        yield quiet(_STAKES[region.stake])
    if region.other_rows:
        errors = "" if region.other_errors is None else f", {region.other_errors:,} predicted wrongly"
        yield quiet(f"{counted(region.other_rows, 'held-out row')} inside{errors}")


def _changes(probe: Probe) -> str:
    another = "another decision" if probe.after else "a very different prediction"
    changes = f"{probe.changed:,} get{'s' * (probe.changed == 1)}" if probe.changed else "none gets"
    required = f", {probe.required:,} of them as a proved requirement demands" if probe.required else ""
    return f"of {counted(probe.moved, 'near row')} moved into it, {changes} {another}{required}"


def _largest_gain(classes: Sequence[Label], probe: Probe) -> str:
    if probe.before == probe.after:
        return ""
    label, before, after = max(zip(classes, probe.before, probe.after, strict=True), key=lambda own: own[2] - own[1])
    return f" ({class_text(label)}: from {before:,} to {after:,})"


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
