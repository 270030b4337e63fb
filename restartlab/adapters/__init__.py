"""Searchers made from what users already have."""

from restartlab.adapters.stepwise import Stepwise

__all__ = ["Stepwise"]
