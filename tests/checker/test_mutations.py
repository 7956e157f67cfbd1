"""A folder that has been tampered with, digests and all, never passes with a false claim in it."""

import json
import random
import shutil
from collections import Counter

import msgspec
import pytest
from msgspec.structs import replace
from prover_cases import Case

import verishape as vs
from verishape.checker import check_folder
from verishape.prove import solving
from verishape.spec import bind


def edit(path, change):
    content = json.loads(path.read_text())
    change(content)
    path.write_text(json.dumps(content))


def numbers_in(node):
    """Each number of a JSON value, as its container and its key."""
    for key, part in node.items() if isinstance(node, dict) else enumerate(node) if isinstance(node, list) else ():
        if isinstance(part, int | float) and not isinstance(part, bool):
            yield node, key
        yield from numbers_in(part)


def forge(folder, case):
    """Put another model and spec under the same proofs, and make the record fit them."""
    case.model.save(folder / "model.json")
    case.spec.save(folder / "spec.toml")
    result = vs.load_result(folder / "result.json")
    entries = [
        replace(e, claim=c.statement)
        for e, c in zip(result.properties, bind(case.spec, case.model).claims, strict=True)
    ]
    inputs = replace(result.inputs, model=case.model.digest, spec=case.spec.digest)
    replace(result, inputs=inputs, properties=tuple(entries)).save(folder / "result.json")


def other_weight(rng, case):
    content = json.loads(case.model.to_json())
    places = [(part, key) for part, key in numbers_in(content["experts"]) if key in ("weight", "intercept")]
    places += [(e["kernels"]["weights"], 0) for e in content["experts"] if "kernels" in e]
    for part, key in rng.choices(places, k=2):
        part[key] = rng.choice([-part[key], part[key] + rng.choice([-9, -1, 1, 9])])
    return Case(case.columns, msgspec.convert(content, vs.Model), case.spec)


def other_bound(rng, case):
    text = case.model.to_json()
    for old, new in rng.sample([('"gt"', '"ge"'), ('"le"', '"lt"'), ('"or_missing": true', '"or_missing": false')], 2):
        text = text.replace(old, new)
    return Case(case.columns, msgspec.json.decode(text, type=vs.Model), case.spec)


def other_spec(rng, case):
    def changed(prop):
        flipped = {key: {"no": "yes", "yes": "no"}[v] for key in ("predict", "toward") if (v := getattr(prop, key))}
        narrowed = {key: v / 2 for key in ("min", "max") if (v := getattr(prop, key))}
        return replace(prop, **rng.choice([flipped | narrowed, {"where": None}]))

    document = case.spec.document
    spec = vs.Spec(
        map(changed, document.properties), domain=document.domain, assume=document.assume[: rng.randint(0, 1)]
    )
    return Case(case.columns, case.model, spec)


def damage_proofs(rng, folder):
    def damage(certificate):
        for proof in certificate.get("proofs", ()):
            if rng.random() < 0.3:
                del proof[rng.randrange(len(proof))]
            for part, key in numbers_in(proof):
                part[key] += rng.choice([-1, 1]) * (rng.random() < 0.1) * (1 + abs(part[key]) // 2)

    for path in (folder / "proofs").iterdir():
        edit(path, damage)


@pytest.mark.parametrize("mutate", [other_weight, other_bound, other_spec])
def test_no_false_claim_is_accepted(mutate, tmp_path, monkeypatch):
    monkeypatch.setattr(solving, "PLAIN_STEPS", {})
    rng, seen = random.Random(0), Counter()
    for seed in range(40):
        case = Case.random(seed)
        vs.verify(case.model, case.spec, proofs=tmp_path / "true")
        for attempt in range(3):
            folder = shutil.copytree(tmp_path / "true", tmp_path / f"{seed}-{attempt}")
            forge(folder, forged := mutate(rng, case))
            if attempt == 2:
                damage_proofs(rng, folder)
            truth = forged.verdicts()
            for entry in check_folder(folder):
                seen[entry.id is not None and entry.verdict == truth[entry.id], entry.stands] += 1
    assert seen[False, True] == 0
    assert seen[False, False] > 0
    assert seen[True, True] > 0


def test_a_dropped_step_is_always_rejected(tmp_path):
    dropped = 0
    for seed in range(25):
        case = Case.random(seed, properties=1)
        vs.verify(case.model, case.spec, proofs=tmp_path)
        path = tmp_path / "proofs" / "1.json"
        original = path.read_text() if path.exists() else "{}"
        for number, proof in enumerate(json.loads(original).get("proofs", ())):
            for step in range(min(len(proof), 5)):
                edit(path, lambda content, number=number, step=step: content["proofs"][number].pop(step))
                assert not check_folder(tmp_path)[0].stands
                dropped += 1
                path.write_text(original)
    assert dropped > 20
