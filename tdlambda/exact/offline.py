"""The mean and covariance of offline TD(λ)'s weights.

An episode moves e = θ − centre by αΔ, where Δ is affine in e and has mean b − Ae. Since e is
independent of the next episode, m = E e and S = E eeᵀ obey a closed recursion.
"""

from __future__ import annotations

from functools import cached_property

import numpy as np
import scipy

from .. import _checks as checks
from .._checks import Bools, Floats
from ..process.mrp import MRP
from . import model
from .trace_moments import REMEDY, ErrorMeasure, Moves, TraceMoments

_BATCH_ENTRIES = 2**14  # step sizes run side by side while their covariances fit in the cache


def moments(measure: ErrorMeasure, lam: float, trace: str, steps: Floats) -> tuple[Floats, Floats]:
    """The mean weights and the variance after each episode, for each row of `steps`."""
    mrp, k = measure.mrp, len(measure.initial)
    update: TableUpdate | LinearUpdate
    if measure.features is None and trace == "accumulating":
        update = TableUpdate(mrp, lam, mrp.reachable)
    else:
        update = LinearUpdate(Moves(mrp, lam, trace, measure.Phi))
    means, variances = np.empty((*steps.shape, k)), np.empty(steps.shape)
    batch = max(1, _BATCH_ENTRIES // k**2)
    for first in range(0, len(steps), batch):
        rows = slice(first, first + batch)
        m = np.tile(measure.initial - update.centre, (len(steps[rows]), 1))
        C = np.zeros((len(m), k, k))  # S − mmᵀ, which keeps a small variance beside a large bias
        for t in range(steps.shape[1]):
            alpha = steps[rows, t, None, None]
            push, shrink = update.b - m @ update.A.T, update.A @ C  # EΔ, and −Cov(Δ, e)
            spread = update.square(C + _outer(m), m) - _outer(push)  # Cov Δ
            C += alpha * (alpha * spread - (shrink + shrink.mT))
            m += alpha[:, 0] * push
            means[rows, t], variances[rows, t] = m, measure.variance(C)
    return means + update.centre, variances


class LinearUpdate:
    """Any features and either trace: Δ = Σ δz, and E ΔΔᵀ is tabulated once as a map of S.

    A TD error is ``w @ (e, 1)``, so each mean below has a last axis of k + 1 coefficients.
    """

    def __init__(self, moves: Moves) -> None:
        n, k, P = moves.n, moves.k, moves.P
        size = k**4 + k**2 * n * (n if moves.trace == "replacing" else 1)
        checks.within_limit("these curves", size, 10**8, "numbers", REMEDY)
        self.centre = np.linalg.lstsq(moves.Phi, moves.values)[0].astype(float)
        w, trace = moves.w_about(self.centre), TraceMoments(moves, 2)
        sums = trace.of_trace()[trace.monomials.products(k + 1, k + 1)]
        z, zz = sums[0, 1:], sums[1:, 1:]  # summed over the visits to each state
        leaving = scipy.sparse.csr_array((moves.probability, (moves.state, np.arange(len(w)))))
        arriving = scipy.sparse.eye_array(n + 1, n, format="csr")[moves.next_state]
        delta = leaving @ w  # the mean TD error in each state
        self.A, self.b = -z @ delta[:, :k], z @ delta[:, k]
        # credit[s, i] is the sum of the TD errors from s on, as entry i of the trace fades.
        credit = np.stack([np.linalg.solve(np.eye(n) - P * c, delta) for c in moves.decay.T], 1)
        # On arriving in s, the rest of Δ[i] has the mean z[i] carried[s, i] + fresh[s, i].
        carried = (moves.decay[..., None] * credit).reshape(n, -1)
        fresh = np.linalg.solve(np.eye(n) - P, (moves.Phi[..., None] * credit).reshape(n, -1))
        # Pair each δz with the rest of Δ, and with half of itself.
        self.half = np.empty((k + 1, k + 1, k, k))
        for c, column in enumerate(w.T):
            weighted = leaving * column
            with_fresh = (weighted @ arriving @ fresh).reshape(n, k, -1)
            with_carried = (weighted @ arriving @ carried).reshape(n, k, -1)
            with_itself = (weighted @ w)[:, None] / 2
            self.half[c] = np.einsum("jis,sib->bji", zz, with_carried + with_itself, optimize=True)
            self.half[c] += np.einsum("js,sib->bji", z, with_fresh, optimize=True)

    def square(self, S: Floats, m: Floats) -> Floats:
        """E ΔΔᵀ, for stacks of moments."""
        column, one = m[:, :, None], np.ones((len(m), 1, 1))
        W = np.block([[S, column], [column.mT, one]])  # the second moment of (e, 1)
        half = np.tensordot(W, self.half, 2)
        return half + half.mT


class TableUpdate:
    """Accumulating traces on `states`: Δ(s) sums U = δ₀ + qδ₁ + … over the visits to s."""

    def __init__(self, mrp: MRP, lam: float, states: Bools) -> None:
        self.mrp, self.states, self.q = mrp, states, mrp.gamma * lam
        self.P = P = mrp.sparse_P[states][:, states].toarray()
        self.d, I = mrp.visits[states], np.eye(len(P))
        # Later visits, counted in full and with the discounts q and q².
        self.N, N_q, self.N_qq = (np.linalg.inv(I - c * P) for c in (1, self.q, self.q**2))
        self.L = N_q @ (I - mrp.gamma * P)  # E[U | s, e] = −Le
        self.A, self.b = self.d[:, None] * self.L, np.zeros(len(P))
        self.PN, self.DN_q = P @ self.N, self.d[:, None] * N_q
        self.pairs = self.DN_q - np.diag(self.d) / 2  # a visit paired with itself counts once

    @property
    def centre(self) -> Floats:
        """The true values."""
        return self.mrp.values[self.states]

    @cached_property
    def _noise(self) -> tuple[Floats, Floats, Floats]:
        """For the TD error at V: E[δ² | s], G = P ∘ E[δ | s, s′], and GN."""
        delta = model.td_errors(self.mrp, self.mrp.values)
        G = model.by_move(self.mrp, delta)[self.states][:, self.states].toarray()
        return model.by_state(self.mrp, delta**2)[self.states], G, G @ self.N

    def square(self, S: Floats, m: Floats | None = None) -> Floats:
        """E ΔΔᵀ, for stacks of moments. Without m, only the part that is linear in S."""
        gamma, q, P = self.mrp.gamma, self.q, self.P
        eU = S @ -self.L.T  # E[e(s) E[U | s′, e]]
        ee_own, eU_own = S.diagonal(0, -2, -1), eU.diagonal(0, -2, -1)
        # E[δ² + 2qδU′ | s]. The part of δ that e causes is γe(s′) − e(s).
        from_next = (gamma**2 * ee_own + 2 * q * gamma * eU_own) @ P.T
        first_step = ee_own + from_next - 2 * np.vecdot(P, gamma * S + q * eU)
        later = (gamma * P) @ (self.N * eU) - self.PN * eU  # E[δ × ΣU over later visits to s′ | s]
        if m is not None:
            variance, G, GN = self._noise
            mean_U = m @ -self.L.T
            first_step += variance + 2 * (gamma * m + q * mean_U) @ G.T
            later += GN * mean_U[..., None, :]
        U_squared = first_step @ self.N_qq.T
        half = self.DN_q @ later + self.pairs * U_squared[..., None, :]
        return half + half.mT

    @cached_property
    def _schur(self) -> tuple[Floats, Floats]:
        if self.d.min() < 1e-12 * self.d.max():
            raise ValueError(
                f"state {np.flatnonzero(self.states)[self.d.argmin()]} is visited only "
                f"{self.d.min():.2g} times an episode, so its long run is lost to rounding; "
                "follow error_curves instead"
            )
        return scipy.linalg.schur(self.A)

    def _settle(self, source: Floats) -> Floats:
        """The solution of AS + SAᵀ = source, with A = DL factorised once."""
        T, U = self._schur
        S, scale, _ = scipy.linalg.lapack.dtrsyl(T, T, U.T @ source @ U, tranb="T")
        return U @ (S / scale) @ U.T

    def _feedback(self, flat: Floats) -> Floats:
        """The second moment that S sustains through the randomness of Δ, per unit of α."""
        S = flat.reshape(self.P.shape)
        return self._settle(self.square((S + S.T) / 2)).ravel()

    def max_stable_alpha(self, largest_step: float) -> float:
        """S ← S − α(AS + SAᵀ) + α² square(S) is stable just when α × feedback contracts.

        A rough answer will do if the `largest_step` in question is far below it.
        """
        if largest_step < np.inf:
            rough = self._radius(tolerance=1e-3, agreement=0.01)
            if largest_step * rough <= 0.5:
                return 1 / rough
        radius = self._radius(tolerance=1e-11, agreement=1e-6)
        if np.isnan(radius):
            raise ValueError(
                "this chain flows so strongly one way that its largest stable step is lost to "
                "rounding; follow error_curves instead"
            )
        return 1 / radius

    def _radius(self, tolerance: float, agreement: float) -> float:
        """Of the feedback. Where rounding moves it, two searches disagree, and it is NaN."""
        first, second = (
            model.spectral_radius(self._feedback, np.diag(start).ravel(), tolerance)
            for start in (np.ones(len(self.P)), np.linspace(1, 2, len(self.P)))
        )
        return first if abs(first - second) <= agreement * first else np.nan

    def floor(self, alpha: float) -> Floats:
        """The limit of S for a stable step: AS + SAᵀ = α E ΔΔᵀ, with m = 0."""
        n = len(self.P)
        source = alpha * self._settle(self.square(np.zeros((n, n)), np.zeros(n))).ravel()
        system = scipy.sparse.linalg.LinearOperator(
            (n * n, n * n), lambda S: S - alpha * self._feedback(S), dtype=float
        )
        S, _ = scipy.sparse.linalg.gmres(system, source, rtol=1e-12, restart=200, maxiter=3)
        if not np.linalg.norm(system @ S - source) <= 1e-6 * np.linalg.norm(source):
            raise ValueError(
                f"the limit at alpha = {alpha:g} is finite, but too large to compute accurately; "
                "use a smaller step, or follow error_curves"
            )
        return S.reshape(n, n)


def _outer(rows: Floats) -> Floats:
    return rows[:, :, None] * rows[:, None, :]
