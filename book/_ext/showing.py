"""The directives `{watch} name` and `{explore}`, which show what the package has computed."""

import inspect
from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import Any

import error_grid
import recordings
import stills
import tdgrade
import widgets
from docutils import nodes
from execution import ROOT, may_run
from sphinx.environment import BuildEnvironment
from sphinx.util.docutils import SphinxDirective


@dataclass(frozen=True)
class Exhibit:
    compute: Callable[[], Any]
    still: Callable[[Any], Any]
    setting: str  # said of every form
    moment: str  # said of the still figure
    alt: str
    code: str  # what a notebook has in its place


EXHIBITS = {
    "walk": Exhibit(
        recordings.walk,
        stills.walk,
        setting="Online TD(λ) with step size 0.1, on the same twenty walks for every λ. The trace "
        "marks the squares that share each correction, and λ sets how slowly it fades.",
        moment="The end of the last walk, with λ = 0.8.",
        alt="Estimates lie near their true values, above a trace that fades with distance.",
        code="""
import tdlambda as td

# One walk along 19 squares, a step at a time. Try another lam.
watched = td.problems.random_walk(19, left=-1, right=1).sample(episodes=1, rng=0)
td.plot.traces(td.learn(watched, n_states=19, gamma=1, lam=0.8, alpha=0.1, history=True))""",
    ),
    "traces": Exhibit(
        recordings.traces,
        stills.traces,
        setting="Three learners see the same episodes of the 5-state walk, with α = 0.3. "
        "The Dutch trace is that of true online TD(λ).",
        moment="The end of the third episode, with λ = 0.9.",
        alt="The accumulating trace is tallest, the replacing trace at most 1, the Dutch between.",
        code="""
# Try trace="replacing" and trace="true_online" too.
watched = td.problems.random_walk(5).sample(episodes=3, rng=0)
td.plot.traces(
    td.learn(watched, n_states=5, gamma=1, lam=0.9, alpha=0.3, trace="accumulating", history=True),
    episode=2,
)""",
    ),
    "grid": Exhibit(
        recordings.grid,
        stills.grid,
        setting="Online TD(λ) with α = 0.1 on a grid world. The walker moves at random, and loses "
        "1 on each move until it reaches the first or the last cell.",
        moment="The end of the sixtieth episode, with λ = 0.8.",
        alt="Three grids: a trace along the walker's path, the estimates, and the true values.",
        code="""
watched = td.problems.gridworld(4).sample(episodes=60, rng=0)
td.plot.traces(
    td.learn(watched, n_states=16, gamma=1, lam=0.8, alpha=0.1, history=True),
    episode=59,
    shape=(4, 4),
)""",
    ),
}

EXPLORER = Exhibit(
    error_grid.compute,
    stills.explorer,
    setting="Each learner has a table, accumulating traces and a constant step, and starts at 0.",
    moment=f"Online TD(λ) after 10 episodes of the 19-state walk, simulated from "
    f"{error_grid.RUNS:,} runs, with bars of two standard errors. The star marks the best setting "
    "and a cross one where runs diverged. A blank cell is worse than not learning.",
    alt="Bias falls and variance rises with λ, beside a map of the error over λ and α.",
    code="""
# One view of the site's explorer. Try another problem, update, budget or alpha.
explored = td.sweep(
    td.problems.random_walk(19, left=-1, right=1),
    update="online",
    episodes=10,
    lam=[0, 0.2, 0.4, 0.6, 0.7, 0.8, 0.9, 0.95],
    alpha=0.15,
    runs=1000,
    rng=0,
)
td.plot.bias_variance(explored);""",
)


def still_path(name: str) -> Path:
    return widgets.KEPT / f"{name}.png"


def prepare(name: str, exhibit: Exhibit) -> str:
    """Compute the data, draw its still figure, and pack it for the page."""
    print("Computing", name, flush=True)
    data = exhibit.compute()
    widgets.KEPT.mkdir(parents=True, exist_ok=True)
    exhibit.still(data).savefig(still_path(name), dpi=200)
    return tdgrade.pack(data)


def show(env: BuildEnvironment, kind: str, name: str, exhibit: Exhibit) -> list[nodes.Node]:
    sources = [Path(inspect.getfile(function)) for function in (exhibit.compute, exhibit.still)]
    compute = partial(prepare, name, exhibit) if may_run(env, env.docname) else None
    packed = widgets.kept(name, sources, compute)
    cells = [widgets.code_cell(exhibit.code)]
    node = widgets.widget(kind=kind, data=packed, notebook=cells, ids=[f"{kind}-{name}"])
    if packed is None:
        node["kind"] = "draft"
        node += nodes.paragraph(text="This draft has not run the page.")
        return [node]
    picture = still_path(name).relative_to(ROOT).as_posix()
    node += nodes.image(uri=f"/{picture}", alt=exhibit.alt, align="center", classes=["still"])
    moment = nodes.inline(text=f" {exhibit.moment}", classes=["still"])
    node += nodes.paragraph("", exhibit.setting, moment, classes=["setting"])
    return [node]


class Watch(SphinxDirective):
    required_arguments = 1

    def run(self) -> list[nodes.Node]:
        name = self.arguments[0]
        if name not in EXHIBITS:
            raise self.error(f"there is no animation {name!r}; there are {', '.join(EXHIBITS)}")
        return show(self.env, "watch", name, EXHIBITS[name])


class Explore(SphinxDirective):
    def run(self) -> list[nodes.Node]:
        return show(self.env, "explore", "errors", EXPLORER)
