"""The ladder of cutoffs that `Auto` climbs where it knows nothing, and that keeps its bound."""

import heapq
import math
from collections.abc import Iterator


def ladder() -> Iterator[int]:
    """Powers of three, with the n-th use of 3ᵏ placed in the order of 3ᵏ·n·(1 + ln n)².

    >>> from itertools import islice
    >>> list(islice(ladder(), 12))
    [1, 3, 1, 9, 1, 3, 1, 27, 1, 3, 1, 9]
    """
    due = [(1.0, 1, 1)]
    while True:
        _, rung, use = due[0]
        yield rung
        heapq.heapreplace(due, (rung * (use + 1) * (1 + math.log(use + 1)) ** 2, rung, use + 1))
        if use == 1:
            heapq.heappush(due, (3.0 * rung, 3 * rung, 1))
