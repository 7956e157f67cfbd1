import pickle

import numpy as np
import pandas as pd
import pytest
from local_tables import PAPER, cubes, machines
from msgspec.structs import replace
from scipy.stats import binom
from sklearn.model_selection import GridSearchCV
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import FunctionTransformer
from sklearn.utils.estimator_checks import parametrize_with_checks

import verishape as vs
from verishape import InputError, VerishapeWarning
from verishape import LocalEnsembleClassifier as Local
from verishape.learn.error_bound import ErrorBound
from verishape.model.wording import own_features

pytestmark = pytest.mark.filterwarnings("ignore::verishape.VerishapeWarning")
KINDS = [{}, {"local_model": "shapes"}]


def wrong(fitted, X, y, label):
    return np.mean(fitted.predict(X)[np.asarray(y == label)] != label)


@parametrize_with_checks([Local(), Local(local_model="shapes")])
def test_scikit_learn_checks(estimator, check):
    check(estimator)


def test_cubes_comes_out_as_in_the_paper():
    missed, sizes = [], []
    for seed in range(15):
        X, y = cubes(seed)
        model = Local(preferred_class=0, **PAPER).fit(X, y).model_
        missed.append((replace(model, experts=model.experts[:1]).predict(X) != y).sum())
        sizes.append(len(model.experts))
        assert not model.predict(X[y == 0]).any()
        assert (model.predict(X) != y).sum() <= 15
    assert 51 <= np.median(missed) <= 55
    assert np.median(sizes) == 2


def test_the_plain_algorithm_goes_on_while_any_row_is_gained():
    X, y = machines(rows=200)
    plain = Local(min_gain=0, max_projections=None, max_support_vectors=None, max_models=None).fit(X, y)
    assert wrong(plain, X, y, "failure") == 0
    assert wrong(plain, X, y, "ok") < wrong(Local().fit(X, y), X, y, "ok")


def test_pair_features_solve_what_plain_projections_do_not():
    X = np.random.default_rng(0).normal(size=(900, 5))
    X = X[np.abs(X[:, :3].sum(axis=1)) > 0.3]
    y = (X[:, :3].sum(axis=1) > 0).astype(int)
    plain, paired = (Local(pair_features=count).fit(X[:500], y[:500]) for count in (0, 3))
    assert plain.score(X[500:], y[500:]) < 0.88
    assert paired.score(X[500:], y[500:]) > 0.96
    assert all(set(derived.tanh.weights) < {"x0", "x1", "x2"} for derived in paired.model_.derived)


@pytest.mark.parametrize("preferred", ["failure", "ok"])
@pytest.mark.parametrize(
    "settings",
    [
        *KINDS,
        {"dim_limit": 1},
        {"dim_limit": 3, "max_models": 2},
        {"dim_limit": 3, "local_model": "shapes", "margin": 0.05},
        {"gamma": 1.0, "C": 5, "preferred_cost": 1, "confine": False},
        {"max_support_vectors": 4, "pair_features": 2},
    ],
    ids=str,
)
def test_no_preferred_row_is_misclassified_by_the_saved_model(preferred, settings, tmp_path):
    X, y = machines(rows=250, noise=0.6)
    fitted = Local(preferred_class=preferred, **settings).fit(X, y)
    fitted.model_.save(tmp_path / "model.json")
    model = vs.load_model(tmp_path / "model.json")
    assert model.classes[0] == preferred
    assert wrong(model, X, y, preferred) == 0
    assert wrong(model, X, y, model.classes[1]) < 1
    assert (model.predict(X) == fitted.predict(X)).all()
    assert ((fitted.decision_function(X) > 0) == (fitted.predict(X) == "ok")).all()
    assert len(model.experts) <= fitted.max_models
    for expert in model.experts:
        assert fitted.pair_features or len(own_features(model, expert)) <= fitted.dim_limit
        assert not expert.kernels or len(expert.kernels.weights) <= fitted.max_support_vectors


@pytest.mark.parametrize("settings", KINDS, ids=str)
@pytest.mark.parametrize(("scale", "shift"), [(1e-12, 0), (1e15, 0), (1, 1.7e9), (-1e-3, 1e6)])
def test_units_do_not_matter(settings, scale, shift):
    X, y = cubes(0)
    fitted = Local(**settings).fit(X * scale + shift, y)
    assert wrong(fitted, X * scale + shift, y, 0) == 0
    assert wrong(fitted, X * scale + shift, y, 1) < 0.1


