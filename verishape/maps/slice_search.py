"""Choosing slices that real rows support.

A slice *holds for* a row if it shows, at the row's place, the outcome that the row really gets. The search tries
typical inputs and real rows as anchors, on a sample in which rare outcomes are well represented. It may narrow the rows
to a *slab*, such as one type of product, if the slice holds much better there.
"""

import math
from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property
from itertools import combinations

import numpy as np

from verishape.geometry import Condition, Point, Where
from verishape.maps.colours import Colouring
from verishape.maps.context import MapContext
from verishape.maps.slices import Plane, Slice
from verishape.model.listing import evaluation_cost
from verishape.numeric.bins import quantile_cuts
from verishape.numeric.short import roundest, to_digits

EFFORT = 3e7  # for one plane: inputs evaluated, times what each costs
SAMPLE, MOST_ANCHORS = 2_000, 24
MOST_WEIGHED, MOST_AXES = 20, 7  # features and formulas
MOST_CONDITIONS, MOST_CUTS = 2, 16  # of a slab; and on offer for one feature
SLAB_GAIN = 1.2  # the factor by which a condition must raise a slice's worth
LEAST_SLAB, FEWEST_ROWS = 0.1, 60  # of a slab: its share of the rows, and their number
HOLDS_WELL, LEAST_RIGHT = 0.85, 0.62  # the shares of the rows on each colour for which a slice should, and must, hold
SEEN_BEFORE = 0.2  # what a row still counts once a map has shown it


@dataclass(frozen=True, eq=False)
class _Rated:
    worth: float
    slice: Slice
    shown: np.ndarray  # the sample's rows that its map would draw


