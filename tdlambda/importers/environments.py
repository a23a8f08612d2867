"""Models and experience from Gymnasium environments. Gymnasium itself is never imported."""

from __future__ import annotations

import copy
import math
from bisect import bisect
from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator
from contextlib import contextmanager, suppress
from itertools import pairwise
from typing import Any

import numpy as np
import scipy
from numpy.typing import ArrayLike

from .. import _checks as checks
from .._checks import Bools, Floats, Seed
from ..process import chains
from ..process.episodes import Episodes, Transition
from ..process.mrp import MRP
from .models import follow

MAX_EPISODE_STEPS = 10**6
_TRIAL_STEPS = 5_000
_RENDERING = {"RenderCollection", "RecordVideo", "HumanRendering"}
_HARMLESS = {"TimeLimit", "OrderEnforcing", "PassiveEnvChecker", "RecordEpisodeStatistics"}


def from_gymnasium(env: Any, policy: ArrayLike, gamma: float) -> MRP:
    """The process that follows `policy` in an environment with a table ``env.unwrapped.P``.

    States keep their numbers. Those in which no policy ever acts, such as goals and holes, are
    terminal. A time limit is no part of the model: pass it to `MRP.sample`. An environment with
    a ``step`` or ``reset`` of its own is first tried against its table, and left as it was.
    `policy` holds (S,) actions or (S, A) probabilities.

    Examples
    --------
    >>> import gymnasium
    >>> lake = td.from_gymnasium(gymnasium.make("FrozenLake-v1"), np.full((16, 4), 0.25), 0.99)
    >>> print(lake.values[0].round(6), lake.terminal)
    0.012356 [ 5  7 11 12 15]
    """
    core = _modelled(env)
    n_states, chances = int(core.observation_space.n), _policy(core, policy)
    try:
        pairs = np.ndindex(chances.shape)
        rows = [(s, a, *outcome) for s, a in pairs for outcome in core.P[s][a]]
    except (LookupError, TypeError) as error:
        raise ValueError(f"env's table must list P[state][action] in full: {error!r}") from None
    table = checks.array("env's table", rows, (None, 6)).T
    state, action = table[:2].astype(int)
    probability, next_state, reward, done = table[2:]
    next_state = checks.indices("the next state in env's table", next_state, n_states)
    start = checks.distribution("initial_state_distrib", core.initial_state_distrib, n_states)

    on = (probability > 0) & (done == 0)
    moves = scipy.sparse.csr_array((probability[on], (state[on], next_state[on])), (n_states,) * 2)
    terminal = np.flatnonzero(~chains.reachable(moves, start > 0))
    chances[terminal] = 0
    outcomes = (state, action, probability, reward, next_state, done)
    mrp = follow(chances, outcomes, gamma=gamma, start=start, terminal=terminal)
    methods = (core.step, core.reset)
    if not all(method.__module__.startswith("gymnasium.envs.toy_text") for method in methods):
        with _borrowed(core, seed=0):
            _try_table(core, chances)
    return mrp


def _modelled(env: Any) -> Any:
    """The bare environment, if its table can be the model of `env`."""
    *wrappers, core = _layers(env)
    remedy = "td.rollouts can still sample it"
    for attribute in ("P", "initial_state_distrib"):
        if not hasattr(core, attribute):
            raise ValueError(f"{type(core).__name__} has no table {attribute}; {remedy}")
    spaces = (core.observation_space, core.action_space)
    if not all(_is_a(space, "Discrete") and space.start == 0 for space in spaces):
        raise ValueError(f"a table needs Discrete states and actions that start at 0; {remedy}")
    if getattr(core, "fickle_passenger", False) and getattr(core, "fickle_probability", 1):
        raise ValueError(f"the fickle passenger is not in Taxi's table; {remedy}")
    for wrapper in wrappers:
        if not _is_gymnasiums(wrapper, _HARMLESS | _RENDERING):
            raise ValueError(
                f"the wrapper {type(wrapper).__name__} may change states, actions or rewards, "
                f"so the table is not its model; pass env.unwrapped for the bare one, or {remedy}"
            )
    return core


