"""The look that all the book's figures share."""

import math
from typing import Any

import matplotlib.pyplot as plt
from matplotlib.axes import Axes
from matplotlib.colors import LinearSegmentedColormap
from matplotlib.rcsetup import cycler

from .. import _checks as checks

# Every colour has a contrast of 3:1 with white. The first four are Okabe and Ito's, which stay
# distinct under the common kinds of colour blindness.
BLUE, ORANGE = "#0072B2", "#D55E00"
_CATEGORIES = [BLUE, ORANGE, "#009E73", "#CC79A7", "#946B00", "#5D3A9B", "#555555"]
_LAMBDAS = LinearSegmentedColormap.from_list("λ", ["#0D0887", "#8A12B0", "#D3366B", "#E07000"])
HUGE = 1e70  # beyond this a number counts as an overflow, which Matplotlib cannot scale


def use_style() -> None:
    """Give later figures the book's sizes, fonts and colours.

    Examples
    --------
    >>> td.plot.use_style()
    """
    style: Any = {
        "figure.figsize": (6.8, 3.8),
        "figure.dpi": 130,
        "figure.constrained_layout.use": True,
        "font.size": 10.5,
        "axes.titlesize": "medium",
        "axes.prop_cycle": cycler("color", _CATEGORIES),
        "axes.spines.top": False,
        "axes.spines.right": False,
        "lines.linewidth": 1.7,
        "lines.markersize": 4.5,
        "legend.frameon": False,
        "legend.fontsize": 9.5,
    }
    plt.rcParams.update(style)


def lam_color(lam: float) -> tuple[float, float, float, float]:
    """The colour of λ in every figure: dark blue at 0, through purple, to orange at 1.

    Lightness rises with λ, so the order survives colour blindness and grey print. The scale is
    stretched near 1, where 0.9 and 0.99 behave very differently.

    Examples
    --------
    >>> td.plot.lam_color(0.9) != td.plot.lam_color(0.95)
    True
    """
    lam = checks.fraction("lam", lam)
    memory = math.log(max(1 - lam, 1 / 200)) / math.log(1 / 200)
    return _LAMBDAS((lam + memory) / 2)


def axes_or_new(ax: Axes | None) -> Axes:
    """The given axes, or those of a new figure."""
    if not isinstance(ax, Axes | None):
        raise TypeError(f"ax must be one Axes, such as axes[0] of several; got {ax!r:.60}")
    return plt.subplots(layout="constrained")[1] if ax is None else ax
