import random
import threading

import gymnasium as gym
import numpy as np
import pytest
from gymnasium.envs.toy_text import FrozenLakeEnv

import tdlambda as td
from tdlambda.importers import environments


def uniform(env):
    return np.full((env.observation_space.n, env.action_space.n), 1 / env.action_space.n)


@pytest.mark.parametrize(
    "name, value, live",
    [
        ("FrozenLake-v1", 0.012356, 11),
        ("CliffWalking-v1", -1072.236027, 37),
        ("Taxi-v4", -384.804037, 400),
    ],
)
def test_values_of_the_uniform_policy(name, value, live):
    env = gym.make(name)
    mrp = td.from_gymnasium(env, uniform(env), 0.99)
    assert mrp.start @ mrp.values == pytest.approx(value, abs=1e-6)
    assert mrp.nonterminal.sum() == mrp.reachable.sum() == live


@pytest.mark.parametrize(
    "name, options",
    [
        ("FrozenLake-v1", {}),
        ("CliffWalking-v1", {"is_slippery": True}),
        ("Taxi-v4", {"is_rainy": True}),
    ],
)
def test_the_model_predicts_the_real_environments_returns(name, options):
    env = gym.make(name, **options)
    policy = np.random.default_rng(0).dirichlet(np.ones(env.action_space.n), len(uniform(env)))
    mrp = td.from_gymnasium(env, policy, 0.7)
    data = td.rollouts(env, policy, episodes=500, rng=0, time_limit=30)
    # Under the true values, TD errors have mean 0 and are uncorrelated.
    after = np.where(data.dones, 0, mrp.values[data.next_states])
    errors = data.rewards + 0.7 * after - mrp.values[data.states]
    assert abs(errors.sum()) < 4 * np.linalg.norm(errors)
    table = mrp.outcomes
    possible = set(zip(table.state, table.reward, table.next_state, table.done))
    assert {step for episode in data for step in episode} <= possible


def test_the_cliff_is_not_an_end_and_shares_a_next_state_with_the_wall():
    env = gym.make("CliffWalking-v1")
    table = td.from_gymnasium(env, uniform(env), 1).outcomes
    back = (table.state == 36) & (table.next_state == 36)
    assert sorted(table.reward[back]) == [-100, -1, -1] and not table.done[back].any()


class Copy(FrozenLakeEnv):
    def step(self, a):
        return super().step(a)


class Windy(FrozenLakeEnv):
    def step(self, a):
        return super().step(a if self.np_random.random() < 0.5 else 0)


def test_an_environment_with_its_own_step_is_accepted_if_it_keeps_to_its_table():
    assert td.from_gymnasium(Copy(), uniform(Copy()), 0.99).values[0].round(6) == 0.012356


@pytest.mark.parametrize(
    "env, message",
    [
        (gym.make("Blackjack-v1"), "no table"),
        (gym.make("Taxi-v4", fickle_passenger=True), "fickle"),
        (gym.wrappers.TransformReward(FrozenLakeEnv(), abs), "wrapper TransformReward"),
        (gym.wrappers.TimeLimit(gym.wrappers.Autoreset(FrozenLakeEnv()), 5), "wrapper Autoreset"),
        (Windy(), "not its model"),
    ],
)
def test_untrue_tables_are_refused(env, message):
    with pytest.raises(ValueError, match=message):
        td.from_gymnasium(env, [0] * 16, 0.9)


@pytest.mark.parametrize("limit, done", [(1, False), (2, True), (3, True)])
def test_termination_wins_over_truncation(limit, done):
    env = gym.make("FrozenLake-v1", desc=["SFG"], is_slippery=False, max_episode_steps=limit)
    (episode,) = td.rollouts(env, [2, 2, 2], episodes=1)
    assert episode == [(0, 0, 1, False), (1, 1, 2, True)][:limit] and episode[-1][3] == done


def test_blackjack_is_numbered_and_seeded():
    env, stick = gym.make("Blackjack-v1"), np.zeros(32 * 11 * 2)
    data = td.rollouts(env, stick, episodes=50, rng=1)
    assert data == td.rollouts(env, stick, episodes=50, rng=1) and len(set(data.states)) > 20
    total, dealer, _ = np.unravel_index(data.states, (32, 11, 2))
    assert total.min() >= 4 and total.max() <= 21 and dealer.min() >= 1


