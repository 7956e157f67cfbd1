"""What depends on what: the graph of a model's features and terms, and its picture."""

from collections import defaultdict
from collections.abc import Iterator
from statistics import fmean
from typing import NamedTuple

import networkx as nx
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.lines import Line2D
from matplotlib.patches import PathPatch
from matplotlib.path import Path

from verishape.model import Model
from verishape.model.terms import Term, terms_of
from verishape.model.wording import counted, expert_name, label_text, own_features, printable, without_off_switches

TERMS_DRAWN, GROUPS_DRAWN, FEATURES_DRAWN = 30, 15, 45
LONGEST_LABEL = 44
EITHER, INK = "#7b8794", "#1c2430"
FEATURE, DERIVED, TERM = 0.0, 0.5, 1.0  # where each layer stands


class Dependent(NamedTuple):
    """A node on the right: a shape, a group of shapes, another term, or a whole local model."""

    name: str
    inputs: tuple[str, ...]
    weight: float  # how far it can move the score, beside the others
    raises: bool | None  # whether it raises the score or lowers it; None if it can do either


def dependency_graph(model: Model) -> nx.DiGraph:
    """An edge from each feature to the formulas, tanh features and terms that read it. A node is a layer and a name."""
    graph = nx.DiGraph()
    drawn = {derived.name for derived in model.derived if not derived.indicator}
    for term in _local_models(model) if len(model.experts) > 1 else _terms(model):
        graph.add_node((TERM, term.name), weight=term.weight, raises=term.raises)
        for name in term.inputs:
            sources = [(FEATURE, source) for source in sorted(model.sources(name), key=model.column)]
            reader = (DERIVED, name) if name in drawn and sources else (TERM, term.name)
            graph.add_edges_from((source, reader) for source in sources)
            if reader[0] == DERIVED:
                graph.add_edge(reader, (TERM, term.name))
    return graph


def _is_grouped(model: Model) -> bool:
    return len(model.experts) == 1 and any(_has_shapes(term) and term.size > TERMS_DRAWN for term in model.terms[0])


def _has_shapes(term: Term) -> bool:
    return term.is_stepwise and term.yields_every_region


def _local_models(model: Model) -> Iterator[Dependent]:
    for index, expert in enumerate(model.experts):
        names = {
            name for term in terms_of(without_off_switches(model, expert), model.categories) for name in term.names
        }
        yield Dependent(expert_name(model, index), tuple(sorted(names)), 1.0, True if len(model.classes) == 2 else None)


def _terms(model: Model) -> Iterator[Dependent]:
    for term in model.terms[0]:
        if not _has_shapes(term):
            weight = max((abs(weight) for weight, _ in term.regions()), default=1.0)
            yield Dependent(term.words(), tuple(sorted(term.names)), weight, None)
        elif term.size <= TERMS_DRAWN:
            for number, (weight, where) in enumerate(term.regions(), 1):
                yield Dependent(f"S{number} ({weight:+.3g})", tuple(where), abs(weight), weight > 0)
        else:
            groups = defaultdict(list)
            for weight, where in term.regions():
                groups[tuple(sorted(where))].append(abs(weight))
            for number, (names, weights) in enumerate(sorted(groups.items(), key=lambda group: -sum(group[1])), 1):
                yield Dependent(f"group {number}: {counted(len(weights), term.noun)}", names, sum(weights), None)


def dependency_figures(model: Model, colours: tuple[str, str]) -> Iterator[tuple[Figure, str]]:
    """The picture with its caption, unless the model reads no feature. `colours` are for lowering and raising."""
    whole = dependency_graph(model)
    whole.remove_nodes_from(list(nx.isolates(whole)))
    graph = _heaviest(whole, GROUPS_DRAWN if _is_grouped(model) else TERMS_DRAWN)
    if not graph or (len(model.experts) == 1 and [term.yields_every_region for term in model.terms[0]] == [False]):
        return  # a lone forest would be one node that reads everything
    for _, term in graph.nodes(data=True):
        if "raises" in term:
            term["colour"] = EITHER if term["raises"] is None else colours[term["raises"]]
    layers = _ordered(graph)
    rows = max(map(len, layers.values()))
    figure = Figure(figsize=(9, 0.9 + 0.21 * max(rows, 4)), layout="constrained")
    _draw(figure.add_subplot(), graph, layers)
    ways = [f"toward {_label(label_text(label))}" for label in model.classes] or ["lowers it", "raises it"]
    meanings = {colours[0]: ways[0], colours[1]: ways[1], EITHER: "either way"}
    used = {colour for _, colour in graph.nodes(data="colour")}
    keys = [
        Line2D([], [], color=colour, linewidth=2, label=text) for colour, text in meanings.items() if colour in used
    ]
    for text in figure.legend(handles=keys, loc="outside lower center", ncols=3, frameon=False).get_texts():
        text.set(parse_math=False, fontsize=9)
    yield figure, _caption(model, whole, graph)


