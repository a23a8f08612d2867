"""What offline and online curves share: the measure of error, the moves, the trace's moments."""

from __future__ import annotations

import math
from itertools import combinations_with_replacement, pairwise
from typing import Any

import numpy as np
import scipy

from .. import _checks as checks
from .._checks import Bools, Floats, Ints
from ..process.mrp import MRP

REMEDY = "simulate it with td.sweep(...).bias_variance()"


class ErrorMeasure:
    """The first weights, and how their error counts. A table has one for each reachable state."""

    def __init__(self, mrp: MRP, features: Any, initial: Any, shares: Any) -> None:
        self.mrp, seen = mrp, mrp.reachable
        shares = checks.shares(seen if shares is None else shares, len(seen))
        self.shares = shares / shares.sum()
        if features is None:
            self.features = None
            self.table = checks.vector("initial", initial, len(seen)) * mrp.nonterminal
            self.Phi, self.initial = np.eye(seen.sum()), self.table[seen]
            self.gram = np.diag(self.shares[seen])
        else:
            self.features = Phi = checks.feature_matrix(features, len(seen))
            checks.within_limit("these curves", Phi.shape[1], 100, "features", REMEDY)
            self.Phi, self.initial = Phi[seen], checks.vector("initial", initial, Phi.shape[1])
            self.gram = (Phi.T * self.shares) @ Phi

    def values(self, weights: Floats) -> Floats:
        """The estimate of every state, for a stack of weights."""
        if self.features is not None:
            return weights @ self.features.T
        values = np.tile(self.table, (*weights.shape[:-1], 1))
        values[..., self.mrp.reachable] = weights
        return values

    def bias2(self, mean: Floats) -> Floats:
        """The squared error of the mean weights."""
        return (self.values(mean) - self.mrp.values) ** 2 @ self.shares

    def variance(self, covariance: Floats) -> Floats:
        """The variance of the estimates, from the covariance of the weights."""
        return covariance.reshape(*covariance.shape[:-2], -1) @ self.gram.ravel()


def on_cycles(mrp: MRP) -> Bools:
    """Which outcomes can happen twice in one episode."""
    _, component = scipy.sparse.csgraph.connected_components(mrp.sparse_P, connection="strong")
    state, _, _, next_state, done = mrp.outcomes
    return mrp.reachable[state] & ~done & (component[state] == component[next_state])


class Moves:
    """All that can happen to TD(λ), on the reachable states, numbered afresh.

    A move goes from `state` to `next_state`, which is n at an end. Its TD error is ``w @ (θ, 1)``.
    On arriving in s the trace z becomes ``decay[s] * z + Phi[s]``.
    """

    def __init__(self, mrp: MRP, lam: float, trace: str, Phi: Floats) -> None:
        seen, table = mrp.reachable, mrp.outcomes
        self.lam, self.trace, self.Phi = lam, trace, Phi
        self.start, self.values = mrp.start[seen], mrp.values[seen]
        self.P = mrp.sparse_P[seen][:, seen].toarray()
        self.n, self.k = Phi.shape
        self.decay = np.full_like(Phi, mrp.gamma * lam)
        if trace == "replacing":
            self.decay[Phi == 1] = 0
        number, rows = np.cumsum(seen) - 1, seen[table.state]  # states' new numbers; their outcomes
        checks.within_limit("these curves", rows.sum() * self.k, 10**7, "numbers", REMEDY)
        self.probability, self.state = table.probability[rows], number[table.state[rows]]
        self.next_state = np.where(table.done, self.n, number[table.next_state])[rows]
        self.cyclic = on_cycles(mrp)[rows]
        onward = np.vstack([Phi, np.zeros(self.k)])[self.next_state]
        self.w = np.column_stack([mrp.gamma * onward - Phi[self.state], table.reward[rows]])

    def w_about(self, centre: Floats, unit: float = 1) -> Floats:
        """The same for the vector ((θ − centre) / unit, 1), with the TD error in that unit."""
        return np.column_stack([self.w[:, :-1], self.w @ np.r_[centre, 1] / unit])


