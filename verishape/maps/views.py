"""One map: a plane with the decisions, the rows and whatever else of the scene belongs on it."""

from collections.abc import Iterator, Sequence

import numpy as np
from matplotlib.axes import Axes
from msgspec.structs import replace

from verishape.expressions.predicates import all_of, conjuncts, features_in
from verishape.geometry import Value, Where
from verishape.maps.canvas import MOST_ROWS, Canvas
from verishape.maps.plane import Plane
from verishape.maps.scene import Scene
from verishape.maps.sheets import Panel
from verishape.model import Model
from verishape.model.listing import ListedShape, listed_shapes
from verishape.model.wording import counted, expert_name, own_features, rule_text
from verishape.result.coverage import Gap
from verishape.spec import Claim

BACKGROUND = 50  # rows that supply the features that are not drawn
MOST_OUTLINES, MOST_SHAPES, MOST_VALUES = 5, 3, 4
THINNEST = 0.01  # of the picture's width or height, for a gap that is not its subject


def map_panel(
    scene: Scene, names: Sequence[str], *, gap: int | None = None, expert: int | None = None, claim: Claim | None = None
) -> Panel:
    """The map of one or two features. Its subject may be a gap (numbered from 1), an expert or a refuted claim."""
    view = _View(scene, names, gap, expert, claim)
    return Panel(view.title(), " ".join(view.sentences()), view.draw)


