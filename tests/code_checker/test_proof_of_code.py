"""The checker accepts what the generator writes and what is plainly the same, and nothing that decides otherwise."""

import pytest
from export_cases import FORMS, Case, Code, model_from, needs_compiler
from export_soak import mutate

import verishape as vs
from verishape.code_checker import CodeRejected

FEATURES = [{"name": "x"}, {"name": "y"}, {"name": "c", "categories": ["a", "b", "c"]}]
BOXES = [
    {"weight": 1.0, "where": {"x": {"gt": 0.1}, "c": {"in": ["a", "c"]}}},
    {"weight": -2.0, "where": {"y": {"le": -1.0, "or_missing": True}}, "tree": 0},
    {"weight": 3.0, "where": {"y": {"gt": -1.0}}, "tree": 0},
]
KERNELS = {"type": "gaussian", "inputs": ["x", "t"], "gamma": [0.5, 2.0], "centers": [[0.0, 0.5]], "weights": [1.5]}
DERIVED = [{"name": "t", "tanh": {"weights": {"y": 2.0}, "bias": 0.25}}, {"name": "f", "formula": "x / y"}]
SPEC = vs.Spec.from_toml('assume = ["x <= y or missing(y)"]\n[domain]\nx = {max = 9}\ny = {missing = true}\n')


def code_of(expert, spec=None, **more):
    return Code(
        model_from({"features": FEATURES, "classes": [0, 1], "experts": [{"intercept": -1.0, **expert}], **more}), spec
    )


SHAPES = code_of({"boxes": BOXES}, SPEC)
SMOOTH = code_of({"kernels": KERNELS, "linear": {"f": 0.3}}, derived=DERIVED)
TEST, START, END = "inputs[MODEL_IN_X] >= 0.1f", "    sums[0] = -1;\n", "    return result;\n"
DECIDE = "static int32_t model_decide"


def changed(code, old, new):
    """The arguments for `prove` with the last `old` replaced, in the source file or else in the header."""
    file, text = ("source", code.source) if old in code.source else ("header", code.header)
    before, found, after = text.rpartition(old)
    assert found, old
    return {file: before + new + after}


@pytest.mark.parametrize("form", FORMS)
def test_all_that_the_generator_writes_is_proved(form):
    for seed in range(100, 108):
        case = Case(seed, form)
        assert Code(case.model, case.spec, case.inputs).prove().may_decline <= (form in FORMS[-3:])


@pytest.mark.parametrize("order", [(0, 1, 2), (1, 0, 2), (1, 2, 0), (0, 2)])
def test_a_constant_score_may_stand_anywhere_among_the_classes(order):
    experts = [{"intercept": 0.5}, {"intercept": 0.0, "boxes": BOXES}, {"intercept": -1.0}]
    labelled = [experts[index] | {"class": place} for place, index in enumerate(order)]
    assert Code(model_from({"features": FEATURES, "classes": [0, 1, 2], "experts": labelled})).prove()


@needs_compiler
@pytest.mark.parametrize("seed", [0, 1, 3, 6])
def test_a_mutant_is_rejected_unless_it_decides_alike(seed, tmp_path):
    tried, accepted = mutate(Case(seed), tmp_path / "export", 25)
    assert accepted < tried / 3


@pytest.mark.parametrize(
    ("old", "new"),
    [
        (TEST, "inputs[0] > 0.099999994f"),
        (TEST, "0.1f <= inputs[MODEL_IN_X]"),
        (TEST, "!(inputs[MODEL_IN_X] < 1e-1F)"),  # x is never missing
        ("sums[0] >= 0", "sums[0] > -1"),
        ("sums[0] += 1;", "sums[0] += 3; sums[0] -= 2;"),
        (START, f"/* a\n#define B */ {START} // c /*\r\n"),
    ],
)
def test_the_same_decisions_in_other_words_are_proved(old, new):
    assert SHAPES.prove(**changed(SHAPES, old, new))


