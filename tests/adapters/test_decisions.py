"""Thresholds and calibrators around a classifier, and cut-offs given later."""

from fractions import Fraction

import numpy as np
import pytest
from click.testing import CliRunner
from credit_rows import NUMBERS, assert_agrees, credit_table, raw_rows
from native_models import small_catboost, small_forest, small_lightgbm, small_xgboost
from sklearn.base import clone
from sklearn.calibration import CalibratedClassifierCV
from sklearn.frozen import FrozenEstimator
from sklearn.linear_model import LogisticRegression
from sklearn.metrics import f1_score, make_scorer
from sklearn.model_selection import FixedThresholdClassifier, RandomizedSearchCV, TunedThresholdClassifierCV
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from sklearn.svm import SVC, LinearSVC
from sklearn.tree import DecisionTreeClassifier

import verishape as vs
from verishape.cli import main

pytestmark = [pytest.mark.filterwarnings("ignore"), pytest.mark.usefixtures("files_read_in_this_process")]
X, risk = credit_table(gaps=False)
X, y = X[NUMBERS], (risk > 0).astype(int)
BASES = {
    "logistic": make_pipeline(StandardScaler(), LogisticRegression()),
    "tree": DecisionTreeClassifier(min_samples_leaf=5, max_depth=3, random_state=0),
    "forest": small_forest(n_estimators=5),
    "xgboost": small_xgboost(),
    "lightgbm": small_lightgbm(),
}


def checked(native, in_doubt=0.0):
    model = vs.import_model(native, data=X)
    assert_agrees(native, model, raw_rows(model, X, 800), in_doubt=in_doubt)
    return model


@pytest.mark.parametrize("positive", [0, 1])
@pytest.mark.parametrize("base", BASES)
def test_a_fixed_threshold_on_either_class(base, positive):
    threshold = 0.2 if positive else 0.8
    native = FixedThresholdClassifier(clone(BASES[base]), threshold=threshold, pos_label=positive).fit(X, y)
    model = checked(native)
    assert model.cutoff < 0 and (model.rounding == 0) == (base in ("tree", "forest"))


@pytest.mark.parametrize("positive", [0, 1])
@pytest.mark.parametrize("base", [LinearSVC(), SVC()])
def test_a_threshold_on_the_decision_function(base, positive):
    native = FixedThresholdClassifier(make_pipeline(StandardScaler(), base), threshold=0.25, pos_label=positive)
    assert checked(native.fit(X, y)).cutoff == (0.25 if positive else -0.25)


@pytest.mark.parametrize("scoring", ["balanced_accuracy", make_scorer(f1_score, pos_label=0)])
@pytest.mark.parametrize("base", ["logistic", "forest"])
def test_a_tuned_threshold(base, scoring):
    checked(TunedThresholdClassifierCV(BASES[base], scoring=scoring, cv=2, thresholds=20).fit(X, y))


@pytest.mark.parametrize("method", ["sigmoid", "isotonic"])
@pytest.mark.parametrize("base", BASES)
def test_a_calibrator_alone_and_under_a_threshold(base, method):
    native = CalibratedClassifierCV(BASES[base], method=method, ensemble=False, cv=2).fit(X, y)
    assert checked(native, in_doubt=0.003 * (base == "xgboost")).calibration
    checked(FixedThresholdClassifier(FrozenEstimator(native), threshold=0.3).fit(X, y), 0.003 * (base == "xgboost"))


@pytest.mark.parametrize("base", ["logistic", "forest"])
def test_a_threshold_at_the_very_height_of_an_isotonic_step(base):
    frozen = FrozenEstimator(clone(BASES[base]).fit(X[:200], y[:200]))
    native = CalibratedClassifierCV(frozen, method="isotonic").fit(X[200:], y[200:])
    for height in np.unique(native.calibrated_classifiers_[0].calibrators[0].y_thresholds_)[1:-1][:4]:
        wrapper = FixedThresholdClassifier(FrozenEstimator(native), threshold=float(height)).fit(X, y)
        model = vs.import_model(wrapper)
        assert (model.predict(X) == wrapper.predict(X)).all() and model.rounding < 1e-9