def _try_table(env: Any, chances: Floats) -> None:
    """Refuse a table under which a trial's outcomes are impossible or wildly unlikely.

    The trial acts at random, and then by the policy, which may reach what chance does not.
    """
    rng = np.random.default_rng(0)
    seen: dict[tuple[int, int], Counter[Any]] = defaultdict(Counter)
    state, cumulative = _reset(env, 0), dict(enumerate(chances.cumsum(axis=1)[:, :-1]))
    starts = Counter([state])
    for t, u in enumerate(rng.random(2 * _TRIAL_STEPS)):
        at_random = t < _TRIAL_STEPS or state not in cumulative
        action = int(u * env.action_space.n) if at_random else bisect(cumulative[state], u)
        next_state, reward, done, truncated, _ = _step(env, action)
        seen[state, action][_outcome(next_state, reward, done)] += 1
        state = next_state
        if done or truncated:
            state = _reset(env, None)
            starts[state] += 1
    _compare("reset() gave state", starts, dict(enumerate(env.initial_state_distrib)))
    for (s, a), counts in seen.items():
        listed: dict[Any, float] = defaultdict(float)
        for chance, *outcome in env.P[s][a]:
            listed[_outcome(*outcome)] += chance
        _compare(f"action {a} in state {s} gave (next state, reward, terminated)", counts, listed)


def _outcome(next_state: Any, reward: Any, done: Any) -> tuple[int, float, bool]:
    return int(next_state), float(np.float32(reward)), bool(done)  # step may return float32


def _compare(what: str, counts: Counter[Any], listed: dict[Any, float]) -> None:
    for outcome, count in counts.items():
        chance = min(listed.get(outcome, 0), 1)
        so_many_or_more = scipy.special.bdtrc(count - 1, counts.total(), chance)
        if so_many_or_more < 1e-12:
            raise ValueError(
                f"env's table is not its model: {what} {outcome} in {count} of "
                f"{counts.total()} trials, but its listed probability is {chance:.3g}"
            )


def rollouts(
    env: Any, policy: ArrayLike, *, episodes: int, rng: Seed = None, time_limit: int | None = None
) -> Episodes:
    """Run `policy` in a discrete environment. Only termination sets ``done``; truncation does not.

    Nothing is rendered, and `env` is left as it was. If `from_gymnasium` accepts it, the episodes
    know which states the policy can reach, and the error of a learner counts only those.

    Parameters
    ----------
    env : gymnasium.Env
        Its spaces are ``Discrete``, counted from their ``start``. Observations may also be a
        ``Tuple`` of those or ``MultiDiscrete``, and are then numbered by `numpy.ravel_multi_index`.
    policy : (S,) actions or (S, A) probabilities
    episodes : int
    rng : int or numpy.random.Generator, optional
        Seeds the policy, the environment and any generators that it holds, but not global ones.
    time_limit : int, optional
        Truncate episodes after this many steps. Without it, a million steps are an error.

    Examples
    --------
    >>> import gymnasium
    >>> td.rollouts(gymnasium.make("FrozenLake-v1"), [3] * 16, episodes=2, rng=0)  # always up
    Episodes(2 episodes, 200 steps, 2 truncated)
    """
    _layers(env)  # refuses what is not an environment
    cumulative, generator = _policy(env, policy).cumsum(axis=1), checks.generator(rng)
    cumulative[cumulative == cumulative[:, -1:]] = 1  # the last possible action takes any rounding
    count = checks.count("episodes", episodes, 0)
    limit = None if time_limit is None else checks.count("time_limit", time_limit)
    checks.within_limit("the rollouts", count, checks.MAX_TUPLES, "steps or more")
    axes, first_action = _axes(env.observation_space), int(env.action_space.start)

    def number(observation: Any) -> int:
        state = 0
        for value, (low, size) in zip(np.ravel(observation).tolist(), axes, strict=True):
            if value is None or not 0 <= value - low < size or value % 1:
                raise ValueError(f"env observed {observation}, outside {env.observation_space}")
            state = state * size + int(value) - low
        return state

    def play(env: Any, seed: int | None) -> Iterator[Transition]:
        state = number(_reset(env, seed))
        for _ in range(limit or MAX_EPISODE_STEPS):
            action = first_action + bisect(cumulative[state], generator.random())
            observation, reward, terminated, truncated, _ = _step(env, action)
            next_state = number(observation)
            yield state, reward, next_state, bool(terminated)
            state = next_state
            if terminated or truncated:
                return
        if limit is None:
            raise ValueError(
                f"an episode had not ended after {MAX_EPISODE_STEPS:,} steps, in state {state}; "
                "change the policy or set a time_limit"
            )

    seed = int(generator.integers(2**63))
    with _borrowed(env, seed) as quiet:
        data = Episodes(play(quiet, None if i else seed) for i in range(count))
    arrays = (data.states, data.rewards, data.next_states, data.dones, data.offsets)
    return Episodes.from_arrays(*arrays, reachable=_reachable(env, policy, data))


