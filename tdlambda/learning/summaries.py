"""The result of a sweep, and what can be read from it."""

from __future__ import annotations

from dataclasses import dataclass
from typing import Any

import numpy as np

from .._checks import Bools, Floats, Ints
from .runs import Estimate


@dataclass(frozen=True, eq=False, repr=False)
class Sweep:
    """Every run of every setting. Nothing is averaged, so no run is hidden.

    Attributes
    ----------
    rmse : (lam, alpha, run, time) ndarray
        The error against the true values; infinite once a run has overflowed.
    diverged : (lam, alpha, run) ndarray of bool
        As in `Run`.
    weights : (lam, alpha, run, k) ndarray
        The final weights.
    iterates : (lam, alpha, run, time, k) ndarray or None
        The weights at each time, with ``keep_iterates=True``.
    lam, alpha : ndarray
        The settings along the first two axes. `alpha` holds objects if any is a schedule.
    n : ndarray or None
        The first axis of a sweep over n-step returns, whose `lam` is all 1.
    times, unit : ndarray, str
        How many of `unit`, "episodes" or "steps", had been learned from at each time.
    budget : int
        How many had been learned from at the end.
    initial_rmse : float
        The error before any learning.
    learner : str
        Which learner was run, in words.

    Examples
    --------
    >>> td.sweep(td.problems.random_walk(), lam=[0, 1], alpha=0.1, runs=3, episodes=10, rng=0)
    Sweep(2 λ × 1 α × 3 runs × 10 times, 0 diverged)
    """

    rmse: Floats
    diverged: Bools
    weights: Floats
    iterates: Floats | None
    lam: Floats
    alpha: Any
    n: Ints | None
    times: Ints
    unit: str
    budget: int
    initial_rmse: float
    learner: str
    _estimate: Estimate

    def bias_variance(self) -> BiasVariance:
        """The mean MSE of each setting, split into squared bias and variance.

        It is given at the end of the budget or, with ``keep_iterates=True``, at each time.

        Examples
        --------
        >>> walk = td.problems.random_walk()
        >>> study = dict(runs=4000, episodes=10, initial=0.5, rng=0)
        >>> split = td.sweep(walk, lam=[0, 0.9], alpha=0.1, **study).bias_variance()
        >>> split.bias2.ravel().round(3), split.variance.ravel().round(3)
        (array([0.015, 0.006]), array([0.001, 0.015]))
        """
        if (runs := self.rmse.shape[2]) < 2:
            raise ValueError(f"a variance needs at least 2 runs, but this sweep has {runs}")
        kept = self.weights[:, :, :, None] if self.iterates is None else self.iterates
        parts = np.array([[_split(self._estimate.errors(cell)) for cell in row] for row in kept])
        names = ("bias2", "variance", "mse", "bias2_error", "variance_error", "mse_error")
        return BiasVariance(
            **dict(zip(names, np.moveaxis(parts, 2, 0))),
            diverged=self.diverged.sum(axis=2),
            lam=self.lam,
            alpha=self.alpha,
            n=self.n,
            times=np.array([self.budget]) if self.iterates is None else self.times,
            unit=self.unit,
            learner=self.learner,
        )

    def table(self) -> Any:
        """A pandas DataFrame with a row for each setting and time.

        It has the mean RMSE with its standard error, the mean MSE, and the runs that end diverged.

        Examples
        --------
        >>> walk = td.problems.random_walk()
        >>> td.sweep(walk, lam=0, alpha=0.1, runs=100, episodes=2, rng=0).table().round(3)
           lam  alpha  episodes   rmse  rmse_error    mse  diverged
        0  0.0    0.1         1  0.538       0.001  0.290         0
        1  0.0    0.1         2  0.522       0.002  0.273         0
        """
        import pandas as pd

        rows = {"lam": self.lam} if self.n is None else {"n": self.n}
        axes = rows | {"alpha": self.alpha, self.unit: self.times}
        columns = dict(zip(axes, np.meshgrid(*axes.values(), indexing="ij")))
        by_run = np.moveaxis(self.rmse, 2, 0)
        with np.errstate(all="ignore"):
            columns["rmse"], columns["rmse_error"] = by_run.mean(axis=0), standard_error(by_run)
            columns["mse"] = (by_run**2).mean(axis=0)
        columns["diverged"] = self.diverged.sum(axis=2).repeat(len(self.times))
        return pd.DataFrame({name: column.ravel() for name, column in columns.items()})

    def __repr__(self) -> str:
        names = ("λ" if self.n is None else "n", "α", "runs", "times")
        axes = " × ".join(f"{size:,} {name}" for size, name in zip(self.rmse.shape, names))
        return f"Sweep({axes}, {self.diverged.sum():,} diverged)"


@dataclass(frozen=True, eq=False, repr=False)
class BiasVariance:
    """Estimates from the runs of a `Sweep`. Each is infinite if a run has overflowed.

    Attributes
    ----------
    bias2, variance, mse : (lam, alpha, time) ndarray
        The first two add up to the third. All are unbiased, so a small `bias2` can be below 0.
    bias2_error, variance_error, mse_error : (lam, alpha, time) ndarray
        Their standard errors, which are too small if the runs have missed a heavy tail.
    diverged : (lam, alpha) ndarray
        The number of runs that diverged.
    lam, alpha, n, times, unit, learner
        As in `Sweep`.

    Examples
    --------
    >>> walk = td.problems.random_walk()
    >>> td.sweep(walk, lam=[0, 1], alpha=0.1, runs=9, episodes=5).bias_variance()
    BiasVariance(online TD(λ), accumulating traces: 2 × 1 settings × 1 times)
    """

    bias2: Floats
    variance: Floats
    mse: Floats
    bias2_error: Floats
    variance_error: Floats
    mse_error: Floats
    diverged: Ints
    lam: Floats
    alpha: Any
    n: Ints | None
    times: Ints
    unit: str
    learner: str

    def __repr__(self) -> str:
        rows, columns, times = self.mse.shape
        return f"BiasVariance({self.learner}: {rows} × {columns} settings × {times} times)"


@np.errstate(all="ignore")
def _split(errors: Floats) -> Floats:
    """The first six fields of `BiasVariance`, from errors of shape (run, time, entry)."""
    runs, mean = len(errors), errors.mean(axis=0)
    deviations = errors - mean
    # What each run adds to the three estimates.
    mse = (errors**2).sum(axis=2)
    variance = (deviations**2).sum(axis=2) * runs / (runs - 1)
    shares = (mse - variance, variance, mse)
    parts = np.array([*(share.mean(axis=0) for share in shares), *map(standard_error, shares)])
    return np.where(np.isfinite(parts), parts, np.inf)


@np.errstate(all="ignore")
def standard_error(by_run: Floats) -> Floats:
    """Of the mean along the first axis; infinite if the runs cannot tell."""
    error = by_run.std(axis=0) / np.sqrt(len(by_run) - 1)
    return np.where(np.isfinite(error), error, np.inf)