class Monomials:
    """The products of at most `degree` of z₁, …, z_k, lowest degree first.

    A row of `factors` lists the entries that are multiplied, and 0 in it stands for the number 1.
    """

    def __init__(self, k: int, degree: int) -> None:
        self.factors = np.array(list(combinations_with_replacement(range(k + 1), degree)), int)
        self.up_to = [math.comb(k + each, k) for each in range(degree + 1)]  # how many there are
        self._digits = (k + 1) ** np.arange(degree)[::-1]  # a row is a number in base k + 1

    def products(self, rows: int, columns: int) -> Ints:
        """The multiplication table of the first so many monomials, as positions in the list."""
        pairs = np.broadcast_arrays(self.factors[:rows, None], self.factors[:columns])
        both = np.sort(np.concatenate(pairs, axis=-1))
        factors = both[..., len(self._digits) :]  # what is dropped is all 0
        return np.searchsorted(self.factors @ self._digits, factors @ self._digits)


class TraceMoments:
    """Sums of E[monomial(z) X; S = s] over an episode, for an X that the moves leave alone."""

    def __init__(self, moves: Moves, degree: int) -> None:
        self.moves, self.monomials = moves, Monomials(moves.k, degree)
        n, factor_decay = moves.n, np.vstack([np.ones(moves.n), moves.decay.T])
        decay = factor_decay[self.monomials.factors].prod(axis=1)  # by monomial and state
        arrival = (self._adding_features(degree) * decay.ravel()).tocsr()
        # An arrival never raises the degree, so each degree is one solve, given those below.
        self._degrees = []
        for low, high in pairwise([0, *self.monomials.up_to]):
            fading = decay[low:high]
            if (fading == fading[0]).all():  # then one inverse serves them all
                fading = fading[:1]
            inverse = np.linalg.inv(np.eye(n) - fading[:, :, None] * moves.P.T)
            self._degrees.append((slice(low, high), arrival[low * n : high * n], inverse))

    def _adding_features(self, degree: int) -> scipy.sparse.csr_array:
        """From the moments of z to those of z + φ(s), by Taylor's series: exp(φ(s)·∇)."""
        n, k, factors = self.moves.n, self.moves.k, self.monomials.factors
        total = term = scipy.sparse.eye_array(n * len(factors), format="csr")
        if degree == 0:
            return total
        # If higher = lower × zᵢ, then ∂higher/∂zᵢ = power × lower.
        state, i = self.moves.Phi.nonzero()
        lower = np.arange(self.monomials.up_to[-2])[:, None]
        higher = self.monomials.products(len(lower), k + 1)[:, i + 1]
        power = (factors[higher] == i[:, None] + 1).sum(axis=-1)
        slopes = (power * self.moves.Phi[state, i]).ravel()
        rows, columns = (higher * n + state).ravel(), (lower * n + state).ravel()
        derivative = scipy.sparse.csr_array((slopes, (rows, columns)), shape=total.shape)
        for order in range(1, degree + 1):
            term = term @ derivative / order
            total = total + term
        return total

    def follow(self, entering: Floats) -> Floats:
        """The sums, with axes (monomial, state, X), from what is about to arrive in each state.

        `entering` is used up.
        """
        sums = np.empty_like(entering)
        for part, arrival, inverse in self._degrees:
            arrived = arrival @ entering.reshape(-1, entering.shape[-1])
            np.matmul(inverse, arrived.reshape(sums[part].shape), out=sums[part])
            if part.stop < len(sums):
                entering[part] += self.moves.P.T @ sums[part]
        return sums

    def of_trace(self) -> Floats:
        """The sums for X = 1, with axes (monomial, state). An episode starts with z = 0."""
        entering = np.zeros((self.monomials.up_to[-1], self.moves.n, 1))
        entering[0, :, 0] = self.moves.start
        return self.follow(entering)[..., 0]