@pytest.mark.parametrize(
    ("old", "new", "why"),
    [
        # What a preprocessor would read otherwise.
        (START, f"{START}// \\\nsums[0] += 0;\n", "not allowed"),
        (START, f"{START}// ??/\nsums[0] += 0;\n", "not allowed"),
        (START, f"{START}// \rsums[0] += 1;\n", "not allowed"),
        (START, f"{START}/* \u202e */", "not allowed"),
        (END, f"{END}/*/", "never closed"),
        (START, f"{START}%:define if while\n", "not understood"),
        (START, f"{START}#define if while\n", "not understood"),
        (START, f"{START}#define true 0\n", "prefix and capitals"),
        (START, f"{START}# /**/ undef MODEL_IN_X\n", "not understood"),
        (START, f"{START}#define MODEL_IN_X 1\n", "twice"),
        (START, f"{START}#define MODEL_A(x) 1\n", "not understood"),
        (START, f"{START}#if 0\nsums[0] += 0;\n#endif\n", "not understood"),
        (START, f"{START}#if 1\n#error a\n#endif\n", "#if is not understood"),
        (START, f"{START}#pragma GCC optimize (fast)\n", "not understood"),
        (START, f'{START}#include "more.h"\n', "not understood"),
        (START, f'{START}_Pragma("once")\n', "not understood"),
        (START, f"{START}if (false) {{ __LINE__; }}\n", "name __LINE__"),
        ("__attribute__((noinline))", "__attribute__((const))", "may not follow"),
        ("#define MODEL_NOT_INLINE\n", "#define MODEL_NOT_INLINE 1\n", "may not follow"),
        (START, f"{START}MODEL_NOT_INLINE;", "not defined"),
        ('#include "model.h"', '#include "other.h"', "must stand here"),
        ('#include "model.h"', 'int32_t model_a;\n#include "model.h"', "not understood"),
        ("defined(__FAST_MATH__) || ", "", "must stop"),
        # The header.
        ("typedef float", "typedef double", "interface"),
        ("typedef float model_real;", "#ifdef __cplusplus\ntypedef float model_real;\n#endif", "not understood"),
        ("typedef float model_real;", "typedef float model_real; extern int32_t model_a;", "interface"),
        ("MODEL_OUTSIDE (-1)", "MODEL_OUTSIDE (-2)", "must be -1"),
        ("MODEL_OUTSIDE (-1)", "MODEL_OUTSIDE -1", "not understood"),
        ("MODEL_FEATURES 3", "MODEL_FEATURES 2", "must be 3"),
        ("MODEL_IN_X 0 /* x */\n#define MODEL_IN_Y 1", "MODEL_IN_Y 0\n#define MODEL_IN_X 1", "does not stand for"),
        # Constants, types and promotions.
        (TEST, "inputs[MODEL_IN_X] > 0.1f", "not the model's"),
        (TEST, "inputs[MODEL_IN_X] >= 0.1", "must stop"),  # right only where a double has 53 digits
        (TEST, "inputs[MODEL_IN_X] >= 0.1L", "constant"),
        (TEST, "inputs[MODEL_IN_X] >= 0x1.99999ap-4f", "constant"),
        (TEST, "inputs[MODEL_IN_X] >= 0.1000000014901161193847f", "constant"),
        (TEST, "inputs[MODEL_IN_X] >= 1e39f", "too large"),
        (TEST, "inputs[MODEL_IN_X] > 0", "may not be combined"),
        (TEST, "inputs[MODEL_IN_X] * 1.0f >= 0.1f", "not understood"),
        (TEST, "inputs[3] >= 0.1f", "outside its array"),
        ("sums[0] >= 0", "sums[0] >= 0u", "constant"),
        ("sums[0] >= 0", "sums[0] + 0 >= 0", "fixed whole number"),
        ("sums[0] += 1;", "sums[0] += 01;", "constant"),
        ("sums[0] += 1;", "sums[0] += (256 * 256) - 65535;", "overflow int16_t"),
        ("sums[0] += 1;", "sums[0] += 2147483647; sums[0] += 2; sums[0] -= 2147483648;", "overflow int32_t"),
        ("int32_t sums[1];", "uint32_t sums[1];", "may not become"),
        ("int32_t keys[6];", "int64_t keys[6];", "another type"),
        ("total += 3;", "total += 2147483648;", "overflow int32_t"),
        ("int32_t sums[1];", "int32_t sums[1] = {1, 2};", "length"),
        ("int32_t sums[1];", "static int32_t sums[1];", "not understood"),
        ("int32_t sums[1];", "volatile int32_t sums[1];", "not understood"),
        ("bool missing;", "bool missing : 1;", "plain field"),
        ("model_real low;", "int32_t low;", "may not become"),
        # Control flow, state and names.
        (START, "", "that is set"),
        (START, f"{START}int32_t result;", "taken"),
        (START, f"{START}{{ int32_t sums[1]; }}", "taken"),
        (START, f"{START}inputs[0] = 0.0f;", "constant is written"),
        (START, f"{START}if (inputs[0] > 5.0f) {{ return 0; }}", "not understood"),
        (START, f"{START}goto end; end: ;", "not understood"),
        (START, f"{START}while (true) {{ }}", "not understood"),
        (START, f"{START}for (int32_t i = 0; i < 1; i++) {{ i = 0; }}", "constant is written"),
        (START, f"{START}for (int32_t i = 0; i < 2000000000; i++) {{ }}", "far longer"),
        (START, f"{START}sums[0] += model_decide(inputs);", "names itself"),
        (START, f"{START}if ({'(' * 2000}true{')' * 2000}) {{ }}", "not understood|too deeply"),
        (END, "", "must end by returning"),
        (DECIDE, "int32_t model_decide", "neither static"),
        (DECIDE, f"static int32_t model_spare(int32_t a) {{ return a; }} {DECIDE}", "never used"),
        (DECIDE, f"int32_t memcpy(int32_t a) {{ return a; }} {DECIDE}", "with the prefix"),
        ("static const model_limit", "static model_limit", "static constant"),
        # The guard.
        (
            "(model_broken_line(inputs) == 0) ? model_decide(inputs) : MODEL_OUTSIDE",
            "model_decide(inputs)",
            "model_predict",
        ),
        ("line = 1;", "line = 2;", "line 2"),
        ("line = 1;", "", "assumption on line 1"),
        ("9.0f, 3,", "9.0f, 4,", "wrong line"),
        ("i < 3;", "i < 2;", "allowed values of 'c'"),
        ("MODEL_IN_C, true", "MODEL_IN_C, false", "allowed values of 'c'"),
        ("keys[4] <=", "keys[1] <=", "not the model's"),
        ("size <= 0x7F800000u", "size < 0x7F800000u", "has been changed"),
    ],
    ids=lambda text: text[-40:],
)
def test_what_is_wrong_or_not_understood_is_rejected(old, new, why):
    with pytest.raises(CodeRejected, match=why):
        SHAPES.prove(**changed(SHAPES, old, new))