@pytest.mark.parametrize("settings", [*KINDS, PAPER, {"pair_features": 2}], ids=str)
def test_beyond_the_data_in_any_one_feature_the_class_is_provably_the_preferred_one(settings):
    X, y = cubes(1)
    where = " or ".join(f"x{i} < {x.min()} or x{i} > {x.max()}" for i, x in enumerate(X.T))
    spec = vs.Spec([{"id": "far", "kind": "class", "where": where, "predict": 0}])
    assert vs.verify(Local(**settings).fit(X, y), spec).verdict == "proved"


def test_without_confinement_the_papers_model_gives_distant_inputs_the_other_class():
    assert Local(**PAPER, confine=False).fit(*cubes(0)).predict([[50, 50, 50]]) == [1]


@pytest.mark.parametrize("settings", KINDS, ids=str)
def test_projections_of_categories_alone_and_with_many_values(settings):
    random = np.random.default_rng(0)
    X = pd.DataFrame({"a": random.choice(list("pq"), 600), "b": random.choice(list("uvw"), 600)})
    X["many"] = [f"c{code}" for code in random.integers(0, 40, 600)]
    for y in ((X["a"] == "p") ^ (X["b"] == "u"), X["many"].str.endswith(("3", "7"))):
        assert Local(**settings).fit(X, y).score(X, y) == 1


def test_screening_finds_two_features_that_say_nothing_alone_among_many():
    X = np.random.default_rng(0).uniform(-1, 1, (900, 120))
    y = X[:, 17] * X[:, 93] > 0.1
    fitted = Local(max_models=1).fit(X[:700], y[:700])
    assert fitted.model_.used_features == {"x17", "x93"}
    assert fitted.score(X[700:], y[700:]) > 0.9


def test_rows_that_were_thinned_out_are_still_protected():
    random = np.random.default_rng(0)
    X = random.normal(size=(12_000, 2))
    y = (np.hypot(*X.T) + 0.1 * random.normal(size=len(X)) < 1).astype(int)
    fitted = Local(max_models=1).fit(X, y)
    assert wrong(fitted, X, y, 0) == 0
    assert wrong(fitted, X, y, 1) < 0.6


def test_narrow_kernels_are_used_where_nothing_else_works():
    X = np.random.default_rng(0).uniform(-1, 1, (400, 1))
    y = (np.floor(3 * X[:, 0]) % 2).astype(int)
    assert Local().fit(X, y).score(X, y) > 0.85


def test_the_model_depends_on_neither_threads_nor_row_order():
    X, y = machines()
    model = Local().fit(X, y).model_
    assert Local(n_jobs=2).fit(X, y).model_ == model
    assert Local().fit(X[::-1], y[::-1]).model_ == model


def test_a_margin_keeps_preferred_rows_away_from_the_boundary():
    X, y = machines()
    plain, careful = (Local(margin=margin, max_models=1).fit(X, y) for margin in (0, 0.5))
    assert careful.model_.decision_function(X[y == "failure"]).max() <= -0.5
    assert wrong(plain, X, y, "ok") < wrong(careful, X, y, "ok") < 1


def test_a_margin_around_shapes_is_a_distance():
    X, y = cubes(0)
    fitted = Local(local_model="shapes", margin=0.2).fit(X, y)
    moves = np.random.default_rng(0).choice([-0.19, 0.19], (20, 100, 3)) * X.std(axis=0)
    assert not fitted.predict((X[y == 0] + moves).reshape(-1, 3)).any()


@pytest.mark.parametrize("settings", [{}, PAPER], ids=str)
def test_an_outlier_that_blocks_many_rows_is_named(settings):
    X, y = cubes(0)
    assert not Local(**settings).fit(X, y).blocking_
    frame = pd.DataFrame(np.vstack([X, [1, 0, 0]]), index=np.arange(251) + 1000)
    with pytest.warns(VerishapeWarning, match="row 1250 "):
        fitted = Local(**settings).fit(frame, np.append(y, 0))
    assert [blockage.rows for blockage in fitted.blocking_] == [(1250,)]


