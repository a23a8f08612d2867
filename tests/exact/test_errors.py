from contextlib import nullcontext

import numpy as np
import pytest
from exact_oracles import branching, current, enumerate_episodes, episode_updates, looping

import tdlambda as td

WALK = td.problems.random_walk(5)
ENUMERABLE = {
    "boyan": (td.problems.boyan(), 0),
    "branching": (branching(0.9), 0),
    "myopic": (branching(0), 0),
    "looping": (looping(0.9, back=0.01), 1e-18),
}


@pytest.mark.parametrize("name", ENUMERABLE)
@pytest.mark.parametrize("lam", [0, 0.6, 1])
def test_curves_match_path_enumeration(name, lam):
    mrp, smallest = ENUMERABLE[name]
    chances, updates = episode_updates(mrp, lam, smallest)
    n, live, schedule = mrp.n_states, mrp.nonterminal, td.step_sizes.polynomial(0.7)
    initial = np.linspace(-1, 2, n)
    curves = td.exact.error_curves(mrp, lam=lam, alpha=schedule, episodes=4, initial=initial)
    second = np.outer(np.r_[initial, 1], np.r_[initial, 1])
    for k in range(4):
        moves = np.eye(n + 1) + schedule(k) * updates
        second = np.tensordot(chances, moves @ second @ moves.mT, 1)
        mean = second[:n, n]
        bias2, variance = (mean - mrp.values) ** 2, second.diagonal()[:n] - mean**2
        assert curves.mean[k] == pytest.approx(mean * live, abs=1e-10)
        assert curves.bias2[k] == pytest.approx(bias2[mrp.reachable].mean(), abs=1e-10)
        assert curves.variance[k] == pytest.approx(variance[mrp.reachable].mean(), abs=1e-10)


@pytest.mark.parametrize("name", ENUMERABLE)
@pytest.mark.parametrize("lam", [0, 0.6, 1])
def test_drift_per_episode_matches_path_enumeration(name, lam):
    mrp, smallest = ENUMERABLE[name]
    mean = np.tensordot(*episode_updates(mrp, lam, smallest), 1)
    h = td.exact.drift(mrp, lam=lam, per_episode=True)
    assert np.column_stack([-h.A, h.b]) == pytest.approx(mean[:-1], abs=1e-10)


def test_reference_table():
    curves = td.exact.error_curves(WALK, lam=[0, 0.5, 0.9, 1], alpha=0.1, episodes=10, initial=0.5)
    table = [
        [0.01584837, 0.00129349, 0.01714186],
        [0.01048296, 0.00294772, 0.01343068],
        [0.00640382, 0.01637707, 0.02278089],
        [0.00553151, 0.04801414, 0.05354565],
    ]
    found = np.array([curves.bias2, curves.variance, curves.mse])[..., -1].T
    assert found == pytest.approx(np.array(table), abs=5e-9)


def test_a_grid_equals_single_calls():
    walk, lams, alphas = td.problems.random_walk(19), [0.2, 0.9], np.linspace(0, 0.1, 50)
    grid = td.exact.error_curves(walk, lam=lams, alpha=alphas, episodes=3)
    for i, j in [(0, 0), (0, 7), (1, 49)]:
        single = td.exact.error_curves(walk, lam=lams[i], alpha=alphas[j], episodes=3)
        assert grid.mse[i, j] == pytest.approx(single.mse)
        assert grid.mean[i, j] == pytest.approx(single.mean)


@pytest.mark.parametrize("mrp", [WALK, looping(0.9)])
def test_curves_match_simulation(mrp):
    settings = dict(lam=[0, 0.5, 0.9], alpha=[0.02, 0.08], episodes=10, initial=0.5)
    squares = td.sweep(mrp, **settings, update="offline", runs=4000, rng=0).rmse ** 2
    error = squares.mean(axis=2) - td.exact.error_curves(mrp, **settings).mse
    assert (abs(error) <= 4.5 * squares.std(axis=2) / 4000**0.5 + 1e-12).all()


@pytest.mark.parametrize("lam", [0, 0.6, 1])
def test_stable_step_is_where_the_enumerated_recursion_stops_contracting(lam):
    mrp = looping(0.9, back=0.01)
    chances, updates = episode_updates(mrp, lam, 1e-18)
    moves = np.eye(2) + td.exact.max_stable_alpha(mrp, lam=lam) * updates[:, :2, :2]
    operator = sum(chance * np.kron(move, move) for chance, move in zip(chances, moves))
    assert abs(np.linalg.eigvals(operator)).max() == pytest.approx(1, abs=1e-9)


