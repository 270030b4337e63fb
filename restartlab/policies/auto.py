"""The default policy, which needs no tuning."""

import attrs
import numpy as np

from restartlab.limit import Limit, Stall
from restartlab.policies._ladder import ladder
from restartlab.policy import Plan, RestartPolicy


@attrs.frozen
class Auto(RestartPolicy):
    """Restart when an attempt stalls, with a patience that sets itself."""

    def plan(self, rng: "np.random.Generator") -> Plan:
        bank: float = 10_000
        for rung in ladder():
            patience = 2 * rung
            stall = Stall(patience, growth=1, gap_share=0.01, progress_share=0.001)
            attempt = yield Limit(max(patience, bank + 16 * patience), stalls=[stall])
            bank += 16 * min(patience, attempt.cost.steps) - attempt.cost.steps