def test_conflicting_rows_are_named_and_get_the_preferred_class():
    X, y = cubes(0)
    X, y = np.vstack([X, X[7]]), np.append(y, 1)
    with pytest.warns(VerishapeWarning, match="row 250 against row 7"):
        assert Local().fit(X, y).predict(X[[7]]) == [0]


@pytest.mark.parametrize("column", [[1.0] * 6, [np.nan] * 6, ["a"] * 6, [1, 2, 3, 1, 2, 3]], ids=str)
def test_a_table_that_tells_nothing_gives_the_preferred_class_and_says_so(column):
    X, y = pd.DataFrame({"x": column}), [0, 0, 0, 1, 1, 1]
    with pytest.warns(VerishapeWarning, match="every input gets 1"):
        assert Local(preferred_class=1).fit(X, y).predict(X).all()


def test_the_held_out_bound_counts_the_preferred_class_alone():
    fitted, (X, y) = Local(preferred_class="ok").fit(*machines()), machines(seed=1)
    bound = fitted.error_bound(X, y, confidence=0.99)
    assert (bound.rows, bound.errors) == ((y == "ok").sum(), ((y == "ok") & (fitted.predict(X) != "ok")).sum())
    assert fitted.error_bound(X[y == "ok"], y[y == "ok"], confidence=0.99) == bound


@pytest.mark.parametrize(("errors", "rows"), [(0, 1), (0, 59), (3, 200), (40, 41)])
def test_at_the_bound_so_few_errors_are_just_as_unlikely_as_stated(errors, rows):
    bound = ErrorBound(errors, rows)
    assert binom.cdf(errors, rows, bound.upper) == pytest.approx(0.05)
    assert float(bound.upper_text.rstrip("%")) >= 100 * bound.upper - 1e-9


def test_no_rows_bound_nothing():
    assert ErrorBound(0, 0).upper == 1


def test_it_works_in_a_pipeline_and_a_grid_search():
    X, y = machines(rows=200)
    pipeline = make_pipeline(FunctionTransformer(), Local(preferred_class="failure", max_models=2))
    search = GridSearchCV(pipeline, {"localensembleclassifier__dim_limit": [1, 2]}, cv=2, error_score="raise").fit(X, y)
    assert (pickle.loads(pickle.dumps(search)).predict(X) == search.predict(X)).all()
    assert search.best_score_ > 0.7


@pytest.mark.parametrize(
    ("settings", "message"),
    [
        ({"preferred_class": "failur"}, "Did you mean 'failure'"),
        ({"dim_limit": 4}, "dim_limit"),
        ({"margin": float("nan")}, "margin"),
        ({"n_jobs": 0}, "n_jobs"),
        ({"local_model": "shapes", "pair_features": 2}, "pair features"),
    ],
)
def test_bad_settings_are_named(settings, message):
    with pytest.raises(InputError, match=message):
        Local(**settings).fit(*machines(rows=40))


@pytest.mark.parametrize(
    ("column", "message"),
    [
        (pd.date_range("2020-01-01", periods=40), "'extra' holds dates"),
        ([*map(str, range(39)), "broken"], "row 39, column 'extra': 'broken'"),
        ([np.inf, *range(39)], "row 0, column 'extra'"),
    ],
)
def test_bad_columns_are_named(column, message):
    X, y = machines(rows=40)
    with pytest.raises(InputError, match=message):
        Local().fit(X.assign(extra=column), y)


def test_an_unseen_category_is_reported_and_taken_as_missing():
    X, y = machines(rows=200)
    fitted = Local().fit(X, y)
    with pytest.warns(VerishapeWarning, match="'grade'.*'XL'"):
        assert (fitted.predict(X.assign(grade="XL")) == fitted.predict(X.assign(grade=None))).all()


@pytest.mark.parametrize("telling", [False, True])
def test_rare_categories_are_used_only_if_the_labels_follow_them(telling):
    random = np.random.default_rng(0)
    shop, size = random.integers(0, 300, 3000), random.normal(size=3000)
    X = pd.DataFrame({"shop": shop.astype(str), "size": size})
    preferred = shop % 10 == 0 if telling else random.random(3000) < 0.05 * (size > 0)
    fitted = vs.LocalEnsembleClassifier(preferred_class=True).fit(X[:2000], preferred[:2000])
    assert ("shop" in fitted.model_.used_features) == telling
    assert fitted.predict(X[2000:])[preferred[2000:]].mean() > 0.9
