import numpy as np
import pytest
from exact_oracles import branching, episode_updates, looping

import tdlambda as td
from tdlambda import problems

STICKY = problems.sticky_chain()


@pytest.mark.parametrize(
    ("lam", "plain", "averaged"), [(0, 1.0486, 0.8505), (0.5, 1.2191, 0.8641), (1, 1.6272, 0.9182)]
)
def test_reference_traces(lam, plain, averaged):
    Sigma = td.exact.asymptotic_covariance(STICKY, lam=lam, gain=6)
    assert Sigma.trace() == pytest.approx(plain, abs=5e-5)
    assert td.exact.averaged_covariance(STICKY, lam=lam).trace() == pytest.approx(
        averaged, abs=5e-5
    )


def second_moment_of_sum(mrp, lam, Phi, theta, steps):
    """E YYᵀ for Y = Σ zδ, by pushing the moments of (z, Y, 1) forward through each outcome."""
    k, v = len(theta), Phi @ theta
    moments = np.zeros((mrp.n_states, 2 * k + 1, 2 * k + 1))
    moments[:, -1, -1] = mrp.distribution
    for _ in range(steps):
        moments, before = np.zeros_like(moments), moments
        for s, p, reward, after, done in zip(*mrp.outcomes):
            move = np.eye(2 * k + 1)
            move[:k] *= mrp.gamma * lam
            move[:k, -1] = Phi[s]
            move[k:-1] += (reward + (not done) * mrp.gamma * v[after] - v[s]) * move[:k]
            move[:k] *= not done
            arrival = mrp.start if done else np.arange(mrp.n_states) == after
            moments += arrival[:, None, None] * (p * move @ before[s] @ move.T)
    return moments.sum(axis=0)[k:-1, k:-1]


@pytest.mark.parametrize(
    "mrp",
    [
        problems.random_chain(4, gamma=0.8, rng=0),
        td.MRP([[0, 0.3, 0.7], [1, 0, 0], [1, 0, 0]], [1, -2, 3], 0.8),
        td.MRP([[0, 1, 0], [0, 0.5, 0.5], [0, 0.9, 0.1]], [1, -2, 3], 0.8),
        looping(1),
        branching(0.9),
    ],
    ids=["random", "periodic", "transient", "looping", "branching"],
)
@pytest.mark.parametrize("lam", [0, 0.7])
@pytest.mark.parametrize("k", [None, 1, 2])
def test_noise_is_the_growth_rate_of_a_truncated_sum(mrp, lam, k):
    features = k and np.random.default_rng(0).normal(size=(mrp.n_states, k))
    Phi = np.eye(mrp.n_states) if k is None else features
    theta = td.exact.fixed_point(mrp, lam=lam, features=features)
    early, late = (second_moment_of_sum(mrp, lam, Phi, theta, steps) for steps in (70, 72))
    noise = td.exact.noise_covariance(mrp, lam=lam, features=features)
    assert noise == pytest.approx((late - early) / 2, abs=1e-8)


def test_episodic_noise_matches_path_enumeration():
    mrp, Phi = problems.boyan(), td.features.fourier(13, 1)
    chances, updates = episode_updates(mrp, 0.6)
    sums = (updates @ np.r_[Phi @ td.exact.fixed_point(mrp, lam=0.6, features=Phi), 1])[
        :, :-1
    ] @ Phi
    noise = td.exact.noise_covariance(mrp, lam=0.6, features=Phi)
    assert noise == pytest.approx((sums.T * chances) @ sums / mrp.visits.sum(), abs=1e-10)


@pytest.mark.parametrize(
    "options",
    [
        dict(lam=0.5),
        dict(lam=0.8, features=[[1.0], [-0.5]]),
        dict(lam=0, weighting=[0.4, 0.6]),
        dict(lam=0, weighting=[0.4, 0.6], features=[[1.0], [-0.5]]),
    ],
)
def test_covariance_matches_simulation(options):
    runs, steps, offset, gain = 2000, 4000, 30, 8
    limit = td.exact.fixed_point(STICKY, **options)
    schedule = td.step_sizes.polynomial(gain, offset=offset)
    grid = td.sweep(STICKY, **options, alpha=schedule, runs=runs, steps=steps, rng=0)
    errors = grid.weights.reshape(runs, -1) - limit
    products = (steps + offset) * errors[:, :, None] * errors[:, None, :]
    gap = products.mean(axis=0) - td.exact.asymptotic_covariance(STICKY, **options, gain=gain)
    assert (abs(gap) < 4 * products.std(axis=0) / runs**0.5).all()


def test_one_state_is_the_sample_mean():
    coin = problems.random_walk(1)
    assert td.exact.averaged_covariance(coin, lam=0).item() == pytest.approx(0.25)
    found = td.exact.asymptotic_covariance(coin, lam=0, gain=3).item()
    assert found == pytest.approx(0.25 * 3**2 / (2 * 3 - 1))


