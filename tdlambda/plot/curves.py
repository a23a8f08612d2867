"""Errors against time, α and λ. No run is ever left out of a summary."""

from textwrap import fill
from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.lines import Line2D
from matplotlib.ticker import MaxNLocator

from .. import _checks as checks
from .._checks import Floats
from ..exact import ErrorCurves
from ..learning.summaries import BiasVariance, Sweep
from .style import BLUE, HUGE, ORANGE, axes_or_new, lam_color

_STATISTICS = {"mean": "mean RMSE", "median": "median RMSE", "rms": "√(mean MSE)"}
_MARKERS = "os^vDp<>h*"  # neighbouring λs have similar colours, so each also has a shape
_KEYS: dict[str, Any] = {"dashes": ["-", "--", ":", "-."], "points": _MARKERS}
_PARTS = {"mse": ("MSE", "0.15"), "bias2": ("bias²", BLUE), "variance": ("variance", ORANGE)}


def learning_curves(
    sweep: Sweep,
    *,
    alpha: Any = None,
    statistic: str = "mean",
    label: str | None = None,
    ax: Axes | None = None,
) -> Axes:
    """Draw the error against time: a curve for each λ, or for each α if there is only one λ.

    Parameters
    ----------
    alpha : optional
        Draw only this step size. By default, each of several λ has its best α over the whole run.
    statistic : {"mean", "median", "rms"}
        How to summarise the runs; "rms" is the root of what `exact.error_curves` predicts. The
        band is two standard errors either way, or the quartiles for the median.
    label : str, optional
        Each call on one axes has its own dashes. The legend gives them this name, or the learner's.

    Examples
    --------
    >>> grid = td.sweep(td.problems.random_walk(), lam=[0, 0.8], alpha=0.1, runs=20, episodes=50)
    >>> ax = td.plot.learning_curves(grid)
    """
    _check(sweep, statistic)
    n_rows, n_alphas, runs, _ = sweep.rmse.shape
    columns = _kept("alpha", alpha, sweep.alpha)
    if n_rows > 1 and len(columns) > 1:
        scores, _, _ = _summary(_over_time(sweep, "all"), statistic)
        cells = list(enumerate(scores.argmin(axis=1)))
    else:
        cells = [(row, column) for row in range(n_rows) for column in columns]

    ax = axes_or_new(ax)
    dashes = _add_key(ax, label or sweep.learner, "dashes")
    for row, column in cells:
        times, errors = sweep.times, sweep.rmse[row, column].T
        if times[0] > 0:  # every curve begins at the error before learning
            times, errors = np.insert(times, 0, 0), np.insert(errors, 0, sweep.initial_rmse, axis=0)
        name, color = _row_style(sweep, row)
        if len(columns) > 1:
            name += f", α = {_name(sweep.alpha[column])}".replace("<lambda>", f"alpha[{column}]")
            color = color if n_rows > 1 else f"C{column}"
        if lost := sweep.diverged[row, column].sum():
            name += f" ({lost} of {runs} diverged)"
        _band(ax, times, errors, statistic, color).set(label=name, ls=dashes, markevery=[-1])
    ax.set(xlabel=sweep.unit, ylabel=_STATISTICS[statistic])
    ax.xaxis.set_major_locator(MaxNLocator("auto", steps=[1, 2, 5, 10], integer=True))
    return _frame(ax, sweep.initial_rmse, tolerated=3)


