"""A model of shapes as one chart: a line for each shape, with its conditions as bars on their features' ranges.

Beside each stand its weight and the rows that it holds. Where the model reads few features each has a column, so that
the eye can run down it. Otherwise each condition carries its feature's name. Across is from 0 to 1, and down in lines.
"""

from collections.abc import Sequence
from functools import cached_property
from typing import Any

import numpy as np
from matplotlib.axes import Axes

from verishape.geometry import Condition
from verishape.maps.axis import Axis, axis_of
from verishape.maps.canvas import INK, PURPLE, runs
from verishape.maps.colours import BOLD, HUES, PALE, with_lightness
from verishape.maps.context import MapContext
from verishape.maps.sheets import Panel, plain
from verishape.model import Model
from verishape.model.describe import shares_shapes, size_text
from verishape.model.listing import ListedShape, heaviest, linear_weights, listed_shapes, rows_inside
from verishape.model.terms import BoxTerm, LinearTerm
from verishape.numeric.short import number_text, to_digits
from verishape.spec.readable import readable_box

MOST_LINES, MOST_COLUMNS, MOST_CLASSES = 24, 8, 6
LINE, HEAD = 0.3, 1.9  # inches; and lines above the first shape
FONT, CHARACTER = 8.0, 0.0051  # points, on a chart 12 inches wide; and the share of that width that a letter takes
TRACK, QUIET = "#dcdfe3", "#6b7480"
SIGNS = {">": ">", ">=": "\u2265", "<": "<", "<=": "\u2264"}


def has_shape_chart(model: Model) -> bool:
    """Whether the model is a sum that can be read term by term, as a forest's leaves and kernels cannot."""
    one_sum = len(model.experts) == 1 or (shares_shapes(model) and len(model.classes) <= MOST_CLASSES)
    if not (one_sum and model.size) or not all(isinstance(term, BoxTerm | LinearTerm) for term in model.terms[0]):
        return False
    return model.size <= MOST_LINES or not any(shape.is_leaf for shape in listed_shapes(model))


def shape_chart(context: MapContext) -> Panel:
    chart, model = _Chart(context), context.model
    shown, outcome = len(chart.shapes) + len(chart.linear), f" for {model.target}" * bool(model.target)
    title = f"{size_text(model).capitalize()}{outcome}" + f": the heaviest {shown}" * chart.is_cut_short
    return Panel(title, _how_to_read(context), chart.draw, height=LINE * (shown + 1 + HEAD) + 0.3)


def _how_to_read(context: MapContext) -> str:
    model = context.model
    adding = "Add up the intercept and the weight of each shape whose conditions all hold."
    bars = "Each bar marks where a condition holds in its feature's range."
    if linear_weights(model):
        adding = "Add up the intercept, each linear term, and the weight of each shape whose conditions all hold."
        bars = "A linear term's bar is its weight times its feature's standard deviation."
    if len(model.classes) == 2:
        passing = f"above {model.cutoff:.4g}" if model.rule.strict else f"from {model.cutoff:.4g} up"
        return f"{adding} A sum {passing} gives {model.classes[1]}, and any other {model.classes[0]}. {bars}"
    if not model.classes:
        return f"{adding} The sum is the prediction. {bars}"
    winner = "highest sum" if model.rule.name == "highest" else "last sum that reaches 0"
    return f"{adding} Do so for each class: the {winner} wins. {bars}"


