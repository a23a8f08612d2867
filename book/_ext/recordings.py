"""The runs that the site plays back. The package learns, and the page only draws."""

from collections.abc import Iterable
from typing import Any

import numpy as np

import tdlambda as td

Data = dict[str, Any]
TRACES = {"Accumulating": "accumulating", "Replacing": "replacing", "Dutch": "true_online"}


def record(
    mrp: td.MRP,
    *,
    episodes: int,
    lams: list[float],
    alpha: float,
    poster: int,
    kinds: Iterable[str] = ("Accumulating",),
) -> Data:
    """A run for each λ and kind of trace, on the same episodes. A still ends episode `poster`."""
    sample = mrp.sample(episodes=episodes, rng=0)
    problem: Data = dict(n_states=mrp.n_states, gamma=mrp.gamma, true_values=mrp.values)

    def run(lam: float, label: str) -> Data:
        method: Data = dict(lam=lam, alpha=alpha, trace=TRACES[label])
        learned = td.learn(sample, **problem, **method, history=True, record_every=1)
        return {"label": label} | _history(learned)

    return {
        "truth": mrp.values.round(3).tolist(),
        "terminal": np.flatnonzero(~mrp.nonterminal).tolist(),
        "states": sample.states.tolist(),
        "rewards": sample.rewards.tolist(),
        "nextStates": sample.next_states.tolist(),
        "offsets": sample.offsets.tolist(),
        "poster": int(sample.offsets[poster]),
        "lams": lams,
        "runs": [[run(lam, label) for label in kinds] for lam in lams],
    }


def _history(run: Any) -> Data:
    """Entry t of each list is what stands after t steps."""
    first_trace = 0 * run.values
    return {
        "x": run.iterates.round(3).tolist(),
        "z": np.vstack([first_trace, run.traces]).round(2).tolist(),
        "delta": [None, *run.td_errors.round(3).tolist()],
        "rmse": [None, *run.rmse.round(3).tolist()],
    }


def walk() -> Data:
    mrp = td.problems.random_walk(19, left=-1, right=1)
    data = record(mrp, episodes=20, lams=[0, 0.5, 0.8, 0.9, 0.95], alpha=0.1, poster=20)
    return data | {"view": "walk", "ends": [-1, 1], "chosen": 2, "stepsPerSecond": 30}


def traces() -> Data:
    mrp = td.problems.random_walk(5)
    data = record(mrp, episodes=10, lams=[0, 0.5, 0.9], alpha=0.3, poster=3, kinds=TRACES)
    return data | {"view": "traces", "ends": [0, 1], "chosen": 2, "stepsPerSecond": 1.5}


def grid() -> Data:
    mrp = td.problems.gridworld(4)
    data = record(mrp, episodes=60, lams=[0, 0.5, 0.8, 0.9], alpha=0.1, poster=60)
    return data | {"view": "grid", "chosen": 2, "stepsPerSecond": 6}


def as_digits(sample: td.Episodes) -> str:
    """The states that each episode visits, with spaces between episodes: "234 21210"."""
    visits = ["".join(str(state) for state, *_ in episode) for episode in sample]
    return " ".join(visits)


def classic_study() -> Data:
    """Runs of the 5-state walk for a reader's TD(λ), and the curve that they should follow."""
    mrp = td.problems.random_walk(5)
    lam, alpha, episodes = 0.8, 0.1, 40
    exact = td.exact.error_curves(mrp, lam=lam, alpha=alpha, episodes=episodes, update="online")
    generators = np.random.default_rng(0).spawn(100)
    return {
        "runs": [as_digits(mrp.sample(episodes=episodes, rng=rng)) for rng in generators],
        # The arguments of the reader's function, after its episodes.
        "setting": [mrp.n_states, mrp.gamma, lam, alpha, mrp.values.tolist(), 0.1],
        "exact": exact.mse.tolist(),
    }
