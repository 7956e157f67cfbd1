"""Naming the properties that no repair can meet together, before any long work."""

from itertools import combinations, product

from verishape.errors import InputError
from verishape.expressions.predicates import Predicate, all_of, features_in
from verishape.learn.enforcement.cover import SECONDS_FOR_A_QUESTION
from verishape.prove.questions import Questions
from verishape.repairing.requirements import Requirements


def refuse_conflicts(required: Requirements, library: str | None) -> None:
    """Those that follow from monotone and invariant properties are found as the class properties' boxes are made."""
    bound, questions = required.bound, Questions(required.bound)

    def shared_place(*regions: Predicate) -> str | None:
        both = all_of(regions)
        point = questions.find_input(both, timeout=SECONDS_FOR_A_QUESTION).point
        if point is None:
            return None
        return ", ".join(f"{name} = {point[name]!r}" for name in features_in(both)) or "every input"

    for first, second in combinations(required.claims.values(), 2):
        if required.exclude_each_other(first.id, second.id) and (place := shared_place(first.region, second.region)):
            raise required.error(
                second.id,
                f"{first.id} and {second.id} contradict each other at {place}. Narrow one, or give it 'unless'.",
            )
    boxes = {id: required.class_boxes(id) for id in required.class_ids} if library else {}
    for first_id, second_id in combinations(boxes, 2):
        for pair in product(boxes[first_id], boxes[second_id]):
            regions = [bound.model.predicate_of(box.where) for box in pair]
            if pair[0].allowed.isdisjoint(pair[1].allowed) and (place := shared_place(*regions)):
                raise InputError(
                    f"{library} cannot keep {first_id} and {second_id} apart, as it rounds its inputs: they meet at "
                    f"{place}. Leave room between their regions, or declare a feature 'integer' in [domain]."
                )
