"""Learning from n-step returns, λ-returns and whole returns, with no traces."""

from __future__ import annotations

import numpy as np
from numpy.typing import ArrayLike

from .. import _checks as checks
from .. import step_sizes
from .._checks import Bools, Floats, Ints
from .._compiling import compiled, helper
from ..process.episodes import EpisodeLists, Episodes, last_steps
from . import variants
from .returns import returns
from .runs import NEGLIGIBLE, Estimate, Learner, Record, Run, keep, measure, start_afresh


def learn_forward(
    episodes: EpisodeLists,
    *,
    gamma: float,
    alpha: step_sizes.StepSize,
    lam: float | None = None,
    n: int | None = None,
    n_states: int | None = None,
    features: ArrayLike | None = None,
    update: str = "sequential",
    initial: ArrayLike = 0,
    true_values: ArrayLike | None = None,
    rmse_weights: ArrayLike | None = None,
) -> Run:
    """Move the estimate of each state visited towards its λ-return or its n-step return.

    Give either `lam` or `n`. With ``update="sequential"`` the updates are made in order of time,
    each from the weights that the one before left. That is n-step TD, and what Sutton and Barto
    call the off-line λ-return algorithm. With ``update="offline"`` an episode's increments are
    summed with the estimate frozen, which equals ``learn(..., update="offline")``.
    The other arguments are those of `learn`.

    Examples
    --------
    >>> episode = [(0, 0, 1, False), (1, 1, None, True)]
    >>> td.learn_forward([episode], n_states=2, gamma=0.9, n=2, alpha=0.5).values
    array([0.45, 0.5 ])
    """
    estimate, data = Estimate.with_data(
        episodes, n_states, features, initial, true_values, rmse_weights
    )
    lams, ns = None if lam is None else [lam], None if n is None else [n]
    return ForwardView(estimate, gamma, lams, ns, [alpha], update).run_once(data)


def monte_carlo(
    episodes: EpisodeLists,
    *,
    gamma: float,
    n_states: int,
    visits: str = "first",
    initial: ArrayLike = 0,
    true_values: ArrayLike | None = None,
    rmse_weights: ArrayLike | None = None,
) -> Run:
    """Estimate each state's value by the mean of the returns that followed visits to it.

    `visits` is "first" to count only an episode's first visit to each state, or "every".
    A state that is never visited keeps its `initial` value. The other arguments are those of
    `learn`. For a constant step size in place of the mean, use ``learn_forward(..., lam=1)``.

    Examples
    --------
    >>> loop = [(0, 1, 0, False), (0, 1, None, True)]
    >>> [td.monte_carlo([loop], gamma=1, n_states=1, visits=v).values for v in ("first", "every")]
    [array([2.]), array([1.5])]
    """
    estimate, data = Estimate.with_data(
        episodes, n_states, None, initial, true_values, rmse_weights
    )
    checks.choice("visits", visits, ("first", "every"))
    running_mean = step_sizes.per_state(step_sizes.polynomial(1))
    learner = ForwardView(estimate, gamma, None, [1], [running_mean])
    if (cut_off := last_steps(data.offsets) & ~data.dones).any():
        episode = data.offsets.searchsorted(cut_off.argmax(), side="right") - 1
        raise ValueError(
            f"episodes[{episode}] is truncated, so its returns are not known; "
            "learn_forward(..., lam=1) completes them with an estimate"
        )
    G = returns(data, np.zeros(data.n_steps), learner.gamma, 1, checks.NEVER, np.zeros(1, bool))
    counted = np.ones(data.n_steps, bool)
    if visits == "first":
        _strike_revisits(counted, data.states, data.offsets, np.full(estimate.n_states, -1))
    # Each visit that counts becomes a final step, which pays its whole return.
    steps = np.flatnonzero(counted)
    states, offsets = data.states[steps], steps.searchsorted(data.offsets)
    return learner.run_once(Episodes.unchecked(states, G[steps], states, counted[steps], offsets))


@compiled
def _strike_revisits(counted: Bools, states: Ints, offsets: Ints, last_seen: Ints) -> None:
    for episode in range(len(offsets) - 1):
        for t in range(offsets[episode], offsets[episode + 1]):
            counted[t] = last_seen[states[t]] < episode
            last_seen[states[t]] = episode


