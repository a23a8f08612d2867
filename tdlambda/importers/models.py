"""The Markov reward process that a policy makes of a decision process held in arrays."""

from __future__ import annotations

from collections.abc import Iterable
from typing import Any

import numpy as np
import scipy
from numpy.typing import ArrayLike

from .. import _checks as checks
from .._checks import Bools, Floats, Ints
from ..process.mrp import MRP


def from_mdp(
    P: Any,
    R: Any,
    policy: ArrayLike,
    gamma: float,
    *,
    action_axis: int | None = None,
    pairs: tuple[ArrayLike, ArrayLike] | None = None,
    start: ArrayLike | None = None,
    terminal: Iterable[int] = (),
) -> MRP:
    """The process that follows `policy`. Actions stay separate outcomes, so variances are right.

    Parameters
    ----------
    P : three-dimensional array, or list of dense or sparse matrices
        Transition probabilities. Only rows that the policy uses are read.
    R : (S,) or (S, A) array, or the same shape as `P`
        Rewards by state, by state and action, or by transition. −inf forbids an action.
    policy : (S,) actions or (S, A) probabilities
    gamma, start, terminal
        As in `MRP`.
    action_axis : {0, 1}
        0 if `P` is (A, S, S), as in pymdptoolbox; 1 if it is (S, A, S), as in QuantEcon.
    pairs : (states, actions)
        In place of `action_axis`, QuantEcon's ``(s_indices, a_indices)``. Then `P` is a dense or
        sparse matrix with one row for each pair, and `R` has one reward for each.

    Examples
    --------
    >>> stay, swap = [[1, 0], [0, 1]], [[0, 1], [1, 0]]
    >>> td.from_mdp([stay, swap], [[0, 0], [1, 0]], [1, 0], 0.9, action_axis=0).values
    array([ 9., 10.])
    """
    if (pairs is None) != (action_axis in (0, 1)):
        raise ValueError(
            "give action_axis=0 if P is (A, S, S), action_axis=1 if it is (S, A, S), "
            f"or else pairs if it has a row for each pair; got action_axis={action_axis!r}"
        )
    moves, shape = _stacked("P", P)
    n_states = checks.state_count(shape[-1])
    state, action = _pairs(shape, action_axis, pairs)
    n_actions = int(action.max()) + 1
    terminal = checks.listed("terminal", terminal, checks.MAX_STATES)
    chances = checks.policy(policy, n_states, n_actions)
    chances[checks.indices("terminal", terminal, n_states)] = 0
    unlisted = chances.copy()
    unlisted[state, action] = 0
    checks.every("policy", unlisted, unlisted == 0, "0, since that pair is not in pairs")

    entries = moves.tocoo()
    taken = (chances[state, action][entries.row] > 0) & (entries.data != 0)
    row, next_state, probability = entries.row[taken], entries.col[taken], entries.data[taken]
    rewards, given = _stacked("R", R)
    vector = (n_states if pairs is None else len(state),)
    if given == shape:
        reward = rewards[row, next_state] if len(row) else np.zeros(0)
    elif given == (n_states, n_actions):
        reward = rewards.toarray()[state[row], action[row]]
    elif given == vector:
        reward = rewards.toarray()[0, state[row] if pairs is None else row]
    else:
        shapes = f"{vector}, {(n_states, n_actions)} or {shape}"
        raise ValueError(f"R must have shape {shapes}, got {given}")
    table = (state[row], action[row], probability, reward, next_state, np.zeros(len(row), bool))
    return follow(chances, table, gamma=gamma, start=start, terminal=terminal)


def follow(chances: Floats, table: tuple[Any, ...], **options: Any) -> MRP:
    """The process that takes actions with these `chances`, given the outcomes of each action."""
    state, action, probability, reward, next_state, done = table
    pair = np.ravel_multi_index((state, action), chances.shape)

    def require(what: str, values: Any, valid: Bools, rule: str, pairs: Ints) -> None:
        if (bad := ~valid & (chances.ravel()[pairs] > 0)).any():
            s, a = np.unravel_index(pairs[bad][0], chances.shape)
            where = f"state {s} and action {a}"
            raise ValueError(f"{what} for {where} is {values[bad][0]:.9g}, but must be {rule}")

    require("R", reward, np.isfinite(reward), "finite if the policy takes it", pair)
    require("an entry of P", probability, probability >= 0, "at least 0", pair)
    totals = np.bincount(pair, probability, chances.size)
    proper = checks.sums_to_one(totals, np.bincount(pair, minlength=chances.size))
    require("the sum of P", totals, proper, "1", np.arange(chances.size))
    outcomes = (state, probability * chances[state, action], reward, next_state, done)
    return MRP.from_outcomes(*outcomes, n_states=len(chances), **options)


def _stacked(name: str, value: Any) -> tuple[Any, tuple[int, ...]]:
    """An array or a list of matrices as one sparse matrix of all its rows, and its true shape."""
    sparse = scipy.sparse
    if isinstance(value, np.ndarray) and value.dtype == object:
        value = list(value)
    if isinstance(value, list | tuple) and any(map(sparse.issparse, value)):
        blocks, shapes = zip(*(_stacked(name, block) for block in value))
        if len(set(shapes)) > 1:
            raise ValueError(f"{name} must hold matrices of one shape, got {shapes!r:.80}")
        return sparse.vstack(blocks, format="csr"), (len(blocks), *shapes[0])
    rows = value if sparse.issparse(value) else checks.floats(name, value)
    if rows.dtype.kind not in "biuf" or min(rows.shape, default=0) == 0:
        got = f"{rows.dtype} of shape {rows.shape}"
        raise ValueError(f"{name} must be a rectangular array of real numbers, got {got}")
    checks.within_limit(name, rows.shape[0], checks.MAX_NUMBERS, "rows")
    return sparse.csr_array(rows.reshape(-1, rows.shape[-1]), dtype=float), rows.shape


def _pairs(shape: tuple[int, ...], action_axis: int | None, pairs: Any) -> tuple[Ints, Ints]:
    """The state and the action of each row of P."""
    if pairs is None:
        layout, state_axis = ("(S, A, S)", 0) if action_axis == 1 else ("(A, S, S)", 1)
        if len(shape) != 3 or shape[state_axis] != shape[2]:
            raise ValueError(f"with action_axis={action_axis}, P must be {layout}, got {shape}")
        along_axis = np.indices(shape[:2]).reshape(2, -1)
        return along_axis[state_axis], along_axis[1 - state_axis]
    if len(shape) != 2:
        raise ValueError(f"with pairs, P must have shape (pairs, S), got {shape}")
    listed = checks.array("pairs", pairs, (2, shape[0]))
    if np.unique(listed, axis=1).shape != listed.shape:
        raise ValueError("pairs lists the same state and action twice")
    state = checks.indices("pairs[0]", listed[0], shape[1])
    return state, checks.indices("pairs[1]", listed[1], checks.MAX_NUMBERS)
