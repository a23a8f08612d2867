"""Argument checks and size limits. Every error names the argument, the place and the value."""

from __future__ import annotations

import copy
import math
from collections.abc import Collection, Iterator
from contextlib import contextmanager
from itertools import islice
from numbers import Real
from typing import Any, TypeAlias

import numpy as np
from numpy.typing import ArrayLike, NDArray

Floats: TypeAlias = NDArray[np.float64]
Ints: TypeAlias = NDArray[np.integer]
Bools: TypeAlias = NDArray[np.bool_]
Seed: TypeAlias = int | np.random.Generator | np.random.SeedSequence | None

MAX_STATES = 10**7
MAX_DENSE_STATES = 5_000  # for anything that forms an n × n matrix
MAX_STEPS = 10**8  # transitions held in memory at once
MAX_NUMBERS = 2 * 10**8  # entries of one array
MAX_UPDATES = 10**13  # a sweep's runs × settings × steps: hours, or more, on one core
MAX_TUPLES = 3 * 10**7  # a Python tuple takes about ten times the memory of a stored step
MAX_RUNS = MAX_SETTINGS = 10**6
NEARLY_ONE = 1 + 1e-14  # `np.arange` can overshoot 1 by a rounding error
NEVER = 2**62  # a count that is never reached
NOWHERE = -1  # the next state of a final transition that names none
STATE_RULE = f"a whole number from 0, below {MAX_STATES:,}"


def within_limit(what: str, needed: float, limit: int, unit: str, remedy: str = "") -> None:
    """Refuse a request before any of its memory or time is spent."""
    if not needed <= limit:
        amount = f"{needed:,.0f}" if needed < 1e18 else "more than 10^18"
        remedy = remedy and f"; {remedy}"
        raise ValueError(f"{what} would need {amount} {unit}; the limit is {limit:,}{remedy}")


@contextmanager
def refusing_overflow() -> Iterator[None]:
    """Decorates a computation in which an overflow could only lead to a wrong answer."""
    try:
        with np.errstate(over="raise", invalid="raise"):
            yield
    except (FloatingPointError, OverflowError):
        raise ValueError(
            "the computation overflows float64; bring rewards, features and steps nearer to 1"
        ) from None


def number(name: str, value: Any, low: float = -np.inf, high: float = np.inf) -> float:
    """A finite real number in [low, high]."""
    if isinstance(value, np.ndarray) and value.ndim == 0:
        value = value.item()
    if not isinstance(value, Real):
        raise TypeError(f"{name} must be a number, got {value!r:.60}")
    try:
        real = float(value)
    except OverflowError:
        real = value = np.inf
    if not (low <= real <= high and abs(real) < np.inf):
        bounds = f" in [{low:g}, {high:g}]" if high < np.inf else f" of at least {low:g}"
        bounds = bounds if low > -np.inf else ""
        raise ValueError(f"{name} must be a finite number{bounds}, got {value}")
    return real


def fraction(name: str, value: Any) -> float:
    """A number in [0, 1], as γ and λ are."""
    return min(number(name, value, 0, NEARLY_ONE), 1.0)


def count(name: str, value: Any, minimum: int = 1) -> int:
    """A whole number; 1e6 is one."""
    if isinstance(value, bool) or not number(name, value, minimum).is_integer():
        raise ValueError(f"{name} must be a whole number, got {value}")
    return int(value)


def duration(name: str, value: Any, minimum: int = 1) -> int:
    """A count that may be too large to reach, in a size that compiled code can hold."""
    return min(count(name, value, minimum), NEVER)


def state_count(value: Any) -> int:
    """The number of states in a table."""
    n_states = count("n_states", value)
    within_limit("n_states", n_states, MAX_STATES, "states")
    return n_states


def is_state(values: Floats) -> Bools:
    """A mask of the numbers that can name a state."""
    return (values >= 0) & (values < MAX_STATES) & (values == np.floor(values))


def choice(name: str, value: Any, options: Collection[str]) -> str:
    """One of a few words."""
    if not isinstance(value, str) or value not in options:
        raise ValueError(f"{name} must be one of {', '.join(map(repr, options))}, got {value!r}")
    return value


def every(name: str, values: NDArray[Any], valid: Any, rule: str) -> None:
    """Report the first entry of `values` at which the mask `valid` is false."""
    if not valid.all():
        index = np.unravel_index(np.argmin(valid), valid.shape)
        place = f"[{', '.join(map(str, index))}]" if index else ""
        raise ValueError(f"{name}{place} is {values[index]}, but must be {rule}")


def listed(name: str, value: Any, limit: int) -> list[Any]:
    """One value or several, as a list. A generator that never stops is refused."""
    if isinstance(value, str) or not np.iterable(value):
        return [value]
    within_limit(name, _size(value), limit, "values")
    values = list(islice(value, limit + 1))
    within_limit(name, len(values), limit, "values or more")
    return values


def _size(value: Any) -> float:
    """The number of entries that an array made from `value` would have, without making it."""
    if hasattr(value, "shape"):
        return math.prod(value.shape)
    if isinstance(value, range):
        return abs(value.stop - value.start) // abs(value.step) if value else 0
    return len(value) * _size(value[0]) if isinstance(value, list | tuple) and value else 1