def error_vs_alpha(
    sweep: Sweep,
    *,
    over: str = "all",
    statistic: str = "mean",
    label: str | None = None,
    ax: Axes | None = None,
) -> Axes:
    """Draw the error against the step size, with a curve for each λ or n.

    A symbol marks each curve's best step size, and a cross on the top edge each that diverged.

    Parameters
    ----------
    over : {"all", "last"}
        Score a run by its mean error over all recorded times, or by its last.
    statistic, label
        As in `learning_curves`.

    Examples
    --------
    >>> walk = td.problems.random_walk()
    >>> grid = td.sweep(walk, lam=[0, 0.8], alpha=[0.1, 0.2, 0.4], runs=20, episodes=10)
    >>> ax = td.plot.error_vs_alpha(grid)
    """
    _check(sweep, statistic)
    order = _order(sweep.alpha)
    alphas = sweep.alpha[order]
    scores = _over_time(sweep, over, squared=statistic == "rms")[:, order]
    ax = axes_or_new(ax)
    dashes = _add_key(ax, label or sweep.learner, "dashes")
    for row, errors in enumerate(scores):
        name, color = _row_style(sweep, row)
        line = _band(ax, alphas, errors, statistic, color)
        line.set(label=name, ls=dashes, markevery=[np.argmin(line.get_ydata())], markersize=6)
        _cross(ax, alphas[sweep.diverged[row, order].any(axis=1)], color)
    when = "first" if over == "all" else "after"
    ylabel = f"{_STATISTICS[statistic]}, {when} {sweep.times[-1]:,} {sweep.unit}"
    ax.set(xlabel="step size α", ylabel=ylabel)
    return _frame(ax, sweep.initial_rmse, tolerated=1.25)


def bias_variance(
    result: Sweep | BiasVariance | ErrorCurves,
    *,
    lam: float | None = None,
    alpha: Any = None,
    time: int | None = None,
    label: str | None = None,
    ax: Axes | None = None,
) -> Axes:
    """Draw bias², variance and MSE: exact curves as lines, a sweep as points ± 2 standard errors.

    The horizontal axis is the first of λ, α and time that has several values. Across λ, each λ
    has its best α. A cross on the top edge marks a setting that diverged.

    Parameters
    ----------
    lam, alpha, time : optional
        Keep only this one of the result's values. Across λ or α, the default time is the last.
    label : str, optional
        The legend's name for this result. The default names the learner.

    Examples
    --------
    >>> walk, study = td.problems.random_walk(), dict(lam=[0, 0.4, 0.8], alpha=0.1, episodes=10)
    >>> ax = td.plot.bias_variance(td.exact.error_curves(walk, **study))
    >>> ax = td.plot.bias_variance(td.sweep(walk, update="offline", runs=500, **study), ax=ax)
    """
    split = result.bias_variance() if isinstance(result, Sweep) else result
    if not isinstance(split, BiasVariance | ErrorCurves):
        raise TypeError(f"result must come from td.sweep or error_curves, got {result!r:.60}")
    if not split.mse.size:
        raise ValueError("result is empty: it needs at least one setting and one episode")
    x, parts, labels = _section(split, lam, alpha, time)
    ax = axes_or_new(ax)
    if isinstance(split, ErrorCurves):
        style = _add_key(ax, label or f"{split.learner}, exact", "dashes")
    else:
        style = _add_key(ax, label or f"{split.learner}, simulated", "points")
    prefix = "_" if _tagged(ax, "mse") else ""  # which keeps a second call's names off the legend
    for part, (name, color) in _PARTS.items():
        y = parts[part]
        size = 6.5 if part == "mse" else 4  # the MSE shows even behind a part that equals it
        ax.plot(x, y, style, color=color, markersize=size, label=prefix + name, gid=part)
        if isinstance(split, BiasVariance):
            margin = 2 * parts[f"{part}_error"]
            ax.vlines(x, y - margin, y + margin, color=color, linewidth=1)
    _cross(ax, x[np.isnan(parts["mse"])], "0.15")
    drawn = np.concatenate([line.get_ydata() for line in _tagged(ax, "mse")])
    drawn = drawn[drawn > 0]
    if len(drawn) and drawn.max() > 100 * drawn.min():
        top = min(drawn.max(), 1e4 * np.median(drawn))
        ax.set(yscale="log", ylim=(drawn.min() / 30, 2 * top))
    ax.set(**labels)
    _legend(ax, keys=True, frameon=True)  # the frame keeps its symbols apart from the data
    return ax


