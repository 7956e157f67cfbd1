import numpy as np
import pytest
from local_tables import machines
from msgspec.structs import replace

import verishape as vs
from verishape.model.describe import describe
from verishape.model.sketch import sketch

pytestmark = pytest.mark.filterwarnings("ignore::verishape.VerishapeWarning")
X, Y = machines()


@pytest.mark.parametrize("settings", [{}, {"dim_limit": 1}, {"dim_limit": 3}, {"pair_features": 2}], ids=str)
def test_the_rough_rules_say_about_where_a_kernel_model_fires(settings):
    model = vs.LocalEnsembleClassifier(max_models=2, **settings).fit(X, Y).model_
    rows, expert = model.encode(machines(seed=1, rows=2000)[0]), model.experts[0]
    fires = replace(model, experts=(expert,)).decide(rows) == 1
    inside = np.any([model.inside(where, rows) for where in sketch(model, expert).boxes], axis=0)
    assert fires[inside].mean() > 0.97
    assert inside[fires].mean() > 0.5
    assert "not proved" in describe(model)


def test_without_the_training_ranges_the_kernels_are_described_instead():
    model = replace(vs.LocalEnsembleClassifier(max_models=1).fit(X, Y).model_, training=None)
    assert sketch(model, model.experts[0]) is None
    assert "kernel width" in describe(model)
    assert "Off where load < " in describe(model)


def test_the_rough_rules_follow_a_skewed_feature():
    random = np.random.default_rng(0)
    amounts = np.exp(random.normal(4, 2, (3000, 1)))
    model = vs.LocalEnsembleClassifier(max_models=1).fit(amounts, amounts[:, 0] < 150).model_
    inside = np.any([model.inside(where, amounts) for where in sketch(model, model.experts[0]).boxes], axis=0)
    assert (inside == model.decide(amounts)).mean() > 0.9
