"""The targets of the forward view: n-step returns and λ-returns."""

from __future__ import annotations

from functools import partial

import numpy as np
from numpy.typing import ArrayLike

from .. import _checks as checks
from .._checks import Bools, Floats, Ints
from .._compiling import compiled
from ..process.episodes import EpisodeLists, Episodes, as_episodes
from .runs import interruptibly


def n_step_returns(episodes: EpisodeLists, values: ArrayLike, *, gamma: float, n: int) -> Floats:
    """For each transition, the next `n` discounted rewards and then the estimate `values`.

    Near the end of an episode there are fewer rewards. If the episode was truncated, the return
    ends with the estimate of its last next state. The result is flat, episode after episode.

    Examples
    --------
    >>> episode = [(0, 0, 1, False), (1, 1, None, True)]
    >>> td.n_step_returns([episode], [0, 2], gamma=0.9, n=1)
    array([1.8, 1. ])
    """
    return _checked(episodes, values, gamma, 1, checks.duration("n", n))


def lambda_returns(
    episodes: EpisodeLists, values: ArrayLike, *, gamma: float, lam: float
) -> Floats:
    """For each transition, the mean of its n-step returns with weights (1 − λ)λⁿ⁻¹.

    The longest return takes all the weight that is left. The result is flat, episode after episode.

    Examples
    --------
    >>> episode = [(0, 0, 1, False), (1, 1, None, True)]
    >>> td.lambda_returns([episode], [0, 2], gamma=0.9, lam=0.5)
    array([1.35, 1.  ])
    """
    return _checked(episodes, values, gamma, checks.fraction("lam", lam), checks.NEVER)


def _checked(episodes: EpisodeLists, values: ArrayLike, gamma: float, lam: float, n: int) -> Floats:
    estimate, gamma = checks.array("values", values, (None,)), checks.fraction("gamma", gamma)
    data = as_episodes(episodes, len(estimate))
    next_values = np.zeros(data.n_steps)
    next_values[~data.dones] = estimate[data.next_states[~data.dones]]
    result = interruptibly(partial(returns, data, next_values, gamma, lam, n), data.n_steps)
    if not np.isfinite(result).all():
        raise ValueError("the returns overflow float64; scale the rewards and values down")
    return result


def returns(
    data: Episodes, next_values: Floats, gamma: float, lam: float, n: int, stop: Bools
) -> Floats:
    """λ-returns cut off after `n` steps. λ = 1 gives n-step returns."""
    return _returns(data.rewards, next_values, data.offsets, gamma, float(lam), n, stop)


@compiled
def _returns(
    R: Floats, v_next: Floats, offsets: Ints, gamma: float, lam: float, n: int, stop: Bools
) -> Floats:
    G = np.empty(len(R))
    for episode in range(len(offsets) - 1):
        end = offsets[episode + 1]
        for t in range(end - 1, offsets[episode] - 1, -1):
            if stop[0]:
                return G
            # Work back from the horizon, or from the next step's return if it has the same one.
            reaches_the_end = t + n >= end
            if reaches_the_end and t + 1 < end:
                last, later = t, G[t + 1]
            else:
                last = min(t + n, end) - 1
                later = v_next[last]
            for j in range(last, t - 1, -1):
                later = R[j] + gamma * ((1 - lam) * v_next[j] + lam * later)
            G[t] = later
    return G
