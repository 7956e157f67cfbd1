"""Which panels a picture has."""

from collections.abc import Collection, Iterator, Sequence
from itertools import islice
from typing import Any

from matplotlib.figure import Figure

from verishape.errors import InputError, suggestion
from verishape.expressions.predicates import features_in
from verishape.files import PathLike
from verishape.maps.colours import by_local_model
from verishape.maps.context import MapContext
from verishape.maps.shape_chart import has_shape_chart, shape_chart
from verishape.maps.sheets import ACROSS, Panel, sheet
from verishape.maps.slice_search import SliceSearch
from verishape.maps.views import MapView
from verishape.model import Model
from verishape.model.listing import local_models
from verishape.model.wording import expert_name, own_features
from verishape.result.coverage import Gap
from verishape.spec import Claim, Spec, bind
from verishape.tables import load_rows

FEWEST_MAPS, MOST_PANELS = 3, 18
GAP_MAPS, COUNTEREXAMPLE_MAPS = 3, 6
GAP_SLAB_GAIN = 5.0  # a gap shows best among all rows, so its map has a slab only if it would else show no boundary


def plot_model(
    model: Model,
    *,
    data: Any = None,
    spec: Spec | PathLike | None = None,
    features: Sequence[str] | None = None,
    maps: bool = True,
) -> Figure:
    rows, bound = None if data is None else load_rows(model, data), None if spec is None else bind(spec, model)
    context = MapContext(bound.model, bound, bound.widened(rows)) if bound else MapContext(model, data=rows)
    if not maps and (features is not None or not has_shape_chart(model)):
        raise InputError("only a model of shapes or linear terms has a picture without maps, and it has no axes.")
    return sheet(model_panels(context, features=features) if maps else [shape_chart(context)])


def model_panels(
    context: MapContext, *, features: Sequence[str] | None = None, limit: int = MOST_PANELS
) -> list[Panel]:
    """The chart of the shapes, or a map for each local model; then the slices that explain most decisions."""
    search = SliceSearch(context)
    if features is not None:
        return [_chosen_map(search, features)]
    chart = [shape_chart(context)] if has_shape_chart(context.model) else []
    local = list(islice(_local_model_maps(context), limit - 1))
    return [*chart, *local, *islice(_telling_maps(search, ()), min(_to_fill_the_line(local), limit - len(local)))]


def coverage_panels(context: MapContext, *, features: Sequence[str] | None = None, fill: bool = True) -> list[Panel]:
    """The first findings and counterexamples; then, to `fill` the picture, the slices that explain most decisions."""
    search = SliceSearch(context)
    if features is not None:
        return [_chosen_map(search, features)]
    gap_maps, claims = _gap_maps(search), context.bound.claims if context.bound else ()
    refuted = [claim for claim in claims if claim.id in context.counterexamples][:COUNTEREXAMPLE_MAPS]
    panels = [*gap_maps.values(), *(_counterexample_map(search, claim) for claim in refuted)]
    return [*panels, *islice(_telling_maps(search, gap_maps), _to_fill_the_line(panels) if fill else 0)]


def checked_axes(context: MapContext, features: Sequence[str]) -> list[str]:
    names, known = [features] if isinstance(features, str) else list(features), context.model.positions
    if not 1 <= len(names) == len(set(names)) <= 2:
        raise InputError(f"a map shows one feature or two different ones, not {names}.")
    for name in names:
        if name not in known and name not in context.formulas:
            raise InputError(f"the model has no feature {name!r}. {suggestion(name, [*known, *context.formulas])}")
    return names


def _to_fill_the_line(panels: list[Panel]) -> int:
    return max(FEWEST_MAPS - len(panels), -len(panels) % ACROSS, 1)


def _chosen_map(search: SliceSearch, features: Sequence[str]) -> Panel:
    return MapView(search, search.best(checked_axes(search.context, features))).panel()


def _telling_maps(search: SliceSearch, drawn: Collection[tuple[str, ...]]) -> Iterator[Panel]:
    return (MapView(search, slice).panel() for slice in search.telling() if slice.plane.names not in drawn)


def _local_model_maps(context: MapContext) -> Iterator[Panel]:
    model = context.model
    for number in local_models(model):
        if names := own_features(model, model.experts[number]):
            search = SliceSearch(context, by_local_model(model, number, context.colours))
            formulas = [name for name in search.sway if name in model.formulas and model.sources(name) <= names]
            axes = search.arranged([*formulas, *(names - context.sources(formulas))])
            title = f"{expert_name(model, number).capitalize()}: {' and '.join(axes)}"
            yield MapView(search, search.best(axes), title).panel()


def _gap_maps(search: SliceSearch) -> dict[tuple[str, ...], Panel]:
    """For each of the first findings, the plane of its first gap."""
    panels: dict[tuple[str, ...], Panel] = {}
    for number, (_, gaps) in enumerate(search.context.coverage.by_finding() if search.context.coverage else (), 1):
        gap = gaps[0]
        axes = search.with_partner(list(gap.where))
        # A harmless gap in one feature is mostly a value that is never recorded, which a map shows as a line.
        if axes not in panels and len(panels) < GAP_MAPS and (gap.risky or len(gap.where) > 1):
            slab = {name: condition for name, condition in gap.where.items() if name not in axes}
            title = f"Finding {number} ({gap.standing}): {_gap_title(gap)}"
            panels[axes] = MapView(search, search.best(axes, slab, gain=GAP_SLAB_GAIN), title, gap=gap).panel()
    return panels


def _gap_title(gap: Gap) -> str:
    return f"within {', '.join(gap.within)}" if gap.within else gap.behaviour


def _counterexample_map(search: SliceSearch, claim: Claim) -> Panel:
    """On the property's own features or, if the slice would be of one colour there, on those that decide."""
    model, points = search.context.model, search.context.counterexamples[claim.id]
    moved = [name for name in claim.varied if points[0][name] != points[-1][name]]
    deciding = search.deciding(points[0])
    in_region = [name for name in features_in(claim.region) if name not in moved]
    names = [*moved, *search.arranged(in_region)]
    if not moved and deciding and not set(names) & set(deciding):
        names = []
    axes = search.with_partner(list(dict.fromkeys([*names, *deciding]))[:2])
    answers = [f"{own:.6g}" if not model.classes else str(own) for own in model.predict(list(points)).tolist()]
    title = f"{claim.id} is refuted: its counterexample gets {' and '.join(dict.fromkeys(answers))}"
    return MapView(search, search.through(points, axes), title, claim=claim).panel()
