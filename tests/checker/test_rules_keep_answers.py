"""Whatever splits a certificate makes, no rule may close a cell that holds an answer."""

import itertools
import math
import random
from contextlib import suppress

import pytest
from edge_cases import EdgeCase, edge_number
from general_cases import GeneralCase

from verishape.claims.intervals import truth_over
from verishape.claims.linearization import Linearization
from verishape.claims.quantities import TooLarge
from verishape.claims.translator import Translator
from verishape.expressions.predicates import RELATIONS
from verishape.spec import bind


def answers(case, rng):
    """Some queries, each with a point that answers it."""
    bound, values = bind(case.spec, case.model), {column.name: column.values for column in case.columns}
    translator, space = (translator := Translator(bound)), translator.space
    with suppress(TooLarge):
        for query in (query for claim in bound.claims for query in translator.violations(claim)[:3]):
            draws = ({name: rng.choice(values[space.original(name)]) for name in query.free} for _ in range(8))
            for cell in itertools.islice(filter(query.answered_by, map(space.cell_of, draws)), 1):
                yield query, query.completed(cell)


def cells_around(query, point, rng):
    cell = query.root
    for _ in range(8):
        cell = query.narrowed(cell)
        assert cell is not None
        assert all(span.meet(cell[name]) == span for name, span in point.items())
        yield cell
        for name in rng.choices(list(cell), k=3):
            own = point[name].low if point[name].has_values else 0.0
            at = rng.choice([own, math.nextafter(own, -1e308), own + rng.uniform(-2, 2), edge_number(rng)])
            cell = cell | {name: next(half for half in cell[name].split(at) if not point[name].meet(half).is_empty)}


def require_constraints_hold(query, cell, point):
    def value(monomial):
        return math.prod(query.space.quantities.bounds(name, point)[0] for name in monomial)

    linearization = Linearization(query, cell)
    for name, (polynomial, relation) in linearization.constraints().items():
        assert RELATIONS[relation](sum(factor * value(monomial) for monomial, factor in polynomial.items()), 0), name
        for monomial in polynomial:
            low, high, low_open, high_open = linearization.reals(monomial)
            assert low < value(monomial) if low_open else low <= value(monomial)
            assert value(monomial) < high if high_open else value(monomial) <= high


def cells_kept(case, rng):
    count = 0
    for query, point in answers(case, rng):
        for cell in cells_around(query, point, rng):
            assert all(truth_over(fact.predicate, query.space, cell) is not False for fact in query.facts)
            assert not any(goal.missed_in(cell) for goal in query.goals)
            require_constraints_hold(query, cell, point)
            count += 1
    return count


@pytest.mark.parametrize("cases", [EdgeCase, GeneralCase])
def test_no_rule_closes_a_cell_that_holds_an_answer(cases):
    assert sum(cells_kept(cases.random(seed), random.Random(seed)) for seed in range(25)) > 100
