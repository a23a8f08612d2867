import json
import re
from pathlib import Path

import numpy as np
import pytest
from exact_oracles import branching, current

import tdlambda as td
from tdlambda import problems
from tdlambda.exact.hypotheses import THEOREMS
from tdlambda.step_sizes import per_state, polynomial

COIN, WALK, STAR = problems.coin_chain(), problems.random_walk(5), problems.baird()
LINE, EVEN = [[1], [2]], [0.5, 0.5]
OWN_COUNT = per_state(polynomial(1))
GROUPS = td.features.aggregation(5, 2)
SPLIT = td.MRP(np.eye(2), [0, 1], 0.9)


def diagnose(mrp, lam=0, **options):
    return td.diagnose(mrp, lam=lam, **dict(alpha=polynomial(1, power=0.8)) | options)


@pytest.mark.parametrize(
    ("mrp", "options", "label"),
    [
        (COIN, dict(weighting=[0.9, 0.1]), "thm-td0"),
        (COIN, dict(weighting=[0.9, 0.1], update="offline", trace="replacing"), "thm-td0"),
        (SPLIT, dict(weighting=EVEN), "thm-td0"),
        (COIN, dict(lam=1), "thm-online-convergence"),
        (COIN, dict(lam=0, trace="true_online"), "thm-online-convergence"),
        (COIN, dict(lam=0.5, weighting=EVEN), "thm-online-convergence"),
        (COIN, dict(lam=0.5, trace="replacing"), "ex-replacing-drift"),
        (td.MRP([[0, 1], [1, 0]], [1, 0], 0.9), dict(lam=0.5), "thm-online-convergence"),
        (td.MRP([[1]], [1], 0), {}, "thm-online-convergence"),
        (WALK, dict(lam=1), "thm-online-episodes"),
        (WALK, dict(lam=1, trace="replacing"), "thm-online-episodes"),
        (WALK, dict(lam=1, trace="true_online"), "thm-online-episodes"),
        (branching(1), {}, "thm-online-episodes"),
        (WALK, dict(lam=1, update="offline"), "thm-offline-convergence"),
        (WALK, dict(lam=1, update="offline", trace="replacing"), "thm-offline-convergence"),
        (COIN, dict(lam=0.5, alpha=OWN_COUNT), "thm-per-state-steps"),
        (WALK, dict(lam=1, alpha=OWN_COUNT, trace="replacing"), "thm-per-state-steps"),
        (COIN, dict(features=LINE), "thm-linear-convergence"),
        (WALK, dict(features=GROUPS, update="offline"), "thm-linear-convergence"),
        (problems.boyan(), dict(features=problems.boyan_features()), "thm-linear-episodes"),
        (branching(1), dict(features=td.features.hat(6, 2)), "thm-linear-episodes"),
        (WALK, dict(weighting=[0.2] * 5), "cor-affine-sa"),
        (problems.random_walk(5, gamma=0.9), dict(weighting=[0.2] * 5), "cor-affine-sa"),
        (problems.one_way_chain(0.8), dict(features=LINE, weighting=EVEN), "cor-affine-sa"),
    ],
)
def test_guarantees(mrp, options, label):
    report = diagnose(mrp, **options)
    assert report.guaranteed is True and report.theorem == THEOREMS[label]
    assert max(map(len, str(report).splitlines())) <= 79


