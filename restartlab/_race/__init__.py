"""One run on many cores: attempts race in worker processes, and the caller keeps the books."""

from restartlab._race.race import Race
from restartlab._race.worker import Job

__all__ = ["Job", "Race"]
