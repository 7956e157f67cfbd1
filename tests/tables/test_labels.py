"""Labels of any number of classes, and of none."""

import pytest
from prover_cases import model_of
from table_samples import as_text, read, saved

from verishape.errors import InputError
from verishape.model import NO_LABEL
from verishape.tables import load_rows


def labelled(labels):
    return as_text([[n % 2, label] for n, label in enumerate(labels)], header=["x", "state"])


@pytest.mark.parametrize(
    ("cells", "classes"),
    [(["stop", "run", "slow"], ("run", "slow", "stop")), (["10", "2.0", "-1", "2"], (-1, 2, 10))],
)
def test_several_classes(cells, classes, tmp_path):
    table = read(tmp_path, labelled(cells * 2))
    assert table.classes == classes
    experts = [{"class": label, "intercept": 0} for label in classes]
    model = model_of(["x"], *experts, classes=classes[::-1], target="state")
    rows = load_rows(model, saved(tmp_path, labelled([*cells * 2, ""])))
    assert [model.classes[index] for index in rows.labels[:-1]] == table.labels.tolist()
    assert rows.labels[-1] == NO_LABEL


@pytest.mark.parametrize(
    ("cells", "message"),
    [
        (["yes", "no", "Yes"] * 2 + ["yes"], "line 4.*'Yes' looks like another spelling of 'yes'"),
        (["0", "1"] * 2 + ["l"], "line 6.*no other row has the label 'l'"),
        (["0.5", "1.5", "2.5"] * 2, "no classes"),
        ([*range(101)] * 2, "101 different values"),
    ],
)
def test_what_is_no_class(cells, message, tmp_path):
    with pytest.raises(InputError, match=message):
        read(tmp_path, labelled(cells))


def test_a_regressor_has_no_labels(tmp_path):
    model = model_of(["x"], {"intercept": 0}, classes=[], target="state")
    for data in (saved(tmp_path, labelled([0.5, 7.25])), ([[0], [1]], [0.5, 7.25])):
        rows = load_rows(model, data)
        assert rows.labels is None and rows.values.tolist() == [[0], [1]]
