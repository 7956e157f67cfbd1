import numpy as np
import pytest
from coverage_cases import boxes_model, labelled, product_model, step_model, three_classes, uniform_rows, unit_spec
from matplotlib.collections import PathCollection, QuadMesh
from matplotlib.figure import Figure
from matplotlib.text import Text

import verishape as vs
from verishape.geometry import Condition
from verishape.maps import MapContext, coverage_panels, model_panels, png, save_figure, sheet
from verishape.maps.axis import axis_of
from verishape.maps.grid import Grid
from verishape.maps.slices import FOLLOWS, Plane, Slice
from verishape.model import Box, Derived, Expert, Feature, Indicator, Kernels, Model, Rows, Tanh
from verishape.spec import bind

MIXED = Model(
    features=(Feature("a"), Feature("b"), Feature("kind", ("low", "high", "mid")), Feature("n")),
    classes=(0, 1),
    derived=(
        Derived("is_low", indicator=Indicator(feature="kind", one_of=("low",))),
        Derived("h", tanh=Tanh({"a": 1.0, "n": -0.2}, 0.1)),
    ),
    experts=(
        Expert(
            -1.0,
            (
                Box(0.75, {"a": Condition(gt=0.6, or_missing=True), "n": Condition(le=3)}),
                Box(0.75, {"kind": Condition(one_of=("mid",))}),
                Box(0.5, {"b": Condition(gt=0.3, lt=0.3001)}),
            ),
        ),
        Expert(-0.5, kernels=Kernels("gaussian", ("a", "b"), (30.0, 30.0), ((0.3, 0.5),), (1.0,))),
        Expert(-0.5, kernels=Kernels("gaussian", ("h", "is_low"), (9.0, 2.0), ((0.2, 1.0),), (1.0,))),
    ),
)
MIXED_SPEC = vs.Spec(
    domain={"a": {"missing": True}, "kind": {"order": ["low", "mid", "high"]}, "n": {"integer": True, "unit": "kg"}}
)


def mixed_rows(count=200):
    random = np.random.default_rng(0)
    values = np.column_stack([*random.random((2, count)), random.integers(0, 3, count), random.integers(0, 8, count)])
    values[::10, 0] = np.nan
    return values


def words(figure):
    return {text.get_text() for text in figure.findobj(Text)}


def dots(figure):
    return np.vstack([np.zeros((0, 2)), *(c.get_offsets() for c in figure.axes[0].findobj(PathCollection))])


def mixed_context(rows=None):
    return MapContext(MIXED, bind(MIXED_SPEC, MIXED), Rows(mixed_rows() if rows is None else rows))


def axis(context, name):
    return axis_of(context, name, 100, np.zeros(0))


def grounds(axes):
    """Read off the picture: each drawn row's label, and the meanings of the colours that it lies on or touches."""
    (mesh,), meanings = axes.findobj(QuadMesh), {}
    for handle, text in zip(*axes.get_legend_handles_labels(), strict=True):
        meanings[tuple(np.ravel(handle.get_facecolor()))] = text
    x, y, cells = mesh.get_coordinates()[0, 1:-1, 0], mesh.get_coordinates()[1:-1, 0, 1], mesh.to_rgba(mesh.get_array())
    for dots in axes.findobj(PathCollection):
        for across, up in dots.get_offsets():
            touched = [cells[y.searchsorted(up, a), x.searchsorted(across, b)] for a in SIDES for b in SIDES]
            yield meanings[(*dots.get_facecolor()[0][:3], 1.0)], {meanings[tuple(colour)] for colour in touched}


SIDES = ("left", "right")


@pytest.mark.parametrize(
    ("model", "values", "features"),
    [
        (MIXED, mixed_rows(), ["kind", "a"]),
        (MIXED, mixed_rows(), ["b"]),
        (three_classes(), uniform_rows(200, 3).round(2), None),
        (three_classes("priority"), uniform_rows(200, 3).round(2), ["x0", "x2"]),
        (product_model(), uniform_rows(200, 3), ["load", "x2"]),
        (product_model().with_cutoff(score=1.05), uniform_rows(200, 3), ["x1", "x2"]),
    ],
)
def test_every_row_that_is_drawn_lies_on_the_colour_of_its_own_prediction(model, values, features):
    maps = [axes for axes in model.plot(data=labelled(model, values), features=features).axes if axes.findobj(QuadMesh)]
    for axes in maps:
        pairs = list(grounds(axes))
        assert len(pairs) >= 60
        for label, ground in pairs:
            assert ground & {label.replace("row labelled", "predicted"), "other features decide"}
    assert maps


