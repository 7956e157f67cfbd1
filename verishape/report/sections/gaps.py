"""Where the model acts without data."""

from collections.abc import Iterator, Sequence

from verishape.model.wording import counted
from verishape.report.blocks import Block, Span, Words, bullets, code, heading, paragraph, quiet, table
from verishape.report.findings import region_text
from verishape.report.sections.requirements import labelled
from verishape.result.coverage import SHOWN, Combination, Coverage, EmptyRegion, Gap

RISKS_SHOWN = 25
REGION_COLUMNS = ("Where", "The model there", ">Changed", ">Held out")


def gap_blocks(coverage: Coverage) -> Iterator[Block]:
    labels = f": {labelled(coverage.labels, coverage.classes)}" if coverage.labels else ""
    yield paragraph(
        f"A proof says what the model does, not whether any data backs it. The data has {counted(coverage.rows, 'row')}"
        f"{labels}. A gap is a box of at most three conditions, allowed by the domain and the assumptions, that holds "
        "none of them. It is risky if chance does not explain it, the model reads one of its features, and the "
        "decision may change inside it or is not that of the nearest rows."
    )
    yield heading("Gaps")
    yield from _gaps(coverage)
    if other := coverage.other:
        yield paragraph(
            f"Of the {counted(other.rows, 'row')} of {other.name}, {other.in_gaps:,} fall in a gap, "
            f"{other.in_tails:,} beyond the data and {other.outside_rows:,} outside the domain."
        )


def margin_blocks(coverage: Coverage) -> Iterator[Block]:
    """Whatever else rests on few rows or none."""
    if coverage.tails:
        yield heading("Beyond the data")
        yield paragraph("The domain allows these values, and no row has them.")
        yield table(REGION_COLUMNS, [_region(tail, region_text(tail)) for tail in coverage.tails[:SHOWN]])
        yield from _rest(len(coverage.tails))
    if coverage.outside:
        yield heading("Rows outside the domain")
        yield paragraph(f"No proof speaks of {counted(coverage.outside_rows, 'row')}.")
        rows = [[each.reason, f"{each.rows:,}", ", ".join(map(str, each.first_rows))] for each in coverage.outside]
        yield table(["Why", ">Rows", "First at"], rows)
    if coverage.thin_parts:
        yield heading("Parts of the model that rest on few rows")
        parts = f"{coverage.thin_count:,} of its {counted(coverage.part_count, 'part')}"
        yield paragraph(f"Fewer than {counted(coverage.thin_below, 'row')} lie behind {parts}.")
        thin: list[list[Words]] = [
            [part.name, code(part.text), f"{part.rows:,}", labelled(part.labels, coverage.classes)]
            for part in coverage.thin_parts[:SHOWN]
        ]
        yield table(["Part", "Where", ">Rows", "Labels"], thin)
        yield from _rest(len(coverage.thin_parts))
    if coverage.combinations:
        yield heading("Combinations of shapes that no row visits")
        combinations = [_region(each, _shape_names(each)) for each in coverage.combinations[:SHOWN]]
        yield table(REGION_COLUMNS, combinations)
        yield from _rest(len(coverage.combinations))


def _gaps(coverage: Coverage) -> Iterator[Block]:
    if not coverage.gaps:
        yield paragraph("None was found.")
        return
    rule = "The spec lets a risky gap fail the gate." if coverage.gated else "The spec lets no gap fail the gate."
    yield paragraph(f"Found: {len(coverage.gaps):,}. Risky and not accepted: {len(coverage.open_risks):,}. {rule}")
    shown = [(n, gap) for n, gap in enumerate(coverage.gaps, 1) if n <= SHOWN or gap.risky][:RISKS_SHOWN]
    rows: list[Sequence[Words]] = [
        [str(number), _standing(gap, coverage.gated), f"{gap.expected_rows:,.0f}", *_region(gap, region_text(gap))]
        for number, gap in shown
    ]
    yield table([">Gap", "", ">Expected", *REGION_COLUMNS], rows)
    yield from _rest(len(coverage.gaps), len(shown))
    yield paragraph(
        quiet(
            "Expected: the rows that it would hold if its conditions were independent. Changed: the share of the "
            "nearest rows whose decision changes when they are moved into it, which is a sample and no proof."
            + " Held out: the held-out rows in it."
            * (coverage.other is not None)
        )
    )
    if accepted := [f"Gap {n}: {gap.accepted}" for n, gap in enumerate(coverage.gaps, 1) if gap.accepted]:
        yield paragraph("The spec accepts these:")
        yield bullets(accepted)


def _standing(gap: Gap, gated: bool) -> Span:
    if gap.accepted is not None:
        return Span(gap.standing, "neutral")
    return Span(gap.standing, "bad" if gated else "warn") if gap.risky else quiet(gap.standing)


def _shape_names(combination: Combination) -> str:
    return " and ".join([*combination.inside, *(f"not {name}" for name in combination.outside)])


def _region(region: EmptyRegion, where: str) -> list[Words]:
    held_out = "" if region.other_rows is None else f"{region.other_rows:,}"
    return [
        code(where),
        "changes its decision" if len(region.decisions) == 2 else region.behaviour,
        f"{region.trial.changed_share:.0%}" if region.trial else "",
        held_out + (f" ({region.other_errors:,} wrong)" if region.other_errors else ""),
    ]


def _rest(count: int, shown: int = SHOWN) -> Iterator[Block]:
    if count > shown:
        yield paragraph(quiet(f"And {count - shown:,} more, in result.json."))