def test_a_threshold_that_is_never_reached():
    native = FixedThresholdClassifier(BASES["logistic"], threshold=1.5).fit(X, y)
    assert not vs.import_model(native).predict(X).any()


def test_a_probability_that_is_not_the_scores_own_is_refused():
    with pytest.raises(vs.InputError, match="does not follow from its score"):
        vs.import_model(FixedThresholdClassifier(SVC(probability=True), threshold=0.2).fit(X[:60], y[:60]))


def test_wrappers_nest_in_any_order():
    search = RandomizedSearchCV(LogisticRegression(), {"C": [0.1, 1]}, n_iter=2, cv=2)
    model = checked(make_pipeline(StandardScaler(), FixedThresholdClassifier(search, threshold=0.3)).fit(X, y))
    assert model.notes["imported"]["class"] == "LogisticRegression in a FixedThresholdClassifier in a Pipeline"


@pytest.mark.parametrize("base", BASES)
def test_a_later_cutoff_is_the_native_comparison_of_the_probability(base):
    native = clone(BASES[base]).fit(X, y)
    model = vs.import_model(native).with_cutoff(probability=0.2)
    rows = raw_rows(model, X, 800)
    assert (model.predict(rows) == (native.predict_proba(rows)[:, 1] >= 0.2)).all()


@pytest.mark.parametrize("method", ["sigmoid", "isotonic"])
def test_the_bounds_of_a_calibrator_after_a_probability_hold(method):
    native = CalibratedClassifierCV(BASES["xgboost"], method=method, ensemble=False, cv=2).fit(X, y)
    calibration, step = vs.import_model(native).calibration, Fraction(1, 4)
    assert calibration.inner
    scores = np.arange(-24, 24) / 8
    values = calibration.probabilities(scores)
    for score, value in zip(scores, values, strict=True):
        low, high = calibration.probability(Fraction(score))
        assert low - 1e-12 <= value <= high + 1e-12 and high - low < 1e-30
    for level in (Fraction(1, 1000), Fraction(3, 10), Fraction(999, 1000)):
        low, high = calibration.threshold(level, strict=False)
        assert (values[scores < low] < level).all() and (values[scores > high] >= level).all()
    rise = (values[2:] - values[:-2]).max()
    assert calibration.greatest_rise(Fraction(-3), Fraction(3), step) >= rise
    assert 0 < calibration.least_step(Fraction(rise)) <= step


@pytest.mark.parametrize("name", ["m.cbm", "m.json"])
def test_catboosts_own_threshold_is_read_from_its_file(name, tmp_path):
    native = small_catboost().fit(X, np.array(["good", "bad"])[y])
    native.set_probability_threshold(0.8)
    native.save_model(str(tmp_path / name), format=name[2:])
    model = vs.import_model(tmp_path / name)
    assert model.cutoff == checked(native).cutoff == pytest.approx(np.log(4))
    assert_agrees(native, model, X)


def test_the_command_sets_a_cutoff_on_a_native_file_and_on_a_model_file(tmp_path):
    def run(name, output, *flags):
        return CliRunner().invoke(main, ["import", str(tmp_path / name), "-o", str(tmp_path / output), *flags])

    native = small_xgboost().fit(X, y)
    native.save_model(tmp_path / "native.json")
    assert run("native.json", "plain.json").exit_code == 0 and vs.load_model(tmp_path / "plain.json").version == 1
    assert "from a probability of 0.2" in run("native.json", "a.json", "--cutoff", "0.2").output
    assert run("plain.json", "b.json", "--cutoff", "0.2").exit_code == 0
    model = vs.load_model(tmp_path / "b.json")
    assert model == vs.load_model(tmp_path / "a.json")
    assert (model.predict(X) == (native.predict_proba(X)[:, 1] >= 0.2)).all()
    assert model.rounding > vs.load_model(tmp_path / "plain.json").rounding + 1e-6  # for float32 probabilities
    for flags, message in ((["--cutoff", "20"], "between 0 and 1"), (["--classes", "a,b"], "--classes could say")):
        assert message in run("plain.json", "c.json", *flags).output
    assert not (tmp_path / "c.json").exists()
