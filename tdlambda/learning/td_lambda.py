"""TD(λ) with eligibility traces. `step` is the book's Algorithm 7.1, and `td_lambda` repeats it."""

from __future__ import annotations

from dataclasses import replace
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import ArrayLike

from .. import _checks as checks
from .._checks import Bools, Floats, Ints
from .._compiling import compiled, helper, on_own_pages, summing_helper
from ..process.episodes import EpisodeLists, Episodes, last_steps
from ..step_sizes import StepSize
from . import variants
from .runs import NEGLIGIBLE, SUBNORMAL, Estimate, Learner, Record, Run, keep, measure, start_afresh


@helper
def step(w: Workspace, move: Any, gamma: float, lam: float, live: int, n_alphas: int) -> None:
    """Learn a table from one move. `w` holds the arrays, and x[:, i] is the table for alpha[i]."""
    x, z, alpha, push = w.x, w.z, w.alpha, w.push
    s, R, s_next, done = move

    # 1. The TD error.
    for i in range(n_alphas):
        delta = R + (0.0 if done else gamma * x[s_next, i]) - x[s, i]
        push[i] = alpha[i] * delta

    # 2. Every trace decays. Only `live` states have one: z[j] belongs to the state eligible[j].
    for j in range(live):
        z[j] *= gamma * lam

    # 3. The trace of s rises.
    here = w.place[s]
    z[here] = raised(z[here], 1.0, w.trace)

    # 4. The update, x += αδz. Online, `updated` is x itself.
    for j in range(live):
        state, credit = w.eligible[j], z[j]
        for i in range(n_alphas):
            w.updated[state, i] += push[i] * credit


@helper
def raised(z: float, phi: float, trace: int) -> float:
    """What a visit makes of one entry of the decayed trace. φ is not 0; in a table it is 1."""
    if trace == REPLACING:
        return 1.0
    return z + phi


ACCUMULATING, REPLACING, TRUE_ONLINE = 0, 1, 2
TRACES = {"accumulating": ACCUMULATING, "replacing": REPLACING, "true_online": TRUE_ONLINE}


@helper
def linear_trace(w: Workspace, Phi: Floats, move: Any, gamma: float, lam: float) -> None:
    """With features, steps 2 and 3 come first, and the trace rises by Phi[s]."""
    s, _, s_next, done = move
    for j in range(len(w.z)):
        decayed = gamma * lam * w.z[j]
        w.z[j] = decayed if Phi[s, j] == 0 else raised(decayed, Phi[s, j], w.trace)
        w.change[j] = (0.0 if done else gamma * Phi[s_next, j]) - Phi[s, j]


@summing_helper
def linear_update(w: Workspace, R: float, n_alphas: int) -> None:
    """Steps 1 and 4. The estimate of s is Phi[s] · x, so δ = R + (γφ′ − φ) · x."""
    for i in range(n_alphas):
        difference = 0.0
        for j in range(len(w.z)):
            difference += w.change[j] * w.x[j, i]
        w.push[i] = w.alpha[i] * (R + difference)
    for i in range(n_alphas):
        push = w.push[i]
        for j in range(len(w.z)):
            w.updated[j, i] += push * w.z[j]


class Workspace(NamedTuple):
    """What the learners with one λ work on. They share a trace, which does not depend on α."""

    trace: int
    x: Floats  # (k, n_alphas): the table, or the weights
    updated: Floats  # x, or the increments that wait to be added to it
    z: Floats
    eligible: Ints  # the states that have a trace, or all the features
    place: Ints  # where each state stands in `eligible`, or −1
    alpha: Floats
    push: Floats  # αδ
    change: Floats  # with features, γφ(s′) − φ(s)


