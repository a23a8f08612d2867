"""Which constant λ and α to use: a coarse sweep, a fine one, and a fresh one to judge."""

from __future__ import annotations

from collections.abc import Iterable
from dataclasses import dataclass
from functools import partial
from typing import Any

import numpy as np

from .. import _checks as checks
from .._checks import Floats, Seed
from ..process.mrp import MRP, require_mrp
from .summaries import Sweep, standard_error
from .sweeps import sweep

_LAMS = (0, 0.1, 0.2, 0.3, 0.4, 0.5, 0.6, 0.7, 0.8, 0.85, 0.9, 0.95, 0.98, 1)
_N_ALPHAS = 32  # in the coarse sweep, and at least as many in the fine one
_PER_DOUBLING = 5  # of α, in the fine sweep


@dataclass(frozen=True, eq=False, repr=False)
class Tuning:
    """The best constant setting for one learner and one budget.

    Attributes
    ----------
    lam, alpha : float
        The setting with the least mean RMSE at the end of the budget.
    rmse, rmse_error : float
        That error and its standard error, from runs that were not used to choose.
    ties : ndarray
        The λs that those runs do not show to be worse, by two standard errors of the difference.
    lams, alphas, rmses : ndarray
        Every λ tried, with the α chosen for it and its error.
    learner : str
        Which learner was tuned, in words.

    Examples
    --------
    >>> td.tune(td.problems.random_walk(), episodes=20, rng=0).ties.tolist()
    [0.6]
    """

    lam: float
    alpha: float
    rmse: float
    rmse_error: float
    ties: Floats
    lams: Floats
    alphas: Floats
    rmses: Floats
    learner: str

    def __repr__(self) -> str:
        return (
            f"Tuning(lam={self.lam:g}, alpha={self.alpha:.3g}, RMSE {self.rmse:.3g} "
            f"± {self.rmse_error:.1g}; as good: lam in {self.ties.tolist()})"
        )


def tune(
    mrp: MRP,
    *,
    episodes: int | None = None,
    steps: int | None = None,
    rng: Seed = None,
    lam: float | Iterable[float] | None = None,
    runs: int = 500,
    **options: Any,
) -> Tuning:
    """Find the constant λ and α with the least error after so many `episodes` or `steps`.

    It finds its own range of α. The settings are compared on `runs` runs, and judged on as many
    more. `lam` lists the λs to try; by default there are 14. The other `options` are those of
    `sweep`, such as `features`, `trace`, `update` and `initial`.

    Examples
    --------
    >>> td.tune(td.problems.random_walk(19, left=-1), episodes=10, rng=0)
    Tuning(lam=0.5, alpha=0.473, RMSE 0.138 ± 0.003; as good: lam in [0.5, 0.6])
    """
    require_mrp(mrp)
    if taken := options.keys() & {"alpha", "record_at", "record_every", "keep_iterates"}:
        raise TypeError(f"tune takes no {taken.pop()}: it chooses alpha for the end of the budget")
    if lam is None:
        lam = _LAMS if options.get("weighting") is None else 0
    lams = checks.listed("lam", lam, checks.MAX_SETTINGS)
    runs, rng = checks.count("runs", runs, 2), checks.generator(rng)
    budget: Any = {"episodes": episodes, "steps": steps, "record_at": [episodes or steps]}
    try_out = partial(sweep, mrp, lam=lams, rng=rng, **budget, **options)

    coarse = _too_large(mrp, options.get("features")) / 2.0 ** np.arange(_N_ALPHAS)
    fine = _around_the_best(try_out(alpha=coarse, runs=max(runs // 8, 2)), runs)
    errors = _mean_errors(try_out(alpha=fine, runs=runs))
    alphas, least = np.transpose([_lowest_point(fine, row) for row in errors])
    best = least.argmin()

    # The errors that made the choice are biased downwards, so judge it on fresh runs.
    chosen, column = np.unique(alphas, return_inverse=True)
    grid = try_out(alpha=chosen, runs=runs)
    pairs = (np.arange(len(lams)), column)  # each λ with its own α
    fresh = grid.rmse[pairs][..., 0].T  # (run, λ)
    with np.errstate(all="ignore"):
        excess, rmses = fresh - fresh[:, [best]], fresh.mean(axis=0)
        tied = excess.mean(axis=0) <= 2 * standard_error(excess)
    tied &= ~grid.diverged[pairs].any(axis=1)
    tied[best] = True
    return Tuning(
        lam=float(grid.lam[best]),
        alpha=float(alphas[best]),
        rmse=float(rmses[best]),
        rmse_error=float(standard_error(fresh)[best]),
        ties=grid.lam[tied],
        lams=grid.lam,
        alphas=alphas,
        rmses=rmses,
        learner=grid.learner,
    )


def _too_large(mrp: MRP, features: Any) -> float:
    """A step that overshoots: 8 in a table. Features scale it by their squared length."""
    if features is None:
        return 8
    lengths = (checks.feature_matrix(features, mrp.n_states) ** 2).sum(axis=1)
    return 8 / float(np.median(lengths[lengths > 0])) if lengths.any() else 1


def _mean_errors(grid: Sweep) -> Floats:
    return grid.rmse[..., 0].mean(axis=2)


def _around_the_best(coarse: Sweep, runs: int) -> Floats:
    """One range of α for all λs, which reaches the coarse steps on either side of each λ's best."""
    best = coarse.alpha[_mean_errors(coarse).argmin(axis=1)]
    low, high = best.min() / 2, best.max() * 2
    wanted = _PER_DOUBLING * round(np.log2(high / low))
    n_lams, _, _, k = coarse.weights.shape
    affordable = checks.MAX_NUMBERS // (n_lams * runs * (k + 1))
    return np.geomspace(low, high, max(_N_ALPHAS, min(wanted, affordable)))


def _lowest_point(alphas: Floats, errors: Floats) -> tuple[float, float]:
    """The α and the error at the foot of a parabola in log α, through the best and its neighbours.

    Otherwise a λ would win or lose by how near to its best step the grid happens to fall.
    """
    i = int(errors.argmin())
    if not 0 < i < len(errors) - 1 or errors[i - 1 : i + 2].max() > 1.25 * errors[i]:
        return alphas[i], errors[i]  # at an edge, or beside a cliff, a parabola does not fit
    before, least, after = errors[i - 1 : i + 2]
    slope, curvature = (after - before) / 2, (before - least) + (after - least)
    shift = -slope / curvature  # in steps of the grid
    return alphas[i] * (alphas[1] / alphas[0]) ** shift, least + slope * shift / 2
