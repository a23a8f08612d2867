"""What the exact computations share: checked arguments, expectations and linear algebra."""

from collections.abc import Callable

import numpy as np
import scipy
from numpy.typing import ArrayLike

from .. import _checks as checks
from .._checks import Bools, Floats
from ..process import chains
from ..process.mrp import MRP, require_mrp

MAX_ENTRIES = 10**10  # of all the matrices that one call forms, one after another
_DENSE_SPECTRUM_UP_TO = 100


def require_dense(what: str, size: int, limit: int = checks.MAX_DENSE_STATES) -> None:
    """Refuse a square matrix that is too large to form."""
    checks.within_limit(what, size, limit, "rows and columns")


def weights(mrp: MRP, weighting: ArrayLike | None) -> tuple[Floats, Bools]:
    """The weighting d, and the states to which it gives weight."""
    require_mrp(mrp)
    if weighting is not None:
        d = mrp.checked_weighting("weighting", weighting)
        return d, d > 0
    # The graph knows which states are visited even when a share is lost to rounding.
    return mrp.distribution, chains.reachable(mrp.sparse_P, mrp.distribution > 0)


def feature_rows(mrp: MRP, features: ArrayLike | None) -> Floats:
    """Φ, with zeros in the rows of terminal states. A table is the identity."""
    if features is None:
        require_dense("the matrix of a table", mrp.n_states)
        return np.diag(mrp.nonterminal * 1.0)
    matrix = checks.feature_matrix(features, mrp.n_states)
    require_dense("the matrix of these features", matrix.shape[1])
    return matrix * mrp.nonterminal[:, None]


def check_trace(
    trace: str, Phi: Floats | None, update: str = "online", per_state: bool = False
) -> None:
    """Refuse a trace whose theory is not known here, or that the learners would refuse."""
    checks.choice("trace", trace, ("accumulating", "replacing", "true_online"))
    checks.learner(update, trace, Phi, per_state)


def vectors(name: str, value: ArrayLike, length: int) -> Floats:
    """Any stack of vectors of one length; one number stands for that number everywhere."""
    given = checks.array(name, value)
    if given.ndim and given.shape[-1] != length:
        raise ValueError(f"{name} must have shape (..., {length}), got {given.shape}")
    return given if given.ndim else np.full(length, given)


def onward(mrp: MRP, values: Floats) -> Floats:
    """For each outcome, the value of the next state, or 0 if the episode ends."""
    return np.where(mrp.outcomes.done, 0, values[mrp.outcomes.next_state])


def td_errors(mrp: MRP, values: Floats) -> Floats:
    """The TD error δ of each outcome."""
    return mrp.outcomes.reward + mrp.gamma * onward(mrp, values) - values[mrp.outcomes.state]


def td_rows(mrp: MRP, Phi: Floats) -> Floats:
    """(I − γP)Φ. Row s times θ is what the weights take off the mean TD error in s."""
    return Phi - mrp.gamma * (mrp.sparse_P @ Phi)


def by_state(mrp: MRP, quantity: Floats) -> Floats:
    """E[quantity | s], for a quantity with one entry for each outcome."""
    table = mrp.outcomes
    return np.asarray(np.bincount(table.state, table.probability * quantity, mrp.n_states), float)


def by_move(mrp: MRP, quantity: Floats) -> chains.Sparse:
    """The matrix P(s, s′) E[quantity | s, s′]."""
    table, on = mrp.outcomes, ~mrp.outcomes.done
    entries = ((table.probability * quantity)[on], (table.state[on], table.next_state[on]))
    return scipy.sparse.csr_array(entries, shape=(mrp.n_states, mrp.n_states))


def diagonal(entries: Floats | Bools) -> chains.Sparse:
    """A sparse diagonal matrix."""
    return scipy.sparse.diags_array(entries * 1.0, format="csr")


def discounted(mrp: MRP, discount: float, sources: Bools) -> chains.Sparse:
    """discount × P, checked so that its powers can be summed along the paths from `sources`."""
    if discount < 1:
        return discount * mrp.sparse_P
    met = chains.reachable(mrp.sparse_P, sources)
    remedy = "use gamma < 1, or list absorbing states in terminal"
    mrp.require_ending(met, "a sum with no discount needs an end", remedy)
    return diagonal(met) @ mrp.sparse_P


def sum_ahead(mrp: MRP, discount: float, sources: Bools, f: Floats) -> Floats:
    """E[f(S₀) + discount × f(S₁) + … | S₀ = s], for the states s that `sources` lead to."""
    return chains.accumulate(discounted(mrp, discount, sources), f)


def learnable_basis(Phi: Floats, d: Floats) -> Floats:
    """Columns B that span the directions in which updates move θ, with ΦB orthonormal in d.

    There is one column for each independent feature, whatever the features' units.
    """
    rows = np.sqrt(d[d > 0])[:, None] * Phi[d > 0]
    scale = np.abs(rows).max(axis=0)
    scale[scale == 0] = 1
    _, sizes, directions = np.linalg.svd(rows / scale, full_matrices=len(rows) < len(scale))
    rank = np.count_nonzero(sizes > sizes[0] * max(rows.shape) * np.finfo(float).eps)
    directions = (directions / scale).T
    basis = directions[:, :rank] / sizes[:rank]
    idle = np.linalg.qr(directions[:, rank:]).Q  # the weights that change no estimate
    return basis - idle @ (idle.T @ basis)


def spectral_radius(apply: Callable[[Floats], Floats], start: Floats, tolerance: float) -> float:
    """The largest eigenvalue of a map that preserves a cone around `start`; NaN if not found."""
    size = len(start)
    if size <= _DENSE_SPECTRUM_UP_TO:
        return float(np.abs(np.linalg.eigvals([apply(unit) for unit in np.eye(size)])).max())
    operator = scipy.sparse.linalg.LinearOperator((size, size), apply, dtype=float)
    try:
        largest, _ = scipy.sparse.linalg.eigs(operator, 1, v0=start, tol=tolerance, maxiter=50)
    except scipy.sparse.linalg.ArpackError:
        return np.nan
    return float(abs(largest[0]))


def overflowed(values: Floats) -> Floats:
    """Arithmetic on numbers that have overflowed gives NaN; report those as inf."""
    return np.where(np.isnan(values), np.inf, values)
