"""What all learners share: an estimate, the record of its error, and the `Run` that results."""

from __future__ import annotations

import math
from abc import ABC, abstractmethod
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from functools import partial
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import ArrayLike

from .. import _checks as checks
from .._checks import Bools, Floats, Ints
from .._compiling import helper, summing_helper
from ..process.episodes import EpisodeLists, Episodes, as_episodes
from ..step_sizes import Schedules, StepSize

NEGLIGIBLE = 1e-18  # a table's trace, or a weight in a λ-return, is dropped below this
SUBNORMAL = 1e-290  # where nothing is negligible, still drop what would slow the processor


@dataclass(frozen=True, eq=False, repr=False)
class Run:
    """What one learner ended with, and how it got there.

    Attributes
    ----------
    values : (n_states,) ndarray
        The final estimate of each state's value.
    weights : (k,) ndarray
        The final weights. For a table they are the values.
    rmse : ndarray or None
        The error after each episode, or every `record_every` steps; None without `true_values`.
    diverged : bool
        Whether an estimate ended non-finite, or over 1,000 times the scale of the problem: the
        largest of the initial estimates, the rewards and the true values. Without `true_values`,
        the returns in the data stand in for them.
    episodes, iterates, traces, td_errors : or None
        With ``history=True``: the experience; the weights at the start and after each of its T
        steps, of shape (T + 1, k); the trace that each step used, (T, k); and the TD errors, (T,).

    Examples
    --------
    >>> td.learn([[(0, 1, None, True)]], n_states=1, gamma=1, lam=0, alpha=0.5, true_values=[1])
    Run(1 states, last RMSE 0.5)
    """

    values: Floats
    weights: Floats
    rmse: Floats | None
    diverged: bool
    iterates: Floats | None = None
    traces: Floats | None = None
    td_errors: Floats | None = None
    episodes: Episodes | None = None

    def table(self) -> Any:
        """A pandas DataFrame with a row for each step: its trace z, and the weights x after it.

        Examples
        --------
        >>> episode = [(0, 0, 1, False), (1, 1, None, True)]
        >>> td.learn([episode], n_states=2, gamma=0.9, lam=0.5, alpha=0.5, history=True).table()
           episode  t  S    R  delta  z(0)  z(1)   x(0)  x(1)
        0        0  0  0  0.0    0.0  1.00   0.0  0.000   0.0
        1        0  1  1  1.0    1.0  0.45   1.0  0.225   0.5
        """
        import pandas as pd

        if self.episodes is None or self.traces is None or self.iterates is None:
            raise ValueError("a table needs every step; call learn with history=True")
        data = self.episodes
        episode = np.arange(len(data)).repeat(data.lengths)
        t = np.arange(data.n_steps) - data.offsets[episode]
        columns: dict[str, Any] = {"episode": episode, "t": t}
        columns |= {"S": data.states, "R": data.rewards, "delta": self.td_errors}
        for letter, vectors in (("z", self.traces), ("x", self.iterates[1:])):
            columns |= {f"{letter}({j})": column for j, column in enumerate(vectors.T)}
        return pd.DataFrame(columns)

    def __repr__(self) -> str:
        words = [f"{len(self.values):,} states"]
        if self.rmse is not None and len(self.rmse):
            words.append(f"last RMSE {self.rmse[-1]:.3g}")
        if self.diverged:
            words.append("diverged")
        return f"Run({', '.join(words)})"


