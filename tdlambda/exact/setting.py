"""A learner and the data that it learns from: what `diagnose` judges."""

import numpy as np
from numpy.typing import ArrayLike

from .. import _checks as checks
from ..process import chains
from ..process.mrp import MRP, SeveralClasses, require_mrp
from ..step_sizes import PerState, StepSize, as_schedule, is_constant
from . import model

IID, EPISODES, TRAJECTORY = "i.i.d. transitions", "episodes", "one trajectory"


class Setting:
    """The arguments of `diagnose`, checked, and what follows from them.

    `d` is the mean number of visits to each state in one `unit` of the schedule's count. The
    mask `updated` holds the states that are updated for ever, and `met` those that matter.
    """

    def __init__(
        self,
        mrp: MRP,
        lam: float,
        alpha: StepSize,
        features: ArrayLike | None,
        weighting: ArrayLike | None,
        update: str,
        trace: str,
    ) -> None:
        require_mrp(mrp)
        self.mrp, self.lam, self.table = mrp, checks.fraction("lam", lam), features is None
        self.Phi = None if self.table else model.feature_rows(mrp, features)
        self.schedule = alpha.schedule if isinstance(alpha, PerState) else as_schedule(alpha)
        self.per_state = isinstance(alpha, PerState) and not is_constant(self.schedule)
        model.check_trace(trace, self.Phi, update, self.per_state)
        self.update = update
        self.trace = trace if mrp.gamma * lam > 0 else "accumulating"  # at γλ = 0 all are φ(S)

        self.weighted = weighting is not None
        self.iid = self.weighted and self.lam == 0
        self.data = IID if self.iid else EPISODES if mrp.episodic else TRAJECTORY
        self.offline = update == "offline" and not self.iid  # there, each step is an episode
        self.unit = "visit" if self.per_state else "episode" if self.offline else "step"
        try:
            own, visited = model.weights(mrp, None)
        except ValueError as error:  # several closed classes are a finding, and not an error
            if not (self.iid or isinstance(error, SeveralClasses)):
                raise
            own, visited = np.zeros(mrp.n_states), np.zeros(mrp.n_states, bool)
        self.d, self.updated = model.weights(mrp, weighting) if self.weighted else (own, visited)
        self.on_policy = bool(np.allclose(self.d, own, rtol=1e-9, atol=0))
        self.met = chains.reachable(mrp.sparse_P, mrp.reachable | self.updated)
        if self.per_state:
            self.d = self.updated.astype(float)
        elif self.offline and mrp.episodic:
            self.d = self.d * mrp.visits.sum()

    def __str__(self) -> str:
        method = f"{'tabular' if self.table else 'linear'} TD({self.lam:g})"
        data = self.data if self.on_policy or self.iid else "states drawn from a weighting"
        traces = f", {self.trace.replace('_', ' ')} traces" if self.lam > 0 else ""
        steps = ", a step size for each state" if self.per_state else ""
        return f"{self.update.capitalize()} {method} on {data}{traces}{steps}"
