import numpy as np
import pytest

import tdlambda as td
from tdlambda import _checks, problems

CASES = {
    "tiny steps": (problems.random_walk(9), dict(episodes=30, features=td.features.hat(9, 3) * 40)),
    "offline": (problems.gridworld(3), dict(episodes=15, update="offline")),
    "trajectory": (problems.random_chain(8, rng=5), dict(steps=300, trace="replacing")),
    "true online": (problems.boyan(), dict(episodes=5, trace="true_online")),
}


def test_the_best_step_of_a_running_average_has_its_closed_form():
    def mse(alpha):
        forgotten = (1 - alpha) ** 60
        return forgotten / 4 + alpha / (2 - alpha) * (1 - forgotten) / 4

    found = td.tune(problems.random_walk(1), episodes=30, runs=2000, rng=0)
    assert np.sqrt(mse(found.alpha)) < 1.05 * np.sqrt(mse(np.linspace(0.01, 1, 1000)).min())
    assert found.ties.tolist() == found.lams.tolist()  # with one step, λ has no effect


@pytest.mark.parametrize("name", CASES)
def test_the_choice_is_within_five_percent_of_a_fine_grids_best(name):
    mrp, options = CASES[name]
    found = td.tune(mrp, rng=0, **options)
    alphas = found.alpha * np.geomspace(1 / 8, 8, 49)  # the middle one is the choice
    lams, end = [found.lam, *np.linspace(0, 1, 21)], options.get("steps") or options["episodes"]
    grid = td.sweep(mrp, lam=lams, alpha=alphas, runs=500, record_at=[end], rng=1, **options)
    chosen = grid.rmse[0, 24, :, 0]
    assert chosen.mean() < 1.05 * grid.rmse.mean(axis=2).min()
    assert abs(found.rmse - chosen.mean()) < 4 * np.hypot(found.rmse_error, chosen.std() / 500**0.5)


@pytest.mark.parametrize("steps", [500, 1500])
def test_each_lambda_gets_its_own_best_step_however_far_apart_they_are(steps):
    sticky = td.MRP([[0.9, 0.1], [0.2, 0.8]], [1, 2], 0.99)
    found = td.tune(sticky, steps=steps, lam=[0, 0.5, 0.9, 1], rng=0)
    alphas = np.r_[found.alphas, np.geomspace(0.005, 2, 150)]
    options = dict(steps=steps, record_at=[steps], runs=300, rng=1)
    errors = td.sweep(sticky, lam=found.lams, alpha=alphas, **options).rmse.mean(axis=(2, 3))
    assert (errors.diagonal() < 1.05 * errors.min(axis=1)).all()


def test_lambdas_that_are_clearly_worse_are_not_ties():
    found = td.tune(problems.random_walk(19, left=-1), episodes=10, lam=[0.6, 0.61, 1], rng=0)
    assert found.lam in found.ties and 1 not in found.ties


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({}, "exactly one of episodes and steps"),
        (dict(episodes=0), "episodes"),
        (dict(episodes=5, alpha=0.1), "tune takes no alpha"),
        (dict(episodes=5, runs=1), "runs"),
        (dict(episodes=5, lam=[]), "lam is empty"),
        (dict(episodes=5, trace="dutch"), "trace must be"),
    ],
)
def test_bad_requests_are_named(options, message):
    with pytest.raises((TypeError, ValueError), match=message):
        td.tune(problems.random_walk(), **options)


def test_a_wide_range_of_steps_is_thinned_to_fit_the_limit_on_results(monkeypatch):
    monkeypatch.setattr(_checks, "MAX_NUMBERS", 2 * 32 * 500 * 3)  # λs, αs, runs and results
    sticky = td.MRP([[0.9, 0.1], [0.2, 0.8]], [1, 2], 0.99)
    assert td.tune(sticky, steps=1500, lam=[0, 1], rng=0).alphas[0] > 0.5
