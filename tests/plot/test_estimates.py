import matplotlib.pyplot as plt
import numpy as np
import pytest
from numpy.testing import assert_allclose

import tdlambda as td
from tdlambda.plot import estimates

EPISODES = [[(3, 2, None, True)], [(0, 0, 1, False), (1, 1, 3, False), (3, -1, None, True)]]


def learn(episodes=EPISODES, **change):
    options = dict(n_states=6, gamma=1, lam=0.5, alpha=0.5, history=True)
    return td.learn(episodes, **options | change)


@pytest.fixture
def figures(monkeypatch):
    """`traces`, giving the figure of each step in place of its picture."""
    monkeypatch.setattr(estimates, "slider", lambda draw, steps, **_: {t: draw(t) for t in steps})
    yield td.plot.traces
    plt.close("all")


def heights(ax):
    return [bar.get_height() for bar in ax.patches]


def test_each_frame_shows_a_step_worked_by_hand(figures):
    frames = figures(learn(), episode=1, true_values=[0, 0, 0, 9, 0, 0])
    assert list(frames) == [0, 1, 2, 3]
    assert_allclose([heights(ax) for ax in frames[0].axes], [np.zeros(6), [0, 0, 0, 1, 0, 0]])
    trace, estimate = frames[2].axes
    assert frames[2].get_suptitle() == "state 1 → 3,  R = 1,  δ = 2"
    assert_allclose(heights(trace), [0.5, 1, 0, 0, 0, 0])
    assert_allclose(heights(estimate), [0.5, 1, 0, 1, 0, 0])
    assert trace.patches[1].get_facecolor() != trace.patches[0].get_facecolor()
    (limits,) = {frame.axes[1].get_ylim() for frame in frames.values()}
    assert limits[1] > 9


def test_a_grid_is_numbered_by_rows_and_outlines_the_state(figures):
    trace, _ = figures(learn(), episode=1, shape=(2, 3), steps=[3])[3].axes
    assert_allclose(trace.images[0].get_array(), [[0.25, 0.5, 0], [1, 0, 0]])
    assert_allclose(trace.patches[0].get_center(), [0, 1])
    assert {text.get_position(): text.get_text() for text in trace.texts}[1, 0] == "0.5"


def test_a_long_episode_is_shown_from_its_start_to_its_end(monkeypatch):
    monkeypatch.setattr(estimates, "slider", lambda draw, steps, **_: steps)
    steps = td.plot.traces(learn([[(0, 1, 0, False)] * 150]))
    assert (steps[0], steps[-1], len(set(steps))) == (0, 150, 100)


@pytest.mark.parametrize("shape", [None, (2, 3)])
def test_a_run_that_diverged_says_so(figures, shape):
    run = learn([[(0, 1, 1, False), (1, 1, 0, False)] * 5], alpha=1e200)
    last = figures(run, shape=shape, steps=[10])[10]
    last.canvas.draw()
    assert "diverged" in last.get_suptitle()
    assert list(last.axes[1].lines[0].get_xdata()) == [0, 1]


def test_features_are_not_called_states(figures):
    (frame,) = figures(learn(features=np.eye(3).repeat(2, axis=0)), steps=[1]).values()
    assert (frame.axes[1].get_title(), frame.axes[1].get_xlabel()) == ("weights", "feature")


def test_small_values_keep_their_digits():
    ax = td.plot.grid([[0.00012, -0.00034]], (1, 2))
    assert [text.get_text() for text in ax.texts] == ["0.00012", "−0.00034"]
    plt.close("all")


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda: td.plot.traces(learn(history=False)), "history=True"),
        (lambda: td.plot.traces(learn(), episode=2), r"episode must be .* \[0, 1\]"),
        (lambda: td.plot.traces(learn(), steps=[2]), r"steps\[0\] is 2"),
        (lambda: td.plot.traces(learn(), shape=(2, 2)), "the grid is 2 × 2"),
        (lambda: td.plot.grid([1, 2], 2), r"shape must have shape \(2,\)"),
    ],
)
def test_bad_input_is_named(call, message):
    with pytest.raises(ValueError, match=message):
        call()


@pytest.mark.parametrize("scale", [1e-7, 1, 1e3, 1e9])
def test_a_value_fits_its_cell_whatever_its_size(scale):
    values = -scale * np.linspace(1.05, 9.5, 48)
    ax = td.plot.grid(values, (4, 12))
    ax.figure.canvas.draw()
    assert max(text.get_window_extent().width for text in ax.texts) < ax.bbox.width / 12
    shown = [float(text.get_text().replace("−", "-")) for text in ax.texts]
    np.testing.assert_allclose(shown, values, atol=0.01 * np.abs(values).max())
