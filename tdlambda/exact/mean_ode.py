"""The mean update of TD(λ), h(θ) = b − Aθ: its ODE and its equilibrium."""

from __future__ import annotations

from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
import scipy
from numpy.typing import ArrayLike

from .. import _checks as checks
from .._checks import Bools, Floats
from ..process.chains import accumulate
from ..process.mrp import MRP
from . import model
from .rates import is_singular


@dataclass(frozen=True, eq=False, repr=False)
class Drift:
    """The function h(θ) = b − Aθ, with attributes `A` and `b`. Call it on (..., k) arrays.

    Examples
    --------
    >>> h = td.exact.drift(td.problems.coin_chain(), lam=0)
    >>> h([0, 0])
    array([0.5, 0. ])
    >>> h.eigenvalues
    array([-0.05, -0.5 ])
    >>> h.flow([0, 0], [0, 10, 1000]).round(3)
    array([[0.   , 0.   ],
           [2.464, 1.471],
           [5.5  , 4.5  ]])
    """

    A: Floats
    b: Floats

    def __repr__(self) -> str:
        return f"Drift(h(θ) = b − Aθ, {len(self.b):,} weights)"

    def __call__(self, theta: ArrayLike) -> Floats:
        theta = checks.floats("theta", theta)  # may hold inf, from a run that has diverged
        if theta.shape[-1:] != self.b.shape:
            raise ValueError(f"theta must have shape (..., {len(self.b)}), got {theta.shape}")
        with np.errstate(all="ignore"):
            return self.b - theta @ self.A.T

    @cached_property
    def eigenvalues(self) -> Any:
        """The eigenvalues of −A, the Jacobian of h, with the largest real part first.

        Negative real parts mean stable. A weight that is never updated contributes a 0.
        """
        return checks.read_only(np.sort(np.linalg.eigvals(-self.A))[::-1] + 0.0)

    def flow(self, theta0: ArrayLike, times: ArrayLike) -> Floats:
        """The exact solution of θ′ = h(θ) from `theta0` at time 0, even if A is singular.

        The shape is (time, k), or (..., time, k) for many starts; one time has no time axis.
        """
        k = len(self.b)
        start, times = model.vectors("theta0", theta0, k), checks.array("times", times)
        checks.within_limit("the flow", start.size * times.size, checks.MAX_NUMBERS, "numbers")
        checks.within_limit("the flow", times.size * k**2, model.MAX_ENTRIES, "matrix entries")
        # With a last coordinate that stays at 1 the ODE is linear, so needs no inverse of A.
        generator = np.block([[-self.A, self.b[:, None]], [np.zeros(k + 1)]])
        path = np.empty((*start.shape[:-1], times.size, k))
        with np.errstate(all="ignore"):
            for i, time in enumerate(times.flat):
                move = scipy.linalg.expm(time * generator)
                path[..., i, :] = start @ move[:k, :k].T + move[:k, k]
        return model.overflowed(path).reshape(*start.shape[:-1], *times.shape, k)


@checks.refusing_overflow()
def drift(
    mrp: MRP,
    *,
    lam: float,
    features: ArrayLike | None = None,
    weighting: ArrayLike | None = None,
    per_episode: bool = False,
    trace: str = "accumulating",
) -> Drift:
    """The mean update b − Aθ, with A = ΦᵀD(I − qP)⁻¹(I − γP)Φ and b = ΦᵀD(I − qP)⁻¹r.

    Parameters
    ----------
    features : (n_states, k) array, optional
        By default a table, for which h(x) = D(T^λx − x).
    weighting : (n_states,) array, optional
        The distribution of the states that are updated towards their λ-returns. At λ = 0 this
        is TD(0) on i.i.d. transitions. By default, the chain's own distribution.
    per_episode : bool
        Weight by expected visits, which gives the mean update of a whole episode, as offline
        TD makes it. By default the drift is that of one step.
    trace : {"accumulating", "replacing", "true_online"}
        Replacing traces have an A and a b of their own. True online TD(λ) differs from
        accumulating traces only at second order in the step, so it has their drift.

    Examples
    --------
    >>> chain = td.problems.one_way_chain()
    >>> td.exact.drift(chain, lam=0, features=[[1], [2]], weighting=[0.5, 0.5]).A
    array([[-0.2]])
    """
    if per_episode and weighting is not None:
        raise ValueError("per_episode weights states by their visits, so it takes no weighting")
    d, _ = model.weights(mrp, weighting)
    d = mrp.visits if per_episode else d
    Phi, lam = model.feature_rows(mrp, features), checks.fraction("lam", lam)
    model.check_trace(trace, Phi)
    if trace == "replacing" and features is None:
        return drift_of(mrp, lam, Phi, replacing_weights(mrp, lam, d))
    return drift_of(mrp, lam, Phi, d, trace)