class SliceSearch:
    def __init__(self, context: MapContext, colouring: Colouring | None = None) -> None:
        self.context, self.colouring = context, colouring or context.colouring
        self.outcomes = colouring.outcomes(context.rows.values) if colouring else context.outcomes
        self._model, self._cost = self.colouring.model, evaluation_cost(self.colouring.model)
        groups = [np.flatnonzero(self.outcomes == outcome) for outcome in np.unique(self.outcomes)]
        size = int(np.clip(EFFORT / 8 / self._cost, SAMPLE / 20, SAMPLE)) // len(groups) + 1
        chosen = np.concatenate([group[:size] for group in groups])
        self._rows, self._truth = context.rows.values[chosen], self.outcomes[chosen]
        self._weights = np.concatenate([np.full(len(group[:size]), len(group) / len(group[:size])) for group in groups])
        self._anchors = self._choose_anchors(groups)
        self._painted: dict[tuple[str, ...], np.ndarray] = {}

    def best(self, names: Sequence[str], slab: Where | None = None, *, gain: float = math.inf) -> Slice:
        """The best slice on these axes, for the rows in `slab`. A further condition must raise its worth by `gain`."""
        return self._on_axes(tuple(names), slab or {}, np.ones(len(self._rows)), gain).slice

    def through(self, points: Sequence[Point], names: Sequence[str]) -> Slice:
        """The slice through an input, with the widest slab around it in which each colour holds well, if any."""
        plane, anchor = Plane(self.context, tuple(names), flat=True), self._model.encode([points[0]])
        painted, (conditions, masks) = self._paint(plane, anchor)[0], self._slab_conditions
        shown = (painted[:, None] == np.unique(painted)) * self._weights[:, None]  # for each row and colour
        right = shown * (painted == self._truth)[:, None]

        def least_right(rows: np.ndarray) -> np.ndarray:
            return np.min((rows @ right + 1) / (rows @ shown + 1), axis=-1)

        usable, inside = self._usable(plane, anchor)[:, 0], np.ones(len(self._rows), bool)
        slab: Where = {}
        while usable.any() and len(slab) <= MOST_CONDITIONS:
            if least_right(inside) >= HOLDS_WELL:
                break
            merits = np.where(usable, (masks & inside) @ right.sum(axis=1) * least_right(masks & inside) ** 6, 0)
            if merits.max() <= 0:
                break
            name, condition = conditions[merits.argmax()]
            slab[name] = condition
            inside, usable = inside & masks[merits.argmax()], usable & [own != name for own, _ in conditions]
        return Slice(plane, anchor[0], slab)

    def telling(self) -> Iterator[Slice]:
        """The slices that explain most decisions, each favouring the rows that those before it did not show."""
        names = sorted(self.sway, key=lambda name: -self.sway[name] * self._richness(name))[:MOST_AXES]
        planes = [self.arranged(pair) for pair in combinations(names, 2) if self._are_independent(*pair)]
        planes, novelty, best = planes or [self.with_partner(names[:1])], np.ones(len(self._rows)), 0.0
        while planes:
            rated = [self._on_axes(plane, {}, novelty, SLAB_GAIN) for plane in planes]
            worths = [own.worth * np.prod(list(map(self._richness, own.slice.plane.names))) for own in rated]
            chosen, best = int(np.argmax(worths)), max(best, *worths)
            if worths[chosen] < best / 25:
                return
            yield rated[chosen].slice
            novelty = np.where(rated[chosen].shown, novelty * SEEN_BEFORE, novelty)
            del planes[chosen]

    @cached_property
    def sway(self) -> dict[str, float]:
        """For the features and formulas that are read most, the share of outcomes that change as rows swap them."""
        model, mentions = self._model, Counter[str]()
        for term in (term for terms in model.terms for term in terms):
            mentions.update(term.mentions())
        read = [own for name, _ in mentions.most_common() for own in (name, *sorted(model.sources(name)))]
        names = [name for name in dict.fromkeys(read) if name in model.positions or name in model.formulas]
        donors, sway = np.random.default_rng(0).permutation(len(self._rows)), {}
        for name in names[:MOST_WEIGHED]:
            mixed, columns = self._rows.copy(), list(map(model.column, model.sources(name)))
            mixed[:, columns] = self._rows[donors][:, columns]
            sway[name] = float(np.mean(self.colouring.outcomes(mixed) != self._truth)) + 1e-6
        return sway

    def deciding(self, point: Point) -> list[str]:
        """The features that can change this input's outcome on their own, by how many of their values do."""
        own, flips = self._model.encode([point]), {}
        for name in (name for name in self.sway if name in self._model.positions):
            moved, column = own.repeat(len(self._rows), axis=0), self._model.column(name)
            moved[:, column] = self._rows[:, column]
            flips[name] = np.count_nonzero(self.colouring.outcomes(moved) != self.colouring.outcomes(own))
        return sorted((name for name in flips if flips[name]), key=lambda name: -flips[name])

    def with_partner(self, names: Sequence[str]) -> tuple[str, ...]:
        """Made up to two by the features that sway the outcome most."""
        spare = sorted(self._model.positions, key=lambda name: -self.sway.get(name, 0) * self._richness(name))
        spare = [name for name in spare if name not in self.context.sources(names)]
        return self.arranged([*names, *spare][: max(2, len(names))])

    def arranged(self, names: Sequence[str]) -> tuple[str, ...]:
        """The two with most distinct values. Categories go on the upright axis, where their names have room."""
        order = [*self._model.positions, *self.context.formulas]
        chosen = sorted(names, key=lambda name: (-self.context.variety(name), order.index(name)))[:2]
        return tuple(sorted(chosen, key=lambda name: (len(self._model.categories.get(name, ())), order.index(name))))

    def _richness(self, name: str) -> float:
        """An axis with few values makes a poor picture."""
        return min(1.0, 0.6 + self.context.variety(name) / 30)

    def _are_independent(self, first: str, second: str) -> bool:
        """Whether they span a plane: neither is all but a function of the other."""
        differ = self.context.sources([first]) != self.context.sources([second])
        return differ and abs(self.context.correlation(first, second)) < 0.95

    def _choose_anchors(self, groups: list[np.ndarray]) -> np.ndarray:
        """The middling input of all rows and of each outcome's; then real rows, unless those must not be shown."""
        rows, categorical = self.context.rows.values, list(map(self._model.column, self._model.categories))
        middles = [_middle(part, categorical) for part in (rows, *(rows[group] for group in groups))]
        count = int(np.clip(EFFORT / len(self._rows) / self._cost, 4, MOST_ANCHORS))
        real = self._rows[np.linspace(0, len(self._rows) - 1, count).astype(int)]
        return np.vstack([*middles, real] if self.context.show_rows else middles)[: max(count, len(middles))]

    def _on_axes(self, names: tuple[str, ...], slab: Where, novelty: np.ndarray, gain: float) -> _Rated:
        plane, anchors = Plane(self.context, names), self._anchors
        if slab:  # each anchor takes the slab's features from one of its rows
            inside, anchors = (
                self.context.rows.values[self._model.inside(slab, self.context.rows.values)],
                anchors.copy(),
            )
            for column in map(self._model.column, slab) if len(inside) else ():
                anchors[:, column] = np.sort(inside[:, column])[len(inside) // 2]
            return self._rated(plane, anchors, self._paint(plane, anchors), slab, novelty, gain)
        if names not in self._painted:
            self._painted[names] = self._paint(plane, anchors)
        return self._rated(plane, anchors, self._painted[names], slab, novelty, gain)

    def _paint(self, plane: Plane, anchors: np.ndarray) -> np.ndarray:
        """For each anchor, the outcome that its slice shows at each sample row's place."""
        spots = [np.tile(self.context.values(name, self._rows), len(anchors)) for name in plane.names]
        inputs = plane.inputs(anchors.repeat(len(self._rows), axis=0), spots)
        outcomes = np.where(plane.reached(inputs, spots), self.colouring.outcomes(inputs), -1)
        return outcomes.reshape(len(anchors), -1)

    def _rated(
        self, plane: Plane, anchors: np.ndarray, painted: np.ndarray, slab: Where, novelty: np.ndarray, gain: float
    ) -> _Rated:
        """The best anchor, with up to two more conditions for the slab, which are added one at a time."""
        inside, (conditions, masks) = self._model.inside(slab, self._rows), self._slab_conditions
        worths = self._worth(inside[None], painted, novelty)[1][0]
        anchor, usable = worths.argmax(), self._usable(plane, anchors)
        best = _Rated(worths[anchor], Slice(plane, anchors[anchor], slab), inside & (painted[anchor] == self._truth))
        for step in range(MOST_CONDITIONS if gain < math.inf else 0):
            large = (masks & inside) @ self._weights >= max(LEAST_SLAB * self._weights.sum(), FEWEST_ROWS)
            usable = usable & (large & np.array([name not in slab for name, _ in conditions], bool))[:, None]
            if not usable.any():
                break
            promises, worths = np.where(usable, self._worth(masks & inside, painted, novelty), -1)
            place, anchor = np.unravel_index(worths.argmax(), worths.shape)
            if (worth := worths.max() / gain / SLAB_GAIN**step) > best.worth:
                shown = inside & masks[place] & (painted[anchor] == self._truth)
                best = _Rated(worth, Slice(plane, anchors[anchor], slab | dict([conditions[place]])), shown)
            place = promises.max(axis=1).argmax()
            slab, inside, usable = slab | dict([conditions[place]]), inside & masks[place], usable & usable[place]
        return best

    def _usable(self, plane: Plane, anchors: np.ndarray) -> np.ndarray:
        """For each condition that a slab may have, the anchors that meet it, if its feature is fixed."""
        columns, conditions, moved = self._model.columns(anchors), self._slab_conditions[0], plane.moved
        usable = [columns.meeting(name, condition) & (name not in moved) for name, condition in conditions]
        return np.array(usable, bool).reshape(len(conditions), len(anchors))

    def _worth(self, slabs: np.ndarray, painted: np.ndarray, novelty: np.ndarray) -> np.ndarray:
        """Two ratings for each slab and anchor: how well the slice holds there, times how much of a boundary it shows.

        The first only leads the search. In the second, a slice with a misleading colour counts as having no boundary,
        and among those the one wins that holds for most rows.
        """
        outcomes, weighted = np.unique(self._truth), (slabs * self._weights).astype(np.float32)
        is_true, is_painted = self._truth[:, None] == outcomes, painted.T[..., None] == outcomes
        holds = is_painted & is_true[:, None]
        true, total = (weighted @ is_true)[:, None], self._weights @ is_true
        shown, right, new = (
            np.tensordot(weighted, part.astype(np.float32), 1)
            for part in (is_painted, holds, holds * novelty[:, None, None])
        )
        presence, overlap = np.sqrt((true + shown) / total) + 1e-9, right / (true + shown - right + 1e-9)
        fidelity = (presence * overlap).sum(axis=2) / presence.sum(axis=2)
        reach = (right / total) ** 0.6
        boundary = (reach.sum(axis=2) - reach.max(axis=2)) * (new / (right + 1e-9) * presence).sum(axis=2)
        least_right = ((right + 1) / (shown + 1)).min(axis=2)
        honest = np.minimum(1, least_right / HOLDS_WELL) ** 4
        promise = honest * fidelity**2 * boundary / presence.sum(axis=2)
        return np.array([promise, promise * (least_right >= LEAST_RIGHT) + 1e-4 * right.sum(axis=2) / total.sum()])

    @cached_property
    def _slab_conditions(self) -> tuple[list[tuple[str, Condition]], np.ndarray]:
        """The conditions that a slab may have, and the sample's rows that meet each."""
        names = [name for name in self.sway if name in self._model.positions and self.context.data is not None]
        conditions = [(name, condition) for name in names for condition in self._cuts(name)]
        columns = self._model.columns(self._rows)
        return conditions, np.array([columns.meeting(*entry) for entry in conditions], bool).reshape(
            -1, len(self._rows)
        )

    def _cuts(self, name: str) -> Iterator[Condition]:
        values = self.context.values(name, self._rows)
        values = values[~np.isnan(values)]
        if categories := self._model.categories.get(name):
            for code, _ in Counter(values.astype(int).tolist()).most_common(MOST_CUTS // 2):
                yield Condition(one_of=(categories[code],))
                yield Condition(one_of=categories[:code] + categories[code + 1 :])
            return
        cuts = self._model.breakpoints(name)
        if len(values) and not (self._model.is_stepwise and len(cuts) <= MOST_CUTS):
            ends = quantile_cuts(values, np.linspace(0.08, 0.92, MOST_CUTS)).tolist()
            cuts = [roundest(low, high, below_high=True) for low, high in zip(ends[::2], ends[1::2], strict=False)]
        cuts = [_shortened(cut, values) for cut in cuts]
        yield from (condition for cut in cuts for condition in (Condition(le=cut), Condition(gt=cut)))


def _shortened(cut: float, values: np.ndarray) -> float:
    """A short number that parts these values as the cut does."""
    below, above = values[values <= cut], values[values > cut]
    if to_digits(cut, 6) == cut or not (len(below) and len(above)):
        return to_digits(cut, 6)
    return roundest(float(below.max()), float(above.min()), below_high=True)


def _middle(rows: np.ndarray, categorical: list[int]) -> np.ndarray:
    """Each feature's median, or its commonest category. It is missing only if every value is."""
    present = (~np.isnan(rows)).sum(axis=0)
    middle = np.sort(rows, axis=0)[np.maximum(present - 1, 0) // 2, np.arange(rows.shape[1])]
    for column in (column for column in categorical if present[column]):
        middle[column] = np.bincount(rows[~np.isnan(rows[:, column]), column].astype(int)).argmax()
    return middle
