"""The built-in restart policies."""

from restartlab.policies.auto import Auto
from restartlab.policies.fixed import Fixed
from restartlab.policies.geometric import Geometric
from restartlab.policies.inner_outer import InnerOuter
from restartlab.policies.learned import Learned
from restartlab.policies.luby import Luby
from restartlab.policies.no_restart import NoRestart
from restartlab.policies.plateau import Plateau

__all__ = ["Auto", "Fixed", "Geometric", "InnerOuter", "Learned", "Luby", "NoRestart", "Plateau"]
