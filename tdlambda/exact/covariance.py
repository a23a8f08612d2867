"""The noise Γ of online TD(λ), and the covariance and the bias that it leaves."""

from __future__ import annotations

import numpy as np
import scipy
from numpy.typing import ArrayLike

from .. import _checks as checks
from .._checks import Bools, Floats
from ..process.chains import Sparse, accumulate
from ..process.mrp import MRP
from . import model
from .mean_ode import drift_of, fixed_point, mean_traces
from .rates import decay_rates


@checks.refusing_overflow()
def noise_covariance(
    mrp: MRP, *, lam: float, features: ArrayLike | None = None, weighting: ArrayLike | None = None
) -> Floats:
    """Γ = lim Cov(z₁δ₁ + … + zₙδₙ)/n at the fixed point: the sum of all autocovariances.

    The steps follow one trajectory, which starts afresh whenever an episode ends, and traces
    accumulate. With a `weighting` they are i.i.d. transitions, and `lam` must be 0.

    Examples
    --------
    >>> td.exact.noise_covariance(td.problems.coin_chain(), lam=0).round(5)
    array([[0.10125, 0.     ],
           [0.     , 0.10125]])
    """
    (d, updated), lam = model.weights(mrp, weighting), checks.fraction("lam", lam)
    if weighting is not None and lam > 0:
        raise ValueError(
            f"lam must be 0 with a weighting, got {lam:g}: no trace links independent transitions"
        )
    Phi, q = model.feature_rows(mrp, features), mrp.gamma * lam
    theta = fixed_point(mrp, lam=lam, features=features, weighting=weighting)
    delta = model.td_errors(mrp, Phi @ theta)
    # The first two moments of U = δ₀ + qδ₁ + q²δ₂ + …, from each state.
    u = model.sum_ahead(mrp, q, updated, model.by_state(mrp, delta))
    first_step = model.by_state(mrp, delta * (delta + 2 * q * model.onward(mrp, u)))
    w = model.sum_ahead(mrp, q * q, updated, first_step)

    traces = mean_traces(mrp, lam, Phi, d)
    half = (traces - d[:, None] * Phi / 2).T @ (w[:, None] * Phi)
    if weighting is None and features is not None:  # in a table u = 0, and so is this term
        going_on = _until_renewal(mrp, d, updated)
        later = accumulate(going_on @ mrp.sparse_P, going_on @ (u[:, None] * Phi))
        half += traces.T @ (model.by_move(mrp, delta) @ later)
    return half + half.T


@checks.refusing_overflow()
def asymptotic_covariance(
    mrp: MRP,
    *,
    lam: float,
    gain: float,
    features: ArrayLike | None = None,
    weighting: ArrayLike | None = None,
) -> Floats:
    """Σ = lim n Cov(θₙ) for steps gain/n. It solves (gA − I/2)Σ + Σ(gA − I/2)ᵀ = g²Γ.

    n counts transitions, drawn as in `noise_covariance`. The gain must be above the critical
    one, 1/(2 × the smallest real part of an eigenvalue of A).

    Examples
    --------
    >>> Sigma = td.exact.asymptotic_covariance(td.problems.sticky_chain(), lam=0.5, gain=6)
    >>> print(f"{Sigma.trace():.4f}")
    1.2191
    """
    gain = checks.number("gain", gain, 0)
    basis, A, rate = _linearised(mrp, lam, features, weighting)
    noise = _noise_along(basis, mrp, lam, features, weighting)
    if gain * rate <= 0.5 * (1 + 1e-12):
        raise ValueError(
            f"gain must be above the critical gain {0.5 / rate:.6g}, got {gain:g}: "
            "otherwise the squared error falls more slowly than 1/n"
        )
    frame, R = np.linalg.qr(basis)  # the equation's I needs orthonormal axes for the weights
    inverse = np.linalg.inv(R)
    A, noise = inverse.T @ A @ inverse, inverse.T @ noise @ inverse
    if np.linalg.norm(A) > 1e12 * rate:
        raise ValueError(
            "the slowest rate is lost to rounding beside the fastest; "
            "use features of similar size, far from dependent, and no state that is very rare"
        )
    Sigma = scipy.linalg.solve_continuous_lyapunov(gain * A - np.eye(len(A)) / 2, gain**2 * noise)
    return frame @ ((Sigma + Sigma.T) / 2) @ frame.T


