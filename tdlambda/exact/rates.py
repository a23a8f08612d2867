"""How fast the ODE of TD(λ) forgets: the eigenvalues of A, found without losing small ones."""

from typing import Any

import numpy as np
import scipy

from .._checks import Floats
from ..process import chains
from . import model

_QUICK, _AFFORDABLE = 2e8, 2e9  # for the bisection, in states × bandwidth²


def is_singular(A: Floats) -> bool:
    """Whether A, made from d-orthonormal features and so free of their units, is singular."""
    sizes = np.linalg.svd(A, compute_uv=False)
    return bool((sizes < 1e-13 * sizes.max(initial=1)).any())


def decay_rates(A: Floats, basis: Floats) -> Any:
    """The eigenvalues of the true A, on the span of `basis`, given A for the features Φ @ basis."""
    R = np.linalg.qr(basis).R
    back = np.linalg.inv(R)
    rates = np.linalg.eigvals(back.T @ A @ back)
    rates = rates[np.argsort(np.abs(rates))]
    # Features in very different units leave the small eigenvalues accurate only in the inverse.
    lost = np.count_nonzero(np.abs(rates) < 1e-8 * np.abs(rates).max(initial=0))
    if lost and not is_singular(A):
        inverse = np.linalg.eigvals(R @ np.linalg.solve(A, R.T))
        largest = inverse[np.argsort(-np.abs(inverse))[:lost]]
        return np.concatenate([1 / largest, rates[lost:]])
    return rates


def slowest_table_rate(P: chains.Sparse, d: Floats, gamma: float, lam: float) -> float:
    """The smallest eigenvalue of a table's A, for d > 0, or NaN if the search fails.

    A⁻¹ = (λI + (1 − λ)(I − γP)⁻¹)D⁻¹ has no negative entry, so this is real and at most min d.
    """
    if d.min() == 0:  # a weight too small for floating point
        return 0.0
    order = scipy.sparse.csgraph.reverse_cuthill_mckee(P)
    rows, columns = P[order][:, order].nonzero()
    cost = len(d) * float(np.abs(rows - columns).max(initial=0)) ** 2
    rarity = d.min() / d
    share = _by_iteration(P, rarity, gamma, lam) if cost > _QUICK else np.nan
    if np.isnan(share) and cost <= _AFFORDABLE:
        share = _by_bisection(P, rarity, gamma, lam)
    return float(d.min() * share)


def _by_iteration(P: chains.Sparse, rarity: Floats, gamma: float, lam: float) -> float:
    """A strong current leads the search astray. Then two searches disagree, and this is NaN."""

    def inverse(x: Floats) -> Floats:
        return lam * rarity * x + (1 - lam) * chains.accumulate(gamma * P, rarity * x)

    first = model.spectral_radius(inverse, np.ones(len(rarity)), 1e-4)
    second = model.spectral_radius(inverse, np.random.default_rng(0).random(len(rarity)), 1e-5)
    return 1 / second if abs(first - second) < 2e-4 * second else np.nan


def _by_bisection(P: chains.Sparse, rarity: Floats, gamma: float, lam: float) -> float:
    """Rounding scatters the eigenvalues of a chain with a strong current, but not its pivots.

    They are all positive for (I − qP)D⁻¹(A − μI) just when μ is below the smallest eigenvalue.
    """
    low, high = np.log(1e-16), 0.0
    while high - low > 1e-12:
        middle = (low + high) / 2
        shift = np.exp(middle) * rarity
        matrix = scipy.sparse.diags_array(1 - shift) - P * (gamma * (1 - lam * shift))
        low, high = (middle, high) if _has_positive_pivots(matrix) else (low, middle)
    return float(np.exp(high))


def _has_positive_pivots(matrix: chains.Sparse) -> bool:
    try:
        factors = scipy.sparse.linalg.splu(matrix.tocsc(), diag_pivot_thresh=0)
    except RuntimeError:  # a pivot is exactly 0
        return False
    return bool((factors.U.diagonal() > 0).all())
