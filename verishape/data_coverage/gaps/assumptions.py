"""Which lines of `assume` could explain why some features' values never meet."""

from collections.abc import Iterable

from verishape.expressions.predicates import Predicate, all_of, conjuncts, features_in


class AssumptionGroups:
    """The assumptions, in groups that share no feature."""

    def __init__(self, assume: Predicate) -> None:
        self._groups: list[tuple[set[str], list[Predicate]]] = []
        for line in conjuncts(assume):
            names, lines = set(features_in(line)), [line]
            for group in [group for group in self._groups if group[0] & names]:
                self._groups.remove(group)
                names, lines = names | group[0], group[1] + lines
            self._groups.append((names, lines))

    def linking(self, features: Iterable[str]) -> Predicate:
        """Those that tie two of these features together, directly or through others; or that bear on a lone one."""
        wanted = set(features)
        linked = (lines for names, lines in self._groups if len(names & wanted) >= min(2, len(wanted)))
        return all_of(line for lines in linked for line in lines)
