"""Stochastic approximation, x ← x + a(n)(h(x) + M), and the ODE ẋ = h(x) that it follows.

A drift h takes points along the last axis: given an array of shape (runs, dim) it returns one of
the same shape. So write ``b - x @ A.T`` for a linear drift, and ``x[..., 0]`` for a coordinate.
"""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any, TypeAlias

import numpy as np
import scipy
from numpy.typing import ArrayLike

from . import _checks as checks
from . import step_sizes
from ._checks import Bools, Floats, Ints, Seed

__all__ = ["Paths", "simulate", "solve_ode"]

Drift: TypeAlias = Callable[[Floats], Any]
Noise: TypeAlias = Callable[[Floats, np.random.Generator], Any]

_MAX_STEPS = 10**7
_MAX_UPDATES = 10**10
_MAX_EVALUATIONS = 200_000
_MAX_STARTS = 10**5


@dataclass(frozen=True, eq=False, repr=False)
class Paths:
    """Runs of a stochastic approximation, from the starting point on.

    Attributes
    ----------
    iterates : (run, time, dim) ndarray
        The recorded iterates.
    n : (time,) ndarray
        The number of updates before each of them.
    clock : (time,) ndarray
        The ODE's time at each of them: the sum of the step sizes so far.
    diverged : (run,) ndarray of bool
        Whether the run overflowed, or ended over 1,000 times as large as 1, x0 and the noise,
        with a drift over 10 times the first drift and the noise, and stronger than halfway back.

    Examples
    --------
    >>> td.sa.simulate(lambda x: -x, 1, alpha=0.5, steps=2).clock
    array([0. , 0.5, 1. ])
    """

    iterates: Floats
    n: Ints
    clock: Floats
    diverged: Bools

    def at(self, times: ArrayLike) -> Floats:
        """The recorded iterates joined by straight lines, at these times on the `clock`.

        The result has shape (run, len(times), dim).

        Examples
        --------
        >>> td.sa.simulate(lambda x: -x, 1, alpha=0.5, steps=2).at([0.25])
        array([[[0.75]]])
        """
        t, end = checks.array("times", times, (None,)), self.clock[-1]
        checks.every("times", t, (t >= 0) & (t <= end * (1 + 1e-9)), f"in [0, {end:g}]")
        needed = len(t) * self.iterates[:, 0].size
        checks.within_limit("these times", needed, checks.MAX_NUMBERS, "numbers")
        place = np.interp(t, self.clock, np.arange(len(self.clock)))  # 2.5 is between 2 and 3
        before = self.iterates[:, np.floor(place).astype(int)]
        after = self.iterates[:, np.ceil(place).astype(int)]
        with np.errstate(invalid="ignore", over="ignore"):
            return before + (place % 1)[:, None] * (after - before)

    def __repr__(self) -> str:
        runs, _, dim = self.iterates.shape
        return (
            f"Paths({runs:,} runs of {self.n[-1]:,} steps in {dim} dimensions, "
            f"to time {self.clock[-1]:.3g}, {self.diverged.sum():,} diverged)"
        )


def simulate(
    drift: Drift,
    x0: ArrayLike,
    *,
    alpha: step_sizes.StepSize,
    steps: int,
    noise: Noise | float = 0,
    runs: int = 1,
    rng: Seed = None,
    record_every: int = 1,
    average_from: int | None = None,
) -> Paths:
    """Iterate x ← x + a(n)(drift(x) + noise), for many runs at once.

    Parameters
    ----------
    drift : callable
        The mean field h, from (runs, dim) arrays to (runs, dim) arrays.
    x0 : float, (dim,) or (runs, dim) array
        Where all the runs start, or where each does.
    alpha : float or callable
        The step size, or a schedule a(n).
    noise : float or callable
        The standard deviation of independent normal noise, or a function ``noise(x, rng)`` that
        returns an array shaped like x. With the default, 0, the recursion is Euler's method.
    record_every : int
        Keep every so many iterates, besides the first and the last.
    average_from : int, optional
        Report the Polyak-Ruppert average of the iterates that follow this many updates.

    Examples
    --------
    >>> steps = td.step_sizes.polynomial(1)
    >>> paths = td.sa.simulate(lambda x: 3 - x, 0, alpha=steps, steps=1000, noise=1, runs=50, rng=0)
    >>> paths.iterates[:, -1].mean().round(1)
    np.float64(3.0)
    """
    steps, runs = checks.count("steps", steps, 0), checks.count("runs", runs)
    every = min(checks.count("record_every", record_every), _MAX_STEPS)
    x = _points(x0)
    if runs > 1 and len(x) not in (1, runs):
        raise ValueError(f"x0 has {len(x)} starting points, but runs is {runs}")
    runs, dim = max(runs, len(x)), x.shape[1]
    checks.within_limit("the simulation", steps, _MAX_STEPS, "steps")
    checks.within_limit("the simulation", steps * runs * dim, _MAX_UPDATES, "updates")
    n = np.append(np.arange(0, steps, every), steps)  # the recorded counts
    checks.within_limit("the iterates", len(n) * runs * dim, checks.MAX_NUMBERS, "numbers")
    burn_in = steps if average_from is None else checks.count("average_from", average_from, 0)
    sizes, rng = step_sizes.first(alpha, steps), checks.generator(rng)
    _try_out("drift", drift, x[:1])
    draw = noise if callable(noise) else _normal(checks.number("noise", noise, 0))
    start = x = np.broadcast_to(x, (runs, dim)).copy()
    # A spare generator, so that the trial uses up none of the real draws.
    trial_noise = _try_out("noise", draw, x, np.random.default_rng(0))
    noise_size = np.abs(trial_noise).max()
    if runs > 1 and steps > 0:
        _refuse_mixing(drift, x, sizes[0], trial_noise)

    iterates = np.empty((runs, len(n), dim))
    iterates[:, 0] = x
    total, slot = np.zeros_like(x), 0
    with np.errstate(all="ignore"):
        for count, a in enumerate(sizes.tolist(), 1):
            x = x + a * (drift(x) + draw(x, rng))
            if count > burn_in:
                total += x
            if count % every == 0 or count == steps:
                slot += 1
                iterates[:, slot] = total / (count - burn_in) if count > burn_in else x
        # An iterate can also be far away because its equilibrium is, but then it slows down.
        far = _largest(x) / 1000 > np.maximum(_largest(start), max(noise_size, 1))
        first, halfway, last = (_largest(drift(at)) for at in (start, start / 2 + x / 2, x))
        faster = (last > halfway) & (last / 10 > np.maximum(first, noise_size))
        diverged = (far & faster) | ~np.isfinite(_largest(x))
        clock = np.append(0, sizes.cumsum())
    return Paths(iterates, n, clock[n], diverged)


