"""Experience: episodes of (state, reward, next_state, done), stored as flat arrays."""

from __future__ import annotations

import os
import struct
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property
from itertools import islice
from numbers import Real
from typing import Any, Self, TypeAlias

import numpy as np
from numpy.typing import ArrayLike

from .. import _checks as checks
from .._checks import NOWHERE, STATE_RULE, Bools, Floats, Ints, is_state
from . import columns

Transition: TypeAlias = tuple[int, float, int, bool]
EpisodeLists: TypeAlias = Iterable[Iterable[Sequence[Any]]]

COLUMNS = ("state", "reward", "next_state", "done")
_ARRAYS = ("states", "rewards", "next_states", "dones", "offsets")
_PACK = struct.Struct("4d").pack  # four floats; unlike NumPy, it refuses text and None
_STEP_BYTES = 4 * 8


@dataclass(frozen=True, eq=False, repr=False, init=False)
class Episodes(checks.Immutable):
    """A sequence of episodes, each a list of ``(state, reward, next_state, done)``.

    An episode whose last ``done`` is false was truncated: learners bootstrap from its last
    next state, and still drop the trace. When ``done`` is true the next state is not read.
    Whatever takes `Episodes` also takes such lists directly.

    Attributes
    ----------
    states, rewards, next_states, dones : ndarray
        One read-only entry for each transition, episode after episode.
    offsets : ndarray
        Episode ``i`` is the transitions from ``offsets[i]`` up to ``offsets[i + 1]``.
    reachable : ndarray or None
        A mask of the non-terminal states that the start can reach, if the source is known.

    Examples
    --------
    >>> data = td.Episodes([[(0, 0, 1, False), (1, 1, None, True)], [(1, 0, 0, False)]])
    >>> data
    Episodes(2 episodes, 3 steps, 1 truncated)
    >>> data[0]
    [(0, 0.0, 1, False), (1, 1.0, -1, True)]
    """

    states: Ints
    rewards: Floats
    next_states: Ints
    dones: Bools
    offsets: Ints
    reachable: Bools | None = None

    def __init__(self, episodes: EpisodeLists = ()) -> None:
        self._store(_validated(*_flatten(episodes)), None)

    @classmethod
    def from_arrays(
        cls,
        states: ArrayLike,
        rewards: ArrayLike,
        next_states: ArrayLike,
        dones: ArrayLike,
        offsets: ArrayLike,
        *,
        reachable: ArrayLike | None = None,
    ) -> Self:
        """Episodes from copies of the arrays that are their attributes."""
        given = zip(COLUMNS, (states, rewards, next_states, dones))
        arrays = [checks.floats(f"{name}s", column) for name, column in given]
        shapes = [column.shape for column in arrays]
        if len(set(shapes)) > 1 or arrays[0].ndim != 1:
            raise ValueError(
                f"states, rewards, next_states and dones must be equally long, got shapes {shapes}"
            )
        n_steps = len(arrays[0])
        bounds = checks.indices("offsets", offsets, n_steps + 1)
        spans_all = len(bounds) > 0 and bounds[0] == 0 and bounds[-1] == n_steps
        if not spans_all or (np.diff(bounds) < 0).any():
            raise ValueError(f"offsets must rise from 0 to {n_steps}, got {bounds}")
        mask = None if reachable is None else checks.array("reachable", reachable, (None,)) != 0
        return cls.unchecked(*_validated(arrays, bounds.astype(np.int64)), reachable=mask)

    @classmethod
    def from_columns(cls, table: Any) -> Self:
        """Episodes from a DataFrame, or any mapping of names to columns, with a row for each step.

        The columns are ``episode``, ``state``, ``reward``, ``next_state`` and either ``done`` or
        ``terminated`` and ``truncated``; others are ignored. Episodes may be interleaved, but each
        row must start where its episode's last one ended, unless a column ``jump`` is true there.

        Examples
        --------
        >>> td.Episodes.from_columns({"episode": ["a", "b", "a"], "state": [0, 1, 1],
        ...     "reward": [0, 5, 1], "next_state": [1, 0, None], "done": [False, False, True]})[0]
        [(0, 0.0, 1, False), (1, 1.0, -1, True)]
        """
        return cls.from_arrays(*columns.from_table(table))

    def to_csv(self, path: str | os.PathLike[str]) -> None:
        """Write a log from which `read_episodes` recovers these episodes exactly.

        An existing file is replaced only once the new one is complete.

        Examples
        --------
        >>> import pathlib, tempfile
        >>> with tempfile.TemporaryDirectory() as folder:
        ...     td.Episodes([[(0, 0.5, 1, False)]]).to_csv(path := pathlib.Path(folder, "log.csv"))
        ...     print(path.read_text(), end="")
        episode,state,reward,next_state,terminated,truncated
        0,0,0.5,1,0,1
        """
        columns.write(path, self.states, self.rewards, self.next_states, self.dones, self.offsets)

    @classmethod
    def unchecked(cls, *arrays: Any, reachable: Bools | None = None) -> Self:
        """Take over arrays that are known to be valid, without a copy.

        :meta private:
        """
        episodes = object.__new__(cls)
        episodes._store(arrays, reachable)
        return episodes

    def _store(self, arrays: Sequence[Any], reachable: Bools | None) -> None:
        self.__dict__.update(zip(_ARRAYS, map(checks.read_only, arrays)))
        self.__dict__["reachable"] = None if reachable is None else checks.read_only(reachable)

    @cached_property
    def _highest_state(self) -> int:
        return max(self.states.max(initial=0), self.next_states.max(initial=0))

    @cached_property
    def _only_final(self) -> Ints:
        """The states that are entered only as an episode terminates."""
        final = self.next_states[self.dones]
        final = final[final != NOWHERE]
        if len(final) == 0:
            return final
        goes_on = np.zeros(self._highest_state + 1, bool)
        goes_on[self.states] = goes_on[self.next_states[~self.dones]] = True
        return final[~goes_on[final]]

    def counted_states(self, n_states: int) -> Bools:
        """A mask of the states that an error counts by default.

        :meta private:
        """
        if self.reachable is not None and len(self.reachable) == n_states:
            return self.reachable
        counted = np.ones(n_states, bool)
        counted[self._only_final[self._only_final < n_states]] = False
        return counted

    @property
    def n_steps(self) -> int:
        """The number of transitions in all episodes together."""
        return len(self.states)

    @property
    def lengths(self) -> Ints:
        """The number of transitions in each episode."""
        return self.offsets[1:] - self.offsets[:-1]

    def __len__(self) -> int:
        return len(self.offsets) - 1

    def __iter__(self) -> Iterator[list[Transition]]:
        return map(self.__getitem__, range(len(self)))

    def __getitem__(self, index: Any) -> Any:
        """One episode as a list of tuples; for a slice, a list or a mask, `Episodes`."""
        arrays = (self.states, self.rewards, self.next_states, self.dones)
        if isinstance(index, slice | list | range) or getattr(index, "ndim", 0) == 1:
            lengths = self.lengths[index]
            offsets = np.concatenate([[0], lengths.cumsum()])
            shifts = self.offsets[:-1][index] - offsets[:-1]
            steps = np.arange(offsets[-1]) + shifts.repeat(lengths)
            chosen = (column[steps] for column in arrays)
            return self.unchecked(*chosen, offsets, reachable=self.reachable)
        if not -len(self) <= index < len(self):
            raise IndexError(f"there is no episode {index} among {len(self)}")
        span = slice(self.offsets[:-1][index], self.offsets[1:][index])
        return list(zip(*(column[span].tolist() for column in arrays)))

    def __eq__(self, other: object) -> bool:
        return isinstance(other, Episodes) and all(
            np.array_equal(getattr(self, name), getattr(other, name)) for name in _ARRAYS
        )

    def __repr__(self) -> str:
        truncated = np.count_nonzero(self.lengths) - np.count_nonzero(self.dones)
        return f"Episodes({len(self):,} episodes, {self.n_steps:,} steps, {truncated:,} truncated)"


