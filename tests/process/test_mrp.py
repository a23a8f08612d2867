import pickle

import numpy as np
import pytest
import scipy.sparse
from numpy.testing import assert_allclose

import tdlambda as td

COIN = [[0.5, 0.5], [0.5, 0.5]]


@pytest.mark.parametrize("form", [np.array, scipy.sparse.csr_array, scipy.sparse.coo_matrix])
def test_values_and_distribution_are_the_limits_of_their_series(form):
    rng = np.random.default_rng(0)
    P, R = rng.dirichlet(np.ones(6), 6), rng.normal(size=(6, 6))
    mrp = td.MRP(form(P), form(R), 0.8)
    series = sum(np.linalg.matrix_power(0.8 * P, t) for t in range(200)) @ (P * R).sum(axis=1)
    assert_allclose(mrp.values, series)
    assert_allclose(mrp.distribution, np.linalg.matrix_power(P, 200)[0])


def test_a_terminal_state_is_worth_nothing_whatever_its_row_says():
    mrp = td.MRP([[0.5, 0.5], [0.3, 0]], [1, 100], 1, terminal=[1])
    assert mrp.values.tolist() == [2, 0] and mrp.visits.tolist() == [2, 0]
    assert mrp.P.tolist() == [[0.5, 0], [0, 0]] and mrp.start.tolist() == [1, 0]


def test_a_walk_visits_its_states_in_a_tent_shape():
    assert_allclose(td.problems.random_walk(5).visits, [1, 2, 3, 2, 1])


@pytest.mark.parametrize(
    ("P", "options", "expected"),
    [
        ([[1]], {}, [1]),
        (np.roll(np.eye(3), 1, axis=1), {}, [1 / 3] * 3),
        ([[0.5, 0.5, 0], [0, 0, 1], [0, 1, 0]], {}, [0, 0.5, 0.5]),
        (np.eye(2), {"start": 1}, [0, 1]),
        ([[0, 0.5, 0.5], [0, 1, 0], [0, 0, 0]], {"start": 0, "terminal": [2]}, [0, 1, 0]),
        ([[0, 0, 1], [0, 1, 0], [0, 0, 0]], {"start": 0, "terminal": [2]}, [1, 0, 0]),
    ],
    ids=["single", "periodic", "transient", "reducible", "trap", "unreachable trap"],
)
def test_the_long_run_distribution_of_awkward_chains(P, options, expected):
    assert_allclose(td.MRP(P, np.ones(len(P)), 0.5, **options).distribution, expected)


def test_questions_without_an_answer_are_refused():
    with pytest.raises(ValueError, match="states 0 and 1 lie in different closed classes"):
        _ = td.MRP(np.eye(2), [0, 1], 0.5).distribution
    trap = td.MRP([[0, 0.5, 0.5], [0, 1, 0], [0, 0, 0]], [1, 1, 0], 1, terminal=[2])
    with pytest.raises(ValueError, match="gamma = 1 .* from state 1 an episode never ends"):
        _ = trap.values
    with pytest.raises(ValueError, match="from state 1 an episode never ends"):
        trap.sample(episodes=1)
    with pytest.raises(ValueError, match="would need 10,000 rows and columns"):
        _ = td.problems.random_walk(10_000).P


def test_at_gamma_zero_the_value_is_the_next_reward():
    assert td.MRP(COIN, [1, 0], 0).values.tolist() == [1, 0]


def test_six_decimals_are_enough():
    assert_allclose(td.MRP([[0.333333] * 3] * 3, [1, 1, 1], 0.9).values, 10, rtol=1e-13)


