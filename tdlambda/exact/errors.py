"""The exact error of TD(λ): episode by episode, and in the long run."""

from __future__ import annotations

from dataclasses import dataclass
from typing import Any

import numpy as np
import scipy
from numpy.typing import ArrayLike

from .. import _checks as checks
from .. import step_sizes
from .._checks import Floats
from ..process.mrp import MRP, require_mrp
from ..step_sizes import StepSize
from . import model, offline, online
from .trace_moments import REMEDY, ErrorMeasure, on_cycles

_MAX_CURVE_STATES = 2_000
_MAX_LIMIT_STATES = 500
_MAX_POINTS = 10**7  # settings × episodes
_MAX_SOLVED = 10**6  # settings × states, where each setting is solved by iteration


@dataclass(frozen=True, eq=False, repr=False)
class ErrorCurves:
    """The error after episodes 1, 2, …; a list of λ or of α adds a leading axis, λ first.

    Attributes
    ----------
    bias2, variance, mse : (..., episodes) array
        Averages over the states that count, with inf where they overflow.
    mean : (..., episodes, n_states) array
        The expected estimate.
    lam, alpha, times, unit, learner
        What was asked for, as in `Sweep`.

    Examples
    --------
    >>> td.exact.error_curves(td.problems.random_walk(), lam=[0, 1], alpha=0.1, episodes=10)
    ErrorCurves(offline TD(λ), accumulating traces: shape (2, 10))
    """

    learner: str
    unit: str
    lam: Floats
    alpha: Any
    times: checks.Ints
    bias2: Floats
    variance: Floats
    mse: Floats
    mean: Floats

    def __repr__(self) -> str:
        return f"ErrorCurves({self.learner}: shape {self.mse.shape})"


def error_curves(
    mrp: MRP,
    *,
    lam: ArrayLike,
    alpha: ArrayLike | StepSize,
    episodes: int,
    initial: ArrayLike = 0,
    update: str = "offline",
    trace: str = "accumulating",
    features: ArrayLike | None = None,
    rmse_weights: ArrayLike | None = None,
    tolerance: float = 0.005,
) -> ErrorCurves:
    """The squared bias, variance and MSE after each episode, as `sweep` would measure them.

    Offline curves are exact, and so are online ones at γλ = 0. Other online curves come from
    ever higher moments of the trace, until two degrees agree. A `ValueError` says if they do
    not, or if the MSE may be infinite; `Sweep.bias_variance` works then too.

    Parameters
    ----------
    lam, alpha : one setting or a list of them
        Offline, an α may be a schedule, whose n counts episodes.
    update : {"offline", "online"}
        Note that the default of `sweep` is "online".
    trace : {"accumulating", "replacing"}
    initial, features, rmse_weights
        As in `sweep`.
    tolerance : float
        How closely two degrees must agree, as a share of the variance and of the MSE.

    Examples
    --------
    >>> walk, study = td.problems.random_walk(5), dict(lam=0.5, alpha=0.1, episodes=10, initial=0.5)
    >>> for update in ("offline", "online"):
    ...     curves = td.exact.error_curves(walk, update=update, **study)
    ...     print(f"{curves.bias2[-1]:.5f} + {curves.variance[-1]:.5f} = {curves.mse[-1]:.5f}")
    0.01048 + 0.00295 = 0.01343
    0.00985 + 0.00286 = 0.01271
    """
    n, episodes = _visited(mrp, _MAX_CURVE_STATES), checks.count("episodes", episodes, 0)
    tolerance = checks.number("tolerance", tolerance, 1e-8, 0.1)
    measure = ErrorMeasure(mrp, features, initial, rmse_weights)
    checks.choice("trace", trace, ("accumulating", "replacing"))
    checks.learner(update, trace, measure.Phi)
    lams, alphas = _lams(lam), _alphas(alpha)
    settings, k = lams.size * alphas.size, len(measure.initial)
    points = settings * episodes
    checks.within_limit("the curves", points, _MAX_POINTS, "settings × episodes")
    checks.within_limit("the curves", points * max(mrp.n_states, k), checks.MAX_NUMBERS, "numbers")
    checks.within_limit("the curves", points * k**2, model.MAX_ENTRIES, "matrix entries")
    if update == "online":
        checks.within_limit("online curves", settings * n, _MAX_SOLVED, "settings × states")
        if not all(map(step_sizes.is_constant, alphas.flat)):
            raise ValueError(f"online curves need a constant alpha, not a schedule; {REMEDY}")
    steps = np.array([step_sizes.first(each, episodes) for each in alphas.flat])

    # A table reads only entries that it has not yet changed, unless a state is visited again.
    as_offline = update == "offline" or (features is None and not on_cycles(mrp).any())
    weights, variance = np.empty((lams.size, *steps.shape, k)), np.empty((lams.size, *steps.shape))
    with np.errstate(all="ignore"):
        for i, each in enumerate(lams.flat if points else []):
            if as_offline:
                weights[i], variance[i] = offline.moments(measure, each, trace, steps)
            else:
                weights[i], variance[i] = online.moments(measure, each, trace, steps, tolerance)
        shape = (*lams.shape, *alphas.shape, episodes)
        weights, variance = weights.reshape(*shape, k), variance.reshape(shape)
        bias2 = model.overflowed(measure.bias2(weights))
        variance = np.where(np.isfinite(variance), variance.clip(0), np.inf)
        return ErrorCurves(
            learner=f"{update} TD(λ), {trace} traces",
            unit="episodes",
            lam=lams,
            alpha=alphas,
            times=np.arange(1, episodes + 1),
            bias2=checks.read_only(bias2),
            variance=checks.read_only(variance),
            mse=checks.read_only(bias2 + variance),
            mean=checks.read_only(model.overflowed(measure.values(weights))),
        )


