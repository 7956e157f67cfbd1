import numpy as np
import pytest
from coverage_cases import boxes_model, labelled, step_model, uniform_rows, unit_spec
from matplotlib.collections import PathCollection
from matplotlib.figure import Figure
from matplotlib.text import Text

import verishape as vs
from verishape.geometry import Condition
from verishape.maps import Plane, coverage_panels, model_panels, png, save_figure, sheet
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


@pytest.mark.parametrize("names", [("a", "b"), ("kind", "a"), ("n", "kind"), ("b", None)])
def test_a_plane_has_the_decisions_of_predict(names):
    values = mixed_rows()
    plane = Plane.of([MIXED], *names, rows=values, bound=bind(MIXED_SPEC, MIXED))
    decisions = plane.decisions(MIXED, values[:6])
    row, j, i = (np.random.default_rng(0).integers(size, size=2_000) for size in decisions.shape)
    inputs = values[row]
    for axis, cells in ((plane.x, i), (plane.y, j)):
        if axis.name is not None:
            inputs[:, axis.column] = axis.values[cells]
    assert (decisions[row, j, i] == MIXED.fires(inputs)).all()
    assert 0 < decisions.mean() < 1


def test_rows_lie_in_the_cells_of_their_own_values():
    plane = Plane.of([MIXED], "a", "kind", rows=mixed_rows(), bound=bind(MIXED_SPEC, MIXED))
    codes = np.arange(3.0)
    assert plane.y.places(codes).tolist() == [0, 2, 1]
    assert Plane.of([MIXED], "n", "a", bound=bind(MIXED_SPEC, MIXED)).x.label == "n [kg]"
    assert plane.y.spans(Condition(one_of=("mid", "low"))) == [(-0.5, 1.5)]
    assert np.isnan(plane.x.values[np.searchsorted(plane.x.edges, plane.x.places(np.array([np.nan]))) - 1])


def test_a_thin_shape_has_a_cell_of_its_own():
    assert Condition(gt=0.3, lt=0.3001).mask(Plane.of([MIXED], "b", "a").x.values).sum() == 1


@pytest.mark.parametrize("data", [None, Rows(mixed_rows())])
def test_every_local_model_is_drawn_and_says_what_became_of_the_other_features(data):
    panels = model_panels(MIXED, data=data, bound=bind(MIXED_SPEC, MIXED), limit=3)
    assert [panel.title.split(":")[0] for panel in panels] == ["Local model 1", "Local model 2", "Local model 3"]
    assert "No other feature" in panels[1].caption
    assert "each keeping its" in panels[2].caption
    assert {"fires: 1", "missing", "a"} <= words(sheet(panels))


def test_boxes_that_only_switch_a_local_model_off_do_not_choose_its_plane():
    off = tuple(Box(-9.0, {name: Condition(gt=0.99)}) for name in ("x0", "x1", "x2"))
    bump = Expert(-0.5, off, Kernels("gaussian", ("x2", "x3"), (9.0, 9.0), ((0.5, 0.5),), (1.0,)))
    first = model_panels(Model(features=step_model(4).features, classes=(0, 1), experts=(bump, bump)))[0]
    assert first.title == "Local model 1: x2 and x3"
    assert "can only switch it off" in first.caption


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
    shown, withheld = (coverage_panels(bind(spec, model), data, coverage, show_rows=rows)[0] for rows in (True, False))
    places = dots(sheet([shown]))
    assert len(places) == model.inside({"x2": coverage.gaps[0].where["x2"]}, data.values).sum()
    assert not (abs(places - 0.5) < 0.25).all(axis=1).any()
    assert "Only rows with" in shown.caption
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
            "Gap 1 (risky): the decision changes inside",
            "SR-1 is refuted: its counterexample gets ok",
            "SR-1",
            "1",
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
    axis = Plane.of([MIXED], "a", "b", rows=rows, bound=bind(MIXED_SPEC, MIXED)).x
    low, high = np.nanquantile(axis.along(rows[:, 0]), [0.1, 0.7])
    assert (axis.knee is not None) == skewed
    assert (np.diff(axis.edges) > 0).all() and high - low > 0.3 * np.ptp(axis.along(axis.edges))
    figure = sheet(model_panels(MIXED, data=Rows(rows), features=["a", "b"]))
    assert any("log-like" in text.get_text() for text in figure.findobj(Text)) == skewed and png(figure)
