"""Which convergence theorem covers a given learner on a given problem, or why none does."""

from __future__ import annotations

import textwrap
from dataclasses import dataclass

import numpy as np
from numpy.typing import ArrayLike

from .. import _checks as checks
from ..process.mrp import MRP
from ..step_sizes import StepSize
from .hypotheses import THEOREMS, Hypothesis, examine, theorem_for
from .setting import Setting
from .step_advice import Advice, advise


@dataclass(frozen=True, eq=False, repr=False)
class Diagnosis:
    """What `diagnose` found. Print it for the reasons.

    Attributes
    ----------
    guaranteed : bool
        Whether a theorem gives convergence with probability 1. False does not mean divergence.
    theorem : str or None
        The chapter and title of the theorem that applies.
    setting : str
        The learner and the data that were judged.
    hypotheses : dict of str to Hypothesis
        "step sizes", "horizon", "coverage" and "stable drift"; where they matter, also
        "independent features", "on-policy" and "learner".
    slowest_rate, unit : float, str
        The smallest real part of an eigenvalue of A: the ODE's error falls like exp(−rate × t).
        It is negative if the drift is unstable, and NaN if it cannot be found. It is per `unit`,
        which is what the schedule counts: a "step", an "episode" or a "visit".
    critical_gain : float
        1/(2 × slowest_rate), or inf. Steps g/n need a larger g for a squared error of order 1/n.
    safe_step : float
        A cautious bound on steps that do not overshoot, or NaN if the drift is not stable.
    steps_too_large : bool
        Whether the first steps are so far above it that runs may blow up, whatever the limit.
    suggested_alpha : step size or None
        What to use instead, if the first steps are too large or the gain is too small.
    notes : tuple of str
        What the verdict does and does not promise.

    Examples
    --------
    >>> report = td.diagnose(td.problems.coin_chain(), lam=0, alpha=0.1)
    >>> report.guaranteed, round(report.slowest_rate, 6), round(report.critical_gain, 6)
    (False, 0.05, 10.0)
    """

    guaranteed: bool
    theorem: str | None
    setting: str
    hypotheses: dict[str, Hypothesis]
    slowest_rate: float
    unit: str
    critical_gain: float
    safe_step: float
    steps_too_large: bool
    suggested_alpha: StepSize | None
    notes: tuple[str, ...]

    def __repr__(self) -> str:
        verdict = f"guaranteed by {self.theorem}" if self.guaranteed else "not guaranteed"
        if self.steps_too_large and self.guaranteed:
            verdict += ", but only in exact arithmetic: the first steps are too large"
        lines = [_wrapped(f"{self.setting}."), _wrapped(f"Convergence is {verdict}.")]
        for name, (holds, reason) in self.hypotheses.items():
            mark = {True: "yes", False: "NO", None: "?"}[holds]
            lines.append(_wrapped(f"  {mark:<4}{name}: {reason}", indent=6))
        return "\n".join(lines + [_wrapped(note) for note in self.notes])


def _wrapped(text: str, indent: int = 0) -> str:
    return textwrap.fill(text, 79, subsequent_indent=" " * indent, break_on_hyphens=False)


@checks.refusing_overflow()
def diagnose(
    mrp: MRP,
    *,
    lam: float,
    alpha: StepSize,
    features: ArrayLike | None = None,
    weighting: ArrayLike | None = None,
    update: str = "online",
    trace: str = "accumulating",
) -> Diagnosis:
    """Judge the learner that `learn` and `sweep` run with the same arguments.

    The data are episodes if the process ends, and otherwise one trajectory. With a `weighting`
    and λ = 0 they are i.i.d. transitions; for λ > 0 no theorem allows any but the chain's own.

    Examples
    --------
    >>> td.diagnose(td.problems.coin_chain(), lam=0.5, alpha=td.step_sizes.polynomial(1))
    Online tabular TD(0.5) on one trajectory, accumulating traces.
    Convergence is guaranteed by chapter 8, "Convergence of online TD(λ) on one
    trajectory".
      yes step sizes: 1/(n + 1) has an infinite sum, and its square a finite one
      yes horizon: γ = 0.9 is below 1
      yes coverage: every state is updated again and again
      yes stable drift: every eigenvalue of A has a positive real part
    The limit is the true value function V.
    The slowest rate is 0.0909 per step, so the critical gain is 5.5.
    The gain 1 is too small: expect the error to fall only like n^-0.091.
    Use alpha=td.step_sizes.polynomial(11, offset=85).
    """
    case = Setting(mrp, lam, alpha, features, weighting, update, trace)
    found, rate = examine(case)
    label = theorem_for(case) if all(each.holds for each in found.values()) else None
    advice = advise(case, rate) if found["stable drift"].holds else Advice()
    return Diagnosis(
        guaranteed=label is not None,
        theorem=THEOREMS[label] if label else None,
        setting=str(case),
        hypotheses=found,
        slowest_rate=rate,
        unit=case.unit,
        critical_gain=np.inf if rate <= 0 else 0.5 / rate,
        safe_step=advice.safe_step,
        steps_too_large=advice.too_large,
        suggested_alpha=advice.alpha,
        notes=(_limit(case), *advice.notes) if label else advice.notes,
    )


def _limit(case: Setting) -> str:
    if case.table:
        return "The limit is the true value function V."
    if not case.on_policy:
        return "The limit is exact.fixed_point. Off-policy, no bound holds on its error."
    if case.mrp.gamma == 1:
        return "The limit is exact.fixed_point. At γ = 1, exact.error_bound may be infinite."
    return "The limit is exact.fixed_point, and exact.error_bound bounds its error."