@checks.refusing_overflow()
def error_limit(mrp: MRP, *, lam: ArrayLike, alpha: ArrayLike, initial: ArrayLike = 0) -> Any:
    """The noise floor of offline tabular TD(λ): the limit of its MSE under a constant step.

    It is inf from `max_stable_alpha` on. Below that the bias dies away and only variance is
    left, so `initial` matters only at α = 0. Lists add axes, λ first.

    Examples
    --------
    >>> td.exact.error_limit(td.problems.random_walk(1), lam=0, alpha=[0.4, 2.5])
    array([0.0625,    inf])
    """
    n = _visited(mrp, _MAX_LIMIT_STATES)
    lams, alphas = _lams(lam), checks.array("alpha", alpha)
    checks.within_limit("the limits", lams.size * alphas.size * n, _MAX_SOLVED, "settings × states")
    checks.every("alpha", alphas, alphas >= 0, "at least 0")
    measure = ErrorMeasure(mrp, None, initial, None)
    limits = np.full((lams.size, alphas.size), np.inf)
    for i, each in enumerate(lams.flat):
        update = offline.TableUpdate(mrp, each, mrp.reachable)
        edge = _edge(mrp, each, largest_step=alphas.max(initial=0))
        for j, step in enumerate(alphas.flat):
            if step == 0:
                limits[i, j] = measure.bias2(measure.initial)
            elif step < edge * (1 - 1e-9):
                limits[i, j] = measure.variance(update.floor(step))
    return limits.reshape(lams.shape + alphas.shape)[()]


def max_stable_alpha(mrp: MRP, *, lam: float) -> float:
    """The constant step below which offline tabular TD(λ) is stable in mean square.

    Beyond it the mean squared error grows without bound, though most runs may look fine.

    Examples
    --------
    >>> round(td.exact.max_stable_alpha(td.problems.random_walk(1), lam=0), 6)
    2.0
    """
    _visited(mrp, _MAX_LIMIT_STATES)
    return _edge(mrp, checks.fraction("lam", lam), largest_step=np.inf)


def _edge(mrp: MRP, lam: float, largest_step: float) -> float:
    """`max_stable_alpha`, as accurately as is needed to judge steps up to `largest_step`."""
    _, labels = scipy.sparse.csgraph.connected_components(mrp.sparse_P, connection="strong")
    # Errors flow one way between components, so each is stable or not by itself. Taken together
    # they would have repeated eigenvalues, which rounding scatters.
    blocks = (labels == each for each in np.unique(labels[mrp.reachable]))
    return min(
        offline.TableUpdate(mrp, lam, block).max_stable_alpha(largest_step) for block in blocks
    )


def _visited(mrp: MRP, limit: int) -> int:
    require_mrp(mrp)
    mrp.require_ending(mrp.reachable, "these errors need whole episodes", "list terminal states")
    n = int(mrp.reachable.sum())
    model.require_dense("the covariance of the estimate", n, limit)
    return n


def _lams(lam: ArrayLike) -> Floats:
    lams = checks.array("lam", lam)
    checks.every("lam", lams, (lams >= 0) & (lams <= checks.NEARLY_ONE), "in [0, 1]")
    return np.where(lams > 1, 1.0, lams)


def _alphas(alpha: Any) -> Any:
    """An array of numbers, or of objects if there is a schedule among them."""
    listed = checks.listed("alpha", alpha, checks.MAX_SETTINGS)
    if any(isinstance(each, step_sizes.PerState) for each in listed):
        raise ValueError(f"per_state steps have no exact curves; {REMEDY}")
    given = listed if np.iterable(alpha) else alpha
    if any(map(callable, listed)):
        return np.array(given, object)
    return checks.array("alpha", given)
