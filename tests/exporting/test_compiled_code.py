"""Exported C, compiled and run, against the exact evaluator. tests/export_soak.py runs many more cases."""

import shutil
import subprocess

import numpy as np
import pytest
from export_cases import FORMS, SANITIZERS, WARNINGS, Case, Code, awkward_rows, compare, model_from, needs_compiler, run
from export_soak import run_self_test, soak

import verishape as vs
from verishape.exporting.c.shapes import MAX_DEPTH
from verishape.exporting.vectors import choose_vectors
from verishape.model.parts import LEAF

pytestmark = needs_compiler
LEVELS = (("-O0",), ("-O2",), SANITIZERS)
XYZ = [{"name": name} for name in "xyz"]


def classifier(*experts, **more):
    return model_from({"features": XYZ, "classes": ["no", "yes"], "experts": list(experts), **more})


def outputs_of(model, rows, folder, spec=None, flags=("-O1",)):
    inputs = "float" if rows.dtype == np.float32 else "double"
    code = Code(model, spec, inputs)
    assert code.prove()
    outputs = code.build(folder / "export", *WARNINGS, *flags)(rows)
    compare(model, spec, rows, outputs)
    return outputs


@pytest.mark.parametrize("seed", range(len(FORMS) + 2))
def test_random_models_never_differ_from_predict(seed, tmp_path):
    case = Case(seed, regressor=seed >= len(FORMS))
    inside, declined = soak(case, tmp_path / "export", [LEVELS[seed % 3]])
    assert inside and declined <= (0.02 * inside if case.form in ("gaussian", "triweight", "everything") else 0)
    if seed % 4 == 0:
        run_self_test(tmp_path / "export")


@pytest.mark.parametrize("dtype", [np.float32, np.float64])
def test_ties_of_formulas_and_linear_terms_are_decided(dtype, tmp_path):
    """On these small whole numbers, and on their neighbours, the sides are often exactly equal."""
    formulas = {"third": "x / y * 3", "area": "x * y - z * z", "zero": "(x + z) * (x - z) - x * x + z * z"}
    model = classifier(
        {
            "intercept": -0.1,
            "linear": {"third": 0.1, "zero": 1e90},
            "boxes": [
                {"weight": 0.1, "where": {"area": {"gt": 0.0}}},
                {"weight": 7.0, "where": {"third": {"is_missing": True}}},
            ],
        },
        derived=[{"name": name, "formula": text} for name, text in formulas.items()],
    )
    grid = np.array(np.meshgrid(*[[-3, 0, 1, 3, 9]] * 3), dtype).reshape(3, -1).T
    rows = np.concatenate(
        [grid, np.nextafter(grid, grid + np.array([1, 0, -1], dtype)), awkward_rows(model, "float", 50).astype(dtype)]
    )
    answers = outputs_of(model, rows, tmp_path, vs.Spec(assume=["x * y != 9 * z"]))[0]
    assert set(answers) == {-1, 0, 1}


def test_long_numbers_are_exact_over_the_whole_range_of_doubles(tmp_path):
    """The score is z, but only if nothing is lost of the huge and tiny parts that cancel around it."""
    formula = "((x + z) * y + min(x, y) * abs(y) - x * y - abs(y) * (x + y - max(x, y))) / y"
    model = model_from(
        {
            "features": XYZ,
            "derived": [{"name": "f", "formula": formula}],
            "experts": [{"intercept": 0.0, "linear": {"f": 1.0}}],
        }
    )
    bits = np.random.default_rng(0).integers(0, 2**64, (300, 3), np.uint64)
    bits[:100] |= np.uint64(2**52 - 1)  # runs of ones make carries travel
    bits[100:130] &= np.uint64(2**63 + 2**52 - 1)  # subnormals
    rows = bits.view(float)
    status, _, score, error = outputs_of(model, rows, tmp_path, flags=SANITIZERS)
    scored = (status == 0) & ~np.isnan(rows).any(axis=1)
    assert scored.sum() > 280 and np.all(error[scored] <= 1e-14 * np.abs(score[scored]) + 1e-299)


def test_the_exponential_and_tanh_are_bounded_closely(tmp_path):
    def kernel(name):
        return {"type": "gaussian", "inputs": [name], "gamma": [1.0], "centers": [[-0.5]], "weights": [1.0]}

    model = model_from(
        {
            "features": XYZ[:2],
            "derived": [{"name": "t", "tanh": {"weights": {"y": 1.0}, "bias": 0.0}}],
            "experts": [{"intercept": 0.0, "kernels": kernel(name)} for name in "xt"],
        }
    )
    values = np.concatenate([np.linspace(-27, 27, 150), np.sqrt(np.arange(50) / 16) - 0.5, [5e-324, 1e-17, 1e308]])
    alone = np.full(len(values), np.nan)  # so that the other expert abstains
    _, _, score, error = outputs_of(model, np.concatenate([np.c_[values, alone], np.c_[alone, values]]), tmp_path)
    assert np.all(error <= 1e-11 * score + 1e-299)


