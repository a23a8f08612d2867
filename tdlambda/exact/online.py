"""The mean and covariance of online TD(λ)'s weights, from a hierarchy of moments.

Put v = (θ, 1). A move adds αz(w·v) to θ, so an episode is a random linear map of v, and acts
linearly on W = E vvᵀ. Within the episode v and the trace z depend on each other, so we follow

    U[a, s] = Σ_t E[zᵃ vvᵀ; S_t = s]    for each monomial zᵃ up to some degree.

A move multiplies by z, which asks for one degree more than we have. Those monomials are replaced
by their regression on the lower ones, given the state. That is the only approximation, and at
γλ = 0, where the state decides the trace, it is none.
"""

from __future__ import annotations

from collections.abc import Iterator
from itertools import islice, pairwise
from math import comb

import numpy as np
import scipy

from .._checks import Floats
from .trace_moments import REMEDY, ErrorMeasure, Moves, TraceMoments

_MAX_DEGREE = 6
_PATHS = _STEPS = 200  # of the search for the worst path
_MARGIN = 1.1  # the search is rough, so a step 10% larger must pass it


def moments(
    measure: ErrorMeasure, lam: float, trace: str, steps: Floats, tolerance: float
) -> tuple[Floats, Floats]:
    """The mean weights and the variance after each episode, for each constant row of `steps`."""
    moves = Moves(measure.mrp, lam, trace, measure.Phi)
    curves = [_settled(moves, measure, row[0], len(row), tolerance) for row in steps]
    means, variances = zip(*curves)
    return np.array(means), np.array(variances)


def _settled(
    moves: Moves, measure: ErrorMeasure, alpha: float, episodes: int, tolerance: float
) -> tuple[Floats, Floats]:
    """`moments` for one step size, from the first two degrees that agree on them."""
    exact = not moves.decay.any()
    lower: list[Floats] = []  # what the degrees below gave, nearest first
    for degree in range(_MAX_DEGREE + 1):
        if _too_large(moves, degree):
            raise _refusal(moves, alpha, f"the problem is too large for moments of degree {degree}")
        hierarchy = Hierarchy(moves, alpha, degree, accuracy=1e-13 if exact else tolerance / 1e5)
        in_doubt = degree == 0 and alpha > 0 and moves.cyclic.any()  # only a cycle grows for ever
        if in_doubt and (hierarchy.diverges() if exact else _may_be_infinite(moves, alpha)):
            raise _refusal(moves, alpha, "through rare long episodes, the MSE may be infinite")
        means, variance = np.full((episodes, moves.k), np.inf), np.full(episodes, np.inf)
        for t, (mean, covariance) in enumerate(islice(hierarchy.run(measure.initial), episodes)):
            means[t], variance[t] = mean, measure.variance(covariance)
        mse = variance + measure.bias2(means)
        now, rounding = np.array([variance, mse]), 1e-3 * tolerance * (mse + mse[0])
        # Just after a wild jump two degrees can agree by chance, so a third must be within 25%.
        close = [np.allclose(old, now, gap, rounding) for old, gap in zip(lower, (tolerance, 0.25))]
        if exact or (degree > 0 and all(close) and not (variance < -rounding).any()):
            return means, variance
        lower.insert(0, now)
    raise _refusal(moves, alpha, f"its moments have not settled to within {tolerance:g}")


def _refusal(moves: Moves, alpha: float, why: str) -> ValueError:
    return ValueError(f"no online curve at lam = {moves.lam:g}, alpha = {alpha:g}: {why}; {REMEDY}")


def _too_large(moves: Moves, degree: int) -> bool:
    """Whether there are too many moves, or one of the hierarchy's arrays is too large."""
    n, k, n_moves = moves.n, moves.k, len(moves.w)
    kept, wanted, highest = (comb(k + each, k) for each in (degree, degree + 1, 2 * degree + 1))
    unknowns = kept * k * max(n * k, n_moves)
    regressions = n * wanted * kept
    inverses = highest * n**2 if moves.trace == "replacing" else 0
    return n_moves > 20_000 or unknowns > 10**7 or regressions > 10**8 or inverses > 3 * 10**7


