"""Drawing episodes from a table of outcomes."""

from __future__ import annotations

from collections.abc import Iterable
from typing import NamedTuple, TypeAlias

import numpy as np

from .. import _checks as checks
from .._checks import Bools, Floats, Ints
from .._compiling import compiled, helper
from .episodes import Episodes

_CACHED = 2**16  # entries


class Lottery(NamedTuple):
    """Rows of probabilities, laid end to end, for drawing by inverting their cumulative sums.

    To shorten the search, [0, 1) is cut into equal parts, and a guide names the first entry that
    each part of each row can hit. For the row (0.3, 0.3, 0.4) in quarters, it is 0, 0, 1, 2.
    """

    cumulative: Floats
    guide: Ints
    parts: int


# The lotteries of the start and of the outcomes, and each outcome's reward, next state and done.
Model: TypeAlias = tuple[Lottery, Lottery, Floats, Ints, Bools]


def lottery(rows: Ints, probabilities: Floats) -> Lottery:
    """Entry i belongs to rows[i]. The rows are in order, and each sums to 1."""
    cumulative = probabilities.copy()
    _sum_within_rows(rows.astype(np.int32), cumulative)
    possible = np.flatnonzero(probabilities)
    last_in_row = np.diff(rows[possible], append=-1) != 0
    cumulative[possible[last_in_row]] = 1  # whatever rounding made of a row's total
    cumulative[possible[-1] :] = 1
    n_rows = rows[-1] + 1
    ample = 4 * (1 + len(rows) / n_rows)
    affordable = max(_CACHED / n_rows, 32 + ample / 16)  # a guide outside the cache is slow
    parts = 2 ** int(np.log2(min(ample, affordable)))  # a power of two, so no product is rounded
    parts_so_far = parts * rows.astype(np.int64) + np.ceil(parts * cumulative).astype(np.int64)
    parts_so_far[-1] += 1  # the last part needs an entry after it too
    guide = np.arange(len(rows), dtype=np.uint32).repeat(np.diff(parts_so_far, prepend=0))
    return Lottery(cumulative, guide, parts)


@compiled
def _sum_within_rows(rows: Ints, values: Floats) -> None:
    for i in range(1, len(rows)):
        if rows[i] == rows[i - 1]:
            total = values[i - 1] + values[i]
            values[i] = total if total < 1 else 1.0


@helper
def _draw(odds: Lottery, row: int, u: float) -> np.uint32:
    """The first entry of the row whose cumulative probability is above u, by bisection."""
    part = np.uint32(row * odds.parts + int(u * odds.parts))
    low, high = odds.guide[part], odds.guide[part + 1]
    while odds.cumulative[low] <= u:  # the entry is above `low`, and at most `high`
        middle = np.uint32((low + high) // 2)
        if odds.cumulative[middle] <= u:
            low = np.uint32(middle + 1)
        else:
            low, high = np.uint32(low + 1), middle
    return low


@compiled
def _walk(
    model: Model,
    time_limit: int,
    rng: np.random.Generator,
    columns: tuple[Ints, Floats, Ints, Bools, Ints],
    begin: tuple[int, int],
    end: tuple[int, int],
) -> tuple[int, int]:
    """Fill `columns` from the step and the episode `begin`, until either reaches its `end`."""
    starts, moves, reward, next_state, done = model
    states, rewards, next_states, dones, offsets = columns
    (t, episode), (last_t, last_episode) = begin, end
    while t < last_t and episode < last_episode:
        first = offsets[episode]
        state = _draw(starts, 0, rng.random()) if t == first else next_states[t - 1]
        while t < last_t:
            outcome = _draw(moves, state, rng.random())
            states[t], rewards[t], dones[t] = state, reward[outcome], done[outcome]
            next_states[t] = state = next_state[outcome]
            t += 1
            if done[outcome] or t - first == time_limit:
                episode += 1
                offsets[episode] = t
                break
    return t, episode


class Sampler(NamedTuple):
    """A checked request for a sample, which can be drawn again and again. See `MRP.sampler`."""

    model: Model
    time_limit: int
    reachable: Bools
    budget: int
    unit: str  # "episodes" or "steps"
    steps: float  # if the episodes are counted, a bound on the mean

    def draw(self, rngs: Iterable[np.random.Generator], runs: int = 1) -> Episodes:
        """One sample for each of `runs` generators, laid end to end."""
        total, in_steps = runs * self.budget, self.unit == "steps"
        # Whole episodes get room for six standard deviations, and more if that is too little.
        ample = int(runs * self.steps * (1 + 6 / (total + 1) ** 0.5))
        room = total if in_steps else min(ample, total * self.time_limit)
        steps = [np.empty(room, kind) for kind in (np.int32, float, np.int32, bool)]
        offsets = np.empty(total + 1, np.int64)
        t = episode = offsets[0] = 0
        for run, rng in enumerate(rngs, 1):
            goal = run * self.budget
            while (t if in_steps else episode) < goal:
                if t == room:
                    checks.within_limit("these long episodes", t, 4 * checks.MAX_STEPS, "steps")
                    room = 2 * room + 1
                    steps = [np.resize(column, room) for column in steps]
                end = (goal, total) if in_steps else (room, goal)  # a step, and an episode
                columns = (*steps, offsets)
                t, episode = _walk(self.model, self.time_limit, rng, columns, (t, episode), end)
            if t > offsets[episode]:  # the budget has cut an episode short
                episode += 1
                offsets[episode] = t
        drawn = [column[:t] for column in steps]
        return Episodes.unchecked(*drawn, offsets[: episode + 1], reachable=self.reachable)
