"""Extreme input: it gets the right answer or a quick refusal, never a wait or a wrong number."""

import copy
import itertools
import pickle
import tracemalloc
from concurrent import futures

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy import sparse

import tdlambda as td
from tdlambda import _checks
from tdlambda.learning import parallel

WALK = td.problems.random_walk(5)
DATA = WALK.sample(episodes=20, rng=0)
USUAL = dict(gamma=1, lam=0.5, alpha=0.1, n_states=5)
LINE = np.arange(1.0, 6)[:, None]
RARELY_ENDS = td.MRP([[1 - 1e-14, 1e-14], [0, 1]], [1, 0], 0.9, terminal=[1])
STEPS = td.step_sizes.polynomial(1)


def peak_bytes(call):
    tracemalloc.start()
    try:
        call()
        return tracemalloc.get_traced_memory()[1]
    finally:
        tracemalloc.stop()


def refuse(call, message="would need"):
    with pytest.raises(ValueError, match=message):
        call()


@pytest.mark.parametrize(
    "call",
    [
        lambda: td.sweep(WALK, lam=0, alpha=0.1, runs=100, steps=10**8, record_every=1),
        lambda: td.sweep(WALK, lam=[0] * 10**4, alpha=[0] * 10**4, runs=1, episodes=1),
        lambda: td.sweep_forward(WALK, n=itertools.repeat(1), alpha=0.1, runs=1, episodes=1),
        lambda: td.sweep(WALK, lam=1, alpha=[0.1] * 200, runs=10**4, record_at=[1], steps=10**7),
        lambda: td.exact.error_curves(WALK, lam=0, alpha=0.1, episodes=3 * 10**7),
        lambda: td.exact.error_limit(WALK, lam=[0] * 1000, alpha=[0.1] * 1000),
        lambda: td.exact.Drift(np.eye(500), np.ones(500)).flow(0, np.ones(10**5)),
        lambda: td.sa.solve_ode(lambda x: -x, np.ones(10**5), [0, 1]),
        lambda: td.sa.solve_ode(lambda x: -x, np.ones((10**4, 1)), np.arange(10**5)),
        lambda: td.sa.simulate(lambda x: -x, 1, alpha=1, steps=1, runs=10**4).at([0] * 10**5),
        lambda: td.learn(DATA, features=sparse.eye_array(10**5), gamma=1, lam=0, alpha=1),
        lambda: WALK.sample(episodes=10**308),
        lambda: td.features.tiles(10**6, 2, 50),
    ],
)
def test_a_refusal_comes_before_the_memory_is_spent(call):
    assert peak_bytes(lambda: refuse(call)) < 10**8


HUGE = np.broadcast_to(0.0, 10**9)  # it takes no memory until it is copied
STUDY = dict(lam=0, alpha=0.1, runs=1, episodes=1)


@pytest.mark.parametrize("huge", [HUGE, range(10**9)], ids=["array", "range"])
@pytest.mark.parametrize(
    "call",
    [
        lambda x: td.MRP(x, [0], 0.5),
        lambda x: td.MRP([[1]], x, 0.5),
        lambda x: td.MRP([[1]], [0], 0.5, start=x),
        lambda x: td.MRP([[1]], [0], 0.5, terminal=x),
        lambda x: td.MRP.from_outcomes(x, x, x, x, x, n_states=1, gamma=0),
        lambda x: td.Episodes.from_arrays(x, x, x, x, [0]),
        lambda x: td.Episodes.from_arrays([], [], [], [], x),
        lambda x: WALK.sample(steps=1, weighting=x),
        lambda x: td.problems.gridworld(policy=x),
        lambda x: td.learn(DATA, initial=x, **USUAL),
        lambda x: td.learn(DATA, true_values=x, **USUAL),
        lambda x: td.learn(DATA, rmse_weights=x, **USUAL),
        lambda x: td.lstd(DATA, gamma=1, lam=0, features=x),
        lambda x: td.lambda_returns(DATA, x, gamma=1, lam=0),
        lambda x: td.sweep(WALK, **STUDY | {"lam": x}),
        lambda x: td.sweep(WALK, **STUDY | {"alpha": x}),
        lambda x: td.sweep(WALK, record_at=x, **STUDY),
        lambda x: td.tune(WALK, episodes=1, lam=x),
        lambda x: td.exact.error_curves(WALK, lam=0, alpha=x, episodes=1),
        lambda x: td.exact.error_curves(WALK, lam=x, alpha=0.1, episodes=1),
        lambda x: td.exact.error_limit(WALK, lam=0, alpha=x),
        lambda x: td.exact.bellman(WALK, x),
        lambda x: td.exact.norm(WALK, x),
        lambda x: td.exact.drift(WALK, lam=0).flow(0, x),
        lambda x: td.diagnose(WALK, lam=0, alpha=0.1, features=x),
        lambda x: td.sa.simulate(np.negative, x, alpha=0.1, steps=1),
        lambda x: td.sa.solve_ode(np.negative, 1, x),
    ],
)
def test_an_argument_past_the_limit_is_refused_before_it_is_copied(call, huge):
    assert peak_bytes(lambda: refuse(lambda: call(huge))) < 10**8