def _may_be_infinite(moves: Moves, alpha: float) -> bool:
    """Whether some path grows the squared error faster than long episodes become rare.

    If none does, the MSE is finite. No degree of the hierarchy would notice, so we search: follow
    many paths, and keep the worst. The search can miss one, so it is evidence and not proof.
    """
    alpha = _MARGIN * alpha
    source, target = moves.state[moves.cyclic], moves.next_state[moves.cyclic]
    w, Phi, decay = moves.w[moves.cyclic, :-1], moves.Phi, moves.decay
    q = (decay * (Phi != 0)).max()
    if q == 1:  # the trace has no bound
        return True
    if q > 0.95:  # it would fill too slowly, so search with a shorter one, and the same largest αz
        decay, alpha = decay * 0.95 / q, alpha * 0.05 / (1 - q)
    ridge = 1e-9 * np.vecdot(Phi, Phi).max()
    gram = w.T @ w + ridge * np.eye(moves.k)  # an error is as large as its TD errors
    state = np.unique(source)
    z = Phi[state]
    error = np.cos(np.outer(state + 1, np.arange(1, moves.k + 1)))  # in no special direction
    growth = np.zeros(_STEPS)
    for t in range(_STEPS):
        path, move = np.nonzero(state[:, None] == source)  # every way to extend every path
        delta = np.vecdot(w[move], error[path])
        error = error[path] + alpha * delta[:, None] * z[path]
        size = np.vecdot(error @ gram, error)
        worst = np.argsort(-size)[:_PATHS]
        state, growth[t] = target[move[worst]], size[worst[0]]
        if not 0 < growth[t] < np.inf:
            return bool(growth[t] != 0)
        z = decay[state] * z[path[worst]] + Phi[state]
        error = error[worst] / np.sqrt(growth[t])
    survival = np.abs(np.linalg.eigvals(moves.P)).max()  # a long episode's chance of one more step
    return not np.log(survival * growth[_STEPS // 2 :]).mean() < 0


class Hierarchy:
    """U up to one degree. Only U @ w, for each move's w, changes later moves: call it Uw."""

    def __init__(self, moves: Moves, alpha: float, degree: int, accuracy: float) -> None:
        self.moves, self.alpha, self.accuracy = moves, alpha, accuracy
        self.trace, higher = TraceMoments(moves, degree), TraceMoments(moves, 2 * degree + 1)
        kept, wanted = higher.monomials.up_to[degree : degree + 2]
        products = higher.monomials.products(wanted, kept)
        self.times_z = higher.monomials.products(kept, moves.k + 1)[:, 1:]  # where each zᵃzᵢ is
        sums = higher.of_trace()
        self.alone = sums[:kept]  # Σ E[zᵃ; S = s]
        self.regressions = [_regression(in_state[products]) for in_state in sums.T]
        # Solve in units of each monomial's size, or the scale of the features would hide some.
        squares = sums[products.diagonal()].sum(axis=1)
        self.sizes = np.sqrt(np.where(squares > 0, squares, 1))[:, None, None]
        bounds = np.searchsorted(moves.state, np.arange(moves.n + 1))
        self.leaving = [slice(*pair) for pair in pairwise(bounds)]  # the moves from each state

    def run(self, initial: Floats) -> Iterator[tuple[Floats, Floats]]:
        """The mean and covariance of θ after each episode, until they overflow."""
        mean, covariance = initial, np.zeros((self.moves.k, self.moves.k))
        while np.isfinite(size := self._size(mean, covariance)):
            # Take v = ((θ − centre) / unit, 1), so that no entry of W drowns the others.
            centre, unit = mean, np.sqrt(size)
            first_W = scipy.linalg.block_diag(covariance / size, 1)
            for W in self._episodes(first_W, self.moves.w_about(centre, unit)):
                m, S = W[:-1, -1], W[:-1, :-1]
                mean, covariance = centre + unit * m, size * (S - np.outer(m, m))
                yield mean, covariance
                if not W.trace() / 30 < self._size(mean, covariance) / size < 1e3:
                    break  # the variance is no longer of the order of W

    def diverges(self) -> bool:
        """Whether U is infinite, at γλ = 0. A solve would still give it a formal sum.

        Start an episode in every state, with an error of covariance I. The terms of U are positive
        semidefinite, and a positive definite solution bounds their partial sums. So one exists
        just when they converge.
        """
        n, k = self.moves.n, self.moves.k
        if self.alpha <= 1 and np.array_equal(self.moves.Phi, np.eye(k)):
            return False  # each update averages two errors of the table
        visits = np.linalg.solve(np.eye(n) - self.moves.P.T, np.ones(n))
        w = self.moves.w * np.r_[np.ones(k), 0]  # the rewards play no part
        Uw = self._solve(visits[None], np.eye(k + 1), w, 1e-10)
        H = self._earlier_changes(Uw, w)[0, :, :, :k]
        return bool(np.linalg.eigvalsh(visits[:, None, None] * np.eye(k) + H + H.mT).min() <= 0)

    def _size(self, mean: Floats, covariance: Floats) -> float:
        """Roughly, the variance one episode later; never 0."""
        moves = self.moves
        delta = moves.w @ np.r_[mean, 1]
        steps = self.alpha * delta * np.linalg.norm(moves.Phi, axis=1)[moves.state]
        taken = self.alone[0, moves.state] * moves.probability
        return (abs(covariance.trace()) + taken @ steps**2) or 1.0

    def _episodes(self, W: Floats, w: Floats) -> Iterator[Floats]:
        """W after each episode. The map is linear, so only what is new in W needs a solve."""
        solved, changes = np.empty((2, 0, W.size))  # orthonormal rows, and what an episode adds
        while True:
            new = W.ravel() - solved @ W.ravel() @ solved
            new -= solved @ new @ solved  # twice, against rounding
            share = np.linalg.norm(new) / np.linalg.norm(W)
            if share > 10 * self.accuracy:
                new /= np.linalg.norm(new)
                change = self._episode(new.reshape(W.shape), w, self.accuracy / share)
                solved, changes = np.vstack([solved, new]), np.vstack([changes, change.ravel()])
            W = W + (solved @ W.ravel() @ changes).reshape(W.shape)
            yield W

    def _episode(self, W: Floats, w: Floats, accuracy: float) -> Floats:
        """What one episode adds to W."""
        H = self._changes(self._solve(self.alone, W, w, accuracy), w)
        half = np.vstack([H[0].sum(axis=0), np.zeros(len(W))])  # the last entry of v stays 1
        return half + half.T

    def _solve(self, alone: Floats, W: Floats, w: Floats, accuracy: float) -> Floats:
        """The solution of Uw = unchanged + feedback(Uw)."""
        unchanged = alone[:, self.moves.state, None] * (w @ W) / self.sizes

        def left_side(flat: Floats) -> Floats:
            Uw = flat.reshape(unchanged.shape) * self.sizes
            return flat - (self._feedback(Uw, w) / self.sizes).ravel()

        system = scipy.sparse.linalg.LinearOperator((unchanged.size,) * 2, left_side, dtype=float)
        right = unchanged.ravel()
        Uw, failed = scipy.sparse.linalg.gmres(system, right, rtol=accuracy, restart=100, maxiter=2)
        # Rounding can stop the solve a little short of the last digits.
        if failed and not np.linalg.norm(system @ Uw - right) <= 1e-10 * np.linalg.norm(right):
            raise _refusal(self.moves, self.alpha, "a solve failed")
        return Uw.reshape(unchanged.shape) * self.sizes

    def _feedback(self, Uw: Floats, w: Floats) -> Floats:
        """The part of Uw that comes from the changes at earlier moves of the episode."""
        k, H = self.moves.k, self._earlier_changes(Uw, w)
        result = np.empty_like(Uw)
        for s, rows in enumerate(self.leaving):  # (H + Hᵀ)w
            result[:, rows] = w[rows, :k] @ H[:, s]
            result[:, rows, :k] += w[rows] @ H[:, s].mT
        return result

    def _earlier_changes(self, Uw: Floats, w: Floats) -> Floats:
        """The H of all earlier moves, summed over the visits to each state."""
        n, k = self.moves.n, self.moves.k
        entering = self._changes(Uw, w)[:, :n].reshape(len(Uw), n, -1)
        return self.trace.follow(entering).reshape(len(Uw), n, k, k + 1)

    def _changes(self, Uw: Floats, w: Floats) -> Floats:
        """H, by monomial and next state, for which the moves add H + Hᵀ to vvᵀ.

        With δ = w·v, one move has H = αz(δv + αzδ²/2)ᵀ. `Uw` has axes (monomial, move, entry).
        """
        moves, k, alpha = self.moves, self.moves.k, self.alpha
        H = np.zeros((len(Uw), moves.n + 1, k, k + 1))
        for regression, rows in zip(self.regressions, self.leaving):
            delta_v = alpha * moves.probability[rows, None] * Uw[:, rows]
            z_delta2 = (regression @ np.vecdot(delta_v, w[rows]))[self.times_z]
            delta_v[..., :k] += alpha / 2 * z_delta2.mT
            raised = np.tensordot(regression, delta_v, 1)
            for move, target in enumerate(moves.next_state[rows]):
                H[:, target] += raised[self.times_z, move]
        return H


def _regression(products: Floats) -> Floats:
    """Every monomial as a combination of the kept ones, from the moments of their products."""
    kept = products.shape[1]
    sizes = np.sqrt(products.diagonal().clip(0))
    sizes[sizes == 0] = 1
    correlations = products[:kept] / sizes / sizes[:, None]
    inverse = np.linalg.pinv(correlations, 1e-12, hermitian=True)
    coefficients = (products[kept:] / sizes) @ inverse / sizes
    return np.vstack([np.eye(kept), coefficients])
