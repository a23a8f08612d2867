"""Pictures of an estimate: on a grid, and step by step beside its trace."""

from __future__ import annotations

from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.patches import Rectangle
from numpy.typing import ArrayLike

from .. import _checks as checks
from .._checks import Floats
from ..learning.runs import Run
from .slider import MAX_FRAMES, Slider, slider
from .style import BLUE, HUGE, ORANGE, axes_or_new


def grid(
    values: ArrayLike,
    shape: tuple[int, int],
    *,
    limits: tuple[float, float] | None = None,
    ax: Axes | None = None,
) -> Axes:
    """Draw a value for each cell of a grid of `shape` (rows, columns), numbered by rows.

    `limits` are the values at the ends of the colour scale. A cross marks an overflow.

    Examples
    --------
    >>> ax = td.plot.grid(td.problems.gridworld(4).values, (4, 4))
    """
    rows, columns = (checks.count("shape", n) for n in checks.array("shape", shape, (2,)))
    cells = checks.floats("values", values)
    if cells.shape not in [(rows * columns,), (rows, columns)]:
        raise ValueError(f"values have shape {cells.shape}, but the grid is {rows} × {columns}")
    cells = _masked(cells.reshape(rows, columns))
    low, high = (None, None) if limits is None else checks.array("limits", limits, (2,))
    ax = axes_or_new(ax)
    image = ax.imshow(cells, cmap="Blues", vmin=low, vmax=high)
    if sum(image.get_clim()) < 0:  # keep the light end nearer to 0
        image.set_cmap("Blues_r")
    ax.plot(*np.nonzero(cells.mask.T), "x", color=ORANGE)
    if max(rows, columns) > 12:  # too many cells to write in
        ax.figure.colorbar(image)
    else:
        dots = min(ax.bbox.width / columns, ax.bbox.height / rows)  # across a cell
        points = dots * 72 / ax.figure.dpi
        largest = np.abs(image.get_clim()).max()
        decimals = 2 - int(np.log10(largest)) if 0 < largest < 1 else 2
        for (row, column), value in np.ma.ndenumerate(cells):
            three_digits = float(f"{round(value, decimals):.3g}")
            text = f"{three_digits:zg}".replace("-", "−")
            size = min(10, points / max(3, 0.68 * len(text)))
            _, green, _, _ = image.to_rgba(value)
            ink = "white" if green < 0.55 else "black"
            ax.text(column, row, text, color=ink, size=size, ha="center", va="center")
    ax.set(xticks=[], yticks=[])
    ax.spines[:].set(visible=True, color="0.5")
    return ax


def traces(
    run: Run,
    *,
    episode: int = 0,
    shape: tuple[int, int] | None = None,
    true_values: ArrayLike | None = None,
    steps: ArrayLike | None = None,
) -> Slider:
    """Step through an episode of ``learn(..., history=True)``: the trace, and what it changes.

    Parameters
    ----------
    shape : (rows, columns), optional
        Draw a table as a `grid`, not as bars.
    true_values : array, optional
        Marked over the bars; with features, give weights.
    steps : list of int, optional
        Draw the estimate after these numbers of steps: by default all, or 100 evenly spaced.

    Examples
    --------
    >>> episode = [(0, 0, 1, False), (1, 1, None, True)]
    >>> td.plot.traces(td.learn([episode], n_states=2, gamma=1, lam=0.5, alpha=0.5, history=True))
    <Slider over step: 3 frames>
    """
    if not isinstance(run, Run):
        raise TypeError(f"run must be the result of td.learn, got {run!r:.60}")
    if run.episodes is None or run.iterates is None or run.traces is None or run.td_errors is None:
        raise ValueError("run has no record of its steps; call learn with history=True")
    checks.number("episode", episode, 0, len(run.episodes) - 1)
    episode = checks.count("episode", episode, 0)
    moves = run.episodes[episode]
    first, end = run.episodes.offsets[episode : episode + 2]
    x, deltas = _masked(run.iterates[first : end + 1]), run.td_errors[first:end]
    z = _masked(np.insert(run.traces[first:end], 0, 0, axis=0))  # it is 0 before the first step
    k = len(run.weights)
    table = np.array_equal(run.weights, run.values, equal_nan=True)
    truth = np.zeros(0) if true_values is None else checks.array("true_values", true_values, (k,))
    if steps is None:
        steps = np.linspace(0, len(moves), min(len(moves) + 1, MAX_FRAMES)).round()

    def draw(t: int) -> Figure:
        figure = Figure(figsize=(6.8, 3.2))
        left, right = figure.subplots(1, 2)
        title, state = "before the first step", None
        if t > 0:
            s, reward, after, done = moves[t - 1]
            move = f"state {s} → {'end' if done else after}"
            title = f"{move},  R = {reward:.3g},  δ = {deltas[t - 1]:.3g}".replace("-", "−")
            state = s if table else None
        figure.suptitle(f"{title}  (this run diverged)" if run.diverged else title)
        _panel(left, z[t], np.r_[z.compressed(), 0], shape, state)
        _panel(right, x[t], np.r_[x.compressed(), truth, 0], shape, state)
        name, entry = ("estimate", "state") if table else ("weights", "feature")
        if len(truth) and shape is None:
            right.plot(truth, "o", color="0.15", markerfacecolor="white")
            name += ", and ○ the truth"
        left.set(title="trace", xlabel=entry if shape is None else "")
        right.set(title=name, xlabel=entry if shape is None else "")
        return figure

    alt = f"The trace and the estimate during episode {episode}."
    return slider(draw, checks.indices("steps", steps, len(moves) + 1), label="step", alt=alt)


def _masked(values: Floats) -> Any:
    return np.ma.array(values, mask=~(np.abs(values) < HUGE))


def _panel(ax: Axes, values: Any, span: Floats, shape: Any, state: int | None) -> None:
    """Bars or a grid, on a scale that holds all of `span`, with `state` picked out."""
    if shape is not None:
        grid(values, shape, limits=(span.min(), span.max()), ax=ax)
        if state is not None:
            row, column = divmod(state, shape[1])
            corner = (column - 0.5, row - 0.5)
            outline = Rectangle(corner, 1, 1, fill=False, color=ORANGE, lw=3, zorder=3)
            ax.add_patch(outline).set_clip_on(False)
        return
    places = np.arange(len(values))
    ax.bar(places, values.filled(0), color=np.where(places == state, ORANGE, BLUE))
    ax.plot(places[values.mask], np.zeros(values.mask.sum()), "x", color=ORANGE)
    margin = 0.05 * np.ptp(span) or 1
    ax.set_ylim(span.min() - margin, span.max() + margin)
    ax.locator_params("x", integer=True)
