"""One generation, as those who watch a search see it."""

import functools
from typing import TYPE_CHECKING

import numpy as np
from numpy.typing import NDArray

from restartlab.gp.tree import Tree

if TYPE_CHECKING:
    from restartlab.gp._evolution import Evolution


class Population:
    """The ``state`` that ``watch`` and ``until`` are shown after each generation.

    Each attribute is worked out when first asked for, which must be before the search moves on.
    """

    def __init__(self, evolution: "Evolution") -> None:
        self._evolution = evolution
        self._generation = evolution.generation

    def _current(self) -> "Evolution":
        if self._evolution.generation != self._generation:
            raise RuntimeError(
                f"generation {self._generation} is gone; read what you need of a population "
                "during the call that is given it, and keep that"
            )
        return self._evolution

    @functools.cached_property
    def losses(self) -> NDArray[np.float64]:
        """Each tree's loss."""
        return self._current().losses.copy()

    @functools.cached_property
    def sizes(self) -> NDArray[np.int64]:
        """Each tree's number of nodes."""
        return self._current().forest.sizes()

    @functools.cached_property
    def trees(self) -> tuple[Tree, ...]:
        """All the trees. Building them takes far longer than breeding them did."""
        return tuple(map(self._current().tree, range(len(self.losses))))

    @functools.cached_property
    def best(self) -> Tree:
        """The tree with the lowest loss in this generation."""
        return self._current().tree(int(self.losses.argmin()))

    @functools.cached_property
    def diversity(self) -> float:
        """The number of distinct trees, as a share of all."""
        forest = self._current().forest
        return len(set(forest.marks()[forest.roots].tolist())) / len(forest.roots)

    @property
    def entropy(self) -> float:
        """The entropy of the losses in nats: −Σ p ln p, over the shares p of equal losses."""
        shares = np.unique(self.losses, return_counts=True)[1] / len(self.losses)
        return float(shares @ np.log(1 / shares))

    @property
    def mean_size(self) -> float:
        """The mean number of nodes in a tree."""
        return float(self.sizes.mean())

    def __repr__(self) -> str:
        return f"<Population at generation {self._generation}>"
