import numpy as np
import pandas as pd
import pytest
from local_tables import STAGES, crashes, machines
from msgspec.structs import replace
from scipy.stats import binom

import verishape as vs
from verishape import InputError
from verishape import LocalEnsembleClassifier as Local
from verishape.geometry import Condition
from verishape.learn.local.guarantee import HeldOut, errors_allowed, rows_needed
from verishape.learn.training_set import TrainingSet
from verishape.model import Box, Expert, Feature
from verishape.model.describe import describe
from verishape.model.guarantee import guarantee_of

X, Y = machines(rows=700, noise=0.8)
SETTINGS = {"preferred_class": "failure", "max_preferred_error": 0.1, "max_models": 2}


@pytest.fixture(scope="module")
def fitted():
    return Local(**SETTINGS).fit(X, Y)


@pytest.mark.parametrize("max_error", [0.001, 0.01, 0.05, 0.5])
@pytest.mark.parametrize("risk", [0.5, 0.05, 0.001])
def test_the_rank_is_the_last_that_the_binomial_tail_allows(max_error, risk):
    least = rows_needed(max_error, risk)
    assert errors_allowed(least - 1, max_error, risk) == -1
    for rows in least, 3 * least + 1, 20_000:
        allowed = errors_allowed(rows, max_error, risk)
        assert binom.cdf(allowed, rows, max_error) <= risk * (1 + 1e-9) < binom.cdf(allowed + 1, rows, max_error)


@pytest.mark.parametrize("forced_above", [None, 0.97])
def test_the_guarantee_fails_as_often_as_it_says_where_the_true_error_is_known(forced_above):
    """The preferred class is uniform from 0 to 1, and the score is that number. A spec may force its top to fire."""
    required = [Expert(-1.0, (Box(2.0, {"x": Condition(gt=forced_above)}),))] if forced_above else []
    random, failures, trials = np.random.default_rng(0), 0, 300
    for seed in range(trials):
        data = TrainingSet(
            (Feature("x"),), random.random((201, 1)), np.arange(201) // 200, np.ones(201), np.arange(201), (0, 1)
        )
        held_out = HeldOut.of(data, 0.1, 0.8, seed)
        try:
            model = held_out.calibrated(data.model([Expert(0.0, linear={"x": 1.0}), *required]), 1, 0.0)
        except InputError:
            continue
        failures += 1 - min(-model.experts[0].intercept, forced_above or 1) > 0.1
    assert binom.ppf(0.001, trials, 0.2) <= failures <= binom.ppf(0.999, trials, 0.2)


def test_held_out_rows_have_a_say_in_nothing_but_the_threshold():
    settings = SETTINGS | {"formulas": "auto", "pair_features": 1}
    first = Local(**settings).fit(X, Y)
    data = first._in_order_of_cost(first._training_set(X, Y))
    held = ~np.isin(data.numbers, HeldOut.of(data, 0.1, 0.95, np.random.RandomState(0).randint(2**31)).rest.numbers)
    assert held.sum() == first.guarantee_.held_out[0]
    moved = X.assign(load=X["load"].mask(held, X["load"] * 1.3), wear=X["wear"].mask(held, X["wear"] - 50))
    models = first.model_, Local(**settings).fit(moved, Y).model_
    assert models[0].experts != models[1].experts
    assert len({repr([model.derived, *(replace(e, intercept=0.0) for e in model.experts)]) for model in models}) == 1


@pytest.mark.parametrize("settings", [{}, {"local_model": "shapes"}, {"dim_limit": 1, "confine": False}], ids=str)
def test_it_keeps_its_word_on_new_rows_and_clears_more_than_without_errors(settings):
    new_X, new_y = machines(seed=1, rows=5000, noise=0.8)
    given = Local(**SETTINGS | settings).fit(X, Y).predict(new_X)
    assert np.mean(given[new_y == "failure"] == "ok") <= 0.1
    assert np.mean(given[new_y == "ok"] == "ok") > 0.35


def test_off_switches_clear_what_no_plane_can():
    random = np.random.default_rng(0)
    points = random.random((5000, 4))
    y = (points > 0.25).all(axis=1) ^ (random.random(5000) < 0.005)
    settings = {"max_preferred_error": 0.05, "max_models": 1}
    cleared = [
        Local(**settings, max_off_switches=n).fit(points[:1500], y[:1500]).predict(points[y]).mean() for n in (0, 4)
    ]
    assert cleared[0] < 0.3
    assert cleared[1] > 0.7


def test_errors_that_buy_nothing_are_not_made():
    points = np.random.default_rng(0).normal(size=(1000, 2)) + np.repeat([[0, 0], [10, 0]], 500, axis=0)
    fitted = Local(max_preferred_error=0.2).fit(points, np.repeat([0, 1], 500))
    assert fitted.guarantee_.errors == (0,)
    assert fitted.predict(points[500:]).mean() > 0.99


