"""Solving x = b + Mx for a large sparse M, by the method that suits its graph."""

from collections.abc import Callable
from typing import Any, TypeAlias

import numpy as np
import scipy

from .._checks import MAX_DENSE_STATES, Bools, Floats, Ints

Sparse: TypeAlias = Any  # a scipy.sparse.csr_array; naming the class would slow down the import
Solver: TypeAlias = Callable[[Floats], Floats]

MAX_HORIZON = 1e12  # rounding costs a relative error of up to about 1e-16 × the horizon
_MAX_FILL = 4e7  # entries that elimination may create
DENSE_UP_TO = 400
TOO_SLOW = (
    "the chain is too ill-conditioned for float64: it takes more than about 10^12 steps to end, "
    "be discounted or mix; use a smaller gamma, or make its rarest moves more likely"
)


def solver(M: Sparse) -> Solver:
    """Solves x = b + Mx by elimination where that stays sparse, and by iteration elsewhere."""
    n = M.shape[0]
    A = (scipy.sparse.eye_array(n) - M).tocsr()
    crowded = M.nnz > n * n / 20
    if n <= DENSE_UP_TO or (crowded and n <= MAX_DENSE_STATES):
        factors, pivots, singular = scipy.linalg.lapack.dgetrf(A.toarray())
        if singular:
            raise ValueError(TOO_SLOW)
        return lambda b: scipy.linalg.lu_solve((factors, pivots), b, check_finite=False)
    links = abs(A) + abs(A.T)
    level = _levels(links)
    # Each level cuts the graph in two, so eliminating it fills in about a square of its width.
    widths = np.bincount(level).astype(float)
    narrowest = np.argsort(widths, kind="stable")
    costs = widths**2 * np.maximum(1, widths / 300)  # a wide square is also slow to factorise
    fill = np.cumsum(costs[narrowest])
    if fill[-1] <= _MAX_FILL or _falls_apart(links, widths.max()):
        return _eliminate(A, "COLAMD")
    on_a_path = np.diff(links.indptr) <= 3  # linked to itself and to two neighbours
    thin = np.isin(level, narrowest[fill <= _MAX_FILL / 2]) | on_a_path
    order = np.argsort(level, kind="stable")
    A, back = A[order][:, order], np.argsort(order)
    guess = _preconditioner(A, thin[order])
    return lambda b: _iterate(A, b[order], guess)[back]


def _levels(links: Sparse) -> Ints:
    """Number the layers of a breadth-first search from a far end of each connected piece."""
    graphs = scipy.sparse.csgraph
    count, piece = graphs.connected_components(links, directed=False)
    depth = np.zeros(len(piece))
    for _ in range(2):
        deepest_first = np.argsort(-depth, kind="stable")
        _, first_of_piece = np.unique(piece[deepest_first], return_index=True)
        roots = deepest_first[first_of_piece]
        depth = graphs.dijkstra(links, indices=roots, unweighted=True, min_only=True)
    return np.unique(depth * count + piece, return_inverse=True)[1]  # a number for each pair


def _falls_apart(links: Sparse, widest: float) -> bool:
    """Whether removing a few states leaves only small pieces, so that elimination stays sparse."""
    n = links.shape[0]
    centres = np.random.default_rng(0).choice(n, DENSE_UP_TO, replace=False)
    *_, nearest = scipy.sparse.csgraph.dijkstra(
        links, indices=centres, unweighted=True, min_only=True, return_predecessors=True
    )
    origins, targets = links.nonzero()  # each state joins the piece of its nearest centre
    border = np.unique(origins[nearest[origins] < nearest[targets]])
    sizes = np.unique(nearest, return_counts=True)[1]
    like_a_grid = widest <= 1500 and len(border) <= n / 5 and n <= 10**6
    small = len(border) ** 2 <= _MAX_FILL and sizes @ sizes <= 4 * _MAX_FILL
    return bool(like_a_grid or small)


def _eliminate(A: Sparse, ordering: str) -> Solver:
    try:  # I − M needs no pivoting, and without it tiny entries keep their relative accuracy
        return scipy.sparse.linalg.splu(A.tocsc(), ordering, diag_pivot_thresh=0).solve
    except RuntimeError:
        raise ValueError(TOO_SLOW) from None


def _preconditioner(A: Sparse, thin: Bools) -> Solver:
    """Rough solutions: a Gauss–Seidel sweep each way, then the thin states solved exactly."""
    forward = _eliminate(scipy.sparse.tril(A), "NATURAL")
    backward = _eliminate(scipy.sparse.triu(A), "NATURAL")
    diagonal, rows = A.diagonal(), A[thin]
    exact = _eliminate(rows[:, thin], "COLAMD")

    def guess(b: Floats) -> Floats:
        x = backward(diagonal * forward(b))
        x[thin] += exact(b[thin] - rows @ x)
        return x

    return guess


def _iterate(A: Sparse, b: Floats, guess: Solver) -> Floats:
    """Restarted BiCGSTAB, until the residual is down to the rounding of its own terms."""
    linalg, rng = scipy.sparse.linalg, np.random.default_rng(0)
    operator = linalg.LinearOperator(A.shape, guess, dtype=float)
    rounding = 1e-15 * np.sqrt(np.diff(A.indptr))
    x, residual = np.zeros(len(b)), b
    for _ in range(8):
        if (np.abs(residual) <= rounding * np.abs(x).max()).all():
            return x
        size = np.abs(residual).max()
        jitter = rng.normal(0, 1e-3, len(b))  # a sparse or constant residual breaks the method
        step, _ = linalg.bicgstab(A, residual / size, jitter, rtol=1e-8, maxiter=300, M=operator)
        x += size * step
        if not np.abs(x).max() <= 1e3 * MAX_HORIZON * np.abs(b).max():
            raise ValueError(TOO_SLOW)
        residual = b - A @ x
    raise ValueError(
        f"the chain's {len(b):,} states are too entangled for elimination and mix too slowly "
        "for iteration; use a smaller gamma or fewer states"
    )