def test_a_function_in_an_expression_may_not_write_to_its_arguments():
    helper = "static bool model_bump(int32_t sums[]) { sums[0] += 1; sums[0] -= 1; return true; }"
    source = SHAPES.source.replace(DECIDE, f"{helper} {DECIDE}").replace(TEST, f"({TEST}) && model_bump(sums)")
    with pytest.raises(CodeRejected, match="may not change its arguments"):
        SHAPES.prove(source)


@pytest.mark.parametrize(
    ("old", "new", "why"),
    [
        ("MODEL_DECAY_ERROR 8e-15", "MODEL_DECAY_ERROR 1e-15", "exponential may be wrong"),
        ("MODEL_WIDENING 2e-15", "MODEL_WIDENING 1e-16", "widening"),
        ("MODEL_WIDENING 2e-15", "MODEL_WIDENING 2e-15f", "no double"),
        ("0.5, -1.0, 1.0", "0.50000000001, -1.0, 1.0", "exponential may be wrong"),
        ("0.6065306597126334", "0.60653065971264", "exponential may be wrong"),
        ("0.3, &term", "0.3f, &term", "not the model's"),
        ("q < 700.0", "q < 900.0", "has been changed"),
        ("#define MODEL_LIMBS ", "#define MODEL_LIMBS 30 // ", "may need"),
        ("MODEL_UNORDERED 2", "MODEL_UNORDERED 1", "must be 2"),
        ("{0.0, 0.5, 1.5}", "{0.0, 0.5000000000000001, 1.5}", "not the model's"),
        ("model_add_gaussian(&kernels", "model_add_kernels(&kernels", "another"),
        ("&low, &high, &kernels", "&low, &low, &kernels", "not understood"),
        ("&low, &high);", "&low, &low);", "Gaussian kernel is not computed"),
        ("&low, &high);", "&high, &low);", "not the model's"),
        (
            "    model_exact_or_zero(term);\n",
            "    model_exact_add(score, term); model_exact_or_zero(term);\n",
            "not the model's",
        ),
        ("MODEL_CLASS_0, false, false", "MODEL_CLASS_0, false, true", "decision rule"),
        ("!model_is_missing(inputs[MODEL_IN_Y])", "true", "abstention"),
    ],
)
def test_the_constants_and_premises_of_the_fixed_routines_are_checked(old, new, why):
    assert SMOOTH.prove().may_decline
    with pytest.raises(CodeRejected, match=why):
        SMOOTH.prove(**changed(SMOOTH, old, new))
