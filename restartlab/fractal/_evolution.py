"""Kernels of grammatical evolution: breeding, scoring and ranking, a generation at a time."""

import math

from numpy import float64, int64, uint8
from numpy.typing import NDArray

from restartlab._kernels import (
    COMPILED,
    STEPS,
    Meter,
    count_step,
    kernel_with,
    may_step,
    random_below,
    random_bits,
    seed_stream,
)

kernel = kernel_with(_nrt=False)

# The integer settings follow the random stream in one array. Chances are out of 2**32.
(
    POPULATION,
    PARENTS,
    CODONS,
    MOST_CODONS,
    CODON_VALUES,
    MUTATION,
    TWIN_MUTATION,
    FUSION,
    FUSE_PIECE,
    ELISION,
    GENERATOR_ONLY,
    PRIME,
    STAMP,
    INTEGERS,
) = range(4, 18)
# The real settings. The logarithms of 0, 1, 2 and so on follow them.
GOAL, TOLERANCE, COUPLING, LOGS = range(4)
# Rows of `tables`. By codon: how many F its production has, and its turns before, between and
# after them. By heading, from the middle of the row: a step's fingerprint, a mark of its axis,
# and its two coordinates.
COUNT, BEFORE, BETWEEN, AFTER, KEY, AXIS, X, Y, TABLES = range(9)
# Rows of `slots`. A genome keeps its slot for life; RANKED lists the slots, best first, and then
# the free ones, in which children are made.
LENGTH, RANKED, SPARE, SLOT_ROWS = range(4)
# Rows of `scratch`.
TURNS, SEGMENTS, STAMPS, SCRATCH_ROWS = range(4)

#: The loss of a genome whose curve Python must check before the step can end.
UNCHECKED = -1.0
#: In place of a seed: the checks are made.
RESUME = -1
#: Off the lattices, the coordinates of a step are its cosine and sine times this.
FIXED_POINT = 2.0**46
_CODONS_PER_CALL = 1_000_000 if COMPILED else 4_000


@kernel
def translate(
    genomes: NDArray[uint8], slot: int, length: int, tables: NDArray[int64], scratch: NDArray[int64]
) -> tuple[int, int]:
    """Derive a genome's word, as the turn before each F. Give its range in the row TURNS.

    The rounds follow each other in one queue. Turns after the last F of a round then spill
    before the first F of the next, which only rotates the curve.
    """
    scratch[TURNS, 0] = 0
    head, tail, round_end, turn = 0, 1, 0, 0
    at = 0
    while True:
        round_end = tail if head == round_end else round_end
        codon = genomes[slot, at if at < length else at - length]
        count = tables[COUNT, codon]
        turn += scratch[TURNS, head] + tables[BEFORE, codon]
        # Both are written whatever the count, since a branch here would be mispredicted.
        scratch[TURNS, tail], scratch[TURNS, tail + 1] = turn, tables[BETWEEN, codon]
        turn = (turn if count == 0 else 0) + tables[AFTER, codon]
        head, tail, at = head + 1, tail + count, at + 1
        if (at >= length) & (head == round_end):
            return head, tail
        # With no F left, start again from the one just written, which has taken up the turn.
        turn, tail = (0 if head == tail else turn), max(tail, head + 1)


@kernel
def _squared_span(x: int, y: int, coupling: float) -> float:
    """The squared length of a sum of steps. Equal lengths give equal floats, so ties are ties."""
    if coupling < 0:
        across, up = x / FIXED_POINT, y / FIXED_POINT
        return math.floor((across * across + up * up) * 2.0**34 + 0.5) / 2.0**34
    # On a lattice, x and y each pack two of four integer coordinates.
    e1, e3 = (x + 2**31) >> 32, (y + 2**31) >> 32
    e0, e2 = x - (e1 << 32), y - (e3 << 32)
    return e0 * e0 + e1 * e1 + e2 * e2 + e3 * e3 + coupling * (e1 * (e0 + e2) + e3 * (e2 - e0))


