"""The named examples of the book. Each is an `MRP`; those with standard features have them here."""

from __future__ import annotations

import numpy as np
import scipy
from numpy.typing import ArrayLike

from . import _checks as checks
from . import features
from ._checks import NOWHERE, Floats, Ints, Seed
from .process.mrp import MRP

__all__ = [
    "baird",
    "baird_features",
    "bertsekas",
    "bertsekas_features",
    "boyan",
    "boyan_features",
    "coin_chain",
    "gridworld",
    "gridworld_moves",
    "long_walk",
    "one_way_chain",
    "random_chain",
    "random_walk",
    "sticky_chain",
]

_MAX_OUTCOMES = 3 * 10**7


def random_walk(
    n_states: int = 5, *, left: float = 0, right: float = 1, gamma: float = 1, max_jump: int = 1
) -> MRP:
    """A walk along a row of states, from the centre until it steps off either end.

    Each move is uniform on 1 to `max_jump` places in either direction. Stepping off pays `left`
    or `right`, and every other reward is 0. The ends are not states, so none is terminal.

    Examples
    --------
    >>> td.problems.random_walk(5).values * 6
    array([1., 2., 3., 4., 5.])
    """
    n, reach = checks.state_count(n_states), checks.count("max_jump", max_jump)
    checks.within_limit("the walk", 2 * n * reach, _MAX_OUTCOMES, "outcomes")
    state = np.repeat(np.arange(n), 2 * reach)
    jumps = np.delete(np.arange(-reach, reach + 1), reach)  # all but 0
    target = state + np.tile(jumps, n)
    off_left, off_right = target < 0, target >= n
    pays = [checks.number("left", left), checks.number("right", right)]
    reward = np.select([off_left, off_right], pays)
    done = off_left | off_right
    probability = np.full(len(state), 0.5 / reach)
    columns = (state, probability, reward, np.where(done, NOWHERE, target), done)
    return MRP.from_outcomes(*columns, n_states=n, gamma=gamma, start=(n - 1) // 2)


def long_walk() -> MRP:
    """Sutton and Barto's walk on 1,000 states, with jumps of up to 100 and outcomes ±1.

    Examples
    --------
    >>> td.problems.long_walk().values[[0, -1]].round(3)
    array([-0.922,  0.922])
    """
    return random_walk(1000, left=-1, right=1, max_jump=100)


def coin_chain(gamma: float = 0.9) -> MRP:
    """Two states, with a fair coin choosing the next. Leaving state 0 pays 1.

    Examples
    --------
    >>> td.problems.coin_chain().values
    array([5.5, 4.5])
    """
    return MRP([[0.5, 0.5], [0.5, 0.5]], [1, 0], gamma)


def sticky_chain(gamma: float = 0.5) -> MRP:
    """Two states that keep the process with probabilities 0.7 and 0.6. Leaving state 0 pays 1.

    Examples
    --------
    >>> td.problems.sticky_chain().distribution * 7
    array([4., 3.])
    """
    return MRP([[0.7, 0.3], [0.4, 0.6]], [1, 0], gamma)


def one_way_chain(gamma: float = 0.9) -> MRP:
    """Two states that both lead to state 1, with no rewards.

    With the feature (1, 2) and the two states weighted equally, TD(0) diverges for γ > 5/6.

    Examples
    --------
    >>> td.problems.one_way_chain().distribution
    array([0., 1.])
    """
    return MRP([[0, 1], [0, 1]], [0, 0], gamma)


def boyan() -> MRP:
    """Boyan's chain: from state 12 down to the terminal state 0, by one or two at a cost of 3.

    The last step, from state 1, costs 2.

    Examples
    --------
    >>> td.problems.boyan().values[[12, 8, 4, 0]]
    array([-24., -16.,  -8.,   0.])
    """
    P = (np.eye(13, k=-1) + np.eye(13, k=-2)) / 2
    P[1, 0] = 1
    return MRP(P, [0, -2] + [-3] * 11, 1, start=12, terminal=[0])


def boyan_features() -> Floats:
    """Four hat features that peak at states 12, 8, 4 and 0, in that order.

    Examples
    --------
    >>> td.problems.boyan_features()[11]
    array([0.75, 0.25, 0.  , 0.  ])
    """
    return features.hat(13, 4)[::-1].copy()


def baird(gamma: float = 0.99) -> MRP:
    """Baird's star: seven states that all lead to the last, with no rewards.

    Its `start` is uniform, which is the weighting under which TD(0) diverges.

    Examples
    --------
    >>> td.problems.baird().distribution
    array([0., 0., 0., 0., 0., 0., 1.])
    """
    return MRP([[0, 0, 0, 0, 0, 0, 1]] * 7, np.zeros(7), gamma)


def baird_features() -> Floats:
    """Baird's eight features for seven states, as Sutton and Barto give them.

    Examples
    --------
    >>> td.problems.baird_features()[[0, 6]]
    array([[2., 0., 0., 0., 0., 0., 0., 1.],
           [0., 0., 0., 0., 0., 0., 1., 2.]])
    """
    return np.column_stack([np.diag([2.0] * 6 + [1.0]), [1.0] * 6 + [2.0]])


def bertsekas(n: int = 50) -> MRP:
    """Bertsekas's countdown from state n to the terminal state 0.

    Every step pays 1 except the first, which pays 1 − n.

    Examples
    --------
    >>> td.problems.bertsekas(4).values
    array([0., 1., 2., 3., 0.])
    """
    n = checks.count("n", n)
    P = scipy.sparse.eye_array(checks.state_count(n + 1), k=-1)
    return MRP(P, np.r_[np.ones(n), 1 - n], 1, start=n, terminal=[0])


def bertsekas_features(n: int = 50) -> Floats:
    """The countdown's one feature: the number of the state.

    Examples
    --------
    >>> td.problems.bertsekas_features(3).T
    array([[0., 1., 2., 3.]])
    """
    n_states = checks.state_count(checks.count("n", n) + 1)
    return np.arange(n_states, dtype=float)[:, None]


def gridworld_moves(size: int = 4) -> Ints:
    """Where up, right, down and left lead from each cell of a square grid, numbered by rows.

    A move into the wall stays put.

    Examples
    --------
    >>> td.problems.gridworld_moves(4)[1].tolist()
    [1, 2, 5, 0]
    """
    size = checks.count("size", size, 2)
    checks.within_limit("the grid", 4 * size**2, _MAX_OUTCOMES, "outcomes")
    row, column = np.divmod(np.arange(size**2)[:, None], size)
    next_row, next_column = row + [-1, 0, 1, 0], column + [0, 1, 0, -1]
    return next_row.clip(0, size - 1) * size + next_column.clip(0, size - 1)


def gridworld(size: int = 4, *, policy: ArrayLike | None = None, gamma: float = 1) -> MRP:
    """A square grid in which every move costs 1 and the first and last cells are terminal.

    `policy` holds one action for each cell, or probabilities of shape (cells, 4), with actions
    as in `gridworld_moves`. By default all four are equally likely.

    Examples
    --------
    >>> td.problems.gridworld().values[:4].round(6)
    array([  0., -14., -20., -22.])
    """
    moves = gridworld_moves(size)
    n = len(moves)
    chances = np.full((n, 4), 0.25) if policy is None else checks.policy(policy, n, 4)
    state, rewards = np.repeat(np.arange(n), 4), np.full(4 * n, -1)
    columns = (state, chances.ravel(), rewards, moves.ravel(), np.zeros(4 * n))
    return MRP.from_outcomes(*columns, n_states=n, gamma=gamma, terminal=[0, n - 1])


def random_chain(
    n_states: int, *, successors: int = 3, gamma: float = 0.9, rng: Seed = None
) -> MRP:
    """An irreducible chain with random moves and a standard normal reward fixed for each move.

    Each state leads to the next one around a ring, and to ``successors - 1`` states drawn at
    random, so two moves can share a next state. Its probabilities are uniform on the simplex.

    Examples
    --------
    >>> td.problems.random_chain(6, rng=0)
    MRP(6 states, gamma=0.9, continuing)
    """
    n, k = checks.state_count(n_states), checks.count("successors", successors)
    checks.within_limit("the chain", n * k, _MAX_OUTCOMES, "outcomes")
    rng = checks.generator(rng)
    states = np.arange(n)
    targets = np.column_stack([(states + 1) % n, rng.integers(n, size=(n, k - 1))])
    probability = rng.dirichlet(np.ones(k), n)
    reward, done = rng.normal(size=n * k), np.zeros(n * k)
    columns = (states.repeat(k), probability.ravel(), reward, targets.ravel(), done)
    return MRP.from_outcomes(*columns, n_states=n, gamma=gamma)
