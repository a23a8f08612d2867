import matplotlib.pyplot as plt
import numpy as np
import pytest
from matplotlib.colors import to_rgba_array
from numpy.testing import assert_allclose

import tdlambda as td

WALK = td.problems.random_walk(19, left=-1)


@pytest.fixture(scope="module")
def grid():
    yield td.sweep(WALK, lam=[0, 1], alpha=[1, 0.01, 0.1], runs=40, episodes=10, rng=0)
    plt.close("all")


def legend(ax):
    return [text.get_text() for text in ax.get_legend().get_texts()]


def curves(ax):
    return {line.get_label(): line.get_xydata() for line in ax.lines if len(line.get_xdata())}


@pytest.mark.parametrize(
    ("statistic", "summary"),
    [("mean", np.mean), ("median", np.median), ("rms", lambda e, axis: np.mean(e**2, axis) ** 0.5)],
)
def test_a_learning_curve_summarises_every_run_from_the_start(grid, statistic, summary):
    drawn = curves(td.plot.learning_curves(grid, alpha=0.1, statistic=statistic))["λ = 0"]
    assert_allclose(drawn[:, 0], np.arange(11))
    assert_allclose(drawn[:, 1], [0.3**0.5, *summary(grid.rmse[0, 2], axis=0)])


def test_the_band_is_two_standard_errors(grid):
    ax = td.plot.learning_curves(grid, alpha=0.1)
    corners, last = ax.collections[0].get_paths()[0].vertices, grid.rmse[0, 2, :, -1]
    assert np.ptp(corners[corners[:, 0] == 10, 1]) == pytest.approx(4 * last.std(ddof=1) / 40**0.5)


def test_each_lambda_is_drawn_at_its_best_step_size(grid):
    assert list(curves(td.plot.learning_curves(grid))) == ["λ = 0, α = 1", "λ = 1, α = 0.01"]


def test_diverged_runs_are_counted_and_marked_but_do_not_flatten_the_rest(grid):
    ax = td.plot.learning_curves(grid, alpha=1)
    assert f"λ = 1 ({grid.diverged[1, 0].sum()} of 40 diverged)" in curves(ax)
    assert ax.get_ylim()[1] < 1
    _, given = plt.subplots()
    assert td.plot.error_vs_alpha(grid, ax=given) is given and given.get_ylim()[1] < 1
    assert_allclose(curves(given)["λ = 0"][:, 1], grid.rmse[0, [1, 2, 0]].mean(axis=(1, 2)))
    crosses = [x for line in given.lines if line.get_marker() == "x" for x in line.get_xdata()]
    assert 1 in crosses and 0.01 not in crosses


def test_a_sweep_that_overflows_everywhere_still_draws():
    lost = td.sweep(td.problems.coin_chain(), lam=1, alpha=[20, 50], runs=3, steps=3000, rng=0)
    for plot in (td.plot.learning_curves, td.plot.error_vs_alpha):
        ax = plot(lost, statistic="rms")
        ax.figure.canvas.draw()
        assert "diverged" in " ".join(legend(ax))


def test_bad_input_is_named(grid):
    with pytest.raises(ValueError, match="alpha is 0.5, but the result has 1, 0.01, 0.1"):
        td.plot.learning_curves(grid, alpha=0.5)
    with pytest.raises(TypeError, match="result of td.sweep"):
        td.plot.error_vs_alpha(grid.rmse)
    scheduled = td.sweep(WALK, lam=0, alpha=td.step_sizes.polynomial(1), runs=1, episodes=1)
    with pytest.raises(ValueError, match="schedules"):
        td.plot.error_vs_alpha(scheduled)


def test_the_colour_of_lambda_gets_lighter_as_it_grows():
    lightness = [np.dot(td.plot.lam_color(lam)[:3], [0.21, 0.72, 0.07]) for lam in np.r_[0:1:11j]]
    assert (np.diff(lightness) > 0).all()


def test_every_colour_stands_out_from_white():
    with plt.rc_context():
        td.plot.use_style()
        colours = plt.rcParams["axes.prop_cycle"].by_key()["color"]
    rgb = to_rgba_array(colours + [td.plot.lam_color(lam) for lam in np.r_[0:1:201j]])[:, :3]
    linear = np.where(rgb <= 0.04045, rgb / 12.92, ((rgb + 0.055) / 1.055) ** 2.4)
    assert (1.05 / (linear @ [0.2126, 0.7152, 0.0722] + 0.05) >= 3).all()  # WCAG's ratio


