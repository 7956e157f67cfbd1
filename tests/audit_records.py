"""A small model, spec and full record, made without the prover, in which any text can stand for the user's."""

import datetime

import numpy as np
from msgspec.structs import replace

from verishape.geometry import Condition
from verishape.model import Box, Expert, Feature, Model, Rows
from verishape.result import Counterexample, Inputs, PropertyResult, Result, Run, Verdict
from verishape.result.audit import Audit, AuditedTable, GivenFile
from verishape.result.coverage import Combination, Coverage, Excluded, Gap, OtherTable, Support, Tail, ThinTerm
from verishape.result.gate import gate_of, waiver_status
from verishape.result.performance import measure
from verishape.result.tests import Given, TestResult, WithoutData
from verishape.result.verdicts import Count, NearRow, Robustness
from verishape.spec import Spec, bind

FUTURE, PAST = datetime.date(2999, 1, 1), datetime.date(2001, 1, 1)
# For each case: its verdict, its evidence and what the spec adds.
CASES = {
    "proved": (Verdict.PROVED, "certificate", {}),
    "solver": (Verdict.PROVED, "solver", {}),
    "met": (Verdict.MET, "data", {}),
    "refuted": (Verdict.REFUTED, "counterexample", {}),
    "unknown": (Verdict.UNKNOWN, "none", {}),
    "vacuous": (Verdict.VACUOUS, "none", {}),
    "advisory": (Verdict.REFUTED, "counterexample", {"severity": "warning"}),
    "waived": (Verdict.REFUTED, "counterexample", {"waiver": {"expires": FUTURE}}),
    "expired": (Verdict.REFUTED, "counterexample", {"waiver": {"expires": PAST}}),
}


def record(cases=tuple(CASES), *, text="", copies=1, gated=False):
    """The result and the bound spec. `text` ends every name, category, label and sentence."""
    load, kind, ok, stop = f"load{text}", f"kind{text}", f"ok{text}", f"stop{text}"
    heavy = {load: Condition(gt=5.0), kind: Condition(one_of=(f"a{text}",))}
    model = Model(
        features=(Feature(load), Feature(kind, (f"a{text}", f"b{text}"))),
        target=f"state{text}",
        classes=(ok, stop),
        experts=(Expert(-1.0, (Box(2.0, heavy), Box(-0.5, {load: Condition(lt=1.0)}))),),
    )
    named = {f"{case}{number or ''}{text}": case for number in range(copies) for case in cases}
    spec = Spec(
        [_property(name, case, text, stop) for name, case in named.items()],
        domain={load: {"min": 0, "max": 10, "unit": f"kg{text}"}},
        coverage={"fail_on_risky_gaps": gated},
        title=f"Hoist{text}",
    )
    bound = bind(spec, model)
    rows = Rows(np.array([[7.0, 0], [2.0, 1], [8.0, 0], [6.0, 1]]), np.array([1, 0, 1, 1]), digest="ab" * 32)
    point = {load: 7.0, kind: f"b{text}"}
    example = Counterexample(
        points=(point,),
        predictions=(ok,),
        scores=(-1.0,),
        causes=(f"no shape holds{text}",),
        regions=({load: Condition(gt=6.0)},),
        nearest_rows=(NearRow(row=5, distance=0.4, point=point | {load: 6.0}, prediction=ok, label=stop),),
    )
    entries = tuple(_entry(bound, claim, named[claim.id], example, text) for claim in bound.claims)
    given = WithoutData(inputs=9, beyond_range=9, in_gaps=0, far_from_rows=0, given=(Given(label=ok, inputs=9),))
    table = AuditedTable(role="data", name=f"rows{text}", digest=rows.digest, rows=4, performance=measure(model, rows))
    result = Result(
        verdict=Verdict.worst(entry.verdict for entry in entries),
        inputs=Inputs.of(bound, rows),
        warnings=(f"a caution{text}",),
        properties=entries,
        tests=tuple(
            TestResult(id=name, outcome="not_falsified", gate="passed", inputs=50, without_data=given) for name in named
        ),
        coverage=_coverage(model, named, heavy, text, gated),
        audit=Audit(title=spec.document.title, tables=(table, replace(table, role="holdout", repeated_rows=4))),
        run=Run.now(
            dict.fromkeys(named, 0.25),
            command=f"verishape audit{text}",
            spec_file=f"specs/my hoist{text}.toml",
            given_files=(GivenFile(role="model", name=f"booster{text}", digest="cd" * 32),),
        ),
    )
    return result, bound


def _property(name, case, text, label):
    more = CASES[case][2]
    if "waiver" in more:
        more = {"waiver": more["waiver"] | {"reason": f"Agreed with the operator{text}"}}
    return {
        "id": name,
        "kind": "class",
        "predict": label,
        "text": f"It stops when heavy{text}",
        "tags": {f"hazard{text}": f"H-3{text}"},
    } | more


def _entry(bound, claim, case, example, text):
    verdict, evidence, _ = CASES[case]
    stable = Robustness(total=4, certified=3, refuted=0, unknown=1, outside=0, share=0.75, rows=())
    return PropertyResult(
        id=claim.id,
        kind=claim.prop.kind,
        verdict=verdict,
        gate=gate_of(claim.prop, verdict),
        evidence=evidence,
        text=claim.prop.text,
        tags=claim.prop.tags,
        claim=claim.statement,
        line=bound.line(claim),
        reason=f"time ran out{text}" if case == "unknown" else None,
        counterexample=example if verdict == Verdict.REFUTED else None,
        open_regions=example.regions if case == "unknown" else (),
        robustness=stable if case == "unknown" else None,
        counts=(Count(group=f"a{text}", rows=4, hits=2, low=0.1, high=0.9),) if case == "met" else (),
        severity=claim.prop.severity,
        waiver=waiver_status(claim.prop),
    )


def _coverage(model, named, where, text, gated):
    region = {"text": f"load{text} > 9", "decisions": model.classes[:1], "decided": True, "other_rows": 1}
    gap = Gap(**region, where=where, expected_rows=12.0, surprising=True, risky=True)
    return Coverage(
        classes=model.classes,
        rows=4,
        labels=(1, 3),
        support=tuple(Support(id=name, kind="class", rows=4, labels=(1, 3), contradicting=1) for name in named),
        gaps=(gap, replace(gap, accepted=f"It cannot happen{text}")),
        tails=(Tail(**region, feature=f"load{text}", side="above", where=where),),
        outside_rows=1,
        outside=(Excluded(reason=f"load{text} is too high", rows=1, first_rows=(3,)),),
        part_count=2,
        thin_below=5,
        thin_count=1,
        thin_parts=(ThinTerm(name="S2", text=f"load{text} < 1", rows=0, labels=(0, 0)),),
        combinations=(Combination(**region, inside=("S1",), outside=("S2",), expected_rows=3.0),),
        other=OtherTable(name=f"rows{text}", rows=4, in_gaps=1, in_tails=0, outside_rows=0),
        notes=(f"a note{text}",),
        gated=gated,
        fails_gate=gated,
    )