@pytest.mark.parametrize(
    ("mrp", "options", "failure"),
    [
        (COIN, dict(alpha=0.1), "step sizes"),
        (COIN, dict(alpha=polynomial(0)), "step sizes"),
        (COIN, dict(alpha=polynomial(1, power=0.5)), "step sizes"),
        (COIN, dict(alpha=polynomial(1, power=1.1)), "step sizes"),
        (COIN, dict(alpha=lambda n: 1 / (n + 1)), "step sizes"),
        (problems.coin_chain(1), dict(lam=1), "horizon"),
        (problems.coin_chain(1), dict(features=LINE), "horizon"),
        (COIN, dict(weighting=[1, 0]), "coverage"),
        (SPLIT, {}, "coverage"),
        (SPLIT, dict(features=LINE), "coverage"),
        (WALK, dict(weighting=[0, 0.5, 0.5, 0, 0]), "coverage"),
        (COIN, dict(alpha=per_state(0.1)), "step sizes"),
        (COIN, dict(alpha=OWN_COUNT, weighting=EVEN), "learner"),
        (COIN, dict(lam=0.5, alpha=OWN_COUNT, trace="replacing"), "learner"),
        (COIN, dict(update="offline"), "horizon"),
        (COIN, dict(lam=0.5, trace="true_online"), "learner"),
        (WALK, dict(lam=0.5, trace="replacing", features=GROUPS), "learner"),
        (problems.one_way_chain(), {}, "coverage"),
        (problems.one_way_chain(), dict(features=LINE), "coverage"),
        (COIN, dict(lam=0.5, weighting=[0.9, 0.1]), "on-policy"),
        (COIN, dict(features=[[1, 1e9], [2, 2e9]]), "independent features"),
        (COIN, dict(features=[[0], [0]]), "independent features"),
        (COIN, dict(features=np.eye(2), weighting=[1, 0]), "independent features"),
        (problems.boyan(), dict(features=np.eye(13)), "independent features"),
        (problems.one_way_chain(), dict(features=LINE, weighting=EVEN), "stable drift"),
        (problems.one_way_chain(5 / 6), dict(features=LINE, weighting=EVEN), "stable drift"),
        (STAR, dict(features=problems.baird_features(), weighting=STAR.start), "stable drift"),
    ],
)
def test_failures(mrp, options, failure):
    report = diagnose(mrp, **options)
    assert report.guaranteed is False and report.theorem is None
    assert not report.hypotheses[failure].holds
    assert "not guaranteed" in str(report) and "The limit is" not in str(report)


def test_the_limits_of_a_guarantee_are_stated():
    assert str(diagnose(WALK)).startswith("Online tabular TD(0) on episodes.")
    assert str(diagnose(WALK, update="offline")).startswith("Offline tabular TD(0) on episodes.")
    assert "no bound" in str(diagnose(problems.one_way_chain(0.8), features=LINE, weighting=EVEN))


@pytest.mark.parametrize(
    ("gamma", "features", "weighting", "blamed"),
    [
        (0.9, LINE, EVEN, True),  # A = −0.2
        (5 / 6, LINE, EVEN, True),  # A = 0
        (0.8, LINE, EVEN, False),  # off-policy, but stable
        (0.9, LINE, [0, 1], False),  # the chain's own
        (0.9, [[0], [0]], EVEN, False),  # no weighting would help
        (0.9, None, [1, 0], False),  # a table fails for lack of coverage
    ],
)
def test_the_weighting_is_blamed_when_it_spoils_the_drift(gamma, features, weighting, blamed):
    report = diagnose(problems.one_way_chain(gamma), features=features, weighting=weighting)
    assert ("NO  on-policy: the weighting is not the chain's own" in str(report)) == blamed


def test_no_error_bound_is_promised_without_discounting():
    countdown = problems.bertsekas(50)
    assert td.exact.error_bound(countdown, lam=0) == np.inf
    report = str(diagnose(countdown, features=problems.bertsekas_features(50)))
    assert "bounds its error" not in report and "may be infinite" in report
    assert "bounds its error" in str(diagnose(COIN, features=LINE))


@pytest.mark.parametrize(
    "mrp",
    [WALK, problems.random_chain(8, rng=0), problems.random_walk(151), problems.bertsekas(300)],
)
@pytest.mark.parametrize("k", [None, 3])
@pytest.mark.parametrize("trace", ["accumulating", "replacing"])
@pytest.mark.parametrize("offline", [False, True])
def test_the_slowest_rate_is_the_smallest_eigenvalue(mrp, k, trace, offline):
    basis = td.features.aggregation if trace == "replacing" else td.features.fourier
    options = dict(features=k and basis(mrp.n_states, k), trace=trace)
    offline = offline and mrp.episodic
    A = td.exact.drift(mrp, lam=0.6, per_episode=offline, **options).A
    rate = np.linalg.eigvals(A if k else A[mrp.nonterminal][:, mrp.nonterminal]).real.min()
    report = diagnose(mrp, 0.6, update="offline" if offline else "online", **options)
    assert report.unit == ("episode" if offline else "step")
    assert report.slowest_rate == pytest.approx(rate, rel=1e-5)
    assert report.critical_gain == pytest.approx(0.5 / rate, rel=1e-5)


