"""Which lines of `assume` could explain why some features' values never meet."""

from collections.abc import Iterable

from verishape.expressions.predicates import Predicate, all_of, conjuncts, features_in
from verishape.spec import BoundSpec


class Facts:
    def __init__(self, bound: BoundSpec) -> None:
        self._groups: list[tuple[set[str], list[Predicate]]] = []
        for fact in conjuncts(bound.assume):
            names, facts = set(features_in(fact)), [fact]
            for group in [group for group in self._groups if group[0] & names]:
                self._groups.remove(group)
                names, facts = names | group[0], group[1] + facts
            self._groups.append((names, facts))

    def linking(self, features: Iterable[str]) -> Predicate:
        """The facts that tie two of these features together, directly or through others; or that bear on a lone one."""
        wanted = set(features)
        linked = (facts for names, facts in self._groups if len(names & wanted) >= min(2, len(wanted)))
        return all_of(fact for facts in linked for fact in facts)