@pytest.mark.parametrize("mrp", [WALK, td.problems.random_walk(11), branching(0.9), looping(1)])
@pytest.mark.parametrize("lam", [0, 0.9])
def test_curves_settle_below_the_stable_step_and_explode_above(mrp, lam):
    alphas = td.exact.max_stable_alpha(mrp, lam=lam) * np.array([0, 0.5, 0.95, 1.05])
    ends = td.exact.error_curves(mrp, lam=lam, alpha=alphas, episodes=3000, initial=3).mse[:, -1]
    limits = td.exact.error_limit(mrp, lam=lam, alpha=alphas, initial=3)
    assert ends[:3] == pytest.approx(limits[:3], rel=1e-6)
    assert ends[3] > 1e6 * ends[2] and limits[3] == np.inf


def test_one_state_has_a_closed_form():
    coin = td.problems.random_walk(1)
    assert td.exact.error_limit(coin, lam=1, alpha=0.3) == pytest.approx(0.25 * 0.3 / (2 - 0.3))
    averages = td.exact.error_curves(coin, lam=0, alpha=td.step_sizes.polynomial(1), episodes=9)
    assert averages.mse == pytest.approx(0.25 / averages.times)


def test_repeated_eigenvalues_do_not_spoil_the_stable_step():
    countdown = td.problems.bertsekas()
    assert td.exact.max_stable_alpha(countdown, lam=0) == pytest.approx(2)
    assert td.exact.error_limit(countdown, lam=0.5, alpha=1) == pytest.approx(0, abs=1e-20)


def test_overflow_is_inf():
    curves = td.exact.error_curves(WALK, lam=1, alpha=[5, 1e200], episodes=600)
    for column in (curves.bias2, curves.variance, curves.mse, curves.mean):
        assert not np.isnan(column).any() and np.isinf(column[:, -1]).all()


def test_a_state_that_is_never_reached_counts_only_on_request():
    mrp = td.MRP([[0, 0, 1], [0, 1, 0], [0, 0, 1]], [1, 1, 0], 0.5, start=0, terminal=[2])
    study = dict(lam=1, alpha=1, episodes=1)
    assert td.exact.error_curves(mrp, **study).mse == pytest.approx([0])
    assert td.exact.error_curves(mrp, **study, rmse_weights=[1, 1, 0]).mse == pytest.approx([2])
    assert td.exact.error_limit(mrp, lam=1, alpha=[0, 1]) == pytest.approx([1, 0])


@pytest.mark.parametrize(
    ("change", "message"),
    [
        (dict(mrp=td.problems.coin_chain()), "never ends"),
        (dict(mrp=td.problems.random_walk(100_000)), "would need 100,000 rows"),
        (dict(episodes=10**14), "would need"),
        (dict(lam=[0, 1], episodes=10**7), "20,000,000 settings × episodes"),
        (dict(mrp=td.problems.random_walk(1000), episodes=10**5), "matrix entries"),
        (dict(alpha=np.broadcast_to(0.1, 10**10)), "alpha would need"),
        (dict(alpha=np.broadcast_to(0.1, (10**5, 10**5))), "alpha would need"),
        (dict(alpha=range(10**12)), "alpha would need"),
        (dict(alpha=td.step_sizes.per_state(0.1)), "per_state"),
        (dict(alpha=td.step_sizes.polynomial(1), update="online"), "constant alpha"),
        (dict(trace="true_online"), "trace must be one of"),
        (dict(trace="replacing", features=np.full((5, 1), 0.5)), "0 or 1"),
        (dict(rmse_weights=np.zeros(5)), "all 0"),
        (dict(mrp=td.problems.random_walk(150), trace="replacing"), "bias_variance"),
        (dict(mrp=td.problems.random_walk(300), update="online"), "too large.*bias_variance"),
        (dict(alpha=np.full(10**6, 0.1), update="online"), "settings × states"),
        (
            dict(mrp=td.problems.random_walk(50), lam=0.9, trace="replacing", update="online"),
            "large",
        ),
        (dict(lam=[0, 2]), r"lam\[1\] is 2"),
        (dict(alpha=-1), "alpha must be"),
        (dict(initial=[0, 1]), "initial must have shape"),
    ],
)
def test_refusals(change, message):
    with pytest.raises(ValueError, match=message):
        td.exact.error_curves(**dict(mrp=WALK, lam=0, alpha=0.1, episodes=1) | change)


