import gymnasium
import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal

import tdlambda as td
from tdlambda.learning import parallel

WALK = td.problems.random_walk(19, left=-1)
ALPHAS = [0, 0.01, 0.03, td.step_sizes.polynomial(1, offset=30), lambda n: 0.02 if n < 9 else 0.01]


@pytest.fixture(autouse=True)
def two_blocks(monkeypatch):
    """So that three runs or more put several in one compiled call, on any machine."""
    monkeypatch.setattr(parallel, "cores", lambda: 1)


def samples(mrp, runs, seed, **budget):
    return [mrp.sample(rng=child, **budget) for child in np.random.default_rng(seed).spawn(runs)]


@pytest.mark.parametrize(
    "features", [None, td.features.aggregation(19, 4)], ids=["table", "linear"]
)
@pytest.mark.parametrize(
    "options",
    [
        {},
        {"trace": "replacing", "initial": 0.5},
        {"trace": "true_online", "average_from": 50},
        {"update": "offline", "average_from": 2},
    ],
    ids=str,
)
@pytest.mark.parametrize("budget", [{"episodes": 5, "time_limit": 120}, {"steps": 333}], ids=str)
def test_each_cell_equals_a_single_run_to_the_last_bit(options, features, budget):
    options = options | {"features": features, "record_every": 50 if "steps" in budget else None}
    grid = td.sweep(WALK, lam=[0, 0.5, 1], alpha=ALPHAS, runs=5, rng=3, **budget, **options)
    data = samples(WALK, 5, 3, **budget)
    for i, j, r in np.ndindex(grid.diverged.shape):
        setting = {"lam": grid.lam[i], "alpha": ALPHAS[j], "true_values": WALK.values}
        run = td.learn(data[r], n_states=19, gamma=1, **setting, **options)
        assert_array_equal(grid.weights[i, j, r], run.weights)
        assert_allclose(grid.rmse[i, j, r], run.rmse, rtol=1e-13)


@pytest.mark.parametrize(("n_states", "n_alphas"), [(5, 100), (300, 2), (300, 33)])
def test_cells_keep_their_places_however_the_settings_are_grouped(n_states, n_alphas):
    chain, alphas = td.problems.random_chain(n_states, rng=0), np.linspace(0, 0.1, n_alphas)
    when = {"record_every": 5}
    grid = td.sweep(chain, lam=[0.9, 0, 0.5], alpha=alphas, runs=1, steps=1003, rng=0, **when)
    (data,) = samples(chain, 1, 0, steps=1003)
    for i, j in np.ndindex(3, n_alphas):
        setting = {"lam": grid.lam[i], "alpha": alphas[j], "true_values": chain.values}
        run = td.learn(data, n_states=n_states, gamma=0.9, **setting, **when)
        assert_array_equal(grid.rmse[i, j, 0], run.rmse)
        assert_array_equal(grid.weights[i, j, 0], run.weights)


@pytest.mark.parametrize("update", ["sequential", "offline"])
@pytest.mark.parametrize(("name", "settings"), [("n", [1, 4, 500]), ("lam", [0, 0.8, 1])])
def test_each_forward_cell_equals_a_single_run(name, settings, update):
    options = {name: settings, "update": update}
    grid = td.sweep_forward(WALK, alpha=ALPHAS, runs=5, episodes=5, rng=3, **options)
    data = samples(WALK, 5, 3, episodes=5)
    for i, j, r in np.ndindex(grid.diverged.shape):
        setting = options | {name: settings[i], "alpha": ALPHAS[j], "true_values": WALK.values}
        run = td.learn_forward(data[r], n_states=19, gamma=1, **setting)
        assert_array_equal(grid.rmse[i, j, r], run.rmse)


def test_record_at_picks_from_the_full_record_and_iterates_match_the_errors():
    options = dict(lam=[0, 0.5], alpha=0.1, runs=3, episodes=9, rng=0, keep_iterates=True)
    full, some = td.sweep(WALK, **options), td.sweep(WALK, record_at=[0, 2, 7], **options)
    assert_array_equal(some.rmse[..., 1:], full.rmse[..., [1, 6]])
    assert (some.rmse[..., 0] == some.initial_rmse).all()
    assert_array_equal(some.weights, full.iterates[..., -1, :])
    assert_allclose(np.sqrt(((full.iterates - WALK.values) ** 2).mean(axis=-1)), full.rmse)


def test_own_and_shared_counts_can_stand_side_by_side():
    shared = td.step_sizes.polynomial(1, offset=5)
    alphas = [td.step_sizes.per_state(shared), shared, 0.1]
    *_, data = samples(WALK, 4, 0, episodes=5)
    for one, many in ((td.learn, td.sweep), (td.learn_forward, td.sweep_forward)):
        grid = many(WALK, lam=[0.9, 0.5], alpha=alphas, runs=4, episodes=5, rng=0)
        for alpha, weights in zip(alphas, grid.weights[1, :, -1]):
            run = one(data, n_states=19, gamma=1, lam=0.5, alpha=alpha)
            assert_allclose(weights, run.weights, atol=1e-14)


def test_a_very_long_episode_leaves_the_runs_beside_it_alone():
    # One episode in 200 lasts about 5,000 steps, far more than the sampler makes room for.
    P = [[0, 0.005, 0.995], [0, 0.9998, 0.0002], [0, 0, 0]]
    rare, longest = td.MRP(P, [1, 1, 0], 0.9, start=0, terminal=[2]), 0
    for seed in range(60):
        grid = td.sweep(rare, lam=0.5, alpha=1e-4, runs=8, episodes=3, rng=seed)
        for weights, data in zip(grid.weights[0, 0], samples(rare, 8, seed, episodes=3)):
            run = td.learn(data, n_states=3, gamma=0.9, lam=0.5, alpha=1e-4)
            assert_array_equal(weights, run.weights)
            longest = max(longest, data.n_steps)
    assert longest > 2000