def test_a_tie_between_kernels_is_declined_and_one_between_triweights_is_not(tmp_path):
    rows = np.array([[0, 0, 0], [0.25, 0, 0], [-0.25, 0, 0], [9, 0, 0]], np.float32)
    for type, due in (("gaussian", [-2, 1, 0, 1]), ("triweight", [1, 1, 0, 1])):
        kernels = {"type": type, "inputs": ["x"], "gamma": [0.3], "centers": [[-1.0], [1.0]], "weights": [-1.0, 1.0]}
        assert outputs_of(classifier({"intercept": 0.0, "kernels": kernels}), rows, tmp_path)[0].tolist() == due


def test_a_deep_tree_that_is_held_as_a_tree_has_vectors_at_every_threshold(tmp_path, monkeypatch):
    monkeypatch.setattr("verishape.model.terms.trees.REGIONS_LISTED", 3)
    depth = MAX_DEPTH + 10
    splits = [{"feature": "xyz"[step % 3], "le": step / 10, "or_missing": step == 4} for step in range(depth)]
    nodes = [node for step in range(depth) for node in (step, LEAF)] + [LEAF]
    tree = {"nodes": nodes, "weights": [(-1.0) ** leaf for leaf in range(depth + 1)]}
    model = classifier({"intercept": 0.0, "forest": {"splits": splits, "trees": [tree]}})
    rows = choose_vectors(Code(model).target).rows.astype(np.float32)
    assert set(outputs_of(model, rows, tmp_path)[0]) == {-1, 0, 1}
    assert all(np.float32(split["le"]) in rows[:, step % 3] for step, split in enumerate(splits))


@pytest.mark.parametrize("dtype", [np.float32, np.float64])
def test_the_guard_tells_whole_numbers_at_every_exponent(dtype, tmp_path):
    powers = (2.0 ** np.arange(-3, 56)).astype(dtype)
    near = [powers, powers + 0.5, powers + 1, np.nextafter(powers, dtype(0)), np.nextafter(powers, dtype(np.inf))]
    values = np.concatenate([*near, np.array([0, np.finfo(dtype).smallest_subnormal, np.inf, np.nan], dtype)])
    rows = np.zeros((2 * len(values), 3), dtype)
    rows[:, 0] = [*values, *-values]
    spec = vs.Spec(domain={"x": {"integer": True, "missing": True}})
    assert set(outputs_of(classifier({"intercept": 1.0}), rows, tmp_path, spec, SANITIZERS)[0]) == {-1, 1}


def test_the_guard_names_the_line_that_an_input_breaks(tmp_path):
    spec = vs.Spec.from_toml(
        'assume = ["x <= y"]\n[domain]\nx = {min = 0.1}\ny = {max = 5, integer = true, missing = true}\n'
    )
    rows = np.array(
        [[1, 2, 0], [3, 2, 0], [0, 2, 0], [1, 2.5, 0], [1, np.nan, 0], [1, 2, np.nan], [1, 2, np.inf]], np.float32
    )
    assert outputs_of(classifier({"intercept": 1.0}), rows, tmp_path, spec)[1].tolist() == [0, 1, 3, 4, 1, -3, -3]


@pytest.mark.parametrize("seed", [1, 6])
def test_the_code_calls_no_library_and_compiles_as_cpp(seed, tmp_path):
    case = Case(seed)
    vs.export(case.model, case.spec, folder=tmp_path, name="Brake_2")
    source, code = tmp_path / "Brake_2.c", tmp_path / "code.o"
    run(["gcc", "-Os", "-fno-stack-protector", *WARNINGS, "-c", source, "-o", code])
    symbols = [line.split()[-2:] for line in run(["nm", code]).splitlines() if ".L" not in line]
    assert all(name.startswith("Brake_2_") and kind in "TtRr" for kind, name in symbols), symbols
    if shutil.which("g++"):
        run(["g++", "-x", "c++", "-std=c++11", *WARNINGS[1:], "-fsyntax-only", source])
        run(["g++", "-x", "c++", tmp_path / "test" / "self_test.c", "-x", "none", code, "-o", tmp_path / "test.exe"])
        run([tmp_path / "test.exe"])


def test_an_unfit_build_fails(tmp_path):
    vs.export(classifier({"intercept": 0.1, "linear": {"x": 0.3}}), folder=tmp_path)
    for flag in ("-O2", "-ffast-math", "-ffinite-math-only", "-freciprocal-math", "-fsingle-precision-constant"):
        done = subprocess.run(["gcc", flag, "-fsyntax-only", tmp_path / "model.c"], capture_output=True)
        assert (done.returncode == 0) == (flag == "-O2"), flag


def test_the_self_test_catches_a_threshold_that_is_one_step_off(tmp_path):
    boxes = [
        {"weight": 1.0, "where": {"x": {"gt": 0.1, "le": 2.0}, "y": {"le": 0.7}}},
        {"weight": 1.0, "where": {"z": {"ge": 3.0}}},
    ]
    source = vs.export(classifier({"intercept": -1.5, "boxes": boxes}), folder=tmp_path / "export").source
    text = source.read_text()
    for right, wrong in ((">= 0.1f", "> 0.1f"), ("<= 2.0f", "< 2.0f"), ("<= 0.7f", "< 0.7f"), (">= 3.0f", "> 3.0f")):
        assert right in text
        source.write_text(text.replace(right, wrong))
        with pytest.raises(AssertionError, match=r"self_test'\)\]\n$"):
            run_self_test(tmp_path / "export")
