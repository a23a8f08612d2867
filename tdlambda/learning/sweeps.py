"""Many runs of many settings on the same samples: `sweep` and `sweep_forward`."""

from __future__ import annotations

import math
from collections.abc import Iterable, Sequence
from concurrent.futures import Executor
from dataclasses import replace
from functools import partial
from typing import Any, cast

import numpy as np
from numpy.typing import ArrayLike

from .. import _checks as checks
from .._checks import Bools, Floats, Ints, Seed
from ..process.mrp import MRP, require_mrp
from ..process.sampling import Sampler
from ..step_sizes import StepSize
from . import parallel
from .forward import ForwardView
from .runs import Estimate, Learner
from .summaries import Sweep
from .td_lambda import TDLambda

_BLOCK_STEPS, _BLOCK_UPDATES = 10**6, 10**7  # a block of runs should be small, and soon done


def sweep(
    mrp: MRP,
    *,
    lam: float | Iterable[float],
    alpha: StepSize | Iterable[StepSize],
    runs: int,
    episodes: int | None = None,
    steps: int | None = None,
    record_every: int | None = None,
    record_at: ArrayLike | None = None,
    rng: Seed = None,
    executor: Executor | None = None,
    progress: bool = True,
    time_limit: int | None = None,
    weighting: ArrayLike | None = None,
    features: ArrayLike | None = None,
    trace: str = "accumulating",
    update: str = "online",
    initial: ArrayLike = 0,
    true_values: ArrayLike | None = None,
    rmse_weights: ArrayLike | None = None,
    average_from: int | None = None,
    keep_iterates: bool = False,
) -> Sweep:
    """Run `learn` for every λ and every α, on `runs` independent samples from `mrp`.

    All settings see the same samples. Run i learns from ``mrp.sample(..., rng=child)``, where
    the child is ``np.random.default_rng(rng).spawn(runs)[i]``, on any executor.

    Parameters
    ----------
    lam, alpha : one setting or a list of them
        An α may be a schedule.
    runs : int
        How many samples to learn from, each time afresh.
    episodes, steps, time_limit, weighting, rng
        What each run samples, as in `MRP.sample`.
    record_every : int, optional
        With `steps`, measure the error every so many steps. The default is about 100 times in
        all; with `episodes` it is after each episode.
    record_at : rising whole numbers, optional
        Measure after just these numbers of episodes or steps; 0 is before learning.
    executor : concurrent.futures.Executor, optional
        Where the runs go: a process pool, or ``client.get_executor()`` of a Dask cluster.
        By default they go to one thread for each core, or to fewer if the samples are huge.
    progress : bool
        Show a bar once the sweep has taken three seconds.
    true_values, rmse_weights
        By default, the error is against ``mrp.values``, over the non-terminal states that the
        start (or the `weighting`) can reach.
    features, trace, update, initial, average_from
        As in `learn`. A table's terminal states start, and stay, at 0.
    keep_iterates : bool
        Also keep the weights at each recorded time, as `Sweep.bias_variance` over time needs.

    Examples
    --------
    >>> walk = td.problems.random_walk(19, left=-1)
    >>> grid = td.sweep(walk, lam=[0, 0.8], alpha=[0.1, 0.3], runs=100, episodes=10, rng=0)
    >>> grid.rmse.mean(axis=(2, 3)).round(2)
    array([[0.51, 0.44],
           [0.4 , 0.26]])
    """
    require_mrp(mrp, "for given episodes, use learn")
    lams, alphas = _settings("lam", lam, alpha)
    if weighting is not None and any(lams):
        raise ValueError(
            f"lam must be 0 with a weighting, got {max(lams)}: "
            "independent transitions have no history for a trace to remember"
        )
    if update == "offline" and weighting is None and time_limit is None and not mrp.episodic:
        raise ValueError(
            'update="offline" waits for the end of an episode, but this process may never end; '
            'use update="online", or set a time_limit'
        )
    sampler = mrp.sampler(episodes, steps, time_limit, weighting)
    estimate = _estimate(mrp, sampler, features, initial, true_values, rmse_weights)
    learner = TDLambda(estimate, mrp.gamma, lams, alphas, trace, update, average_from)
    times = _recording_times(sampler, record_every, record_at)
    return _run(mrp, learner, sampler, times, keep_iterates, runs, rng, executor, progress)


def sweep_forward(
    mrp: MRP,
    *,
    alpha: StepSize | Iterable[StepSize],
    runs: int,
    episodes: int,
    lam: float | Iterable[float] | None = None,
    n: int | Iterable[int] | None = None,
    record_at: ArrayLike | None = None,
    rng: Seed = None,
    executor: Executor | None = None,
    progress: bool = True,
    time_limit: int | None = None,
    features: ArrayLike | None = None,
    update: str = "sequential",
    initial: ArrayLike = 0,
    true_values: ArrayLike | None = None,
    rmse_weights: ArrayLike | None = None,
    keep_iterates: bool = False,
) -> Sweep:
    """Do for `learn_forward` what `sweep` does for `learn`, over either `lam` or `n`.

    The same `rng` gives the same episodes as in `sweep`.

    Examples
    --------
    >>> walk = td.problems.random_walk(19, left=-1)
    >>> td.sweep_forward(walk, n=[1, 4, 16], alpha=0.3, runs=100, episodes=10, rng=0)
    Sweep(3 n × 1 α × 100 runs × 10 times, 0 diverged)
    """
    require_mrp(mrp, "for given episodes, use learn_forward")
    lams, ns = None, None
    if lam is not None:
        lams, alpha = _settings("lam", lam, alpha)
    if n is not None:
        ns, alpha = _settings("n", n, alpha)
    sampler = mrp.sampler(episodes, None, time_limit, None)
    estimate = _estimate(mrp, sampler, features, initial, true_values, rmse_weights)
    learner = ForwardView(estimate, mrp.gamma, lams, ns, cast(list[StepSize], alpha), update)
    times = _recording_times(sampler, None, record_at)
    result = _run(mrp, learner, sampler, times, keep_iterates, runs, rng, executor, progress)
    return replace(result, n=learner.ns)


