import math

import numpy as np
import pytest

import tdlambda as td


@pytest.mark.parametrize(
    "schedule",
    [
        td.step_sizes.polynomial(2, offset=4, power=0.5),
        lambda n: 2 / math.sqrt(n + 4),
        lambda n: 1 if n == 0 else 2 / (n + 4) ** 0.5,
        [1, 2 / 5**0.5, 2 / 6**0.5].__getitem__,
    ],
)
def test_a_schedule_may_be_written_for_arrays_or_for_one_number(schedule):
    assert td.step_sizes.first(schedule, 3) == pytest.approx([1, 2 / 5**0.5, 2 / 6**0.5])


def test_robbins_monro_holds_for_powers_above_a_half_up_to_one():
    verdicts = [td.step_sizes.polynomial(1, power=p).robbins_monro for p in (0, 0.5, 0.51, 1, 1.01)]
    assert verdicts == [False, False, True, True, False]
    assert not td.step_sizes.polynomial(0).robbins_monro


def test_bad_steps_are_named():
    with pytest.raises(ValueError, match="offset must be above 0"):
        td.step_sizes.polynomial(1, offset=0)
    with pytest.raises(ValueError, match=r"alpha\[2\] is -1"):
        td.step_sizes.first(lambda n: 1 - n, 5)


@pytest.mark.parametrize(
    "schedule, message",
    [
        (lambda n: 1 / math.sqrt(n), r"alpha\(0\) gives no step size: .*division by zero"),
        (lambda n: [0.5, 0.2][n], r"alpha\(2\) gives no step size: list index"),
        (lambda n: 0.5 if n < 3 else None, r"alpha\[3\] is nan"),
        (lambda n: [0.5, 0.2], r"alpha\(0\) gives no step size"),
    ],
)
def test_a_schedule_that_fails_is_told_where(schedule, message):
    with pytest.raises(ValueError, match=message):
        td.step_sizes.first(schedule, 5)


def test_a_schedule_may_use_the_methods_of_an_integer():
    steps = td.step_sizes.first(lambda n: 1 / (n + 1).bit_length(), 4)
    assert steps.tolist() == [1, 1 / 2, 1 / 2, 1 / 3]


@pytest.mark.parametrize("count", [3, 700, 123_456])
def test_a_schedule_means_what_it_means_for_one_n_at_a_time(count):
    a, b = count // 3, count - 1
    for schedule in (
        lambda n: 0.5 ** ((n >= a) + (n >= b)),
        lambda n: 0.5 ** ((n < 1) + (n < 2)),
        lambda n: 0.5 ** ((n >= a) + (abs(n - 2 * a) <= count / 100)),
        lambda n: 0.5 ** ((n >= a) + (n == 2 * a + 1)),
        lambda n: np.max(n) + 0 * n,
    ):
        assert td.step_sizes.first(schedule, count).tolist() == list(map(schedule, range(count)))


def test_a_schedule_may_be_written_for_arrays_alone():
    assert td.step_sizes.first(lambda n: 1 / n.clip(2), 4).tolist() == [0.5, 0.5, 0.5, 1 / 3]
    assert td.step_sizes.first(lambda n: 1 / 2.0**n, 5000)[[1, -1]].tolist() == [0.5, 0]


@pytest.mark.parametrize(
    ("schedule", "expected"),
    [
        (lambda n: np.piecewise(n, [n < 2, n >= 2], [0.5, 0.1]), [0.5, 0.5, 0.1]),
        (lambda n: np.full_like(n, 0.1), [0.1] * 3),
        (lambda n: 0.6 * np.reciprocal(n + 1), [0.6, 0.3, 0.2]),
    ],
)
def test_numpy_does_not_round_a_schedules_steps_to_whole_numbers(schedule, expected):
    assert td.step_sizes.first(schedule, 3) == pytest.approx(expected)