def _reachable(env: Any, policy: ArrayLike, data: Episodes) -> Bools | None:
    """The states that the policy can reach, if `env` has a table that the episodes bear out."""
    try:
        reachable = from_gymnasium(env, policy, gamma=0).reachable
    except (TypeError, ValueError):
        return None
    return reachable if reachable[data.states].all() else None


@contextmanager
def _borrowed(env: Any, seed: int) -> Iterator[Any]:
    """Lend `env` with rendering off and copies of its attributes, then put the originals back.

    A deep copy of the whole would not do: it fails on an open window, it rebuilds some
    environments from their first arguments, and a wrapper's function would still see the original.
    """
    layers = [layer for layer in _layers(env) if not _is_gymnasiums(layer, _RENDERING)]
    originals = [vars(layer) for layer in layers]
    copied = {id(layer): layer for layer in _layers(env)}  # the layers themselves stay
    try:
        for layer, attributes in zip(layers, originals):
            layer.__dict__ = dict(attributes)
            for name, value in attributes.items():
                with suppress(TypeError, RuntimeError):  # a window or a file has no copy
                    vars(layer)[name] = copy.deepcopy(value, copied)
        _reseed(copied.values(), seed)
        for outer, inner in pairwise(layers):
            outer.env = inner
        vars(layers[-1])["render_mode"] = None
        yield layers[0]
    finally:
        for layer, attributes in zip(layers, originals):
            layer.__dict__ = attributes


def _reseed(copies: Iterable[Any], seed: int) -> None:
    """The originals never advance, so their copies would repeat the same draws for every seed."""
    seeds = np.random.default_rng(seed).spawn(1)[0]
    for each in copies:
        if isinstance(each, np.random.Generator):
            each.bit_generator.state = type(each.bit_generator)(seeds.integers(2**63)).state
        elif _is_a(each, "RandomState", "Random", "Space"):
            each.seed(int(seeds.integers(2**32)))


def _reset(env: Any, seed: int | None) -> Any:
    if not isinstance(result := env.reset(seed=seed), tuple | list) or len(result) != 2:
        raise TypeError(f"env's reset must return (observation, info), got {result!r:.60}")
    return result[0]


def _step(env: Any, action: int) -> Any:
    if not isinstance(result := env.step(action), tuple | list) or len(result) != 5:
        parts = "(observation, reward, terminated, truncated, info)"
        raise TypeError(f"env's step must return {parts}, got {result!r:.60}")
    return result


def _layers(env: Any) -> list[Any]:
    """The wrappers from the outside in, and then the bare environment."""
    if not hasattr(env, "unwrapped"):
        raise TypeError(f"env must be an environment, as gymnasium.make returns, got {env!r:.60}")
    return [env] if env is env.unwrapped else [env, *_layers(getattr(env, "env", env.unwrapped))]


def _is_gymnasiums(wrapper: Any, names: set[str]) -> bool:
    return type(wrapper).__name__ in names and type(wrapper).__module__.startswith("gymnasium.")


def _is_a(space: Any, *names: str) -> bool:
    """`isinstance`, by the name of the class."""
    return any(kind.__name__ in names for kind in type(space).__mro__)


def _policy(env: Any, policy: ArrayLike) -> Floats:
    if not _is_a(env.action_space, "Discrete"):
        raise ValueError(f"env's actions must be Discrete, got {env.action_space!r:.60}")
    n_states = checks.state_count(math.prod(size for _, size in _axes(env.observation_space)))
    return checks.policy(policy, n_states, int(env.action_space.n))


def _axes(space: Any) -> list[tuple[int, int]]:
    """The first value and the number of values of each part of an observation."""
    if _is_a(space, "Discrete"):
        return [(int(space.start), int(space.n))]
    if _is_a(space, "Tuple", "MultiDiscrete"):
        return [axis for i in range(len(space)) for axis in _axes(space[i])]
    raise ValueError(f"env's observations must be discrete, got {space!r:.60}")