def test_baird_has_a_negative_rate():
    report = diagnose(STAR, features=problems.baird_features(), weighting=STAR.start)
    assert report.slowest_rate == pytest.approx(-0.2393, abs=5e-5)
    assert report.critical_gain == np.inf


def test_the_units_of_the_features_change_the_rate_but_not_the_verdict():
    Phi = td.features.fourier(5, 2)
    mild, wild = (diagnose(WALK, features=Phi * [unit, 1, 1 / unit]) for unit in (1e-3, 1e-12))
    assert wild.guaranteed
    assert wild.slowest_rate * 1e18 == pytest.approx(mild.slowest_rate, rel=1e-4)


@pytest.mark.parametrize("seed", range(20))
def test_the_off_policy_verdict_follows_the_eigenvalues(seed):
    rng = np.random.default_rng(seed)
    mrp = problems.random_chain(4, successors=1, gamma=0.99, rng=rng)
    options = dict(features=rng.normal(2, size=(4, 2)), weighting=rng.dirichlet(np.ones(4) / 2))
    growth = td.exact.drift(mrp, lam=0, **options).eigenvalues[0].real
    report = diagnose(mrp, **options)
    assert report.guaranteed == (growth < 0)
    assert report.slowest_rate == pytest.approx(-growth)


def test_a_large_table_with_crowded_eigenvalues():
    n = 10_000
    report = diagnose(problems.random_walk(n, gamma=0.9), weighting=np.full(n, 1 / n))
    assert report.slowest_rate == pytest.approx((1 - 0.9 * np.cos(np.pi / (n + 1))) / n, rel=1e-3)


def test_a_strong_current_does_not_spoil_the_rate():
    mrp = current(300, start=1)
    report = diagnose(mrp, weighting=mrp.nonterminal / 300)
    assert report.slowest_rate == pytest.approx((1 - 0.6 * np.cos(np.pi / 301)) / 300, rel=1e-9)


def test_a_table_too_entangled_for_elimination():
    mrp = problems.random_chain(1000, rng=0)
    d = np.random.default_rng(0).dirichlet(np.full(1000, 20))
    rate = -td.exact.drift(mrp, lam=0, weighting=d).eigenvalues[0].real
    assert diagnose(mrp, weighting=d).slowest_rate == pytest.approx(rate, rel=1e-4)


@pytest.mark.parametrize("label", THEOREMS)
def test_every_reference_names_a_result_of_the_book(label):
    chapter, title = re.fullmatch(r'chapter (\d+), "(.*)"', THEOREMS[label]).groups()
    [path] = (Path(__file__).parents[2] / "book").glob(f"{int(chapter):02}-*.ipynb")
    cells = json.loads(path.read_text(encoding="utf-8"))["cells"]
    assert any(f"}} {title}\n:label: {label}\n" in "".join(cell["source"]) for cell in cells)