class _View:
    def __init__(
        self, scene: Scene, names: Sequence[str], gap: int | None, expert: int | None, claim: Claim | None
    ) -> None:
        self._scene, self._names, self._gap, self._expert, self._claim = scene, set(names), gap, expert, claim
        self._model = scene.model if expert is None else _local_model(scene.model, expert)
        self._points = scene.counterexamples[claim.id] if claim else ()
        # A gap's third condition selects the rows, so that the gap is as empty in the picture as it is in truth.
        self._only: Where = {
            n: side for n, side in (scene.gaps[gap - 1].where if gap else {}).items() if n not in names
        }
        rows = None if scene.data is None else scene.data.values
        self._kept = np.zeros(0, int) if rows is None else np.flatnonzero(scene.model.inside(self._only, rows))
        second = names[1] if len(names) > 1 else None
        self._plane = Plane.of([self._model], names[0], second, rows=rows, bound=scene.bound, points=self._points)

    def title(self) -> str:
        if self._gap:
            gap = self._scene.gaps[self._gap - 1]
            return f"Gap {self._gap} ({gap.standing}): {gap.behaviour}"
        if self._claim:
            classes = " and ".join(map(str, dict.fromkeys(self._model.predict(list(self._points)).tolist())))
            return f"{self._claim.id} is refuted: its counterexample gets {classes}"
        owner = "" if self._expert is None else f"{expert_name(self._scene.model, self._expert).capitalize()}: "
        return owner + " and ".join(self._plane.names)

    def sentences(self) -> Iterator[str]:
        yield self._on_other_features()
        if self._only:
            yield f"Only rows with {rule_text(self._model, self._only)} count here."
        if self._expert is not None:
            yield f"Where every local model is silent, the class is {self._model.classes[0]}."
        if self._scene.show_rows and len(self._kept) > MOST_ROWS:
            yield f"{MOST_ROWS:,} of the rows are drawn."
        if any(self._partly_drawn(claim) for claim in self._claims()) or any(
            len(shape.where) > 2 for shape in self._shapes()
        ):
            yield "* has conditions on other features too."

    def draw(self, axes: Axes) -> None:
        scene, canvas = self._scene, Canvas(axes, self._plane, warm=self._scene.warm)
        shares = self._plane.decisions(self._model, self._background()).mean(axis=0)
        canvas.decisions(shares, alone=self._expert is not None)
        if scene.data is not None and scene.show_rows:
            labels = scene.data.labels
            canvas.rows(scene.data.values[self._kept], None if labels is None else labels[self._kept])
        for claim in self._claims():
            if claim.id in scene.counterexamples and not self._only and self._expert is None:
                canvas.points(scene.counterexamples[claim.id], "counterexample")
            if drawn := [part for part in conjuncts(claim.region) if self._names.issuperset(features_in(part))]:
                canvas.region(self._plane.meeting(all_of(drawn)), "spec", claim.id + "*" * self._partly_drawn(claim))
        for number, gap in (gaps := self._gaps()).items():
            canvas.box(gap.where, "gap", str(number))
        if scene.other is not None and scene.show_rows and gaps:
            inside = np.any([scene.model.inside(gap.where, scene.other.values) for gap in gaps.values()], axis=0)
            canvas.visitors(scene.other.values[inside], "held-out row in a gap")
        for shape in self._shapes():
            tag = f"{shape.name.split()[0]}{'*' * (len(shape.where) > 2)} {shape.weight:+.2g}"
            canvas.box(shape.where, "shape", tag)

    def _background(self) -> np.ndarray:
        if self._points:
            return self._model.encode([self._points[0]])
        if self._only and self._scene.data is not None:
            return self._scene.data.values[np.random.default_rng(0).permutation(self._kept)[:BACKGROUND]]
        if self._scene.data is None and self._expert is None:  # most inputs drawn evenly are far from any decision
            return self._scene.pool[
                np.argsort(np.abs(self._model.scores(self._scene.pool)), kind="stable")[:BACKGROUND]
            ]
        return self._scene.pool[:BACKGROUND]

    def _on_other_features(self) -> str:
        others = sorted(self._model.used_features - self._names, key=self._model.column)
        if (
            not others
            and self._expert is not None
            and self._model.experts[0] != self._scene.model.experts[self._expert]
        ):
            return "Other features can only switch it off, as the model's rules say."
        if not others:
            return "No other feature changes the colours."
        if self._points:
            first = sorted(others, key=lambda name: -self._scene.sway.get(name, 0))[:MOST_VALUES]
            values = ", ".join(f"{name} = {_value_text(self._points[0][name])}" for name in first)
            more = f" and {len(others) - len(first)} more" * (len(others) > len(first))
            return f"The colours are for the counterexample's {values}{more}. The rows have any values of these."
        named = " and ".join(others) if len(others) <= 2 else f"{len(others)} other features"
        if self._scene.data is None:
            kind = "made-up borderline" if self._expert is None else "made-up"
            return f"The colours sum up {BACKGROUND} {kind} inputs moved to each spot, each keeping its {named}."
        rows = counted(len(self._background()), "row")
        return f"The colours sum up {rows} moved to each spot, each keeping its {named}."

    def _gaps(self) -> dict[int, Gap]:
        """By their numbers: the subject, and the first surprising gaps that are empty in this picture."""
        shown = {self._gap: self._scene.gaps[self._gap - 1]} if self._gap else {}
        for number, gap in enumerate(self._scene.gaps, 1):
            flat = all(name in self._names or self._only.get(name) == side for name, side in gap.where.items())
            if flat and gap.surprising and len(shown) < MOST_OUTLINES and self._plane.breadth(gap.where) >= THINNEST:
                shown[number] = gap
        return shown

    def _claims(self) -> list[Claim]:
        """The properties whose regions are about this plane, rather than about one side of it and something else."""
        if self._claim:
            return [self._claim]
        named = [
            (claim, set(features_in(claim.where))) for claim in (self._scene.bound.claims if self._scene.bound else ())
        ]
        return [claim for claim, names in named if names and (names <= self._names or self._names <= names)][
            :MOST_OUTLINES
        ]

    def _partly_drawn(self, claim: Claim) -> bool:
        drawn = {self._names.issuperset(features_in(part)) for part in conjuncts(claim.region)}
        return len(drawn) == 2

    def _shapes(self) -> list[ListedShape]:
        """The heaviest that read both features, or all that the model reads."""
        scene, wanted = self._scene, self._names if self._model.used_features - self._names else set()
        shapes = [s for s in listed_shapes(scene.model) if scene.outline_shapes and (self._expert or 0) in s.weights]
        fitting = [s for s in shapes if not s.is_leaf and s.where and wanted <= s.where.keys()]
        return sorted(fitting, key=lambda shape: -abs(shape.weight))[:MOST_SHAPES]


def _local_model(model: Model, number: int) -> Model:
    """One expert alone, less the boxes that switch it off beyond the data in features that are not its own."""
    expert = model.experts[number]
    own = own_features(model, expert)
    return replace(model, experts=(replace(expert, boxes=tuple(b for b in expert.boxes if b.where.keys() <= own)),))


def _value_text(value: Value) -> str:
    return "missing" if value is None else value if isinstance(value, str) else f"{value:.7g}"
