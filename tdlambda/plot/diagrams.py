"""Pictures of a process and of a flow."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.bezier import BezierSegment
from matplotlib.patches import Circle, FancyArrowPatch, Rectangle
from matplotlib.path import Path
from numpy.typing import ArrayLike

from .. import _checks as checks
from .._checks import Floats
from ..process.mrp import MRP, require_mrp
from ..sa import Drift
from .style import axes_or_new

_MAX_DRAWN = 300
_RADIUS = 0.2
_INCHES = 1.1  # between neighbours
_INK = "0.25"


def chain(
    mrp: MRP,
    *,
    positions: ArrayLike | None = None,
    names: Sequence[str] | None = None,
    probabilities: bool = True,
    ax: Axes | None = None,
) -> Axes:
    """Draw a small process: circles for states, squares for ends, and an arrow for each outcome.

    An arrow is labelled with its probability and, in bold colour, any reward that is not 0.
    A single start state has a heavy outline.

    Parameters
    ----------
    positions : (n_states, 2) array, optional
        Where the states go, with neighbours about 1 apart. By default they stand in a row, or in
        a ring if arrows jump over states.
    names : list of str, optional
        The states' labels. By default, their numbers.
    probabilities : bool
        False leaves the probabilities out, for a chain in which they are all alike.

    Examples
    --------
    >>> ax = td.plot.chain(td.problems.random_walk(5), names="ABCDE")
    """
    require_mrp(mrp)
    n, table = mrp.n_states, mrp.outcomes
    checks.within_limit("the diagram", n + len(table.state), _MAX_DRAWN, "states and arrows")
    own_end = table.done & ~np.isin(table.next_state, mrp.terminal)  # an end that is no state
    strides = np.abs(table.next_state - table.state)[~own_end]
    longest_in_a_row = 1 if n <= 8 else 2  # a large ring is harder to read
    in_a_ring = positions is None and strides.max(initial=0) > longest_in_a_row
    in_a_row = positions is None and not in_a_ring
    xy = _layout(n, in_a_row) if positions is None else checks.array("positions", positions, (n, 2))
    if names is not None and len(names) != n:
        raise ValueError(f"names must have {n} entries, got {len(names)}")
    is_new, ax = ax is None, axes_or_new(ax)
    for s, name in enumerate(range(n) if names is None else names):
        _node(ax, xy[s], str(name), is_end=s in mrp.terminal, is_start=mrp.start[s] == 1)

    corners, routes, taken = list(xy), [], list(xy)
    for s, probability, reward, target, _, leaves in zip(*table, own_end):
        start, end = xy[s], xy[target]
        outward = _unit(start - xy.mean(axis=0), fallback=(1 if reward > 0 else -1, 0))
        if leaves:
            between_two = in_a_row and 0 < s < n - 1
            end = start + ((0, -1.3) if between_two else outward)
            _node(ax, end, "", is_end=True, is_start=False)
        routes.append((s, *end))
        size = routes.count(routes[-1])  # a second arrow on one route goes round the first
        if target == s and not leaves:
            side = np.array([0.0, 1.0]) if in_a_row and n > 2 else outward
            if in_a_ring and own_end[table.state == s].any():  # the way out is taken
                side = _unit(side + 2 * np.array([-side[1], side[0]]))
            spots = _arrow(ax, start, end, side, slope=1.8, reach=0.36 * size)[:1]
        else:
            dx, dy = _unit(end - start)
            side, gap = np.array([-dy, dx]), np.linalg.norm(end - start) - 2 * _RADIUS
            slope = 0.3 / gap if in_a_ring else 0.6  # in a ring, there is no state to go round
            spots = _arrow(ax, start, end, side, slope * size, reach=0.43 * size * gap)
        beside = spots + 0.1 * side  # where a label would stand
        best = _clearest(beside, taken)
        _label(ax, spots[best], side, f"{probability:.2g}" if probabilities else "", reward)
        taken.append(beside[best])
        corners += [end, beside[0]]
    (left, bottom), (right, top) = np.min(corners, axis=0), np.max(corners, axis=0)
    ax.set(xlim=(left - 0.3, right + 0.3), ylim=(bottom - 0.25, top + 0.25), aspect="equal")
    ax.set_axis_off()
    if is_new:  # labels keep their size, so a wide diagram needs a wide figure
        inches = _INCHES * np.array([right - left + 0.6, top - bottom + 0.5])
        ax.figure.set(size_inches=np.clip(inches, (4, 2), 16))
    return ax


def _layout(n: int, in_a_row: bool) -> Floats:
    if in_a_row:
        return np.column_stack([np.arange(n), np.zeros(n)])
    angles = np.pi / 2 - 2 * np.pi * np.arange(n) / n
    radius = 1.1 / np.sin(np.pi / n)
    return radius * np.column_stack([np.cos(angles), np.sin(angles)])


def _clearest(spots: Floats, taken: list[Floats]) -> int:
    """The index of the first spot with room for a label, or else the one with the most."""
    room = np.linalg.norm(spots[:, None] - np.array(taken), axis=2).min(axis=1)
    return int(np.minimum(room, 0.42).argmax())


def _unit(vector: Floats, fallback: tuple[float, float] = (0, 1)) -> Floats:
    length = np.linalg.norm(vector)
    return vector / length if length > 1e-9 else np.array(fallback, dtype=float)


def _node(ax: Axes, centre: Any, name: str, is_end: bool, is_start: bool) -> None:
    style: Any = {"edgecolor": _INK, "linewidth": 2.4 if is_start else 1, "zorder": 2}
    if is_end:
        side = 1.5 * _RADIUS
        ax.add_patch(Rectangle(centre - side / 2, side, side, facecolor="0.8", **style))
    else:
        ax.add_patch(Circle(centre, _RADIUS, facecolor="#e3f0f9", **style))
    ax.text(centre[0], centre[1], name, ha="center", va="center_baseline")


def _arrow(ax: Axes, start: Floats, end: Floats, side: Any, slope: float, reach: float) -> Floats:
    """Join two rims by a cubic Bézier curve that bulges towards `side`.

    It meets each rim at `slope`, and has a control point at a distance `reach` from it. Returns
    some places on the curve for a label, beginning with its top.
    """
    along = np.array([side[1], -side[0]])
    out, back = _unit(slope * side + along), _unit(slope * side - along)
    tail, head = start + _RADIUS * out, end + _RADIUS * back
    points = [tail, tail + reach * out, head + reach * back, head]
    curve = Path(points, [Path.MOVETO, Path.CURVE4, Path.CURVE4, Path.CURVE4])
    ax.add_patch(FancyArrowPatch(path=curve, arrowstyle="-|>", mutation_scale=11, color=_INK))
    return BezierSegment(points)([0.5, 0.4, 0.6, 0.3, 0.7, 0.2, 0.8])


def _label(ax: Axes, spot: Any, side: Floats, probability: str, reward: float) -> None:
    """The probability, with the reward beyond it or, on an upright arrow, below it."""
    upright = abs(side[0]) > 0.8
    align = "left" if side[0] > 0.5 else "right" if side[0] < -0.5 else "center"
    style: Any = {"ha": align, "va": "center_baseline", "textcoords": "offset points", "size": 9}
    offset: Any = side * (4 if upright else 8)
    next_line = np.array([0, -11 if upright else 11 * np.sign(side[1])])
    if upright and probability and reward:
        offset -= next_line / 2  # to centre the two lines
    if probability:
        ax.annotate(probability, spot, offset, **style)
        offset = offset + next_line
    if reward:
        text = f"{reward:+.3g}".replace("-", "−")
        ax.annotate(text, spot, offset, color="#b34700", fontweight="bold", **style)


def phase_portrait(
    drift: Drift,
    xlim: tuple[float, float],
    ylim: tuple[float, float],
    *,
    energy: Callable[[Floats], Any] | None = None,
    levels: Any = 8,
    density: float = 0.7,
    ax: Axes | None = None,
) -> Axes:
    """Draw the flow of ẋ = drift(x) in the plane in grey, ready for iterates to go on top.

    Parameters
    ----------
    drift : callable
        From (m, 2) arrays of points to (m, 2) arrays of velocities, as in `sa`.
    energy : callable, optional
        A Lyapunov function, from (m, 2) to (m,). Its level sets are drawn dashed.
    levels, density
        As in Matplotlib's ``contour`` and ``streamplot``.

    Examples
    --------
    >>> ax = td.plot.phase_portrait(lambda x: -x, (-1, 1), (-1, 1), energy=lambda x: (x**2).sum(-1))
    """
    left, right = sorted(checks.array("xlim", xlim, (2,)))
    bottom, top = sorted(checks.array("ylim", ylim, (2,)))
    x, y = np.meshgrid(np.linspace(left, right, 121), np.linspace(bottom, top, 121))
    points = np.column_stack([x.ravel(), y.ravel()])
    u, v = checks.array("drift(x)", drift(points), points.shape).T.reshape(2, *x.shape)
    ax = axes_or_new(ax)
    ax.streamplot(x, y, u, v, color="0.68", linewidth=0.7, density=density, arrowsize=0.9, zorder=1)
    if energy is not None:
        heights = checks.array("energy(x)", energy(points), (len(points),)).reshape(x.shape)
        ax.contour(x, y, heights, levels, colors="#009E73", linewidths=0.9, linestyles="dashed")
    ax.set(xlim=xlim, ylim=ylim, xlabel="$x_1$", ylabel="$x_2$")
    return ax
