"""Random cases at the edges of the doubles: subnormals, overflow, ties with a formula's own values, and rounding.

Each feature has a few values only, so trying every input gives the true verdict. They are either adjacent doubles, or
lie far apart and are listed in `assume`, which leaves the prover the whole line to bound.
"""

import itertools
import math
import random
from fractions import Fraction

import msgspec
from general_cases import LABELS, GeneralCase, random_general_property
from prover_cases import Column

from verishape import Model, Spec
from verishape.expressions.formulas import value_of
from verishape.expressions.reading import FormulaReader
from verishape.model import exact
from verishape.numeric.doubles import LARGEST, double_above, double_below
from verishape.spec import bind

SIZES = [0.0, 5e-324, 1e-200, 0.1, 1 / 3, 0.5, 1.0, 2.0, 3.0, 2.0**53, 1e200, LARGEST]
FORMS = ["({} + {})", "({} - {})", "({} * {})", "({} / {})", "abs({} - {})", "min({}, {})", "max({}, {})"]
CURVES = [[], [[-1, 0.0], [0, 0.2], [0.5, 0.2], [1, 0.7]], [[0, 0.2], [1, 0.9]]]


def edge_number(rng):
    return rng.choice(SIZES) * rng.choice([1, 1, -1]) + 0.0


def edge_column(rng, name):
    """With the assumption that it needs, if any."""
    start, missing = edge_number(rng), [None] * (rng.random() < 0.3)
    if rng.random() < 0.5:
        values = sorted({start, math.nextafter(start, -LARGEST) + 0.0, math.nextafter(start, LARGEST) + 0.0})
        limits, assumed = {"min": values[0], "max": values[-1]}, []
        if rng.random() < 0.3 and start % 1 == 0:
            limits["integer"], values = True, [value for value in values if value % 1 == 0]
    else:
        values = sorted({start, *(edge_number(rng) for _ in range(3))})
        limits, assumed = {}, [f"missing({name}) or {name} in {values}"]
    return Column(name, "neighbours", limits | {"missing": bool(missing)}, values + missing), assumed


def edge_formula(rng, names, depth=2):
    if not depth or rng.random() < 0.2:
        return rng.choice(names) if rng.random() < 0.8 else f"({edge_number(rng)!r})"
    return rng.choice(FORMS).format(*(edge_formula(rng, names, rng.randrange(depth)) for _ in range(2)))


def beside(rng, values):
    """A double at, or next to, one of these exact values."""
    value = rng.choice([value for value in values if value is not None] or [0])
    return min(max(rng.choice([double_above, double_below])(Fraction(value)), -1e308), 1e308)


def edge_model(rng, columns, points):
    names, formulas, texts = [column.name for column in columns], {}, {}
    for name in "uv"[: rng.randint(0, 2)]:
        texts[name] = edge_formula(rng, [*names, *texts])
        formulas[name] = FormulaReader(names, formulas).formula(texts[name])
    values = {name: [value_of(formulas.get(name, name), point) for point in points] for name in [*names, *texts]}

    def condition(name):
        if rng.random() < 0.1:
            return {"is_missing": True}
        return {rng.choice(["lt", "le", "gt", "ge"]): beside(rng, values[name]), "or_missing": rng.random() < 0.3}

    def expert():
        wheres = [rng.sample(list(values), rng.randint(1, 2)) for _ in range(rng.choice([0, 1, 3, 8]))]
        boxes = [{"weight": rng.randint(-3, 3), "where": {n: condition(n) for n in where}} for where in wheres]
        parts = {"intercept": rng.randint(-1, 1), "boxes": boxes}
        if rng.random() < 0.4:
            parts["linear"] = {n: rng.choice([-1, 0, 5e-324, 0.3, 1e90]) for n in rng.choices(list(values), k=2)}
        if rng.random() < 0.15:
            kernel = {"inputs": [rng.choice(list(values))], "gamma": [rng.choice([0, 1])], "centers": [[1]]}
            parts["kernels"] = kernel | {"type": "triweight", "weights": [rng.choice([-2, 2])]}
        return parts

    count = rng.choice([0, 2, 2, 2, 3])
    content = {
        "features": [{"name": name} for name in names],
        "derived": [{"name": name, "formula": text} for name, text in texts.items()],
        "classes": LABELS[:count],
        "experts": [expert() for _ in range(rng.randint(1, 2) + (count > 2))],
        "strict": rng.random() < 0.4,
    }
    if count > 2:
        content["decision"] = rng.choice(["highest", "priority"])
        for number, each in enumerate(content["experts"]):
            each["class"] = LABELS[max(2 - number, content["decision"] == "priority")]
    if count == 2:
        content["calibration"] = {"slope": 0.5, "offset": -0.25, "curve": rng.choice(CURVES)}
        if content["calibration"]["curve"] and rng.random() < 0.4:
            content["calibration"] |= {"offset": 0, "slope": 1, "inner": {"slope": 0.5, "offset": -0.25}}
    if rng.random() < 0.25:
        content |= {"rounding": rng.choice([0, 0.25, 1]), "relative_rounding": rng.choice([0, 0.125])}
    return msgspec.convert(content, Model), list(texts)


