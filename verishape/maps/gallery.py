"""Which panels a picture has."""

from collections.abc import Collection, Iterator, Sequence
from itertools import islice
from typing import Any

from matplotlib.figure import Figure

from verishape.errors import InputError
from verishape.expressions.predicates import features_in
from verishape.files import PathLike
from verishape.maps.scene import Scene
from verishape.maps.sheets import ACROSS, Panel, sheet
from verishape.maps.views import map_panel
from verishape.maps.weights import weights_panel
from verishape.model import Model, Rows
from verishape.model.listing import listed_shapes
from verishape.model.wording import own_features
from verishape.result import PropertyResult
from verishape.result.coverage import SHOWN, Coverage
from verishape.spec import BoundSpec, Spec, bind
from verishape.tables import load_rows

FEWEST_PANELS, MOST_PANELS = 6, 18
GAP_MAPS, COUNTEREXAMPLE_MAPS = 4, 2


def plot_model(
    model: Model, *, data: Any = None, spec: Spec | PathLike | None = None, features: Sequence[str] | None = None
) -> Figure:
    rows, bound = None if data is None else load_rows(model, data), None if spec is None else bind(spec, model)
    return sheet(model_panels(model, data=rows, bound=bound, features=features))


def model_panels(
    model: Model,
    *,
    data: Rows | None = None,
    bound: BoundSpec | None = None,
    show_rows: bool = True,
    features: Sequence[str] | None = None,
    limit: int = MOST_PANELS,
) -> list[Panel]:
    """Each local model's plane or else the shapes' weights, then the planes on which the decision depends most."""
    scene = Scene(model, bound, data, show_rows, outline_shapes=True)
    if features is not None:
        return [map_panel(scene, checked_features(model, features))]
    panels = _local_models(scene) or ([weights_panel(scene)] if listed_shapes(model) else [])
    return [*panels, *islice(_telling_maps(scene, ()), _to_fill_the_line(panels))][:limit]


def coverage_panels(
    bound: BoundSpec,
    data: Rows,
    coverage: Coverage,
    *,
    properties: Sequence[PropertyResult] = (),
    other: Rows | None = None,
    show_rows: bool = True,
    features: Sequence[str] | None = None,
    limit: int = MOST_PANELS,
) -> list[Panel]:
    """The first gaps and counterexamples, the planes on which the decision depends most, and the local models'."""
    scene = Scene(bound.model, bound, data, show_rows, coverage.gaps, properties, other)
    if features is not None:
        return [map_panel(scene, checked_features(bound.model, features))]
    gap_maps, local = _gap_maps(scene), _local_models(scene)
    panels = [*gap_maps.values(), *islice(_counterexample_maps(scene, bound), COUNTEREXAMPLE_MAPS)]
    return [*panels, *islice(_telling_maps(scene, gap_maps), _to_fill_the_line(panels + local)), *local][:limit]


def checked_features(model: Model, features: Sequence[str]) -> list[str]:
    names = [features] if isinstance(features, str) else list(features)
    if not 1 <= len(names) == len(set(names)) <= 2:
        raise InputError(f"a map shows one feature or two different ones, not {names}.")
    return [model.feature(name).name for name in names]


def _to_fill_the_line(panels: list[Panel]) -> int:
    return max(FEWEST_PANELS - len(panels), ACROSS - len(panels) % ACROSS)


def _telling_maps(scene: Scene, drawn: Collection[frozenset[str]]) -> Iterator[Panel]:
    """Less those drawn, and those that would only repeat a local model's."""
    experts = scene.model.experts
    local = {own_features(scene.model, expert) for expert in experts if len(experts) > 1} - {scene.model.used_features}
    return (map_panel(scene, names) for names in scene.telling_planes() if frozenset(names) not in {*drawn, *local})


def _local_models(scene: Scene) -> list[Panel]:
    experts = scene.model.experts[:MOST_PANELS] if len(scene.model.experts) > 1 else ()
    read = enumerate(own_features(scene.model, expert) for expert in experts)
    return [map_panel(scene, scene.axes_among(names), expert=number) for number, names in read if names]


def _gap_maps(scene: Scene) -> dict[frozenset[str], Panel]:
    """By the features that they show. A gap that chance explains is drawn only for want of any other."""
    panels: dict[frozenset[str], Panel] = {}
    for number, gap in enumerate(scene.gaps[:SHOWN], 1):
        if not (gap.surprising or gap.where.keys() & scene.model.used_features):
            continue
        if panels and len(gap.where) == 1 and gap.trial and gap.trial.changed_share < 0.05:
            continue  # mostly a value that is never recorded, which a map shows as a line
        names = scene.with_partner(scene.axes_among(gap.where))
        if (shown := frozenset([*names, *gap.where])) not in panels and len(panels) < (
            GAP_MAPS if gap.surprising else 1
        ):
            panels[shown] = map_panel(scene, names, gap=number)
    return panels


def _counterexample_maps(scene: Scene, bound: BoundSpec) -> Iterator[Panel]:
    """On the property's own features or, if the slice would be of one colour there, on those that decide."""
    for claim in bound.claims:
        if points := scene.counterexamples.get(claim.id):
            moved = [name for name in claim.varied if points[0][name] != points[-1][name]]
            names = [*moved, *scene.axes_among(set(features_in(claim.region)) - set(moved))][:2]
            deciding = scene.deciding(points[0])
            if not moved and deciding and not set(names) & set(deciding):
                names = deciding
            yield map_panel(scene, scene.with_partner(list(dict.fromkeys(names + deciding))[:2]), claim=claim)
