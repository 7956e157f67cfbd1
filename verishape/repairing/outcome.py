"""A repaired model, with what the repair changed and what that cost."""

from collections.abc import Iterator
from dataclasses import dataclass

from verishape.geometry import Where
from verishape.model import Model, Rows
from verishape.model.wording import counted, printable, rule_text
from verishape.repairing.changes import Change
from verishape.result import Result, Verdict
from verishape.result.performance import measure, measure_residuals

LINES_SHOWN, REGIONS_SHOWN = 6, 4


@dataclass(frozen=True)
class Cost:
    """What a repair did to one table. Each pair is a measure before and after, if the rows have labels for it."""

    name: str
    rows: int
    rows_changed: int  # those that get another class or, of a regressor, another number
    accuracy: tuple[float, float] | None = None
    auc: tuple[float, float] | None = None
    root_mean_square: tuple[float, float] | None = None  # of a regressor's errors

    @staticmethod
    def of(old: Model, new: Model, rows: Rows, name: str) -> "Cost":
        before, after = ((model.decide if old.classes else model.scores)(rows.values) for model in (old, new))
        counts = name, len(rows), int((before != after).sum())
        if not old.classes:
            was, is_ = (measure_residuals(model, rows) for model in (old, new))
            return Cost(*counts, root_mean_square=(was.root_mean_square, is_.root_mean_square) if was and is_ else None)
        first, second = (measure(model, rows) for model in (old, new))
        if not (first and second):
            return Cost(*counts)
        auc = (first.auc.value, second.auc.value) if first.auc and second.auc else None
        return Cost(*counts, (first.accuracy.value, second.accuracy.value), auc)


@dataclass(frozen=True, repr=False)
class Repair:
    model: Model
    result: Result  # of verifying `model`
    repaired: tuple[str, ...]  # the properties that were not proved before
    changes: tuple[Change, ...]
    cost: Cost  # on the rows that it was fitted to
    holdout_cost: Cost | None
    confined_to: tuple[Where, ...] | None  # it is proved that no decision changes beyond these boxes

    def __repr__(self) -> str:
        return f"<Repair of {', '.join(self.repaired) or 'nothing'}: {counted(self.cost.rows_changed, 'row')} changed>"

    def __str__(self) -> str:
        return "\n".join(map(printable, self._lines()))

    def _lines(self) -> Iterator[str]:
        what = "class" if self.model.classes else "prediction"
        if not self.changes:
            yield "There is nothing to repair, so the model is as it was."
        for id in sorted(dict.fromkeys(change.id for change in self.changes), key=lambda id: id is None):
            yield f"For {id}:" if id else "To keep the scores on the rows close to what they were:"
            yield from _shown([change.text for change in self.changes if change.id == id], LINES_SHOWN)
        if self.confined_to:
            yield f"It is proved that no input's {what} changes, but where:"
            yield from _shown([rule_text(self.model, where) for where in self.confined_to], REGIONS_SHOWN)
        for cost in filter(None, (self.cost, self.holdout_cost) if self.changes else ()):
            share = f"{cost.rows_changed:,} of {counted(cost.rows, 'row')} ({cost.rows_changed / cost.rows:.1%})"
            measures = (("accuracy", cost.accuracy, ".2%"), ("AUC", cost.auc, ".4f"))
            figures = [
                f"; {name} {pair[0]:{form}} before, {pair[1]:{form}} after"
                for name, pair, form in (*measures, ("root mean square error", cost.root_mean_square, ".4g"))
                if pair
            ]
            yield f"On the {cost.name}: the {what} of {share} changed{''.join(figures)}."
        for verdict in Verdict:
            if ids := [entry.id for entry in self.result if entry.verdict == verdict]:
                yield f"{verdict.capitalize()}: {', '.join(ids)}."
        if self.result.skipped:
            yield f"Left out, and not checked: {', '.join(self.result.skipped)}."


def _shown(lines: list[str], most: int) -> Iterator[str]:
    yield from (f"  {line}" for line in lines[: most if len(lines) > most + 1 else None])
    if len(lines) > most + 1:
        yield f"  and {len(lines) - most:,} more"
