"""The weighted norm, the projection onto the features, and how far TD can land from it."""

from __future__ import annotations

from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from .._checks import Floats
from ..process.chains import accumulate
from ..process.mrp import MRP, require_mrp
from . import model
from .mean_ode import fixed_point
from .targets import modulus


def norm(mrp: MRP, x: ArrayLike, weighting: ArrayLike | None = None) -> Any:
    """‖x‖_d = √(Σ d(s) x(s)²), of one vector or along the last axis of many.

    Examples
    --------
    >>> td.exact.norm(td.problems.coin_chain(), [[1, 7], [3, 3]])
    array([5., 3.])
    """
    d, _ = model.weights(mrp, weighting)
    return np.hypot.reduce(np.sqrt(d) * model.vectors("x", x, mrp.n_states), axis=-1, initial=0)


def projection(mrp: MRP, features: ArrayLike, *, weighting: ArrayLike | None = None) -> Floats:
    """The matrix Π = Φ(ΦᵀDΦ)⁺ΦᵀD, which sends a vector to the nearest Φθ in ‖·‖_d.

    A terminal state's row of Φ counts as 0.

    Examples
    --------
    >>> td.exact.projection(td.problems.coin_chain(), [[1], [2]])
    array([[0.2, 0.4],
           [0.4, 0.8]])
    """
    d, _ = model.weights(mrp, weighting)
    model.require_dense("the projection", mrp.n_states)
    Phi = model.feature_rows(mrp, features)
    orthonormal = Phi @ model.learnable_basis(Phi, d)
    return orthonormal @ (orthonormal.T * d)


def best_fit(mrp: MRP, features: ArrayLike, *, weighting: ArrayLike | None = None) -> Floats:
    """The weights θ of ΠV, which minimise ‖Φθ − V‖_d. If several do, the shortest.

    Examples
    --------
    >>> td.exact.best_fit(td.problems.coin_chain(), [[1], [2]])
    array([2.9])
    """
    return fixed_point(mrp, lam=1, features=features, weighting=weighting)  # T¹v = V for every v


def error_bound(mrp: MRP, *, lam: float) -> float:
    """The factor 1/√(1 − κ²) in ‖Φθ − V‖_d ≤ factor × ‖ΠV − V‖_d, for on-policy TD(λ)'s limit.

    It holds for any features. At γ = 1, where `modulus` is 1 and says nothing, κ is the true
    modulus of T^λ in ‖·‖_d on this chain. If that is 1 too there is no bound, and this gives inf.

    Examples
    --------
    >>> round(td.exact.error_bound(td.problems.coin_chain(), lam=0.5), 4)
    1.7393
    >>> round(td.exact.error_bound(td.problems.random_walk(5), lam=0), 4)
    2.8284
    """
    require_mrp(mrp)
    kappa = modulus(mrp.gamma, lam)
    if mrp.gamma == 1:
        model.require_dense("the error bound at gamma = 1", int(mrp.reachable.sum()))
        d, _ = model.weights(mrp, None)
        root, seen = np.sqrt(d[d > 0]), d > 0
        P = model.discounted(mrp, 1, mrp.reachable)[seen][:, seen]
        linear_part = (1 - lam) * accumulate(lam * P, P.toarray())
        kappa = float(np.linalg.norm(root[:, None] * linear_part / root, 2))
        if kappa > 1 - 1e-12:
            return np.inf
    return float(1 / np.sqrt(1 - kappa**2))
