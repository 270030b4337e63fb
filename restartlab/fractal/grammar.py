"""From a genome to the word that it stands for."""

import itertools
import operator
from collections.abc import Iterable

#: What replaces an F, by the remainder of a codon on division by 11.
PRODUCTIONS = ("F", "FF", "F+", "F-", "+F", "-F", "F+F", "F-F", "+", "-", "")


def word_of(genome: Iterable[int]) -> str:
    """The word that a genome stands for, before any closing turns.

    Starting from ``F``, each round replaces every ``F`` as the next codons say, until all codons
    are used. A last round that runs short takes more from the genome's start. A word with no
    ``F`` left starts again from ``F``.

    >>> word_of([10, 1, 4, 7])
    '+FF-F'
    """
    choices = [PRODUCTIONS[operator.index(codon) % 11].replace("F", "%s") for codon in genome]
    supply = itertools.cycle(choices)
    word, used = "%s", 0
    while used < len(choices):
        if "%s" not in word:
            word = "%s"
        wanted = word.count("%s")
        word %= tuple(itertools.islice(supply, wanted))
        used += wanted
    return word.replace("%s", "F")