def _section(split: Any, lam: Any, alpha: Any, time: Any) -> tuple[Any, Any, dict[str, str]]:
    """A line through the (λ, α, time) grid: its x, each field on it, and the axes' labels.

    The fields are NaN where a setting diverged.
    """
    n = getattr(split, "n", None)
    row_name, rows = ("λ", split.lam.ravel()) if n is None else ("n", n)
    alphas, times = split.alpha.ravel(), split.times
    shape = (len(rows), len(alphas), len(times))
    mse = split.mse.reshape(shape)
    i, j, t = _kept("lam", lam, rows), _kept("alpha", alpha, alphas), _kept("time", time, times)
    row, step = f"{row_name} = {rows[i[0]]:g}", f"α = {_name(alphas[j[0]])}"
    after = f"after {times[t[-1]]:,} {split.unit}"
    if len(i) > 1:
        i, t = _order(rows), t[-1]
        if len(j) > 1:
            j, step = mse[i, :, t].argmin(axis=1), "best α"
        x, xlabel, fixed = rows[i], row_name, f"{step}, {after}"
    elif len(j) > 1:
        j, t = _order(alphas), t[-1]
        x, xlabel, fixed = alphas[j].astype(float), "step size α", f"{row}, {after}"
    else:
        x, xlabel, fixed = times[t], split.unit, f"{row}, {step}"

    fields, lost = list(_PARTS), mse[i, j, t] > HUGE
    if isinstance(split, BiasVariance):
        fields += [f"{part}_error" for part in _PARTS]
        lost |= (split.diverged[i, j] > 0) & (t == len(times) - 1)  # a run is judged at its end
    parts = {name: getattr(split, name).reshape(shape)[i, j, t] for name in fields}
    parts = {name: np.where(lost, np.nan, values) for name, values in parts.items()}
    return x, parts, {"xlabel": xlabel, "ylabel": f"squared error\n{fixed}"}


def _check(sweep: Sweep, statistic: str) -> None:
    if not isinstance(sweep, Sweep):
        raise TypeError(f"sweep must be the result of td.sweep, got {sweep!r:.60}")
    checks.choice("statistic", statistic, _STATISTICS)


def _kept(name: str, value: Any, values: Any) -> Any:
    """The position of `value` among `values`, in an array; or all positions, for None."""
    if value is None:
        return np.arange(len(values))
    for position, each in enumerate(values):
        if callable(each) or callable(value):
            found = each == value
        else:
            found = np.isclose(each, checks.number(name, value), atol=0)
        if found:
            return np.array([position])
    remedy = "; a sweep keeps earlier times with keep_iterates=True" if name == "time" else ""
    held = ", ".join(map(_name, values))
    raise ValueError(f"{name} is {value}, but the result has {held:.200}{remedy}")


def _order(values: Any) -> Any:
    if any(map(callable, values)):
        raise ValueError("schedules have no place on an α axis; draw them against time")
    return np.argsort(values)


def _name(alpha: Any) -> str:
    return getattr(alpha, "__name__", str(alpha)) if callable(alpha) else f"{alpha:.3g}"


def _row_style(sweep: Sweep, row: int) -> tuple[str, Any]:
    if sweep.n is None:
        return f"λ = {sweep.lam[row]:g}", lam_color(sweep.lam[row])
    return f"n = {sweep.n[row]}", lam_color(1 - 1 / sweep.n[row])  # the λ that looks as far ahead


def _over_time(sweep: Sweep, over: str, squared: bool = False) -> Floats:
    if checks.choice("over", over, ("all", "last")) == "last":
        return sweep.rmse[..., -1]
    with np.errstate(over="ignore"):
        return np.sqrt((sweep.rmse**2).mean(axis=-1)) if squared else sweep.rmse.mean(axis=-1)