@compiled
def td_lambda(
    w: Workspace,
    experience: tuple[Ints, Floats, Ints, Bools, Bools],
    rule: tuple[float, Floats, Floats, float],
    out: Record,
    width: int | None,
    features: Floats | None,
    factor: Floats | None,
    offline: bool | None,
    dutch: variants.Dutch | None,
    own: variants.OwnStepSizes | None,
    average: variants.Average | None,
    history: variants.History | None,
) -> None:
    """Learn from each run's experience with each λ in turn.

    Numba leaves out the code for each argument that is None: `width` if there is only one α,
    `features` and `factor` for a table, `offline` for online updates, and the rest, which
    `variants.py` describes, if that option is not in use.
    """
    states, rewards, next_states, dones, last = experience  # `last` marks the end of an episode
    gamma, lams, alphas, negligible = rule
    n_alphas = 1 if width is None else width
    for run, row in np.ndindex(len(out.marks), len(lams)):
        lam, marks = lams[row], out.marks[run]
        n, began = 0, marks[0]  # the number of updates made, and the episode's first step
        live = 0 if features is None else len(w.z)
        start_afresh(w.x, out)
        if own is not None:
            own.visits[:] = 0
        if average is not None:
            variants.restart(average)

        for time in range(len(marks) - 1):
            for t in range(marks[time], marks[time + 1]):
                s = np.uint32(states[t])  # an unsigned index is faster
                move = (s, rewards[t], np.uint32(next_states[t]), dones[t])
                if features is None and w.place[s] < 0:
                    w.eligible[live], w.place[s], w.z[live] = s, live, 0.0
                    live += 1
                if n == 0 or len(alphas) > 1:  # constant step sizes have a single row
                    for i in range(n_alphas):
                        w.alpha[i] = alphas[n, i]

                if own is not None:
                    variants.defer_step_sizes(w, own)
                if average is not None:
                    variants.catch_up(average, w, live, n)
                if history is not None:
                    history.td_errors[t] = variants.td_error(w.x, features, move, gamma)

                if dutch is not None:
                    variants.true_online_step(w, dutch, features, move, gamma, lam, live, n_alphas)
                elif features is None:
                    step(w, move, gamma, lam, live, n_alphas)
                else:
                    linear_trace(w, features, move, gamma, lam)
                    linear_update(w, rewards[t], n_alphas)

                if own is not None:
                    variants.apply_own_step_sizes(w, own, alphas, live, s)
                if offline is not None and last[t]:
                    variants.apply_episode(w.x, w.updated, features, states[began : t + 1])
                if offline is None or last[t]:
                    n += 1
                if history is not None:
                    variants.note_step(history, w, dutch, average, live, t, n)

                # Traces end with the episode. Every 32 steps, drop those that have faded.
                forget_all = last[t] or lam == 0
                if forget_all or (t - began) % 32 == 31:
                    floor = np.inf if forget_all else negligible
                    if dutch is not None:
                        variants.drop_dutch_traces(w, dutch, live, floor, last[t])
                    live = _drop_traces(w, features, live, floor)
                    began = t + 1 if last[t] else began
                    if out.stop[0]:  # Ctrl-C
                        break

            if out.stop[0]:
                break
            if average is not None:
                variants.form_average(average, w.x, n)
            x = w.x if average is None else average.mean
            measure(x, factor, out, (run, row, time), w.push, n_alphas)
            keep(x, out, (run, row, time))


@helper
def _drop_traces(w: Workspace, features: Floats | None, live: int, floor: float) -> int:
    """Set the traces below `floor` to 0, and return the number that are still live."""
    if features is not None:
        for j in range(live):
            w.z[j] = w.z[j] if abs(w.z[j]) >= floor else 0.0
        return live
    kept = 0
    for j in range(live):
        state = w.eligible[j]
        w.place[state] = -1
        if abs(w.z[j]) >= floor:
            w.eligible[kept], w.place[state], w.z[kept] = state, kept, w.z[j]
            kept += 1
    return kept