@pytest.mark.parametrize("plot", [td.plot.learning_curves, td.plot.error_vs_alpha])
def test_a_second_call_has_its_own_style_and_name_and_stays_in_the_frame(grid, plot):
    better = td.sweep(WALK, lam=[0, 1], alpha=0.1, runs=9, episodes=99, trace="replacing", rng=0)
    ax = plot(better, label="replacing", ax=plot(grid))
    lines = [line for line in ax.lines if line.get_label().startswith("λ")]
    assert [line.get_linestyle() for line in lines] == ["-", "-", "--", "--"]
    assert len({line.get_marker() for line in lines}) == 4
    assert {"online TD(λ)", "replacing"} <= set(legend(ax))
    assert ax.get_ylim()[0] <= min(line.get_ydata().min() for line in lines)


def test_a_simulated_split_goes_over_the_exact_one():
    study = dict(lam=[0.8, 0, 0.4], alpha=0.02, episodes=5)
    exact = td.exact.error_curves(WALK, **study)
    runs = td.sweep(WALK, update="offline", runs=50, rng=0, **study)
    ax = td.plot.bias_variance(runs, ax=td.plot.bias_variance(exact))
    drawn, split, order = curves(ax), runs.bias_variance(), [1, 2, 0]
    for name, part in [("MSE", "mse"), ("bias²", "bias2"), ("variance", "variance")]:
        assert_allclose(drawn[name].T, [[0, 0.4, 0.8], getattr(exact, part)[order, -1]])
        assert_allclose(drawn[f"_{name}"][:, 1], getattr(split, part)[order, 0, 0])
    bars = [np.ptp(bar[:, 1]) for bar in ax.collections[0].get_segments()]
    assert_allclose(bars, 4 * split.mse_error[order, 0, 0])
    assert legend(ax)[3:] == ["offline TD(λ), exact", "offline TD(λ), simulated"]


@pytest.mark.parametrize(
    ("fixed", "xlabel", "expected"),
    [
        ({}, "λ", lambda mse: mse[:, :, -1].min(axis=1)),
        (dict(alpha=0.01, time=2), "λ", lambda mse: mse[:, 1, 1]),
        (dict(lam=0.9), "step size α", lambda mse: mse[1, [1, 2, 0], -1]),
        (dict(lam=0, alpha=0.02), "episodes", lambda mse: mse[0, 2]),
    ],
)
def test_the_split_is_drawn_across_what_is_not_fixed(fixed, xlabel, expected):
    exact = td.exact.error_curves(WALK, lam=[0, 0.9], alpha=[0.1, 0.01, 0.02], episodes=4)
    ax = td.plot.bias_variance(exact, **fixed)
    assert ax.get_xlabel() == xlabel
    assert_allclose(curves(ax)["MSE"][:, 1], expected(exact.mse))


def test_a_split_that_diverged_is_a_cross(grid):
    overflowed = td.exact.error_curves(WALK, lam=[0, 1], alpha=[0.01, 1], episodes=400)
    for result in (grid, overflowed):
        ax = td.plot.bias_variance(result, lam=1)
        ax.figure.canvas.draw()
        crosses = [x for line in ax.lines if line.get_marker() == "x" for x in line.get_xdata()]
        assert 1 in crosses and 0.01 not in crosses and "diverged" in legend(ax)
        assert ax.get_xlim()[1] >= 1


def test_the_legend_tells_schedules_apart_and_says_which_curve_is_out_of_sight():
    walk, alphas = td.problems.random_walk(11, left=-1), [lambda n: 0.01, lambda n: 0.1, 0.5, 1]
    ax = td.plot.learning_curves(
        td.sweep(walk, lam=0.9, alpha=alphas, episodes=100, runs=30, rng=0)
    )
    names = [text.get_text().split("α = ")[1] for text in ax.get_legend().get_texts()]
    assert names == ["alpha[0]", "alpha[1]", "0.5 (off scale)", "1 (30 of 30 diverged)"]


def test_common_slips_get_their_remedy(grid):
    with pytest.raises(TypeError, match="ax must be one Axes"):
        td.plot.error_vs_alpha(grid, ax=plt.subplots(1, 2)[1])
    with pytest.raises(ValueError, match="keep_iterates=True"):
        td.plot.bias_variance(grid, time=1)
