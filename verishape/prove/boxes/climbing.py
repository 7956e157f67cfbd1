"""Looking for pieces that meet several goals on boxes at once, by moving one variable at a time."""

import numpy as np

from verishape.prove.boxes.descent import ALIVE
from verishape.prove.boxes.relaxation import Choice, Dual, Relaxation, Survey

Bounded = list[tuple[Relaxation, Dual]]


def climb(goals: Bounded, choice: Choice, order: tuple[str, str] | None, moves: int) -> tuple[Choice, list[Survey]]:
    """Each move is the one that most reduces the goals' total shortfall."""
    surveys = [relaxation.survey(dual, choice) for relaxation, dual in goals]
    for _ in range(moves):
        shortfall = sum(min(survey.surplus, 0.0) for survey in surveys)
        move = _best_move(goals, surveys, choice, order) if shortfall < 0 else None
        if move is None:
            break
        choice = choice | dict([move])
        surveys = [
            relaxation.survey(dual, choice) if move[0] in relaxation.variables else survey
            for (relaxation, dual), survey in zip(goals, surveys, strict=True)
        ]
    return choice, surveys


def _best_move(
    goals: Bounded, surveys: list[Survey], choice: Choice, order: tuple[str, str] | None
) -> tuple[str, int] | None:
    if len(goals) == 1 and not order:
        (relaxation, _), piece = goals[0], int(surveys[0].gains.argmax())
        number = int(np.searchsorted(relaxation.plan.starts, piece, side="right")) - 1
        return (
            (relaxation.variables[number], piece - relaxation.plan.starts[number])
            if surveys[0].gains[piece] > 0
            else None
        )
    changes: dict[str, np.ndarray] = {}
    for (relaxation, _), survey in zip(goals, surveys, strict=True):
        after = np.minimum(survey.surplus + survey.gains * relaxation.scale, 0) - min(survey.surplus, 0)
        after[survey.gains < ALIVE] = -np.inf
        for name in relaxation.variables:
            changes[name] = changes.get(name, 0) + after[relaxation.pieces_of(name)]
    if order and all(name in changes for name in order):
        changes[order[0]][choice[order[1]] :] = -np.inf
        changes[order[1]][: choice[order[0]] + 1] = -np.inf
    name = max(changes, key=lambda name: changes[name].max())
    return (name, int(changes[name].argmax())) if changes[name].max() > 0 else None
