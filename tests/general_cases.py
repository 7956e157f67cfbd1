"""Random cases with every form of model and of property: formulas, linear terms, cut-offs, several classes, regressors.

Their verdicts come from trying every input, with a reading of the properties that shares nothing with `spec.demands`.
A feature that takes any double in a range is only sampled, and then the truth may be one of several verdicts.
"""

import itertools
import math
import random
from collections import defaultdict
from fractions import Fraction

import msgspec
import prover_cases
from prover_cases import Case, Column, compare, random_column, random_expression

from verishape import Model, Spec
from verishape.expressions.predicates import holds
from verishape.model import exact
from verishape.spec import bind

LABELS = ["no", "yes", "maybe", "never"]
FORMS = ["{} - {}", "{} * {}", "{} / {}", "abs({} - {})", "max({}, {})", "{} * 0.5 + {}", "min({}, 1) / ({} + 1)"]
DENSE = [-2.0, -1.0, -0.5, 0.0, 0.1, 0.5, 1.0, math.nextafter(1.0, 2), 1.5, 2.0, 3.0]


def finite_column(rng, name):
    if rng.random() < 0.15:
        return Column(name, "dense", {"min": -2, "max": 3}, DENSE)
    while (column := random_column(rng, name)).kind == "real":
        pass
    return column


def random_formula(rng, names):
    return rng.choice(FORMS).format(rng.choice(names), rng.choice(names))


def random_general_model(rng, columns, numeric):
    formulas = {}
    for name in "uv"[: rng.choice([0, 1, 2, 2]) if numeric else 0]:
        formulas[name] = random_formula(rng, [*numeric, *formulas])
    derived = [Column(name, "integer", {}, []) for name in formulas]
    as_integers = [Column(c.name, "integer" if c.kind == "dense" else c.kind, {}, []) for c in columns]
    count = rng.choice([0, 2, 2, 2, 3, 3, 4])
    with_kernels = all(column.kind != "dense" for column in columns)
    content = plain_model(rng, as_integers + derived, 0.15 * with_kernels)
    content["features"] = content["features"][: len(columns)]
    content["derived"] = [{"name": name, "formula": text} for name, text in formulas.items()] + list(content["derived"])
    experts = content["experts"] = list(content["experts"])
    content["classes"] = LABELS[:count]
    if count > 2:
        content["decision"] = rng.choice(["highest", "priority"])
        while len(experts) < count:
            experts.append(
                {
                    "intercept": rng.randint(-1, 1),
                    "boxes": plain_model(rng, as_integers + derived, 0)["experts"][0].get("boxes", [])[:5],
                }
            )
        for number, expert in enumerate(experts):
            expert["class"] = LABELS[max(number % count, content["decision"] == "priority")]
    if count == 2:
        curve = [[-4, 0.0], [-1, 0.2], [0, 0.2], [2, 0.7], [4, 1.0]] if rng.random() < 0.4 else []
        content |= {
            "cutoff": rng.choice([0, 0, -1, 0.5]),
            "calibration": {"slope": 0.5, "offset": -0.25, "curve": curve},
        }
    for expert in experts if numeric else ():
        if rng.random() < 0.4:
            expert["linear"] = {
                name: rng.choice([-1, 0.25, 0.3, 2]) for name in rng.choices([*numeric, *formulas], k=2)
            }
    return msgspec.convert(content, Model), list(formulas)


def plain_model(rng, columns, kernels):
    return msgspec.to_builtins(prover_cases.random_model(rng, columns, kernels=kernels))


def random_general_property(rng, columns, model, numeric, formulas):
    classes, kind = list(model.classes), rng.choice(["class", "score", "monotone", "invariant"][not model.classes :])
    scored = [label for label, experts in zip(classes, model.experts_by_class, strict=False) if experts]
    output = {"of": rng.choice(scored)} if len(classes) > 2 else {}
    numbers, tolerances = [-6, -2, -1, 0, 1, 3, 7], [0, 0.5, 1, 2, 5]
    if len(classes) == 2 and rng.random() < 0.4:
        output, numbers, tolerances = (
            {"on": "probability", "of": rng.choice(classes)},
            [0.05, 0.2, 0.5, 0.7, 0.9],
            [0, 0.1, 0.5],
        )
    if kind == "class":
        keys = {rng.choice(["predict", "never"]): rng.sample(classes, rng.randint(1, len(classes) - 1))}
        if numeric and rng.random() < 0.4:
            keys["radius"] = {name: rng.choice([0, 1, 1.5, "50%", "150%"]) for name in rng.choices(numeric, k=2)}
    elif kind == "score":
        keys = output | {rng.choice(["min", "max"]): rng.choice(numbers)}
    elif kind == "monotone":
        keys = {"feature": rng.choice(columns).name}
        if classes and rng.random() < 0.5:
            keys |= rng.choice([{"order": rng.sample(classes, len(classes))}, {"toward": rng.choice(classes)}])
        else:
            toward = output.get("of") or rng.choice(classes or ["higher", "lower"])
            keys |= {"toward": toward, "on": output.get("on", "score"), "tolerance": rng.choice(tolerances)}
    else:
        keys = {"features": [column.name for column in rng.sample(columns, rng.randint(1, 2))]}
        if not classes or rng.random() < 0.6:
            keys |= output | rng.choice(
                [{"tolerance": rng.choice(tolerances)}, {"band": sorted(rng.sample(numbers, 2))}]
            )
        if rng.random() < 0.4:
            keys["within"] = {name: rng.choice([1, 1.5]) for name in keys["features"] if name in numeric}
    parts = [random_expression(rng, columns, 1) for _ in range(rng.choice([0, 0, 1]))]
    if numeric and rng.random() < 0.5:
        subject = rng.choice(["", "not "]) + rng.choice([*formulas, random_formula(rng, numeric)])
        parts.append(f"{subject} {rng.choice(['<', '<=', '>', '>=', '!='])} {rng.choice([0, 0.5, 1, 2])}")
    return {"kind": kind, **keys} | ({"where": " and ".join(parts)} if parts else {})


