"""The model as rules, and how it came about."""

from collections.abc import Iterator, Sequence
from functools import partial

from verishape.model import Model
from verishape.model.describe import ExpertDescription, description, shared_lines, shares_shapes
from verishape.model.wording import counted, label_text
from verishape.report.blocks import Block, Parts, Words, bullets, code, details, heading, paragraph, quiet, table
from verishape.spec import BoundSpec
from verishape.spec.readable import readable_box

EXPERTS_SHOWN = 40


def rule_blocks(bound: BoundSpec) -> Iterator[Block]:
    model, readable = bound.given_model, partial(readable_box, bound)
    described = description(model, units=bound.units, readable=readable)
    yield paragraph(*(f"{sentence} " for sentence in described.summary))
    yield from _training(model, bound.spec.digest)
    if shares_shapes(model):
        titles = [f">{label_text(expert.label)}" for expert in model.experts]
        yield from (heading("The scores"), _weights_table(titles, shared_lines(model, bound.units, False, readable)))
    else:
        for expert in described.experts[:EXPERTS_SHOWN]:
            yield from _expert(expert)
        if more := len(described.experts[EXPERTS_SHOWN:]):
            yield paragraph(quiet(f"And {counted(more, 'more local model')}: verishape show prints them all."))
    yield heading("Notes on the model")
    yield bullets(
        [*described.notes, "Conditions are simplified as far as the domain allows. model.json has the exact ones."]
    )


def _training(model: Model, audited_spec: str) -> Iterator[Block]:
    """As far as the model's notes record it. They are its maker's word, and no part of what is proved."""
    note = model.notes.get("trained")
    if not isinstance(note, dict):
        return
    settings = note.get("settings")
    arguments = [f"{name}={value!r}" for name, value in settings.items()] if isinstance(settings, dict) else []
    yield heading("How it was trained")
    yield details(
        [
            ("Learner", [str(note["learner"])] if "learner" in note else []),
            ("Settings", [code(", ".join(arguments))] if arguments else []),
            ("Seed", [str(note["seed"])] if "seed" in note else []),
            ("Spec", _training_spec(note, audited_spec)),
        ]
    )


def _training_spec(note: dict[str, object], audited_spec: str) -> Parts:
    if not (digest := note.get("spec")):
        yield "None: the model was not held to any requirement."
        return
    which = "The spec of this audit" if digest == audited_spec else "Another spec than this audit's"
    title = f", \u201c{note['spec_title']}\u201d" if note.get("spec_title") else ""
    enforced = note.get("enforced")
    ids = f" Enforced: {', '.join(map(str, enforced))}." if isinstance(enforced, list) and enforced else ""
    yield paragraph(f"{which}{title} (", code(str(digest)[:12]), f").{ids}")


def _expert(expert: ExpertDescription) -> Iterator[Block]:
    yield heading(expert.title)
    yield from map(paragraph, expert.lines)
    lines = [(f"S{shape.number}", [shape.weight], shape.text) for shape in expert.shapes]
    lines += [(f"L{term.number}", [term.weight], term.text) for term in expert.linear]
    if lines:
        yield _weights_table([">Weight"], [*lines, ("", [expert.intercept], "always (the intercept)")])
    if expert.shapes_left_out:
        yield paragraph(quiet(f"And {counted(expert.shapes_left_out, 'lighter shape')}."))


def _weights_table(titles: Sequence[str], lines: Sequence[tuple[str, list[float], str]]) -> Block:
    sizes = [abs(weight) for _, weights, _ in lines for weight in weights if weight]
    places = next((places for places in range(1, 4) if all(round(size, places) == size for size in sizes)), 4)
    can_align = min(sizes, default=1) >= 0.01 and max(sizes, default=1) < 1e6
    style = f"+.{places}f" if can_align else "+.4g"
    rows: list[list[Words]] = [
        [name, *(f"{weight:{style}}" if weight else quiet("0") for weight in weights), code(text) if name else text]
        for name, weights, text in lines
    ]
    return table(["Term", *titles, "Where"], rows)