@checks.refusing_overflow()
def averaged_covariance(
    mrp: MRP, *, lam: float, features: ArrayLike | None = None, weighting: ArrayLike | None = None
) -> Floats:
    """A⁻¹ΓA⁻ᵀ = lim n Cov(θ̄ₙ) for the Polyak-Ruppert average, which no gain can beat.

    Examples
    --------
    >>> print(f"{td.exact.averaged_covariance(td.problems.sticky_chain(), lam=0.5).trace():.4f}")
    0.8641
    """
    basis, A, _ = _linearised(mrp, lam, features, weighting)
    inverse = basis @ np.linalg.inv(A)
    return inverse @ _noise_along(basis, mrp, lam, features, weighting) @ inverse.T


@checks.refusing_overflow()
def step_bias(mrp: MRP, *, lam: float, features: ArrayLike | None = None) -> Floats:
    """A⁻¹c in Eθ − θ* = αA⁻¹c + O(α²): the bias that a constant step α leaves in online TD(λ).

    Traces accumulate, and θ is read after a fixed, large number of steps, not at an episode's
    end. An update ζ₀ = z₀δ₀ is correlated with later matrices Aₜ, and c = −Σ E[Aₜζ₀] over t ≥ 1.
    If the chain is periodic, as when all episodes are equally long, Eθ is a mean over one period.

    Examples
    --------
    >>> td.exact.step_bias(td.problems.random_walk(5), lam=0)[:2].round(4)
    array([-0.2037, -0.1481])
    """
    basis, A, _ = _linearised(mrp, lam, features, None)
    (d, updated), Phi = model.weights(mrp, None), model.feature_rows(mrp, features)
    q, traces = mrp.gamma * lam, mean_traces(mrp, lam, Phi, d)
    delta = model.td_errors(mrp, Phi @ fixed_point(mrp, lam=lam, features=features))
    moves = model.by_move(mrp, delta)
    # Σ Aₜ has the mean qz₀U(S₁)ᵀ + Σ φ(Sₜ)U(Sₜ)ᵀ: the old trace, and what later states add to it.
    U = model.sum_ahead(mrp, q, updated, model.td_rows(mrp, Phi))
    ahead = model.sum_ahead(mrp, q * q, updated, moves @ U)
    inherited = traces - d[:, None] * Phi
    old = np.vecdot(Phi, ahead) @ traces + np.vecdot(inherited, ahead) @ Phi
    going_on = _until_renewal(mrp, d, updated) @ mrp.sparse_P
    carried = accumulate(going_on.T, moves.T @ traces)  # row s is Σ E[ζ₀; Sₜ = s]
    carried -= np.outer(d, carried.sum(axis=0))  # since Eζ₀ = 0
    c = -(q * old + np.vecdot(U, carried) @ Phi)
    return basis @ np.linalg.solve(A, basis.T @ c)


def _until_renewal(mrp: MRP, d: Floats, updated: Bools) -> Sparse:
    """Stops a sum where the chain starts afresh: at an episode's end, or at its likeliest state.

    A sum of terms of mean 0, stopped there, solves Poisson's equation.
    """
    return model.diagonal(updated & (mrp.episodic | (np.arange(mrp.n_states) != d.argmax())))


def _noise_along(
    basis: Floats, mrp: MRP, lam: float, features: ArrayLike | None, weighting: ArrayLike | None
) -> Floats:
    """Γ for the features Φ @ basis. Formed from a nearly dependent Φ, it would lose every digit."""
    if features is None or basis.size == 0:
        noise = noise_covariance(mrp, lam=lam, features=features, weighting=weighting)
        return basis.T @ noise @ basis
    orthonormal = model.feature_rows(mrp, features) @ basis
    return noise_covariance(mrp, lam=lam, features=orthonormal, weighting=weighting)


def _linearised(
    mrp: MRP, lam: float, features: ArrayLike | None, weighting: ArrayLike | None
) -> tuple[Floats, Floats, float]:
    """A basis of the weights that move, A for the features Φ @ basis, and the slowest rate."""
    (d, _), Phi = model.weights(mrp, weighting), model.feature_rows(mrp, features)
    basis = Phi[:, d > 0] / np.sqrt(d[d > 0]) if features is None else model.learnable_basis(Phi, d)
    A = drift_of(mrp, checks.fraction("lam", lam), Phi @ basis, d).A
    rate = float(decay_rates(A, basis).real.min(initial=np.inf))
    if rate <= 0:
        raise ValueError(
            f"the drift is not stable (A has an eigenvalue of real part {rate:.3g}), "
            "so the weights have no limit to vary about"
        )
    return basis, A, rate
