"""Searchers made from what users already have."""

from restartlab.adapters.replay import Replay
from restartlab.adapters.stepwise import Stepwise
from restartlab.traces import Traces

__all__ = ["Replay", "Stepwise", "Traces"]