class _Chart:
    def __init__(self, context: MapContext) -> None:
        self._context, self._model = context, context.model
        shapes, linear = listed_shapes(context.model), linear_weights(context.model)
        self._spreads = spreads = {
            name: np.nan_to_num(context.values(name, context.rows.values)).std() for name in linear
        }
        by_effect = sorted(linear, key=lambda name: -spreads[name] * max(map(abs, linear[name].values())))
        self.linear = {name: linear[name] for name in by_effect[: max(MOST_LINES // 2, MOST_LINES - len(shapes))]}
        self.shapes = sorted(heaviest(shapes, MOST_LINES - len(self.linear)), key=self._place)
        self.is_cut_short = len(self.shapes) + len(self.linear) < len(shapes) + len(linear)
        read = {name for shape in self.shapes for name in shape.where} | self.linear.keys()
        names = [name for name in (*self._model.positions, *self._model.formulas) if name in read]
        self._columns = names if len(names) <= MOST_COLUMNS else None
        self._left = 0.035 + CHARACTER * max((len(_served(shape)) + 1 for shape in self.shapes), default=0)
        self._rows_start = 0.9 if context.data is not None and self.shapes else 1.0
        weights_width = max(0.17, 0.085 * len(self._model.experts)) if self.shapes else 0.7
        self._right = self._rows_start - weights_width  # where the conditions end

    def draw(self, axes: Axes) -> None:
        self._axes, self._font = axes, FONT * min(1.25, axes.figure.bbox.width / axes.figure.dpi / 12)
        count = len(self.shapes) + len(self.linear)
        axes.set(xlim=(0, 1), ylim=(count + 0.5, 0.5 - HEAD))
        axes.set_axis_off()
        self._head()
        for line in range(0, count + 1, 2):
            axes.axhspan(line - 0.5, line + 0.5, color="#f5f6f8", linewidth=0, zorder=0)
        for line, shape in enumerate(self.shapes):
            self._text(0.003, line, shape.name, fontweight="bold")
            self._text(0.035, line, _served(shape), color=PURPLE)
            self._conditions(line, shape)
            self._weights(line, shape.weights)
        for number, (name, weights) in enumerate(self.linear.items()):
            line = len(self.shapes) + number
            self._text(0.003, line, f"L{list(linear_weights(self._model)).index(name) + 1}", fontweight="bold")
            self._text(self._left, line, f"times {name}")
            self._weights(line, weights, self._spreads[name])
        self._text(self._left, count, "always (the intercept)", color=QUIET)
        self._weights(count, {number: expert.intercept for number, expert in enumerate(self._model.experts)})
        if self._context.data is not None and self.shapes:
            self._rows()

    def _place(self, shape: ListedShape) -> tuple[int, float]:
        """By the class that it speaks for, that of the commonest label last; then by weight."""
        given = self._toward(max(shape.weights, key=shape.weights.__getitem__), max(shape.weights.values()))
        return -HUES.index(given), -abs(shape.weight)

    def _toward(self, expert: int, weight: float) -> str:
        """The colour of the class that a weight speaks for."""
        model, colours = self._model, self._context.colours or HUES
        return colours[model.class_of_expert(expert)] if len(model.classes) > 2 else colours[int(weight > 0)]

    def _head(self) -> None:
        model = self._model
        for name, (start, stop) in zip(self._columns or (), self._spans([0] * len(self._columns or ())), strict=False):
            axis = self._scales[name]
            self._text(start, -1.2, axis.label, stop - start, fontweight="bold")
            if axis.categories is None:
                values = np.clip(axis.values[~np.isnan(axis.values)][[0, -1]], -1e300, 1e300)
                self._text(start, -0.72, number_text(to_digits(values[0], 3)), color=QUIET, fontsize=self._font - 1.5)
                self._text(
                    stop,
                    -0.72,
                    number_text(to_digits(values[1], 3)),
                    color=QUIET,
                    fontsize=self._font - 1.5,
                    ha="right",
                )
        if not self._columns:
            self._text(self._left, -1, "conditions" * bool(self.shapes), fontweight="bold")
        for number, middle in enumerate(self._weight_middles):
            if len(model.classes) == 2:
                for way, label, align in ((-1, f"\u25c0 {model.classes[0]}", "right"), (1, "", "left")):
                    words = label or f"{model.classes[1]} \u25b6"
                    self._text(middle + way * 0.004, -0.72, words, 0.085, color=self._toward(0, way), ha=align)
            title = str(model.classes[model.class_of_expert(number)]) if len(model.classes) > 2 else "weight"
            colour = self._toward(number, 1) if len(model.classes) > 2 else INK
            self._text(middle, -1.2, title, 0.085, fontweight="bold", ha="center", color=colour)
            ends = [-0.5, len(self.shapes) + len(self.linear) + 0.5]
            self._axes.plot([middle] * 2, ends, color=TRACK if len(model.classes) > 2 else QUIET, linewidth=0.5)

    def _conditions(self, line: int, shape: ListedShape) -> None:
        bound = self._context.bound
        where = readable_box(bound, shape.where) if bound else shape.where
        texts = {name: _condition_text(own, self._model.categories.get(name)) for name, own in where.items()}
        texts = texts if self._columns else {name: f"{name} {text}" for name, text in texts.items()}
        order = self._columns or list(where)
        spans = self._spans([0 if self._columns else CHARACTER * len(texts[name]) for name in order])
        colour = self._toward(max(shape.weights, key=shape.weights.__getitem__), shape.weight)
        for name, (start, stop) in zip(order, spans, strict=True):
            if name in where:
                axis = self._scales[name]
                places = start + (stop - start) * axis.shares(axis.edges)
                held = runs(where[name].mask(axis.values, axis.categories)[None])
                pieces = [(places[first], max(places[last] - places[first], 0.002)) for _, first, last in held]
                self._axes.broken_barh([(start, stop - start)], (line + 0.16, 0.2), color=TRACK, linewidth=0)
                self._axes.broken_barh(pieces, (line + 0.16, 0.2), color=with_lightness(colour, BOLD), linewidth=0)
                self._text(start, line - 0.17, texts[name], stop - start + 0.008)

    def _spans(self, needs: Sequence[float]) -> list[tuple[float, float]]:
        """Where each condition of a line stands: in columns of equal width, but for those that need more."""
        count, gutter = len(self._columns or max((shape.where for shape in self.shapes), key=len, default={})), 0.012
        room = self._right - self._left
        widths = np.maximum(np.array(needs) + gutter, room / max(count, 1))
        if widths.sum() > room * 1.001:
            widths = (np.array(needs) + gutter) * room / (sum(needs) + gutter * len(needs))
        stops = self._left + np.cumsum(widths)
        return list(zip(stops - widths, stops - gutter, strict=True))

    def _weights(self, line: int, weights: dict[int, float], scale: float = 1.0) -> None:
        half = (self._rows_start - self._right) / len(self._model.experts) / 2 - 0.006
        several = len(self._model.experts) > 1
        for expert, weight in weights.items():
            middle, way = self._weight_middles[expert], 1 if weight > 0 else -1
            length = way * half * min(1.0, abs(weight) * scale / self._largest_effect)
            colour = with_lightness(self._toward(expert, weight), PALE if several else BOLD)
            self._axes.barh(line, length, 0.62, middle, color=colour)
            if weight and several:  # the columns are too close for a number beside its bar
                self._text(middle, line, f"{weight:+.4g}", ha="center")
            elif weight:
                self._text(middle - way * 0.004, line, f"{weight:+.4g}", ha="right" if way > 0 else "left")

    def _rows(self) -> None:
        """The share of the rows that each shape holds, and their labels as a divided bar."""
        data, start, width = self._context.data, self._rows_start + 0.045, 0.052
        assert data is not None
        self._text(start - 0.005, -1.2, "rows", fontweight="bold", ha="right")
        self._text(start, -1.2, "labels" * (data.labels is not None), fontweight="bold")
        for line, (rows, *labels) in enumerate(rows_inside(self._model, self.shapes, data).tolist()):
            self._text(start - 0.005, line, f"{rows:,}", ha="right")
            if sum(labels):
                widths = width * np.array(labels) / sum(labels)
                colours = [with_lightness(colour, BOLD) for colour in self._context.colours]
                self._axes.barh(line, widths, 0.4, start + np.cumsum(widths) - widths, color=colours)

    def _text(self, x: float, y: float, text: str, room: float = 0.5, **style: Any) -> None:
        style = {"fontsize": self._font, "color": INK, "va": "center", **style}
        letters = room / CHARACTER / (1.13 if "fontweight" in style else 1)
        style["fontsize"] *= max(0.78, min(1.0, letters / max(1, len(text))))
        self._axes.text(x, y, plain(text, max(4, int(letters / 0.78))), **style)

    @cached_property
    def _scales(self) -> dict[str, Axis]:
        names = {name for shape in self.shapes for name in shape.where} | self.linear.keys()
        return {name: axis_of(self._context, name, 200, np.zeros(0)) for name in names}

    @cached_property
    def _weight_middles(self) -> np.ndarray:
        return np.linspace(self._right, self._rows_start, 2 * len(self._model.experts) + 1)[1::2]

    @cached_property
    def _largest_effect(self) -> float:
        linear = [abs(weight) * self._spreads[name] for name, own in self.linear.items() for weight in own.values()]
        return max([abs(shape.weight) for shape in self.shapes] + linear, default=0.0) or 1.0


def _served(shape: ListedShape) -> str:
    return plain(", ".join(shape.serves), 18)


def _condition_text(condition: Condition, categories: tuple[str, ...] | None) -> str:
    """Without its feature's name, and with the shorter list of the categories in it or out of it."""
    if condition.is_missing:
        return "missing"
    if condition.one_of is not None:
        others = [category for category in categories or () if not condition.holds(category)]
        sign, names = ("\u2260", others) if 0 < len(others) < len(condition.one_of) else ("=", list(condition.one_of))
        text = f"{sign} {', '.join(names)}"
    else:
        bounds = [f"{SIGNS[sign]} {number_text(float(f'{float(end):.7g}'))}" for sign, end in condition.bounds()]
        text = f"= {number_text(condition.ge)}" if condition.ge is not None and condition.ge == condition.le else ""
        text = text or ", ".join(bounds) or "present"
    return "missing, or " * condition.or_missing + text
