"""What another party's offers tell of its preferences.

Two things are assumed: that its utility is a weighted sum of the issues, and that it asks for
smoothly less as time passes. Each offer is then one equation in the weights and in the curve of its
concession, and they are fitted together by least squares.
"""

import numpy as np

from folkmoot.bargaining._preferences import Vector
from folkmoot.protocols.agenda import Terms
from folkmoot.protocols.moves import Turn

SOUNDING = 0.4
"""The share of the time in which offers keep close to a party's aim. Later ones may not."""

_LATER = 0.1
"""What a later offer counts for."""
# How firmly the fit holds to the guessed weights, to a straight line, and to the weights' scale.
_GUESS, _STRAIGHT, _SCALE = 0.02, 0.3, 10


def appeal(turn: Turn, gains: Vector) -> Vector:
    """How well each outcome probably suits whichever other party it suits least, from 0 to 1."""
    outcomes = _features(turn, turn.outcomes)
    guesses = []
    for party in turn.parties:
        if party != turn.me:
            weights = _weights(turn, party)
            worth = -gains if weights is None else outcomes @ weights
            guesses.append((worth - worth.min()) / (np.ptp(worth) or 1))
    least: Vector = np.min(guesses, axis=0)
    return least.round(9)


def news(turn: Turn) -> Vector:
    """How much each outcome, if offered, would add to what the others can learn of this party."""
    outcomes = _features(turn, turn.outcomes)
    made = _features(turn, [each.terms for each in turn.history if each.by == turn.me])
    if not len(made):
        return np.zeros(len(outcomes))
    shown, fresh = made - made[0], outcomes - made[0]
    doubt = np.linalg.inv(shown.T @ shown + 0.01 * np.eye(shown.shape[1]))
    leverage: Vector = (fresh @ doubt * fresh).sum(axis=1)
    return leverage.round(9)


def _weights(turn: Turn, party: str) -> Vector | None:
    made = {n: e.terms for n, e in enumerate(turn.history) if (e.by, e.move) == (party, "offer")}
    if not made:
        return None
    offers = _features(turn, list(made.values()))
    given_up = offers[0] - offers
    time = (np.array(list(made)) - min(made)) / (turn.rounds * len(turn.parties))

    # It opened with what it likes, and what it holds on to matters more.
    wants = _wants(turn, made[min(made)])
    guess: Vector = wants * (2 - np.abs(given_up).mean(axis=0))
    guess /= np.abs(guess).sum() or 1

    # The unknowns are a correction to each weight, and a and b in: given up = a time + b time².
    size = len(guess)
    counts = np.where(time < SOUNDING, 1, _LATER)
    evidence = np.c_[given_up, -time, -(time**2)] * counts[:, None]
    caution = np.vstack([np.diag([_GUESS] * size + [0, _STRAIGHT]), [*(_SCALE * wants), 0, 0]])
    wanted = np.r_[-given_up @ guess * counts, np.zeros(len(caution))]
    correction: Vector = np.linalg.lstsq(np.vstack([evidence, caution]), wanted)[0][:size]
    return guess + correction


def _wants(turn: Turn, opening: Terms) -> Vector:
    """Which way it leans on each feature. What a constraint forced on its opening shows nothing."""
    (chosen,) = _features(turn, [opening])
    lean = np.zeros(len(chosen))
    for name, issue in turn.issues.items():
        others = ({**opening, name: value} for value in issue.values(steps=10))
        passed_over = [terms for terms in others if not turn.fault_in(terms)]
        lean += chosen - _features(turn, [opening, *passed_over]).mean(axis=0)
    return np.sign(lean.round(9) if lean.round(9).any() else chosen - 0.5)


def _features(turn: Turn, terms: list[Terms]) -> Vector:
    """A column from 0 to 1 for each numeric issue, and for each option of the others."""
    columns: list[list[float]] = []
    for name, issue in turn.issues.items():
        if issue.numeric:
            ends = issue.values(steps=1)
            low, span = min(ends), max(ends) - min(ends) or 1
            columns.append([(each[name] - low) / span for each in terms])
        else:
            columns += [[each[name] == option for each in terms] for option in issue.options]
    return np.array(columns, dtype=float).T