class ForwardView(Learner):
    """A learner for each λ, or each n, and each α."""

    def __init__(
        self,
        estimate: Estimate,
        gamma: float,
        lams: list[float] | None,
        ns: list[int] | None,
        alphas: list[step_sizes.StepSize],
        update: str = "sequential",
    ) -> None:
        if (lams is None) == (ns is None):
            raise ValueError("give exactly one of lam, for λ-returns, and n, for n-step returns")
        self.ns = None
        if ns is not None:
            self.ns = np.array([checks.duration("n", n) for n in ns])
            lams = [1] * len(ns)  # an n-step return is the λ-return at λ = 1, cut off after n
        super().__init__(estimate, gamma, lams or [], alphas, update)
        checks.choice("update", update, ("sequential", "offline"))
        if any(self.alphas.per_state) and (estimate.features is not None or update == "offline"):
            raise ValueError("per_state steps need a table and sequential updates")

    def __str__(self) -> str:
        kind = "λ-returns" if self.ns is None else "n-step returns"
        return f"{self.update} updates towards {kind}"

    def learn(self, data: Episodes, out: Record) -> None:
        features, factor = self.estimate.features, self.estimate.factor
        ends = data.offsets[1:].repeat(data.lengths)  # of each step's episode
        experience = (data.states, data.next_states, data.dones, ends)
        x, offline = np.empty((len(out.initial), self.shape[1])), self.update == "offline"
        work = (x, np.zeros_like(x) if offline else x, np.empty(self.shape[1]))
        rule = (self.gamma, self.step_sizes(data, out), offline)
        own = variants.own_step_sizes(self.alphas, x) if any(self.alphas.per_state) else None
        for row, lam in enumerate(self.lams):
            n = checks.NEVER if self.ns is None else self.ns[row]
            # A return is linear in the estimate, and the rewards' part is the same for every α.
            reward_part = returns(data, np.zeros(data.n_steps), self.gamma, lam, n, out.stop)
            _towards(work, experience, (reward_part, lam, n), rule, out, row, features, factor, own)


@compiled
def _towards(
    work: tuple[Floats, Floats, Floats],
    experience: tuple[Ints, Ints, Bools, Ints],
    target: tuple[Floats, float, int],
    rule: tuple[float, Floats, bool],
    out: Record,
    row: int,
    features: Floats | None,
    factor: Floats | None,
    own: variants.OwnStepSizes | None,
) -> None:
    """Move the estimate of each state visited towards its return. x[:, i] uses alphas[:, i]."""
    x, updated, errors = work  # `updated` is x, or the increments that wait to be added to it
    states, next_states, dones, ends = experience
    (reward_part, lam, n), (gamma, alphas, offline) = target, rule
    for run, marks in enumerate(out.marks):
        updates, began = 0, marks[0]
        start_afresh(x, out)
        if own is not None:
            own.visits[:] = 0
        for time in range(len(marks) - 1):
            for t in range(marks[time], marks[time + 1]):
                if out.stop[0]:
                    return
                s = states[t]
                for i in range(len(errors)):
                    errors[i] = reward_part[t]
                _add_estimate(errors, -1.0, x, features, s)
                # The estimate after step j has the share (1 − λ)γ(γλ)^(j − t) in the return. The
                # last takes all that is left, so at λ = 1 it is the only one.
                last = min(t + n, ends[t]) - 1
                j = last if lam == 1 else t
                weight = gamma ** (j - t + 1)  # of all the returns that reach step j
                while j <= last and weight > NEGLIGIBLE and not dones[j]:
                    share = weight if j == last else weight * (1 - lam)
                    _add_estimate(errors, share, x, features, next_states[j])
                    weight *= gamma * lam
                    j += 1

                for i in range(len(errors)):
                    count = own.visits[s] if own is not None and own.wanted[i] else updates
                    errors[i] *= alphas[min(count, len(alphas) - 1), i]
                for entry in _entries(features, s):
                    phi = 1.0 if features is None else features[s, entry]
                    for i in range(len(errors)):
                        updated[entry, i] += errors[i] * phi

                if own is not None:
                    own.visits[s] += 1
                if not offline:
                    updates += 1
                elif t + 1 == ends[t]:
                    variants.apply_episode(x, updated, features, states[began : t + 1])
                    updates, began = updates + 1, t + 1
            measure(x, factor, out, (run, row, time), errors, len(errors))
            keep(x, out, (run, row, time))


@helper
def _entries(features: Floats | None, s: int) -> range:
    """The weights on which the estimate of s depends."""
    return range(s, s + 1) if features is None else range(0, features.shape[1])


@helper
def _add_estimate(errors: Floats, share: float, x: Floats, features: Floats | None, s: int) -> None:
    for entry in _entries(features, s):
        weight = share if features is None else share * features[s, entry]
        if weight != 0:
            for i in range(len(errors)):
                errors[i] += weight * x[entry, i]