def test_one_seed_sequence_gives_one_result():
    options = dict(lam=0, alpha=0.1, runs=2, episodes=2)
    seed = np.random.SeedSequence(5)
    for _ in range(2):
        assert_array_equal(
            td.sweep(WALK, rng=seed, **options).rmse, td.sweep(WALK, rng=5, **options).rmse
        )


@pytest.mark.parametrize("kind", [np.random.PCG64, np.random.MT19937, np.random.Philox])
def test_sweeps_take_a_generators_children_in_turn(kind):
    rng, options = np.random.Generator(kind(1)), dict(lam=0.5, alpha=0.1)
    grids = [td.sweep(WALK, runs=3, episodes=2, rng=rng, **options) for _ in range(2)]
    found = np.concatenate([grid.weights[0, 0] for grid in grids])
    for weights, data in zip(found, samples(WALK, 6, kind(1), episodes=2), strict=True):
        assert_array_equal(weights, td.learn(data, n_states=19, gamma=1, **options).weights)


def test_terminal_states_are_not_in_the_error():
    P = (np.eye(7, k=1) + np.eye(7, k=-1)) / 2
    walk = td.MRP(P, np.tile(np.arange(7) == 6, (7, 1)), 1, start=3, terminal=[0, 6])
    grid = td.sweep(walk, lam=0, alpha=0, runs=1, episodes=1, initial=0.5)
    assert grid.rmse.item() == pytest.approx(0.235702, abs=1e-6)
    assert grid.weights.ravel().tolist() == [0, 0.5, 0.5, 0.5, 0.5, 0.5, 0]


def test_a_state_of_weight_zero_is_never_learned():
    steps = td.step_sizes.polynomial(4, offset=4)
    coin = td.problems.coin_chain()
    grid = td.sweep(coin, lam=0, alpha=steps, runs=200, steps=3000, weighting=[1, 0], rng=0)
    first, second = grid.weights[0, 0].T
    assert abs(first.mean() - 1 / 0.55) < 4 * first.std() / np.sqrt(200) and not second.any()


def test_online_td0_keeps_the_known_bias():
    walk = td.problems.random_walk(5)
    options = {"lam": 0, "alpha": 0.1, "initial": 0.5, "record_at": np.arange(200, 3000)}
    grid = td.sweep(walk, runs=100, episodes=3000, rng=0, keep_iterates=True, **options)
    bias = grid.iterates[0, 0].mean(axis=1) - walk.values
    expected = [-0.027011, -0.022989, 0, 0.022989, 0.027011]
    assert (abs(bias.mean(axis=0) - expected) < 4 * bias.std(axis=0) / np.sqrt(100)).all()


def test_diverged_runs_are_kept_and_marked():
    grid = td.sweep(WALK, lam=[0, 1], alpha=[0.05, 1], runs=50, episodes=10, rng=0)
    assert grid.diverged[1, 1].any() and not grid.diverged[0].any()
    assert not np.isnan(grid.rmse).any() and (grid.rmse[..., -1][grid.diverged] > 100).all()


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ({"episodes": 10**14}, r"would need 10,000,000,000,000,\d+ steps"),
        ({"episodes": 2 * 10**5, "runs": 10**6}, "updates; the limit"),
        ({"episodes": 1000, "runs": 10**6}, "results would need"),
        ({"runs": 10**9}, "runs; the limit"),
        ({"episodes": 0}, "episodes"),
        ({"steps": 10}, "exactly one of episodes and steps"),
        ({"record_every": 5}, "differ in length"),
        ({"record_at": [5, 2]}, r"record_at\[1\] is 2"),
        ({"record_at": [11]}, r"record_at\[0\] is 11"),
        ({"lam": []}, "lam is empty"),
        ({"lam": [0, 2]}, "lam .* 2"),
        ({"executor": "threads"}, "executor must be"),
        ({"rng": -1}, "rng must be"),
        ({"rng": np.random.RandomState(0)}, "rng must be"),
        ({"mrp": [[(0, 0, 0, True)]]}, "mrp must be an MRP"),
        ({"mrp": td.problems.coin_chain()}, "never ends"),
        ({"mrp": td.problems.coin_chain(), "update": "offline"}, "may never end"),
        ({"weighting": np.ones(19) / 19}, "lam must be 0 with a weighting"),
    ],
)
def test_bad_requests_are_refused(change, message):
    with pytest.raises((ValueError, TypeError), match=message):
        td.sweep(**{"mrp": WALK, "lam": 0.5, "alpha": 0.1, "runs": 2, "episodes": 10} | change)


def test_a_range_of_lambdas_may_overshoot_one_by_rounding_alone():
    walk, lams = td.problems.random_walk(), np.arange(0.4, 1.01, 0.2)
    assert lams[-1] > 1 == td.sweep(walk, lam=lams, alpha=0.1, runs=1, episodes=1).lam[-1]
    assert td.exact.error_curves(walk, lam=lams, alpha=0.1, episodes=1).lam[-1] == 1
    with pytest.raises(ValueError, match=r"lam must be a finite number in \[0, 1\]"):
        td.sweep(walk, lam=1 + 1e-12, alpha=0.1, runs=1, episodes=1)


def test_an_environment_is_sent_to_from_gymnasium():
    with pytest.raises(TypeError, match="from_gymnasium"):
        td.sweep(gymnasium.make("FrozenLake-v1"), lam=0, alpha=0.1, runs=1, episodes=1)
