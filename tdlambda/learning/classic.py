"""The classic exercise, with its own contract, on the same loop as `learn`."""

from __future__ import annotations

import math

import numpy as np
from numpy.typing import ArrayLike

from .. import _checks as checks
from ..process.episodes import EpisodeLists, as_episodes
from .runs import SUBNORMAL, Estimate
from .td_lambda import TDLambda


def td_lambda_convergence(
    episodes: EpisodeLists,
    n_states: int,
    gamma: float,
    lam: float,
    alpha: float,
    true_values: ArrayLike,
    tolerance: float,
) -> tuple[list[float], list[float], int]:
    """Run online TD(λ) with accumulating traces from zero, and track its error.

    Each episode is a list of ``(state, reward, next_state, done)``. The trace starts at zero in
    each episode, and only there. When ``done`` is true, ``next_state`` is not read.

    Returns
    -------
    v_final : list of float
        The final estimates, rounded to 4 decimals.
    rmse_history : list of float
        The RMSE over all `n_states` states after each episode, rounded to 4 decimals.
    convergence_episode : int
        The index, from 0, of the first episode whose unrounded RMSE is strictly below
        `tolerance`, or −1 if there is none. Learning goes on to the last episode either way.

    Examples
    --------
    >>> episode = [(0, 0, 1, False), (1, 1, 1, True)]
    >>> td.td_lambda_convergence([episode] * 3, 2, 0.9, 0.8, 0.5, [0.9, 1], 0.2)
    ([0.72, 0.875], [0.5204, 0.2844, 0.155], 2)
    """
    if true_values is None:
        raise TypeError("true_values must hold a value for each state, got None")
    n_states = checks.state_count(n_states)
    estimate = Estimate(n_states, None, 0, true_values, np.ones(n_states))
    if tolerance != math.inf:
        checks.number("tolerance", tolerance, 0)
    learner = TDLambda(estimate, gamma, [lam], [alpha])
    # Keeping even tiny traces makes every digit that of a plain loop, however large δ grows.
    learner.negligible = SUBNORMAL
    run = learner.run_once(as_episodes(episodes, n_states, early_done=True))
    errors = np.asarray(run.rmse).tolist()
    reached = next((i for i, error in enumerate(errors) if error < tolerance), -1)
    return [round(v, 4) for v in run.values.tolist()], [round(e, 4) for e in errors], reached