def test_a_long_offline_episode_takes_no_memory_for_each_step_size():
    chain, options = td.problems.coin_chain(), dict(runs=1, episodes=1, update="offline", n=1)
    td.sweep_forward(chain, alpha=0.1, time_limit=1, **options)  # compiling takes memory too
    options["time_limit"] = 10**6
    assert peak_bytes(lambda: td.sweep_forward(chain, alpha=[0.1] * 100, **options)) < 10**8
    assert peak_bytes(lambda: td.sweep_forward(chain, alpha=[STEPS] * 100, **options)) < 10**8
    options["update"] = "sequential"  # now each step has its own step sizes
    refuse(lambda: td.sweep_forward(chain, alpha=[STEPS] * 1000, **options), "1,000,000,000")


def test_endless_generators_are_refused(monkeypatch):
    monkeypatch.setattr(_checks, "MAX_TUPLES", 100)
    refuse(lambda: td.Episodes(itertools.repeat([])))
    refuse(lambda: td.Episodes([itertools.repeat((0, 0, 0, False))]))


def test_a_few_weights_for_many_states_take_little_memory():
    chain, ones = td.problems.random_walk(10**5), np.ones((10**5, 1))
    options = dict(lam=0, alpha=[0.1] * 400, runs=1, steps=5, features=ones, true_values=chain.r)
    td.sweep(chain, **options | {"alpha": [0.1] * 8})  # compiling takes memory too
    assert peak_bytes(lambda: td.sweep(chain, **options)) < 400 * ones.nbytes / 2


def test_huge_samples_get_fewer_threads(monkeypatch):
    def report(threads):
        raise ValueError(f"{threads} threads")

    monkeypatch.setattr(parallel, "cores", lambda: 64)
    monkeypatch.setattr(futures, "ThreadPoolExecutor", report)
    for steps, threads in ((10**4, 64), (9 * 10**7, 2)):
        with pytest.raises(ValueError, match=f"^{threads} threads"):
            td.sweep(WALK, lam=0, alpha=0.1, runs=64, steps=steps)


def test_returns_long_enough_to_be_given_a_thread():
    data = td.MRP([[1]], [1], 1).sample(steps=40_000)
    expected = np.minimum(np.arange(40_000, 0, -1), 10_000)
    assert_array_equal(td.n_step_returns(data, [0], gamma=1, n=10_000), expected)


@pytest.mark.parametrize("unit", [1e-90, 1e90])
def test_errors_and_weights_scale_with_their_units(unit):
    scaled = td.problems.random_walk(5, right=unit)
    for features in (None, LINE):
        options = dict(lam=0.5, alpha=0.01, runs=2, episodes=5, rng=0, features=features)
        assert_allclose(td.sweep(scaled, **options).rmse / unit, td.sweep(WALK, **options).rmse)
    weights = [td.lstd(DATA, gamma=1, lam=0.5, features=LINE * u) * u for u in (1, unit)]
    assert_allclose(*weights)


