"""The convergence theorems of the book, and their hypotheses checked in one setting."""

from typing import NamedTuple

import numpy as np

from .. import _checks as checks
from .._checks import Floats
from ..step_sizes import Polynomial, StepSize
from . import model
from .mean_ode import mean_traces, replacing_weights
from .rates import decay_rates, is_singular, slowest_table_rate
from .setting import EPISODES, Setting

THEOREMS = {  # by their labels in the book
    "cor-affine-sa": 'chapter 4, "Affine drifts"',
    "thm-td0": 'chapter 5, "Convergence of TD(0)"',
    "thm-offline-convergence": 'chapter 8, "Convergence of offline TD(λ)"',
    "thm-online-episodes": 'chapter 8, "Convergence of online TD(λ) on episodes"',
    "thm-online-convergence": 'chapter 8, "Convergence of online TD(λ) on one trajectory"',
    "ex-replacing-drift": 'chapter 8, "Hard: replacing traces on one trajectory"',
    "thm-per-state-steps": 'chapter 8, "Convergence with each state\'s own step size"',
    "thm-linear-convergence": 'chapter 11, "Convergence of linear TD(λ)"',
    "thm-linear-episodes": 'chapter 11, "Online linear TD(λ) converges on episodes"',
}


class Hypothesis(NamedTuple):
    """Whether a hypothesis `holds` (None if that cannot be decided), and the `reason`.

    Examples
    --------
    >>> td.diagnose(td.problems.coin_chain(), lam=0, alpha=0.1).hypotheses["step sizes"].holds
    False
    """

    holds: bool | None
    reason: str


_STABLE = Hypothesis(True, "every eigenvalue of A has a positive real part")
_MARGINAL = Hypothesis(False, "A has an eigenvalue of real part 0, so some error never decays")


def theorem_for(case: Setting) -> str | None:
    """The label of the theorem about this learner on these data, if the book has one."""
    if case.per_state:
        covered = case.data == EPISODES or (not case.iid and case.trace == "accumulating")
        return "thm-per-state-steps" if covered else None
    if case.iid:
        return "thm-td0" if case.table and not case.mrp.outcomes.done.any() else "cor-affine-sa"
    if case.table and case.data == EPISODES:
        return "thm-offline-convergence" if case.offline else "thm-online-episodes"
    if case.trace == "replacing":
        return "ex-replacing-drift" if case.table else None
    if case.data == EPISODES:
        return "thm-linear-convergence" if case.offline else "thm-linear-episodes"
    if case.trace == "true_online":
        return None
    return "thm-online-convergence" if case.table else "thm-linear-convergence"


def examine(case: Setting) -> tuple[dict[str, Hypothesis], float]:
    """Each hypothesis by name, and the slowest rate of the ODE."""
    found = {
        "step sizes": _robbins_monro(case.schedule),
        "horizon": _horizon(case),
        "coverage": _coverage(case),
    }
    if case.weighted and not case.iid:
        verb = "is" if case.on_policy else "is not"
        found["on-policy"] = Hypothesis(case.on_policy, f"the weighting {verb} the chain's own")
    if theorem_for(case) is None:
        found["learner"] = Hypothesis(None, "no theorem in the book covers it on these data")
    if not (case.updated.any() and found["horizon"].holds):
        rate, stable = np.nan, Hypothesis(None, "not examined, because of the failure above")
    elif case.Phi is None:
        rate, stable = _table_stability(case)
    else:
        basis = model.learnable_basis(case.Phi, case.d)
        k, rank = basis.shape
        reason = f"rank {rank} of {k} on the states that are updated"
        found["independent features"] = Hypothesis(rank == k, reason)
        traces = mean_traces(case.mrp, case.lam, case.Phi, case.d, case.trace)
        A = (traces @ basis).T @ model.td_rows(case.mrp, case.Phi @ basis)
        rate, stable = _linear_stability(A, basis)
        if case.iid and not case.on_policy and rank and not stable.holds:
            reason = "the weighting is not the chain's own, which spoils the drift"
            found["on-policy"] = Hypothesis(False, reason)
    return found | {"stable drift": stable}, rate