@pytest.mark.parametrize("form", [np.array, scipy.sparse.csr_array])
def test_a_process_cannot_be_changed_afterwards(form):
    P, r, start = form(COIN), np.array([1.0, 0]), np.array([1.0, 0])
    mrp = td.MRP(P, r, 0.9, start=start)
    P[0, 0], r[0], start[0] = 9, 9, 9
    mrp.sparse_P[0, 0] = 9
    assert_allclose(mrp.values, [5.5, 4.5])
    for array in (mrp.values, mrp.P, mrp.r, mrp.start, mrp.distribution, *mrp.outcomes):
        with pytest.raises(ValueError, match="read-only"):
            array[0] = 1
    with pytest.raises(AttributeError):
        mrp.gamma = 1
    assert pickle.loads(pickle.dumps(mrp)).sample(steps=9, rng=0) == mrp.sample(steps=9, rng=0)


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ({"P": [[0.5, 0.5], [0.5, 0.4]]}, "row 1 of P sums to 0.9"),
        ({"P": [[0.5, 0.5], [0, 0]]}, "row 1 of P sums to 0"),
        ({"P": [[0, 0], [0, 0]], "r": COIN}, "row 0 of P sums to 0"),
        ({"P": [[1.5, -0.5], [0, 1]]}, r"P\[0, 1\] is -0.5"),
        ({"P": scipy.sparse.csr_array([[np.nan, 1], [0, 1]])}, r"P\[0, 0\] is nan"),
        ({"P": [[1, 0]]}, "square"),
        ({"P": [[1, 0], [1]]}, "P must be a rectangular"),
        ({"P": []}, "not empty"),
        ({"r": [1, np.nan]}, r"r\[1\] is nan"),
        ({"r": [1, 2, 3]}, r"r must have shape \(2,\) or \(2, 2\)"),
        ({"r": ["1", "2"]}, "r must be .* real numbers"),
        ({"gamma": 1.01}, "gamma .* 1.01"),
        ({"start": 2}, "start .* 2"),
        ({"start": [0.5, 0.4]}, "start sums to 0.9"),
        ({"start": 1, "terminal": [1]}, r"start\[1\] is 1.0, but must be 0 in a terminal state"),
        ({"terminal": [-1]}, r"terminal\[0\] is -1"),
        ({"terminal": [False, True]}, "got a mask"),
        ({"terminal": [0, 1]}, "every state"),
    ],
)
def test_bad_input_is_named(change, message):
    with pytest.raises((ValueError, TypeError), match=message):
        td.MRP(**{"P": COIN, "r": [1, 0], "gamma": 0.9} | change)


@pytest.mark.parametrize("gamma", [0.9, 0.999])
def test_a_shortfall_that_could_move_the_values_is_not_rescaled_away(gamma):
    with pytest.raises(ValueError, match="can move the values by"):
        td.MRP(np.full((1000, 1000), 0.000999), np.ones(1000), gamma)


def test_rounding_is_judged_over_the_horizon():
    thirds = np.full((3, 3), 0.333333)
    assert td.MRP(thirds, np.ones(3), 0.99).values == pytest.approx(100)
    with pytest.raises(ValueError, match="misses a sum of 1 by 1e-06"):
        td.MRP(thirds, np.ones(3), 0.999999)
    with pytest.raises(ValueError, match="misses a sum of 1"):  # it doubles the chance of ending
        td.MRP([[0.999998, 0.000001], [0, 1]], [1, 0], 1, terminal=[1])


def test_common_slips_get_their_remedy():
    P = np.array([[0.5, 0.5, 0], [0.2, 0.3, 0.5], [0, 0, 1]])
    with pytest.raises(TypeError, match="got a mask"):
        td.MRP(P, [1, 2, 5], 0.9, terminal=[0, 0, 1])
    assert td.MRP(P, [1, 2, 5], 0.9, terminal=[0, 1]).terminal.tolist() == [0, 1]
    with pytest.raises(ValueError, match="transpose it"):
        td.MRP(P.T, [1, 2, 5], 0.9)
    with pytest.raises(ValueError, match="listed in terminal"):
        td.MRP(0.9 * P, [1, 2, 5], 0.9)