@pytest.mark.parametrize(
    ("options", "unit"),
    [
        (dict(), "step"),
        (dict(trace="replacing"), "step"),
        (dict(trace="true_online"), "step"),
        (dict(features=td.features.hat(7, 3)), "step"),
        (dict(features=td.features.aggregation(7, 3), trace="replacing"), "step"),
        (dict(update="offline"), "episode"),
        (dict(update="offline", trace="replacing"), "episode"),
    ],
)
def test_a_sweep_forgets_its_start_at_the_predicted_rate(options, unit):
    walk, options = problems.random_walk(7, right=0), options | dict(lam=0.8)
    rate = diagnose(walk, **options).slowest_rate
    n = 80_000 if unit == "step" else 5_000
    alpha = polynomial(0.3 / rate, offset=n / 100)
    report = td.diagnose(walk, alpha=alpha, **options)
    assert report.unit == unit and "fall only like n^-0.3." in str(report)
    times = {f"{unit}s": n, "record_at": [n // 4, n]}
    A = td.exact.drift(walk, **{name: options[name] for name in options.keys() - {"update"}}).A
    rates, modes = np.linalg.eig(A)
    slowest = modes[:, rates.argmin()].real
    errors = td.sweep(walk, alpha=alpha, initial=slowest, runs=8, rng=0, **times, **options).rmse[
        0, 0
    ]
    exponents = np.log(errors[:, 0] / errors[:, 1]) / np.log(alpha(n // 4) / alpha(n))
    assert abs(exponents.mean() - 0.3) < 4 * exponents.std(ddof=1) / 8**0.5


@pytest.mark.parametrize("trace", ["accumulating", "replacing"])
def test_steps_by_each_states_own_count_forget_at_the_predicted_rate(trace):
    walk, options = problems.random_walk(7, right=0), dict(lam=0.8, trace=trace)
    report = td.diagnose(walk, alpha=OWN_COUNT, **options)
    alpha = per_state(polynomial(0.3 / report.slowest_rate, offset=20))
    times = dict(steps=400_000, record_at=[100_000, 400_000])
    errors = td.sweep(walk, alpha=alpha, initial=1, runs=8, rng=0, **times, **options).rmse[0, 0]
    exponents = np.log(errors[:, 0] / errors[:, 1]) / np.log(4)
    assert report.unit == "visit"
    assert abs(exponents.mean() - 0.3) < 4 * exponents.std(ddof=1) / 8**0.5


def test_a_constant_step_is_the_same_whoever_counts():
    own, shared = (diagnose(WALK, features=GROUPS, alpha=a) for a in (per_state(0.1), 0.1))
    assert str(own) == str(shared)


def test_online_steps_one_over_n_barely_move_on_the_long_walk():
    walk, options = problems.random_walk(19, left=-1), dict(lam=0.8, alpha=polynomial(1))
    online, offline = td.diagnose(walk, **options), td.diagnose(walk, update="offline", **options)
    assert "n^-0.0034." in str(online) and "n^-0.34." in str(offline)
    assert not online.steps_too_large


def test_states_that_the_start_cannot_reach_do_not_count():
    P = [[0, 0.5, 0.5, 0], [0, 0, 1, 0], [0, 0, 1, 0], [0, 0, 0, 1]]  # state 3 would never end
    whole = td.MRP(P, [1, 2, 0, 3], 1, start=0, terminal=[2])
    report = diagnose(whole)
    assert report.guaranteed and "every reachable state" in str(report)
    assert report.slowest_rate == pytest.approx(1 / 3)  # the share of state 1


def test_a_large_table_with_replacing_traces_has_a_verdict_but_no_rate():
    report = diagnose(problems.random_walk(6000, gamma=0.9), 0.5, trace="replacing")
    assert report.guaranteed and np.isnan(report.slowest_rate) and report.safe_step == 0.25


@pytest.mark.parametrize(
    ("options", "message"),
    [
        (dict(update="batch"), "update must be one of"),
        (dict(trace="dutch"), "trace must be one of"),
        (dict(trace="true_online", update="offline"), 'has no update="offline"'),
        (dict(trace="replacing", features=td.features.hat(5, 2)), "must be 0 or 1"),
        (dict(alpha=OWN_COUNT, features=GROUPS), "per_state"),
        (dict(alpha=OWN_COUNT, update="offline"), "per_state"),
        (dict(alpha=OWN_COUNT, trace="true_online"), "per_state"),
    ],
)
def test_a_learner_that_sweep_refuses_is_refused(options, message):
    with pytest.raises(ValueError, match=message):
        diagnose(WALK, 0.5, **options)
    with pytest.raises(ValueError, match=message):
        td.sweep(WALK, lam=0.5, runs=1, episodes=1, **dict(alpha=0.1) | options)


def test_a_large_one_way_table_has_the_rate_of_its_rarest_state():
    """A is triangular, with d on its diagonal, but so far from normal that iteration misleads."""
    n = 600
    P = 0.999 * np.eye(n + 1, k=1)
    for s in range(n):
        P[s, s + 1 :] += 0.001 / (n - s)
    chain = td.MRP(P, np.ones(n + 1), 1, terminal=[n], start=0)
    rate = td.diagnose(chain, lam=0, alpha=polynomial(2000, offset=8000)).slowest_rate
    assert rate == pytest.approx(chain.distribution[:n].min(), rel=1e-6)
