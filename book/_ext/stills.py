"""What stands in for an animation or the explorer on paper, and where no script runs."""

from typing import Any

import numpy as np
from matplotlib.colors import LogNorm
from matplotlib.figure import Figure

BLUE, ORANGE, GREEN = "#0072B2", "#D55E00", "#009E73"
Data = dict[str, Any]


def _panels(height: float, *shape: int, **options: Any) -> tuple[Figure, Any]:
    figure = Figure(figsize=(6.8, height), layout="constrained")
    panels = figure.subplots(*shape, **options)
    for ax in figure.axes:
        ax.spines[["top", "right"]].set_visible(False)
    return figure, panels


def _chosen_runs(data: Data) -> list[Data]:
    """A run for each kind of trace, at the λ with which the animation opens."""
    return data["runs"][data["chosen"]]


def _row(above: Any, below: Any, data: Data, run: Data) -> None:
    """Estimates over their true values, and the trace beneath."""
    states, t = range(len(data["truth"])), data["poster"]
    above.bar(states, run["x"][t], color=BLUE, label="estimate")
    above.plot(states, data["truth"], "k_", markersize=13, label="true value")
    below.bar(states, run["z"][t], color=ORANGE)
    tick_spacing = 1 + len(states) // 10
    below.set(xlabel="state", xticks=states[::tick_spacing])


def walk(data: Data) -> Figure:
    figure, (above, below) = _panels(2.8, 2, 1, sharex=True, height_ratios=[2, 1])
    _row(above, below, data, _chosen_runs(data)[0])
    above.set(ylabel="value")
    above.legend(frameon=False, loc="upper left")
    below.set(ylabel="trace")
    return figure


def traces(data: Data) -> Figure:
    figure, (top, bottom) = _panels(3, 2, 3, sharex=True, sharey="row")
    for above, below, run in zip(top, bottom, _chosen_runs(data)):
        _row(above, below, data, run)
        above.set_title(run["label"], size="medium")
    top[0].set(ylabel="value")
    bottom[0].set(ylabel="trace")
    return figure


def grid(data: Data) -> Figure:
    figure, panels = _panels(2.3, 1, 3)
    run, t = _chosen_runs(data)[0], data["poster"]
    shown = {"Trace": run["z"][t], "Estimate": run["x"][t], "True value": data["truth"]}
    for ax, (title, values) in zip(panels, shown.items()):
        cells = np.reshape(values, (4, 4))
        colours, most = ("Oranges", max(values)) if title == "Trace" else ("Blues", 22)
        ax.imshow(abs(cells), cmap=colours, vmin=0, vmax=1.8 * most)  # pale enough to write on
        for (row, column), value in np.ndenumerate(cells):
            label = f"{value:z.1f}".replace("-", "−")
            ax.text(column, row, label, ha="center", va="center", size=9)
        ax.set_title(title, size="medium")
        ax.set_axis_off()
    return figure


def explorer(data: Data) -> Figure:
    """The explorer as it opens."""
    figure, (left, right) = _panels(3, 1, 2)
    problem, budget = data["problems"][0], data["opening"]["budget"]
    table = {part: np.array(values[budget], float) for part, values in problem["online"].items()}
    _curves(left, data, table, problem["initial"])
    _map(right, data, table, problem["initial"])
    return figure


def _curves(ax: Any, data: Data, table: Data, initial_mse: float) -> None:
    """The parts of the error across λ, with a cross along the top where runs diverged."""
    lams, chosen = np.array(data["lams"]), data["opening"]["alpha"]
    diverged = table["diverged"][:, chosen] > 0
    for part, label, colour in [
        ("mse", "MSE", "black"),
        ("bias2", "squared bias", BLUE),
        ("variance", "variance", GREEN),
    ]:
        margin = 2 * table[f"{part}_error"][:, chosen]
        values = np.where(diverged, np.nan, table[part][:, chosen])
        ax.errorbar(lams, values, margin, fmt=".-", color=colour, label=label)
    near_the_top = np.full(diverged.sum(), 0.97 * initial_mse)
    ax.plot(lams[diverged], near_the_top, "kx")
    ax.set(xlabel="λ", ylim=(0, initial_mse))
    ax.set_title(f"α = {data['alphas'][chosen]}", size="medium")
    ax.legend(frameon=False, loc="upper center", fontsize="small")


def _map(ax: Any, data: Data, table: Data, initial_mse: float) -> None:
    """The MSE over λ and α, blank where it is worse than not learning."""
    lams, alphas = data["lams"], data["alphas"]
    useful = np.where(table["mse"] <= initial_mse, table["mse"], np.nan)
    image = ax.imshow(useful.T, origin="lower", aspect="auto", norm=LogNorm(), cmap="YlGnBu")
    ax.plot(*np.nonzero(table["diverged"]), "x", color="grey")
    ax.plot(*table["best"], "k*", markersize=10)
    ax.set_xticks(range(0, len(lams), 2), lams[::2])
    ax.set_yticks(range(0, len(alphas), 2), alphas[::2])
    ax.set(xlabel="λ", ylabel="α")
    scale = ax.figure.colorbar(image, label="MSE", format="%g", ticks=[0.02, 0.05, 0.1, 0.2])
    scale.minorticks_off()
