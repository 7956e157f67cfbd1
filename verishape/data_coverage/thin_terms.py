"""The shapes and local models that rest on few rows. Those that were placed for a requirement need none."""

from collections.abc import Iterator

from verishape.data_coverage.probes import class_counts
from verishape.model import Model, Rows
from verishape.model.listing import ListedShape, local_models, rows_inside
from verishape.model.wording import expert_name, own_features, printable, rule_text
from verishape.result.coverage import ThinTerm
from verishape.spec import BoundSpec
from verishape.spec.readable import readable_box


def thin_limit(rows: int) -> int:
    return min(30, max(5, round(0.02 * rows)))


def thin_shapes(bound: BoundSpec, shapes: list[ListedShape], data: Rows) -> list[ThinTerm]:
    """First those with most weight on each row."""
    model, thin = bound.model, []
    for shape, (rows, *labels) in zip(shapes, rows_inside(model, shapes, data).tolist(), strict=True):
        if rows < thin_limit(len(data)):
            text, counts = (
                rule_text(model, readable_box(bound, shape.where)),
                None if data.labels is None else tuple(labels),
            )
            thin.append(ThinTerm(name=shape.name, text=text, weight=shape.weight, rows=rows, labels=counts))
    return sorted(thin, key=lambda term: -abs(term.weight or 0) / (1 + term.rows))


def local_model_terms(model: Model, shapes: list[ListedShape], data: Rows) -> Iterator[ThinTerm]:
    """Every local model that was learnt from rows, with those on which it fires."""
    placed = {expert for shape in shapes if shape.serves and shape.weight > 0 for expert in shape.weights}
    if not (numbers := [number for number in local_models(model) if number not in placed]):
        return
    firing = model.rule.fires(model.expert_scores(data.values).values)
    lone = firing.sum(axis=1) == 1
    for number in numbers:
        names, rows = sorted(own_features(model, model.experts[number]), key=model.column), firing[:, number]
        yield ThinTerm(
            name=expert_name(model, number),
            text=printable("on " + (", ".join(names) or "no feature")),
            rows=int(rows.sum()),
            labels=None if data.labels is None else class_counts(model, data.labels[rows]),
            alone=int((rows & lone).sum()),
        )
