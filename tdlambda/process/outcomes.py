"""The table of outcomes in which a Markov reward process is stored."""

from typing import Any, NamedTuple

import numpy as np
import scipy
from numpy.typing import ArrayLike

from .. import _checks as checks
from .._checks import NOWHERE, Bools, Floats, Ints


class Outcomes(NamedTuple):
    """One row for each thing that can happen in a state, sorted by state.

    Two rows may share a next state and differ in reward or in ending the episode. A matrix
    would merge them, which keeps the mean of the return and spoils its variance.
    """

    state: Ints
    probability: Floats
    reward: Floats
    next_state: Ints
    done: Bools


def from_matrices(P: Any, r: Any) -> tuple[int, Outcomes]:
    """The number of states, and a row for each entry of P that is not zero."""
    P = _entries("P", P, lowest=0)
    n_states, (states, next_states) = P.shape[0], P.coords
    r = _entries("r", r).tocsr() if scipy.sparse.issparse(r) else checks.array("r", r)
    if r.shape not in ((n_states,), P.shape):
        raise ValueError(f"r must have shape ({n_states},) or {P.shape}, got {r.shape}")
    if P.nnz == 0:  # SciPy would pick an empty sparse matrix out of r, not an empty vector
        r = np.zeros(n_states)
    rewards = r[states] if r.ndim == 1 else r[states, next_states]
    done = np.zeros(len(states), bool)
    return n_states, Outcomes(states, P.data, rewards, next_states, done)


def validated(
    columns: tuple[ArrayLike, ...], terminal: Bools, source: str
) -> tuple[Outcomes, Floats]:
    """Check and normalise a table, dropping impossible rows. `source` names it in errors.

    Also returns the amount by which each state's probabilities missed 1.
    """
    n_states = len(terminal)
    state = checks.indices("state", columns[0], n_states)
    probability, reward, next_state, done = (
        checks.array(name, column, state.shape)
        for name, column in zip(Outcomes._fields[1:], columns[1:])
    )
    checks.every("probability", probability, probability >= 0, "at least 0")
    checks.every("done", done, (done == 0) | (done == 1), "True or False")
    nowhere = (done == 1) & (next_state == NOWHERE)
    targets = checks.indices("next_state", np.where(nowhere, 0, next_state), n_states)
    ends = (done == 1) | terminal[targets]
    targets[nowhere] = NOWHERE

    rows = np.flatnonzero((probability > 0) & ~terminal[state])
    rows = rows[np.argsort(state[rows], kind="stable")]
    state, probability = state[rows], probability[rows]
    totals = np.bincount(state, probability, n_states)
    proper = terminal | checks.sums_to_one(totals, np.bincount(state, minlength=n_states))
    if not proper.all():
        s = proper.argmin()
        remedy = "to end episodes, lead to a state that is listed in terminal"
        arrivals = np.bincount(targets[rows][~nowhere[rows]], probability, n_states)
        if np.allclose(arrivals, 1):
            remedy = "its columns do, so transpose it: a row holds the moves from one state"
        raise ValueError(
            f"row {s} of {source} sums to {totals[s]:.9g}, but must sum to 1; {remedy}"
        )
    table = (state, probability / totals[state], reward[rows], targets[rows], ends[rows])
    return Outcomes(*map(checks.read_only, table)), np.where(terminal, 0, np.abs(totals - 1))


def _entries(name: str, matrix: Any, lowest: float = -np.inf) -> Any:
    """A dense or sparse square matrix, as a ``coo_array`` of finite floats."""
    if not scipy.sparse.issparse(matrix):
        matrix = checks.floats(name, matrix)
    if matrix.ndim != 2 or not 0 < matrix.shape[0] == matrix.shape[1]:
        raise ValueError(f"{name} must be a square matrix, not empty, got shape {matrix.shape}")
    checks.within_limit(name, matrix.shape[0], checks.MAX_STATES, "states")
    if scipy.sparse.issparse(matrix):
        matrix = matrix.tocsr()  # which adds up repeated entries
    entries = scipy.sparse.coo_array(matrix)
    entries.data = checks.floats(name, entries.data)
    if (bad := ~np.isfinite(entries.data) | (entries.data < lowest)).any():
        i = bad.argmax()
        place = f"{name}[{entries.row[i]}, {entries.col[i]}]"
        rule = "a probability" if lowest == 0 else "finite"
        raise ValueError(f"{place} is {entries.data[i]}, but must be {rule}")
    return entries
