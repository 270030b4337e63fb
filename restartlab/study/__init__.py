"""Many independent runs, over problems and policies, on any number of cores."""

from restartlab.study._store import StoreError, StoreWriteError
from restartlab.study.results import Results
from restartlab.study.study import Study

__all__ = ["Results", "StoreError", "StoreWriteError", "Study"]
