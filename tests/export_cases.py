"""Random models of every form with specs for them, awkward inputs, and a way to run exported C on those."""

import math
import random
import re
import shutil
import subprocess
from fractions import Fraction
from pathlib import Path

import msgspec
import numpy as np
import pytest

import verishape as vs
from verishape.code_checker import CodeRejected, prove_code
from verishape.exporting.c.program import write_program
from verishape.exporting.run import target_for
from verishape.model import decode_point, exact
from verishape.model.parts import LEAF
from verishape.spec import bind

FORMS = ("boxes", "trees", "linear", "formulas", "gaussian", "triweight", "everything")
WARNINGS = ("-std=c99", "-pedantic", "-Wall", "-Wextra", "-Wconversion", "-Wshadow", "-Wdouble-promotion", "-Werror")
SANITIZERS = ("-O1", "-fsanitize=address,undefined,float-cast-overflow", "-fno-sanitize-recover=all")
NUMBERS = (0.0, 1.0, 2.0, 3.0, -1.0, -2.0, 0.5, 0.1, 0.7, -0.3, 1 / 3)
RARE_NUMBERS = (5e-324, -1e-45, 1e-40, 1e30, -3.4028234663852886e38, 3.5e38, 1e300, 16777217.0, 1 + 2**-52)
needs_compiler = pytest.mark.skipif(not shutil.which("gcc"), reason="there is no gcc to compile the exported C")

DRIVER = """
#include <stdio.h>
#include "model.h"
int main(void) {
    model_real inputs[MODEL_FEATURES];
    while (fread(inputs, sizeof inputs, 1, stdin) == 1) {
        double out[4] = {0.0, 0.0, 0.0, 0.0};
#ifdef MODEL_NO_SCORE
        out[0] = model_score(inputs, &out[2], &out[3]);
#else
        out[0] = model_predict(inputs);
#endif
        out[1] = model_broken_line(inputs);
        fwrite(out, sizeof out, 1, stdout);
    }
    return 0;
}
"""


def model_from(content):
    return msgspec.convert({"format": "verishape-model", **content}, vs.Model)


def build(folder, *flags, compiler="gcc"):
    """A function from rows to the code's answers, broken lines, scores and errors."""
    folder = Path(folder)
    driver, program = folder.with_suffix(".driver.c"), folder.with_suffix(".driver")
    driver.write_text(DRIVER)
    run([compiler, *flags, "-I", folder, folder / "model.c", driver, "-o", program])

    def answer(rows):
        output = subprocess.run([program], input=rows.tobytes(), capture_output=True, timeout=600)
        assert output.returncode == 0, output.stderr.decode()
        return np.frombuffer(output.stdout).reshape(-1, 4).T

    return answer


def run(command):
    done = subprocess.run(list(map(str, command)), capture_output=True, text=True)
    assert done.returncode == 0, f"{command}\n{done.stdout[-3000:]}{done.stderr[:3000]}"
    return done.stdout