class TDLambda(Learner):
    """TD(λ) for each λ and each α. The arguments are those of `learn`."""

    history: variants.History | None = None

    def __init__(
        self,
        estimate: Estimate,
        gamma: float,
        lams: list[float],
        alphas: list[StepSize],
        trace: str = "accumulating",
        update: str = "online",
        average_from: int | None = None,
    ) -> None:
        super().__init__(estimate, gamma, lams, alphas, update)
        self.trace = checks.choice("trace", trace, TRACES)
        checks.learner(update, trace, estimate.features, any(self.alphas.per_state))
        if average_from is not None:
            average_from = checks.duration("average_from", average_from, 0)
        self.average_from = average_from
        # Features can have any scale, so none of their traces is negligible.
        self.negligible = NEGLIGIBLE if estimate.features is None else SUBNORMAL

    def __str__(self) -> str:
        name = f"{self.update} TD(λ), {self.trace} traces"
        name = "true online TD(λ)" if self.trace == "true_online" else name
        return name if self.average_from is None else f"{name}, averaged"

    def learn(self, data: Episodes, out: Record) -> None:
        n_runs, n_lams, n_alphas, _ = out.rmse.shape
        w = self._workspace(alone=n_runs == n_lams == n_alphas == 1)
        td_lambda(
            w,
            (data.states, data.rewards, data.next_states, data.dones, last_steps(data.offsets)),
            (self.gamma, self.lams, self.step_sizes(data, out), self.negligible),
            out,
            width=n_alphas if n_alphas > 1 else None,
            features=self.estimate.features,
            factor=self.estimate.factor,
            offline=True if self.update == "offline" else None,
            dutch=variants.dutch(w.x) if self.trace == "true_online" else None,
            own=variants.own_step_sizes(self.alphas, w.x) if any(self.alphas.per_state) else None,
            average=None if self.average_from is None else variants.average(w.x, self.average_from),
            history=self.history,
        )

    def _workspace(self, alone: bool) -> Workspace:
        k, n_alphas = len(self.estimate.initial), self.shape[1]
        vectors: list[Any] = [np.zeros(size) for size in (k * n_alphas, k, k, n_alphas, n_alphas)]
        vectors += [np.arange(k, dtype=np.uint32), np.full(k, -1, np.int32)]
        x, z, change, alpha, push, eligible, place = vectors if alone else on_own_pages(vectors)
        # The innermost loop should run along memory: over α in a table, and else over features.
        over_alpha = self.estimate.features is None or self.trace == "true_online"
        x = x.reshape((k, n_alphas), order="C" if over_alpha else "F")
        waits = self.update == "offline" or any(self.alphas.per_state)
        updated = np.zeros_like(x) if waits else x
        return Workspace(TRACES[self.trace], x, updated, z, eligible, place, alpha, push, change)


def learn(
    episodes: EpisodeLists,
    *,
    gamma: float,
    lam: float,
    alpha: StepSize,
    n_states: int | None = None,
    features: ArrayLike | None = None,
    trace: str = "accumulating",
    update: str = "online",
    initial: ArrayLike = 0,
    true_values: ArrayLike | None = None,
    rmse_weights: ArrayLike | None = None,
    record_every: int | None = None,
    average_from: int | None = None,
    history: bool = False,
) -> Run:
    """Run TD(λ) with eligibility traces over the episodes, in order.

    Parameters
    ----------
    episodes : Episodes or lists of (state, reward, next_state, done)
        The experience. The trace starts at zero in each episode.
    gamma, lam : float
        The discount and the trace decay, each in [0, 1].
    alpha : float or callable
        The step size, or a schedule a(n). The index n counts updates from 0: steps when online,
        and episodes when offline.
    n_states : int, optional
        The size of the table. It can be left out when `features` are given.
    features : (n_states, k) array, optional
        Learn weights θ, and estimate the values by ``features @ θ``.
    trace : {"accumulating", "replacing", "true_online"}
        Replacing traces need features that are 0 or 1.
    update : {"online", "offline"}
        Offline, an episode's increments are summed with the estimate frozen.
    initial : float or (k,) array
        The first weights.
    true_values : (n_states,) array, optional
        Measure the RMSE against these.
    rmse_weights : (n_states,) array, optional
        How much each state counts in the RMSE; ``mrp.distribution`` gives ‖·‖_d. By default the
        non-terminal states that the start can reach count equally. Lists and logs do not say which
        those are, so there all count but the states that are only ever entered at termination.
    record_every : int, optional
        Measure the RMSE every so many steps, and not after each episode.
    average_from : int, optional
        Report the Polyak-Ruppert average of the iterates that follow this many updates, in the
        history too. Until there is one, the iterate itself is reported.
    history : bool
        Also keep every step's weights, trace and TD error, for `Run.table`.

    Examples
    --------
    >>> episode = [(0, 0, 1, False), (1, 1, None, True)]
    >>> td.learn([episode], n_states=2, gamma=0.9, lam=0.5, alpha=0.5).values
    array([0.225, 0.5  ])
    """
    estimate, data = Estimate.with_data(
        episodes, n_states, features, initial, true_values, rmse_weights
    )
    learner = TDLambda(estimate, gamma, [lam], [alpha], trace, update, average_from)
    if not history:
        return learner.run_once(data, record_every)
    learner.history = variants.history(data.n_steps, estimate.initial)
    run = learner.run_once(data, record_every)
    return replace(run, episodes=data, **learner.history._asdict())