@np.errstate(all="ignore")
def _refuse_mixing(drift: Drift, start: Floats, a: float, noise: Floats) -> None:
    """After one step, when the runs differ, each must feel the drift that it would alone."""
    x = start + a * (drift(start.copy()) + noise)
    tried = [0, -1]
    together, alone = drift(x.copy())[tried], np.vstack([drift(x[[run]]) for run in tried])
    rounding = 1e-6 * (np.abs(alone).max() + np.abs(x[tried]).max())
    if (np.abs(together - alone) > rounding).any():
        raise ValueError(
            "drift must treat each run, a row of x, by itself, but the rows affect each other; "
            "write x[..., 0] for a coordinate, give norms, sums and means axis=-1, and put what "
            "is random in noise"
        )


def _normal(deviation: float) -> Noise:
    return lambda x, rng: deviation * rng.standard_normal(x.shape)


def _largest(points: Floats) -> Floats:
    return np.abs(points).max(axis=1)


def solve_ode(drift: Drift, x0: ArrayLike, times: ArrayLike) -> Floats:
    """The solution of ẋ = drift(x) that is at `x0` at ``times[0]``, at each of the rising `times`.

    The result has shape (time, dim), or (start, time, dim) if `x0` has a row for each start.

    Examples
    --------
    >>> td.sa.solve_ode(lambda x: -x, 1, [0, 1]).round(6)
    array([[1.      ],
           [0.367879]])
    """
    starts, t = _points(x0), checks.array("times", times, (None,))
    if len(t) < 2:
        raise ValueError(f"times must hold the start and at least one later time, got {t}")
    checks.every("times", t, np.diff(t, prepend=-np.inf) > 0, "later than the time before it")
    checks.within_limit("the solutions", len(t) * starts.size, checks.MAX_NUMBERS, "numbers")
    checks.within_limit("x0", starts.shape[1], checks.MAX_DENSE_STATES, "dimensions")
    checks.within_limit("x0", len(starts), _MAX_STARTS, "starts")
    _try_out("drift", drift, starts[:1])
    solutions = np.array([_integrate(drift, start, t) for start in starts])
    return solutions if np.ndim(x0) == 2 else solutions[0]


def _integrate(drift: Drift, start: Floats, times: Floats) -> Floats:
    evaluations = 0

    def field(time: float, x: Floats) -> Floats:
        nonlocal evaluations
        evaluations += 1
        velocity = drift(x[None])[0]
        if evaluations > _MAX_EVALUATIONS or not np.isfinite(velocity).all():
            raise ValueError(
                f"the solution from x0 = {start} cannot be followed past time {time:.6g}, where it "
                f"is {x}: it blows up, or needs over {_MAX_EVALUATIONS:,} evaluations of the drift"
            )
        return velocity

    with np.errstate(all="ignore"):
        solution = scipy.integrate.solve_ivp(
            field, times[[0, -1]], start, "LSODA", times, rtol=1e-10, atol=1e-12
        )
    if not solution.success:
        raise ValueError(f"the solution from x0 = {start} cannot be followed: {solution.message}")
    return solution.y.T


def _points(x0: ArrayLike) -> Floats:
    points = np.atleast_2d(checks.array("x0", x0))
    if points.ndim > 2 or points.size == 0:
        raise ValueError(
            f"x0 must be a number, a point or rows of points, got shape {points.shape}"
        )
    return points


def _try_out(name: str, function: Callable[..., Any], x: Floats, *extra: Any) -> Floats:
    """Catch a function written for one point: with as many runs as dimensions it would mix runs."""
    rule = f"{name} must map an array of shape (runs, dim) to one of the same shape"
    try:
        with np.errstate(all="ignore"):
            result = function(x.copy(), *extra)
    except (ValueError, IndexError, TypeError) as error:
        raise ValueError(f"{rule}, but failed on shape {x.shape}: {error}") from error
    if not isinstance(result, np.ndarray) or result.shape != x.shape:
        got = f"{type(result).__name__} of shape {np.shape(result)}"
        raise ValueError(f"{rule}, but made a {got} from shape {x.shape}")
    return result