def test_beyond_the_data_the_class_is_provably_the_preferred_one(fitted):
    spec = vs.Spec([{"id": "far", "kind": "class", "where": "load < 0 or load > 100", "predict": "failure"}])
    assert vs.verify(fitted, spec).verdict == "proved"


def test_the_saved_model_states_its_guarantee(fitted, tmp_path):
    fitted.model_.save(tmp_path / "model.json")
    model = vs.load_model(tmp_path / "model.json")
    assert guarantee_of(model) == fitted.guarantee_
    assert 'with 95% confidence: at most 10% of new rows of "failure" get "ok"' in describe(model)
    assert Local(**SETTINGS, n_jobs=2).fit(X, Y).model_ == model


@pytest.mark.parametrize(
    "change",
    [
        lambda model: model.with_cutoff(score=-0.5),
        lambda model: replace(model, experts=(*model.experts, Expert(1.0))),
        lambda model: replace(model, classes=model.classes[::-1]),
        lambda model: replace(model, notes={"guarantee": model.notes["guarantee"] | {"max_error": 0.001}}),
        lambda model: replace(model, notes={"guarantee": "perfect"}),
    ],
)
def test_a_changed_model_says_that_its_guarantee_is_gone(fitted, change):
    text = describe(change(fitted.model_))
    assert "no longer holds" in text
    assert "confidence" not in text


def test_a_table_that_is_too_small_is_refused_with_what_it_can_support():
    few = Y.index[Y == "failure"][:100].union(Y.index[Y == "ok"])
    with pytest.raises(InputError, match=r'319 rows of "failure".* there are 100\. Allow an error of 3\.7% or more'):
        Local(**SETTINGS | {"max_preferred_error": 0.01}).fit(X.loc[few], Y[few])
    assert Local(**SETTINGS | {"max_preferred_error": 0.037}).fit(X.loc[few], Y[few]).guarantee_.held_out == (80,)


def test_unequal_weights_of_preferred_rows_are_refused():
    with pytest.raises(InputError, match="sample weights must be equal"):
        Local(**SETTINGS).fit(X, Y, sample_weight=1 + (X["load"] > 80))


def test_a_category_that_only_held_out_rows_have_counts_as_a_new_one_would():
    """A new category is taken as missing, and here missing means the other class."""
    y = np.repeat([0, 1], 150)
    names = np.where(y, None, np.where(np.arange(300) % 2, "usual", np.arange(300).astype(str)))
    with pytest.warns(vs.VerishapeWarning):
        fitted = Local(max_preferred_error=0.1).fit(pd.DataFrame({"name": names}), y)
        assert fitted.predict(pd.DataFrame({"name": ["never seen"]})) == [0]


@pytest.mark.parametrize("column", [1.0, np.nan, "a"], ids=str)
def test_a_table_that_tells_nothing_gives_the_preferred_class(column):
    with pytest.warns(vs.VerishapeWarning, match="every input gets 0"):
        Local(max_preferred_error=0.2).fit(pd.DataFrame({"x": [column] * 100}), np.arange(100) % 2)


def test_under_a_spec_it_is_the_proved_model_that_is_measured():
    spec = vs.Spec(
        [
            {"id": "worn", "kind": "class", "where": "load * wear >= 9000", "predict": "failure"},
            {"id": "idle", "kind": "class", "where": "load <= 15 and wear <= 150", "predict": "ok"},
            {"id": "load", "kind": "monotone", "feature": "load", "toward": "failure", "on": "score"},
        ],
        domain={"load": {"min": 0}, "wear": {"min": 0, "missing": True}},
    )
    fitted = Local(**SETTINGS, spec=spec).fit(X, Y)
    assert vs.verify(fitted, spec).verdict == "proved"
    assert guarantee_of(fitted.model_).max_error == 0.1
    assert guarantee_of(fitted.enforcement_.unconstrained) is None
    assert fitted.error_bound(*machines(seed=1, rows=5000, noise=0.8)).upper < 0.1


def test_a_spec_that_forces_too_many_errors_is_refused():
    spec = vs.Spec([{"id": "rash", "kind": "class", "where": "load <= 70", "predict": "ok"}])
    with pytest.raises(InputError, match="the spec and a guarantee of at most 10% cannot both hold"):
        Local(**SETTINGS, spec=spec).fit(X, Y)


def test_with_more_classes_each_but_the_last_is_guaranteed():
    fitted = Local(preferred_class=STAGES, max_preferred_error=0.1, max_models=2).fit(*crashes(rows=900, noise=0.6))
    new_X, new_y = crashes(seed=1, rows=5000, noise=0.6)
    given, true = (pd.Categorical(labels, STAGES).codes for labels in (fitted.predict(new_X), new_y))
    assert all(np.mean(given[true == index] > index) <= 0.1 for index in (0, 1))
    assert np.mean(given == true) > 0.6
    counts = zip(fitted.guarantee_.errors, fitted.guarantee_.held_out, strict=True)
    assert sum(binom.cdf(errors, rows, 0.1) for errors, rows in counts) <= 0.05