def as_episodes(episodes: EpisodeLists, n_states: int, *, early_done: bool = False) -> Episodes:
    """`Episodes` whose states are all below `n_states`, which compiled code takes on trust.

    `early_done` lets ``done`` be true inside an episode, as the classic exercise does.
    """
    data = episodes
    if not isinstance(data, Episodes):
        data = Episodes.unchecked(*_validated(*_flatten(data), early_done))
    if data._highest_state >= n_states:
        rule = f"from 0 to {n_states - 1}; a table or features need a row for each state"
        _require(data.offsets, "state", data.states, data.states < n_states, rule)
        readable = data.dones | (data.next_states < n_states)
        _require(data.offsets, "next_state", data.next_states, readable, rule)
    return data


def last_steps(offsets: Ints) -> Bools:
    """A mask of the steps with which an episode ends, by termination or by truncation."""
    begins = np.zeros(offsets[-1] + 1, bool)
    begins[offsets] = True
    return begins[1:]


def _flatten(episodes: EpisodeLists) -> tuple[list[Floats], Ints]:
    """Four float columns and the offsets."""
    is_file_or_table = isinstance(episodes, str | dict) or hasattr(episodes, "columns")
    if is_file_or_table or not isinstance(episodes, Iterable):
        raise TypeError(
            f"episodes must be a list of episodes, got {episodes!r:.60}; "
            "for a file use read_episodes, and for a table Episodes.from_columns"
        )
    table, offsets, most = bytearray(), [0], checks.MAX_TUPLES
    for i, episode in enumerate(episodes):
        if not hasattr(episode, "__iter__"):
            raise TypeError(f"episodes[{i}] must be a list of transitions, got {episode!r:.60}")
        for step in islice(episode, most + 1):  # a generator may never stop
            try:
                state, reward, next_state, done = step
                if done:
                    next_state = _final(next_state)
                table += _PACK(state, reward, next_state, done)
            except (struct.error, TypeError, ValueError, OverflowError):
                t = len(table) // _STEP_BYTES - offsets[i]
                raise _malformed(f"episodes[{i}][{t}]", step) from None
        offsets.append(len(table) // _STEP_BYTES)
        if offsets[-1] > most or i >= most:
            remedy = "only Episodes.from_arrays takes more"
            checks.within_limit("episodes", most + 1, most, "items or more", remedy)
    return list(np.frombuffer(table).reshape(-1, 4).T), np.array(offsets, np.int64)


def _final(next_state: Any) -> float:
    """After termination, the next state need not be a number."""
    try:
        return NOWHERE if next_state is None else float(next_state)
    except (TypeError, ValueError, OverflowError):
        return NOWHERE


def _malformed(place: str, step: Any) -> Exception:
    if isinstance(step, Sequence) and len(step) == 4:
        for name, value in zip(COLUMNS, step):
            if not isinstance(value, Real):
                return TypeError(f"{place}: {name} is {value!r:.60}, not a number")
    return ValueError(
        f"{place} is {step!r:.60}, but must be (state, reward, next_state, done), "
        "four numbers; episodes is a list of lists of these"
    )


def _validated(columns: list[Floats], offsets: Ints, early_done: bool = False) -> list[Any]:
    """The stored form of four float columns."""
    states, rewards, next_states, dones = map(np.ascontiguousarray, columns)
    ended = dones == 1
    _require(offsets, "done", dones, ended | (dones == 0), "True or False")
    _require(offsets, "reward", rewards, np.isfinite(rewards), "finite")
    _require(offsets, "state", states, is_state(states), STATE_RULE)
    named = is_state(next_states)
    _require(offsets, "next_state", next_states, named | ended, STATE_RULE)
    if not early_done:
        rule = "False, since the episode goes on; or split it there"
        _require(offsets, "done", ended, last_steps(offsets) | ~ended, rule)
    next_states = np.where(named, next_states, NOWHERE)
    return [states.astype(np.int32), rewards, next_states.astype(np.int32), ended, offsets]


def _require(offsets: Ints, name: str, values: Any, valid: Bools, rule: str) -> None:
    """Report the first step at which `valid` is false."""
    if not valid.all():
        t = valid.argmin()
        i = np.searchsorted(offsets, t, side="right") - 1
        value = str(values[t]).removesuffix(".0")
        raise ValueError(f"episodes[{i}][{t - offsets[i]}]: {name} is {value}, but must be {rule}")
