from itertools import combinations

import matplotlib.pyplot as plt
import numpy as np
import pytest
from matplotlib.patches import Circle, FancyArrowPatch, Rectangle

import tdlambda as td


def test_a_chain_has_a_shape_for_each_state_end_and_outcome():
    ax = td.plot.chain(td.problems.random_walk(3, left=-2), names="ABC")
    shapes = [type(patch) for patch in ax.patches]
    assert [shapes.count(kind) for kind in (Circle, Rectangle, FancyArrowPatch)] == [3, 2, 6]
    assert {text.get_text() for text in ax.texts} == {"A", "B", "C", "", "0.5", "−2", "+1"}
    plt.close(ax.figure)


STOPPING = dict(state=[0, 0, 1, 1, 1, 2, 2], probability=[0.9, 0.1, 0.3, 0.5, 0.2, 0.7, 0.3])
STOPPING |= dict(reward=[0, 1, 0, 0, 2, 0, 3], done=[0, 1, 0, 0, 1, 0, 1], n_states=3, gamma=1)


@pytest.mark.parametrize(
    "mrp",
    [
        td.MRP([[0.2, 0.5, 0.3], [0.1, 0.6, 0.3], [0.4, 0.4, 0.2]], [1, 0, -2], 0.9),
        td.MRP(np.full((4, 4), 0.25), [1, 0, 0, 2], 0.9),
        td.MRP.from_outcomes(next_state=[1, -1, 1, 2, -1, 1, -1], **STOPPING),
        td.MRP.from_outcomes(next_state=[1, -1, 1, 2, -1, 0, -1], **STOPPING),
        td.problems.random_walk(19),
        td.problems.boyan(),
    ],
)
def test_no_state_end_or_label_of_a_small_chain_covers_another(mrp):
    ax = td.plot.chain(mrp)
    ax.figure.canvas.draw()
    nodes = [patch for patch in ax.patches if not isinstance(patch, FancyArrowPatch)]
    for group in (nodes, [text for text in ax.texts if text.get_text()]):
        boxes = [each.get_window_extent().padded(-1) for each in group]
        assert not any(a.overlaps(b) for a, b in combinations(boxes, 2))
    plt.close(ax.figure)


def test_what_cannot_be_drawn_is_refused():
    with pytest.raises(ValueError, match="the diagram would need"):
        td.plot.chain(td.problems.random_walk(1000))
    with pytest.raises(ValueError, match=r"drift\(x\) must have shape"):
        td.plot.phase_portrait(lambda x: x[:, 0], (0, 1), (0, 1))
