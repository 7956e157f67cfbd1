"""One candidate for the prover: refitted for some claims, patched for the class properties, and then relaxed."""

from collections.abc import Mapping
from dataclasses import dataclass

from verishape.geometry import Value, Where
from verishape.model import Model
from verishape.repairing.changes import Change
from verishape.repairing.patches import Patch, Patcher, changes_of, with_patches
from verishape.repairing.refitting import Refit
from verishape.repairing.requirements import Requirement, Requirements
from verishape.repairing.trials import Progress, Trial

HALVINGS = 6
TIGHTER = (-4.0, -32.0)  # stretches to try, in margins, if the fit is not proved even as it is safe


@dataclass(frozen=True, eq=False)
class Candidate:
    model: Model
    changes: list[Change]
    patches: list[Patch]
    regions: list[Where] | None  # beyond which it is as the old model was
    usual: dict[str, Value]  # the trees took the branches of these values, in place of their splits on those features


def candidate_for(
    required: Requirements, taken_on: Mapping[str, list[Requirement]], room: float, progress: Progress
) -> Candidate:
    """Each budget starts as it is safe. It is then stretched by bisection, as far as its property stays proved."""
    progress(f"refitting for {', '.join(taken_on)}" if taken_on else "patching")
    refit = Refit(required, [requirement for own in taken_on.values() for requirement in own])
    to_patch = [id for id in required.class_ids if id not in taken_on]

    def built(stretch: dict[str, float]) -> tuple[Candidate, list[str]]:
        model, changes = refit.solve(stretch, progress)
        patches = Patcher(required, room, progress).patches_for(model, to_patch) if to_patch else []
        model = with_patches(model, patches)
        changes += [change for patch in patches for change in changes_of(model, patch)]
        regions = None if refit.regions is None else [*refit.regions, *(box for p in patches for box in p.boxes)]
        unproved = Trial(model, required.bound.spec, progress).unproved(stretch) if stretch else []
        return Candidate(model, changes, patches, regions, refit.usual), unproved

    safe = dict.fromkeys(refit.stretchable, 0.0)
    best, unproved = built(safe)
    for tighter in TIGHTER:
        if unproved:
            safe |= dict.fromkeys(unproved, tighter)
            best, unproved = built(safe)
    too_far = {id: 1.0 for id, stretch in safe.items() if stretch == 0}
    for halving in range(0 if unproved or not too_far else HALVINGS):
        if progress.is_half_over:
            break
        progress(f"relaxing {', '.join(too_far)} ({halving + 1} of {HALVINGS})")
        stretch = safe | {id: (safe[id] + far) / 2 for id, far in too_far.items()}
        candidate, failed = built(stretch)
        too_far |= {id: stretch[id] for id in (too_far.keys() & failed) or (too_far if failed else ())}
        if not failed:
            best, safe = candidate, stretch
    return best