class Estimate:
    """A table or features, a start, and a measure of error. The arguments are those of `learn`.

    The MSE of the weights x is Σ shares × (x − truth)² / Σ shares. With features, `factor @ x`
    stands in place of x, and there are at most k + 1 terms however many states there are.
    """

    def __init__(
        self,
        n_states: int,
        features: Floats | None,
        initial: ArrayLike,
        true_values: Any,
        shares: Any,
    ) -> None:
        self.n_states, self.features, self.factor = n_states, features, None
        k = n_states if features is None else features.shape[1]
        self.initial = checks.vector("initial", initial, k)
        self.shares = checks.shares(shares, n_states)
        self.total, self.scored = float(self.shares.sum()), true_values is not None
        self.scale = float(np.abs(self.values(self.initial)).max())
        # No estimate is more than `gain` times the largest weight.
        self.gain = 1.0 if features is None else float(np.abs(features).sum(axis=1).max())
        self.truth = np.zeros(0)
        if true_values is None:
            return
        self.truth = checks.array("true_values", true_values, (n_states,))
        largest = float(np.abs(self.truth).max())
        if 0 < largest < 1e-100 or largest > 1e100:
            raise ValueError(f"values of size {largest:.3g} cannot be squared; rescale the rewards")
        self.scale = max(self.scale, largest)
        if features is not None:
            # Φx − V is [Φ V] times (x, −1). If [Φ V] = QR, the small R gives it the same norm.
            weighted = np.sqrt(self.shares)[:, None] * np.column_stack([features, self.truth])
            triangle: Any = np.linalg.qr(weighted, mode="r")
            self.factor, self.truth = triangle[:, :-1].copy(), triangle[:, -1].copy()
            self.shares = np.ones(len(triangle))

    @classmethod
    def with_data(
        cls,
        episodes: EpisodeLists,
        n_states: Any,
        features: Any,
        initial: Any,
        truth: Any,
        shares: Any,
    ) -> tuple[Estimate, Episodes]:
        """Check an estimate and the episodes that it will learn from."""
        if n_states is None and features is None:
            raise ValueError("give n_states for a table, or features for a linear estimate")
        if n_states is not None:
            n_states = checks.state_count(n_states)
        if features is not None:
            features = checks.feature_matrix(features, n_states)
            n_states = len(features)
        data = as_episodes(episodes, n_states)
        if shares is None:
            shares = np.ones(n_states) if truth is None else data.counted_states(n_states)
        return cls(n_states, features, initial, truth, shares), data

    def values(self, weights: Floats) -> Floats:
        """The estimates that weights of shape (..., k) stand for."""
        with np.errstate(all="ignore"):
            return weights if self.features is None else weights @ self.features.T

    def errors(self, weights: Floats) -> Floats:
        """For weights of shape (..., k), vectors whose squared length is the MSE."""
        with np.errstate(all="ignore"):
            estimates = weights if self.factor is None else weights @ self.factor.T
            return np.sqrt(self.shares / self.total) * (estimates - self.truth)

    def diverged(self, weights: Floats, scale: float) -> Bools:
        """Whether each estimate has left both `scale` and that of the start and the truth."""
        limit = min(1000 * max(scale, self.scale), np.finfo(float).max)
        if float(np.abs(weights).max()) * self.gain <= limit:  # the usual case, cheaply
            return np.zeros(weights.shape[:-1], bool)
        rows = weights.reshape(-1, weights.shape[-1])
        batches = np.array_split(rows, min(len(rows), 1 + len(rows) * self.n_states // 10**6))
        peaks = np.concatenate([np.abs(self.values(batch)).max(axis=1) for batch in batches])
        return ~(peaks <= limit).reshape(weights.shape[:-1])


class Record(NamedTuple):
    """When a compiled learner looks at its weights, and where it writes what it sees."""

    marks: Ints  # for each run, the steps at which it begins, is looked at, and ends
    rmse: Floats  # (run, λ, α, time), where the last time is the end
    weights: Floats  # (run, λ, α, time, k), with only the last time unless all are kept
    stop: Bools  # set by Ctrl-C, which compiled code would not notice
    initial: Floats
    truth: Floats
    shares: Floats
    total: float


@helper
def start_afresh(x: Floats, out: Record) -> None:
    """Give each learner x[:, i] the first weights."""
    for j in range(len(x)):
        for i in range(x.shape[1]):
            x[j, i] = out.initial[j]


@summing_helper
def _dot(matrix: Floats, row: int, x: Floats, i: int) -> float:
    """matrix[row] · x[:, i]"""
    total = 0.0
    for j in range(len(x)):
        total += matrix[row, j] * x[j, i]
    return total


@helper
def measure(x: Floats, factor: Any, out: Record, cell: Any, squares: Floats, n_alphas: int) -> None:
    """Record the RMSE of each x[:, i]. `cell` is the run, the row of the grid, and the time."""
    run, row, time = cell
    for i in range(n_alphas):
        squares[i] = 0.0
    for s in range(len(out.truth)):  # in order, so that the last digit is that of a plain loop
        truth, share = out.truth[s], out.shares[s]
        for i in range(n_alphas):
            error = (x[s, i] if factor is None else _dot(factor, s, x, i)) - truth
            squares[i] += share * (error * error)
    for i in range(n_alphas):
        mse = squares[i] / out.total
        out.rmse[run, row, i, time] = math.sqrt(mse) if mse >= 0 else np.inf


@helper
def keep(x: Floats, out: Record, cell: Any) -> None:
    """Record the weights, if there is a slot for this time."""
    run, row, time = cell
    times_left_out = out.rmse.shape[3] - out.weights.shape[3]
    slot = time - times_left_out
    for i in range(x.shape[1] if slot >= 0 else 0):
        for j in range(len(x)):
            out.weights[run, row, i, slot, j] = x[j, i]


def interruptibly(call: Callable[[Bools], Any], n_steps: int, n_weights: int = 1) -> Any:
    """``call(stop)``, in another thread if it could be long, so that this one can hear Ctrl-C."""
    stop = np.zeros(1, bool)
    if n_steps**2 * n_weights < 10**9:  # short, even if every step looks at all later ones
        return call(stop)
    with ThreadPoolExecutor(1) as thread:
        try:
            return thread.submit(call, stop).result()
        finally:
            stop[0] = True


class Learner(ABC):
    """A checked grid of learners, with a row for each λ and a column for each α."""

    def __init__(
        self, estimate: Estimate, gamma: float, lams: list[Any], alphas: list[StepSize], update: str
    ) -> None:
        self.estimate, self.update = estimate, update
        self.gamma = checks.fraction("gamma", gamma)
        self.lams = np.array([checks.fraction("lam", lam) for lam in lams])
        self.alphas = Schedules(alphas)
        self.shape = (len(lams), len(alphas))

    @abstractmethod
    def learn(self, data: Episodes, out: Record) -> None:
        """Learn from each run in `data`, and fill `out`."""

    def step_sizes(self, data: Episodes, out: Record) -> Floats:
        """A row for each update of the longest run, or a single row if every α is constant."""
        if self.alphas.constant:
            return self.alphas.rows(1)
        bounds = out.marks[:, [0, -1]]
        if self.update == "offline":
            bounds = data.offsets.searchsorted(bounds)
        return self.alphas.rows(np.diff(bounds).max())

    def record(self, data: Episodes, marks: Ints, keep_iterates: bool, stop: Bools) -> Record:
        """Learn, and return what was seen at the `marks`."""
        estimate, n_times = self.estimate, marks.shape[1] - 1
        cells = (len(marks), *self.shape)
        rmse = np.empty((*cells, n_times))
        weights = np.empty((*cells, n_times if keep_iterates else 1, len(estimate.initial)))
        error = (estimate.truth, estimate.shares, estimate.total)
        out = Record(marks, rmse, weights, stop, estimate.initial, *error)
        self.learn(data, out)
        return out

    def run_once(self, data: Episodes, record_every: int | None = None) -> Run:
        """The result of one run with one λ and one α."""
        estimate, times = self.estimate, data.offsets[1:]
        if record_every is not None:
            every = min(checks.count("record_every", record_every), data.n_steps + 1)
            times = np.arange(every, data.n_steps + 1, every)
        marks = np.concatenate([[0], times if estimate.scored else times[:0], [data.n_steps]])
        learning = partial(self.record, data, marks[None], False)
        out = interruptibly(learning, data.n_steps, len(estimate.initial))

        weights = out.weights.ravel()
        largest = float(max(data.rewards.max(initial=0), -data.rewards.min(initial=0)))
        diverged = estimate.diverged(weights, largest)
        if diverged and not estimate.scored and data.n_steps:  # perhaps the values are so large
            diverged = estimate.diverged(weights, _size_of_returns(data, self.gamma, largest))
        rmse = out.rmse.ravel()[:-1] if estimate.scored else None
        return Run(estimate.values(weights), weights, rmse, bool(diverged))


@np.errstate(all="ignore")
def _size_of_returns(data: Episodes, gamma: float, largest: float) -> float:
    """What the rewards, of which none is above `largest` in size, are seen to add up to."""
    lengths = data.lengths[data.lengths > 0]
    ends, earned = lengths.cumsum(), np.r_[0, data.rewards.cumsum()]
    returns = np.abs(earned[ends].repeat(lengths) - earned[:-1])  # undiscounted
    peaks = np.maximum.reduceat(returns, ends - lengths)  # the largest in each episode
    # A time limit cuts an episode into pieces. Uncut, it would earn the sum of their returns.
    truncated, endings = ~data.dones[ends - 1], max(data.dones.sum(), 1)
    seen = max(peaks.max(), peaks[truncated].sum() / endings)
    possible = math.inf if gamma == 1 else largest / (1 - gamma)
    return float(np.nanmax([largest, min(seen, possible)]))