@kernel
def score(
    genomes: NDArray[uint8],
    slot: int,
    length: int,
    integers: NDArray[int64],
    reals: NDArray[float64],
    tables: NDArray[int64],
    scratch: NDArray[int64],
) -> float:
    """A genome's loss, or UNCHECKED."""
    head, tail = translate(genomes, slot, length, tables, scratch)
    # Segments go in a hash table, whose entries count only if they bear this call's stamp.
    stamp = integers[STAMP] + 1
    integers[STAMP] = stamp
    prime, mask = integers[PRIME], scratch.shape[1] - 1
    heading = tables.shape[1] // 2
    x = y = point = retraced = 0
    for at in range(head, tail):
        heading += scratch[TURNS, at]
        x += tables[X, heading]
        y += tables[Y, heading]
        end = point + tables[KEY, heading]
        end -= prime if end >= prime else 0
        segment = point + end + tables[AXIS, heading]
        point = end
        entry = segment & mask
        while scratch[STAMPS, entry] == stamp:
            if scratch[SEGMENTS, entry] == segment:
                retraced += 1
                break
            entry = (entry + 1) & mask
        scratch[STAMPS, entry], scratch[SEGMENTS, entry] = stamp, segment

    squared = _squared_span(x, y, reals[COUPLING])
    distinct, strict = tail - head - retraced, integers[GENERATOR_ONLY] == 0
    if (squared < 1 + 2e-9) | (distinct < 2) | (strict & (retraced > 0)):
        return math.inf
    loss: float = abs(reals[GOAL] - 2 * reals[LOGS + distinct] / math.log(squared))
    return UNCHECKED if strict & (loss <= reals[TOLERANCE]) else loss


@kernel
def _populate(integers: NDArray[int64], genomes: NDArray[uint8], slots: NDArray[int64]) -> None:
    for slot in range(slots.shape[1]):
        slots[RANKED, slot] = slot
    codons, values = integers[CODONS], integers[CODON_VALUES]
    for slot in range(integers[POPULATION]):
        slots[LENGTH, slot] = codons
        for at in range(codons):
            genomes[slot, at] = random_below(integers, values)


@kernel
def _breed(
    integers: NDArray[int64],
    genomes: NDArray[uint8],
    slots: NDArray[int64],
    losses: NDArray[float64],
) -> None:
    """Pair the best at random, and fill the free slots with their children.

    A child that is a copy of a parent takes its loss. The others get NaN.
    """
    population, parents = integers[POPULATION], integers[PARENTS]
    for i in range(parents):
        j = random_below(integers, i + 1)
        slots[SPARE, i] = slots[SPARE, j]
        slots[SPARE, j] = slots[RANKED, i]
    for i in range(0, parents, 2):
        mother, father = slots[SPARE, i], slots[SPARE, i + 1]
        first, second = slots[RANKED, population + i], slots[RANKED, population + i + 1]
        m, f = slots[LENGTH, mother], slots[LENGTH, father]
        cut = random_below(integers, min(m, f) + 1)
        heads_differ, tails_differ = False, m != f
        for at in range(max(m, f)):
            a, b, head = genomes[mother, at], genomes[father, at], at < cut
            genomes[first, at], genomes[second, at] = (a if head else b), (b if head else a)
            heads_differ |= head & (a != b)
            tails_differ |= (not head) & (a != b)
        slots[LENGTH, first], slots[LENGTH, second] = f, m
        if heads_differ & tails_differ:
            losses[first] = losses[second] = math.nan
        else:
            losses[first] = losses[mother if heads_differ else father]
            losses[second] = losses[father if heads_differ else mother]

        mutation = integers[MUTATION if heads_differ | tails_differ else TWIN_MUTATION]
        for child in (first, second):
            if random_bits(integers) < mutation:
                at = random_below(integers, slots[LENGTH, child])
                genomes[child, at] = random_below(integers, integers[CODON_VALUES])
                losses[child] = math.nan
            if random_bits(integers) < integers[FUSION]:
                _fuse(
                    integers, genomes, slots, child, first if random_bits(integers) & 1 else second
                )
                losses[child] = math.nan
            if random_bits(integers) < integers[ELISION] and slots[LENGTH, child] > 1:
                slots[LENGTH, child] -= 1
                length = slots[LENGTH, child]
                for at in range(random_below(integers, length + 1), length):
                    genomes[child, at] = genomes[child, at + 1]
                losses[child] = math.nan