def _summary(errors: Floats, statistic: str) -> Floats:
    """The centre and the two edges of the band, over the runs on the last axis."""
    errors = np.minimum(errors, HUGE)  # an overflowed run stays in, and the curve leaves the frame
    if statistic == "median":
        return np.quantile(errors, [0.5, 0.25, 0.75], axis=-1)
    power = 2 if statistic == "rms" else 1
    mean = (errors**power).mean(axis=-1)
    margin = 2 * (errors**power).std(axis=-1) / np.sqrt(max(errors.shape[-1] - 1, 1))
    return np.array([mean, np.maximum(mean - margin, 0), mean + margin]) ** (1 / power)


def _band(ax: Axes, x: Any, errors: Floats, statistic: str, color: Any) -> Line2D:
    centre, low, high = _summary(errors, statistic)
    marker = _MARKERS[len(_tagged(ax, "curve")) % len(_MARKERS)]
    (line,) = ax.plot(x, centre, color=color, marker=marker, gid="curve")
    # Where a few runs carry the mean, a standard error says nothing, and its band hides the rest.
    telling = (low >= centre / 2) | (statistic == "median")
    ax.fill_between(x, low, high, where=telling, color=color, alpha=0.2, linewidth=0)
    return line


def _tagged(ax: Axes, tag: str) -> list[Line2D]:
    """The lines of one kind that this or an earlier call has drawn."""
    return [line for line in ax.lines if line.get_gid() == tag]


def _add_key(ax: Axes, name: str, tag: str) -> str:
    """Take the next unused "dashes" or "points", and give them a name in the legend."""
    style = _KEYS[tag][len(_tagged(ax, tag)) % len(_KEYS[tag])]
    name = fill(name.replace(", accumulating traces", ""), 26)
    ax.plot([], [], style, color="0.5", label=name, gid=tag)
    return style


def _cross(ax: Axes, lost: Floats, color: Any) -> None:
    """Mark settings that diverged, in a row of their own above the frame."""
    if len(lost):
        if not _tagged(ax, "lost"):
            ax.plot([], [], "x", color="0.3", label="diverged")
        heights = np.full(len(lost), 1 + 0.025 * len(_tagged(ax, "lost")))
        above: Any = {"transform": ax.get_xaxis_transform(), "clip_on": False, "gid": "lost"}
        ax.plot(lost, heights, "x", color=color, markersize=4, **above)


def _legend(ax: Axes, keys: bool, **place: Any) -> None:
    """The curves; then what tells one call from another; then the cross."""
    calls = _tagged(ax, "dashes") + _tagged(ax, "points")
    handles, _ = ax.get_legend_handles_labels()
    entries = [each for each in handles if each not in calls]
    if keys or len(calls) > 1:
        entries += calls
    entries.sort(key=lambda each: each.get_label() == "diverged")
    ax.legend(entries, [_caption(ax, each) for each in entries], **place)


def _caption(ax: Axes, line: Any) -> str:
    """A line's label, which says so if it is a curve that lies almost wholly above the frame."""
    label = line.get_label()
    if line.get_gid() != "curve" or "diverged" in label:
        return label
    above = line.get_ydata() > ax.get_ylim()[1]
    hidden = above.any() and above[1:].sum() >= 0.9 * len(above[1:])  # a curve starts in sight
    return f"{label} (off scale)" if hidden else label


def _frame(ax: Axes, initial: float, tolerated: float) -> Axes:
    """Keep curves that go past `tolerated` times the initial error from flattening the rest."""
    drawn = np.concatenate([line.get_ydata() for line in _tagged(ax, "curve")])
    best, worst = drawn.min(), drawn.max()
    if len(_tagged(ax, "dashes")) > 1:
        ax.autoscale(axis="y")
    if best < initial < worst / tolerated:
        top = 1.05 * initial
        ax.set(yscale="linear", ylim=(max(best - 0.1 * (top - best), 0), top))
    elif worst > 1000 * best > 0 and worst > initial:
        ax.set_yscale("log")
    _legend(ax, keys=False, loc="upper left", bbox_to_anchor=(1, 1))
    return ax