@pytest.mark.parametrize("mrp", [current(40, start=20), current(100, start=1)])
def test_a_long_run_that_rounding_would_spoil_is_refused(mrp):
    with pytest.raises(ValueError, match="lost to rounding"):
        td.exact.error_limit(mrp, lam=0.3, alpha=[0.1, 1])
    with pytest.raises(ValueError, match="lost to rounding"):
        td.exact.max_stable_alpha(mrp, lam=0.3)


def test_a_strong_current_has_a_floor_far_below_the_largest_step():
    mrp, study = current(100, start=1), dict(lam=0.3, alpha=0.1)
    settled = td.exact.error_curves(mrp, episodes=2000, initial=mrp.values, **study).mse[-1]
    assert td.exact.error_limit(mrp, **study) == pytest.approx(settled, rel=1e-6)


def episode_map(episode, Phi, gamma, lam, alpha, update, trace):
    """The matrix by which an episode multiplies (θ, 1), from the definition of TD(λ)."""
    k = Phi.shape[1]
    G, z = np.eye(k + 1), np.zeros(k)
    for s, reward, after, done in episode:
        z = gamma * lam * z + Phi[s]
        z = np.where(Phi[s] == 1, 1, z) if trace == "replacing" else z
        delta = np.r_[(not done) * gamma * Phi[after] - Phi[s], reward]
        G[:k] += alpha * np.outer(z, delta @ G if update == "online" else delta)
    return G


SHARED = np.array([[1, 0], [1, 1], [0, 1], [1, 0], [1, 1], [0, 1]])


@pytest.mark.parametrize("update", ["offline", "online"])
@pytest.mark.parametrize("lam", [0, 0.6, 1])
@pytest.mark.parametrize(
    ("mrp", "features", "trace"),
    [
        (looping(0.9, back=0.01), None, "accumulating"),
        (looping(1, back=0.01), None, "replacing"),
        (looping(0.8, back=0.01), np.array([[1], [-0.5]]), "accumulating"),
        (branching(0.9), SHARED * [0.7, -1.2], "accumulating"),
        (branching(1), None, "accumulating"),
        (branching(1), SHARED, "replacing"),
    ],
)
def test_every_learner_matches_path_enumeration(mrp, features, trace, lam, update):
    Phi = np.diag(mrp.nonterminal * 1.0) if features is None else features
    initial, shares = np.linspace(-1, 2, Phi.shape[1]), np.arange(1, mrp.n_states + 1)
    paths = [
        pair
        for first in np.flatnonzero(mrp.start)
        for pair in enumerate_episodes(mrp, first, mrp.start[first], 1e-16)
    ]
    maps = np.array(
        [episode_map(path, Phi, mrp.gamma, lam, 0.2, update, trace) for _, path in paths]
    )
    options = dict(update=update, trace=trace, features=features, rmse_weights=shares)
    curves = td.exact.error_curves(
        mrp, lam=lam, alpha=0.2, episodes=30, initial=initial, tolerance=1e-6, **options
    )
    close = dict(rel=1e-6 if update == "online" and lam else 1e-10, abs=1e-9)
    W, errors = np.outer(np.r_[initial, 1], np.r_[initial, 1]), np.c_[Phi, -mrp.values]
    for t in range(30):
        W = np.tensordot([chance for chance, _ in paths], maps @ W @ maps.mT, 1)
        mse, bias2 = (errors @ W @ errors.T).diagonal(), (errors @ W[-1]) ** 2
        assert curves.mse[t] == pytest.approx(np.average(mse, weights=shares), **close)
        assert curves.variance[t] == pytest.approx(np.average(mse - bias2, weights=shares), **close)
    assert curves.mean[-1] == pytest.approx(Phi @ W[-1, :-1], **close)
    assert f"{update} TD(λ), {trace} traces" in repr(curves)