def _heaviest(graph: nx.DiGraph, count: int) -> nx.DiGraph:
    """The heaviest terms that a page can hold, with all that they read."""
    terms = sorted((node for node in graph if node[0] == TERM), key=lambda node: -graph.nodes[node]["weight"])
    kept: set[tuple[float, str]] = set()
    for term in terms[:count]:
        wider = kept | nx.ancestors(graph, term) | {term}
        if sum(layer == FEATURE for layer, _ in wider) <= FEATURES_DRAWN:
            kept = wider
    shown = graph.copy()
    shown.remove_nodes_from([node for node in graph if node not in kept])
    return shown


def _ordered(graph: nx.DiGraph) -> dict[float, list[tuple[float, str]]]:
    """Each layer from the top: independent parts apart, and each node near its neighbours, for fewer crossings."""
    part = {node: index for index, nodes in enumerate(nx.weakly_connected_components(graph)) for node in nodes}
    layers = {layer: nodes for layer in (FEATURE, DERIVED, TERM) if (nodes := [n for n in graph if n[0] == layer])}
    for _ in range(8):
        for nodes in layers.values():
            height = _heights(layers)
            nodes.sort(key=lambda node: (part[node], -fmean(height[other] for other in nx.all_neighbors(graph, node))))
    return layers


def _heights(layers: dict[float, list[tuple[float, str]]]) -> dict[tuple[float, str], float]:
    return {node: 1 - (index + 0.5) / len(nodes) for nodes in layers.values() for index, node in enumerate(nodes)}


def _draw(axes: Axes, graph: nx.DiGraph, layers: dict[float, list[tuple[float, str]]]) -> None:
    height = _heights(layers)
    heaviest = max(weight for _, weight in graph.nodes(data="weight", default=0.0)) or 1.0
    for source, reader in graph.edges:
        (left, top), (right, bottom) = (source[0], height[source]), (reader[0], height[reader])
        middle, term = (left + right) / 2, graph.nodes[reader]
        curve = Path([(left, top), (middle, top), (middle, bottom), (right, bottom)], [Path.MOVETO, *[Path.CURVE4] * 3])
        width = 0.7 + 1.8 * min(1.0, term.get("weight", 0.0) / heaviest)
        axes.add_patch(PathPatch(curve, fill=False, edgecolor=term.get("colour", EITHER), linewidth=width, alpha=0.6))
    for node, colour in graph.nodes(data="colour", default=INK):
        layer, name = node
        axes.plot(layer, height[node], "s" if layer == TERM else "o", color=colour, markersize=6, clip_on=False)
        offset, side = {FEATURE: ((-9, 0), "right"), DERIVED: ((0, 9), "center"), TERM: ((9, 0), "left")}[layer]
        label = axes.annotate(_label(name), (layer, height[node]), offset, textcoords="offset points")
        label.set(horizontalalignment=side, verticalalignment="center", fontsize=9, color=INK, parse_math=False)
    axes.set(xlim=(0, 1), ylim=(0, 1))
    axes.set_axis_off()


def _label(name: str) -> str:
    name = printable(name)
    return name if len(name) <= LONGEST_LABEL else f"{name[: LONGEST_LABEL - 1]}\u2026"


def _caption(model: Model, whole: nx.DiGraph, shown: nx.DiGraph) -> str:
    total, drawn = (sum(layer == TERM for layer, _ in graph) for graph in (whole, shown))
    said = ["What depends on what. A line joins each feature to the parts of the model that read it."]
    if len(model.experts) == 1:
        said.append("A thicker line has more weight.")
    elif any(own_features(model, expert) != model.features_of(expert) for expert in model.experts):
        said.append("Features that can only switch a local model off are left out.")
    if _is_grouped(model):
        said.append("Shapes on the same features form one group.")
    if drawn < total:
        said.append(f"Only {drawn:,} of the {total:,} parts are drawn.")
    if (parts := nx.number_weakly_connected_components(whole)) > 1:
        said.append(f"The features fall into {parts:,} sets that no part links.")
    return " ".join(said)