class Case:
    """A seeded model of one form, perhaps with a spec that has a domain and assumptions."""

    def __init__(self, seed, form=None, *, regressor=None):
        self.rng = rng = random.Random(seed)
        self.form = form or FORMS[seed % len(FORMS)]
        self.inputs = rng.choice(["float", "float", "double"])
        self.numeric = ["x", "y", "z"][: rng.randint(2, 3)]
        self.categories = {"c": list("abcde")[: rng.randint(1, 5)]} if rng.random() < 0.6 else {}
        self.weights = rng.choice([(1.0, -1.0, 2.0, -0.5), (0.1, -0.3, 0.2, 1.0), (1e17, -1e17, 1.0, -1e-17), None])
        self.formulas, self.smooth, derived = [], [], []
        for _ in range(rng.randint(1, 3) if self.form in ("formulas", "everything") else 0):
            derived.append({"name": f"f{len(derived)}", "formula": self.formula(2)})
            self.formulas.append(derived[-1]["name"])
        for _ in range(rng.randint(0, 4) if self.form in ("gaussian", "triweight", "everything") else 0):
            derived.append({"name": f"d{len(derived)}", **self.smooth_feature()})
            self.smooth.append(derived[-1]["name"])
        features = [{"name": name, "required": rng.random() < 0.1} for name in self.numeric]
        features += [{"name": name, "categories": values} for name, values in self.categories.items()]
        is_regressor = rng.random() < 0.15 if regressor is None else regressor
        classes = [] if is_regressor else ["k0", "k1", "k2", "k3"][: rng.choice([2, 2, 3, 4])]
        decision = rng.choice(["highest", "priority"]) if len(classes) > 2 else "highest"
        shared = self.tree_regions({}, 3)
        experts = [self.expert(shared) for _ in range(rng.randint(1, 2) + len(classes) // 3 * 2)]
        for expert in experts if len(classes) > 2 else ():
            expert["class"] = rng.choice(classes[decision == "priority" :])
        content = {"features": features, "classes": classes, "decision": decision, "derived": derived}
        content |= {"strict": rng.random() < 0.4, "rounding": rng.choice([0.0, 0.0, 1e-6])}
        content |= {"cutoff": rng.choice([0.0, 0.0, 1.0, -1.3862943611198906])} if len(classes) == 2 else {}
        self.model = model_from(content | {"experts": experts})
        self.spec = self.random_spec() if rng.random() < 0.55 else None

    def number(self):
        return self.rng.choice(RARE_NUMBERS if self.rng.random() < 0.07 else NUMBERS)

    def weight(self):
        return self.rng.choice(self.weights) if self.weights else self.rng.gauss(0, 1)

    def formula(self, depth):
        rng = self.rng
        if depth == 0 or rng.random() < 0.15:
            return rng.choice([*self.numeric, *self.numeric, *self.formulas, f"({rng.choice(NUMBERS)!r})"])
        left, right = self.formula(depth - 1), self.formula(depth - 1)
        forms = [*(f"({left} {op} {right})" for op in "+-*/"), f"min({left}, {right})", f"max({left}, {right})"]
        return rng.choice([*forms, f"abs({left})", f"(-{left})", f"({left} * (0.1 / 3))"])

    def condition(self, name):
        rng = self.rng
        if rng.random() < 0.08:
            return {"is_missing": True}
        if name in self.categories:
            sides = {"in": [each for each in self.categories[name] if rng.random() < 0.5]}
        else:
            keys = rng.choice([["gt"], ["ge"], ["lt"], ["le"], ["gt", "le"], ["ge", "le"], []])
            sides = dict(zip(keys, sorted(self.number() for _ in keys), strict=True))
        return sides | {"or_missing": rng.random() < 0.3}

    def smooth_feature(self):
        rng = self.rng
        if rng.random() < 0.4:
            name = rng.choice([*self.numeric, *self.categories])
            return {"indicator": {"feature": name, **self.condition(name)}}
        names = rng.sample([*self.numeric, *self.formulas, *self.smooth], 2)
        return {"tanh": {"weights": {name: rng.choice(NUMBERS) for name in names}, "bias": rng.choice(NUMBERS)}}

    def tree_regions(self, where, depth):
        """The boxes of a random tree's leaves. Some are empty."""
        rng, name = self.rng, self.rng.choice([*self.numeric, *self.categories])
        if depth == 0 or (where and rng.random() < 0.15):
            return [where]
        own = where.get(name, {"or_missing": True})
        missing_goes_left = rng.random() < 0.5
        if name in self.categories:
            left = [each for each in own.get("in", self.categories[name]) if rng.random() < 0.5]
            sides = {"in": left}, {"in": [each for each in own.get("in", self.categories[name]) if each not in left]}
        else:
            cut = self.number()
            sides = {"le": min(cut, own.get("le", cut))}, {"gt": max(cut, own.get("gt", cut))}
        halves = [
            own | side | {"or_missing": own["or_missing"] and goes}
            for side, goes in zip(sides, (missing_goes_left, not missing_goes_left), strict=True)
        ]
        return [leaf for half in halves for leaf in self.tree_regions(where | {name: half}, depth - 1)]

    def forest(self):
        rng = self.rng

        def split(name):
            sides = {key: value for key, value in self.condition(name).items() if key not in ("gt", "ge")}
            return {"feature": name, **sides}

        def nodes(depth):
            is_leaf = not depth or rng.random() < 0.2
            return [LEAF] if is_leaf else [rng.randrange(8), *nodes(depth - 1), *nodes(depth - 1)]

        trees = [nodes(4) for _ in range(rng.randint(1, 3))]
        return {
            "splits": [split(rng.choice([*self.numeric, *self.categories])) for _ in range(8)],
            "trees": [{"nodes": tree, "weights": [self.weight() for _ in range(tree.count(LEAF))]} for tree in trees],
        }

    def expert(self, shared_tree):
        rng, form, boxes = self.rng, self.form, []
        names = [*self.numeric, *self.categories, *self.formulas, *self.formulas]
        for _ in range(rng.randint(0, 5 if form in ("boxes", "formulas") else 2)):
            where = {name: self.condition(name) for name in rng.sample(names, rng.randint(0, 2))}
            boxes.append({"weight": self.weight(), "where": where} | ({"tree": 1} if rng.random() < 0.1 else {}))
        for number in range(rng.randint(1, 3) if form in ("trees", "everything") else 0):
            leaves = self.tree_regions({}, 4) if number else shared_tree
            boxes += [
                {"weight": self.weight(), "where": leaf, "tree": number} for leaf in leaves if rng.random() < 0.97
            ]
        expert = {"intercept": rng.choice([0.0, -1.0, self.weight()]), "boxes": boxes}
        if form in ("trees", "everything") and rng.random() < 0.4:
            expert["forest"] = self.forest()
        if form == "linear" or (form in ("formulas", "everything") and rng.random() < 0.5):
            expert["linear"] = {name: self.weight() for name in rng.sample([*self.numeric, *self.formulas], 2)}
        if form in ("gaussian", "triweight", "everything") and rng.random() < 0.8:
            inputs, count = (
                rng.sample([*self.numeric, *self.formulas, *self.smooth], rng.randint(1, 2)),
                rng.randint(0, 4),
            )
            expert["intercept"] = expert["intercept"] or -0.25
            expert["kernels"] = {
                "type": form if form != "everything" else rng.choice(["gaussian", "triweight"]),
                "inputs": inputs,
                "gamma": [rng.choice([1.0, 0.25, 0.3, 4.0, 0.0]) for _ in inputs],
                "centers": [[rng.choice(NUMBERS) for _ in inputs] for _ in range(count)],
                "weights": [rng.choice([1.0, -1.0, 0.0, rng.gauss(0, 2)]) for _ in range(count)],
            }
        return expert

    def random_spec(self):
        rng, domain = self.rng, {}
        for feature in self.model.features:
            limits = {"missing": rng.random() < 0.5 and not feature.required}
            if feature.categories:
                limits |= {"values": sorted({*rng.choices(feature.categories, k=4)})} if rng.random() < 0.5 else {}
            else:
                limits |= {"min": rng.choice([-2, -0.3, 0, -1e39])} if rng.random() < 0.6 else {}
                limits |= {"max": rng.choice([3, 2.1, 1e300])} if rng.random() < 0.6 else {}
                limits["integer"] = rng.random() < 0.25
            domain |= {feature.name: limits} if rng.random() < 0.85 else {}
        return vs.Spec(domain=domain, assume=[self.fact(2) for _ in range(rng.choice([0, 0, 1, 2]))])

    def fact(self, depth):
        rng = self.rng
        if depth and rng.random() < 0.6:
            left, right = self.fact(depth - 1), self.fact(depth - 1)
            return rng.choice([f"({left} or {right})", f"not ({left} and {right})", f"(not {left} or {right})"])
        sides = [self.formula(rng.choice([0, 0, 1])) for _ in range(2)]
        options = [f"({sides[0]} {rng.choice(['<', '<=', '>', '>=', '!=', '=='])} {sides[1]})"] * 4
        return rng.choice([*options, f"missing({sides[0]})", *(f"({name} != 'a')" for name in self.categories)])

    def rows(self, count):
        return awkward_rows(self.model, self.inputs, count, self.rng.randrange(2**32))


def awkward_rows(model, inputs, count, seed=0):
    """Inputs of the C type: thresholds and their neighbours, NaN, infinities, subnormals, and bad category codes."""
    rng, dtype = np.random.default_rng(seed), np.float32 if inputs == "float" else np.float64
    info, columns = np.finfo(dtype), []
    odd = [np.nan, -np.nan, np.nan, np.inf, -np.inf, -0.0, info.max, -info.max, info.smallest_subnormal, -info.tiny]
    for feature in model.features:
        with np.errstate(over="ignore"):
            if feature.categories is None:
                marks = np.array([*NUMBERS, *NUMBERS, 2.1, *model.breakpoints(feature.name)]).astype(dtype)
                usual = np.where(
                    rng.random(count) < 0.8, rng.choice(marks, count), rng.normal(0, 2, count).astype(dtype)
                )
            else:
                usual = rng.integers(0, len(feature.categories), count).astype(dtype)
                usual[rng.random(count) < 0.04] = rng.choice([-1, len(feature.categories), 0.5, 2**32])
            neighbours = np.nextafter(usual, rng.choice(np.array([-np.inf, np.inf], dtype), count))
        column = np.where(rng.random(count) < (0.02 if feature.categories else 0.25), neighbours, usual)
        columns.append(np.where(rng.random(count) < 0.1, rng.choice(np.array(odd, dtype), count), column))
    return np.column_stack(columns)


def point_if_inside(model, bound, row):
    """The input that a row stands for, or None if the model does not take it or the spec leaves it out."""
    for feature, value in zip(model.features, row, strict=True):
        is_code = feature.categories is None or value in range(len(feature.categories))
        if feature.required if math.isnan(value) else math.isinf(value) or not is_code:
            return None
    point = decode_point(model.features, row)
    return point if bound is None or bound.admits(point) else None


def compare(model, spec, rows, outputs):
    """Assert that the code's outputs are right, by the exact evaluator. Gives the rows inside, and those declined."""
    bound, inside, declined = spec and bind(spec, model), 0, 0
    for row, (answer, line, score, error) in zip(rows.tolist(), outputs.T.tolist(), strict=True):
        point = point_if_inside(model, bound, row)
        assert (answer == -1) == (line != 0) == (point is None), (row, answer, line)
        inside, declined = inside + (point is not None), declined + (answer == -2)
        if point is not None and model.classes and answer != -2:
            assert answer == exact.decide(model, point), (row, answer)
        elif point is not None and not model.classes:
            real = exact.score(model, point)
            if answer == 0:
                low, high = real.bracket()
                assert Fraction(score) - Fraction(error) <= low <= high <= Fraction(score) + Fraction(error), row
            else:
                assert answer == -3 and (real is None or abs(float(real)) > 0.99e307), row
    return inside, declined


class Code:
    """A model's C as text, without a folder."""

    def __init__(self, model, spec=None, inputs="float"):
        self.target = target_for(model, spec, "model", inputs)
        self.header, self.source, self.unit_bits = write_program(self.target)

    def prove(self, source=None, header=None):
        texts = ((header or self.header).encode(), (source or self.source).encode())
        target = self.target
        return prove_code(
            *texts, target.model, target.bound, name="model", input_type=target.input_type, unit_bits=self.unit_bits
        )

    def is_proved(self, source=None, header=None):
        try:
            return bool(self.prove(source, header))
        except CodeRejected:
            return False

    def build(self, folder, *flags, source=None, header=None):
        folder.mkdir(exist_ok=True)
        (folder / "model.h").write_text(header or self.header)
        (folder / "model.c").write_text(source or self.source)
        return build(folder, *flags)


OPERATORS = {
    "<": ["<=", ">"], "<=": ["<", "=="], ">": [">=", "<"], ">=": [">", "!="], "==": ["!=", ">="], "!=": ["==", "<"],
    "&&": ["||", "&"], "||": ["&&"], "+=": ["-=", "="], "-=": ["+="], "=": ["+="], "+": ["-"], "-": ["+", ""],
    "!": [""], "true": ["false"], "false": ["true"], "int32_t": ["int16_t", "uint32_t"], "int64_t": ["int32_t"],
    "*": ["+"], "double": ["float"], "const": ["static"],
}  # fmt: skip
TOKEN = re.compile(r"/\*.*?\*/|\d[\w.]*(?:(?<=e)[+-]\w+)?|\w+|[-+<>=!]=|&&|\|\||->|\+\+|<<|>>|\S", re.DOTALL)


def mutants(text, start=0):
    """Each text that differs from this one, from `start` on, by an operator, a constant, a name or a lost statement."""
    names = sorted(set(re.findall(r"\b(?:model|MODEL)_\w+", text)))
    for token in TOKEN.finditer(text, start):
        alike = [name for name in names if name != token[0] and name.split("_")[:2] == token[0].split("_")[:2]]
        others = _neighbours(token[0]) if token[0][0].isdigit() else OPERATORS.get(token[0], alike[:1] + alike[1:][-1:])
        yield from (text[: token.start()] + other + text[token.end() :] for other in others)
    for statement in re.compile(r"^ +[^\n{}/]*;\n", re.MULTILINE).finditer(text, start):
        yield text[: statement.start()] + text[statement.end() :]
    for test in re.compile(r"if \((.*)\) \{\n").finditer(text, start):
        yield from (text[: test.start(1)] + truth + text[test.end(1) :] for truth in ("true", "false"))


def _neighbours(constant):
    """The constants one step away, and the same one of another type."""
    if constant.endswith("u"):
        return [f"{int(constant[:-1], 0) ^ 1}u"]
    if constant.startswith("0x"):
        return [hex(int(constant, 0) ^ 1), f"{constant}u"]
    if constant.isdigit():
        return [str(int(constant) + 1), f"({int(constant) - 1})", f"{constant}u", f"0{constant}"]
    suffix = "f" if constant.endswith("f") else ""
    value = (np.float32 if suffix else np.float64)(constant.removesuffix("f"))
    with np.errstate(over="ignore"):
        steps = [np.nextafter(value, type(value)(way)) for way in (-np.inf, np.inf)]
    return [*(f"({float(step)!r}{suffix})" for step in steps), constant[:-1] if suffix else f"{constant}f"]