@pytest.mark.parametrize("update", ["offline", "online"])
@pytest.mark.parametrize(
    ("mrp", "options"),
    [
        (WALK, dict(lam=[0, 0.5, 0.9], alpha=[0.03, 0.1])),
        (WALK, dict(lam=[0.7, 1], alpha=[0.2], trace="replacing")),
        (
            td.problems.random_walk(12),
            dict(lam=[0.8], alpha=[0.02], features=np.eye(3).repeat(4, 0)),
        ),
        (td.problems.gridworld(3, gamma=0.9), dict(lam=[0.6], alpha=[0.15])),
    ],
)
def test_every_learner_matches_simulation(mrp, options, update):
    study = dict(episodes=10, initial=0.5, update=update, **options)
    exact = td.exact.error_curves(mrp, **study)
    split = td.sweep(mrp, runs=4000, rng=0, keep_iterates=True, **study).bias_variance()
    assert exact.learner == split.learner
    for part in ("bias2", "variance", "mse"):
        gap = getattr(split, part) - getattr(exact, part)
        assert (abs(gap) <= 4.5 * getattr(split, f"{part}_error") + 1e-12).all()


def test_online_mean_matches_the_series_for_one_state():
    p, gamma, lam, alpha = 0.5, 0.9, 0.8, 0.3
    q, c = gamma * lam, alpha * (1 - gamma) / (1 - gamma * lam)
    F = sum(p**m * np.prod(1 - c + c * q ** np.arange(1, m + 1)) for m in range(80))
    factor = (1 - p) * ((1 - gamma * p) * F - 1) / (p * (1 - gamma))
    mrp = td.MRP([[p, 1 - p], [0, 1]], [0, 0], gamma, start=0, terminal=[1])
    study = dict(lam=lam, alpha=alpha, episodes=3, initial=1, update="online", tolerance=1e-6)
    assert td.exact.error_curves(mrp, **study).mean[:, 0] == pytest.approx(factor ** np.r_[1:4])


@pytest.mark.parametrize(("lam", "alpha"), [(0.9, 0.6), (0.95, 0.33), (0.99, 0.08), (0, 2.5)])
def test_an_infinite_online_error_is_refused(lam, alpha):
    # Going round this loop once more multiplies probability × error² by more than 1.
    states = [0, 1, 0, 1, 2, 1, 2, 1]
    loop = [(s, 0, after, False) for s, after in zip(states, np.roll(states, -1))]
    rule = (np.eye(5), 1, lam, alpha, "online", "accumulating")
    sizes = [np.linalg.norm(episode_map(loop * rounds, *rule)) for rounds in (50, 60)]
    assert (sizes[1] / sizes[0]) ** (2 / 80) / 2 > 1
    with pytest.raises(ValueError, match="may be infinite.*bias_variance"):
        td.exact.error_curves(WALK, lam=lam, alpha=alpha, episodes=10, update="online")


def test_an_infinite_error_is_refused_when_the_trace_takes_long_to_fill():
    lam, alpha, P = 0.998, 0.007, [[0.873, 0.097, 0.03], [0.873, 0.097, 0.03], [0, 0, 1]]
    states = [0] * 7 + [1]
    loop = [(s, 0, after, False) for s, after in zip(states, np.roll(states, -1))]
    rule = (np.eye(2), 1, lam, alpha, "online", "accumulating")
    sizes = [abs(episode_map(loop * rounds, *rule)).max() for rounds in (300, 301)]
    assert (sizes[1] / sizes[0]) ** 2 * 0.873**7 * 0.097 > 1
    mrp = td.MRP(P, [1, 0, 0], gamma=1, start=0, terminal=[2])
    with pytest.raises(ValueError, match="may be infinite"):
        td.exact.error_curves(mrp, lam=lam, alpha=alpha, episodes=3, update="online")


@pytest.mark.parametrize("unit", [1e-3, 0.09, 1, 1e4])
@pytest.mark.parametrize(
    ("p", "gamma", "lam", "alpha"), [(0.5, 0.5, 0.99, 2.15), (0.92, 0.9, 0.95, 2.02)]
)
def test_large_online_steps_match_a_sum_over_lengths_in_any_unit(p, gamma, lam, alpha, unit):
    # In the second case, degrees 2 and 3 agree by chance, and both are 3% too high.
    rule, back, end = (np.eye(1), gamma, lam, alpha, "online", "accumulating"), 1, -0.5
    episodes = ([(0, back, 0, False)] * n + [(0, end, 0, True)] for n in range(250))
    maps = np.array([episode_map(episode, *rule) for episode in episodes])
    second = np.diag([0.0, 1])
    for _ in range(3):
        second = np.tensordot((1 - p) * p ** np.arange(250), maps @ second @ maps.mT, 1)
    mrp = td.MRP.from_outcomes(
        [0, 0], [p, 1 - p], [back, end], [0, -1], [False, True], n_states=1, gamma=gamma
    )
    error = np.array([1, -mrp.values[0]])
    study = dict(lam=lam, alpha=alpha / unit**2, episodes=3, features=[[unit]], update="online")
    assert td.exact.error_curves(mrp, **study).mse[-1] == pytest.approx(
        error @ second @ error, rel=0.01
    )