def test_weights_that_never_move_have_no_variance():
    Sigma = td.exact.asymptotic_covariance(branching(1), lam=0.5, gain=20)
    assert (Sigma.diagonal()[:4] > 0).all() and not Sigma[4:].any()
    single = td.exact.asymptotic_covariance(STICKY, lam=0.5, gain=4, features=[[1], [2]])
    double = td.exact.asymptotic_covariance(STICKY, lam=0.5, gain=2, features=[[1, 1], [2, 2]])
    assert double == pytest.approx(np.full((2, 2), single.item() / 4))


def test_refusals():
    with pytest.raises(ValueError, match="above the critical gain 10, got 10"):
        td.exact.asymptotic_covariance(problems.coin_chain(), lam=0, gain=10)
    with pytest.raises(ValueError, match="lam must be 0 with a weighting"):
        td.exact.noise_covariance(STICKY, lam=0.5, weighting=[0.5, 0.5])
    with pytest.raises(ValueError, match="not stable"):
        td.exact.averaged_covariance(
            problems.one_way_chain(), lam=0, features=[[1], [2]], weighting=[0.5, 0.5]
        )


def test_averaged_covariance_matches_simulation():
    runs, steps, options = 1000, 20_000, dict(lam=0.8, features=[[1.0], [-0.5]])
    schedule = td.step_sizes.polynomial(0.5, power=0.6)
    grid = td.sweep(
        STICKY, **options, alpha=schedule, average_from=0, runs=runs, steps=steps, rng=0
    )
    squares = steps * (grid.weights.ravel() - td.exact.fixed_point(STICKY, **options)) ** 2
    gap = squares.mean() - td.exact.averaged_covariance(STICKY, **options).item()
    assert abs(gap) < 4 * squares.std() / runs**0.5


def test_reference_step_biases():
    walk = td.exact.step_bias(problems.random_walk(5), lam=0)
    assert walk == pytest.approx([-0.203704, -0.148148, 0, 0.148148, 0.203704], abs=5e-7)
    coin = td.exact.step_bias(problems.coin_chain(), lam=1, features=[[1], [2]])
    assert coin == pytest.approx([-57.055263], abs=5e-7)


@pytest.mark.parametrize("mrp", [looping(0.9), problems.random_chain(3, gamma=0.7, rng=0)])
@pytest.mark.parametrize("k", [None, 1])
def test_step_bias_is_the_sum_of_its_series(mrp, k):
    n, q = mrp.n_states, mrp.gamma * 0.6
    features = k and np.random.default_rng(0).normal(1, size=(n, k))
    Phi, k = (np.eye(n), n) if k is None else (features, k)
    v = Phi @ td.exact.fixed_point(mrp, lam=0.6, features=features)
    # Push forward the moments of (z, Y, 1), where Y sums the earlier updates zδ.
    moments = np.zeros((n, 2 * k + 1, 2 * k + 1))
    moments[:, -1, -1], A = mrp.distribution, td.exact.drift(mrp, lam=0.6, features=features).A
    for _ in range(100):
        moments, before = np.zeros_like(moments), moments
        c = A @ before.sum(axis=0)[k:-1, -1]
        for s, p, reward, after, done in zip(*mrp.outcomes):
            move = np.eye(2 * k + 1)
            move[:k] *= q
            move[:k, -1] = Phi[s]
            c -= p * move[:k] @ before[s][:, k:-1] @ (Phi[s] - (not done) * mrp.gamma * Phi[after])
            move[k:-1] += (reward + (not done) * mrp.gamma * v[after] - v[s]) * move[:k]
            move[:k] *= not done
            arrival = mrp.start if done else np.arange(n) == after
            moments += arrival[:, None, None] * (p * move @ before[s] @ move.T)
    assert A @ td.exact.step_bias(mrp, lam=0.6, features=features) == pytest.approx(c, abs=1e-8)


@pytest.mark.parametrize("degree", [4, 10, 12])
def test_the_averages_covariance_depends_only_on_the_span_of_the_features(degree):
    walk, Phi = problems.random_walk(19), td.features.polynomial(19, degree)
    Q, R = np.linalg.qr(Phi)
    back = np.linalg.inv(R)
    expected = back @ td.exact.averaged_covariance(walk, lam=0.5, features=Q) @ back.T
    found = td.exact.averaged_covariance(walk, lam=0.5, features=Phi)
    assert found.diagonal() == pytest.approx(expected.diagonal(), rel=1e-4)


def test_a_covariance_that_the_features_scales_would_spoil_is_refused():
    powers = np.vander(np.arange(1000.0), 4, increasing=True)
    with pytest.raises(ValueError, match="lost to rounding.*features of similar size"):
        td.exact.asymptotic_covariance(problems.long_walk(), lam=0, gain=300, features=powers)
