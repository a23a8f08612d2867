"""The Markov reward process: its model, its exact values, and samples from it."""

from __future__ import annotations

from collections.abc import Iterable
from contextlib import suppress
from dataclasses import dataclass
from functools import cached_property
from typing import Any, Self

import numpy as np
import scipy
from numpy.typing import ArrayLike

from .. import _checks as checks
from .._checks import Bools, Floats, Ints, Seed
from . import chains, outcomes, sampling
from .episodes import Episodes
from .outcomes import Outcomes

_FORGIVEN = 1.001e-3  # the relative change in the values that rescaling the rows may make


class SeveralClasses(ValueError):
    """The chain has no single long-run distribution."""


@dataclass(frozen=True, eq=False, repr=False, init=False)
class MRP(checks.Immutable):
    """A finite Markov reward process. It is immutable, and keeps its own copy of every array.

    Parameters
    ----------
    P : (n, n) array or SciPy sparse matrix
        Transition probabilities. Every row of a state that is not terminal must sum to 1.
        Rounding to six decimals is forgiven, unless it could move the values by over 0.1%.
    r : (n,) or (n, n) array
        The reward for leaving each state, or for each transition.
    gamma : float
        The discount, in [0, 1].
    start : int or (n,) array, optional
        The first state, or its distribution. By default, uniform on non-terminal states.
    terminal : iterable of int
        Entering one of these states ends the episode. Their value is 0 and their rows are ignored.

    Attributes
    ----------
    n_states, gamma, start
        As given; `start` is always a distribution.
    terminal : ndarray of int
        The terminal states.
    outcomes : named tuple of arrays
        ``state``, ``probability``, ``reward``, ``next_state`` and ``done`` of all that can happen.

    Examples
    --------
    >>> chain = td.MRP([[0.5, 0.5], [0.5, 0.5]], [1, 0], gamma=0.9)
    >>> chain.values
    array([5.5, 4.5])
    >>> chain.sample(steps=100, rng=0)
    Episodes(1 episodes, 100 steps, 1 truncated)
    """

    n_states: int
    gamma: float
    start: Floats
    terminal: Ints
    outcomes: Outcomes

    def __init__(
        self,
        P: Any,
        r: Any,
        gamma: float,
        *,
        start: ArrayLike | None = None,
        terminal: Iterable[int] = (),
    ) -> None:
        self._build(*outcomes.from_matrices(P, r), gamma, start, terminal, "P")

    @classmethod
    def from_outcomes(
        cls,
        state: ArrayLike,
        probability: ArrayLike,
        reward: ArrayLike,
        next_state: ArrayLike,
        done: ArrayLike,
        *,
        n_states: int,
        gamma: float,
        start: ArrayLike | None = None,
        terminal: Iterable[int] = (),
    ) -> Self:
        """A process from five columns, with one row for each thing that can happen in a state.

        Use it for random rewards, or when ending belongs to a transition and not to a state.
        A row that is ``done`` may give −1 as its next state.

        Examples
        --------
        >>> coin = td.MRP.from_outcomes([0, 0], [0.5, 0.5], [0, 4], [-1, -1], [True, True],
        ...                             n_states=1, gamma=1)
        >>> coin.values
        array([2.])
        """
        mrp = object.__new__(cls)
        columns = (state, probability, reward, next_state, done)
        mrp._build(checks.state_count(n_states), columns, gamma, start, terminal, "probability")
        return mrp

    def _build(
        self, n_states: int, columns: Any, gamma: float, start: Any, terminal: Any, source: str
    ) -> None:
        listed = np.asarray(checks.listed("terminal", terminal, checks.MAX_STATES))
        flags_each_state = len(listed) == n_states > 2 and np.isin(listed, (0, 1)).all()
        if listed.dtype == bool or flags_each_state:
            raise TypeError("terminal must list state numbers, got a mask; use np.flatnonzero")
        ends = np.zeros(n_states, bool)
        ends[checks.indices("terminal", listed, n_states)] = True
        if ends.all():
            raise ValueError("terminal lists every state, so no episode could start")
        if start is None:
            start = ~ends / np.count_nonzero(~ends)
        elif not np.iterable(start):
            checks.number("start", start, 0, n_states - 1)
            start = np.arange(n_states) == checks.count("start", start, 0)
        table, misses = outcomes.validated(columns, ends, source)
        self.__dict__.update(
            n_states=n_states,
            gamma=checks.fraction("gamma", gamma),
            terminal=checks.read_only(np.flatnonzero(ends)),
            outcomes=table,
        )
        self.__dict__["start"] = checks.read_only(self.checked_weighting("start", start))
        self._refuse_rounding_that_matters(misses, source)

    def _refuse_rounding_that_matters(self, misses: Floats, source: str) -> None:
        """What a row lacks may be a chance of ending. Over the horizon, those chances add up.

        Rescaling moves the values by at most (I − γP)⁻¹ misses, as a share of the largest.
        """
        if misses.max() <= max(1e-13, _FORGIVEN * (1 - self.gamma)):
            return
        states = ~self.endless if self.gamma == 1 else self.nonterminal
        P = self._sparse_P[states][:, states]
        effect = chains.accumulate(self.gamma * P, misses[states]).max(initial=0)
        if effect > _FORGIVEN:
            s = misses.argmax()
            raise ValueError(
                f"row {s} of {source} misses a sum of 1 by {misses[s]:.2g}, and at gamma = "
                f"{self.gamma:.9g} such errors can move the values by {effect:.1%}; divide each "
                "row by its sum or, to end episodes, lead to a state that is listed in terminal"
            )

    def checked_weighting(self, name: str, weights: ArrayLike) -> Floats:
        """`weights` as a distribution on the non-terminal states.

        :meta private:
        """
        checked = checks.distribution(name, weights, self.n_states)
        checks.every(name, checked, self.nonterminal | (checked == 0), "0 in a terminal state")
        return checked

    def __repr__(self) -> str:
        kind = "episodic" if self.episodic else "continuing"
        return f"MRP({self.n_states:,} states, gamma={self.gamma:g}, {kind})"

    @cached_property
    def nonterminal(self) -> Bools:
        """A mask of the states that are not terminal."""
        return checks.read_only(~np.isin(np.arange(self.n_states), self.terminal))

    @cached_property
    def r(self) -> Floats:
        """The expected reward for leaving each state."""
        table = self.outcomes
        means = np.bincount(table.state, table.probability * table.reward, self.n_states)
        return checks.read_only(means)

    @cached_property
    def P(self) -> Floats:
        """The dense matrix of probabilities of moving from s to s′ with the episode going on.

        A row falls short of 1 by the probability that the episode ends there.
        """
        what = "a dense transition matrix"
        checks.within_limit(what, self.n_states, checks.MAX_DENSE_STATES, "rows and columns")
        return checks.read_only(self._sparse_P.toarray())

    @property
    def sparse_P(self) -> chains.Sparse:
        """`P` as a new ``scipy.sparse.csr_array``, for a process of any size."""
        return self._sparse_P.copy()

    @cached_property
    def _sparse_P(self) -> chains.Sparse:
        table, on = self.outcomes, ~self.outcomes.done
        entries = (table.probability[on], (table.state[on], table.next_state[on]))
        return scipy.sparse.csr_array(entries, shape=(self.n_states, self.n_states))

    @cached_property
    def reachable(self) -> Bools:
        """A mask of the non-terminal states that the start can reach. Errors count these."""
        return checks.read_only(chains.reachable(self._sparse_P, self.start > 0))

    @cached_property
    def endless(self) -> Bools:
        """A mask of the states from which no path ends the episode."""
        exits = ~self.nonterminal
        exits[self.outcomes.state[self.outcomes.done]] = True
        return checks.read_only(~chains.reachable(self._sparse_P.T, exits))

    @cached_property
    def episodic(self) -> bool:
        """Whether an episode ends with probability 1."""
        return not (self.endless & self.reachable).any()

    def require_ending(self, states: Bools, needed_for: str, remedy: str) -> None:
        """Refuse if an episode never ends from one of `states`.

        :meta private:
        """
        if (stuck := self.endless & states).any():
            raise ValueError(
                f"{needed_for}, but from state {stuck.argmax()} an episode never ends; {remedy}"
            )

    @cached_property
    def values(self) -> Floats:
        """The value function V, which solves Bellman's equation V = r + γPV."""
        if self.gamma == 1:
            remedy = "use gamma < 1, or list absorbing states in terminal"
            self.require_ending(self.nonterminal, "values at gamma = 1 need an end", remedy)
        return checks.read_only(chains.accumulate(self.gamma * self._sparse_P, self.r))

    @cached_property
    def visits(self) -> Floats:
        """The expected number of visits to each state in one episode."""
        remedy = "sample a number of steps, or set a time_limit"
        self.require_ending(self.reachable, "whole episodes are needed", remedy)
        seen, visits = self.reachable, np.zeros(self.n_states)
        visits[seen] = chains.accumulate(self._sparse_P[seen][:, seen].T, self.start[seen])
        return checks.read_only(visits)

    @cached_property
    def distribution(self) -> Floats:
        """The long-run share of steps spent in each state.

        This is the stationary distribution, or for episodes the normalised `visits`.
        """
        if self.episodic:
            return checks.read_only(self.visits / self.visits.sum())
        # Sooner or later some episode is caught in a closed class, and stays there for ever.
        labels = np.where(self.endless & self.reachable, chains.closed_classes(self._sparse_P), -1)
        inside = labels == labels.max()
        if (rivals := (labels >= 0) & ~inside).any():
            first, second = sorted((inside.argmax(), rivals.argmax()))
            raise SeveralClasses(
                f"the chain has no single long-run distribution: states {first} and {second} "
                "lie in different closed classes; choose a start that leads to only one"
            )
        shares = np.zeros(self.n_states)
        shares[inside] = chains.stationary(self._sparse_P[inside][:, inside])
        return checks.read_only(shares)

    def sample(
        self,
        episodes: int | None = None,
        steps: int | None = None,
        rng: Seed = None,
        *,
        time_limit: int | None = None,
        weighting: ArrayLike | None = None,
    ) -> Episodes:
        """Draw experience: give either `episodes` or `steps`.

        Parameters
        ----------
        episodes : int
            Draw this many episodes.
        steps : int
            Draw this many transitions, starting again whenever an episode ends. A chain that
            never ends gives one trajectory. The last episode may be truncated.
        rng : int or numpy.random.Generator, optional
            The same seed gives the same sample, and a longer sample begins with the shorter.
        time_limit : int, optional
            Truncate every episode after this many transitions.
        weighting : (n,) array, optional
            Draw `steps` independent transitions, each from a state with this distribution.
            Each is an episode of its own, so no trace links them.

        Examples
        --------
        >>> chain = td.problems.coin_chain()
        >>> chain.sample(episodes=3, time_limit=10, rng=0)
        Episodes(3 episodes, 30 steps, 3 truncated)
        >>> chain.sample(steps=4, weighting=[1, 0], rng=0).states.tolist()
        [0, 0, 0, 0]
        """
        return self.sampler(episodes, steps, time_limit, weighting).draw([checks.generator(rng)])

    def sampler(
        self, episodes: Any, steps: Any, time_limit: Any, weighting: Any
    ) -> sampling.Sampler:
        """Check the arguments of `sample` once, for many draws.

        :meta private:
        """
        if (episodes is None) == (steps is None):
            raise ValueError(
                f"give exactly one of episodes and steps, got episodes={episodes} and "
                f"steps={steps}; to cut episodes short, use time_limit"
            )
        limit = checks.NEVER if time_limit is None else checks.duration("time_limit", time_limit)
        starts, reachable = self._starts, self.reachable
        if weighting is not None:
            if steps is None or time_limit is not None:
                raise ValueError(
                    "weighting draws independent transitions, so it takes steps, "
                    "not episodes or a time_limit"
                )
            weights = self.checked_weighting("weighting", weighting)
            starts, limit = sampling.lottery(np.zeros(self.n_states, int), weights), 1
            reachable = chains.reachable(self._sparse_P, weights > 0)
        if steps is not None:
            steps = checks.count("steps", steps, 0)
            budget = (steps, "steps", steps)
            checks.within_limit("the sample", steps, checks.MAX_STEPS, "steps")
        else:
            episodes = checks.count("episodes", episodes, 0)
            length = float(self.visits.sum()) if time_limit is None else self._mean_length(limit)
            what, steps = f"a sample of {episodes:,} episodes", episodes * length
            checks.within_limit(what, steps, checks.MAX_STEPS, "steps on average")
            budget = (episodes, "episodes", steps)
        table = self.outcomes
        model = (starts, self._moves, table.reward, table.next_state, table.done)
        return sampling.Sampler(model, limit, reachable, *budget)

    def _mean_length(self, limit: float) -> float:
        """A bound on the mean length of episodes that are cut off at `limit`."""
        with suppress(ValueError):  # they never end, or too slowly for `visits`
            return min(float(self.visits.sum()), limit)
        return limit

    @cached_property
    def _starts(self) -> sampling.Lottery:
        return sampling.lottery(np.zeros(self.n_states, int), self.start)

    @cached_property
    def _moves(self) -> sampling.Lottery:
        return sampling.lottery(self.outcomes.state, self.outcomes.probability)


def require_mrp(mrp: Any, remedy: str = "") -> None:
    """Refuse anything but a model."""
    if not isinstance(mrp, MRP):
        if hasattr(mrp, "observation_space"):
            remedy = "make one of an environment with from_gymnasium"
        raise TypeError(f"mrp must be an MRP, got {mrp!r:.60}" + (remedy and f"; {remedy}"))
