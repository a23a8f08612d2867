"""Step sizes a(n), for updates n = 0, 1, 2, …

Wherever a step size is asked for, give a number, a schedule from this module, or your own
function of n.
"""

import contextlib
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any, TypeAlias

import numpy as np

from . import _checks as checks
from ._checks import Floats

__all__ = ["PerState", "Polynomial", "constant", "first", "per_state", "polynomial"]

StepSize: TypeAlias = float | Callable[[Any], Any]


@dataclass(frozen=True, repr=False)
class Polynomial:
    """The schedule ``scale / (n + offset)**power``. Make one with `polynomial` or `constant`.

    Examples
    --------
    >>> td.step_sizes.polynomial(1, power=0.5).robbins_monro
    False
    """

    scale: float
    offset: float
    power: float

    def __post_init__(self) -> None:
        if checks.number("offset", self.offset) <= 0:
            raise ValueError(f"offset must be above 0, because n starts at 0; got {self.offset}")
        for name in ("scale", "offset", "power"):
            self.__dict__[name] = checks.number(name, getattr(self, name), 0)

    def __call__(self, n: Any) -> Any:
        return self.scale / (n + self.offset) ** self.power

    @property
    def robbins_monro(self) -> bool:
        """Whether the steps have an infinite sum and their squares a finite one."""
        return self.scale > 0 and 0.5 < self.power <= 1

    def __repr__(self) -> str:
        if self.power == 0:
            return f"{self.scale:g}"
        exponent = "" if self.power == 1 else f"^{self.power:g}"
        return f"{self.scale:g}/(n + {self.offset:g}){exponent}"


def polynomial(scale: float, *, offset: float = 1, power: float = 1) -> Polynomial:
    """The step sizes ``scale / (n + offset)**power``.

    Examples
    --------
    >>> schedule = td.step_sizes.polynomial(2, offset=4)
    >>> schedule, schedule(0), schedule(4)
    (2/(n + 4), 0.5, 0.25)
    """
    return Polynomial(scale, offset, power)


def constant(alpha: float) -> Polynomial:
    """The same step size for every update; a plain number means the same.

    Examples
    --------
    >>> td.step_sizes.constant(0.1)(1000)
    0.1
    """
    return Polynomial(checks.number("alpha", alpha, 0), 1.0, 0.0)


@dataclass(frozen=True, repr=False)
class PerState:
    """A schedule that each state of a table follows by itself. Make one with `per_state`.

    Examples
    --------
    >>> td.step_sizes.per_state(td.step_sizes.polynomial(1)).schedule
    1/(n + 1)
    """

    schedule: Callable[[Any], Any]

    def __call__(self, n: Any) -> Any:
        raise TypeError("per_state steps count visits, so only the learner of a table takes them")

    def __repr__(self) -> str:
        return f"{self.schedule!r} per state"


def per_state(schedule: StepSize) -> PerState:
    """For a table: entry s of an update uses ``schedule(n)``, after n earlier visits to s.

    Examples
    --------
    >>> steps = td.step_sizes.per_state(td.step_sizes.polynomial(1))
    >>> episodes = [[(0, 4, None, True)], [(1, 7, None, True)], [(0, 2, None, True)]]
    >>> td.learn(episodes, n_states=2, gamma=1, lam=0, alpha=steps).values
    array([3., 7.])
    """
    return schedule if isinstance(schedule, PerState) else PerState(as_schedule(schedule))


def as_schedule(alpha: StepSize) -> Callable[[Any], Any]:
    """A function of n, whichever way the step size was given."""
    return alpha if callable(alpha) else constant(alpha)


def is_constant(schedule: StepSize) -> bool:
    """Whether every step is known to be the same."""
    return not callable(schedule) or (isinstance(schedule, Polynomial) and schedule.power == 0)


def first(alpha: StepSize, count: int) -> Floats:
    """The step sizes a(0), …, a(count − 1), each checked to be finite and at least 0.

    Examples
    --------
    >>> td.step_sizes.first(lambda n: 1 if n < 2 else 0.5, 4)
    array([1. , 1. , 0.5, 0.5])
    """
    schedule = as_schedule(alpha)
    count = checks.count("count", count, 0)
    checks.within_limit("the schedule", count, checks.MAX_NUMBERS, "step sizes")
    steps = checks.array("alpha", _evaluated(schedule, count), (count,))
    checks.every("alpha", steps, steps >= 0, "at least 0")
    return steps


@np.errstate(all="ignore")
def _evaluated(schedule: Callable[[Any], Any], count: int) -> Any:
    """One call on an array is faster, but can change a function's meaning.

    In ``(n > 9) + (n > 99)``, for one, + would become "or".
    """
    if isinstance(schedule, Polynomial):
        return schedule(np.arange(count, dtype=float))
    steps = np.empty(count)
    for kind in (float, int):  # NumPy can round a result to the type of n, but an index needs int
        try:
            for n in range(count):
                steps[n] = schedule(kind(n))
            return steps
        except Exception as error:
            failure = error
    with contextlib.suppress(Exception):  # it may be written for arrays alone
        return schedule(np.arange(count, dtype=float)).reshape(count)
    raise ValueError(f"alpha({n}) gives no step size: {failure}") from failure


class Schedules:
    """Several schedules side by side, as compiled learners read them."""

    def __init__(self, alphas: Sequence[StepSize]) -> None:
        self.given = list(alphas)
        self.schedules: list[Any] = [
            a.schedule if isinstance(a, PerState) else as_schedule(a) for a in alphas
        ]
        # A constant is the same whoever counts.
        self.per_state = [isinstance(a, PerState) and not is_constant(a.schedule) for a in alphas]
        self.constant = all(map(is_constant, self.schedules))
        self._rows = np.array([[s.scale for s in self.schedules]] if self.constant else [])

    def rows(self, updates: int) -> Floats:
        """At least one row for each update, or a single row if every schedule is constant."""
        rows, updates = self._rows, max(updates, 1)
        if not self.constant and len(rows) < updates:
            checks.within_limit(
                "alpha", updates * len(self.given), checks.MAX_NUMBERS, "step sizes"
            )
            self._rows = rows = np.column_stack([first(s, updates) for s in self.schedules])
        return rows