def floats(name: str, value: Any) -> Floats:
    """A private, dense float copy. Masked entries become NaN."""
    within_limit(name, _size(value), MAX_NUMBERS, "numbers")
    if hasattr(value, "toarray"):  # a sparse matrix
        value = value.toarray()
    try:
        given = np.asarray(np.ma.filled(value * 1.0, np.nan) if np.ma.isMA(value) else value)
        if given.dtype.kind not in "biufO":
            raise TypeError
        return np.array(given, dtype=float, order="C")
    except (TypeError, ValueError, OverflowError) as error:
        kind = TypeError if isinstance(error, TypeError) else ValueError
        reason = str(error) or f"got {value!r:.60}"
        raise kind(f"{name} must be a rectangular array of real numbers: {reason}") from None


def array(name: str, value: ArrayLike, shape: tuple[int | None, ...] | None = None) -> Floats:
    """`floats` with finite entries. `None` in `shape` allows any length."""
    result = floats(name, value)
    if shape is not None and (
        result.ndim != len(shape) or any(n not in (None, m) for n, m in zip(shape, result.shape))
    ):
        wanted = str(shape).replace("None", "any")
        raise ValueError(f"{name} must have shape {wanted}, got {result.shape}")
    every(name, result, np.isfinite(result), "finite")
    return result


def vector(name: str, value: ArrayLike, length: int) -> Floats:
    """A vector of the given length; one number stands for that number everywhere."""
    given = array(name, value)
    return np.full(length, given) if given.ndim == 0 else array(name, given, (length,))


def indices(name: str, value: ArrayLike, stop: int) -> Ints:
    """A vector of whole numbers from 0 to stop − 1."""
    given = array(name, value, (None,))
    valid = (given >= 0) & (given < stop) & (given == np.floor(given))
    every(name, given, valid, f"a whole number from 0 to {stop - 1}")
    return given.astype(np.int32)


def shares(value: ArrayLike, n_states: int) -> Floats:
    """How much each state counts in an error, scaled so that the largest share is 1."""
    weights = array("rmse_weights", value, (n_states,))
    every("rmse_weights", weights, weights >= 0, "at least 0")
    if not weights.any():
        raise ValueError("rmse_weights are all 0, but some state must count")
    return weights / weights.max()


def sums_to_one(totals: Any, terms: Any) -> Any:
    """Whether totals are 1, given that each of `terms` probabilities may have six decimals."""
    return np.abs(totals - 1) <= np.minimum(1.001e-6 * terms, 0.005)


def distribution(name: str, value: ArrayLike, length: int) -> Floats:
    """Probabilities, rescaled to sum to exactly 1."""
    weights = array(name, value, (length,))
    every(name, weights, weights >= 0, "at least 0")
    every(name, weights, weights < 1e100, "a probability")  # or the sum could overflow
    if not sums_to_one(weights.sum(), np.count_nonzero(weights)):
        raise ValueError(f"{name} sums to {weights.sum():.9g}, but must sum to 1")
    return weights / weights.sum()


def policy(value: ArrayLike, n_states: int, n_actions: int) -> Floats:
    """(n_states, n_actions) probabilities, given as such or as one action for each state."""
    within_limit("policy", n_states * n_actions, MAX_NUMBERS, "numbers")
    given = array("policy", value)
    if given.shape == (n_states,):
        return np.equal.outer(indices("policy", given, n_actions), np.arange(n_actions)) * 1.0
    if given.shape != (n_states, n_actions):
        shapes = f"({n_states},) for actions or ({n_states}, {n_actions}) for probabilities"
        raise ValueError(f"policy must have shape {shapes}, got {given.shape}")
    every("policy", given, given >= 0, "at least 0")
    totals = given.sum(axis=1)
    every("the sum of policy", totals, sums_to_one(totals, np.count_nonzero(given, axis=1)), "1")
    return given / totals[:, None]


def feature_matrix(features: ArrayLike, n_states: int | None = None) -> Floats:
    """An (n_states, k) matrix with at least one row and one column."""
    matrix = array("features", features, (n_states, None))
    if matrix.size == 0:
        raise ValueError(f"features must not be empty, got shape {matrix.shape}")
    return matrix


def learner(update: str, trace: str, features: Floats | None, per_state: bool = False) -> None:
    """Refuse options of TD(λ) that have no meaning together."""
    choice("update", update, ("online", "offline"))
    if trace == "true_online" and update == "offline":
        raise ValueError(
            'trace="true_online" has no update="offline": it corrects for changes '
            "to the estimate within an episode, and offline there are none"
        )
    if trace == "replacing" and features is not None:
        rule = '0 or 1 with trace="replacing", which resets active features to 1'
        every("features", features, (features == 0) | (features == 1), rule)
    if per_state and (features is not None or update == "offline" or trace == "true_online"):
        raise ValueError("per_state steps need an online table, and no true online trace")


def generator(rng: Seed) -> np.random.Generator:
    """`np.random.default_rng`, with an error that names the argument."""
    if isinstance(rng, np.random.SeedSequence):
        rng = copy.copy(rng)  # or spawning from it would change the caller's seed
    try:
        return np.random.default_rng(rng)
    except (TypeError, ValueError) as error:
        message = f"rng must be a whole number from 0, a NumPy Generator or None, got {rng!r:.60}"
        raise type(error)(message) from None


def read_only(values: NDArray[Any]) -> NDArray[Any]:
    """Lock an array that an immutable object hands out."""
    values.setflags(write=False)
    return values


class Immutable:
    """Locks its arrays again after a copy or a pickle, since compiled code trusts their indices."""

    def __setstate__(self, state: dict[str, Any]) -> None:
        for name, value in state.items():
            for part in value if isinstance(value, tuple) else [value]:
                if isinstance(part, np.ndarray) and not name.startswith("_"):
                    read_only(part)
        self.__dict__.update(state)