@pytest.mark.parametrize("seed", range(12))
def test_a_step_just_past_the_edge_of_a_ring_is_refused(seed):
    # A ring has one path of each length, so the growth in a lap says if the MSE is finite.
    rng = np.random.default_rng(seed)
    Phi, lam, stay = rng.normal(size=(3, 3)), rng.choice([0, 0.9, 0.99]), rng.choice([0.8, 0.92])
    ages = (np.arange(3)[:, None] - np.arange(3)) % 3
    traces, changes = lam**ages / (1 - lam**3) @ Phi, np.roll(Phi, -1, axis=0) - Phi

    def growth(alpha):
        first, second, third = (
            np.eye(3) + alpha * np.outer(*pair) for pair in zip(traces, changes)
        )
        return abs(np.linalg.eigvals(third @ second @ first)).max() ** 2 * stay**3

    alpha = next(alpha for alpha in np.geomspace(1e-4, 100, 10_000) if growth(alpha) > 1)
    P = np.pad(stay * np.roll(np.eye(3), 1, axis=1), (0, 1), constant_values=1 - stay)
    ring, features = (
        td.MRP(P, [1, 0, 0, 0], 1, start=0, terminal=[3]),
        np.pad(Phi, ((0, 1), (0, 0))),
    )
    with pytest.raises(ValueError, match="may be infinite"):
        td.exact.error_curves(
            ring, lam=lam, alpha=alpha, episodes=3, features=features, update="online"
        )


def test_online_td1_on_a_walk_is_refused_at_any_step():
    with pytest.raises(ValueError, match="lam = 1, alpha = 0.0001.*may be infinite"):
        td.exact.error_curves(WALK, lam=[0, 1], alpha=1e-4, episodes=2, update="online")


def test_degrees_that_disagree_are_refused():
    with pytest.raises(ValueError, match="not settled to within 1e-08"):
        study = dict(lam=0.9, alpha=0.3, episodes=3, update="online", tolerance=1e-8)
        td.exact.error_curves(td.problems.random_walk(3), **study)


def test_at_lambda_0_just_the_infinite_online_errors_are_refused():
    """With B the matrix of a move, the error is finite just if Σ p B ⊗ B has a radius below 1."""
    rng, verdicts = np.random.default_rng(0), []
    cases = [([[0.9, 0.09, 0.01], [0.3, 0.7, 0]], np.array([[1, -1], [0, 3]]), 0.275)]
    for _ in range(40):
        cases.append((rng.dirichlet([1, 1, 1], 2), rng.normal(size=(2, 2)), rng.uniform(0, 2)))
    for P, Phi, alpha in cases:
        B = [[np.eye(2) + alpha * np.outer(f, 0.9 * g - f) for g in Phi] for f in Phi]
        square = [[P[s][t] * np.kron(B[s][t], B[s][t]) for s in (0, 1)] for t in (0, 1)]
        verdicts.append(finite := abs(np.linalg.eigvals(np.block(square))).max() < 1)
        mrp = td.MRP([*P, [0, 0, 1]], [1, 1, 0], 0.9, terminal=[2])
        study = dict(lam=0, alpha=alpha, episodes=2, features=[*Phi, [0, 0]], update="online")
        with nullcontext() if finite else pytest.raises(ValueError, match="may be infinite"):
            assert (td.exact.error_curves(mrp, **study).variance > 0).all()
    assert not verdicts[0] and 5 < sum(verdicts) < 35


@pytest.mark.parametrize(("n", "right"), [(19, 0.7), (16, 0.9)])
def test_a_small_step_has_a_floor_where_the_largest_is_known_only_roughly(n, right):
    P = right * np.eye(n + 1, k=1) + (1 - right) * np.eye(n + 1, k=-1)
    P[0, 0] = 1 - right
    corridor, study = td.MRP(P, -np.ones(n + 1), 1, start=0, terminal=[n]), dict(lam=1, alpha=0.01)
    settled = td.exact.error_curves(corridor, episodes=2000, **study).mse[-1]
    assert td.exact.error_limit(corridor, **study) == pytest.approx(settled, rel=1e-6)