def test_rollouts_refuse_what_cannot_work(monkeypatch):
    monkeypatch.setattr(environments, "MAX_EPISODE_STEPS", 100)
    with pytest.raises(ValueError, match="had not ended after 100 steps"):
        td.rollouts(gym.make("CliffWalking-v1"), [0] * 48, episodes=1)
    with pytest.raises(ValueError, match="limit"):
        td.rollouts(FrozenLakeEnv(), [0] * 16, episodes=1e14)
    with pytest.raises(ValueError, match="discrete"):
        td.rollouts(gym.make("CartPole-v1"), [0], episodes=1)
    with pytest.raises(TypeError, match="gymnasium.make"):
        td.rollouts("FrozenLake-v1", [0], episodes=1)


class Watched(Copy):
    def render(self):
        raise AssertionError("a frame was drawn")

    def step(self, a):
        self.actions.append(a)
        return super().step(a)


@pytest.mark.parametrize("mode", ["human", "rgb_array"])
def test_the_environment_is_neither_rendered_nor_changed(mode):
    core = Watched(render_mode=mode)
    core.actions, core.window, core.s = [], threading.Lock(), 6  # a lock has no copy
    env = core if mode == "human" else gym.wrappers.RenderCollection(core)
    stream = core.np_random.bit_generator.state
    td.from_gymnasium(env, uniform(env), 0.9)
    assert len(td.rollouts(env, uniform(env), episodes=3, rng=0)) == 3
    assert (core.actions, core.s, core.render_mode) == ([], 6, mode)
    assert core.np_random.bit_generator.state == stream


def test_a_subclass_of_discrete_is_discrete():
    class Cells(gym.spaces.Discrete):
        pass

    env = FrozenLakeEnv()
    expected = td.rollouts(env, uniform(env), episodes=3, rng=0)
    env.observation_space, env.action_space = Cells(16), Cells(4)
    assert td.rollouts(env, uniform(env), episodes=3, rng=0) == expected
    assert td.from_gymnasium(env, uniform(env), 0.99).values[0].round(6) == 0.012356


def test_rollouts_know_the_reachable_states_only_from_a_true_table():
    along_the_cliff = [1] * 35 + [2] + [0] * 12
    data = td.rollouts(gym.make("CliffWalking-v1"), along_the_cliff, episodes=1)
    assert np.flatnonzero(data.reachable).tolist() == list(range(24, 37))
    assert td.rollouts(Windy(), uniform(Windy()), episodes=1).reachable is None


class Coin(gym.Env):
    """It pays what `toss` draws from `source`, and ends."""

    def __init__(self, source=None, toss=lambda env: 0):
        self.observation_space, self.action_space = gym.spaces.Discrete(2), gym.spaces.Discrete(1)
        self.tools, self.toss = {"source": source}, toss

    def reset(self, *, seed=None, options=None):
        super().reset(seed=seed)
        return 0, {}

    def step(self, action):
        return 1, self.toss(self), True, False, {}


@pytest.mark.parametrize(
    "source",
    [np.random.default_rng(), np.random.RandomState(), random.Random(), gym.spaces.Discrete(10**9)],
    ids=["Generator", "RandomState", "Random", "a space"],
)
def test_the_seed_decides_the_draws_of_an_environments_own_generator(source):
    method = "random" if hasattr(source, "random") else "sample"
    env = Coin(source, lambda env: getattr(env.tools["source"], method)())
    paid = [td.rollouts(env, [0, 0], episodes=1, rng=seed).rewards[0] for seed in (0, 1, 2, 0)]
    assert len(set(paid)) == 3 and paid[0] == paid[3]


def test_a_reward_that_only_the_policy_reaches_is_tried_against_the_table():
    class Generous(FrozenLakeEnv):
        def step(self, action):
            state, reward, *rest = super().step(action)
            return state, 10 * reward, *rest

    right_then_down = np.where(np.arange(64) % 8 == 7, 1, 2)
    with pytest.raises(ValueError, match="table is not its model"):
        td.from_gymnasium(Generous(map_name="8x8"), right_then_down, 1)


@pytest.mark.parametrize(
    ("method", "result", "message"),
    [
        ("reset", 0, r"reset must return \(observation, info\)"),
        ("step", (1, 0, True, {}), "step must return .*truncated"),
        ("step", (None, 0, True, False, {}), "env observed None"),
    ],
)
def test_slips_in_a_home_made_environment_are_named(method, result, message):
    env = type("Slip", (Coin,), {method: lambda *_, **__: result})()
    with pytest.raises((TypeError, ValueError), match=message):
        td.rollouts(env, [0, 0], episodes=1)