def _settings(name: str, rows: Any, alpha: Any) -> tuple[list[Any], list[Any]]:
    """The values along the two axes of the grid."""
    rows = checks.listed(name, rows, checks.MAX_SETTINGS)
    alphas = checks.listed("alpha", alpha, checks.MAX_SETTINGS)
    checks.within_limit("the sweep", len(rows) * len(alphas), checks.MAX_SETTINGS, "settings")
    if not rows or not alphas:
        raise ValueError(f"{'alpha' if rows else name} is empty, but a sweep needs a value")
    return rows, alphas


def _estimate(
    mrp: MRP, sampler: Sampler, features: Any, initial: Any, truth: Any, shares: Any
) -> Estimate:
    if features is None:
        initial = np.where(mrp.nonterminal, checks.vector("initial", initial, mrp.n_states), 0)
    else:
        features = checks.feature_matrix(features, mrp.n_states)
    truth = mrp.values if truth is None else truth
    shares = sampler.reachable if shares is None else shares
    with parallel.lone_blas():
        return Estimate(mrp.n_states, features, initial, truth, shares)


def _recording_times(sampler: Sampler, every: Any, at: Any) -> Ints | range:
    """When to record. A range takes no memory until the limits are passed."""
    budget, in_steps = checks.count(sampler.unit, sampler.budget), sampler.unit == "steps"
    if every is not None and at is not None:
        raise ValueError("give at most one of record_every and record_at")
    if at is not None:
        times = checks.indices("record_at", at, budget + 1).astype(np.int64)
        checks.every("record_at", times, np.diff(times, prepend=0) >= 0, "in rising order")
        if not len(times):
            raise ValueError("record_at is empty, but must hold at least one time")
        return times
    if every is None and in_steps and budget > 100:
        return np.arange(1, 101) * budget // 100
    if every is None:
        return range(1, budget + 1)
    if not in_steps:
        raise ValueError(
            "record_every counts steps, but runs of whole episodes differ in length; "
            "give steps, or list episodes in record_at"
        )
    every = checks.count("record_every", checks.number("record_every", every, 1, budget))
    return range(every, budget + 1, every)


def _run(
    mrp: MRP,
    learner: Learner,
    sampler: Sampler,
    times: Ints | range,
    keep_iterates: bool,
    runs: int,
    rng: Seed,
    executor: Executor | None,
    progress: bool,
) -> Sweep:
    estimate, runs = learner.estimate, checks.count("runs", runs)
    k, settings = len(estimate.initial), math.prod(learner.shape)
    checks.within_limit("the sweep", runs, checks.MAX_RUNS, "runs")
    checks.within_limit("the sweep", runs * settings * sampler.steps, checks.MAX_UPDATES, "updates")
    numbers = runs * settings * (k + len(times) * (1 + k * keep_iterates))
    checks.within_limit("the sweep's results", numbers, checks.MAX_NUMBERS, "numbers")

    times = np.arange(times.start, times.stop, times.step) if isinstance(times, range) else times
    scale = float(np.abs(mrp.outcomes.reward).max())
    bits = checks.generator(rng).bit_generator
    if not isinstance(bits.seed_seq, np.random.SeedSequence):
        raise TypeError(f"rng must be a seed, or come from np.random.default_rng; got {rng!r:.60}")
    task = partial(_block_of_runs, learner, sampler, times, keep_iterates, scale, type(bits))
    memory = sampler.steps + 4 * k * learner.shape[1]  # a sample, and a few arrays like x
    block_size = min(_BLOCK_STEPS, _BLOCK_UPDATES / settings) / sampler.steps
    results = parallel.by_run(task, bits.seed_seq, runs, block_size, memory, executor, progress)
    rmse, iterates, weights, diverged = (np.moveaxis(each, 0, 2) for each in results)
    alphas = learner.alphas.given
    return Sweep(
        rmse=rmse,
        diverged=diverged,
        weights=weights,
        iterates=iterates if keep_iterates else None,
        lam=learner.lams,
        alpha=np.array(alphas, dtype=object if any(map(callable, alphas)) else float),
        n=None,
        times=times,
        unit=sampler.unit,
        budget=sampler.budget,
        initial_rmse=float(np.linalg.norm(estimate.errors(estimate.initial))),
        learner=str(learner),
        _estimate=estimate,
    )


def _block_of_runs(
    learner: Learner,
    sampler: Sampler,
    times: Ints,
    keep_iterates: bool,
    scale: float,
    bit_generator: Any,
    seeds: Sequence[np.random.SeedSequence],
    stop: Bools,
) -> tuple[Floats, Floats, Floats, Bools]:
    """Draw some runs end to end, and learn from them all in one compiled call."""
    # These are the children of `Generator.spawn`. Made one at a time, they are cheap to discard.
    rngs = (np.random.Generator(bit_generator(seed)) for seed in seeds)
    data = sampler.draw(rngs, len(seeds))
    beginnings = sampler.budget * np.arange(len(seeds))
    marks = beginnings[:, None] + np.r_[0, times, sampler.budget]
    if sampler.unit == "episodes":
        marks = data.offsets[marks]
    out = learner.record(data, marks, keep_iterates, stop)
    rmse, iterates, final = out.rmse[..., :-1], out.weights[..., :-1, :], out.weights[..., -1, :]
    return rmse, iterates, final, learner.estimate.diverged(final, scale)