def mean_traces(
    mrp: MRP, lam: float, Phi: Floats, d: Floats, trace: str = "accumulating"
) -> Floats:
    """Row s is E[z; S = s], the mean of the trace over the steps spent in s."""
    fading = model.discounted(mrp, mrp.gamma * lam, d > 0).T
    if trace != "replacing":
        return accumulate(fading, d[:, None] * Phi)
    # Where a feature is 1, its trace forgets the past.
    columns = [accumulate(model.diagonal(1 - phi) @ fading, d * phi) for phi in Phi.T]
    return np.column_stack(columns)


def replacing_weights(mrp: MRP, lam: float, d: Floats) -> Floats:
    """The weighting under which a table's accumulating traces have the mean of replacing ones.

    An accumulating trace counts a visit again at each return, [(I − qP)⁻¹](s, s) times in all.
    """
    fading = model.discounted(mrp, mrp.gamma * lam, d > 0).toarray()
    return d / np.linalg.inv(np.eye(mrp.n_states) - fading).diagonal()


def drift_of(mrp: MRP, lam: float, Phi: Floats, d: Floats, trace: str = "accumulating") -> Drift:
    """`drift`, for arguments that have been checked."""
    traces = mean_traces(mrp, lam, Phi, d, trace).T
    A, b = traces @ model.td_rows(mrp, Phi), traces @ mrp.r
    return Drift(checks.read_only(A), checks.read_only(b))


@checks.refusing_overflow()
def fixed_point(
    mrp: MRP, *, lam: float, features: ArrayLike | None = None, weighting: ArrayLike | None = None
) -> Floats:
    """The weights at which the mean drift vanishes: Φθ = ΠT^λΦθ. Arguments are as in `drift`.

    With dependent features or states of weight 0 there are many, and this is the one that
    updates can reach from θ = 0. Whether they do reach it is a question for `diagnose`.

    Examples
    --------
    >>> chain = td.problems.coin_chain()
    >>> td.exact.fixed_point(chain, lam=0.5, features=[[1], [2]]).round(6)
    array([1.689655])
    >>> td.exact.fixed_point(chain, lam=0, weighting=[1, 0]).round(4)
    array([1.8182, 0.    ])
    """
    (d, updated), lam = model.weights(mrp, weighting), checks.fraction("lam", lam)
    if features is None:
        return _tabular_fixed_point(mrp, lam, updated)
    Phi = model.feature_rows(mrp, features)
    basis = model.learnable_basis(Phi, d)
    h = drift_of(mrp, lam, Phi @ basis, d)
    if is_singular(h.A):
        raise ValueError(
            f"the drift has no single fixed point: at gamma = {mrp.gamma:g} and lam = {lam:g}, "
            "these features and this weighting make A singular"
        )
    return basis @ np.linalg.solve(h.A, h.b)


def _tabular_fixed_point(mrp: MRP, lam: float, updated: Bools) -> Floats:
    # A state that is never updated stays at 0, so only the share λ of a return passes through it.
    passes = model.diagonal(np.where(updated, 1.0, lam))
    returns = accumulate(model.discounted(mrp, mrp.gamma, updated) @ passes, mrp.r)
    return np.where(updated, returns, 0.0)
