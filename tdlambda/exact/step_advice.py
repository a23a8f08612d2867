"""Advice on step sizes: large enough to forget the start, and small enough not to overshoot.

The convergence theorems forgive any finite number of wild steps, but floating point does not.
The safe step is a cautious rule of thumb that is tested against simulation, and not a theorem.
"""

from typing import NamedTuple

import numpy as np
import scipy

from .. import step_sizes
from .._checks import Floats
from ..step_sizes import Polynomial, StepSize
from . import model
from .setting import Setting


class Advice(NamedTuple):
    """The part of a `Diagnosis` that is about the size of the steps."""

    safe_step: float = np.nan
    too_large: bool = False
    alpha: StepSize | None = None
    notes: tuple[str, ...] = ()


def advise(case: Setting, rate: float) -> Advice:
    """Judge the schedule of a learner whose drift is stable, with this slowest rate."""
    first_load, full_load = _loads(case)
    safe_step = _rounded(0.25 / full_load, up=False)  # a margin for unusually long episodes
    count = 100 + int(min(full_load / first_load, 10**6))  # a trace takes time to build up
    steps = step_sizes.first(case.schedule, count)
    loads = np.minimum(first_load * np.arange(1, count + 1), full_load)
    overshoots = np.maximum(steps * loads, 1)
    too_large = bool(np.log10(overshoots).sum() > 1)  # together they may grow an error tenfold

    notes, schedule = [], case.schedule
    gain = schedule.scale if isinstance(schedule, Polynomial) and schedule.power == 1 else 0
    too_slow = 0 < gain * rate < 0.5
    if rate > 0:
        speed = f"The slowest rate is {rate:.3g} per {case.unit}"
        notes.append(f"{speed}, so the critical gain is {0.5 / rate:.3g}.")
    if too_slow:
        fall = f"expect the error to fall only like n^-{gain * rate:.2g}"
        notes.append(f"The gain {gain:g} is too small: {fall}.")
        schedule = step_sizes.polynomial(_rounded(1 / rate, up=True))
    if too_large:
        notes.append(
            f"The first steps are too large to be safe: from {steps[0]:.3g}, updates can "
            f"overshoot and runs blow up. A safe step is {safe_step:g}."
        )
    if not (too_large or too_slow):
        return Advice(safe_step, notes=tuple(notes))
    better, typed = _starting_at(safe_step, schedule)
    if case.per_state:
        better, typed = step_sizes.per_state(better), f"td.step_sizes.per_state({typed})"
    return Advice(safe_step, too_large, better, (*notes, f"Use alpha={typed}."))


def _loads(case: Setting) -> tuple[float, float]:
    """How many times over a step of 1 can correct one error: in the first update, and in any.

    Visits j steps apart act on the same error: in full offline, where the estimate is frozen,
    and with the weight (γλ)^j online, where the trace is still delivering the first correction.
    """
    mrp, Phi = case.mrp, case.Phi
    carry = 1 if case.offline else mrp.gamma * case.lam
    if Phi is None:  # the states of a large table share columns, which can only raise the load
        columns = min(mrp.n_states, 100, 1 + 10**5 // mrp.n_states)
        Phi = np.eye(columns)[np.arange(mrp.n_states) % columns]
    size = np.abs(Phi) * case.updated[:, None]
    one_visit = size * size.sum(axis=1, keepdims=True)  # as a diagonal matrix, a row bounds φφᵀ
    from_now_on = model.sum_ahead(mrp, carry, case.updated, one_visit)
    load = (2 * from_now_on - one_visit)[case.updated].max()  # earlier visits count as later do
    if carry > 0.95 and not case.offline:  # in a long episode the trace far exceeds its mean
        load *= 2
    # If estimates only blend weights (a table, groups, hats, tiles), replacing traces undo the
    # pile-up. True online ones let it inflate an error by about 1/(1 − γλ).
    blends = Phi.min() >= 0 and np.ptp(Phi[case.updated].sum(axis=1)) <= 1e-9 * Phi.max()
    undone = case.trace == "replacing" or (case.trace == "true_online" and carry <= 0.9)
    if blends and undone and not case.offline:
        load = one_visit.max()
    if case.iid and not case.on_policy and not case.table:
        load = max(load, _off_policy_load(case, Phi))
    first_load = load if case.offline or case.iid else one_visit.max()
    return first_load, load


def _off_policy_load(case: Setting, Phi: Floats) -> float:
    """Off-policy, a stable drift can be far weaker than the noise that an error y makes.

    Let AᵀQ + QA = ΦᵀDΦ. A step adds at most α² max φᵀQφ E[δ(y)²] − α‖Φy‖² to the mean of yᵀQy.
    """
    mrp, d = case.mrp, case.d
    basis = model.learnable_basis(Phi, d)
    orthonormal, moving = Phi @ basis, Phi @ np.linalg.qr(basis).Q
    weighted = moving.T * d
    A = weighted @ model.td_rows(mrp, moving)
    Q = scipy.linalg.solve_continuous_lyapunov(A.T, weighted @ moving)
    arrivals = (orthonormal.T * (d @ mrp.sparse_P)) @ orthonormal
    noise = (1 + mrp.gamma * np.linalg.norm(arrivals, 2) ** 0.5) ** 2  # bounds E[δ(y)²]/‖Φy‖²
    return float(np.vecdot(moving @ Q, moving)[d > 0].max() * noise)


def _starting_at(step: float, schedule: StepSize) -> tuple[StepSize, str]:
    """A schedule that starts no higher than `step` and ends like this one, and how to type it."""
    if not (isinstance(schedule, Polynomial) and schedule.robbins_monro):
        return step, f"{step:g}"
    scale, power = schedule.scale, schedule.power
    offset = max(_rounded((scale / step) ** (1 / power), up=True), 1)
    arguments = f"{scale:g}, offset={offset:g}" + ("" if power == 1 else f", power={power:g}")
    return Polynomial(scale, offset, power), f"td.step_sizes.polynomial({arguments})"


def _rounded(number: float, *, up: bool) -> float:
    """To two significant digits, so that advice can be typed as it is printed."""
    unit = 10 ** (np.floor(np.log10(number)) - 1)
    digits = round(number / unit, 6)  # or 0.5 could come out as 0.49
    return float(f"{(np.ceil(digits) if up else np.floor(digits)) * unit:.2g}")
