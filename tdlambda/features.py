"""Feature matrices Φ for states 0, …, n − 1 laid along a line. Row s is φ(s)."""

import numpy as np

from . import _checks as checks
from ._checks import Floats

__all__ = ["aggregation", "fourier", "hat", "one_hot", "polynomial", "tiles"]


def one_hot(n_states: int) -> Floats:
    """One feature for each state, which makes a linear learner a table.

    Examples
    --------
    >>> td.features.one_hot(2)
    array([[1., 0.],
           [0., 1.]])
    """
    return aggregation(n_states, n_states)


def aggregation(n_states: int, groups: int) -> Floats:
    """One indicator for each run of neighbouring states; the runs differ in size by at most 1.

    Examples
    --------
    >>> td.features.aggregation(5, 2).T
    array([[1., 1., 1., 0., 0.],
           [0., 0., 0., 1., 1.]])
    """
    n, k = _shape(n_states, "groups", checks.count("groups", groups))
    return np.equal.outer(np.arange(n) * k // n, np.arange(k)).astype(float)


def tiles(n_states: int, width: int, tilings: int) -> Floats:
    """Tile coding: several aggregations into runs of `width` states, each shifted from the last.

    Every state has one feature of each tiling, so the features of two or more tilings are linearly
    dependent. There are only `width` shifts, and further tilings repeat them.

    Examples
    --------
    >>> td.features.tiles(4, 2, 2).T
    array([[1., 1., 0., 0.],
           [0., 0., 1., 1.],
           [1., 0., 0., 0.],
           [0., 1., 1., 0.],
           [0., 0., 0., 1.]])
    """
    n, width = checks.state_count(n_states), checks.count("width", width)
    tilings = checks.count("tilings", tilings)
    most = tilings * (n / width + 2)
    checks.within_limit("the feature matrix", n * most, checks.MAX_NUMBERS, "numbers")
    tile_of = [(np.arange(n) + i * width // tilings) // width for i in range(tilings)]
    indicators = [np.equal.outer(tile, np.arange(tile.max() + 1)) for tile in tile_of]
    return np.hstack(indicators, dtype=float)


def hat(n_states: int, peaks: int) -> Floats:
    """Linear interpolation between evenly spaced peaks, from the first state to the last.

    Examples
    --------
    >>> td.features.hat(5, 3).T
    array([[1. , 0.5, 0. , 0. , 0. ],
           [0. , 0.5, 1. , 0.5, 0. ],
           [0. , 0. , 0. , 0.5, 1. ]])
    """
    n, k = _shape(n_states, "peaks", checks.count("peaks", peaks))
    return np.maximum(0, 1 - np.abs(np.linspace(0, k - 1, n)[:, None] - np.arange(k)))


def polynomial(n_states: int, degree: int) -> Floats:
    """The powers 1, x, …, x^degree of the state's position x in [0, 1].

    Examples
    --------
    >>> td.features.polynomial(3, 2).T
    array([[1.  , 1.  , 1.  ],
           [0.  , 0.5 , 1.  ],
           [0.  , 0.25, 1.  ]])
    """
    n, k = _shape(n_states, "degree", checks.count("degree", degree, 0) + 1)
    return np.vander(np.linspace(0, 1, n), k, increasing=True)


def fourier(n_states: int, order: int) -> Floats:
    """The cosines cos(πjx), j = 0, …, order, of the state's position x in [0, 1].

    Examples
    --------
    >>> td.features.fourier(4, 1).T.round(2)
    array([[ 1. ,  1. ,  1. ,  1. ],
           [ 1. ,  0.5, -0.5, -1. ]])
    """
    n, k = _shape(n_states, "order", checks.count("order", order, 0) + 1)
    return np.cos(np.pi * np.outer(np.linspace(0, 1, n), np.arange(k)))


def _shape(n_states: int, name: str, k: int) -> tuple[int, int]:
    n = checks.state_count(n_states)
    if k > n:
        raise ValueError(f"{name} asks for {k} features, but {n} states allow {n} independent ones")
    checks.within_limit("the feature matrix", n * k, checks.MAX_NUMBERS, "numbers")
    return n, k
