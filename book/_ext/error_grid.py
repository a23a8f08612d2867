"""The explorer's numbers: squared bias and variance for each problem, budget, λ and α."""

from functools import partial
from typing import Any

import numpy as np

import tdlambda as td

LAMS = [0, 0.1, 0.2, 0.3, 0.4, 0.5, 0.6, 0.7, 0.8, 0.9, 0.95, 1]
ALPHAS = [0.005, 0.01, 0.02, 0.03, 0.05, 0.07, 0.1, 0.15, 0.2, 0.3, 0.4, 0.5, 0.7, 1]
BUDGETS = [2, 5, 10, 20, 50, 100]
RUNS = 1000
PARTS = ["bias2", "variance", "mse"]
SHAPE = (len(BUDGETS), len(LAMS), len(ALPHAS))

Table = dict[str, Any]  # arrays with the axes (budget, λ, α)


def problems() -> dict[str, td.MRP]:
    return {
        "19-state walk": td.problems.random_walk(19, left=-1, right=1),
        "5-state walk": td.problems.random_walk(5),
        "Boyan's chain": td.problems.boyan(),
        "Grid world": td.problems.gridworld(4),
    }


def offline(mrp: td.MRP) -> Table:
    """Exact. A setting diverges if its MSE grows without bound as the episodes go on."""
    curves = td.exact.error_curves(
        mrp, lam=LAMS, alpha=ALPHAS, episodes=max(BUDGETS), update="offline"
    )
    table = {}
    for part in PARTS:
        by_episode = getattr(curves, part)
        table[part] = np.array([by_episode[..., budget - 1] for budget in BUDGETS])
    limits = [td.exact.max_stable_alpha(mrp, lam=lam) for lam in LAMS]
    unstable = [[alpha >= limit for alpha in ALPHAS] for limit in limits]
    table["diverged"] = np.broadcast_to(unstable, SHAPE)
    return table


def online(mrp: td.MRP) -> Table:
    """Simulated. `diverged` counts the runs that had diverged at the end of each budget."""
    sweep = partial(td.sweep, mrp, lam=LAMS, alpha=ALPHAS, runs=RUNS, rng=0, progress=False)
    splits = [sweep(episodes=budget, record_at=[budget]).bias_variance() for budget in BUDGETS]
    standard_errors = [f"{part}_error" for part in PARTS]
    table = {}
    for part in PARTS + standard_errors:
        table[part] = np.array([getattr(split, part)[..., 0] for split in splits])
    table["diverged"] = np.array([split.diverged for split in splits])
    table["overshoots"] = np.broadcast_to(can_overshoot(mrp), SHAPE)
    return table


def can_overshoot(mrp: td.MRP) -> list[list[bool]]:
    """Where states are revisited a trace can near 1 / (1 - λ), and αz above 2 grows an error."""
    revisits = mrp.visits.max() > 1.001
    limits = [2 * round(1 - lam, 2) for lam in LAMS]  # rounded, since 1 - 0.9 is just below 0.1
    return [[revisits and alpha > limit for alpha in ALPHAS] for limit in limits]


def best(table: Table) -> list[list[int]]:
    """For each budget, the indices of the λ and the α with the least MSE."""
    places = [np.unravel_index(mse.argmin(), mse.shape) for mse in table["mse"]]
    return [[int(lam), int(alpha)] for lam, alpha in places]


def four_figures(value: float) -> float | None:
    """JSON has no infinity, so an overflow is None."""
    return float(f"{value:.4g}") if value < 1e300 else None


def as_lists(table: Table) -> Table:
    shorten = np.vectorize(four_figures, otypes=[object])
    lists = {part: shorten(values.astype(float)).tolist() for part, values in table.items()}
    return lists | {"best": best(table)}


def compute() -> dict[str, Any]:
    entries = [
        {
            "name": name,
            "initial": float(np.mean(mrp.values[mrp.nonterminal] ** 2)),
            "online": as_lists(online(mrp)),
            "offline": as_lists(offline(mrp)),
        }
        for name, mrp in problems().items()
    ]
    opening = dict(budget=BUDGETS.index(10), lam=LAMS.index(0.5), alpha=ALPHAS.index(0.15))
    axes = {"lams": LAMS, "alphas": ALPHAS, "budgets": BUDGETS}
    return axes | {"runs": RUNS, "opening": opening, "problems": entries}
