import numpy as np
import pytest
import scipy.linalg
from numpy.testing import assert_allclose

import tdlambda as td

B = np.array([[-1.0, 2], [-2, -1]])


def spiral(x):
    return x @ B.T


def test_steps_of_one_over_n_make_a_running_mean():
    draws = np.random.default_rng(0).standard_normal((50, 3, 1))
    steps = td.step_sizes.polynomial(1)
    paths = td.sa.simulate(lambda x: -x, 9, alpha=steps, steps=50, noise=2, runs=3, rng=0)
    assert_allclose(paths.iterates[:, 1:, 0].T, 2 * draws[..., 0].cumsum(0) / np.c_[1:51])
    assert_allclose(paths.clock[1:], np.cumsum(1 / np.arange(1, 51)))


def test_noise_free_td0_with_one_over_n_is_far_from_the_values_after_a_million_steps():
    drift = td.exact.drift(td.problems.coin_chain(), lam=0)
    options = {"alpha": td.step_sizes.polynomial(1), "steps": 10**6, "record_every": 10**6}
    paths = td.sa.simulate(lambda x: drift.b - x @ drift.A.T, [0, 0], **options)
    assert_allclose(paths.iterates[0, -1], [3.07, 2.07], atol=0.005)


def test_thinning_and_averaging_agree_with_the_full_record():
    options = dict(alpha=0.1, steps=10, noise=lambda x, rng: x * rng.normal(size=x.shape), rng=1)
    starts = [[1, 0], [0, 2]]
    full = td.sa.simulate(spiral, starts, **options).iterates
    paths = td.sa.simulate(spiral, starts, record_every=4, average_from=5, **options)
    assert paths.n.tolist() == [0, 4, 8, 10]
    expected = [full[:, 0], full[:, 4], full[:, 6:9].mean(axis=1), full[:, 6:].mean(axis=1)]
    assert_allclose(paths.iterates, np.stack(expected, axis=1))


def test_the_ode_solution_is_the_matrix_exponential_and_euler_closes_in_on_it():
    times = np.linspace(0, 2, 9)
    exact = np.array([scipy.linalg.expm(t * B)[:, 0] for t in times])
    assert_allclose(td.sa.solve_ode(spiral, [1, 0], times), exact, atol=1e-8)
    assert td.sa.solve_ode(spiral, np.eye(2), times).shape == (2, 9, 2)
    coarse, fine = (
        abs(td.sa.simulate(spiral, [1, 0], alpha=2 / n, steps=n).at(times)[0] - exact).max()
        for n in (300, 3000)
    )
    assert coarse / fine == pytest.approx(10, rel=0.05)


def test_blowing_up_is_a_result_for_iterates_and_an_error_for_the_ode():
    paths = td.sa.simulate(lambda x: x**2, [[-0.5], [1]], alpha=0.5, steps=50)
    assert paths.diverged.tolist() == [False, True]
    with pytest.raises(ValueError, match="cannot be followed"):
        td.sa.solve_ode(lambda x: x**2, 1, [0, 2])


@pytest.mark.parametrize("unit", [1e-9, 1, 1e9])
def test_divergence_does_not_depend_on_the_unit_of_time(unit):
    def diverged(drift, x0, **options):
        paths = td.sa.simulate(lambda x: unit * drift(x), x0, alpha=0.01 / unit, **options)
        return paths.diverged.tolist()

    assert diverged(lambda x: x, 1, steps=800) == [True]  # 1.01^800 is about 2,900
    assert diverged(lambda x: 1e6 - x, 0, steps=800) == [False]
    assert not any(diverged(lambda x: -x, 0, steps=800, noise=1e6 * unit, runs=200, rng=0))


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ({"drift": lambda x: B @ x, "runs": 2}, "drift must map"),
        ({"drift": lambda x: np.array([x[1], -x[0]]), "runs": 2}, "drift must map"),
        ({"noise": lambda x, rng: rng.normal(size=2), "runs": 3}, "noise must map"),
        ({"x0": np.eye(2), "runs": 3}, "2 starting points"),
        ({"x0": [0, np.nan]}, r"x0\[1\] is nan"),
        ({"steps": 10**14}, "the limit is"),
        ({"steps": 10**6, "runs": 1000}, "iterates would need"),
    ],
)
def test_bad_input_is_named(change, message):
    with pytest.raises(ValueError, match=message):
        td.sa.simulate(**{"drift": spiral, "x0": [1, 0], "alpha": 0.1, "steps": 5} | change)


@pytest.mark.parametrize(
    ("drift", "alpha", "steps", "diverged"),
    [
        (lambda x: x, 0.5, 1000, True),  # it ends near 1e176
        (lambda x: -x, 2.1, 200, True),
        (lambda x: 0.1 * x, 1, 150, True),
        (lambda x: 1e-6 * (1e9 - x), 1e5, 100, False),  # far away, as its equilibrium is
        (lambda x: 1e9 - x, 0.1, 100, False),
    ],
)
def test_divergence_is_seen_long_before_an_overflow(drift, alpha, steps, diverged):
    paths = td.sa.simulate(drift, 1, alpha=alpha, steps=steps, noise=0.01, runs=5, rng=0)
    assert np.isfinite(paths.iterates).all() and (paths.diverged == diverged).all()


def test_growth_that_has_levelled_off_is_not_divergence():
    steps, noise = td.step_sizes.polynomial(10, offset=100), lambda x, r: r.normal(0, x / 10)
    options = dict(alpha=steps, steps=5000, noise=noise, runs=20, rng=0)
    paths = td.sa.simulate(lambda x: x * (1 - x / 1e5), 1, **options)
    assert np.allclose(paths.iterates[:, -1], 1e5, rtol=0.05) and not paths.diverged.any()


@pytest.mark.parametrize("steps", [200, 300, 400, 900])
def test_overshooting_a_distant_equilibrium_is_not_divergence(steps):
    A = np.array([[0.1, 1], [-1, 0.1]])
    paths = td.sa.simulate(lambda x: ([1e4, 0] - x) @ A.T, [0, 0], alpha=0.01, steps=steps)
    assert not paths.diverged.any()


def test_slow_growth_without_end_is_divergence():
    assert td.sa.simulate(np.log1p, 1, alpha=1, steps=20_000).diverged.all()


@pytest.mark.parametrize(
    "drift",
    [
        lambda x: -x / np.linalg.norm(x),
        lambda x: x.mean() - 2 * x,
        lambda x: 1 - x * x.max(axis=0),
        lambda x: 1 - x * x[0],
    ],
)
def test_a_drift_that_mixes_the_runs_is_refused(drift):
    options = dict(alpha=0.1, steps=5, noise=1, rng=0)
    assert td.sa.simulate(drift, [1, 2], **options).iterates.shape == (1, 6, 2)
    with pytest.raises(ValueError, match="axis=-1"):
        td.sa.simulate(drift, [1, 2], runs=20, **options)


@pytest.mark.parametrize("scale", [1e-8, 1, 1e8])
def test_rounding_at_an_equilibrium_is_not_taken_for_mixing(scale):
    rng = np.random.default_rng(0)
    A, b = rng.normal(size=(40, 40)), scale * rng.normal(size=40)
    rest = np.linalg.solve(A, b)
    paths = td.sa.simulate(lambda x: b - x @ A.T, rest, alpha=1e-3, steps=1, runs=9)
    assert np.allclose(paths.iterates, rest, atol=0)
