"""A population of trees in one table of nodes, and what scorers note on its rows."""

from typing import Any, Protocol, Self

import numpy as np
from numpy.typing import NDArray

from restartlab.gp import _nodes
from restartlab.gp._nodes import CHILDREN, HEIGHT, INNER, LEAVES, SYMBOL, Floats, Marks, Words
from restartlab.gp.alphabet import Alphabet

MAX_ROWS = 2**24


class Forest:
    """The trees `roots`, of at most `max_size` nodes each, in the first `count` rows of `nodes`."""

    def __init__(self, alphabet: Alphabet, population: int, max_size: int, room: int) -> None:
        self.alphabet = alphabet
        self.max_size = max_size
        self.slots = (0,) * alphabet.max_arity
        self.roots = np.zeros(population, np.uint32)
        self.count = self.fixed = alphabet.leaves + 1
        self.compactions = 0
        self.nodes = np.empty((self.count + room, CHILDREN + len(self.slots)), np.uint32)
        self.nodes[: self.fixed] = 0
        self.nodes[1 : self.fixed, SYMBOL] = np.arange(alphabet.leaves)
        self.nodes[1 : self.fixed, HEIGHT] = self.nodes[1 : self.fixed, LEAVES] = 1
        self._marks = Notes(1, np.int64)

    @classmethod
    def of_one(cls, alphabet: Alphabet, codes: Words) -> Self:
        forest = cls(alphabet, 1, len(codes), len(codes))
        forest.count = _nodes.plant(
            forest.nodes, forest.slots, forest.count, alphabet.arities, codes
        )
        forest.roots[0] = codes[-1]
        return forest

    def grow(self) -> None:
        if len(self.nodes) >= MAX_ROWS:
            raise MemoryError(
                f"the trees need more than {MAX_ROWS:,} distinct nodes; lower population, "
                "max_depth or max_size"
            )
        larger = np.empty((min(2 * len(self.nodes), MAX_ROWS), self.nodes.shape[1]), np.uint32)
        larger[: self.count] = self.nodes[: self.count]
        self.nodes = larger

    def keep_only(self, roots: Words) -> None:
        """Free the rows that these trees do not need. They are renumbered in place."""
        moved = np.zeros(self.count, np.uint32)
        self.count = _nodes.compact(self.nodes, self.slots, self.fixed, roots, moved)
        self.compactions += 1
        if 3 * self.count > len(self.nodes) < MAX_ROWS:
            self.grow()

    def codes(self, member: int) -> Words:
        """The symbols of one tree, in the order of printing."""
        root = self.roots.item(member)
        codes = np.empty(self.nodes.item(root, LEAVES) + self.nodes.item(root, INNER), np.uint32)
        _nodes.spell(self.nodes, root, codes)
        return codes

    def sizes(self) -> Marks:
        roots = self.nodes[self.roots]
        sizes: Marks = np.add(roots[:, LEAVES], roots[:, INNER], dtype=np.int64)
        return sizes

    def marks(self) -> Marks:
        """A hash of each row in use, the same for equal subtrees."""
        begin = self._marks.catch_up(self)
        _nodes.mark_subtrees(self.nodes, begin, self.count, self._marks.rows)
        return self._marks.rows[: self.count].reshape(-1)


class Notes:
    """A row of numbers for each node, worked out once from its children's rows."""

    def __init__(self, width: int, dtype: type) -> None:
        self.rows: NDArray[Any] = np.empty((0, width), dtype)
        self._known = 0
        self._compactions = 0

    def catch_up(self, forest: Forest) -> int:
        """Return the first row that is out of date. The caller fills it and all that follow."""
        if self._compactions != forest.compactions:
            self._compactions, self._known = forest.compactions, 0
        if len(self.rows) < forest.count:
            self.rows = np.empty((len(forest.nodes), self.rows.shape[1]), self.rows.dtype)
            self._known = 0
        begin, self._known = self._known, forest.count
        return begin


class Scorer(Protocol):
    def losses(self) -> Floats:
        """A new array with the loss of each tree now in the forest; inf, never NaN, at worst."""