@pytest.mark.parametrize("unit", [1e-200, 1e200])
def test_units_whose_squares_float64_cannot_hold_are_refused(unit):
    refuse(lambda: td.sweep(td.problems.random_walk(5, right=unit), **STUDY), "rescale")
    refuse(lambda: td.lstd(DATA, gamma=1, lam=0.5, features=LINE * unit), "nearer to 1")


def test_only_the_ratios_of_rmse_weights_matter():
    plain, huge = (
        td.learn(DATA, true_values=WALK.values, rmse_weights=[w] * 5, **USUAL) for w in (1, 1e308)
    )
    assert_allclose(huge.rmse, plain.rmse)


def test_an_infinite_estimate_has_diverged_whatever_the_scale():
    assert td.learn([[(0, 1e308, 0, False)] * 2], n_states=1, gamma=1, lam=0, alpha=1).diverged


def test_an_overflow_in_a_direct_answer_is_an_error():
    rich, loop = td.problems.random_walk(5, right=1e200), [[(0, 1e308, 0, False)] * 4]
    for call in (
        lambda: td.exact.drift(WALK, lam=0, features=LINE * 1e200),
        lambda: td.diagnose(WALK, lam=0, alpha=STEPS, features=LINE * 1e200),
        lambda: td.exact.averaged_covariance(rich, lam=0),
        lambda: td.exact.asymptotic_covariance(WALK, lam=0, gain=1e200),
        lambda: td.exact.error_limit(rich, lam=0, alpha=0.1),
        lambda: td.lambda_returns(loop, [0], gamma=1, lam=1),
        lambda: td.lstd(loop, gamma=0.5, lam=0, features=[[1]]),
    ):
        refuse(call, "overflows? float64")
    assert td.sa.simulate(lambda x: -x, 1, alpha=1e308, steps=5).diverged.all()


def test_odd_arguments_are_read_or_named():
    table = td.learn(DATA, **USUAL).values
    assert_allclose(td.learn(DATA, features=sparse.eye_array(5), **USUAL).values, table)
    hidden = np.ma.array(range(5), mask=[0, 1, 0, 0, 0])
    refuse(lambda: td.learn(DATA, initial=hidden, **USUAL), r"initial\[1\] is nan")
    refuse(lambda: td.learn(DATA, initial=[10**400] * 5, **USUAL), "initial must be")
    refuse(lambda: td.learn(DATA, **USUAL | {"alpha": 10**400}), "alpha must be")
    refuse(lambda: td.MRP(np.eye(2), [0, 0], 0.5, start=[1e308] * 2), r"start\[0\] is")
    refuse(lambda: td.step_sizes.Polynomial(1, -5, 1), "offset must be")
    with pytest.raises(TypeError, match="rewards must be"):
        td.Episodes.from_arrays([0], np.array([1j]), [0], [1], [0, 1])
    with pytest.raises(TypeError, match="mrp must be an MRP"):
        td.plot.chain(DATA)


@pytest.mark.parametrize("clone", [copy.deepcopy, lambda x: pickle.loads(pickle.dumps(x, 4))])
def test_copies_are_immutable_too(clone):
    walk, data = clone(WALK), clone(DATA)
    assert walk.sample(episodes=20, rng=0) == data == DATA
    for array in (*walk.outcomes, walk.start, walk.values, walk.endless, data.states, data.offsets):
        assert not array.flags.writeable


def test_a_time_limit_samples_a_chain_too_slow_to_solve():
    assert RARELY_ENDS.sample(episodes=2, time_limit=3, rng=0).lengths.tolist() == [3, 3]


def test_diagnose_does_not_take_a_failed_solve_for_several_classes():
    refuse(lambda: td.diagnose(RARELY_ENDS, lam=0, alpha=STEPS), "ill-conditioned")
    assert td.diagnose(RARELY_ENDS, lam=0, alpha=STEPS, weighting=[1, 0]).guaranteed
