"""The same cutoff for every attempt."""

import attrs
import numpy as np

from restartlab._checks import checked, positive
from restartlab.limit import Limit
from restartlab.policy import Plan, RestartPolicy


@attrs.frozen
class Fixed(RestartPolicy):
    """Restart every `cutoff` steps.

    With the right cutoff, no policy that ignores progress does better (Luby, Sinclair and
    Zuckerman, 1993). With too short a one, the run may never succeed.

    >>> next(Fixed(20).plan(None))
    Limit(steps=20)
    """

    cutoff: float = attrs.field(validator=checked(positive))

    def plan(self, rng: "np.random.Generator") -> Plan:
        limit = Limit(self.cutoff)
        while True:
            yield limit