def test_a_feature_that_the_data_ties_to_an_axis_is_not_held_where_no_row_has_it():
    """x1 falls as x0 rises, and the model flags rows in which both are high: there are none."""
    values = uniform_rows(300, 3)
    values[:, 1] = 1 - values[:, 0] + values[:, 1] / 10
    model = boxes_model(3, (2.0, {"x0": Condition(gt=0.7), "x1": Condition(gt=0.45)}), (2.0, {"x2": Condition(gt=0.9)}))
    (panel,) = model_panels(MapContext(model, data=labelled(model, values)), features=["x0", "x2"])
    assert panel.caption == "As in the data, x1 moves with x0. Drawn are all 300 rows."


def test_a_feature_goes_along_with_its_near_copy():
    """x1 just follows x0, and x2 by itself just would not."""
    x0, noise, more = np.random.default_rng(0).normal(size=(3, 2_000))
    values = np.column_stack([x0, x0 + 0.66 * noise, x0 + 0.66 * noise + 0.3 * more])
    context = MapContext(step_model(3), data=Rows(values))
    assert context.correlation("x0", "x2") < FOLLOWS < context.correlation("x0", "x1")
    assert Plane(context, ("x0",)).followers == {"x1": "x0", "x2": "x0"}


def test_a_counterexamples_slice_shows_no_rows_that_would_pass_for_support_of_a_colour():
    """Where x1 > 0.85, the slice is "bad", as only a tenth of the rows there are."""
    few = {f"x{index}": Condition(gt=0.3) for index in range(2, 9)}
    model = boxes_model(9, (2.0, {"x1": Condition(gt=0.85), **few}))
    claim = {"id": "A", "kind": "class", "where": "x0 > 0.5 and x1 > 0.5", "predict": "ok"}
    spec, data = unit_spec(model, [claim]), labelled(model, uniform_rows(1_000, 9))
    verdicts = vs.verify(model, spec).properties
    (panel,) = coverage_panels(MapContext(model, bind(spec, model), data, verdicts=verdicts), fill=False)
    assert "No rows are drawn" in panel.caption


def test_a_gap_is_not_hatched_where_the_spec_rules_inputs_out():
    model = step_model(2, at=0.7)
    spec = unit_spec(model, assume=["not (x0 > 0.8 and x1 > 0.8)"])
    figure = vs.coverage(model, spec, uniform_rows(1_500, 2, {0: (0.4, 1), 1: (0.4, 1)})).coverage.plot()
    (hatched,) = (patch.get_path() for patch in figure.axes[0].patches if patch.get_hatch() == "///")
    assert hatched.contains_points([(0.612, 0.913), (0.912, 0.913)]).tolist() == [True, False]


def test_a_requirement_is_named_outside_the_one_that_it_surrounds():
    regions = {"outer": "x0 > 0.1", "inner": "x0 > 0.4"}
    model = step_model(2)
    spec = unit_spec(
        model, [{"id": id, "kind": "class", "where": own, "predict": "bad"} for id, own in regions.items()]
    )
    (axes,) = model.plot(spec=spec, features=["x0", "x1"]).axes
    places = {text.get_text(): text.get_position()[0] for text in axes.texts}
    assert 0.1 < places["outer"] < 0.4 < places["inner"]


def test_a_map_names_the_cut_off():
    model = step_model(2).with_cutoff(score=0.5)
    (panel,) = model_panels(MapContext(model), features=["x0", "x1"])
    assert "The cut-off is a score of 0.5." in panel.caption


def test_a_slab_is_named_if_the_boundary_shows_only_there():
    model = boxes_model(3, (2.0, {"x0": Condition(gt=0.5), "x1": Condition(gt=0.5), "x2": Condition(gt=0.7)}))
    values = uniform_rows(900, 3)
    _, first, *_ = model_panels(MapContext(model, data=labelled(model, values)))
    (other,) = {"x0", "x1", "x2"} - set(first.title.split(" and "))
    condition = model.experts[0].boxes[0].where[other]
    assert (
        f"Drawn are all {model.inside({other: condition}, values).sum()} rows with {condition.text(other)}."
        in first.caption
    )


