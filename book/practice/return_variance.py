r"""The variance of the return

A chain never ends, and leaving state $s$ always pays `r[s]`. Return an array with the variance of
the full return $G_0$ from each state, for $\gamma < 1$. Use linear algebra, not simulation.

Condition on the next state. The variances $v$ satisfy $v = \sigma^2 + \gamma^2 P v$, where
$\sigma^2(s)$ is the variance of $\gamma V(S_1)$ given $S_0 = s$.
"""

import numpy as np
from tdgrade import edited, graded, inputs


def return_variance(P, r, gamma):
    ### BEGIN SOLUTION
    identity = np.eye(len(P))
    V = np.linalg.solve(identity - gamma * P, r)
    one_step = gamma**2 * (P @ V**2 - (P @ V) ** 2)
    return np.linalg.solve(identity - gamma**2 * P, one_step)
    ### END SOLUTION


TOTAL = "np.linalg.solve(identity - gamma**2 * P, one_step)"
graded(
    return_variance,
    inputs.draw,
    kinds=inputs.CHAINS,
    mistakes={
        "That is the variance of the one-step target. The later steps add theirs.": edited(
            return_variance, TOTAL, "one_step"
        ),
        "Variances are discounted by γ. Scaling a return by γ scales its variance by γ².": [
            edited(return_variance, "gamma**2 * P", "gamma * P"),
            edited(return_variance, "gamma**2", "gamma"),
        ],
        "The first step's variance lacks its factor γ².": edited(
            return_variance, "gamma**2 * (", "("
        ),
        "That is the second moment. Subtract the square of the mean.": edited(
            return_variance, TOTAL, f"{TOTAL} + V**2"
        ),
        "V(S₁) is centred on V(s). Its mean is (PV)(s).": edited(
            return_variance, "(P @ V) ** 2", "V**2"
        ),
    },
)