class EdgeCase(GeneralCase):
    SECONDS = 1  # some are too hard, so `unknown` is always allowed

    @classmethod
    def random(cls, seed, *, properties=4):
        rng = random.Random(f"edge {seed}")
        columns, assumed = zip(*(edge_column(rng, name) for name in "xyz"[: rng.randint(2, 3)]), strict=True)
        names = [column.name for column in columns]
        points = [dict(zip(names, row, strict=True)) for row in itertools.product(*(c.values for c in columns))]
        model, formulas = edge_model(rng, columns[:2] if rng.random() < 0.2 else columns, points)
        written = []
        for number in range(properties):
            keys = random_general_property(rng, columns, model, names, formulas) | {"id": f"p{number}"}
            keys.pop("where", None)
            if rng.random() < 0.6:
                text = edge_formula(rng, [*names, *formulas])
                values = [value_of(FormulaReader(names, model.formulas).formula(text), point) for point in points]
                test = f"{text} {rng.choice(['<', '<=', '>', '>=', '==', '!='])} {beside(rng, values)!r}"
                keys["where"] = rng.choice([test, test, f"not {test}", f"missing({text}) or {test}"])
            written.append(keys | ({"unless": [f"p{number - 1}"]} if number and rng.random() < 0.2 else {}))
        # A claim on an ignored input makes it a feature, whatever the other properties name.
        written.append({"id": "last", "kind": "invariant", "features": [names[-1]]})
        domain = {column.name: column.limits for column in columns}
        return cls(list(columns), model, Spec(written, domain=domain, assume=[line for own in assumed for line in own]))

    def verdicts(self):
        """With rounding, a claim on one input is proved only if it holds for every score that is that near."""
        verdicts = {id: f"{verdict} unknown" for id, verdict in super().verdicts().items()}
        if not self.model.is_rounded:
            return verdicts
        bound = bind(self.spec, self.model)
        answers = [(point, exact.evaluate(self.model, point)) for point in self.inputs()]
        for claim in bound.claims:
            ends = []
            if claim.prop.kind in ("class", "score"):
                ends = [
                    [self.breaks(claim.prop, scores, scores) for scores in rounded(answer)]
                    for *_, answer in self.pairs(bound, claim, answers)
                ]
            if any(map(any, ends)) and not any(map(all, ends)):
                verdicts[claim.id] = "unknown"
        return verdicts

    def _probability(self, score):
        calibration = self.model.calibration
        if calibration.inner:
            plain = EdgeCase(self.columns, msgspec.structs.replace(self.model, calibration=calibration.inner), None)
            score = exact.Real.of(2 * plain._probability(score) + Fraction(1, 2))  # what the method takes apart again
        if score is None and calibration.curve:
            return Fraction(repr(calibration.curve[0][1]))
        return super()._probability(score)


def rounded(answer):
    """Its scores, with each as far up or down as the rounding allows."""
    for signs in itertools.product((-1, 1), repeat=len(answer.scores)):
        yield [score and score - sign * answer.rounding for score, sign in zip(answer.scores, signs, strict=True)]
