"""What the options of `learn` add to the loop in `td_lambda.py`, whose `Workspace` is `w` here."""

from __future__ import annotations

from typing import Any, NamedTuple

import numpy as np

from .. import _checks as checks
from .._checks import Bools, Floats, Ints
from .._compiling import helper
from ..step_sizes import Schedules

# trace="true_online"


class Dutch(NamedTuple):
    """The trace depends on α. It is kept multiplied by α, a form that stays exact as α changes."""

    traces: Floats  # shaped like x
    arrival: Floats  # the estimate of the current state as it was on arrival
    here: Floats  # x · φ
    there: Floats  # x · φ′
    overlap: Floats  # traces · φ
    gain: Floats
    correction: Floats


def dutch(x: Floats) -> Dutch:
    return Dutch(np.zeros_like(x), *np.zeros((6, x.shape[1])))


@helper
def true_online_step(
    w: Any, d: Dutch, features: Any, move: Any, gamma: float, lam: float, live: int, n_alphas: int
) -> None:
    """With e the trace times α, and `arrival` the estimate of s before the last update:

    e ← γλe + α(1 − γλ e·φ)φ
    x ← x + (R + γ x·φ′ − arrival)e + α(arrival − x·φ)φ
    """
    s, R, s_next, done = move
    for i in range(n_alphas):
        d.here[i] = w.x[s, i] if features is None else 0.0
        d.there[i] = w.x[s_next, i] if features is None and not done else 0.0
        d.overlap[i] = d.traces[s, i] if features is None else 0.0
    if features is not None:
        for j in range(live):
            phi, phi_next = features[s, j], 0.0 if done else features[s_next, j]
            if phi != 0 or phi_next != 0:
                for i in range(n_alphas):
                    d.here[i] += phi * w.x[j, i]
                    d.there[i] += phi_next * w.x[j, i]
                    d.overlap[i] += phi * d.traces[j, i]
    for i in range(n_alphas):
        w.push[i] = R + gamma * d.there[i] - d.arrival[i]
        d.gain[i] = w.alpha[i] * (1 - gamma * lam * d.overlap[i])
        d.correction[i] = w.alpha[i] * (d.arrival[i] - d.here[i])
        d.arrival[i] = d.there[i]
    for j in range(live):
        entry = w.eligible[j]
        phi = (entry == s) * 1.0 if features is None else features[s, entry]
        w.z[j] = gamma * lam * w.z[j] + abs(phi)  # only to tell when the trace may be dropped
        if phi == 0:  # as in all but one state of a table
            for i in range(n_alphas):
                d.traces[entry, i] *= gamma * lam
                w.x[entry, i] += w.push[i] * d.traces[entry, i]
        else:
            for i in range(n_alphas):
                d.traces[entry, i] = gamma * lam * d.traces[entry, i] + d.gain[i] * phi
                w.x[entry, i] += w.push[i] * d.traces[entry, i] + d.correction[i] * phi


@helper
def drop_dutch_traces(w: Any, d: Dutch, live: int, floor: float, last: bool) -> None:
    for i in range(len(d.arrival)):
        if last:
            d.arrival[i] = 0.0
        for j in range(live):
            if w.z[j] < floor:
                d.traces[w.eligible[j], i] = 0.0


# update="offline"


@helper
def apply_episode(x: Floats, increments: Floats, features: Floats | None, visited: Ints) -> None:
    """Add the increments that have waited for the end of the episode."""
    for j in range(len(visited) if features is None else len(x)):
        entry = visited[j] if features is None else j
        for i in range(x.shape[1]):
            x[entry, i] += increments[entry, i]
            increments[entry, i] = 0.0


# alpha=per_state(...)


class OwnStepSizes(NamedTuple):
    """The step is taken with α = 1, and each state's increment is then given its own step size."""

    wanted: Bools  # for each α
    visits: Ints


def own_step_sizes(alphas: Schedules, x: Floats) -> OwnStepSizes:
    return OwnStepSizes(np.array(alphas.per_state), np.zeros(len(x), np.int64))


@helper
def defer_step_sizes(w: Any, own: OwnStepSizes) -> None:
    for i in range(len(w.alpha)):
        if own.wanted[i]:
            w.alpha[i] = 1.0


@helper
def apply_own_step_sizes(w: Any, own: OwnStepSizes, alphas: Floats, live: int, s: int) -> None:
    for j in range(live):
        state = w.eligible[j]
        for i in range(len(w.alpha)):
            alpha = alphas[own.visits[state], i] if own.wanted[i] else 1.0
            w.x[state, i] += alpha * w.updated[state, i]
            w.updated[state, i] = 0.0
    own.visits[s] += 1


# average_from=...


class Average(NamedTuple):
    """A weight that stands still is added to its total later, as often as it stood."""

    burn_in: int
    totals: Floats
    counted: Ints  # the number of updates up to which each total is complete
    mean: Floats


def average(x: Floats, burn_in: int) -> Average:
    return Average(burn_in, np.empty_like(x), np.empty(len(x), np.int64), np.empty_like(x))


@helper
def restart(a: Average) -> None:
    a.totals[:], a.counted[:] = 0.0, a.burn_in


@helper
def catch_up(a: Average, w: Any, live: int, n: int) -> None:
    """Complete the totals of the weights that are about to move."""
    for j in range(live):
        entry = w.eligible[j]
        if n > a.counted[entry]:
            for i in range(len(w.alpha)):
                a.totals[entry, i] += (n - a.counted[entry]) * w.x[entry, i]
            a.counted[entry] = n


@helper
def form_average(a: Average, x: Floats, n: int) -> None:
    """The mean of the iterates since the burn-in, or the iterate itself until then."""
    for entry in range(len(x)):
        for i in range(x.shape[1]):
            total = a.totals[entry, i] + (n - a.counted[entry]) * x[entry, i]
            a.mean[entry, i] = total / (n - a.burn_in) if n > a.burn_in else x[entry, i]


# history=True


class History(NamedTuple):
    """The fields of `Run` with the same names."""

    iterates: Floats
    traces: Floats
    td_errors: Floats


def history(n_steps: int, initial: Floats) -> History:
    checks.within_limit("history", 2 * n_steps * len(initial), checks.MAX_NUMBERS, "numbers")
    iterates = np.tile(initial, (n_steps + 1, 1))
    return History(iterates, np.zeros((n_steps, len(initial))), np.zeros(n_steps))


@helper
def td_error(x: Floats, features: Floats | None, move: Any, gamma: float) -> float:
    s, R, s_next, done = move
    if features is None:
        return R + (0.0 if done else gamma * x[s_next, 0]) - x[s, 0]
    for j in range(len(x)):
        R += ((0.0 if done else gamma * features[s_next, j]) - features[s, j]) * x[j, 0]
    return R


@helper
def note_step(h: History, w: Any, d: Any, a: Any, live: int, t: int, n: int) -> None:
    if a is not None:
        form_average(a, w.x, n)
    for entry in range(len(w.x)):
        h.iterates[t + 1, entry] = w.x[entry, 0] if a is None else a.mean[entry, 0]
    for j in range(live):
        if d is None:
            h.traces[t, w.eligible[j]] = w.z[j]
        elif w.alpha[0] > 0:
            h.traces[t, w.eligible[j]] = d.traces[w.eligible[j], 0] / w.alpha[0]