def _robbins_monro(schedule: StepSize) -> Hypothesis:
    if not isinstance(schedule, Polynomial):
        reason = "no finite check can certify your own schedule; try td.step_sizes.polynomial"
        return Hypothesis(None, reason)
    if schedule.robbins_monro:
        return Hypothesis(True, f"{schedule} has an infinite sum, and its square a finite one")
    if schedule.scale == 0 or schedule.power > 1:
        return Hypothesis(False, f"{schedule} has a finite sum, so learning can stop short")
    if schedule.power == 0:
        return Hypothesis(False, f"the constant step {schedule} never averages the noise away")
    return Hypothesis(False, f"the squares of {schedule} have an infinite sum")


def _horizon(case: Setting) -> Hypothesis:
    gamma, stuck = case.mrp.gamma, case.mrp.endless & case.met
    if stuck.any() and (case.offline or gamma == 1):
        cause = "offline updates wait for the end" if case.offline else "γ = 1"
        return Hypothesis(False, f"{cause}, and from state {stuck.argmax()} an episode never ends")
    if gamma < 1:
        return Hypothesis(True, f"γ = {gamma:.12g} is below 1")
    return Hypothesis(True, "γ = 1, but every episode ends")


def _coverage(case: Setting) -> Hypothesis:
    if not case.updated.any():
        return Hypothesis(False, "the chain has several closed classes, and a run stays in one")
    missed = np.flatnonzero(case.met & ~case.updated)
    if len(missed) == 0:
        which = "every state" if case.met[case.mrp.nonterminal].all() else "every reachable state"
        return Hypothesis(True, f"{which} is updated again and again")
    others = f" and {len(missed) - 1:,} more have" if len(missed) > 1 else " has"
    reason = f"state {missed[0]}{others} weight 0"
    if case.table:
        return Hypothesis(False, f"{reason}, and a table learns only where it keeps returning")
    if not case.iid:
        return Hypothesis(False, f"{reason}, and the theorem needs an irreducible chain")
    return Hypothesis(True, f"{reason}, but features need only be independent on the rest")


def _table_stability(case: Setting) -> tuple[float, Hypothesis]:
    """With every state updated, A is a non-singular M-matrix, and so stable."""
    mrp, d, updated = case.mrp, case.d, case.updated
    if (case.met & ~updated).any():
        return 0.0, _MARGINAL
    if case.trace == "replacing":
        if mrp.n_states > checks.MAX_DENSE_STATES:
            return np.nan, _STABLE
        d = replacing_weights(mrp, case.lam, d)
    P = mrp.sparse_P[updated][:, updated]
    return slowest_table_rate(P, d[updated], mrp.gamma, case.lam), _STABLE


def _linear_stability(A: Floats, basis: Floats) -> tuple[float, Hypothesis]:
    """A is for the features Φ @ basis, which are orthonormal, so no test depends on units."""
    if A.size == 0:
        return 0.0, _MARGINAL
    rates, singular = decay_rates(A, basis), is_singular(A)
    slowest = float(rates.real.min())
    # An eigenvalue of 0 gives no scale for its own rounding, so the features' size stands in.
    scale = np.linalg.norm(basis, -2) ** -2 if singular else np.abs(rates)
    rounding = 1e-9 * scale
    positive_definite = np.linalg.eigvalsh(A + A.T)[0] > 1e-13 * np.abs(A).max()
    if not singular and (positive_definite or (rates.real > rounding).all()):
        independent = len(A) == len(basis)
        return slowest, _STABLE if independent else Hypothesis(True, "apart from redundant weights")
    if (rates.real < -rounding).any():
        reason = f"A has an eigenvalue of real part {slowest:.3g}, so the ODE diverges"
        return slowest, Hypothesis(False, reason)
    return 0.0, _MARGINAL
