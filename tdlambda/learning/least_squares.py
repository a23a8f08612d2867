"""LSTD(λ): solve the sampled fixed-point equation instead of stepping towards it."""

from __future__ import annotations

from functools import partial
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from .. import _checks as checks
from .._checks import Bools, Floats
from .._compiling import compiled
from ..process.episodes import EpisodeLists, as_episodes
from .runs import SUBNORMAL, interruptibly


@checks.refusing_overflow()
def lstd(
    episodes: EpisodeLists, *, gamma: float, lam: float, features: ArrayLike, ridge: float = 0
) -> Floats:
    """The weights θ at which the TD(λ) updates of all the episodes sum to zero.

    They solve (A + ridge·I)θ = b, where A = Σ z(φ − γφ′)ᵀ and b = Σ zR over all transitions,
    and z is the accumulating trace. A feature that is 0 in every visited state keeps the
    weight 0, as it would under TD(λ). If the data leave other weights open, that is an error.

    Examples
    --------
    >>> episode = [(0, 0, 1, False), (1, 1, None, True)]
    >>> td.lstd([episode], gamma=0.9, lam=0.5, features=np.eye(2))
    array([0.9, 1. ])
    """
    Phi = checks.feature_matrix(features)
    gamma, lam = checks.fraction("gamma", gamma), checks.fraction("lam", lam)
    ridge, data = checks.number("ridge", ridge, 0), as_episodes(episodes, len(Phi))
    checks.within_limit("lstd", Phi.shape[1], checks.MAX_DENSE_STATES, "features")
    if data.n_steps == 0:
        raise ValueError("episodes holds no transition, so there is no equation to solve")

    # credit[s] is the sum of the traces by which φ(s) is multiplied in A.
    credit, b = np.zeros_like(Phi), np.zeros(Phi.shape[1])
    experience = (data.states, data.rewards, data.next_states, data.dones, data.offsets)
    summing = partial(_sum_traces, experience, Phi, gamma, lam, credit, b)
    interruptibly(summing, data.n_steps, len(b))
    A = credit.T @ Phi + ridge * np.eye(len(b))
    if not (np.isfinite(A).all() and np.isfinite(b).all()):
        raise OverflowError

    # Measure each feature in its own unit, so that units cannot make A look singular.
    visits = np.bincount(data.states, minlength=len(Phi))
    units, used = np.sqrt(visits @ Phi**2 + ridge), Phi[visits > 0].any(axis=0)
    A, b = A[np.ix_(used, used)] / np.outer(units[used], units[used]), b[used] / units[used]
    singular_values = np.linalg.svd(A, compute_uv=False)
    if (rank := np.sum(singular_values > 1e-13 * singular_values.max(initial=1))) < len(A):
        raise ValueError(
            f"the episodes determine only {rank} of {len(A)} weights: the features are dependent "
            "on the states visited, or nearly so, or gamma is 1 and no episode ends; "
            f"give more episodes, fewer features, or a ridge above {ridge:g}"
        )
    weights = np.zeros(Phi.shape[1])
    weights[used] = np.linalg.solve(A, b) / units[used]
    return weights


@compiled
def _sum_traces(
    experience: Any, Phi: Floats, gamma: float, lam: float, credit: Floats, b: Floats, stop: Bools
) -> None:
    """Gathering the traces by state spares A an outer product at each step."""
    states, rewards, next_states, dones, offsets = experience
    z = np.zeros(len(b))
    for episode in range(len(offsets) - 1):
        z[:] = 0.0
        for t in range(offsets[episode], offsets[episode + 1]):
            if stop[0]:
                return
            for j in range(len(z)):
                z[j] = (gamma * lam * z[j] if abs(z[j]) > SUBNORMAL else 0.0) + Phi[states[t], j]
                b[j] += z[j] * rewards[t]
                credit[states[t], j] += z[j]
                if not dones[t]:
                    credit[next_states[t], j] -= gamma * z[j]
