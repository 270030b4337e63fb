"""What decides when to restart."""

import abc
from collections.abc import Generator
from typing import Any, TypeAlias

import attrs
import numpy as np

from restartlab.attempt import Attempt
from restartlab.limit import Limit

Plan: TypeAlias = Generator[Limit, Attempt, None]
"""What :meth:`RestartPolicy.plan` returns: it yields limits, and is sent attempts."""


class RestartPolicy(abc.ABC):
    """A rule for when to restart. Subclasses write :meth:`plan`.

    ``a | b`` joins two policies: an attempt stops at the first limit of either, and both are
    sent it.
    """

    __slots__ = ()

    @abc.abstractmethod
    def plan(self, rng: "np.random.Generator") -> Plan:
        """Yield each attempt's limit; the ``yield`` gives back the attempt that came of it.

        Keep all state in local variables. When the generator ends, so does the run.
        """

    def __or__(self, other: "RestartPolicy") -> "RestartPolicy":
        return Joined(self, other) if isinstance(other, RestartPolicy) else NotImplemented


class Planner:
    """One policy's plan for one run, held to the contract."""

    __slots__ = ("_plan", "_policy")

    def __init__(self, policy: RestartPolicy, rng: "np.random.Generator") -> None:
        self._policy = policy
        self._plan: Any = policy.plan(rng)
        if not hasattr(self._plan, "send"):
            raise TypeError(
                f"{type(policy).__name__}.plan must be a generator that yields limits, "
                f"but it returned {self._plan!r}"
            )

    def after(self, attempt: Attempt | None) -> Limit | None:
        """The next limit, or None once the plan has ended. Pass None for the first."""
        try:
            limit = self._plan.send(attempt)
        except StopIteration:
            return None
        if not isinstance(limit, Limit):
            raise TypeError(
                f"{type(self._policy).__name__}.plan must yield a Limit, such as "
                f"Limit(steps=100), not {limit!r}"
            )
        return limit


@attrs.frozen(repr=False)
class Joined(RestartPolicy):
    """``first | second``. It ends when either does."""

    first: RestartPolicy
    second: RestartPolicy

    def plan(self, rng: "np.random.Generator") -> Plan:
        first, second = Planner(self.first, rng), Planner(self.second, rng)
        attempt = None
        while (a := first.after(attempt)) and (b := second.after(attempt)):
            attempt = yield a | b

    def __repr__(self) -> str:
        return f"{self.first!r} | {self.second!r}"