@pytest.mark.parametrize("names", [("load", "x2"), ("x0", "load"), ("ratio", "load")])
def test_the_cells_along_a_formula_have_inputs_with_its_values(names):
    model = product_model()
    context = MapContext(model, bind(vs.Spec(define={"ratio": "x2 / (x0 + 1)"}), model), Rows(uniform_rows(99, 3)))
    grid = Grid(Slice(Plane(context, names), np.full(3, 0.5)))
    true = {"load": lambda r: r[:, 0] * r[:, 1], "ratio": lambda r: r[:, 2] / (r[:, 0] + 1)}
    for name, wanted in zip(names, np.meshgrid(grid.x.values, grid.y.values), strict=True):
        found = grid.outcomes(true.get(name, lambda rows, name=name: rows[:, model.column(name)]))
        assert found[~grid.ruled_out] == pytest.approx(wanted[~grid.ruled_out], abs=1e-5)
    assert grid.ruled_out.mean() < 0.1


def test_a_regressor_is_drawn_in_bands_of_its_prediction():
    drawn = words(product_model(classes=()).plot(data=uniform_rows(100, 3), features=["x0", "x1"]))
    assert any(text.startswith("predicted below") for text in drawn)
    assert any(text.startswith("predicted from") for text in drawn)


def test_the_chart_has_every_shape_with_its_conditions_weight_and_rows():
    model, values = product_model(), uniform_rows(200, 3)
    inside = int((values[:, 0] * values[:, 1] > 0.25).sum())
    figure = model.plot(data=labelled(model, values), maps=False)
    assert {"S1", "load", "> 0.25", "+2", str(inside), "L1", "times x2", "+0.1", "-1"} <= words(figure)
    assert len(figure.axes) == 1
    assert {"low", "mid", "high", "> 0.85", "+4"} <= words(three_classes().plot(maps=False))
    with pytest.raises(vs.InputError, match="without maps"):
        MIXED.plot(maps=False)


def test_rows_lie_in_the_cells_of_their_own_values():
    context = mixed_context()
    assert axis(context, "kind").places(np.arange(3.0)).tolist() == [0, 2, 1]
    assert axis(context, "n").label == "n [kg]"
    assert np.isnan(axis(context, "a").values[axis(context, "a").cells(np.array([np.nan]))[0]])


def test_a_thin_shape_has_a_cell_of_its_own():
    assert Condition(gt=0.3, lt=0.3001).mask(axis(MapContext(MIXED), "b").values).sum() == 1


@pytest.mark.parametrize("data", [None, Rows(mixed_rows())])
def test_every_local_model_is_drawn_and_says_what_became_of_the_other_features(data):
    panels = model_panels(MapContext(MIXED, bind(MIXED_SPEC, MIXED), data))[:3]
    assert [panel.title.split(":")[0] for panel in panels] == ["Local model 1", "Local model 2", "Local model 3"]
    assert "No other feature" in panels[1].caption
    assert "The slice is at" in panels[2].caption
    assert {"fires: 1", "missing", "a"} <= words(sheet(panels))


def test_boxes_that_only_switch_a_local_model_off_do_not_choose_its_plane():
    off = tuple(Box(-9.0, {name: Condition(gt=0.99)}) for name in ("x0", "x1", "x2"))
    bump = Expert(-0.5, off, Kernels("gaussian", ("x2", "x3"), (9.0, 9.0), ((0.5, 0.5),), (1.0,)))
    first = model_panels(MapContext(Model(features=step_model(4).features, classes=(0, 1), experts=(bump, bump))))[0]
    assert first.title == "Local model 1: x2 and x3"


def test_a_counterexample_is_drawn_on_the_features_that_decide_it():
    model, claim = step_model(4, "x3"), {"id": "A", "kind": "class", "where": "x0 > 0.5 and x1 > 0.5", "predict": "bad"}
    figure = vs.coverage(model, unit_spec(model, [claim]), uniform_rows(30, 4)).coverage.plot()
    (axes,) = (
        axes
        for axes in figure.axes
        if "counterexample" in axes.get_legend_handles_labels()[1] and axes.get_ylabel() == "x3"
    )
    assert {"predicted ok", "predicted bad"} <= set(axes.get_legend_handles_labels()[1])