class GeneralCase(Case):
    @classmethod
    def random(cls, seed, *, properties=4):
        rng = random.Random(f"general {seed}")
        columns = [finite_column(rng, name) for name in "xyz"[: rng.randint(2, 3)]]
        numeric = [column.name for column in columns if column.kind != "category"]
        model, formulas = random_general_model(rng, columns, numeric)
        written = [random_general_property(rng, columns, model, numeric, formulas) for _ in range(properties)]
        spec = Spec(
            [{"id": f"p{number}"} | keys for number, keys in enumerate(written)],
            domain={column.name: column.limits for column in columns},
            assume=[random_expression(rng, columns, 1)] if rng.random() < 0.2 else [],
        )
        return cls(columns, model, spec)

    def verdicts(self):
        bound, verdicts = bind(self.spec, self.model), {}
        answers = [(point, exact.evaluate(self.model, point).scores) for point in self.inputs()]
        sampled = any(column.kind == "dense" for column in self.columns)
        for claim in bound.claims:
            broken = [self.breaks(claim.prop, *case[2:]) for case in self.pairs(bound, claim, answers)]
            verdicts[claim.id] = "refuted" if any(broken) else "proved" if broken else "vacuous"
            if sampled and not any(broken):
                verdicts[claim.id] += " proved refuted"
        return verdicts

    def pairs(self, bound, claim, answers):
        """Each pair that the property speaks of, or each input twice, and then their class scores."""
        prop, lines = claim.prop, defaultdict(list)
        for point, scores in answers:
            lines[tuple(v for name, v in point.items() if name not in claim.varied)].append(
                (point, scores, holds(claim.region, point))
            )
        for line in lines.values():
            for (x, first, x_inside), (y, second, y_inside) in itertools.product(line, line):
                near = all(is_near(x[name], y[name], size) for name, size in (prop.radius | prop.within).items())
                if prop.kind == "monotone":
                    order = bound.orders.get(prop.feature)
                    ranks = [
                        p[prop.feature]
                        if not order
                        else order.index(p[prop.feature])
                        if p[prop.feature] in order
                        else None
                        for p in (x, y)
                    ]
                    near = None not in ranks and ranks[0] < ranks[1]
                if x_inside and near and (prop.kind in ("class", "score") or (y_inside and x != y)):
                    yield x, y, first, second

    def breaks(self, prop, first, second):
        model, classes = self.model, list(self.model.classes)
        on_decision = classes and prop.on == "decision" and prop.tolerance is None and not prop.band
        if prop.kind == "class":
            return self._label(second) in prop.never if prop.never else self._label(second) not in prop.predict
        if prop.kind != "score" and on_decision:
            before, after = self._label(first), self._label(second)
            if prop.order:
                return prop.order.index(after) < prop.order.index(before)
            return before != after and (prop.kind == "invariant" or before == prop.toward)
        label = prop.toward if prop.kind == "monotone" else prop.of
        a, b = (scores[classes.index(label) if len(classes) > 2 else -1] for scores in (first, second))
        number = Fraction
        if prop.on == "probability":
            number = (lambda p: Fraction(repr(p))) if model.calibration.curve else Fraction
            if not (model.calibration.curve or prop.band or prop.tolerance or prop.kind == "score"):
                return compare(a, b) in {"no": [-1], "yes": [1]}[label] + ([-1, 1] if prop.kind == "invariant" else [])
            a, b = (exact.Real.of(abs((label == "no") - self._probability(score))) for score in (a, b))
        elif label in ("no", "lower") and len(classes) <= 2:
            a, b = b, a
        if prop.kind == "score":
            limits = [(prop.min, -1), (prop.max, 1)]
            return any(compare(a, number(limit)) == way for limit, way in limits if limit is not None)
        if prop.band:
            return compare(a, number(prop.band[0])) <= 0 and compare(b, number(prop.band[1])) >= 0
        return a is not None and compare(a - number(prop.tolerance or 0.0), b) > 0

    def _probability(self, score):
        curve = [(Fraction(x), Fraction(repr(p))) for x, p in self.model.calibration.curve]
        if score is None:
            return 0
        argument = score.bracket()[0] / 2 - Fraction(1, 4)
        if not curve:
            tail = Fraction(max(1 / (1 + math.exp(min(abs(argument), 700))), 1e-300))
            return Fraction(1, 2) + argument / 4 if abs(argument) < 1e-9 else 1 - tail if argument > 0 else tail
        argument = min(max(argument, curve[0][0]), curve[-1][0])
        (x, p), (y, q) = next(pair for pair in itertools.pairwise(curve) if pair[1][0] >= argument)
        return p + (q - p) * (argument - x) / (y - x)

    def _label(self, scores):
        model, least = self.model, int(self.model.strict)
        if len(scores) == 2 or model.decision == "priority":
            return model.classes[
                max([0, *(i for i, score in enumerate(scores) if compare(score, model.cutoff) >= least)])
            ]
        best = 0
        for index, score in enumerate(scores):
            best = index if compare(score, scores[best]) >= least else best
        return model.classes[best]


def is_near(first, second, size):
    if first is None or second is None:
        return first is second
    reach = abs(Fraction(first)) * Fraction(size[:-1]) / 100 if isinstance(size, str) else size
    return abs(Fraction(first) - Fraction(second)) <= reach