@kernel
def _fuse(
    integers: NDArray[int64],
    genomes: NDArray[uint8],
    slots: NDArray[int64],
    child: int,
    donor: int,
) -> None:
    """Append the donor's genome to the child's, or a piece of it."""
    begin, length = 0, slots[LENGTH, donor]
    if integers[FUSE_PIECE]:
        one, other = random_below(integers, length), random_below(integers, length)
        begin, length = min(one, other), abs(one - other) + 1
    end = slots[LENGTH, child]
    length = min(length, integers[MOST_CODONS] - end)
    for at in range(length):
        genomes[child, end + at] = genomes[donor, begin + at]
    slots[LENGTH, child] = end + length


@kernel
def _merge(
    slots: NDArray[int64], losses: NDArray[float64], begin: int, middle: int, end: int
) -> None:
    """Merge two ranked runs in place. Of equal losses, the left run's stays ahead."""
    for at in range(middle, end):
        slots[SPARE, at] = slots[RANKED, at]
    left, right = middle - 1, end - 1
    while (right >= middle) & (left >= begin):
        older, newer = slots[RANKED, left], slots[SPARE, right]
        worse = int(losses[older] > losses[newer])
        slots[RANKED, left + right - middle + 1] = newer + (older - newer) * worse
        left, right = left - worse, right - 1 + worse
    for at in range(middle, right + 1):
        slots[RANKED, begin + at - middle] = slots[SPARE, at]


@kernel
def _rank(slots: NDArray[int64], losses: NDArray[float64], population: int, born: int) -> None:
    """Let the newborn take the places of the worst, and sort by loss, the older first."""
    survivors = population - born
    width = 1
    while width < born:
        for begin in range(survivors, population - width, 2 * width):
            _merge(slots, losses, begin, begin + width, min(begin + 2 * width, population))
        width *= 2
    _merge(slots, losses, 0, survivors, population)


@kernel
def evolve(
    meter: Meter,
    seed: int,
    integers: NDArray[int64],
    reals: NDArray[float64],
    tables: NDArray[int64],
    genomes: NDArray[uint8],
    slots: NDArray[int64],
    losses: NDArray[float64],
    scratch: NDArray[int64],
) -> bool:
    """Take steps while the meter allows. True means: check the UNCHECKED, then call with RESUME."""
    population, work = integers[POPULATION], 0
    while may_step(meter) and work < _CODONS_PER_CALL:
        first = meter[STEPS] == 0
        born = population if first else integers[PARENTS]
        if seed == RESUME:
            work = _CODONS_PER_CALL  # Checks take time, so end with this step.
        else:
            if first:
                seed_stream(integers, seed)
                _populate(integers, genomes, slots)
            else:
                _breed(integers, genomes, slots, losses)
            unchecked, nursery = False, 0 if first else population
            for place in range(nursery, nursery + born):
                slot = slots[RANKED, place]
                length = slots[LENGTH, slot]
                work += length
                if first | math.isnan(losses[slot]):
                    losses[slot] = score(genomes, slot, length, integers, reals, tables, scratch)
                    unchecked |= losses[slot] == UNCHECKED
            if unchecked:
                return True
        if not first:
            for place in range(population - born, population):
                dead = slots[RANKED, place]
                slots[RANKED, place], slots[RANKED, place + born] = (
                    slots[RANKED, place + born],
                    dead,
                )
        _rank(slots, losses, population, born)
        count_step(meter, losses[slots[RANKED, 0]], born)
    return False
