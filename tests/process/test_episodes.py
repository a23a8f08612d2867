import numpy as np
import pandas as pd
import pytest

import tdlambda as td

LISTS = [[(0, 0.5, 1, False), (1, 1.0, -1, True)], [], [(2, -1.0, 0, False)]]


def test_lists_come_back_by_index_slice_and_iteration():
    data = td.Episodes(LISTS)
    assert list(data) == LISTS and data[-1] == LISTS[-1] and list(data[::-2]) == LISTS[::-2]
    assert data.lengths.tolist() == [2, 0, 1]


@pytest.mark.parametrize(
    "episode, message",
    [
        ([(0, 0, 1, True), (1, 0, 1, True)], r"\[0\]\[0\]: done is True"),
        ([(0, np.nan, 1, True)], "reward is nan"),
        ([(-1, 0, 1, True)], "state is -1"),
        ([(0, 0, 1.5, False)], "next_state is 1.5"),
        ([(0, 0, 1, "False")], "done is 'False'"),
        ([(0, 0, 1)], "must be .state, reward"),
    ],
)
def test_bad_transitions_are_named(episode, message):
    with pytest.raises((ValueError, TypeError), match=message):
        td.Episodes([episode])


def test_the_callers_arrays_are_copied():
    rewards = np.ones(1)
    data = td.Episodes.from_arrays([0], rewards, [0], [True], [0, 1])
    rewards[0] = 2
    assert data.rewards.tolist() == [1]


def test_a_final_next_state_is_read_the_same_beside_one_that_is_missing():
    data = td.Episodes([[(0, 1, 1.0, True)], [(0, 1, None, True)], [(0, 1, 0.5, True)]])
    assert data.next_states.tolist() == [1, -1, -1]


@pytest.mark.parametrize("after, stored", [("goal", -1), (10**400, -1), (np.array(2), 2)])
def test_anything_may_follow_termination(after, stored):
    data = td.Episodes([[(0, 1, after, True)], [(0, 1, None, True)]])
    assert data.next_states.tolist() == [stored, -1]


def test_episodes_can_be_shuffled_and_split():
    data = td.Episodes(LISTS)
    assert list(data[[2, 0]]) == list(data[np.array([-1, 0])]) == [LISTS[2], LISTS[0]]
    assert list(data[data.lengths > 0]) == [LISTS[0], LISTS[2]]
    assert data[np.int64(2)] == LISTS[2] and len(data[[]]) == 0 and data[range(2)] == data[:2]
    with pytest.raises(IndexError):
        data[[3]]


def test_a_table_is_read_by_from_columns_alone():
    rows = dict(episode=[0, 0], state=[1, 0], reward=[5, 7], next_state=[0, 1], done=[0, 1])
    frame = pd.DataFrame(rows)
    assert list(td.Episodes.from_columns(frame.to_dict())) == [[(1, 5, 0, False), (0, 7, 1, True)]]
    assert list(td.Episodes(pd.Series(LISTS))) == LISTS  # as grouping a table gives
    for given in (frame, rows, "log.csv"):
        with pytest.raises(TypeError, match="read_episodes, and for a table Episodes.from_columns"):
            td.Episodes(given)