def test_a_gap_of_three_conditions_is_empty_in_its_map_and_rows_can_be_withheld():
    model = step_model(3)
    data, spec = labelled(model, uniform_rows(2_000, 3, dict.fromkeys(range(3), (0.25, 0.75)))), unit_spec(model)
    coverage = vs.coverage(model, spec, data).coverage
    shown, withheld = (
        coverage_panels(MapContext(model, bind(spec, model), data, rows, coverage))[0] for rows in (True, False)
    )
    places = dots(sheet([shown]))
    assert len(places) == model.inside({"x2": coverage.gaps[0].where["x2"]}, data.values).sum()
    assert not (abs(places - 0.5) < 0.25).all(axis=1).any()
    assert "rows with 0.2" in shown.caption
    assert len(dots(sheet([withheld]))) == 0


def test_the_coverage_map_has_gaps_regions_counterexamples_and_a_legend():
    model = step_model(2)
    claim = {"id": "SR-1", "kind": "class", "where": "x0 + x1 > 1.2", "predict": "bad"}
    data = labelled(model, uniform_rows(600, 2, {0: (0.2, 0.6), 1: (0.2, 0.6)}))
    result = vs.coverage(model, unit_spec(model, [claim], assume=["x0 - x1 < 0.9"]), data, holdout=uniform_rows(50, 2))
    figure = result.coverage.plot()
    assert isinstance(figure, Figure)
    assert words(figure) >= {
        *(
            "Finding 1 (risky): the decision changes inside",
            "SR-1 is refuted: its counterexample gets ok",
            "SR-1",
            "finding 1",
            "counterexample",
        ),
        *("predicted bad", "row labelled ok", "gap (no rows)", "held-out row in a gap", "ruled out by the spec"),
    }


@pytest.mark.parametrize(
    ("model", "values"),
    [
        (boxes_model(1), np.zeros((1, 1))),
        (step_model(1), np.full((5, 1), np.nan)),
        (step_model(2, at=1e308), np.array([[-1.7e308, 1e-320], [1.7e308, 0]])),
        (step_model(2, at=1e15), np.array([[1e15, 3], [1e15 + 1, 3]])),
        (boxes_model([Feature("k", tuple(map(str, range(300))))], (2.0, {"k": Condition(one_of=("7",))})), np.eye(1)),
    ],
)
def test_odd_models_and_tables_are_drawn(model, values):
    for figure in (
        model.plot(features="x0" if model.features[0].name == "x0" else "k"),
        vs.coverage(model, vs.Spec(), Rows(values)).coverage.plot(),
    ):
        assert png(figure).startswith(b"\x89PNG")


@pytest.mark.parametrize("suffix", ["png", "svg", "pdf"])
def test_names_stay_text_and_files_are_repeatable(tmp_path, suffix):
    name, categories = r"$\frac{$ <b>", ("_$a^$", "\u6e29\u5ea6\x1b")
    expert = Expert(-1.0, (Box(2.0, {name: Condition(gt=0), "k": Condition(one_of=categories[:1])}),))
    model = Model(features=(Feature(name), Feature("k", categories)), classes=("$_$", r"\$$^"), experts=(expert,))
    paths = [tmp_path / f"{stem}.{suffix}" for stem in "ab"]
    for path in paths:
        save_figure(model.plot(), path)
    assert paths[0].read_bytes() == paths[1].read_bytes()


def test_estimators_plot_their_models():
    X = uniform_rows(80, 2)
    y = X[:, 0] > 0.5
    figure = vs.LocalEnsembleClassifier(preferred_class=False).fit(X, y).plot(data=(X, y), features=["x0", "x1"])
    assert len(dots(figure)) == 80
    assert figure._repr_png_().startswith(b"\x89PNG")


@pytest.mark.parametrize(
    ("features", "message"), [(["a", "bb"], "Did you mean 'b'"), (["a", "a"], "two different"), ([], "one feature")]
)
def test_wrong_features_are_refused(features, message):
    with pytest.raises(vs.InputError, match=message):
        MIXED.plot(features=features)


@pytest.mark.parametrize("skewed", [False, True])
def test_a_skewed_feature_gets_a_scale_on_which_its_rows_spread_out(skewed):
    rows = mixed_rows(400)
    rows[:, 0] = np.exp(12 * rows[:, 0]) if skewed else rows[:, 0]
    side = axis(mixed_context(rows), "a")
    low, high = np.nanquantile(side.shares(rows[:, 0]), [0.1, 0.7])
    assert (side.knee is not None) == skewed
    assert (np.diff(side.edges) > 0).all() and high - low > 0.3
    figure = MIXED.plot(data=Rows(rows), features=["a", "b"])
    assert any("log-like" in text.get_text() for text in figure.findobj(Text)) == skewed and png(figure)
